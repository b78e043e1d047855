"""A hard-linked file is rewritten in place, so each intermediate state must be usable."""

import os

import pytest

from portkit.content import CHUNK_SIZE, File
from portkit.filesystem.apply import apply_changes
from portkit.filesystem.changes import Change


@pytest.mark.parametrize(("old_size", "new_size"), [(90, 10), (10, 90), (3 * CHUNK_SIZE, 2 * CHUNK_SIZE)])
def test_content_is_old_or_new_after_each_write(tmp_path, monkeypatch, old_size, new_size):
    old, new, path, states = b"o" * old_size, b"n" * new_size, tmp_path / "settings.json", set()
    path.write_bytes(old)
    (tmp_path / "link").hardlink_to(path)

    def record_state(descriptor, data, write=os.write):
        byte_count = write(descriptor, data)
        states.add(path.read_bytes().rstrip(b"\n"))
        return byte_count

    monkeypatch.setattr(os, "write", record_state)
    apply_changes([Change(str(path), File(old), File(new))])
    assert {*states, (tmp_path / "link").read_bytes()} == {old, new}
