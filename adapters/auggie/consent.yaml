# Extends ../consent.yaml.
inline_shell: []
user_only_commands: true
project_config: '\.augment/.+'

frontmatter:
  type: inert
  max_turns: inert
  tools: allow_list
