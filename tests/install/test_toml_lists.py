"""Clients that keep hooks or servers in a TOML array of tables, among the user's own."""

import json
import tomllib
from pathlib import Path

import pytest

from install.helpers import create_plugin_files, take_snapshot
from portkit import api
from portkit.adapters import InstallMethod
from portkit.clients import render_plugin
from portkit.findings import Report
from portkit.importing import import_source
from portkit.model import Kind
from portkit.render.output import InstallContext, SupportLevel
from support import write_tree

USER_FILES = {
    ".kimi-code/config.toml": '# Mine\n[[hooks]]\nevent = "Stop"\ncommand = "true"\n\n[models.a]\nmodel = "a"\n',
    ".vibe/hooks.toml": '[[hooks]]\r\nname = "mine"\r\ntype = "pre_tool"\r\nmatch = "bash"\r\ncommand = "true"',
    ".vibe/config.toml": '[[mcp_servers]]\nname = "lookup"\ntransport = "stdio"\n'
    'command = "run \'a b\'"\nargs = ["c"]\n',
}


def read_list(path, key):
    return tomllib.loads(path.read_text())[key]


def test_update_and_uninstall_keep_the_users_items(tmp_path, run):
    home = Path.home()
    write_tree(home, USER_FILES)
    original = take_snapshot(home)
    for version, script in (("1.0.0", "guard"), ("2.0.0", "check")):
        source = write_tree(tmp_path / version, create_plugin_files(version=version, script=script))
        run("install", "kimi", "vibe", "--scope", "user", "--from", source, "--yes")
        assert [hook["event"] for hook in read_list(home / ".kimi-code/config.toml", "hooks")] == ["Stop", "PreToolUse"]
        assert [hook["name"] for hook in read_list(home / ".vibe/hooks.toml", "hooks")] == ["mine", "sample-pre_tool-0"]
        # Two servers with one name would invalidate the whole file.
        servers = read_list(home / ".vibe/config.toml", "mcp_servers")
        assert [(server["name"], server["args"][-1]) for server in servers] == [
            ("lookup", "c"),
            ("sample-lookup", version),
        ]
    run("uninstall", "--scope", "user")
    assert take_snapshot(home) == original


def test_project_install_reports_hooks_that_need_user_scope(tmp_path):
    files = create_plugin_files() | {"permissions.yaml": 'deny: ["Bash(git push:*)"]\n'}
    (plugin,), report = api.load(write_tree(tmp_path, files))[0].plugins, Report()
    output = render_plugin(plugin, "kimi", report, InstallContext(InstallMethod.PROJECT))
    assert output.fates[Kind.HOOK, "PreToolUse guard.sh"] is SupportLevel.DROPPED
    assert {finding.kind for finding in report.findings if finding.rule.id == "lost-restriction"} == {"hook", "plugin"}
    assert not any(".portkit-bridge" in path for path in output.files)


@pytest.mark.parametrize(("command", "expected"), [("run", "run"), ("/my tools/run", ["/my tools/run"])])
def test_server_command_stays_one_word(tmp_path, command, expected):
    files = create_plugin_files() | {"mcp.yaml": json.dumps({"lookup": {"command": command}})}
    (plugin,) = api.load(write_tree(tmp_path, files))[0].plugins
    output = render_plugin(plugin, "vibe", Report(), InstallContext(InstallMethod.PROJECT))
    assert [entry.value["command"] for entry in output.entries if entry.keys == ("mcp_servers",)] == [expected]


def test_import_reads_the_lists_back(tmp_path):
    assert import_source(write_tree(tmp_path / "project", USER_FILES), tmp_path / "out", layout="vibe-project").written
    (plugin,) = api.load(tmp_path / "out")[0].plugins
    assert [(each.name, each.fields["command"], each.fields["args"]) for each in plugin.servers] == [
        ("lookup", "run", ["a b", "c"])
    ]
    output = render_plugin(plugin, "vibe", Report(), InstallContext(InstallMethod.PROJECT))
    hooks = [entry.value for entry in output.entries if entry.keys == ("hooks",)]
    assert hooks == tomllib.loads(USER_FILES[".vibe/hooks.toml"])["hooks"]


def test_import_reads_hooks_and_commands_from_a_manifest(tmp_path):
    manifest = {"name": "kit", "hooks": [{"event": "PreToolUse", "matcher": "Bash", "command": "sh ./guard.sh"}]}
    files = {"kimi.plugin.json": json.dumps(manifest | {"commands": "./typed"}), "guard.sh": "", "typed/go.md": "Go.\n"}
    (plugin,) = api.load(write_tree(tmp_path / "source", files))[0].plugins
    assert [command.name for command in plugin.get_components(Kind.COMMAND)] == ["go"]
    (hook,) = plugin.hooks
    assert (hook.event, hook.matcher, hook.protocol) == ("PreToolUse", "Bash", "kimi")
    assert hook.fields["command"] == 'sh "${CLAUDE_PLUGIN_ROOT}/guard.sh"'
