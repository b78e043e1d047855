import subprocess

import pytest

from cache.helpers import SOURCE_FILES
from support import write_tree


@pytest.fixture
def project(tmp_path):
    project = write_tree(tmp_path / "project", SOURCE_FILES)
    subprocess.run(["git", "init", "--quiet"], cwd=project, check=True)
    return project


@pytest.fixture
def entry_directory(temporary_home):
    return temporary_home / ".cache/portkit/entries"
