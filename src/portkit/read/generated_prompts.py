"""Undoes what a build adds to skills and commands: copies in the other form, headers, and instructions."""

import re
from copy import replace
from typing import Any

from portkit.bridge.invocations import split_header
from portkit.fields import Fields
from portkit.model import Component, Kind
from portkit.model.metadata import Metadata
from portkit.model.prompts import FORK_INSTRUCTION_PATTERN, HIDDEN_NAME_KEY, SKILL_COPY_KEY
from portkit.model.values import omit_keys

_SHELL_REQUEST_PATTERN = r"\(run `[^`\n]+` for this\)|Run this and use its output:\n```sh\n(?s:.*?)\n```"


def is_skill_copy(component: Component) -> bool:
    """Whether `component` is the skill by which the model starts a command."""
    skill_metadata = component.fields.get("metadata")
    return component.kind is Kind.SKILL and isinstance(skill_metadata, dict) and SKILL_COPY_KEY in skill_metadata


def remove_generated_prompts(component: Component, metadata: Metadata, bridge: Fields) -> Component | None:
    """Return None if `component` is a copy of another component."""
    if component.kind not in (Kind.SKILL, Kind.COMMAND):
        return component
    listed_kinds = [kind for kind in Kind if component.name in metadata.get_names(kind)]
    if is_skill_copy(component) or (component.kind is Kind.COMMAND and listed_kinds == [Kind.SKILL]):
        return None
    data = _restore_hidden_name(dict(component.fields))
    body = header[2] if (header := split_header(component.body)) else component.body
    if fork := re.match(FORK_INSTRUCTION_PATTERN, body):
        data |= {"context": "fork"} | ({"agent": fork[1].removeprefix(f"{metadata.name}:")} if fork[1] else {})
        body = body[fork.end() :]
    expansions = bridge.get("features", {}).get("expansions", {}).get("components", {})
    expansion = expansions.get(data.get("name", component.name)) or expansions.get(component.name.replace(":", "/"))
    if expansion and expansion["commands"]:
        data["allowed-tools"] = ["Bash" if scope == "*" else f"Bash({scope})" for scope in expansion["scopes"]]
        body = _restore_inline_shell(body, expansion["commands"])
    return replace(component, body=body, fields=component.fields.replace_data(data))


def _restore_hidden_name(data: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(skill_metadata := data.get("metadata"), dict) or HIDDEN_NAME_KEY not in skill_metadata:
        return data
    authored_metadata = omit_keys(skill_metadata, HIDDEN_NAME_KEY)
    restored = {"name": skill_metadata[HIDDEN_NAME_KEY]} | data | {"metadata": authored_metadata}
    return restored if authored_metadata else omit_keys(restored, "metadata")


def _restore_inline_shell(body: str, commands: list[str]) -> str:
    """Replace the requests to run a command by `commands`, unless the author's own text has such a request too."""
    if len(re.findall(_SHELL_REQUEST_PATTERN, body)) != len(commands):
        return body
    remaining = iter(commands)
    return re.sub(
        _SHELL_REQUEST_PATTERN,
        lambda match: f"!`{next(remaining)}`" if match[0].startswith("(") else f"```!\n{next(remaining)}\n```",
        body,
    )
