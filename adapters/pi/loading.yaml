# yaml-language-server: $schema=../../schemas/loading.schema.json
records:
  - {for: trust, file: "{client}/trust.json", keys: ["{project}"]}
  - {for: trust, file: "{client}/settings.json", keys: [defaultProjectTrust], equals: always}

instructions:
  sources:
    - first_of: ["{client}/AGENTS.override.md", "{client}/AGENTS.md", "{client}/CLAUDE.md"]
    - {first_of: [AGENTS.override.md, AGENTS.md, CLAUDE.md], search: root-to-start}
skills:
  duplicates: first
  name: directory
  declared_name: true
  skips_hidden: true
  sources:
    - {path: .pi/skills/**/SKILL.md, search: start, requires: [trust]}
    - {path: .agents/skills/**/SKILL.md, search: ancestors, requires: [trust]}
    - "{client}/skills/**/SKILL.md"
    - "{home}/.agents/skills/**/SKILL.md"
commands:
  duplicates: first
  builtin_names: builtin_commands
  sources: [{path: .pi/prompts/*.md, search: start, requires: [trust]}, "{client}/prompts/*.md"]
hooks:
  sources: [{path: .pi/extensions/*.js, search: start, requires: [trust]}, "{client}/extensions/*.js"]
servers:
  duplicates: first
  table: [mcpServers]
  sources: [{path: .pi/mcp.json, search: start, requires: [trust]}, "{client}/mcp.json"]
