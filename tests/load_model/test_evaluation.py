from copy import replace

import pytest

from load_model.helpers import create_files, get_statuses, make_origin, make_skill
from portkit.load_model.declarations import Duplicates, Section
from portkit.load_model.evaluation import list_native_plugins, predict_items
from portkit.load_model.files import PlannedBlock, PlannedEntry, PlannedFile
from portkit.load_model.items import Session
from portkit.load_model.resolution import resolve_duplicates

HOOKS = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "guard"}]}]}}
SERVERS = {"mcpServers": {"db": {"command": "db"}}}


@pytest.mark.parametrize(
    ("client", "preferred_path", "shadowed_path", "content"),
    [
        ("codex", "AGENTS.override.md", "AGENTS.md", "Text."),
        ("opencode", "AGENTS.md", "CLAUDE.md", "Text."),
        ("claude", "CLAUDE.local.md", "AGENTS.md", "Text."),
        ("copilot", ".mcp.json", ".github/mcp.json", SERVERS),
    ],
)
def test_file_is_shadowed_only_while_preferred_file_exists(client, preferred_path, shadowed_path, content):
    files = create_files({preferred_path: "", shadowed_path: content})
    (item,) = (item for item in predict_items(files, client) if item.path == shadowed_path)
    assert (item.status, item.cause) == ("shadowed", preferred_path)
    assert get_statuses(files.remove_resources([PlannedFile(preferred_path, "")]), client) == {shadowed_path: "loaded"}


@pytest.mark.parametrize(
    ("client", "second_body", "expected"),
    [
        ("codex", "Work.", ["ambiguous", "ambiguous"]),
        ("opencode", "Work.", ["loaded", "merged"]),
        ("opencode", "Other.", ["ambiguous", "ambiguous"]),
        ("copilot", "Other.", ["loaded", "shadowed"]),
    ],
)
def test_skills_with_equal_declared_name_resolve_as_declared(client, second_body, expected):
    contents = {
        ".agents/skills/a/SKILL.md": make_skill("pdf"),
        "/home/.agents/skills/b/SKILL.md": make_skill("pdf", second_body),
    }
    assert list(get_statuses(create_files(contents), client).values()) == expected


def test_last_duplicate_wins_if_declared():
    files = create_files({f".agents/skills/{name}/SKILL.md": make_skill(name, name) for name in "ab"})
    items = [replace(item, name="same") for item in predict_items(files, "codex")]
    resolved = resolve_duplicates(items, Section(duplicates=Duplicates.LAST), files)
    assert [item.status for item in resolved] == ["shadowed", "loaded"]


@pytest.mark.parametrize("header", ["name: pdf", "name: 'pdf'", 'name: "pdf" # comment', "a: b\r\nname:  pdf \r"])
def test_declared_name_is_read_in_each_notation(header):
    files = create_files({".agents/skills/other/SKILL.md": f"---\n{header}\n---\nname: body\n"})
    assert [item.name for item in predict_items(files, "codex")] == ["pdf"]


@pytest.mark.parametrize(
    ("session", "expected"),
    [
        (Session(), "loaded"),
        (Session("src"), "needs-root"),
        (Session(is_trusted=False), "needs-trust"),
        (Session(is_approved=False), "needs-approval"),
    ],
)
def test_status_names_what_session_lacks(session, expected):
    files = create_files({".gemini/agents/scout.md": make_skill("scout")})
    assert get_statuses(files, "gemini", session) == {".gemini/agents/scout.md": expected}


def test_setting_with_highest_precedence_decides_whether_hooks_are_disabled():
    contents = {".claude/settings.json": HOOKS, "/home/.claude/settings.json": {"disableAllHooks": True}}
    assert get_statuses(create_files(contents), "claude") == {".claude/settings.json": "disabled"}
    contents[".claude/settings.local.json"] = '{"disableAllHooks": false, /* A comment */}'
    assert get_statuses(create_files(contents), "claude") == {".claude/settings.json": "loaded"}


def test_imports_are_followed_once_and_only_inside_project():
    text = "@a.md `@code.md` mail@code.md @../outside.md @/etc/outside.md"
    contents = {"CLAUDE.md": text, "a.md": "@CLAUDE.md @docs/b.md", "docs/b.md": "@../a.md", "code.md": ""}
    files = create_files(contents | {"../outside.md": "", "/etc/outside.md": ""})
    assert get_statuses(files, "claude") == dict.fromkeys(["CLAUDE.md", "a.md", "docs/b.md"], "loaded")
    assert get_statuses(files, "claude", Session("src")) == {"CLAUDE.md": "loaded", "a.md": "needs-root"}


def test_project_config_cannot_list_file_outside_project():
    listing = {"instructions": ["./docs/*.md", "/etc/secret.md", "~/secret.md", "{home}/secret.md", "./~/secret.md", 1]}
    contents = {"docs/a.md": "", "/etc/secret.md": "", "/home/secret.md": ""}
    assert list(get_statuses(create_files(contents | {"opencode.json": listing}), "opencode")) == ["docs/a.md"]
    assert "/home/secret.md" in get_statuses(
        create_files(contents | {"/home/.opencode/opencode.json": listing}), "opencode"
    )


def test_block_beyond_size_limit_is_truncated():
    files = create_files({"AGENTS.md": "é" * 16_000}).add_resources(
        [PlannedBlock("AGENTS.md", "x" * 800, make_origin())]
    )
    assert [(item.origin.plugin, item.status) for item in predict_items(files, "codex")] == [
        ("", "loaded"),
        ("team", "truncated"),
    ]


@pytest.mark.parametrize(("is_enabled", "expected"), [(True, ["team"]), (False, [])])
def test_native_plugin_loads_only_if_enabled(is_enabled, expected):
    contents = {
        f"/home/.claude/plugins/cache/market/team/{version}/{path}": content
        for version in ("1.0.0", "1.1.0")
        for path, content in ((".claude-plugin/plugin.json", {}), ("skills/pdf/SKILL.md", make_skill("pdf")))
    }
    files = create_files(contents | {"/home/.claude/settings.json": {"enabledPlugins": {"team@market": is_enabled}}})
    assert [plugin.name for plugin in list_native_plugins(files, "claude")] == expected
    assert [item.name for item in predict_items(files, "claude")] == [f"{name}:pdf" for name in expected]


@pytest.mark.parametrize(
    "text", ["", "[]", "{", '{"hooks": 1}', '{"hooks": {"Stop": [1, {"hooks": 2}]}}', "[" * 100_000]
)
def test_invalid_config_has_no_effect_on_other_files(text):
    files = create_files({".claude/settings.json": text, ".mcp.json": text, "CLAUDE.md": ""})
    files = files.add_resources([PlannedEntry(".claude/settings.json", ("hooks", "Stop"), {}, append=True)])
    assert get_statuses(files, "claude")["CLAUDE.md"] == "loaded"


def test_removing_last_resource_removes_shared_file():
    resources = [
        PlannedBlock("AGENTS.md", "Text.", make_origin()),
        PlannedEntry(".mcp.json", ("mcpServers", "db"), {"command": "db"}),
        PlannedEntry("opencode.json", ("instructions",), "a.md", append=True),
    ]
    before = create_files({"opencode.json": {"instructions": ["b.md"]}})
    installed = before.add_resources(resources)
    removed = installed.remove_resources(resources)
    assert [files.has_file(path) for files in (installed, removed) for path in ("AGENTS.md", ".mcp.json")] == [
        True,
        True,
        False,
        False,
    ]
    assert [files.read_document("opencode.json")["instructions"] for files in (before, installed, removed)] == [
        ["b.md"],
        ["b.md", "a.md"],
        ["b.md"],
    ]
