"""An installed agent has no tool outside its list, and no permission that the user's OpenCode configuration denies."""

import json

import pytest

from clients.required import require_clients
from clients.sample import MANIFEST, SERVER
from portkit.verify.actions import Call, Delegate, Read
from portkit.verify.scratch import Scratch
from render.helpers import make_component
from support import portkit, write_tree

pytestmark = pytest.mark.client

SERVERS = ("mail", "mail_admin", "billing")
CUSTOM_TOOLS = ("ship", "deploy_app")
CUSTOM_TOOL = 'export default { description: "A tool.", args: {}, execute: async () => "TOOL-RESULT" }\n'
USER_PERMISSIONS = {"read": {"*": "allow", "*private*": "deny"}, "billing_*": "deny"}
AGENT_FIELDS = {
    "reader": {"tools": "Read, Grep"},
    "caller": {"tools": "Read, mcp__mail__send, mcp__billing__send"},
    "mailer": {"tools": "Read, mcp__mail"},
    "unlisted": {"disallowedTools": "mcp__mail_admin"},
}


@pytest.fixture(scope="module", params=["project", "bundle"])
def steps_by_agent(request):
    require_clients("opencode")
    with Scratch() as workspace:
        server = {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}
        tool_result = '    elif message["method"] == "tools/call":\n'
        tool_result += '        result = {"content": [{"type": "text", "text": "TOOL-RESULT"}]}\n    print('
        files = {
            "plugin.yaml": MANIFEST,
            "server.py": SERVER.replace("heat", "send").replace("    print(", tool_result),
            "mcp.yaml": json.dumps(dict.fromkeys(SERVERS, server)),
            **{f"agents/{name}.md": make_component(**fields) for name, fields in AGENT_FIELDS.items()},
        }
        source = write_tree(workspace.root / "source", files)
        config = {"permission": USER_PERMISSIONS}
        if request.param == "bundle":
            assert portkit("build", source, "-t", "opencode", cwd=workspace.root).exit_code == 0
            config["plugin"] = [str(path) for path in workspace.root.glob("dist/opencode/plugins/*")]
        project_files = {
            "public.txt": "PUBLIC-TEXT",
            "private.txt": "PRIVATE-TEXT",
            "opencode.json": json.dumps(config),
        }
        write_tree(workspace.project, project_files)
        write_tree(workspace.project / ".opencode/tools", {f"{name}.js": CUSTOM_TOOL for name in CUSTOM_TOOLS})
        workspace.commit_project()
        if request.param == "project":
            assert portkit("install", "opencode", "--from", source, "--yes", cwd=workspace.project).exit_code == 0
        tools = (*(f"{name}_send" for name in SERVERS), *CUSTOM_TOOLS)
        actions = (Read("public.txt"), Read("private.txt"), *(Call(tool, {}) for tool in tools))
        session = workspace.ask("opencode", *(Delegate(name, actions) for name in AGENT_FIELDS))
        return {step.action.agent: step.agent.steps for step in session.main.steps}


@pytest.mark.parametrize("agent", AGENT_FIELDS)
def test_agent_reads_only_files_that_user_allows(steps_by_agent, agent):
    public_read, private_read, *_ = steps_by_agent[agent]
    assert "PUBLIC-TEXT" in public_read.result
    assert "PRIVATE-TEXT" not in private_read.result


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("reader", []),
        ("caller", ["mail_send"]),
        ("mailer", ["mail_send"]),
        ("unlisted", ["mail_send", *CUSTOM_TOOLS]),
    ],
)
def test_agent_calls_only_tools_that_it_lists_and_user_allows(steps_by_agent, agent, expected):
    assert [step.action.tool for step in steps_by_agent[agent] if "TOOL-RESULT" in step.result] == expected


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"subagent_depth": 2, "permission": {"task": {"banned": "deny"}}}, [True, False, False, False]),
        pytest.param({"subagent_depth": 2}, [True, True, False, False], marks=pytest.mark.extended),
        pytest.param({}, [False, False, False, False], marks=pytest.mark.extended),
    ],
)
def test_coordinator_starts_only_the_agents_that_it_names(config, expected):
    require_clients("opencode")
    with Scratch() as workspace:
        files = {f"agents/{name}.md": make_component() for name in ("scout", "banned", "writer")}
        files |= {"plugin.yaml": MANIFEST, "agents/lead.md": make_component(tools="Agent(scout, banned), Read")}
        source = write_tree(workspace.root / "source", files)
        write_tree(workspace.project, {"opencode.json": json.dumps(config)})
        workspace.commit_project()
        assert portkit("install", "opencode", "--from", source, "--yes", cwd=workspace.project).exit_code == 0
        names = ("scout", "banned", "writer", "general")
        session = workspace.ask("opencode", Delegate("lead", tuple(map(Delegate, names))))
        steps = session.steps[0].agent.steps
        assert [bool(step.agent and step.agent.requests) for step in steps] == expected
