"""A project's files for Kilo, which have OpenCode's formats."""

from functools import partial

from portkit.adapters import InstallMethod, InstallPaths
from portkit.read.builder import PluginBuilder
from portkit.read.instructions import add_instruction_files
from portkit.read.layouts import generic, opencode
from portkit.read.translation import Translator

_TRANSLATOR = Translator("kilo", InstallMethod.USER)  # The formats of a project install lack `{env:NAME}`.

read_plugin = partial(generic.read_plugin, "kilo")


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    """Kilo loads each Markdown file in its rules directory, even if `instructions` does not list it."""
    opencode.add_project_components(builder, paths, _TRANSLATOR)
    add_instruction_files(builder, [path for path in builder.list_files(paths.rules) if path.endswith(".md")])
