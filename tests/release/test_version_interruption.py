"""After a kill at any point, `version` gives the result of one uninterrupted run."""

import pytest

from portkit.filesystem.apply import apply_changes
from portkit.release import versions
from portkit.release.version_journal import JOURNAL_NAME
from release.repositories import MARKETPLACE_FILES, get_error_rules, run_portkit
from support import read_tree, write_tree

FILES = MARKETPLACE_FILES | {
    "canonical/plugins/one/plugin.yaml": "name: one\nversion: 1.0.0\nversion-files: [about.py]\n",
    "canonical/plugins/one/about.py": "VERSION = '1.0.0'\n",
}


@pytest.mark.parametrize("write_counts", [[1], [2], [3], [4], [3, 1]], ids=str)
def test_interrupted_bump_is_applied_once(tmp_path, monkeypatch, write_counts):
    expected, actual = (write_tree(tmp_path / name, FILES) for name in ("expected", "actual"))
    run_portkit(expected, "version", "minor", "--all")
    for write_count in write_counts:
        with monkeypatch.context() as patch:
            patch.setattr(versions, "apply_transaction", lambda changes, end=write_count: apply_changes(changes[:end]))
            run_portkit(actual, "version", "minor", "--all")
        assert read_tree(actual) != read_tree(expected)
    run_portkit(actual, "version", "minor", "--all")
    assert read_tree(actual) == read_tree(expected)


def test_symlink_at_journal_path_prevents_all_changes(tmp_path):
    project = write_tree(tmp_path / "project", FILES | {"../outside": "mine"})
    (project / "canonical" / JOURNAL_NAME).symlink_to(tmp_path / "outside")
    expected = read_tree(tmp_path)
    assert get_error_rules(project, "version", "minor", "--all") == {"unreadable-destination"}
    assert read_tree(tmp_path) == expected
