# Extends ../consent.yaml.
inline_shell:
  - '!`([^`]+)`'
attachments:
  # A quote would be part of the path, so an import such as "@/lib/a" names no file.
  - '@(?<![\w`]@)([^\s`,''"]++)(?![''"])'
user_only_commands: true
project_config: '\.kilo(code)?/.+|\.kilocode\w+|(kilo|opencode)\.jsonc?'

paths:
  '<hooks>': tool_guard

frontmatter:
  steps: inert
  reasoningEffort: inert
  variant: inert
  temperature: inert
  top_p: inert
  hidden: inert
  agent: permission # a command runs with the permissions of that agent
  subtask: inert
  mode: {subagent: inert, "*": setting}
  # An agent's rule takes precedence over the user's, so `ask` restricts a default `allow` and lifts a `deny`.
  permission: {deny: guard, ask: [guard, permission], "*": permission}
  tools: {"false": guard, "*": permission}

config:
  mcp: servers
  lsp: servers
  permission: permission
  instructions: output_path
