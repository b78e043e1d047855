"""Every field of the source schemas changes what a target writes, or is reported by that target."""

import json
from functools import cache, partial

import pytest

from bridge.harness import CLIENTS, BridgeHarness, make_hook
from capabilities import BUNDLE_TARGETS
from portkit import api
from portkit.adapters import InstallMethod, load_adapter
from portkit.bridge.protocols import load_protocol_adapter
from portkit.build.tree import render_tree
from portkit.clients import render_plugin
from portkit.findings import Report
from portkit.model.schemas import get_known_keys
from portkit.render.output import InstallContext
from portkit.resources import list_target_names
from support import write_tree

HOOKS = {"PreToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]}
INVOCABLE = {
    "name": "alias",
    "description": "Other words.",
    "when_to_use": "On Mondays.",
    "argument-hint": "[a]",
    "arguments": ["crop"],
    "disable-model-invocation": True,
    "user-invocable": False,
    "allowed-tools": ["Bash"],
    "disallowed-tools": ["Bash"],
    "model": "opus",
    "effort": "high",
    "context": "fork",
    "agent": "Explore",
    "background": True,
    "paths": ["*.py"],
    "shell": "powershell",
    "hooks": HOOKS,
    "license": "MIT",
    "compatibility": "Needs git.",
    "version": "2",
    "metadata": {"a": "b"},
}
SAMPLES = {
    "plugin": {
        "name": "other",
        "displayName": "Demo",
        "version": "2.0.0",
        "description": "Other words.",
        "author": {"name": "The demo authors"},
        "homepage": "https://example.com",
        "repository": "https://example.com/demo.git",
        "license": "MIT",
        "keywords": ["a"],
        "category": "tools",
        "tags": ["a"],
        "metadata": {"a": "b"},
        "defaultEnabled": False,
        "engines": {"claude-code": ">=2"},
        "dependencies": ["barn"],
        "userConfig": {"k": {"type": "string", "title": "K", "description": "K."}},
        "lspServers": "./lsp.json",
        "outputStyles": "./styles",
        "workflows": "./workflows",
        "channels": [{"server": "s"}],
        "experimental": {"a": True},
        "variables": {"rows": {"default": 3}},
        "scaffold": {"notes.txt": "lsp.json"},
        "requires": {"programs": ["git"]},
        "settings": {target: {"env": {"A": "1"}} for target in list_target_names()},
    },
    "agent": {
        "name": "other",
        "description": "Other words.",
        "tools": ["Read"],
        "disallowedTools": ["Bash"],
        "model": "opus",
        "effort": "high",
        "permissionMode": "plan",
        "maxTurns": 3,
        "skills": ["sow"],
        "memory": "project",
        "background": True,
        "isolation": "worktree",
        "color": "red",
        "initialPrompt": "Begin.",
        "omitClaudeMd": True,
        "autoCompactWindow": 200000,
        "hooks": HOOKS,
        "mcpServers": ["s"],
    },
    "skill": INVOCABLE,
    "command": INVOCABLE,
    "rule": {"description": "Other words.", "paths": ["*.py"], "activation": "manual", "directory": "api"},
    "hook": {
        "type": {"type": "prompt", "prompt": "Safe?", "command": None},
        "command": "false",
        "args": ["x"],
        "shell": "powershell",
        "prompt": {"type": "prompt", "prompt": "Safe?", "command": None},
        "model": {"type": "prompt", "prompt": "Safe?", "model": "haiku", "command": None},
        "url": {"type": "http", "url": "https://example.com", "command": None},
        "headers": {"type": "http", "url": "https://example.com", "headers": {"A": "b"}, "command": None},
        "allowedEnvVars": {"type": "http", "url": "https://example.com", "allowedEnvVars": ["A"], "command": None},
        "server": {"type": "mcp_tool", "server": "s", "tool": "t", "command": None},
        "tool": {"type": "mcp_tool", "server": "s", "tool": "t", "command": None},
        "input": {"type": "mcp_tool", "server": "s", "tool": "t", "input": {"a": 1}, "command": None},
        "timeout": 7,
        "if": "Bash(git *)",
        "onFailure": "block",
        "async": True,
        "asyncRewake": True,
        "once": True,
        "statusMessage": "Checking",
    },
    "server": {
        "type": {"type": "sse", "url": "https://example.com", "command": None},
        "command": "other",
        "args": ["x"],
        "env": {"A": "b"},
        "cwd": "sub",
        "timeout": 90_000,
        "startupTimeout": 30_000,
        "allowedTools": ["read"],
        "disallowedTools": ["drop"],
        "url": {"url": "https://example.com", "command": None},
        "headers": {"url": "https://example.com", "headers": {"A": "b"}, "command": None},
        "headersHelper": {"url": "https://example.com", "headersHelper": "helper", "command": None},
        "oauth": {"url": "https://example.com", "oauth": {"clientId": "c"}, "command": None},
    },
}
# These choose what is read, checked and built. Each has a test of its own effect.
BUILD_ONLY_KEYS = {
    *("targets", "overrides", "group", "when", "protocol", "models", "groups", "include", "exclude"),
    *(
        "files",
        "output",
        "templates",
        "requires-portkit",
        "root-indexes",
        "prefixed-names",
        "version-files",
        "ignore-rules",
        "allow-secrets",
    ),
}
PATH_KEYS = {"agents", "commands", "skills", "rules", "hooks", "mcpServers"}


@pytest.fixture(scope="module")
def load_source(tmp_path_factory):
    @cache
    def load_cached(kind, changes):
        def build_fields(component_kind, **base):
            merged = base | (json.loads(changes) if component_kind == kind else {})
            return {key: value for key, value in merged.items() if value is not None}

        def build_markdown(component_kind):
            return f"---\n{json.dumps(build_fields(component_kind, description='Words.'))}\n---\nSow the $crop.\n"

        root = write_tree(
            tmp_path_factory.mktemp("demo"),
            {
                "plugin.yaml": json.dumps(build_fields("plugin", name="demo", version="1.0.0", description="A demo.")),
                "agents/hand.md": build_markdown("agent"),
                "skills/sow/SKILL.md": build_markdown("skill"),
                "commands/reap.md": build_markdown("command"),
                "rules/gates.md": build_markdown("rule"),
                "hooks.yaml": json.dumps(
                    {"PreToolUse": [{"hooks": [build_fields("hook", type="command", command="true")]}]}
                ),
                "mcp.yaml": json.dumps({"s": build_fields("server", command="serve")}),
                "lsp.json": json.dumps({"go": {"command": "gopls", "extensionToLanguage": {".go": "go"}}}),
            },
        )
        source, report = api.load(root)
        assert not report.failed(), report.findings
        return source

    return lambda kind, changes: load_cached(kind if changes else None, json.dumps(changes))


@pytest.fixture(scope="module")
def observe_baseline(load_source):
    """Most fields have the same baseline, so it is rendered once."""
    return cache(lambda target, install_method: observe_output(load_source(None, {}), target, install_method))


def observe_output(source, target, install_method):
    """What the client would act on, and what the author is told. Copies of the source are neither."""
    report = Report()
    if install_method is InstallMethod.BUNDLE:
        files, rest = render_tree(source, target, report)[0], []
    else:
        output = render_plugin(source.plugins[0], target, report, InstallContext(install_method))
        files, rest = output.files, [output.entries, output.blocks]
    effective_files = {
        path: file for path, file in files.items() if not (path.startswith(".portkit/") and path.endswith(".md"))
    }
    for path in effective_files:
        if path.endswith(f".portkit-bridge/{target}.json"):
            effective_files[path] = json.loads(files[path].data)
            for hook in effective_files[path]["hooks"]:
                if hook["handler"]["type"] != "http":  # The bridge builds the request from its fields.
                    handler = hook.pop("handler")
                    # If the registered timeout is the client's maximum, only the bridge applies the hook's own.
                    if hook["event"] in load_protocol_adapter(target).CAPABILITIES.timeouts:
                        hook["timeout"] = handler.get("timeout")
    return effective_files, rest, {finding.message for finding in report.findings}


def is_component_dropped(kind, fields, target, install_method):
    adapter = load_adapter(target)
    if kind == "server" and "url" in fields:
        method = adapter.install_methods[install_method]
        return not method.servers or "http" not in method.components[kind].transports
    return kind in adapter.support and adapter.get_support(kind, install_method)[0] == "dropped"


@pytest.mark.parametrize("kind", SAMPLES)
def test_every_field_has_sample(kind):
    assert set(get_known_keys(kind)) - BUILD_ONLY_KEYS - (PATH_KEYS if kind == "plugin" else set()) == set(
        SAMPLES[kind]
    )


# Outside Claude Code only the user starts a command, so there this field asks for what holds anyway.
REDUNDANT_FIELD = ("command", "disable-model-invocation")
RUNTIME_FIELD = ("hook", "onFailure")  # only the running bridge reads it; see the last test
FIELDS = sorted({(kind, key) for kind in SAMPLES for key in SAMPLES[kind]} - {REDUNDANT_FIELD, RUNTIME_FIELD})


@pytest.mark.parametrize(("kind", "key"), FIELDS)
def test_field_changes_output_or_is_reported(load_source, observe_baseline, kind, key):
    sample = SAMPLES[kind][key]
    changes = sample if isinstance(sample, dict) and "command" in sample else {key: sample}
    is_required = key in ("type", "prompt", "url", "server", "tool")  # without it, the rest would be invalid
    baseline, changed = (
        load_source(kind, {} if is_required else changes | {key: None} if changes is sample else {}),
        load_source(kind, changes),
    )
    # A project has no manifest: there a plugin's description and links have nowhere to go and nothing to change.
    routes = [(target, InstallMethod.BUNDLE) for target in BUNDLE_TARGETS]
    routes += [(target, InstallMethod.PROJECT) for target in list_target_names() if kind != "plugin"]
    silent_targets = []
    for target, install_method in routes:
        observe_before = observe_baseline if baseline is load_source(None, {}) else partial(observe_output, baseline)
        before, after = observe_before(target, install_method), observe_output(changed, target, install_method)
        is_hook_dropped = kind == "hook" and not is_required and changes is sample and target != "claude"
        if (is_hook_dropped and sample["type"] != "http") or is_component_dropped(
            kind, changes, target, install_method
        ):
            assert any(message.startswith(f"{kind} ") for message in after[2])
        elif before == after and not any(f"`{key}`" in message for message in after[2]):
            silent_targets.append(f"{target} {install_method}")
    assert silent_targets == []


@pytest.mark.parametrize("target", CLIENTS)
def test_on_failure_changes_response_of_bridge(tmp_path, target):
    def is_call_denied(directory, **handler):
        harness = BridgeHarness(tmp_path / directory, target, make_hook("PreToolUse", "exit 1", **handler))
        return harness.get_deny_reason(harness.call_shell("ls")) is not None

    assert (is_call_denied("default"), is_call_denied("blocking", onFailure="block")) == (False, True)
