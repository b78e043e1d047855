"""An agent that names the agents that it may start keeps them, or the report says why it does not."""

import pytest

from portkit.formats.tool_guard import parse_allow_lists
from render.helpers import make_component


def make_team(tools):
    return {"agents/lead.md": make_component(tools=tools), "agents/scout.md": make_component()}


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ("Agent(demo:scout, Explore)", ["task:scout", "task:explore"]),
        ("Agent, Read", ["task:lead", "task:scout"]),
        ("Agent, Write, Edit, Bash", ["task"]),
        ("Read", []),
    ],
)
def test_opencode_guard_lists_the_subagents(render_files, tools, expected):
    output, report = render_files("opencode", make_team(tools))
    allow_lists = parse_allow_lists(output.files["portkit-opencode.mjs"].data.decode())
    assert [entry for entry in allow_lists["lead"] if entry.startswith("task")] == expected
    assert any("subagent_depth" in finding.text for finding in report.findings) is bool(expected)


def test_gemini_reports_that_an_agent_cannot_delegate(render_files):
    _, report = render_files("gemini", make_team("Agent(scout), Read"))
    (finding,) = (each for each in report.findings if each.detail == "Agent")
    assert "no subagent" in finding.text and "overrides.TARGET.tools" not in finding.help
