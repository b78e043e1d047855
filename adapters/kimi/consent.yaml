# Extends ../consent.yaml.
inline_shell: []
project_config: '\.kimi-code/.+'

paths:
  '\.kimi-code/AGENTS\.md': instructions

frontmatter:
  tools: allow_list
  whenToUse: inert

config:
  skills: {./skills: inert, "*": setting}
