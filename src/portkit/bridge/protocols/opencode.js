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
