"""Translates a client's native fields to Claude Code's, by inverting the tables of the client's adapter."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from portkit.adapters import FieldTemplate, InstallMethod, get_field_renames, load_adapter
from portkit.fields import Fields
from portkit.model import Kind
from portkit.model.schemas import get_known_keys
from portkit.model.server_options import OPTIONS
from portkit.model.values import map_strings, omit_keys, rename_keys
from portkit.read.native_options import translate_server_options, translate_user_config
from portkit.read.normalize import normalize_globs, normalize_names
from portkit.read.overrides import add_overrides, move_to_overrides

PLUGIN_ROOT = "${CLAUDE_PLUGIN_ROOT}"
POSITIONAL_ARGUMENT = r"\$\d(?!\w|[.,]\d)"
READ_ONLY_TOOLS = ("Read", "Grep", "Glob", "WebFetch", "WebSearch")
ZERO_WIDTH_SPACE = "\u200b"

_CLAUDE_MODELS = r"inherit|opus|sonnet|haiku|fable|claude-[^.]*"  # Claude Code writes a version with hyphens
_COMPUTED_FIELDS = frozendict(full_description="description", description_or_name="description")


class Translator:
    """Translates the files that `method` installs for `target`. `aliases` are further placeholders to replace."""

    def __init__(
        self, target: str, method: InstallMethod = InstallMethod.PROJECT, aliases: Mapping[str, str] = frozendict()
    ) -> None:
        self.target = target
        self.adapter = load_adapter(target)
        self.formats = self.adapter.install_methods[method].components
        bundle = self.adapter.install_methods[InstallMethod.BUNDLE]
        roots = (bundle.hook_plugin_root, bundle.prompt_plugin_root, bundle.mcp_plugin_root)
        self._placeholders = {root: PLUGIN_ROOT for root in roots if root and not root.startswith(".")} | dict(aliases)

    def replace_placeholders(self, value: Any) -> Any:
        """Replace the client's name for the plugin root, and the `aliases`, in every string of `value`."""
        if not self._placeholders:
            return value
        pattern = re.compile("|".join(map(re.escape, self._placeholders)))
        return map_strings(value, lambda text: pattern.sub(lambda match: self._placeholders[match[0]], text))

    def rename_fields(self, kind: Kind, data: Mapping[str, Any]) -> dict[str, Any]:
        component_format = self.formats[kind]
        fields = _invert_template(component_format.fields, kind, data)
        return omit_keys(fields, *(key for key, value in component_format.defaults.items() if fields.get(key) == value))

    def isolate_native_fields(self, kind: Kind, data: Mapping[str, Any], *keys: str) -> dict[str, Any]:
        """Move `keys`, the keys that Claude Code lacks and a native model id under `overrides`.

        The options of a server are translated instead, if the adapter declares them.
        """
        if kind is Kind.SERVER:
            data = translate_server_options(data, self.target, self.formats[kind].options)
            keys = tuple(key for key in keys if key not in OPTIONS)
        unknown_keys = omit_keys(data, *get_known_keys(kind), "$schema")
        return move_to_overrides(self.isolate_native_model(data), self.target, {*unknown_keys, *keys})

    def isolate_native_model(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """Claude Code would send another client's model id to its own API."""
        is_claude_model = re.fullmatch(_CLAUDE_MODELS, str(data.get("model")))
        return dict(data) if is_claude_model else move_to_overrides(data, self.target, ["model"])

    def translate_manifest(self, manifest: Fields, *native_keys: str) -> Fields:
        data = translate_user_config(manifest, self.target, self.formats[Kind.PLUGIN].fields)
        return manifest.replace_data(self.isolate_native_fields(Kind.PLUGIN, data, *native_keys))

    def translate_tools(
        self, data: dict[str, Any], aliases: Mapping[str, Iterable[str]] = frozendict()
    ) -> dict[str, Any]:
        """Rename `tools`. If one has no counterpart, only this client keeps the full list, and the others get fewer."""
        native_names = normalize_names(data.get("tools"))
        if not isinstance(native_names, list) or not all(isinstance(name, str) for name in native_names):
            return data  # It is absent, or validation reports it.
        translations = [self._translate_tool(name) or list(aliases.get(name, ())) for name in native_names]
        data = data | {"tools": list(dict.fromkeys(tool for tools in translations for tool in tools))}
        return data if all(translations) else add_overrides(data, self.target, {"tools": native_names})

    def translate_agent(
        self, fields: Mapping[str, Any], tool_aliases: Mapping[str, Iterable[str]] = frozendict()
    ) -> dict[str, Any]:
        data = self.translate_tools(self.rename_fields(Kind.AGENT, fields), tool_aliases)
        return self.isolate_native_fields(Kind.AGENT, data)

    def translate_rule(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Select the activation whose template in the adapter matches `fields`. The default is always on."""
        for activation, template in reversed(list(self.formats[Kind.RULE].activation_fields.items())):
            data = _invert_template(template, Kind.RULE, fields)
            has_constants = all(fields.get(key) == value for key, value in _get_constants(template).items())
            if has_constants and (activation != "paths" or data.get("paths")):
                is_always, is_requested = activation == "always", activation == "requested"
                return set_activation(data, is_always=is_always, globs=data.get("paths"), is_requested=is_requested)
        return dict(fields)

    def translate_server(self, native_server: Mapping[str, Any]) -> dict[str, Any]:
        """Rename the keys, the transport and the variable references. Native keys stay at the top level."""
        server_format = self.formats[Kind.SERVER]
        server: dict[str, Any] = self.replace_placeholders(self.rename_fields(Kind.SERVER, native_server))
        transports = (
            name for name, native in server_format.transports.items() if native and native == server.get("type")
        )
        if transport := next(transports, None):
            server["type"] = transport
        if server_format.variable and server_format.variable != "${{name}}":
            prefix, suffix = map(re.escape, server_format.variable.split("{name}"))
            server = map_strings(server, _create_substitution(rf"{prefix}(\w++(?::-[^{{}}]*+)?){suffix}", r"${\1}"))
        return server

    def translate_prompt(self, kind: Kind, body: str) -> str:
        """Replace the argument placeholder, and remove the escapes that a build inserted."""
        prompt_format = self.formats[kind].prompt
        body = self.replace_placeholders(body)
        if prompt_format.arguments in ("", "$ARGUMENTS"):
            return self._remove_escapes(kind, body)
        segments = body.replace("$ARGUMENTS", "\\$ARGUMENTS").split(prompt_format.arguments)
        return "$ARGUMENTS".join(self._remove_escapes(kind, segment) for segment in segments)

    def _remove_escapes(self, kind: Kind, text: str) -> str:
        if not (trigger := self.formats[kind].prompt.escape_after) or ZERO_WIDTH_SPACE not in text:
            return text
        unescaped = text.replace(ZERO_WIDTH_SPACE, "")
        return unescaped if re.sub(trigger, rf"\g<0>{ZERO_WIDTH_SPACE}", unescaped) == text else text

    def _translate_tool(self, name: str) -> list[str]:
        if tools := [tool for tool, native_names in self.adapter.tools.items() if name in native_names]:
            return tools
        if name == "*" or name.startswith("mcp__") or name.partition("(")[0] in load_adapter("claude").tools:
            return [name]
        template = self.formats[Kind.AGENT].tools.mcp_tool or self.adapter.mcp_tool
        prefix, has_server, rest = template.partition("{server}")
        separator = rest.partition("{tool}")[0]
        if has_server and separator and name.startswith(prefix):
            server, _, tool = name.removeprefix(prefix).partition(separator)
            if server and tool:
                return [f"mcp__{server}__{tool}"]
        return []


def set_activation(data: Mapping[str, Any], *, is_always: bool, globs: Any, is_requested: bool) -> dict[str, Any]:
    """The precedence is `is_always`, `globs`, `is_requested`. With none of them, the rule is manual."""
    if is_always:
        return dict(data)
    if paths := normalize_globs(globs):
        return {**data, "paths": paths}
    return {**data, "activation": "requested" if is_requested else "manual"}


def escape_positional_arguments(body: str) -> str:
    """Keep `$1` literal, for a body from a client that does not expand it."""
    return re.sub(POSITIONAL_ARGUMENT, r"\\\g<0>", body)


def _create_substitution(pattern: str, replacement: str) -> Callable[[str], str]:
    return lambda text: re.sub(pattern, replacement, text)


def _get_constants(template: FieldTemplate) -> dict[str, Any]:
    return omit_keys(template, *get_field_renames(template))


def _invert_template(template: FieldTemplate, kind: Kind, data: Mapping[str, Any]) -> dict[str, Any]:
    """Remove the constants of `template` from `data`, and rename the keys that it fills from a source field."""
    constant_keys = [key for key, value in _get_constants(template).items() if key in data and data[key] == value]
    sources = {key: _COMPUTED_FIELDS.get(name, name) for key, name in get_field_renames(template).items()}
    new_names = {key: name for key, name in sources.items() if name in get_known_keys(kind)}
    return rename_keys(omit_keys(data, *constant_keys), new_names)
