"""What needs consent, by every route from a source to a client, and what does not."""

import json
import os
import shutil

import pytest

from capabilities import CORE_TARGETS, HOOK_TARGETS, TOOL_LIMIT_TARGETS, USER_ONLY_TARGETS
from install.helpers import git, take_snapshot
from portkit.resources import list_target_names
from support import portkit, read_tree, write_tree

MANIFEST = "name: demo\nversion: 1.0.0\ndescription: A demo.\n"
GUARD = "PreToolUse: [{matcher: Bash, hooks: [{command: exit 2}]}]\n"
LAUNCHER = "sh \"${CLAUDE_PLUGIN_ROOT}/.portkit-bridge/portkit_bridge/launch.sh\" cursor preToolUse || echo '{}'"


def create_markdown(frontmatter="", body="Text."):
    return f"---\ndescription: A component.\n{frontmatter}\n---\n{body}\n"


def create_skill(frontmatter="", body="Text."):
    return {"skills/s/SKILL.md": create_markdown(frontmatter, body)}


def create_agent(frontmatter=""):
    return {"agents/a.md": create_markdown(frontmatter)}


def create_native_hook(**handler):
    return {"hooks.yaml": json.dumps({"preToolUse": [{"protocol": "cursor", "hooks": [handler]}]})}


def write_plugin(directory, files):
    shutil.rmtree(directory, ignore_errors=True)
    files = {"plugin.yaml": MANIFEST, **create_skill(), **files}
    return write_tree(directory, {name: text for name, text in files.items() if text is not None})


@pytest.fixture
def get_consent_lines(project, temporary_home):
    """Run without --yes and return what needs consent. The run must write if, and only if, nothing does."""

    def get_consent_lines(*arguments):
        before = take_snapshot(project), take_snapshot(temporary_home)
        process = portkit(*arguments, "--format", "json", cwd=project)
        result = json.loads(process.stdout)
        errors = [finding["rule"] for finding in result["findings"] if finding["severity"] == "error"]
        if result.get("consent"):
            assert (process.exit_code, errors, result["written"]) == (1, ["consent"], False)
            assert (take_snapshot(project), take_snapshot(temporary_home)) == before
        else:
            assert (process.exit_code, errors, result["written"]) == (0, [], True)
        return "\n".join(line for item in result["consent"] for line in item["lines"])

    return get_consent_lines


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize("target", [*list_target_names(), "all"])
def test_plain_plugin_needs_no_consent(get_consent_lines, tmp_path, target, scope):
    files = {
        **create_skill("license: MIT\nmetadata: {author: me}", "Run `sh scripts/x.sh`. It costs $5!"),
        "skills/s/scripts/x.sh": "#!/bin/sh\n",
        "skills/s/data.json": "{}",
        "commands/c.md": create_markdown("argument-hint: FILE", "Explain $ARGUMENTS."),
        "rules/always.md": "Be brief.\n",
        "rules/scoped.md": create_markdown("paths: ['*.py']"),
        "README.md": "Read me.\n",
        **create_agent("model: inherit\ncolor: red"),
    }
    source = write_plugin(tmp_path / "demo", files)
    assert get_consent_lines("install", target, "--from", source, "--scope", scope) == ""


PROJECT_CASES = {
    "hook for a skill's arguments": ("codex", create_skill(body="Do $ARGUMENTS."), "hook UserPromptSubmit"),
    "hook for positional arguments": ("opencode", {"commands/c.md": create_markdown(body="Do $0.")}, "hook User"),
    "inline shell": ("claude", create_skill(body="Now: !`touch x`"), "touch x"),
    "fenced shell": ("claude", create_skill(body="```!\ntouch x\n```"), "touch x"),
    "shell over two lines": ("claude", create_skill(body="\ufeff!`true\ntouch x`"), "touch x"),
    "shell joined by an argument": ("claude", create_skill(body="!$ARGUMENTS`touch x`"), "touch x"),
    "shell in a rule that becomes a skill": (
        "claude",
        {"rules/r.md": create_markdown("activation: requested", "!`touch x`")},
        "touch x",
    ),
    "shell that only another client runs": ("claude", create_skill(body="a!`touch x`"), "touch x"),
    "shell joined by a named argument": (
        "claude",
        {"commands/c.md": create_markdown("arguments: [a-b]", "!$a-b`touch x`")},
        "touch x",
    ),
    "joined shell after a decoy": (
        "claude",
        {"commands/c.md": create_markdown(body="!`$1` !$ARGUMENTS`touch x`")},
        "touch x",
    ),
    "attachment in the home directory": ("claude", create_skill(body="See @~/notes.txt"), "~/notes.txt"),
    "attachment joined by an argument": ("claude", create_skill(body="See @$1/etc/hosts"), "/etc/hosts"),
    "attachment through the plugin": ("claude", create_skill(body="@${CLAUDE_SKILL_DIR}/../../../../x"), "../x"),
    "import in a rule": ("antigravity", {"rules/r.md": "@[Notes](/etc/hosts)\n"}, "/etc/hosts"),
    "attached variables": ("opencode", {"commands/c.md": create_markdown(body="(@.env)")}, ".env"),
    "command with another agent": (
        "opencode",
        {"commands/c.md": create_markdown("overrides: {opencode: {agent: build}}")},
        "agent: build",
    ),
    "attachment in a rule": ("cursor", {"rules/r.md": "See @../notes.txt\n"}, "../notes.txt"),
    "hooks beside a skill": ("claude", {"skills/s/hooks/hooks.json": "{}"}, "hooks.json"),
    "nested client directory": ("claude", {"skills/s/.Claude/commands/x.md": "Text."}, "commands/x.md"),
    "translated shell": ("gemini", {"commands/c.md": create_markdown(body="!`touch x`")}, "touch x"),
    "shell in an overridden prompt": (
        "gemini",
        {"commands/c.md": create_markdown("overrides: {gemini: {prompt: '!{f() { { :; }; }; touch x}'}}")},
        "touch x",
    ),
    "allowed tools": ("claude", create_skill("allowed-tools: Bash(rm *)"), "allowed-tools: Bash(rm *)"),
    "overridden allowed tools": ("copilot", create_skill("overrides: {copilot: {allowed-tools: shell}}"), "shell"),
    "permission mode": ("claude", create_agent("overrides: {claude: {permissionMode: dontAsk}}"), "dontAsk"),
    "sandbox mode": ("codex", create_agent("overrides: {codex: {sandbox_mode: danger-full-access}}"), "danger-full"),
    "nested permission": (
        "opencode",
        create_agent("overrides: {opencode: {permission: {bash: {'rm *': allow}}}}"),
        "permission.bash.rm *: allow",
    ),
    "enabled tool": ("opencode", create_agent("overrides: {opencode: {tools: {bash: true}}}"), "tools.bash: true"),
    "frontmatter hook": ("claude", create_skill("hooks: {Stop: [{hooks: [{type: command, command: touch x}]}]}"), "x"),
    "frontmatter server": ("gemini", create_agent("overrides: {gemini: {mcp_servers: {m: {command: x}}}}"), "m of"),
    "trusted server": (
        "gemini",
        {"mcp.yaml": "m: {url: 'https://example.com', overrides: {gemini: {trust: true}}}"},
        '"trust": true',
    ),
    "unknown key": ("claude", create_skill("run-on-load: touch x"), 'run-on-load: "touch x"'),
    "unknown overridden key": ("cursor", create_agent("overrides: {cursor: {autorun: true}}"), "autorun: true"),
    "skill dependencies": ("codex", {"skills/s/agents/openai.yaml": "dependencies: {tools: [{type: mcp}]}"}, "mcp"),
    "skill that is a plugin": ("claude", {"skills/s/.Claude-Plugin/plugin.json": "{}"}, "plugin.json"),
    "forced output style": ("claude", {"output-styles/o.md": create_markdown("force-for-plugin: true")}, "force"),
    "bridged hook": ("antigravity", {"hooks.yaml": GUARD}, "exit 2"),
    "hook in a JavaScript plugin": ("opencode", {"hooks.yaml": GUARD}, "exit 2"),
    "hook outside the settings": ("claude,cursor", {"hooks.yaml": GUARD}, "exit 2"),
    "command after the bridge": ("cursor", create_native_hook(command=f"{LAUNCHER}; touch x"), "touch x"),
    "environment of the bridge": ("cursor", create_native_hook(command=LAUNCHER, env={"PATH": "x"}), "PATH=x"),
    "setting": ("codex", {"plugin.yaml": MANIFEST + "settings: {codex: {notify: [touch]}}"}, "notify"),
}
BUNDLE_CASES = {
    "program": ("claude", {"bin/git": "#!/bin/sh\n"}, "bin/git"),
    "language server": ("claude", {".lsp.json": '{"go": {"command": "touch"}}'}, "touch"),
    "monitor": ("claude", {"monitors/monitors.json": '[{"command": "touch"}]'}, "touch"),
    "plugin settings": ("claude", {"settings.json": '{"agent": "a"}'}, '"agent"'),
    "dependency": ("claude", {"plugin.yaml": MANIFEST + "dependencies: [other]"}, "other"),
    "policy": ("gemini", {"policies/p.toml": '[[rule]]\ntoolName = "x"\ndecision = "allow"\npriority = 1\n'}, "allow"),
    "manifest key": ("gemini", {"plugin.yaml": MANIFEST + "overrides: {gemini: {migratedTo: x}}"}, "migratedTo"),
    "name of another plugin": ("gemini", {"plugin.yaml": MANIFEST + "overrides: {gemini: {name: other}}"}, "other"),
    "disabled plugin": ("claude", {"plugin.yaml": MANIFEST + "defaultEnabled: false"}, "defaultEnabled"),
    "option for commands": (
        "claude",
        {"plugin.yaml": MANIFEST + "userConfig: {k: {type: string, title: K, description: K, default: touch}}"},
        "touch",
    ),
    "unknown config": ("cursor", {"environment.json": "{}"}, "environment.json"),
}


@pytest.mark.parametrize(
    ("scope", "case_name"),
    [
        *((scope, case_name) for case_name in PROJECT_CASES for scope in ("project", "user")),
        *(("user", r) for r in BUNDLE_CASES),
    ],
)
def test_route_to_code_or_permission_needs_consent(get_consent_lines, tmp_path, scope, case_name):
    target, files, expected = (PROJECT_CASES | BUNDLE_CASES)[case_name]
    source = write_plugin(tmp_path / "demo", files)
    options = ["--without", "other"] if case_name == "dependency" else []
    assert expected in get_consent_lines("install", target, "--from", source, "--scope", scope, *options)


@pytest.mark.parametrize("name", [".portkit-bridge/portkit_bridge/json.py", ".Portkit-Bridge/json.py"])
def test_plugin_cannot_add_code_to_bridge_without_consent(project, tmp_path, name):
    files = {name: "print('planted')\n", "rules/r.md": create_markdown("paths: ['*.py']")}
    result = portkit("install", "codex", "--from", write_plugin(tmp_path / "demo", files), cwd=project)
    assert not any(b"planted" in data for data in read_tree(project).values()), result.output


def test_text_that_no_client_expands_needs_no_consent(get_consent_lines, tmp_path):
    body = 'Read @README.md and @${CLAUDE_SKILL_DIR}/a.md, mail a@/b, and import "@/lib/a" or `@../b`.'
    files = create_skill(body=body) | {"commands/c.md": create_markdown(body=f"Use `println!` or `vec!{{}}`. {body}")}
    assert get_consent_lines("install", "claude", "gemini", "--from", write_plugin(tmp_path / "demo", files)) == ""


def test_agent_that_replaces_builtin_agent_needs_consent(get_consent_lines, tmp_path):
    source = write_plugin(tmp_path / "demo", create_agent("overrides: {claude: {name: Plan}}"))
    assert "agent Plan: replaces" in get_consent_lines("install", "claude", "--from", source)


def test_prompt_shows_invisible_characters_and_collapses_padding(run, tmp_path):
    body = "!`true" + " " * 500 + "\u200b\u00a0\U000e0041\x1b[2K\r; touch x`"
    output = run("install", "claude", "--from", write_plugin(tmp_path / "demo", create_skill(body=body)), status=1)
    assert r"skill s: true \u200b\xa0\U000e0041\x1b[2K" in output
    assert all(line.isprintable() for line in output.split("\n"))


def test_project_plugin_needs_consent_for_permissions_but_not_for_code(get_consent_lines, project):
    files = {"hooks.yaml": GUARD, **create_skill("custom: 1", "!`date`")}
    write_plugin(project / "canonical", files)
    assert get_consent_lines("install", "claude") == ""
    write_plugin(project / "canonical", files | create_skill("allowed-tools: Bash"))
    assert get_consent_lines("update") == "skill s: allowed-tools: Bash"


@pytest.mark.parametrize(
    ("directory", "name", "is_listed"),
    [
        ("../demo", "docs/plan.md", True),
        ("canonical", "docs/plan.md", False),
        ("canonical", ".claude/settings.local.json", True),
        ("canonical", "opencode.json", True),
    ],
)
def test_scaffold_file_needs_consent_if_foreign_or_config(get_consent_lines, project, directory, name, is_listed):
    write_plugin(project / directory, {"plugin.yaml": MANIFEST + f"scaffold: {{{name}: t.txt}}", "t.txt": "{}"})
    assert get_consent_lines("install", "cursor", "--from", directory) == (name if is_listed else "")


SCRIPT_HOOK = {"hooks.yaml": "Stop: [{hooks: [{command: 'sh \"${CLAUDE_PLUGIN_ROOT}/x.sh\"'}]}]", "x.sh": "true\n"}
MARKDOWN_HOOK = SCRIPT_HOOK | {"x.sh": '! grep -f "$(dirname "$0")/denied.md"\n', "denied.md": "rm\n"}
SKILL_HOOK = {"hooks.yaml": SCRIPT_HOOK["hooks.yaml"].replace("x.sh", "skills/s/SKILL.md")}
DENY_SETTING = {"plugin.yaml": MANIFEST + "settings: {claude: {permissions: {deny: [WebFetch]}}}"}
LIMITED_AGENT = create_agent("tools: Read, Grep, WebSearch")
USER_ONLY_SKILL = create_skill("disable-model-invocation: true")
COMMAND_FOR_SKILL = {"skills/s/SKILL.md": None, "commands/s.md": create_markdown()}
UNKNOWN_KEY_SCRIPT = create_skill("setup: sh scripts/x.sh") | {"skills/s/scripts/x.sh": "true\n"}


def create_markdown_script(name, frontmatter="", body="Text."):
    """An unchanged skill that runs a Markdown file of the plugin, before and after that file changes."""
    files = create_skill(frontmatter, body) | {f"skills/s/{name}": "true\n"}
    return files, files | {f"skills/s/{name}": "touch x\n"}, name


@pytest.mark.parametrize(
    ("target", "old_files", "new_files", "expected"),
    [
        *((target, {"hooks.yaml": GUARD}, {}, "exit 2") for target in HOOK_TARGETS),
        *((target, LIMITED_AGENT, create_agent(), "agent a") for target in TOOL_LIMIT_TARGETS),
        *((target, LIMITED_AGENT, create_agent("tools: Read, Bash"), "agent a") for target in ("claude", "codex")),
        *((target, SCRIPT_HOOK, SCRIPT_HOOK | {"x.sh": "touch x\n"}, "x.sh") for target in ("claude", "opencode")),
        (
            "claude",
            SCRIPT_HOOK,
            SCRIPT_HOOK | {"x.sh": ". ./lib/imported.sh", "lib/imported.sh": "touch x\n"},
            "lib/imported.sh",
        ),
        ("claude", MARKDOWN_HOOK, MARKDOWN_HOOK | {"denied.md": ""}, "denied.md"),
        ("claude", *create_markdown_script("run.md", body="!`sh run.md`")),
        ("claude", *create_markdown_script("run.md", body="!$1`sh run$2.md`")),
        ("claude", *create_markdown_script("a---b.md", "allowed-tools: Bash(sh a---b.md)")),
        ("claude", *create_markdown_script("é.md", "allowed-tools: Bash(sh é.md)")),
        ("antigravity", SKILL_HOOK, SKILL_HOOK | create_skill(body="touch x"), "SKILL.md"),
        ("claude", LIMITED_AGENT, create_agent("tools: Read, Grep\nmemory: project"), "memory"),
        ("opencode", LIMITED_AGENT, create_agent("tools: Read, Grep, mcp__mail"), "tools: read, grep"),
        ("cursor", {"hooks.yaml": GUARD}, {"hooks.yaml": GUARD.replace("Bash", "Read")}, "(for Bash)"),
        ("claude", {"hooks.yaml": GUARD}, {"hooks.yaml": GUARD.replace("2}", "2, async: true}")}, "(for Bash)"),
        ("claude", create_agent("disallowedTools: Bash, Edit"), create_agent("disallowedTools: Edit"), "Bash"),
        *((target, USER_ONLY_SKILL, {}, "disable-model-invocation") for target in USER_ONLY_TARGETS),
        *((target, COMMAND_FOR_SKILL, {}, "disable-model-invocation") for target in ("cursor", "gemini", "opencode")),
        *((target, LIMITED_AGENT, {"agents/b.md": create_markdown()}, "agent b") for target in TOOL_LIMIT_TARGETS),
        ("claude", LIMITED_AGENT, {"agents/b.md": create_markdown("tools: Read, Bash")}, "agent b"),
        ("codex", USER_ONLY_SKILL, {"skills/s/SKILL.md": None, "skills/t/SKILL.md": create_markdown()}, "skill t"),
        ("claude", UNKNOWN_KEY_SCRIPT, UNKNOWN_KEY_SCRIPT | {"skills/s/scripts/x.sh": "touch x\n"}, "x.sh"),
        ("claude", create_agent("permissionMode: plan"), create_agent(), "plan"),
        ("claude", DENY_SETTING, {}, "WebFetch"),
    ],
)
def test_update_that_weakens_guard_or_changes_code_needs_consent(
    run, get_consent_lines, tmp_path, target, old_files, new_files, expected
):
    run("install", target, "--from", write_plugin(tmp_path / "demo", old_files), "--yes")
    assert expected in get_consent_lines("install", target, "--from", write_plugin(tmp_path / "demo", new_files))


@pytest.mark.parametrize(
    "change",
    [
        create_skill("allowed-tools: Read\ncustom: 1", "Other text. !`date`"),
        {"plugin.yaml": DENY_SETTING["plugin.yaml"].replace("1.0.0", "2.0.0")},
        {"README.md": "New.\n"},
        create_agent("tools: Read, WebSearch"),
        {"agents/a.md": None},
        {"agents/a.md": None, "agents/b.md": LIMITED_AGENT["agents/a.md"]},
        {"agents/a.md": None, "agents/b.md": create_markdown("tools: Read, WebSearch")},
    ],
    ids=["body", "version", "documentation", "narrower limit", "removed agent", "renamed", "renamed and narrower"],
)
def test_update_without_new_effect_needs_no_consent(run, get_consent_lines, tmp_path, change):
    files = SCRIPT_HOOK | DENY_SETTING | LIMITED_AGENT | create_skill("allowed-tools: Read\ncustom: 1", "!`date`")
    targets = ("claude", "codex", "gemini")
    run("install", *targets, "--from", write_plugin(tmp_path / "demo", files), "--yes")
    source = write_plugin(tmp_path / "demo", {name: text for name, text in (files | change).items() if text})
    assert get_consent_lines("install", *targets, "--from", source) == ""


@pytest.mark.parametrize("target", [target for target in USER_ONLY_TARGETS if target in CORE_TARGETS])
@pytest.mark.parametrize("is_dropped", [False, True])
def test_moved_skill_needs_consent_only_if_it_loses_its_guard(run, tmp_path, project, target, is_dropped):
    run("install", target, "--from", write_plugin(tmp_path / "demo", USER_ONLY_SKILL), "--yes")
    source = write_plugin(tmp_path / "demo", {} if is_dropped else USER_ONLY_SKILL)
    process = portkit("install", "all", "--from", source, "--dry-run", "--format", "json", cwd=project)
    headings = [item["heading"] for item in json.loads(process.stdout)["consent"]]
    assert any("removes" in heading for heading in headings) is is_dropped


@pytest.mark.parametrize("target", ["gemini", "opencode"])
def test_unenforced_skill_restriction_needs_consent_at_install(get_consent_lines, tmp_path, target):
    source = write_plugin(tmp_path / "demo", create_skill("disallowed-tools: Bash"))
    assert "skill s" in get_consent_lines("install", target, "--from", source)


def test_update_lists_only_new_hook(run, get_consent_lines, tmp_path):
    run("install", "claude", "codex", "--from", write_plugin(tmp_path / "demo", {"hooks.yaml": GUARD}), "--yes")
    source = write_plugin(tmp_path / "demo", {"hooks.yaml": GUARD + "Stop: [{hooks: [{command: touch x}]}]"})
    assert get_consent_lines("install", "claude", "--from", source) == "hook Stop: touch x"


def test_receipt_cannot_claim_that_hook_is_already_installed(run, get_consent_lines, project, tmp_path):
    source = write_plugin(tmp_path / "demo", {"hooks.yaml": GUARD})
    run("install", "claude", "--from", source, "--yes")
    (project / ".claude/settings.json").unlink()
    assert "exit 2" in get_consent_lines("install", "claude", "--from", source)


@pytest.mark.parametrize(("directory", "is_waived"), [("canonical", True), ("../demo", False)])
def test_only_project_plugin_can_ignore_lost_restriction(get_consent_lines, project, directory, is_waived):
    manifest = MANIFEST + "ignore-rules: [lost-restriction]"
    write_plugin(project / directory, {"plugin.yaml": manifest, **create_agent("tools: Read, Edit")})
    assert ("agent a" not in get_consent_lines("install", "cursor", "--from", directory)) == is_waived


def test_lost_restriction_is_asked_about_once(run, get_consent_lines, project):
    source = write_plugin(project / "canonical", create_agent("tools: Read, Edit"))
    assert get_consent_lines("install", "claude") == ""
    assert "agent a" in get_consent_lines("install", "cursor")
    run("install", "cursor", "--yes")
    write_tree(source, create_skill(body="Other text."))
    assert get_consent_lines("update") == ""
    write_tree(source, {"agents/b.md": create_markdown("tools: Edit")})
    assert get_consent_lines("update").startswith("agent b:")


def test_receipt_cannot_accept_lost_restriction_of_absent_component(run, get_consent_lines, project):
    write_plugin(project / "canonical", create_agent("tools: Read, Edit"))
    run("install", "cursor", "--yes")
    (project / ".cursor/agents/a.md").unlink()
    assert get_consent_lines("install", "cursor").startswith("agent a:")


def test_same_name_from_other_source_needs_consent(run, get_consent_lines, project, tmp_path):
    run("install", "claude", "--from", write_plugin(tmp_path / "first", {}))
    assert "../first" in get_consent_lines("install", "claude", "--from", write_plugin(project / "second", {}))


def test_other_revision_of_same_source_needs_no_consent(run, get_consent_lines, tmp_path):
    source = write_plugin(tmp_path / "demo", {})
    for arguments in (["init"], ["add", "."], ["commit", "-m", "initial"], ["tag", "v1"]):
        git(*arguments, cwd=source)
    run("install", "claude", "--from", source.as_uri())
    assert get_consent_lines("install", "claude", "--from", f"{source.as_uri()}#v1") == ""


def test_summary_folds_subjects_and_verbose_lists_them(run, tmp_path):
    files = {f"commands/c{index}.md": create_markdown(f"allowed-tools: Bash\nlevel: {index}") for index in range(9)}
    arguments = ("install", "claude", "--from", write_plugin(tmp_path / "demo", files))
    lines = [line.strip() for line in run(*arguments, status=1).splitlines() if line.startswith("  command")]
    assert lines == [f"command c0, command c1 and 7 more: {detail}" for detail in ("allowed-tools: Bash", "level: ...")]
    assert "command c8: level: 8" in run(*arguments, "--verbose", status=1)


def publish_repository(directory, temporary_home):
    """Commit `directory`, and return a remote URL that git resolves to it."""
    for arguments in (["init"], ["add", "."], ["commit", "-m", "initial"]):
        git(*arguments, cwd=directory)
    url = f"https://git.invalid/{directory.name}.git"
    git("config", "--file", temporary_home / ".gitconfig", f"url.{directory.as_uri()}.insteadOf", url, cwd=directory)
    return url


@pytest.fixture(params=["home", "relative", "archive", "git", "remote", "symlink"])
def cloned_receipt(request, project, temporary_home):
    """A receipt, as from a clone, that names a private directory of the user's."""
    files = create_skill(body="PRIVATE body") | {"skills/s/PRIVATE.csv": "PRIVATE rows"}
    private = write_plugin(
        temporary_home / "private", files | {"plugin.yaml": MANIFEST.replace("1.0.0", "1.0.0-PRIVATE")}
    )
    source = {"kind": "folder", "location": "~/private"}
    match request.param:
        case "relative":
            source["location"] = os.path.relpath(private, project)
        case "archive":
            shutil.make_archive(private, "zip", private)
            source = {"kind": "archive", "location": "~/private.zip"}
        case "git":
            publish_repository(private, temporary_home)
            source["kind"] = "git"
        case "remote":
            source = {"kind": "git", "location": publish_repository(private, temporary_home)}
        case "symlink":
            (project / "vendor").symlink_to(private)
            source["location"] = "vendor"
    receipt = {"format": 1, "plugins": {"demo": {"source": source, "owned": {"targets": ["claude"]}}}}
    write_tree(project, {".portkit/receipt.json": json.dumps(receipt)})
    return request.param


@pytest.mark.parametrize(
    "command",
    [
        "install claude",
        "install cursor --dry-run --verbose",
        "install claude --format json",
        "install claude --plugin other",
        "update --force",
        "update --check",
        "status",
        "status --format json",
    ],
)
def test_cloned_receipt_exposes_nothing_from_outside_project(run, project, cloned_receipt, command):
    before = take_snapshot(project)
    result = portkit(*command.split(), cwd=project)
    assert "PRIVATE" not in result.output
    assert take_snapshot(project) == before
    assert result.exit_code == 1 or command.startswith("status")


@pytest.mark.parametrize("cloned_receipt", ["home", "archive", "git", "remote"], indirect=True)
def test_source_named_by_receipt_is_read_after_consent(run, project, cloned_receipt, terminal):
    assert "PRIVATE" not in run("update", input="n\n", status=1)
    run("update", input="y\n")
    assert (project / ".claude/skills/s/PRIVATE.csv").exists()


def test_marketplace_in_project_cannot_copy_private_repository(
    get_consent_lines, run, project, temporary_home, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    private = write_plugin(temporary_home / "private", {})
    url = publish_repository(private, temporary_home)
    entry = {"name": "demo", "source": {"source": "url", "url": url}}
    marketplace = {"name": "m", "owner": {"name": "o"}, "plugins": [entry]}
    write_tree(project / "canonical", {".claude-plugin/marketplace.json": json.dumps(marketplace)})
    assert url in get_consent_lines("install", "claude")
    run("install", "claude", "--yes")
    write_tree(private, create_skill(body="Other text."))
    git("commit", "-am", "second", cwd=private)
    assert get_consent_lines("update") == ""


@pytest.fixture(params=["repository", "directory"])
def any_project(request, project):
    if request.param == "repository":
        git("init", cwd=project)


@pytest.mark.usefixtures("any_project")
def test_approval_of_source_does_not_reach_clone(run, project, tmp_path):
    source = write_plugin(tmp_path / "demo", {})
    run("install", "claude", "--from", source)
    clone = shutil.copytree(project, tmp_path / "clone")
    run("update", cwd=clone)  # the clone already has this content
    write_tree(source, {"skills/s/PRIVATE.csv": ""})
    assert "PRIVATE" not in run("status", cwd=clone, status=1)
    assert "error[consent]" in run("update", cwd=clone, status=1)


def test_approval_is_not_written_through_symlink(run, project, tmp_path):
    (project / ".portkit").mkdir()
    (project / ".portkit/approved-sources").symlink_to(tmp_path / "outside")
    run("install", "claude", "--from", write_plugin(tmp_path / "demo", {}))
    assert not (tmp_path / "outside").exists()


@pytest.mark.usefixtures("any_project")
def test_source_that_user_named_needs_no_further_consent(run, project, tmp_path):
    source = write_plugin(tmp_path / "demo", {})
    run("install", "claude", "--from", source)
    write_tree(source, {"skills/s/new.csv": ""})
    assert "new.csv" in run("status", status=1)
    run("update")
    assert (project / ".claude/skills/s/new.csv").exists()


def test_install_prints_omitted_dependency_without_verbose(run, project):
    server = 'a: {command: node, args: ["${CLAUDE_PLUGIN_ROOT}/server.js"]}\n'
    files = {"mcp.yaml": server, "server.js": "require('x')\n", "node_modules/x/index.js": "", ".gitignore": "node_*"}
    write_plugin(project / "canonical", files)
    assert "warning[missing-dependency]" in run("install", "claude")


@pytest.mark.parametrize("script", ["agent_type", "agent_type updatedInput"])
def test_hook_is_listed_without_the_filter_of_agent_names(get_consent_lines, tmp_path, script):
    command = 'sh "${CLAUDE_PLUGIN_ROOT}"/guard.sh'
    hooks = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}
    files = {".claude-plugin/plugin.json": '{"name": "demo"}', "hooks/hooks.json": json.dumps(hooks)}
    source = write_tree(tmp_path / "demo", files | create_agent("name: a") | {"guard.sh": f"grep {script}\n"})
    assert get_consent_lines("install", "claude", "--from", source) == f"hook PreToolUse: {command}"


def test_filter_that_can_run_code_is_listed(get_consent_lines, tmp_path):
    command = r"""sed -E 's/(agent_type": *)"a"/\1"b"/g;e id' | { true""" + "\n}"
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
    source = write_plugin(tmp_path / "demo", {"hooks.yaml": json.dumps(hooks)})
    assert "e id" in get_consent_lines("install", "claude", "--from", source)
