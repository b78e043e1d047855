"""An agent's tool permissions, from its `tools` and `disallowedTools`."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

TOOL_ALIASES = {"Task": "Agent"}
EDITING_TOOLS = ("Write", "Edit")


class PermissionRule(NamedTuple):
    """One entry of a tool list. `Bash(git add:*)` has the scope `git add:*`."""

    tool: str
    scope: str | None = None

    @classmethod
    @lru_cache(maxsize=1024)
    def parse_entry(cls, entry: str) -> PermissionRule:
        tool, parenthesis, scope = entry.partition("(")
        return cls(TOOL_ALIASES.get(tool.strip(), tool.strip()), scope.removesuffix(")") if parenthesis else None)


class ToolPermissions(Struct, frozen=True):
    """`allowed` is None if every tool is allowed, and empty if none is."""

    allowed: tuple[PermissionRule, ...] | None
    denied: tuple[PermissionRule, ...]

    @classmethod
    def from_lists(cls, tools: Iterable[str] | None, disallowed: Iterable[str]) -> ToolPermissions:
        allowed = None if tools is None or "*" in tools else tuple(map(PermissionRule.parse_entry, tools))
        return cls(allowed, tuple(map(PermissionRule.parse_entry, disallowed)))

    @property
    def is_restricted(self) -> bool:
        return self.allowed is not None or bool(self.denied)

    @property
    def can_edit(self) -> bool:
        return any(map(self.grants_tool, EDITING_TOOLS))

    def grants_tool(self, tool: str) -> bool:
        """Whether the whole tool is granted. A scoped grant does not count, and a scoped denial denies the tool."""
        return (self.allowed is None or (tool, None) in self.allowed) and not self.denies_tool(tool)

    def denies_tool(self, tool: str) -> bool:
        """Whether `disallowedTools` names the tool, or the MCP server that it belongs to."""
        return bool(self.denied) and any(
            tool == denied.tool or (tool.startswith("mcp__") and tool.startswith(denied.tool.rstrip("_*") + "__"))
            for denied in self.denied
        )

    def get_scopes(self, tool: str) -> list[str]:
        """Return the granted scopes of a tool that is not granted as a whole."""
        if self.grants_tool(tool) or self.denies_tool(tool):
            return []
        return [grant.scope for grant in self.allowed or () if grant.tool == tool and grant.scope is not None]
