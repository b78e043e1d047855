"""A bundle's agents run in Codex, which cannot register them, with their prompts and tool restrictions."""

import pytest

from clients.required import require_clients
from portkit import api
from portkit.verify.actions import Call, Delegate, Shell, Write
from portkit.verify.scratch import Scratch
from render.helpers import make_component
from support import write_tree

pytestmark = pytest.mark.client

PLUGIN = {
    "plugin.yaml": "name: my-team\nversion: 1.0.0\ndescription: Has agents.\nauthor: {name: portkit}\n",
    "agents/lead.md": make_component("LEAD-PROMPT\n", description="LEAD-SUMMARY", tools="Agent(scout), Read"),
    "agents/scout.md": make_component(
        'SCOUT-PROMPT \\d """\n', description="SCOUT-SUMMARY", tools="Read", effort="low"
    ),
    "agents/writer.md": make_component("WRITER-PROMPT\n"),
}


def test_codex_bundle_runs_agents_with_their_restrictions():
    require_clients("codex")
    with Scratch() as scratch:
        source = write_tree(scratch.root / "source", PLUGIN)
        write_tree(scratch.project, {"notes.txt": "NOTES-TEXT\n"})
        scratch.commit_project()
        assert api.build(source, targets=["codex"], out=scratch.root / "dist").written
        scratch.add_bundle("codex", scratch.root / "dist/codex", "my-team")
        scout = Delegate("my-team:scout", (Shell("cat notes.txt"), Write("scout.txt"), Shell("touch shell.txt")))
        session = scratch.ask(
            "codex",
            Delegate("my-team:lead", (scout, Delegate("my-team:writer"), Delegate("default"))),
            Write("main.txt"),
            Call("spawn_agent", {"task_name": "my_team__writer__1", "message": "Go."}),
        )
        assert all(text in session.first_request for text in ("my_team__lead", "LEAD-SUMMARY", "SCOUT-SUMMARY"))
        assert not session.has_sent_text("LEAD-PROMPT")
        lead = session.steps[0].agent
        assert "LEAD-PROMPT" in lead.requests[0] and "my_team__scout" in lead.requests[0]
        assert [step.blocked for step in lead.steps] == [False, True, True]
        scout = lead.steps[0].agent
        assert 'SCOUT-PROMPT \\d """' in scout.requests[0] and "LEAD-PROMPT" not in scout.requests[0]
        assert scout.requests[0].body["reasoning"]["effort"] == "low"
        assert scout.steps[0].received_text("NOTES-TEXT")
        assert {path.name for path in scratch.project.glob("*.txt")} == {"notes.txt", "main.txt"}
        logs = (path.read_text() for path in scratch.home.rglob("rollout-*.jsonl"))
        assert sum("WRITER-PROMPT" in log for log in logs) == 1
