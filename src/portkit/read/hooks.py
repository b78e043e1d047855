"""Reads hooks from hooks.yaml or a client's configuration."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import replace
from itertools import chain
from typing import Any

from portkit.fields import Fields
from portkit.findings import Location, Report
from portkit.model import Hook, Kind
from portkit.model.schemas import HOOK_GROUP
from portkit.model.values import omit_keys
from portkit.read.redaction import redact_secrets
from portkit.read.validation import INVALID_FIELD, RECOVERABLE_FIELD, validate_fields

GUARD_EVENTS = ("PreToolUse", "PermissionRequest")
INHERITED_KEYS = ("targets", "group", "when", "protocol")

_SCRIPT_WORD = r"\.(?:[cm]?[jt]s|py|sh|bash|rb|ps1)$|_(?:ROOT|DIR)\}?/"


def get_events(config: Fields) -> Fields:
    """Return the groups by event. `config` may have the `hooks` wrapper."""
    if isinstance(config.get("hooks"), dict):
        return config.get_child("hooks")
    if isinstance(config.get("hooks"), list) and (events := nest_flat_hooks(config["hooks"])) is not None:
        return config.replace_data(events)
    return config.replace_data(omit_keys(config, "$schema", "description"))


def nest_flat_hooks(entries: list[Any]) -> dict[str, Any] | None:
    """Convert a list of `{event, matcher, command}`, which no client loads but is unambiguous, to groups by event."""
    if not all(isinstance(entry, dict) and isinstance(entry.get("event"), str) for entry in entries):
        return None
    events: dict[str, Any] = {}
    for entry in entries:
        events.setdefault(entry["event"], []).append(create_group(omit_keys(entry, "event")))
    return events


def create_group(handler: dict[str, Any]) -> dict[str, Any]:
    """Wrap `handler` in a group, and move its `matcher` there."""
    matcher = {"matcher": handler["matcher"]} if "matcher" in handler else {}
    return {**matcher, "hooks": [{"type": "command"} | omit_keys(handler, "matcher")]}


def read_hooks(config: Fields, report: Report, *, strict: bool) -> Iterator[Hook]:
    """An invalid guard is an error even without `strict`, because a plugin without it would allow every call."""
    events = get_events(config)
    for event, groups in events.items():
        is_strict = strict or event in GUARD_EVENTS
        if groups is not None and not isinstance(groups, list):
            _report_invalid_structure(
                report, events.get_location(event), event, strict=is_strict or _mentions_guard(groups)
            )
            continue
        for index, raw_group in enumerate(groups or ()):
            if not isinstance(raw_group, dict):
                _report_invalid_structure(report, events.get_location(event, index), event, strict=is_strict)
                continue
            group = events.get_child(event, index)
            if "hooks" not in group and "command" in group:
                _report_invalid_structure(report, group.get_location(), event, strict=is_strict, outcome="coerced")
                group = group.replace_data(create_group(raw_group))
            yield from _read_group(event, group, report, strict=is_strict)


def assign_unique_names(hooks: Iterable[Hook]) -> tuple[Hook, ...]:
    """Group `hooks` by event, as a single file would list them, and number the duplicate names."""
    hooks_by_event: dict[str, list[Hook]] = {}
    for hook in hooks:
        hooks_by_event.setdefault(hook.event, []).append(hook)
    counts: Counter[str] = Counter()
    named_hooks = []
    for hook in chain.from_iterable(hooks_by_event.values()):
        counts[hook.name] += 1
        named_hooks.append(hook if counts[hook.name] == 1 else replace(hook, name=f"{hook.name} ({counts[hook.name]})"))
    return tuple(named_hooks)


def _mentions_guard(value: Any) -> bool:
    return any(event in str(value) for event in GUARD_EVENTS)


def _report_invalid_structure(
    report: Report, location: Location, event: str, *, strict: bool, outcome: str = "ignored"
) -> None:
    message = "an event takes a list of groups, each with `hooks`" + ("" if strict else f"; it is {outcome}")
    hint = 'write `[{"matcher": "...", "hooks": [{"type": "command", "command": "..."}]}]`'
    report.add(INVALID_FIELD if strict else RECOVERABLE_FIELD, location, message, hint, subject=event)


def _read_group(event: str, raw_group: Fields, report: Report, *, strict: bool) -> Iterator[Hook]:
    handlers = raw_group.get("hooks")
    has_handlers = isinstance(handlers, list) and all(isinstance(handler, dict) for handler in handlers)
    # Handlers are validated separately, so that an invalid one neither shifts nor hides the others.
    group_fields = raw_group.replace_data({**raw_group, "hooks": []}) if has_handlers else raw_group
    group = validate_fields(group_fields, HOOK_GROUP, report, strict=strict)
    if group is None or not has_handlers or (raw_group.get("matcher") is not None and "matcher" not in group):
        return
    inherited = {key: group[key] for key in INHERITED_KEYS if key in group}
    group = group.replace_data({**group, "hooks": []})
    for index in range(len(handlers)):
        if not (handler := validate_fields(raw_group.get_child("hooks", index), Kind.HOOK, report, strict=strict)):
            continue
        handler = handler.replace_data({"type": "command", **handler, **_merge_inherited_fields(inherited, handler)})
        data = redact_secrets(handler, event, report, parent_keys=("hooks",)).data
        group["hooks"].append(data)
        yield Hook(Kind.HOOK, f"{event} {_create_label(data)}", handler.replace_data(data), event, group)


def _merge_inherited_fields(inherited: dict[str, Any], handler: Fields) -> dict[str, Any]:
    """A handler's `when` and `targets` are intersected with those of its group."""
    merged = {key: handler.get(key, value) for key, value in inherited.items()}
    if "when" in inherited and "when" in handler:
        merged["when"] = {"all": [inherited["when"], handler["when"]]}
    if "targets" in inherited and "targets" in handler:
        merged["targets"] = [target for target in handler["targets"] if target in inherited["targets"]]
    return merged


def _create_label(handler: dict[str, Any]) -> str:
    if handler["type"] != "command":
        return str(handler["type"])
    words = re.findall(r"[^\s\"';|&()]+", " ".join([handler["command"], *handler.get("args", ())])) or ["command"]
    scripts = (word for word in words if re.search(_SCRIPT_WORD, word))
    return str(next(scripts, words[0])).rpartition("/")[2][:40]
