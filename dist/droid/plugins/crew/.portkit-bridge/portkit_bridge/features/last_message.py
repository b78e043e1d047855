"""Adds `last_assistant_message` to Stop, in a client whose protocol adapter must look it up."""

from __future__ import annotations

from ..protocols import load_protocol_adapter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..calls import Call, Request


def prepare_calls(request: Request, calls: list[Call]) -> list[Call]:
    protocol: Any = load_protocol_adapter(request.config["target"])
    for call in calls:
        if call.event == "Stop":
            call.payload["last_assistant_message"] = protocol.read_last_message(request)
    return calls
