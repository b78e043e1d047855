# Extends ../consent.yaml.
inline_shell: []
project_config: '\.vibe/.+'

frontmatter:
  agent_type: {subagent: inert, "*": permission}
  display_name: inert
  instructions: inert
  enabled_tools: allow_list
  disabled_tools: guard
  bypass_tool_permissions: permission
  tools: permission
  mcp_servers: code

config:
  mcp_servers: servers
  bypass_tool_permissions: permission
  tools: permission
