"""Server options, `userConfig`, language servers and effort: the native keys, the reported losses, and import."""

import json
import os
import subprocess
from copy import replace

import pytest

from capabilities import BUNDLE_TARGETS
from portkit import api
from portkit.adapters import InstallMethod, load_adapter
from portkit.importing import import_source
from portkit.model import Kind
from portkit.render.output import InstallContext
from render.helpers import make_component, read_frontmatter, read_text
from support import portkit, read_tree, write_tree

PROJECT = InstallContext(InstallMethod.PROJECT)
OAUTH = {"clientId": "demo", "callbackPort": 8123, "scopes": "read write"}
REMOTE = {"url": "https://example.com/mcp", "oauth": OAUTH, "timeout": 1500, "startupTimeout": 2000}
REMOTE |= {"allowedTools": ["get", "drop"], "disallowedTools": ["drop"], "headersHelper": "print-headers"}
LOCAL = {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/run.sh", "${user_config.regionName}"], "timeout": 9000}
SCRIPT = 'printf "%s\\n" "$(pwd)" "$CLAUDE_PLUGIN_ROOT" "$CLAUDE_PLUGIN_DATA" "$CLAUDE_PROJECT_DIR" "$@"\n'
OPTIONS = "userConfig: {regionName: {type: string, title: Region, description: Where., default: north}}\n"
GO = {"command": "gopls", "args": ["serve"], "extensionToLanguage": {".go": "go"}}


def get_server_format(target):
    return load_adapter(target).install_methods[InstallMethod.PROJECT].components[Kind.SERVER]


def get_entry_value(output, name):
    (value,) = [entry.value for entry in output.entries if entry.keys[-1] == name]
    return value


def list_fields(report, rule):
    return sorted(finding.field for finding in report.findings if finding.rule.id == rule)


@pytest.mark.parametrize(
    ("target", "expected", "dropped"),
    [
        (
            "codex",
            {"tool_timeout_sec": 1.5, "startup_timeout_sec": 2, "scopes": ["read", "write"]}
            | {"oauth": {"client_id": "demo", "callback_port": 8123}, "http_headers_helper": "print-headers"}
            | {"enabled_tools": ["get", "drop"], "disabled_tools": ["drop"]},
            [],
        ),
        (
            "copilot",
            {"timeout": 1500, "tools": ["get"], "oauthClientId": "demo", "auth": {"redirectPort": 8123}},
            ["headersHelper", "startupTimeout"],
        ),
        (
            "cursor",
            {"enabledTools": ["get"], "auth": {"CLIENT_ID": "demo", "scopes": ["read", "write"]}},
            ["headersHelper", "oauth.callbackPort", "timeout"],
        ),
        ("gemini", {"includeTools": ["get", "drop"], "excludeTools": ["drop"]}, ["headersHelper", "startupTimeout"]),
    ],
)
def test_server_options_become_native_keys(render_files, target, expected, dropped):
    output, report = render_files(target, {"mcp.yaml": json.dumps({"db": REMOTE})}, PROJECT)
    assert expected.items() <= get_entry_value(output, "db").items()
    assert (list_fields(report, "dropped-field"), list_fields(report, "lost-restriction")) == (dropped, [])


@pytest.mark.parametrize("target", ["claude", "opencode"])
def test_unenforced_tool_filter_is_lost_restriction(render_files, target):
    output, report = render_files(target, {"mcp.yaml": json.dumps({"db": REMOTE})}, PROJECT)
    assert list_fields(report, "lost-restriction") == ["allowedTools", "disallowedTools"]
    assert "drop" not in str(get_entry_value(output, "db"))


@pytest.mark.parametrize("target", ["codex", "copilot", "cursor", "gemini"])
@pytest.mark.parametrize("directory", ["sub $(x) dir", "${CLAUDE_PROJECT_DIR}/sub $(x) dir"])
def test_wrapper_resolves_directories_before_changing_to_cwd(render_files, tmp_path, target, directory):
    server = {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/run.sh", "${CLAUDE_PROJECT_DIR}", "'`x`"]}
    files = {"mcp.yaml": json.dumps({"db": server | {"cwd": directory}}), "run.sh": SCRIPT}
    launch = get_entry_value(render_files(target, files, PROJECT)[0], "db")
    project = write_tree(tmp_path / "my project", {".portkit/plugins/demo/run.sh": SCRIPT, "sub $(x) dir/.keep": ""})
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    lines = subprocess.check_output([launch["command"], *launch["args"]], cwd=project, env=environment, text=True)
    paths = project / "sub $(x) dir", project / ".portkit/plugins/demo", tmp_path / ".portkit/data/demo", project
    assert lines.splitlines() == [*map(str, paths), str(project), "'`x`"]


def test_server_needs_no_shell_if_no_script_reads_directory_variable(render_files):
    files = {"mcp.yaml": "db: {command: node, args: ['${CLAUDE_PLUGIN_ROOT}/a.js']}", "a.js": "serve()"}
    launch = get_entry_value(render_files("gemini", files, PROJECT)[0], "db")
    assert launch == {"command": "node", "args": [".portkit/plugins/demo/a.js"]}


def test_entry_shared_with_claude_has_same_command(render_files):
    files = {"mcp.yaml": json.dumps({"db": {"command": "serve", "cwd": "${CLAUDE_PLUGIN_ROOT}"}})}
    claude, _ = render_files("claude", files, replace(PROJECT, peers=("copilot",)))
    copilot, report = render_files("copilot", files, replace(PROJECT, peers=("claude",)))
    assert get_entry_value(copilot, "db") == get_entry_value(claude, "db")
    assert list_fields(report, "dropped-field") == ["cwd"]


@pytest.mark.parametrize("target", ["claude", "codex"])
def test_headers_helper_finds_plugin_root(render_files, tmp_path, target):
    server = {"url": "https://example.com/mcp", "headersHelper": "sh ${CLAUDE_PLUGIN_ROOT}/headers.sh"}
    output, _ = render_files(target, {"mcp.yaml": json.dumps({"db": server}), "headers.sh": "echo {}"}, PROJECT)
    project = write_tree(tmp_path / "my project", {path: file.data for path, file in output.files.items()})
    (command,) = [value for key, value in get_entry_value(output, "db").items() if "elper" in key]
    assert subprocess.check_output(["sh", "-c", command], cwd=project) == b"{}\n"


def test_manifest_declares_options_that_client_prompts_for(render_files):
    manifest = "userConfig: {api_key: {type: string, title: Key, sensitive: true, required: true}}"
    gemini = json.loads(read_text(render_files("gemini", {}, manifest=manifest)[0], "gemini-extension.json"))
    cursor = json.loads(read_text(render_files("cursor", {}, manifest=manifest)[0], ".cursor-plugin/plugin.json"))
    name = "CLAUDE_PLUGIN_OPTION_API_KEY"
    assert gemini["settings"] == [{"name": "Key", "description": "", "envVar": name, "sensitive": True}]
    assert cursor["variables"]["properties"] == {name: {"type": "string", "title": "Key", "writeOnly": True}}
    assert cursor["variables"]["required"] == [name]


def test_language_servers_of_manifest_replace_those_of_default_file(render_files):
    files = {".lsp.json": json.dumps({"go": GO, "c": GO}), "more.json": json.dumps({"c": GO | {"command": "clangd"}})}
    output, _ = render_files("opencode", files, PROJECT, "lspServers: ./more.json")
    assert get_entry_value(output, "go") == {"command": ["gopls", "serve"], "extensions": [".go"]}
    assert get_entry_value(output, "c")["command"] == ["clangd", "serve"]


@pytest.mark.parametrize(
    "text",
    ["[", "[]", '{"go": 1}', *(json.dumps({"go": GO | each}) for each in ({"args": [1]}, {"args": ["{file:~/a}"]}))],
)
def test_invalid_language_server_is_reported(render_files, text):
    output, report = render_files("opencode", {".lsp.json": text}, PROJECT)
    assert not output.entries
    assert {finding.rule.id for finding in report.findings} & {"dropped", "dropped-field"}


@pytest.mark.parametrize(("effort", "expected"), [("high", "high"), ("max", None), (5000, None)])
def test_effort_is_kept_only_if_client_accepts_it(render_files, effort, expected):
    output, report = render_files("opencode", {"agents/a.md": make_component(effort=effort)})
    assert read_frontmatter(output, "agents/a.md").get("reasoningEffort") == expected
    assert list_fields(report, "dropped-field") == ["effort"] * (expected is None)


@pytest.mark.parametrize(
    ("event", "matcher", "is_disabled"),
    [
        ("PreToolUse", "Bash", True),
        ("PreToolUse", "", True),
        ("PreToolUse", "Write", False),
        ("PostToolUse", "", False),
    ],
)
def test_unhooked_tool_is_disabled_only_for_guard_that_it_bypasses(render_files, event, matcher, is_disabled):
    hooks = {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": "true"}]}]}
    output, _ = render_files("codex", {"hooks.yaml": json.dumps(hooks)}, PROJECT)
    assert any(entry.keys == ("features", "unified_exec_tty") for entry in output.entries) == is_disabled


@pytest.mark.parametrize(("matcher", "is_bypassed"), [("Bash", True), ("Write", False)])
def test_unhooked_tool_is_reported_with_a_manual_step_in_a_bundle(render_files, matcher, is_bypassed):
    hooks = {"PreToolUse": [{"matcher": matcher, "hooks": [{"type": "command", "command": "true"}]}]}
    output, report = render_files("codex", {"hooks.yaml": json.dumps(hooks)})
    assert any("`write_stdin`" in finding.message for finding in report.findings) == is_bypassed
    assert any("unified_exec_tty" in step for step in output.manual_steps)


@pytest.mark.parametrize("path", ["agents/a.md", "skills/a/SKILL.md", "commands/a.md"])
@pytest.mark.parametrize(("matcher", "is_disabled"), [("Bash", True), ("Write", False)])
def test_unhooked_tool_is_disabled_for_frontmatter_guard(render_files, path, matcher, is_disabled):
    hooks = {"PreToolUse": [{"matcher": matcher, "hooks": [{"type": "command", "command": "true"}]}]}
    text = f"---\n{json.dumps({'description': 'Guarded.', 'hooks': hooks})}\n---\nWork.\n"
    output, _ = render_files("codex", {path: text}, PROJECT)
    assert any(entry.keys == ("features", "unified_exec_tty") for entry in output.entries) == is_disabled


def test_unhooked_tool_is_disabled_for_permission_rule(render_files):
    output, _ = render_files("codex", {"permissions.yaml": "deny: ['Bash(git push:*)']"}, PROJECT)
    assert get_entry_value(output, "unified_exec_tty") is False


@pytest.mark.parametrize("target", ["codex", "copilot"])
def test_bundle_omits_cwd_that_client_would_resolve_against_plugin(render_files, target):
    output, report = render_files(target, {"mcp.yaml": "db: {command: serve, cwd: sub}"})
    assert "cwd" not in json.loads(read_text(output, ".mcp.json"))["mcpServers"]["db"]
    assert list_fields(report, "dropped-field") == ["cwd"]


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize(
    ("target", "files"),
    [
        ("codex", {"mcp.yaml": "db: {url: 'https://example.com', headersHelper: gopls}"}),
        *((target, {".lsp.json": json.dumps({"go": GO})}) for target in ("copilot", "opencode")),
    ],
)
def test_third_party_command_needs_consent_and_is_uninstalled(tmp_path, target, files, scope):
    source = write_tree(tmp_path / "demo", {"plugin.yaml": "name: demo\nversion: 1.0.0\n"} | files)
    home = write_tree(tmp_path / "home", {"project/README.md": ""})

    def run_portkit(*arguments):
        return portkit(*arguments, "--scope", scope, cwd=home / "project", env={"HOME": str(home)})

    refusal = run_portkit("install", target, "--from", source)
    assert (refusal.exit_code, "gopls" in refusal.output) == (1, True)
    assert run_portkit("install", target, "--from", source, "--yes").exit_code == 0
    assert any(b"gopls" in data for path, data in read_tree(home).items() if ".portkit" not in path)
    assert run_portkit("uninstall", target).exit_code == 0
    assert not any(b"gopls" in data for data in read_tree(home).values())


def rebuild_bundle(directory, target, files):
    """Build `files`, import the bundle, and build the import. Return the imported plugin and both trees."""
    assert api.build(write_tree(directory / "demo", files), out=directory / "first", targets=[target]).written
    assert import_source(directory / "first" / target, directory / "again").written
    assert api.build(directory / "again", out=directory / "second", targets=[target]).written
    return api.load(directory / "again")[0].plugins[0], read_tree(directory / "first"), read_tree(directory / "second")


@pytest.mark.parametrize(
    "target", [target for target in BUNDLE_TARGETS if "oauth.clientId" in get_server_format(target).options]
)
def test_import_recovers_native_features(tmp_path, target):
    files = {
        "plugin.yaml": f"name: demo\nversion: 1.0.0\n{OPTIONS}",
        "mcp.yaml": json.dumps({"remote": REMOTE, "local": LOCAL | {"cwd": "${CLAUDE_PLUGIN_ROOT}/sub"}}),
        "agents/a.md": make_component(effort="high"),
        ".lsp.json": json.dumps({"go": GO}, indent=2) + "\n",
        "run.sh": SCRIPT,
    }
    plugin, first, second = rebuild_bundle(tmp_path, target, files)
    servers = {server.name: server.fields for server in plugin.servers}
    assert {path: data.decode() for path, data in second.items()} == {
        path: data.decode() for path, data in first.items()
    }
    assert servers["remote"]["oauth"].items() >= {"clientId": "demo", "scopes": "read write"}.items()
    assert (servers["local"]["args"], servers["local"]["cwd"]) == (LOCAL["args"], "${CLAUDE_PLUGIN_ROOT}/sub")
    assert not any("overrides" in each.fields or "maxTurns" in each.fields for each in plugin.all_components)
    assert json.loads(plugin.files[".lsp.json"].data) == {"go": GO}


def test_import_limits_filtered_server_to_clients_that_enforce_filter(tmp_path):
    server = {"url": "https://example.com", "excludeTools": ["drop"], "oauth": {"clientId": "a", "tokenUrl": "b"}}
    manifest = {"name": "demo", "version": "1.0.0", "mcpServers": {"db": server}}
    (imported,) = api.load(write_tree(tmp_path, {"gemini-extension.json": json.dumps(manifest)}))[0].plugins[0].servers
    assert (imported.fields["disallowedTools"], imported.fields["oauth"]) == (["drop"], {"clientId": "a"})
    assert imported.get_overrides("gemini") == {"oauth": server["oauth"]}
    assert {"claude", "codex", "copilot", "gemini"}.intersection(imported.fields["targets"]) == {"codex", "gemini"}
