"""Determines whether an MCP server's tools reached the model, and if not, why. Clients do not report the cause."""

import re
from collections.abc import Collection, Mapping

from portkit.model import BaseComponent
from portkit.model.values import join_strings, map_strings
from portkit.render.servers import VARIABLE_REFERENCE, get_launch_settings
from portkit.verify.drivers.base import LaunchSpec
from portkit.verify.results import CheckResult, Status, extract_error_line
from portkit.verify.scratch import ExecutionError, Scratch

STARTUP_TIMEOUT_SECONDS = 5

_PACKAGE_RUNNER = re.compile(r"(?<![\w.-])(npx|bunx|pnpx|uvx|pipx|docker|podman|dlx|npm exec|uv tool run)(?![\w.-])")
_NETWORK_ERROR = re.compile(
    r"ENOTCACHED|EAI_AGAIN|ENOTFOUND|ENETUNREACH|Network is unreachable|name resolution|dns error"
)


def find_connected_servers(prefixes: Mapping[str, str], tools: Collection[str]) -> set[str]:
    """Return the servers that provide `tools`. `prefixes` maps each server to the prefix of its tool names."""

    def normalize_name(name: str) -> str:  # Each client replaces other punctuation.
        return re.sub(r"\W", "_", name)

    longest_first = sorted(prefixes, key=lambda server: -len(prefixes[server]))
    owners = (
        [server for server in longest_first if normalize_name(tool).startswith(normalize_name(prefixes[server]))]
        for tool in tools
    )
    return {candidates[0] for candidates in owners if candidates}


def diagnose_server(server: BaseComponent, workspace: Scratch, plugin_root: str) -> CheckResult:
    """Start `server` without a client to find its error, unless it needs the network or an unset variable."""
    if server.fields["type"] != "stdio":
        return CheckResult(Status.UNCHECKED, "it is remote, and needs the network")
    if runner := _PACKAGE_RUNNER.search(" ".join([server.fields["command"], *server.fields.get("args", ())])):
        return CheckResult(Status.UNCHECKED, f"did not start offline: `{runner[0]}` has to fetch it")

    values = {**workspace.env, "CLAUDE_PLUGIN_ROOT": plugin_root, "CLAUDE_PROJECT_DIR": str(workspace.project)}
    settings = get_launch_settings(server)
    required_variables = {
        match["name"] for match in VARIABLE_REFERENCE.finditer(join_strings(settings)) if match["default"] is None
    }
    if unset_variables := sorted(required_variables - values.keys()):
        return CheckResult(
            Status.UNCHECKED, f"did not start without {', '.join(unset_variables)}; see `env` in verify.yaml"
        )

    def expand_variable(reference: re.Match[str]) -> str:
        return values.get(reference["name"], reference["default"])

    expanded = map_strings(settings, lambda text: VARIABLE_REFERENCE.sub(expand_variable, text))
    launch = LaunchSpec(
        [expanded["command"], *expanded.get("args", ())], expanded.get("env", {}), timeout=STARTUP_TIMEOUT_SECONDS
    )
    try:
        process = workspace.launch(launch)
    except ExecutionError as error:
        return CheckResult(Status.FAILED, f"did not start: {error}")
    if _NETWORK_ERROR.search(process.stderr):
        return CheckResult(Status.UNCHECKED, f"did not start offline: {extract_error_line(process.stderr)}")
    if process.code:
        return CheckResult(
            Status.FAILED, f"did not start: it exits {process.code}: {extract_error_line(process.stderr)}"
        )
    return CheckResult(
        Status.FAILED, "offers no tool" + (f"; it says: {extract_error_line(process.stderr)}" if process.stderr else "")
    )
