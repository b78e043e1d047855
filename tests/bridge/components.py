from portkit.fields import Fields
from portkit.model import Component, Kind


def make_command(name, body, kind=Kind.COMMAND, names=None, **fields):
    """`names` is the field `arguments`. In the other keywords, `_` stands for `-`."""
    data = {key.replace("_", "-"): value for key, value in fields.items()} | ({"arguments": names} if names else {})
    path = f"skills/{name}/SKILL.md" if kind is Kind.SKILL else f"commands/{name}.md"
    return Component(kind, name, Fields(data), path, body)
