cases:
  - name: a guard blocks a destructive command
    shell: echo drop table users
    expect: blocked
    told: Database drop detected
