import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from portkit.release import workflow
from portkit.release.workflow import WORKFLOW_PATH, find_install_source, render_workflow
from release.repositories import PLUGIN_FILES, create_repository, run_git, run_portkit
from support import REPOSITORY, write_tree

PINNED = "git+https://git.example.invalid/portkit.git@abc123"


def run_step(name, tmp_path, cwd, **env):
    """Runs a step of the release job, with programs that only print their arguments."""
    steps = YAML().load(render_workflow("."))["jobs"]["release"]["steps"]
    script = next(each["run"] for each in steps if each.get("name") == name)
    programs = write_tree(tmp_path / "bin", dict.fromkeys(("pipx", "gh"), '#!/bin/sh\necho ran "$@"\n'))
    env = os.environ | env | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(["bash", "-e", "-c", script], cwd=cwd, env=env, capture_output=True, text=True)


def test_repository_workflow_equals_generated_workflow():
    assert (REPOSITORY / WORKFLOW_PATH).read_text() == render_workflow(".")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
@pytest.mark.parametrize("source", [None, PINNED])
def test_workflow_passes_actionlint(source):
    linted = subprocess.run(["actionlint", "-"], input=render_workflow(source), capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout


@pytest.mark.parametrize("source", ["", "portkit", "portkit==0.1.0", PINNED])
def test_portkit_is_never_installed_by_name(tmp_path, source):
    result = run_step("Install portkit", tmp_path, tmp_path, PORTKIT_SOURCE=source)
    expected = (
        (0, f"ran install --python python3.15 {PINNED}")
        if source == PINNED
        else (1, "::error::Set the repository variable")
    )
    assert result.returncode == expected[0] and result.stdout.startswith(expected[1])


@pytest.mark.parametrize(("version", "stable"), [("1.1.0", True), ("1.1.0-rc.1", False)])
def test_only_stable_release_updates_branch(tmp_path, repo, version, stable):
    run_git(tmp_path, "clone", str(repo), "runner")
    run_portkit(tmp_path / "runner", "version", version)
    run_portkit(tmp_path / "runner", "release", "--tag", f"v{version}", "--out", tmp_path / "release", "--branch")
    result = run_step("Publish", tmp_path, tmp_path / "runner", TAG=f"v{version}", RUNNER_TEMP=str(tmp_path))
    assert f"--prerelease={json.dumps(not stable)}" in result.stdout and "linux.demo.tar.gz" in result.stdout
    assert bool(run_git(repo, "branch", "--list", "gemini-extension/demo")) is stable


@pytest.mark.parametrize(("version", "later"), [("1.9.1", False), ("1.10.1", True)])
def test_release_of_older_version_does_not_downgrade_branch(tmp_path, repo, version, later):
    run_portkit(repo, "version", "1.10.0")
    run_portkit(repo, "release", "--branch")
    run_git(tmp_path, "clone", str(repo), "runner")
    run_portkit(tmp_path / "runner", "version", version)
    output = run_portkit(tmp_path / "runner", "release", "--out", tmp_path / "release", "--branch").output
    assert ("it has 1.10.0, which is later" not in output) is later
    result = run_step("Publish", tmp_path, tmp_path / "runner", TAG=f"v{version}", RUNNER_TEMP=str(tmp_path))
    assert f"--latest={json.dumps(later)}" in result.stdout and f"demo-{version}-claude.zip" in result.stdout
    manifest = json.loads(run_git(repo, "show", "gemini-extension/demo:gemini-extension.json"))
    assert manifest["version"] == (version if later else "1.10.0")


def test_workflow_releases_plugin_without_branch(tmp_path):
    manifest = {"canonical/plugin.yaml": PLUGIN_FILES["canonical/plugin.yaml"] + "targets: [claude]\n"}
    root = create_repository(tmp_path / "demo", PLUGIN_FILES | manifest, "v1.0.0")
    run_portkit(root, "release", "--tag", "v1.0.0", "--out", tmp_path / "release", "--branch")
    result = run_step("Publish", tmp_path, root, TAG="v1.0.0", RUNNER_TEMP=str(tmp_path))
    assert "--latest=true" in result.stdout and "demo-1.0.0-claude.zip" in result.stdout


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://git.example.invalid/portkit.git", PINNED),
        ("https://token@git.example.invalid/portkit.git", None),
        ("https://git.example.invalid/portkit.git?token=x", None),
        ("file:///home/me/portkit", None),
    ],
)
def test_install_source_omits_url_with_credentials(monkeypatch, url, expected):
    record = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc123"}})
    monkeypatch.setattr(workflow, "distributions", lambda name: [SimpleNamespace(read_text=lambda _: record)])
    assert find_install_source() == expected


def test_pre_commit_hooks_fail_only_for_invalid_plugin(repo):
    hooks = [hook for hook in YAML().load(REPOSITORY / ".pre-commit-hooks.yaml") if "sync" not in hook["id"]]

    def run_hooks():
        return [
            subprocess.run([sys.executable, "-m", *hook["entry"].split()], cwd=repo, capture_output=True).returncode
            for hook in hooks
        ]

    assert run_hooks() == [0, 0]
    write_tree(repo, {"canonical/hooks.yaml": "Stop: ["})
    assert run_hooks() == [1, 1]
