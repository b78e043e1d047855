"""A clone with the settings of Git for Windows gives the same commit as a clone on Linux."""

import json
import os

import pytest

from install.helpers import create_plugin_files, git
from support import portkit, read_tree, write_tree

INSTALL = "install claude codex --from ./plugin --yes"
BUILD = "build plugin -t claude,codex"
SKILL = "plugin/skills/tidy"
LARGE_DATA = json.dumps(list(range(9000)), indent=1)
FILES = {f"plugin/{name}": text for name, text in create_plugin_files().items()} | {
    ".gitattributes": "*.bat text eol=crlf\n",
    f"{SKILL}/notes.md": "one\ntwo\n",
    f"{SKILL}/large.json": LARGE_DATA,
    f"{SKILL}/run.bat": "one\ntwo\n",
    f"{SKILL}/library.py": "#!/usr/bin/env python3\n",
    f"{SKILL}/no-shebang": "exit 0\n",
    "plugin/shared/guide.md": "shared\n",
}
EXECUTABLES = ["plugin/scripts/guard.sh", f"{SKILL}/no-shebang"]
SYMLINKS = {
    f"{SKILL}/references": "../../shared",
    f"{SKILL}/guide.md": "references/guide.md",
    f"{SKILL}/circular": "circular",
}


def create_clone(tmp_path, files=FILES, symlinks=SYMLINKS):
    """Commit through the index, which needs neither symlinks nor executable bits, and clone as Windows would."""
    origin = write_tree(tmp_path / "origin", files | symlinks)
    git("init", "--quiet", cwd=origin)
    git("-c", "core.autocrlf=false", "-c", "core.fileMode=false", "add", ".", cwd=origin)
    git("update-index", "--chmod=+x", *EXECUTABLES, cwd=origin)
    for name in symlinks:
        git("update-index", "--cacheinfo", "120000", git("rev-parse", f":{name}", cwd=origin), name, cwd=origin)
    git("commit", "--quiet", "--message=Add a plugin", cwd=origin)
    return clone_repository(origin, tmp_path / "clone")


def clone_repository(origin, directory):
    git("clone", "--quiet", "--no-checkout", origin, directory, cwd=origin)
    for setting in "autocrlf true", "symlinks false", "filemode false":
        git("config", *f"core.{setting}".split(), cwd=directory)
    git("checkout", "--quiet", "HEAD", "--", ".", cwd=directory)
    return directory


def run_command(command, cwd, exit_code=0):
    result = portkit(*command.split(), cwd=cwd)
    assert result.exit_code == exit_code, result.output
    return result.output


def list_staged_files(directory):
    git("add", "--all", cwd=directory)
    return git("ls-files", "--stage", cwd=directory).splitlines()


def get_staged_mode(directory, name):
    git("add", "--all", cwd=directory)
    return git("ls-files", "--stage", name, cwd=directory).partition(" ")[0]


@pytest.mark.skipif(os.name == "nt", reason="the reference is a checkout with symlinks and executable bits")
@pytest.mark.parametrize("command", [INSTALL, BUILD])
def test_commit_equals_that_of_a_linux_checkout(tmp_path, command):
    clone = create_clone(tmp_path)
    git("clone", "--quiet", "origin", reference := tmp_path / "reference", cwd=tmp_path)
    run_command(command, clone), run_command(command, reference)
    assert list_staged_files(clone) == list_staged_files(reference)


@pytest.mark.parametrize(
    ("command", "output"), [(INSTALL, ".claude/skills/tidy"), (BUILD, "dist/claude/plugins/sample/skills/tidy")]
)
def test_output_has_the_content_and_modes_of_the_index(tmp_path, command, output):
    clone = create_clone(tmp_path, FILES | {f"{SKILL}/committed-with-crlf.csv": "one\r\ntwo\r\n"})
    write_tree(clone, {f"{SKILL}/untracked.md": "new\r\n"})
    assert "broken-link" in run_command(command, clone)
    files = read_tree(clone / output)
    del files["SKILL.md"]
    assert files == {
        "notes.md": b"one\ntwo\n",
        "untracked.md": b"new\n",
        "large.json": LARGE_DATA.encode(),
        "run.bat": b"one\r\ntwo\r\n",
        "committed-with-crlf.csv": b"one\r\ntwo\r\n",
        "library.py": b"#!/usr/bin/env python3\n",
        "no-shebang": b"exit 0\n",
        "guide.md": b"shared\n",
        "references/guide.md": b"shared\n",
    }
    assert git("diff", "--cached", "--name-only", cwd=clone) == ""
    assert get_staged_mode(clone, f"{output}/no-shebang") == "100755"
    assert get_staged_mode(clone, f"{output}/library.py") == "100644"


def test_committed_output_is_current_in_the_next_clone(tmp_path):
    clone = create_clone(tmp_path)
    run_command(BUILD, clone), run_command(INSTALL, clone), list_staged_files(clone)
    git("commit", "--quiet", "--message=Install", cwd=clone)
    next_clone = clone_repository(clone, tmp_path / "next")
    for command in f"{BUILD} --check", "sync --check", "status", BUILD, INSTALL:
        run_command(command, next_clone)
    assert list_staged_files(next_clone) == list_staged_files(clone)


@pytest.mark.parametrize(("command", "check"), [(INSTALL, "sync --check"), (BUILD, f"{BUILD} --check")])
def test_new_source_script_causes_no_drift_in_the_next_clone(tmp_path, command, check):
    clone = write_tree(create_clone(tmp_path), {f"{SKILL}/new.sh": "#!/bin/sh\n"})
    run_command(command, clone)
    assert any(row.startswith("100755") and row.endswith(f"\t{SKILL}/new.sh") for row in list_staged_files(clone))
    git("commit", "--quiet", "--message=Add a script", cwd=clone)
    run_command(check, clone_repository(clone, tmp_path / "next"))


def test_mode_of_a_tracked_file_is_repaired_without_staging_its_edit(tmp_path):
    clone = create_clone(tmp_path)
    write_tree(clone, {"plugin/scripts/guard.sh": "#!/bin/sh\nexit 2\n"})
    write_tree(clone, {"plugin/hooks.yaml": FILES["plugin/hooks.yaml"].replace('"sh ', '"')})
    git("-c", "core.fileMode=false", "add", "--intent-to-add", "--chmod=-x", "plugin/scripts/guard.sh", cwd=clone)
    assert "script-not-executable" in run_command("validate plugin", clone)
    run_command("validate plugin --fix", clone)
    assert git("diff", "--cached", cwd=clone) == ""
    assert "script-not-executable" not in run_command("validate plugin", clone)


def test_ignored_output_stays_out_of_the_index(tmp_path):
    clone = create_clone(tmp_path, FILES | {".gitignore": "dist/\n"})
    run_command(BUILD, clone)
    assert git("status", "--porcelain", cwd=clone) == ""


def test_imported_script_is_committed_as_executable(tmp_path):
    clone = create_clone(tmp_path)
    run_command(BUILD, clone), run_command("import dist/claude --out imported", clone)
    assert get_staged_mode(clone, "imported/scripts/guard.sh") == "100755"


def test_placeholder_that_leads_out_of_the_source_is_not_followed(tmp_path):
    clone = create_clone(tmp_path, symlinks={f"{SKILL}/leak": "../../../.gitattributes"})
    assert "outside-source" in run_command(BUILD, clone, exit_code=1)


def test_placeholder_in_the_project_is_not_edited(tmp_path):
    clone = create_clone(tmp_path, FILES | {"CLAUDE.md": "Be brief.\n"}, {"AGENTS.md": "CLAUDE.md"})
    assert "unsupported-path" in run_command(INSTALL, clone, exit_code=1)
    assert git("status", "--porcelain", cwd=clone) == ""


def test_fetched_source_has_the_content_and_modes_of_its_commit(tmp_path):
    manifest = {"name": "market", "owner": {"name": "a"}, "plugins": [{"name": "sample", "source": "./plugin"}]}
    create_clone(tmp_path, FILES | {".claude-plugin/marketplace.json": json.dumps(manifest)})
    project = write_tree(tmp_path / "project", {"README.md": ""})
    run_command(f"install claude --from {(tmp_path / 'origin').as_uri()} --yes", project)
    assert (project / ".claude/skills/tidy/guide.md").read_bytes() == b"shared\n"
    receipt = "".join(path.read_text() for path in project.glob(".portkit/receipts/*"))
    assert receipt.count("tidy/no-shebang") == receipt.count("tidy/library.py") + 1
