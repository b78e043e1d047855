# yaml-language-server: $schema=../../schemas/adapter.schema.json
# From https://github.com/agentplugins/agent-plugins-spec/blob/main/spec/1.0.0.md.
name: agent-plugins
title: Agent Plugins 1.0
verified_by: schema
config_directory: .agent-plugins

bundle: # Each client has its own installer.
  install_commands:
    - "# Give {bundle} to the plugin installer of a client that supports Agent Plugins 1.0."

config_defaults:
  servers: {$schema: "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json"}

# The specification names no directory that clients search, so an install writes a package and says where it is.
install_methods:
  bundle:
    root: ""
    loads_plugin_root: true
    mcp_plugin_root: ${PLUGIN_ROOT}
    skills: "{root}/skills"
    servers: "{root}/mcp.json"
    manifest: plugin.json
  project:
    root: .agent-plugins/{plugin}
    loads_plugin_root: true
    mcp_plugin_root: ${PLUGIN_ROOT}
    skills: "{root}/skills"
    servers: "{root}/mcp.json"
    prompt_plugin_root: "{root}"
    manifest: "{root}/plugin.json"
    manual_steps:
      plugin: Give the package in .agent-plugins/ to your client's plugin installer.
  user:
    root: "{client}/{plugin}"
    loads_plugin_root: true
    mcp_plugin_root: ${PLUGIN_ROOT}
    skills: "{root}/skills"
    servers: "{root}/mcp.json"
    prompt_plugin_root: "{root}"
    manifest: "{root}/plugin.json"
    manual_steps:
      plugin: Give the package in ~/.agent-plugins/ to your client's plugin installer.

support:
  agent: "dropped: the standard has no agents"
  tool limit: "dropped: the standard has no agents"
  skill: native
  command: "emulated: becomes a skill"
  always-on rule: "weakened: becomes a skill, which loads only when the model chooses it"
  path-scoped rule: "weakened: becomes a skill whose description states its scope"
  on-demand rule: "emulated: becomes a skill"
  hook: "dropped: the standard has no hooks"
  server: native

components:
  plugin:
    name: {charset: slug, max_length: 64}
    fields: {$schema: "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"}
    copied: [version, description, author, homepage, repository, license, keywords]
  skill:
    name: &skill_name {charset: slug, max_length: 64}
    converted_name: *skill_name
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata]
  command: {as_skill: true, allow_unknown: true}
  rule:
    delivery: {always: skill, paths: skill, requested: skill, manual: skill}
  server:
    transports: {stdio: stdio, http: streamable-http, sse: sse}
    fields: {type: $type, command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers}
    variable: null
    expands_local_variables: false
    starts_in_plugin_root: true

limits:
  skill_description: 1024

reserved_path_patterns: ['skills/[^/]+/SKILL\.md', 'mcp\.json']

detection: # Any other package may have a client's extension directory, which the copilot layout reads.
  required_globs: [.portkit-metadata.json]
