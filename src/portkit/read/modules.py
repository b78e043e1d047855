"""What the layouts of clients with JavaScript plugins share: package.json as the manifest, and the modules."""

import posixpath

from portkit.content import File
from portkit.fields import Fields
from portkit.formats import emit
from portkit.model import Kind
from portkit.model.paths import PACKAGE_JSON
from portkit.model.values import omit_keys
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.scan import report_excluded_paths
from portkit.read.translation import Translator


def create_package_builder(
    directory: SourceDirectory, manifest: Fields, entry: Fields | None, translator: Translator, generated_key: str
) -> PluginBuilder:
    """Split `manifest` into the plugin's fields and the author's package.json, which a build has merged."""
    plugin_keys = ("name", *translator.formats[Kind.PLUGIN].copied)
    fields = manifest.replace_data({key: value for key, value in manifest.items() if key in plugin_keys})
    builder = PluginBuilder(directory, fields, entry)
    builder.remove_files(PACKAGE_JSON)
    if omit_keys(manifest, *plugin_keys, generated_key):
        builder.set_file(PACKAGE_JSON, File(emit.format_json(omit_keys(manifest, generated_key)).encode()))
    return builder


def exclude_modules(builder: PluginBuilder, module_path: str, client_title: str) -> None:
    """Report and remove the files in the directory of `module_path`, the path of a plugin's own module."""
    if paths := builder.list_files(posixpath.dirname(module_path)):
        report_excluded_paths(builder.directory, paths, f"{client_title}'s JavaScript plugins cannot become hooks")
        builder.remove_files(*paths)
