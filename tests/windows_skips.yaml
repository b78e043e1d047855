# For each reason to skip, the prefixes of test ids. windows_skips.py applies them.
windows:
  tests the POSIX form of the registered command:
    - bridge/test_expansions.py::test_prompt_proceeds_if_python_is_missing
    - bridge/test_features.py::test_cursor_payload_can_be_a_here_document
    - bridge/test_guards.py::test_startup_failure_blocks_only_guarded_tools
    - bridge/test_kimi_and_vibe.py
  on Windows a guard whose program is missing denies the call, as bridge/test_windows.py tests:
    - bridge/test_guards.py::test_hook_failure_blocks_only_with_on_failure_block[./absent
  the client's shell tool is /bin/sh in this test:
    - bridge/test_shell_environment.py::test_bin_is_last
    - bridge/test_shell_environment.py::test_each_plugin
    - bridge/test_shell_environment.py::test_edited_temporary_script
    - bridge/test_shell_environment.py::test_exports_reach
    - bridge/test_shell_environment.py::test_prefix_keeps
    - bridge/test_shell_environment.py::test_script_with_an_indirect_path
  on Windows a backslash in Qwen Code's path is a separator:
    - bridge/test_qwen_and_droid.py::test_file_hook_receives_each_accessed_path[qwen-write_file
  needs POSIX signals:
    - cli/test_cli.py::test_watch_rebuilds_after_error_and_exits_on_interrupt
    - read/test_templates.py::test_timeout_kills_uninterruptible_call
  needs fork:
    - read/test_templates.py::test_program_with_threads_enforces_limits_without_forking
  Windows has no executable bit:
    - cache/test_store.py::test_value_is_loaded_by_its_key_only
    - release/test_matches_build.py
    - build/test_output_directory.py::test_check_reports_changed_modes
    - install/test_safety.py::test_lost_executable_bit
    - install/test_sources.py::test_unpack_infers_executable_bit
    - install/test_sources.py::test_unpack_preserves_unix_modes
  on Windows Codex's commands are PowerShell, and this one is POSIX syntax:
    - bridge/test_fail_closed.py::test_codex_read_guard_receives_indirect_read[X=1
    - bridge/test_fail_closed.py::test_codex_read_guard_receives_indirect_read[cat {a,z}
    - bridge/test_fail_closed.py::test_codex_read_guard_receives_indirect_read[if cat
  on Windows git reads the modes of a cached source:
    - install/test_sync.py::test_locked_sync_runs_no_git
  its stub programs are shell scripts:
    - check/test_rules.py::test_failing_node_is_reported
    - install/test_doctor.py
    - release/test_ci.py::test_only_stable_release_updates_branch
    - release/test_ci.py::test_release_of_older_version
    - release/test_ci.py::test_workflow_releases_plugin_without_branch
    - test_project_adapters.py::test_install_and_init_offer_the_clients
  on Windows its `git add` records a script as not executable, unlike an untracked copy:
    - release/test_release.py::test_archive_contains_bundle_files_and_modes
    - release/test_release.py::test_release_checksums_are_reproducible
  compares bytes with a clone, which git checks out with CRLF:
    - install/test_sync.py::test_uncommitted_install_is_recreated_in_clone
  Windows cannot store its fixture's file names:
    - check/test_rules.py::test_mistake_gives_exactly_one_finding[miscased-path6]
    - check/test_rules.py::test_mistake_gives_exactly_one_finding[unportable-file-name]
  counts calls of os.lstat, which os.path does not make on Windows:
    - test_project_adapters.py::test_project_without_adapters_tests_one_path
  Windows cannot delete the working directory:
    - cli/test_os_errors.py::test_deleted_working_directory
  makes a rename fail, and on Windows a small file is updated in place:
    - cli/test_os_errors.py::test_version_resumes_after_kill
    - cli/test_os_errors.py::test_version_rolls_back
  starts a server through sh, with POSIX paths or with backslashes, which MSYS2 halves:
    - render/test_agent_plugins.py::test_local_server_starts_as_specified
    - render/test_native_features.py::test_wrapper_resolves_directories
    - render/test_translation.py::test_shell_wrapper_preserves_server_arguments
  runs a POSIX command that starts a script by its executable bit:
    - install/test_many_targets.py::test_crush_expands_only_variable_references
wine:
  its fixture is on another drive than the project:
    - install/test_many_targets.py::test_every_target_installs_beside
  the stand-in for git cannot use a Windows path from its config:
    - install/test_sources.py::test_clone_installs_recorded_commit_until_update
    - install/test_sources.py::test_install_fetches_repository_of_marketplace_entry
    - read/test_scan.py::test_scan_runs_no_program_from_repository_config
  the stand-in for bash returns output only when it exits:
    - bridge/test_features.py::test_script_becomes_async_by_its_first_line
  the stand-in for bash runs outside the job object:
    - bridge/test_guards.py::test_timeout_kills_child_processes
  the stand-in for bash cannot start the Windows Python:
    - test_docs.py::test_author_
    - test_docs.py::test_team_
    - test_migration_guide.py
    - bridge/test_shell_environment.py::test_client_with_an_environment_event
    - cli/test_cli.py::test_closed_standard_streams
  the oracle would be the host's shell, as on Linux:
    - bridge/test_shell_parser.py::test_generated_scripts
    - bridge/test_shell_parser.py::test_mutated_scripts
  its input is TOML 1.1, which needs the tomllib of Python 3.15:
    - 'formats/test_editors.py::test_batch_equals_single_edits_and_is_reversible[a.toml-servers = {'
    - 'formats/test_editors.py::test_batch_equals_single_edits_and_is_reversible[a.toml-when = 1979'
    - 'formats/test_editors.py::test_removal_in_any_order_restores_original_bytes[a.toml-servers = {'
    - 'formats/test_editors.py::test_removal_in_any_order_restores_original_bytes[a.toml-when = 1979'
    - 'formats/test_editors.py::test_removal_preserves_comments[a.toml-b = {'
