# Extends ../consent.yaml.
inline_shell:
  - '!(?<![^\s\ufeff]!)`([^`]+)`'
  - '```!((?s:.*?))(?:```|\Z)'
attachments:
  - '@(?<![^\s\ufeff]@)"?(\S+)'
builtin_agents: [Explore, Plan, general-purpose, statusline-setup, claude-code-guide]
project_config: '\.claude/.+|\.mcp\.json'

paths:
  '<skills>/<plugin>-hooks/(hooks/hooks|\.claude-plugin/plugin)\.json': config
  '<skills>/<plugin>-hooks/.+': unclassified
  '<skills>/[^/]+/(hooks/hooks|\.mcp|\.lsp)\.json': code # a plugin's manifest is optional
  '(\.claude|<bundle>)/output-styles/.+\.md': style
  '<bundle>/(bin/.+|monitors/.+|workflows/.+|\.lsp\.json)': code
  '<bundle>/settings\.json': setting

frontmatter:
  tools: allow_list
  permissionMode: {plan: guard, default: inert, "*": permission}
  isolation: guard
  effort: inert
  maxTurns: inert
  memory: inert
  background: inert
  initialPrompt: inert
  omitClaudeMd: inert
  autoCompactWindow: inert
  context: inert
  agent: inert
  shell: inert
  keep-coding-instructions: inert
  force-for-plugin: {"false": inert, "*": setting}

config:
  defaultEnabled: {"true": inert, "*": setting}
  engines: inert
  userConfig: code # its defaults are substituted into commands
  lspServers: servers
  workflows: code
  experimental: code
  dependencies: code
  channels: permission
  outputStyles: setting

abbreviations:
  '^\[ -n "\$CLAUDECODE" \] \|\| \[ -z "(\$\w+)+" \] \|\| exit 0; ': ''
  # The filters of render/hooks/agent_names.py, which only replace agents' names in a hook's output and input.
  '(?s)^output=\$\((.*)\); status=\$\?; printf \x27%s\\n\x27 "\$output" \| sed -E \x27(?:s/\(agent_type": \*\)"(?:[\w:. -]|\[\.\])++"/\\1"[\w:. -]++"/g;?)++\x27; exit \$status\Z': '\1'
  '(?s)^sed -E \x27(?:s/\(agent_type": \*\)"(?:[\w:. -]|\[\.\])++"/\\1"[\w:. -]++"/g;?)++\x27 \| \{ (.*)\n\}\Z': '\1'
  '^export CLAUDE_PLUGIN_ROOT="\$\{CLAUDE_PROJECT_DIR\}/\.portkit/plugins/[\w.-]+"; ': ''
  '(?<=\$\{CLAUDE_PLUGIN_ROOT):\?(?=\})': ''
