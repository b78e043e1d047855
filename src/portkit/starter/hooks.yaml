# Hooks are written for Claude Code's protocol; portkit translates it for the other clients.
PreToolUse:
  - matcher: Write|Edit
    hooks:
      - type: command
        command: python3 "${CLAUDE_PLUGIN_ROOT}/scripts/guard.py"
        timeout: 10
