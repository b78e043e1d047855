# Only the differences from OpenCode's adapter. `null` removes one of its keys.
name: kilo
title: Kilo CLI
executable: kilo
fork_of: opencode
core: false
tested_versions: ">=7.7.9,<7.12"
# Not .config/kilo: if that has any setting at Kilo's first start, Kilo adds a rule that allows every shell command.
config_directory: .kilo
config_directory_variable: null
config_directory_suffix: null
bundle: null # Kilo loads no skill or rule that a plugin keeps outside the project
reserved_path_patterns: null

config_defaults:
  servers: {$schema: "https://app.kilo.ai/config.json"} # otherwise Kilo edits the file at startup to add it

install_methods:
  bundle: null
  project:
    agents: .kilo/agents
    skills: .kilo/skills
    commands: .kilo/commands
    rules: .kilo/rules
    hooks: .kilo/plugins/{plugin}.js
    servers: .kilo/kilo.json
    language_servers: .kilo/kilo.json
    settings: .kilo/kilo.json
    alternative_destinations:
      server:
        - {form: entry, path: .kilo/kilo.jsonc}
        - {form: entry, path: kilo.json}
        - {form: entry, path: kilo.jsonc}
    components: # Kilo rejects the whole of a project's file that has `{env:`
      server: {variable: "${{name}}", expands_local_variables: false}
  user:
    servers: "{client}/kilo.json"
    language_servers: "{client}/kilo.json"
    settings: "{client}/kilo.json"
    alternative_destinations:
      server: [{form: entry, path: "{client}/kilo.jsonc"}]

components: # Kilo would replace `{env:` or `{file:` with a variable or a file, or skip the agent
  plugin: null
  agent:
    prompt: {escape_after: '(?<!\$)\{(?=env:|file:)'}
  skill:
    prompt: {escape_after: '!(?=`)|(?<!\$)\{(?=env:|file:)'}
  command:
    prompt: {escape_after: '!(?=`)|\$(?=\d|ARGUMENTS)|(?<!\$)\{(?=env:|file:)'}
  rule:
    prompt: {escape_after: '(?<!\$)\{(?=env:|file:)'}

language_servers:
  note: registering a language server also enables Kilo's built-in ones

tools:
  Bash: [bash, background_process]
other_tools:
  aliased: [apply_patch, send_file]
  inert: [agent_manager_models, board_post, board_read, cancel_wakeup, cron_create, cron_delete, cron_list, goal,
          goal_report, kilo_local_recall, link_pr, notify_user, schedule_wakeup, suggest]
builtin_agents: [ask, build, code, debug, orchestrator, plan, general, explore, compaction, title, summary]

hooks:
  shell_rule_files: ["{client}/*.json*", "{client}/../.config/kilo/*.json*", .kilo/*.json*, .kilocode/*.json*, kilo.json*,
                     opencode.json*, /etc/kilo/*.json*]

detection:
  plugin_rank: null
  project_rank: null
  noun: null
  required_globs: null
  extra_project_paths: [kilo.json, kilo.jsonc]
