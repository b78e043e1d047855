"""permissions.yaml is validated, carried or reported by every route, and read back by an import."""

import json

import pytest

from portkit import api
from portkit.adapters import InstallMethod, load_adapter
from portkit.clients import render_plugin
from portkit.findings import Report
from portkit.render.output import InstallContext
from portkit.resources import list_target_names
from support import write_tree

RULES = {"deny": ["Read(/secrets/**)", "Bash(git push:*)"], "ask": ["Bash(npm publish *)"], "allow": ["Bash(ls:*)"]}


@pytest.fixture
def write_source(tmp_path):
    def write_files(rules, **files):
        manifest = "name: demo\nversion: 1.0.0\ndescription: A demo.\nauthor: {name: portkit}\n"
        return write_tree(
            tmp_path / "source", {"plugin.yaml": manifest, "permissions.yaml": json.dumps(rules), **files}
        )

    return write_files


def render_source(source, target, method):
    report = Report()
    output = render_plugin(api.load(source)[0].plugins[0], target, report, InstallContext(method, "/h", "/h/client"))
    return output, report.findings


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (RULES, []),
        ({"denny": ["Bash"]}, ["invalid-field"]),
        ({"deny": ["Bash(git push"]}, ["invalid-field"]),
        ({"deny": ["bash(git push:*)"]}, ["unknown-tool"]),
        ({"deny": ["Write(.env)"]}, ["ineffective-permission"]),
        ({"deny": ["WebFetch(example.org)"]}, ["ineffective-permission"]),
    ],
)
def test_rules_are_validated(rules, expected, write_source):
    findings = api.validate(write_source(rules)).findings
    assert [each.rule.id for each in findings if each.location.path.endswith("permissions.yaml")] == expected


@pytest.mark.parametrize("method", InstallMethod)
@pytest.mark.parametrize("target", list_target_names())
def test_deny_rule_is_carried_or_reported(target, method, write_source):
    output, findings = render_source(write_source(RULES), target, method)
    configs = [file.data for path, file in output.files.items() if path.endswith(f".portkit-bridge/{target}.json")]
    bridged = [rule for config in configs for rule in json.loads(config)["features"]["permissions"]["deny"]]
    native = [entry.value for entry in output.entries if entry.keys[-1] == "deny"]
    lost = [each for each in findings if each.rule.id == "lost-restriction"]
    assert len(bridged + native) == 2 or len(lost) == 3
    has_allow = any(entry.keys[-1] == "allow" for entry in output.entries)
    assert has_allow != any(each.field == "allow" for each in findings)


def test_tool_that_hooks_cannot_see_is_lost_restriction(write_source):
    _, findings = render_source(write_source({"deny": ["WebSearch", "Bash"]}), "codex", InstallMethod.PROJECT)
    assert [(each.rule.id, each.field) for each in findings] == [("lost-restriction", "deny WebSearch")]


def test_only_literal_prefixes_become_native_rules(write_source):
    source = write_source({"deny": ["Bash(git push:*)", "Bash(git * main)", "Bash(make)", 'Bash(a"b:*)']})
    output, _ = render_source(source, "codex", InstallMethod.PROJECT)
    expected = b'prefix_rule(pattern=["git", "push"], decision="forbidden")\n'
    assert output.files[".codex/rules/portkit-demo.rules"].data == expected


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        (InstallMethod.PROJECT, ["Read(/secrets/**)", "mcp__db__drop", "Agent(scout)"]),
        (InstallMethod.USER, ["Read(./secrets/**)", "mcp__plugin_demo_db__drop", "Agent(demo:scout)"]),
    ],
)
def test_settings_use_names_of_install_method(method, expected, write_source):
    files = {"mcp.yaml": "db: {command: db}\n", "agents/scout.md": "---\ndescription: Scouts.\n---\nScout.\n"}
    source = write_source({"deny": ["Read(/secrets/**)", "mcp__db__drop", "Agent(demo:scout)"]}, **files)
    output, _ = render_source(source, "claude", method)
    assert [entry.value for entry in output.entries if entry.keys == ("permissions", "deny")] == expected


@pytest.mark.parametrize("target", [name for name in list_target_names() if load_adapter(name).bundle])
def test_bundle_is_read_back(target, write_source, tmp_path):
    assert api.build(write_source(RULES), targets=[target], out=tmp_path / "dist").written
    plugin = api.load(tmp_path / "dist" / target)[0].plugins[0]
    assert plugin.permissions.data == RULES
    assert not plugin.hooks
    assert not [path for path in plugin.files if "permissions" in path]
