# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: cursor
title: Cursor
executable: cursor
core: true
verified_by: sdk
config_directory: .cursor

bundle:
  install_commands:
    - mkdir -p ~/.cursor/plugins/local
    - cp -R {bundle}/. ~/.cursor/plugins/local/{plugin}

marketplace:
  path: .cursor-plugin/marketplace.json
  fields: {name: $name, owner: $contact}
  plugin_fields: {name: $name, source: $path, description: $description}

config_defaults:
  hooks: {version: 1}

install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    hook_plugin_root: ${CURSOR_PLUGIN_ROOT}
    prompt_plugin_root: ${CURSOR_PLUGIN_ROOT}
    mcp_plugin_root: ${CURSOR_PLUGIN_ROOT}
    agents: agents
    skills: skills
    commands: commands
    rules: rules
    hooks: hooks/hooks.json
    servers: mcp.json
    manual_steps:
      hook: Not every Cursor client runs a plugin's hooks; `portkit install cursor` registers them where all do.
    manifest: .cursor-plugin/plugin.json
  project:
    root: .portkit/plugins/{plugin}
    hook_plugin_root: "{project}/{root}"
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: .cursor/agents
    skills: .cursor/skills
    commands: .cursor/commands
    rules: .cursor/rules
    hooks: .cursor/hooks.json
    servers: .cursor/mcp.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: shared, path: AGENTS.md}]
      # Cursor loads the skills that Claude Code and Codex get for these. Only a skill of the same name replaces them.
      command: &as_skill [{form: skill, path: .cursor/skills}]
      requested: *as_skill
      manual: *as_skill
    also_loaded_paths: [AGENTS.md, CLAUDE.md, .claude/settings.json, .claude/agents, .claude/skills, .codex/skills, .agents/skills]
    components: # a project's frontmatter is parsed line by line, not as YAML
      agent:
        name: &project_name {charset: file}
        format: lines
        fields: {name: $name, description: $description, is_background: $background, model: $model,
                 readonly: $is_read_only, permissionMode: $read_only_mode}
      skill:
        name: {charset: any}
        copied: [license, compatibility, metadata, disable-model-invocation, user-invocable, argument-hint, paths]
      command: {name: *project_name, fields: {}, copied: [], allow_unknown: false}
      rule: {name: *project_name, format: quoted-lines}
      server: {name: *project_name}
  user:
    root: "{client}/plugins/local/{plugin}"
    loads_plugin_root: true
    hook_plugin_root: ${HOME}/.cursor/plugins/local/{plugin}
    prompt_plugin_root: ${CURSOR_PLUGIN_ROOT}
    mcp_plugin_root: ${CURSOR_PLUGIN_ROOT}
    agents: "{root}/agents"
    skills: "{root}/skills"
    commands: "{root}/commands"
    rules: "{root}/rules"
    hooks: "{client}/hooks.json"
    servers: "{root}/mcp.json"
    manifest: "{root}/.cursor-plugin/plugin.json"

support:
  agent: native
  tool limit: "weakened: read-only or not; no list of tools"
  skill: native
  command: native
  always-on rule: native
  path-scoped rule: native
  on-demand rule: native
  hook: "emulated: through the bridge"
  server: native

components:
  plugin:
    name: {charset: slug, punctuation: .}
    copied: [displayName, version, description, homepage, repository, license, logo, keywords, category, tags]
    fields: {author: $contact, variables: $option_schema}
  agent:
    # The name keeps its case: only under the same name does it take precedence over a copy in .claude/agents.
    name: &plugin_name {charset: file, ascii_only: true}
    # A project's agents obey `readonly`, and a plugin's obey `permissionMode`.
    fields: {name: $name, description: $description, readonly: $is_read_only, permissionMode: $read_only_mode}
    translated: [tools, disallowedTools]
  skill:
    name: {ascii_only: true}
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation]
  command:
    name: *plugin_name
    fields: {name: $name, description: $description}
    copied: [argument-hint]
    skill_copy: true
    allow_unknown: true
  rule:
    name: *plugin_name
    file: "{name}.mdc"
    format: quoted-lines-or-yaml
    delivery: {always: file, paths: file, requested: file, manual: file}
    globs: comma-separated
    activation_fields:
      always: {description: $description, alwaysApply: true}
      paths: {description: $description, globs: $paths, alwaysApply: false}
      requested: {description: $description, alwaysApply: false}
      manual: {alwaysApply: false}
  server:
    name: *plugin_name
    transports: {stdio: null, http: null, sse: null}
    fields: {command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers}
    copied: [auth]
    options:
      startupTimeout: {key: startupTimeoutSec, format: seconds}
      allowedTools: {key: enabledTools}
      oauth.clientId: {key: auth.CLIENT_ID}
      oauth.scopes: {key: auth.scopes, format: list}
    variable: ${env:{name}}

tools:
  Bash: [Shell]
  Read: [Read]
  Write: [Write]
  Edit: [Write]
  Grep: [Grep]
  WebFetch: [WebFetch, Fetch]
  WebSearch: [WebSearch]
  Agent: [Task]
mcp_tool: "MCP:{tool}"
model_ids: fast

hooks:
  powershell_key: command
  shell_environment: export-paths
  client_variable: CURSOR_PROJECT_DIR
  layout: flat
  native_layout: flat
  fields: {command: $command, timeout: $timeout}
  guard_fields: {failClosed: true}
  event_fields: # By default a hook can continue a turn only five times.
    stop: {loop_limit: null}
    subagentStop: {loop_limit: null}
  events:
    SessionStart: sessionStart
    SessionEnd: sessionEnd
    UserPromptSubmit: beforeSubmitPrompt
    PreToolUse: preToolUse
    PostToolUse: postToolUse
    PostToolUseFailure: postToolUseFailure
    SubagentStart: subagentStart
    SubagentStop: subagentStop
    Stop: stop
    PreCompact: preCompact

limits:
  skill_name: 64
  skill_description: 1536
  hook_context: 10000

reserved_path_patterns: ['agents/[^/]*\.md', 'commands/[^/]*\.(md|txt)', 'rules/.*\.mdc?', 'skills/[^/]+/SKILL\.md', 'hooks/hooks\.json',
                         '\.?mcp\.json']

detection:
  plugin_rank: 2
  project_rank: 3
  extra_project_paths: [.cursorrules]
