"""Gives hooks the plugin's `userConfig` options: each is a variable in the client's environment, or its default."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls import Call, Json, Request


def get_hook_variables(request: Request, call: Call, hook: Json) -> dict[str, str]:
    return {name: os.environ.get(name, default) for name, default in request.get_settings(__name__).items()}
