# yaml-language-server: $schema=../../schemas/loading.schema.json
instructions:
  sources: [AGENTS.md, "{home}/.agents/AGENTS.md"]
rules:
  duplicates: last
  declared_name: true
  sources: [.clinerules/*.md, .cline/rules/*.md, "{client}/rules/*.md", "{home}/Documents/Cline/Rules/*.md"]
skills:
  duplicates: last
  name: directory
  declared_name: true
  sources:
    - .clinerules/skills/*/SKILL.md
    - .cline/skills/*/SKILL.md
    - .claude/skills/*/SKILL.md
    - .agents/skills/*/SKILL.md
    - "{client}/skills/*/SKILL.md"
    - "{home}/.agents/skills/*/SKILL.md"
commands:
  duplicates: last
  declared_name: true
  shadowed_by: skills
  sources:
    - .clinerules/workflows/*.md
    - "{home}/Documents/Cline/Workflows/*.md"
    - "{client}/workflows/*.md"
    - .cline/workflows/*.md
agents:
  duplicates: first
  declared_name: true
  sources: [.cline/agents/*.yaml, .cline/agents/*.yml, "{client}/agents/*.yaml", "{client}/agents/*.yml"]
hooks:
  sources: [.cline/plugins/*.js, "{client}/plugins/*.js"]
servers:
  table: [mcpServers]
  sources: ["{client}/data/settings/cline_mcp_settings.json"]
