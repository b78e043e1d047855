"""Reads the test cases in a plugin's verify.yaml."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from msgspec import Struct, field

from portkit.fields import Fields
from portkit.findings import DiagnosticRule, Location, Report, Severity
from portkit.model import Kind, Plugin
from portkit.read.directory import load_file, parse_config, reject_external_symlink
from portkit.read.validation import validate_fields
from portkit.verify.actions import Read, Shell, Write
from portkit.verify.results import shorten_text

SUITE_FILE = "verify.yaml"
ACTION_KEYS = ("shell", "write", "read")
INVOCATION_KEYS = ("prompt", "command", "skill", "agent")
EXPECTATION_KEYS = ("expect", "told", "not-told", "sent-back", "continuations", "creates")
_SESSION_KEYS = (*INVOCATION_KEYS, "before", "replies", "not-told", "continuations", "creates")
_COMPONENT_KINDS = frozendict(command=(Kind.COMMAND, Kind.SKILL), skill=(Kind.SKILL, Kind.COMMAND), agent=(Kind.AGENT,))

BAD_CASE = DiagnosticRule(
    "bad-case",
    Severity.ERROR,
    "A case in verify.yaml cannot be run as written, so no client was started. docs/verify.md describes the format.",
)


class Setup(Struct, frozen=True):
    """The state that is created before a client starts. Cases with equal setups can share one run of the client."""

    files: Mapping[str, str] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, Any] = field(default_factory=dict)

    def merge_fields(self, fields: Fields) -> Setup:
        return Setup(*({**getattr(self, key), **fields.get(key, {})} for key in ("files", "env", "variables")))


class Case(Struct, frozen=True):
    name: str
    location: Location
    setup: Setup = Setup()
    action: Shell | Write | Read | None = None
    expect: Literal["blocked", "allowed"] | None = None
    expected_context: str | None = None
    expected_stop_feedback: str | Literal[False] | None = None
    targets: tuple[str, ...] = ()
    prompt: str = ""
    command: str = ""
    skill: str = ""
    agent: str = ""
    task: str = ""
    preceding_actions: tuple[Shell | Write | Read, ...] = ()
    replies: tuple[str, ...] = ()
    unexpected_context: str | None = None
    expected_continuations: int | None = None
    expected_files: Mapping[str, str | bool] = frozendict()
    needs_separate_session: bool = False

    @property
    def is_safe_unconfined(self) -> bool:
        """Whether the actions change nothing outside the project, even if the client is not confined."""
        return not any(
            isinstance(action, Shell) or (isinstance(action, Write) and not is_project_path(action.path))
            for action in (*self.preceding_actions, self.action)
        )


class Suite(Struct, frozen=True):
    setup: Setup = Setup()
    cases: tuple[Case, ...] = ()


def is_project_path(path: str) -> bool:
    """Whether a path names a file below the project and outside .git, on any system."""
    windows_path = PureWindowsPath(path)
    parts = [part.casefold().rstrip(". ") for part in windows_path.parts]
    return (
        bool(parts) and all(parts) and not (windows_path.anchor or ".git" in parts or re.search(r"^~|[\0-\x1f]", path))
    )


def read_suite(
    plugin: Plugin, source_directory: Path, report: Report, path: Path | None = None, *, is_comparison: bool = False
) -> Suite:
    """`path` replaces the plugin's verify.yaml. In a comparison, a case needs no expectation."""
    if path is None:
        if not (path := Path(plugin.root, SUITE_FILE)).exists():
            return Suite()
        reject_external_symlink(path, source_directory)
    parse_report = Report()
    document = validate_fields(
        parse_config(load_file(str(path)).data, str(path), parse_report), "verify", parse_report, strict=True
    )
    report.extend(parse_report.findings)
    if document is None or parse_report.failed():
        return Suite()
    entries = [document.get_child("cases", index) for index in range(len(document["cases"]))]
    errors = [error for fields in (document, *entries) for error in _validate_setup(fields, plugin)]
    for entry in entries:
        errors += (*_validate_case(entry), *_validate_invocation(entry, plugin))
        if not (is_comparison or entry.keys() & EXPECTATION_KEYS):
            errors.append((entry.get_location(), f"this case checks nothing: add one of {', '.join(EXPECTATION_KEYS)}"))
    for location, message in errors:
        report.add(BAD_CASE, location, message)
    setup = Setup().merge_fields(document)
    return Suite(setup, tuple(_parse_case(entry, setup) for entry in entries))


def _validate_setup(fields: Fields, plugin: Plugin) -> Iterator[tuple[Location, str]]:
    for path in fields.get("files", ()):
        if not is_project_path(path):
            yield fields.get_location("files", path), f"`{path}` is not a file inside the project and outside .git"
        if any(other.startswith(f"{path}/") for other in fields["files"]):
            yield fields.get_location("files", path), f"`{path}` is both a file and a directory"
    for name, value in fields.get("env", {}).items():
        if "\0" in value:
            yield fields.get_location("env", name), f"`{name}` contains a NUL character"
    for name in fields.get("variables", ()):
        if name not in plugin.fields.get("variables", ()):
            yield fields.get_location("variables", name), f"the plugin declares no variable `{name}`"


def _validate_case(entry: Fields) -> Iterator[tuple[Location, str]]:
    actions = [key for key in ACTION_KEYS if key in entry]
    if len(actions) > 1:
        yield entry.get_location(actions[1]), f"a case has one action, and this has {' and '.join(actions)}"
    if "expect" in entry and not (actions or entry.keys() & INVOCATION_KEYS):
        keys = ", ".join((*ACTION_KEYS, *INVOCATION_KEYS))
        yield entry.get_location("expect"), f"`expect` needs an action: one of {keys}"
    for key in ("told", "not-told", "sent-back"):
        if str(entry.get(key)).isspace():
            yield entry.get_location(key), f"`{key}` is blank"
    for index, action in enumerate(entry.get("before", ())):
        if len(action.keys() & ACTION_KEYS) != 1:
            yield entry.get_location("before", index), "an item of `before` has one action: shell, write or read"
    for path in entry.get("creates", ()):
        if not is_project_path(path):
            yield entry.get_location("creates", path), f"`{path}` is not a file inside the project and outside .git"
    if entry.get("continuations", 0) > len(entry.get("replies", [""])):
        yield entry.get_location("continuations"), "`continuations` exceeds the number of `replies`"


def _validate_invocation(entry: Fields, plugin: Plugin) -> Iterator[tuple[Location, str]]:
    if "prompt" in entry and "command" in entry:
        yield entry.get_location("command"), "the user types either `prompt` or `command`, and this has both"
    for key in ("prompt", "command"):
        if "\0" in entry.get(key, "") or entry.get(key, "").startswith("-"):
            yield entry.get_location(key), f"`{key}` starts with `-` or has a NUL character, so it is no argument"
    for key, kinds in _COMPONENT_KINDS.items():
        name = split_command(entry.get(key, ""))[0]
        if key in entry and not any(each.kind in kinds and each.name == name for each in plugin.components):
            yield entry.get_location(key), f"the plugin has no {key} `{name}`"


def _parse_action(entry: Mapping[str, Any]) -> Shell | Write | Read | None:
    if "shell" in entry:
        return Shell(entry["shell"])
    if "write" in entry:
        return Write(entry["write"], entry["content"]) if "content" in entry else Write(entry["write"])
    return Read(entry["read"]) if "read" in entry else None


def _parse_case(entry: Fields, shared_setup: Setup) -> Case:
    def describe_keys(*keys: str) -> list[str]:
        return [f"{key} `{shorten_text(entry[key], 60)}`" for key in keys if entry.get(key)]

    descriptions = describe_keys(*INVOCATION_KEYS, *ACTION_KEYS) or describe_keys("told", "not-told", "sent-back")[:1]
    return Case(
        entry.get("name") or ", ".join(descriptions) or "finishing immediately",
        entry.get_location(),
        shared_setup.merge_fields(entry),
        _parse_action(entry),
        entry.get("expect"),
        entry.get("told"),
        entry.get("sent-back"),
        tuple(entry.get("targets", ())),
        prompt=entry.get("prompt", ""),
        command=entry.get("command", ""),
        skill=entry.get("skill", ""),
        agent=entry.get("agent", ""),
        task=entry.get("task", ""),
        preceding_actions=tuple(filter(None, map(_parse_action, entry.get("before", ())))),
        replies=tuple(entry.get("replies", ())),
        unexpected_context=entry.get("not-told"),
        expected_continuations=entry.get("continuations"),
        expected_files=entry.get("creates", {}),
        needs_separate_session=bool(entry.keys() & _SESSION_KEYS),
    )


def split_command(text: str) -> tuple[str, str]:
    """Return the name and the arguments of a typed command, whose slash is optional."""
    name, _, arguments = text.removeprefix("/").partition(" ")
    return name, arguments
