"""An `OSError` is one finding and exit status 1, and the same command then resumes."""

import errno
import itertools
import json
import os
import subprocess
import sys

import pytest

from portkit import api
from portkit.cache.store import create_entry_directory
from portkit.filesystem.apply import apply_changes
from portkit.findings import FatalError
from support import portkit, read_tree, write_tree

PORTKIT = [sys.executable, "-m", "portkit"]
VERSIONED_FILES = {
    "canonical/plugin.yaml": "name: demo\nversion: 1.0.0\nversion-files: [../package.json, ../VERSION]\n",
    "package.json": '{"version": "1.0.0"}',
    "VERSION": "1.0.0\n",
}


def raise_io_error(*_args, **_options):
    raise OSError(errno.EIO, "Input/output error", "some/file")


def fail_rename(monkeypatch, failing_index):
    indexes, replace = itertools.count(), os.replace

    def replace_or_fail(source, destination):
        is_cache_entry = os.path.dirname(destination) == create_entry_directory()  # The cache ignores errors.
        (raise_io_error if not is_cache_entry and next(indexes) == failing_index else replace)(source, destination)

    monkeypatch.setattr(os, "replace", replace_or_fail)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
@pytest.mark.parametrize("arguments", ["--version", "--help", "targets", "build missing --format json"])
def test_full_standard_output_is_one_error(tmp_path, arguments):
    with open("/dev/full", "w") as full:
        command = [*PORTKIT, *arguments.split()]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr.startswith("error[system-error]") and len(result.stderr.splitlines()) == 2


@pytest.mark.parametrize("command", ["build", "release", "status", "import ."])
def test_deleted_working_directory_is_reported_as_json(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    result = portkit(*command.split(), "--format", "json")
    assert result.exit_code == 1
    assert [finding["rule"] for finding in json.loads(result.stdout)["findings"]] == ["system-error"]


@pytest.mark.parametrize("function_name", ["load", "validate", "build"])
def test_api_raises_fatal_error_with_path(tmp_path, monkeypatch, function_name):
    monkeypatch.setattr("portkit.loading.read_source", raise_io_error)
    with pytest.raises(FatalError) as error:
        getattr(api, function_name)(tmp_path)
    assert (error.value.finding.rule.id, error.value.finding.location.path) == ("system-error", "some/file")


@pytest.mark.parametrize("failing_index", range(8))
def test_init_resumes_after_failed_write(tmp_path, monkeypatch, failing_index):
    arguments = ("--name", "demo", "--workflow")
    portkit("init", tmp_path / "expected", *arguments)
    fail_rename(monkeypatch, failing_index)
    assert [portkit("init", tmp_path / "actual", *arguments).exit_code for _ in range(3)] == [1, 0, 1]
    assert read_tree(tmp_path / "actual") == read_tree(tmp_path / "expected")


@pytest.mark.parametrize("failing_index", range(3))
def test_version_rolls_back_after_failed_write(tmp_path, monkeypatch, failing_index):
    before = read_tree(write_tree(tmp_path, VERSIONED_FILES))
    fail_rename(monkeypatch, failing_index)
    assert portkit("version", "minor", cwd=tmp_path).exit_code == 1
    assert read_tree(tmp_path) == before


@pytest.mark.parametrize("failing_index", range(3))
def test_version_resumes_after_kill(tmp_path, monkeypatch, failing_index):
    write_tree(tmp_path, VERSIONED_FILES)
    fail_rename(monkeypatch, failing_index)
    # A killed process does not roll back.
    monkeypatch.setattr("portkit.release.versions.apply_transaction", apply_changes)
    assert [portkit("version", "minor", cwd=tmp_path).exit_code for _ in range(2)] == [1, 0]
    assert read_tree(tmp_path) == {
        name: text.replace("1.0.0", "1.1.0").encode() for name, text in VERSIONED_FILES.items()
    }
