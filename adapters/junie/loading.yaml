# yaml-language-server: $schema=../../schemas/loading.schema.json
# From the sources that adapter.yaml lists. No entry has been verified in the client.
instructions:
  sources: [{first_of: [.junie/AGENTS.md, AGENTS.md, .junie/guidelines.md]}]
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources: [.junie/skills/*/SKILL.md, .agents/skills/*/SKILL.md, "{client}/skills/*/SKILL.md", "{home}/.agents/skills/*/SKILL.md"]
agents:
  duplicates: first
  declared_name: true
  sources: [.junie/agents/*.md, "{client}/agents/*.md"]
servers:
  duplicates: first
  table: [mcpServers]
  sources: [.junie/mcp/mcp.json, "{client}/mcp/mcp.json"]
