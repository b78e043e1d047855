# yaml-language-server: $schema=../../schemas/loading.schema.json
settings: &config_files
  - "{client}/kilo.jsonc"
  - "{client}/kilo.json"
  - {path: .kilo/kilo.jsonc, search: root-to-start}
  - {path: .kilo/kilo.json, search: root-to-start}
  - {path: .kilo/opencode.json, search: root-to-start}
  - {path: kilo.jsonc, search: ancestors}
  - {path: kilo.json, search: ancestors}
  - {path: opencode.jsonc, search: ancestors}
  - {path: opencode.json, search: ancestors}
  - "{home}/.config/kilo/kilo.jsonc"
  - "{home}/.config/kilo/kilo.json"

instructions:
  sources:
    - first_of: ["{home}/.config/kilo/AGENTS.md", "{home}/.claude/CLAUDE.md"]
    - {path: AGENTS.md, search: ancestors}
    - {path: CLAUDE.md, search: ancestors, unless_exists: [AGENTS.md]}
    - {listed_by: [instructions], search: ancestors}
    - {path: .kilo/rules/*.md, search: start}
    - {path: .kilocode/rules/*.md, search: start}
    - "{client}/rules/*.md"
skills:
  duplicates: arbitrary
  name: directory
  declared_name: true
  builtin_names: [init, review] # each skill is also a command, unless a command has its name
  shadowed_by: commands
  sources:
    - {path: .kilo/skills/**/SKILL.md, search: ancestors, skips_hidden: true}
    - {path: .kilocode/skills/**/SKILL.md, search: ancestors, skips_hidden: true}
    - {path: .agents/skills/**/SKILL.md, search: ancestors}
    - {path: .claude/skills/**/SKILL.md, search: ancestors}
    - {path: "{client}/skills/**/SKILL.md", skips_hidden: true}
    - {path: "{home}/.config/kilo/skills/**/SKILL.md", skips_hidden: true}
    - "{home}/.agents/skills/**/SKILL.md"
    - "{home}/.claude/skills/**/SKILL.md"
commands: # Kilo reads ~/.kilo after the project, and ~/.config/kilo before it
  duplicates: first
  name: path
  declared_name: true
  sources:
    - "{client}/commands/**/*.md"
    - {path: .kilo/commands/**/*.md, search: root-to-start}
    - {path: .kilo/command/**/*.md, search: root-to-start}
    - "{home}/.config/kilo/commands/**/*.md"
agents:
  duplicates: first
  name: path
  declared_name: true
  sources:
    - "{client}/agents/**/*.md"
    - {path: .kilo/agents/**/*.md, search: root-to-start}
    - {path: .kilo/agent/**/*.md, search: root-to-start}
    - {path: .kilocode/agents/**/*.md, search: root-to-start}
    - "{home}/.config/kilo/agents/**/*.md"
hooks:
  sources:
    - {path: .kilo/plugins/*.js, search: ancestors}
    - "{client}/plugins/*.js"
    - "{home}/.config/kilo/plugins/*.js"
servers:
  duplicates: first
  table: [mcp]
  sources: *config_files
