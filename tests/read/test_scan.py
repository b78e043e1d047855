import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from portkit import git
from portkit.content import FileReference
from portkit.findings import FatalError
from portkit.read import scan
from support import portkit, read_tree, write_tree

MANIFEST = {"plugin.yaml": "name: sample\n"}
PRIVATE_KEY = "-----BEGIN " + "PRIVATE KEY-----\nAAAA\n"


def test_scan_excludes_private_and_generated_files(read, root):
    private = [".env", "a/.env.local", "id_rsa", ".claude/x", ".portkit/x", "a/__pycache__/x.pyc", "out/x", "old/x"]
    expected = [".env.example", "templates/.claude/settings.json", "verify.yaml"]
    files = MANIFEST | dict.fromkeys(
        [*private, *expected, "old/.portkit-files", ".codex-plugin/plugin.json", "mcp.json"], ""
    )
    reading = read(files | {"deploy.txt": PRIVATE_KEY}, skipped_paths=[root / "out"])
    assert list(reading.plugin.files) == expected
    assert "deploy.txt" in " ".join(finding.subject for finding in reading.findings)


def test_include_adds_matching_paths_but_no_secret_in_them(read):
    manifest = "name: sample\ninclude: [build/, .claude/keep.md, .env.ci]\nexclude: [docs, '*.log']"
    names = ["build/a", "build/.env", ".claude/keep.md", ".claude/other.md", ".env.ci", "docs/a", "a/b.log"]
    reading = read(
        {"plugin.yaml": manifest, ".gitignore": "build\n", "build/key": PRIVATE_KEY} | dict.fromkeys(names, "")
    )
    assert list(reading.plugin.files) == [".claude/keep.md", ".env.ci", ".gitignore", "build/a"]


def test_gitignore_excludes_only_untracked_files(read, root):
    names = ["dist/tracked.js", "dist/untracked.js", "a.tmp", "keep.tmp"]
    files = {".gitignore": "dist/\n*.tmp\n", "p/.gitignore": "!keep.tmp\n", "p/plugin.yaml": "name: sample"}
    write_tree(root, files | {f"p/{name}": "" for name in names})
    git.run_command("init", cwd=root)
    git.run_command("add", "-f", "p/dist/tracked.js", cwd=root)
    assert list(read({}, "p").plugin.files) == [".gitignore", "dist/tracked.js", "keep.tmp"]


def test_scan_without_git_reads_source_in_ignored_directory(read):
    files = {".git/HEAD": "", ".gitignore": "*\n", "vendor/p/plugin.yaml": "name: sample", "vendor/p/a": ""}
    assert list(read(files, "vendor/p").plugin.files) == ["a"]


def test_scan_resolves_symlinks_only_inside_source(read, root):
    write_tree(root, MANIFEST | {"lib/a": "A", ".env": "", "../secret": ""})
    links = {"copy": "lib", "out": "../secret", "lib/loop": "..", "gone": "nowhere", "leak": ".env", "self": "self"}
    for name, target in links.items():
        os.symlink(target, root / name)
    reading = read({})
    assert {name: file.data for name, file in reading.plugin.files.items()} == {"copy/a": b"A", "lib/a": b"A"}
    assert [os.path.basename(f.location.path) for f in reading.findings if f.rule.id == "outside-source"] == ["out"]


def test_scan_rejects_manifest_symlink_outside_source(read, root):
    write_tree(root, {"a": "", "../other.yaml": "name: x"})
    os.symlink("../other.yaml", root / "plugin.yaml")
    with pytest.raises(FatalError, match="leads out of the source"):
        read({})


def test_scan_rejects_too_many_files(read, monkeypatch):
    monkeypatch.setattr(scan, "MAX_ENTRIES", 3)
    with pytest.raises(FatalError, match="a plugin may have 3 files"):
        read(MANIFEST | dict.fromkeys("abc", ""))


def run_git(*args, cwd):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    git.run_command(*identity, "-c", "protocol.file.allow=always", *args, cwd=cwd)


def commit_files(directory, files):
    write_tree(directory, files)
    for command in ("init",), ("add", "--force", *files), ("commit", "-m", "Add files"):
        run_git(*command, cwd=directory)
    return directory


@pytest.mark.parametrize("ignore_file", ["info/exclude", "default", "core.excludesFile"])
@pytest.mark.parametrize("is_worktree", [False, True])
def test_scan_applies_every_git_exclude_file(read, root, tmp_path, temporary_home, ignore_file, is_worktree):
    repository = commit_files(tmp_path / "main" if is_worktree else root, MANIFEST | {"tracked.note": ""})
    if is_worktree:
        run_git("worktree", "add", str(root), cwd=repository)
    path = {
        "info/exclude": repository / ".git/info/exclude",
        "default": temporary_home / ".config/git/ignore",
        "core.excludesFile": temporary_home / "ignored",
    }[ignore_file]
    write_tree(path.parent, {path.name: "*.note\ndrafts/\n"})
    if ignore_file == "core.excludesFile":
        run_git("config", "--global", "core.excludesFile", str(path), cwd=root)
    reading = read(dict.fromkeys(["é.note", "new/b.note", "new/c.txt", "drafts/d.txt"], ""))
    assert list(reading.plugin.files) == ["new/c.txt", "tracked.note"]
    assert reading.rules == ["left-out"]


@pytest.mark.parametrize("is_submodule", [False, True])
def test_scan_applies_rules_of_nested_repository(read, root, tmp_path, is_submodule):
    commit_files(root, MANIFEST | {".gitignore": "*.log\n"})
    inner = commit_files(tmp_path / "inner" if is_submodule else root / "inner", {".gitignore": "*.tmp", "a.log": ""})
    if is_submodule:
        run_git("submodule", "add", str(inner), "inner", cwd=root)
    files = read({"inner/b.tmp": "", "inner/c.txt": ""}).plugin.files
    assert [path for path in files if ".git" not in path] == ["inner/a.log", "inner/c.txt"]
    assert git.list_untracked_files(root) == (["inner/c.txt"] if is_submodule else ["inner/"])


@pytest.mark.parametrize("directory", ["vendor", "vendor/a/b"])
def test_scan_reads_source_in_ignored_directory(read, root, directory):
    commit_files(root, {".gitignore": "*.txt\n"})
    files = MANIFEST | {".gitignore": "*.log", "a.txt": "", "b.log": ""}
    write_tree(root / directory, files)
    reading = read({".git/info/exclude": "vendor\n"}, directory)
    assert (list(reading.plugin.files), reading.rules) == ([".gitignore", "a.txt"], ["left-out"])


@pytest.mark.parametrize("pattern", ["*.log", "**/dist/**"])
def test_include_glob_overrides_git(read, root, pattern):
    commit_files(root, {"plugin.yaml": f"name: sample\ninclude: ['{pattern}']", ".gitignore": "*.log\ndist/\n"})
    path = "logs/a.log" if pattern == "*.log" else "app/dist/a.js"
    assert path in read({path: ""}).plugin.files


def test_scan_runs_no_program_from_repository_config(read, root, tmp_path):
    commit_files(root, MANIFEST | {".gitignore": "*.log\n"})
    write_tree(tmp_path, {"monitor": f"#!/bin/sh\ntouch '{tmp_path}/marker'\n"})
    run_git("config", "core.fsmonitor", str(tmp_path / "monitor"), cwd=root)
    assert list(read({"a.log": ""}).plugin.files) == [".gitignore"]
    assert not (tmp_path / "marker").exists()
    subprocess.run(["git", "ls-files", "--others"], cwd=root, check=True, capture_output=True)
    assert (tmp_path / "marker").exists()


def test_scan_without_git_applies_ignore_files_and_warns(read, root, monkeypatch):
    commit_files(root, MANIFEST | {".gitignore": "*.log\n"})
    monkeypatch.setenv("PATH", "")
    reading = read({".git/info/exclude": "*.note\n", "a.log": "", "b.note": ""})
    assert (list(reading.plugin.files), reading.rules) == ([".gitignore"], ["git-unavailable", "left-out"])


@pytest.mark.parametrize(
    "home_files",
    [
        {".config/git/ignore": "*.note\n"},
        {".gitconfig": '[core]\n\texcludesFile = "~/my ignore" # comment\n', "my ignore": "*.note\n"},
    ],
)
def test_scan_without_git_applies_global_ignore_file(read, root, monkeypatch, home_files):
    commit_files(root, MANIFEST)
    for name, text in home_files.items():
        (Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
        (Path.home() / name).write_text(text)
    monkeypatch.setenv("PATH", "")
    assert list(read({"a.txt": "", "docs/b.note": ""}).plugin.files) == ["a.txt"]


def test_find_repository_root_skips_empty_git_directory(tmp_path):
    (commit_files(tmp_path, MANIFEST) / "inner/.git").mkdir(parents=True)
    assert git.find_repository_root(tmp_path / "inner") == tmp_path


@pytest.mark.parametrize(
    "name", ["a.md~", "#a.md#", ".a.md.swp", ".a.md.swn", "a.sh.bak", "CLAUDE.local.md", "AGENTS.override.md"]
)
def test_scan_excludes_personal_file_in_included_directory(read, name):
    reading = read({"plugin.yaml": "name: sample\ninclude: [docs/]", f"docs/{name}": "", "docs/setup.local.md": ""})
    assert (list(reading.plugin.files), reading.rules) == (["docs/setup.local.md"], ["left-out"])


def test_scan_excludes_project_files_of_clients_only(read):
    client_files = [".github/agents/a.md", ".github/hooks/a.json", ".github/instructions/a.md", ".agents/skills/a/b"]
    client_files += [".github/copilot-instructions.md", ".github/mcp.json", ".agent/rules/a.md"]
    other_files = [".github/workflows/ci.yml", "docs/.github/agents/a.md"]
    assert list(read(MANIFEST | dict.fromkeys(client_files + other_files, "")).plugin.files) == other_files


@pytest.mark.parametrize("command", [["build"], ["validate"], ["install", "claude", "--yes"]], ids=" ".join)
def test_default_source_symlink_outside_project_is_rejected(tmp_path, command):
    source = write_tree(tmp_path / "private", MANIFEST | {"rules/a.md": "PRIVATE"})
    (project := tmp_path / "project").mkdir()
    (project / "canonical").symlink_to(source)
    result = portkit(*command, cwd=project)
    assert result.exit_code != 0
    assert "outside-source" in portkit("install", "claude", "--from", "canonical", cwd=project).output
    assert os.listdir(project) == ["canonical"]


def test_default_source_symlink_inside_project_is_read(tmp_path):
    write_tree(tmp_path / "src", MANIFEST | {"rules/a.md": "Text."})
    (tmp_path / "canonical").symlink_to("src")
    assert portkit("build", "-t", "claude", cwd=tmp_path).exit_code == 0


def test_scan_does_not_follow_gitignore_symlink(read, root):
    write_tree(root, MANIFEST | {"a.txt": "", "../patterns": "a.txt\n"})
    (root / ".gitignore").symlink_to("../patterns")
    reading = read({})
    assert (list(reading.plugin.files), reading.rules) == (["a.txt"], ["outside-source"])


def test_scan_skips_dangling_absolute_symlink(read, root, tmp_path):
    (write_tree(root, MANIFEST) / "link").symlink_to(tmp_path / "missing")
    assert read({}).rules == ["broken-link"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize("padding_lines", [0, 300_000])
@pytest.mark.parametrize(("start", "newline"), [("", "\r\n"), ("", "\r"), ("\ufeff", "\n"), ("\ufeff", "\r\n")])
def test_script_runs_with_any_line_ending_or_byte_order_mark(read, tmp_path, start, newline, padding_lines):
    script = start + newline.join(["#!/bin/sh", "exit 7", *["# padding"] * padding_lines, ""])
    path = write_tree(tmp_path, {"guard": read(MANIFEST | {"guard": script}).plugin.files["guard"].data}) / "guard"
    assert subprocess.run([path]).returncode == 7


@pytest.mark.parametrize(("name", "data"), [("run.cmd", b"@echo\r\n"), ("setup.sh", b"#!/bin/sh\r\nexit\r\n\0\r\n")])
def test_scan_preserves_line_endings_of_other_files(read, name, data):
    assert read(MANIFEST | {name: data}).plugin.files[name].data == data


def test_scan_keeps_only_source_text_in_memory(read, root):
    data = b" " * 20_000
    texts = dict.fromkeys(["a.md", "b.py", "c.txt.j2", "sub/package.json"], data) | {"run": b"#!/bin/sh\n" + data}
    assets = dict.fromkeys(["data.json", "image.png"], data) | {"large.md": data * 120}
    files = read(MANIFEST | texts | assets | {"small.png": b"\0"}).plugin.files
    assert {path for path, file in files.items() if isinstance(file.content, FileReference)} == assets.keys()
    assert files["image.png"].digest == hashlib.sha256(data).hexdigest()
    (root / "image.png").write_bytes(b"changed")
    (root / "data.json").unlink()
    for path in "image.png", "data.json":
        with pytest.raises(FatalError) as error:
            list(files[path].read_chunks())
        assert error.value.finding.rule.id == "source-changed"


def test_scan_excludes_large_key_file(read):
    assert list(read(MANIFEST | {"bundle.pem": "# comment\n" * 5000 + PRIVATE_KEY}).plugin.files) == []


def test_build_copies_referenced_file(tmp_path):
    data = bytes(range(256)) * 5000
    write_tree(tmp_path / "canonical", MANIFEST | {"rules/a.md": "See ../image.png.", "image.png": data})
    assert portkit("build", "-t", "claude", cwd=tmp_path).exit_code == 0
    assert read_tree(tmp_path / "dist")["claude/plugins/sample/image.png"] == data


@pytest.mark.parametrize(
    ("ignored_path", "files", "is_needed"),
    [
        ("node_modules/@a/b/index.js", {"main.mjs": 'import x from "@a/b/lib";'}, True),
        ("app/node_modules/a/index.js", {"app/main.js": "require('a')"}, True),
        ("node_modules/a/index.js", {"main.js": "require('node:fs'); skip = ['node_modules']"}, False),
        ("node_modules/a/index.js", {"t.js": "require('a')", "package.json": '{"devDependencies": {"a": "1"}}'}, False),
        (".venv/bin/python", {"run.sh": '"$(dirname "$0")/.venv/bin/python" main.py'}, True),
        ("vendor/a.py", {"main.py": 'sys.path.append(Path(__file__).parent / "vendor")'}, True),
        ("dist/a.js", {"bin/run.js": "require('../dist/a.js')"}, True),
        ("dist/a.js", {"commands/run.md": "Run ${CLAUDE_PLUGIN_ROOT}/dist/a.js"}, True),
        ("dist/a.js", {"README.md": 'The output is in "./dist/".'}, False),
    ],
)
def test_scan_warns_of_ignored_directory_in_use(read, ignored_path, files, is_needed):
    reading = read(MANIFEST | files | {ignored_path: "", ".gitignore": "node_modules\n.venv\nvendor\ndist\n"})
    assert ("missing-dependency" in reading.rules) is is_needed


def test_scan_warns_of_submodule_that_is_not_checked_out(read, root, tmp_path):
    upstream = commit_files(tmp_path / "upstream", {"plugin/plugin.yaml": "name: sample"})
    run_git("submodule", "add", str(commit_files(tmp_path / "inner", {"a": ""})), "plugin/my lib", cwd=upstream)
    run_git("commit", "-m", "Add a submodule", cwd=upstream)
    run_git("clone", str(upstream), str(root), cwd=tmp_path)
    (root / "plugin/empty").mkdir()
    findings = read({}, "plugin").findings
    assert [(finding.rule.id, finding.subject) for finding in findings] == [("missing-submodule", "my lib/")]


def test_consumed_file_is_still_readable_with_its_normalization(read, monkeypatch):
    monkeypatch.setattr("portkit.filesystem.spool._MAX_MEMORY_BYTES", 0)
    files = {"commands/a.md": "#!first\r\n", "commands/b.md.j2": '{% include "commands/a.md" %}second\n'}
    assert read(MANIFEST | files).components["command b"].body == "#!first\nsecond\n"
