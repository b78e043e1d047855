# Extends ../consent.yaml.
inline_shell: []
project_config: '\.factory/.+'

frontmatter:
  reasoningEffort: inert
  enabled: inert
  tools: allow_list

config:
  SessionStart: hook_event
  SessionEnd: hook_event
  UserPromptSubmit: hook_event
  PreToolUse: hook_event
  PostToolUse: hook_event
  SubagentStop: hook_event
  Stop: hook_event
  PreCompact: hook_event
  Notification: hook_event
