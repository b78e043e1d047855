"""Check whether this machine can run what is installed. Every finding has a hint."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from portkit.adapters import Adapter, load_adapter
from portkit.configure.requirements import check_requirements
from portkit.findings import DiagnosticRule, FatalError, Finding, Report, Severity
from portkit.install.drift import check_owned_resources
from portkit.install.load_report import Installation, LoadReport
from portkit.install.programs import check_programs
from portkit.install.receipt import Record, read_receipt
from portkit.install.root import InstallRoot
from portkit.model.server_launcher import PYTHON_LAUNCHER
from portkit.resources import list_target_names
lazy from portkit.bridge.windows import find_git_bash

VERSION_TIMEOUT_SECONDS = 20

CLIENT_VERSION = DiagnosticRule(
    "client-version",
    Severity.NOTE,
    "The client is not on the PATH, or its version is outside the range that portkit was tested with. Clients change "
    "their formats often, and a hook that one no longer understands usually fails open.",
)
NO_PYTHON = DiagnosticRule(
    "no-python",
    Severity.ERROR,
    "The hook bridge needs Python 3.9 or later as `python3`, `python` or `py -3`. Without it, guards block. "
    "The launcher of a server that does not run in Node.js needs `python3`.",
)
NO_GIT_BASH = DiagnosticRule(
    "no-git-bash",
    Severity.ERROR,
    "On Windows the hook bridge runs a plugin's shell commands with Git Bash. Without it, such a guard blocks.",
)


class Client(NamedTuple):
    """`version` is None if the executable is not on the PATH, and empty if `--version` fails."""

    adapter: Adapter
    version: str | None

    @property
    def is_tested(self) -> bool:
        return bool(self.version and self.adapter.tested_versions) and str(self.version) in SpecifierSet(
            self.adapter.tested_versions
        )


def run_diagnostics(roots: Sequence[InstallRoot]) -> tuple[list[Client], LoadReport, Report]:
    """`roots` has the project first, if there is one."""
    report = Report()
    installed: list[Installation] = []
    for root in roots:
        try:
            installed += [Installation(root, record) for record in read_receipt(root).plugins.values()]
        except FatalError as error:
            report.extend([error.finding])
    with ThreadPoolExecutor() as pool:
        detected = pool.map(_detect_client, (name for name in list_target_names() if load_adapter(name).executable))
    used_targets = {target for _, record in installed for target in record.targets}
    clients = [
        client
        for client in detected
        if client.adapter.core or client.adapter.name in used_targets or client.version is not None
    ]
    for client in clients:
        report.extend(_check_client(client, is_used=client.adapter.name in used_targets))
    load_report = LoadReport(roots[0], installed)
    available_targets = [client.adapter.name for client in clients if client.version is not None]
    for installation in installed:
        root, record = installation
        check_owned_resources(root, record, report)
        check_requirements(record.name, record.requires, report)
        check_programs(root, record, report)
        if record.uses_bridge and not _has_python():
            message = "its hooks need Python 3.9 or later, which is not on the PATH"
            report.add(NO_PYTHON, None, message, "install Python", subject=record.name)
        if record.uses_bridge and os.name == "nt":
            report.extend(check_git_bash(record.name))
        report.extend(check_launchers(root, record))
        report.extend(load_report.check_installation(installation, available_targets))
    return clients, load_report, report


def _get_version(*command: str) -> str | None:
    if not (executable := shutil.which(command[0])):
        return None
    try:
        process = subprocess.run(
            [executable, *command[1:], "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=VERSION_TIMEOUT_SECONDS,
        )
    except OSError, subprocess.TimeoutExpired:
        return ""
    match = None if process.returncode else re.search(rb"\d+(\.\d+)+", process.stdout + process.stderr)
    return match[0].decode() if match else ""


def _detect_client(target: str) -> Client:
    adapter = load_adapter(target)
    return Client(adapter, _get_version(adapter.executable))


def _check_client(client: Client, *, is_used: bool) -> Iterator[Finding]:
    adapter, version = client
    if version is None and is_used:
        message = f"`{adapter.executable}` is not on the PATH"
        yield Finding(CLIENT_VERSION, None, message, f"install {adapter.title}", adapter.name)
    elif version is not None and adapter.tested_versions and not client.is_tested:
        message = f"version {version or 'unknown'} is outside the tested range, {adapter.tested_versions}"
        hint = f"try a plugin in it with `portkit verify --target {adapter.name}`"
        yield Finding(CLIENT_VERSION, None, message, hint, adapter.name)


def check_git_bash(plugin_name: str) -> Iterator[Finding]:
    try:
        find_git_bash()
    except FileNotFoundError:
        hint = "install Git for Windows, or set CLAUDE_CODE_GIT_BASH_PATH"
        yield Finding(NO_GIT_BASH, None, "its hooks need Git Bash, which was not found", hint, plugin_name)


def check_launchers(root: InstallRoot, record: Record) -> Iterator[Finding]:
    """A client starts `python3` by that name, which on Windows may be only the Microsoft Store stub."""
    paths = (root.get_absolute_path(f"{each}/{PYTHON_LAUNCHER.path}") for each in record.get_locations(root).roots)
    if any(map(os.path.exists, paths)) and "python" not in record.programs and not _get_version("python3"):
        message = "a server of it starts through `python3`, which does not run here"
        hint = "install Python; on Windows, with the Python install manager, which provides that name"
        yield Finding(NO_PYTHON, None, message, hint, record.name)


def _has_python() -> bool:
    versions = (_get_version(*command) for command in (["python3"], ["python"], ["py", "-3"]))
    return any(version and version in SpecifierSet(">=3.9") for version in versions)
