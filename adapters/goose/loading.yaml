# yaml-language-server: $schema=../../schemas/loading.schema.json
# From the sources that adapter.yaml lists. No entry has been verified in the client.
instructions:
  imports: anywhere
  sources:
    - "{client}/AGENTS.md"
    - "{client}/.goosehints"
    - {path: AGENTS.md, search: root-to-start}
    - {path: .goosehints, search: root-to-start}
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources:
    - .goose/skills/*/SKILL.md
    - .claude/skills/*/SKILL.md
    - .agents/skills/*/SKILL.md
    - "{home}/.agents/skills/*/SKILL.md"
    - "{client}/skills/*/SKILL.md"
    - "{home}/.claude/skills/*/SKILL.md"
    - "{home}/.config/agents/skills/*/SKILL.md"
agents:
  duplicates: first
  declared_name: true
  sources:
    - .goose/agents/*.md
    - .claude/agents/*.md
    - .agents/agents/*.md
    - "{home}/.agents/agents/*.md"
    - "{client}/agents/*.md"
    - "{home}/.claude/agents/*.md"
servers:
  table: [mcpServers]
  sources: [.agents/plugins/*/.mcp.json, "{home}/.agents/plugins/*/.mcp.json"]
