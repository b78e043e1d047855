# -B keeps __pycache__ out of the plugin's directory; -E and -S keep the project's Python set-up out of the hooks.
SessionStart:
  - hooks:
      - type: command
        command: python3 -BES "${CLAUDE_PLUGIN_ROOT}/scripts/session_start.py"
        timeout: 30

PreToolUse:
  - matcher: Bash
    hooks:
      - type: command
        command: python3 -BES "${CLAUDE_PLUGIN_ROOT}/scripts/guard_shell.py"
        timeout: 10
        onFailure: block
  - matcher: Write|Edit
    hooks:
      - type: command
        command: python3 -BES "${CLAUDE_PLUGIN_ROOT}/scripts/guard_secrets.py"
        timeout: 10
        onFailure: block

Stop:
  - hooks:
      - type: command
        command: python3 -BES "${CLAUDE_PLUGIN_ROOT}/scripts/stop_gate.py"
        timeout: 600
        group: test-gate
