"""Each mistake gives exactly its finding, and the closest correct source gives none."""

import json
import shutil
import subprocess

import pytest

from portkit import api
from support import write_tree

ROOT = '"${CLAUDE_PLUGIN_ROOT}"'
NATIVE = {".claude-plugin/plugin.json": '{"name": "sample"}'}
SERVER = {".mcp.json": '{"mcpServers": {"db": {"command": "db"}}}'}


def make_markdown(header="", body="Text.\n"):
    return f"---\ndescription: Does a thing\n{header}\n---\n{body}"


def make_agent(header="", body="Text.\n", name="a"):
    return {f"agents/{name}.md": make_markdown(header, body)}


def make_skill(header="", body="Text.\n", name="s"):
    return {f"skills/{name}/SKILL.md": make_markdown(header, body)}


def make_command(header="", body="Text.\n", name="c"):
    return {f"commands/{name}.md": make_markdown(header, body)}


def make_hook(matcher=None, event="PreToolUse", *, group_fields=None, file="hooks.yaml", **handler):
    group = {"hooks": [{"type": "command", "command": "true"} | handler]} | (group_fields or {})
    return {file: json.dumps({"hooks": {event: [group | ({"matcher": matcher} if matcher else {})]}})}


def make_native_hook(*args, **handler):
    return NATIVE | make_hook(*args, file="hooks/hooks.json", **handler)


def make_conditional_hook(text, *args):
    return make_hook(*args, **{"if": text})


def make_guard(script, name="g.sh", runner="sh", **handler):
    return make_hook(command=f"{runner} {ROOT}/{name}", **handler) | {name: script}


def make_server(**settings):
    return {"mcp.yaml": json.dumps({"db": settings})}


def make_manifest(extra_yaml, name="sample"):
    return {"plugin.yaml": f"name: {name}\nversion: 1.0.0\n{extra_yaml}\n"}


MODE = make_manifest("variables: {mode: {default: a, choices: [a, b]}}\ngroups: {extras: {description: More}}")

BASH_COMMANDS = (
    'grep -q x <<< "$(cat)"',
    "[[ -f a ]] && exit 2",
    "if true;then source a; fi",
    "true &> /dev/null",
    "diff <(ls) a",
    'echo "${NAME//a/b}"',
    "printf $'a'",
    "set -euo pipefail; true",
    "a=(1 2)",
)
POSIX_COMMANDS = (
    "bash -c '[[ -f a ]] && cat <<< ${A//a/b}'",
    'echo "a <<< b &> c" source',
    "grep [[:space:]] a 2>&1",
    'echo "${NAME:-1}" "${NAME%/*}" # a <<< b',
    "cat <<E\nsource [[ a ]]\nE",
)
WORKFLOW = {"workflows/main.js": "export const meta = {\n  description: 'Scans.',\n  'name': 'scan',\n}\n"}

MISTAKES = [
    *(("bash-syntax", "Bash script", make_hook(command=command)) for command in BASH_COMMANDS),
    ("symlink-as-text", "../../shared/s.md", {"skills/s/SKILL.md": "../../shared/s.md"}),
    ("symlink-as-text", "../shared/s", {"skills/s": "../shared/s"}),
    ("symlink-as-text", "real.sh", {"scripts/run.sh": "real.sh", "scripts/real.sh": "true\n"}),
    ("reference-missing", "`scam`", WORKFLOW | make_command(body="Start `sample:scam`.")),
    ("dead-matcher", "write `Bash`", make_hook('tool == "Bash"')),
    ("dead-matcher", "write `Bash`", make_hook("bash")),
    ("dead-matcher", "did you mean `Write`", make_hook("Edit|Wrte")),
    ("dead-matcher", "another client's name for `Bash`", make_hook("run_shell_command")),
    ("dead-matcher", "`if: Bash(git *)`", make_hook("Bash(git *)")),
    ("dead-matcher", "not a valid regular expression", make_hook("*.py")),
    ("dead-matcher", "case counts", make_hook("^bash$")),
    ("dead-matcher", "write `^sample:a$`", make_agent() | make_native_hook("a", "SubagentStop")),
    ("dead-matcher", "`Startup` never occurs", make_hook("Startup", "SessionStart")),
    ("dead-matcher", "write `Bash`", make_skill("hooks: {PreToolUse: [{matcher: bash, hooks: [{command: 'true'}]}]}")),
    ("matcher-matches-all", "write `Write|Edit`", make_hook('tool == "Write" || tool == "Edit"')),
    ("matcher-matches-all", "ignores its matcher", make_hook("deploy", "UserPromptSubmit")),
    ("dead-if", "not a permission rule", make_conditional_hook("tool_input.command.includes('x')")),
    ("dead-if", "one rule", make_conditional_hook("Bash(a *)|Bash(b *)")),
    ("dead-if", "write `Bash`", make_conditional_hook("bash(git *)")),
    ("dead-if", "the matcher leaves out", make_conditional_hook("Edit(*.py)", "Write")),
    ("dead-if", "not about a tool", make_conditional_hook("Bash(git *)", None, "Stop")),
    ("unknown-event", "write `PreToolUse`", make_hook(event="preToolUse")),
    ("unknown-event", "name for `PreToolUse`", make_hook(event="BeforeTool")),
    ("unknown-event", "did you mean `SessionStart`", make_hook(event="SesionStart")),
    ("timeout-in-milliseconds", "seconds", make_hook(timeout=5000)),
    ("timeout-in-milliseconds", "seconds", make_hook("^Shell$", "preToolUse", protocol="cursor", timeout=5000)),
    ("unquoted-root", "double quotes", make_hook(command="sh ${CLAUDE_PLUGIN_ROOT}/g.sh") | {"g.sh": ""}),
    ("hook-variable-unset", "`$TOOL_INPUT`", make_hook(command='echo "$TOOL_INPUT" | grep rm')),
    ("hook-variable-unset", "CLAUDE_PLUGIN_OPTION_KEY", make_hook(command='echo "${user_config.key}"')),
    ("script-as-prompt", "never runs", make_hook(type="prompt", prompt=f"{ROOT}/check.sh")),
    ("script-missing", "did you mean `guard.sh`", make_hook(command=f"X=1 bash -e {ROOT}/Guard.sh") | {"guard.sh": ""}),
    ("script-missing", "no file `s.py`", make_server(command="python3", args=["${CLAUDE_PLUGIN_ROOT}/s.py"])),
    ("script-not-executable", "chmod", make_guard("exit 0\n", runner="")),
    ("script-path-relative", "user's project", make_hook(command="./g.sh") | {"g.sh": "#!/bin/sh\n"}),
    ("script-syntax", "does not parse", make_guard("if true; then\n")),
    ("script-syntax", "does not parse", make_guard("def f(:\n", "g.py", "python3")),
    ("script-syntax", "does not parse", make_hook(command="echo 'open")),
    ("guard-does-not-block", "`continue: false`", make_guard("""echo '{"continue": false}'\n""")),
    ("guard-does-not-block", "`decision: deny`", make_guard("""print({"decision": "deny"})\n""", "g.py", "python3")),
    ("guard-does-not-block", "hookEventName", make_guard("""echo '{"permissionDecision": "deny"}'\n""")),
    ("guard-does-not-block", "`async`", make_guard("exit 2\n", **{"async": True})),
    ("guard-does-not-block", "exit 1", make_guard('echo "BLOCKED: no" >&2\nexit 1\n')),
    ("hook-output-dropped", "additionalContext", make_guard("Be brief.\n", "note.md", "cat", event="SubagentStart")),
    ("over-limit", "output has 10,001", make_guard("é" * 10_001, "note.md", "cat", event="SessionStart")),
    ("limit-ignored", "`permissionMode`", make_agent("permissionMode: plan")),
    ("limit-ignored", "`permissions`", {"settings.json": '{"permissions": {"deny": ["Bash"]}}'}),
    ("guard-approves", "without asking", make_guard("""test -f x && exit 2\necho '{"decision":"approve"}'\n""")),
    ("unknown-tool", "did you mean `Read`", make_agent("tools: Raed")),
    ("unknown-tool", "write `WebFetch`", make_agent("disallowedTools: [web_fetch]")),
    ("unknown-tool", "write `Bash`", make_command("allowed-tools: bash(git:*)")),
    ("tool-unavailable", "list `Edit`", make_agent("tools: Read, MultiEdit")),
    ("mcp-tool-name", "`mcp__plugin_sample_db__get`", NATIVE | SERVER | make_agent("tools: mcp__db__get")),
    ("mcp-tool-name", "`mcp__plugin_sample_db__`", SERVER | make_native_hook("mcp__db__.*")),
    ("mcp-tool-name", "no server `bd`", NATIVE | SERVER | make_agent("tools: mcp__plugin_sample_bd__get")),
    ("mcp-tool-name", "`mcp__github__.*`", make_hook("mcp__github")),
    ("limit-ignored", "rename it to `tools`", make_agent("allowed-tools: Read")),
    ("limit-ignored", "a skill ignores `tools`", make_skill("tools: Read")),
    ("memory-grants-writes", "Write and Edit", make_agent("tools: Read\nmemory: project")),
    ("memory-grants-writes", "Write and Edit", make_agent("tools: []\nmemory: project")),
    ("tool-scope-ignored", "grants all of Bash", make_agent("tools: Bash(git status:*)")),
    ("tool-scope-ignored", "removes all of Bash", make_agent("disallowedTools: Bash(rm *)")),
    ("mistyped-key", "write `disallowedTools`", make_agent("disallowed_tools: Bash")),
    ("mistyped-key", "did you mean `tools`", make_agent("tool: Read")),
    ("mistyped-key", "did you mean `timeout`", make_hook(timeuot=5)),
    ("mistyped-key", "write `argument-hint`", make_command("argumentHint: file")),
    ("misplaced-key", "into the handler", make_hook(group_fields={"timeout": 5})),
    ("misplaced-key", "`paths`", {"rules/r.md": make_markdown("globs: '*.py'")}),
    ("mistyped-model", "write `sonnet`", make_agent("model: sonet")),
    ("name-too-long", "218 bytes", make_agent(f"name: {'a' * 250}")),
    ("name-too-long", "218 bytes", make_agent(f"name: {'é' * 125}")),
    ("name-too-long", "218 bytes", make_agent(f"overrides: {{codex: {{name: {'a' * 250}}}}}")),
    ("name-too-long", "218 bytes", make_command(name="c" * 219)),
    ("name-too-long", "225 bytes", {f"data/{'d' * 250}": ""}),
    ("duplicate-name", "agents/a.md", make_agent("name: same") | make_agent("name: same", name="b")),
    ("duplicate-name", "skills/s/SKILL.md", make_skill() | make_skill("name: s", name="t")),
    ("command-hides-skill", "hides", make_skill(name="go") | make_command(name="go")),
    ("reserved-name", "reserves", make_manifest("", name="claude-helper")),
    ("reserved-name", "marketplace", make_manifest("", name="agent-skills")),
    ("reference-missing", "did you mean `style`", make_agent("skills: [styel]") | make_skill(name="style")),
    ("reference-missing", "no agent `b`", make_agent("tools: Agent(sample:a, sample:b)")),
    ("reference-missing", "no agent `scout`", make_skill("context: fork\nagent: scout")),
    ("reference-missing", "no component `gone`", make_command(body="Then run /sample:gone to end.\n")),
    ("link-missing", "skills/s/more.md", make_skill(body="See [more](more.md#top).\n")),
    ("link-missing", "`bin/x.sh`", make_agent(body="```\n${CLAUDE_PLUGIN_ROOT}/bin/x.sh\n```\n")),
    ("link-missing", "outside the plugin", make_skill(body="See [docs](../../../docs/a.md).\n")),
    ("skill-not-loaded", "rename it to SKILL.md", {"skills/s/skill.md": make_markdown()}),
    ("skill-not-loaded", "directly under skills/", {"skills/web/s/SKILL.md": make_markdown()}),
    ("skill-not-loaded", "skills/NAME/SKILL.md", {"skills/s.md": make_markdown()}),
    ("stray-component", "one of the agents", {"agents/README.md": "About these agents\n"}),
    ("misplaced-file", "up a level", NATIVE | {".claude-plugin/agents/a.md": make_markdown()}),
    *(
        ("miscased-path", f"to `{expected}`", {path: "{}"})
        for path, expected in {
            "Hooks.yaml": "hooks.yaml",
            "hooks.YML": "hooks.yml",
            "Hooks/hooks.json": "hooks/hooks.json",
            ".MCP.json": ".mcp.json",
            "Agents/Scout.md": "agents",
            "COMMANDS/git/c.md": "commands",
            "Rules/r.md.j2": "rules",
            "Skills/s/SKILL.md": "skills",
        }.items()
    ),
    ("skill-not-loaded", "rename it to SKILL.md", {"skills/s/Skill.md": make_markdown()}),
    ("misplaced-file", "`.md`", {"rules/r.MD": make_markdown()}),
    ("misplaced-file", "`permissions.yaml`", {"permission.yaml": "deny: [WebFetch]"}),
    ("misplaced-file", "`permissions.yaml`", {"Permissions.json": '{"deny": ["WebFetch"]}'}),
    ("misplaced-file", "`hooks.yaml`", {"hook.yml": "Stop: []"}),
    ("ambiguous-boolean", "write `false`", make_manifest("variables: {push: {default: No}}")),
    ("ambiguous-boolean", "write `true`", make_manifest("variables: {push: {default: on, choices: [on, off]}}")),
    ("unportable-file-name", "Windows", {"docs/aux.md": ""}),
    ("first-argument-is-zero", "`$0`", make_command(body="Review $1 now.\n")),
    ("first-argument-is-zero", "`$0`", make_command("argument-hint: ref", "```sh\ngit show $1\n```\n")),
    ("placeholder-not-filled", "write `$ARGUMENTS`", make_command(body="Do ${ARGUMENTS}.\n")),
    ("placeholder-not-filled", "only a skill", make_command(body="See ${CLAUDE_SKILL_DIR}.\n")),
    ("server-variable-literal", "write `${TOKEN}`", make_server(command="db", env={"KEY": "$TOKEN"})),
    ("server-variable-literal", "`args`", make_server(command="npx -y db")),
    ("over-limit", "description has 1,100", {"skills/s/SKILL.md": f"---\ndescription: {'x' * 1100}\n---\nText.\n"}),
    ("over-limit", "name has 65", make_skill(name="s" * 65)),
    ("over-budget", "always-on rules", {f"rules/{name}.md": "x" * 17_000 for name in "ab"}),
    ("undeclared-name", "did you mean `extras`", MODE | make_agent("group: extra")),
    ("undeclared-name", "did you mean `mode`", MODE | make_agent("when: {any: [{not: {variable: mod}}]}")),
    ("group-without-groups", "always installed", make_agent("group: extras")),
    ("condition-never-true", 'never "c"', MODE | make_agent("when: {variable: mode, equals: c}")),
]

CORRECT = [
    *(make_hook(matcher) for matcher in ("Bash", "Write | Edit", "Edit,MultiEdit", "Task", "*", "^Note", ".*_delete$")),
    make_hook("mcp__github__.*"),
    make_hook("startup|clear", "SessionStart"),
    make_hook("*.env", "FileChanged"),
    make_hook("^Shell$", "preToolUse", protocol="cursor"),
    make_conditional_hook("Bash(git *)", "Bash|Edit"),
    make_conditional_hook("Agent(scout)", "Task"),
    make_hook(timeout=1800),
    NATIVE | make_agent("group: reviewers"),
    make_hook(command='TOOL_NAME=$(cut -d, -f1); echo "$TOOL_NAME"'),
    make_hook(command=f"echo x >> {ROOT}/log.txt"),
    make_hook(command="./gradlew check"),
    make_hook(command=f"cd {ROOT} && ./g.sh") | {"g.sh": "#!/bin/sh\n"},
    make_guard("#!/bin/sh\nexit 0\n", runner=""),
    make_guard('echo "BLOCKED: no" >&2\nexit 1\n', onFailure="block"),
    make_guard("command -v jq || exit 1\n"),
    make_guard("é" * 10_000, "note.md", "cat", event="SessionStart"),
    make_agent("permissionMode: plan\ntools: Read"),
    make_guard("shopt -s extglob\ncase x in @(a|b)) ;; esac\n", runner="bash"),
    make_guard("""echo '{"continue": false}'; exit 2\n"""),
    make_guard("""# never print {"continue": false}\n"""),
    make_guard("""echo '{"continue": false}'\n""", event="Stop"),
    make_guard("""echo '{"decision": "approve"}'\n"""),
    make_agent("tools: Read, Edit, MultiEdit, Task, mcp__github__*\nmemory: user\nmodel: claude-opus-4-1"),
    make_agent("tools: Bash, Bash(git:*), Agent(Explore, other:x, sample:a)"),
    make_agent("tier: 2\ntriggers: [a]\nmode: strict\nagents: [x]"),
    make_agent("name: same\ntargets: [claude]") | make_agent("name: same\ntargets: [codex]", name="b"),
    make_agent("skills: [sample:s, other:t]") | make_skill(),
    make_agent("tools: mcp__db__get") | make_server(command="db"),
    NATIVE | SERVER | make_agent("tools: mcp__plugin_sample_db__*"),
    {"agents/a.md.j2": make_markdown(body="You work in {{ target }}.\n")},
    make_skill("targets: [codex]", name="go") | make_command("targets: [claude]", name="go"),
    make_skill(
        "allowed-tools: Bash(git add:*)", "[a](a.md), `[b](b.md)`, [c](https://x.example/c.md)\n```\n[d](d.md)\n```\n"
    )
    | {"skills/s/a.md": ""},
    make_skill(body="${CLAUDE_PLUGIN_ROOT}/.claude-plugin/plugin.json and ${CLAUDE_SKILL_DIR}/refs/<topic>.md\n"),
    make_command(body="It costs $1.50, $1/month or $1M. Keep \\$1.\n```sql\nWHERE id = $1\n```\n"),
    make_command(body="Compare $0 with $1.\n"),
    make_command("argument-hint: file", "`awk '{print $1}' $ARGUMENTS`\n"),
    make_server(command="db", env={"KEY": "${KEY:-none}"}),
    MODE | make_agent("group: extras\nwhen: {variable: mode, equals: b}"),
    make_manifest("targets: [claude]") | {"skills/s/SKILL.md": f"---\ndescription: {'x' * 1100}\n---\nText.\n"},
    make_skill(body='```json\n{"command": "${CLAUDE_PLUGIN_ROOT}/example.sh"}\n```\n'),
    make_command(body="Run `/sample:scan`.\n") | {"workflows/scan.js": ""},
    make_command(body="Run `/sample:c`.\n", name="sample/c"),
    {"Agents/diagram.png": "", "docs/Hooks.yaml": "", "Hooks/guard.sh": ""},
    make_manifest("variables: {language: {type: string, default: no}, color: {default: on, choices: [on, auto]}}"),
    {"docs/console.md": "", "skills/README.md": "# Skills\n"},
]


@pytest.mark.parametrize(("rule", "expected_text", "files"), MISTAKES, ids=[rule for rule, _, _ in MISTAKES])
def test_mistake_gives_exactly_one_finding(validate, rule, expected_text, files):
    (finding,) = validate(files)
    assert finding.rule.id == rule
    assert expected_text in f"{finding.message} {finding.help}"


@pytest.mark.parametrize("files", CORRECT)
def test_correct_plugin_gives_no_finding(validate, files):
    assert validate(files) == []


def test_finding_has_location_in_script(validate, tmp_path):
    (finding,) = validate(make_guard("""# guard\n\n  echo '{"continue": false}'\n"""))
    assert finding.location == (str(tmp_path / "sample/g.sh"), 3, 11)


def test_ignore_rules_suppresses_finding(validate):
    assert validate(make_manifest("ignore-rules: [dead-matcher]") | make_hook("bash")) == []


def test_unknown_id_in_ignore_rules_is_reported(validate):
    (finding,) = validate(make_manifest("ignore-rules: [dead-macher]"))
    assert (finding.rule.id, finding.help) == ("rule-not-ignored", "did you mean `dead-matcher`?")


def test_fast_checks_start_no_process(validate, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    files = make_guard("if (", "g.js", "node", timeout=5000)
    assert [finding.rule.id for finding in validate(files, include_slow_checks=False)] == ["timeout-in-milliseconds"]


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not on the PATH")
def test_scripts_are_parsed_and_never_run(validate, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    touch = f"require('fs').writeFileSync({json.dumps(str(marker))}, '');\n"
    scripts = {
        "common.js": f"#!/usr/bin/env node\n{touch}return;\n",
        "module.js": "import x from './absent.js';\nawait x;\n",
        "broken.js": "const a = 1;\nconst b = ;\n",
        "shell.sh": f"touch '{marker}'\n",
        "python.py": f"open({str(marker)!r}, 'w')\n",
    }
    runners = {"js": "node", "sh": "bash", "py": "python3"}
    commands = "; ".join(f"{runners[name[-2:]]} {ROOT}/{name}" for name in scripts)
    monkeypatch.setenv("NODE_OPTIONS", f"--require {tmp_path / 'sample/common.js'}")
    (finding,) = validate(scripts | make_hook(command=f"{commands}; echo $(touch '{marker}')"))
    assert (finding.rule.id, finding.subject, finding.location.line) == ("script-syntax", "broken.js", 2)
    assert not marker.exists()


def test_failing_node_is_reported(validate, tmp_path, monkeypatch):
    node = tmp_path / "bin/node"
    node.parent.mkdir()
    node.write_text("#!/bin/sh\nexit 1\n")
    node.chmod(0o755)
    monkeypatch.setenv("PATH", str(node.parent))
    assert [finding.rule.id for finding in validate(make_guard("if (", "g.js", "node"))] == ["script-not-checked"]


def test_longest_accepted_names_build_for_every_target(tmp_path):
    files = make_agent(name="a" * 218) | make_command(name="c" * 218) | make_skill(name="s" * 218) | {"d" * 225: ""}
    source = write_tree(tmp_path / "sample", make_manifest("") | files)
    assert not api.build(source, out=tmp_path / "out").report.failed()
    assert list((tmp_path / "out").rglob("a" * 218 + ".toml"))


@pytest.mark.parametrize("command", POSIX_COMMANDS)
def test_posix_command_gives_no_finding(validate, command):
    assert validate(make_hook(command=command)) == []


def test_server_in_a_shell_gives_only_the_windows_note(validate):
    findings = validate(make_server(command="sh", args=["-c", "exec db $TOKEN"]))
    assert [finding.rule.id for finding in findings] == ["windows-incompatible"]


def test_workflow_is_referenced_by_its_meta_name(validate):
    assert validate(WORKFLOW | make_command(body="Start `sample:scan`.")) == []


@pytest.mark.parametrize(("path", "expected"), [("notes.txt", ["empty-plugin"]), ("output-styles/short.md", [])])
def test_plugin_without_components_is_reported(tmp_path, path, expected):
    report = api.validate(write_tree(tmp_path, make_manifest("") | {path: "Text.\n"}))
    assert [finding.rule.id for finding in report.findings] == expected


def test_plugin_whose_components_are_unreadable_is_not_reported_as_empty(tmp_path):
    report = api.validate(write_tree(tmp_path, make_manifest("") | {"agents/a.md": b"\0"}))
    assert [finding.rule.id for finding in report.findings] == ["unreadable-file"]
