import hashlib
import os
import shutil
import tarfile
import time
import zipfile

import pytest

from capabilities import BUNDLE_TARGETS
from release.repositories import (
    AGENT,
    MARKETPLACE_FILES,
    PLUGIN_FILES,
    commit_build,
    create_repository,
    get_error_rules,
    run_git,
    run_portkit,
)
from support import portkit, read_tree, write_tree

BRANCH = "gemini-extension/demo"
EDIT = {"canonical/skills/tidy/tidy.sh": "#!/bin/sh\necho tidier\n"}


def test_release_checksums_are_reproducible(tmp_path, repo, monkeypatch):
    run_portkit(repo, "release")
    other = write_tree(tmp_path / "else where", dict(reversed(PLUGIN_FILES.items())))
    for path in other.rglob("*"):
        os.utime(path, (1e9, 1e9))
    monkeypatch.setattr(time, "time", lambda: 2e9)
    run_portkit(other, "release")
    sums = (repo / "release/SHA256SUMS").read_text()
    assert sums == (other / "release/SHA256SUMS").read_text()
    listed = dict(reversed(line.split("  ")) for line in sums.splitlines())
    assert listed.keys() == {"darwin.demo.tar.gz", "linux.demo.tar.gz", "win32.demo.zip"} | {
        f"demo-1.0.0-{target}.zip" for target in BUNDLE_TARGETS if target != "gemini"
    }
    assert listed == {name: hashlib.sha256((repo / "release" / name).read_bytes()).hexdigest() for name in listed}
    assert run_git(repo, "status", "--porcelain") == ""


def test_archive_contains_bundle_files_and_modes(repo):
    run_portkit(repo, "release")
    with zipfile.ZipFile(repo / "release/demo-1.0.0-claude.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == read_tree(repo / "dist/claude/plugins/demo")
        assert archive.getinfo("skills/tidy/tidy.sh").external_attr >> 16 == 0o100755
    with tarfile.open(repo / "release/linux.demo.tar.gz") as archive:
        assert archive.getmember("skills/tidy/tidy.sh").mode == 0o755
        assert archive.getmember("gemini-extension.json").mode == 0o644


@pytest.mark.parametrize("target", BUNDLE_TARGETS)
def test_install_accepts_each_archive(tmp_path, target):
    source = write_tree(tmp_path / "demo", PLUGIN_FILES)
    run_portkit(source, "release", "--target", target)
    for archive in [*source.glob("release/*.zip"), *source.glob("release/linux*")]:
        project = write_tree(tmp_path / "projects" / archive.name, {"main.c": ""})
        run_portkit(project, "install", target, "--from", archive, "--yes")
        installed = b"".join(read_tree(project).values())
        assert b"Say hello." in installed and b"echo tidy" in installed
    assert (tmp_path / "projects").exists()


@pytest.mark.parametrize("name", ["RELEASE_NOTES.md", "SHA256SUMS", "win32.demo.zip"])
def test_release_does_not_overwrite_edited_file(repo, name):
    run_portkit(repo, "release")
    run_portkit(repo, "version", "minor")
    run_portkit(repo, "release")
    with open(repo / "release" / name, "ab") as file:
        file.write(b"mine\n")
    before = read_tree(repo / "release")
    assert get_error_rules(repo, "release") == {"release-file-in-the-way"}
    assert read_tree(repo / "release") == before


def test_notes_list_new_permissions_since_last_stable_tag(repo):
    (repo / "canonical/commands/greet.md").unlink()
    privileged_files = {
        "canonical/agents/reviewer.md": AGENT.replace("[Read]", "[Read, Bash]"),
        "canonical/agents/free.md": AGENT.replace("tools: [Read]\n", ""),
        "canonical/hooks.yaml": "Stop:\n- hooks: [{type: command, command: make lint}]\n",
        "canonical/mcp.yaml": "docs: {command: serve-docs}\n",
    }
    run_portkit(write_tree(repo, EDIT | privileged_files), "version", "1.1.0-rc.1")
    commit_build(repo, "v1.1.0-rc.1")
    run_portkit(repo, "version", "1.1.0")
    run_portkit(repo, "release")
    highlights, changes = (repo / "release/RELEASE_NOTES.md").read_text().split("### Added")
    for text in ("`v1.0.0`", "`make lint`", "`serve-docs`", "`reviewer` gains: `Bash`\n", "`free` gains: every tool"):
        assert text in highlights
    assert "### Changed\n\n- Agents: `reviewer`\n- Skills: `tidy`\n\n### Removed\n\n- Commands: `greet`\n" in changes


def test_changed_content_requires_new_version(repo):
    assert (
        get_error_rules(write_tree(repo, {"canonical/drafts/idea.md": "Not shipped."}), "release", "--check") == set()
    )
    assert get_error_rules(write_tree(repo, EDIT), "release", "--check") == {"stale-output", "version-reused"}
    assert get_error_rules(repo, "release") == {"version-reused"}
    run_portkit(repo, "version", "patch")
    assert get_error_rules(repo, "release", "--check") == {"stale-output"}
    run_portkit(repo, "build")
    assert get_error_rules(repo, "release", "--check") == set()
    assert get_error_rules(write_tree(repo, {"canonical/hooks.yaml": "Stop: ["}), "release", "--check")


def test_changed_bundle_requires_new_version(repo):
    write_tree(repo, {"dist/claude/plugins/demo/commands/greet.md": "From an older portkit."})
    run_git(repo, "commit", "--all", "--message", "Older")
    run_git(repo, "tag", "--force", "v1.0.0")
    run_portkit(repo, "build")
    assert get_error_rules(repo, "release", "--check") == {"version-reused"}


def test_check_accepts_tracked_file_matching_gitignore(repo):
    write_tree(repo, {"canonical/.gitignore": "*.log\n", "canonical/sample.log": "kept"})
    run_git(repo, "add", "--force", "canonical")
    run_portkit(repo, "version", "patch")
    commit_build(repo, "v1.0.1")
    assert get_error_rules(repo, "release", "--check") == set()


def test_check_accepts_submodules_and_converted_line_endings(tmp_path, repo):
    shared = create_repository(tmp_path / "shared", PLUGIN_FILES)
    run_git(repo, "-c", "protocol.file.allow=always", "submodule", "add", str(shared), "canonical/vendor")
    write_tree(repo, {".gitattributes": "*.bat text eol=crlf\n", "canonical/run.bat": "echo\r\n"})
    run_portkit(repo, "version", "patch")
    commit_build(repo, "v1.0.1")
    assert get_error_rules(repo, "release", "--check") == set()
    assert run_git(repo, "status", "--porcelain") == ""


@pytest.mark.parametrize("option", ["--depth=1", "--no-tags"])
def test_check_rejects_clone_without_history(tmp_path, repo, option):
    run_git(tmp_path, "clone", option, repo.as_uri(), "clone")
    assert get_error_rules(tmp_path / "clone", "release", "--check") == {"no-release-history"}


def test_marketplace_uses_one_tag_per_plugin(tmp_path):
    root = create_repository(tmp_path / "shop", MARKETPLACE_FILES, "one--v1.0.0", "two--v1.0.0")
    write_tree(root, {"canonical/plugins/two/agents/b.md": AGENT})
    run_git(root, "add", "canonical")
    run_portkit(root, "build")
    assert get_error_rules(root, "release", "--check") == {"version-reused"}
    assert get_error_rules(root, "release", "--tag", "one--v1.0.1") == {"nothing-to-release"}
    run_portkit(root, "release", "--tag", "one--v1.0.0")
    assert [path.name for path in root.glob("release/linux*")] == ["linux.one.tar.gz"]


def test_branch_commit_does_not_modify_work_tree(tmp_path, repo):
    write_tree(repo, {"staged.txt": "x"})
    run_git(repo, "add", "staged.txt")
    before = read_tree(repo), (repo / ".git/index").read_bytes(), run_git(repo, "rev-parse", "HEAD")
    for _ in range(2):
        run_portkit(repo, "release", "--out", tmp_path / "out", "--branch")
    assert (read_tree(repo), (repo / ".git/index").read_bytes(), run_git(repo, "rev-parse", "HEAD")) == before
    assert run_git(repo, "rev-list", "--count", BRANCH) == "1"
    run_git(tmp_path, "clone", "--branch", BRANCH, str(repo), "extension")
    assert read_tree(tmp_path / "extension") == read_tree(repo / "dist/gemini/plugins/demo")
    assert os.access(tmp_path / "extension/skills/tidy/tidy.sh", os.X_OK)


def test_fresh_clone_commits_on_top_of_remote_branch(tmp_path, repo):
    run_portkit(repo, "release", "--branch")
    run_git(tmp_path, "clone", str(repo), "clone")
    run_portkit(tmp_path / "clone", "version", "patch")
    run_portkit(tmp_path / "clone", "release", "--branch")
    assert run_git(tmp_path / "clone", "rev-parse", f"{BRANCH}^") == run_git(repo, "rev-parse", BRANCH)


@pytest.mark.parametrize(
    "steps",
    [
        [f"branch --force {BRANCH} main"],
        [f"worktree add ../other {BRANCH}"],
        [f"switch {BRANCH}", "rm PLUGIN.md", "commit --amend --no-edit", "switch main"],
    ],
)
def test_release_rejects_unmanaged_branch(repo, steps):
    run_portkit(repo, "release", "--branch")
    for step in steps:
        run_git(repo, *step.split())
    tip = run_git(repo, "rev-parse", BRANCH)
    run_portkit(repo, "version", "patch")
    assert get_error_rules(repo, "release", "--branch") == {"branch-not-ours"}
    assert run_git(repo, "rev-parse", BRANCH) == tip


def test_check_reports_stale_build_once(repo):
    shutil.rmtree(repo / "dist")
    output = portkit("release", "--check", cwd=repo).output
    assert output.count("stale-output") == 1 and "more of the build's files" in output


def test_release_rejects_source_directory_as_output(repo):
    before = read_tree(repo)
    assert get_error_rules(repo, "release", "--out", "canonical") == {"release-file-in-the-way"}
    assert read_tree(repo) == before
