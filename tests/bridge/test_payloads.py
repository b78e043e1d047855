"""A hook receives the payload that Claude Code would send."""

import json

import pytest

from bridge.harness import CLIENTS, make_agent, make_hook, make_patch


@pytest.mark.parametrize("client", CLIENTS)
def test_shell_and_write_payloads_are_translated(build_bridge, client):
    harness = build_bridge(client, make_hook("PreToolUse", matcher="Bash|Write"))
    harness.call_shell("echo 'é ✓'")
    harness.call_write("src/../new.txt")
    assert [(payload["tool_name"], payload["tool_input"]) for payload in harness.recorded_payloads] == [
        ("Bash", {"command": "echo 'é ✓'"}),
        ("Write", {"file_path": (harness.project / "new.txt").as_posix(), "content": "x\n"}),
    ]
    common = {
        "hook_event_name": "PreToolUse",
        "session_id": "s1",
        "cwd": harness.project.as_posix(),
        "transcript_path": "",
    }
    assert harness.recorded_payloads[0].items() >= common.items()


UPDATE = make_patch("*** Update File: a.txt", "@@", "-one", "+two")
CHUNK = {"TargetContent": "one", "ReplacementContent": "two"}


@pytest.mark.parametrize(
    ("client", "tool", "arguments"),
    [
        ("codex", "apply_patch", {"command": UPDATE}),
        ("cursor", "Write", {"file_path": "a.txt", "content": "two"}),
        ("gemini", "replace", {"file_path": "a.txt", "instruction": "i", "old_string": "one", "new_string": "two"}),
        ("opencode", "edit", {"filePath": "a.txt", "oldString": "one", "newString": "two"}),
        ("opencode", "apply_patch", {"patchText": UPDATE}),
        ("copilot", "Edit", {"path": "a.txt", "old_str": "one", "new_str": "two"}),
        ("copilot", "Edit", UPDATE),
        ("antigravity", "replace_file_content", {"TargetFile": "a.txt", **CHUNK}),
        ("antigravity", "multi_replace_file_content", {"TargetFile": "a.txt", "ReplacementChunks": [CHUNK]}),
    ],
)
def test_edit_payload_is_translated(build_bridge, client, tool, arguments):
    harness = build_bridge(client, make_hook("PreToolUse", matcher="Edit"))
    harness.call_tool(tool, arguments)
    [payload] = harness.recorded_payloads
    edit = payload["tool_input"]
    assert (payload["tool_name"], edit["file_path"]) == ("Edit", (harness.project / "a.txt").as_posix())
    assert (edit["old_string"].strip(), edit["new_string"]) == ("one", "two")


def test_patch_produces_one_call_per_file(build_bridge):
    harness = build_bridge("codex", make_hook("PreToolUse", matcher="Write|Edit"))
    lines = ["*** Add File: n.txt", "+*** Add File: text", "*** Delete File: old.txt"]
    lines += ["*** Update File: a.txt", "*** Move to: src/c.txt", "@@", "-one", "+two"]
    harness.call_tool("apply_patch", {"command": make_patch(*lines)})
    assert [
        (payload["tool_input"]["file_path"], payload["tool_input"]["content"]) for payload in harness.recorded_payloads
    ] == [
        ((harness.project / "n.txt").as_posix(), "*** Add File: text\n"),
        ((harness.project / "old.txt").as_posix(), ""),
        ((harness.project / "a.txt").as_posix(), ""),
        ((harness.project / "src/c.txt").as_posix(), "two\n"),
    ]


@pytest.mark.parametrize(
    "change",
    [
        ["*** Add File: .env", "+x"],
        ["  *** Add File: .env  \r", "+x"],
        ["*** Update File: .env", "@@", "+x"],
        ["*** Delete File: .env"],
        ["*** Add File: .env", "+x", " *** Move to: b.txt"],
        ["*** Update File: b.txt", "*** Move to: .env"],
        ["*** Update File: .env", "*** Move to: b.txt"],
    ],
)
def test_one_denied_file_denies_patch(build_bridge, change):
    harness = build_bridge("codex", make_hook("PreToolUse", """! grep -q '/.env"' || exit 2""", "Write|Edit"))
    harmless = ["*** Add File: a.txt", "+x"]
    assert harness.call_tool("apply_patch", {"command": make_patch(*harmless)}) == {}
    assert harness.get_deny_reason(harness.call_tool("apply_patch", {"command": make_patch(*harmless, *change)}))


@pytest.mark.parametrize("matcher", ["Write", "Edit"])
def test_deletion_triggers_write_and_edit_hooks(build_bridge, matcher):
    harness = build_bridge("cursor", make_hook("PreToolUse", matcher=matcher))
    harness.call_tool("Delete", {"file_path": "a.txt"})
    assert [(payload["tool_name"], payload["tool_input"]["file_path"]) for payload in harness.recorded_payloads] == [
        (matcher, (harness.project / "a.txt").as_posix())
    ]


def test_codex_reading_command_triggers_read_hooks(build_bridge):
    harness = build_bridge(
        "codex", make_hook("PreToolUse", matcher="Read"), make_hook("PreToolUse", "echo >> count", "Read|Bash")
    )
    harness.call_shell("cd src && sed -n 1,9p deep/*.py; rm ../a.txt")
    assert [payload["tool_input"] for payload in harness.recorded_payloads] == [
        {"file_path": (harness.project / "src/deep/b.py").as_posix()}
    ]
    assert (harness.project / "count").read_text() == "\n"


def test_gemini_batch_tools_produce_one_call_per_item(build_bridge):
    harness = build_bridge("gemini", make_hook("PreToolUse", matcher="Read|WebFetch"))
    harness.call_tool("read_many_files", {"include": ["a.txt", "**/*.py"]})
    harness.call_tool("web_fetch", {"prompt": "compare http://a.test/x with https://b.test"})
    found = [
        payload["tool_input"].get("file_path") or payload["tool_input"]["url"] for payload in harness.recorded_payloads
    ]
    assert found == [
        (harness.project / "a.txt").as_posix(),
        (harness.project / "src/deep/b.py").as_posix(),
        "http://a.test/x",
        "https://b.test",
    ]


@pytest.mark.parametrize(
    "matcher", ["mcp__plugin_demo_my-srv__look-up", "mcp__my-srv__look-up", "mcp__far-srv__look-up"]
)
@pytest.mark.parametrize("client", ["codex", "cursor", "gemini", "opencode", "copilot"])
def test_mcp_tool_names_are_translated(build_bridge, client, matcher):
    harness = build_bridge(client, make_hook("PreToolUse", matcher=matcher), servers=["my-srv"])

    def call_server(server):
        if client == "cursor":
            return harness.call_tool("look-up", '{"q": 1}', "beforeMCPExecution", mcp_server_name=server)
        name = {
            "codex": f"mcp__{server}__look-up".replace("-", "_"),
            "gemini": f"mcp_{server}_look-up",
            "opencode": f"{server}_look-up",
            "copilot": f"{server}-look-up",
        }[client]
        return harness.call_tool(name, {"q": 1}, mcp_context={"server_name": server, "tool_name": "look-up"})

    for server in ("my-srv", "far-srv", "other"):
        call_server(server)
    assert [(payload["tool_name"], payload["tool_input"]) for payload in harness.recorded_payloads] == [
        (matcher, {"q": 1})
    ]


@pytest.mark.parametrize(
    ("client", "tool", "key"),
    [
        ("codex", "collaborationspawn_agent", "agent_type"),
        ("gemini", "invoke_agent", "agent_name"),
        ("opencode", "task", "subagent_type"),
        ("copilot", "Agent", "agent_type"),
    ],
)
def test_agent_names_are_translated(build_bridge, client, tool, key):
    harness = build_bridge(client, make_hook("PreToolUse", matcher="Task"), agents=[make_agent("Scout")])
    harness.call_tool(tool, {key: "scout"}, agent_type="scout")
    [payload] = harness.recorded_payloads
    assert (payload["tool_name"], payload["tool_input"], payload["agent_type"]) == (
        "Agent",
        {"subagent_type": "demo:Scout"},
        "demo:Scout",
    )


def make_shell_result(client, status):
    exit_line = f"Exit Code: {status}\n" if status else ""
    return {
        "cursor": {"tool_output": json.dumps({"output": "hi", "exitCode": status})},
        "gemini": {
            "tool_response": {"llmContent": f"Output: hi\n{exit_line}Process Group PGID: 1", "returnDisplay": "hi"}
        },
        "opencode": {"output": "hi", "status": status},
        "copilot": {"tool_result": {"text_result_for_llm": f"hi\n<shellId: 0 completed with exit code {status}>"}},
    }[client]


@pytest.mark.parametrize("event", ["PostToolUse", "PostToolUseFailure"])
@pytest.mark.parametrize("client", ["cursor", "gemini", "opencode", "copilot"])
def test_exit_status_selects_event(build_bridge, client, event):
    harness = build_bridge(client, make_hook(event, matcher="Bash"))
    for status in (0, 3):
        harness.call_shell("x", "PostToolUse", **make_shell_result(client, status))
    [payload] = harness.recorded_payloads
    if event == "PostToolUse":
        assert payload["tool_response"] == {"stdout": "hi", "stderr": "", "interrupted": False}
    else:
        assert payload["error"] == "Exit code 3\nhi"


def test_gemini_prompt_excludes_start_context(build_bridge):
    harness = build_bridge("gemini", make_hook("UserPromptSubmit"))
    harness.send_event("UserPromptSubmit", prompt="<hook_context>a\nb</hook_context>\n\nhello")
    assert harness.recorded_payloads[0]["prompt"] == "hello"
