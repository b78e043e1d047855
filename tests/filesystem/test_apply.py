import errno
import os
import struct
import sys

import pytest

from portkit.content import File, create_reference
from portkit.filesystem import apply as writer
from portkit.filesystem.apply import apply_changes, apply_transaction
from portkit.filesystem.changes import Change, read_file
from portkit.findings import FatalError
from support import read_tree, write_tree

# Entries are (tag, permissions, id): owner rw, user 1234 rw, group none, mask rw, other none.
ACL_ENTRIES = [(1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in ACL_ENTRIES)


@pytest.fixture
def path(tmp_path):
    return write_tree(tmp_path, {"config": "old content"}) / "config"


def update_file(path, data):
    apply_changes([Change(str(path), read_file(path), File(data))])


def set_attribute(path, name, value):
    if sys.platform != "linux":
        pytest.skip("Python supports extended attributes only on Linux")
    try:
        os.setxattr(path, name, value)
    except OSError:
        pytest.skip(f"the file system does not support {name}")


def fail_with_full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("can_copy", [True, False])
@pytest.mark.parametrize(("name", "value"), [("user.origin", b"dotfiles"), ("system.posix_acl_access", ACL)])
def test_update_preserves_extended_attributes(path, monkeypatch, name, value, can_copy):
    set_attribute(path, name, value)
    mode = path.stat().st_mode
    if not can_copy:
        monkeypatch.setattr(os, "setxattr", fail_with_full_disk)
    update_file(path, b"new")
    assert (os.getxattr(path, name), path.stat().st_mode) == (value, mode)
    assert read_tree(path.parent) == {"config": b"new"}


def test_update_does_not_inherit_default_acl(path):
    set_attribute(path.parent, "system.posix_acl_default", ACL)
    update_file(path, b"new")
    assert "system.posix_acl_access" not in os.listxattr(path)


@pytest.mark.parametrize("data", [b"", b"short", b"long" * 600_000], ids=["empty", "shorter", "longer"])
def test_update_preserves_hard_link(path, data):
    os.link(path, path.with_name("link"))
    update_file(path, data)
    assert read_tree(path.parent) == {"config": data, "link": data}


def test_full_disk_leaves_hard_linked_file_unchanged(path, monkeypatch):
    os.link(path, path.with_name("link"))
    write_chunks = writer._write_chunks

    def fail_on_linked_file(descriptor, chunks):
        if os.fstat(descriptor).st_nlink > 1:
            fail_with_full_disk(os.write(descriptor, b"x"))
        write_chunks(descriptor, chunks)

    monkeypatch.setattr(writer, "_write_chunks", fail_on_linked_file)
    with pytest.raises(FatalError):
        update_file(path, b"much longer new content")
    assert read_tree(path.parent) == {"config": b"old content", "link": b"old content"}


def test_creation_does_not_overwrite_file_that_appeared_after_planning(path):
    with pytest.raises(FatalError):
        apply_changes([Change(str(path), None, File(b"new"))])
    assert path.read_text() == "old content"


@pytest.mark.parametrize("atomic", [True, False])
def test_reference_that_changed_after_scanning_is_not_copied(path, atomic):
    file = File(create_reference(path))
    path.write_text("unchecked")
    with pytest.raises(FatalError) as error:
        apply_changes([Change(str(path.with_name("copy")), None, file)], is_atomic=atomic)
    assert error.value.finding.rule.id == "source-changed"
    assert os.listdir(path.parent) == ["config"]


def test_failed_transaction_is_rolled_back(path):
    changes = [
        Change(str(path), read_file(path), File(b"new")),
        Change(str(path.with_name("added")), None, File(b"")),
        Change(str(path / "below a file"), None, File(b"")),
    ]
    with pytest.raises(FatalError):
        apply_transaction(changes)
    assert read_tree(path.parent) == {"config": b"old content"}
