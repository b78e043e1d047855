"""Placeholders in a component's body that are not expanded as intended."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter

from portkit.check.problem import FixableFinding
from portkit.findings import DiagnosticRule, Severity
from portkit.model import Component, Kind, Plugin

SECOND_ARGUMENT = DiagnosticRule(
    "first-argument-is-zero",
    Severity.WARNING,
    """A command or skill uses `$1` but not `$0`.

Arguments count from zero: `$0` is the first and `$1` the second, so the first argument is lost. Write `$0`, or name
the positions with `arguments: [file, mode]` and use `$file`. In code, `$1` is replaced too, and `\\$1` keeps it; the
rule checks code only if the component has an `argument-hint`.""",
)
LITERAL_PLACEHOLDER = DiagnosticRule(
    "placeholder-not-filled",
    Severity.WARNING,
    """A placeholder has a form or a location in which it reaches the model unexpanded.

`$ARGUMENTS` takes no braces, and an agent gets no arguments. `${CLAUDE_SKILL_DIR}` is expanded only in a skill, and
it and `${CLAUDE_PLUGIN_ROOT}` only with their braces. The shell that the model runs has neither variable.""",
)

_MAX_INSPECTED_MATCHES = 50
_POSITIONAL_ARGUMENT = re.compile(r"\$(?<!\\\$)([01])(?!\w|[.,]\d)")
_PRICE_SUFFIX = r" ?(?:/ ?[a-z0-9]|per |[-\u2013] ?\$?\d|million|billion|trillion|of |spent|in revenue)"
_FENCE = r"(?m)^[ \t]*+(`{3,}+|~{3,}+)([^`\n]*+)$"
_PLACEHOLDER = re.compile(r"\$(?<!\\\$)(?:\{ARGUMENTS\}|\{CLAUDE_SKILL_DIR\}|CLAUDE_(?:PLUGIN_ROOT|SKILL_DIR)(?=/))")


def check_placeholders(plugin: Plugin) -> Iterator[FixableFinding]:
    for component in plugin.components:
        if component.kind is Kind.RULE or "$" not in component.body:
            continue
        yield from _check_unexpanded(component)
        if component.kind is not Kind.AGENT:
            yield from _check_positional_arguments(component)


def is_in_code(component: Component, offset: int) -> bool:
    """Return whether `offset` in the body is in a code block or between backticks."""
    if get_code_language(component, offset) is not None:
        return True
    return component.body.count("`", component.body.rfind("\n", 0, offset) + 1, offset) % 2 == 1


def get_code_language(component: Component, offset: int) -> str | None:
    """Return the language of the code block at `offset` in the body, or None outside a code block."""
    fences = component.get_cached(_parse_fences)
    return fences[bisect_right(fences, offset, key=itemgetter(0)) - 1][1]


def _parse_fences(component: Component) -> list[tuple[int, str | None]]:
    """Return each offset at which a code block opens, with its language, or closes, with None."""
    fences: list[tuple[int, str | None]] = [(0, None)]
    opening_marker = ""
    for match in re.finditer(_FENCE, component.body):
        marker, language = match[1], match[2].strip()
        if not opening_marker:
            opening_marker = marker
            fences.append((match.end(1), language))
        elif marker.startswith(opening_marker) and not language:
            opening_marker = ""
            fences.append((match.end(1), None))
    return fences


def _check_positional_arguments(component: Component) -> Iterator[FixableFinding]:
    body = component.body
    matches = list(_POSITIONAL_ARGUMENT.finditer(body))
    if any(match[1] == "0" for match in matches) or "$ARGUMENTS[0]" in body or "arguments" in component.fields:
        return
    takes_arguments = "argument-hint" in component.fields
    for match in matches[:_MAX_INSPECTED_MATCHES]:
        start = match.start()
        if (
            re.compile(_PRICE_SUFFIX).match(body, match.end())
            or body.endswith("print ", 0, start)
            or body[start - 1 : start].isalpha()
        ):
            continue  # A price, an awk field, or the end of an identifier in generated code.
        if takes_arguments or body.startswith("`$1`", start - 1) or not is_in_code(component, start):
            text = "`$1` is the second argument, and the first is never used"
            hint = "write `$0` for the first argument, or `\\$1` for the text"
            yield FixableFinding(SECOND_ARGUMENT, component.get_body_location(start), component.name, text, hint)
            return


def _check_unexpanded(component: Component) -> Iterator[FixableFinding]:
    first_offsets = {match[0]: match.start() for match in reversed(list(_PLACEHOLDER.finditer(component.body)))}
    for placeholder, offset in first_offsets.items():
        name = placeholder.strip("${}")
        if name == "CLAUDE_SKILL_DIR" and component.kind is not Kind.SKILL:
            hint = "only a skill has a directory: start from `${CLAUDE_PLUGIN_ROOT}`"
        elif name == "ARGUMENTS":
            hint = "an agent gets no arguments" if component.kind is Kind.AGENT else "write `$ARGUMENTS`"
        elif "{" not in placeholder:
            hint = f"write `${{{name}}}`"
        else:
            continue
        text = f"`{placeholder}` is not expanded"
        yield FixableFinding(LITERAL_PLACEHOLDER, component.get_body_location(offset), component.name, text, hint)
