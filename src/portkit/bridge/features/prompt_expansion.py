"""Raises UserPromptExpansion when the user types one of the plugin's commands or skills."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Call, Request


def prepare_calls(request: Request, calls: list[Call]) -> list[Call]:
    """Its call is first, so that a denial precedes the command's inline shell."""
    if not calls or not (invocation := calls[0].invocation):
        return calls
    expansion_calls = request.build_calls(
        "UserPromptExpansion",
        prompt=calls[0].payload["prompt"],
        expansion_type="slash_command",
        command_name=invocation.name,
        command_args=invocation.arguments,
        command_source="plugin",
    )
    return [*expansion_calls, *calls]
