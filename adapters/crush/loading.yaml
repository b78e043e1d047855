# yaml-language-server: $schema=../../schemas/loading.schema.json
# From the sources that adapter.yaml lists. No entry has been verified in the client.
instructions:
  sources:
    - "{client}/CRUSH.md"
    - "{home}/.config/AGENTS.md"
    - .github/copilot-instructions.md
    - .cursorrules
    - CLAUDE.md
    - CLAUDE.local.md
    - GEMINI.md
    - CRUSH.md
    - CRUSH.local.md
    - AGENTS.md
rules:
  name: path
  sources: [.cursor/rules/**/*]
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources:
    - .cursor/skills/**/SKILL.md
    - .claude/skills/**/SKILL.md
    - .crush/skills/**/SKILL.md
    - .agents/skills/**/SKILL.md
    - "{home}/.claude/skills/**/SKILL.md"
    - "{home}/.agents/skills/**/SKILL.md"
    - "{home}/.config/agents/skills/**/SKILL.md"
    - "{client}/skills/**/SKILL.md"
servers:
  duplicates: first
  table: [mcp]
  sources: [{path: .crush.json, search: ancestors}, {path: crush.json, search: ancestors}, "{client}/crush.json"]
