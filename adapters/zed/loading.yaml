# yaml-language-server: $schema=../../schemas/loading.schema.json
# From the sources that adapter.yaml lists. No entry has been verified in the client.
instructions:
  sources:
    - "{client}/AGENTS.md"
    - first_of:
        [.rules, .cursorrules, .windsurfrules, .clinerules, .github/copilot-instructions.md, AGENT.md, AGENTS.md, CLAUDE.md,
         GEMINI.md]
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources: [.agents/skills/*/SKILL.md, "{home}/.agents/skills/*/SKILL.md"]
servers:
  duplicates: first
  table: [context_servers]
  sources: [.zed/settings.json, "{client}/settings.json"]
