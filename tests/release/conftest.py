import pytest

from release.repositories import PLUGIN_FILES, create_repository


@pytest.fixture
def repo(tmp_path):
    """A built plugin, committed and tagged v1.0.0."""
    return create_repository(tmp_path / "demo", PLUGIN_FILES, "v1.0.0")
