"""The chat-completions wire format, which more than one client uses."""

import json
import uuid
from collections.abc import Callable
from typing import Any

from portkit.model.values import join_strings
from portkit.verify.actions import Call
from portkit.verify.model_server import Reply
from portkit.verify.script import Request, Script, ScriptedToolCall


def get_tools(request: Request) -> dict[str, Any]:
    return {tool["function"]["name"]: tool["function"] for tool in request.body["tools"] if "function" in tool}


def build_reply(body: dict[str, Any], script: Script, translate_call: Callable[[ScriptedToolCall], Call]) -> Reply:
    responses = (message for message in body.get("messages", ()) if message["role"] == "tool")
    request = Request(body, {response["tool_call_id"]: join_strings(response["content"]) for response in responses})
    tool_call = script.get_next_call(request) if body.get("tools") or script.is_agent_request(request) else None
    call = (tool_call.id, translate_call(tool_call)) if tool_call else None
    return format_reply(body, call, script.final_message)


def format_reply(body: dict[str, Any], tool_call: tuple[str, Call] | None, text: str = "") -> Reply:
    """Respond with `tool_call`, which is an id and a call, or else with `text`."""
    message: dict[str, Any] = {"role": "assistant", "content": text}
    if tool_call:
        call_id, call = tool_call
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        calls = [{"index": 0, "id": call_id, "type": "function", "function": function}]
        message |= {"content": None, "tool_calls": calls}

    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 0, "model": body.get("model"), "usage": usage}
    final_choice = {"index": 0, "finish_reason": "tool_calls" if tool_call else "stop"}
    if not body.get("stream"):
        return head | {"object": "chat.completion", "choices": [final_choice | {"message": message}]}
    choices = [{"index": 0, "delta": message, "finish_reason": None}, final_choice | {"delta": {}}]
    return [*(head | {"object": "chat.completion.chunk", "choices": [choice]} for choice in choices), "[DONE]"]
