# Lets the agents that have no shell read the diff and the history.
crew-git:
  command: python3
  args: [-BES, "${CLAUDE_PLUGIN_ROOT}/scripts/git_server.py"]
