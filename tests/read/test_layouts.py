import json

import pytest
from jsonschema import Draft202012Validator

from portkit.findings import FatalError
from portkit.read import is_plugin_directory
from portkit.resources import SCHEMAS, list_target_names
from support import write_tree

CLAUDE = ".claude-plugin/plugin.json"
INDEX = ".claude-plugin/marketplace.json"
SKILL = "---\ndescription: d\n---\nBody\n"


def make_hooks(event, **handler):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": "x", **handler}]}]}}


@pytest.mark.parametrize(
    "name", ["common", "plugin", "marketplace", "agent", "skill", "command", "rule", "hooks", "mcp", "metadata"]
)
def test_schemas_are_valid_and_describe_each_property(name):
    schema = json.loads((SCHEMAS / f"{name}.schema.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    for subschema in (schema, *schema.get("$defs", {}).values()):
        assert [key for key, value in subschema.get("properties", {}).items() if not value.get("description")] == []


@pytest.mark.parametrize("target", list_target_names())
def test_schemas_accept_every_adapter_as_target(read_files, target):
    assert read_files({"plugin.yaml": f"name: sample\ntargets: [{target}]"}).findings == []


def test_read_loads_canonical_plugin(read_files):
    result = read_files(
        {
            "plugin.yml": "name: sample\nauthor: Ada\n",
            "agents/ui/a.md": "---\nname: Scout\n---\nx",
            "commands/git/c.md": "x",
            "rules/r.md": "---\npaths: '*.py'\n---\nx",
            "skills/s/SKILL.md": SKILL,
            "skills/s/deep/SKILL.md": SKILL,
            "hooks.yaml": "Stop:\n- targets: [claude]\n  hooks: [{command: sh a.sh}, {command: sh a.sh}]",
            "mcp.yaml": "s: {command: uv, args: [--python, 3.10], env: {PORT: 080}}\nr: {url: 'https://x'}",
            "run.sh": "#!/bin/sh\n",
        }
    )
    components = result.components
    assert result.findings == []
    assert list(components) == [
        *("agent ui:Scout", "skill s", "command git:c", "rule r", "hook Stop a.sh", "hook Stop a.sh (2)"),
        *("server s", "server r"),
    ]
    assert result.plugin.fields["author"] == {"name": "Ada"}
    assert components["hook Stop a.sh"].fields.data == {"type": "command", "command": "sh a.sh", "targets": ["claude"]}
    assert components["server s"].fields.data == {
        "type": "stdio",
        "command": "uv",
        "args": ["--python", "3.10"],
        "env": {"PORT": "080"},
    }
    assert components["server r"].fields["type"] == "http"
    assert {name: file.executable for name, file in result.plugin.files.items()} == {
        "run.sh": True,
        "skills/s/deep/SKILL.md": False,
    }


def test_read_reports_every_error_with_its_location(read_files, root):
    result = read_files(
        {
            "plugin.yaml": "name: ../x\nversion: 1.10\ntargets: [claude, cdex]\nrequires-portkit: '>=999'\n",
            "hooks.yaml": "Stop:\n  - hooks:\n      - timeout: 5\n",
            "mcp.yaml": "a: [\n",
            "agents/b.md": b"\x00\x01",
            "agents/c.md": b"x\ncaf\xe9",
        }
    )
    assert {(f.rule.id, str(f.location).removeprefix(f"{root.as_posix()}/")) for f in result.findings} == {
        ("invalid-field", "plugin.yaml:1:1"),
        ("invalid-field", "plugin.yaml:2:1"),
        ("unknown-target", "plugin.yaml:3:19"),
        ("requires-portkit", "plugin.yaml:4:1"),
        ("invalid-field", "hooks.yaml:3:9"),
        ("syntax", "mcp.yaml:2:1"),
        ("unreadable-file", "agents/b.md:1:1"),
        ("unreadable-file", "agents/c.md:2:1"),
    }
    assert "did you mean `codex`?" in [finding.help for finding in result.findings]
    assert (result.plugin.name, result.plugin.version) == ("x", "1.10.0")


def test_read_ignores_bom_and_crlf(read_files):
    clean = {
        "plugin.yaml": "name: sample\n",
        ".mcp.json": '{"s": {"command": "x"}}',
        "agents/a.md": "---\ntools: Read\n---\nA\nB\n",
    }
    saved = {name: "\ufeff" + text.replace("---\n", "--- \n").replace("\n", "\r\n") for name, text in clean.items()}
    assert read_files(clean).plugin == read_files(saved).plugin


def test_manifest_paths_replace_agents_and_extend_skills_and_hooks(read_files):
    manifest = {
        "name": "sample",
        "version": "v2",
        "agents": ["./agents/a.md"],
        "skills": "./more/",
        "hooks": make_hooks("Stop"),
    }
    result = read_files(
        {
            CLAUDE: json.dumps(manifest | {"commands": {"hi": {"content": "Hello"}}}),
            **dict.fromkeys(
                ["agents/a.md", "agents/notes.md", "skills/s/SKILL.md", "more/t/SKILL.md", "more/t/x.txt"], SKILL
            ),
            "hooks/hooks.json": json.dumps(make_hooks("SessionStart", timeout="5")),
        }
    )
    assert list(result.components) == [
        "agent a",
        "skill s",
        "skill t",
        "command hi",
        "hook SessionStart x",
        "hook Stop x",
    ]
    assert list(result.plugin.files) == ["agents/notes.md", "more/t/x.txt", "skills/t/x.txt"]
    assert (result.plugin.version, result.plugin.hooks[0].fields["timeout"]) == ("2.0.0", 5)
    assert result.rules == ["field-slip", "field-slip", "skill-moved"]


@pytest.mark.parametrize(
    ("manifest", "rule"),
    [
        ({"agents": ["./../x.md"]}, "outside-source"),
        ({"hooks": "./gone.json"}, "missing-path"),
        ({"overrides": {"claude": {"name": "../x"}}}, "invalid-field"),
        ({"hooks": make_hooks("PreToolUse", timeout="5")}, "invalid-field"),
        ({"hooks": {"PreToolUse": [{"matcher": ["Bash"], "hooks": [{"command": "x"}]}]}}, "invalid-field"),
        ({"hooks": {"PreToolUse": {"command": "x"}}}, "invalid-field"),
    ],
)
def test_read_rejects_invalid_manifest_values(read_files, manifest, rule):
    assert read_files({CLAUDE: json.dumps({"name": "sample"} | manifest)}).rules == [rule]


def test_declared_file_that_git_ignores_is_not_called_missing(read_files):
    manifest = json.dumps({"name": "sample", "agents": ["./notes/a.md"]})
    findings = read_files({CLAUDE: manifest, ".gitignore": "notes/\n", "notes/a.md": SKILL}).findings
    assert ["excluded" in finding.text for finding in findings if finding.rule.id == "missing-path"] == [True]


def test_marketplace_provides_defaults_and_keeps_remote_entries(read_files):
    entries = [
        {"name": "a", "source": "a", "version": "1.0.0", "category": "dev"},
        {"name": "b", "source": "./", "strict": False, "skills": ["./skills/one"]},
        {"name": "c", "source": {"source": "github", "repo": "o/c"}},
        {"name": "d", "source": "../d"},
    ]
    files = {
        INDEX: json.dumps({"name": "m", "metadata": {"pluginRoot": "./p"}, "plugins": entries}),
        f"p/a/{CLAUDE}": '{"name": "alpha", "version": "2.0.0"}',
        "skills/one/SKILL.md": SKILL,
        "skills/two/SKILL.md": SKILL,
    }
    result = read_files(files)
    first, second = result.source.plugins
    assert first.fields.data == {"name": "alpha", "version": "2.0.0", "category": "dev"}
    assert ([component.name for component in second.all_components], dict(second.files)) == (["one"], {})
    assert [entry["name"] for entry in result.source.remote] == ["c"]
    assert "outside-source" in result.rules
    assert read_files(files, plugins=["alpha"]).plugin.name == "alpha"
    with pytest.raises(FatalError, match="no plugin here is named `z`"):
        read_files(files, plugins=["z"])


def test_read_uses_local_directory_for_plugin_that_lists_itself_by_url(read_files):
    index = {"name": "m", "plugins": [{"name": "sample", "source": {"source": "github", "repo": "o/sample"}}]}
    result = read_files({INDEX: json.dumps(index), CLAUDE: '{"name": "sample"}', "commands/c.md": "x"})
    assert (result.source.name, list(result.components), result.source.remote) == ("m", ["command c"], ())


def test_canonical_marketplace_finds_unlisted_plugins(read_files):
    plugins = {f"plugins/{name}/plugin.yaml": f"name: {name}" for name in "abc"}
    source = read_files({"marketplace.yaml": "name: m\ntargets: [codex]\nplugins: [c]", **plugins}).source
    assert [(plugin.name, plugin.fields["targets"]) for plugin in source.plugins] == [
        (name, ["codex"]) for name in "cab"
    ]


@pytest.mark.parametrize(("prefix", "name"), [("", "pdf"), ("x/", "x"), ("skills/x/", "x"), ("skills/group/x/", "x")])
def test_read_loads_skills_without_manifest(read_files, prefix, name):
    result = read_files({f"{prefix}SKILL.md": "---\nname: pdf\n---\n", f"{prefix}run.py": ""})
    assert (list(result.components), list(result.plugin.files)) == ([f"skill {name}"], [f"skills/{name}/run.py"])


def test_read_selects_layout_with_most_components_by_default(read_files):
    files = {
        CLAUDE: '{"name": "sample"}',
        ".cursor-plugin/plugin.json": '{"name": "sample"}',
        "rules/r.mdc": "x",
        "CLAUDE.md": "y",
    }
    result = read_files(files)
    assert (result.source.layout, result.rules) == ("Cursor plugin", ["layout-chosen"])
    source = read_files(files, layout="claude").source
    assert (source.layout_id, source.native_target, source.is_project) == ("claude", "claude", False)


def test_layout_with_hooks_wins_over_one_with_more_commands(read_files):
    files = {
        CLAUDE: json.dumps({"name": "sample", **make_hooks("Stop")}),
        "gemini-extension.json": '{"name": "sample"}',
    }
    result = read_files(files | {f"commands/{name}.toml": 'prompt = "Go."' for name in "abc"})
    assert (result.source.layout_id, len(result.plugin.hooks)) == ("claude", 1)


def test_layout_selection_ignores_shared_hooks_file(read_files):
    files = {CLAUDE: '{"name": "sample"}', "gemini-extension.json": '{"name": "sample"}', "GEMINI.md": "x"}
    assert (
        read_files(files | {"hooks/hooks.json": json.dumps(make_hooks("PreToolUse"))}).plugin.hooks[0].protocol is None
    )


@pytest.mark.parametrize(("subpath", "message"), [("nowhere", "does not exist"), (".", "contains no plugin")])
def test_read_rejects_missing_or_empty_source(read_files, root, subpath, message):
    with pytest.raises(FatalError, match=message) as raised:
        read_files({"notes.txt": ""}, subpath)
    assert raised.value.finding.location.path == str(root / subpath)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("skills/s/SKILL.md", True), (".claude/agents/a.md", False), ("agents/README.md", False), ("a", False)],
)
def test_project_with_client_files_is_not_detected_as_plugin(root, name, expected):
    assert is_plugin_directory(write_tree(root, {name: ""})) is expected


def test_marketplace_keeps_listing_that_differs_from_manifest(read_files):
    entries = [{"name": name, "source": f"./{name}", "description": "Listed."} for name in "ab"]
    files = {INDEX: json.dumps({"name": "market", "owner": {"name": "Example"}, "plugins": entries})}
    for name, description in {"a": "Declared.", "b": "Listed."}.items():
        files[f"{name}/{CLAUDE}"] = json.dumps({"name": name, "description": description})
    assert read_files(files).source.fields["overrides"] == {"claude": {"plugins": {"a": {"description": "Listed."}}}}
