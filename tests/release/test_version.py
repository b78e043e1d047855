import pytest

from release.repositories import AGENT, MARKETPLACE_FILES, PLUGIN_FILES, get_error_rules, run_portkit
from support import portkit, read_tree, write_tree

MANIFEST = "\ufeff# version: 1.0.0 was first\r\nname: demo\r\nversion:   '@'  # keep\r\nversion-files: [../%s]\r\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("package.json", '{\n\t"engines": {"version": "1.0.0"},\n\t"version" : "@"\n}'),
        ("package-lock.json", '{"version":"@","packages":{"a":{"version":"1.0.0"},"":{"version":"@"}}}'),
        ("pyproject.toml", "[tool.x]\r\nversion = '1.0.0'\r\n[project]\r\nversion = '@' # mine\r\n"),
        ("about.py", '__version__ = "@"\nOTHER = "11.0.0", "1.0.0-rc"\n'),
    ],
)
def test_version_update_preserves_other_bytes(tmp_path, name, text):
    def create_files(version):
        texts = {"canonical/plugin.yaml": MANIFEST % name, name: text}
        return {path: text.replace("@", version).encode() for path, text in texts.items()}

    run_portkit(write_tree(tmp_path, create_files("1.0.0")), "version", "1.1.0-next.3")
    assert read_tree(tmp_path) == create_files("1.1.0-next.3")
    assert run_portkit(tmp_path, "version").stdout == "1.1.0-next.3\n"


@pytest.mark.parametrize(
    ("old", "bump", "new"),
    [("1.2.3", "major", "2.0.0"), ("1.10", "patch", "1.10.1"), ("1.3.0-next.3", "minor", "1.3.0")],
)
def test_bump_computes_next_version(tmp_path, old, bump, new):
    write_tree(tmp_path, {"canonical/plugin.yaml": f"name: demo\nversion: '{old}'\n"})
    assert run_portkit(tmp_path, "version", bump).stdout == f"{new}\n"


@pytest.mark.parametrize(
    ("name", "rule"),
    [("gone.json", "version-file"), ("../../outside.json", "version-file"), ("twice.txt", "version-not-found")],
)
def test_invalid_version_file_prevents_all_changes(tmp_path, name, rule):
    manifest = f"name: demo\nversion: 1.0.0\nversion-files: [{name}]\n"
    files = {"demo/canonical/plugin.yaml": manifest, "demo/twice.txt": "1.0.0 1.0.0", "outside.json": '{"version":"1"}'}
    before = read_tree(write_tree(tmp_path, files))
    assert get_error_rules(tmp_path / "demo", "version", "patch") == {rule}
    assert read_tree(tmp_path) == before


def test_marketplace_bump_selects_plugins(tmp_path):
    assert portkit("version", "minor", cwd=write_tree(tmp_path, MARKETPLACE_FILES)).exit_code == 2
    run_portkit(tmp_path, "version", "minor", "--plugin", "two")
    assert run_portkit(tmp_path, "version").stdout == "one 1.0.0\ntwo 1.1.0\n"
    assert run_portkit(tmp_path, "version", "patch", "--all").stdout == "one 1.0.1\ntwo 1.1.1\n"


def test_bump_updates_every_client_manifest(tmp_path):
    def create_files(version):
        entries = '{"name":"b","source":"./b","version":"1.0.0"},{"name":"a","source":"./a","version":"@"}'
        texts = {
            ".claude-plugin/marketplace.json": f'{{"name":"m","owner":{{"name":"o"}},"plugins":[{entries}]}}',
            "a/.claude-plugin/plugin.json": '{"name": "a", "version": "@"}',
            "a/.codex-plugin/plugin.json": '{"name": "a", "version": "@"}',
            "a/agents/x.md": AGENT,
            "b/agents/x.md": AGENT,
        }
        return {path: text.replace("@", version).encode() for path, text in texts.items()}

    run_portkit(write_tree(tmp_path, create_files("1.0.0")), "version", "major", "--plugin", "a")
    assert read_tree(tmp_path) == create_files("2.0.0")
    assert run_portkit(tmp_path, "version", "patch", "--plugin", "b").stdout == "b 1.0.1\n"
    assert run_portkit(tmp_path, "version").stdout == "b 1.0.1\na 2.0.0\n"


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("plugin.yaml", "name: demo # it\n", "name: demo # it\nversion: 0.1.0\n"),
        (".claude-plugin/plugin.json", '{\n  "name": "demo"\n}', '{\n  "name": "demo",\n  "version": "0.1.0"\n}'),
    ],
)
def test_first_version_is_inserted_after_name(tmp_path, path, before, after):
    assert get_error_rules(write_tree(tmp_path, {path: before}), "version", "patch") == {"no-release-version"}
    run_portkit(tmp_path, "version", "0.1.0")
    assert (tmp_path / path).read_text() == after


@pytest.mark.parametrize("version", ["v1.0", "1.2", "1.2.03", "1.2.3-01", "1.2.3\n", "1.2.\u0663"])
def test_invalid_semver_is_usage_error(tmp_path, version):
    assert portkit("version", version, cwd=write_tree(tmp_path, PLUGIN_FILES)).exit_code == 2
