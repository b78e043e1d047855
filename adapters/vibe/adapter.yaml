# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: vibe
title: Mistral Vibe
executable: vibe
verified_by: client
tested_versions: ">=3.0.2,<3.1"
config_directory: .vibe
config_directory_variable: VIBE_HOME
builtin_agents: [ask, accept-edits, smart-approve, auto-approve, explore, lean, plan]

install_methods:
  project:
    root: .portkit/plugins/{plugin}
    hook_plugin_root: "{project}/{root}"
    prompt_plugin_root: "{root}"
    agents: .vibe/agents
    skills: .vibe/skills
    rules: AGENTS.md
    hooks: .vibe/hooks.toml
    servers: .vibe/config.toml
    settings: .vibe/config.toml
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
    also_loaded_paths: [AGENTS.md, .agents/skills]
    manual_steps:
      plugin: Start Mistral Vibe in the project's root and trust the directory; it loads .vibe/ only then.
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    hook_plugin_root: ${HOME}/.portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    rules: "{client}/AGENTS.md"
    hooks: "{client}/hooks.toml"
    servers: "{client}/config.toml"
    settings: "{client}/config.toml"
    alternative_destinations:
      skill: [{form: portable-skill, path: "{home}/.agents/skills"}]

support:
  agent: native
  tool limit: native
  skill: native
  command: "emulated: becomes a skill"
  always-on rule: native
  path-scoped rule: "emulated: sent by a hook"
  on-demand rule: "emulated: becomes a skill"
  hook: "emulated: through the bridge"
  server: native

components:
  agent:
    name: {charset: slug}
    file: "{name}.toml"
    format: toml
    body_key: instructions
    fields: {agent_type: subagent, description: $description, enabled_tools: $tools}
    tools: {empty_list_grants_all: true, unavailable: [TodoWrite, AskUserQuestion]}
  skill:
    name: &skill_name {charset: slug, max_length: 64}
    converted_name: *skill_name
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, disable-model-invocation, user-invocable]
  command: {as_skill: true, allow_unknown: true}
  rule:
    delivery: {always: concatenated, paths: hook, requested: skill, manual: skill}
  server:
    name: {charset: identifier}
    table: mcp_servers
    name_key: name
    transports: {stdio: stdio, http: streamable-http}
    fields: {transport: $type, command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers}
    variable_defaults: false
    expands_local_variables: false
    variable: null
    options:
      timeout: {key: tool_timeout_sec, format: seconds}
      startupTimeout: {key: startup_timeout_sec, format: seconds}
      disallowedTools: {key: disabled_tools}

tools:
  Bash: [bash]
  Read: [read_file]
  Write: [write_file]
  Edit: [edit]
  Skill: [skill]
  TodoWrite: [todo]
  AskUserQuestion: [ask_user_question]
other_tools:
  inert: [search_tool_functions, run_typescript, wait, unified_harness_scratchpad]
glossary: {CLAUDE.md: AGENTS.md, Agent: tools.agents.spawn}
mcp_tool: mcp_{server}.{tool}

hooks:
  powershell_key: command # used only if Git Bash is missing
  event_key: type
  matcher_key: match
  matcher_prefix: "re:"
  fields: {name: $name, command: $command, timeout: $timeout}
  guard_fields: {strict: true}
  events:
    PreToolUse: pre_tool
    PostToolUse: post_tool
    PostToolUseFailure: post_tool
    Stop: post_agent

limits:
  skill_description: 1024

detection:
  project_paths: [.vibe]
