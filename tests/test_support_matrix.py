"""Each cell of docs/support.md that is not marked as unverified has a test that runs its client."""

import re
import runpy
import subprocess
import sys

from clients.test_further_clients import get_skip_reason
from portkit.adapters import InstallMethod
from support import REPOSITORY

SUPPORT = runpy.run_path(str(REPOSITORY / "docs/generate_support.py"))
CLIENTS = sorted({client for clients in SUPPORT["SPECIFICATION"]["clients"].values() for client in clients})


def list_verified_cells():
    """Return the feature, the client and the test of each."""
    cells = ((feature, client) for feature in SUPPORT["FEATURES"] for client in CLIENTS)
    return [(*cell, SUPPORT["find_test"](*cell)) for cell in cells if SUPPORT["format_cell"](*cell).isalpha()]


def collect_client_tests():
    """Return `module::function` with each word of its name and of its parameters."""
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "-m", "client", "tests/clients"]
    output = subprocess.check_output(command, cwd=REPOSITORY, text=True)
    matches = re.findall(r"(?m)^tests/clients/(\w+)\.py::(\w+)(.*)", output)
    return {
        (f"{module}::{function}", word)
        for module, function, parameters in matches
        for word in re.findall(r"[a-z]+", function + parameters)
    }


def test_verified_cell_has_a_test_that_runs_its_client():
    cells, collected = list_verified_cells(), collect_client_tests()
    assert ("inline shell", "codex", "test_commands::test_inline_shell_runs_with_quoted_arguments") in cells
    assert [(feature, client) for feature, client, test in cells if (test, client) not in collected] == []


def test_verified_cell_of_a_further_client_is_not_skipped():
    for feature, client, test in list_verified_cells():
        if test.startswith("test_further_clients"):
            event = SUPPORT["FEATURES"][feature].get("hook", {}).get("event")
            requirements = [event or feature, *["agent"] * (feature == "tool limit")]
            assert not any(get_skip_reason(client, InstallMethod.PROJECT, each) for each in requirements), feature


def test_every_sample_is_native_in_claude_code():
    """A sample that the build does not recognize would show as dropped everywhere."""
    levels = SUPPORT["compute_levels"]("claude")
    expected = {"on-demand rule", "a server's `cwd`", "a server's tool filter"}  # Claude Code lacks these.
    assert {feature for feature, level in levels.items() if level != "native"} == expected
