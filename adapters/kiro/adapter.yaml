# yaml-language-server: $schema=../../schemas/adapter.schema.json
# From https://kiro.dev/docs/steering/, https://kiro.dev/docs/skills/, https://kiro.dev/docs/mcp/configuration/ and
# https://kiro.dev/docs/custom-agents/.
name: kiro
title: Kiro
executable: kiro-cli
config_directory: .kiro

install_methods:
  project:
    root: .portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    agents: .kiro/agents
    skills: .kiro/skills
    rules: .kiro/steering
    servers: .kiro/settings/mcp.json
    alternative_destinations:
      always: [{form: shared, path: AGENTS.md}]
    also_loaded_paths: [AGENTS.md]
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    rules: "{client}/steering"
    servers: "{client}/settings/mcp.json"
    components: # https://github.com/kirodotdev/Kiro/issues/9176: a user's `fileMatch` file never loads
      rule: {delivery: {always: file, paths: skill, requested: skill, manual: file}}

support:
  agent: native
  tool limit: "weakened: its tool list is written as documented, but enforcement is untested in the client"
  skill: native
  command: "emulated: becomes a skill"
  always-on rule: native
  path-scoped rule: {bundle: native, project: native, user: "weakened: becomes a skill whose description states its scope"}
  on-demand rule: "emulated: becomes a skill, or a manual steering file"
  hook: "dropped: portkit registers no hooks in an unverified client"
  server: native

components:
  agent:
    name: {charset: slug}
    fields: {name: $name, description: $description, model: $model, tools: $tools, includeMcpJson: true}
    tools: {unrestricted: ["*"], mcp_tool: "@{server}/{tool}"}
  skill:
    name: {charset: slug, max_length: 64}
    converted_name: {charset: slug, max_length: 64}
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata]
  command: {as_skill: true, allow_unknown: true}
  rule:
    name: {charset: slug}
    delivery: {always: file, paths: file, requested: skill, manual: file}
    activation_fields:
      always: {inclusion: always, description: $description}
      paths: {inclusion: fileMatch, fileMatchPattern: $paths, description: $description}
      manual: {inclusion: manual}
  server:
    transports: {stdio: null, http: null}
    fields: {command: $command, args: $args, env: $env, url: $url, headers: $headers}
    variable_defaults: false
    options:
      disallowedTools: {key: disabledTools}

tools: # An agent lists categories of tools.
  Bash: [shell]
  Read: [read]
  Grep: [read]
  Glob: [read]
  Write: [write]
  Edit: [write]
  WebFetch: [web]
  WebSearch: [web]

limits:
  skill_description: 1024
