# Extends ../consent.yaml.
inline_shell: []
project_config: '\.crush/.+|\.?crush(\.json|rc)'

paths:
  '\.crush\.json': config

config:
  mcp: servers
