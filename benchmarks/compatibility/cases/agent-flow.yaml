cases:
  - name: a Stop hook runs the failing tests
    files:
      package.json: '{"scripts": {"test": "exit 1"}}'
      .npmrc: "loglevel=silent\nupdate-notifier=false\n" # Text before the hook's JSON would void it.
    write: index.js
    sent-back: Tests failed
    continuations: 1
