"""Replace the variables in a body whose values the client does not know: options, and the paths of scripts."""

import re
from copy import replace

from portkit.adapters import InstallMethod
from portkit.content import File
from portkit.model import Component
from portkit.model.user_config import format_option_value
from portkit.render.artifacts import Note, Rendering
from portkit.render.context import RenderContext

# Unlike the search in a hook's command this has no `cd ..`, for which a client may ask for approval.
_PROJECT_SEARCH = '$(_d=$PWD; until [ -d "$_d/{root}" ] || [ -z "$_d" ]; do _d=${_d%/*}; done; echo "$_d")'
_OPTION_PATTERN = r"\$\{user_config\.(\w+)\}"
_INTERPRETER_PATTERN = r"\b(?:(?:ba|z)?sh|python[\d.]*|node|bun|deno run|uv run|tsx|ruby|perl|php|source)(?: -[\w-]+)* "
_PATH_PATTERN = r"""\$\{CLAUDE_(?P<name>PLUGIN_ROOT|SKILL_DIR)\}(?="?/(?P<path>[\w./@-]*\w))"""
_SCRIPT_PATTERN = (
    r"!`[^`\n]+`|```!(?s:.*?)```"  # Inline shell is skipped, because it starts in the project's root.
    rf"|(?:(?P<interpreter>{_INTERPRETER_PATTERN})|(?m:^)[ \t]*|`)"
    rf'(?P<quote>"?)(?P<variable>{_PATH_PATTERN})'
)


def resolve_body_variables(component: Component, context: RenderContext) -> Rendering[Component]:
    if "${" not in component.body:
        return component
    for reference in _map_option_defaults(component, context):
        yield Note(component, f"`{reference}` in its body always has its default")
    component = substitute_option_defaults(component, context)
    if context.install_context.install_method is not InstallMethod.PROJECT or "${CLAUDE_" not in component.body:
        return component
    body = _anchor_script_paths(component.body, component, context)
    return component if body == component.body else replace(component, body=body)


def substitute_option_defaults(component: Component, context: RenderContext) -> Component:
    if not (defaults := _map_option_defaults(component, context)):
        return component
    return replace(
        component, body=re.sub(_OPTION_PATTERN, lambda match: defaults.get(match[0], match[0]), component.body)
    )


def _map_option_defaults(component: Component, context: RenderContext) -> dict[str, str]:
    """A sensitive option, or one without a default, is omitted: it stays as it is, and is reported as not expanded."""
    return {
        reference: format_option_value(option["default"])
        for key, option in context.plugin.fields.data.get("userConfig", {}).items()
        if option.get("default") is not None
        and not option.get("sensitive")
        and (reference := f"${{user_config.{key}}}") in component.body
    }


def _anchor_script_paths(body: str, component: Component, context: RenderContext) -> str:
    """In a project the plugin's root is a relative path, so a command line gets a search for the project before it."""
    search = _PROJECT_SEARCH.replace("{root}", context.method.root)

    def find_file(match: re.Match[str]) -> File | None:
        directory = f"skills/{component.name}/" if match["name"] == "SKILL_DIR" else ""
        return context.plugin.files.get(f"{directory}{match['path']}")

    def anchor_path(match: re.Match[str]) -> str:
        file = find_file(match) if match["variable"] else None
        if not file or not (match["interpreter"] or file.executable):
            return match[0]
        anchor = search if match["quote"] else f'"{search}"'
        return f"{match[0].removesuffix(match['variable'])}{anchor}/{match['variable']}"

    has_script = any(map(find_file, re.finditer(_PATH_PATTERN, body)))  # Its literal prefix makes this search fast.
    return re.sub(_SCRIPT_PATTERN, anchor_path, body) if has_script else body
