- id: portkit-validate
  name: portkit validate
  description: Check the plugin's source.
  entry: portkit validate
  language: python
  language_version: python3.15
  pass_filenames: false
  always_run: true # a deleted file can break a plugin too
- id: portkit-build-check
  name: portkit build --check
  description: Fail if dist/ differs from what the source generates.
  entry: portkit build --check
  language: python
  language_version: python3.15
  pass_filenames: false
  always_run: true
- id: portkit-sync-check
  name: portkit sync --check
  description: Fail if a generated file, a lock or a receipt does not match portkit.yaml.
  entry: portkit sync --check
  language: python
  language_version: python3.15
  pass_filenames: false
  always_run: true
