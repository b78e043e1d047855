"""What holds for every adapter and install method, including a client that is defined by data alone."""

import json
import sys
from copy import replace

import jsonschema
import pytest

from capabilities import BUNDLE_TARGETS
from portkit import api
from portkit.adapters import InstallMethod, load_adapter, read_builtin_adapter
from portkit.clients import render_plugin
from portkit.content import File, FileReference
from portkit.findings import Report
from portkit.model import Kind
from portkit.model.schemas import get_known_events
from portkit.render.context import create_context
from portkit.render.output import InstallContext, SupportLevel
from portkit.render.paths import resolve_install_paths
from portkit.resources import SCHEMAS, list_target_names
from render.helpers import FIXTURES, make_component
from support import REPOSITORY

pytestmark = pytest.mark.usefixtures("fixture_adapters")

TARGETS = [*list_target_names(), "acme"]
INSTALL_CONTEXTS = [
    InstallContext(),
    InstallContext(InstallMethod.PROJECT),
    InstallContext(InstallMethod.USER, "/home/user", "/home/user/.client"),
]
for_each_target = pytest.mark.parametrize("target", TARGETS)
for_each_install_context = pytest.mark.parametrize(
    "install_context", INSTALL_CONTEXTS, ids=lambda install_context: install_context.install_method
)

audit_logs = []


def record_audit_event(event, arguments):
    if audit_logs and (event == "open" or event.startswith(("os.", "pathlib.", "glob.", "subprocess.", "socket."))):
        audit_logs[-1].append((event, arguments))


sys.addaudithook(record_audit_event)


@pytest.fixture(scope="module")
def plugin():
    """The golden plugin, with assets whose content cannot be read."""
    plugin = api.load(FIXTURES / "sample-plugin")[0].plugins[0]
    asset = File(FileReference("/nonexistent/asset", 1 << 30, "0" * 64))
    paths = ("assets/model.bin", "bin/tool", "policies/large.toml", "skills/pruning/large.md", "skills/pruning/data")
    return replace(plugin, files={**plugin.files, **dict.fromkeys(paths, asset)})


@for_each_target
def test_adapter_matches_its_schema(target):
    data = read_builtin_adapter(target)
    jsonschema.validate(data, json.loads((SCHEMAS / "adapter.schema.json").read_text()))
    adapter = load_adapter(target)
    assert adapter.name == target
    assert set(adapter.events) <= set(get_known_events())
    forms = {
        form for method in adapter.install_methods.values() for form in method.components[Kind.RULE].delivery.values()
    }
    assert adapter.hooks or "hook" not in forms


@pytest.mark.parametrize("target", list_target_names())
def test_target_has_golden_files(target):
    """Without a bundle format, a build writes the files of a project install."""
    assert (REPOSITORY / f"tests/golden/{target}-project.txt").exists()
    assert (REPOSITORY / f"tests/golden/{target}-bundle.txt").exists() is (target in BUNDLE_TARGETS)


@for_each_target
@for_each_install_context
def test_rendering_is_deterministic_and_accesses_no_file(plugin, target, install_context):
    expected = render_plugin(
        plugin, target, Report(), install_context
    )  # this loads the adapter, its module and the bridge
    audit_logs.append(events := [])
    try:
        output = render_plugin(plugin, target, Report(), install_context)
    finally:
        audit_logs.pop()
    assert events == []
    assert output == expected
    assert any(isinstance(file.content, FileReference) for file in output.files.values())


def test_audit_hook_detects_file_access():
    audit_logs.append(events := [])
    (SCHEMAS / "adapter.schema.json").read_bytes()
    audit_logs.pop()
    assert "open" in [event for event, _ in events]


def test_context_is_frozen(plugin):
    context = create_context(plugin, load_adapter("acme"), InstallContext())
    with pytest.raises(AttributeError, match="immutable"):
        context.plugin = plugin
    with pytest.raises(TypeError):
        context.names.declared[Kind.AGENT, "inspector"] = "other"


@for_each_target
@for_each_install_context
def test_every_component_has_support_level_and_every_loss_has_finding(plugin, target, install_context):
    output = render_plugin(plugin, target, report := Report(), install_context)
    assert {(each.kind, each.name) for each in plugin.all_components if each.has_target(target)} <= output.fates.keys()
    losses = {key for key, level in output.fates.items() if level in (SupportLevel.WEAKENED, SupportLevel.DROPPED)}
    assert losses <= {(finding.kind, finding.name) for finding in report.findings}
    assert all(finding.kind and finding.name and finding.target == target for finding in report.findings)
    assert all(finding.field for finding in report.findings if finding.rule.id == "dropped-field")
    assert not report.failed()


@for_each_target
@pytest.mark.parametrize(
    "install_context", INSTALL_CONTEXTS[1:], ids=lambda install_context: install_context.install_method
)
def test_output_stays_in_paths_that_adapter_declares(plugin, target, install_context):
    method = resolve_install_paths(load_adapter(target), install_context, plugin.name)
    declared = [method.root, method.agents, method.skills, method.commands, method.rules, method.hooks]
    prefixes = tuple(f"{path}/" for path in (*declared, method.servers, method.settings, *method.extra_paths) if path)
    output = render_plugin(plugin, target, Report(), install_context)
    paths = [*output.files, *(item.path for item in (*output.entries, *output.blocks))]
    assert [path for path in paths if not f"{path}/".startswith(prefixes)] == []


@pytest.mark.parametrize("target", [*BUNDLE_TARGETS, "acme"])
@pytest.mark.parametrize(
    "paths", [("docs/caf\xe9", "docs/cafe\u0301"), ("docs/STRASSE", "docs/stra\xdfe"), ("a", "A/b")]
)
def test_paths_equal_after_folding_conflict(plugin, target, paths):
    plugin = replace(plugin, files={path: File(path.encode()) for path in paths})
    plugin = replace(plugin, fields=plugin.fields.merge_data({"files": ["*"]}))
    render_plugin(plugin, target, report := Report())
    assert "output-clash" in [finding.rule.id for finding in report.findings]


@pytest.mark.parametrize("target", ["codex", "gemini", "opencode"])
def test_servers_with_equal_native_names_conflict(render_files, target):
    _, report = render_files(target, {"mcp.yaml": "a.b: {command: x}\na-b: {command: y}\n"})
    assert [finding.name for finding in report.findings if finding.rule.id == "output-clash"] == ["a-b"]


@for_each_target
def test_agent_restriction_is_written_or_reported(render_files, target):
    unrestricted, _ = render_files(target, {"agents/a.md": make_component()})
    restricted, report = render_files(target, {"agents/a.md": make_component(tools="Read, Edit")})
    is_reported = "lost-restriction" in [finding.rule.id for finding in report.findings]
    is_dropped = restricted.fates[Kind.AGENT, "a"] is SupportLevel.DROPPED
    assert is_reported or is_dropped or restricted.files != unrestricted.files
