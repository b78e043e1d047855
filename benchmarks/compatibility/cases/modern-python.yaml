cases:
  - name: CLAUDE_ENV_FILE puts a shim on PATH
    files:
      stubs.sh: "uv() { :; }\n" # The hook does nothing unless `command -v uv` succeeds.
    env: {BASH_ENV: stubs.sh}
    shell: pip freeze
    told: uv export
