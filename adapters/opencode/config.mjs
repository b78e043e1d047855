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
