"""A run that writes stores the output and the dependencies of its repeat."""

import marshal
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from cache.helpers import (
    BUILD,
    INSTALL,
    SKILL,
    SOURCE_FILES,
    SYNC,
    compare_with_uncached_run,
    edit_keeping_size_and_mtime,
    requires_replay,
    run_portkit,
)
from portkit.cache.dependencies import ABSENT
from support import REPOSITORY, write_tree

pytestmark = requires_replay

BUILT_FILE = "dist/claude/plugins/demo/agents/critic.md"


def list_run_entries(entry_directory):
    """Return the path and the dependencies of each entry that is a run."""
    values = {path: marshal.loads(path.read_bytes().partition(b"\n")[2]) for path in entry_directory.iterdir()}
    return [(path, value["dependencies"]) for path, value in values.items() if "dependencies" in value]


@pytest.mark.parametrize("command", [BUILD, "build --format=json", "build", INSTALL, f"{INSTALL} --verbose", SYNC])
def test_first_repeat_is_replayed(project, command):
    (project / ".gitignore").write_text(".codex/\n")  # Only a run that writes reports an ignored file.
    run_portkit(project, command)
    assert compare_with_uncached_run(project, command)
    edit_keeping_size_and_mtime(project / SKILL)
    (project / "canonical/agents/critic.md").unlink()
    assert not compare_with_uncached_run(project, command)
    assert compare_with_uncached_run(project, command)


@pytest.mark.parametrize("command", [BUILD, INSTALL, SYNC, "install cursor gemini --from=../other --yes"])
def test_stored_dependencies_imply_those_of_a_real_repeat(project, command, entry_directory, temporary_home):
    write_tree(project, {".claude/skills/own/SKILL.md": "Own.\n", ".cursor/mcp.json": "{}", "AGENTS.md": "Own.\n"})
    manifest = shutil.copytree(project / "canonical", project.parent / "other") / "plugin.yaml"
    manifest.write_text(manifest.read_text().replace("demo", "other"))
    run_portkit(project, command)
    ((entry, (statuses, listings, entry_counts, queries)),) = list_run_entries(entry_directory)
    entry.unlink()
    run_portkit(project, command)
    ((_, (real_statuses, real_listings, _, real_queries)),) = list_run_entries(entry_directory)
    listed_paths = listings.keys() | entry_counts.keys()

    def is_implied(path, status):
        if path in statuses:
            return statuses[path] == status
        parent = os.path.dirname(path)
        return path in entry_counts or (status == ABSENT and (parent in listed_paths or is_implied(parent, ABSENT)))

    prefixes = str(project.parent), str(temporary_home)  # The others are modules and their data.
    missing = [
        path for path, status in real_statuses.items() if path.startswith(prefixes) and not is_implied(path, status)
    ]
    missing += [path for path in real_listings.keys() - listed_paths if path.startswith(prefixes)]
    assert not missing
    assert real_queries.keys() <= queries.keys()


def test_build_of_working_directory_is_replayed(project):
    command = "build . --target=claude"
    shutil.rmtree(project / ".git")
    run_portkit(project / "canonical", command)
    assert compare_with_uncached_run(project / "canonical", command)


def test_install_that_changes_a_condition_is_not_replayed(project):
    rule = "---\nwhen: {file: .claude/agents}\n---\nUse the agents.\n"
    write_tree(project, {"canonical/rules/agents.md": rule})
    assert run_portkit(project, INSTALL)[0][0] == 0
    assert not (project / ".claude/rules/agents.md").exists()
    assert not compare_with_uncached_run(project, INSTALL)


@pytest.mark.parametrize(
    "files",
    [
        {
            "canonical/plugin.yaml": SOURCE_FILES["canonical/plugin.yaml"] + "scaffold: {docs/CLAUDE.md: seed.md}\n",
            "canonical/seed.md": "Be brief.\n",
        },
        {"portkit.yaml": "targets: [claude]\nplugins: {demo: {source: ./canonical}}\n"},
        {
            "other/plugin.yaml": "name: other\ndescription: Another.\n",
            "other/rules/other.md": "Be brief.\n",
            "portkit.yaml": SOURCE_FILES["portkit.yaml"] + "  other:\n    source: ./other\n",
        },
    ],
    ids=["scaffold", "removed target", "added plugin"],
)
def test_sync_that_changes_an_input_of_placement_is_not_replayed(project, files):
    run_portkit(project, SYNC)
    write_tree(project, files)
    assert run_portkit(project, SYNC)[0][0] == 0
    assert not compare_with_uncached_run(project, SYNC)


def test_created_directory_that_becomes_a_symlink_prevents_replay(project):
    run_portkit(project, BUILD)
    directory = (project / BUILT_FILE).parent
    directory.symlink_to(directory.rename(project.parent / "moved"))
    assert not compare_with_uncached_run(project, BUILD)


def test_note_about_backup_is_not_replayed(project):
    run_portkit(project, BUILD)
    edit_keeping_size_and_mtime(project / BUILT_FILE)
    assert "output-backed-up" in run_portkit(project, BUILD)[0][1]
    compare_with_uncached_run(project, BUILD)


@pytest.mark.parametrize(
    "statement",
    [
        f"edit_keeping_size_and_mtime(Path({SKILL!r}))",
        f"edit_keeping_size_and_mtime(Path({BUILT_FILE!r}))",
        f"os.chmod({BUILT_FILE!r}, 0o755)",
        f"os.unlink({BUILT_FILE!r})",
        "Path('canonical/rules/new.md').write_text('New.')",
    ],
)
def test_edit_by_another_process_during_the_run_is_seen(project, statement):
    program, environment = f"from cache.helpers import *; {statement}", {"PYTHONPATH": str(REPOSITORY / "tests")}
    setup_code = f"""
import subprocess
from portkit.cache import runs, tracing
def edit_and_store(store_run=runs.store_run):
    with tracing.pause_trace():
        subprocess.run([sys.executable, "-c", {program!r}], env={environment!r}, check=True)
    store_run()
runs.store_run = edit_and_store
"""
    assert run_portkit(project, BUILD, setup_code)[0][0] == 0
    assert not compare_with_uncached_run(project, BUILD)


def test_edit_between_a_write_and_its_status_is_seen(project):
    """The edit keeps the size, and precedes every timestamp that portkit reads."""
    setup_code = f"""
from portkit.cache import tracing
def edit_and_record(path, record_write=tracing.record_write):
    if path.endswith({BUILT_FILE!r}):
        with tracing.pause_trace(), open(path, "r+b") as file:
            file.write(b"+")
    record_write(path)
tracing.record_write = edit_and_record
"""
    run_portkit(project, BUILD, setup_code)
    assert (project / BUILT_FILE).read_text().startswith("+")
    assert not compare_with_uncached_run(project, BUILD)


def test_file_system_that_rejects_timestamps_prevents_replay(project):
    setup_code = "def fail(*arguments, **options): raise PermissionError\nos.utime = fail"
    assert run_portkit(project, BUILD, setup_code)[0][0] == 0
    assert not compare_with_uncached_run(project, BUILD)


def test_output_that_a_worker_wrote_is_a_dependency(project):
    write_tree(project, {f"canonical/skills/notes/{index}.txt": "Text.\n" for index in range(200)})
    command = "build --target=claude,codex,gemini"
    run_portkit(project, command)
    for target in ("claude", "codex"):
        assert run_portkit(project, command)[1]
        (path := project / f"dist/{target}/plugins/demo/skills/notes/7.txt").unlink()
        run_portkit(project, command)
        assert path.exists()


def corrupt_entries(entry_directory):
    for path in entry_directory.iterdir():
        path.write_bytes(path.read_bytes().replace(b"demo", b"dome"))


def copy_entries(entry_directory):
    shutil.copytree(entry_directory.rename(entry_directory.with_name("original")), entry_directory)


def block_entries(entry_directory):
    shutil.rmtree(entry_directory)
    entry_directory.touch()


@pytest.mark.parametrize("damage_cache", [corrupt_entries, copy_entries, block_entries])
def test_corrupt_copied_or_unwritable_cache_changes_nothing(project, entry_directory, damage_cache):
    run_portkit(project, SYNC)
    damage_cache(entry_directory)
    assert not compare_with_uncached_run(project, SYNC)
    edit_keeping_size_and_mtime(project / SKILL)
    assert not compare_with_uncached_run(project, SYNC)


def test_concurrent_runs_leave_a_correct_entry(project):
    with ThreadPoolExecutor() as executor:
        assert [result[0] for result, _ in executor.map(run_portkit, [project] * 3, [SYNC] * 3)] == [0] * 3
    compare_with_uncached_run(project, SYNC)
    edit_keeping_size_and_mtime(project / SKILL)
    assert not compare_with_uncached_run(project, SYNC)
