cases:
  - name: a prompt hook reads the level from the typed command
    command: caveman ultra
    told: CAVEMAN MODE ACTIVE (ultra)
