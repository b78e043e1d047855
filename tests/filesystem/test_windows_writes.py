"""Writes on Windows. `.ci/test-wine` runs this file on Linux."""

import os
import stat
import sys
import threading

import pytest

from portkit.content import File
from portkit.filesystem import windows
from portkit.filesystem.apply import apply_changes
from portkit.filesystem.changes import Change, read_file
from portkit.findings import FatalError
from support import read_tree, write_tree

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs a Windows Python")


@pytest.fixture
def path(tmp_path):
    return write_tree(tmp_path, {"config": "old content\n"}) / "config"


def change_file(path, data):
    apply_changes([Change(str(path), read_file(path), data and File(data))])


def test_file_that_a_client_has_open_is_updated(path):
    with path.open("rb"):
        change_file(path, b"new\n")
    assert read_tree(path.parent) == {"config": b"new\n"}


def test_removal_waits_until_the_file_is_closed(path):
    threading.Timer(0.2, path.open("rb").close).start()
    change_file(path, None)
    assert read_tree(path.parent) == {}


def test_file_that_stays_open_is_reported(path):
    with path.open("rb"), pytest.raises(FatalError) as raised:
        change_file(path, None)
    assert raised.value.finding.rule.id == "write-failed"
    assert read_tree(path.parent) == {"config": b"old content\n"}


def test_read_only_file_is_updated_and_stays_read_only_and_can_be_removed(path):
    path.chmod(stat.S_IREAD)
    change_file(path, b"new\n")
    assert read_tree(path.parent) == {"config": b"new\n"}
    assert not os.access(path, os.W_OK)
    change_file(path, None)
    assert read_tree(path.parent) == {}


@pytest.mark.parametrize("name", ["nul", "skills/aux/SKILL.md", "COM1.md", "a:b", "notes.", "a?b"])
def test_reserved_name_is_rejected_before_any_write(tmp_path, name):
    with pytest.raises(FatalError) as raised:
        apply_changes(Change(f"{tmp_path}/{each}", None, File(b"x")) for each in ("first", name))
    assert raised.value.finding.rule.id == "unsupported-path"
    assert os.listdir(tmp_path) == []


def test_long_path_is_rejected_while_long_paths_are_disabled(tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "_has_long_paths", lambda: False)
    with pytest.raises(FatalError) as raised:
        change_file(tmp_path / ("d" * 150) / ("f" * 150), b"x")
    assert raised.value.finding.rule.id == "unsupported-path"
    assert os.listdir(tmp_path) == []


def test_long_path_is_written_while_long_paths_are_enabled(tmp_path):
    if not windows._has_long_paths():
        pytest.skip("long paths are disabled")
    change_file(tmp_path / ("d" * 150) / ("f" * 150), b"x")
    assert read_tree(tmp_path) == {f"{'d' * 150}/{'f' * 150}": b"x"}
