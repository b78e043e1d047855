"""PreToolUse hook: denies a shell command that destroys work or writes a secret file."""

from crew import hook
from crew.shell_guard import check_script


def main() -> None:
    event = hook.read_event()
    if violation := check_script(
        event["tool_input"]["command"], hook.get_working_directory(event), hook.get_project_directory(event)
    ):
        hook.report_violation(violation)


if __name__ == "__main__":
    main()
