cases:
  - name: a rule denies a command without a reason
    files:
      .claude/hookify.deploy.local.md: |
        ---
        name: no-deploy
        enabled: true
        event: bash
        pattern: touch\s+deployed
        action: block
        ---
        Do not deploy.
    shell: touch deployed
    expect: blocked
    creates: {deployed: false}
  - name: a Stop rule finds a command in the transcript
    files:
      .claude/hookify.migration.local.md: |
        ---
        name: document-migration
        enabled: true
        event: stop
        action: block
        conditions:
          - field: transcript
            operator: contains
            pattern: touch migrated
        ---
        Document the migration.
    shell: touch migrated
    sent-back: Document the migration.
