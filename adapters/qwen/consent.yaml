# Extends ../consent.yaml.
inline_shell:
  # Braces nest. Past one level, the rest of the text counts as the command.
  - '!\{((?:[^{}]|\{[^{}]*+\})*+(?:\{(?s:.*))?)'
attachments:
  - '@\{([^{}]++)\}'
  - '@(?<!\S@)(?!\{)(\S+)'
project_config: '\.qwen/.+'

paths:
  '<bundle>/QWEN\.md': instructions

frontmatter:
  maxTurns: inert
  priority: inert
  tools: allow_list
  allowedTools: permission

config:
  contextFileName: {QWEN.md: inert, "*": setting}
