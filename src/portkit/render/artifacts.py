"""The values that renderers yield."""

from collections.abc import Generator

from msgspec import Struct

from portkit.content import File
from portkit.findings import Finding, Location
from portkit.model import BaseComponent
from portkit.render.output import Block, Entry, SupportLevel


class OutputFile(Struct, frozen=True):
    """A whole file. `origin` is the source that a path conflict is reported at; by default, the plugin's manifest."""

    path: str
    content: File | str
    origin: Location | None = None


class Delivered(Struct, frozen=True):
    """The component reaches the client, at `level` or else at the level in the adapter's support matrix."""

    component: BaseComponent
    level: SupportLevel | None = None


class Weakened(Struct, frozen=True):
    """The component does less than in Claude Code. `is_restriction` means that the model gains a capability by it."""

    component: BaseComponent
    reason: str
    field: str = ""
    is_restriction: bool = False


class Dropped(Struct, frozen=True):
    """The component is omitted."""

    component: BaseComponent
    reason: str
    field: str = ""
    is_restriction: bool = False


class DroppedField(Struct, frozen=True):
    """A field is omitted, and the component works without it."""

    component: BaseComponent
    field: str
    reason: str = "has no counterpart"


class Note(Struct, frozen=True):
    """A difference too small to change the component's support level. `detail` is the lost item of `field`."""

    component: BaseComponent
    reason: str
    field: str = ""
    detail: str = ""


class LinkedPath(Struct, frozen=True):
    """A body refers to this path in the plugin, so the output must have a file there."""

    path: str


class MergedPath(Struct, frozen=True):
    """The content of this support file is part of a generated file, so the file itself is not copied."""

    path: str


type SupportRecord = Delivered | Weakened | Dropped | DroppedField | Note
type Artifact = OutputFile | Entry | Block | SupportRecord | Finding | LinkedPath | MergedPath
type Rendering[Result = None] = Generator[Artifact, None, Result]
"""Yields artifacts and returns a `Result`, so that a caller writes `result = yield from render_something(...)`."""
