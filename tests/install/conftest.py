import pytest

from install.helpers import create_plugin_files
from support import portkit, write_tree


@pytest.fixture
def project(tmp_path):
    return write_tree(tmp_path / "my project", {"src/main.py": "print()\n"})


@pytest.fixture
def plugin_directory(tmp_path):
    return write_tree(tmp_path / "sample", create_plugin_files())


@pytest.fixture
def run(project):
    """Run portkit in the project, check its exit status, and return its output."""

    def run(*args, status=0, cwd=project, **options):
        result = portkit(*args, cwd=cwd, **options)
        assert result.exit_code == status, result.output
        return result.stdout if "json" in args else result.output

    return run


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr("portkit.cli.installing.has_terminal", lambda: True)
