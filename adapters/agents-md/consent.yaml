# Extends ../consent.yaml.
inline_shell: []
project_config: '\.agents/.+'
