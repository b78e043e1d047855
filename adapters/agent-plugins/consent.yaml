# Extends ../consent.yaml.
inline_shell: []
project_config: '\.agent-plugins/.+'

paths:
  # A directory with a reverse-domain name has one client's extensions, which may be hooks.
  '<root>/\w+(\.[\w-]+)+/.+': unclassified

config:
  $schema: inert
