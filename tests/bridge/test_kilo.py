"""The tools that Kilo has in addition to OpenCode's, under Node."""

import json

import pytest

from bridge.harness import RECORD_COMMAND, make_hook
from bridge.modules import REQUIRES_NODE, run_module

pytestmark = REQUIRES_NODE

CLIENT_STUB = """
const client = { session: { get: async () => ({}) } }
const hooks = bridgeHooks({ client, directory: process.cwd() }, root, registrations)
const callTool = (tool, args) => hooks["tool.execute.before"]({ tool, sessionID: "s1", callID: "c1" }, { args })
"""


@pytest.mark.parametrize(
    ("matcher", "tool", "arguments", "expected"),
    [
        ("Bash", "background_process", {"action": "start", "command": "serve"}, [("command", "serve")]),
        ("Bash", "background_process", {"action": "monitor", "command": "tail"}, [("command", "tail")]),
        ("Bash", "background_process", {"action": "list"}, []),
        ("Read", "send_file", {"path": "/a.txt"}, [("file_path", "/a.txt")]),
    ],
)
def test_guard_receives_call_as_claude_code_tool(build_bridge, matcher, tool, arguments, expected):
    harness = build_bridge("kilo", make_hook("PreToolUse", RECORD_COMMAND, matcher))
    run_module(harness, CLIENT_STUB, f'await callTool("{tool}", {json.dumps(arguments)}); return null')
    assert [payload["tool_name"] for payload in harness.recorded_payloads] == [matcher] * len(expected)
    assert all(item in harness.recorded_payloads[0]["tool_input"].items() for item in expected)
