import importlib
import json
import os
import shutil
import subprocess
import sys
from unittest import mock

import pytest

from portkit.resources import BUILTIN_PLUGIN

SCRIPTS = BUILTIN_PLUGIN / "scripts"

# Imported here, once, so that no __pycache__ lands in the plugin.
with mock.patch.object(sys, "dont_write_bytecode", True), mock.patch.object(sys, "path", [str(SCRIPTS), *sys.path]):
    for module in ("crew.shell_guard", "git_server", "stop_gate"):
        importlib.import_module(module)


class InstalledPlugin:
    """A copy of the scripts, run as hooks.yaml runs them."""

    def __init__(self, directory, project):
        self.root, self.data, self.project = directory / "the plugin", directory / "data", project
        # An installer may have compiled the plugin in site-packages.
        shutil.copytree(SCRIPTS, self.root / "scripts", ignore=shutil.ignore_patterns("__pycache__"))
        self.python = sys.executable
        self.set_variables()

    def set_variables(self, test_command="", repair_rounds=2):
        variables = {"test_command": test_command, "repair_rounds": repair_rounds}
        (self.root / "portkit-variables.json").write_text(json.dumps(variables))

    def run_script(self, script, text):
        env = {**os.environ, "CLAUDE_PROJECT_DIR": str(self.project), "CLAUDE_PLUGIN_DATA": str(self.data)}
        command = [self.python, "-BES", self.root / "scripts" / script]
        return subprocess.run(command, input=text, env=env, capture_output=True, text=True, check=True).stdout

    def run_hook(self, script, **event):
        return json.loads(
            self.run_script(script, json.dumps({"session_id": "s", "cwd": str(self.project), **event})) or "{}"
        )


@pytest.fixture
def project(temporary_home):
    directory = temporary_home / "code" / "my app"
    directory.mkdir(parents=True)
    return directory


@pytest.fixture
def crew(tmp_path, project, monkeypatch):
    monkeypatch.delenv("CREW_TEST_COMMAND", raising=False)
    return InstalledPlugin(tmp_path, project)


@pytest.fixture
def git(project):
    def run_git(*arguments, cwd=project):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=cwd, check=True, capture_output=True)

    run_git("init", "--initial-branch=main")
    return run_git
