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
