"""A test that needs a real client is skipped without it, unless PORTKIT_REQUIRE_CLIENTS=1."""

import os
import shutil

import pytest

from portkit.adapters import load_adapter
from portkit.verify.drivers import DRIVERS
from portkit.verify.sandbox import get_unconfined_reason

CORE_CLIENTS = [client for client in DRIVERS if load_adapter(client).core]
# CI does not install these, so their tests are marked `extended`.
FURTHER_CLIENTS = [client for client in DRIVERS if client not in CORE_CLIENTS]


def skip_or_fail(reason):
    (pytest.fail if os.environ.get("PORTKIT_REQUIRE_CLIENTS") == "1" else pytest.skip)(reason)


def require_clients(*programs):
    for program in programs:
        if not shutil.which(program):
            skip_or_fail(f"needs the real client `{program}` on PATH")
    require_confinement()


def require_confinement():
    if reason := get_unconfined_reason():
        skip_or_fail(f"needs confinement: {reason}")
