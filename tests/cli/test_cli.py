import json
import os
import signal
import subprocess
import sys
from functools import partial

import click
import pytest

from capabilities import BUNDLE_TARGETS
from portkit import __version__
from portkit.cli.common import TargetListType
from portkit.cli.main import COMMANDS
from portkit.cli.reporting import format_annotation, print_findings
from portkit.findings import DiagnosticRule, Finding, Location, Severity
from support import REPOSITORY, portkit, read_tree, write_tree

PORTKIT = [sys.executable, "-m", "portkit"]
GOLDEN_PLUGIN = REPOSITORY / "tests/fixtures/sample-plugin"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_contains_example(command):
    assert f"  portkit {command}" in portkit(command, "--help").stdout


def test_version_fast_path_matches_click_output():
    alone = subprocess.run([*PORTKIT, "--version"], capture_output=True, text=True, check=True)
    assert alone.stdout == portkit("--version").stdout == f"portkit {__version__}\n"


@pytest.mark.parametrize("command", ["build", "validate"])
def test_manifest_syntax_error_does_not_hide_other_errors(tmp_path, command):
    files = {
        "plugin.yaml": "name: [demo\nvariables: {crop: {default: rye}}\n",
        "agents/scout.md": b"\0",
        "commands/sow.md.j2": "Sow {{ crop }}.\n",
        "hooks.yaml": "PreToolUse: 3\n",
    }
    result = portkit(command, "--format", "json", cwd=write_tree(tmp_path, files))
    assert result.exit_code == 1
    found = [(finding["path"], finding["rule"]) for finding in json.loads(result.stdout)["findings"]]
    assert found == [("plugin.yaml", "syntax"), ("agents/scout.md", "unreadable-file"), ("hooks.yaml", "invalid-field")]


@pytest.mark.parametrize("columns", ["", "text", "50", "79", "80", "200"])
def test_stored_help_equals_that_of_click(columns):
    commands = [*PORTKIT, "-h"], [sys.executable, "-c", "from portkit.cli.main import *; portkit(['-h'], 'portkit')"]
    actual, expected = (subprocess.check_output(each, env=os.environ | {"COLUMNS": columns}) for each in commands)
    assert actual == expected, "run `python docs/generate.py`"


def test_help_imports_no_stage():
    code = "import sys; from portkit.cli.main import *; portkit(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"portkit.cli.build", "portkit.model", "ruamel.yaml", "jsonschema", "jinja2"} & set(loaded)


@pytest.mark.parametrize(("args", "expected"), [(["build", "--target", "cursro"], "cursor"), (["biuld"], "build")])
def test_typo_is_usage_error_with_closest_name(args, expected):
    result = portkit(*args)
    assert result.exit_code == 2
    assert f"did you mean {expected!r}?" in result.stderr


def test_missing_path_is_reported_as_finding(tmp_path):
    result = portkit("build", "nowhere", "--format", "json", cwd=tmp_path)
    assert result.exit_code == 1
    assert json.loads(result.stdout)["findings"][0]["message"].count("nowhere") == 1


@pytest.mark.parametrize("directory", ["My Plugin", "no", "2048", "도구"])
def test_new_plugin_passes_strict_checks(tmp_path, directory):
    assert portkit("init", directory, cwd=tmp_path).exit_code == 0
    for command in ("validate", "build"):
        result = portkit(command, "--strict", cwd=tmp_path / directory)
        assert result.exit_code == 0, result.output
    assert sorted(os.listdir(tmp_path / directory / "dist")) == BUNDLE_TARGETS


def test_init_overwrites_nothing(tmp_path):
    write_tree(tmp_path, {"canonical/plugin.yaml": "name: mine\n"})
    assert portkit("init", cwd=tmp_path).exit_code == 1
    assert portkit("init", "--workflow", cwd=tmp_path).exit_code == 0
    assert list(read_tree(tmp_path)) == [".github/workflows/portkit.yml", "canonical/plugin.yaml"]
    assert read_tree(tmp_path)["canonical/plugin.yaml"] == b"name: mine\n"


def test_lost_restriction_warns_and_fails_strict_build(tmp_path):
    lines = portkit("build", GOLDEN_PLUGIN, "--target", "cursor", cwd=tmp_path).stdout.splitlines()
    assert any(line.startswith("warning[lost-restriction] cursor") and "field:picker" in line for line in lines)
    assert (
        portkit("build", GOLDEN_PLUGIN, "--target", "cursor", "--strict", "--out", "strict", cwd=tmp_path).exit_code
        == 1
    )
    assert not (tmp_path / "strict").exists()


def test_repeated_findings_are_grouped(tmp_path):
    agents = {f"agents/a{n}.md": "---\ndescription: Digs.\ncolor: red\nmodel: opus\n---\nDig.\n" for n in range(40)}
    write_tree(tmp_path, {"plugin.yaml": "name: demo\nversion: 1.0.0\ndescription: A demo.\n"} | agents)
    output = portkit("build", cwd=tmp_path).stdout
    assert "color (40)" in output
    assert len(output.splitlines()) < 20


def test_source_text_cannot_inject_annotation_or_escape_sequence(capsys):
    hostile = "x\n::error::forged\r\x1b[2J%0A"
    finding = Finding(DiagnosticRule("r", Severity.ERROR, ""), Location(f"::a,b{hostile}"), hostile, hostile)
    annotation = format_annotation(finding)
    assert annotation.isprintable()
    assert annotation.startswith("::error title=r,file=%3A%3Aa%2Cbx%0A")
    assert "%250A" in annotation
    print_findings([finding])
    assert all(
        line.isprintable() and not line.strip().startswith("::") for line in capsys.readouterr().out.splitlines()
    )


def test_shell_completion_lists_target_names():
    context = click.Context(click.Command("build"))
    assert [item.value for item in TargetListType().shell_complete(context, None, "claude,co")] == [
        "claude,codex",
        "claude,copilot",
    ]


def test_closed_pipe_prints_no_error():
    process = subprocess.Popen([*PORTKIT, "targets"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert process.stderr.read() == b""
    process.wait()


def test_watch_rebuilds_after_error_and_exits_on_interrupt(tmp_path):
    def wait_until_watching():
        while "Watching" not in (line := process.stdout.readline()):
            assert line, "it ended"
            lines.append(line)

    portkit("init", tmp_path)
    lines = []
    command = [*PORTKIT, "build", "--watch", "--target", "gemini"]
    restore_interrupt = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job inherits SIG_IGN.
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, preexec_fn=restore_interrupt
    ) as process:
        try:
            wait_until_watching()
            write_tree(tmp_path, {"canonical/rules/style.md": b"\xff\0"})
            wait_until_watching()
            assert "error[" in "".join(lines)
            write_tree(tmp_path, {"canonical/rules/style.md": "Be brief.\n"})
            wait_until_watching()
            assert [path.read_text() for path in tmp_path.glob("dist/gemini/plugins/*/GEMINI.md")] == ["Be brief.\n"]
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stdout.read()
    assert process.returncode == 130


def test_closed_standard_streams_print_no_traceback(tmp_path):
    result = subprocess.run(["sh", "-c", '"$@" <&- >&-', "sh", *PORTKIT, "init"], capture_output=True, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("has_terminal", [False, True])
def test_init_suggests_detected_clients_on_a_terminal(tmp_path, monkeypatch, has_terminal):
    monkeypatch.setattr("portkit.cli.installing.has_terminal", lambda: has_terminal)
    monkeypatch.setenv("PATH", "")
    (tmp_path / ".cursor").mkdir()
    output = portkit("init", "--no-workflow", cwd=tmp_path).stdout
    assert output.endswith("portkit install cursor\n" if has_terminal else "portkit build\n")


def test_help_is_the_same_each_time_its_command_is_loaded():
    assert [portkit("init", "--help").stdout.count("Create a plugin in") for _ in range(2)] == [1, 1]
