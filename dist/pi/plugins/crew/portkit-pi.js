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

// Pi has no command hooks. This extension passes its events to the hook bridge, and applies the responses.

const START_SOURCES = { startup: "startup", new: "clear" }
const END_REASONS = { quit: "prompt_input_exit", new: "clear", resume: "resume" }

const joinText = (content) => content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")

const escapeValue = (text) => text.replaceAll("$", () => "$$")

const createModule = ({ name, root, serversPath, registrations }) => (pi) => {
  let lastMessage = ""
  let isStopFeedback = false

  const createMessage = (content) => ({ customType: name, content, display: false })

  function showNotice(context, text) {
    if (context.hasUI) context.ui.notify(text, "info")
    else console.error(text)
  }

  function callBridge(event, context, fields) {
    const client = createBridgeClient({ root, registrations, directory: context.cwd, showNotice: (text) => showNotice(context, text) })
    return client.sendEvent(event, { session_id: context.sessionManager.getSessionId(), ...fields })
  }

  async function runStartHooks(context, fields, deliveryOptions) {
    const response = await callBridge("session_start", context, fields)
    if (response.context) pi.sendMessage(createMessage(response.context), deliveryOptions)
  }

  const describeCall = ({ toolName, toolCallId, input }) => ({ tool_name: toolName, tool_input: input, tool_use_id: toolCallId })

  // A package cannot declare MCP servers.
  if (serversPath) for (const entry of loadServers(root, serversPath, escapeValue)) pi.registerMcpServer(...entry)

  pi.on("session_start", ({ reason }, context) => {
    const hasHistory = context.sessionManager.getEntries().some((entry) => entry.type === "message")
    const source = hasHistory ? "resume" : (START_SOURCES[reason] ?? "startup")
    return runStartHooks(context, { source, is_reload: reason === "reload" }, { deliverAs: "nextTurn" })
  })

  pi.on("session_before_compact", async ({ reason, customInstructions = "" }, context) => {
    const fields = { trigger: reason === "manual" ? "manual" : "auto", custom_instructions: customInstructions }
    const { block } = await callBridge("session_before_compact", context, fields)
    if (!block) return
    showNotice(context, DENIAL_PREFIX + block)
    return { cancel: true }
  })

  pi.on("session_compact", (_, context) => runStartHooks(context, { source: "compact" }, { triggerTurn: false }))

  pi.on("session_shutdown", async ({ reason }, context) => {
    await callBridge("session_shutdown", context, { reason: END_REASONS[reason] ?? "other" })
  })

  pi.on("input", async ({ text, source, streamingBehavior }, context) => {
    if (source === "extension") return
    isStopFeedback = false
    const typed = text.startsWith("/") ? { typed_prompt: text.replace(/^\/skill:/, "/") } : {}
    const response = await callBridge("input", context, { prompt: text, ...typed })
    if (response.block) {
      showNotice(context, DENIAL_PREFIX + response.block)
      return { action: "handled" }
    }
    if (response.context) pi.sendMessage(createMessage(response.context), { deliverAs: streamingBehavior ?? "nextTurn" })
  })

  pi.on("tool_call", async (event, context) => {
    const { block, ask, input } = await callBridge("tool_call", context, describeCall(event))
    const isApproved = ask && context.hasUI && (await context.ui.confirm(`Allow this ${event.toolName} call?`, `${ask}\n\n${JSON.stringify(input ?? event.input)}`))
    if (block && !isApproved) return { block: true, reason: DENIAL_PREFIX + block }
    if (input) replaceArguments(event.input, input)
  })

  pi.on("tool_result", async (event, context) => {
    const fields = { ...describeCall(event), output: joinText(event.content), is_error: event.isError }
    const { context: feedback, output } = await callBridge("tool_result", context, fields)
    const feedbackParts = feedback ? [{ type: "text", text: feedback }] : []
    // Pi drops the structured content, which has the original output too, unless it is returned.
    if (output !== undefined) return { content: [{ type: "text", text: output }, ...feedbackParts] }
    if (feedback) return { content: [...event.content, ...feedbackParts], structuredContent: event.structuredContent }
  })

  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") lastMessage = joinText(message.content)
  })

  pi.on("agent_before_settle", async ({ entries, outcome }, context) => {
    if (outcome !== "completed") return
    const fields = { stop_hook_active: isStopFeedback, last_assistant_message: lastMessage }
    const { block } = await callBridge("agent_before_settle", context, fields)
    isStopFeedback ||= Boolean(block)
    if (block) return { entries: [...entries, { type: "custom_message", ...createMessage(block), display: true }], continue: true }
  })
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
  "serversPath": "pi-mcp.json",
  "registrations": [
    {
      "event": "session_start",
      "matcher": null,
      "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd pi session_start& echo {\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" pi session_start || echo '{\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
      "timeout": 40,
      "guards": false
    },
    {
      "event": "tool_call",
      "matcher": "^(bash|edit|powershell|write)$",
      "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd pi tool_call& echo {\"block\":\"The hooks of the plugin crew cannot run, so this call is blocked. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" pi tool_call || echo '{\"block\":\"The hooks of the plugin crew cannot run, so this call is blocked. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
      "timeout": 80,
      "guards": true
    },
    {
      "event": "agent_before_settle",
      "matcher": null,
      "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd pi agent_before_settle& echo {\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" pi agent_before_settle || echo '{\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
      "timeout": 610,
      "guards": false
    },
    {
      "event": "tool_result",
      "matcher": "^(bash|edit|powershell|read|write)$",
      "command": "set portkitUnused= #& pushd \"%CLAUDE_PLUGIN_ROOT%\"&& call .portkit-bridge\\portkit_bridge\\launch.cmd pi tool_result& echo {\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}& exit 0\nsh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" pi tool_result || echo '{\"notice\":\"The hooks of the plugin crew cannot run. Install Python 3.9 or later, or reinstall the plugin if files are missing from .portkit-bridge/portkit_bridge.\"}'",
      "timeout": 10,
      "guards": false
    }
  ]
}

export default createModule({ root, ...settings })
