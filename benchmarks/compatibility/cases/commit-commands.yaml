cases:
  - name: inline shell gives the state of the repository
    command: commit
    told: "Current git status: On branch"
