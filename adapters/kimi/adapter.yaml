# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: kimi
title: Kimi Code
executable: kimi
verified_by: client
tested_versions: ">=2.12,<2.13"
config_directory: .kimi-code
config_directory_variable: KIMI_CODE_HOME
builtin_agents: [agent, coder, explore, plan]
command_prefix: "/skill:"

bundle:
  install_commands:
    - "# In Kimi Code: /plugins install {bundle}"

install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    hook_plugin_root: ${KIMI_PLUGIN_ROOT}
    prompt_plugin_root: "{root}"
    mcp_plugin_root: .
    installed_root: $HOME/.kimi-code/plugins/managed/{name}
    prefixed_kinds: [skill, command]
    agents: agents
    skills: skills
    hooks: kimi.plugin.json
    servers: kimi.plugin.json
    manifest: kimi.plugin.json
    manual_steps:
      hook: &approve >-
        Trust the plugin's local processes in its settings in the Kimi Code web or desktop app.
        `/plugins install` does not, and until then its hooks, guards, rules and servers are off.
      server: *approve
    components:
      rule: {delivery: {always: hook, paths: hook, requested: skill, manual: skill}}
      server: {starts_in_plugin_root: true}
  project:
    root: .portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    agents: .kimi-code/agents
    skills: .kimi-code/skills
    rules: AGENTS.md
    servers: .kimi-code/mcp.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: concatenated, path: .kimi-code/AGENTS.md}]
    also_loaded_paths: [AGENTS.md, .agents/skills, .agents/agents, .mcp.json]
    manual_steps:
      server: Trust the project in Kimi Code; it starts the project's servers only then.
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    hook_plugin_root: ${HOME}/.portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    rules: "{client}/AGENTS.md"
    hooks: "{client}/config.toml"
    servers: "{client}/mcp.json"
    settings: "{client}/config.toml"
    alternative_destinations:
      skill: [{form: portable-skill, path: "{home}/.agents/skills"}]
    components:
      rule: {delivery: {always: concatenated, paths: hook, requested: skill, manual: skill}}

support:
  agent: native
  tool limit: native
  skill: native
  command: "emulated: becomes a skill"
  always-on rule: {bundle: "emulated: sent by a hook", project: native, user: native}
  path-scoped rule:
    bundle: "emulated: sent by a hook"
    project: "weakened: becomes a skill whose description states its scope"
    user: "emulated: sent by a hook"
  on-demand rule: "emulated: becomes a skill"
  hook:
    bundle: "emulated: through the bridge"
    project: "dropped: the client has hooks only with `--scope user` or in a bundle"
    user: "emulated: through the bridge"
  server: native

components:
  plugin:
    name: {charset: slug}
    copied: [version, description, author, homepage, license, keywords]
    fields: {skills: ./skills}
  agent:
    name: {charset: slug}
    fields: {name: $name, description: $description, tools: $tools}
    tools: {mcp_tool: "mcp__{server}__{tool}"}
    prompt: {escape_after: '\$(?=\{base_prompt\})'}
  skill:
    name: {charset: file}
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation, arguments]
    prompt: {arguments: $ARGUMENTS, positional_arguments: true}
  command: {as_skill: true, allow_unknown: true}
  rule:
    delivery: {always: concatenated, paths: skill, requested: skill, manual: skill}
  server:
    name: {charset: identifier}
    transports: {stdio: null, http: null, sse: sse}
    fields: {transport: $type, command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers}
    variable_defaults: false
    expands_local_variables: false
    variable: null
    options:
      timeout: {key: toolTimeoutMs}
      startupTimeout: {key: startupTimeoutMs}
      allowedTools: {key: enabledTools}
      disallowedTools: {key: disabledTools}

tools:
  Bash: [Bash]
  Read: [Read, ReadMediaFile]
  Write: [Write]
  Edit: [Edit]
  Grep: [Grep]
  Glob: [Glob]
  WebFetch: [FetchURL]
  WebSearch: [WebSearch]
  Skill: [Skill]
  Agent: [Agent, AgentSwarm]
  TodoWrite: [TodoList]
  AskUserQuestion: [AskUserQuestion]
  ExitPlanMode: [ExitPlanMode]
other_tools:
  inert: [CreateGoal, GetGoal, SetGoalBudget, UpdateGoal, CronCreate, CronDelete, CronList, TaskList, TaskOutput, TaskStop,
          WaitFor]
glossary: {CLAUDE.md: AGENTS.md}
mcp_tool: mcp__{server}__{tool}

hooks:
  cmd_quoting: verbatim
  event_key: event
  fields: {command: $command, timeout: $timeout}
  skips_typed_skills: true
  events:
    SessionStart: SessionStart
    SessionEnd: SessionEnd
    UserPromptSubmit: UserPromptSubmit
    PreToolUse: PreToolUse
    PostToolUse: PostToolUse
    PostToolUseFailure: PostToolUseFailure
    SubagentStart: SubagentStart
    SubagentStop: SubagentStop
    Stop: Stop
    PreCompact: PreCompact
    PostCompact: PostCompact
    Notification: Notification

reserved_path_patterns: ['agents/.*\.md', 'skills/[^/]+/SKILL\.md', 'skills/[^/]*\.md']

detection:
  project_paths: [.kimi-code]
