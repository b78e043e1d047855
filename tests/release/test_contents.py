"""A release contains what a build would, and only what git tracks or the manifest includes."""

import pytest

from release.repositories import AGENT, PLUGIN_FILES, create_repository, get_error_rules, run_git, run_portkit
from support import read_tree, write_tree


@pytest.fixture
def untagged_repo(tmp_path):
    return create_repository(tmp_path / "demo", PLUGIN_FILES)


@pytest.mark.parametrize(
    "files",
    [
        {"notes.txt": "private"},
        {"skills/tidy/customers.csv": "private"},
        {"agents/draft.md": AGENT},
        {"hooks.yaml": "Stop: [{hooks: [{command: make}]}]\n"},
        {"mcp.yaml": "docs: {command: serve}\n"},
        {"scaffold/NOTES.md": "private"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_untracked_file_blocks_release_until_added(untagged_repo, files):
    write_tree(untagged_repo / "canonical", files)
    assert get_error_rules(untagged_repo, "release") == {"untracked-file"}
    assert "untracked-file" in get_error_rules(untagged_repo, "release", "--check")
    assert not (untagged_repo / "release").exists()
    run_git(untagged_repo, "add", "canonical")
    run_portkit(untagged_repo, "release")


def test_untracked_file_behind_tracked_symlink_blocks_release(untagged_repo):
    write_tree(untagged_repo, {"canonical/drafts/private.txt": "private"})
    (untagged_repo / "canonical/link.txt").symlink_to("drafts/private.txt")
    run_git(untagged_repo, "add", "canonical/link.txt")
    assert get_error_rules(untagged_repo, "release") == {"untracked-file"}


def test_nested_repository_blocks_release(untagged_repo):
    run_git(write_tree(untagged_repo / "canonical/vendor", {"private.txt": "private"}), "init")
    assert get_error_rules(untagged_repo, "release") == {"untracked-file"}


def test_untracked_file_outside_bundle_does_not_block_release(untagged_repo):
    write_tree(untagged_repo, {"TODO.txt": "", "canonical/drafts/idea.md": "Excluded by the manifest."})
    assert get_error_rules(untagged_repo, "release") == set()


@pytest.mark.parametrize(("directory", "option"), [("dist", "--dist"), ("release", "--out")])
def test_release_rejects_output_directory_that_hides_server(tmp_path, directory, option):
    server = f'a: {{command: node, args: ["${{CLAUDE_PLUGIN_ROOT}}/{directory}/server.js"]}}\n'
    files = {"plugin.yaml": "name: demo\nversion: 1.0.0\n", "mcp.yaml": server, f"{directory}/server.js": ""}
    project = write_tree(tmp_path / "demo", files)
    assert get_error_rules(project, "release") == {"output-hides-source"}
    assert get_error_rules(project, "release", option, "other") == set()


def test_empty_git_directory_above_source_is_not_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    run_portkit(write_tree(tmp_path / "demo", PLUGIN_FILES), "release")
    assert "demo-1.0.0-claude.zip" in read_tree(tmp_path / "demo/release")
