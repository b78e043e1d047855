"""What a plugin of another client means is kept in its own client, and reported where it is lost."""

import json

import pytest

from portkit import api
from support import portkit, read_tree, write_tree

CLAUDE, CODEX, GEMINI = ".claude-plugin/plugin.json", ".codex-plugin/plugin.json", "gemini-extension.json"


@pytest.fixture
def build(tmp_path):
    def build(target, manifest, fields=None, files=None):
        written = {manifest: json.dumps({"name": "demo", "version": "1.0.0"} | (fields or {}))} | (files or {})
        built = api.build(write_tree(tmp_path / "demo", written), targets=[target], out=tmp_path / "out")
        assert built.written, built.report.findings
        bundle = {path: data.decode() for path, data in read_tree(tmp_path / "out" / target / "plugins").items()}
        return {path.partition("/")[2]: text for path, text in bundle.items()}, built.report.findings

    return build


def create_skill(name, body="Work.\n"):
    return f"---\nname: {name}\ndescription: Works.\n---\n{body}"


def list_messages(findings, rule):
    return [finding.message for finding in findings if finding.rule.id == rule]


def test_context_file_name_may_contain_gemini_separator(build):
    bundle, findings = build(
        "gemini", GEMINI, {"contextFileName": ["docs${/}C.md", "gone.md"]}, {"docs/C.md": "Ask.\n"}
    )
    assert bundle["GEMINI.md"] == "Ask.\n"
    assert list_messages(findings, "dead-path") == ["gone.md: the plugin has no such file"]


def test_nested_codex_skills_keep_names_and_links(build):
    files = {
        "skills/hub/SKILL.md": create_skill("my-hub", "See [it](web/SKILL.md) and `notes/a.md`.\n"),
        "skills/hub/notes/a.md": "A.\n",
        "skills/hub/web/SKILL.md": create_skill("web-hub", "Run ../../../scripts/go.sh, then read ../notes/a.md.\n"),
        "skills/group/web/SKILL.md": create_skill("web-group"),
        "scripts/go.sh": "#!/bin/sh\n",
    }
    bundle, findings = build("codex", CODEX, files=files)
    assert {path: text for path, text in bundle.items() if "SKILL" in path} == {
        "skills/hub/SKILL.md": create_skill("my-hub", "See [it](../hub-web/SKILL.md) and `notes/a.md`.\n"),
        "skills/hub-web/SKILL.md": create_skill("web-hub", "Run ../../scripts/go.sh, then read ../hub/notes/a.md.\n"),
        "skills/group-web/SKILL.md": create_skill("web-group"),
    }
    assert {finding.rule.id for finding in findings} == {"field-for-one-client", "skill-moved"}


def test_relocated_skill_overwrites_nothing_and_updates_links(build):
    files = {
        "skills/pdf/README.md": "All about ../tools/pdf/SKILL.md.\n",
        "skills/tools/pdf/SKILL.md": create_skill("pdf", "List ../../../scripts/.\n"),
        "skills/tools/pdf/README.md": "See ../../pdf/README.md.\n",
        "scripts/go.sh": "",
    }
    bundle, _ = build("codex", CODEX, files=files)
    assert bundle["skills/pdf/README.md"] == "All about ../tools-pdf/SKILL.md.\n"
    assert bundle["skills/tools-pdf/README.md"] == "See ../pdf/README.md.\n"
    assert bundle["skills/tools-pdf/SKILL.md"] == create_skill("pdf", "List ../../scripts/.\n")


def test_skill_relocation_rewrites_every_kind_of_path(build):
    def texts(up, home, finder):
        hook = {"type": "command", "command": f'cat "${{CLAUDE_PLUGIN_ROOT}}/{home}/SKILL.md"'}
        body = f"${{CLAUDE_SKILL_DIR}}/{up}/docs/x.md, @{up}/docs/x.md, bin/plain.sh and {finder}/find.sh\n"
        return {
            f"{home}/SKILL.md": create_skill("a", body),
            "commands/go.md": f"---\ndescription: Goes.\n---\n${{CLAUDE_PLUGIN_ROOT}}/{home}/SKILL.md\n",
            "docs/x.md": f"See [a](../{home}/SKILL.md).\n",
            "hooks/hooks.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}, indent=2) + "\n",
        }

    scripts = {"skills/eng/a/bin/plain.sh": "echo\n", "skills/eng/a/bin/find.sh": "cat $DIR/../../../../docs/x.md\n"}
    bundle, _ = build(
        "claude", CLAUDE, {"skills": ["./skills/eng/a"]}, texts("../../..", "skills/eng/a", "bin") | scripts
    )
    expected = texts("../..", "skills/a", "../eng/a/bin")
    expected["skills/a/bin/plain.sh"] = scripts["skills/eng/a/bin/plain.sh"]
    expected["skills/eng/a/bin/find.sh"] = scripts["skills/eng/a/bin/find.sh"]
    assert {path: bundle[path] for path in expected} == expected
    assert "skills/eng/a/SKILL.md" not in bundle


def test_relocated_skill_keeps_path_that_script_opens(build):
    files = {"skills/more/a/SKILL.md": create_skill("a"), "bin/start.sh": 'cat "$ROOT/skills/more/a/SKILL.md"\n'}
    bundle, findings = build("claude", CLAUDE, {"skills": "./skills/more"}, files)
    assert bundle["skills/more/a/SKILL.md"] == bundle["skills/a/SKILL.md"] == create_skill("a")
    assert list_messages(findings, "skill-not-loaded") == []


@pytest.mark.parametrize(
    ("script", "prefix"),
    [
        ("open('../a.txt')", ""),
        ("Path(__file__).parent.parent", ""),
        ("join(here, '..', '..', 'x')", "../../more/a/"),
        ("Path(__file__).parents[2]", "../../more/a/"),
        ("os.path.dirname(os.path.dirname(os.path.dirname(__file__)))", "../../more/a/"),
    ],
)
def test_only_script_with_parent_reference_runs_from_original_path(build, script, prefix):
    written = '---\ndescription: Works.\nallowed-tools: ["Bash({0} *)"]\n---\nRun {0}.\n'.format
    files = {"more/a/SKILL.md": written("${CLAUDE_SKILL_DIR}/bin/go.py"), "more/a/bin/go.py": script}
    bundle, _ = build("claude", CLAUDE, {"skills": "./more"}, files)
    assert bundle["skills/a/SKILL.md"] == written(f"${{CLAUDE_SKILL_DIR}}/{prefix}bin/go.py")


def test_components_declared_in_project_directory_are_read(build, tmp_path):
    files = {
        ".claude/skills/a/SKILL.md": create_skill("a"),
        ".claude/skills/a/notes.md": "A.\n",
        ".claude/skills/a/.env": "T=1\n",
        ".claude/agents/b.md": create_skill("b"),
        ".claude/settings.json": "{}",
    }
    bundle, _ = build("claude", CLAUDE, {"skills": "./.claude/skills/", "agents": ["./.claude/agents/b.md"]}, files)
    assert {path for path in bundle if "skills/" in path or "agents/" in path or "settings" in path} == {
        *("skills/a/SKILL.md", "skills/a/notes.md", "agents/b.md")
    }
    assert portkit("import", "demo", "--out", "imported", cwd=tmp_path).exit_code == 0
    api.build(tmp_path / "imported", targets=["claude"], out=tmp_path / "again")
    assert read_tree(tmp_path / "again") == read_tree(tmp_path / "out")


def test_skill_directory_collision_is_error(tmp_path):
    files = {"more/t/SKILL.md": create_skill("t"), "more/t/a.txt": "one", "skills/t/a.txt": "two"}
    _, report = api.load(write_tree(tmp_path, files | {CLAUDE: '{"name": "demo", "skills": "./more"}'}))
    assert list_messages(report.findings, "invalid-field") == [
        "this file of a skill belongs at skills/t/a.txt, which another file has"
    ]


@pytest.mark.parametrize(("plugin", "kept"), [("p" * 64, True), ("p" * 65, False)])
def test_codex_limits_qualified_skill_name_to_129_characters(build, plugin, kept):
    bundle, _ = build("codex", CLAUDE, {"name": plugin}, {f"skills/{'s' * 64}/SKILL.md": create_skill("s" * 64)})
    assert (f"name: {'s' * 64}\n" in bundle[f"skills/{'s' * 64}/SKILL.md"]) is kept


@pytest.mark.parametrize(("target", "suffix"), [("codex", ".orig"), ("opencode", ".orig"), ("cursor", "")])
def test_links_are_updated_for_renamed_skill_file(build, target, suffix):
    files = {
        "skills/hub/SKILL.md": create_skill("hub", "Copy ${CLAUDE_SKILL_DIR}/web/SKILL.md. See [it](web/SKILL.md).\n"),
        "skills/hub/notes/a.md": "See ../web/SKILL.md or ../SKILL.md.\n",
        "skills/hub/web/SKILL.md": "Web.\n",
    }
    bundle, _ = build(target, CLAUDE, files=files)
    assert bundle[f"skills/hub/web/SKILL.md{suffix}"] == "Web.\n"
    assert bundle["skills/hub/SKILL.md"].count(f"web/SKILL.md{suffix}") == 2
    assert bundle["skills/hub/notes/a.md"] == f"See ../web/SKILL.md{suffix} or ../SKILL.md.\n"


@pytest.mark.parametrize(("target", "count"), [("gemini", 0), ("claude", 2)])
def test_lost_gemini_restrictions_are_reported(build, target, count):
    policy = '[[rule]]\ntoolName = "glob"\ndecision = "deny"\npriority = 9\n'
    files = {"policies/deny.toml": policy, "policies/leave.md": "Be kind.\n"}
    _, findings = build(target, GEMINI, {"excludeTools": ["web_fetch"]}, files)
    assert len(list_messages(findings, "lost-restriction")) == count


def test_client_specific_field_is_reported(build):
    _, findings = build("claude", CODEX, {"apps": "./.app.json"}, {".app.json": "{}"})
    assert list_messages(findings, "field-for-one-client") == ["plugin demo: only codex gets `apps`"]


def test_remote_agent_is_built_only_for_gemini(build):
    files = {"agents/far.md": "---\nkind: remote\nname: far\nagent_card_url: https://example.com/card\n---\n"}
    bundle, findings = build("claude", GEMINI, files=files)
    assert "agents/far.md" not in bundle
    assert list_messages(findings, "field-for-one-client") == [
        "agent far: only gemini gets it, with `kind`, `agent_card_url`"
    ]
    assert "kind: remote" in build("gemini", GEMINI, files=files)[0]["agents/far.md"]


def test_server_script_resolves_when_client_ignores_cwd(build):
    server = {"command": "node", "args": ["main.js", "--quiet"], "cwd": "${extensionPath}${/}server"}
    bundle, _ = build("claude", GEMINI, {"mcpServers": {"s": server}}, {"server/main.js": ""})
    assert json.loads(bundle[".mcp.json"])["mcpServers"]["s"]["args"] == [
        "${CLAUDE_PLUGIN_ROOT}/server/main.js",
        "--quiet",
    ]


def test_missing_manifest_path_does_not_fail_build(build):
    bundle, findings = build("claude", CLAUDE, {"commands": ["./a.md", "./gone.md"]}, {"a.md": "Go.\n"})
    assert "commands/a.md" in bundle
    assert list_messages(findings, "dead-path") == ["./gone.md: the plugin has no such file"]


def test_marketplace_build_fails_only_if_all_entries_are_missing(tmp_path):
    entries = [{"name": name, "source": f"./{name}"} for name in ("here", "gone")]
    write_tree(tmp_path, {".claude-plugin/marketplace.json": json.dumps({"name": "market", "plugins": entries})})
    assert api.load(tmp_path)[1].failed()
    source, report = api.load(write_tree(tmp_path, {"here/commands/a.md": "Go.\n"}))
    assert [plugin.name for plugin in source.plugins] == ["here"]
    assert [finding.rule.id for finding in report.findings] == ["dead-path"]
