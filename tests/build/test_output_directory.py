"""A build changes only what it wrote, and nothing at all when something is wrong."""

import json
import os
import shutil

import pytest

from portkit.content import File
from portkit.filesystem import apply
from support import REPOSITORY, portkit, read_tree, write_tree

SKILL = "---\ndescription: Sows.\n---\nSow.\n"
BUNDLE = "dist/claude/plugins/demo"


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "demo"
    manifest = "name: demo\nversion: 1.0.0\ndescription: A demo.\nfiles: ['*']\n"
    write_tree(root / "canonical", {"plugin.yaml": manifest, "skills/sow/SKILL.md": SKILL, "run.sh": "#!/bin/sh\n"})
    monkeypatch.chdir(root)
    return root


def run_build(*args):
    return portkit("build", "--target", "claude", *args)


def list_findings(result):
    return [(finding["rule"], finding["path"]) for finding in json.loads(result.stdout)["findings"]]


def test_build_output_does_not_depend_on_directory(tmp_path):
    for name in ("one", "another (copy)"):
        shutil.copytree(REPOSITORY / "tests/fixtures/sample-plugin", tmp_path / name / "canonical")
        assert portkit("build", cwd=tmp_path / name).exit_code == 0
    assert read_tree(tmp_path / "one/dist") == read_tree(tmp_path / "another (copy)/dist")


def test_unchanged_rebuild_writes_nothing(project):
    def get_file_identities():
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in (project / "dist").rglob("*")}

    portkit("build")
    before = get_file_identities()
    assert "is up to date" in portkit("build").stdout
    assert get_file_identities() == before


def test_build_removes_only_generated_files(project):
    portkit("build")
    write_tree(project, {"dist/demo.whl": "wheel", f"{BUNDLE}/notes.txt": "mine"})
    shutil.rmtree("canonical/skills")
    assert run_build().exit_code == 0
    assert not (project / BUNDLE / "skills").exists()
    assert (project / "dist/demo.whl").exists()
    assert (project / BUNDLE / "notes.txt").read_text() == "mine"
    assert (project / "dist/codex/plugins/demo/skills/sow/SKILL.md").exists()


def test_unmanaged_file_conflict_prevents_all_writes(project):
    write_tree(project, {"dist/codex/README.md": "mine"})
    result = portkit("build", "--format", "json")
    assert result.exit_code == 1
    assert ("not-generated", "dist/codex/README.md") in list_findings(result)
    assert read_tree("dist") == {"codex/README.md": b"mine"}


@pytest.mark.parametrize("link", ["dist/claude", BUNDLE, f"{BUNDLE}/run.sh"])
def test_build_does_not_write_through_symlink(project, tmp_path, link):
    run_build()
    os.rename(link, tmp_path / "elsewhere")
    os.symlink(tmp_path / "elsewhere", link)
    write_tree("canonical", {"run.sh": "#!/bin/sh\necho new\n"})
    assert run_build().exit_code == 1
    assert (project / BUNDLE / "run.sh").read_text() == "#!/bin/sh\n"


@pytest.mark.parametrize("path", ["../../canonical/run.sh", "a/../../../canonical/run.sh", "{root}/canonical/run.sh"])
def test_edited_file_list_cannot_remove_outside_directory(project, path):
    run_build()
    (project / "dist/claude/.portkit-files").write_text(json.dumps([path.format(root=project)]))
    run_build()
    assert (project / "canonical/run.sh").exists()


def test_build_replaces_file_with_directory_and_back(project):
    run_build()
    os.remove("canonical/run.sh")
    write_tree("canonical", {"run.sh/inner": "x"})
    assert run_build().exit_code == 0
    assert (project / BUNDLE / "run.sh/inner").read_text() == "x"
    shutil.rmtree("canonical/run.sh")
    write_tree("canonical", {"run.sh": "y"})
    assert run_build().exit_code == 0
    assert (project / BUNDLE / "run.sh").read_text() == "y"


def test_check_reports_changed_modes_and_obsolete_files_without_writing(project):
    run_build()
    assert run_build("--check").exit_code == 0
    os.chmod("canonical/run.sh", 0o644)
    shutil.rmtree("canonical/skills")
    before = read_tree("dist")
    result = run_build("--check", "--format", "json")
    assert result.exit_code == 1
    assert {("stale-output", f"{BUNDLE}/{path}") for path in ("run.sh", "skills/sow/SKILL.md")} <= set(
        list_findings(result)
    )
    assert read_tree("dist") == before
    run_build()
    assert not os.access(f"{BUNDLE}/run.sh", os.X_OK)


def test_failed_build_reports_all_errors_and_preserves_output(project):
    portkit("build")
    before = read_tree("dist")
    agent = "---\ndescription: Digs.\n---\nDig {}.\n"
    broken = {"agents/a/b.md": agent.format(1), "agents/a-b.md": agent.format(2), "commands/x.md": b"\x89PNG\0\xff"}
    write_tree("canonical", broken)
    result = portkit("build", "--format", "json")
    errors = [finding for finding in json.loads(result.stdout)["findings"] if finding["severity"] == "error"]
    assert result.exit_code == 1
    assert "output-clash" in {error["rule"] for error in errors}
    assert "canonical/commands/x.md" in {error["path"] for error in errors}
    assert all(error["line"] and error["column"] and error["help"] for error in errors)
    assert read_tree("dist") == before


def test_error_shared_by_targets_is_printed_once(project):
    write_tree("canonical/agents", dict.fromkeys(["a.md", "b.md"], "---\nname: x\ndescription: Digs.\n---\nDig.\n"))
    lines = portkit("build", "--target", "cursor,gemini").output.splitlines()
    assert [line.split("] ")[1].split(":")[0] for line in lines if "output-clash" in line] == ["cursor, gemini"]


def test_build_resumes_after_failed_write(project, monkeypatch):
    create_file = apply._create_file

    def fail_on_script(path, file, **options):
        if path.endswith("run.sh"):
            create_file(path, File(b"#!", file.executable))
            raise OSError(28, "No space left on device")
        create_file(path, file, **options)

    with monkeypatch.context() as patch:
        patch.setattr(apply, "_create_file", fail_on_script)
        assert "No space left on device" in run_build().stderr
    assert run_build().exit_code == 0
    assert run_build("--check").exit_code == 0


def test_output_inside_source_is_not_read_as_source(project):
    for _ in range(2):
        result = portkit("build", ".", cwd="canonical")
    assert "is up to date" in result.stdout
    assert portkit("build", "canonical/dist/claude", "--out", "canonical/dist").exit_code == 1


class TestRootIndexes:
    @pytest.fixture(autouse=True)
    def enable_root_indexes(self, project):
        with open("canonical/plugin.yaml", "a") as manifest:
            manifest.write("root-indexes: true\n")

    def test_each_index_points_to_its_target_bundle(self, project):
        assert portkit("build").exit_code == 0
        claude = json.loads((project / ".claude-plugin/marketplace.json").read_text())
        codex = json.loads((project / ".agents/plugins/marketplace.json").read_text())
        assert claude["plugins"][0]["source"] == "./dist/claude/plugins/demo"
        assert codex["plugins"][0]["source"]["path"] == "./dist/codex/plugins/demo"
        assert portkit("build", "--check").exit_code == 0

    def test_disabling_option_removes_indexes(self, project):
        portkit("build")
        write_tree("canonical", {"plugin.yaml": "name: demo\nversion: 1.0.0\ndescription: A demo.\n"})
        portkit("build")
        assert sorted(os.listdir()) == ["canonical", "dist"]

    def test_unmanaged_index_is_not_replaced(self, project):
        write_tree(project, {".claude-plugin/marketplace.json": "{}"})
        assert run_build().exit_code == 1
        assert (project / ".claude-plugin/marketplace.json").read_text() == "{}"

    @pytest.mark.parametrize("out", ["trial", "../elsewhere"])
    def test_build_into_another_directory_preserves_indexes(self, project, out):
        run_build()
        assert run_build("--out", out).exit_code == 0
        assert run_build("--check").exit_code == 0
        assert not (project.parent / ".claude-plugin").exists()


def test_build_reports_plugin_files_hidden_by_output_directory(tmp_path):
    server = json.dumps({"s": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/dist/server.js"]}})
    write_tree(tmp_path, {".claude-plugin/plugin.json": '{"name": "demo"}', "dist/demo.whl": "", ".mcp.json": server})

    def list_rules(*args):
        result = portkit("build", "--target", "claude", "--format", "json", *args, cwd=tmp_path)
        return [rule for rule, _ in list_findings(result) if rule.startswith("output-")]

    assert list_rules("--check") == []
    write_tree(tmp_path, {"dist/library.js": ""})
    assert list_rules("--check") == ["output-shared"]
    write_tree(tmp_path, {"dist/server.js": ""})
    assert list_rules() == list_rules("--out", "skills") == ["output-hides-source"]
    assert list_rules("--out", "bundles") == []
    assert (tmp_path / "bundles/claude/plugins/demo/dist/server.js").exists()
