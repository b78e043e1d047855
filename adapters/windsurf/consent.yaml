# Extends ../consent.yaml.
inline_shell: []
project_config: '\.(devin|windsurf)/.+'

frontmatter:
  trigger: inert
  globs: inert
  tools: allow_list
  permissions: permission
