"""A client's limitation is reported wherever a hook's code depends on it."""

import json

import pytest


@pytest.mark.parametrize(
    ("entry_path", "entry_text", "library_path", "is_reported"),
    [
        ("guard.py", "import policy\npolicy.main()\n", "policy.py", True),
        ("guard.py", "from lib import policy\n", "lib/policy.py", True),
        ("guard.js", 'const policy = require("./lib/policy")\n', "lib/policy.js", True),
        ("guard.mjs", 'import {\n  check,\n} from "./policy.mjs"\n', "policy.mjs", True),
        ("guard.sh", '. "$(dirname "$0")/policy.sh"\n', "policy.sh", True),
        ("guard.sh", "echo the policy applies\n", "policy.sh", False),
    ],
)
def test_limitation_in_imported_script_is_reported(render_files, entry_path, entry_text, library_path, is_reported):
    handler = {"type": "command", "command": f'run "${{CLAUDE_PLUGIN_ROOT}}/{entry_path}"'}
    hooks = json.dumps({"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]})
    _, report = render_files("cursor", {"hooks.yaml": hooks, entry_path: entry_text, library_path: "agent_type\n"})
    assert ("lost-restriction" in {finding.rule.id for finding in report.findings}) is is_reported
