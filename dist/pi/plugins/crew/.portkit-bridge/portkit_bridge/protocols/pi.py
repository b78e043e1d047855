"""Pi's payloads and responses are those of pi.js, the extension that starts the bridge there."""

from __future__ import annotations

from ..calls import Call, HookResult, Request, join_paragraphs
from ..module_responses import format_module_response
from . import CANNOT_HALT, NO_PERMISSION_MODE, HookCapabilities

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Json

CAPABILITIES = HookCapabilities(CANNOT_HALT, NO_PERMISSION_MODE, takes_pre_tool_context=False, windows_shell="bash")

_FILE_RENAMES = {"path": "file_path"}
_ARGUMENT_RENAMES = {"read": _FILE_RENAMES, "write": _FILE_RENAMES, "grep": {"ignoreCase": "-i", "context": "-C"}}


def parse_request(request: Request) -> list[Call]:
    payload = request.payload
    is_error, output = payload.pop("is_error", False), payload.pop("output", None)
    request.is_reload = payload.pop("is_reload", False)
    request.set_common_fields(None)
    event = "PostToolUseFailure" if is_error else request.claude_event
    if "tool_name" not in payload:
        return request.build_calls(event)
    name, arguments = payload["tool_name"], payload["tool_input"] or {}
    tool = request.translate_tool_name(name)
    if name in request.config["tools"] and str(arguments.get("path")).startswith("file://"):
        from urllib.parse import unquote, urlsplit

        arguments = {**arguments, "path": unquote(urlsplit(arguments["path"]).path)}
    if name == "edit":
        return _build_edit_calls(request, event, arguments, output)
    return [request.build_tool_call(event, tool, arguments, _ARGUMENT_RENAMES.get(name, {}), output)]


def _build_edit_calls(request: Request, event: str, arguments: Json, output: str | None) -> list[Call]:
    """Each replacement is one Edit call. A hook can rewrite the call only if it has a single replacement."""

    def restore_arguments(rewritten: Json) -> Json:
        edit = {"oldText": rewritten["old_string"], "newText": rewritten["new_string"]}
        return {"path": rewritten["file_path"], "edits": [edit]}

    edits = arguments["edits"] or [{"oldText": "", "newText": ""}]
    inputs = (
        {"file_path": arguments["path"], "old_string": edit["oldText"], "new_string": edit["newText"]} for edit in edits
    )
    restore = restore_arguments if len(edits) == 1 else None
    return [Call(request.build_tool_payload(event, "Edit", each, output), restore_arguments=restore) for each in inputs]


def format_response(request: Request, result: HookResult) -> Json:
    """With `ask`, the user's approval overrides `block`."""
    response = format_module_response(request, result)
    if result.ask_reasons and not result.block_reasons:
        response["ask"] = join_paragraphs(result.ask_reasons)
    return response
