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

// Cline's command hooks cannot block a single call. This plugin passes its events to the hook bridge instead.
import { existsSync, readFileSync, readdirSync } from "node:fs"

// Cline abandons a plugin's hook after 3 s, and then allows the call. It gives a message builder 60 s.
const HOOK_TIMEOUT_MS = 2000
const BUILDER_TIMEOUT_MS = 55000
const PENDING_REASON = "The hooks have not finished checking this call, so it did not run. Repeat the same call."

// Resolves to undefined after `timeoutMs`.
function waitWithTimeout(promise, timeoutMs) {
  let timer
  return Promise.race([promise, new Promise((resolve) => (timer = setTimeout(resolve, timeoutMs)))]).finally(() => clearTimeout(timer))
}

function getPrompt({ content }) {
  const text = content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")
  return text.replace(/^<user_input[^>]*>(.*)<\/user_input>/s, "$1")
}

// Cline replaces `/NAME` by the body of that workflow before any hook runs.
function findTypedPrompt(prompt, directory) {
  const fileNames = existsSync(directory) ? readdirSync(directory).filter((name) => name.endsWith(".md")) : []
  const readBody = (name) => readFileSync(resolve(directory, name), "utf8").replace(/^---\r?\n.*?\n---\r?\n/s, "").trim()
  const matches = fileNames.map((name) => ({ name, body: readBody(name) })).filter(({ body }) => body && prompt.startsWith(body))
  const [match] = matches.sort((first, second) => second.body.length - first.body.length)
  return match && `/${match.name.slice(0, -".md".length)}${prompt.slice(match.body.length)}`
}

function createModule({ name, root, serversPath, commandsPath, skillList, userOnlySkills, registrations }) {
  const agents = new Map() // id -> its identity, and the results of its hooks that the model has not received
  const pendingTasks = new Set()
  const pendingGuards = new Map() // call -> promise of the response that timed out, which a repeated call resumes
  const delegations = [] // the calls that will start a subagent
  const blockedMessageIds = new Set()
  const hasHooks = registrations.length > 0 || userOnlySkills.length > 0
  let userPrompt = ""
  let host, client, stopFeedback, hasStarted

  const callBridge = (event, agent, fields) => client.sendEvent(event, { session_id: host.session?.sessionId, ...agent?.identity, ...fields })

  function getAgent({ agentId, parentAgentId }) {
    if (!agents.has(agentId)) agents.set(agentId, { identity: parentAgentId ? { agent_id: agentId } : {}, contexts: [] })
    return agents.get(agentId)
  }

  // A task that exceeds the hook's timeout continues, and the next request to the model waits for it.
  function runTask(task) {
    const promise = task().finally(() => pendingTasks.delete(promise))
    pendingTasks.add(promise)
    return waitWithTimeout(promise, HOOK_TIMEOUT_MS)
  }

  async function collectContext(event, agent, fields) {
    const response = await callBridge(event, agent, fields)
    if (response.context) agent.contexts.push(response.context)
    return response
  }

  const takeContext = (agent) => ({ appendContext: agent.contexts.splice(0).join("\n\n") })

  function startSubagent(agent, prompt) {
    const index = delegations.findIndex(({ input }) => input.prompt === prompt)
    const [delegation] = index < 0 ? [] : delegations.splice(index, 1)
    agent.identity.agent_tool = delegation?.toolName ?? "spawn_agent"
    return collectContext("subagentStart", agent)
  }

  async function submitPrompt(agent, messages) {
    const message = messages.findLast(({ role }) => role === "user")
    const prompt = message ? getPrompt(message) : ""
    userPrompt = prompt
    agent.block = "The hooks timed out for this prompt."
    if (!hasStarted) {
      hasStarted = true
      await collectContext("sessionStart", agent, { source: messages.length > 1 ? "resume" : "startup" })
    }
    if (prompt.trim() !== stopFeedback) stopFeedback = undefined
    const typed = commandsPath ? findTypedPrompt(prompt, resolve(root, commandsPath)) : undefined
    const { block } = stopFeedback ? {} : await collectContext("beforeRun", agent, { prompt, typed_prompt: typed })
    agent.block = block
    if (block) blockedMessageIds.add(message?.id)
  }

  async function stopAgent(agent, lastMessage) {
    const isSubagent = "agent_id" in agent.identity
    const fields = { stop_hook_active: !isSubagent && Boolean(stopFeedback), last_assistant_message: lastMessage }
    const { block } = await callBridge(isSubagent ? "subagentStop" : "afterRun", agent, fields)
    if (!block || isSubagent) return
    stopFeedback = block.trim()
    host.emitEvent?.("steer_message", { prompt: block })
  }

  // Cline may pass a typed `/NAME` to the model, which then loads that skill.
  function isUserOnlySkill({ toolCall, input }) {
    const skill = toolCall.toolName === "skills" && String(input?.skill).trim().toLowerCase().replace(/^(.*:|\/+)/, "")
    return userOnlySkills.includes(skill) && !userPrompt.split(/\s+/).includes(`/${skill}`)
  }

  const describeCall = ({ toolCall, input }) => ({ tool_name: toolCall.toolName, tool_input: input, tool_use_id: toolCall.toolCallId })

  const hooks = {
    async beforeRun({ snapshot }) {
      const agent = getAgent(snapshot)
      const { parentAgentId, messages } = snapshot
      await runTask(() => (parentAgentId ? startSubagent(agent, getPrompt(messages.at(-1))) : submitPrompt(agent, messages)))
      return takeContext(agent)
    },

    // These changes apply to one request. Late context is stored in the conversation after the next tool call.
    beforeModel({ snapshot, request }) {
      const { block, contexts } = getAgent(snapshot)
      if (block) return { stop: true, reason: DENIAL_PREFIX + block }
      if (!contexts.length && !blockedMessageIds.size) return
      const lateMessages = contexts.map((text, index) => ({ id: `${name}-${index}`, role: "user", content: [{ type: "text", text }], createdAt: Date.now() }))
      return { messages: [...request.messages.filter(({ id }) => !blockedMessageIds.has(id)), ...lateMessages] }
    },

    async beforeTool(event) {
      const { snapshot, toolCall } = event
      if (isUserOnlySkill(event)) return { skip: true, reason: `${DENIAL_PREFIX}Only the user can start this skill.` }
      const key = JSON.stringify([snapshot.agentId, toolCall.toolName, event.input])
      if (!pendingGuards.has(key)) pendingGuards.set(key, callBridge("beforeTool", getAgent(snapshot), describeCall(event)))
      const response = await waitWithTimeout(pendingGuards.get(key), HOOK_TIMEOUT_MS)
      if (!response) return { skip: true, reason: PENDING_REASON }
      pendingGuards.delete(key)
      const { block, input = event.input, context } = response
      if (block) return { skip: true, reason: DENIAL_PREFIX + block }
      if (toolCall.toolName.startsWith("subagent_")) delegations.push({ ...toolCall, input })
      return { input, appendContext: context }
    },

    async afterTool(event) {
      const { snapshot, result } = event
      const agent = getAgent(snapshot)
      // A skipped call has a result too. Any other may have changed what a pending guard would decide.
      if (result.isError && [DENIAL_PREFIX, PENDING_REASON].some((prefix) => result.output?.error?.startsWith?.(prefix))) return
      pendingGuards.clear()
      const fields = { ...describeCall(event), output: result.output, is_error: result.isError }
      const { output } = (await runTask(() => collectContext("afterTool", agent, fields))) ?? {}
      return { ...takeContext(agent), ...(output !== undefined && { result: { ...result, output } }) }
    },

    async afterRun({ snapshot, result }) {
      if (!snapshot.parentAgentId) pendingGuards.clear()
      if (result.status === "completed") await runTask(() => stopAgent(getAgent(snapshot), result.outputText))
    },
  }

  function setup(api, context) {
    if (serversPath) for (const [name, transport] of loadServers(root, serversPath)) api.registerMcpServer({ name, transport })
    if (skillList) api.registerRule({ id: `${name}:skills`, content: skillList })
    if (!hasHooks) return
    host = context
    client = createBridgeClient({ root, registrations, directory: context.cwd ?? process.cwd(), showNotice: console.error })
    api.registerMessageBuilder({ name, build: (messages) => waitWithTimeout(Promise.all(pendingTasks), BUILDER_TIMEOUT_MS).then(() => messages) })
    context.onDispose?.(() => hasStarted && runTask(() => callBridge("sessionEnd", undefined, { reason: "other" })))
  }

  const capabilities = ["rules", "skills", ...(serversPath ? ["mcp"] : []), ...(hasHooks ? ["hooks", "messageBuilders"] : [])]
  return { name, manifest: { capabilities }, setup, ...(hasHooks && { hooks }) }
}

// Reads the MCP servers that a module registers, as [name, settings] pairs.
import fs from "node:fs"

// `escapeValue` converts text to the client's syntax for the value of an environment variable.
function loadServers(root, serversPath, escapeValue = String) {
  const expandRoot = (text, value = root) => text?.replaceAll("${CLAUDE_PLUGIN_ROOT}", () => value)
  const { mcpServers = {} } = JSON.parse(fs.readFileSync(resolve(root, serversPath), "utf8"))
  return Object.entries(mcpServers).map(([name, server]) => {
    if (!server.command) return [name, server]
    const { command, args = [], cwd } = server
    const variables = Object.entries({ CLAUDE_PLUGIN_ROOT: "${CLAUDE_PLUGIN_ROOT}", ...server.env })
    const env = Object.fromEntries(variables.map(([key, value]) => [key, expandRoot(value, escapeValue(root))]))
    // The script of portkit's `sh -c` wrapper reads the variable, so that the shell never parses the path.
    const isWrapped = command === "sh" && args[0] === "-c" && args[2] === "sh"
    const words = args.map((word, index) => (isWrapped && index === 1 ? word : expandRoot(word)))
    return [name, { ...server, command: expandRoot(command), args: words, env, ...(cwd && { cwd: expandRoot(cwd) }) }]
  })
}

const settings = {
  "name": "crew",
  "serversPath": "cline-mcp.json",
  "commandsPath": null,
  "skillList": "Load one of these with the `skills` tool when its description applies:\n- size-a-task: Decide how much process a coding task deserves. Use at the start of a change, or when one turns out larger than it looked.\n- test-first: Write a failing test before the code that makes it pass. Use when fixing a bug or adding behaviour.\n- verify-with-evidence: Back each claim about finished work with something that was run and read. Use before saying that anything is done, fixed, passing or faster.\n- orchestrate: Carry a task through exploring, planning and building, then independent testing and review\n- resume: Continue the work described in the last hand-off\n- review: Have the current changes reviewed by an agent that did not write them\n- save: Write a hand-off, so that a later conversation can continue this work\n- spec: Turn an idea into acceptance criteria that can be checked\n- verify: Check by running it that the work does what was asked",
  "userOnlySkills": [],
  "registrations": [
    {
      "event": "sessionStart",
      "matcher": null,
      "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd cline sessionStart& echo {\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" cline sessionStart || echo '{\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
      "timeout": 40,
      "guards": false
    },
    {
      "event": "beforeTool",
      "matcher": "^(apply_patch|editor|run_commands)$",
      "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd cline beforeTool& echo {\"block\":\"The hooks of the plugin crew cannot run, so this call is blocked. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" cline beforeTool || echo '{\"block\":\"The hooks of the plugin crew cannot run, so this call is blocked. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
      "timeout": 80,
      "guards": true
    },
    {
      "event": "afterRun",
      "matcher": null,
      "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd cline afterRun& echo {\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" cline afterRun || echo '{\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
      "timeout": 610,
      "guards": false
    },
    {
      "event": "subagentStart",
      "matcher": null,
      "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd cline subagentStart& echo {\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" cline subagentStart || echo '{\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
      "timeout": 10,
      "guards": false
    },
    {
      "event": "afterTool",
      "matcher": "^(apply_patch|editor|read_files|run_commands)$",
      "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd cline afterTool& echo {\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" cline afterTool || echo '{\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
      "timeout": 10,
      "guards": false
    }
  ]
}

export default createModule({ root, ...settings })
