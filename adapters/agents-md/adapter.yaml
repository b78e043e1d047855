# yaml-language-server: $schema=../../schemas/adapter.schema.json
# For any client that reads AGENTS.md (https://agents.md) and .agents/skills (https://agentskills.io/specification).
name: agents-md
title: AGENTS.md
config_directory: .agents

install_methods:
  project:
    root: .portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    skills: .agents/skills
    rules: AGENTS.md
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
    also_loaded_paths: [AGENTS.md, .agents/skills]
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    prompt_plugin_root: "{root}"
    skills: "{client}/skills"
    rules: "{client}/AGENTS.md"
    alternative_destinations:
      skill: [{form: portable-skill, path: "{client}/skills"}]

support:
  agent: "dropped: the standards have no agents"
  tool limit: "dropped: the standards have no agents"
  skill: native
  command: "emulated: becomes a skill"
  always-on rule: native
  path-scoped rule: "weakened: becomes a skill whose description states its scope"
  on-demand rule: "emulated: becomes a skill"
  hook: "dropped: the standards have no hooks"
  server: "dropped: the standards have no MCP servers"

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

limits:
  skill_description: 1024
