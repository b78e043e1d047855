import { resolve } from "node:path"

const root = resolve(import.meta.dirname, ".")

// Starts the hook bridge from a client whose hooks are JavaScript. A guard without a response blocks its call.
import { spawn, spawnSync } from "node:child_process"

const DENIAL_PREFIX = "Blocked by a hook: "

// Each function takes an event and its payload, and returns the response: `{}` if no hook is registered for them.
function createBridgeClient({ root, registrations, directory, showNotice }) {
  // The shell is /bin/sh, or cmd.exe on Windows. Each registered command is valid in both.
  const options = { shell: true, windowsHide: true, cwd: directory, env: { ...process.env, CLAUDE_PLUGIN_ROOT: root }, stdio: ["pipe", "pipe", "ignore"] }

  const findRegistration = (event, tool) =>
    registrations.find((each) => each.event === event && (!each.matcher || new RegExp(each.matcher).test(tool)))

  const serializePayload = (payload) => JSON.stringify({ cwd: directory, ...payload })

  function parseResponse(registration, stdout) {
    let response
    try {
      response = JSON.parse(stdout)
    } catch {
      const text = `The hook bridge in ${root} gave no response. It needs Python 3.9 or later on PATH.`
      response = registration.guards ? { block: text } : { notice: text }
    }
    if (response.notice) showNotice(response.notice)
    return response
  }

  async function readOutput({ command, timeout }, payload) {
    const child = spawn(command, options)
    const exited = new Promise((resolve) => child.on("close", resolve).on("error", resolve).on("exit", (_, signal) => signal && resolve()))
    const chunks = []
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {}).end(serializePayload(payload))
    // Not spawn's `timeout` option: if the shell cannot start, that timer is never cleared and keeps the process alive.
    const timer = setTimeout(() => child.kill(), timeout * 1000)
    await exited
    clearTimeout(timer)
    return Buffer.concat(chunks).toString()
  }

  return {
    async sendEvent(event, payload) {
      const registration = findRegistration(event, payload.tool_name)
      return registration ? parseResponse(registration, await readOutput(registration, payload).catch(() => "")) : {}
    },

    sendEventSync(event, payload) {
      const registration = findRegistration(event, payload.tool_name)
      if (!registration) return {}
      const limits = { input: serializePayload(payload), timeout: registration.timeout * 1000 }
      return parseResponse(registration, spawnSync(registration.command, { ...options, ...limits }).stdout?.toString())
    },
  }
}

// In place, for a client that ignores a new object.
function replaceArguments(current, updated) {
  for (const key of Object.keys(current)) delete current[key]
  Object.assign(current, updated)
}

// OpenCode has no command hooks. This passes its plugin events to the hook bridge, and applies the responses.
function bridgeHooks({ client, directory }, root, registrations) {
  const createdIds = new Set()
  const typedPrompts = new Map() // session id -> the command that its next message is the expansion of
  const sessions = new Map() // id -> promise of a session
  const activeSessions = new Map() // id -> session, for the handlers that cannot wait

  const showNotice = (message) => client.tui.showToast({ body: { message, variant: "info" } }).catch(() => {})
  const { sendEvent, sendEventSync } = createBridgeClient({ root, registrations, directory, showNotice })

  const callBridge = (event, session, fields = {}) => sendEvent(event, { ...session.identity, ...fields })

  async function startSession(id, agent, source) {
    const parent = (await client.session.get({ path: { id } })).data?.parentID
    const identity = parent ? { session_id: parent, agent_id: id, agent_type: agent } : { session_id: id, main_agent: agent }
    const session = { identity, parent, failures: [] }
    await runStartHooks(session, source)
    return session
  }

  async function runStartHooks(session, source) {
    const { context, variables } = await callBridge(session.parent ? "subagent.start" : "session.start", session, { source })
    Object.assign(session, { context, variables })
  }

  // A resumed session has no start event, so each one starts at its first use.
  function getSession(id, agent) {
    if (!sessions.has(id)) sessions.set(id, startSession(id, agent, createdIds.has(id) ? "startup" : "resume"))
    return sessions.get(id)
  }

  // Synchronous, since `opencode run` ends as soon as the session is idle.
  function runStopHooks(id, session) {
    const fields = { stop_hook_active: Boolean(session.isStopFeedback), last_assistant_message: session.lastMessage }
    const { block } = sendEventSync(session.parent ? "subagent.stop" : "session.stop", { ...session.identity, ...fields })
    if (!block) return
    // The message must be stored before the turn ends. The metadata makes every plugin's bridge skip it.
    const parts = [{ type: "text", text: block, metadata: { portkit: "objection" } }]
    // If another plugin delays it anyway, it starts a new turn, and a subagent's turn would have no caller.
    return client.session.prompt({ path: { id }, body: { ...session.author, noReply: Boolean(session.parent), parts } })
  }

  // A tool that throws has no `tool.execute.after`. The feedback goes with the next request to the model.
  function reportFailure(session, { tool, callID, state: { input, error } }) {
    if (String(error).includes(DENIAL_PREFIX)) return
    const call = { tool_name: tool, tool_input: input, tool_use_id: callID, error: String(error) }
    session.failures.push(callBridge("tool.execute.after", session, call))
  }

  return {
    async dispose() {
      const mainSessions = [...activeSessions.values()].filter((session) => !session.parent)
      activeSessions.clear()
      await Promise.all(mainSessions.map((session) => callBridge("session.end", session, { reason: "other" })))
    },

    async event({ event: { type, properties } }) {
      if (type === "session.created") createdIds.add(properties.info.id)
      if (type === "session.compacted" && activeSessions.has(properties.sessionID)) {
        const session = activeSessions.get(properties.sessionID)
        session.compacting = false
        if (!session.parent) await runStartHooks(session, "compact")
      }
      const session = type === "message.part.updated" && activeSessions.get(properties.part.sessionID)
      if (!session || session.compacting) return
      const { part } = properties
      if (part.type === "tool" && part.state.status === "error") reportFailure(session, part)
      if (part.type === "text") session.lastMessage = part.text
      if (part.type === "step-finish" && part.reason === "stop") await runStopHooks(part.sessionID, session)
    },

    async "command.execute.before"({ sessionID, command, arguments: text }) {
      typedPrompts.set(sessionID, `/${command} ${text ?? ""}`)
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const session = await getSession(sessionID, message.agent)
      activeSessions.set(sessionID, session)
      if (!session.parent) session.identity.main_agent = message.agent
      session.author = { agent: message.agent, model: message.model }
      const part = parts.find(({ type }) => type === "text")
      Object.assign(session, { isStopFeedback: part?.metadata?.portkit === "objection", compacting: false })
      if (!part || session.isStopFeedback || session.parent) return
      const fields = { prompt: part.text, typed_prompt: typedPrompts.get(sessionID) }
      typedPrompts.delete(sessionID)
      const { block, context } = await callBridge("chat.message", session, fields)
      if (block) throw new Error(DENIAL_PREFIX + block)
      if (context) part.text += `\n\n${context}`
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const session = activeSessions.get(sessionID)
      if (!session) return
      const responses = await Promise.all(session.failures.splice(0))
      system.push(...[session, ...responses].map(({ context }) => context).filter(Boolean))
    },

    async "experimental.session.compacting"({ sessionID }) {
      const session = await getSession(sessionID)
      session.compacting = true // the summary ends like a turn, but is not one
      await callBridge("experimental.session.compacting", session, { trigger: "auto" })
    },

    async "shell.env"({ sessionID }, { env }) {
      if (!sessionID) return
      const session = await getSession(sessionID)
      Object.assign(env, (session.parent ? await getSession(session.parent) : session).variables)
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID }
      const { block, input } = await callBridge("tool.execute.before", await getSession(sessionID), call)
      if (block) throw new Error(DENIAL_PREFIX + block)
      if (input) replaceArguments(args, input)
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      const output = result.content ?? result.output
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID, output, status: result.metadata?.exit }
      const { context, output: text } = await callBridge("tool.execute.after", await getSession(sessionID), call)
      if (text !== undefined && result.content) Object.assign(result, { content: [{ type: "text", text }], structuredContent: undefined })
      else if (text !== undefined) result.output = text
      if (context && result.content) result.content.push({ type: "text", text: context })
      else if (context) result.output += `\n\n${context}`
    },
  }
}

const registrations = [
  {
    "event": "session.start",
    "matcher": null,
    "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd opencode session.start& echo {\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" opencode session.start || echo '{\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
    "timeout": 40,
    "guards": false
  },
  {
    "event": "tool.execute.before",
    "matcher": "^(apply_patch|bash|edit|write)$",
    "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd opencode tool.execute.before& echo {\"block\":\"The hooks of the plugin crew cannot run, so this call is blocked. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" opencode tool.execute.before || echo '{\"block\":\"The hooks of the plugin crew cannot run, so this call is blocked. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
    "timeout": 80,
    "guards": true
  },
  {
    "event": "session.stop",
    "matcher": null,
    "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd opencode session.stop& echo {\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" opencode session.stop || echo '{\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
    "timeout": 610,
    "guards": false
  },
  {
    "event": "tool.execute.after",
    "matcher": "^(apply_patch|bash|edit|read|write)$",
    "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd opencode tool.execute.after& echo {\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" opencode tool.execute.after || echo '{\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
    "timeout": 10,
    "guards": false
  }
]

// OpenCode has no plugin layout of its own, so this registers the files beside it.
import { existsSync, readFileSync, readdirSync } from "node:fs"
import { join } from "node:path"

const expandRoot = (text) => text.replaceAll("${CLAUDE_PLUGIN_ROOT}", () => root)

// portkit writes frontmatter as one `key: value` per line, each a bare word or JSON.
const parseScalar = (text) => (/^(["[{\d-]|(true|false|null)$)/.test(text) ? JSON.parse(text) : text)

function loadComponents(directory, bodyKey) {
  if (!existsSync(join(root, directory))) return {}
  const files = readdirSync(join(root, directory), { recursive: bodyKey === "template" }).filter((name) => name.endsWith(".md"))
  return Object.fromEntries(
    files.map((name) => {
      const [, frontmatter, body] = readFileSync(join(root, directory, name), "utf8").match(/^---\n(.*?)\n---\n(.*)$/s)
      const fields = frontmatter.split("\n").map((line) => line.match(/^("(?:[^"\\]|\\.)*"|[^:]*): (.*)$/s).slice(1).map(parseScalar))
      return [name.slice(0, -3).replaceAll("\\", "/"), { ...Object.fromEntries(fields), [bodyKey]: expandRoot(body) }]
    }),
  )
}

function loadSettings() {
  if (!existsSync(join(root, "opencode.json"))) return {}
  const expandVariables = (text) => expandRoot(text).replace(/\{env:(\w+)\}/g, (_, name) => process.env[name] ?? "")
  return JSON.parse(readFileSync(join(root, "opencode.json"), "utf8"), (_, value) => (typeof value === "string" ? expandVariables(value) : value))
}

// The user's own entry of the same name takes precedence.
async function config(loaded) {
  const { mcp, lsp, permission, instructions = [] } = loadSettings()
  loaded.agent = { ...loadComponents("agents", "prompt"), ...loaded.agent }
  loaded.command = { ...loadComponents("commands", "template"), ...loaded.command }
  loaded.mcp = { ...mcp, ...loaded.mcp }
  if (lsp && loaded.lsp !== false) loaded.lsp = { ...lsp, ...loaded.lsp }
  for (const [key, rules] of Object.entries(permission ?? {})) loaded.permission = { ...loaded.permission, [key]: { ...loaded.permission?.[key], ...rules } }
  loaded.instructions = [...(loaded.instructions ?? []), ...instructions]
  loaded.skills = { ...loaded.skills, paths: [...(loaded.skills?.paths ?? []), join(root, "skills")] }
}

export default async (input) => ({ ...bridgeHooks(input, root, registrations), config })

const allowedTools = {"explorer": ["read", "grep", "glob", "crew-git_history"], "planner": ["read", "grep", "glob"], "reviewer": ["read", "grep", "glob", "crew-git_changes", "crew-git_history"]}

// Enforces each agent's `tools`. An entry of `allowedTools` that ends in `*` is a prefix, and `task:NAME` is one subagent.
export const guardTools = async () => {
  const agentsBySession = new Map()
  const matchesTool = (entry, tool) => (entry.endsWith("*") ? tool.startsWith(entry.slice(0, -1)) : entry === tool)

  return {
    // A denied tool is not offered to the model, so this keeps the unlisted MCP servers out of an agent's context.
    async config({ agent: agents = {}, mcp = {} }) {
      const prefixes = Object.keys(mcp).map((server) => `${server.replace(/[^\w-]/g, "_")}_`)
      for (const [name, entries] of Object.entries(allowedTools)) {
        if (!agents[name] || entries.includes("*")) continue
        const unlisted = prefixes.filter((prefix) => !entries.some((entry) => entry.startsWith(prefix)))
        const denials = Object.fromEntries(unlisted.map((prefix) => [`${prefix}*`, "deny"]))
        agents[name].permission = { ...agents[name].permission, ...denials }
        // OpenCode withholds `task` from a subagent that has no rule for it. An `allow` would lift the user's denials.
        if (entries.some((entry) => /^task(:|$)/.test(entry))) agents[name].permission.task ??= { compaction: "deny" }
      }
    },

    async "chat.message"({ sessionID }, { message }) {
      agentsBySession.set(sessionID, message.agent)
    },

    async "tool.execute.before"({ tool, sessionID }, { args }) {
      const agent = agentsBySession.get(sessionID)
      // OpenCode reports a malformed call to the model through the tool `invalid`.
      if (!Object.hasOwn(allowedTools, agent) || tool === "invalid") return
      const call = tool === "task" ? `task:${args.subagent_type}` : tool
      if (!allowedTools[agent].some((entry) => entry === tool || matchesTool(entry, call))) throw new Error(`The agent ${agent} may not use ${call}.`)
    },
  }
}
