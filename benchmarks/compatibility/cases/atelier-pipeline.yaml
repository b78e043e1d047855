cases:
  - name: the main agent cannot write source files
    write: src/app.py
    expect: blocked
    told: Eva can only write
  - name: a SubagentStop hook knows the agent by its name in the project
    agent: robert
    creates: {docs/pipeline/.pending-brain-capture.json: '"agent_type": "robert"'}
