# yaml-language-server: $schema=../../schemas/adapter.schema.json
# From https://zed.dev/docs/ai/instructions, https://zed.dev/docs/ai/skills and https://zed.dev/docs/ai/mcp.
name: zed
title: Zed
executable: zed
config_directory: .config/zed

install_methods:
  project:
    root: .portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    skills: .agents/skills
    rules: AGENTS.md
    servers: .zed/settings.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: # Zed reads only the first of these files that exists.
        - {form: concatenated, path: .rules}
        - {form: concatenated, path: .cursorrules}
        - {form: concatenated, path: .windsurfrules}
        - {form: concatenated, path: .github/copilot-instructions.md}
        - {form: concatenated, path: AGENT.md}
        - {form: concatenated, path: CLAUDE.md}
        - {form: concatenated, path: GEMINI.md}
    also_loaded_paths: [AGENTS.md, .agents/skills]
    manual_steps:
      skill: Trust the worktree in Zed; it loads the project's skills only then.
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    skills: "{home}/.agents/skills"
    rules: "{client}/AGENTS.md"
    servers: "{client}/settings.json"
    alternative_destinations:
      skill: [{form: portable-skill, path: "{home}/.agents/skills"}]

support:
  agent: "dropped: the client has no custom agents"
  tool limit: "dropped: the client has no custom agents"
  skill: native
  command: "emulated: becomes a skill"
  always-on rule: native
  path-scoped rule: "weakened: becomes a skill whose description states its scope"
  on-demand rule: "emulated: becomes a skill"
  hook: "dropped: the client has no hooks"
  server: native

components:
  skill:
    name: {charset: slug, max_length: 64}
    converted_name: {charset: slug, max_length: 64}
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation]
  command: {as_skill: true, allow_unknown: true}
  rule:
    delivery: {always: concatenated, paths: skill, requested: skill, manual: skill}
  server:
    table: context_servers
    transports: {stdio: null, http: null}
    fields: {command: $command, args: $args, env: $env, url: $url, headers: $headers}
    variable: null
    expands_local_variables: false

limits:
  skill_description: 1024
  skill_listing: 50000
