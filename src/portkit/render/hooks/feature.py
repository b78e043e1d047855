"""What a planner returns to make the bridge load one of the modules in `bridge/features/`."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from portkit.model import Component


class Subscription(Struct, frozen=True):
    """A reason to start the bridge. `event` has Claude Code's name, and is ignored if the client lacks it.

    `tools` has Claude Code's names, with `mcp__*` for MCP tools; None is every tool. `timeout` is the time in seconds
    that the feature may take. With `is_guard`, the call is denied if the bridge cannot run. `native_tools` are
    patterns for the client's own names. Without `sends_context`, the feature only observes the event.
    """

    event: str
    tools: Sequence[str] | None = None
    timeout: float = 0
    is_guard: bool = False
    native_tools: Sequence[str] = ()
    sends_context: bool = True


class Feature(Struct, frozen=True):
    """`name` is that of the module, if the feature needs one, and `settings` is any JSON value that it reads.

    The frontmatter hooks of `hook_owners` are registered, and run if the module's `is_hook_active` accepts them.
    """

    name: str
    settings: Any = None
    subscriptions: Sequence[Subscription] = ()
    hook_owners: Sequence[Component] = ()
