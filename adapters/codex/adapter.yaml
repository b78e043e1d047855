# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: codex
title: Codex
executable: codex
core: true
verified_by: client
tested_versions: ">=0.177.4,<0.183"
config_directory: .codex
config_directory_variable: CODEX_HOME

bundle:
  install_commands: &install
    - codex plugin marketplace add {source}
    - codex plugin add {plugin}@{marketplace}
  remote_install_commands: *install
  missing_kinds: [agent]

marketplace:
  path: .agents/plugins/marketplace.json
  # Any other character ends a `$name` in a prompt, and is rejected in the name of a marketplace.
  name: &typed_name {charset: ascii, punctuation: _}
  fields: {name: $name}
  plugin_fields: {name: $name, source: {source: local, path: $path}, category: $category}

install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    prefixed_kinds: [skill, command]
    emulates_agents: true
    hook_plugin_root: ${PLUGIN_ROOT}
    mcp_plugin_root: .
    agents: agents
    skills: skills
    rules: AGENTS.md
    hooks: hooks/hooks.json
    servers: .mcp.json
    manual_steps:
      hook: >-
        Start Codex and approve the hooks when it asks; it runs none before that, and asks again after an update.
        Set `unified_exec_tty = false` under `[features]`, or what the model types into a running shell bypasses them.
      skill: &describe Set `omit_skill_descriptions = false` under `[features]` in config.toml; until then Codex shows the model only the names of skills.
    manifest: .codex-plugin/plugin.json
    components:
      rule: {delivery: {always: hook, paths: hook, requested: skill, manual: skill}}
      server: {table: mcpServers, starts_in_plugin_root: true, locates_plugin_root: false}
  project:
    root: .portkit/plugins/{plugin}
    hook_plugin_root: "{project}/{root}"
    prompt_plugin_root: "{root}"
    agents: .codex/agents
    skills: .codex/skills
    rules: AGENTS.md
    hooks: .codex/hooks.json
    servers: .codex/config.toml
    settings: .codex/config.toml
    command_policy: &project_policy .codex/rules/portkit-{plugin}.rules
    extra_paths: [*project_policy]
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: concatenated, path: AGENTS.override.md}, {form: hook}]
      # These apply only if .claude/skills is a symlink to that directory.
      requested: &linked_skill [{form: shared, path: .agents/skills}]
      manual: *linked_skill
    also_loaded_paths: [AGENTS.md, .agents/skills]
    manual_steps:
      hook: &approve Start Codex and approve the hooks when it asks; it runs none before that, and asks again after an update.
      skill: *describe
      agent: &trust Trust the project in Codex; it loads the project's agents, hooks and servers only then.
      server: *trust
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    hook_plugin_root: ${HOME}/.portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    rules: "{client}/AGENTS.md"
    hooks: "{client}/hooks.json"
    servers: "{client}/config.toml"
    settings: "{client}/config.toml"
    command_policy: &user_policy "{client}/rules/portkit-{plugin}.rules"
    extra_paths: [*user_policy]
    alternative_destinations:
      skill: [{form: portable-skill, path: "{home}/.agents/skills"}]
      always: [{form: concatenated, path: "{client}/AGENTS.override.md"}, {form: hook}]
    manual_steps:
      hook: *approve
      skill: *describe

support:
  agent: {bundle: "emulated: a hook lists them, and gives a subagent its prompt", project: native, user: native}
  tool limit: "emulated: enforced by a hook"
  skill: native
  command: "emulated: becomes a skill"
  always-on rule: {bundle: "emulated: sent by a hook", project: native, user: native}
  path-scoped rule: "emulated: sent by a hook"
  on-demand rule: "emulated: becomes a skill"
  hook: "emulated: through the bridge"
  server: native

components:
  plugin:
    name: *typed_name
    copied: [version, description, author, homepage, repository, license, keywords]
    # With `commands` unset, Codex converts any commands/*.md into a skill.
    fields: {commands: [], interface: {displayName: $displayName, category: $category}, version: $version}
  agent:
    name: {charset: slug, punctuation: _}
    file: "{name}.toml"
    format: toml
    body_key: developer_instructions
    fields: {name: $name, description: $description, model: $model, model_reasoning_effort: $effort}
    accepted_values: {effort: [low, medium, high, xhigh]} # An agent fails with an effort that its model lacks.
    translated: [tools, disallowedTools, hooks]
  skill:
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation]
    converted_name: {charset: slug, punctuation: _}
    name: *typed_name
    invocation: reported
  command: {as_skill: true, allow_unknown: true}
  rule:
    delivery: {always: concatenated, paths: hook, requested: skill, manual: skill}
  server:
    name: {charset: identifier}
    table: mcp_servers
    transports: {stdio: null, http: null, sse: null}
    copied: [bearer_token_env_var, oauth_resource]
    translated: [command, args, env, cwd, url, headers]
    options:
      timeout: {key: tool_timeout_sec, format: seconds}
      startupTimeout: {key: startup_timeout_sec, format: seconds}
      allowedTools: {key: enabled_tools}
      disallowedTools: {key: disabled_tools}
      headersHelper: {key: http_headers_helper}
      oauth.clientId: {key: oauth.client_id}
      oauth.callbackPort: {key: oauth.callback_port}
      oauth.scopes: {key: scopes, format: list}

tools:
  Bash: [Bash]
  Write: [apply_patch]
  Edit: [apply_patch]
  Agent: [spawn_agent]
unhooked_tools:
  # Without a TTY, a command's stdin is closed.
  write_stdin: {bypasses: [Bash], settings: {features.unified_exec_tty: false}}
other_tools:
  aliased: [exec_command, view_image]
  inert: [exec, wait, sleep, clock__curr_time, request_user_input_async, send_message_to_user_async, list_agent_models,
          followup_task, interrupt_agent, list_agents, send_message, wait_agent, list_mcp_resources,
          list_mcp_resource_templates, read_mcp_resource]
glossary: {Bash: exec_command, CLAUDE.md: AGENTS.md}
command_prefix: $
mcp_tool: mcp__{server}__{tool}
model_ids: gpt-.*|o\d.*

hooks:
  powershell_key: commandWindows # run by the session's shell
  mention_sigil: $
  shell_environment: source # after `export A=b`, no prefix rule matches the command, not even one that forbids it
  shell_rule_files: ["{client}/rules/*.rules", .codex/rules/*.rules, /etc/codex/requirements.toml]
  shell_rule_pattern: decision\s*=\s*["'](forbidden|prompt)
  enforces_tool_restrictions: true
  approves_by_index: true
  guard_fields: {onFailure: block}
  event_fields:
    SessionStart: &unlimited_context {additionalContextLimit: 0}
    SubagentStart: *unlimited_context
    UserPromptSubmit: *unlimited_context
    PreToolUse: *unlimited_context
    PostToolUse: *unlimited_context
  events:
    SessionStart: SessionStart
    SessionEnd: SessionEnd
    UserPromptSubmit: UserPromptSubmit
    PreToolUse: PreToolUse
    PostToolUse: PostToolUse
    PostToolUseFailure: PostToolUse
    PermissionRequest: PermissionRequest
    SubagentStart: SubagentStart
    SubagentStop: SubagentStop
    Stop: Stop
    PreCompact: PreCompact
    PostCompact: PostCompact

# No `allow`: it would also run the command outside the sandbox.
permissions:
  command_rules:
    deny: |
      prefix_rule(pattern=$words, decision="forbidden")
    ask: |
      prefix_rule(pattern=$words, decision="prompt")

limits:
  skill_name: 64
  skill_name_with_plugin: 129
  skill_description: 1024
  skill_count: 336
  rules_total: 32768

reserved_path_patterns: ['skills/.*/SKILL\.md', 'agents/.*\.toml', 'hooks/hooks\.json', '\.mcp\.json', 'plugin\.json']

detection:
  plugin_rank: 3
  project_rank: 2
  extra_project_paths: [.agents/skills]
