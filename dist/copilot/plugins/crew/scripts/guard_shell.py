"""Before a shell command runs: refuse one that destroys work or writes a secret file."""

from crew import hook
from crew.shell_guard import judge


def main() -> None:
    event = hook.read_event()
    if objection := judge(event["tool_input"]["command"], hook.working_folder(event), hook.project_folder(event)):
        hook.object_to_tool(objection)


if __name__ == "__main__":
    main()
