# The rows of support.md. docs/generate_support.py builds one plugin from the samples, for each target, and takes each
# level from that build. A sample is a `hook`, an `agent`, a `skill`, a `command` or a `server`, and `field`
# is the one that the row is about. With `emulated`, only Claude Code has that field although the component is native.
# A row without a sample is a key of the adapters' `support`.
#
# `tests` are in tests/clients/. Each covers the `clients` of its module, without the row's `untested` ones.
clients:
  test_behavior: &core [claude, codex, copilot, gemini, opencode]
  test_hook_protocol: *core
  test_native_features: *core
  test_commands: [codex, copilot, gemini, opencode]
  test_further_clients: [cline, droid, kimi, pi, qwen, vibe]

features:
  agent:
    tests: [test_behavior::test_unrestricted_agent_writes_files, test_further_clients::test_unrestricted_agent_writes_files]
    untested: [droid]
  tool limit:
    tests:
      - test_behavior::test_read_only_agent_reads_but_cannot_write
      - test_further_clients::test_read_only_agent_reads_but_cannot_write
    untested: [droid]
  skill:
    tests:
      - test_behavior::test_skill_is_listed_without_its_body_and_server_offers_its_tool
      - test_further_clients::test_skill_body_is_sent_on_use
  command:
    tests: [test_behavior::test_command_gets_its_arguments, test_further_clients::test_command_gets_its_arguments]
  always-on rule:
    tests:
      - test_behavior::test_unconditional_rule_and_session_context_are_sent_once
      - test_further_clients::test_first_request_has_text_once
  path-scoped rule:
    tests:
      - test_behavior::test_scoped_rule_is_sent_only_after_matching_read
      - test_further_clients::test_scoped_rule_is_sent_once_after_matching_read
  on-demand rule: {}
  hook:
    tests:
      - test_behavior::test_shell_guard_blocks_with_reason
      - test_further_clients::test_shell_guard_blocks_with_reason_and_allows_other_command
  server:
    tests:
      - test_behavior::test_skill_is_listed_without_its_body_and_server_offers_its_tool
      - test_further_clients::test_server_offers_its_tool

  "`transcript_path`":
    hook: {event: Stop, keyword: transcript_path}
    tests: [test_hook_protocol::test_transcript]
  "`last_assistant_message`":
    hook: {event: Stop, keyword: last_assistant_message}
    tests: [test_hook_protocol::test_last_assistant_message]
  context at the start:
    hook: {event: SessionStart, keyword: additionalContext}
    tests: [test_hook_protocol::test_start_context_is_unescaped, test_further_clients::test_first_request_has_text_once]
  context before a tool:
    hook: {event: PreToolUse, keyword: additionalContext}
    tests: [test_hook_protocol::test_pre_tool_context]
  "`updatedToolOutput`":
    hook: {event: PostToolUse, keyword: updatedToolOutput}
    tests: [test_hook_protocol::test_updated_tool_output]
  "`PostToolUseFailure`":
    hook: {event: PostToolUseFailure}
    tests: [test_hook_protocol::test_failure_event]
  "`PermissionRequest`":
    hook: {event: PermissionRequest}
  "`UserPromptExpansion`":
    hook: {event: UserPromptExpansion}
  "`SessionEnd`":
    hook: {event: SessionEnd}
    tests: [test_hook_protocol::test_session_end]
  "`agent_type` in a tool call":
    hook: {event: PreToolUse, keyword: agent_type}
    tests: [test_hook_protocol::test_subagent_identity]
  "`SubagentStart`":
    hook: {event: SubagentStart}
    tests: [test_hook_protocol::test_subagent_start_context]
  "`SubagentStop`":
    hook: {event: SubagentStop}
    tests: [test_hook_protocol::test_subagent_stop_feedback]
  "`asyncRewake`":
    hook: {event: PostToolUse, asyncRewake: true}
    tests: [test_hook_protocol::test_async_rewake]
  "`prompt` handler":
    hook: {event: Stop, type: prompt, prompt: Check the work.}
  "`http` handler":
    hook: {event: PostToolUse, type: http, url: "https://example.com/hook"}
  "`CLAUDE_ENV_FILE`":
    hook: {event: SessionStart, keyword: CLAUDE_ENV_FILE}
    tests: [test_commands::test_env_file_reaches_the_shell_but_not_the_model]

  an agent's hooks:
    agent: {hooks: &hooks {PreToolUse: [{matcher: Bash, hooks: [{type: command, command: "true"}]}]}}
    field: hooks
    emulated: true
    tests: [test_hook_protocol::test_agent_hook]
  a skill's hooks:
    skill: {hooks: *hooks}
    field: hooks
    emulated: true
    tests: [test_commands::test_skill_hook_is_active_after_invocation]
  arguments of a skill:
    skill: {body: Knead $ARGUMENTS.}
    tests: [test_commands::test_skill_gets_typed_arguments_and_loads_for_the_model]
  positional arguments:
    command: {argument-hint: FROM TO, body: Move $0 to $1.}
    tests: [test_commands::test_positional_arguments_and_option_defaults_are_substituted]
  inline shell:
    command: {allowed-tools: "Bash(ls:*)", body: "Files: !`ls $ARGUMENTS`"}
    tests: [test_commands::test_inline_shell_runs_with_quoted_arguments]
  user-only skill:
    skill: {disable-model-invocation: true}
    field: disable-model-invocation
    tests: [test_commands::test_user_only_skill_is_not_listed]
  forked command:
    command: {context: fork}
    field: context
    tests: [test_commands::test_forked_command_runs_in_its_agent_in_opencode]
    untested: [codex, copilot, gemini]
  preloaded skills:
    agent: {skills: [preloaded]}
    field: skills
    emulated: true
  "`effort`":
    agent: {effort: high}
    field: effort
    tests: [test_native_features::test_agent_effort_reaches_model]
    untested: [gemini]
  "`maxTurns`":
    agent: {maxTurns: 5}
    field: maxTurns
  a server's `cwd`:
    server: {command: serve, cwd: data}
    field: cwd
    tests: [test_native_features::test_server_starts_in_working_directory]
    untested: [claude]
  a server's tool filter:
    server: {command: serve, allowedTools: [read]}
    field: allowedTools
    tests: [test_native_features::test_server_tool_filter_hides_other_tools]
    untested: [claude, opencode]
  a server's `timeout`:
    server: {command: serve, timeout: 5000}
    field: timeout
  a server's OAuth client:
    server: {type: http, url: "https://example.com/mcp", oauth: {clientId: sample}}
    field: oauth
