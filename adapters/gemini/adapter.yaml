# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: gemini
title: Gemini CLI
executable: gemini
core: true
verified_by: client
tested_versions: ">=0.72,<0.73"
config_directory: .gemini
config_directory_variable: GEMINI_CLI_HOME
config_directory_suffix: .gemini
builtin_agents: [generalist, codebase_investigator, cli_help]
builtin_commands: [about, agents, auth, bug, bug-memory, chat, clear, commands, compress, copy, directory, docs,
  editor, export-session, extensions, footer, gemma, help, hooks, ide, init, mcp, memory, model, oncall, permissions,
  plan, policies, privacy, quit, restore, resume, rewind, settings, setup-github, shortcuts, skills, stats, tasks,
  terminal-setup, theme, tools, vim]

bundle:
  install_commands:
    - gemini extensions install {bundle}
  remote_install_commands:
    - gemini extensions install {source} --ref {branch}
  # A GitHub release with several assets is used only if one starts with the platform's name.
  release_assets: ["darwin.{plugin}.tar.gz", "linux.{plugin}.tar.gz", "win32.{plugin}.zip"]
  release_branch: gemini-extension/{plugin}

install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    hook_plugin_root: ${extensionPath}
    prompt_plugin_root: ${extensionPath}
    mcp_plugin_root: ${extensionPath}
    supported_features: [policies]
    agents: agents
    skills: skills
    commands: commands
    rules: GEMINI.md
    hooks: hooks/hooks.json
    servers: gemini-extension.json
    manifest: gemini-extension.json
    command_policy: policies/portkit-permissions.toml
    installed_root: $HOME/.gemini/extensions/{name}
  project:
    root: .portkit/plugins/{plugin}
    hook_plugin_root: "{project}/{root}"
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: .gemini/agents
    skills: .gemini/skills
    commands: .gemini/commands
    rules: GEMINI.md
    hooks: .gemini/settings.json
    servers: .gemini/settings.json
    settings: .gemini/settings.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      # Copilot CLI loads GEMINI.md too, but does not expand its imports.
      # It loads AGENTS.md if `context.fileName` lists that.
      always: [{form: imported, path: ".gemini/rules/{plugin}.md"}, {form: shared, path: AGENTS.md}]
    also_loaded_paths: [GEMINI.md, .agents/skills]
    manual_steps:
      plugin: Start Gemini CLI in the project's root and trust the directory; from a subdirectory it loads only the rules.
      agent: Acknowledge the new agents when Gemini CLI asks.
  user:
    root: "{client}/extensions/{plugin}"
    loads_plugin_root: true
    hook_plugin_root: ${extensionPath}
    prompt_plugin_root: ${extensionPath}
    mcp_plugin_root: ${extensionPath}
    supported_features: [policies]
    agents: "{root}/agents"
    skills: "{root}/skills"
    commands: "{root}/commands"
    rules: "{root}/GEMINI.md"
    hooks: "{root}/hooks/hooks.json"
    servers: "{root}/gemini-extension.json"
    settings: "{client}/settings.json"
    command_policy: "{root}/policies/portkit-permissions.toml"
    manifest: "{root}/gemini-extension.json"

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
  plugin:
    name: {charset: slug}
    copied: [version, description]
    fields: {version: $version, contextFileName: $context_file, settings: $option_list}
  agent:
    name: {charset: slug, punctuation: _}
    fields: {name: $name, description: $description, model: $model, max_turns: $maxTurns, timeout_mins: 1440,
             tools: $tools}
    # Claude Code limits neither turns nor time, and Gemini CLI stops an agent after 30 turns or 10 minutes.
    defaults: {maxTurns: 10000}
    translated: [hooks]
    tools: {unavailable: [Agent, EnterPlanMode, ExitPlanMode]}
    prompt: {escape_after: '\$(?=\{(?:\w+|/)\})'}
  skill:
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation]
    user_only: command # a policy that denies activate_skill would deny it to the user too
    invocation: requested # only an interactive session loads a typed skill
    avoids_command_names: true # a skill is a slash command too, and two of one name both lose it
    prompt: {escape_after: '\$(?=\{(?:extensionPath|workspacePath|pathSeparator|/)\})'}
  command:
    name: {charset: ascii, punctuation: _., max_length: 50, separator: ":"}
    file: "{name}.toml"
    format: toml
    fields: {description: $description}
    prefixes_builtin_names: true
    invocation: header
    skill_copy: true
    prompt:
      plugin_root: "{root}" # commands and rules do not expand ${extensionPath}
      arguments: "{{args}}"
      shell: "!{{command}}"
      attachment: "@{{path}}"
      escape_after: '!(?=\{|\Z)|@(?=\{|\Z)|\{(?=\{args\}\})' # a placeholder's brace may follow a final ! or @
  rule:
    delivery: {always: concatenated, paths: hook, requested: skill, manual: command}
    prompt: {plugin_root: "{root}"}
  server:
    name: {charset: slug} # an underscore would break `mcp_server_*`
    transports: {stdio: null, http: http, sse: sse}
    fields: {command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers, type: $type}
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
  Edit: [replace]
  Grep: [grep_search]
  Glob: [glob]
  LS: [list_directory]
  WebFetch: [web_fetch]
  WebSearch: [google_web_search]
  Skill: [activate_skill]
  Agent: [invoke_agent]
  TodoWrite: [write_todos]
  AskUserQuestion: [ask_user]
  EnterPlanMode: [enter_plan_mode]
  ExitPlanMode: [exit_plan_mode]
other_tools:
  aliased: [read_many_files]
  inert: [update_topic, complete_task, list_background_processes, read_background_output]
glossary: {CLAUDE.md: GEMINI.md}
mcp_tool: mcp_{server}_{tool}
model_ids: gemini-.*

# A project's policies are not loaded, and an extension's `allow` is ignored.
permissions:
  command_rules:
    deny: |
      [[rule]]
      toolName = "run_shell_command"
      commandPrefix = $prefix
      decision = "deny"
      priority = 900
    ask: |
      [[rule]]
      toolName = "run_shell_command"
      commandPrefix = $prefix
      decision = "ask_user"
      priority = 800

hooks:
  powershell_key: command
  substitutes_plugin_root: true
  shell_environment: export
  shell_rule_files: ["{client}/policies/*.toml", "{client}/extensions/*/policies/*.toml", /etc/gemini-cli/policies/*.toml,
                     "{client}/settings.json", .gemini/settings.json, /etc/gemini-cli/settings.json]
  shell_rule_pattern: (?s)decision\s*=\s*["'](deny|ask_user)|"(core|coreTools)"\s*:|"exclude(Tools)?"\s*:\s*\[[^\]]*(?i:shell)
  timeout_unit: milliseconds
  fields: {type: command, name: $plugin, command: $command, timeout: $timeout}
  events:
    SessionStart: SessionStart
    SessionEnd: SessionEnd
    UserPromptSubmit: BeforeAgent
    PreToolUse: BeforeTool
    PostToolUse: AfterTool
    PostToolUseFailure: AfterTool
    SubagentStart: BeforeTool
    SubagentStop: BeforeTool
    Stop: AfterAgent
    PreCompact: PreCompress
    Notification: Notification

reserved_path_patterns: ['agents/[^/]*\.md', 'commands/.*\.toml', 'skills/[^/]+/SKILL\.md', 'hooks/hooks\.json', 'GEMINI\.md']

detection:
  plugin_rank: 4
  project_rank: 4
  noun: extension
