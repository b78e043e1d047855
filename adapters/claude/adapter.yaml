# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: claude
title: Claude Code
executable: claude
core: true
verified_by: client
tested_versions: ">=2.1.358,<2.2"
config_directory: .claude
config_directory_variable: CLAUDE_CONFIG_DIR

bundle:
  install_commands: &install
    - claude plugin marketplace add {source}
    - claude plugin install {plugin}@{marketplace}
  remote_install_commands: *install

marketplace:
  path: .claude-plugin/marketplace.json
  lists_remote_plugins: true
  fields: {name: $name, description: $description, owner: $owner, version: $version, metadata: $metadata,
           renames: $renames, allowCrossMarketplaceDependenciesOn: $allowCrossMarketplaceDependenciesOn}
  # No version: the one in plugin.json takes precedence, so a second one could only drift.
  plugin_fields: {name: $name, source: $path, description: $description, author: $author, homepage: $homepage,
                  license: $license, keywords: $keywords, category: $category, tags: $tags}

install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    prompt_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    mcp_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    agents: "{root}/agents"
    skills: "{root}/skills"
    commands: "{root}/commands"
    hooks: "{root}/hooks/hooks.json"
    servers: "{root}/.mcp.json"
    supported_features: [output-styles, .lsp.json, bin, settings.json, workflows]
    namespaced: true
    manifest: .claude-plugin/plugin.json
    components:
      rule: {delivery: {always: hook, paths: hook, requested: skill, manual: skill}}
  project:
    root: .portkit/plugins/{plugin}
    hook_plugin_root: ${CLAUDE_PROJECT_DIR}/{root}
    prompt_plugin_root: "{root}"
    agents: .claude/agents
    skills: .claude/skills
    commands: .claude/commands
    rules: .claude/rules
    hooks: .claude/settings.json
    servers: .mcp.json
    settings: .claude/settings.json
    extra_paths: [.claude/output-styles, ".claude/skills/{plugin}-hooks/hooks/hooks.json"] # 0.1.0 wrote the second
    personal_paths: [CLAUDE.local.md]
    alternative_destinations:
      # Copilot CLI loads .claude/rules too, but skips a directory whose name starts with a dot.
      always:
        - &private_rules {form: file, path: .claude/rules/.claude-only}
        - form: shared
          path: AGENTS.md
          note: it is in AGENTS.md, which a CLAUDE.md or CLAUDE.local.md would replace; after adding one, run `portkit update`
      paths: [*private_rules]
    supported_features: [output-styles]
    also_loaded_paths: [AGENTS.md, .claude/settings.local.json]
    manual_steps:
      hook: Start Claude Code in the project's root and trust the directory; from a subdirectory it runs no project hooks.
      server: Approve the project's MCP servers when Claude Code asks.
    components:
      agent: {name: {charset: file}}
      skill: {name: {charset: word}}
      command: {name: {charset: word}}
      server: {name: {charset: file}} # as for Copilot CLI, which has its entries in the same file
  user:
    root: "{client}/skills/{plugin}"
    loads_plugin_root: true
    hook_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    prompt_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    mcp_plugin_root: ${CLAUDE_PLUGIN_ROOT}
    agents: "{root}/agents"
    skills: "{root}/skills"
    commands: "{root}/commands"
    hooks: "{root}/hooks/hooks.json"
    servers: "{root}/.mcp.json"
    supported_features: [output-styles, .lsp.json, bin, settings.json, workflows]
    rules: "{client}/rules"
    settings: "{client}/settings.json"
    namespaced: true
    manifest: "{root}/.claude-plugin/plugin.json"

support:
  agent: native
  tool limit: native
  skill: native
  command: native
  always-on rule: {bundle: "emulated: sent by a hook", project: native, user: native}
  path-scoped rule: {bundle: "emulated: sent by a hook", project: native, user: native}
  on-demand rule: "emulated: becomes a skill"
  hook: native
  server: native

components:
  plugin:
    copied: [version, description, displayName, author, homepage, repository, license, keywords, metadata,
             defaultEnabled, engines, dependencies, userConfig, lspServers, outputStyles, workflows, channels,
             experimental]
    translated: [category, tags]
  agent: {copy_all: true}
  skill: {copy_all: true}
  command: {copy_all: true}
  rule:
    delivery: {always: file, paths: file, requested: skill, manual: skill}
  server: {copy_all: true, transports: {stdio: stdio, http: http, sse: sse, ws: ws}}

tools:
  Bash: [Bash]
  Read: [Read]
  Write: [Write]
  Edit: [Edit]
  Glob: [Glob]
  Grep: [Grep]
  NotebookEdit: [NotebookEdit]
  WebFetch: [WebFetch]
  WebSearch: [WebSearch]
  Skill: [Skill]
  Agent: [Agent]
  TodoWrite: [TodoWrite]
  AskUserQuestion: [AskUserQuestion]
  EnterPlanMode: [EnterPlanMode]
  ExitPlanMode: [ExitPlanMode]
other_tools:
  aliased: [Monitor]
  inert: [CronCreate, CronDelete, CronList, ScheduleWakeup, EnterWorktree, ExitWorktree, ListAgents, SendMessage,
          TaskStop, ReportFindings, Workflow]
mcp_tool: mcp__{server}__{tool}
model_ids: .*

hooks:
  client_variable: CLAUDECODE
  events:
    SessionStart: SessionStart
    SessionEnd: SessionEnd
    UserPromptSubmit: UserPromptSubmit
    UserPromptExpansion: UserPromptExpansion
    PreSkillShellCommand: PreSkillShellCommand
    PreToolUse: PreToolUse
    PostToolUse: PostToolUse
    PostToolUseFailure: PostToolUseFailure
    PostToolBatch: PostToolBatch
    PermissionRequest: PermissionRequest
    PermissionDenied: PermissionDenied
    SubagentStart: SubagentStart
    SubagentStop: SubagentStop
    Stop: Stop
    StopFailure: StopFailure
    PreCompact: PreCompact
    PostCompact: PostCompact
    Notification: Notification
    MessageDisplay: MessageDisplay
    Setup: Setup
    TaskCreated: TaskCreated
    TaskCompleted: TaskCompleted
    TeammateIdle: TeammateIdle
    InstructionsLoaded: InstructionsLoaded
    ConfigChange: ConfigChange
    CwdChanged: CwdChanged
    FileChanged: FileChanged
    DirectoryAdded: DirectoryAdded
    WorktreeCreate: WorktreeCreate
    WorktreeRemove: WorktreeRemove
    Elicitation: Elicitation
    ElicitationResult: ElicitationResult
    PreModelSwitch: PreModelSwitch
    PostModelSwitch: PostModelSwitch

permissions: {settings_key: permissions}

limits:
  skill_description: 1536
  skill_listing: 22000
  hook_context: 10000

reserved_path_patterns: ['agents/.*\.md', 'commands/.*\.md', 'skills/[^/]+/SKILL\.md', 'hooks/hooks\.json', '\.mcp\.json']

detection:
  plugin_rank: 1
  project_rank: 1
  extra_project_paths: [CLAUDE.md]
