# Extends ../consent.yaml.
inline_shell: []
project_config: '\.codex/.+'

paths:
  '(.+/)?rules/portkit-<plugin>\.rules': policy
  '(<skills>|\.agents/skills)/.+/agents/openai\.yaml': config
  '(\.codex/)?AGENTS\.override\.md': instructions

frontmatter:
  developer_instructions: inert
  model_reasoning_effort: inert
  sandbox_mode: {read-only: guard, "*": permission}
  approval_policy: permission
  mcp_servers: servers

config:
  features.unified_exec_tty: guard
  mcp_servers: servers
  sandbox_mode: permission
  approval_policy: permission
  interface: inert # in a skill's agents/openai.yaml
  policy: inert
