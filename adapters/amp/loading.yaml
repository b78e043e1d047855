# yaml-language-server: $schema=../../schemas/loading.schema.json
# From the sources that adapter.yaml lists. No entry has been verified in the client.
instructions:
  sources: ["{client}/AGENTS.md", {first_of: [AGENTS.md, AGENT.md, CLAUDE.md], search: ancestors}]
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources:
    - "{home}/.config/agents/skills/*/SKILL.md"
    - "{home}/.agents/skills/*/SKILL.md"
    - "{client}/skills/*/SKILL.md"
    - {path: .agents/skills/*/SKILL.md, search: ancestors}
    - {path: .claude/skills/*/SKILL.md, search: ancestors}
    - "{home}/.claude/skills/*/SKILL.md"
servers:
  duplicates: first
  table: [amp.mcpServers]
  sources: [{first_of: [.amp/settings.json, .amp/settings.jsonc], search: ancestors}, "{client}/settings.json"]
