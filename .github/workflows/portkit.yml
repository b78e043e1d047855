# Checks each pull request, and publishes a release for each version tag.
name: portkit

on:
  pull_request:
  push:
    tags: ["v[0-9]*", "*--v[0-9]*"]

permissions: {}

env:
  # Where portkit comes from. Use the commit that built dist/: another may build other bytes.
  PORTKIT_SOURCE: ${{ vars.PORTKIT_SOURCE || '.' }}

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - uses: actions/setup-node@v7 # validation parses JavaScript hooks with Node.js
        with:
          node-version: "26"
          package-manager-cache: false
      - name: Install portkit
        run: |
          case "$PORTKIT_SOURCE" in
            git+* | https://* | .*) pipx install --python python3.15 "$PORTKIT_SOURCE" ;;
            *)
              echo "::error::Set the repository variable PORTKIT_SOURCE to portkit's git URL, as git+URL@COMMIT." \
                "portkit is not on PyPI, so its name alone would install someone else's code."
              exit 1
              ;;
          esac
      - run: portkit validate --format github
      - run: portkit build --check --format github

  release:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # to create the release and push its branch
    env:
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # the check and the notes compare with earlier tags
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - uses: actions/setup-node@v7 # validation parses JavaScript hooks with Node.js
        with:
          node-version: "26"
          package-manager-cache: false
      - name: Install portkit
        run: |
          case "$PORTKIT_SOURCE" in
            git+* | https://* | .*) pipx install --python python3.15 "$PORTKIT_SOURCE" ;;
            *)
              echo "::error::Set the repository variable PORTKIT_SOURCE to portkit's git URL, as git+URL@COMMIT." \
                "portkit is not on PyPI, so its name alone would install someone else's code."
              exit 1
              ;;
          esac
      - run: portkit release --check --tag "$TAG" --format github
      - run: portkit release --tag "$TAG" --out "$RUNNER_TEMP/release" --branch
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version="${TAG##*--v}"
          if [[ "${version%%+*}" == *-* ]]; then prerelease=true latest=false; else prerelease=false latest=true; fi
          list_branches() { git for-each-ref --format='%(refname)' "refs/$1/gemini-extension/*"; }
          if [[ -n "$(list_branches heads)" ]]; then
            gh auth setup-git
            list_branches heads | xargs git push origin
          elif [[ -n "$(list_branches remotes/origin)" ]]; then
            latest=false # the published branch did not move, so this is a fix to an older line
          fi
          mv "$RUNNER_TEMP/release/RELEASE_NOTES.md" "$RUNNER_TEMP"
          gh release create "$TAG" "$RUNNER_TEMP"/release/* --verify-tag --title "$TAG" \
            --notes-file "$RUNNER_TEMP/RELEASE_NOTES.md" --prerelease="$prerelease" --latest="$latest"
