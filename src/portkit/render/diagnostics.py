"""The diagnostic rules that rendering reports."""

import sys

from portkit.findings import DiagnosticRule, Finding, Severity
from portkit.model import BaseComponent
from portkit.render.output import SupportLevel

OUTPUT_CONFLICT = DiagnosticRule(
    "output-clash",
    Severity.ERROR,
    "Two components would be written to one path, or to paths that differ only in case or Unicode normalization and so "
    "are one file on macOS or Windows. It happens if a client has no subdirectories or allows fewer characters in a "
    "name. Rename one of them.",
)
UNLISTED_TOOL = DiagnosticRule(
    "unlisted-tool",
    Severity.NOTE,
    "An agent's `tools` omits a tool that this client gives to every agent and hides from hooks, so the agent keeps "
    "it. Installing a third party's agent therefore needs consent.",
)
LOST_RESTRICTION = DiagnosticRule(
    "lost-restriction",
    Severity.WARNING,
    "A guard or a tool restriction is not fully enforced in this client, so the model can do something there that it "
    "cannot do in Claude Code. Exclude the component from that client with `targets:`, or accept the loss with "
    "`ignore-rules`.",
)
LOSS_RULES = {
    SupportLevel.WEAKENED: DiagnosticRule(
        "weakened", Severity.NOTE, "This client loads the component or field, but it does less than in Claude Code."
    ),
    SupportLevel.DROPPED: DiagnosticRule(
        "dropped", Severity.NOTE, "The client has no counterpart for this component, so it is omitted."
    ),
}
DROPPED_FIELD = DiagnosticRule(
    "dropped-field",
    Severity.NOTE,
    "The client has no counterpart for this field, so the component is written without it. `overrides:` adds native "
    "fields.",
)
RENAMED = DiagnosticRule(
    "renamed",
    Severity.NOTE,
    "The component has another name in this client, because its source name is invalid there or already in use. "
    "Bodies that mention the source name are not changed.",
)


# By rule id and field, or kind. An empty second key is the rule's default.
_NEXT_STEPS = frozendict(
    {
        ("lost-restriction", ""): "exclude it with `targets:`, or accept the loss with `ignore-rules`",
        ("unlisted-tool", ""): "list the tool, or exclude the agent with `targets:`",
        ("weakened", ""): "adapt it with a template or `overrides:`, or exclude it with `targets:`",
        ("weakened", "tools"): "list the client's native tools under `overrides.TARGET.tools`",
        ("dropped", ""): "provide a replacement with `targets: [TARGET]`, or accept the loss with `ignore-rules`",
        ("dropped", "plugin"): "run `portkit build` in that repository",
        ("dropped-field", ""): "set the client's native fields under `overrides.TARGET`",
        ("renamed", ""): "rename it in the source to have one name everywhere",
    }
)


def get_next_step(finding: Finding) -> str:
    """Return the finding's `help`, or else what an author can do about a loss of that kind."""
    return finding.help or _find_next_step(finding.rule, finding.field or finding.kind)


def _find_next_step(rule: DiagnosticRule, field: str) -> str:
    return _NEXT_STEPS.get((rule.id, field)) or _NEXT_STEPS.get((rule.id, ""), "")


def create_finding(
    rule: DiagnosticRule, component: BaseComponent, text: str, target: str, field: str = "", detail: str = ""
) -> Finding:
    """Return a finding about `component`, located at its `field`."""
    kind, name = component.kind, component.name
    location, hint = component.get_location(field), _find_next_step(rule, field)
    text, subject = sys.intern(text), sys.intern(f"{kind} {name}")  # A large plugin has each many times.
    return Finding(rule, location, text, hint, target, subject, kind, name, field, detail)
