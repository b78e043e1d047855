# yaml-language-server: $schema=../../schemas/loading.schema.json
# From the vendor's documentation. No entry has been verified in the client.
plugins:
  - {path: ".agents/plugins/{name}", manifests: [plugin.json], search: ancestors}
  - {path: "{client}/plugins/{name}", manifests: [plugin.json]}

instructions:
  max_file_bytes: 24000
  sources: ["{home}/.gemini/GEMINI.md", {path: AGENTS.md, search: ancestors}, {path: GEMINI.md, search: ancestors}]
rules:
  max_file_bytes: 24000
  sources: [{path: .agents/rules/*.md, search: ancestors}, .agent/rules/*.md, "{client}/rules/*.md", "{plugin}/rules/*.md"]
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources:
    - {path: .agents/skills/*/SKILL.md, search: ancestors}
    - .agent/skills/*/SKILL.md
    - "{client}/skills/*/SKILL.md"
    - "{plugin}/skills/*/SKILL.md"
agents:
  duplicates: first
  declared_name: true
  sources: [{path: .agents/agents/*.md, search: ancestors}, "{client}/agents/*.md", "{plugin}/agents/*.md"]
hooks:
  table: ["*"]
  sources: [{path: .agents/hooks.json, search: ancestors}, "{client}/hooks.json", "{plugin}/hooks.json"]
servers:
  duplicates: first
  table: [mcpServers]
  sources: [{path: .agents/mcp_config.json, search: ancestors}, "{client}/mcp_config.json", "{plugin}/mcp_config.json"]
