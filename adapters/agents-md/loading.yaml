# yaml-language-server: $schema=../../schemas/loading.schema.json
instructions:
  sources: ["{client}/AGENTS.md", {path: AGENTS.md, search: root-to-start}]
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources: [.agents/skills/*/SKILL.md, "{client}/skills/*/SKILL.md"]
