# yaml-language-server: $schema=../../schemas/loading.schema.json
settings: &config_files
  - {path: .opencode/opencode.jsonc, search: root-to-start}
  - {path: .opencode/opencode.json, search: root-to-start}
  - {path: opencode.jsonc, search: ancestors}
  - {path: opencode.json, search: ancestors}
  - "{client}/opencode.jsonc"
  - "{client}/opencode.json"

instructions:
  sources:
    - first_of: ["{client}/AGENTS.md", "{home}/.claude/CLAUDE.md"]
    - {path: AGENTS.md, search: ancestors}
    - {path: CLAUDE.md, search: ancestors, unless_exists: [AGENTS.md]}
    - {listed_by: [instructions], search: ancestors}
skills:
  duplicates: arbitrary
  name: directory
  declared_name: true
  builtin_names: [init, review] # each skill is also a command, unless a command has its name
  shadowed_by: commands
  sources:
    - {path: .opencode/skills/**/SKILL.md, search: ancestors, skips_hidden: true}
    - {path: .opencode/skill/**/SKILL.md, search: ancestors, skips_hidden: true}
    - {path: .agents/skills/**/SKILL.md, search: ancestors}
    - {path: .claude/skills/**/SKILL.md, search: ancestors}
    - {path: "{client}/skills/**/SKILL.md", skips_hidden: true}
    - "{home}/.agents/skills/**/SKILL.md"
    - "{home}/.claude/skills/**/SKILL.md"
commands: # of the same name in `commands/` and `command/`, either wins; likewise for agents
  duplicates: first
  name: path
  declared_name: true
  sources:
    - {path: .opencode/commands/**/*.md, search: root-to-start}
    - {path: .opencode/command/**/*.md, search: root-to-start}
    - "{client}/commands/**/*.md"
agents:
  duplicates: first
  name: path
  declared_name: true
  sources:
    - {path: .opencode/agents/**/*.md, search: root-to-start}
    - {path: .opencode/agent/**/*.md, search: root-to-start}
    - "{client}/agents/**/*.md"
hooks:
  sources: [{path: .opencode/plugins/*.js, search: ancestors}, "{client}/plugins/*.js"]
servers:
  duplicates: first
  table: [mcp]
  sources: *config_files
