import pytest

from portkit.configure.globs import expand_glob
from portkit.findings import FatalError
from support import write_tree


def test_repeated_globstars_yield_each_path_once(tmp_path):
    path = "a/" * 30 + "x"
    root = write_tree(tmp_path.resolve() / "project", {path: ""})
    assert list(expand_glob(root, root, "**/a/" * 15 + "x")) == [root / path]


@pytest.mark.parametrize("pattern", ["a/" * 2000, "{a,b}" * 9, "{a," * 2000 + "}" * 2000], ids=range(3))
def test_glob_above_limit_is_rejected(tmp_path, pattern):
    with pytest.raises(FatalError) as raised:
        list(expand_glob(tmp_path, tmp_path, pattern))
    assert raised.value.finding.rule.id == "glob-too-large"
