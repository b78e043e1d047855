"""Every archive of a release has the files, bytes and modes of the bundle that `build` writes."""

import os
import shutil
import tarfile
import zipfile

import pytest

from capabilities import BUNDLE_TARGETS
from portkit.adapters import load_adapter
from release.repositories import AGENT, MARKETPLACE_FILES, PLUGIN_FILES, create_repository, run_portkit
from support import REPOSITORY, read_tree, write_tree

SOURCES = {
    "crew": {},
    "marketplace": MARKETPLACE_FILES,
    "generated_files": PLUGIN_FILES
    | {
        "canonical/plugin.yaml": "name: demo\nversion: 1.0.0\ninclude: [out]\nvariables: {count: {default: 2}}\n",
        "canonical/.gitignore": "out\n*.log\n",
        "canonical/out/server.js": "",
        "canonical/debug.log": "",
        "canonical/rules/r.md.j2": "{{ target }} {{ count }}\n",
        "canonical/assets/caf\u00e9 " + "n" * 120: bytes(range(256)) * 5000,
    },
}


def read_bundle(directory):
    return {name: (data, os.access(directory / name, os.X_OK)) for name, data in read_tree(directory).items()}


def read_archive(path):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            return {each.filename: (archive.read(each), bool(each.external_attr >> 16 & 0o100)) for each in members}
    with tarfile.open(path) as archive:
        return {each.name: (archive.extractfile(each).read(), bool(each.mode & 0o100)) for each in archive}


def assert_archives_equal_bundles(project, plugin):
    version = run_portkit(project, "version", "--plugin", plugin).stdout.split()[-1]
    for target in BUNDLE_TARGETS:
        expected = read_bundle(project / "dist" / target / "plugins" / plugin)
        assert expected
        for template in load_adapter(target).release_assets:
            name = template.format(plugin=plugin, version=version, target=target)
            assert read_archive(project / "release" / name) == expected, name


@pytest.mark.parametrize("name", SOURCES)
def test_archives_equal_bundles(tmp_path, name):
    if name == "crew":
        shutil.copytree(REPOSITORY / "canonical", tmp_path / "canonical")
    run_portkit(create_repository(tmp_path, SOURCES[name]), "release")
    for bundle in (tmp_path / "dist/claude/plugins").iterdir():
        assert_archives_equal_bundles(tmp_path, bundle.name)


def test_archive_of_selected_plugin_equals_bundle(tmp_path):
    run_portkit(create_repository(tmp_path, MARKETPLACE_FILES), "release", "--plugin", "two")
    assert_archives_equal_bundles(tmp_path, "two")


def test_second_release_of_root_plugin_equals_second_build(tmp_path):
    write_tree(tmp_path, {".claude-plugin/plugin.json": '{"name": "demo", "version": "1.0.0"}', "agents/a.md": AGENT})
    for command in ("build", "release", "build", "release"):
        run_portkit(tmp_path, command)
    assert_archives_equal_bundles(tmp_path, "demo")
