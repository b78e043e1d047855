"""Agent Plugins 1.0: the restrictions on a server's entry, which make it invalid where other clients accept it."""

import re
from copy import replace
from ipaddress import ip_address
from urllib.parse import urlsplit

from portkit.model import BaseComponent
from portkit.model.values import omit_keys
from portkit.render import servers
from portkit.render.artifacts import Dropped, DroppedField, Rendering
from portkit.render.context import RenderContext
from portkit.render.pipeline import Renderers

_ROOT = "${PLUGIN_ROOT}"
_RESERVED_VARIABLES = frozendict(PLUGIN_ROOT="${CLAUDE_PLUGIN_ROOT}", PLUGIN_DATA="${CLAUDE_PLUGIN_DATA}")


def _render_server(server: BaseComponent, context: RenderContext) -> Rendering:
    if "url" in server.fields and not _is_valid_url(server.fields["url"]):
        yield Dropped(server, "its URL must be literal, have no user or fragment, and use HTTPS or loopback", "url")
        return
    server = yield from _omit_reserved_variables(server)
    settings = yield from servers.build_settings(server, context)
    if "command" in settings:
        settings = yield from _restrict_paths(server, settings, context)
    yield from servers.render_entry(server, context, {"type": settings["type"]} | settings)


def _is_valid_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        if "${" in url or "#" in url or "@" in parts.netloc or not parts.hostname:
            return False
        is_secure = parts.scheme == "https" or parts.hostname == "localhost" or ip_address(parts.hostname).is_loopback
    except ValueError:
        return False
    return is_secure and parts.scheme in ("http", "https")


def _omit_reserved_variables(server: BaseComponent) -> Rendering[BaseComponent]:
    """The client sets these variables itself, and rejects an entry that does."""
    environment = server.fields.get("env", {})
    if environment.keys().isdisjoint(_RESERVED_VARIABLES):
        return server
    for name, value in _RESERVED_VARIABLES.items():
        if environment.get(name, value) != value:
            yield DroppedField(server, "env", f"cannot set {name}, which the client sets")
    return replace(server, fields=server.fields.merge_data({"env": omit_keys(environment, *_RESERVED_VARIABLES)}))


def _restrict_paths(
    server: BaseComponent, settings: servers.Settings, context: RenderContext
) -> Rendering[servers.Settings]:
    """`command` must be a bare name or start with `./`, and `cwd` must be in the package. A launcher may differ."""
    command, cwd = settings["command"], settings.get("cwd", _ROOT)
    invalid_words = {cwd} if not _is_in_package(cwd) else set()
    if "/" in command and not _is_in_package(command):
        invalid_words.add(command)
    if invalid_words:
        return (yield from servers.wrap_in_launcher(server, settings, context, invalid_words.__contains__))
    return settings | {"command": command.replace(_ROOT, ".", 1)}


def _is_in_package(path: str) -> bool:
    return bool(re.match(rf"\./|{re.escape(_ROOT)}(/|\Z)", path)) and ".." not in path.split("/")


RENDERERS = Renderers(server=_render_server)
