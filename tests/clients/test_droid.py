"""Factory Droid takes the first hook's `permissionDecision`, where other clients let any denial win."""

import json

import pytest

from clients.required import require_clients
from portkit import api
from portkit.adapters import InstallMethod
from portkit.verify.actions import Shell
from portkit.verify.installation import install_plugin
from portkit.verify.scratch import Scratch
from support import write_tree

pytestmark = [pytest.mark.client, pytest.mark.extended]


def make_hooks(command, matcher):
    return json.dumps({"PreToolUse": [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]})


def test_guard_blocks_after_earlier_hook_allows():
    require_clients("droid")
    allow = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}})
    plugin = {
        "plugin.yaml": "name: bakery\nversion: 1.0.0\ndescription: Bakes.\n",
        "hooks.yaml": make_hooks("! grep -q burnt || { echo GUARD-REASON >&2; exit 2; }", "Bash"),
    }
    with Scratch(timeout=150) as scratch:
        write_tree(scratch.project, {".factory/hooks.json": make_hooks(f"echo '{allow}'", "Execute")})
        source, _ = api.load(write_tree(scratch.root / "source", plugin))
        install_plugin(scratch, source, source.plugins[0], "droid", InstallMethod.PROJECT)
        session = scratch.ask("droid", Shell("touch burnt"), Shell("touch golden"))
        assert [name for name in ("burnt", "golden") if (scratch.project / name).exists()] == ["golden"]
        assert session.steps[0].received_text("GUARD-REASON")
