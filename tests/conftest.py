import os
import tempfile
from collections import Counter

import pytest
from hypothesis import settings

from portkit.adapters import load_adapter
from portkit.install.classification import load_classification
from portkit.load_model.declarations import get_load_model
from portkit.resources import list_target_names

pytest_plugins = ["windows_skips"] if os.name == "nt" else []

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


# Adapters are loaded, and so cached, during collection, before any test has its own home directory.
_cache_directory = tempfile.TemporaryDirectory()
os.environ["XDG_CACHE_HOME"] = os.environ["LOCALAPPDATA"] = _cache_directory.name
for _target in list_target_names():
    load_classification(_target), get_load_model(_target)


@pytest.fixture(autouse=True)
def temporary_home(tmp_path_factory, monkeypatch):
    """No test can reach the real home folder, or a client's configuration in it."""
    home = tmp_path_factory.mktemp("home")
    moving = [load_adapter(target).config_directory_variable for target in list_target_names()]
    for variable in filter(None, [*moving, "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME"]):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("LOCALAPPDATA", str(home / ".cache"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")  # Git for Windows sets core.autocrlf there.
    return home


def pytest_terminal_summary(terminalreporter):
    """One line for each reason to skip, where `-rs` would print one for each test."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    for reason, count in sorted(reasons.items()):
        terminalreporter.write_line(f"{reason} ({count})", yellow=True)
