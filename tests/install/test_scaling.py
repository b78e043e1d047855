"""The number of config parses and the peak memory do not grow with the input."""

import gc
import json
import tracemalloc
from unittest.mock import Mock

import pytest

from install.helpers import take_snapshot
from portkit.adapters import InstallMethod
from portkit.content import CHUNK_SIZE, File, create_reference
from portkit.filesystem import spool
from portkit.formats import edit_json, edit_toml
from portkit.formats.edit_document import Document
from portkit.install import entries
from portkit.install.receipt import compute_digest, compute_file_digest
from portkit.install.root import InstallRoot
from portkit.install.staged_filesystem import StagedFilesystem
from portkit.render.output import Entry
from support import write_tree


def create_marketplace(plugin_count, entry_count, command):
    files = {}
    for name in (f"plugin{index}" for index in range(plugin_count)):
        servers = {f"{name}-{index}": {"command": command} for index in range(entry_count)}
        files[f"plugins/{name}/.claude-plugin/plugin.json"] = json.dumps({"name": name})
        files[f"plugins/{name}/.mcp.json"] = json.dumps({"mcpServers": servers})
    plugins = [{"name": f"plugin{index}", "source": f"./plugins/plugin{index}"} for index in range(plugin_count)]
    index = {"name": "market", "owner": {"name": "owner"}, "plugins": plugins}
    return files | {".claude-plugin/marketplace.json": json.dumps(index)}


@pytest.mark.parametrize(("target", "editor"), [("claude", edit_json), ("codex", edit_toml)])
def test_config_parse_count_is_constant(run, tmp_path, project, monkeypatch, target, editor):
    parsers = {name: Mock(wraps=getattr(editor, name)) for name in ("parse_data", "reparse_data")}
    for name, parser in parsers.items():
        monkeypatch.setattr(editor, name, parser)

    def count_parses(plugin_count, entry_count):
        for parser in parsers.values():
            parser.reset_mock()
        source, before = tmp_path / f"source{plugin_count}", take_snapshot(project)
        write_tree(source, create_marketplace(plugin_count, entry_count, "old"))
        selection = [f"--plugin=plugin{index}" for index in range(plugin_count)]
        run("install", target, "--from", source, *selection, "--yes")
        write_tree(source, create_marketplace(plugin_count, entry_count, "new"))
        run("update", "--yes")
        run("status")
        run("uninstall")
        assert take_snapshot(project) == before
        return sum(parser.call_count for parser in parsers.values())

    assert 0 < count_parses(4, 20) == count_parses(1, 2)


def test_peak_memory_is_independent_of_asset_size(run, plugin_directory):
    asset_size = 24 * CHUNK_SIZE
    run("install", "claude", "--from", plugin_directory, "--yes")
    for index, command in enumerate([["install", "claude", "--yes"], ["update", "--yes"], ["status"], ["uninstall"]]):
        if index < 2:
            write_tree(plugin_directory, {"skills/tidy/asset.bin": bytes([0, index, 13, 10]) * (asset_size // 4)})
        tracemalloc.start()
        try:
            run(*command)
            _, peak_size = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert peak_size < asset_size / 2, command


@pytest.mark.parametrize("boundary", [b"\r\n", b"\r\r\n", b"\rx", b"\n\r\n", b"\r"])
def test_streamed_digest_handles_line_ending_at_chunk_boundary(tmp_path, boundary):
    data = b"x" * (CHUNK_SIZE - 1) + boundary
    reference = create_reference(write_tree(tmp_path, {"asset": data}) / "asset")
    assert compute_file_digest(File(reference)) == compute_digest(data)


def test_missing_hook_is_compared_only_with_similar_hooks(monkeypatch):
    hooks = [{"command": f"run {owner}{index}"} for owner in ("user", "edited") for index in range(100)]
    finder = entries.EditedEntryFinder(Document(json.dumps({"Stop": hooks}), "hooks.json"), ())
    monkeypatch.setattr(entries.re, "search", search := Mock(wraps=entries.re.search))
    missing = [Entry("hooks.json", ("Stop",), {"command": f"edited{index}"}, append=True) for index in range(150)]
    edits = [finder.take_edited_entry(entry, [".portkit/plugins/sample"]) for entry in missing]
    assert [edit and edit.keys[-1] for edit in edits] == [*range(100, 200), *[None] * 50]
    assert search.call_count == 100


@pytest.mark.parametrize("limit", ["_MIN_SPOOLED_LENGTH", "_MAX_MEMORY_BYTES"])
def test_spooled_install_equals_one_in_memory(run, project, plugin_directory, monkeypatch, limit):
    def install_plugin():
        output = run("install", "claude", "codex", "gemini", "--from", plugin_directory, "--yes", "--verbose")
        run("sync", "--check")
        snapshot = take_snapshot(project)
        return output, snapshot, run("uninstall", "--verbose"), take_snapshot(project)

    expected, stored = install_plugin(), []
    store_content = spool.Spool.store_content
    monkeypatch.setattr(spool.Spool, "store_content", lambda *args: stored.append(args) or store_content(*args))
    monkeypatch.setattr(spool, limit, 0)
    assert install_plugin() == expected
    assert stored


def test_planner_keeps_no_second_copy_of_the_installed_files(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_MAX_MEMORY_BYTES", 0)
    write_tree(tmp_path, {"equal.md": "new", "changed.md": "old"})
    filesystem, desired = StagedFilesystem(InstallRoot(InstallMethod.PROJECT, tmp_path, tmp_path, {})), File(b"new")
    assert filesystem.read_file(filesystem.locate_file("equal.md"), desired) is desired
    original = filesystem.read_file(filesystem.locate_file("changed.md"), desired)
    (tmp_path / "changed.md").unlink()
    assert original == File(b"old")
    assert b"old" not in gc.get_referents(original)
