# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: qwen
title: Qwen Code
executable: qwen
verified_by: client
tested_versions: ">=0.35,<0.36"
config_directory: .qwen
config_directory_variable: QWEN_HOME
# The second line has the names that Qwen Code reserves.
builtin_agents: [general-purpose, explore, review-agent, statusline-setup, claude-code, codex,
  self, system, user, model, tool, config, default, main]
builtin_commands: [advisor, agents, approval-mode, arena, auth, branch, btw, bug, cd, clear, commit, compress,
  compress-fast, config, context, copy, curator, delete, diff, directory, docs, doctor, dream, editor, effort, export,
  extensions, forget, fork, goal, help, history, hooks, ide, import-config, init, insight, language, learn, log, logout,
  lsp, mcp, memory, model, output-style, peers, permissions, plan, pr, quit, recap, reload-plugins, remember, rename,
  restore, resume, rewind, settings, setup-github, skills, stats, status, statusline, summary, tasks, terminal-setup,
  theme, tools, trust, upgrade, vim, voice, workflows]

bundle:
  install_commands:
    - qwen extensions install {bundle}

install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    prompt_plugin_root: "{root}"
    mcp_plugin_root: ${extensionPath}
    prefixed_kinds: [skill]
    agents: agents
    skills: skills
    commands: commands
    rules: rules
    hooks: hooks/hooks.json
    servers: qwen-extension.json
    manifest: qwen-extension.json
    installed_root: $HOME/.qwen/extensions/{name}
    components:
      rule: # an extension's rule is skipped without `paths`
        delivery: {always: concatenated, paths: file, requested: skill, manual: command}
  project:
    root: .portkit/plugins/{plugin}
    hook_plugin_root: "{project}/{root}"
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: .qwen/agents
    skills: .qwen/skills
    commands: .qwen/commands
    rules: .qwen/rules
    hooks: .qwen/settings.json
    servers: .qwen/settings.json
    settings: .qwen/settings.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: shared, path: AGENTS.md}]
    also_loaded_paths: [QWEN.md, AGENTS.md, .agents/skills, .mcp.json]
    manual_steps:
      plugin: Start Qwen Code in the project's root; from a subdirectory it does not load .qwen/.
      hook: Approve the project's hooks when Qwen Code asks; until then it runs none.
      server: Approve the project's MCP servers when Qwen Code asks.
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    hook_plugin_root: ${HOME}/.portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    commands: "{client}/commands"
    rules: "{client}/rules"
    hooks: "{client}/settings.json"
    servers: "{client}/settings.json"
    settings: "{client}/settings.json"

support:
  agent: native
  tool limit: native
  skill: native
  command: native
  always-on rule: native
  path-scoped rule: native
  on-demand rule: "emulated: becomes a skill or a command"
  hook: "emulated: through the bridge"
  server: native

components:
  plugin:
    name: {charset: slug}
    copied: [version, description]
    # Without contextFileName, an AGENTS.md among the support files would load too.
    fields: {version: $version, contextFileName: QWEN.md}
  agent:
    name: {charset: slug, min_length: 2, max_length: 50}
    fields: {name: $name, description: $description, model: $model, tools: $tools, disallowedTools: $denied_tools}
    copied: [color, maxTurns]
    translated: [hooks]
    tools: {unavailable: [EnterPlanMode, ExitPlanMode]}
    prompt: {escape_after: '\$(?=\{(?:hook_context|task_prompt)\})'}
  skill:
    name: {charset: file}
    invocation: reported
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation, user-invocable, argument-hint]
    avoids_command_names: true # a skill is a slash command too
  command:
    name: {charset: file, separator: ":"}
    invocation: header
    fields: {description: $description}
    copied: [when_to_use, disable-model-invocation, argument-hint]
    prompt:
      arguments: "{{args}}"
      shell: "!{{command}}"
      attachment: "@{{path}}"
      escape_after: '!(?=\{|\Z)|@(?=\{|\Z)|\{(?=\{args\}\})' # a placeholder's brace may follow a final ! or @
  rule:
    name: {charset: file}
    delivery: {always: file, paths: file, requested: skill, manual: command}
    activation_fields:
      always: {description: $description}
      paths: {description: $description, paths: $paths}
  server:
    name: {charset: identifier}
    transports: {stdio: null, http: null, sse: null}
    fields: {command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers, type: $type}
    variable_defaults: false
    expands_bare_variables: true
    options:
      timeout: {key: timeout}
      allowedTools: {key: includeTools}
      disallowedTools: {key: excludeTools}
      oauth.clientId: {key: oauth.clientId, constants: &enabled {oauth.enabled: true}}
      oauth.callbackPort: {key: oauth.redirectUri, template: "http://localhost:{}/oauth/callback", constants: *enabled}
      oauth.scopes: {key: oauth.scopes, format: list, constants: *enabled}

tools:
  Bash: [run_shell_command]
  Read: [read_file]
  Write: [write_file]
  Edit: [edit]
  NotebookEdit: [notebook_edit]
  Grep: [grep_search]
  Glob: [glob]
  LS: [list_directory]
  WebFetch: [web_fetch]
  WebSearch: [web_search]
  Skill: [skill]
  Agent: [agent]
  TodoWrite: [todo_write]
  AskUserQuestion: [ask_user_question]
  EnterPlanMode: [enter_plan_mode]
  ExitPlanMode: [exit_plan_mode]
other_tools:
  aliased: [monitor, zoom_image]
  inert: [tool_search, tool_call, task_stop, cron_create, cron_delete, cron_list, loop_wakeup, enter_worktree,
          exit_worktree, get_context_remaining, get_goal, update_goal, list_agents, send_message, prune_tool_result,
          read_mcp_resource, record_artifact, report_findings, manage_memory, search_memory]
glossary: {CLAUDE.md: QWEN.md}
mcp_tool: mcp__{server}__{tool}
model_ids: qwen.*

hooks:
  cmd_quoting: escaped # a POSIX shell if it was started from Git Bash
  substitutes_plugin_root: true
  client_variable: QWEN_PROJECT_DIR
  shell_environment: export
  shell_rule_files: ["{client}/settings.json", .qwen/settings.json, /etc/qwen-code/settings.json]
  shell_rule_pattern: '"(deny|ask|core|exclude)"\s*:'
  guard_fields: {onFailure: block}
  events:
    SessionStart: SessionStart
    SessionEnd: SessionEnd
    UserPromptSubmit: UserPromptSubmit
    PreToolUse: PreToolUse
    PostToolUse: PostToolUse
    PostToolUseFailure: PostToolUseFailure
    PermissionRequest: PermissionRequest
    SubagentStart: SubagentStart
    SubagentStop: SubagentStop
    Stop: Stop
    PreCompact: PreCompact
    PostCompact: PostCompact
    Notification: Notification

reserved_path_patterns: ['agents/[^/]*\.(md|ya?ml)', 'commands/.*\.(md|toml)', 'rules/.*\.md', 'skills/[^/]+/SKILL\.md',
                         'workflows/[^/]*\.js', 'hooks/hooks\.json', 'QWEN\.md']

detection:
  noun: extension
  extra_project_paths: [QWEN.md]
