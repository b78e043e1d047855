# yaml-language-server: $schema=../../schemas/adapter.schema.json
name: antigravity
title: Antigravity
executable: agy
core: true
config_directory: .gemini/config

bundle:
  install_commands:
    - agy plugin install {bundle}

# Every install method writes a plugin directory: standalone files in .agents/ would reach other clients too.
# Hooks start in that directory.
install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    hook_plugin_root: .
    mcp_plugin_root: ${PLUGIN_ROOT}
    agents: "{root}/agents"
    skills: "{root}/skills"
    rules: "{root}/rules"
    hooks: "{root}/hooks.json"
    servers: "{root}/mcp_config.json"
    manifest: plugin.json
  project:
    root: .agents/plugins/{plugin}
    prompt_plugin_root: "{root}"
    loads_plugin_root: true
    hook_plugin_root: .
    mcp_plugin_root: ${PLUGIN_ROOT}
    agents: "{root}/agents"
    skills: "{root}/skills"
    rules: "{root}/rules"
    hooks: "{root}/hooks.json"
    servers: "{root}/mcp_config.json"
    alternative_destinations:
      skill: [{form: shared, path: .agents/skills}]
      always: [{form: shared, path: AGENTS.md}]
    also_loaded_paths: [AGENTS.md, GEMINI.md, .agents/skills, .agent]
    manual_steps: &restart
      plugin: Restart Antigravity; it looks for new plugins only at start-up.
    manifest: "{root}/plugin.json"
  user:
    root: "{client}/plugins/{plugin}"
    prompt_plugin_root: "{root}"
    loads_plugin_root: true
    hook_plugin_root: .
    mcp_plugin_root: ${PLUGIN_ROOT}
    agents: "{root}/agents"
    skills: "{root}/skills"
    rules: "{root}/rules"
    hooks: "{root}/hooks.json"
    servers: "{root}/mcp_config.json"
    manual_steps: *restart
    manifest: "{root}/plugin.json"

support:
  agent: native
  tool limit: native
  skill: native
  command: "emulated: becomes a skill that only the user starts"
  always-on rule: native
  path-scoped rule: "weakened: whether a plugin's rule is scoped by its globs is not known"
  on-demand rule: "emulated: becomes a skill"
  hook: "emulated: through the bridge"
  server: native

components:
  plugin:
    name: {charset: ascii, punctuation: _}
    copied: [description]
  agent:
    name: {charset: slug, punctuation: _}
    fields: {name: $name, description: $description, model: $model, tools: $tools, mainAgent: false}
    tools: {always_listed: true} # the search tools exist only when listed
  skill:
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation]
  command: {as_skill: true, allow_unknown: true}
  rule:
    name: {charset: slug, punctuation: _}
    delivery: {always: file, paths: file, requested: skill, manual: skill}
    globs: comma-separated-without-braces
    activation_fields:
      always: {trigger: always_on, description: $description}
      paths: {trigger: glob, description: $description, globs: $paths}
  server:
    name: {plugin_prefix: true} # server names are global
    transports: {stdio: null, http: null}
    fields: {command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers}
    variable: null
    locates_plugin_root: false

tools:
  Bash: [run_command]
  Read: [view_file]
  Write: [write_to_file]
  Edit: [replace_file_content, multi_replace_file_content]
  Grep: [grep_search]
  Glob: [find_by_name, list_dir]
  WebFetch: [read_url_content]
  WebSearch: [search_web]
  Agent: [invoke_subagent]
model_ids: flash|pro

hooks:
  cmd_quoting: escaped
  table: "{plugin}"
  layout: grouped-for-tool-events
  native_layout: flat
  fields: {command: $command, timeout: $timeout}
  events:
    SessionStart: SessionStart
    PreToolUse: PreToolUse
    PostToolUse: PostToolUse
    PostToolUseFailure: PostToolUse
    Stop: Stop

limits:
  rule_size: 24000
  rules_total: 80000

reserved_path_patterns: ['agents/[^/]*\.md', 'agents/[^/]+/agent\.md', 'commands/.*\.md', 'rules/[^/]*\.md', 'skills/[^/]+/SKILL\.md',
                         'hooks\.json', 'mcp_config\.json']

detection:
  plugin_rank: 5
  project_rank: 7
  required_globs: [mcp_config.json, "rules/*.md"]
  project_paths: [.agents, .agent]
