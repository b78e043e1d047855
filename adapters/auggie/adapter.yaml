# yaml-language-server: $schema=../../schemas/adapter.schema.json
# From the program in https://www.npmjs.com/package/@augmentcode/auggie, version 1.3.1.
name: auggie
title: Auggie
executable: auggie
config_directory: .augment

install_methods:
  project:
    root: .portkit/plugins/{plugin}
    prompt_plugin_root: "{root}"
    agents: .augment/agents
    skills: .augment/skills
    commands: .augment/commands
    rules: .augment/rules
    servers: .augment/settings.json
    alternative_destinations:
      skill: [{form: portable-skill, path: .agents/skills}]
      always: [{form: shared, path: AGENTS.md}]
    also_loaded_paths: [AGENTS.md, CLAUDE.md, .agents/skills, .claude/commands, .claude/skills]
  user:
    root: "{home}/.portkit/plugins/{plugin}"
    prompt_plugin_root: "{root}"
    mcp_plugin_root: "{root}"
    agents: "{client}/agents"
    skills: "{client}/skills"
    commands: "{client}/commands"
    rules: "{client}/rules"
    servers: "{client}/settings.json"

support:
  agent: native
  tool limit: "weakened: its tool list is written as documented, but enforcement is untested in the client"
  skill: native
  command: native
  always-on rule: native
  path-scoped rule: "weakened: becomes a skill whose description states its scope"
  on-demand rule: "emulated: becomes a skill, or a manual rule"
  hook: "dropped: portkit registers no hooks in an unverified client"
  server: native

components:
  agent:
    name: {charset: identifier}
    fields: {name: $name, description: $description, model: $model, max_turns: $maxTurns, tools: $tools}
    tools: {empty_list_grants_all: true}
  skill:
    name: {charset: slug, max_length: 64}
    converted_name: {charset: slug, max_length: 64}
    fields: {name: $name, description: $full_description}
    allow_unknown: true
    copied: [license, compatibility, metadata, disable-model-invocation]
  command:
    name: {charset: slug, punctuation: _}
    fields: {description: $description}
    copied: [argument-hint]
    # $1, $@, {word} and {{text}} are placeholders too.
    prompt: {arguments: $ARGUMENTS, escape_after: '\$(?=[\d@]|(?i:arguments))|\{(?=@:|\{|[A-Za-z_]\w*\})'}
  rule:
    name: {charset: slug, punctuation: _}
    delivery: {always: file, paths: skill, requested: skill, manual: file} # an `agent_requested` rule always loads
    activation_fields:
      always: {type: always_apply, description: $description}
      manual: {type: manual, description: $description}
  server:
    transports: {stdio: stdio, http: http, sse: sse}
    fields: {type: $type, command: $command, args: $args, env: $env, cwd: $cwd, url: $url, headers: $headers}

tools:
  Bash: [bash]
  Read: [read]
  Write: [write]
  Edit: [edit]
  Grep: [grep]
  Glob: [find, ls]
  WebFetch: [web-fetch]

limits:
  skill_description: 1024
