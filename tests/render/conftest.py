import pytest

from portkit import api, resources
from portkit.clients import render_plugin
from portkit.findings import Report
from portkit.render.output import InstallContext
from render.helpers import FIXTURES
from support import write_tree


@pytest.fixture
def render_files(tmp_path):
    """Return a function that renders a plugin named `demo` from its `files`, and returns the output and the report."""

    def render_for_target(target, files, install_context=InstallContext(), manifest=""):  # noqa: B008
        write_tree(tmp_path / "demo", {"plugin.yaml": f"name: demo\nversion: 1.0.0\n{manifest}"} | files)
        source, report = api.load(tmp_path / "demo")
        assert not report.failed(), report.findings
        report = Report()
        return render_plugin(source.plugins[0], target, report, install_context), report

    return render_for_target


@pytest.fixture
def fixture_adapters(monkeypatch):
    monkeypatch.setattr(resources, "ADAPTER_SEARCH_PATH", [*resources.ADAPTER_SEARCH_PATH, FIXTURES / "adapters"])
