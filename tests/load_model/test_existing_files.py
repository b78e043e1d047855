import os

import pytest

from load_model.helpers import get_statuses, make_origin, make_skill
from portkit.adapters import InstallMethod
from portkit.install.existing_files import scan_existing_files
from portkit.install.root import InstallRoot
from portkit.load_model.evaluation import predict_items
from portkit.load_model.files import PlannedBlock, PlannedFile
from support import write_tree


@pytest.fixture
def root(tmp_path):
    write_tree(tmp_path, {"project/.claude/keep": "", "home/.claude/keep": ""})
    return InstallRoot(InstallMethod.PROJECT, tmp_path / "project", tmp_path / "home")


def test_planned_resources_are_visible_through_dangling_symlinks(root):
    (root.directory / ".claude/skills").symlink_to("../.agents/skills")
    (root.directory / "CLAUDE.md").symlink_to("AGENTS.md")
    resources = [
        PlannedFile(".agents/skills/pdf/SKILL.md", make_skill("pdf"), make_origin()),
        PlannedBlock("AGENTS.md", "Text.", make_origin()),
    ]
    items = predict_items(scan_existing_files(root).add_resources(resources), "claude")
    assert [(item.path, item.origin.plugin) for item in items if item.is_loaded] == [
        ("CLAUDE.md", "team"),
        (".claude/skills/pdf/SKILL.md", "team"),
    ]


def test_nothing_outside_project_is_read_through_project_path(root, tmp_path):
    outside = write_tree(tmp_path / "outside", {"secret.md": "SECRET", "skills/pdf/SKILL.md": make_skill("SECRET")})
    listing = (
        '{"instructions": ["../outside/*.md", "docs/../../outside/secret.md", "docs/secret.md", "*/*.md", "head"]}'
    )
    write_tree(root.directory, {"opencode.json": listing, "AGENTS.md": "@docs/secret.md", ".git/HEAD": "SECRET"})
    links = {"CLAUDE.md": outside / "secret.md", ".agents": outside, "docs": outside, "head": ".git/HEAD"}
    for name, destination in links.items():
        (root.directory / name).symlink_to(destination)
    files = scan_existing_files(root)
    assert "SECRET" not in repr([predict_items(files, client) for client in ("claude", "codex", "copilot", "opencode")])
    assert get_statuses(files, "claude") == {"CLAUDE.md": "loaded", "AGENTS.md": "shadowed"}


def test_symlinks_of_user_are_followed(root, tmp_path):
    write_tree(tmp_path / "dotfiles", {"pdf/SKILL.md": make_skill("pdf")})
    (root.home / ".claude/skills").symlink_to(tmp_path / "dotfiles")
    assert get_statuses(scan_existing_files(root), "claude") == {f"{root.home}/.claude/skills/pdf/SKILL.md": "loaded"}


def test_config_directory_comes_from_environment(root, tmp_path):
    write_tree(tmp_path / "codex [work]", {"AGENTS.md": "Text."})
    root = InstallRoot(root.install_method, root.directory, root.home, {"CODEX_HOME": str(tmp_path / "codex [work]")})
    assert get_statuses(scan_existing_files(root), "codex") == {
        f"{tmp_path.as_posix()}/codex [work]/AGENTS.md": "loaded"
    }


def test_symlink_cycles_fifos_and_binary_files_are_tolerated(root):
    write_tree(root.directory, {".claude/rules/a.md": b"\xff\xfe\0", "CLAUDE.local.md/file": ""})
    (root.directory / ".claude/rules/cycle").symlink_to(".")
    (root.directory / ".claude/rules/self.md").symlink_to("self.md")
    os.mkfifo(root.directory / "CLAUDE.md")
    assert get_statuses(scan_existing_files(root), "claude") == {".claude/rules/a.md": "loaded"}
