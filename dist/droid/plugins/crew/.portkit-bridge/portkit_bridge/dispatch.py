"""Selects the hooks for one call, runs them, and lets each feature edit their result."""

from __future__ import annotations

import os

from .calls import Call, HookResult, Request, list_runnable_hooks
from .features import list_stage_functions
from .json_codec import format_json
from .matching import applies_to_payload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Json


def evaluate_call(request: Request, call: Call) -> HookResult:
    result = _run_matching_hooks(request, call)
    for finish_call in list_stage_functions(request.config["features"], "finish_call"):
        finish_call(request, call, result)
    rewritten, result.updated_input = result.updated_input, None
    if rewritten is not None and all(rewritten != payload["tool_input"] for payload in call.payloads):
        result.updated_input = call.restore_arguments(rewritten) if call.restore_arguments else None
        if result.updated_input is None:
            result.block_reasons.append(
                f"A hook requires this input instead. Repeat the call with it: {format_json(rewritten)}"
            )
    return result


def _run_matching_hooks(request: Request, call: Call) -> HookResult:
    def select_payload(hook: Json, call: Call) -> Json | None:
        # A hook that names PowerShell prefers the original command to its translation.
        is_reversed = request.shell == "powershell" and "PowerShell" in hook["matcher"]
        payloads = call.payloads[::-1] if is_reversed and call.payload.get("tool_name") == "Bash" else call.payloads
        return next((payload for payload in payloads if applies_to_payload(hook, payload, request.project)), None)

    matches: dict[tuple[str, ...], tuple[Json, Json]] = {}
    for hook in list_runnable_hooks(request.config):
        payload = select_payload(hook, call)
        if payload and not (call.parent and select_payload(hook, call.parent)) and _is_active(request, call, hook):
            matches.setdefault(tuple(hook["run"]), (hook, payload))  # As in Claude Code, duplicates run once.
    if not matches:
        return HookResult()
    from .handlers import HookExecution, execute_command_hook, execute_hooks

    variables = request.variables
    try:
        if not os.path.isdir(variables["CLAUDE_PLUGIN_DATA"]):
            os.makedirs(variables["CLAUDE_PLUGIN_DATA"], exist_ok=True)
    except OSError:
        pass  # Most scripts never use it, and one that does reports the error.
    functions = list_stage_functions(request.config["features"], "get_hook_variables")
    runners = list_stage_functions(request.config["features"], "execute_hook")

    def build_variables(hook: Json) -> dict[str, str]:
        return {**variables, **{name: value for get in functions for name, value in get(request, call, hook).items()}}

    def execute_hook(execution: HookExecution) -> HookResult:
        results = (run(request, execution) for run in runners)
        return next(filter(None, results), None) or execute_command_hook(execution)

    os.chdir(request.project)
    executions = [HookExecution(hook, payload, build_variables(hook)) for hook, payload in matches.values()]
    return execute_hooks(executions, execute_hook)


def _is_active(request: Request, call: Call, hook: Json) -> bool:
    functions = list_stage_functions([hook["feature"]] if "feature" in hook else [], "is_hook_active")
    return all(is_hook_active(request, call, hook) for is_hook_active in functions)
