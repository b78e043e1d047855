# yaml-language-server: $schema=../../schemas/loading.schema.json
# From the sources that adapter.yaml lists. No entry has been verified in the client.
instructions:
  sources: [AGENTS.md]
rules:
  duplicates: first
  sources: [.kiro/steering/*.md, "{client}/steering/*.md"]
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources: [.kiro/skills/*/SKILL.md, "{client}/skills/*/SKILL.md"]
agents:
  duplicates: first
  declared_name: true
  sources: [.kiro/agents/*.md, .kiro/agents/*.json, "{client}/agents/*.md", "{client}/agents/*.json"]
servers:
  duplicates: first
  table: [mcpServers]
  sources: [.kiro/settings/mcp.json, "{client}/settings/mcp.json"]
