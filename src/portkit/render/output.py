"""The input and the result of rendering one plugin for one target."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any

from msgspec import Struct, field

from portkit.adapters import Destination, InstallMethod
from portkit.content import File
from portkit.model import Kind

type ContentStore = Callable[[bytes], File]


class SupportLevel(StrEnum):
    """How well a client supports a component, from best to worst."""

    NATIVE = "native"
    EMULATED = "emulated"
    WEAKENED = "weakened"
    DROPPED = "dropped"


class Entry(Struct, frozen=True):
    """A value in a JSON or TOML file: the value at `keys` or, with `append`, one item of the list at `keys`.

    With `shared`, the file requires the value whoever writes to it (`"version": 1`), so it is set only if absent.
    `hidden_skill` is the source name of the skill that the value hides from the model.
    """

    path: str
    keys: tuple[str, ...]
    value: Any
    append: bool = False
    shared: bool = False
    hidden_skill: str = ""


class Block(Struct, frozen=True):
    """Markdown that is inserted between the plugin's markers in a file such as AGENTS.md."""

    path: str
    text: str


class Placement(Struct, frozen=True):
    """Where one target's output goes, given the files that exist. The default is what the adapter lists first.

    `destinations` is by a component's kind and source name. `servers` replaces the install method's file of servers.
    `readers` has, for the method's `skills` and `hooks`, the other targets that load that path too.
    Components of the `bundled_kinds` are omitted, because the client loads them from an installed bundle.
    `support_directories` has, for a skill of which only SKILL.md is written, the directory with its support files.
    `imports` are the blocks that make the client load a nested instruction file that another target writes.
    """

    destinations: Mapping[tuple[Kind, str], Destination] = frozendict()
    servers: str = ""
    readers: Mapping[str, tuple[str, ...]] = frozendict()
    bundled_kinds: frozenset[Kind] = frozenset()
    support_directories: Mapping[str, str] = frozendict()
    imports: tuple[Block, ...] = ()


class InstallContext(Struct, frozen=True):
    """Everything that rendering needs to know about the machine on which a plugin is installed.

    `home` and `config_directory` are absolute POSIX paths, for user scope. `peers` are the other targets installed at
    the same scope, and `reserved_names` the names that other plugins or the user's own files have.
    """

    install_method: InstallMethod = InstallMethod.BUNDLE
    home: str = ""
    config_directory: str = ""
    peers: tuple[str, ...] = ()
    reserved_names: frozenset[tuple[Kind, str]] = frozenset()
    placement: Placement = Placement()


class Output(Struct):
    """One plugin for one target. Paths are relative to the bundle or the project; at user scope they are absolute.

    A bundle has only `files`. `names` maps a component's kind and source name to its name in the client. Other
    plugins must not use the `reserved_names`. `manual_steps` remain for the user.
    """

    plugin: str
    target: str
    files: dict[str, File] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    fates: dict[tuple[Kind, str], SupportLevel] = field(default_factory=dict)
    names: dict[tuple[Kind, str], str] = field(default_factory=dict)
    reserved_names: set[tuple[Kind, str]] = field(default_factory=set)
    manual_steps: list[str] = field(default_factory=list)
