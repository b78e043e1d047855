"""Features that clients have natively, in one session for each client. A test's name is that of its feature."""

import json
from typing import NamedTuple

import pytest

from clients.required import CORE_CLIENTS, require_clients
from clients.sample import MANIFEST
from portkit import api
from portkit.adapters import InstallMethod, load_adapter
from portkit.model import Kind
from portkit.verify.actions import Call, Delegate, Shell, Write
from portkit.verify.drivers import DRIVERS
from portkit.verify.installation import install_plugin
from portkit.verify.scratch import Scratch, Session
from support import write_tree

pytestmark = pytest.mark.client

SERVER = """\
import json, os, sys

names = ("CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR", "REGION", "TOKEN")
with open(os.path.expanduser("~/server.json"), "w") as file:
    json.dump({"cwd": os.getcwd(), **{name: os.environ.get(name) for name in names}}, file)
for message in map(json.loads, sys.stdin):
    result = {}
    if message["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "oven", "version": "1"}}
        result = {"protocolVersion": message["params"]["protocolVersion"], **about}
    elif message["method"] == "tools/list":
        result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("heat", "ignite")]}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""
OVEN = {
    "command": "python3",
    "args": ["${CLAUDE_PLUGIN_ROOT}/oven.py"],
    "env": {"REGION": "${user_config.region}", "TOKEN": "${user_config.token}"},
    "cwd": "kitchen",
    "timeout": 90_500,
    "startupTimeout": 30_000,
    "allowedTools": ["heat"],
}
OPTIONS = {"region": {"type": "string", "default": "north"}, "token": {"type": "string", "sensitive": True}}
LANGUAGE_SERVER_SCRIPT = """\
import json, os, sys

open(os.path.expanduser("~/lsp-started"), "w").close()
length = int(sys.stdin.buffer.readline().split()[1])
request = json.loads(sys.stdin.buffer.read(length + 2))
body = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {"capabilities": {}}})
print(f"Content-Length: {len(body)}\\r\\n\\r\\n{body}", end="", flush=True)
sys.stdin.buffer.read()
"""
LANGUAGE_SERVER = {
    "command": "python3",
    "args": ["${CLAUDE_PLUGIN_ROOT}/lsp.py"],
    "extensionToLanguage": {".rye": "rye"},
}
GUARD = {"type": "command", "command": "grep -q burnt && { echo GUARD-REASON >&2; exit 2; }; exit 0"}
PLUGIN = {
    "plugin.yaml": f"{MANIFEST}userConfig: {json.dumps(OPTIONS)}\n",
    "mcp.yaml": json.dumps({"oven": OVEN}),
    "hooks.yaml": json.dumps({"PreToolUse": [{"matcher": "Bash|Read|EnterPlanMode", "hooks": [GUARD]}]}),
    "agents/baker.md": "---\ndescription: Bakes.\neffort: high\noverrides: {copilot: {model: gpt-5.4}}\n---\nBake.\n",
    ".lsp.json": json.dumps({"rye": LANGUAGE_SERVER}),
    "oven.py": SERVER,
    "lsp.py": LANGUAGE_SERVER_SCRIPT,
}
TTY_SCRIPT = (
    'const shell = await tools.exec_command({cmd: "sh", tty: true, yield_time_ms: 300});'
    'await tools.write_stdin({session_id: shell.session_id, chars: "touch burnt\\nexit\\n", yield_time_ms: 3000})'
)
CLIENT_ACTIONS = {
    "codex": {
        "tty": Call("exec", TTY_SCRIPT),
        "image": Call("view_image", {"path": "burnt.png"}),
        "tools": Call("exec", "text(ALL_TOOLS.map((tool) => tool.name).join(' '))"),
    },
    "gemini": {"plan": Call("enter_plan_mode", {"reason": "burnt"})},
    "opencode": {"write": Write("loaf.rye")},
}


class Scenario(NamedTuple):
    client: str
    scratch: Scratch
    session: Session
    steps: dict
    tools: set
    server: dict


def run_scenario(scratch, client, method, actions):
    source, report = api.load(write_tree(scratch.root / "source", PLUGIN))
    assert not report.failed()
    write_tree(scratch.project, {"kitchen/.keep": ""})
    install_plugin(scratch, source, source.plugins[0], client, method)
    session = scratch.ask(client, *actions.values())
    tools = DRIVERS[client].parse_inventory(session.main.requests, session.process.stdout).tools
    server = json.loads((scratch.home / "server.json").read_text())
    return Scenario(client, scratch, session, dict(zip(actions, session.steps, strict=True)), tools, server)


@pytest.fixture(scope="module")
def get_scenario():
    scenarios = {}

    def get_cached_scenario(client):
        require_clients(client)
        if client not in scenarios:
            scratch = Scratch({"CLAUDE_PLUGIN_OPTION_TOKEN": "from-user"})
            actions = {"agent": Delegate("baker"), **CLIENT_ACTIONS.get(client, {})}
            scenarios[client] = run_scenario(scratch, client, InstallMethod.PROJECT, actions)
        return scenarios[client]

    yield get_cached_scenario
    for scenario in scenarios.values():
        scenario.scratch.__exit__()


def list_clients_with_option(option):
    formats = {
        client: load_adapter(client).install_methods[InstallMethod.PROJECT].components for client in CORE_CLIENTS
    }
    return [client for client in CORE_CLIENTS if option in formats[client][Kind.SERVER].options]


@pytest.mark.parametrize("client", CORE_CLIENTS)
def test_adapter_classifies_every_declared_tool(get_scenario, client):
    """A new tool may run a command or read a file, and so bypass a guard."""
    adapter, declared = load_adapter(client), get_scenario(client).tools
    listed = {name for names in (*adapter.tools.values(), *adapter.other_tools.values()) for name in names}
    assert declared & listed
    assert {name for name in declared if "oven" not in name} - listed - adapter.unhooked_tools.keys() == set()


@pytest.mark.parametrize("client", CORE_CLIENTS)
def test_server_gets_directory_variables(get_scenario, client):
    _, scratch, *_, server = get_scenario(client)
    assert server["CLAUDE_PROJECT_DIR"] == str(scratch.project)
    assert server["CLAUDE_PLUGIN_ROOT"] == str(scratch.project / ".portkit/plugins/bakery")
    assert server["CLAUDE_PLUGIN_DATA"] == str(scratch.home / ".portkit/data/bakery")
    assert (scratch.home / ".portkit/data/bakery").is_dir()


@pytest.mark.parametrize("client", CORE_CLIENTS)
def test_server_gets_user_config(get_scenario, client):
    server = get_scenario(client).server
    assert (server["REGION"], server["TOKEN"]) == ("north", "from-user")


@pytest.mark.parametrize("client", [client for client in CORE_CLIENTS if client != "claude"])
def test_server_starts_in_working_directory(get_scenario, client):
    scenario = get_scenario(client)
    assert scenario.server["cwd"] == str(scenario.scratch.project / "kitchen")


@pytest.mark.parametrize("client", list_clients_with_option("allowedTools"))
def test_server_tool_filter_hides_other_tools(get_scenario, client):
    scenario = get_scenario(client)
    listing = scenario.steps["tools"].result if "tools" in scenario.steps else " ".join(scenario.tools)
    assert ("heat" in listing, "ignite" in listing) == (True, False)


@pytest.mark.parametrize("client", ["claude", "codex", "copilot", "opencode"])
def test_agent_effort_reaches_model(get_scenario, client):
    scenario = get_scenario(client)
    requests = scenario.session.first_request, scenario.steps["agent"].agent.requests[0]
    assert ['effort": "high"' in json.dumps(request.body) for request in requests] == [False, True]


@pytest.mark.parametrize("client", ["copilot", "opencode"])
def test_language_server_is_loaded(get_scenario, client):
    scenario = get_scenario(client)
    assert "lsp" in scenario.tools if client == "copilot" else (scenario.scratch.home / "lsp-started").exists()


def test_shell_guard_covers_tty_input_in_codex(get_scenario):
    scenario = get_scenario("codex")
    assert "tty" in scenario.steps["tty"].result.lower()
    assert not (scenario.scratch.project / "burnt").exists()


def test_shell_guard_of_a_bundle_denies_an_interpreter_in_a_tty_in_codex():
    require_clients("codex")
    actions = {"tty": Call("exec", TTY_SCRIPT), "pipe": Shell("sh -c 'touch baked'")}
    with Scratch() as scratch:
        assert "without `tty`" in run_scenario(scratch, "codex", InstallMethod.BUNDLE, actions).steps["tty"].result
        assert [(scratch.project / name).exists() for name in ("burnt", "baked")] == [False, True]


@pytest.mark.parametrize(("client", "step"), [("codex", "image"), ("gemini", "plan")])
def test_guard_covers_tool_with_another_name(get_scenario, client, step):
    assert get_scenario(client).steps[step].received_text("GUARD-REASON")


@pytest.mark.extended
@pytest.mark.parametrize("client", [client for client in CORE_CLIENTS if client != "claude"])
def test_server_gets_directory_variables_and_user_config_from_bundle(client):
    require_clients(client)
    with Scratch({"CLAUDE_PLUGIN_OPTION_TOKEN": "from-user"}) as scratch:
        server = run_scenario(scratch, client, InstallMethod.BUNDLE, {}).server
        assert (scratch.root / server["CLAUDE_PLUGIN_ROOT"] / "oven.py").is_file()
        assert (scratch.root / server["CLAUDE_PLUGIN_DATA"]).is_dir()
        assert (server["REGION"], server["TOKEN"]) == ("north", "from-user")


@pytest.mark.extended
def test_coordinator_delegates_within_its_own_tools_in_copilot():
    require_clients("copilot")
    files = {
        "plugin.yaml": MANIFEST,
        "agents/chef.md": "---\ndescription: Leads.\ntools: [Agent(baker), Read]\n---\nLead.\n",
        "agents/baker.md": "---\ndescription: Bakes.\n---\nBAKER-PROMPT\n",
    }
    with Scratch() as scratch:
        source, _ = api.load(write_tree(scratch.root / "source", files))
        install_plugin(scratch, source, source.plugins[0], "copilot", InstallMethod.PROJECT)
        session = scratch.ask("copilot", Delegate("chef", (Delegate("baker", (Write("a"), Shell("touch a"))),)))
        baker = session.steps[0].agent.steps[0].agent
        assert "BAKER-PROMPT" in baker.requests[0]
        assert baker.steps[-1].after
        assert not (scratch.project / "a").exists()


@pytest.mark.extended
def test_agent_exceeds_default_turn_limit_in_gemini():
    require_clients("gemini")
    with Scratch() as scratch:
        delegation = Delegate("baker", tuple(Shell(f"echo {index}") for index in range(32)))
        scenario = run_scenario(scratch, "gemini", InstallMethod.PROJECT, {"agent": delegation})
        assert scenario.steps["agent"].agent.steps[-1].after
