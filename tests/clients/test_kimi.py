"""What Kimi Code does only in an interactive session."""

from copy import replace

import pytest

from clients import sample
from clients.required import require_clients
from portkit import api
from portkit.adapters import InstallMethod
from portkit.findings import Report
from portkit.install.operations import install_plugins
from portkit.install.root import InstallRoot
from portkit.verify.drivers import kimi
from portkit.verify.scratch import Scratch
from support import write_tree

pytestmark = [pytest.mark.client, pytest.mark.extended]


def test_stop_hook_continues_an_interactive_turn():
    require_clients("kimi")
    with Scratch(timeout=150) as scratch:
        source, _ = api.load(write_tree(scratch.root / "source", sample.PLUGIN))
        install_plugins(InstallRoot(InstallMethod.USER, scratch.home, scratch.home), source.plugins, ["kimi"], Report())
        write_tree(scratch.project, {"crumbs.txt": ""})
        session = scratch.start_client("kimi", replace(kimi.build_interactive_launch("Bake."), idle_seconds=8))
    # An interactive session also sends an auxiliary request, so the feedback's index varies.
    assert "STOP-REASON" not in session.first_request
    assert session.has_sent_text("STOP-REASON")
