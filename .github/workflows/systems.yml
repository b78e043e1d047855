# Runs portkit and the hook bridge on each operating system. `.ci/run` has the full suite, for Linux.
name: systems

on:
  pull_request:

permissions: {}

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: actions/setup-node@v7
        with:
          node-version: "26"
          package-manager-cache: false
      - run: python -m pip install --requirement requirements.lock --editable .
      - run: portkit validate --strict
      - name: Build the same bytes as the committed dist/
        run: portkit build --check
      - name: Run the tests that `.ci/test-wine` runs
        run: python -m pytest tests/bridge tests/filesystem
