# yaml-language-server: $schema=../../schemas/loading.schema.json
settings:
  - .factory/settings.json
  - "{client}/settings.json"

instructions:
  sources:
    - "{client}/AGENTS.md"
    - "{home}/.agents/AGENTS.md"
    - {path: CLAUDE.md, search: ancestors}
    - {path: AGENTS.md, search: ancestors}
    - {path: .factory/AGENTS.md, search: ancestors}
    - {path: .agents/AGENTS.md, search: ancestors}
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources:
    - {path: .factory/skills/**/SKILL.md, search: ancestors}
    - .agents/skills/**/SKILL.md
    - "{client}/skills/**/SKILL.md"
    - "{home}/.agents/skills/**/SKILL.md"
commands:
  duplicates: first
  builtin_names: builtin_commands
  sources:
    - {path: .factory/commands/**/*.md, search: ancestors}
    - "{client}/commands/**/*.md"
agents:
  duplicates: first
  declared_name: true
  sources:
    - {path: .factory/droids/*.md, search: ancestors}
    - "{client}/droids/*.md"
hooks:
  duplicates: first-file-per-scope
  table: [""]
  sources:
    - first_of: [.factory/hooks.json, .factory/hooks/hooks.json]
    - {path: .factory/settings.json, table: [hooks]}
    - first_of: ["{client}/hooks.json", "{client}/hooks/hooks.json"]
    - {path: "{client}/settings.json", table: [hooks]}
servers:
  duplicates: first
  table: [mcpServers]
  sources:
    - .factory/mcp.json
    - "{client}/mcp.json"
