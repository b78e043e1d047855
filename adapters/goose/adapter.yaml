# yaml-language-server: $schema=../../schemas/adapter.schema.json
# From https://github.com/aaif-goose/goose: documentation/docs/guides/context-engineering/, and in crates/goose/src/,
# hints/load_hints.rs, agents/platform_extensions/summon.rs and plugins/mcp_servers.rs.
name: goose
title: goose
executable: goose
config_directory: .config/goose

# The only JSON file of servers is a plugin's. Its directory has a suffix, since other clients install a plugin there.
install_methods:
  project:
    root: .portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    agents: .goose/agents
    skills: .goose/skills
    rules: AGENTS.md
    servers: .agents/plugins/{plugin}-servers/.mcp.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
    also_loaded_paths: [AGENTS.md, .goosehints, .agents/skills, .claude/agents, .claude/skills]
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    rules: "{client}/AGENTS.md"
    servers: "{home}/.agents/plugins/{plugin}-servers/.mcp.json"

support:
  agent: native
  tool limit: "dropped: an agent has no list of tools"
  skill: native
  command: "emulated: becomes a skill"
  always-on rule: native
  path-scoped rule: "weakened: becomes a skill whose description states its scope"
  on-demand rule: "emulated: becomes a skill"
  hook: "dropped: portkit registers no hooks in an unverified client"
  server: "emulated: listed in a plugin of its own"

components:
  agent:
    name: {charset: slug}
    fields: {name: $name, description: $description, model: $model}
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
    transports: {stdio: null}
    fields: {command: $command, args: $args, env: $env, cwd: $cwd}
    variable: null
    expands_local_variables: false

detection:
  project_paths: [.goose]
