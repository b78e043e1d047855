"""Replace what a template's `component()` left in the text, now that the install method and the names are known."""

import re
from collections.abc import Mapping
from copy import replace
from typing import Any

from portkit.content import File
from portkit.model import Component, Kind, Plugin
from portkit.model.wording import COMPONENT_TOKEN_PATTERN
from portkit.render.invocations import format_invocation
lazy from portkit.render.context import RenderContext


def replace_component_tokens(context: RenderContext) -> Plugin:
    names_by_path = {component.path: component.name for component in context.plugin.components}

    def format_token(token: re.Match[str]) -> str:
        kind = Kind(token["kind"])
        name = names_by_path.get(f"{kind}s/{token['name']}.md", token["name"].replace("/", ":"))
        return format_invocation(kind, name, context) if (kind, name) in context.names.effective else name

    def replace_tokens(value: Any) -> Any:
        match value:
            case str():
                return re.sub(COMPONENT_TOKEN_PATTERN, format_token, value)
            case Mapping():
                return {key: replace_tokens(item) for key, item in value.items()}
            case list():
                return list(map(replace_tokens, value))
        return value

    def replace_in_component(component: Component) -> Component:
        if not component.fields.path.endswith(".j2"):
            return component
        fields = component.fields.replace_data(replace_tokens(component.fields.data))
        return replace(component, fields=fields, body=replace_tokens(component.body))

    plugin = context.plugin
    expanded_files = {
        path: File(replace_tokens(file.data.decode()).encode(), file.executable)
        for path in plugin.file_variants
        if (file := plugin.files.get(path))
    }
    components = tuple(map(replace_in_component, plugin.components))
    return replace(plugin, components=components, files={**plugin.files, **expanded_files})
