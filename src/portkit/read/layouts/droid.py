"""A Factory Droid plugin, or a project's files for Factory Droid, whose hooks may be in two more files."""

from copy import replace
from functools import partial

from portkit.adapters import InstallPaths
from portkit.model.values import omit_keys
from portkit.read.builder import PluginBuilder
from portkit.read.layouts import generic
from portkit.read.native_hooks import add_native_hooks
from portkit.read.translation import Translator

read_plugin = partial(generic.read_plugin, "droid")


def add_project_components(builder: PluginBuilder, paths: InstallPaths) -> None:
    """An event in the hooks file replaces the same event in the settings."""
    hooks_path = paths.hooks if paths.hooks in builder.files else ".factory/hooks/hooks.json"
    generic.add_project_components("droid", builder, replace(paths, hooks=""))
    translator, events = Translator("droid"), builder.consume_config(hooks_path)
    if events:
        add_native_hooks(builder, events, translator)
    settings = builder.consume_settings(paths.settings, "hooks")["hooks"]
    add_native_hooks(builder, settings.replace_data(omit_keys(settings, *(events or ()))), translator)
