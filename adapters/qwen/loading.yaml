# yaml-language-server: $schema=../../schemas/loading.schema.json
settings:
  - &project_settings {path: .qwen/settings.json, search: start, requires: [trust]}
  - "{client}/settings.json"
plugins:
  - {path: "{client}/extensions/{name}", manifests: [qwen-extension.json]}
records:
  - {for: trust, file: "{client}/trustedFolders.json", keys: [], directories: {TRUST_FOLDER: ., TRUST_PARENT: ..}}

instructions:
  imports: anywhere
  sources:
    - "{client}/QWEN.md"
    - "{client}/AGENTS.md"
    - "{plugin}/QWEN.md"
    - {path: QWEN.md, search: ancestors, requires: [trust]}
    - {path: AGENTS.md, search: ancestors, requires: [trust]}
    - {path: .qwen/QWEN.local.md, requires: [trust]}
rules:
  sources:
    - "{client}/rules/**/*.md"
    - {path: .qwen/rules/**/*.md, search: start, requires: [trust]}
    - "{plugin}/rules/**/*.md"
skills:
  duplicates: first
  name: directory
  declared_name: true
  plugin_name: "{plugin}:{name}"
  sources:
    - {path: .qwen/skills/*/SKILL.md, search: start, requires: [trust]}
    - {path: .agents/skills/*/SKILL.md, search: start, requires: [trust]}
    - "{client}/skills/*/SKILL.md"
    - "{home}/.agents/skills/*/SKILL.md"
    - "{plugin}/skills/*/SKILL.md"
commands:
  duplicates: first
  name: path
  separator: ":"
  sources:
    - {path: .qwen/commands/**/*.md, search: start, requires: [trust]}
    - "{client}/commands/**/*.md"
    - "{plugin}/commands/**/*.md"
agents:
  duplicates: first
  declared_name: true
  sources:
    - {path: .qwen/agents/*.md, search: start, requires: [trust]}
    - "{client}/agents/*.md"
    - "{plugin}/agents/*.md"
hooks:
  duplicates: identical-once
  table: [hooks]
  disabled_by: [{keys: [disableAllHooks]}]
  sources: [*project_settings, "{client}/settings.json", "{plugin}/hooks/hooks.json"]
servers:
  duplicates: first
  table: [mcpServers]
  sources:
    - *project_settings
    - {path: .mcp.json, search: start, requires: [trust]}
    - "{client}/settings.json"
    - "{plugin}/qwen-extension.json"
