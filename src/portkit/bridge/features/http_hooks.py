"""Runs `http` hooks: the payload is the body of a POST request, and the response is the hook's JSON output."""

from __future__ import annotations

import os

from ..json_codec import format_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import HookResult, Json, Request
    from ..handlers import HookExecution

_MAX_RESPONSE_SIZE = 10_000_000


def execute_hook(request: Request, execution: HookExecution) -> HookResult | None:
    if execution.hook["handler"].get("type") != "http":
        return None
    from http.client import HTTPException

    from ..handlers import build_failure_result, parse_output

    try:
        status, body = _post_payload(execution)
    except (OSError, ValueError, HTTPException) as error:
        return build_failure_result(execution.hook, f"could not send its request: {error}")
    if not 200 <= status < 300:
        return build_failure_result(execution.hook, f"got the HTTP status {status}")
    if body and not body.startswith("{"):
        return build_failure_result(execution.hook, "got a response that is not a JSON object")
    return parse_output(execution.hook, 0, body, "")


def is_allowed_address(address: str) -> bool:
    """Like Claude Code, allow public and loopback addresses, but no private network or cloud metadata service."""
    from ipaddress import ip_address

    parsed = ip_address(address.partition("%")[0])
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    return parsed.is_global or parsed.is_loopback


def _post_payload(execution: HookExecution) -> tuple[int, str]:
    """A redirect is not followed, because the user consented to one URL."""
    from http.client import HTTPConnection, HTTPSConnection
    from urllib.parse import urlsplit

    from ..handlers import get_timeout_seconds

    handler = execution.hook["handler"]
    url = urlsplit(handler["url"])
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ValueError("`url` must start with http:// or https://")
    connection_class = HTTPSConnection if url.scheme == "https" else HTTPConnection
    port = url.port or connection_class.default_port
    _check_host(url.hostname, port)
    connection = connection_class(url.hostname, port, timeout=get_timeout_seconds(handler))
    try:
        connection.connect()
        if not is_allowed_address(connection.sock.getpeername()[0]):  # The name may resolve differently each time.
            raise ValueError(f"{url.hostname} has a private address")
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        connection.request(
            "POST", target, format_json(execution.payload).encode(), _build_headers(handler, execution.variables)
        )
        response = connection.getresponse()
        return response.status, response.read(_MAX_RESPONSE_SIZE).decode("utf-8-sig", "replace").strip()
    finally:
        connection.close()


def _check_host(host: str, port: int) -> None:
    import socket

    if not all(is_allowed_address(str(info[4][0])) for info in socket.getaddrinfo(host, port)):
        raise ValueError(f"{host} has a private address")


def _build_headers(handler: Json, variables: dict[str, str]) -> dict[str, str]:
    """A variable that `allowedEnvVars` does not list expands to nothing."""
    import re

    environment, allowed_names = {**os.environ, **variables}, handler.get("allowedEnvVars", ())

    def expand_variable(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return re.sub(r"[\r\n\0]", "", environment.get(name, "")) if name in allowed_names else ""

    headers = handler.get("headers", {}).items()
    expanded = {name: re.sub(r"\$\{(\w+)\}|\$([A-Za-z_]\w*)", expand_variable, value) for name, value in headers}
    return {"Content-Type": "application/json", **expanded}
