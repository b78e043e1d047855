"""Before a file is written: refuse those that hold secrets."""

import os

from crew import hook
from crew.secret_files import is_secret


def main() -> None:
    event = hook.read_event()
    path = event["tool_input"]["file_path"]
    if is_secret(os.path.join(hook.working_folder(event), path)):
        hook.object_to_tool(hook.Objection("deny", f"{os.path.basename(path)} is a file for secrets"))


if __name__ == "__main__":
    main()
