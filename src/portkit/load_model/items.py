"""The input and the result of a prediction."""

from collections.abc import Hashable
from copy import replace
from enum import StrEnum
from typing import Any

from msgspec import Struct

from portkit.load_model.declarations import Category, Scope
from portkit.load_model.files import Origin


class Session(Struct, frozen=True):
    """`directory` is where the client starts, relative to the project's root.

    `is_trusted` is whether the client has a record of trust in the project. `is_approved` is whether it has the
    separate approvals that it requires for single hooks or agents.
    """

    directory: str = ""
    is_trusted: bool = True
    is_approved: bool = True
    is_interactive: bool = False


class Status(StrEnum):
    LOADED = "loaded"
    MERGED = "merged"
    """An identical copy loads, so nothing is lost."""
    SHADOWED = "shadowed"
    AMBIGUOUS = "ambiguous"
    """Another item has the same name, and the client selects neither, or either."""
    DISABLED = "disabled"
    TRUNCATED = "truncated"
    NEEDS_TRUST = "needs-trust"
    NEEDS_APPROVAL = "needs-approval"
    NEEDS_ROOT = "needs-root"


class Item(Struct, frozen=True):
    """A file, a block or a config entry that a client finds. `path` is the path by which it finds the file.

    `value` is the text or the entry. `native_plugin` is the directory of the plugin that the client loads it from.
    `cause` is the path of the file that is responsible for `status`, if any, and `detail` the setting or the limit.
    """

    category: Category
    name: str
    path: str
    scope: Scope
    value: Any
    origin: Origin = Origin()
    selector: Hashable = None
    native_plugin: str = ""
    status: Status = Status.LOADED
    cause: str = ""
    detail: str = ""

    @property
    def is_loaded(self) -> bool:
        return self.status is Status.LOADED

    @property
    def is_effective(self) -> bool:
        """Whether the client has this content, from this item or from an identical copy."""
        return self.status in (Status.LOADED, Status.MERGED)

    def exclude(self, status: Status, cause: str = "", detail: str = "") -> Item:
        """Return the item with `status`, unless it is excluded already."""
        return replace(self, status=status, cause=cause, detail=detail) if self.is_loaded else self
