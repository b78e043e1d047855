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
