# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: copilot
title: GitHub Copilot CLI
executable: copilot
core: true
verified_by: client
tested_versions: ">=1.0.102,<1.1"
config_directory: .copilot
config_directory_variable: COPILOT_HOME
builtin_agents: [explore, task, general-purpose, rubber-duck, code-review, research, security-review]
builtin_commands: [add-dir, agent, allow-all, app, ask, autopilot, changelog, chronicle, clear, collect-debug-logs,
  compact, computer, context, copy, cwd, delegate, diagnose, diff, env, exit, experimental, feedback, fleet, footer,
  fork, help, ide, init, instructions, keep-alive, limits, list-dirs, login, logout, lsp, mcp, memory, model, move,
  new, permissions, plan, plugin, pr, refine, remote, rename, research, reset-allowed-tools, restart, resume, review,
  rewind, rubber-duck, sandbox, search, security-review, session, settings, share, skills, statusline, subagents,
  tasks, terminal-setup, theme, update, usage, user, version, vim, voice, worktree]

bundle:
  install_commands: &install
    - copilot plugin marketplace add {source}
    - copilot plugin install {plugin}@{marketplace}
  remote_install_commands: *install

marketplace:
  path: .github/plugin/marketplace.json
  # One name that has an underscore or is too long makes Copilot CLI reject the whole marketplace.
  name: &listed_name {charset: ascii, punctuation: ., max_length: 64}
  fields: {name: $name, owner: $owner}
  plugin_fields: {name: $name, source: $path, description: $description}

config_defaults:
  hooks: {version: 1}

install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    mcp_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    agents: agents
    skills: skills
    commands: commands
    rules: rules
    hooks: hooks/hooks.json
    servers: .mcp.json
    language_servers: .lsp.json
    supported_features: [.lsp.json, extensions]
    namespaced: true
    prefixed_kinds: [agent, command]
    manifest: plugin.json
    components:
      command: {as_skill: false}
      rule: # a plugin's rule is ignored without `description` or `alwaysApply`
        file: "{name}.mdc"
        globs: list
        activation_fields:
          always: {description: $description_or_name, alwaysApply: true}
          paths: {description: $description_or_name, globs: $paths, alwaysApply: true}
      server: {starts_in_plugin_root: true}
  project:
    root: .portkit/plugins/{plugin}
    hook_plugin_root: "{project}/{root}"
    prompt_plugin_root: "{root}"
    agents: .github/agents
    skills: .github/skills
    rules: .github/instructions
    hooks: .github/hooks/{plugin}.json
    servers: .mcp.json
    language_servers: .github/lsp.json
    extra_paths: [.github/lsp.json]
    supported_features: [.lsp.json]
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: shared, path: AGENTS.md}]
      server: [{form: entry, path: .github/mcp.json}]
    also_loaded_paths: [AGENTS.md, CLAUDE.md, GEMINI.md, .claude/settings.json, .claude/rules, .claude/agents, .claude/commands,
                        .claude/skills, .agents/skills, .github/copilot-instructions.md, .github/mcp.json]
    manual_steps:
      hook: &trust Trust the directory in Copilot CLI; it runs the project's hooks and servers only then.
      server: *trust
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    hook_plugin_root: ${HOME}/.portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    rules: "{client}/instructions"
    hooks: "{client}/hooks/{plugin}.json"
    servers: "{client}/mcp-config.json"
    language_servers: "{client}/lsp-config.json"
    extra_paths: ["{client}/lsp-config.json"]
    supported_features: [.lsp.json]
    settings: "{client}/settings.json"

support:
  agent: native
  tool limit: native
  skill: native
  command: {bundle: native, project: &skill "emulated: becomes a skill", user: *skill}
  always-on rule: native
  path-scoped rule: native
  on-demand rule: "emulated: becomes a skill"
  hook: "emulated: through the bridge"
  server: native

components:
  plugin:
    name: *listed_name
    copied: [version, description, author, homepage, repository, license, keywords, category, tags]
  agent:
    name: {charset: file}
    # As in Claude Code, subagents receive the rules.
    fields: {name: $name, description: $description, model: $model, reasoning-effort: $effort, tools: $tools,
             include-custom-instructions: true}
    accepted_values: {effort: [low, medium, high, xhigh, max]}
    translated: [hooks]
    tools: {implied: {Edit: Write}, inherited_by_subagents: true, mcp_tool: "{server}/{tool}"}
  skill:
    name: {charset: ascii, punctuation: _.}
    invocation: header
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation, user-invocable, argument-hint]
    prompt: {arguments: $ARGUMENTS, positional_arguments: true, arguments_require_user: true}
  command:
    as_skill: true
    uses_skill_names: true
    invocation: header
    fields: {description: $full_description}
    copied: [disable-model-invocation, argument-hint]
    allow_unknown: true
    prompt: {arguments: $ARGUMENTS, positional_arguments: true}
  rule:
    name: {charset: file}
    file: "{name}.instructions.md"
    delivery: {always: file, paths: file, requested: skill, manual: skill}
    globs: comma-separated-without-braces
    activation_fields:
      always: {description: $description_or_name, applyTo: "**"}
      paths: {description: $description_or_name, applyTo: $paths}
  server:
    name: {charset: file}
    transports: {stdio: stdio, http: http, sse: sse}
    fields: {type: $type, command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers}
    options:
      timeout: {key: timeout}
      allowedTools: {key: tools}
      oauth.clientId: {key: oauthClientId}
      oauth.callbackPort: {key: auth.redirectPort}
      oauth.scopes: {key: oauthScopes, format: list}
    expands_bare_variables: true

language_servers:
  table: lspServers
  fields: {command: $command, args: $args, env: $env, fileExtensions: $extensionToLanguage,
           initializationOptions: $initializationOptions}

tools:
  Bash: [bash]
  Read: [view]
  Write: [create]
  Edit: [edit]
  Grep: [grep]
  Glob: [glob]
  WebFetch: [web_fetch]
  WebSearch: [web_search]
  Skill: [skill]
  Agent: [task]
  LSP: [lsp]
other_tools:
  aliased: [apply_patch]
  inert: [read_bash, list_bash, stop_bash, read_agent, write_agent, list_agents, sql, session_store_sql,
          fetch_copilot_cli_documentation]
mcp_tool: "{server}-{tool}"
model_ids: '(gpt|gemini)-.*|claude-[a-z]+-\d+(\.\d+)?(-[a-z]+)?'

hooks:
  powershell_key: powershell
  shell_environment: export-paths # the model sees the rewritten command, and a file in the cache needs approval
  client_variable: COPILOT_PROJECT_DIR
  native_layout: flat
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
    Notification: Notification

limits:
  skill_name: 64
  skill_description: 1024

reserved_path_patterns: ['agents/[^/]*\.md', 'commands/[^/]*\.md', 'rules/.*\.mdc', 'skills/[^/]+/SKILL\.md', '(hooks/)?hooks\.json',
                         '\.mcp\.json', '\.plugin/plugin\.json']

detection:
  plugin_rank: 6
  project_rank: 6
  manifests: [.plugin/plugin.json, plugin.json, .github/plugin/plugin.json]
  project_paths:
    [.github/agents, .github/skills, .github/instructions, .github/hooks, .github/copilot-instructions.md, .github/mcp.json,
     .github/prompts, .vscode/mcp.json]
