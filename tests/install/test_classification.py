"""Every source field and every output path has a consent classification, and an unlisted one is not inert."""

import json
from pathlib import Path

import pytest
from msgspec.structs import astuple

from portkit import api
from portkit.adapters import InstallMethod, load_adapter
from portkit.clients import render_plugin
from portkit.content import File
from portkit.findings import Report
from portkit.install import classification
from portkit.install.classification import Classifier, KeyClass, PathClass, load_classification
from portkit.install.effects import Category, inspect_entry, inspect_file
from portkit.install.root import InstallRoot
from portkit.render.output import Entry, InstallContext
from portkit.render.paths import resolve_install_paths
from portkit.resources import SCHEMAS, list_target_names
from support import REPOSITORY

# portkit consumes these fields. Their effect is whatever output they produce, which is classified itself.
SELECTION_FIELDS = {"targets", "overrides", "group", "when"}
CONSUMED_FIELDS = {
    "agent": SELECTION_FIELDS,
    "skill": SELECTION_FIELDS,
    "command": SELECTION_FIELDS,
    "rule": SELECTION_FIELDS | {"activation", "directory"},
    "plugin": {
        *("agents", "commands", "skills", "rules", "include", "exclude", "files", "targets", "overrides", "models"),
        *("variables", "groups", "scaffold", "settings", "requires", "requires-portkit", "ignore-rules"),
        *("root-indexes", "prefixed-names", "version-files", "allow-secrets", "templates", "output"),
    },
}
# Hooks and servers are code as a whole. The other schemas describe nothing that is installed.
HANDLER_SCHEMAS = {"hooks": ("group", "handler"), "mcp": ("server",)}
OTHER_SCHEMAS = {
    "manifest",
    "permissions",
    "adapter",
    "common",
    "loading",
    "marketplace",
    "metadata",
    "receipt",
    "verify",
}
INSTALL_CONTEXTS = [
    (target, install_method)
    for target in list_target_names()
    for install_method in (InstallMethod.PROJECT, InstallMethod.USER)
]


def load_schema(name):
    schema = json.loads((SCHEMAS / f"{name}.schema.json").read_text())
    return load_schema(schema["$ref"].partition(".")[0]) if "$ref" in schema else schema


def create_install_context(target, install_method):
    root = InstallRoot(
        install_method, Path("/home" if install_method is InstallMethod.USER else "/project"), Path("/home")
    )
    install_context = (
        InstallContext(install_method, "/home", root.get_config_directory(target).as_posix())
        if install_method is InstallMethod.USER
        else InstallContext(install_method)
    )
    return install_context, root


def create_classifier(target, install_method=InstallMethod.PROJECT, plugin_name="demo"):
    return Classifier(target, plugin_name, *create_install_context(target, install_method))


def test_every_schema_is_covered():
    names = {path.name.partition(".")[0] for path in SCHEMAS.glob("*.schema.json")}
    assert names - OTHER_SCHEMAS == {*CONSUMED_FIELDS, *HANDLER_SCHEMAS}


@pytest.mark.parametrize("kind", CONSUMED_FIELDS)
def test_every_source_field_is_classified(kind):
    """The source format has Claude Code's vocabulary, and that target receives every field under its own name."""
    table = load_classification("claude")
    classified = table.config if kind == "plugin" else table.frontmatter
    assert load_schema(kind)["properties"].keys() - classified.keys() == CONSUMED_FIELDS[kind]


@pytest.mark.parametrize(
    ("schema", "field"),
    [
        (schema, field)
        for schema, definitions in HANDLER_SCHEMAS.items()
        for definition in definitions
        for field in load_schema(schema)["$defs"][definition]["properties"]
        if field != "hooks"
    ],
)
def test_change_of_any_hook_or_server_field_is_new_code(schema, field):
    def get_code_keys(value):
        handler = {"command": "x", field: value}
        entry = (
            Entry("f", ("hooks", "Stop"), handler, True)
            if schema == "hooks"
            else Entry("f", ("mcpServers", "s"), handler)
        )
        effects = inspect_entry(entry, (), create_classifier("claude"))
        return {effect.key for effect in effects if effect.category is Category.CODE}

    assert get_code_keys("a") - get_code_keys("b")


@pytest.mark.parametrize("target", list_target_names())
def test_classification_uses_known_classes(target):
    table = load_classification(target)
    assert table.inline_shell is not None
    assert set(table.paths.values()) <= set(PathClass)
    for key_class in (*table.frontmatter.values(), *table.config.values()):
        if isinstance(key_class, dict):
            names = {name for value in key_class.values() for name in ([value] if isinstance(value, str) else value)}
            assert "*" in key_class and names <= {"inert", *(category.name.lower() for category in Category)}
        else:
            assert key_class in KeyClass


@pytest.mark.parametrize(("target", "install_method"), INSTALL_CONTEXTS)
def test_every_adapter_path_is_classified(target, install_method):
    install_context, root = create_install_context(target, install_method)
    paths, classifier = (
        resolve_install_paths(load_adapter(target), install_context, "demo"),
        create_classifier(target, install_method),
    )

    def classify_samples(path, *suffixes):
        return {classifier.classify_path(root.get_relative_path(path + suffix)) for suffix in suffixes}

    expected_classes = [
        (paths.root, "/scripts/x.sh", {PathClass.SUPPORT}),
        (paths.agents, "/x.md", {PathClass.AGENT}),
        (paths.skills, "/x/SKILL.md", {PathClass.SKILL}),
        (paths.commands, "/x.md", {PathClass.COMMAND}),
        (paths.rules, "" if paths.rules.endswith(".md") else "/x.md", {PathClass.RULE, PathClass.INSTRUCTIONS}),
        (paths.hooks, "", {PathClass.CONFIG, PathClass.NAMED_HOOKS, PathClass.TOOL_GUARD}),
        (paths.servers, "", {PathClass.CONFIG}),
        (paths.language_servers, "", {PathClass.CONFIG}),
        (paths.manifest, "", {PathClass.CONFIG}),
        (paths.command_policy, "", {PathClass.POLICY}),
    ]
    # A new kind of path in an adapter needs a row above.
    other_values = {paths.settings, paths.hook_plugin_root, paths.prompt_plugin_root, paths.mcp_plugin_root, ""}
    values = {value for value in astuple(paths) if isinstance(value, str)}
    assert values - other_values <= {path for path, _, _ in expected_classes}
    for path, suffix, expected in expected_classes:
        assert not path or classify_samples(path, suffix) <= expected, path
    for path in (
        *paths.extra_paths,
        *(f"{paths.root}/{name}" for name in paths.supported_features if paths.loads_plugin_root),
    ):
        assert classify_samples(path, "", "/x.md", "/x.toml") - {PathClass.SUPPORT, PathClass.UNCLASSIFIED}, path
    if paths.settings:
        entry = Entry(root.get_relative_path(paths.settings), ("name",), "x")
        assert inspect_entry(entry, (), classifier)[0].category is Category.SETTING


@pytest.mark.parametrize("source", ["builtin", "fixture"])
@pytest.mark.parametrize(("target", "install_method"), INSTALL_CONTEXTS)
def test_everything_that_portkit_generates_is_classified(target, install_method, source):
    (fixture,) = (REPOSITORY / "tests/fixtures").glob("*/plugin.yaml")
    (plugin,) = api.load(REPOSITORY / "canonical" if source == "builtin" else fixture.parent)[0].plugins
    (install_context, root), classifier = (
        create_install_context(target, install_method),
        create_classifier(target, install_method, plugin.name),
    )
    output = render_plugin(plugin, target, Report(), install_context)
    effects = [effect for entry in output.entries for effect in inspect_entry(entry, output.files, classifier)]
    for path, file in output.files.items():
        effects += inspect_file(
            root.get_relative_path(path), file, classifier.classify_path(root.get_relative_path(path)), classifier
        )
    unknown = {effect.detail for effect in effects if effect.category in (Category.UNCLASSIFIED, Category.SETTING)}
    assert unknown <= {"season: winter"}  # the fixture's custom key
    assert not any("launch.sh" in effect.detail for effect in effects)


@pytest.mark.parametrize("target", list_target_names())
def test_unlisted_path_is_unclassified(target):
    assert create_classifier(target).classify_path(".vscode/tasks.json") is PathClass.UNCLASSIFIED


def test_prompt_for_target_without_classification_is_unclassified(monkeypatch):
    load_table = classification._load_table
    monkeypatch.setattr(classification, "_load_table", lambda name: {} if "/" in name else load_table(name))
    classifier = create_classifier("claude")
    classifier.table = load_classification.__wrapped__("claude")
    effects = inspect_file(".claude/skills/s/SKILL.md", File(b"Text."), PathClass.SKILL, classifier)
    assert [effect.category for effect in effects] == [Category.UNCLASSIFIED]


@pytest.mark.parametrize(
    "frontmatter",
    [
        '---\n"allowed-tools": Bash\n---\n',
        "---\r\nallowed-tools:\r\n  - Bash\r\n---\r\n",
        "\ufeff\n---\nname: x\n allowed-tools: Bash\n---\n",
        "---\n{allowed-tools: Bash}\n---\n",
        "---\nmetadata: &a {allowed-tools: Bash}\n<<: *a\n---\n",
        '---\ndescription: "x\nallowed-tools: Bash"\n---\n',
        "---\npermissionMode: auto\npermissionMode: default\n---\n",
        "---\n  metadata:\n  allowed-tools: Bash\n---\n",
        "---\nname: x\x85allowed-tools: Bash\n---\n",
        "---js\n{name: process.exit()}\n---\n",
        "---\nallowed-tools: Bash\n",
        "---\nhooks: {Stop: 1}\n---\n",
    ],
)
def test_irregular_frontmatter_is_not_inert(frontmatter):
    effects = inspect_file("s/SKILL.md", File(frontmatter.encode()), PathClass.SKILL, create_classifier("claude"))
    assert {effect.category for effect in effects} & {Category.PERMISSION, Category.UNCLASSIFIED}


@pytest.mark.parametrize(
    "group", [{"command": "touch x", "hooks": []}, {"command": "touch x", "hooks": [{"command": ""}]}]
)
def test_nested_handlers_do_not_hide_command_of_group(group):
    effects = inspect_entry(Entry("f", ("hooks", "stop"), group, True), (), create_classifier("cursor"))
    assert "touch x" in effects[0].detail


@pytest.mark.parametrize(("directory", "expected"), [(".agents/skills", [Category.CODE]), (".codex/skills", [])])
def test_inline_shell_counts_in_directory_that_another_client_loads(directory, expected):
    file, classifier = File(b"!`touch x`"), create_classifier("codex")
    effects = inspect_file(f"{directory}/s/SKILL.md", file, PathClass.SKILL, classifier)
    assert [effect.category for effect in effects] == expected


@pytest.mark.parametrize("text", ["name = ", 'name = "a"\nname = "b"', "tags = " + "[" * 10_000], ids=range(3))
def test_malformed_toml_is_unclassified(text):
    effects = inspect_file("a.toml", File(text.encode()), PathClass.AGENT, create_classifier("codex"))
    assert [effect.category for effect in effects] == [Category.UNCLASSIFIED]


@pytest.mark.parametrize("directory", [".agents/skills/s", ".codex/skills/s/deep", ".portkit/plugins/demo"])
def test_support_file_in_any_client_directory_is_unclassified(directory):
    classifier = create_classifier("codex")
    client_directories = [load_adapter(target).project_directory for target in list_target_names()]
    for name in (*set(client_directories) - {".github", ".config"}, ".github/hooks", ".QWEN", ".clinerules"):
        assert classifier.classify_path(f"{directory}/{name}/settings.json") is PathClass.UNCLASSIFIED, name
    for name in ("data", "my.qwen", ".vscode", ".github/workflows"):
        assert classifier.classify_path(f"{directory}/{name}/settings.json") is PathClass.SUPPORT, name
