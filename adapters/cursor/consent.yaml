# Extends ../consent.yaml.
inline_shell: []
attachments:
  - '@(?<!\S@)(\S+)'
user_only_commands: true
project_config: '\.cursor/.+'

frontmatter:
  globs: inert
  alwaysApply: inert
  is_background: inert
  readonly: {"true": guard, "*": inert}
  permissionMode: {readonly: guard, default: inert, "*": permission}

config:
  logo: inert
  variables: code # the values are substituted into commands
