# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: droid
title: Factory Droid
executable: droid
verified_by: client
tested_versions: ">=0.215,<0.216"
config_directory: .factory
config_directory_variable: FACTORY_HOME_OVERRIDE
config_directory_suffix: .factory
builtin_agents: [worker, explorer]
builtin_commands: [account, archive, automations, billing, btw, bug, cd, clear, commands, compress, connectors, context,
  copy, cost, create-skill, cwd, diagnostics, droids, exit, fast, favorite, fork, help, hooks, ide, language, limits,
  login, logout, loop, mcp, missions, model, new, pin, plugins, quit, readiness-fix, readiness-report, rename, review,
  rewind-conversation, sessions, settings, share, skills, stats, status, statusline, terminal-setup, themes, tree]

bundle:
  install_commands:
    - droid plugin marketplace add {source}
    - droid plugin install {plugin}@"$(basename "$(cd {source} && pwd)")" # a marketplace has its directory's name

marketplace:
  path: .factory-plugin/marketplace.json
  fields: {name: $name, description: $description, owner: $contact}
  plugin_fields: {name: $name, source: $path, description: $description}

install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    hook_plugin_root: ${DROID_PLUGIN_ROOT}
    prompt_plugin_root: ${DROID_PLUGIN_ROOT}
    mcp_plugin_root: ${DROID_PLUGIN_ROOT}
    agents: droids
    skills: skills
    commands: commands
    hooks: hooks/hooks.json
    servers: mcp.json
    manifest: .factory-plugin/plugin.json
    components:
      server: {locates_plugin_root: false}
      command: {prompt: {arguments: $ARGUMENTS, plugin_root: ""}}
      rule: {delivery: {always: hook, paths: hook, requested: skill, manual: command}}
  project:
    root: .portkit/plugins/{plugin}
    hook_plugin_root: "{project}/{root}"
    prompt_plugin_root: "{root}"
    agents: .factory/droids
    skills: .factory/skills
    commands: .factory/commands
    rules: .factory/AGENTS.md
    hooks: .factory/hooks.json
    servers: .factory/mcp.json
    settings: .factory/settings.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: shared, path: AGENTS.md}]
    also_loaded_paths: [AGENTS.md, CLAUDE.md, .agents/skills]
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    hook_plugin_root: ${HOME}/.portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/droids"
    skills: "{client}/skills"
    commands: "{client}/commands"
    rules: "{client}/AGENTS.md"
    hooks: "{client}/hooks.json"
    servers: "{client}/mcp.json"
    settings: "{client}/settings.json"

support:
  agent: native
  tool limit: "weakened: its tool list is written as documented, but enforcement is untested in the client"
  skill: native
  command: native
  always-on rule: {bundle: &hook "emulated: sent by a hook", project: native, user: native}
  path-scoped rule: *hook
  on-demand rule: "emulated: becomes a skill or a command"
  hook: "emulated: through the bridge"
  server: native

components:
  plugin:
    name: {charset: slug}
    copied: [version, description, author, homepage, repository, license, keywords]
  agent:
    name: {charset: slug, punctuation: _}
    fields: {name: $name, description: $description, model: $model, tools: $tools}
    tools:
      unavailable: [Agent, AskUserQuestion, ExitPlanMode]
      implied: {Edit: Write, Write: Edit} # some models get ApplyPatch for either
  skill:
    name: {charset: slug}
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation, user-invocable]
    avoids_command_names: true # a skill is a slash command too
  command:
    name: {charset: slug, punctuation: _}
    fields: {description: $description}
    copied: [argument-hint]
    skill_copy: true
    prompt: {arguments: $ARGUMENTS}
  rule:
    delivery: {always: concatenated, paths: hook, requested: skill, manual: command}
  server:
    name: {charset: identifier}
    transports: {stdio: stdio, http: http, sse: sse}
    fields: {type: $type, command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers}
    expands_local_variables: false
    options:
      timeout: {key: timeout}
      allowedTools: {key: enabledTools}
      disallowedTools: {key: disabledTools}
      oauth.clientId: {key: oauth.clientId}
      oauth.scopes: {key: oauth.scopes, format: list}

tools:
  Bash: [Execute]
  Read: [Read]
  Write: [Create]
  Edit: [Edit]
  Grep: [Grep]
  Glob: [Glob]
  LS: [LS]
  WebFetch: [FetchUrl]
  WebSearch: [WebSearch]
  Skill: [Skill]
  Agent: [Task]
  TodoWrite: [TodoWrite]
  AskUserQuestion: [AskUser]
  ExitPlanMode: [ExitSpecMode]
other_tools:
  aliased: [ApplyPatch, GenerateDroid, GenerateImage, slack_post_file]
  inert: [ToolSearch, TaskOutput, TaskStop, Loop]
glossary: {CLAUDE.md: AGENTS.md}
mcp_tool: "{server}___{tool}"

hooks:
  cmd_quoting: verbatim
  substitutes_plugin_root: true
  table: ""
  client_variable: FACTORY_PROJECT_DIR
  shell_environment: export
  events:
    SessionStart: SessionStart
    SessionEnd: SessionEnd
    UserPromptSubmit: UserPromptSubmit
    PreToolUse: PreToolUse
    PostToolUse: PostToolUse
    SubagentStop: SubagentStop
    Stop: Stop
    PreCompact: PreCompact
    Notification: Notification

reserved_path_patterns: ['droids/.*\.md', 'commands/.*', 'skills/.+/SKILL\.md', '(hooks/)?hooks\.json', 'mcp\.json']
