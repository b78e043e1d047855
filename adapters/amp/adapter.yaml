# yaml-language-server: $schema=../../schemas/adapter.schema.json
# From the program in https://www.npmjs.com/package/@ampcode/cli-linux-x64, version 0.0.1790142911.
name: amp
title: Amp
executable: amp
config_directory: .config/amp

install_methods:
  project:
    root: .portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    skills: .agents/skills
    rules: AGENTS.md
    servers: .amp/settings.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: concatenated, path: AGENT.md}, {form: concatenated, path: CLAUDE.md}]
      server: [{form: entry, path: .amp/settings.jsonc}]
    also_loaded_paths: [AGENTS.md, .agents/skills, .claude/skills]
    manual_steps:
      server: Run `amp mcp approve NAME` for each server; Amp starts a project's servers only then.
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    skills: "{client}/skills"
    rules: "{client}/AGENTS.md"
    servers: "{client}/settings.json"

support:
  agent: "dropped: the client has no file format for agents"
  tool limit: "dropped: the client has no file format for agents"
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
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata]
  command: {as_skill: true, allow_unknown: true}
  rule:
    delivery: {always: concatenated, paths: skill, requested: skill, manual: skill}
  server:
    table: amp.mcpServers
    transports: {stdio: null, http: null, sse: null}
    fields: {command: $command, args: $args, env: $env, url: $url, headers: $headers}
    variable_defaults: false

limits:
  skill_description: 1024
