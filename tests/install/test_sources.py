import io
import json
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from install.helpers import create_plugin_files, git
from portkit.adapters import InstallMethod
from portkit.findings import FatalError
from portkit.git import GitTimeout
from portkit.git import run_command as run_git
from portkit.install.archives import unpack_archive
from portkit.install.root import InstallRoot
from portkit.install.sources import SourceSpec, parse_source_spec
from support import read_tree, write_tree


def read_record(project):
    return json.loads((project / ".portkit/receipts/sample.json").read_text())["plugin"]


def commit_version(directory, version):
    write_tree(directory, create_plugin_files(version=version))
    git("init", "--initial-branch=main", cwd=directory)
    git("add", ".", cwd=directory)
    git("commit", "-m", version, cwd=directory)
    git("tag", "-a", "-m", version, f"v{version}", cwd=directory)
    return git("rev-parse", "HEAD", cwd=directory)


def create_tar(path, *members):
    with tarfile.open(path, "w:gz") as archive:
        for name, link in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = (tarfile.SYMTYPE, link) if link else (tarfile.REGTYPE, "")
            archive.addfile(member, io.BytesIO())
    return path


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        ("owner/repo#v1", SourceSpec("git", "https://github.com/owner/repo.git", "v1")),
        ("git@example.com:a/b.git", SourceSpec("git", "git@example.com:a/b.git")),
        ("git+https://me:token@example.com/a?key=1#x/y", SourceSpec("git", "https://example.com/a", "x/y")),
    ],
)
def test_parse_source_removes_credentials(project, text, origin):
    assert parse_source_spec(text, InstallRoot(InstallMethod.PROJECT, project, project)).remove_credentials() == origin


@pytest.mark.parametrize("text", ["nowhere", "src/typo", "src/main.py", "ext::sh -c x", "--upload-pack=x", "a/b.zip"])
def test_install_rejects_invalid_source(run, text):
    assert "--from takes a directory" in run("install", "cursor", f"--from={text}", status=1)


def test_receipt_records_source_relative_to_home(run, project, temporary_home):
    run("install", "cursor", "--from", write_tree(temporary_home / "code/sample", create_plugin_files()), "--yes")
    assert read_record(project)["source"] == {"kind": "folder", "location": "~/code/sample"}
    run("update", "--check")


@pytest.mark.parametrize("ref", ["#v1.0.0", "#{full}", "#{short}"])
def test_install_checks_out_ref(run, project, plugin_directory, ref):
    first = commit_version(plugin_directory, "1.0.0")
    commit_version(plugin_directory, "2.0.0")
    run("install", "cursor", "--from", plugin_directory.as_uri() + ref.format(full=first, short=first[:8]), "--yes")
    assert (read_record(project)["version"], read_record(project)["source"]["commit"]) == ("1.0.0", first)
    run("update", "--check")


@pytest.mark.parametrize("ref", ["absent", "abcdef12", "--upload-pack=x"])
def test_install_with_invalid_ref_writes_nothing(run, project, plugin_directory, ref):
    commit_version(plugin_directory, "1.0.0")
    assert ref in run("install", "cursor", "--from", f"{plugin_directory.as_uri()}#{ref}", "--yes", status=1)
    assert os.listdir(project) == ["src"]


def test_clone_installs_recorded_commit_until_update(run, tmp_path, project, plugin_directory, temporary_home):
    url = "https://me:token@example.invalid/sample"
    rewrites = [f"insteadOf = {address}\n" for address in (url, url.replace("me:token@", ""))]
    write_tree(temporary_home, {".gitconfig": f'[url "{plugin_directory.as_uri()}"]\n' + "".join(rewrites)})
    commit_version(plugin_directory, "1.0.0")
    assert "token" not in run("install", "cursor", "--from", url, "--yes") + json.dumps(read_record(project))
    commit_version(plugin_directory, "2.0.0")

    clone = write_tree(
        tmp_path / "clone",
        {
            name: (project / name).read_bytes()
            for name in ("portkit.yaml", ".portkit/locks/sample.json", ".portkit/receipts/sample.json")
        },
    )
    run("install", "cursor", cwd=clone, status=1)
    run("install", "cursor", "--yes", cwd=clone)
    differences = read_tree(clone).items() ^ read_tree(project).items()
    assert {name for name, _ in differences} == {"src/main.py", ".portkit/approved-sources"}

    assert "it was version 1.0.0" in run("update", "--check", status=1)
    run("update", "--yes")
    assert read_record(project)["version"] == "2.0.0"


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_archive_installs_same_files_as_directory(run, tmp_path, project, plugin_directory, kind, wrapped):
    archive = shutil.make_archive(
        tmp_path / "release", kind, *((tmp_path, "sample") if wrapped else (plugin_directory,))
    )
    run("install", "cursor", "--from", archive, "--yes")
    assert os.access(project / ".portkit/plugins/sample/scripts/guard.sh", os.X_OK)
    assert "is up to date" in run("install", "cursor", "--from", plugin_directory, "--yes")


@pytest.mark.parametrize(
    "members",
    [
        [("../out", "")],
        [("/out", "")],
        [("..\\out", "")],
        [("C:out", "")],
        [("a", "/etc")],
        [("a", ".."), ("a/out", "")],
    ],
)
def test_install_rejects_archive_path_traversal(run, tmp_path, members):
    assert "error[archive]" in run("install", "cursor", "--from", create_tar(tmp_path / "a.tgz", *members), status=1)


def test_install_rejects_corrupt_or_oversized_archive(run, tmp_path, monkeypatch):
    assert "cannot be unpacked" in run(
        "install", "cursor", "--from", write_tree(tmp_path, {"a.zip": "x"}) / "a.zip", status=1
    )
    monkeypatch.setattr("portkit.install.archives.MAX_BYTES", 1 << 20)
    with zipfile.ZipFile(tmp_path / "b.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big", bytes(2 << 20))
    assert "more than 1 MiB" in run("install", "cursor", "--from", tmp_path / "b.zip", status=1)


@pytest.fixture
def marketplace(tmp_path):
    entries = [{"name": name, "source": f"./{name}"} for name in ("sample", "other", "broken")]
    entries.append({"name": "packed", "source": {"source": "npm", "package": "packed"}})
    for name, path in (("remote", "deep/remote"), ("escaping", "../..")):
        entries.append(
            {"name": name, "source": {"source": "git-subdir", "url": "https://example.invalid/remote", "path": path}}
        )
    for name in ("sample", "other", "broken"):
        write_tree(tmp_path / "marketplace" / name, create_plugin_files(name))
    index = json.dumps({"name": "marketplace", "owner": {"name": "x"}, "plugins": entries})
    return write_tree(tmp_path / "marketplace", {"marketplace.yaml": index, "broken/hooks.yaml": "{"})


def test_marketplace_requires_plugin_option(run, project, marketplace):
    assert "pick with --plugin" in run("install", "cursor", "--from", marketplace, "--yes", status=2)
    assert "neither here nor" in run("install", "cursor", "--from", marketplace, "--plugin", "packed", status=1)
    assert "hooks.yaml" in run("install", "cursor", "--from", marketplace, "--plugin", "broken", "--yes", status=1)
    run("install", "cursor", "--from", marketplace, "--plugin", "sample", "--plugin", "other", "--yes")
    assert sorted(os.listdir(project / ".cursor/agents")) == ["other-scout.md", "scout.md"]
    run("update", "--check")


def test_install_defaults_to_recorded_marketplace(run, project, marketplace):
    write_tree(project, {"CLAUDE.md": "Mine.\n"})
    run("install", "cursor", "--from", marketplace, "--plugin", "sample", "--yes")
    assert "other 1.0.0 is installed" in run("install", "cursor", "--plugin", "other", "--yes")


def test_install_fetches_repository_of_marketplace_entry(run, tmp_path, project, marketplace, temporary_home):
    write_tree(tmp_path / "remote/deep/remote", create_plugin_files("remote"))
    commit_version(tmp_path / "remote", "1.0.0")
    write_tree(temporary_home, {".gitconfig": f'[url "{tmp_path.as_uri()}"]\ninsteadOf = https://example.invalid\n'})
    assert "does not have" in run("install", "cursor", "--from", marketplace, "--plugin", "escaping", status=1)
    assert "from https://example.invalid/remote (deep/remote)" in run(
        "install", "cursor", "--from", marketplace, "--plugin", "remote", "-y"
    )
    assert os.listdir(project / ".portkit/plugins") == ["remote"]
    run("update", "--check")


def test_install_prompts_for_plugin_in_terminal(run, project, marketplace, terminal):
    assert "did you mean 'sample'" in run("install", "cursor", "--from", marketplace, input="sampel\nsample\ny\n")
    assert os.listdir(project / ".portkit/plugins") == ["sample"]


def create_archive(path, members):
    """`members` maps a name to its content and mode. A zip member with mode 0 is written as on Windows."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, (data, mode) in members.items():
                info = zipfile.ZipInfo(name)
                info.create_system, info.external_attr = (3, mode << 16) if mode else (0, 0x20)
                archive.writestr(info, data)
    else:
        with tarfile.open(path, "w:gz") as archive:
            for name, (data, mode) in members.items():
                info = tarfile.TarInfo(name)
                info.size, info.mode = len(data), mode
                archive.addfile(info, io.BytesIO(data))
    return path


def unpack_members(path, members):
    (directory := path.parent / "unpacked").mkdir()
    return unpack_archive(str(create_archive(path, members)), directory)


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
@pytest.mark.parametrize("mode", [0, 0o666, 0o644])
def test_unpack_infers_executable_bit_without_unix_modes(tmp_path, name, mode):
    programs = {"script": b"#!/bin/sh\n", "bom": b"\xef\xbb\xbf#!/bin/sh\r\n", "native": b"\x7fELF\2"}
    files = programs | {"notes.txt": b"text", "lib.rs": b"#![no_std]\n"}
    directory = unpack_members(tmp_path / name, {path: (data, mode) for path, data in files.items()})
    assert {path.name for path in directory.iterdir() if path.stat().st_mode & 0o100} == programs.keys()


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_unpack_preserves_unix_modes_and_large_content(tmp_path, name):
    data = bytes(range(256)) * 10_000
    directory = unpack_members(tmp_path / name, {"program": (data, 0o755), "library": (b"#!/bin/sh\n", 0o644)})
    assert [path.name for path in directory.iterdir() if path.stat().st_mode & 0o100] == ["program"]
    assert (directory / "program").read_bytes() == data


@pytest.mark.parametrize(("name", "encoding"), [("日本語.md", "utf-8"), ("résumé.md", "utf-8"), ("résumé.md", "cp437")])
def test_unpack_decodes_zip_name_without_utf8_flag(tmp_path, name, encoding):
    placeholder = "x" * len(name.encode(encoding))
    archive = create_archive(tmp_path / "a.zip", {placeholder: (b"", 0o644)})
    archive.write_bytes(archive.read_bytes().replace(placeholder.encode(), name.encode(encoding)))
    (tmp_path / "unpacked").mkdir()
    assert os.listdir(unpack_archive(str(archive), tmp_path / "unpacked")) == [name]


@pytest.mark.parametrize("kind", ["zip", "gztar", "git"])
def test_gitignore_excludes_nothing_from_archive_or_commit(run, tmp_path, project, plugin_directory, kind):
    git(
        "init",
        cwd=write_tree(
            plugin_directory, {".gitignore": "data/\n", "data/table.csv": "1", "rules/data.md": "Read data/table.csv."}
        ),
    )
    git("add", "--force", "data", cwd=plugin_directory)
    commit_version(plugin_directory, "1.0.0")
    (plugin_directory / ".git/index").unlink()  # The repository in an archive must not matter.
    run(
        "install",
        "cursor",
        "--from",
        plugin_directory.as_uri() if kind == "git" else shutil.make_archive(plugin_directory, kind, plugin_directory),
        "--yes",
    )
    assert (project / ".portkit/plugins/sample/data/table.csv").read_text() == "1"


def test_install_skips_dangling_absolute_symlink_in_archive(run, tmp_path, plugin_directory):
    (plugin_directory / "link").symlink_to(tmp_path / "missing")
    assert "broken-link" in run(
        "install", "cursor", "--from", shutil.make_archive(plugin_directory, "gztar", plugin_directory), "--yes"
    )


@pytest.mark.parametrize("is_archive", [False, True])
def test_install_warns_of_submodule(run, tmp_path, plugin_directory, is_archive):
    commit_version(tmp_path / "inner", "1.0.0")
    commit_version(plugin_directory, "1.0.0")
    git("-c", "protocol.file.allow=always", "submodule", "add", "../inner", "vendor/inner", cwd=plugin_directory)
    commit_version(plugin_directory, "2.0.0")
    subprocess.run(["git", "archive", "-o", tmp_path / "sample.zip", "HEAD"], cwd=plugin_directory, check=True)
    source = tmp_path / "sample.zip" if is_archive else plugin_directory.as_uri()
    assert "missing-submodule" in run("install", "cursor", "--from", source, "--yes")


@pytest.mark.parametrize("symlink", ["vendor", "vendor/sample"])
def test_update_rejects_recorded_source_replaced_by_external_symlink(run, tmp_path, project, symlink):
    run("install", "cursor", "--from", write_tree(project / "vendor/sample", create_plugin_files()), "--yes")
    (project / symlink).rename(tmp_path / "outside")
    (project / symlink).symlink_to(tmp_path / "outside")
    write_tree(project / "vendor/sample", {"private.txt": "private"})
    assert "outside-source" in run("update", "--yes", status=1)
    assert not (project / ".portkit/plugins/sample/private.txt").exists()


def test_parse_source_rejects_token_in_url_path(project):
    token = "ghp_" + "k3Jd9Qx7Lm" * 3 + "Z4p8Wq"
    with pytest.raises(FatalError) as error:
        parse_source_spec(
            f"https://example.invalid/{token}/a.git", InstallRoot(InstallMethod.PROJECT, project, project)
        )
    assert token not in str(error.value)


def test_git_timeout_raises_distinct_exception(tmp_path, monkeypatch):
    write_tree(tmp_path, {"git": "#!/bin/sh\nexec sleep 60\n"})
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(GitTimeout):
        run_git("fetch", cwd=tmp_path, timeout=0.05)
