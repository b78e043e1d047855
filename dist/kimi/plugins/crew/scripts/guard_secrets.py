"""PreToolUse hook: denies writes to files that hold secrets."""

import os

from crew import hook
from crew.secret_files import is_secret


def main() -> None:
    event = hook.read_event()
    path = event["tool_input"]["file_path"]
    if is_secret(os.path.join(hook.get_working_directory(event), path)):
        hook.report_violation(hook.Violation("deny", f"{os.path.basename(path)} is a file for secrets"))


if __name__ == "__main__":
    main()
