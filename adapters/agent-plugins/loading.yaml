# yaml-language-server: $schema=../../schemas/loading.schema.json
# What a client loads once it has been given the packages that portkit installs.
plugins:
  - {path: ".agent-plugins/{name}", manifests: [plugin.json]}
  - {path: "{client}/{name}", manifests: [plugin.json]}

skills:
  name: directory
  sources: ["{plugin}/skills/*/SKILL.md"]
servers:
  table: [mcpServers]
  sources: ["{plugin}/mcp.json"]
