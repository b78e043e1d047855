# Extends ../consent.yaml.
inline_shell:
  # Braces nest. Past one level, the rest of the text counts as the command.
  - '!\{((?:[^{}]|\{[^{}]*+\})*+(?:\{(?s:.*))?)'
inline_shell_suffix: .toml
user_only_commands: true
project_config: '\.gemini/.+'

paths:
  '\.gemini/rules/<plugin>\.md': instructions
  '<bundle>/policies/.+\.toml': policy

frontmatter:
  prompt: inert
  display_name: inert
  kind: {local: inert, "*": unclassified}
  max_turns: inert
  timeout_mins: inert
  temperature: inert
  tools: allow_list
  mcp_servers: servers

config:
  contextFileName: {GEMINI.md: inert, "*": setting}
  excludeTools: guard
  settings: code # the values are substituted into commands
