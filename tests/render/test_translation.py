"""How each target translates tools, models, bodies, links and servers."""

import json
import os
import posixpath
import random
import re
import subprocess
import tomllib
from copy import replace

import pytest

from capabilities import AGENT_TARGETS, SERVER_TARGETS
from portkit.adapters import InstallMethod, load_adapter
from portkit.bridge.matching import matches_name
from portkit.fields import Fields
from portkit.findings import Severity
from portkit.model import Component, Kind
from portkit.render.output import InstallContext, SupportLevel
from portkit.render.prompts import INVOCATION_TOKEN, find_invocation_tokens
from portkit.resources import list_target_names
from render.helpers import make_component, read_frontmatter, read_text
from support import write_tree

NON_CLAUDE_TARGETS = [target for target in list_target_names() if target != "claude"]
PROJECT = InstallContext(InstallMethod.PROJECT)


SERVER = {"mcp.yaml": "my_lab: {command: lab}\n"}


@pytest.mark.parametrize(
    ("fields", "tools"),
    [
        ({"tools": []}, []),
        ({"tools": "Read, Bash(git status:*), SendMessage, Task"}, ["read_file"]),
        ({"tools": "Read, Write, Bash", "disallowedTools": "Bash(rm *), Write"}, ["read_file"]),
        ({"tools": "Read", "memory": "project"}, ["read_file"]),
        ({"tools": "mcp__plugin_demo_my_lab__test, mcp__my_lab__*"}, ["mcp_my-lab_test", "mcp_my-lab_*"]),
        ({"tools": "mcp__my_lab__*", "disallowedTools": "mcp__plugin_demo_my_lab__drop"}, []),
    ],
)
def test_agent_gets_only_tools_that_can_be_granted_exactly(render_files, fields, tools):
    output, _ = render_files("gemini", {"agents/a.md": make_component(**fields)} | SERVER)
    assert read_frontmatter(output, "agents/a.md")["tools"] == tools


@pytest.mark.parametrize("target", ["gemini", "copilot", "antigravity"])
def test_denial_becomes_allow_list(render_files, target):
    output, _ = render_files(target, {"agents/a.md": make_component(disallowedTools="Write, Edit")})
    listed, names = set(read_frontmatter(output, "agents/a.md")["tools"]), load_adapter(target).tools
    assert listed >= {*names["Read"], *names["Bash"]}
    assert not listed & {*names["Write"], *names["Edit"]}


def test_install_drops_permissive_permission_mode(render_files):
    output, _ = render_files("claude", {"agents/a.md": make_component(permissionMode="bypassPermissions")}, PROJECT)
    assert "permissionMode" not in read_frontmatter(output, "agents/a.md")


@pytest.mark.parametrize(
    ("install_context", "name"), [(InstallContext(), "mcp__plugin_demo_my_lab__test"), (PROJECT, "mcp__my_lab__test")]
)
@pytest.mark.parametrize("source_text", ["mcp__plugin_demo_my_lab__test", "mcp__my_lab__test"])
def test_claude_resolves_mcp_tool_prefix(render_files, install_context, name, source_text):
    output, _ = render_files("claude", {"agents/a.md": make_component(tools=source_text)} | SERVER, install_context)
    assert read_frontmatter(output, "agents/a.md")["tools"] == [name]


def test_models_are_mapped_or_inherited_and_reported_once(render_files):
    agents = {
        f"agents/{name}.md": make_component(model=model)
        for name, model in zip("abc", ["opus", "haiku", "haiku"], strict=True)
    }
    output, report = render_files("gemini", agents, manifest="models: {gemini: {opus: gemini-9}}")
    assert [read_frontmatter(output, f"agents/{name}.md").get("model") for name in "abc"] == ["gemini-9", None, None]
    assert [finding.subject for finding in report.findings] == ["model haiku"]


def test_targets_and_overrides_apply(render_files):
    files = {
        "skills/only/SKILL.md": make_component(targets=["cursor"]),
        "skills/only/data.txt": "x",
        "agents/a.md": make_component(maxTurns=3, overrides={"gemini": {"temperature": 0.5, "max_turns": None}}),
    }
    output, _ = render_files("gemini", files)
    assert not any(path.startswith("skills/") for path in output.files)
    expected = {"name": "a", "description": "Works.", "timeout_mins": 1440, "temperature": 0.5}
    assert read_frontmatter(output, "agents/a.md") == expected


@pytest.mark.parametrize("target", list_target_names())
def test_ordinary_body_is_unchanged(render_files, target):
    body = "Pay $5 or $1,500.\n```sh\nawk '{print $1}' # {{ x }} {% y %} \\n \"\"\" '''\n```\n"
    body += "---\nUse `!x` and `x`, a@b.md.\n"
    output, _ = render_files(target, {"skills/s/SKILL.md": make_component(body)})
    assert read_text(output, "s/SKILL.md").endswith(f"---\n{body}")


@pytest.mark.parametrize(
    ("body", "prompt"),
    [
        ("Fix $ARGUMENTS.", "Fix {{args}}."),
        ("Hi!$ARGUMENTS @$ARGUMENTS", "Hi!\u200b{{args}} @\u200b{{args}}"),
        ("pkg@{1} !{x} {{args}}", "pkg@\u200b{1} !\u200b{x} {\u200b{args}}"),
        ("Now: !`date`", "Now: !{date}"),
        ('!`grep "$ARGUMENTS" f`', '(run `grep "{{args}}" f` for this)'),
        ("!`echo }`", "(run `echo }` for this)"),
        ("See @docs/a.md, \\$1", "See @{docs/a.md}, $1"),
    ],
)
def test_gemini_command_translates_tokens(render_files, body, prompt):
    output, _ = render_files("gemini", {"commands/git/c.md": make_component(body)})
    assert tomllib.loads(read_text(output, "commands/git/c.toml"))["prompt"] == prompt


def test_command_does_not_overwrite_skill_of_same_name(render_files):
    output, _ = render_files(
        "codex", {"commands/x.md": make_component("Command.\n"), "skills/x/SKILL.md": make_component("Skill.\n")}
    )
    assert read_text(output, "skills/x/SKILL.md").endswith("Skill.\n")
    assert read_text(output, "skills/x-command/SKILL.md").endswith("Command.\n")
    assert not any(path.endswith("openai.yaml") for path in output.files)


def test_gemini_command_has_precedence_over_skill_of_same_name(render_files):
    output, _ = render_files("gemini", {"commands/x.md": make_component(), "skills/x/SKILL.md": make_component()})
    assert read_frontmatter(output, "skills/x/SKILL.md")["name"] == "x-skill"
    assert "commands/x.toml" in output.files


def test_install_renames_command_with_builtin_name(render_files):
    output, _ = render_files("gemini", {"commands/resume.md": make_component()}, PROJECT)
    assert ".gemini/commands/demo-resume.toml" in output.files


@pytest.mark.parametrize(
    ("target", "paths", "expected_names"),
    [
        ("gemini", ["commands/resume.md", "commands/demo-resume.md"], ["demo-resume-command", "demo-resume"]),
        ("copilot", ["commands/plan.md", "skills/demo-plan/SKILL.md"], ["demo-plan-command", "demo-plan"]),
        ("opencode", ["agents/build.md", "agents/demo-build.md"], ["demo-build-agent", "demo-build"]),
    ],
)
def test_prefixed_name_avoids_other_names_of_plugin(render_files, target, paths, expected_names):
    output, report = render_files(target, dict.fromkeys(paths, make_component()), PROJECT)
    assert not report.failed()
    assert sorted(output.names.values()) == sorted(expected_names)


def test_prefix_for_reserved_name_avoids_other_names_of_plugin(render_files):
    files = dict.fromkeys(["skills/pdf/SKILL.md", "skills/demo-pdf/SKILL.md"], make_component())
    output, _ = render_files("codex", files, replace(PROJECT, reserved_names=frozenset([(Kind.SKILL, "pdf")])))
    assert output.names == {(Kind.SKILL, "pdf"): "demo-pdf-skill", (Kind.SKILL, "demo-pdf"): "demo-pdf"}


@pytest.mark.parametrize("fields", [{"tools": "Read, Bash(git status:*)"}, {"tools": "Read", "memory": "user"}])
def test_restriction_that_claude_ignores_is_warning(render_files, fields):
    _, report = render_files("claude", {"agents/a.md": make_component(**fields)})
    assert [finding.rule.id for finding in report.findings] == ["lost-restriction"]


@pytest.mark.parametrize("target", list_target_names())
def test_unknown_key_accepts_any_value(render_files, target):
    files = {
        "skills/s/SKILL.md": make_component(tools=[1]),
        "agents/a.md": make_component(agent=1, **{"allowed-tools": 1}),
    }
    output, _ = render_files(target, files, PROJECT)
    assert read_frontmatter(output, "s/SKILL.md")["tools"] == [1]


@pytest.mark.parametrize(
    "install_context",
    [InstallContext(), InstallContext(InstallMethod.PROJECT, reserved_names=frozenset({(Kind.SKILL, "b")}))],
)
@pytest.mark.parametrize("target", list_target_names())
def test_relative_links_resolve(render_files, target, install_context):
    files = {
        "skills/a/SKILL.md": make_component("[b](../b/notes.txt), `../../scripts/x.sh`.\n"),
        "skills/a/deep/more.md": "[x](../../../scripts/x.sh) [b](../../b/notes.txt)\n",
        "skills/b/SKILL.md": make_component(),
        "skills/b/notes.txt": "notes",
        "scripts/x.sh": "x",
    }
    output, _ = render_files(target, files, install_context)
    markdown_paths = [path for path in output.files if path.endswith(("a/SKILL.md", "a/deep/more.md"))]
    for markdown_path in markdown_paths:
        links = re.findall(r"\.\./[\w./-]*\w", output.files[markdown_path].data.decode())
        found = {output.files[posixpath.normpath(f"{posixpath.dirname(markdown_path)}/{link}")].data for link in links}
        assert found == {b"notes", b"x"}
    assert len(markdown_paths) >= 2


@pytest.mark.parametrize(("target", "path"), [("gemini", "GEMINI.md"), ("codex", "skills/s/references/SKILL.md")])
def test_support_file_at_reserved_path_is_renamed(render_files, target, path):
    output, report = render_files(
        target, {path: "plain", "skills/s/SKILL.md": make_component()}, manifest=f"include: [{path}]"
    )
    assert path not in output.files
    assert output.files[f"{path}.orig"].data == b"plain"
    assert f"file {path}" in [finding.subject for finding in report.findings]


def test_gitignore_that_matches_output_is_renamed(render_files):
    output, _ = render_files(
        "codex",
        {".gitignore": "*.toml\n", "sample/.gitignore": "*.log\n", "agents/a.md": make_component()},
        manifest="include: [.gitignore]",
    )
    assert {path for path in output.files if "gitignore" in path} == {".gitignore.orig", "sample/.gitignore"}


@pytest.mark.parametrize("target", NON_CLAUDE_TARGETS)
def test_lost_skill_restriction_is_warning(render_files, target):
    _, report = render_files(target, {"skills/s/SKILL.md": make_component(**{"disallowed-tools": "Bash"})})
    assert [finding.subject for finding in report.findings if finding.rule.severity is Severity.WARNING] == ["skill s"]


@pytest.mark.parametrize("target", SERVER_TARGETS)
def test_variable_value_is_never_written(render_files, target, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2hunter2")
    mcp = {
        "a": {"command": "x", "args": ["${TOKEN}"], "env": {"K": "${TOKEN}"}},
        "b": {"url": "https://example.com", "headers": {"Authorization": "Bearer ${TOKEN}"}},
    }
    output, _ = render_files(target, {"mcp.yaml": json.dumps(mcp)})
    content = b"".join(file.data for file in output.files.values())
    assert b"hunter2" not in content
    assert content.count(b"TOKEN") >= 2 + (output.fates[Kind.SERVER, "b"] is not SupportLevel.DROPPED)


def test_shell_wrapper_preserves_server_arguments(render_files, tmp_path):
    special_text = "a b'\"; $(touch pwned) `x` \\"
    args = ["${CLAUDE_PLUGIN_ROOT}/show.sh", special_text, f"{special_text}${{VALUE}}", "${UNSET:-$(x) y}"]
    files = {"mcp.yaml": json.dumps({"s": {"command": "sh", "args": args, "env": {"RENAMED": "${VALUE}"}}})}
    output, _ = render_files("codex", files | {"show.sh": 'printf "%s\\n" "$@" "$RENAMED"\n'}, PROJECT)
    project = write_tree(
        tmp_path / "my (project)", {path: file.data for path, file in output.files.items()} | {"sub/x": ""}
    )
    server = output.entries[0].value
    assert server["env_vars"] == ["VALUE", "UNSET"]
    env = {"PATH": os.environ["PATH"], "VALUE": special_text}
    process = subprocess.run(
        [server["command"], *server["args"]], cwd=project / "sub", env=env, capture_output=True, text=True
    )
    assert process.stdout.splitlines() == [special_text, special_text * 2, "$(x) y", special_text]


@pytest.mark.parametrize("path", ["skills/s/SKILL.md", "commands/s.md"])
def test_opencode_body_has_no_inline_shell(render_files, path):
    output, _ = render_files(
        "opencode", {path: make_component("Use `println!` or rm x, not `y`. Then !`echo hi!` and `z`.\n")}
    )
    assert "!`" not in read_text(output, path)
    assert read_text(output, path).replace("\u200b", "").count("`println!` or rm x") == 1


@pytest.mark.parametrize(
    ("target", "source_text", "name"),
    [
        ("copilot", "_base", "base"),
        ("copilot", "Über", "ber-72d3abb6"),
        ("copilot", "Kit.run", "Kit.run"),
        ("cursor", "日本語", "x-a80b52e5"),
        ("codex", "sample.run", "sample-run"),
        ("opencode", "日本語", "日本語"),
    ],
)
def test_skill_name_uses_client_charset(render_files, target, source_text, name):
    output, _ = render_files(
        target, {f"skills/{source_text}/SKILL.md": make_component(**{"disable-model-invocation": True})}
    )
    assert read_frontmatter(output, "/SKILL.md")["name"] == name


def test_converted_skill_name_yields_to_unchanged_name(render_files):
    output, _ = render_files("copilot", {f"skills/{name}/SKILL.md": make_component() for name in ("_a", "a")})
    assert [read_frontmatter(output, f"/{name}/SKILL.md")["name"] for name in ("_a", "a")] == ["a-skill", "a"]


@pytest.mark.parametrize(
    ("target", "source", "fields", "install_context", "path"),
    [
        ("codex", "commands/sample.run.md", {}, InstallContext(), "skills/sample-run/SKILL.md"),
        ("gemini", "commands/git/Über.md", {}, InstallContext(), "commands/git/ber-72d3abb6.toml"),
        ("claude", "commands/git/a b.md", {}, PROJECT, ".claude/commands/git/a-b.md"),
        ("claude", "agents/a.md", {"name": "-UI lead?"}, PROJECT, ".claude/agents/UI-lead-.md"),
    ],
)
def test_component_path_uses_invocable_name(render_files, target, source, fields, install_context, path):
    assert path in render_files(target, {source: make_component(**fields)}, install_context)[0].files


def test_description_is_truncated_in_utf16_units(render_files):
    output, _ = render_files("copilot", {"skills/s/SKILL.md": make_component().replace("Works.", "a" + "🌱" * 600)})
    assert read_frontmatter(output, "s/SKILL.md")["description"] == "a" + "🌱" * 511


def test_globs_match_same_files_as_in_claude_code(render_files):
    paths = ["*.py", "/src/a.py", "./lib/*.js", "docs/", "src/api", ".github", "docs/v1.0"]
    output, _ = render_files("copilot", {"rules/r.md": make_component(paths=paths)})
    globs = ["**/*.py", "src/a.py", "src/a.py/**", "lib/*.js", "**/docs/**", "src/api", "src/api/**"]
    globs += ["**/.github", "**/.github/**", "docs/v1.0", "docs/v1.0/**"]
    assert read_frontmatter(output, "r.mdc")["globs"] == globs


@pytest.mark.parametrize("target", [target for target in SERVER_TARGETS if target != "claude"])
def test_server_data_directory_is_under_home(render_files, target):
    output, _ = render_files(target, {"mcp.yaml": "s: {command: x, args: ['${CLAUDE_PLUGIN_DATA}/db']}\n"}, PROJECT)
    # test_server_launcher.py checks the directory that `data=demo` selects.
    pattern = r"(?s)data=demo.*\{portkit:CLAUDE_PLUGIN_DATA\}/db|HOME\}/\.portkit/data/demo/db"
    assert re.search(pattern, str((output.entries, output.files)))


def test_gemini_native_hook_timeout_is_in_milliseconds(render_files):
    hooks = "BeforeModel: [{hooks: [{type: command, command: x, timeout: 1.5, protocol: gemini}]}]\n"
    output, _ = render_files("gemini", {"hooks.yaml": hooks})
    assert json.loads(read_text(output, "hooks/hooks.json"))["hooks"]["BeforeModel"][0]["hooks"][0]["timeout"] == 1500


def test_toml_omits_nulls(render_files):
    overrides = {"codex": {"features": {"gone": None, "kept": [1, None]}}}
    files = {"agents/a.md": make_component(overrides=overrides)}
    files["mcp.yaml"] = json.dumps({"s": {"command": "x", "overrides": overrides}})
    output, _ = render_files("codex", files, PROJECT)
    assert (
        tomllib.loads(read_text(output, "a.toml"))["features"] == output.entries[0].value["features"] == {"kept": [1]}
    )


@pytest.mark.parametrize(("target", "start"), [("copilot", "Fix $0.\n"), ("opencode", "Fix $\u200b0.\n")])
def test_placeholder_note_is_not_expanded_by_client(render_files, target, start):
    output, _ = render_files(target, {"skills/s/SKILL.md": make_component("Fix $0.\n", **{"argument-hint": "file"})})
    body = read_text(output, "SKILL.md").split("---\n")[2]
    assert body.startswith(start)
    assert "$0" not in body.removeprefix(start)


@pytest.mark.parametrize(("permission", "rules"), [({"webfetch": "allow"}, ["lost-restriction"]), ({"*": "ask"}, [])])
def test_permission_override_that_denies_less_is_warning(render_files, permission, rules):
    agent = make_component(tools="Read", overrides={"opencode": {"permission": permission}})
    assert [finding.rule.id for finding in render_files("opencode", {"agents/a.md": agent})[1].findings] == rules


@pytest.mark.parametrize(
    ("target", "install_context"),
    [
        pytest.param(target, context, id=f"{target}-{context.install_method}")
        for target in AGENT_TARGETS
        for context in (InstallContext(), PROJECT)
        if load_adapter(target).install_methods[context.install_method].agents
    ],
)
def test_agent_uses_overridden_name(render_files, target, install_context):
    agent = make_component(name="scout", tools="Read", overrides={target: {"name": "ranger"}})
    output, report = render_files(target, {"agents/scout.md": agent}, install_context)
    directory = load_adapter(target).install_methods[install_context.install_method].agents.rpartition("/")[2]
    (path,) = [path for path in output.files if f"/{directory}/" in f"/{path}" and not path.startswith(".portkit/")]
    assert output.names[Kind.AGENT, "scout"] == "ranger"
    assert "ranger" in path + output.files[path].data.decode()
    assert "scout" not in output.files[path].data.decode()
    assert "renamed" not in [finding.rule.id for finding in report.findings]


def test_renamed_codex_agent_keeps_tool_restriction(render_files):
    output, _ = render_files(
        "codex", {"agents/scout.md": make_component(tools="Read", overrides={"codex": {"name": "Ranger"}})}
    )
    config = json.loads(read_text(output, "codex.json"))
    native_name = tomllib.loads(read_text(output, ".toml"))["name"]
    assert config["limits"][config["agents"][native_name]]["allowed"] == ["Read"]


def test_renamed_plugin_is_in_mcp_tool_names(render_files):
    files = SERVER | {"agents/scout.md": make_component(disallowedTools="mcp__plugin_demo_my_lab__burn")}
    output, _ = render_files("claude", files, manifest="overrides: {claude: {name: ranch}}\n")
    assert "mcp__plugin_ranch_my_lab__burn" in read_frontmatter(output, "scout.md")["disallowedTools"]


def test_opencode_skill_keeps_and_reports_script_parameter(render_files):
    output, report = render_files("opencode", {"skills/cut/SKILL.md": make_component("Run `awk '{print $1}'`.\n")})
    assert "{print $1}" in read_text(output, "SKILL.md")
    assert ["`$1`" in finding.text for finding in report.findings] == [True]


def test_claude_bundle_references_follow_rename(render_files):
    files = {
        "agents/scout.md": make_component(overrides={"claude": {"name": "ranger"}}),
        "agents/boss.md": make_component(tools=["Agent(scout, demo:scout, Explore)"], skills=["demo:dig"]),
        "skills/dig/SKILL.md": make_component(agent="demo:scout"),
        "hooks.yaml": "SubagentStop: [{matcher: 'demo:scout', hooks: [{command: 'true'}]}]\n"
        "PreToolUse: [{matcher: Agent, hooks: [{command: 'true', if: 'Agent(demo:scout)'}]}]\n",
    }
    output, _ = render_files("claude", files, manifest="overrides: {claude: {name: ranch}}\n")
    boss = read_frontmatter(output, "boss.md")
    assert (boss["tools"], boss["skills"]) == (["Agent(ranger, ranch:ranger, Explore)"], ["ranch:dig"])
    assert read_frontmatter(output, "SKILL.md")["agent"] == "ranch:ranger"
    hooks = json.loads(read_text(output, "hooks.json"))["hooks"]
    assert hooks["SubagentStop"][0]["matcher"] == "ranch:ranger"
    assert hooks["PreToolUse"][0]["hooks"][0]["if"] == "Agent(ranch:ranger)"


@pytest.mark.parametrize("matcher", ["^demo:scout$", "demo:(scout|nobody)", "demo:sc", "demo:scout|Explore"])
@pytest.mark.parametrize(
    ("install_context", "prefix"), [(InstallContext(), "demo:"), (PROJECT, "")], ids=["bundle", "project"]
)
def test_matcher_selects_same_agent_after_rename(render_files, matcher, install_context, prefix):
    files = {
        "agents/scout.md": make_component(overrides={"claude": {"name": "ranger"}}),
        "agents/boss.md": make_component(),
        "hooks.yaml": f"SubagentStop: [{{matcher: '{matcher}', hooks: [{{command: 'true'}}]}}]\n",
    }
    output, _ = render_files("claude", files, install_context)
    hooks = (
        json.loads(read_text(output, "hooks.json"))["hooks"] if prefix else {"SubagentStop": [output.entries[0].value]}
    )
    native_matcher = hooks["SubagentStop"][0]["matcher"]
    assert [name for name in ("ranger", "boss") if matches_name(native_matcher, prefix + name)] == ["ranger"]


@pytest.mark.parametrize("install_context", [InstallContext(), PROJECT], ids=["bundle", "project"])
@pytest.mark.parametrize(
    "fields",
    [
        {"tools": []},
        {"tools": "Read, Grep, WebFetch"},
        {"tools": "Read, Bash, Write"},
        {"tools": "Read, mcp__my_lab__test"},
        {"disallowedTools": "Bash, mcp__my_lab"},
    ],
)
def test_opencode_agent_permission_has_only_denials(render_files, fields, install_context):
    output, _ = render_files("opencode", {"agents/a.md": make_component(**fields)} | SERVER, install_context)
    rules = read_frontmatter(output, "agents/a.md")["permission"].values()
    assert {action for rule in rules for action in (rule.values() if isinstance(rule, dict) else [rule])} == {"deny"}


def test_attachment_is_translated_only_outside_code_blocks(render_files):
    output, _ = render_files("gemini", {"commands/c.md": make_component("@a.md\n```\n@b.md @c.md\n```\n@d.md\n")})
    assert tomllib.loads(read_text(output, "c.toml"))["prompt"] == "@{a.md}\n```\n@b.md @c.md\n```\n@{d.md}\n"


def test_token_search_equals_the_regular_expression():
    generator = random.Random(1)
    pieces = ["$", "$1", "ARGUMENTS", "\\", "!", "`", "```", "\n", " ", "@", "a.md", "${CLAUDE_SKILL_DIR}", "😀"]
    for _ in range(5000):
        body = "".join(generator.choices(pieces, k=12))
        tokens = find_invocation_tokens(Component(Kind.SKILL, "s", Fields({}), "skills/s/SKILL.md", body))
        assert [token.span() for token in tokens] == [token.span() for token in INVOCATION_TOKEN.finditer(body)]
