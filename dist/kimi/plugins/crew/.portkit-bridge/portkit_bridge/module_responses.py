"""The response for a client whose hooks are JavaScript. protocols/bridge_client.js parses it."""

from __future__ import annotations

from .calls import HookResult, Request, join_paragraphs, omit_empty_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Json


def format_module_response(request: Request, result: HookResult) -> Json:
    notice = join_paragraphs(result.notices)
    if request.event == request.config["events"]["PostToolUse"]:
        output = {} if result.updated_output is None else {"output": result.updated_output}
        context = join_paragraphs([result.feedback, *result.stop_reasons])
        return {**omit_empty_fields(context=context, notice=notice), **output}
    return omit_empty_fields(
        block=result.deny_reason,
        input=result.updated_input,
        variables=result.shell_variables,
        context=join_paragraphs(result.context + result.subagent_context),
        notice=notice,
    )
