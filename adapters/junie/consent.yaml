# Extends ../consent.yaml.
inline_shell: []
project_config: '\.junie/.+'

paths:
  '\.junie/(AGENTS|guidelines)\.md': instructions

frontmatter:
  reasoningLevel: inert
  tools: allow_list
