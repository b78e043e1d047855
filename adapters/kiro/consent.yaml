# Extends ../consent.yaml.
inline_shell: []
attachments:
  - '#\[\[file:([^\]]++)'
project_config: '\.kiro/.+'

frontmatter:
  inclusion: inert
  fileMatchPattern: inert
  includeMcpJson: inert
  tools: allow_list
