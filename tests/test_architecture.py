"""The architectural constraints that import-linter's contracts in pyproject.toml cannot express."""

import ast
import re
import sys

from portkit.adapters import load_adapter
from portkit.resources import list_target_names
from portkit.targets import list_core_targets
from support import REPOSITORY

PACKAGE = REPOSITORY / "src/portkit"
MODULES = {path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_bytes()) for path in sorted(PACKAGE.rglob("*.py"))}
_MODULE_NAMES = "|".join(list_target_names()).replace("-", "_")
CLIENT_MODULE = re.compile(rf"(clients|read/layouts|bridge/protocols|verify/drivers)/({_MODULE_NAMES})(_\w+)?\.py")


def list_absolute_imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def test_bridge_imports_only_the_standard_library():
    imported = {
        name.partition(".")[0]
        for path, tree in MODULES.items()
        if path.startswith("bridge/")
        for name in list_absolute_imports(tree)
    }
    assert imported and imported <= sys.stdlib_module_names


def test_shared_code_names_no_client():
    """Claude Code is the exception, since the model is in its vocabulary. So are the frozen facts of 0.1.0."""
    other_clients = set(list_target_names()) - {"claude"}
    occurrences = [
        (path, node.value)
        for path, tree in MODULES.items()
        if not CLIENT_MODULE.fullmatch(path) and path != "read/metadata_v0_1.py"
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node.value in other_clients
    ]
    assert occurrences == []


def test_shared_code_has_no_further_client_in_any_string():
    """A path or a pattern names a client too. The core clients' file names predate the adapters."""
    further_targets = set(list_target_names()) - set(list_core_targets())
    names = further_targets | {load_adapter(target).project_directory for target in further_targets} - {".agents"}
    pattern = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(map(re.escape, names))})(?![a-z0-9])")
    occurrences = [
        (path, match[0])
        for path, tree in MODULES.items()
        if not CLIENT_MODULE.fullmatch(path)
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and (match := pattern.search(node.value))
    ]
    # That list of directories in public repositories is fixed, so that a new adapter changes no bundle.
    assert occurrences == [("footprint/conventions.py", "cline")]
