# Extends ../consent.yaml.
inline_shell: []
attachments:
  - '@(?<!\S@)(\S+)'
project_config: '\.(goose|agents)/.+'
