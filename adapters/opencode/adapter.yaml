# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: opencode
title: OpenCode
executable: opencode
core: true
verified_by: client
tested_versions: ">=1.19.5,<1.20"
config_directory: .config/opencode
config_directory_variable: XDG_CONFIG_HOME
config_directory_suffix: opencode

bundle:
  install_commands:
    - opencode plugin {bundle}

config_defaults:
  servers: {$schema: "https://opencode.ai/config.json"} # otherwise OpenCode edits the file at startup to add it

install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    prompt_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    mcp_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    agents: agents
    skills: skills
    commands: commands
    rules: rules
    servers: opencode.json
    language_servers: opencode.json
    supported_features: [.lsp.json]
    manifest: package.json
    components: # ${CLAUDE_PLUGIN_ROOT} is expanded only in what config.mjs registers
      skill: {prompt: {plugin_root: "", escape_after: '!(?=`)', arguments_require_user: true}}
      rule: {prompt: {plugin_root: ""}}
  project:
    root: .portkit/plugins/{plugin}
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    prompt_plugin_root: "{root}"
    agents: .opencode/agents
    skills: .opencode/skills
    commands: .opencode/commands
    rules: .opencode/rules
    hooks: .opencode/plugins/{plugin}.js
    servers: .opencode/opencode.json
    language_servers: .opencode/opencode.json
    supported_features: [.lsp.json]
    settings: .opencode/opencode.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: shared, path: AGENTS.md}]
      server:
        - {form: entry, path: .opencode/opencode.jsonc}
        - {form: entry, path: opencode.json}
        - {form: entry, path: opencode.jsonc}
    also_loaded_paths: [AGENTS.md, CLAUDE.md, .claude/skills, .agents/skills]
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    commands: "{client}/commands"
    rules: "{client}/rules"
    hooks: "{client}/plugins/{plugin}.js"
    servers: "{client}/opencode.json"
    language_servers: "{client}/opencode.json"
    supported_features: [.lsp.json]
    settings: "{client}/opencode.json"
    alternative_destinations:
      server: [{form: entry, path: "{client}/opencode.jsonc"}]

support:
  agent: native
  tool limit: native
  skill: native
  command: native
  always-on rule: native
  path-scoped rule: "emulated: sent by a hook"
  on-demand rule: "emulated: becomes a skill or a command"
  hook: "emulated: through the bridge"
  server: native

components:
  plugin: {copied: [version, description, author, homepage, repository, license, keywords]}
  agent:
    name: {charset: slug, punctuation: _}
    fields: {description: $description, mode: subagent, model: $model, reasoningEffort: $effort, steps: $maxTurns,
             permission: $permission}
    accepted_values: {effort: [low, medium, high]} # It is sent to the provider unchecked.
    translated: [tools, disallowedTools, hooks]
  skill:
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation]
    user_only: permission
    invocation: reported
    # A skill is a command too, in which the text after "`println!`" would run as shell without a prompt.
    prompt: {escape_after: '!(?=`)', arguments_require_user: true}
  command:
    name: {charset: file, separator: /}
    invocation: reported
    name_field: name
    skill_copy: true
    fork_fields: {agent: $agent, subtask: true}
    fork_agents: {general-purpose: general, Explore: explore}
    fields: {description: $description, model: $model}
    # No `shell`: it would run without the permission prompt that Claude Code shows.
    prompt: {arguments: $ARGUMENTS, attachment: "@{path}", escape_after: '!(?=`)|\$(?=\d|ARGUMENTS)'}
  rule:
    file: "{plugin}.md"
    delivery: {always: concatenated, paths: hook, requested: skill, manual: command}
  server:
    name: {charset: identifier}
    table: mcp
    transports: {stdio: local, http: remote, sse: remote}
    fields: {type: $type, command: $command, args: $args, environment: $env, cwd: $cwd, url: $url, headers: $headers}
    options:
      timeout: {key: timeout}
      oauth.clientId: {key: oauth.clientId}
      oauth.callbackPort: {key: oauth.callbackPort}
      oauth.scopes: {key: oauth.scope, format: words}
    reference_pattern: '\{(env|file):'
    variable_defaults: false
    variable: "{env:{name}}"

language_servers:
  table: lsp
  fields: {command: $argv, extensions: $extensions, env: $env, initialization: $initializationOptions}
  note: registering a language server also enables OpenCode's built-in ones

tools:
  Bash: [bash]
  Read: [read]
  Write: [write]
  Edit: [edit]
  Grep: [grep]
  Glob: [glob]
  LS: [list]
  WebFetch: [webfetch]
  WebSearch: [websearch]
  Skill: [skill]
  Agent: [task]
  TodoWrite: [todowrite]
  AskUserQuestion: [question]
  LSP: [lsp]
other_tools:
  aliased: [apply_patch]
glossary: {CLAUDE.md: AGENTS.md}
mcp_tool: "{server}_{tool}"
model_ids: "[^/]+/.+"
builtin_commands: [init, review]
builtin_agents: [build, plan, general, explore, compaction, title, summary]

hooks:
  cmd_quoting: verbatim
  shell_environment: event
  shell_rule_files: ["{client}/opencode.json*", .opencode/opencode.json*, opencode.json*, /etc/opencode/opencode.json*]
  shell_rule_pattern: '"(bash|\*|permission)"\s*:\s*("(deny|ask)"|false)|"bash"\s*:\s*\{(?s:.*?)"(deny|ask)"'
  events:
    SessionStart: session.start
    SessionEnd: session.end
    SubagentStart: subagent.start
    UserPromptSubmit: chat.message
    PreToolUse: tool.execute.before
    PostToolUse: tool.execute.after
    PostToolUseFailure: tool.execute.after
    Stop: session.stop
    SubagentStop: subagent.stop
    PreCompact: experimental.session.compacting

reserved_path_patterns: ['agents/[^/]*\.md', 'commands/.*\.md', 'skills/.*/SKILL\.md', 'opencode\.json']

detection:
  plugin_rank: 7
  project_rank: 5
  noun: bundle
  required_globs: [portkit-opencode.mjs]
  extra_project_paths: [opencode.json, opencode.jsonc]
