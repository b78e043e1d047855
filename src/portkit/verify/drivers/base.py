"""The driver protocol, and the helpers that drivers share."""

import html
import json
import re
from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from portkit.formats import jsonc
from portkit.verify.model_server import Reply
from portkit.verify.script import Request, Script, Step

DUMMY_API_KEY = "dummy"


class LaunchSpec(Struct, frozen=True):
    """With `use_terminal` the program runs in a pseudoterminal, and is killed after it prints `until_output`.

    It starts in `directory`, relative to the project. Without `is_trusted`, the client has no trust in the project.
    In a terminal it is also killed `idle_seconds` after the model's final message, unless it sends another request.
    A positive `idle_seconds` is raised to the time that the program took to send its first request.
    """

    argv: list[str]
    env: Mapping[str, str] = frozendict()
    use_terminal: bool = False
    until_output: str = ""
    timeout: float | None = None
    directory: str = ""
    is_trusted: bool = True
    idle_seconds: float = 0


class CommandNames(NamedTuple):
    """The commands that the user can invoke. A name in `shadowed` invokes a built-in command or a skill instead."""

    loaded: set[str]
    shadowed: AbstractSet[str] = frozenset()


class Inventory(Struct, frozen=True):
    """The names that a client has loaded."""

    agents: set[str] | None  # None if the client does not list them
    skills: set[str]
    commands: CommandNames
    tools: set[str]


class Driver(Protocol):
    """`ENVIRONMENT` keeps the client offline. `CLIENT_REJECTION_PREFIXES` mark a call rejected before any hook ran.

    With `PREFIXES_BUNDLE_NAMES`, a bundle's agents, skills and commands are named `PLUGIN:NAME`.
    """

    ENVIRONMENT: dict[str, str]
    CLIENT_REJECTION_PREFIXES: tuple[str, ...]
    PREFIXES_BUNDLE_NAMES: bool

    def configure_client(self, home: Path, project: Path, url: str) -> dict[str, str]:
        """Return the environment that points the client at `url`."""

    def configure_trust(self, home: Path, project: Path, launch: LaunchSpec) -> LaunchSpec:
        """Grant or withhold, as `launch.is_trusted` says, the approvals that the client prompts for."""

    def build_prompt_launch(self, prompt: str) -> LaunchSpec:
        """Allow every tool and disable the client's sandbox, so that only the plugin can deny a call."""

    def build_command_launch(self, command: str, arguments: str) -> LaunchSpec: ...

    def build_reply(self, path: str, body: dict[str, Any], script: Script) -> Reply:
        """Respond in the client's wire format. Auxiliary requests, such as for a title, bypass `script`."""

    def is_blocked_by_hook(self, step: Step, output: str) -> bool:
        """Whether a hook denied the call, and not the client or the system."""

    def parse_inventory(self, requests: Sequence[Request], output: str) -> Inventory:
        """Return the loaded components, according to the requests and output of a normal run."""

    def build_listing_launches(self, names: Sequence[str]) -> list[LaunchSpec]:
        """Return the launches whose output shows which of `names` the user can invoke."""

    def parse_command_listing(self, requests: Sequence[Request], outputs: Sequence[str]) -> CommandNames:
        """Parse the requests and outputs of the launches from `build_listing_launches`."""

    def build_install_commands(self, marketplace: Path, plugin: str, marketplace_name: str) -> list[list[str]]:
        """Return the client's native commands that install a bundle."""


def merge_json(file: Path, desired: dict[str, Any]) -> None:
    """Merge `desired` into a JSON file in the temporary home directory, preserving the installed settings."""
    existing = jsonc.parse_object(file.read_text("utf-8"), str(file)).data if file.exists() else {}
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(_merge_values(existing, desired)), "utf-8")


def _merge_values(existing: Any, desired: Any) -> Any:
    if isinstance(existing, dict) and isinstance(desired, dict):
        return existing | {key: _merge_values(existing.get(key), value) for key, value in desired.items()}
    return desired


def parse_skill_names(text: str) -> set[str]:
    return {html.unescape(name) for name in re.findall(r"<skill>\s*<name>(.+?)</name>", text)}


def build_marketplace_commands(program: str, verb: str, marketplace: Path, plugin: str) -> list[list[str]]:
    return [[program, "plugin", "marketplace", "add", str(marketplace)], [program, "plugin", verb, plugin]]
