"""Runs a client's JavaScript module under Node."""

import json
import shutil
import subprocess

import pytest

from bridge.harness import TIMEOUT_SECONDS
from portkit.adapters import load_adapter
from portkit.render.hooks.config import get_plugin_script
from portkit.render.hooks.module import serialize_registration

NODE = shutil.which("node")
REQUIRES_NODE = pytest.mark.skipif(not NODE, reason="needs node")


def run_module(harness, client_stub, scenario):
    """Return the value of `scenario`, the body of an async function. `client_stub` loads the module."""
    constants = {
        "root": str(harness.root),
        "registrations": [serialize_registration(each) for each in harness.registrations],
    }
    lines = [
        get_plugin_script(load_adapter(harness.target).fork_of or harness.target),
        *(f"const {name} = {json.dumps(value)}" for name, value in constants.items()),
    ]
    script = "\n".join([*lines, client_stub, f"console.log(JSON.stringify(await (async () => {{ {scenario} }})()))"])
    command = [NODE, "--input-type=module", "-e", script]
    return json.loads(subprocess.check_output(command, cwd=harness.project, env=harness.env, timeout=TIMEOUT_SECONDS))
