"""A run is interrupted at each of its writes in turn."""

import errno
import itertools
import json
import os
import re
import shutil
from contextlib import suppress

import pytest

from install.helpers import create_plugin_files, take_snapshot
from portkit.adapters import InstallMethod
from portkit.findings import FatalError
from portkit.install.execute import execute_plan
from portkit.install.lock import lock_root
from portkit.install.operations import prepare_full_sync, prepare_install, prepare_uninstall
from portkit.install.prompter import Prompter
from portkit.install.root import InstallRoot
from support import REPOSITORY, read_tree, write_tree

TARGETS = ["claude", "gemini"]


class Killed(BaseException):
    pass


def execute_until_failure(plan, write_index, failure):
    """Fail at write number `write_index`, and return whether it was reached. A kill also stops cleanup."""
    count = 0

    def inject_failure(call):
        def call_or_fail(path, *args):
            nonlocal count
            count += os.path.lexists(path) and not (call is rmdir and os.listdir(path))
            if count > write_index and (failure is Killed or call is replace):
                raise failure
            return call(path, *args)

        return call_or_fail

    replace, rmdir = os.replace, os.rmdir
    with pytest.MonkeyPatch.context() as patch, suppress(Killed, FatalError):
        for name in ("replace", "unlink", "rmdir"):
            patch.setattr(os, name, inject_failure(getattr(os, name)))
        execute_plan(plan)
    return count > write_index


def assert_hooks_have_their_scripts(project, complete):
    """`complete` maps each script to the files of a finished install that uses it."""
    files = read_tree(project)
    registrations = files.get(".claude/settings.json", b"")
    if b"launch.sh" in files.get(".gemini/settings.json", b""):
        registrations += files[".portkit/plugins/sample/.portkit-bridge/gemini.json"]
    for script in re.findall(rb"scripts/(\w+)\.sh", registrations):
        assert complete[script.decode()] <= files.keys()


@pytest.mark.parametrize(
    ("start", "run", "then", "failure"),
    [
        (None, "old", "old", Killed),
        (None, "old", None, Killed),
        ("old", "new", "new", Killed),
        ("old", "new", "old", OSError(errno.ENOSPC, "No space left on device")),
        ("old", "new", None, Killed),
        ("old", None, None, Killed),
        ("old", None, "old", Killed),
    ],
)
def test_next_run_completes_or_reverts_interrupted_run(tmp_path, project, temporary_home, start, run, then, failure):
    root = InstallRoot(InstallMethod.PROJECT, project, temporary_home)
    write_tree(project, {".gemini/settings.json": '{\n  "theme": "dark" // custom\n}\n', "GEMINI.md": "Custom."})
    for script, version in (("old", "1.0.0"), ("new", "2.0.0")):
        write_tree(tmp_path / script, create_plugin_files(version=version, script=script))

    def create_plan(version):
        operation = prepare_install(root, TARGETS, str(tmp_path / version)) if version else prepare_uninstall(root)
        assert not operation.failed, operation.report.findings
        return operation.plan

    def run_to_completion(version):
        with lock_root(root):
            execute_plan(create_plan(version))

    states, complete = {}, {}
    for version in ("old", "new", None):
        run_to_completion(version)
        states[version] = take_snapshot(project)
        complete[version] = {name for name in read_tree(project) if name.startswith(".portkit/plugins/")}
    run_to_completion(start)
    saved, interrupted = shutil.copytree(project, tmp_path / "saved"), create_plan(run)

    for write_index in itertools.count():
        if not execute_until_failure(interrupted, write_index, failure):
            break
        assert_hooks_have_their_scripts(project, complete)
        run_to_completion(then)
        assert take_snapshot(project) == states[then], f"after a stop at write {write_index}"
        if then != start:
            shutil.rmtree(project)
            shutil.copytree(saved, project)
    assert write_index > 10


@pytest.mark.parametrize("is_legacy", [False, True])
def test_next_sync_completes_interrupted_sync(run, tmp_path, project, temporary_home, is_legacy):
    root = InstallRoot(InstallMethod.PROJECT, project, temporary_home)
    if is_legacy:
        fixture = json.loads((REPOSITORY / "tests/fixtures/installs-0.1.0/claude-codex-gemini.json").read_bytes())
        write_tree(project, fixture["before"] | fixture["installed"])
    else:
        for name, script in (("ash", "old"), ("elm", "old"), ("oak", "new")):
            write_tree(project / name, create_plugin_files(name, script=script))
        manifest = "targets: [claude]\nplugins:\n  elm: {source: ./elm}\n  oak: {source: ./oak}\n"
        run("sync", "--yes", cwd=write_tree(project, {"portkit.yaml": manifest}))
        write_tree(project, {"portkit.yaml": manifest.replace("oak", "ash")})
    saved, plan = shutil.copytree(project, tmp_path / "saved"), prepare_full_sync(root, Prompter()).plan
    run("sync", "--yes")
    expected = take_snapshot(project)
    for write_index in itertools.count():
        shutil.rmtree(project)
        shutil.copytree(saved, project)
        if not execute_until_failure(plan, write_index, Killed):
            break
        run("sync", "--yes")
        assert take_snapshot(project) == expected, f"after a stop at write {write_index}"
    assert write_index > 10


def test_status_reports_interrupted_run(run, project, plugin_directory, temporary_home):
    assert execute_until_failure(
        prepare_install(
            InstallRoot(InstallMethod.PROJECT, project, temporary_home), TARGETS, str(plugin_directory)
        ).plan,
        5,
        Killed,
    )
    assert "finish it with `portkit update --plugin sample`" in run("status", status=1)
    run("update", "--yes")
    run("status")
