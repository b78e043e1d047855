"""An adoption is killed at each of its writes in turn, and is run among other commands in any order."""

import itertools
import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from adopt.helpers import create_hooks, create_skill, read_instructions, run_json
from portkit import api
from support import read_tree, write_tree

CLIENTS = ["claude", "codex", "gemini"]


class Killed(BaseException):
    pass


def adopt_until_killed(project, write_index, targets=()):
    """Return whether write number `write_index` in the project was reached. A kill also stops cleanup."""
    count = 0

    def inject_kill(call):
        def call_or_raise(path, *args, **options):
            nonlocal count
            if os.path.abspath(path).startswith(str(project)) and not str(path).endswith("lock"):
                count += os.path.lexists(path)
                if count > write_index:
                    raise Killed
            return call(path, *args, **options)

        return call_or_raise

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        for name in ("replace", "unlink"):
            patch.setattr(os, name, inject_kill(getattr(os, name)))
        assert api.adopt(project, targets=targets, yes=True).is_written
    return count > write_index


def test_next_run_completes_killed_adoption(project, tmp_path):
    files = {
        "AGENTS.md": "Shared.\n",
        "CLAUDE.md": "@AGENTS.md\n\nOwn.\n",
        "api/AGENTS.md": "Nested.\n",
        ".claude/agents/a.md": "---\nname: a\ndescription: Audits.\ntools: [Read]\n---\nAudit.\n",
        ".claude/settings.json": json.dumps({"model": "opus", "hooks": create_hooks("./lint.sh")}),
        ".mcp.json": json.dumps({"mcpServers": {"db": {"command": "db"}}}),
        ".codex/skills/pdf/forms.md": "Forms.\n",
        **create_skill(".codex/skills/pdf"),
    }
    os.symlink("../.codex/skills", write_tree(project, files) / ".claude/skills")
    saved = shutil.copytree(project, tmp_path / "saved", symlinks=True)
    api.adopt(project, yes=True)
    expected = read_tree(project)
    for write_index in itertools.count():
        shutil.rmtree(project)
        shutil.copytree(saved, project, symlinks=True)
        if not adopt_until_killed(project, write_index):
            break
        result = api.adopt(project, yes=True)
        assert result.is_written, (write_index, result.report.findings)
        assert select_outputs(read_tree(project)) == select_outputs(expected), f"after a kill at write {write_index}"
    assert write_index > 20


def select_outputs(files):
    """A receipt records which directories its run created, which depends on where the run started."""
    return {path: data for path, data in files.items() if not path.startswith(".portkit/receipts/")}


class AdoptionMachine(RuleBasedStateMachine):
    """Whatever the order of edits, kills and commands, a finished adoption gives each client its text once."""

    def __init__(self):
        super().__init__()
        self.directory = tempfile.TemporaryDirectory()
        self.project = write_tree(Path(self.directory.name).resolve(), {"AGENTS.md": "MARKER_0_\n"})
        self.markers = {client: {"MARKER_0_"} for client in CLIENTS}
        self.is_adopted = False

    def teardown(self):
        self.directory.cleanup()

    @rule(
        location=st.sampled_from(
            [
                ("AGENTS.md", "codex"),
                ("CLAUDE.md", "claude"),
                ("GEMINI.md", "gemini"),
                (".claude/rules/own{}.md", "claude"),
            ]
        ),
        number=st.integers(0, 3),
    )
    def append_paragraph(self, location, number):
        path, client = self.project / location[0].format(number), location[1]
        marker = f"MARKER_{number}_"
        if not any(marker in markers for markers in self.markers.values()) or marker in self.markers[client]:
            text = path.read_text() if path.exists() else ""
            if marker not in text:
                write_tree(self.project, {path: f"{text}\n{marker}\n"})
                self.markers[client].add(marker)
                self.is_adopted = False

    @rule(write_index=st.integers(0, 12))
    def kill_adoption(self, write_index):
        adopt_until_killed(self.project, write_index, CLIENTS)
        self.is_adopted = False

    @rule()
    def finish_adoption(self):
        result = api.adopt(self.project, targets=CLIENTS, yes=True)
        assert result.is_written, result.report.findings
        self.is_adopted = True
        for client, markers in self.markers.items():
            text = read_instructions(self.project, client)
            assert {marker: text.count(marker) for marker in markers} == dict.fromkeys(markers, 1), client

    @precondition(lambda self: self.is_adopted)
    @rule()
    def check_sync(self):
        run_json(self.project, "sync", "--check")


def test_any_history_sends_each_text_once():
    run_state_machine_as_test(AdoptionMachine, settings=settings(max_examples=12, stateful_step_count=10))
