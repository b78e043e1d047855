# Extends ../consent.yaml.
inline_shell: []
attachments:
  - '@(?<!\S@)(\S+)'
user_only_commands: true
project_config: '\.cline(rules)?/.+|\.clinerules'

paths:
  '<hooks>': tool_guard
  '<agents>/.+\.ya?ml': agent

frontmatter:
  modelId: inert
  maxIterations: inert
  tools: allow_list

config:
  cline: inert # portkit writes this key last, and it lists only the generated module
