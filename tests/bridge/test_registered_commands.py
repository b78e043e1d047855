"""The registered command of each install method, run in each shell that its client may use.

cmd.exe needs a Windows Python: `.ci/test-wine` runs this file on Linux.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from copy import replace
from pathlib import Path

import pytest
from msgspec import Struct

from portkit.adapters import InstallMethod, load_adapter
from portkit.bridge.protocols import load_protocol_adapter
from portkit.render.hooks.commands import BridgeCommand
from portkit.resources import list_target_names
from support import portkit, write_tree

IS_WINDOWS = sys.platform == "win32"
GUARD = "import sys; 'rm caf\\xe9' in sys.stdin.read() and (print('d\\xe9fendu', file=sys.stderr), sys.exit(2))"
REASON = json.dumps("défendu").strip('"')
BRIDGED_TARGETS = [name for name in list_target_names() if name != "claude" and load_adapter(name).hooks]


def list_shells(target):
    hook_format = load_adapter(target).hooks
    if IS_WINDOWS:
        return ["cmd"] * bool(hook_format.cmd_quoting)
    return ["bash", *["pwsh"] * bool(hook_format.powershell_key)]


def list_cases():
    """CI runs project installs, and the other methods for the shells of Windows in core clients."""
    for target in BRIDGED_TARGETS:
        adapter = load_adapter(target)
        for method in (method for method, paths in adapter.install_methods.items() if paths.hooks):
            for shell in list_shells(target):
                is_default = method is InstallMethod.PROJECT or shell == "cmd" or (adapter.core and shell == "pwsh")
                yield pytest.param(target, method, shell, marks=() if is_default else pytest.mark.extended)


def find_program(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("PORTKIT_REQUIRE_CLIENTS") else pytest.skip)(f"{name} is not installed")
    return path


def list_handlers(value):
    if isinstance(value, dict) and "launch.sh" in str(value.get("command")):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from list_handlers(child)


def read_handlers(path):
    text = path.read_text("utf-8")
    if path.suffix == ".js":
        return [{"command": json.loads(each)} for each in re.findall(r'"command": ?("(?:[^"\\]|\\.)*")', text)]
    return list(list_handlers((tomllib if path.suffix == ".toml" else json).loads(text)))


class Installation(Struct):
    target: str
    method: InstallMethod
    home: Path
    project: Path
    root: Path
    handler: dict

    def build_payload(self, command):
        tools = json.loads((self.root / f".portkit-bridge/{self.target}.json").read_text("utf-8"))["tools"]
        tool = next(name for name, claude_names in tools.items() if claude_names[0] == "Bash")
        arguments, project = {"command": command, "commands": [command], "CommandLine": command}, str(self.project)
        payload = {"session_id": "s1", "conversation_id": "s1", "cwd": project, "workspace_roots": [project]}
        payload |= {"tool_name": tool, "tool_input": arguments, "toolCall": {"name": tool, "args": arguments}}
        return json.dumps(payload, ensure_ascii=False)

    def run_handler(self, shell, payload, cwd, search_path, template="{command}"):
        """Start the handler as its client does, and return the exit status and the output."""
        adapter = load_adapter(self.target)
        hook_format, root_reference = adapter.hooks, adapter.install_methods[self.method].hook_plugin_root
        command = self.handler[hook_format.powershell_key if shell == "pwsh" else "command"]
        environment = {"PATH": search_path, "HOME": str(self.home), "USERPROFILE": str(self.home), "LANG": "C.UTF-8"}
        environment |= {name: os.environ[name] for name in ("SYSTEMROOT", "TEMP", "PATHEXT") if name in os.environ}
        environment |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        if variable := re.fullmatch(r"\$\{(\w+)\}", root_reference):
            if hook_format.substitutes_plugin_root:
                command = command.replace(root_reference, str(self.root))
            else:
                environment[variable[1]] = str(self.root)
        command = template.replace("{command}", command)
        if shell != "cmd":
            argv = [find_program(shell), *(["-NoProfile", "-Command"] if shell == "pwsh" else ["-c"]), command]
        elif hook_format.cmd_quoting == "verbatim":
            argv = f'{os.environ["COMSPEC"]} /d /s /c "{command}"'
        else:
            argv = [os.environ["COMSPEC"], "/d", "/s", "/c", command]
        cwd = self.root if root_reference == "." else cwd
        completed = subprocess.run(
            argv, input=payload.encode(), cwd=cwd, env=environment, capture_output=True, timeout=120
        )
        assert completed.returncode in (0, 2), completed.stderr
        response = json.dumps(json.loads(completed.stdout))
        return completed.returncode, response + completed.stderr.decode(errors="replace") * bool(completed.returncode)


def install_guard(directory, target, method):
    guard = {"type": "command", "command": "python3", "args": ["-X", "utf8", "-c", GUARD]}
    hooks = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}]}}
    files = {".claude-plugin/plugin.json": '{"name": "demo"}', "hooks/hooks.json": json.dumps(hooks)}
    source = write_tree(directory / "source", files)
    home = directory / "Zoë (项目)"
    project = write_tree(home / "Zoë's project", {"src/deep/a.txt": ""})
    arguments = {
        InstallMethod.BUNDLE: ["build", source, "--target", target, "--out", home / "dist"],
        InstallMethod.PROJECT: ["install", target, "--from", source, "--yes"],
        InstallMethod.USER: ["install", target, "--from", source, "--yes", "--scope", "user"],
    }[method]
    environment = os.environ | {"HOME": str(home), "USERPROFILE": str(home)}
    completed = subprocess.run(
        [sys.executable, "-m", "portkit", *arguments], cwd=project, env=environment, capture_output=True
    )
    assert completed.returncode == 0, completed.stderr
    (config,) = home.rglob(f".portkit-bridge/{target}.json")
    name = Path(load_adapter(target).install_methods[method].hooks).name.replace("{plugin}", "demo")
    call = f" {target} {load_adapter(target).events['PreToolUse']} "
    (handler,) = (each for path in home.rglob(name) for each in read_handlers(path) if call in each["command"])
    if method is InstallMethod.BUNDLE and "{project}" in load_adapter(target).install_methods[method].hook_plugin_root:
        project = write_tree(config.parents[4], {"src/deep/a.txt": ""})  # Such a bundle is copied into a project.
    return Installation(target, method, home, project, config.parents[1], handler)


def make_search_path(directory, *, python_name=None):
    """The first candidate behaves like the Microsoft Store stub, and `python_name` is a working interpreter."""
    python = Path(sys.executable).resolve()
    if IS_WINDOWS:
        write_tree(directory, {"python3.bat": "@echo Python was not found 1>&2\n@exit /b 9009\n"})
        if python_name == "py":
            write_tree(directory, {"py.bat": f'@if "%1"=="-3" "{python}" %2 %3 %4 %5 %6\n'})
        return os.pathsep.join(map(str, [directory, *[python.parent] * (python_name == "python")]))
    # The guard names `python3` too, which only the bridge on Windows replaces.
    stub = f'[ "$1" = -X ] && exec "{python}" "$@"\necho Python was not found >&2\nexit 49'
    scripts = {"python3": stub, "py": f'[ "$1" = -3 ] && shift && exec "{python}" "$@"', "python": f'"{python}" "$@"'}
    for name in filter(None, ("python3", python_name)):
        (write_tree(directory, {name: f"#!/bin/sh\n{scripts[name]}\n"}) / name).chmod(0o755)
    for name in ("sh", "dirname"):  # conda-forge's pwsh needs dirname.
        (directory / name).symlink_to(find_program(name))
    return str(directory)


def is_denial(status, output):
    return status == 2 or bool(re.search('"deny"|"block"', output))


@pytest.mark.parametrize("target", BRIDGED_TARGETS)
def test_every_bridged_target_has_a_command_for_windows(target):
    hook_format = load_adapter(target).hooks
    assert bool(hook_format.powershell_key) != bool(hook_format.cmd_quoting)


@pytest.mark.parametrize(("target", "method", "shell"), list(list_cases()))
def test_guard_denies_allows_and_fails_closed(tmp_path, target, method, shell):
    installation = install_guard(tmp_path, target, method)
    project, subdirectory = installation.project, installation.project / "src/deep"
    forbidden, allowed = map(installation.build_payload, ("rm café", "git status"))
    is_gemini_suffix = (target, shell) == ("gemini", "pwsh")
    template = "{command}" + "; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }" * is_gemini_suffix
    paths = {name: make_search_path(tmp_path / f"bin-{name}", python_name=name) for name in ("python", "py", None)}
    for cwd, python_name in ((project, "python"), (subdirectory, "py")):
        status, output = installation.run_handler(shell, forbidden, cwd, paths[python_name], template)
        assert is_denial(status, output)
        assert REASON in output
        assert (status == 2) == bool(load_protocol_adapter(target).CAPABILITIES.guard_filter)
    assert not is_denial(*installation.run_handler(shell, allowed, subdirectory, paths["python"], template))
    status, output = installation.run_handler(shell, allowed, project, paths[None], template)
    assert is_denial(status, output)
    assert "Install Python" in output


@pytest.mark.skipif(IS_WINDOWS, reason="the stand-in programs are shell scripts")
def test_cursor_payload_transports_reach_the_guard(tmp_path):
    installation = install_guard(tmp_path, "cursor", InstallMethod.PROJECT)
    payload = installation.build_payload("rm café")
    (tmp_path / "payload.json").write_text(payload, "utf-8")
    path = make_search_path(tmp_path / "bin", python_name="python")
    for shell, template in [
        ("pwsh", f"Get-Content '{tmp_path}/payload.json' -Raw -Encoding UTF8 | & {{ $input | {{command}} }}"),
        ("pwsh", f"@'\n{payload}\n'@ | & {{command}}"),
        ("sh", f"{{command}} <<'END'\n{payload}\nEND"),
    ]:
        assert REASON in installation.run_handler(shell, "", installation.project, path, template)[1]


@pytest.mark.parametrize("target", BRIDGED_TARGETS)
def test_only_generated_commands_are_accepted(target):
    formats = load_adapter(target).hooks, load_protocol_adapter(target).CAPABILITIES

    def is_accepted(text):
        parsed = BridgeCommand.parse_command(text, "demo", "${ROOT}")
        return parsed is not None and text in parsed.list_accepted_commands(*formats)

    expected = BridgeCommand("demo", "${ROOT}", "cursor stop 1", '{"text":"it\'s"}')
    command = expected.format_command(*formats, is_guard=True)
    assert is_accepted(command)
    assert is_accepted(expected.format_posix())
    assert not is_accepted(f"touch x; {command}")
    assert not is_accepted(command.replace("stop 1", "stop 1 & touch x", 1))
    for fallback in ("#>; touch x; <#", "\ntouch x\n", "\u2019; touch x; \u2019", "& touch x", "| touch x", "%X%"):
        assert not is_accepted(replace(expected, fallback=fallback).format_command(*formats, is_guard=True))


@pytest.mark.skipif(IS_WINDOWS, reason="needs bash and pwsh")
@pytest.mark.parametrize(
    ("shell", "variable", "expected"),
    [
        ("bash", "CLAUDECODE", (2, b"0 payload")),
        ("bash", "COPILOT_PROJECT_DIR", (0, b"")),
        ("pwsh", "COPILOT_PROJECT_DIR", (0, b"")),
        ("pwsh", "CLAUDECODE", (1, b"")),
    ],
)
def test_claude_hook_is_skipped_by_another_client_that_loads_it(tmp_path, shell, variable, expected):
    guard = {"type": "command", "command": "printf '%s ' $#; cat; exit 2 # a comment"}
    files = {"plugin.yaml": "name: demo\n", "hooks.yaml": json.dumps({"PreToolUse": [{"hooks": [guard]}]})}
    source, project = write_tree(tmp_path / "source", files), write_tree(tmp_path / "project", {"a.txt": ""})
    assert portkit("install", "claude", "copilot", "--from", source, "--yes", cwd=project).exit_code == 0
    (group,) = json.loads((project / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    argv = [find_program(shell), *["-NoProfile"] * (shell == "pwsh"), "-c", group["hooks"][0]["command"]]
    environment = {name: os.environ[name] for name in ("PATH", "HOME")} | {variable: "1"}
    completed = subprocess.run(argv, input=b"payload", env=environment, capture_output=True)
    assert (completed.returncode, completed.stdout) == expected
