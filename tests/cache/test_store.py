import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor

import pytest

from portkit.cache import store
from portkit.cache.dependencies import read_status


def test_value_is_loaded_by_its_key_only(entry_directory):
    store.store_value(("build", "token=hunter2"), {"a": [1]})
    assert store.load_value(("build", "token=hunter2")) == {"a": [1]}
    assert store.load_value(("build", "token=other")) is None
    (entry,) = entry_directory.iterdir()
    assert b"hunter2" not in entry.read_bytes()
    assert entry.stat().st_mode & 0o077 == 0


def test_other_portkit_version_misses(monkeypatch):
    store.store_value("key", 1)
    monkeypatch.setattr(store, "__version__", "99.0.0")
    assert store.load_value("key") is None


def test_corrupt_or_truncated_entry_misses(entry_directory):
    store.store_value("key", ["value"] * 3)
    (entry,) = entry_directory.iterdir()
    content = entry.read_bytes()
    for index in range(len(content)):
        for damaged in (content[:index], content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :]):
            entry.write_bytes(damaged)
            assert store.load_value("key") is None


def test_copied_entry_misses(entry_directory, tmp_path, monkeypatch):
    store.store_value("key", 1)
    shutil.copytree(entry_directory, tmp_path / "clone/portkit/entries")
    for name in "XDG_CACHE_HOME", "LOCALAPPDATA":
        monkeypatch.setenv(name, str(tmp_path / "clone"))
    assert store.load_value("key") is None


def test_unwritable_cache_is_ignored(temporary_home):
    (temporary_home / ".cache").write_text("")
    store.store_value("key", 1)
    assert store.load_value("key") is None


@pytest.mark.parametrize(("limit", "value"), [("MAX_ENTRY_COUNT", 2), ("MAX_TOTAL_BYTES", 2500)])
def test_oldest_entries_are_removed_past_a_limit(entry_directory, monkeypatch, limit, value):
    monkeypatch.setattr(store, limit, value)
    for index in range(4):
        store.store_value(index, "x" * 1000)
        newest = max(entry_directory.iterdir(), key=os.path.getmtime)
        os.utime(newest, (index, index))
    assert [store.load_value(index) is not None for index in range(4)] == [False, False, True, True]


def test_concurrent_writers_leave_one_whole_value():
    values = [str(index) * 100_000 for index in range(8)]
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as executor:
        list(executor.map(store.store_value, ["key"] * len(values), values))
    assert store.load_value("key") in values


@pytest.mark.skipif(os.name != "posix", reason="runs are replayed only on POSIX")
def test_status_distinguishes_symlinks_and_accepts_any_mtime(tmp_path):
    (file := tmp_path / "file").touch()
    for name in ("file", "missing", "other"):
        (tmp_path / f"to-{name}").symlink_to(name)
    statuses = [read_status(str(tmp_path / name)) for name in ("file", "missing", "to-file", "to-missing", "to-other")]
    for mtime_ns in (-1, 1 << 63):
        os.utime(file, ns=(0, mtime_ns))
        statuses.append(read_status(str(file)))
    assert len(set(statuses)) == len(statuses)
