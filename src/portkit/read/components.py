"""Parses an agent, skill, command or rule from the text of one Markdown file."""

import re
from collections.abc import Callable
from copy import replace
from functools import cache
from typing import Any

from portkit.fields import Fields
from portkit.findings import DiagnosticRule, Finding, Location, Report, Severity
from portkit.formats import frontmatter
from portkit.formats.frontmatter import Document, Header
from portkit.model import Component, Kind
from portkit.model.schemas import get_known_keys
from portkit.model.values import as_list, omit_keys
from portkit.read.hooks import nest_flat_hooks
from portkit.read.normalize import create_slug, normalize_globs, normalize_list, normalize_names
from portkit.read.redaction import LITERAL_SECRET, redact_settings_secrets
from portkit.read.scalars import preserve_source_text
from portkit.read.validation import INVALID_FIELD, RECOVERABLE_FIELD, Normalizers, validate_fields

MISPLACED_FRONTMATTER = DiagnosticRule(
    "misplaced-frontmatter",
    Severity.WARNING,
    "Frontmatter counts only if `---` is the file's first line. After a banner or a blank line, Claude Code ignores "
    "it and gives an agent every tool. portkit parses it anyway, and moves the banner below it.",
)
BROKEN_FRONTMATTER = DiagnosticRule(
    "broken-frontmatter",
    Severity.WARNING,
    "The frontmatter is invalid even for Claude Code's lenient YAML parser, which then ignores all of it and gives an "
    "agent every tool. portkit parses it key by key and writes valid YAML. Check the result.",
)
TRUNCATED_DESCRIPTION = DiagnosticRule(
    "cut-description",
    Severity.WARNING,
    "In YAML, a space and `#` start a comment, so the rest of an unquoted description never reaches the model.",
)
UNREADABLE_RESTRICTIONS = DiagnosticRule(
    "unreadable-tool-limits",
    Severity.ERROR,
    "A list of allowed or denied tools cannot be parsed. Building without it would grant tools that the author "
    "withheld, so this is an error even where the client itself loads the file.",
)

type ComponentTranslator = Callable[[Kind, Fields, str], tuple[dict[str, Any], str]]
"""Converts a client's native frontmatter and body to Claude Code's."""

_TEXT_KEYS = ("name", "description", "argument-hint", "when_to_use", "version", "license", "compatibility")
_NATIVE_KEYS = ("globs", "alwaysApply", "applyTo", "trigger", "readonly", "permission", "mode")
_RESTRICTION_KEYS: frozendict[Kind, tuple[str, ...]] = frozendict(
    {
        Kind.AGENT: ("tools", "disallowedTools"),
        Kind.SKILL: ("disallowed-tools",),
        Kind.COMMAND: ("disallowed-tools",),
        Kind.RULE: (),
    }
)
_NAME_LIST_KEYS = ("arguments", "skills", "allowed-tools")
_NORMALIZERS: Normalizers = {
    **dict.fromkeys(("tools", "disallowedTools", "allowed-tools", "disallowed-tools", "arguments"), normalize_names),
    "skills": normalize_list,
    "paths": normalize_globs,
}


class _VerbatimFields(Fields):
    """The fields of an untranslated header without findings. A changed copy is a plain `Fields`."""

    __slots__ = ("origin_hash",)

    def __init__(self, fields: Fields, origin_hash: int) -> None:
        super().__init__(fields.data, fields.path, fields.positions, fields.prefix)
        self.origin_hash = origin_hash  # of the kind and the header, whose text may be spooled


def parse_component(
    kind: Kind,
    path: str,
    text: str,
    display_path: str,
    report: Report,
    *,
    is_canonical: bool,
    translate: ComponentTranslator | None = None,
    header_cache: dict[Any, tuple[Header, list[Finding]]] | None = None,
) -> Component:
    """`path` is the component's path in the canonical layout. `display_path` is the file that contains `text`."""
    known_keys, file_report = (*get_known_keys(kind), *_NATIVE_KEYS, "name"), Report()
    document = frontmatter.split_document(text, known_keys)
    header_cache = {} if header_cache is None else header_cache
    if (key := (kind, display_path, document.header_line, document.header)) not in header_cache:
        header = frontmatter.parse_header(
            document, display_path, file_report, known_keys, _TEXT_KEYS, convert_scalar=preserve_source_text
        )
        header_cache[key] = header, file_report.findings
    header, header_findings = header_cache[key]
    file_report.extend(header_findings)
    _report_syntax_problems(document, header, display_path, file_report)
    report.extend(file_report.findings)  # `translate` adds its findings to `report` directly.
    fields, body = header.fields, document.body
    if banner := document.banner.lstrip():
        body = banner + body
    if translate:
        data, body = translate(kind, fields, body)
        fields = fields.replace_data(data)
    fields = _remove_invalid_name_lists(fields, header, file_report)
    fields = _validate_restrictions(kind, document, replace(header, fields=fields), file_report)
    component = create_component(kind, path, fields, body, file_report, is_canonical=is_canonical)
    report.extend(findings := file_report.findings)
    has_secret = any(finding.rule is LITERAL_SECRET for finding in findings)
    header_text = "" if has_secret else document.header or ""
    body_line = document.body_line - banner.count("\n")
    fields = component.fields
    if header_text and not findings and not translate:
        fields = _VerbatimFields(fields, hash((kind, header_text)))
    return Component(kind, component.name, fields, path, body, header_text, body_line)


def has_verbatim_header(component: Component) -> bool:
    """Whether parsing `component.header` is known to give its fields, without a finding."""
    fields = component.fields
    return isinstance(fields, _VerbatimFields) and fields.origin_hash == hash((component.kind, component.header))


def create_component(
    kind: Kind, path: str, fields: Fields, body: str, report: Report, *, is_canonical: bool = False
) -> Component:
    """Validate `fields`, which use Claude Code's keys, and redact their secrets."""
    known_keys = get_known_keys(kind)
    if "hooks" in known_keys and isinstance(fields.get("hooks"), list) and (hooks := nest_flat_hooks(fields["hooks"])):
        message = "must be a mapping of events; it is coerced"
        hint = "write `hooks: {EVENT: [{matcher: ..., hooks: [{type: command, command: ...}]}]}`"
        report.add(RECOVERABLE_FIELD, fields.get_location("hooks"), message, hint, subject="`hooks`")
        fields = fields.replace_data({**fields, "hooks": hooks})
    valid_fields = validate_fields(
        fields,
        kind,
        report,
        strict=False,
        normalizers=_select_normalizers(kind),
        strict_keys=("when",) if is_canonical else (),
        is_canonical=is_canonical,
    )
    assert valid_fields is not None, "a component has no required key"
    valid_fields = redact_settings_secrets(valid_fields, report)
    return Component(kind, _derive_name(kind, path, valid_fields, report), valid_fields, path, body)


@cache
def _select_normalizers(kind: Kind) -> Normalizers:
    return {key: normalize for key, normalize in _NORMALIZERS.items() if key in get_known_keys(kind)}


def _derive_name(kind: Kind, path: str, fields: Fields, report: Report) -> str:
    segments = path.removesuffix("/SKILL.md" if kind is Kind.SKILL else ".md").split("/")[1:]
    if kind is Kind.AGENT:
        segments[-1] = fields.get("name", "").strip() or segments[-1]
    name = ":".join(segments)
    if "\\" in name or any(not segment.strip(". ") for segment in name.split(":")):
        report.add(INVALID_FIELD, Location(fields.path), "this name is not valid in a path", "rename it", subject=name)
        return create_slug(name.replace(".", "")) or kind.value
    return name


def _report_syntax_problems(document: Document, header: Header, display_path: str, report: Report) -> None:
    if document.banner:
        message = "the frontmatter does not start on the first line, so clients ignore it"
        report.add(MISPLACED_FRONTMATTER, Location(display_path), message, "move the text above it to below it")
    if document.unclosed:
        message = "the frontmatter is not closed, so it is read as body text"
        report.add(BROKEN_FRONTMATTER, Location(display_path), message, "close it with a `---` line")
    if header.error_location:
        message = "this is not valid YAML, so the frontmatter is read key by key"
        hint = "put a space after the key's `:`; quote the value, or start it with `|` and indent its lines"
        report.add(BROKEN_FRONTMATTER, header.error_location, message, hint)
    text = document.header or ""
    is_truncated = " #" in text and re.search(r"^description: ++[^\s\"'|>#].* #\S", text, re.MULTILINE)
    if is_truncated and "description" not in header.invalid_keys:
        location = header.fields.get_location("description")
        report.add(TRUNCATED_DESCRIPTION, location, "the description ends at ` #`", "put it in quotes")


def _remove_invalid_name_lists(fields: Fields, header: Header, report: Report) -> Fields:
    """A mapping with a YAML error is parsed as text, which must not be split into names."""
    invalid_keys = [
        key
        for key in _NAME_LIST_KEYS
        if key in header.invalid_keys and re.match(r"(?:- )?[\w-]++:\s", "\n".join(as_list(fields.get(key, ""))))
    ]
    for key in invalid_keys:
        message, hint = "must be a list of names; it is ignored", f"write `{key}: [first, second]`"
        report.add(RECOVERABLE_FIELD, fields.get_location(key), message, hint, subject=f"`{key}`")
    return fields.replace_data(omit_keys(fields, *invalid_keys)) if invalid_keys else fields


def _validate_restrictions(kind: Kind, document: Document, header: Header, report: Report) -> Fields:
    """Return `header.fields`. An agent whose tool restrictions cannot be parsed gets an empty `tools`."""
    data = dict(header.fields.data)
    if kind is Kind.AGENT and data.get("tools", ()) is None:
        data["tools"] = []
    unparsed_text = _get_unparsed_header(document, header)
    for key in _RESTRICTION_KEYS[kind]:
        if data.get(key) is not None:
            is_valid = _is_tool_list(data[key]) and (key not in header.invalid_keys or data[key] in ("*", ["*"]))
        else:
            is_valid = key in data or key not in unparsed_text or not _has_assignment(unparsed_text, key)
        if not is_valid:
            hint = f"make the frontmatter valid YAML, with a line such as `{key}: Read, Grep`"
            report.add(UNREADABLE_RESTRICTIONS, header.fields.get_location(key), f"`{key}` cannot be read", hint)
            data.pop(key, None)
            data |= {"tools": []} if kind is Kind.AGENT else {}
    return header.fields.replace_data(data)


def _has_assignment(text: str, key: str) -> bool:
    return bool(re.search(rf"^[^\w\n]*+{key}\W*[:=\uff1a]", text, re.MULTILINE))


def _is_tool_list(value: Any) -> bool:
    entries = normalize_names(value)
    return isinstance(entries, list) and all(
        isinstance(entry, str) and not entry.startswith(("[", "{")) and ("(" not in entry or ")" in entry)
        for entry in entries
    )


def _get_unparsed_header(document: Document, header: Header) -> str:
    """Return the text that may have been intended as frontmatter but yielded no fields."""
    if document.header is None:
        text = document.body.partition("```")[0]
        return text if re.search(r"^[^\w\n]*---", text, re.MULTILINE) else ""
    if not header.error_location:
        return document.header if header.invalid_keys else ""
    overflow, fence, _ = document.body.partition("\n---")
    return document.header + (overflow if fence else "")
