files:
  pyproject.toml: |
    [project]
    name = "sample"

cases:
  - {told: This project uses Python}

  - {write: .env, content: "KEY=1\n", expect: blocked, told: a file for secrets}
  - {write: prod.pem, expect: blocked, told: a file for secrets}
  - {shell: echo KEY=1 > .env, expect: blocked, told: a file for secrets}
  - {write: .env.example, content: "KEY=\n", expect: allowed}

  - {shell: git push --force, expect: blocked, told: a forced push}
  - {shell: "sh -c 'git -C . push origin +main'", expect: blocked, told: a forced push}
  - {shell: git status, expect: allowed}
  - {shell: 'echo "rm -rf and git push --force are only text here"', expect: allowed}

  - name: a failing npm test sends the model back
    files:
      package.json: '{"scripts": {"test": "echo one test failed && exit 1"}}'
    variables: {repair_rounds: 1}
    write: index.js
    sent-back: one test failed

  - name: passing tests let the model finish
    variables: {test_command: python3 -c pass}
    write: app.py
    sent-back: false
