# yaml-language-server: $schema=../../schemas/loading.schema.json
settings:
  - &project_settings {path: .gemini/settings.json, search: start, requires: [trust]}
  - "{client}/settings.json"
plugins:
  - {path: "{client}/extensions/{name}", manifests: [gemini-extension.json]}
records:
  - {for: trust, file: "{client}/trustedFolders.json", keys: [], directories: {TRUST_FOLDER: ., TRUST_PARENT: ..}}
  - {for: trust, file: "{client}/settings.json", keys: [security, folderTrust, enabled], equals: false}
  - {for: trust, variable: GEMINI_CLI_TRUST_WORKSPACE}
  - {for: approval, file: "{client}/acknowledgments/agents.json", keys: ["{project}", "{name}"]}

instructions:
  imports: anywhere
  sources:
    - "{client}/GEMINI.md"
    - {path: "{plugin}/GEMINI.md", listed_by: [contextFileName], listed_in: "{plugin}/gemini-extension.json"}
    - {path: GEMINI.md, search: ancestors, requires: [trust]}
    - {listed_by: [context, fileName], search: ancestors, requires: [trust]}
skills:
  duplicates: first
  name: directory
  declared_name: true
  sources:
    - {path: .agents/skills/*/SKILL.md, search: start, requires: [trust]}
    - {path: .gemini/skills/*/SKILL.md, search: start, requires: [trust]}
    - "{home}/.agents/skills/*/SKILL.md"
    - "{client}/skills/*/SKILL.md"
    - "{plugin}/skills/*/SKILL.md"
commands:
  duplicates: none # each gets a prefix, and the plain name is gone
  name: path
  separator: ":"
  builtin_names: builtin_commands
  shadowed_by: skills
  sources:
    - {path: .gemini/commands/**/*.toml, search: start, requires: [trust]}
    - "{client}/commands/**/*.toml"
    - "{plugin}/commands/**/*.toml"
agents:
  duplicates: first
  declared_name: true
  builtin_names: builtin_agents
  sources:
    - {path: .gemini/agents/*.md, search: start, requires: [trust, approval]}
    - "{client}/agents/*.md"
    - "{plugin}/agents/*.md"
hooks:
  duplicates: identical-once
  table: [hooks]
  disabled_by: [{keys: [hooksConfig, enabled], equals: false}]
  sources: [*project_settings, &user_settings {path: "{client}/settings.json", requires: [trust]}, "{plugin}/hooks/hooks.json"]
servers:
  duplicates: first
  table: [mcpServers]
  sources:
    - *project_settings
    - *user_settings
    - {path: "{plugin}/gemini-extension.json", requires: [trust]}
