# yaml-language-server: $schema=../../schemas/loading.schema.json
# From the sources that adapter.yaml lists. No entry has been verified in the client.
instructions:
  sources:
    - "{client}/AGENTS.md"
    - "{home}/.claude/CLAUDE.md"
    - {path: AGENTS.md, search: ancestors}
    - {path: AGENTS.local.md, search: ancestors}
    - {path: AGENT.md, search: ancestors}
    - {path: CLAUDE.md, search: ancestors}
    - {path: .windsurfrules, search: ancestors}
    - {first_of: [.devin/global_rules.md, .windsurf/global_rules.md], search: ancestors}
rules:
  sources:
    - {path: .devin/rules/*.md, search: ancestors}
    - {path: .windsurf/rules/*.md, search: ancestors}
    - .cursor/rules/*.md
    - .cursor/rules/*.mdc
    - "{home}/.devin/rules/*.md"
skills: # The documentation gives no precedence.
  duplicates: arbitrary
  name: directory
  sources:
    - .devin/skills/*/SKILL.md
    - .windsurf/skills/*/SKILL.md
    - .agents/skills/*/SKILL.md
    - "{client}/skills/*/SKILL.md"
    - "{home}/.agents/skills/*/SKILL.md"
agents:
  duplicates: arbitrary
  declared_name: true
  sources: [.devin/agents/*.md, .agents/agents/*.md, .claude/agents/*.md, "{client}/agents/*.md"]
servers:
  duplicates: first
  table: [mcpServers]
  sources: [.devin/mcp_config.local.json, .devin/mcp_config.json, "{client}/mcp_config.json"]
