"""Commands, skills and the shell environment in real clients: one session, which starts with a typed command."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from clients.required import require_clients
from portkit import api
from portkit.adapters import InstallMethod, load_adapter
from portkit.findings import Report
from portkit.install.operations import install_plugins
from portkit.install.root import InstallRoot
from portkit.model import Kind
from portkit.verify.actions import LoadSkill, Shell, Write
from portkit.verify.drivers import DRIVERS, kimi
from portkit.verify.drivers.base import LaunchSpec
from portkit.verify.scratch import Scratch, Session
from render.helpers import make_component
from support import write_tree

pytestmark = pytest.mark.client

CLIENTS = ["codex", "copilot", "gemini", "opencode"]
ARGUMENTS = "rye b;c"


def make_hooks(event, command, matcher=""):
    return {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}


PLUGIN = {
    "plugin.yaml": "name: bakery\nversion: 1.0.0\n"
    "userConfig: {oven: {type: string, title: Oven, description: The oven., default: north}}\n",
    "hooks.yaml": json.dumps(
        make_hooks("UserPromptSubmit", 'cat > "$CLAUDE_PROJECT_DIR/prompt.json"')
        | make_hooks("SessionStart", 'echo "export FLOUR=spelt$((6 * 7))" >> "$CLAUDE_ENV_FILE"')
    ),
    "commands/order.md": make_component(
        "Bake $0 in the ${user_config.oven} oven.\nShell: !`printf '%s+' $ARGUMENTS`\n",
        **{"allowed-tools": "Bash(printf:*)"},
    ),
    "commands/notes.md": make_component("NOTES-BODY\n"),
    "skills/freeze/SKILL.md": make_component(hooks=make_hooks("PreToolUse", "echo FROZEN >&2; exit 2", "Write")),
    "skills/close.up/SKILL.md": make_component(
        "CLOSE-BODY\n", description="CLOSE-TEXT", **{"disable-model-invocation": True}
    ),
    "skills/lint/SKILL.md": make_component('sh "${CLAUDE_SKILL_DIR}/lint.sh"\n'),
    "skills/lint/lint.sh": "echo LINT-$((6 * 7))\n",
    "output-styles/terse.md": make_component("STYLE-BODY\n", **{"force-for-plugin": True}),
    "bin/weigh": "#!/bin/sh\necho WEIGHT-$((6 * 7))\n",
}


class Scenario(NamedTuple):
    client: str
    scratch: Scratch
    prefix: str
    session: Session
    steps: dict


def install_plugin(scratch, client, install_method, files):
    """Return the prefix of the names in the client."""
    source = write_tree(scratch.root / "source", files)
    for path in source.glob("bin/*"):
        path.chmod(0o755)
    scratch.commit_project()
    if install_method is not InstallMethod.BUNDLE:
        root = InstallRoot(install_method, scratch.project, scratch.home)
        install_plugins(root, api.load(source)[0].plugins, [client], Report())
        return ""
    assert api.build(source, targets=[client], out=scratch.root / "dist").written
    scratch.add_bundle(client, scratch.root / "dist" / client, "bakery")
    return "bakery:" if client in ("codex", "copilot") else ""


def create_load_action(scratch, name):
    """A client without a skill tool reads the file."""
    paths = (path for path in scratch.root.rglob(f"skills/{name}/SKILL.md") if "/.codex/" in str(path))
    return LoadSkill(name, str(next(paths, "")))


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(
            (client, method),
            id=f"{client}-{method}",
            marks=[] if method is InstallMethod.PROJECT else pytest.mark.extended,
        )
        for client in CLIENTS
        for method in InstallMethod
    ],
)
def scenario(request):
    client, install_method = request.param
    require_clients(client)
    with Scratch() as scratch:
        write_tree(scratch.project, {"sub/a.txt": ""})
        prefix = install_plugin(scratch, client, install_method, PLUGIN)
        has_copy = load_adapter(client).install_methods[install_method].components[Kind.COMMAND].skill_copy
        skills = scratch.project.glob("*/skills/lint/SKILL.md")
        lint_command = next((path.read_text().splitlines()[-1] for path in skills), "true")
        actions = {
            "environment": Shell("printenv FLOUR"),
            "bin": Shell("weigh"),
            "command": create_load_action(scratch, "notes-command" if has_copy else "notes"),
            "write before": Write("before.txt"),
            "skill": create_load_action(scratch, "freeze"),
            "write after": Write("after.txt"),
            "script": Shell(f"cd sub && {lint_command}"),
        }
        launch = DRIVERS[client].build_command_launch(f"{prefix}order", ARGUMENTS)
        session = scratch.start_client(client, launch, tuple(actions.values()))
        steps = dict(zip(actions, session.steps, strict=True))
        yield Scenario(client, scratch, prefix, session, steps if lint_command != "true" else steps | {"script": None})


def test_positional_arguments_and_option_defaults_are_substituted(scenario):
    assert "Bake rye in the north oven." in scenario.session.first_request


def test_inline_shell_runs_with_quoted_arguments(scenario):
    assert "Shell: rye+b;c+" in scenario.session.first_request.text


def test_prompt_hook_receives_the_typed_command(scenario):
    assert json.loads((scenario.scratch.project / "prompt.json").read_text())["prompt"] == f"/bakery:order {ARGUMENTS}"


def test_model_invokes_a_command(scenario):
    assert "notes" in scenario.session.first_request
    assert "NOTES-BODY" not in scenario.session.first_request
    assert "NOTES-BODY" in scenario.steps["command"].after


def test_user_only_skill_is_not_listed(scenario):
    assert "freeze" in scenario.session.first_request
    assert not any(text in scenario.session.first_request.text for text in ("CLOSE-TEXT", "close.up", "close-up"))


def test_skill_hook_is_active_after_invocation(scenario):
    assert scenario.steps["write before"].wrote_file
    assert scenario.steps["write after"].received_text("FROZEN")
    assert not (scenario.scratch.project / "after.txt").exists()


def test_forced_output_style_is_sent(scenario):
    assert scenario.session.first_request.count("STYLE-BODY") == 1


def test_env_file_reaches_the_shell_but_not_the_model(scenario):
    assert "spelt42" in scenario.steps["environment"].result
    assert scenario.steps["bin"].after.count("spelt42") == 1


def test_bin_directory_is_on_the_path(scenario):
    assert "WEIGHT-42" in scenario.steps["bin"].result


def test_script_path_holds_in_a_subdirectory(scenario):
    if not scenario.steps["script"]:
        pytest.skip("only a project install has relative paths")
    assert "LINT-42" in scenario.steps["script"].result


@pytest.mark.extended
def test_user_starts_a_user_only_skill_with_a_dotted_name(scenario):
    name = "close-up" if scenario.client == "codex" else "close.up"
    assert scenario.scratch.invoke_command(scenario.client, scenario.prefix + name, "now").has_sent_text("CLOSE-BODY")


SKILL_PLUGIN = {
    "plugin.yaml": "name: bakery\nversion: 1.0.0\n",
    "skills/knead/SKILL.md": make_component("KNEAD-BODY\n\nKnead $ARGUMENTS well.\n"),
}


@pytest.mark.extended
@pytest.mark.parametrize("install_method", InstallMethod)
@pytest.mark.parametrize("client", CLIENTS)
def test_skill_gets_typed_arguments_and_loads_for_the_model(client, install_method):
    require_clients(client)
    with Scratch() as scratch:
        prefix = install_plugin(scratch, client, install_method, SKILL_PLUGIN)
        launch = DRIVERS[client].build_command_launch(f"{prefix}knead", ARGUMENTS)
        assert f"Knead {ARGUMENTS} well." in scratch.start_client(client, launch).first_request
        launch = DRIVERS[client].build_prompt_launch("Go.")
        session = scratch.start_client(client, launch, (create_load_action(scratch, "knead"),))
    assert "KNEAD-BODY" not in session.first_request
    assert "Knead $ARGUMENTS well." in session.steps[0].after


@pytest.mark.extended
@pytest.mark.parametrize(("install_method", "command"), [("project", "/knead"), ("bundle", "/bakery:knead")])
def test_skill_gets_typed_arguments_in_interactive_gemini(install_method, command):
    require_clients("gemini")
    pasted_line = f"\x1b[200~{command} {ARGUMENTS}\x1b[201~"
    steps = [("Do you trust the following folders", "\r"), ("Type your message", pasted_line), ("", "\r")]
    script = Path(kimi.__file__).with_name("keystrokes.py").read_text("utf-8")
    argv = [sys.executable, "-I", "-c", script, json.dumps(steps), "gemini", "--approval-mode=yolo"]
    with Scratch() as scratch:
        install_plugin(scratch, "gemini", InstallMethod(install_method), SKILL_PLUGIN)
        request = scratch.start_client("gemini", LaunchSpec(argv, use_terminal=True)).first_request
    assert f"Knead {ARGUMENTS} well." in request
    assert request.count("KNEAD-BODY") == 1
    assert "Load it now" not in request


@pytest.mark.extended
def test_forked_command_runs_in_its_agent_in_opencode():
    require_clients("opencode")
    files = {
        "plugin.yaml": "name: bakery\n",
        "agents/scout.md": make_component("SCOUT-PROMPT\n", tools="Read"),
        "commands/survey.md": make_component("SURVEY-BODY\n", context="fork", agent="scout"),
    }
    with Scratch() as scratch:
        install_plugin(scratch, "opencode", InstallMethod.PROJECT, files)
        request = scratch.invoke_command("opencode", "survey").first_request
    assert "SCOUT-PROMPT" in request
    assert "SURVEY-BODY" in request


@pytest.mark.extended
def test_exclamation_mark_in_an_argument_runs_no_shell_in_opencode():
    require_clients("opencode")
    files = SKILL_PLUGIN | {"skills/knead/SKILL.md": make_component("Task: `$ARGUMENTS`\ntouch ran\nThen `make`.\n")}
    with Scratch() as scratch:
        install_plugin(scratch, "opencode", InstallMethod.PROJECT, files)
        assert "Task: `fix it!" in scratch.invoke_command("opencode", "knead", "fix it!").first_request
        assert not (scratch.project / "ran").exists()


@pytest.mark.extended
def test_typed_inline_shell_runs_no_more_than_in_a_native_command_of_opencode():
    """OpenCode runs it itself, before any plugin hook and despite the user's rules."""
    require_clients("opencode")
    body = "Read CLAUDE.md for $ARGUMENTS\n"
    files = SKILL_PLUGIN | dict.fromkeys(("skills/knead/SKILL.md", "commands/order.md"), make_component(body))
    with Scratch() as scratch:
        native_files = {".opencode/commands/native.md": body, "opencode.json": '{"permission": {"bash": "deny"}}'}
        write_tree(scratch.project, native_files)
        install_plugin(scratch, "opencode", InstallMethod.PROJECT, files)
        for name in ("native", "order", "knead"):
            scratch.invoke_command("opencode", name, f"!`echo closed >>{name}` and `save!` echo open >>{name};")
            assert (scratch.project / name).read_text() == "closed\n"


@pytest.mark.extended
def test_prompt_hook_gets_the_arguments_of_a_skill_that_copilot_and_opencode_load():
    require_clients("copilot")
    with Scratch() as scratch:
        source = write_tree(scratch.root / "source", SKILL_PLUGIN | {"hooks.yaml": PLUGIN["hooks.yaml"]})
        scratch.commit_project()
        root = InstallRoot(InstallMethod.PROJECT, scratch.project, scratch.home)
        install_plugins(root, api.load(source)[0].plugins, ["codex", "copilot", "opencode"], Report())
        assert f"Knead {ARGUMENTS} well." in scratch.invoke_command("copilot", "knead", ARGUMENTS).first_request
        assert json.loads((scratch.project / "prompt.json").read_text())["prompt"] == f"/bakery:knead {ARGUMENTS}"


DENY_RULES = {
    "codex": {".codex/rules/default.rules": 'prefix_rule(pattern=["touch"], decision="forbidden")\n'},
    "gemini": {
        ".gemini/policies/user.toml": '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\n'
        'decision = "deny"\npriority = 900\n'
    },
    "opencode": {".config/opencode/opencode.json": '{"permission": {"bash": {"touch *": "deny"}}}'},
}


@pytest.mark.extended
@pytest.mark.parametrize("client", DENY_RULES)
def test_users_deny_rule_holds_for_inline_shell_and_prefixed_commands(client):
    require_clients(client)
    command = make_component("!`touch $0`\n", **{"allowed-tools": "Bash(touch:*)"})
    with Scratch() as scratch:
        write_tree(scratch.home, DENY_RULES[client])
        install_plugin(scratch, client, InstallMethod.PROJECT, PLUGIN | {"commands/order.md": command})
        launch = DRIVERS[client].build_command_launch("order", "inline")
        scratch.start_client(client, launch, (Shell("touch denied"), Shell("mkdir $FLOUR")))
        created = [name for name in ("inline", "denied", "spelt42") if (scratch.project / name).exists()]
    assert created == ["spelt42"]
