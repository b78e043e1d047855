"""portkit.yaml, the locks and `sync`."""

import json
import os
import shutil
import subprocess
import threading

import pytest
from ruamel.yaml import YAML

from install.helpers import create_plugin_files, git, take_snapshot
from portkit import api
from portkit.install.repositories import Repository
from support import REPOSITORY, read_tree, write_tree


def create_skill(name, body="Work."):
    return {f"skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: Handles {name}.\n---\n{body}\n"}


def publish_versions(directory, *versions, name="kit", object_format="sha1"):
    directory.mkdir(exist_ok=True)
    git("init", "--initial-branch=main", f"--object-format={object_format}", cwd=directory)
    for version in versions:
        manifest = json.dumps({"name": name, "version": version, "description": "A kit"})
        write_tree(directory, {"plugin.yaml": manifest, **create_skill("pdf", version), **create_skill("csv")})
        git("add", ".", cwd=directory)
        git("commit", "--allow-empty", "-m", version, cwd=directory)
        git("tag", "--force", "-a", "-m", version, f"v{version}", cwd=directory)
    return directory


def write_manifest(project, *entries, header="targets: [claude]\n"):
    write_tree(project, {"portkit.yaml": header + "plugins:\n" + "".join(f"  {entry}\n" for entry in entries)})


def read_lock(project, name="kit"):
    return json.loads((project / f".portkit/locks/{name}.json").read_text())


@pytest.fixture
def upstream(tmp_path):
    return publish_versions(tmp_path / "kit", "1.2.0", "1.10.0", "1.11.0-rc.1", "2.0.0")


@pytest.fixture
def synced(run, project, upstream):
    write_manifest(project, "kit: {source: ../kit, version: ^1.2.0}")
    run("sync", "--yes")


@pytest.fixture
def assert_rejected(run, project):
    def assert_rejected(expected, *arguments):
        before = take_snapshot(project)
        output = run(*(arguments or ("sync", "--yes")), status=1)
        assert expected in output
        assert take_snapshot(project) == before
        return output

    return assert_rejected


@pytest.mark.usefixtures("synced")
def test_lock_holds_highest_version_in_range_until_update(run, project, upstream):
    assert read_lock(project)["source"]["ref"] == "v1.10.0"
    publish_versions(upstream, "1.12.0")
    before = take_snapshot(project)
    run("sync")
    assert take_snapshot(project) == before
    output = run("update")
    assert "upstream changed skills/pdf/SKILL.md" in output
    assert "csv" not in output
    assert read_lock(project)["source"]["commit"] == git("rev-parse", "v1.12.0^{}", cwd=upstream)


@pytest.mark.usefixtures("synced")
def test_manifest_edit_moves_lock_unless_locked(run, project, assert_rejected):
    run("sync", "--locked", "--check")
    write_manifest(project, "kit: {source: ../kit, version: 1.2}")
    assert_rejected("error[lock-outdated]", "sync", "--locked")
    assert_rejected("update .claude/skills/pdf/SKILL.md", "sync", "--check")
    assert "installed-outdated" in run("status", status=1)
    run("sync")
    assert read_lock(project)["source"]["ref"] == "v1.2.0"
    write_manifest(project)
    run("sync")
    assert sorted(os.listdir(project)) == ["portkit.yaml", "src"]


@pytest.mark.usefixtures("synced")
def test_locked_sync_runs_no_git_and_offline_needs_the_cache(run, temporary_home, monkeypatch, assert_rejected):
    monkeypatch.setattr(subprocess, "run", None)
    run("sync", "--offline")
    run("sync", "--check")
    shutil.rmtree(temporary_home / ".cache")
    assert_rejected("portkit.yaml:3:9: error[offline]", "sync", "--offline")


@pytest.mark.usefixtures("synced")
def test_moved_tag_is_rejected_until_forced(run, project, upstream, temporary_home, assert_rejected):
    publish_versions(upstream, "1.10.0")
    assert_rejected("portkit.yaml:3:9: error[moved-tag]", "update", "--yes")
    shutil.rmtree(temporary_home / ".cache")
    assert_rejected("error[moved-tag]")
    run("update", "--force")
    assert read_lock(project)["source"]["commit"] == git("rev-parse", "HEAD", cwd=upstream)


@pytest.mark.usefixtures("synced")
@pytest.mark.parametrize("ref", ["v1.10.0", "v1.99.0"])
@pytest.mark.parametrize("has_digest", [False, True])
def test_lock_cannot_give_a_tag_another_cached_commit(run, project, assert_rejected, ref, has_digest):
    write_manifest(project, "kit: {source: ../kit, version: ^2.0.0}")
    run("sync", "--yes")
    lock = read_lock(project)
    lock["source"]["ref"], lock["range"] = ref, "^1.2.0"
    if not has_digest:
        del lock["digest"]
    write_manifest(project, "kit: {source: ../kit, version: ^1.2.0}")
    write_tree(project, {".portkit/locks/kit.json": json.dumps(lock)})
    assert_rejected("error[moved-tag]")
    assert_rejected("error[offline]", "sync", "--offline", "--yes")
    run("update", "--force", "--yes")
    assert read_lock(project)["source"]["ref"] == "v1.10.0"


def test_branch_named_like_a_version_stays_at_locked_commit(run, project, upstream, temporary_home):
    git("checkout", "-b", "3.0.0", cwd=upstream)
    write_manifest(project, "kit: {source: ../kit, ref: 3.0.0}")
    run("sync", "--yes")
    publish_versions(upstream, "3.0.1")
    shutil.rmtree(temporary_home / ".cache")
    run("sync", "--check")
    run("sync", "--check", "--offline")


@pytest.mark.usefixtures("synced")
def test_edited_cache_is_rejected(temporary_home, assert_rejected):
    (path,) = temporary_home.glob(".cache/portkit/git/**/pdf/SKILL.md")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert_rejected(".portkit/locks/kit.json:1:1: error[digest-mismatch]")


def test_replaced_archive_is_rejected_until_update(run, tmp_path, plugin_directory, assert_rejected):
    run("install", "claude", "--from", shutil.make_archive(tmp_path / "a", "zip", plugin_directory), "--yes")
    shutil.make_archive(tmp_path / "a", "zip", write_tree(plugin_directory, create_skill("new")))
    assert_rejected("error[digest-mismatch]")
    run("update", "--yes")
    run("sync", "--check")


@pytest.mark.usefixtures("synced")
def test_lock_cannot_redirect_a_source(run, project, tmp_path):
    other = publish_versions(tmp_path / "other", "1.99.0")
    lock = read_lock(project)
    lock["source"] |= {"location": "../other", "ref": "v1.99.0", "commit": git("rev-parse", "HEAD", cwd=other)}
    write_tree(project, {".portkit/locks/kit.json": json.dumps(lock)})
    run("sync", "--yes")
    assert read_lock(project)["source"]["ref"] == "v1.10.0"


@pytest.mark.parametrize(("object_format", "default"), [("sha256", "sha1"), ("sha1", "sha256")])
def test_either_object_format_is_fetched(run, project, tmp_path, monkeypatch, object_format, default):
    upstream = publish_versions(tmp_path / "kit", "1.0.0", object_format=object_format)
    monkeypatch.setenv("GIT_DEFAULT_HASH", default)
    run("install", "codex", "--from", f"{upstream.as_uri()}#^1", "--yes")
    assert read_lock(project)["source"]["commit"] == git("rev-parse", "HEAD", cwd=upstream)


def test_repositories_are_fetched_in_parallel(run, project, tmp_path, monkeypatch):
    barrier, check_out = threading.Barrier(2, timeout=20), Repository.check_out
    monkeypatch.setattr(Repository, "check_out", lambda *arguments: (barrier.wait(), check_out(*arguments))[1])
    for name in ("ash", "elm"):
        publish_versions(tmp_path / name, "1.0.0", name=name)
    write_manifest(project, "ash: {source: git+../ash}", "elm: {source: ../elm, ref: main}")
    assert run("sync", "--yes").count("Fetching") == 2


@pytest.mark.usefixtures("upstream")
@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("kit: {source: ../kit, verison: ^1}", "3:25: error[invalid-project-manifest] unknown key `verison`"),
        ("kit: {source: ../kit, targets: [cladue]}", "3:35: error[invalid-project-manifest]"),
        ("kit: {source: ../kit, targets: []}", "3:25: error[invalid-project-manifest]"),
        ("kit: {source: ../kit, version: latest}", "3:25: error[invalid-project-manifest]"),
        ("kit: {source: ../kit, version: ^1, ref: main}", "3:25: error[invalid-project-manifest]"),
        ("kit: {source: ../kit, version: ^3}", "3:25: error[unsatisfied-range]"),
        ("kit: {source: ../kit, ref: absent}", "3:9: error[git-failed]"),
        ("kit: {source: ../absent}", "3:9: error[source-unreachable]"),
        ("kit: {source: ../kit, only: [skills/pfd]}", "3:32: error[only-unknown]"),
        ("kit: {source: ../kit, set: {tone: warm}}", "3:31: error[undeclared-name]"),
        ("kit: {source: ../kit, with: [extras]}", "3:25: error[undeclared-name]"),
        ("kti: {source: ../kit}", "3:3: error[unknown-plugin]"),
        ("../kit: {source: ../kit}", "3:3: error[invalid-project-manifest]"),
        ("kit: ../kit", "3:3: error[invalid-project-manifest]"),
        ("kit: {source: ../kit}\n<<<<<<< HEAD", "4:1: error[invalid-project-manifest]"),
    ],
)
def test_bad_manifest_is_reported_at_its_line(project, assert_rejected, entry, expected):
    write_manifest(project, entry)
    assert_rejected(f"portkit.yaml:{expected}")


@pytest.mark.usefixtures("synced")
@pytest.mark.parametrize("text", ["", "# The plugins\ntargets: [claude]\n"])
def test_truncated_manifest_uninstalls_nothing(project, assert_rejected, text):
    write_tree(project, {"portkit.yaml": text})
    assert_rejected("portkit.yaml:1:1: error[invalid-project-manifest]")


@pytest.mark.usefixtures("synced")
def test_lock_of_newer_format_is_rejected(project, assert_rejected):
    write_tree(project, {".portkit/locks/kit.json": '{\n"format": 3}'})
    assert "upgrade portkit" in assert_rejected(".portkit/locks/kit.json:2:1: error[receipt]")


def test_only_selects_components(run, project, plugin_directory):
    run("install", "claude", "--from", plugin_directory, "--only", "skills/tidy")
    assert [name for name in read_tree(project) if name.startswith(".claude")] == [".claude/skills/tidy/SKILL.md"]
    run("install", "--only", "agents")
    assert "only: [skills/tidy, agents]" in (project / "portkit.yaml").read_text()
    assert sorted(os.listdir(project / ".claude")) == ["agents", "skills"]


def test_strict_install_rejects_a_warning(run, project, assert_rejected):
    write_tree(
        project / "canonical",
        {"plugin.yaml": "name: kit\n", "agents/a.md": "---\ndescription: A\ntools: Read, Raed\n---\nA.\n"},
    )
    assert_rejected("warning[", "install", "claude", "--strict")
    run("install", "claude")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "# top\ntargets: [claude]  # clients\nplugins:\n  # ours\n  team: {source: './canonical'}  # local\n# end\n",
        "\ufefftargets:\n- claude  # a\n\nplugins:\n    team:\n      # b\n      source: ./canonical\n\ncommit: true\n",
        "targets: [claude]\nplugins: {}  # none yet\n",
    ],
)
def test_install_and_uninstall_preserve_manifest_text(run, project, plugin_directory, text, newline):
    original = text.replace("\n", newline).encode()
    write_tree(project, {"portkit.yaml": original, "canonical/plugin.yaml": "name: team", "canonical/rules/a.md": "A."})
    run("sync")
    run("install", "claude", "--from", plugin_directory, "--yes")
    run("install", "codex", "--yes")
    run("sync", "--check")
    run("uninstall", "codex")
    run("uninstall", "--plugin", "sample")
    assert (project / "portkit.yaml").read_bytes() == original
    run("uninstall")
    assert (project / "portkit.yaml").exists()
    run("sync", "--check")


def test_clone_gets_no_consent_from_manifest_or_lock(run, project, plugin_directory, tmp_path):
    run("install", "claude", "--from", plugin_directory, "--yes")
    clone = shutil.copytree(project, tmp_path / "clone")
    run("sync", "--locked", cwd=clone)
    for path in (".claude", ".portkit/plugins"):
        shutil.rmtree(clone / path)
    assert "error[consent]" in run("sync", cwd=clone, status=1)
    shutil.rmtree(clone / ".portkit/receipts")
    assert "scout" not in run("sync", "--dry-run", cwd=clone, status=1)
    assert not (clone / ".claude").exists()


def test_uncommitted_install_is_recreated_in_clone(run, project, tmp_path):
    git("init", cwd=write_tree(project, {f"canonical/{name}": text for name, text in create_plugin_files().items()}))
    write_manifest(project, "sample: {source: ./canonical}", header="targets: [claude, codex]\ncommit: false\n")
    run("sync", "--yes")
    git("add", ".", cwd=project)
    git("commit", "-m", "sync", cwd=project)
    tracked = {name for name in git("ls-files", cwd=project).split("\n") if not name.startswith(("canonical", "src"))}
    assert tracked == {".gitignore", ".portkit/locks/sample.json", "portkit.yaml"}
    git("clone", project, clone := tmp_path / "clone", cwd=tmp_path)
    run("sync", "--locked", "--yes", cwd=clone)
    assert git("status", "--porcelain", cwd=clone) == ""
    assert {name for name, _ in read_tree(clone).items() ^ read_tree(project).items()} <= {
        ".portkit/receipts/sample.json"
    }


def test_clone_with_crlf_line_endings_has_no_drift(run, project, upstream, tmp_path):
    git("init", cwd=project)
    write_manifest(project, "kit: {source: ../kit, version: ^1}", "team: {source: ./canonical}")
    write_tree(project / "canonical", create_plugin_files("team"))
    run("sync", "--yes")
    git("add", ".", cwd=project)
    git("commit", "-m", "sync", cwd=project)
    git("clone", "--config", "core.autocrlf=true", project, clone := tmp_path / "clone", cwd=tmp_path)
    assert b"\r\n" in (clone / ".portkit/locks/kit.json").read_bytes()
    run("sync", "--check", "--locked", cwd=clone)


def write_marketplace(directory, **dependencies):
    for name, needed in dependencies.items():
        manifest = json.dumps({"name": name, "version": "1.0.0", "dependencies": needed})
        write_tree(directory / name, {"plugin.yaml": manifest, **create_skill(name)})
    entries = [{"name": name, "source": f"./{name}"} for name in dependencies]
    index = json.dumps({"name": "market", "owner": {"name": "team"}, "plugins": entries})
    return write_tree(directory, {"marketplace.yaml": index})


def test_dependencies_are_locked_and_leave_with_their_last_dependent(run, project, tmp_path, assert_rejected):
    market = write_marketplace(
        tmp_path / "market", app=["lib"], web=["core"], lib=[{"name": "core", "version": "^1"}], core=[]
    )
    git("init", cwd=market)
    git("add", ".", cwd=market)
    git("commit", "-m", "first", cwd=market)
    write_manifest(project, "app: {source: git+../market}", "web: {source: git+../market, targets: [cursor]}")
    run("sync", "--yes")
    assert read_lock(project, "core")["source"]["commit"] == git("rev-parse", "HEAD", cwd=market)
    assert "core 1.0.0 (project) for claude, cursor" in run("status")
    run("sync", "--check", "--offline")
    assert_rejected("error[required-plugin]", "uninstall", "--plugin", "lib")
    run("uninstall", "--plugin", "app")
    assert sorted(os.listdir(project / ".portkit/locks")) == ["core.json", "web.json"]
    assert "core 1.0.0 (project) for cursor" in run("status")
    run("uninstall", "--plugin", "web")
    assert sorted(os.listdir(project)) == ["portkit.yaml", "src"]


@pytest.mark.parametrize(
    ("needed", "expected"),
    [(["app"], "app -> lib -> app"), ([{"name": "core", "version": "^2"}], "error[unsatisfied-range]")],
)
def test_unresolvable_dependency_is_rejected(project, assert_rejected, needed, expected):
    write_marketplace(project / "market", app=["lib"], lib=needed, core=[])
    write_manifest(project, "app: {source: ./market}")
    assert "/plugin.yaml:1:" in assert_rejected(expected)


def test_further_plugin_of_marketplace_comes_from_locked_commit(run, project, tmp_path):
    market = publish_versions(write_marketplace(tmp_path / "market", app=[], lib=[]))
    git("add", ".", cwd=market)
    git("commit", "-m", "first", cwd=market)
    run("install", "claude", "--from", market.as_uri(), "--plugin", "app")
    git("commit", "--allow-empty", "-m", "second", cwd=market)
    run("install", "claude", "--plugin", "lib")
    assert read_lock(project, "lib")["source"] == read_lock(project, "app")["source"]


def test_uninstall_of_target_leaves_git_source_in_sync(run, upstream):
    run("install", "codex", "cursor", "--from", upstream.as_uri())
    run("uninstall", "cursor")
    run("sync", "--check")


@pytest.mark.parametrize("needed", ["absent", "lib@elsewhere"])
def test_missing_dependency_is_rejected_unless_omitted(run, project, assert_rejected, needed):
    write_marketplace(project / "market", app=[needed], lib=[])
    arguments = "install", "claude", "--from", "market", "--plugin", "app"
    assert_rejected("app/plugin.yaml:1:54: error[unmet-dependency]", *arguments)
    run(*arguments, "--without", needed.partition("@")[0])
    run("sync", "--check")
    assert os.listdir(project / ".portkit/locks") == ["app.json"]


@pytest.fixture
def release_library(tmp_path):
    """A marketplace whose plugins need different ranges of `lib`, of which the last commit has 2.0.0."""
    ranges = {"app": "^1", "web": "~1.0.0 || ^3", "cli": "^2", "any": ""}
    dependencies = {name: [{"name": "lib", "version": each} if each else "lib"] for name, each in ranges.items()}
    git("init", cwd=(market := write_marketplace(tmp_path / "market", lib=[], **dependencies)))

    def release_library(version):
        write_tree(market, {"lib/plugin.yaml": f"name: lib\nversion: {version}\n"})
        git("add", ".", cwd=market)
        git("commit", "-m", version, cwd=market)
        git("tag", f"lib--v{version}", cwd=market)

    for version in ("1.0.0", "1.1.0", "2.0.0"):
        release_library(version)
    return release_library


def test_dependency_is_locked_to_highest_tag_in_every_range(run, project, release_library, assert_rejected):
    def install_plugin(name):
        run("install", "claude", "--from", "../market#HEAD", "--plugin", name)
        run("sync", "--check", "--offline")
        return read_lock(project, "lib")["source"]["ref"]

    assert install_plugin("app") == "lib--v1.1.0"
    release_library("1.2.0")
    assert install_plugin("any") == "lib--v1.1.0"
    run("update", "--plugin", "lib")
    assert "lib 1.2.0" in run("status")
    assert install_plugin("web") == "lib--v1.0.0"
    assert_rejected("error[unsatisfied-range]", "install", "claude", "--plugin", "cli")


@pytest.mark.usefixtures("release_library")
def test_entry_of_dependency_must_stay_in_range(run, project, assert_rejected):
    write_manifest(project, "app: {source: git+../market}", "lib: {source: ../market, version: ^1}")
    run("sync", "--yes")
    assert_rejected(
        "portkit.yaml:3:3: error[unsatisfied-range]", "install", "--from", "../market#^2", "--plugin", "lib"
    )


@pytest.mark.parametrize("is_edit", [False, True], ids=["install", "sync"])
def test_later_plugin_renames_no_locked_component(run, project, tmp_path, is_edit):
    run("install", "claude", "cursor", "--from", write_tree(tmp_path / "elm", create_plugin_files("elm")), "--yes")
    lock, source = read_lock(project, "elm"), write_tree(project / "canonical", create_plugin_files("ash"))
    if is_edit:
        entries = "ash: {source: ./canonical}", "elm: {source: ../elm}"
        write_manifest(project, *entries, header="targets: [claude, cursor]\n")
    run(*(["sync"] if is_edit else ["install", "claude", "cursor", "--from", source]), "--yes")
    run("sync", "--check")
    assert read_lock(project, "elm") == lock
    assert sorted(os.listdir(project / ".claude/agents")) == ["ash-scout.md", "scout.md"]


@pytest.mark.parametrize(("first", "second", "is_renamed"), [("gemini", "codex", False), ("claude", "cursor", True)])
def test_names_collide_only_if_a_client_loads_both(run, project, tmp_path, first, second, is_renamed):
    for name, target in (("ash", first), ("elm", second)):
        run("install", target, "--from", write_tree(tmp_path / name, create_plugin_files(name)), "--yes")
    assert ("agent elm-scout" in read_lock(project, "elm")["assigned_names"]) == is_renamed


@pytest.mark.parametrize(
    ("name", "text", "origin"),
    [
        (".codex/agents/scout.toml", "Look,", "agents/scout.md"),
        (".codex/skills/tidy/SKILL.md", "Tidy as", "skills/tidy/SKILL.md"),
        (".portkit/plugins/sample/scripts/guard.sh", "exit", "scripts/guard.sh"),
        ("AGENTS.md", "Follow", "rules/sample.md"),
        (".codex/config.toml", "python3", "mcp.yaml"),
    ],
)
def test_edit_of_generated_file_names_its_source(run, project, assert_rejected, name, text, origin):
    write_tree(project / "canonical", create_plugin_files())
    run("install", "codex", "--yes")
    (project / name).write_text((project / name).read_text().replace(text, "edited"))
    assert f"make the edit in canonical/{origin}," in assert_rejected("error[conflict]")


def test_api_syncs_only_with_consent(project, plugin_directory):
    write_manifest(project, "sample: {source: ../sample}")
    denied = api.sync(project)
    assert [finding.rule.id for finding in denied.report.findings] == ["consent"]
    assert (".claude/agents/scout.md", "create") in api.sync(project, dry_run=True, yes=True).changes
    assert not (project / ".claude").exists()
    assert api.sync(project, yes=True).is_written
    assert api.sync(project, locked=True).changes == []


def test_pre_commit_hook_fails_on_drift(run, project):
    (hook,) = (hook for hook in YAML().load(REPOSITORY / ".pre-commit-hooks.yaml") if "sync" in hook["id"])
    write_tree(project / "canonical", create_plugin_files())
    run("install", "claude")
    run(*hook["entry"].split()[1:])
    write_tree(project / "canonical", create_skill("new"))
    run(*hook["entry"].split()[1:], status=1)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_documented_workflow_passes_actionlint():
    workflow = (REPOSITORY / "docs/teams.md").read_text().rpartition("```yaml\n")[2].partition("```")[0]
    assert "portkit sync --check" in workflow
    linted = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout
