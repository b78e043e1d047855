# yaml-language-server: $schema=../../schemas/loading.schema.json
settings:
  - &project_config {path: .codex/config.toml, search: ancestors, requires: [trust]}
  - "{client}/config.toml"
plugins:
  - path: "{client}/plugins/cache/*/{name}/*"
    manifests: [.codex-plugin/plugin.json, .claude-plugin/plugin.json]
    enabled_by: [plugins, "{name}@*", enabled]
records:
  - {for: trust, file: "{client}/config.toml", keys: [projects, "{project}", trust_level], equals: trusted}
  - {for: approval, file: "{client}/config.toml", keys: [hooks, state, "{path}:*"]}
  - {for: approval, file: "{client}/config.toml", keys: [hooks, state, "{native_plugin}@*"]}

instructions:
  max_project_bytes: 32768
  sources:
    - first_of: ["{client}/AGENTS.override.md", "{client}/AGENTS.md"]
    - {first_of: [AGENTS.override.md, AGENTS.md], search: root-to-start}
skills:
  duplicates: none # both are listed, and `$name` injects neither
  name: directory
  skips_hidden: true
  declared_name: true
  plugin_name: "{plugin}:{name}"
  sources:
    - {path: .agents/skills/**/SKILL.md, search: ancestors}
    - {path: .codex/skills/**/SKILL.md, search: ancestors}
    - "{home}/.agents/skills/**/SKILL.md"
    - "{client}/skills/**/SKILL.md"
    - "{plugin}/skills/**/SKILL.md"
agents:
  duplicates: first
  declared_name: true
  sources: [{path: .codex/agents/**/*.toml, search: ancestors, requires: [trust]}, "{client}/agents/**/*.toml"]
hooks:
  table: [hooks]
  disabled_by: [{keys: [features, hooks], equals: false}]
  sources:
    - {path: .codex/hooks.json, search: ancestors, requires: [trust, approval]}
    - {path: .codex/config.toml, search: ancestors, requires: [trust, approval]}
    - {path: "{client}/hooks.json", requires: [approval]}
    - {path: "{client}/config.toml", requires: [approval]}
    - {path: "{plugin}/hooks/hooks.json", requires: [approval]}
servers:
  duplicates: first
  table: [mcp_servers]
  sources: [*project_config, "{client}/config.toml", {path: "{plugin}/.mcp.json", table: [mcpServers]}]
