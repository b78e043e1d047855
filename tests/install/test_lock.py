"""The lock that serializes the runs in an install root."""

import pytest

from portkit.adapters import InstallMethod
from portkit.findings import FatalError
from portkit.install import lock
from portkit.install.root import InstallRoot


def test_held_lock_times_out_and_released_lock_is_free(project, temporary_home, monkeypatch):
    monkeypatch.setattr(lock, "_SILENT_WAIT_SECONDS", 0)
    monkeypatch.setattr(lock, "LOCK_TIMEOUT_SECONDS", 0)
    root, waits = InstallRoot(InstallMethod.PROJECT, project, temporary_home), []
    with lock.lock_root(root), pytest.raises(FatalError) as raised, lock.lock_root(root, lambda: waits.append("held")):
        pass
    assert raised.value.finding.rule.id == "busy"
    with lock.lock_root(root, lambda: waits.append("released")):
        assert (project / ".portkit/lock").exists()
    assert waits == ["held"]
    assert not (project / ".portkit").exists()
