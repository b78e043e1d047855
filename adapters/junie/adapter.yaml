# yaml-language-server: $schema=../../schemas/adapter.schema.json
# From https://junie.jetbrains.com/docs/guidelines-and-memory.html, agent-skills.html, junie-cli-subagents.html and
# junie-cli-mcp-configuration.html.
name: junie
title: Junie
executable: junie
config_directory: .junie

install_methods:
  project:
    root: .portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    agents: .junie/agents
    skills: .junie/skills
    rules: AGENTS.md
    servers: .junie/mcp/mcp.json
    alternative_destinations:
      always: [{form: concatenated, path: .junie/AGENTS.md}, {form: concatenated, path: .junie/guidelines.md}]
    also_loaded_paths: [AGENTS.md, .agents/skills]
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    servers: "{client}/mcp/mcp.json"
    components:
      rule: {delivery: {paths: skill, requested: skill, manual: skill}}

support:
  agent: native
  tool limit: "weakened: its tool list is written as documented, but enforcement is untested in the client"
  skill: native
  command: "emulated: becomes a skill"
  always-on rule: {bundle: native, project: native, user: "dropped: no file of guidelines is documented at user scope"}
  path-scoped rule: "weakened: becomes a skill whose description states its scope"
  on-demand rule: "emulated: becomes a skill"
  hook: "dropped: portkit registers no hooks in an unverified client"
  server: native

components:
  agent:
    name: {charset: slug}
    fields: {name: $name, description: $description, model: $model, reasoningLevel: $effort, tools: $tools}
    accepted_values: {effort: [low, medium, high]}
    tools: {empty_list_grants_all: true}
  skill:
    name: {charset: slug, max_length: 64}
    converted_name: {charset: slug, max_length: 64}
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata]
  command: {as_skill: true, allow_unknown: true}
  rule:
    delivery: {always: concatenated, paths: skill, requested: skill, manual: skill}
  server:
    transports: {stdio: null, http: null}
    fields: {command: $command, args: $args, env: $env, url: $url, headers: $headers}
    variable: null
    expands_local_variables: false

tools:
  Bash: [Bash]
  Read: [Read]
  Write: [Write]
  Edit: [Edit]
  Grep: [Grep]
  Glob: [Glob]
  WebSearch: [WebSearch]
  AskUserQuestion: [AskUserQuestion]
