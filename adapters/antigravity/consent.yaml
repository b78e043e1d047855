# Extends ../consent.yaml.
inline_shell: []
attachments:
  - '@\[[^\[\]]*+\]\(([^()]++)'
project_config: '\.agents/.+'

paths:
  '<hooks>': named_hooks

frontmatter:
  trigger: inert
  globs: inert
  subagent: inert
  mainAgent: {"false": inert, "*": setting}
  tools: allow_list
  commandExecutionPolicy: permission
