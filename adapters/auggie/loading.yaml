# yaml-language-server: $schema=../../schemas/loading.schema.json
# From the sources that adapter.yaml lists. No entry has been verified in the client.
instructions:
  sources:
    - first_of: ["{client}/AGENTS.md", "{client}/CLAUDE.md"]
    - {first_of: [AGENTS.md, CLAUDE.md], search: root-to-start}
    - .augment-guidelines
rules:
  duplicates: first
  name: path
  skips_hidden: true
  sources: [.augment/rules/**/*.md, .augment/rules/**/*.mdc, "{client}/rules/**/*.md", "{client}/rules/**/*.mdc"]
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources:
    - {path: .augment/skills/**/SKILL.md, search: ancestors}
    - {path: .claude/skills/**/SKILL.md, search: ancestors}
    - {path: .agents/skills/**/SKILL.md, search: ancestors}
    - "{client}/skills/**/SKILL.md"
    - "{home}/.claude/skills/**/SKILL.md"
    - "{home}/.agents/skills/**/SKILL.md"
commands:
  duplicates: first
  sources:
    - "{client}/commands/*.md"
    - .augment/commands/*.md
    - "{home}/.claude/commands/*.md"
    - .claude/commands/*.md
    - "{home}/.agents/commands/*.md"
    - .agents/commands/*.md
agents:
  duplicates: first
  declared_name: true
  sources: [.augment/agents/*.md, "{client}/agents/*.md"]
servers:
  duplicates: first
  table: [mcpServers]
  sources: [.augment/settings.local.json, .augment/settings.json, "{client}/settings.json"]
