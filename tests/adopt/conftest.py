import pytest

from support import write_tree


@pytest.fixture
def project(tmp_path):
    return write_tree(tmp_path / "my project", {"src/main.py": "print()\n"})
