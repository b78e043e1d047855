# yaml-language-server: $schema=../../schemas/loading.schema.json
settings:
  - .github/copilot/settings.local.json
  - .claude/settings.local.json
  - .github/copilot/settings.json
  - .claude/settings.json
  - "{client}/settings.json"
plugins:
  - path: "{client}/installed-plugins/*/{name}"
    manifests: &manifests [.plugin/plugin.json, plugin.json, .github/plugin/plugin.json, .claude-plugin/plugin.json]
  - path: "{listed}/plugins/{name}" # a marketplace in a local directory is not copied
    listed_by: [extraKnownMarketplaces, "*", source, path]
    manifests: *manifests
    enabled_by: [enabledPlugins, "{name}@*"]
records:
  - {for: trust, file: "{client}/config.json", keys: [trustedFolders], directories: {}}
  - {for: trust, variable: COPILOT_ALLOW_ALL}

instructions:
  duplicates: identical-once
  imports: anywhere
  sources:
    - "{client}/copilot-instructions.md"
    - {path: .github/copilot-instructions.md, search: ancestors}
    - {path: AGENTS.md, search: ancestors}
    - {path: CLAUDE.md, search: ancestors}
    - {path: GEMINI.md, search: ancestors, imports: none}
rules:
  name: path
  skips_hidden: true
  sources:
    - "{client}/instructions/**/*.instructions.md"
    - {path: .github/instructions/**/*.instructions.md, search: ancestors}
    - {path: .claude/rules/**/*.md, search: ancestors}
    - "{plugin}/rules/*.mdc"
skills:
  duplicates: first
  name: directory
  skips_hidden: true
  declared_name: true
  sources:
    - {path: .github/skills/**/SKILL.md, search: ancestors}
    - {path: .agents/skills/**/SKILL.md, search: ancestors}
    - {path: .claude/skills/**/SKILL.md, search: ancestors}
    - "{client}/skills/**/SKILL.md"
    - "{home}/.agents/skills/**/SKILL.md"
    - "{plugin}/skills/*/SKILL.md"
commands:
  duplicates: first
  shadowed_by: skills
  sources: [{path: .claude/commands/*.md, search: ancestors}, "{plugin}/commands/*.md"]
agents:
  skips_hidden: true
  duplicates: first
  builtin_names: [general-purpose] # a file replaces any other built-in agent
  plugin_name: "{plugin}:{name}"
  sources:
    - "{client}/agents/**/*.md"
    - {path: .github/agents/**/*.md, search: ancestors}
    - {path: .claude/agents/**/*.md, search: ancestors}
    - "{plugin}/agents/*.md"
hooks:
  table: [hooks]
  disabled_by: [{keys: [disableAllHooks]}]
  sources:
    - {path: .github/hooks/*.json, requires: [trust]}
    - {path: .claude/settings.json, requires: [trust]}
    - {path: .claude/settings.local.json, requires: [trust]}
    - "{client}/hooks/*.json"
    - "{plugin}/hooks/hooks.json"
servers:
  duplicates: first
  table: [mcpServers]
  sources:
    - "{plugin}/.mcp.json"
    - {first_of: &project_servers [.mcp.json, .github/mcp.json], search: start, requires: [trust]}
    - "{client}/mcp-config.json"
    - {first_of: *project_servers, search: ancestors, requires: [trust]}
