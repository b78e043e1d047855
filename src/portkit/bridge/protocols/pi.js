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
