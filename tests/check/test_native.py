import json

import pytest
from jsonschema import Draft202012Validator

from capabilities import BUNDLE_TARGETS, SCHEMA_TARGETS
from portkit import api
from portkit.check import native
from portkit.resources import BUILTIN_PLUGIN
from support import write_tree

CLAUDE = {".claude-plugin/plugin.json": {"name": "sample"}}
CODEX = {".codex-plugin/plugin.json": {"name": "sample"}}
CURSOR = {".cursor-plugin/plugin.json": {"name": "sample"}}
GEMINI = {"gemini-extension.json": {"name": "sample", "version": "1.0.0"}}
COPILOT = {".plugin/plugin.json": {"name": "sample"}}
INVALID_HOOK_GROUP = {"matcher": "Bash|Edit", "command": "true", "hooks": []}

EVERY_KIND = {
    "plugin.yaml": "name: sample\nversion: 1.0.0\ndescription: A sample\nauthor: {name: Kit, url: 'https://sample.example'}\n",
    "agents/ui/Scout.md": "---\ndescription: 'Use when: x'\ncolor: blue\nmodel: sonnet\nmaxTurns: 3\n"
    "tools: Read, Bash(git status:*), mcp__my_db__get\n---\nLook.\n",
    "agents/bare.md": "No header.\n",
    "skills/s/SKILL.md": "---\ndescription: Does s\nargument-hint: [file]\nmetadata: {a: 1}\n---\nDo.\n",
    "commands/git/c.md": "Commit $ARGUMENTS.\n",
    "rules/always.md": "Always.\n",
    "rules/scoped.md": "---\npaths: ['**/*.{ts,tsx}', 'lib/*']\n---\nScoped.\n",
    "hooks.yaml": "PreToolUse: [{matcher: Bash, hooks: [{command: 'true', timeout: 0.5}]}]\n"
    "Stop: [{hooks: [{command: 'true'}]}]\n",
    "mcp.yaml": "my_db: {command: db, args: [1], env: {PORT: 5432}}\n"
    "web: {url: 'https://sample.example', headers: {Authorization: 'Bearer ${TOKEN}'}}\n",
}


def serialize_files(documents):
    return {path: value if isinstance(value, str) else json.dumps(value) for path, value in documents.items()}


def list_schema_messages(root, target):
    documents = native.read_documents(native.NativeDirectory(str(root)), target, is_bundle=True)
    return [problem.finding.message for document in documents for problem in native.check_document(document)]


def find_undescribed_properties(schema):
    """Return the properties without a description, outside the conditions that only test for a value."""
    if isinstance(schema, list):
        return [name for item in schema for name in find_undescribed_properties(item)]
    if not isinstance(schema, dict):
        return []
    names = [name for name, value in schema.get("properties", {}).items() if "description" not in value]
    return names + find_undescribed_properties([value for key, value in schema.items() if key != "if"])


@pytest.mark.parametrize("target", SCHEMA_TARGETS)
def test_schemas_are_valid_and_describe_every_property(target):
    assert native.load_schemas(target)
    for schema in native.load_schemas(target).values():
        Draft202012Validator.check_schema(schema)
        assert find_undescribed_properties(schema) == []


@pytest.fixture(scope="module", params=["built-in", "every kind"])
def dist(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("native")
    source = BUILTIN_PLUGIN if request.param == "built-in" else write_tree(directory / "source", EVERY_KIND)
    assert api.build(source, out=directory / "dist", targets=sorted({*BUNDLE_TARGETS, *SCHEMA_TARGETS})).written
    return directory / "dist"


@pytest.mark.parametrize("target", SCHEMA_TARGETS)
def test_build_output_matches_client_schemas(dist, target):
    (bundle,) = (dist / target / "plugins").iterdir()
    assert native.read_documents(native.NativeDirectory(str(bundle)), target, is_bundle=True)
    assert list_schema_messages(bundle, target) + list_schema_messages(dist / target, target) == []


@pytest.mark.parametrize(
    ("target", "files", "message"),
    [
        (
            "claude",
            {".claude-plugin/plugin.json": {"name": "sample", "agents": ["./agents"]}},
            "`agents`: is not allowed",
        ),
        ("claude", {".claude-plugin/plugin.json": '{"name": "sample",}'}, "not plain JSON"),
        ("claude", {".claude-plugin/marketplace.json": {"name": "m", "plugins": []}}, "`owner` is missing"),
        ("claude", CLAUDE | {".mcp.json": {"web": {"url": "https://sample.example"}}}, "`type` is missing"),
        ("claude", CLAUDE | {".lsp.json": {"py": {"command": "pyls"}}}, "`extensionToLanguage`"),
        ("codex", CODEX | {"hooks/hooks.json": {"$schema": "x", "hooks": {}}}, "`$schema`: is not a known key"),
        ("codex", {".codex-plugin/plugin.json": {"name": "sample", "hooks": "./h.json"}, "h.json": {"x": 1}}, "`x`"),
        ("codex", {".codex/agents/a.toml": 'name = "a"\ndescription = "b"\n'}, "`developer_instructions`"),
        ("cursor", {".cursor/hooks.json": {"hooks": {"stop": []}}}, "`version` is missing"),
        ("cursor", {".cursor/hooks.json": {"version": 1, "hooks": {"Stop": []}}}, "`Stop`: is not a known choice"),
        ("cursor", CURSOR | {"rules/r.mdc": "---\nglobs: **/*.ts\n---\n"}, "not valid YAML"),
        ("cursor", CURSOR | {"mcp.json": {"mcpServers": {"db": {"command": "db", "env": {"N": 1}}}}}, "`N`"),
        ("gemini", GEMINI | {"agents/a.md": "---\nname: a\ndescription: b\ncolor: red\n---\n"}, "`color`"),
        ("gemini", GEMINI | {"agents/a.md": "---\nname: a\ndescription: b\ntools: [Read]\n---\n"}, "`tools`"),
        ("gemini", GEMINI | {"hooks/hooks.json": {"hooks": {"PreToolUse": []}}}, "`PreToolUse`"),
        (
            "gemini",
            GEMINI | {"hooks/hooks.json": {"hooks": {"BeforeTool": [INVALID_HOOK_GROUP]}}},
            "so the hook never fires",
        ),
        (
            "cursor",
            {".cursor/hooks.json": {"version": 1, "hooks": {"preToolUse": [INVALID_HOOK_GROUP]}}},
            "so the hook never fires",
        ),
        ("copilot", COPILOT | {"rules/r.mdc": "---\ndescription: b\nalwaysApply: false\n---\n"}, "`alwaysApply`"),
        ("opencode", {".opencode/agents/a.md": "---\ncolor: blue\n---\n"}, "`color`"),
        ("opencode", {"opencode.json": {"mcp": {"db": {"command": ["db"]}}}}, "has no `type`"),
        ("antigravity", {"hooks.json": {"version": 1}}, "`version`: must be a mapping"),
    ],
)
def test_schema_violation_is_reported(tmp_path, target, files, message):
    (actual_message,) = list_schema_messages(write_tree(tmp_path, serialize_files(files)), target)
    assert message in actual_message


def test_shared_file_is_checked_for_each_client_with_manifest(validate):
    hooks = {"hooks/hooks.json": {"$schema": "x", "hooks": {}}}
    assert validate(serialize_files(CLAUDE | hooks)) == []
    warnings = [
        finding.text for finding in validate(serialize_files(CLAUDE | CODEX)) if finding.rule.id == "client-schema"
    ]
    assert warnings == ["is not a known key, so Codex drops every hook of the file"]


@pytest.mark.parametrize("target", BUNDLE_TARGETS)
def test_bundle_is_validated_against_its_client(dist, target):
    (bundle,) = (dist / target / "plugins").iterdir()
    source, report = api.load(bundle, include_slow_checks=True)
    assert source.native_target == target
    assert [finding for finding in report.findings if finding.rule.id == "client-schema"] == []


def test_finding_never_quotes_value(tmp_path):
    files = {".mcp.json": {"db": {"command": "db", "args": "--key=hunter2"}}}
    (actual_message,) = list_schema_messages(write_tree(tmp_path, serialize_files(files)), "claude")
    assert "hunter2" not in actual_message


def test_manifest_path_outside_plugin_is_not_read(tmp_path):
    files = {"sample/.codex-plugin/plugin.json": {"name": "sample", "hooks": "./../h.json"}, "h.json": {"x": 1}}
    assert list_schema_messages(write_tree(tmp_path, serialize_files(files)) / "sample", "codex") == []


def test_version_drift_is_reported(validate):
    entry = {"name": "sample", "source": "./", "version": "1.1.0"}
    files = {
        ".claude-plugin/plugin.json": {"name": "sample", "version": "1.2.0"},
        ".claude-plugin/marketplace.json": {"name": "m", "owner": {"name": "o"}, "plugins": [entry]},
        ".codex-plugin/plugin.json": {"name": "sample", "version": "1.2.0"},
        ".cursor-plugin/plugin.json": {"name": "sample", "version": "1.0.0"},
    }
    drift = [finding.text for finding in validate(serialize_files(files)) if finding.rule.id == "version-drift"]
    assert sorted(text.partition(" in ")[0] for text in drift) == [
        "is 1.0.0 here, but 1.2.0",
        "is 1.1.0 here, but 1.2.0",
    ]
