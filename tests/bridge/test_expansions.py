"""A typed command gets its positional arguments, and its inline shell runs within `allowed-tools`."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.components import make_command
from bridge.harness import RECORD_COMMAND, make_hook, make_json_command, write_json_lines
from portkit.bridge.features.expansions import Values, is_script_permitted
from portkit.bridge.invocations import ARGUMENTS_MEANING, extract_arguments, format_header
from portkit.bridge.shell_parser import parse_script
from portkit.model import Kind
from support import write_tree

HOSTILE_ARGUMENTS = """'$(touch injected)' "a'; touch injected; '" `touch injected` * > injected"""


@pytest.fixture
def type_command(build_bridge):
    """Return a function that types the command `go` in Codex, and returns the harness and the response."""

    def send_prompt(body, arguments="", *hooks, user_files=None, files=None, **fields):
        bridge = build_bridge("codex", *hooks, agents=[make_command("go", body, **fields)], files=files)
        write_tree(Path(bridge.env["HOME"]), user_files or {})
        return bridge, bridge.send_event("UserPromptSubmit", prompt=f"$go {arguments}")

    return send_prompt


def get_context(response):
    return (response or {}).get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.mark.parametrize(
    ("body", "arguments", "expected"),
    [
        ("Move $0 to $1.", "a 'b c'", "Move a to b c."),
        ("Move $0 to $1.", "a", "Move a to $1."),
        ("Move $0 for \\$1.", "don't go", "Move don't for $1."),
        ("Use $ARGUMENTS[1] of $ARGUMENTS.", "a $0", "Use $0 of a $0."),
        ("From $source to [$target] in $HOME.", "a", "From a to [] in $HOME."),
        ("Diff: !`gh pr diff $0`", "12", "Diff: (run `gh pr diff 12` for this)"),
    ],
)
def test_arguments_are_substituted(type_command, body, arguments, expected):
    _, response = type_command(
        f"Intro.\n{body}\nOutro.\n", arguments, **{"argument-hint": "x"}, names=["source", "target"]
    )
    assert get_context(response).split("\n\n")[1:] == [expected]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("printf '[%s]' $ARGUMENTS", "".join(f"[{word}]" for word in shlex.split(HOSTILE_ARGUMENTS))),
        ("printf '[%s]' \"x $ARGUMENTS\"", f"[x {HOSTILE_ARGUMENTS}]"),
        ("printf '[%s]' 'x $1' y$0", "[x a'; touch injected; '][y$(touch injected)]"),
        ("printf '[%s]' \"$(printf %s $1)\"", "[a'; touch injected; ']"),
        ('printf \'[%s]\' "$(printf %s "$0")"', "[$(touch injected)]"),
    ],
)
def test_arguments_stay_text_in_inline_shell(type_command, script, expected):
    bridge, response = type_command(f"Result: !`{script}`\n", HOSTILE_ARGUMENTS, allowed_tools=["Bash"])
    assert get_context(response).endswith(f"Result: {expected}")
    assert not (bridge.project / "injected").exists()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab'\"\\$`(){};&|<>*# \n"), st.sampled_from(["'", '"']))
def test_quoted_argument_is_one_literal_word(arguments, quote):
    script = Values(arguments, {}).format_script([f"run {quote}x", {"all": True, "quote": quote}, quote])
    assert [command.argv for command in parse_script(script).list_commands()] == [["run", f"x{arguments}"]]
    assert not parse_script(script).expansions


@pytest.mark.parametrize(
    "script",
    [
        "touch ran; eval echo $0",
        'touch ran; sh -c "echo $0"',
        "touch ran; echo $(( $0 + 1 ))",
        "touch ran; echo ${X:-$0}",
        "touch ran; cat <<EOF\n$ARGUMENTS\nEOF",
        "touch ran; echo `echo $0`",
        "touch ran; echo $$0",
        "touch ran; echo $[ $0 + 1 ]",
        "touch ran; list[$0]=x",
        "touch ran; printf -v $0 x",
        "touch ran; bash -c echo\\ $0",
        'touch ran; sh -c -- "$0"',
        'touch ran; bash <<< "$ARGUMENTS"',
        "touch ran; echo $0 | /bin/dash",
        "touch ran; echo $0 | python3",
        "touch ran; source <(echo $0)",
        'touch ran; awk "BEGIN { print $0 }"',
        'touch ran; sed "s/a/$0/" /dev/null',
    ],
)
def test_script_that_would_evaluate_an_argument_is_left_to_the_model(type_command, script):
    bridge, _ = type_command(f"```!\n{script}\n```\n", "1", allowed_tools=["Bash"])
    assert not (bridge.project / "ran").exists()


@pytest.mark.parametrize(
    ("script", "is_permitted"),
    [
        ("git log -3 2>/dev/null | git status 2>&1", True),
        ('git log "$(git status)"', True),
        ("git status --short", False),
        ("git logs", False),
        ("git log; rm x", False),
        ('git log "$(rm x)"', False),
        ("git log <(rm x)", False),
        ("git log > x", False),
        ("git log >& x", False),
        ("GIT_PAGER=rm git log", False),
        ("git log &", False),
        ("$git log", False),
        ("/root/bin/a", True),
        ("/root/bin/../../bin/rm x", False),
        ("git log 'unclosed", False),
    ],
)
def test_script_is_permitted_only_within_scopes(script, is_permitted):
    assert is_script_permitted(script, ["git log:*", "git status", "/root/bin/*"]) is is_permitted


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"allowed_tools": ["Bash(git:*)", "Read"]},
        {"allowed_tools": ["Bash"], "disallowed_tools": ["Bash(touch:*)"]},
        {"allowed_tools": ["Bash"], "shell": "powershell"},
    ],
)
def test_inline_shell_outside_allowed_tools_registers_no_hook(type_command, fields):
    assert type_command("!`touch ran`\n", **fields)[1] is None


def test_scripts_run_until_the_first_outside_allowed_tools(type_command):
    body = "!`touch first`\n!`mkdir second`\n!`touch third`\n"
    bridge, response = type_command(body, allowed_tools=["Bash(touch:*)"])
    assert [name for name in ("first", "second", "third") if (bridge.project / name).exists()] == ["first"]
    assert "second" not in get_context(response)


def test_context_does_not_claim_that_a_skipped_script_has_run(type_command):
    body = "A: !`echo first`\nB: !`mkdir $0`\nThen run `deploy $0`.\n"
    heading, *passages = get_context(type_command(body, "x", allowed_tools=["Bash(echo:*)"])[1]).split("\n\n")
    assert passages == ["A: first", "B: (run `mkdir x` for this)", "Then run `deploy x`."]
    assert "No other command has run" in heading


@pytest.mark.parametrize("target", ["codex", "gemini"])
def test_prompt_proceeds_if_python_is_missing(build_bridge, tmp_path, target):
    bridge = build_bridge(target, agents=[make_command("go", "Do $ARGUMENTS.\n", Kind.SKILL)])
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sh").symlink_to(shutil.which("sh"))
    bridge.env["PATH"] = str(tmp_path / "bin")
    assert list(bridge.send_event("UserPromptSubmit", prompt="$go a")) == ["systemMessage"]


def test_passage_without_a_value_is_omitted(type_command):
    assert get_context(type_command("Move $0.\nKeep $1.\n", "a")[1]).split("\n\n")[1:] == ["Move a."]


@pytest.mark.parametrize(
    ("line", "prompt", "expected"),
    [
        ("/go a  {b}\nc", "a  {b}\nc", "Do [a  {b}\nc]."),
        ("/go", "Use the skill go", "Do []."),
        ("/go a", "another prompt", None),
        ("go a", "a", None),
    ],
)
def test_typed_skill_is_recovered_from_the_input_history_of_gemini(build_bridge, line, prompt, expected):
    bridge = build_bridge("gemini", agents=[make_command("go", "Do [$ARGUMENTS].\n", Kind.SKILL)])
    history = [("mine", "/go earlier"), ("mine", line), ("other", f"/go {prompt}")]
    items = [{"sessionId": session_id, "message": message} for session_id, message in history]
    write_tree(bridge.project, {"logs.json": json.dumps(items, indent=2)})
    fields = {"session_id": "mine", "transcript_path": str(bridge.project / "chats/session.jsonl")}
    context = get_context(bridge.send_event("UserPromptSubmit", prompt=prompt, **fields))
    assert context.split("\n\n")[1:] == ([expected] if expected else [])


def test_model_is_asked_to_load_a_skill_that_gemini_passes_as_text(build_bridge):
    bridge = build_bridge("gemini", agents=[make_command("go", "Do $ARGUMENTS.\n", Kind.SKILL)])
    request, _, passage = get_context(bridge.send_event("UserPromptSubmit", prompt="/go a")).split("\n\n")
    assert ("the skill `go`" in request, passage) == (True, "Do a.")


def test_actual_arguments_must_be_within_allowed_tools(type_command):
    bridge, response = type_command("!`touch ran $ARGUMENTS`\n", "other", allowed_tools=["Bash(touch ran argument:*)"])
    assert not (bridge.project / "ran").exists()
    assert "(run `touch ran 'other'` for this)" in get_context(response)


@pytest.mark.parametrize(("decision", "has_run"), [("allow", True), ("prompt", False), ("forbidden", False)])
def test_restricting_user_rule_leaves_inline_shell_to_the_client(type_command, decision, has_run):
    rules = {".codex/rules/default.rules": f'prefix_rule(pattern=["touch"], decision="{decision}")\n'}
    bridge, response = type_command("!`touch ran`\n", user_files=rules, allowed_tools=["Bash"])
    assert (bridge.project / "ran").exists() is has_run
    assert ("(run `touch ran` for this)" in get_context(response)) is not has_run


@pytest.mark.parametrize(("sandbox", "has_run"), [("read-only", False), ("workspace-write", True)])
def test_read_only_sandbox_leaves_inline_shell_to_the_client(build_bridge, sandbox, has_run):
    bridge = build_bridge("codex", agents=[make_command("go", "!`touch ran`\n", allowed_tools=["Bash"])])
    turns = [{"type": "turn_context", "payload": {"sandbox_policy": {"type": each}}} for each in ("read-only", sandbox)]
    bridge.send_event("UserPromptSubmit", prompt="$go", transcript_path=write_json_lines(bridge.project / "log", turns))
    assert (bridge.project / "ran").exists() is has_run


@pytest.mark.parametrize(("action", "has_run"), [("deny", False), ("ask", False), ("allow", True)])
def test_rule_in_the_environment_leaves_inline_shell_to_the_client(build_bridge, action, has_run):
    bridge = build_bridge("opencode", agents=[make_command("go", "!`touch ran`\n", allowed_tools=["Bash"])])
    bridge.env["OPENCODE_PERMISSION"] = f'{{"bash": "{action}"}}'
    bridge.send_event("UserPromptSubmit", prompt="Body.", typed_prompt="/go")
    assert (bridge.project / "ran").exists() is has_run


def test_blocked_prompt_runs_no_inline_shell(type_command):
    guard = make_hook("UserPromptSubmit", make_json_command({"decision": "block", "reason": "no"}))
    bridge, response = type_command("!`touch ran`\n", "", guard, allowed_tools=["Bash"])
    assert response["decision"] == "block"
    assert not (bridge.project / "ran").exists()


@pytest.mark.parametrize(("matcher", "has_run"), [(":go$", False), ("other", True)])
def test_expansion_hook_precedes_inline_shell(type_command, matcher, has_run):
    hook = make_hook("UserPromptExpansion", f"{RECORD_COMMAND}; echo no >&2; exit 2", matcher=matcher)
    bridge, response = type_command("!`touch ran`\n", "a b", hook, allowed_tools=["Bash"])
    assert ((bridge.project / "ran").exists(), "decision" not in response) == (has_run, has_run)
    assert [each["command_args"] for each in bridge.recorded_payloads] == ["a b"] * (not has_run)


def test_failed_script_cancels_the_command(type_command):
    bridge, response = type_command("!`echo broken >&2; exit 3`\n!`touch ran`\n", allowed_tools=["Bash"])
    assert response["decision"] == "block"
    assert "status 3: broken" in response["reason"]
    assert not (bridge.project / "ran").exists()


def test_plugin_root_with_spaces_is_one_word(type_command):
    tools = ["Bash(sh ${CLAUDE_PLUGIN_ROOT}/a.sh:*)"]
    body = "Result: !`sh ${CLAUDE_PLUGIN_ROOT}/a.sh $0`\n"
    _, response = type_command(body, "x", files={"a.sh": 'echo "got $1"'}, allowed_tools=tools)
    assert get_context(response).endswith("Result: got x")


@pytest.mark.parametrize(
    "script", ["sh ./run.sh $0", "./run.sh --all $0", "echo $0 | sed s/a/b/", "echo $0 | sh run.sh"]
)
def test_script_that_passes_an_argument_as_data_runs(type_command, script):
    bridge, _ = type_command(f"```!\ntouch ran; {script}\n```\n", "1", allowed_tools=["Bash"])
    assert (bridge.project / "ran").exists()


def test_prompt_of_a_subagent_starts_no_command(build_bridge):
    bridge = build_bridge("codex", agents=[make_command("go", "!`touch ran`\n", allowed_tools=["Bash"])])
    bridge.send_event("UserPromptSubmit", prompt="$go", agent_id="a1", agent_type="default")
    assert not (bridge.project / "ran").exists()
    bridge.send_event("UserPromptSubmit", prompt="$go")
    assert (bridge.project / "ran").exists()


@pytest.mark.parametrize("prompt", [f"Summarize:\n{format_header('go', '')}", "/go", "$go", "see /go"])
def test_only_an_expanded_command_runs_inline_shell(build_bridge, prompt):
    command = make_command("go", "!`touch ran $ARGUMENTS`\n", allowed_tools=["Bash"])
    bridge = build_bridge("gemini", agents=[command])
    bridge.send_event("UserPromptSubmit", prompt=prompt)
    assert not (bridge.project / "ran").exists()
    bridge.send_event("UserPromptSubmit", prompt=format_header("go", "") + prompt)
    assert (bridge.project / "ran").exists()


@pytest.mark.parametrize(
    "body",
    [
        f"Base directory: /x\n\n{format_header('go', 'a "b"\nc')}Text",
        'Text\n\nARGUMENTS: a "b"\nc',
        f'Text\n\n(Above, `a "b"\nc\t` stands for {ARGUMENTS_MEANING}; `<argument 2>` stands for argument 2.)\n',
    ],
)
def test_arguments_are_extracted_from_an_expanded_skill(body):
    assert extract_arguments(body) == 'a "b"\nc'
