"""`portkit validate --fix`: applies the fixes of the problems that have exactly one correct fix."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from portkit.check.documents import parse_document
from portkit.check.fast import check_plugin
from portkit.check.problem import (
    Fix,
    FixableFinding,
    MakeExecutable,
    QuoteVariables,
    RenameKey,
    ReplaceWord,
    SetValue,
    TextFix,
)
from portkit.content import File
from portkit.fields import Fields
from portkit.filesystem.apply import apply_changes
from portkit.filesystem.changes import Change, read_file
from portkit.filesystem.checkout import record_executables
from portkit.findings import DiagnosticRule, FatalError, Finding, Location, Severity
from portkit.formats import edit_scalar
from portkit.model import Source
from portkit.shell import quote_variables

FIXED = DiagnosticRule("fixed", Severity.NOTE, "`portkit validate --fix` made this change, and no other in that file.")
NOT_FIXED = DiagnosticRule(
    "not-fixed",
    Severity.NOTE,
    """`portkit validate --fix` could not apply a fix.

It keeps an edit only if the file then parses to the same data except for that one value. That fails for a value that
comes from a template or is shared through a YAML anchor, and for a key whose correct name is already present.""",
)

_MAX_PASSES = 5


def fix_until_stable(load_source: Callable[[], Source]) -> list[Finding]:
    """A fix can reveal another problem: the tools under a mistyped key are checked only after the key is renamed."""
    applied: list[Finding] = []
    for _ in range(_MAX_PASSES):
        findings = fix_source(load_source())
        if not (fixed := [finding for finding in findings if finding.rule is FIXED]):
            return applied + findings
        applied += fixed
    return applied


def fix_source(source: Source) -> list[Finding]:
    """Edit the files of `source`, and return one finding for each fix. `source` is stale afterwards."""
    problems_by_path: dict[str, dict[tuple[Location, Fix], FixableFinding]] = {}
    for problem, fix in _find_fixes(source):
        location = Location(fix.path) if isinstance(fix, MakeExecutable) else problem.location
        # Handlers share their group's matcher and hooks share scripts, so one fix may be found several times.
        problems_by_path.setdefault(location.path, {}).setdefault((location, fix), problem)
    changes, findings = [], []
    for path, problems in problems_by_path.items():
        before = after = read_file(path)
        # In reverse order, no edit moves the location of the next.
        for location, fix in sorted(problems, key=lambda key: key[0], reverse=True):
            fixed_file = after and _apply_fix(after, location, fix)
            findings.append(_describe_fix(problems[location, fix], location, fix, is_applied=fixed_file is not None))
            after = fixed_file or after
        if after != before:
            changes.append(Change(path, before, after))
    apply_changes(changes)
    record_executables(
        fix.path for problems in problems_by_path.values() for _, fix in problems if isinstance(fix, MakeExecutable)
    )
    return sorted(findings, key=lambda finding: finding.location or ())


def _find_fixes(source: Source) -> Iterator[tuple[FixableFinding, Fix]]:
    for plugin in source.plugins:
        ignored_ids = {*source.fields.get("ignore-rules", ()), *plugin.fields.get("ignore-rules", ())}
        for problem in check_plugin(plugin):
            if problem.fix and problem.rule.id not in ignored_ids:
                yield problem, problem.fix


def _apply_fix(file: File, location: Location, fix: Fix) -> File | None:
    if isinstance(fix, MakeExecutable):
        return File(file.content, executable=True)
    try:
        text = _edit_text(file.data.decode(), location, fix)
    except UnicodeDecodeError, FatalError:
        return None
    return None if text is None else File(text.encode(), file.executable)


@lru_cache(maxsize=2)  # The text that one fix verified is the input of the next.
def _parse_text(path: str, text: str) -> Fields:
    return parse_document(text.encode(), path).fields


def _edit_text(text: str, location: Location, fix: TextFix) -> str | None:
    """Return None if `text` does not have, at `location`, the value that `fix` expects."""
    parse_text = partial(_parse_text, location.path)
    fields = parse_text(text)
    # A list item starts at the same position as its first key.
    keys = max((keys for keys, position in fields.positions.items() if position == location[1:]), key=len, default=())
    if isinstance(fix, ReplaceWord) and keys and isinstance(keys[-1], int):
        keys = keys[:-1]  # The reader may have split one item into several.
    try:
        value = edit_scalar.get_value(fields.data, keys)
    except LookupError, TypeError:  # A duplicate key has replaced the value.
        return None
    match fix:
        case RenameKey(old, new) if keys[-1:] == (old,):
            return edit_scalar.rename_key(text, keys, new, parse_text)
        case ReplaceWord(old, new) if keys:
            return edit_scalar.replace_word(text, keys, old, new, parse_text)
        case SetValue(old, new) if value == old:
            return edit_scalar.set_scalar(text, keys, new, parse_text)
        case QuoteVariables(names) if isinstance(value, str) and (quoted := quote_variables(value, names)) != value:
            return edit_scalar.set_scalar(text, keys, quoted, parse_text)
    return None


def _describe_fix(problem: FixableFinding, location: Location, fix: Fix, *, is_applied: bool) -> Finding:
    if not is_applied:
        return Finding(NOT_FIXED, location, problem.text, problem.hint, subject=problem.subject)
    match fix:
        case MakeExecutable():
            change = "it is now executable"
        case QuoteVariables():
            change = "the directory variable is now quoted"
        case _:
            change = f"`{fix.old}` is now `{fix.new}`"
    return Finding(FIXED, location, f"{change} ({problem.rule.id})", subject=problem.subject)
