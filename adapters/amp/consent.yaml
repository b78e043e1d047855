# Extends ../consent.yaml.
inline_shell: []
attachments:
  - '@(?<!\S@)(\S+)'
project_config: '\.amp/.+'

paths:
  '(AGENT|CLAUDE)\.md': instructions
  '\.amp/settings\.jsonc': config
  '(<skills>|\.agents/skills)/[^/]+/mcp\.json': code # Amp starts the servers that a skill lists there.

config:
  amp.mcpServers: servers
