import pytest

from support import portkit, read_tree, write_tree


@pytest.mark.parametrize("path", ["canonical", ".github", ".github/workflows"])
def test_file_at_directory_path_prevents_all_changes(tmp_path, path):
    result = portkit("init", "--workflow", cwd=write_tree(tmp_path, {path: "mine"}))
    assert (result.exit_code, "already-initialised" in result.output) == (1, True)
    assert read_tree(tmp_path) == {path: b"mine"}
