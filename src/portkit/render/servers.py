"""Render an MCP server. A variable reference is converted to the client's syntax, and never replaced by its value."""

import re
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

from portkit.adapters import InstallMethod, get_field_renames
from portkit.model import BaseComponent, Kind
from portkit.model.server_options import OPTIONS
from portkit.model.values import map_strings, omit_keys
from portkit.render.artifacts import Delivered, Dropped, DroppedField, Note, OutputFile, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.fields import apply_overrides, copy_fields, omit_nulls, select_fields
from portkit.render.output import Entry
from portkit.render.paths import format_project_search
from portkit.render.server_options import build_options
from portkit.shell import ROOT_VARIABLES, escape_for_double_quotes, quote_variables
lazy from portkit.model.server_launcher import REFERENCE_PREFIX, select_launcher
lazy from portkit.render.hooks.config import read_runtime_file

PLUGIN_ROOT_VARIABLE = "${CLAUDE_PLUGIN_ROOT}"
# The number of `${` in a default is bounded, so that a search through unclosed references takes linear time.
_TEXT = r"(?:[^}$]|\$(?!\{))*+"
VARIABLE_REFERENCE = re.compile(
    rf"\$\{{(?P<name>[A-Za-z_][\w.]*+)(?::-(?P<default>{_TEXT}(?:\$\{{{_TEXT}){{0,8}}+))?\}}"
)
DATA_DIRECTORY = ".portkit/data"  # relative to the home directory; the bridge uses the same path
LAUNCH_KEYS = ("command", "args", "env")
_CMD_SYNTAX = frozenset(' "%&<>^|')

type Settings = dict[str, Any]


def render_server(server: BaseComponent, context: RenderContext) -> Rendering:
    if has_client_reference(get_launch_settings(server, "cwd", "url", "headers"), context):
        yield Dropped(server, "the client would replace a part of its settings by a file or a variable")
        return
    settings = yield from build_settings(server, context)
    yield from render_entry(server, context, settings)


def build_settings(server: BaseComponent, context: RenderContext) -> Rendering[Settings]:
    """Return the adapter's `fields` and `options` for `server`."""
    server_format = context.get_format(Kind.SERVER)
    renames = get_field_renames(server_format.fields)
    values = {**server.fields.data, "type": server_format.transports[server.fields["type"]]}
    settings = omit_nulls({field: values.get(field) for field in renames.values()})
    if server_format.starts_in_plugin_root and "command" in settings:
        yield describe_working_directory(server)
    if server_format.expands_bare_variables and re.search(r"\$[A-Za-z_]", str(settings)):
        yield Weakened(server, "`$NAME` without braces is expanded, which Claude Code leaves as text")
    settings = yield from omit_unusable_cwd(server, context, settings)
    settings = yield from convert_settings(server, context, settings | select_fields(server, *OPTIONS))
    if server_format.variable is None and server_format.expands_local_variables and "${" in str(settings):
        yield Weakened(server, "whether variables and the plugin's directory are expanded is not known")
    native_keys = {field: key for key, field in renames.items()}
    constants = {key: value for key, value in server_format.fields.items() if key not in renames}
    options = yield from build_options(server, context, settings)
    fields = {native_keys.get(field, field): value for field, value in settings.items() if field not in OPTIONS}
    return fields | constants | options


def omit_unusable_cwd(server: BaseComponent, context: RenderContext, settings: Settings) -> Rendering[Settings]:
    if (cwd := settings.get("cwd")) is None:
        return settings
    is_in_project = not cwd.startswith(("/", "$")) or "${CLAUDE_PROJECT_DIR}" in cwd
    is_shared = context.method.servers == ".mcp.json" and "claude" in context.install_context.peers
    if is_in_project and context.get_format(Kind.SERVER).starts_in_plugin_root:
        yield DroppedField(server, "cwd", "is omitted, because a bundle's server cannot find the project")
    elif is_shared and "${CLAUDE_P" in str(settings):  # It would change the command.
        yield DroppedField(server, "cwd", "is omitted, because Claude Code reads the same entry and ignores it")
    else:
        return settings
    return omit_keys(settings, "cwd")


def render_entry(server: BaseComponent, context: RenderContext, settings: Settings) -> Rendering:
    """Yield the config entry with `settings`, the copied fields and the overrides."""
    server_format = context.get_format(Kind.SERVER)
    copied = yield from copy_fields(server, context, [*get_field_renames(server_format.fields).values(), *OPTIONS])
    name, value = context.get_name(server), apply_overrides(server, context, settings | copied)
    if server_format.name_key:
        yield Entry(context.method.servers, (server_format.table,), {server_format.name_key: name} | value, append=True)
    else:
        yield Entry(context.method.servers, (server_format.table, name), value)
    yield Delivered(server)


def has_client_reference(settings: Settings, context: RenderContext) -> bool:
    """Whether the client would replace text in `settings` that Claude Code leaves as it is."""
    pattern = context.get_format(Kind.SERVER).reference_pattern
    return bool(pattern and re.search(pattern, str(settings)))


def find_unsupported_transport(server: BaseComponent, context: RenderContext) -> Dropped | None:
    transport = server.fields["type"]
    if context.method.servers and transport in context.get_format(Kind.SERVER).transports:
        return None
    return Dropped(server, f"the `{transport}` transport is not supported", "type")


def convert_settings(server: BaseComponent, context: RenderContext, settings: Settings) -> Rendering[Settings]:
    """Convert the references in `settings`. A launcher expands those of a local server that the client cannot."""
    server_format, is_local = context.get_format(Kind.SERVER), "command" in settings
    lost_defaults = []

    def format_reference(reference: re.Match[str]) -> str:
        if reference["default"] is not None and not (server_format.variable_defaults or is_local):
            lost_defaults.append(Weakened(server, "a variable's default is not used"))
        elif reference["default"] is not None:
            return reference[0]
        return (server_format.variable or "${{name}}").replace("{name}", reference["name"])

    def needs_launcher(word: str) -> bool:
        has_default = not server_format.variable_defaults and "${" in word and ":-" in word
        has_reference = not server_format.expands_local_variables and _has_environment_variable(word, context)
        return has_default or has_reference or _has_directory_variable(word, context)

    settings = yield from replace_references(server, context, settings, format_reference)
    yield from lost_defaults
    expands_nothing = server_format.variable is None and not server_format.expands_local_variables
    if expands_nothing and _has_environment_variable(str(settings), context):
        local_reason = "it gets a variable only if the client passes its own environment to servers"
        yield Weakened(server, local_reason if is_local else "a variable in its URL or headers is not expanded")
    wrapped = (yield from wrap_in_launcher(server, settings, context, needs_launcher)) if is_local else settings
    if server_format.joins_arguments_on_windows and any(map(_CMD_SYNTAX.intersection, wrapped.get("args", ()))):
        yield Note(server, "on Windows the client does not quote its arguments, and one has a space or an operator")
    if server_format.expands_shell_syntax:
        return _escape_shell_syntax(wrapped, has_script=wrapped is not settings and wrapped["command"] == "sh")
    return wrapped


def _has_environment_variable(text: str, context: RenderContext) -> bool:
    return any(
        reference["name"] not in ROOT_VARIABLES and reference[0] != context.method.mcp_plugin_root
        for reference in VARIABLE_REFERENCE.finditer(text)
    )


def _escape_shell_syntax(settings: Settings, *, has_script: bool) -> Settings:
    """Leave only variable references for the client to expand. Those in a generated script are for `sh`."""
    escape_literals = partial(re.sub, r"[\\`]|\$(?!\{[A-Za-z_]\w*(?:\}|:-))", r"\\\g<0>")
    escaped = {
        key: map_strings(value, escape_literals) if key in (*LAUNCH_KEYS, "url", "headers") else value
        for key, value in settings.items()
    }
    if has_script:
        escaped["args"][1] = re.sub(r"[\\`$]", r"\\\g<0>", settings["args"][1])
    return escaped


def replace_references(
    server: BaseComponent, context: RenderContext, settings: Settings, format_reference: Callable[[re.Match[str]], str]
) -> Rendering[Settings]:
    """Replace Claude Code's directory variables by paths, and other references by `format_reference`.

    A directory variable of a local server remains if only a launcher can expand it.
    """
    losses, is_local, root = [], "command" in settings, context.method.mcp_plugin_root
    is_root_relative = bool(root) and not _is_absolute_root(root)
    has_project = not context.get_format(Kind.SERVER).starts_in_plugin_root

    def replace_reference(reference: re.Match[str], *, is_absolute: bool) -> str:
        name = reference["name"]
        if name == "CLAUDE_PLUGIN_ROOT":
            return PLUGIN_ROOT_VARIABLE if is_absolute and is_root_relative else root or PLUGIN_ROOT_VARIABLE
        if name == "CLAUDE_PROJECT_DIR":
            return f"${{{name}}}" if is_absolute and has_project else "."
        if name == "CLAUDE_PLUGIN_DATA" and is_local:
            return f"${{{name}}}"
        if name == "CLAUDE_PLUGIN_DATA":  # unexpanded, it would mean the filesystem's root or a project directory
            return f"{VARIABLE_REFERENCE.sub(format_reference, '${HOME}')}/{DATA_DIRECTORY}/{context.plugin.name}"
        if name.startswith("user_config."):
            losses.append(Weakened(server, f"`${{{name}}}` is not expanded"))
            return reference[0]
        return format_reference(reference)

    def convert_value(value: Any, *, is_absolute: bool) -> Any:
        return map_strings(value, partial(VARIABLE_REFERENCE.sub, partial(replace_reference, is_absolute=is_absolute)))

    if exported := _list_exported_variables(settings, context):
        settings = settings | {"env": {name: f"${{{name}}}" for name in exported} | settings.get("env", {})}
    is_absolute = is_local and ("cwd" in settings or not settings.get("env", {}).keys().isdisjoint(ROOT_VARIABLES))
    converted = {
        key: convert_value(value, is_absolute=is_absolute and key in LAUNCH_KEYS) if key != "headersHelper" else value
        for key, value in settings.items()
    }
    if "cwd" in settings and _has_directory_variable(str(omit_keys(converted, "cwd")), context):
        converted["cwd"] = convert_value(settings["cwd"], is_absolute=True)
    if "headersHelper" in settings:
        converted["headersHelper"] = expand_directory_variables(settings["headersHelper"], context)
    yield from losses
    return converted


def _is_absolute_root(root: str) -> bool:
    return root.startswith("$") or bool(PureWindowsPath(root).anchor)


def _list_exported_variables(settings: Settings, context: RenderContext) -> list[str]:
    """Return the directory variables that the plugin's scripts mention, if the server runs code of the plugin.

    Claude Code exports all of them. Elsewhere that can take a launcher, so the others are omitted.
    """
    if "command" not in settings or PLUGIN_ROOT_VARIABLE not in str(settings):
        return []
    files = context.plugin.files
    paths = {path for paths in context.scripts_by_stem.values() for path in paths}
    paths |= files.keys() & re.findall(r"CLAUDE_PLUGIN_ROOT\}/([^\s'\"]+)", str(settings))
    mentioned = {name for path in paths for name in re.findall(rb"CLAUDE_P[A-Z_]+", files[path].data)}
    has_project = not context.get_format(Kind.SERVER).starts_in_plugin_root
    return [
        name for name in ROOT_VARIABLES if name.encode() in mentioned and (has_project or name != "CLAUDE_PROJECT_DIR")
    ]


def _has_directory_variable(text: str, context: RenderContext) -> bool:
    """Whether `text`, after `replace_references`, has a directory variable that the client does not expand."""
    return any(f"${{{name}}}" in text for name in ROOT_VARIABLES if f"${{{name}}}" != context.method.mcp_plugin_root)


def _format_directory(name: str, context: RenderContext) -> str:
    """Return shell text, for use inside double quotes, that gives the value of the directory variable `name`."""
    if name == "CLAUDE_PLUGIN_DATA":
        return f"${{HOME}}/{DATA_DIRECTORY}/{context.plugin.name}"
    if name == "CLAUDE_PROJECT_DIR":
        return "$(pwd)"
    root = context.method.mcp_plugin_root
    if context.install_context.install_method is InstallMethod.PROJECT and not root.startswith("$"):
        return f"{format_project_search(context.plugin.name)}/{context.method.root}"
    return "$(pwd -P)" if root == "." else root if root.startswith("$") else escape_for_double_quotes(root)


def expand_directory_variables(command: str, context: RenderContext) -> str:
    """Replace the directory variables in the shell `command`."""
    pattern = "|".join(rf"\$(?:\{{{name}\}}|{name}\b)" for name in ROOT_VARIABLES)
    return re.sub(pattern, lambda match: _format_directory(match[0].strip("${}"), context), quote_variables(command))


def get_launch_settings(server: BaseComponent, *extra_keys: str) -> Settings:
    return select_fields(server, *LAUNCH_KEYS, *extra_keys)


def wrap_in_launcher(
    server: BaseComponent, settings: Settings, context: RenderContext, needs_launcher: Callable[[str], bool]
) -> Rendering[Settings]:
    """Start the server through a launcher if `needs_launcher` is true for its command, an argument, `env` or `cwd`."""
    words, environment = [settings["command"], *settings.get("args", ())], settings.get("env", {})
    values = [*words, *environment.values(), settings.get("cwd", "")]
    if not any(map(needs_launcher, values)):
        return settings
    if re.search(r"(^|[./])(ba|z)?sh$", settings["command"]):  # It needs a shell anyway, and perhaps no Python.
        return _wrap_in_shell(settings, context, needs_launcher)
    uses_root = PLUGIN_ROOT_VARIABLE in str(get_launch_settings(server, "cwd"))
    if not (uses_root or context.get_format(Kind.SERVER).locates_plugin_root):
        yield Note(server, "it starts through `sh`, which expands its variables, and Windows usually lacks that")
        return _wrap_in_shell(settings, context, needs_launcher)

    def convert_reference(reference: re.Match[str]) -> str:
        is_for_client = reference[0] == root or "." in reference["name"] or not needs_launcher(reference[0])
        return reference[0] if is_for_client else f"{REFERENCE_PREFIX}{reference[0][2:]}"

    def convert_value(value: str) -> str:
        return VARIABLE_REFERENCE.sub(convert_reference, value.replace(REFERENCE_PREFIX, f"{REFERENCE_PREFIX}}}"))

    root, (program, launcher) = context.method.mcp_plugin_root, select_launcher(settings["command"])
    is_searched = root != "." and not _is_absolute_root(root)
    exported = {key: value for key, value in environment.items() if needs_launcher(value)}
    options = [f"data={context.plugin.name}"] * any("${CLAUDE_PLUGIN_DATA}" in value for value in values)
    options += [f"cwd={settings['cwd']}"] if "cwd" in settings else []
    options += [f"env={key}={value}" for key, value in exported.items()]
    launcher_options = launcher.build_options(context.method.root if is_searched else root, is_searched=is_searched)
    yield OutputFile(context.join_root(launcher.path), read_runtime_file(f"servers/{launcher.file_name}"))
    arguments = [*launcher_options, *map(convert_value, [*options, "--", *words])]
    return _replace_launch_settings(settings, program, arguments, exported)


def _replace_launch_settings(settings: Settings, command: str, arguments: list[str], exported: Settings) -> Settings:
    """The new command applies `cwd` and the variables in `exported` itself."""
    environment = omit_keys(settings.get("env", {}), *exported)
    launch_settings = {"command": command, "args": arguments} | ({"env": environment} if environment else {})
    return launch_settings | omit_keys(settings, *LAUNCH_KEYS, "cwd")


def _wrap_in_shell(settings: Settings, context: RenderContext, needs_shell: Callable[[str], bool]) -> Settings:
    words, environment = [settings["command"], *settings.get("args", ())], settings.get("env", {})
    values = [*words, *environment.values(), settings.get("cwd", "")]
    arguments: list[str] = []

    def format_word(word: str) -> str:
        if needs_shell(word):
            return _quote_word(word, context)
        arguments.append(word)  # It stays an argument, so that the client still expands it.
        return f'"${len(arguments)}"' if len(arguments) < 10 else f'"${{{len(arguments)}}}"'

    statements = []
    if any("${CLAUDE_PLUGIN_DATA}" in value for value in values):
        statements.append(f'mkdir -p "{_format_directory("CLAUDE_PLUGIN_DATA", context)}"')
    if exported := {key: value for key, value in environment.items() if needs_shell(value)}:
        assignments = (f"{shlex.quote(key)}={_quote_word(value, context)}" for key, value in exported.items())
        statements.append(f"export {' '.join(assignments)}")
    call = " ".join(map(format_word, words))
    if "cwd" in settings:  # The words are expanded first, because they may depend on the initial directory.
        statements += [f"set -- {call}", f'cd {_quote_word(settings["cwd"], context)} && exec "$@"']
    else:
        statements.append(f"exec {call}")
    return _replace_launch_settings(settings, "sh", ["-c", "; ".join(statements), "sh", *arguments], exported)


def _quote_word(word: str, context: RenderContext) -> str:
    """Quote `word` for `sh`, so that only its references are expanded."""
    fragments, end = [], 0
    for reference in VARIABLE_REFERENCE.finditer(word):
        name, default = reference["name"], reference["default"]
        if name in ROOT_VARIABLES:
            expansion = _format_directory(name, context)
        elif "." in name:
            expansion = escape_for_double_quotes(reference[0])
        else:
            expansion = f"${{{name}}}" if default is None else f"${{{name}:-{escape_for_double_quotes(default)}}}"
        fragments += [escape_for_double_quotes(word[end : reference.start()]), expansion]
        end = reference.end()
    return '"' + "".join(fragments) + escape_for_double_quotes(word[end:]) + '"'


def describe_working_directory(server: BaseComponent) -> Weakened:
    reason = "it starts in the plugin's directory, not in the project"
    if "${CLAUDE_PROJECT_DIR}" in str(get_launch_settings(server)):
        reason += ", and is given that directory for `${CLAUDE_PROJECT_DIR}`"
    return Weakened(server, reason)
