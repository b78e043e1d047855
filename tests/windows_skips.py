"""A pytest plugin for Windows. It skips the tests that need a facility that Windows, or Wine, lacks."""

import os
import tempfile
from pathlib import Path

import pytest
import yaml

SKIPS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))


def can_create_symlinks():
    """Windows needs a privilege for it. Wine 8 reports success and creates nothing."""
    with tempfile.TemporaryDirectory() as directory:
        try:
            Path(directory, "link").symlink_to("target")
        except OSError:
            return False
        return Path(directory, "link").is_symlink()


def skip_symlink(target, path, *args, **kwargs):
    if not os.fspath(path).endswith("current"):  # pytest links to each temporary directory under such a name.
        pytest.skip("this system cannot create symlinks")


def pytest_configure():
    os.mkfifo = lambda *args, **kwargs: pytest.skip("Windows has no FIFOs")
    if not can_create_symlinks():
        os.symlink = skip_symlink


def pytest_collection_modifyitems(items):
    skips = SKIPS["windows"] | (SKIPS["wine"] if "WINEPREFIX" in os.environ else {})
    for reason, prefixes in skips.items():
        for item in items:
            if item.nodeid.removeprefix("tests/").startswith(tuple(prefixes)):
                item.add_marker(pytest.mark.skip(reason))
