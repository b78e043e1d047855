# Extends ../consent.yaml.
inline_shell: []
project_config: '\.zed/.+'

paths:
  '\.(cursor|windsurf)?rules|(AGENT|CLAUDE|GEMINI|\.github/copilot-instructions)\.md': instructions

config:
  context_servers: servers
