"""Who can start a command or skill in each client, where it runs, and which variables its body gets."""

import re
import subprocess
import tomllib

import pytest

from portkit import api
from portkit.adapters import InstallMethod
from portkit.model import Kind
from portkit.render.output import InstallContext, SupportLevel
from render.helpers import make_component, read_frontmatter, read_text
from support import write_tree

PROJECT = InstallContext(InstallMethod.PROJECT)
EXPANDING_TARGETS = ["codex", "copilot", "gemini", "opencode"]
USER_ONLY = {"disable-model-invocation": True}
SCOUT = {"agents/scout.md": make_component(tools="Read, Grep")}


def list_rules(report):
    return {finding.rule.id for finding in report.findings}


def has_bridge(output):
    return any(".portkit-bridge/" in path for path in output.files)


@pytest.mark.parametrize("target", EXPANDING_TARGETS)
@pytest.mark.parametrize("body", ["Do $ARGUMENTS.\n", "It costs $5.\n", "```sh\necho $1\n```\n"])
def test_plain_command_registers_no_hook(render_files, target, body):
    assert not has_bridge(render_files(target, {"commands/c.md": make_component(body)})[0])


@pytest.mark.parametrize("target", EXPANDING_TARGETS)
def test_skill_with_arguments_registers_a_hook_only_where_the_client_does_not_substitute(render_files, target):
    output, _ = render_files(target, {"skills/s/SKILL.md": make_component("Do $ARGUMENTS.\n")})
    assert "Do $ARGUMENTS." in read_text(output, "skills/s/SKILL.md")
    assert has_bridge(output) is (target in ("codex", "gemini"))


@pytest.mark.parametrize("target", EXPANDING_TARGETS)
def test_skill_that_the_user_cannot_type_registers_no_hook(render_files, target):
    skill = make_component("Do $ARGUMENTS.\n", **{"user-invocable": False})
    assert not has_bridge(render_files(target, {"skills/s/SKILL.md": skill})[0])


def test_escaped_arguments_token_differs_from_the_placeholder(render_files):
    output, _ = render_files("opencode", {"skills/s/SKILL.md": make_component("Do $ARGUMENTS, not \\$ARGUMENTS.\n")})
    assert "Do $ARGUMENTS, not $\u200bARGUMENTS." in read_text(output, "skills/s/SKILL.md")


def test_script_after_the_permitted_ones_is_a_loss(render_files):
    command = make_component("!`git log`\n!`ls`\n", **{"allowed-tools": "Bash(git log:*)"})
    output, report = render_files("codex", {"commands/c.md": command})
    assert output.fates[Kind.COMMAND, "c"] is SupportLevel.WEAKENED
    [loss] = [finding.text for finding in report.findings if "the model is asked" in finding.text]
    assert "stops before `ls`" in loss


@pytest.mark.parametrize("target", ["opencode", "kilo"])
@pytest.mark.parametrize("path", ["skills/s/SKILL.md", "commands/c.md"])
@pytest.mark.parametrize(
    "body",
    [
        "Task: `$ARGUMENTS`\ntouch x\nThen `make`.",
        "Diff: !`git diff $ARGUMENTS`, and !`ls`.",
        "Use `$ARGUMENTS` or $ARGUMENTS.",
        "Use $ARGUMENTS and $ARGUMENTS[1].",
        "Go!$ARGUMENTS`ls` now.",
        "Run `echo $1` and `ls`.",
    ],
)
def test_argument_forms_no_inline_shell_with_the_body(render_files, target, path, body):
    text = read_text(render_files(target, {path: make_component(body)}, PROJECT)[0], path)
    for arguments in ("fix it!", "`a` now!", ""):
        assert not re.search("!`[^`]+`", re.sub(r"\$(?:ARGUMENTS|\d+)", arguments, text))


@pytest.mark.parametrize(
    ("body", "expected"), [("Read `$ARGUMENTS`, then `a`.", True), ("Use $ARGUMENTS in `a`.", False)]
)
def test_separator_is_reported(render_files, body, expected):
    _, report = render_files("opencode", {"skills/s/SKILL.md": make_component(body)}, PROJECT)
    assert any("separator" in finding.text for finding in report.findings) == expected


OPEN_BODIES = [
    "Use WebSearch in CLAUDE.md.\nTask: $ARGUMENTS\ntouch x\n",
    "Run `make`, then read CLAUDE.md for $ARGUMENTS and $ARGUMENTS[1].\n",
    "Read CLAUDE.md for $ARGUMENTS[0].\n",
]


@pytest.mark.parametrize("target", ["opencode", "kilo"])
@pytest.mark.parametrize("path", ["skills/s/SKILL.md", "commands/c.md"])
@pytest.mark.parametrize("body", OPEN_BODIES)
def test_added_text_neither_closes_nor_repeats_the_inline_shell_of_an_argument(render_files, target, path, body):
    text = read_text(render_files(target, {path: make_component(body)}, PROJECT)[0], path)
    assert "AGENTS.md" in text
    for arguments, expected in ("why `save!` fails", []), ("!`date`", ["date"]):
        prompt, count = re.subn(r"\$(?:ARGUMENTS|\d+)", arguments, text)
        assert re.findall("!`([^`]+)`", prompt if count else text + arguments) == expected


@pytest.mark.parametrize("path", ["skills/s/SKILL.md", "commands/c.md"])
@pytest.mark.parametrize("body", OPEN_BODIES)
def test_import_removes_added_text_that_has_no_backticks(tmp_path, path, body):
    source = write_tree(tmp_path / "source", {"plugin.yaml": "name: demo\n", path: make_component(body)})
    api.build(source, targets=["opencode"], out=tmp_path / "dist")
    [plugin] = api.load(tmp_path / "dist/opencode/plugins/demo")[0].plugins
    assert [component.body for component in plugin.components] == [body]


@pytest.mark.parametrize("target", EXPANDING_TARGETS)
@pytest.mark.parametrize(
    ("allowed_tools", "level"), [("Bash(git log:*)", SupportLevel.EMULATED), ("Bash(ls:*)", SupportLevel.WEAKENED)]
)
def test_inline_shell_is_a_loss_only_outside_allowed_tools(render_files, target, allowed_tools, level):
    command = make_component("Log: !`git log $0`\n", **{"allowed-tools": allowed_tools})
    assert render_files(target, {"commands/c.md": command})[0].fates[Kind.COMMAND, "c"] is level


@pytest.mark.parametrize(
    "guard",
    [
        {"permissions.yaml": "deny: [Bash(git push:*)]"},
        {"hooks.yaml": "PreSkillShellCommand: [{hooks: [{command: x}]}]"},
    ],
)
def test_plugins_own_guard_disables_inline_shell(render_files, guard):
    command = make_component("!`git push`\n", **{"allowed-tools": "Bash"})
    assert (
        render_files("copilot", {"commands/c.md": command} | guard)[0].fates[Kind.COMMAND, "c"] is SupportLevel.WEAKENED
    )


@pytest.mark.parametrize("target", ["cursor", "gemini", "opencode"])
def test_only_a_command_that_the_model_may_start_gets_a_uniquely_named_skill(render_files, target):
    files = {f"commands/{name}.md": make_component(f"Run {name}.\n") for name in ("a/b", "a_b", "c")}
    files |= {"commands/d.md": make_component(**USER_ONLY), "skills/c-command/SKILL.md": make_component()}
    output, _ = render_files(target, files)
    names = {path.split("/")[1] for path in output.files if path.startswith("skills/")}
    assert names == {"a-b-command", "a-b-command-command", "c-command", "c-command-command"}
    assert read_text(output, "skills/c-command-command/SKILL.md").endswith("Run c.\n")


def test_user_only_skill_is_a_command_in_gemini(render_files):
    files = {"skills/s/SKILL.md": make_component("Use a.txt for $ARGUMENTS.\n", **USER_ONLY), "skills/s/a.txt": ""}
    output, report = render_files("gemini", files, PROJECT)
    assert "name" not in read_frontmatter(output, "skills/s/SKILL.md")
    prompt = tomllib.loads(read_text(output, "commands/s.toml"))["prompt"]
    assert prompt == "Base directory for this skill: .gemini/skills/s\n\nUse a.txt for {{args}}.\n"
    assert "lost-restriction" not in list_rules(report)


def test_fork_is_native_in_opencode_and_has_no_copy_that_escapes_the_agent(render_files):
    command = make_component(context="fork", agent="demo:scout")
    output, report = render_files("opencode", SCOUT | {"commands/c.md": command})
    assert read_frontmatter(output, "commands/c.md").items() >= {"agent": "scout", "subtask": True}.items()
    assert not any(path.startswith("skills/") for path in output.files)
    assert "lost-restriction" not in list_rules(report)


@pytest.mark.parametrize("target", [*EXPANDING_TARGETS, "cursor"])
@pytest.mark.parametrize(("agent", "is_lost"), [("scout", True), ("Plan", True), ("general-purpose", False)])
def test_fork_by_instruction_into_a_restricted_agent_is_a_lost_restriction(render_files, target, agent, is_lost):
    output, report = render_files(target, SCOUT | {"skills/s/SKILL.md": make_component(context="fork", agent=agent)})
    assert "---\nDelegate the task below" in read_text(output, "skills/s/SKILL.md")
    rules = {finding.rule.id for finding in report.findings if finding.name == "s"}
    assert ("lost-restriction" in rules) is is_lost
    assert output.fates[Kind.SKILL, "s"] is SupportLevel.WEAKENED


def test_only_the_default_of_a_public_option_is_substituted(render_files):
    option = "{type: string, title: T, description: D"
    defaults = {"a": ", default: north", "b": ", default: hidden, sensitive: true", "c": ""}
    manifest = "userConfig:\n" + "".join(f"  {key}: {option}{default}}}\n" for key, default in defaults.items())
    skill = make_component("${user_config.a} ${user_config.b} ${user_config.c}\n")
    output, _ = render_files("codex", {"skills/s/SKILL.md": skill}, manifest=manifest)
    assert read_text(output, "skills/s/SKILL.md").endswith("north ${user_config.b} ${user_config.c}\n")
    assert output.fates[Kind.SKILL, "s"] is SupportLevel.WEAKENED


@pytest.mark.parametrize(
    "command",
    ['sh "${CLAUDE_SKILL_DIR}/a.sh"', "sh -e ${CLAUDE_SKILL_DIR}/a.sh", 'sh "${CLAUDE_PLUGIN_ROOT}"/skills/s/a.sh'],
)
def test_script_path_holds_in_a_subdirectory(render_files, tmp_path, command):
    files = {
        "skills/s/SKILL.md": make_component(f"{command}\nRead ${{CLAUDE_SKILL_DIR}}/a.sh\n"),
        "skills/s/a.sh": "echo ok",
    }
    output, _ = render_files("codex", files, PROJECT)
    project = write_tree(
        tmp_path / "my project", {path: file.data for path, file in output.files.items()} | {"a/b": ""}
    )
    *_, command_line, prose = read_text(output, "skills/s/SKILL.md").splitlines()
    assert subprocess.check_output(["sh", "-c", command_line], cwd=project / "a") == b"ok\n"
    assert prose == "Read .portkit/plugins/demo/skills/s/a.sh"


def test_only_a_forced_output_style_is_emulated(render_files):
    styles = {
        "output-styles/a.md": make_component(),
        "output-styles/b.md": make_component(**{"force-for-plugin": True}),
    }
    output, _ = render_files("codex", SCOUT | styles)
    assert [output.fates[Kind.FILE, path] for path in styles] == [SupportLevel.DROPPED, SupportLevel.EMULATED]


@pytest.mark.parametrize("target", EXPANDING_TARGETS)
def test_import_restores_inline_shell_forks_and_user_only_skills(tmp_path, target):
    body = "Log of $0: !`git log $0`\n```!\ngit status\n```\n"
    files = {
        "plugin.yaml": "name: demo\nversion: 1.0.0\n",
        "commands/c.md": make_component(body, **{"allowed-tools": ["Bash(git:*)"]}),
        "skills/s/SKILL.md": make_component(context="fork", **USER_ONLY),
    }
    api.build(write_tree(tmp_path / "demo", files), targets=[target], out=tmp_path / "dist")
    (plugin,) = api.load(tmp_path / "dist" / target)[0].plugins
    components = {component.name: component for component in plugin.components}
    assert components.keys() == {"c", "s"}
    assert (components["c"].body, components["c"].fields["allowed-tools"]) == (body, ["Bash(git:*)"])
    assert components["s"].fields.data.items() >= ({"context": "fork"} | USER_ONLY).items()
    assert (components["s"].kind, components["s"].body) == (Kind.SKILL, "Work.\n")
