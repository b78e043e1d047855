# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: cline
title: Cline CLI
executable: cline
verified_by: client
tested_versions: ">=3.0.76,<3.1"
config_directory: .cline
config_directory_variable: CLINE_DIR

bundle:
  install_commands:
    - cline plugin install {bundle}
  missing_kinds: [agent]

install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    mcp_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    skills: skills
    hooks: portkit-cline.js
    servers: cline-mcp.json # the plugin registers them, and the installer copies them to the user's settings
    manifest: package.json
    components:
      command: {as_skill: true, skill_copy: false}
      rule: {delivery: {always: hook, paths: hook, requested: skill, manual: skill}}
      server: {starts_in_plugin_root: true, options: {}}
    manual_steps: &timeouts
      hook: >-
        Set CLINE_PLUGIN_IMPORT_TIMEOUT_MS=30000. Guards fail open on an overloaded machine; Cline skips a plugin that
        takes 4 s to import, and allows a call if the plugin's process stalls for 3 s.
  project:
    root: .portkit/plugins/{plugin}
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    prompt_plugin_root: "{root}"
    agents: .cline/agents
    skills: .cline/skills
    commands: .cline/workflows
    rules: .cline/rules
    hooks: .cline/plugins/{plugin}.js
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: shared, path: AGENTS.md}]
    also_loaded_paths: [AGENTS.md, .clinerules, .claude/skills, .agents/skills]
    manual_steps: *timeouts
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    commands: "{client}/workflows"
    rules: "{client}/rules"
    hooks: "{client}/plugins/{plugin}.js"
    servers: "{client}/data/settings/cline_mcp_settings.json"
    alternative_destinations:
      skill: [{form: portable-skill, path: "{home}/.agents/skills"}]
    manual_steps: *timeouts

support:
  agent: {bundle: "dropped: a plugin cannot have agents", project: native, user: native}
  tool limit: {bundle: "dropped: a plugin cannot have agents", project: native, user: native}
  skill: native
  command: {bundle: "emulated: becomes a skill", project: native, user: native}
  always-on rule: {bundle: "emulated: sent by a hook", project: native, user: native}
  path-scoped rule: "emulated: sent by a hook"
  on-demand rule: "emulated: becomes a skill or a command"
  hook: "emulated: through the bridge"
  server:
    bundle: "weakened: it starts in the plugin's directory, not in the project"
    project: "dropped: the client reads MCP servers only from the user's settings"
    user: native

components:
  plugin: {copied: [version, description, author, homepage, repository, license, keywords]}
  agent:
    name: {charset: slug, max_length: 55} # the tool subagent_NAME has at most 64 characters
    file: "{name}.yaml"
    fields: {name: $name, description: $description, tools: $tools, modelId: $model, maxIterations: $maxTurns}
    tools: {unavailable: [Agent, Skill]}
  skill:
    name: {charset: slug, max_length: 64}
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation] # the module enforces the last
    invocation: reported
  command:
    name: {charset: slug, punctuation: _}
    invocation: reported
    uses_skill_names: true
    skill_copy: true
    fields: {description: $description}
  rule:
    delivery: {always: file, paths: hook, requested: skill, manual: command}
  server:
    name: {charset: identifier}
    transports: {stdio: stdio, http: streamableHttp, sse: sse}
    joins_arguments_on_windows: true
    fields: {type: $type, command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers}
    options:
      timeout: {key: timeout, format: seconds}
    variable_defaults: false
    expands_local_variables: false

tools:
  Bash: [run_commands]
  Read: [read_files]
  Write: [editor, apply_patch]
  Edit: [editor, apply_patch]
  Grep: [search_codebase]
  WebFetch: [fetch_web_content]
  Skill: [skills]
  Agent: [spawn_agent]
  AskUserQuestion: [ask_question]
other_tools:
  aliased: [ux_verifier, team_spawn_teammate]
  inert: [submit_and_exit, team_attach_outcome_fragment, team_await_runs, team_broadcast, team_cancel_run, team_cleanup,
          team_create_outcome, team_finalize_outcome, team_list_outcomes, team_list_runs, team_mission_log,
          team_read_mailbox, team_review_outcome_fragment, team_run_task, team_send_message, team_shutdown_teammate,
          team_status, team_task]
glossary: {CLAUDE.md: AGENTS.md, Agent: subagent_NAME}
mcp_tool: "{server}__{tool}"

hooks:
  cmd_quoting: verbatim
  shell_environment: source
  events:
    SessionStart: sessionStart
    SessionEnd: sessionEnd
    SubagentStart: subagentStart
    UserPromptSubmit: beforeRun
    PreToolUse: beforeTool
    PostToolUse: afterTool
    PostToolUseFailure: afterTool
    Stop: afterRun
    SubagentStop: subagentStop

limits:
  skill_description: 1024

reserved_path_patterns: ['skills/[^/]*/SKILL\.md', 'skills/SKILL\.md', 'plugin\.json', 'cline-mcp\.json']

detection:
  required_globs: [portkit-cline.js]
  project_paths: [.cline, .clinerules]
