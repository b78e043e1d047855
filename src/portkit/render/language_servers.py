"""Register the language servers of `.lsp.json` and of the manifest's `lspServers` in a client with another format."""

import posixpath
from typing import Any

from portkit.fields import Fields
from portkit.findings import FatalError
from portkit.formats import jsonc
from portkit.formats.text import decode_text
from portkit.model import BaseComponent, Kind
from portkit.model.values import as_list, as_mapping
from portkit.render import servers
from portkit.render.artifacts import Dropped, DroppedField, MergedPath, Note, Rendering
from portkit.render.context import RenderContext
from portkit.render.fields import expand_template, list_template_fields, omit_nulls
from portkit.render.output import Entry

DEFAULT_PATH = ".lsp.json"


def render_language_servers(context: RenderContext) -> Rendering:
    declared = as_list(context.plugin.fields.get("lspServers", []))
    default = [DEFAULT_PATH] if DEFAULT_PATH in context.plugin.files else []
    definitions: dict[str, BaseComponent] = {}
    for item in (*default, *declared):  # As in Claude Code, a later definition replaces an earlier one.
        definitions |= yield from _read_definitions(item, context)
    if default and context.join_root(DEFAULT_PATH) == context.method.language_servers:
        yield MergedPath(DEFAULT_PATH)
    for name, definition in definitions.items():
        yield from _render_definition(name, definition, context)


def _read_definitions(item: Any, context: RenderContext) -> Rendering[dict[str, BaseComponent]]:
    """`item` is the path of a file, or the definitions themselves."""
    plugin = context.plugin
    if isinstance(item, str):
        path = posixpath.normpath(item)
        try:
            table = jsonc.parse_object(decode_text(plugin.files[path].data, errors="replace"), f"{plugin.root}/{path}")
        except KeyError, FatalError:
            yield DroppedField(plugin, "lspServers", f"is not registered: {path} is missing or is not a JSON object")
            return {}
    else:
        path, table = "lspServers", plugin.fields.replace_data(as_mapping(item))
    return {
        name: BaseComponent(Kind.FILE, path, Fields(as_mapping(data), table.path, table.positions, (name,)))
        for name, data in table.items()
    }


def _render_definition(name: str, definition: BaseComponent, context: RenderContext) -> Rendering:
    server_format, data = context.adapter.language_servers, definition.fields.data
    assert server_format
    if not _is_valid_definition(data):
        yield Dropped(definition, f"the language server `{name}` lacks a valid `command` or `extensionToLanguage`")
        return
    if servers.has_client_reference(data, context):
        yield Dropped(definition, f"the client would expand text in the language server `{name}`")
        return
    launch = yield from servers.convert_settings(definition, context, servers.get_launch_settings(definition))
    computed = {"argv": [launch["command"], *launch.get("args", ())], "extensions": list(data["extensionToLanguage"])}
    fields = expand_template(server_format.fields, data | {"env": None} | launch | computed)
    yield Entry(context.method.language_servers, (server_format.table, name), omit_nulls(fields))
    handled = {*list_template_fields(server_format.fields), *servers.LAUNCH_KEYS, "extensionToLanguage"}
    yield from (DroppedField(definition, key) for key in data if key not in handled)
    if server_format.note:
        yield Note(definition, server_format.note)


def _is_valid_definition(data: dict[str, Any]) -> bool:
    """A file of language servers is a support file, which no reader has validated."""
    arguments, environment, languages = data.get("args", []), data.get("env", {}), data.get("extensionToLanguage")
    if not (isinstance(arguments, list) and isinstance(environment, dict) and isinstance(languages, dict)):
        return False
    words = (data.get("command"), *arguments, *environment.values(), *languages.values())
    return all(isinstance(word, str) for word in words)
