"""An apm project or package. Its components have Copilot's formats."""

import posixpath
import re
from collections.abc import Mapping
from copy import replace

from portkit.content import File
from portkit.model import Plugin
from portkit.model.values import as_list, as_mapping
from portkit.read.directory import SourceDirectory
from portkit.read.layouts import copilot
from portkit.read.rivals import common
from portkit.read.scan import scan_directory
from portkit.read.vscode import add_prompts

MANIFEST_PATH = "apm.yml"
_PLUGIN_KEYS = ("name", "version", "description", "author", "license", "keywords")


def read_project(directory: SourceDirectory) -> Plugin:
    builder = common.create_builder(directory, ".apm", MANIFEST_PATH)
    if manifest := builder.consume_config(MANIFEST_PATH):
        builder.set_manifest(manifest.replace_data({key: manifest[key] for key in _PLUGIN_KEYS if key in manifest}))
        used_keys = (*_PLUGIN_KEYS, "dependencies", "includes", "target", "targets")
        common.select_keys(builder, manifest.get_location(), {k: v for k, v in manifest.items() if v}, used_keys)
        servers = as_list(as_mapping(manifest.get("dependencies")).get("mcp") or [])
        common.add_listed_servers(builder, manifest.replace_data({str(i): each for i, each in enumerate(servers)}))
    copilot.add_components(builder, ".apm/agents", ".apm/instructions", ".apm/hooks")
    add_prompts(builder, ".apm/prompts")
    common.move_skills(builder, ".apm/skills")
    plugin = common.build_plugin(builder)
    return replace(plugin, files={**plugin.files, **_read_hook_scripts(directory, plugin)})


def _read_hook_scripts(directory: SourceDirectory, plugin: Plugin) -> Mapping[str, File]:
    """Return the files in the directory of each script that a hook names by the package's root."""
    scripts = re.findall(r"PLUGIN_ROOT\}\"?/([\w.-][\w./-]*)", str([hook.fields.data for hook in plugin.hooks]))
    paths = sorted({posixpath.dirname(path) or path for path in scripts})
    return scan_directory(directory, only=paths) if paths else {}
