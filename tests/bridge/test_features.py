"""The emulated parts of the hook protocol, on payloads and logs in the shapes that the real clients write."""

import json
import threading
import time
from copy import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from bridge.harness import (
    CLIENTS,
    RECORD_COMMAND,
    GeminiLogs,
    make_agent,
    make_hook,
    make_specific_output_command,
    write_json_lines,
)
from portkit.bridge.client_logs import poll_value
from portkit.bridge.features.http_hooks import is_allowed_address

PATH = Path("/a.png").resolve().as_posix()
FULL_CLIENTS = [client for client in CLIENTS if client != "antigravity"]
IDENTIFYING_CLIENTS = ["codex", "copilot", "opencode"]
READS_TRANSCRIPT = f"{RECORD_COMMAND} # transcript_path"


def read_blocks(path):
    records = map(json.loads, Path(path).read_text().splitlines())
    contents = [(record["type"], record["message"]["content"]) for record in records]
    return [(role, content if isinstance(content, str) else content[0]) for role, content in contents]


def send_stop(harness, text, **fields):
    """Each client has its own way to give the model's last message."""
    if harness.target == "cursor":
        harness.send_event("afterAgentResponse", text=text)
    elif harness.target == "copilot":
        records = [
            {"type": "assistant.message", "data": {"content": text}},
            {"type": "assistant.message", "agentId": "a", "data": {"content": "a subagent's"}},
            {"type": "hook.start", "data": {"hookType": "agentStop"}, "timestamp": "2"},
        ]
        fields |= {"transcript_path": write_json_lines(harness.project / "events.jsonl", records), "timestamp": "1"}
    else:
        fields["prompt_response" if harness.target == "gemini" else "last_assistant_message"] = text
    return harness.send_event("Stop", **fields)


@pytest.mark.parametrize("client", FULL_CLIENTS)
def test_transcript_pairs_calls_with_results(build_bridge, client):
    guard = make_hook("PreToolUse", "echo no >&2; exit 2", **{"if": "Bash(rm *)"})
    harness = build_bridge(client, make_hook("Stop", READS_TRANSCRIPT), guard)
    harness.send_event("UserPromptSubmit", prompt="begin")
    harness.call_shell("rm x")
    harness.call_shell("ls")
    harness.call_shell("ls", "PostToolUse")
    send_stop(harness, "finished")
    [payload] = harness.recorded_payloads
    assert payload["last_assistant_message"] == "finished"
    roles, (prompt, denied, denial, call, result, text) = zip(*read_blocks(payload["transcript_path"]), strict=True)
    assert roles == ("user", "assistant") * 3
    assert (prompt, text["text"], call["name"], call["input"]) == ("begin", "finished", "Bash", {"command": "ls"})
    assert (denial["tool_use_id"], denial["is_error"], denial["content"]) == (denied["id"], True, "no")
    assert (result["tool_use_id"], result["is_error"]) == (call["id"], False)
    assert '"role":"assistant"' in Path(payload["transcript_path"]).read_text()


def test_transcripts_are_separate_for_sessions_and_subagents(build_bridge):
    harness = build_bridge("codex", make_hook("SubagentStop", READS_TRANSCRIPT))
    harness.call_shell("main")
    harness.call_shell("other", session_id="s2")
    harness.call_shell("child", agent_id="a1")
    harness.send_event("SubagentStop", agent_id="a1")
    [payload] = harness.recorded_payloads
    for key, command in (("transcript_path", "main"), ("agent_transcript_path", "child")):
        assert [block["input"]["command"] for _, block in read_blocks(payload[key])] == [command]


def test_unwritable_transcript_does_not_deny_calls(build_bridge):
    harness = build_bridge("codex", make_hook("PreToolUse", READS_TRANSCRIPT))
    harness.env["XDG_CACHE_HOME"] = harness.env["LOCALAPPDATA"] = str(harness.project / "a.txt")
    assert harness.call_shell("ls").keys() == {"systemMessage"}


@pytest.mark.parametrize("client", FULL_CLIENTS)
def test_plain_hook_needs_no_feature_and_gets_no_native_transcript(build_bridge, client):
    harness = build_bridge(client, make_hook("SessionEnd"))
    harness.send_event("SessionEnd", transcript_path="native.jsonl")
    assert len(harness.registrations) == 1
    assert [path for path in harness.output.files if "/features/" in path and "__init__" not in path] == []
    assert harness.recorded_payloads[0]["transcript_path"] == ""


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("npx some-hook", {}),
        ('python3 "$CLAUDE_PROJECT_DIR/stop.py"', {}),
        ('sh "${CLAUDE_PLUGIN_ROOT}/run.sh" stop', {"run.sh": 'exec sh "$DIR/$1"', "stop": "jq .transcript_path"}),
        ('"${CLAUDE_PLUGIN_ROOT:-.}/stop.sh"', {"stop.sh": "jq .transcript_path"}),
        ('root=$CLAUDE_PLUGIN_ROOT; sh "$root/stop.sh"', {"stop.sh": "jq .transcript_path"}),
        ('sh "$CLAUDE_PLUGIN_ROOT/run.sh"', {"run.sh": 'python3 "$DIR/stop.py"', "stop.py": "['transcript_path']"}),
    ],
)
def test_transcript_is_recorded_for_code_that_cannot_be_searched(build_bridge, command, files):
    assert build_bridge("codex", make_hook("Stop", command), files=files).find_registrations("PreToolUse", "Bash")


@pytest.mark.parametrize("client", IDENTIFYING_CLIENTS)
def test_agent_hook_runs_only_for_its_agent(build_bridge, client):
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "exit 2"}]}]}
    hooks["Stop"] = [{"hooks": [{"command": RECORD_COMMAND}]}]
    harness = build_bridge(client, agents=[make_agent("Worker", hooks=hooks), make_agent("other")])
    for agent, is_denied in (({}, False), ({"agent_type": "other"}, False), ({"agent_type": "worker"}, True)):
        assert bool(harness.get_deny_reason(harness.call_shell("ls", **agent))) is is_denied
        harness.send_event("SubagentStop", **agent)
    assert [payload["agent_type"] for payload in harness.recorded_payloads] == ["demo:Worker"]


@pytest.mark.parametrize("groups", ["text", [1], [{"hooks": [{"command": 1}]}], [{"command": "x"}], {"hooks": []}])
def test_invalid_agent_hook_is_reported(build_bridge, groups):
    harness = build_bridge("codex", agents=[make_agent("worker", hooks={"PreToolUse": groups})])
    assert [finding.rule.id for finding in harness.report.findings] == ["lost-restriction"]


def test_gemini_identifies_parallel_subagents(build_bridge):
    harness = build_bridge("gemini", make_hook("PreToolUse", matcher="Bash"), agents=[make_agent("a"), make_agent("b")])
    logs = GeminiLogs(harness)
    logs.schedule_calls("old", "2026", ("run_shell_command", {"command": "main"}), prompt="review")
    delegations = [
        ("invoke_agent", {"agent_name": name, "prompt": text}) for name, text in (("a", "go"), ("b", "go on"))
    ]
    logs.schedule_calls(None, "2027", *delegations, ("run_shell_command", {"command": "main"}))
    logs.schedule_calls("x", "2028", ("run_shell_command", {"command": "of b"}), prompt="go on\n\ncontext")
    logs.schedule_calls("y", "2028", ("run_shell_command", {"command": "of a"}), prompt="go")
    for command in ("of a", "of b", "main"):
        harness.call_shell(command, transcript_path=logs.main_path)
    identities = [(payload.get("agent_type"), payload.get("agent_id")) for payload in harness.recorded_payloads]
    assert identities == [("demo:a", "main-0"), ("demo:b", "main-1"), (None, None)]


def test_gemini_tags_identical_prompts_of_different_agents(build_bridge):
    harness = build_bridge("gemini", make_hook("PreToolUse", f"{RECORD_COMMAND} # agent_type", "Bash"))
    logs, tasks = GeminiLogs(harness), [{"agent_name": name, "prompt": "review"} for name in "ab"]
    logs.schedule_calls(None, "2027", *(("invoke_agent", task) for task in tasks))
    for task in tasks:
        response = harness.call_tool("invoke_agent", task, transcript_path=logs.main_path)
        call = "run_shell_command", {"command": task["agent_name"]}
        logs.schedule_calls(
            task["agent_name"], "2028", call, prompt=response["hookSpecificOutput"]["tool_input"]["prompt"]
        )
    for name in "ba":
        harness.call_shell(name, transcript_path=logs.main_path)
    assert [payload["agent_type"] for payload in harness.recorded_payloads] == ["b", "a"]


def test_gemini_subagent_stop_continues_the_subagent_once(build_bridge):
    gate = make_hook("SubagentStop", """grep -q '"stop_hook_active":true' || { echo more >&2; exit 2; }""", "scout")
    harness = build_bridge("gemini", gate)
    logs = GeminiLogs(harness)
    logs.schedule_calls(None, "2027", ("invoke_agent", {"agent_name": "scout", "prompt": "look"}))
    logs.schedule_calls("x", "2028", ("complete_task", {"result": "found"}), prompt="look")
    responses = [harness.call_tool("complete_task", {"result": "found"}, transcript_path=logs.main_path) for _ in "12"]
    assert responses == [{"decision": "deny", "reason": "more"}, {}]


def test_codex_agent_result_hook_waits_for_its_subagent(build_bridge):
    harness = build_bridge("codex", make_hook("PostToolUse", matcher="Agent"))
    for name in ("slow", "fast"):
        response = json.dumps({"task_name": f"/root/{name}"})
        harness.call_tool("collaborationspawn_agent", {"message": name}, "PostToolUse", tool_response=response)

    def finish_subagent(name):
        metadata = {"type": "session_meta", "payload": {"agent_path": f"/root/{name}"}}
        path = write_json_lines(harness.project / name, [metadata])
        harness.send_event("SubagentStop", agent_id=name, agent_transcript_path=path, last_assistant_message=name)

    def list_results():
        responses = [payload["tool_response"] for payload in harness.recorded_payloads]
        return [(response["prompt"], response["content"][0]["text"]) for response in responses]

    assert list_results() == []
    finish_subagent("fast")
    harness.call_tool("collaborationwait_agent", {}, "PostToolUse")
    assert list_results() == [("fast", "fast")]
    finish_subagent("slow")
    harness.send_event("Stop")
    assert list_results() == [("fast", "fast"), ("slow", "slow")]


def test_codex_agent_result_context_continues_the_turn_once(build_bridge):
    command = make_specific_output_command("PostToolUse", additionalContext="Check its work.")
    harness = build_bridge("codex", make_hook("PostToolUse", command, matcher="Agent"))
    harness.call_tool("spawn_agent", {"message": "go"}, "PostToolUse", tool_response='{"agent_id": "a1"}')
    harness.send_event("SubagentStop", agent_id="a1", last_assistant_message="done")
    assert [harness.send_event("Stop") for _ in "12"] == [{"decision": "block", "reason": "Check its work."}, {}]


@pytest.mark.parametrize(("feedback", "has_note"), [("Promise<void>", True), ("plain", False)])
def test_gemini_explains_escaped_brackets_after_a_tool(build_bridge, feedback, has_note):
    harness = build_bridge("gemini", make_hook("PostToolUse", f"echo '{feedback}' >&2; exit 2"))
    response = harness.call_tool("run_shell_command", {"command": "true"}, "PostToolUse")
    context = response["hookSpecificOutput"]["additionalContext"]
    assert (context.startswith(feedback), "HTML-escaped" in context) == (True, has_note)


@pytest.mark.parametrize(("exit_code", "expected"), [(0, "PostToolUse"), (3, "PostToolUseFailure")])
def test_codex_exit_code_comes_from_its_log(build_bridge, exit_code, expected):
    harness = build_bridge("codex", make_hook("PostToolUse"), make_hook("PostToolUseFailure"))
    items = [{"id": "c1", "exit_code": exit_code, "output": "x" * 200_000}, {"id": "c12", "exit_code": 1}]
    path = write_json_lines(harness.project / "log", [{"payload": {"item": item}} for item in items])
    harness.call_shell("make", "PostToolUse", transcript_path=path, tool_use_id="c1", tool_response="out")
    assert [payload["hook_event_name"] for payload in harness.recorded_payloads] == [expected]


@pytest.mark.parametrize("client", ["gemini", "opencode"])
def test_context_before_a_tool_arrives_once_with_its_result(build_bridge, client):
    context = make_specific_output_command("PreToolUse", additionalContext="HINT")
    harness = build_bridge(client, make_hook("PreToolUse", context, "Bash"))
    assert harness.call_shell("ls") == {}
    assert harness.call_write("a.txt", "PostToolUse") is None
    assert ["HINT" in str(harness.call_shell("ls", "PostToolUse")) for _ in "12"] == [True, False]


@pytest.mark.parametrize(
    ("client", "read_replacement"),
    [
        ("codex", lambda response: response["decision"] == "block" and response["reason"]),
        ("gemini", lambda response: response["decision"] == "deny" and response["reason"]),
        ("copilot", lambda response: response["modifiedResult"]["textResultForLlm"]),
        ("opencode", lambda response: response["output"]),
    ],
)
def test_updated_tool_output_replaces_the_result(build_bridge, client, read_replacement):
    command = make_specific_output_command("PostToolUse", updatedToolOutput={"stdout": "redacted", "stderr": ""})
    response = build_bridge(client, make_hook("PostToolUse", command)).call_shell("env", "PostToolUse")
    assert read_replacement(response).endswith("redacted")


@pytest.mark.parametrize("client", FULL_CLIENTS)
def test_stop_waits_for_async_rewake_feedback(build_bridge, client):
    hook = make_hook("PreToolUse", "until [ -e go ]; do sleep 0.01; done; echo FOUND >&2; exit 2", asyncRewake=True)
    harness = build_bridge(client, hook)
    assert not harness.get_deny_reason(harness.call_shell("ls"))
    assert harness.send_event("Stop", **{"conversation_id" if client == "cursor" else "session_id": "s2"}) == {}
    (harness.project / "go").touch()
    assert "FOUND" in str(harness.send_event("Stop"))
    assert harness.send_event("Stop") == {}


def test_async_context_arrives_with_a_later_prompt(build_bridge):
    context = make_specific_output_command("PostToolUse", additionalContext="LATE")
    harness = build_bridge("codex", make_hook("PostToolUse", context, "Write", **{"async": True}))
    responses, deadline = [harness.call_write("a.txt", "PostToolUse")], time.monotonic() + 20
    while "LATE" not in str(responses) and time.monotonic() < deadline:
        responses.append(harness.send_event("UserPromptSubmit", prompt="next"))
    assert responses[-1]["hookSpecificOutput"]["additionalContext"] == "LATE"


def test_script_becomes_async_by_its_first_line(build_bridge):
    output = make_specific_output_command("SessionStart", additionalContext="READY")
    command = f"""echo '{{"async": true, "asyncTimeout": 9000}}'; until [ -e go ]; do sleep 0.01; done; {output}"""
    harness = build_bridge("codex", make_hook("SessionStart", command, timeout=30))
    assert harness.send_event("SessionStart", source="startup") == {}
    (harness.project / "go").touch()
    assert poll_value(lambda: harness.send_event("UserPromptSubmit", prompt="go") or None, 30) == {
        "hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": "READY"}
    }


def test_script_that_prints_no_async_line_can_deny(build_bridge):
    harness = build_bridge("codex", make_hook("PreToolUse", """: '{"async": true}'; echo no >&2; exit 2"""))
    assert harness.get_deny_reason(harness.call_shell("ls")) == "no"


def test_prompt_hook_continues_the_turn_once(build_bridge):
    harness = build_bridge("codex", make_hook("Stop", type="prompt", prompt="Is it done? $ARGUMENTS"))
    assert 'Is it done? {"session_id":"s1"' in harness.send_event("Stop", stop_hook_active=False)["reason"]
    assert harness.send_event("Stop", stop_hook_active=True) == {}


@pytest.fixture
def hook_server():
    """Serves /deny, /redirect and /text on loopback, and records each request."""
    requests = []
    denial = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}
    replies = {"/deny": (200, json.dumps(denial)), "/redirect": (307, ""), "/text": (200, "hello")}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            status, body = replies[self.path]
            self.send_response(status)
            self.send_header("Location", "/deny")
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()
        thread.join()


def test_http_hook_posts_the_payload_with_only_allowed_variables(build_bridge, hook_server):
    url, requests = hook_server
    fields = {"type": "http", "url": f"{url}/deny", "headers": {"X-Key": "$A-${B}"}, "allowedEnvVars": ["A"]}
    harness = build_bridge("codex", make_hook("PreToolUse", matcher="Bash", **fields))
    harness.env |= {"A": "one\r\n", "B": "two"}
    assert harness.get_deny_reason(harness.call_shell("ls"))
    [(headers, payload)] = requests
    assert (headers["X-Key"], payload["tool_input"]) == ("one-", {"command": "ls"})


@pytest.mark.parametrize("path", ["/redirect", "/text"])
def test_failed_http_hook_is_a_notice(build_bridge, hook_server, path):
    url, requests = hook_server
    harness = build_bridge("codex", make_hook("PreToolUse", type="http", url=url + path))
    assert harness.call_shell("ls").keys() == {"systemMessage"}
    assert len(requests) == 1


def test_http_hook_addresses_exclude_private_networks():
    assert all(map(is_allowed_address, ["127.0.0.1", "::1", "::ffff:127.0.0.1", "8.8.8.8"]))
    assert not any(map(is_allowed_address, ["10.0.0.1", "169.254.0.1", "::ffff:192.168.0.1", "fe80::1%eth0"]))


def test_options_are_variables_that_the_shell_does_not_parse(build_bridge):
    options = {"region": {"default": "a; touch x"}, "retry": {"default": True}, "token": {}}
    hook = make_hook("SessionStart", 'echo "${user_config.region} $CLAUDE_PLUGIN_OPTION_RETRY ${user_config.token}"')
    harness = build_bridge("codex", hook, manifest={"userConfig": options})
    harness.env["CLAUDE_PLUGIN_OPTION_TOKEN"] = "t"
    assert harness.send_event("SessionStart")["hookSpecificOutput"]["additionalContext"] == "a; touch x true t"
    assert ["`token`" in finding.text for finding in harness.report.findings] == [True]


@pytest.mark.parametrize(("client", "variable"), [("copilot", "COPILOT_CLI"), ("cursor", "CURSOR_PLUGIN_ROOT")])
def test_script_does_not_detect_the_client(build_bridge, client, variable):
    harness = build_bridge(client, make_hook("PreToolUse", f'[ -z "${variable}" ] || exit 2'))
    harness.env[variable] = "1"
    assert harness.call_shell("ls") == {}


def test_gemini_restores_brackets_only_in_the_context_of_bridged_hooks(build_bridge):
    harness = build_bridge("gemini", make_hook("UserPromptSubmit", "echo '<a> &lt; 2>&1'"))
    context = harness.send_event("UserPromptSubmit", prompt="go")["hookSpecificOutput"]["additionalContext"]
    assert not {"<", ">"} & set(context)
    messages = [{"content": f"go <hook_context>{context}\n&lt;b&gt;</hook_context>"}, {"content": context}]
    response = harness.send_event("BeforeModel", llm_request={"messages": messages})
    expected = [{"content": "go <hook_context><a> &lt; 2>&1\n&lt;b&gt;</hook_context>"}]
    assert response["hookSpecificOutput"]["llm_request"] == {"messages": expected}
    assert harness.send_event("BeforeModel", llm_request={"messages": expected}) == {}


def test_copilot_permission_request_has_claude_fields(build_bridge):
    harness = build_bridge("copilot", make_hook("PermissionRequest", f"{RECORD_COMMAND}; echo no >&2; exit 2"))
    diff = "\ndiff --git a/b b/b\ncreate file mode 100644\n--- a/dev/null\n+++ b/b\n@@ -1,0 +1,1 @@\n+text\n"
    response = harness.send_event("PermissionRequest", toolName="edit", toolInput={"file_path": PATH, "diff": diff})
    assert response == {"behavior": "deny", "message": "no"}
    [payload] = harness.recorded_payloads
    assert (payload["tool_name"], payload["tool_input"]) == ("Write", {"file_path": PATH, "content": "text\n"})


@pytest.mark.parametrize(
    ("client", "tool", "arguments", "expected"),
    [
        ("copilot", "Grep", {"paths": ["a", "b"]}, [("Grep", {"path": "a"}), ("Grep", {"path": "b"})]),
        ("codex", "view_image", {"path": PATH}, [("Read", {"file_path": PATH})]),
        ("gemini", "grep_search", {"include_pattern": "*.py"}, [("Grep", {"glob": "*.py"})]),
        (
            "gemini",
            "read_file",
            {"file_path": PATH, "start_line": 3, "end_line": 4},
            [("Read", {"file_path": PATH, "offset": 3, "end_line": 4, "limit": 2})],
        ),
    ],
)
def test_tool_route_has_claude_field_names(build_bridge, client, tool, arguments, expected):
    harness = build_bridge(client, make_hook("PreToolUse", matcher="Read|Grep"))
    harness.call_tool(tool, arguments)
    assert [(payload["tool_name"], payload["tool_input"]) for payload in harness.recorded_payloads] == expected


@pytest.mark.parametrize(("event", "is_denied"), [("PreToolUse", True), ("PostToolUse", False)])
def test_cursor_shell_input_is_denied_only_with_a_shell_guard(build_bridge, event, is_denied):
    harness = build_bridge("cursor", make_hook(event, matcher="Bash"))
    assert bool(harness.get_deny_reason(harness.call_tool("WriteShellStdin", {"chars_length": 3}))) is is_denied


def test_cursor_payload_can_be_a_here_document(build_bridge):
    harness = build_bridge("cursor", make_hook("PreToolUse", matcher="Bash"))
    [registration] = harness.registrations
    payload = json.dumps({"tool_name": "Shell", "tool_input": {"command": "ls"}})
    command = f"{registration.command} <<'END'\n{payload}\nEND"
    assert harness.run_registration(replace(registration, command=command), b"") == {}
    assert len(harness.recorded_payloads) == 1


def test_project_directory_is_the_root_when_opencode_starts_below_it(build_bridge):
    harness = build_bridge("opencode", make_hook("SessionStart", 'echo "$CLAUDE_PROJECT_DIR"'))
    directory = harness.project / "src/deep"
    response = harness.run_registration(*harness.registrations, json.dumps({"cwd": str(directory)}).encode(), directory)
    assert response == {"context": harness.project.as_posix()}
