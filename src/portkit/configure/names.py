"""Rejects the name of a variable or group that no plugin declares."""

from collections.abc import Collection
from itertools import islice

from portkit.findings import DiagnosticRule, FatalError, Location, Severity, find_closest_match

UNDECLARED_NAME = DiagnosticRule(
    "undeclared-name",
    Severity.ERROR,
    "A variable or group is named in `--set`, `--with`, `--without`, a `group:` key or a `when:` condition, but "
    "plugin.yaml does not declare it under `variables:` or `groups:`.",
)

_MAX_LISTED_NAMES = 50


def require_declared(noun: str, name: str, declared_names: Collection[str], location: Location | None = None) -> None:
    """Raise `FatalError` unless `name` is in `declared_names`. `noun` is `variable` or `group`."""
    if name in declared_names:
        return
    if closest_name := find_closest_match(name, declared_names):
        hint = f"did you mean `{closest_name}`?"
    elif declared_names:
        hint = f"the {noun}s are: {', '.join(sorted(islice(declared_names, _MAX_LISTED_NAMES)))}"
    else:
        hint = f"plugin.yaml declares no {noun}s"
    raise FatalError(UNDECLARED_NAME, location, f"no {noun} is named `{name}`", hint)
