"""A project's own adapters: they work like built-in ones, and are untrusted input."""

import json
import os
import shutil
from copy import deepcopy
from hashlib import sha256
from pathlib import Path

import pytest
import yaml

from portkit import api
from portkit.project_adapters.patterns import find_pattern_problem
from portkit.resources import list_target_names
from support import REPOSITORY, portkit, read_tree, write_tree

DIRECTORY = ".portkit/adapters/acme"
ADAPTER = yaml.safe_load((REPOSITORY / "tests/fixtures/adapters/acme/adapter.yaml").read_text())
del ADAPTER["install_methods"]["user"]
SOURCE = {
    "canonical/plugin.yaml": "name: demo\nversion: 1.0.0\ndescription: A demo.\n",
    "canonical/agents/reviewer.md": "---\ndescription: Reviews.\noverrides: {acme: {mood: calm}}\n---\nGo.\n",
    "canonical/skills/pdf/SKILL.md.j2": "---\ndescription: Reads PDF files.\n---\nUse {{ tool('Read') }}.\n",
    "canonical/rules/tone.md": "Be brief.\n",
    "canonical/mcp.yaml": "db: {command: serve}\n",
}
SKILLS = "install_methods.project.skills"


def write_adapter(project, changes=frozendict(), name="acme"):
    """`changes` has values by dotted key."""
    data = deepcopy(ADAPTER) | {"name": name}
    for dotted_key, value in changes.items():
        *parents, key = dotted_key.split(".")
        table = data
        for parent in parents:
            table = table.setdefault(parent, {})
        table[key] = value
    return write_tree(project, {f".portkit/adapters/{name}/adapter.yaml": yaml.safe_dump(data, sort_keys=False)})


@pytest.fixture
def project(tmp_path):
    return write_adapter(write_tree(tmp_path / "project", SOURCE))


def run(project, *arguments, status=0):
    result = portkit(*arguments, cwd=project)
    assert result.exit_code == status, result.output
    return result.output


def get_errors(project, *arguments):
    result = portkit(*arguments, "--format", "json", cwd=project)
    assert result.exit_code == 1, result.output
    return [finding for finding in json.loads(result.stdout)["findings"] if finding["severity"] == "error"]


def list_error_rules(project, *arguments):
    return [finding["rule"] for finding in get_errors(project, *arguments)]


def test_install_and_last_uninstall_restore_the_project(project):
    before = read_tree(project)
    run(project, "install", "acme", "claude", "--yes")
    assert "mood: calm" in (project / ".acme/personas/reviewer.persona.md").read_text()
    assert "Use open." in (project / ".acme/skills/pdf/SKILL.md").read_text()
    assert "acme" in run(project / "canonical", "status")
    run(project, "sync", "--check")
    run(project, "uninstall")
    assert read_tree(project) == before


def test_build_import_and_targets_know_the_adapter(project):
    run(project, "build", "--target", "acme")
    run(project, "import", "dist/acme", "--out", "from-bundle")
    run(project, "install", "acme", "--yes")
    (project / ".acme/personas/own.persona.md").write_text("---\nsummary: Mine.\nallowed: [open]\n---\nHelp.\n")
    run(project, "import", ".", "--layout", "acme-project", "--out", "from-project")
    assert "Reviews." in (project / "from-bundle/agents/reviewer.md").read_text()
    assert "description: Mine." in (project / "from-project/agents/own.md").read_text()
    targets = {each["name"]: each for each in json.loads(run(project, "targets", "--format", "json"))["targets"]}
    assert (targets["acme"]["verified_by"], targets["acme"]["support"]["skill"]["user"]["fate"]) == (None, "dropped")


def test_documented_example_installs_every_kind_that_it_supports(project):
    example = (
        (REPOSITORY / "docs/targets.md").read_text().partition(f"# {DIRECTORY}/adapter.yaml")[2].partition("```")[0]
    )
    write_tree(project, {f"{DIRECTORY}/adapter.yaml": example, "canonical/commands/go.md": "Go.\n"})
    write_tree(project, {"canonical/skills/pdf/SKILL.md.j2": "---\ndescription: Reads PDF files.\n---\nRead.\n"})
    run(project, "install", "acme", "--yes")
    assert sorted(read_tree(project / ".acme")) == ["rules/tone.md", "skills/go/SKILL.md", "skills/pdf/SKILL.md"]


def test_adapter_is_unknown_in_another_project(project, tmp_path):
    run(project, "targets")
    assert "acme" not in list_target_names()
    assert "acme" not in run(write_tree(tmp_path / "other", SOURCE), "targets")


def test_api_uses_the_adapters_of_the_synced_project(project):
    (project / "portkit.yaml").write_text("targets: [acme]\nplugins:\n  demo: {source: canonical}\n")
    assert not api.sync(project).is_written
    assert api.sync(project, yes=True).is_written
    assert (project / ".acme/skills/pdf/SKILL.md").is_file()


def test_template_in_a_spawned_interpreter_knows_the_adapter(project, monkeypatch):
    monkeypatch.setattr("portkit.read.limits.can_fork_safely", lambda: False)
    run(project, "install", "acme", "--yes")
    assert "Use open." in (project / ".acme/skills/pdf/SKILL.md").read_text()


def test_paths_need_consent_once_and_again_after_a_change(project):
    before = read_tree(project)
    assert ".acme/skills" in run(project, "install", "acme", status=1)
    assert read_tree(project) == before
    run(project, "install", "acme", "--yes")
    (project / "canonical/rules/tone.md").write_text("Be kind.\n")
    run(project, "sync")

    write_adapter(project, {SKILLS: ".acme/abilities"})
    assert ".acme/abilities" in run(project, "sync", status=1)
    run(project, "sync", "--yes")
    assert (project / ".acme/abilities/pdf/SKILL.md").is_file()
    assert not (project / ".acme/skills/pdf").exists()


def test_approval_is_void_in_a_copy_of_the_project(project, tmp_path):
    run(project, "install", "acme", "--yes")
    clone = shutil.copytree(project, tmp_path / "clone")
    run(clone, "sync")  # It writes nothing.
    assert list_error_rules(clone, "uninstall") == ["consent"]
    assert (clone / ".acme/skills/pdf/SKILL.md").is_file()


def test_consent_table_and_schemas_of_the_adapter_are_ignored(project, tmp_path):
    tables = {"consent.yaml": "paths: {'.*': support}\ninline_shell: []\n", "schemas/agent.schema.json": "{"}
    write_tree(project / DIRECTORY, tables)
    run(project, "install", "acme", "--yes")
    source = write_tree(tmp_path / "third", {"plugin.yaml": "name: third\n", "commands/go.md": "Go.\n"})
    assert list_error_rules(project, "install", "acme", "--from", source) == ["consent"]
    run(project, "validate")


def test_user_scope_is_refused(project, temporary_home):
    assert list_error_rules(project, "install", "acme", "--scope", "user", "--yes") == ["out-of-bounds"]
    assert not (temporary_home / ".acme").exists()


def test_doctor_does_not_start_the_executable(project, monkeypatch):
    write_tree(project, {"bin/acme": f"#!/bin/sh\n: > '{project}/started'\n"})
    (project / "bin/acme").chmod(0o755)
    run(project, "install", "acme", "--yes")
    monkeypatch.setenv("PATH", str(project / "bin"))
    portkit("doctor", cwd=project)
    assert not (project / "started").exists()


@pytest.mark.parametrize("command", ["status", "sync", "uninstall"])
@pytest.mark.parametrize(("manifest", "name"), [("targets: [acme]\n", "NAME"), ("targets: [claude]\n", "acme")])
def test_deleted_adapter_is_named_in_the_error(project, command, manifest, name):
    run(project, "install", "acme", "--yes")
    shutil.rmtree(project / DIRECTORY)
    (project / "portkit.yaml").write_text(manifest)
    before = read_tree(project)
    assert f".portkit/adapters/{name}/adapter.yaml" in run(project, command, status=1)
    assert read_tree(project) == before


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("title", 3),
        ("title", "A\x1b[2J"),
        ("unknown", True),
        ("name", "claude"),
        ("core", True),
        ("verified_by", "client"),
        ("fork_of", "claude"),
        ("hooks", {"events": {}}),
        ("support.hook", "native"),
        ("config_directory", "../.ssh"),
        ("install_methods.user", {"root": "{home}"}),
        ("install_methods.project.hooks", ".acme/hooks.json"),
        ("install_methods.project.extra_paths", ["src"]),
        ("install_methods.project.root", "src"),
        ("install_methods.project.mcp_plugin_root", "$(touch x)"),
        ("install_methods.bundle.manifest", "../../plugin.json"),
        ("install_methods.project.alternative_destinations.skill", [{"form": "skill", "path": "../skills"}]),
        *((SKILLS, path) for path in ("", ".", "..", "a/../..", "/tmp/x", "~/x", "C:/x", "a\\..\\b", "a//b", "a\0")),
        *((SKILLS, path) for path in ("{home}/x", "{client}", "{root}/../../receipts", ".{plugin}/x", "{plugin}.yaml")),
        *((SKILLS, path) for path in (".git/hooks", "a/.GIT", ".git./hooks", "GIT~1", ".g\u200cit", ".gitignore")),
        *((SKILLS, path) for path in (".portkit", ".Portkit/receipts", "portkit.yaml")),
        *(("components.agent.file", path) for path in ("../{name}.md", "/{name}", ".{name}/config", "{name!r}")),
        ("install_methods.project.components.rule.file", "../../{name}.md"),
        ("components.command.name.separator", "-"),
        ("components.rule.delivery", {"paths": "hook"}),
        ("components.agent.translated", ["tools"]),
        ("components.agent.tools.mcp_tool", "{server.__class__}"),
        ("components.command.prompt.escape_after", ".*x"),
        ("components.server.reference_pattern", "("),
        ("mcp_tool", "{tool:>9999999999}"),
        ("model_ids", "(a+)+b"),
        ("reserved_path_patterns", [".*.*.*.*x"]),
        ("bundle.release_branch", "main"),
        ("bundle.install_commands", ["acme {0}"]),
    ],
)
def test_invalid_value_is_reported_at_its_line(project, key, value):
    write_adapter(project, {key: value})
    before = read_tree(project)
    error = get_errors(project, "install", "acme", "--yes")[0]
    assert (error["rule"], error["path"]) == ("bad-adapter", f"{DIRECTORY}/adapter.yaml")
    assert key in error["message"]
    assert error["line"] >= 1
    assert read_tree(project) == before


@pytest.mark.parametrize("name", ["claude", "all", "canonical", "generic", "opencode-permissions", "x-project", "Acme"])
def test_reserved_name_is_refused(tmp_path, name):
    assert list_error_rules(write_adapter(tmp_path, name=name), "targets") == ["bad-adapter"]


@pytest.mark.parametrize(
    "text",
    ["# " + "x" * 40_000, "a: &a [" + "1," * 100 + "]\nb: [" + "*a," * 100 + "]", b"title: \xff"],
    ids=["size", "aliases", "encoding"],
)
def test_oversized_or_undecodable_file_is_refused(project, text):
    write_tree(project, {f"{DIRECTORY}/adapter.yaml": text})
    assert list_error_rules(project, "targets") == ["bad-adapter"]


def test_byte_order_mark_and_crlf_keep_the_approval(project):
    run(project, "install", "acme", "--yes")
    path = project / DIRECTORY / "adapter.yaml"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    run(project, "uninstall")


@pytest.mark.parametrize("path", [".portkit/adapters", DIRECTORY, f"{DIRECTORY}/adapter.yaml"])
def test_symlinked_adapter_is_refused(project, tmp_path, path):
    (project / path).symlink_to((project / path).rename(tmp_path / "outside"))
    assert list_error_rules(project, "targets") == ["bad-adapter"]


@pytest.mark.parametrize(
    "pattern",
    ["(a|a)*b", "(a*)*", "(a){9}", "(?x)(a) *", r"(a)\1", "a*a{1,}b", "(a|a)" * 7, "a?" * 7, "a" * 201, "[[a]"],
)
def test_pattern_that_may_backtrack_is_refused(pattern):
    assert find_pattern_problem(pattern, max_repetitions=1)


@pytest.mark.parametrize(
    "pattern", [r"skills/[^/]+/SKILL\.md", r"!(?=`)|\$(?=\d|ARGUMENTS)", r"[*+)]*\)\*", "(?:a|b)?"]
)
def test_ordinary_pattern_is_accepted(pattern):
    assert not find_pattern_problem(pattern, max_repetitions=1)


def test_load_model_decides_the_destination(project):
    alternatives = [{"form": "portable-skill", "path": ".agents/skills"}]
    write_adapter(project, {"install_methods.project.alternative_destinations.skill": alternatives})
    sources = "skills: {name: directory, sources: [.acme/skills/*/SKILL.md, .agents/skills/*/SKILL.md]}\n"
    write_tree(project, {f"{DIRECTORY}/loading.yaml": sources})
    write_tree(project, {"canonical/skills/pdf/SKILL.md.j2": "---\ndescription: Reads PDF files.\n---\nRead.\n"})
    run(project, "install", "acme", "codex", "--yes")
    assert [path for path in read_tree(project) if path.endswith("SKILL.md")] == [".agents/skills/pdf/SKILL.md"]


@pytest.mark.parametrize(
    "text",
    [
        *(f"rules: {{sources: ['{path}']}}" for path in ("{home}/.ssh/*", "../*", "/etc/*", ".git/*", "a/**/b/**/c")),
        "rules: {sources: [{first_of: [a, ../b]}]}",
        "rules: {sources: [{listed_by: [paths]}]}",
        "rules: {sources: 3}",
        "records: [{for: trust, variable: CI}]",
    ],
)
def test_invalid_load_model_is_refused(project, text):
    write_tree(project, {f"{DIRECTORY}/loading.yaml": text})
    error = get_errors(project, "targets")[0]
    assert (error["rule"], error["path"]) == ("bad-adapter", f"{DIRECTORY}/loading.yaml")


@pytest.mark.parametrize("destination", ["..", ".git", ".portkit", "canonical"])
def test_symlink_at_a_path_of_the_adapter_is_confined(project, destination):
    (project / ".git").mkdir()
    (project / ".acme").symlink_to(destination)
    assert list_error_rules(project, "install", "acme", "--yes") == ["out-of-bounds"]


def test_adapter_does_not_widen_the_symlinks_of_other_targets(project):
    write_adapter(project, {SKILLS: "src"})
    write_tree(project, {"src/main.py": "", ".claude/settings.json": "{}"})
    (project / ".claude/skills").symlink_to("../src")
    assert list_error_rules(project, "install", "claude", "--yes") == ["out-of-bounds"]


def test_adapter_does_not_widen_the_receipts_of_other_targets(project):
    write_adapter(project, {SKILLS: "src"})
    write_tree(project, {"src/main.py": ""})
    run(project, "install", "claude", "--yes")
    path = project / ".portkit/receipts/demo.json"
    receipt = json.loads(path.read_text())
    receipt["plugin"]["owned"]["files"]["src/main.py"] = sha256(b"").hexdigest()
    path.write_text(json.dumps(receipt))
    assert list_error_rules(project, "uninstall", "--yes", "--force") == ["out-of-bounds"]


def test_project_without_adapters_tests_one_path(tmp_path, monkeypatch):
    paths, lstat = [], os.lstat
    monkeypatch.setattr(
        os, "lstat", lambda path, **options: paths.append(Path(path).as_posix()) or lstat(path, **options)
    )
    run(write_tree(tmp_path, {"plugin.yaml": "name: demo\n"}), "build", "--out", "out", "--target", "claude")
    assert sum(".portkit/adapters" in path for path in paths) == 1


def test_install_and_init_offer_the_clients_that_were_found(project, monkeypatch):
    write_tree(project, {".kilo/kilo.json": "{}", "bin/codex": ""})
    (project / "bin/codex").chmod(0o755)
    monkeypatch.setenv("PATH", str(project / "bin"))
    assert "acme codex kilo" in run(project, "install", status=2)
    shutil.rmtree(project / "canonical")
    monkeypatch.setattr("portkit.cli.installing.has_terminal", lambda: True)
    assert "portkit install acme codex kilo\n" in run(project, "init", "--no-workflow")
