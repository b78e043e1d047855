cases:
  - name: a user-only skill runs inline shell
    command: claude-security scan
    told: "directories are named with): 20"
