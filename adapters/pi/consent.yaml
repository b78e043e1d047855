# Extends ../consent.yaml.
inline_shell: []
user_only_commands: true
project_config: '\.pi/.+'

paths:
  '<hooks>': tool_guard

config:
  pi: inert # portkit writes this key last, and it lists only the generated paths
