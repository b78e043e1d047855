# What each file and key of an install can do, for every target. adapters/<target>/consent.yaml adds to it and takes
# precedence. It is an allow-list: a path or a key that neither file lists needs consent.
# src/portkit/install/classification.py defines the classes, the placeholders and the keys that only a target has.

# Regular expressions over the output path. Both are case-folded, so use no \S or \W. The first match decides.
# A support file in a directory that matches any target's `project_config` is unclassified.
paths:
  '<root>/\.portkit-bridge/<target>\.json': bridge_config
  '<root>/\.portkit-bridge/(portkit_bridge/.+|launch_server\.(cjs|py))': generated
  '<root>/\.portkit-bridge/.+': unclassified
  '<root>/\.claude-plugin/plugin\.json': config
  '<hooks>': config
  '<servers>': config
  '<manifest>': config
  '<bundle>/package\.json': config
  '<rules>': instructions
  '<agents>/.+\.(md|toml)': agent
  '<commands>/.+\.(md|toml)': command
  '<rules>/.+\.mdc?': rule
  '(<skills>|\.agents/skills|<bundle>)/(.+/)?SKILL\.md': skill
  # A manifest makes a plugin of a skill's directory, with hooks and servers of its own.
  '(<skills>|\.agents/skills)/.+/\.\w+-plugin/.+': code
  '(<skills>|\.agents/skills)/.+': support
  # A client loads a bundle by convention, so these may have a meaning that portkit does not know.
  '<bundle>/(portkit-variables\.json|\.git(attributes|ignore|keep)|.+\.orig)': support
  '<bundle>/(\.[^/]+|[^/]+\.(jsonc?|toml|ya?ml)|hooks/[^/]+\.json|\.\w+-plugin/.+)': unclassified
  '<root>/.+': support

# Top-level keys of agents, skills, commands and rules. A mapping classifies by value, with "*" for any other value.
frontmatter:
  name: inert
  description: inert
  when_to_use: inert
  argument-hint: inert
  arguments: inert
  user-invocable: inert
  model: inert
  color: inert
  paths: inert
  skills: inert
  license: inert
  compatibility: inert
  metadata: inert
  version: inert
  author: inert
  homepage: inert
  category: inert
  tags: inert
  keywords: inert
  disable-model-invocation: {"true": guard, "*": inert}
  allowed-tools: permission
  disallowed-tools: guard
  disallowedTools: guard
  hooks: hooks
  mcpServers: servers

# Top-level keys of manifests and config files. An entry in a file of the user's is a setting unless it is a hook, a
# server, a permission or an `output_path`.
config:
  name: plugin_name
  displayName: inert
  version: inert
  description: inert
  author: inert
  homepage: inert
  repository: inert
  license: inert
  keywords: inert
  category: inert
  tags: inert
  metadata: inert
  type: inert # this and the next two are package.json's
  private: inert
  main: inert
  hooks: hooks
  mcpServers: servers
  permissions: permission
  permissions.deny: guard
  permissions.ask: guard

# An attachment needs consent if this matches in its path: outside the project, or a file of environment variables.
private_paths: '^[~/\\]|^[A-Za-z]:[/\\]|(^|[/\\])\.\.[/\\]|(^|/)\.env(?!\.example)'

# A hook on any other event counts as a guard.
non_blocking_events: [SessionStart, SessionEnd, Setup, SubagentStart, Notification, MessageDisplay, StopFailure,
                      PostCompact, InstructionsLoaded, CwdChanged, FileChanged, DirectoryAdded]

# Keys of a hook or a server that change neither what runs nor its environment. The prompt omits them.
inert_handler_keys: [type, name, description, matcher, timeout, statusMessage, onFailure, failClosed, strict,
                     additionalContextLimit, loop_limit]

# Text that portkit generates inside commands, and how the prompt shows it.
abbreviations:
  '\$\(until \[ -d [\w./-]+ \] \|\| \[ \. -ef \.\. \]; do cd \.\.; done; pwd\)': '$PROJECT'
  # The programs that find and run a server launcher, and the launcher's variable references.
  '^for\(d=process\.cwd\(\);!fs\.existsSync\(f=d\+''/([\w./-]+)''\)&&d!=\(d=path\.dirname\(d\)\);\);require\(f\)\Z': '<$PROJECT/\1>'
  '^import pathlib,runpy;runpy\.run_path\(next\(str\(f\) for d in pathlib\.Path\(''_''\)\.absolute\(\)\.parents for f in d\.glob\(''([\w./-]+)''\)\),run_name=''__main__''\)\Z': '<$PROJECT/\1>'
  '\{portkit:(?=\w)': '${'
