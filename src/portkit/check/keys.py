"""Keys and model names that are typos of a known one. Any other key is user-defined, and is not reported."""

from collections.abc import Iterator
from functools import cache

from portkit.check.agents import AGENT_KEY_CORRECTIONS
from portkit.check.problem import FixableFinding, RenameKey, SetValue, find_normalized_match
from portkit.fields import Fields
from portkit.findings import DiagnosticRule, Severity
from portkit.model import Kind, Plugin
from portkit.model.schemas import HOOK_GROUP, get_known_keys

MISTYPED_KEY = DiagnosticRule(
    "mistyped-key",
    Severity.WARNING,
    """A key is a typo of a known key, so it has no effect.

Clients ignore keys that they do not know. The rule treats a key as a typo if it differs from a known one in case, in
`-` and `_`, or by one letter, and the known one is absent. Other keys are user-defined, and are kept.""",
)
MISPLACED_KEY = DiagnosticRule(
    "misplaced-key",
    Severity.WARNING,
    """A known key is at a level, or in a component, where it has no effect.

`timeout`, `if` and `once` belong in a handler, and `matcher` in the group around it. A rule is scoped by `paths`; with
only `globs` or `applyTo`, as other clients write it, it is always on.""",
)
MISTYPED_MODEL = DiagnosticRule(
    "mistyped-model",
    Severity.WARNING,
    """A `model` is a typo of `opus`, `sonnet`, `haiku`, `fable` or `inherit`.

Any other text is sent as a model's id, and the request fails only when the component is used.""",
)

_MODELS = ("opus", "sonnet", "haiku", "fable", "inherit")
_COMMON_USER_KEYS = (
    "agents",
    "models",
    "groups",
    "mode",
    "modes",
    "content",
    "contexts",
    "colors",
    "versions",
    "target",
)
# These grant permissions or select targets, so `--fix` never enables one.
_MANUAL_FIX_KEYS = ("allowed-tools", "memory", "permissionMode", "hooks", "mcpServers", "targets", "group", "when")
_MISPLACED_KEY_HINTS = {
    Kind.RULE: dict.fromkeys(("globs", "applyTo"), "rename it to `paths`"),
    Kind.HOOK: {"matcher": "move it up, beside `hooks`"},
    HOOK_GROUP: dict.fromkeys(("timeout", "if", "once", "async", "onFailure"), "move it into the handler"),
}


def check_keys(plugin: Plugin) -> Iterator[FixableFinding]:
    yield from check_field_keys(Kind.PLUGIN, plugin.name, plugin.fields)
    for component in (*plugin.components, *plugin.servers):
        yield from check_field_keys(component.kind, component.name, component.fields)
    for hook in plugin.hooks:
        if not hook.protocol:
            yield from check_field_keys(Kind.HOOK, hook.name, hook.fields)
            yield from check_field_keys(HOOK_GROUP, hook.event, hook.group)
    for component in plugin.components:
        model = component.fields.get("model", "inherit")
        if (
            component.kind is not Kind.RULE
            and model not in _MODELS
            and (intended := _find_intended_name(model, _MODELS))
        ):
            fix = SetValue(model, intended) if find_normalized_match(model, _MODELS) else None
            text = f"`{model}` is sent as a model's id"
            yield FixableFinding(
                MISTYPED_MODEL, component.get_location("model"), component.name, text, f"write `{intended}`", fix
            )


def check_field_keys(kind: str, subject: str, fields: Fields) -> Iterator[FixableFinding]:
    known, misplaced_hints = get_known_keys(kind), _MISPLACED_KEY_HINTS.get(kind, {})
    for key in fields:
        if key in known or (kind == Kind.AGENT and key in AGENT_KEY_CORRECTIONS):
            continue
        if key in misplaced_hints and "paths" not in fields:
            yield FixableFinding(
                MISPLACED_KEY, fields.get_location(key), subject, f"`{key}` is ignored here", misplaced_hints[key]
            )
        elif (intended := _find_intended_name(key, known)) and intended not in fields:
            fix = (
                RenameKey(key, intended)
                if find_normalized_match(key, known) and intended not in _MANUAL_FIX_KEYS
                else None
            )
            hint = f"write `{intended}`" if fix else f"did you mean `{intended}`?"
            yield FixableFinding(MISTYPED_KEY, fields.get_location(key), subject, f"`{key}` is ignored", hint, fix)


@cache
def _find_intended_name(name: str, known: tuple[str, ...]) -> str | None:
    return find_normalized_match(name, known) or next(
        (other for other in known if _is_typo(name.lower(), other.lower())), None
    )


def _is_typo(name: str, known: str) -> bool:
    """Return whether the Damerau-Levenshtein distance is 1. For short names, that is usually a different word."""
    if name in _COMMON_USER_KEYS or len(known) < 5 or abs(len(name) - len(known)) > 1:
        return False
    while name and name[0] == known[:1]:
        name, known = name[1:], known[1:]
    is_transposed = name[:2] == known[1::-1] and name[2:] == known[2:]
    return is_transposed or name[1:] in (known, known[1:]) or name == known[1:]
