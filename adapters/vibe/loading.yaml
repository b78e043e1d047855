# yaml-language-server: $schema=../../schemas/loading.schema.json
instructions:
  sources:
    - "{client}/AGENTS.md"
    - {path: AGENTS.md, search: root-to-start, requires: [trust]}
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources:
    - {path: .vibe/skills/*/SKILL.md, search: start, requires: [trust]}
    - {path: .agents/skills/*/SKILL.md, search: start, requires: [trust]}
    - "{client}/skills/*/SKILL.md"
    - "{home}/.agents/skills/*/SKILL.md"
agents:
  duplicates: first
  sources: [{path: .vibe/agents/*.toml, search: start, requires: [trust]}, "{client}/agents/*.toml"]
hooks:
  table: [hooks]
  sources: [{path: .vibe/hooks.toml, search: start, requires: [trust]}, "{client}/hooks.toml"]
servers:
  duplicates: first
  table: [mcp_servers]
  sources: [{path: .vibe/config.toml, search: start, requires: [trust]}, "{client}/config.toml"]
