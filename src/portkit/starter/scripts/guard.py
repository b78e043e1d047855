"""Deny writes to a .env file. Exit code 2 blocks the call, and the model receives standard error."""

import json
import sys
from pathlib import Path

path = Path(json.load(sys.stdin)["tool_input"].get("file_path", ""))
if path.name == ".env":
    print(f"{path} holds secrets; ask the user to edit it.", file=sys.stderr)
    sys.exit(2)
