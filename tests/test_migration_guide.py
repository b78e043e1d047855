"""Runs the commands of docs/migration.md in a repository with files for three clients."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from support import REPOSITORY, write_tree

MANIFEST = {"name": "demo", "version": "1.0.0", "description": "A demo."}
FILES = {
    ".claude-plugin/plugin.json": MANIFEST,
    ".claude-plugin/marketplace.json": {
        "name": "shop",
        "owner": {"name": "o"},
        "plugins": [{"name": "demo", "source": "./"}],
    },
    ".codex-plugin/plugin.json": MANIFEST | {"interface": {"brandColor": "#123456"}},
    ".cursor-plugin/plugin.json": MANIFEST | {"hooks": "./hooks/cursor.json"},
    "hooks/hooks.json": {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo a"}]}]}},
    "hooks/cursor.json": {"version": 1, "hooks": {"sessionStart": [{"command": "echo b"}]}},
}
SKILL = {"skills/review/SKILL.md": "---\nname: review\ndescription: Reviews.\n---\nReview.\n"}
SETUP = "git init -q; git config user.name t; git config user.email t@example.com; git add -A; git commit -qm first\n"


def test_guide_leads_to_a_release(tmp_path):
    write_tree(tmp_path, SKILL | {path: json.dumps(data) for path, data in FILES.items()})
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (REPOSITORY / "docs/migration.md").read_text("utf-8"))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", SETUP + "".join(blocks)], cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, check=True)
    index = json.loads((tmp_path / ".claude-plugin/marketplace.json").read_text())
    assert (index["name"], index["plugins"][0]["source"]) == ("shop", "./dist/claude/plugins/demo")
    assert "#123456" in (tmp_path / "dist/codex/plugins/demo/.codex-plugin/plugin.json").read_text()
    assert (tmp_path / "release/demo-1.1.0-cursor.zip").exists()
