"""Rules of permissions.yaml that match nothing."""

from collections.abc import Iterator

from portkit.check.problem import FixableFinding, ReplaceWord
from portkit.check.tools import find_name_mismatch
from portkit.findings import DiagnosticRule, Severity
from portkit.model import Plugin
from portkit.model.permissions import PermissionRule

INEFFECTIVE_PERMISSION = DiagnosticRule(
    "ineffective-permission",
    Severity.WARNING,
    """A rule in permissions.yaml has a scope that Claude Code never matches.

Paths are matched only in `Read(...)`, which covers every tool that reads, and `Edit(...)`, which covers every tool that
writes. The scope of `WebFetch` starts with `domain:`.""",
)

_PATH_TOOLS = frozendict(Write="Edit", MultiEdit="Edit", NotebookEdit="Edit", Glob="Read", Grep="Read", LS="Read")


def check_permissions(plugin: Plugin) -> Iterator[FixableFinding]:
    for decision, rules in plugin.permissions.items():
        for index, rule in enumerate(rules):
            location, (tool, scope) = plugin.permissions.get_location(decision, index), PermissionRule.parse_entry(rule)
            if mismatch := find_name_mismatch(tool, plugin):
                fix = ReplaceWord(tool, mismatch.intended_name) if mismatch.intended_name else None
                yield FixableFinding(mismatch.rule, location, decision, mismatch.text, mismatch.hint, fix)
            elif scope not in (None, "*") and (replacement := _suggest_rule(tool, str(scope))):
                text = f"`{rule}` matches no call in Claude Code"
                yield FixableFinding(INEFFECTIVE_PERMISSION, location, decision, text, f"write `{replacement}`")


def _suggest_rule(tool: str, scope: str) -> str | None:
    if tool == "WebFetch" and not scope.startswith("domain:"):
        return "WebFetch(domain:HOST)"
    return f"{_PATH_TOOLS[tool]}({scope})" if tool in _PATH_TOOLS else None
