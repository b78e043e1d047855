# yaml-language-server: $schema=../../schemas/loading.schema.json
settings:
  - {path: .claude/settings.local.json, search: ancestors}
  - {path: .claude/settings.json, search: start}
  - "{client}/settings.json"
plugins:
  - path: "{client}/plugins/cache/*/{name}/*"
    manifests: [.claude-plugin/plugin.json]
    enabled_by: [enabledPlugins, "{name}@*"]
  - {path: "{client}/skills/{name}", manifests: [.claude-plugin/plugin.json]}
  - {path: ".claude/skills/{name}", manifests: [.claude-plugin/plugin.json], search: start, requires: [trust]}
records:
  - {for: trust, file: "{config}/.claude.json", keys: [projects, "{project}", hasTrustDialogAccepted]}

instructions:
  imports: below-start
  sources:
    - "{client}/CLAUDE.md"
    - {path: CLAUDE.md, search: ancestors}
    - {path: .claude/CLAUDE.md, search: ancestors}
    - {path: CLAUDE.local.md, search: ancestors}
    - {path: AGENTS.md, search: ancestors, unless_exists: &own_files [CLAUDE.md, .claude/CLAUDE.md, CLAUDE.local.md]}
    - {path: .claude/AGENTS.md, search: ancestors, unless_exists: *own_files}
rules:
  name: path
  sources: ["{client}/rules/**/*.md", {path: .claude/rules/**/*.md, search: ancestors}]
skills:
  duplicates: first
  name: directory
  plugin_name: &namespaced "{plugin}:{name}"
  sources: ["{client}/skills/*/SKILL.md", {path: .claude/skills/*/SKILL.md, search: ancestors}, "{plugin}/skills/*/SKILL.md"]
commands:
  duplicates: first
  name: path
  separator: ":"
  plugin_name: *namespaced
  shadowed_by: skills
  sources: ["{client}/commands/**/*.md", {path: .claude/commands/**/*.md, search: ancestors}, "{plugin}/commands/**/*.md"]
agents:
  duplicates: first
  declared_name: true
  plugin_name: *namespaced
  sources: [{path: .claude/agents/**/*.md, search: ancestors}, "{client}/agents/**/*.md", "{plugin}/agents/**/*.md"]
hooks:
  duplicates: identical-once-per-plugin
  table: [hooks]
  disabled_by: [{keys: [disableAllHooks]}]
  sources:
    - {path: .claude/settings.local.json, search: ancestors, requires: [interactive-trust]}
    - {path: .claude/settings.json, search: start, requires: [interactive-trust]}
    - "{client}/settings.json"
    - "{plugin}/hooks/hooks.json"
servers:
  duplicates: first
  table: [mcpServers]
  plugin_name: *namespaced
  sources: [{path: .mcp.json, search: ancestors}, "{config}/.claude.json", "{plugin}/.mcp.json"]
