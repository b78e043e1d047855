"""Keep the module type of installed JavaScript independent of the project that it is installed in.

Node.js reads a `.js` file as the nearest package.json above it says, which after an install could be the project's.
"""

import re
from collections.abc import Iterable

from portkit.formats import emit
from portkit.model import Plugin
from portkit.model.paths import PACKAGE_JSON
from portkit.render.context import get_inline_content

_SUFFIXES = (".js", ".jsx", ".ts", ".tsx")
_NODE_SHEBANG = re.compile(rb"#![^\n]{0,200}\b(?:node|tsx|ts-node)\b")


def build_package_json(plugin: Plugin, directory: str, paths: Iterable[str]) -> str | None:
    """Return the package.json that a copy of `directory` needs, or None if it needs none.

    `directory` is empty for the plugin's root, or else ends with a slash. `paths` are the support files in it.
    """
    if not any(_depends_on_package(path, plugin) and not _has_package(path, directory, plugin) for path in paths):
        return None
    module_type = plugin.parsed_files[PACKAGE_JSON].get("type") if PACKAGE_JSON in plugin.parsed_files else None
    # Without a `type`, Node.js detects it from each file's syntax, as it does where there is no package.json.
    return emit.format_json({"type": module_type} if module_type in ("module", "commonjs") else {})


def _depends_on_package(path: str, plugin: Plugin) -> bool:
    if "." in path.rpartition("/")[2]:
        return path.endswith(_SUFFIXES)
    return _NODE_SHEBANG.match(get_inline_content(plugin.files[path])) is not None


def _has_package(path: str, directory: str, plugin: Plugin) -> bool:
    """Whether the plugin has a package.json above `path`, in `directory` or below it."""
    separators = (separator.end() for separator in re.finditer("/", path))
    return any(path[:end] + PACKAGE_JSON in plugin.files for end in (0, *separators) if end >= len(directory))
