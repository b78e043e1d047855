# yaml-language-server: $schema=../../schemas/adapter.schema.json
# From https://github.com/charmbracelet/crush: in internal/, config/config.go, config/load.go, skills/skills.go and
# shell/expand.go.
name: crush
title: Crush
executable: crush
config_directory: .config/crush

install_methods:
  project:
    root: .portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    skills: .crush/skills
    rules: CRUSH.md
    servers: crush.json
    alternative_destinations:
      always: [{form: shared, path: AGENTS.md}]
      server: [{form: entry, path: .crush.json}]
    also_loaded_paths: [AGENTS.md, CLAUDE.md, GEMINI.md, .agents/skills, .claude/skills, .cursor/skills, .cursor/rules]
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    skills: "{client}/skills"
    rules: "{client}/CRUSH.md"
    servers: "{client}/crush.json"

support:
  agent: "dropped: the client has no custom agents"
  tool limit: "dropped: the client has no custom agents"
  skill: native
  command: "emulated: becomes a skill"
  always-on rule: native
  path-scoped rule: "weakened: becomes a skill whose description states its scope"
  on-demand rule: "emulated: becomes a skill"
  hook: "dropped: portkit registers no hooks in an unverified client"
  server: native

components:
  skill:
    name: {charset: slug, max_length: 64}
    converted_name: {charset: slug, max_length: 64}
    # The user can start a skill only if it says so, which a portable skill does not.
    fields: {name: $name, description: $full_description, user-invocable: true}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation, user-invocable]
  command: {as_skill: true, allow_unknown: true} # Crush makes git ignore .crush/commands
  rule:
    delivery: {always: concatenated, paths: skill, requested: skill, manual: skill}
  server:
    table: mcp
    transports: {stdio: stdio, http: http, sse: sse}
    fields: {type: $type, command: $command, args: $args, env: $env, url: $url, headers: $headers}
    options:
      startupTimeout: {key: timeout, format: seconds}
      allowedTools: {key: enabled_tools}
      disallowedTools: {key: disabled_tools}
    expands_shell_syntax: true

limits:
  skill_description: 1024
