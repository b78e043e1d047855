# yaml-language-server: $schema=../../schemas/loading.schema.json
plugins:
  - {path: "{client}/plugins/managed/{name}", manifests: [kimi.plugin.json]}

instructions:
  sources:
    - "{client}/AGENTS.md"
    - "{home}/.agents/AGENTS.md"
    - {path: .kimi-code/AGENTS.md, search: root-to-start}
    - {first_of: [AGENTS.md, agents.md], search: root-to-start}
skills:
  duplicates: first
  name: directory
  declared_name: true
  plugin_name: "{plugin}:{name}"
  sources:
    - .kimi-code/skills/*/SKILL.md
    - .agents/skills/*/SKILL.md
    - "{client}/skills/*/SKILL.md"
    - "{home}/.agents/skills/*/SKILL.md"
    - "{plugin}/skills/*/SKILL.md"
agents:
  duplicates: first
  declared_name: true
  skips_hidden: true
  sources:
    - .kimi-code/agents/**/*.md
    - .agents/agents/**/*.md
    - "{client}/agents/**/*.md"
    - "{home}/.agents/agents/**/*.md"
    - "{plugin}/agents/**/*.md"
hooks:
  duplicates: identical-once
  table: [hooks]
  sources: ["{client}/config.toml", "{plugin}/kimi.plugin.json"]
servers:
  duplicates: first
  table: [mcpServers]
  sources: [.kimi-code/mcp.json, .mcp.json, "{client}/mcp.json", "{plugin}/kimi.plugin.json"]
