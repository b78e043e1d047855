"""A project's files for Cline, which has an older directory beside .cline/."""

from copy import replace
from functools import partial

from portkit.adapters import InstallPaths
from portkit.model import Kind
from portkit.read.builder import PluginBuilder
from portkit.read.instructions import add_instruction_files
from portkit.read.layouts import generic
from portkit.read.scan import report_excluded_paths

_OLD_DIRECTORY = ".clinerules"

read_plugin = partial(generic.read_plugin, "cline")


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    if scripts := [*builder.list_files(".cline/hooks"), *builder.list_files(f"{_OLD_DIRECTORY}/hooks")]:
        report_excluded_paths(builder.directory, scripts, "Cline's command hooks have a protocol of their own")
        builder.remove_files(*scripts)
    generic.add_project_components("cline", builder, paths)
    old_paths = replace(paths, agents="", hooks="", commands=f"{_OLD_DIRECTORY}/workflows", rules="")
    generic.add_project_components("cline", builder, old_paths)
    add_instruction_files(builder, [_OLD_DIRECTORY, "AGENTS.md"])  # `.clinerules` may be a single file.
    builder.add_markdown(Kind.RULE, [_OLD_DIRECTORY])
