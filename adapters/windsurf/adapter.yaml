# yaml-language-server: $schema=../../schemas/adapter.schema.json
# Windsurf is now Devin Desktop, whose local agent is Devin CLI. From https://docs.devin.ai/cli/extensibility/rules,
# /cli/extensibility/skills/creating-skills, /cli/extensibility/mcp/configuration and /cli/subagents.
name: windsurf
title: Windsurf (Devin Desktop)
executable: devin
config_directory: .config/devin

install_methods:
  project:
    root: .portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    agents: .devin/agents
    skills: .devin/skills
    rules: .devin/rules
    servers: .devin/mcp_config.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: shared, path: AGENTS.md}]
    also_loaded_paths: [AGENTS.md, CLAUDE.md, .agents/skills, .claude/agents, .cursor/rules, .windsurf]
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    rules: "{home}/.devin/rules"
    servers: "{client}/mcp_config.json"

support:
  agent: native
  tool limit: "weakened: its tool list is written as documented, but enforcement is untested in the client"
  skill: native
  command: "emulated: becomes a skill"
  always-on rule: native
  path-scoped rule: native
  on-demand rule: native
  hook: "dropped: portkit registers no hooks in an unverified client"
  server: native

components:
  agent:
    name: {charset: slug}
    fields: {name: $name, description: $description, model: $model, tools: $tools}
    tools: {mcp_tool: "mcp__{server}__{tool}", empty_list_grants_all: true}
  skill:
    name: {charset: slug, max_length: 64}
    converted_name: {charset: slug, max_length: 64}
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, argument-hint]
  command: {as_skill: true, allow_unknown: true, copied: [argument-hint]}
  rule:
    name: {charset: slug}
    delivery: {always: file, paths: file, requested: file, manual: file}
    globs: comma-separated-without-braces
    activation_fields:
      always: {trigger: always_on, description: $description}
      paths: {trigger: glob, description: $description, globs: $paths}
      requested: {trigger: model_decision, description: $description}
      manual: {trigger: manual, description: $description}
  server:
    transports: {stdio: null, http: http, sse: sse}
    fields: {command: $command, args: $args, env: $env, url: $url, transport: $type, headers: $headers}
    options:
      oauth.clientId: {key: oauthClientId}
    variable: ${env:{name}}
    variable_defaults: false
    reference_pattern: '\$\{(env|file):'

tools:
  Bash: [exec]
  Read: [read]
  Write: [edit]
  Edit: [edit]
  Grep: [grep]
  Glob: [glob]
model_ids: opus|sonnet

detection:
  extra_project_paths: [.windsurf]
