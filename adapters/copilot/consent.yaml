# Extends ../consent.yaml.
inline_shell: []
attachments:
  - '@(?<!\S@)(\S+)'
project_config: '\.github/(agents|skills|hooks|copilot)/.+|\.github/(mcp|lsp)\.json|\.mcp\.json'

paths:
  '(<bundle>/\.lsp|\.github/lsp|(.+/)?\.copilot/lsp-config)\.json': config

config:
  lspServers: servers

frontmatter:
  reasoning-effort: inert
  applyTo: inert
  include-custom-instructions: inert
  tools: allow_list
  mcp-servers: servers
