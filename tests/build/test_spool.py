"""A source or a build that exceeds the memory limit is spooled, and every command gives the same result."""

import errno
import gc
import io
import os
import pickle
import shutil
import tempfile
import tracemalloc
from copy import replace
from operator import attrgetter, itemgetter

import pytest

from portkit import api
from portkit.content import File
from portkit.filesystem.planner import plan_changes
from portkit.filesystem.spool import Spool
from portkit.workers import fork_child
from support import REPOSITORY, portkit, read_tree, write_tree

PLUGIN = REPOSITORY / "tests/fixtures/sample-plugin"
MEMORY_LIMIT = "portkit.filesystem.spool._MAX_MEMORY_BYTES"
TARGETS = ["claude", "codex", "gemini"]


class FullDisk(io.BytesIO):
    """Writes half of what it is given, and later nothing."""

    def write(self, content):
        if self.tell():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return super().write(content[: len(content) // 2])


def raise_permission_error(**_):
    raise PermissionError


def test_content_leaves_memory_and_reads_back():
    contents = [b"first", b"second", b"", b"third"]
    files = list(map(Spool().store_content, contents))
    assert not any(content in gc.get_referents(file) for file, content in zip(files, contents, strict=True) if content)
    assert [file.data for file in reversed(files)] == contents[::-1]
    assert [file.digest for file in files] == [File(content).digest for content in contents]
    assert files == list(map(File, contents)) == pickle.loads(pickle.dumps(files))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_forked_child_reads_the_spool_and_does_not_append_to_it():
    spool = Spool()
    first = spool.store_content(b"first")
    with fork_child(lambda channel: channel.send_value([first, spool.store_content(b"child")])) as channel:
        assert next(channel.receive_values()) == [File(b"first"), File(b"child")]
    assert spool.store_content(b"second").offset == len(b"first")


def test_plan_spools_the_old_content_beyond_the_limit(monkeypatch):
    monkeypatch.setattr(MEMORY_LIMIT, 7)
    actual = {name: File(name.encode(), executable=True) for name in ("first", "second")}
    first, second = (change.before for change in plan_changes({}, actual.get, dict.fromkeys(actual, ())).conflicts)
    assert first is actual["first"]
    assert second == actual["second"] and second is not actual["second"]


def test_spooled_component_equals_the_original(monkeypatch):
    expected = api.load(PLUGIN)[0].plugins[0].components
    monkeypatch.setattr(MEMORY_LIMIT, 0)
    actual = api.load(PLUGIN)[0].plugins[0].components
    assert actual == expected == pickle.loads(pickle.dumps(actual))
    assert [dict(each.fields.positions) for each in actual] == [each.fields.positions for each in expected]
    assert replace(actual[0], body="") == replace(expected[0], body="") != actual[0]
    assert replace(actual[0], name="other").body == expected[0].body


def test_spooled_source_retains_little_of_its_text(tmp_path, monkeypatch):
    text = "Run the tests for $ARGUMENTS.\n" + "Report each failure.\n" * 1000
    files = {f"skills/s{index}/{name}": text for index in range(100) for name in ("SKILL.md", "more.md")}
    source = write_tree(tmp_path, files | {"plugin.yaml": "name: large\n"})
    api.load(PLUGIN)  # Imports the modules.
    monkeypatch.setattr(MEMORY_LIMIT, 0)
    tracemalloc.start()
    try:
        (plugin,) = api.load(source)[0].plugins
        assert all(component.get_cached(attrgetter("body")) == text for component in plugin.components)
        retained_bytes, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert retained_bytes < len(text) * len(files) / 3


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize(
    "arguments",
    [
        ["validate", "--format=json", "../source"],
        ["build", "--verbose", "../source", "--out=out", "--target=claude,codex,gemini"],
        ["release", "../source", "--out=out", "--target=claude,gemini"],
        ["import", "../bundles/claude"],
    ],
    ids=itemgetter(0),
)
def test_command_result_does_not_depend_on_spooling_the_source(tmp_path, monkeypatch, arguments):
    def run_command(directory):
        directory.mkdir()
        result = portkit(*arguments, cwd=directory)
        assert result.exit_code == 0, result.output
        return result.output, read_tree(directory)

    api.build(shutil.copytree(PLUGIN, tmp_path / "source"), targets=["claude"], out=tmp_path / "bundles")
    expected = run_command(tmp_path / "expected")
    monkeypatch.setattr(MEMORY_LIMIT, 0)
    monkeypatch.setattr("portkit.release.archives._MAX_CACHED_BYTES", 1000)
    assert run_command(tmp_path / "actual") == expected


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize(
    "open_temporary_file", [tempfile.TemporaryFile, lambda **_: FullDisk(), raise_permission_error]
)
@pytest.mark.parametrize("is_parallel", [False, True])
def test_build_output_does_not_depend_on_the_spool(tmp_path, monkeypatch, open_temporary_file, is_parallel):
    monkeypatch.setattr("portkit.build._MIN_PARALLEL_FILE_COUNT", 0)
    monkeypatch.setattr("portkit.filesystem.spool._MIN_SPOOLED_LENGTH", 0)
    expected = api.build(PLUGIN, targets=TARGETS, out=tmp_path / "expected")
    monkeypatch.setattr(tempfile, "TemporaryFile", open_temporary_file)
    monkeypatch.setattr(MEMORY_LIMIT, 0)
    options = {"targets": TARGETS, "out": tmp_path / "actual", "include_files": False, "parallel": is_parallel}
    assert api.build(PLUGIN, **options).report.findings == expected.report.findings
    assert read_tree(tmp_path / "actual") == read_tree(tmp_path / "expected")
    assert not api.build(PLUGIN, **options).changes


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_release_archives_do_not_depend_on_the_spool(tmp_path, monkeypatch):
    source = shutil.copytree(PLUGIN, tmp_path / "source")
    assert portkit("release", source, "--out=expected", "--target=claude,gemini", cwd=tmp_path).exit_code == 0
    monkeypatch.setattr("portkit.filesystem.spool._MIN_SPOOLED_LENGTH", 0)
    assert portkit("release", source, "--out=actual", "--target=claude,gemini", cwd=tmp_path).exit_code == 0
    assert read_tree(tmp_path / "actual") == read_tree(tmp_path / "expected")


def test_build_of_a_spooled_source_holds_few_bodies_at_a_time(tmp_path, monkeypatch):
    text = "Use the Read tool on $ARGUMENTS.\n" + "Report each failure.\n" * 5000
    files = {f"commands/c{index}.md": f"{index} {text}" for index in range(150)}
    source = write_tree(tmp_path / "source", files | {"plugin.yaml": "name: large\n", "scripts/run.sh": "exit 0\n"})
    api.build(PLUGIN, targets=["codex"], out=tmp_path / "first")  # Imports the modules.
    monkeypatch.setattr(MEMORY_LIMIT, 0)
    tracemalloc.start()
    try:
        assert api.build(source, targets=["codex"], out=tmp_path / "second").written
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < len(text) * len(files) / 2
