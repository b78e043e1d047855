"""A server whose settings its client cannot expand starts without `sh`. `.ci/test-wine` runs this file as Windows."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from portkit.adapters import InstallMethod, load_adapter
from portkit.model.server_launcher import NODE_LAUNCHER, PYTHON_LAUNCHER, unwrap_launcher
from portkit.render.hooks.config import read_runtime_file
from portkit.resources import list_target_names
from support import portkit, write_tree

PROJECT_TARGETS = [
    name
    for name in list_target_names()
    if (paths := load_adapter(name).install_methods[InstallMethod.PROJECT]).servers and not paths.loads_plugin_root
]
REPORT = "import json, os, sys; print(json.dumps([sys.argv[1:], os.getcwd(), os.environ.get('RENAMED')]))"
# Unlike that of Windows, the cmd.exe of Wine expands the value of a variable again.
VALUE = "a b & echo x | y > z ^ $HOME `id` é" + " %PATH%" * ("WINEPREFIX" not in os.environ)


def find_interpreter(launcher):
    if launcher is PYTHON_LAUNCHER:
        return sys.executable
    return shutil.which("node") or pytest.skip("node is not installed")


def make_program(directory, name):
    """On Windows this is a `.cmd` launcher, as `npx` is."""
    script = write_tree(directory, {"report.py": REPORT}) / "report.py"
    if sys.platform == "win32":
        write_tree(directory, {f"{name}.cmd": f'@"{sys.executable}" "{script}" %*\n'})
    else:
        (write_tree(directory, {name: f'#!/bin/sh\nexec "{sys.executable}" "{script}" "$@"\n'}) / name).chmod(0o755)
    return str(directory)


def run_server(argv, cwd, **variables):
    environment = {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "PATHEXT") if name in os.environ}
    return subprocess.run(argv, input=b"", cwd=cwd, env=environment | variables, capture_output=True, timeout=60)


def find_server(value):
    if isinstance(value, dict) and "command" in value:
        return value
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return next(filter(None, map(find_server, children)), None)


@pytest.fixture(params=[NODE_LAUNCHER, PYTHON_LAUNCHER], ids=["node", "python"])
def start_launcher(request, tmp_path):
    launcher, project = request.param, tmp_path / "Zoë's project"
    source = read_runtime_file(f"servers/{launcher.file_name}").data
    write_tree(project, {f"root/{launcher.path}": source, "src/deep/a.txt": ""})
    argv = [find_interpreter(launcher), *launcher.build_options("root", is_searched=True)]
    variables = {"PATH": make_program(tmp_path / "bin", "serve"), "HOME": str(tmp_path), "VALUE": VALUE}
    return project, lambda *arguments: run_server([*argv, *arguments], project / "src/deep", **variables)


def test_launcher_expands_references_and_keeps_values_as_text(start_launcher, tmp_path):
    project, start = start_launcher
    directories = [f"{{portkit:CLAUDE_{name}}}" for name in ("PLUGIN_ROOT", "PLUGIN_DATA", "PROJECT_DIR")]
    words = ["{portkit:VALUE}", "{portkit:UNSET:-a b}", "x{portkit:UNSET}", "{portkit:}VALUE}", "--", "a b\\"]
    options = ["data=demo", "cwd={portkit:CLAUDE_PLUGIN_ROOT}", "env=RENAMED=a={portkit:VALUE}"]
    completed = start(*options, "--", "serve", *directories, *words)
    arguments, cwd, renamed = json.loads(completed.stdout or pytest.fail(completed.stderr.decode()))
    assert list(map(Path, arguments[:3])) == [project / "root", tmp_path / ".portkit/data/demo", project / "src/deep"]
    assert arguments[3:] == [VALUE, "a b", "x", "{portkit:VALUE}", "--", "a b\\"]
    assert (Path(cwd), renamed) == (project / "root", f"a={VALUE}")
    assert (tmp_path / ".portkit/data/demo").is_dir()


def test_launcher_returns_the_exit_status_and_names_a_missing_program(start_launcher):
    _, start = start_launcher
    assert start("--", sys.executable, "-c", "raise SystemExit(7)").returncode == 7
    completed = start("--", "missing-server")
    assert completed.returncode == 1
    assert b"cannot start missing-server" in completed.stderr


def test_case_of_a_variable_name_matters_except_on_windows(start_launcher):
    _, start = start_launcher
    arguments = json.loads(start("--", "serve", "{portkit:Value:-unset}").stdout)[0]
    assert arguments == [VALUE if sys.platform == "win32" else "unset"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("launcher", [NODE_LAUNCHER, PYTHON_LAUNCHER], ids=["node", "python"])
def test_server_shares_the_standard_streams_and_ends_with_the_launcher(tmp_path, launcher):
    write_tree(tmp_path, {launcher.path: read_runtime_file(f"servers/{launcher.file_name}").data})
    argv = [find_interpreter(launcher), *launcher.build_options(str(tmp_path), is_searched=False), "--", "cat"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"\xff request\r\n")
        assert process.stdout.readline() == b"\xff request\r\n"
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) != 0
        assert process.stdout.read() == b""  # End of file: no process still has the pipe.


@pytest.mark.skipif(sys.platform == "win32", reason="needs /bin/sh")
@pytest.mark.parametrize("start_launcher", [PYTHON_LAUNCHER], ids=["python"], indirect=True)
def test_launcher_runs_a_script_without_an_interpreter_line(start_launcher):
    project, start = start_launcher
    (write_tree(project, {"root/serve": 'echo "$1"\n'}) / "root/serve").chmod(0o755)
    assert start("--", "{portkit:CLAUDE_PLUGIN_ROOT}/serve", "{portkit:VALUE}").stdout.decode() == f"{VALUE}\n"


@pytest.mark.skipif(sys.platform == "win32", reason="the rendering does not depend on the system")
def test_installed_server_starts_from_a_subdirectory_without_sh(tmp_path):
    server = {"command": "npx", "args": ["${CLAUDE_PLUGIN_ROOT}/run.js", "${CLAUDE_PLUGIN_DATA}", "{portkit:HOME}"]}
    server["env"] = {"CLAUDE_PLUGIN_ROOT": "${CLAUDE_PLUGIN_ROOT}"}
    files = {".claude-plugin/plugin.json": '{"name": "demo"}', "run.js": ""}
    source = write_tree(tmp_path / "source", files | {".mcp.json": json.dumps({"mcpServers": {"s": server}})})
    project = write_tree(tmp_path / "Zoë's project", {"src/deep/a.txt": ""})
    command = [sys.executable, "-m", "portkit", "install", *PROJECT_TARGETS, "--from", source, "--yes"]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    search_path = make_program(tmp_path / "bin", "npx")
    Path(search_path, "node").symlink_to(find_interpreter(NODE_LAUNCHER))
    templates = {load_adapter(name).install_methods[InstallMethod.PROJECT].servers for name in PROJECT_TARGETS}
    paths = [path for each in templates if (path := project / each.replace("{plugin}", "demo")).exists()]
    assert len(paths) > 15
    for path in paths:
        entry = find_server((tomllib if path.suffix == ".toml" else json).loads(path.read_text("utf-8")))
        argv = entry["command"] if isinstance(entry["command"], list) else [entry["command"], *entry["args"]]
        assert not re.search(r'[$\\"`]', "".join(argv)), path
        completed = run_server(argv, project / "src/deep", PATH=search_path, HOME=str(tmp_path))
        expected = [f"{project}/.portkit/plugins/demo/run.js", f"{tmp_path}/.portkit/data/demo", "{portkit:HOME}"]
        assert json.loads(completed.stdout)[0] == expected, path
        assert unwrap_launcher({"command": argv}) == server


def test_unwrap_launcher_ignores_another_program():
    options = NODE_LAUNCHER.build_options("root", is_searched=True)
    assert unwrap_launcher({"command": "node", "args": [*options, "--", "npx"]}) == {"command": "npx"}
    for server in (
        {"command": "deno", "args": [*options, "--", "npx"]},
        {"command": "node", "args": [options[0], options[1] + ";run()", options[2], "--", "npx"]},
        {"command": "node", "args": [*options, "--"]},
    ):
        assert unwrap_launcher(server) is server


def test_doctor_reports_a_launcher_without_python(tmp_path, monkeypatch):
    files = {"plugin.yaml": "name: demo\n", "mcp.yaml": "s: {command: serve, args: ['${CLAUDE_PLUGIN_DATA}']}\n"}
    source, project = write_tree(tmp_path / "source", files), write_tree(tmp_path / "project", {"a.txt": ""})
    assert portkit("install", "claude", "--from", source, "--yes", cwd=project).exit_code == 0

    def list_rule_ids():
        return [
            each["rule"] for each in json.loads(portkit("doctor", "--format", "json", cwd=project).stdout)["findings"]
        ]

    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "no-python" in list_rule_ids()
    make_program(tmp_path / "bin", "python3")
    write_tree(tmp_path / "bin", {"report.py": "print('Python 3.15.0')"})
    assert "no-python" not in list_rule_ids()


def install_server(tmp_path, target, server, *options):
    files = {".claude-plugin/plugin.json": '{"name": "demo"}', ".mcp.json": json.dumps({"mcpServers": {"s": server}})}
    source, project = write_tree(tmp_path / "source", files), write_tree(tmp_path / "project", {"a.txt": ""})
    return portkit("install", target, "--from", source, *options, cwd=project)


@pytest.mark.parametrize("command", ["npx", "uvx"])
def test_consent_and_audit_show_the_command_behind_a_launcher(tmp_path, command):
    server = {"command": command, "args": ["thing", "${CLAUDE_PLUGIN_DATA}/db"]}
    prompt = install_server(tmp_path, "claude", server).output
    assert install_server(tmp_path, "claude", server, "--yes").exit_code == 0
    report = portkit("audit", cwd=tmp_path / "project").output
    for text in prompt, report:
        assert f"-- {command} thing ${{CLAUDE_PLUGIN_DATA}}/db" in text
        assert text.count("launch_server") == text.count("<$PROJECT/.portkit/plugins/demo/.portkit-bridge/") == 1
        assert "unpinned-package" in text


@pytest.mark.parametrize(("target", "expected_text"), [("cline", "does not quote"), ("antigravity", "through `sh`")])
def test_build_notes_a_server_that_may_not_start_on_windows(tmp_path, target, expected_text):
    def build_server(name, *arguments):
        files = {"plugin.yaml": "name: demo\n", "mcp.yaml": json.dumps({"s": {"command": "uvx", "args": arguments}})}
        source = write_tree(tmp_path / name, files)
        result = portkit("build", source, "--target", target, "--out", tmp_path / f"{name}-out", "--format", "json")
        assert result.exit_code == 0
        return result.stdout

    assert expected_text in build_server("noted", "a b", "${CLAUDE_PLUGIN_DATA}")
    assert expected_text not in build_server("plain", "thing")
