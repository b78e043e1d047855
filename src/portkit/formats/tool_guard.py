"""The line of a generated OpenCode script that has each agent's allow-list, which consent and import read back."""

import json
from collections.abc import Mapping

SUBAGENT_PREFIX = "task:"
"""The entry `task:NAME` allows `task` for the agent NAME only."""

_PREFIX = "const allowedTools = "


def format_allow_lists(tools_by_agent: Mapping[str, list[str]]) -> str:
    return _PREFIX + json.dumps(tools_by_agent)


def parse_allow_lists(script: str) -> dict[str, list[str]]:
    """Raise `ValueError` or `TypeError` if the line is not a JSON object."""
    lines = (line.removeprefix(_PREFIX) for line in script.split("\n") if line.startswith(_PREFIX))
    return dict(json.loads(next(lines, "{}")))
