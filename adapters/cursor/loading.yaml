# yaml-language-server: $schema=../../schemas/loading.schema.json
plugins:
  - {path: "{client}/plugins/local/{name}", manifests: [.cursor-plugin/plugin.json, .claude-plugin/plugin.json, plugin.json]}

instructions:
  duplicates: identical-once
  max_file_bytes: 102400
  sources: # Cursor also finds these in every other directory, and applies each to that directory's files
    - {path: AGENTS.md, search: ancestors}
    - {path: CLAUDE.md, search: ancestors}
    - {path: CLAUDE.local.md, search: ancestors}
    - {path: .claude/AGENTS.md, search: ancestors}
    - {path: .claude/CLAUDE.md, search: ancestors}
    - .cursorrules
rules:
  name: path
  sources: [{path: .cursor/rules/**/*.mdc, search: ancestors}, "{plugin}/rules/**/*.mdc", "{plugin}/rules/**/*.md"]
skills:
  duplicates: first-per-scope
  name: directory
  sources:
    - .cursor/skills/**/SKILL.md
    - .claude/skills/**/SKILL.md
    - .codex/skills/**/SKILL.md
    - .agents/skills/**/SKILL.md
    - "{client}/skills/**/SKILL.md"
    - "{home}/.claude/skills/**/SKILL.md"
    - "{home}/.codex/skills/**/SKILL.md"
    - "{home}/.agents/skills/**/SKILL.md"
    - "{plugin}/skills/*/SKILL.md"
commands:
  duplicates: first-per-scope
  sources: [.cursor/commands/*.md, "{client}/commands/*.md", "{plugin}/commands/*.md"]
agents:
  duplicates: first
  declared_name: true
  sources: [.cursor/agents/**/*.md, .claude/agents/**/*.md, "{plugin}/agents/*.md"]
hooks:
  table: [hooks]
  sources:
    - .cursor/hooks.json
    - "{client}/hooks.json"
    - .claude/settings.json
    - .claude/settings.local.json
    - "{home}/.claude/settings.json"
servers:
  duplicates: first
  table: [mcpServers]
  plugin_name: plugin-{plugin}-{name}
  sources: [.cursor/mcp.json, "{client}/mcp.json", "{plugin}/.mcp.json", "{plugin}/mcp.json"]
