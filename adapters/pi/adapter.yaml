# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: pi
title: Pi
executable: pi
verified_by: client
tested_versions: ">=1.12.0,<1.13"
config_directory: .pi/agent
config_directory_variable: PI_CODING_AGENT_DIR

bundle:
  install_commands:
    - pi install {bundle}

install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    skills: skills
    commands: prompts
    hooks: portkit-pi.js
    servers: pi-mcp.json # the extension registers them
    mcp_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    manifest: package.json
    components:
      rule: {delivery: {always: hook, paths: hook, requested: skill, manual: command}}
  project:
    root: .portkit/plugins/{plugin}
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    prompt_plugin_root: "{root}"
    skills: .pi/skills
    commands: .pi/prompts
    rules: AGENTS.md
    hooks: .pi/extensions/{plugin}.js
    servers: .pi/mcp.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: hook}]
    also_loaded_paths: [AGENTS.md, CLAUDE.md, .agents/skills]
    manual_steps:
      hook: &trust Start Pi in the project's root and trust the project; it loads `.pi/` only then.
      server: *trust
      skill: *trust
      command: *trust
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    skills: "{client}/skills"
    commands: "{client}/prompts"
    rules: "{client}/AGENTS.md"
    hooks: "{client}/extensions/{plugin}.js"
    servers: "{client}/mcp.json"
    alternative_destinations:
      skill: [{form: portable-skill, path: "{home}/.agents/skills"}]
      always: [{form: hook}]

support:
  agent: "dropped: the client has no subagents"
  tool limit: "dropped: the client has no subagents"
  skill: native
  command: native
  always-on rule: {bundle: "emulated: sent by a hook", project: native, user: native}
  path-scoped rule: "emulated: sent by a hook"
  on-demand rule: "emulated: becomes a skill or a command"
  hook: "emulated: through the bridge"
  server: native

components:
  plugin: {copied: [version, description, author, homepage, repository, license, keywords]}
  skill:
    name: {charset: slug, max_length: 64}
    converted_name: {charset: slug, max_length: 64}
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation]
    invocation: reported
  command:
    name: {charset: file}
    invocation: reported
    skill_copy: true
    fields: {description: $description}
    copied: [argument-hint]
    prompt: {arguments: $ARGUMENTS, escape_after: '\$(?=[\d@]|ARGUMENTS|\{(?:\d|@|ARGUMENTS))'}
  rule:
    delivery: {always: concatenated, paths: hook, requested: skill, manual: command}
  server:
    name: {charset: identifier}
    transports: {stdio: null, http: null}
    # By default, only a `codemode` script can call a server's tools.
    fields: {command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers, exposure: direct}
    options:
      timeout: {key: timeout, format: seconds}
      oauth.clientId: {key: oauth.clientId}
      oauth.callbackPort: {key: oauth.callbackPort}
      oauth.scopes: {key: oauth.scope, format: words}
    variable_defaults: false
    expands_local_variables: false

tools:
  Bash: [bash, powershell]
  Read: [read]
  Write: [write]
  Edit: [edit]
  Grep: [grep]
  Glob: [find]
  LS: [ls]
other_tools:
  inert: [codemode, tool_search, list_mcp_resources, list_mcp_resource_templates, read_mcp_resource]
glossary: {CLAUDE.md: AGENTS.md}
mcp_tool: mcp__{server}__{tool}
builtin_commands: [bug, changelog, clone, compact, copy, export, fork, hotkeys, import, llama, login, logout, mcp, model,
                   name, new, quit, reload, resume, scoped-models, session, settings, share, thinking, tree, trust]

hooks:
  cmd_quoting: verbatim
  shell_environment: source
  events:
    SessionStart: session_start
    SessionEnd: session_shutdown
    UserPromptSubmit: input
    PreToolUse: tool_call
    PostToolUse: tool_result
    PostToolUseFailure: tool_result
    Stop: agent_before_settle
    PreCompact: session_before_compact

limits:
  skill_description: 1024

reserved_path_patterns: ['prompts/.*\.md', 'skills/.*/SKILL\.md', 'skills/[^/]*\.md', 'pi-mcp\.json']

detection:
  noun: package
  required_globs: [portkit-pi.js]
  project_paths: [.pi]
