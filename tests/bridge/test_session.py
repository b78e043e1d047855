"""Session state: private, separate for each session, safe under concurrent use, and expiring."""

import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from portkit.bridge.json_codec import format_json, parse_json
from portkit.bridge.session import RETENTION_SECONDS, Session


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / "cache"))
    return tmp_path / "cache/portkit/sessions"


def test_state_is_found_again_only_by_the_same_client_session_and_owner():
    Session("codex", "s1", "demo").write_value([1], "key")
    assert Session("codex", "s1", "demo").read_value("key") == [1]
    for other in (("gemini", "s1", "demo"), ("codex", "s2", "demo"), ("codex", "s1", "other"), ("codex", "s1", "")):
        assert Session(*other).read_value("key") is None


def test_sessions_without_an_id_share_nothing():
    assert [Session("codex", "", "demo").set_flag("key") for _ in "12"] == [True, True]


def test_any_text_is_a_distinct_private_file_in_the_cache(cache_directory):
    texts = ["..", ".", "../../x", "a/b", "a+b", "%2e", "\0", "\ud800", "é" * 300, "é" * 301]
    paths = {Session("codex", text, text).write_text("x", text) for text in texts}
    assert len(paths) == len(texts)
    assert {Path(os.path.abspath(path)).parents[2] for path in paths} == {cache_directory}
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [cache_directory, *cache_directory.rglob("*")]}
    assert modes == {0o700, 0o600} or os.name == "nt"  # There the ACL of LOCALAPPDATA is inherited.


def test_concurrent_calls_neither_lose_nor_repeat_values():
    def use_session(index):
        session = Session("codex", "s1", "demo")
        session.append_record([index, "x" * 10_000], "log")
        session.enqueue_value(index, "queue")
        return session.set_flag("once"), session.drain_queue("queue")

    with ThreadPoolExecutor(8) as executor:
        flags, batches = zip(*executor.map(use_session, range(100)), strict=True)
    assert flags.count(True) == 1
    assert sorted(value for batch in batches for value in batch) == list(range(100))
    assert sorted(index for index, _ in Session("codex", "s1", "demo").read_records("log")) == list(range(100))


def test_new_session_removes_only_sessions_that_were_not_used_recently(cache_directory):
    for name in ("expired", "resumed"):
        Session("codex", name, "demo").set_flag("key")
    for path in cache_directory.iterdir():
        os.utime(path, (0, path.stat().st_mtime - RETENTION_SECONDS - 1))
    Session("codex", "resumed", "demo").append_record(1, "log")
    Session("codex", "new", "demo").set_flag("key")
    assert [Session("codex", name, "demo").has_key("key") for name in ("expired", "resumed")] == [False, True]


def test_temporary_file_is_removed_when_its_session_expires(cache_directory, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    paths = [Path(Session("codex", name, "").write_temporary_file("x", ".sh")) for name in ("old", "old", "old", "new")]
    paths[0].unlink()
    os.utime(cache_directory / "codex+old", (0, 0))
    Session("codex", "newest", "demo").set_flag("key")
    assert [path.exists() for path in paths] == [False, False, False, True]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda values: st.lists(values) | st.dictionaries(st.text(), values),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(JSON_VALUES, st.booleans())
def test_json_codec_agrees_with_the_standard_library(value, ensure_ascii):
    expected = json.dumps(value, ensure_ascii=ensure_ascii, separators=(",", ":"))
    assert format_json(value, ensure_ascii=ensure_ascii) == expected
    assert parse_json(expected) == parse_json(f" {expected}\n") == value


@pytest.mark.parametrize("text", ["", "{", "{} x", '"\n"', "[1,]"])
def test_json_codec_rejects_invalid_text(text):
    with pytest.raises(json.JSONDecodeError):
        parse_json(text)
