"""Features of Claude Code that the bridge emulates, one module each, written once for all clients.

`config["features"]` maps a module's name to its settings. Only those modules are copied into the plugin and loaded, in
that order. A module defines any of these stages, and finds its settings with `request.get_settings(__name__)`:

`prepare_calls(request, calls) -> list[Call]`
    Runs first. Adds fields to the payloads, or adds and removes calls.
`check_call(request, call) -> HookResult | None`
    Runs for every call before any hook. A block reason on PreToolUse denies the request, and no hook runs.
`is_hook_active(request, call, hook) -> bool`
    Decides whether a frontmatter hook that this feature registered runs for a `call` that it matches. `hook["owner"]`
    has the `kind` and the source `name` of its component.
`get_hook_variables(request, call, hook) -> dict[str, str]`
    Returns environment variables for one run of a hook.
`execute_hook(request, execution) -> HookResult | None`
    Runs a hook in place of the default, which starts its command, or returns None. It may be called in a thread.
`finish_call(request, call, result) -> None`
    Runs after the call's hooks, and edits their merged `result`. `updated_input` still has Claude Code's field names.
`finish_request(request, calls, result) -> None`
    Runs last, with the result of all calls.

A stage sees every event that the bridge was started for, also on behalf of another feature, so it tests `call.event`.
An exception denies a guarded call, and is a notice on any other.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any


def list_stage_functions(feature_names: Iterable[str], stage: str) -> list[Callable[..., Any]]:
    functions = []
    for name in feature_names:
        __import__(f"{__name__}.{name}")
        if function := getattr(sys.modules[f"{__name__}.{name}"], stage, None):
            functions.append(function)
    return functions
