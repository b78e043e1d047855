"""`verify --compare`: the differences between a case's run in a client and its run in Claude Code."""

import json
import re
from contextlib import suppress
from itertools import islice

from portkit.findings import Location
from portkit.model import Kind
from portkit.model.values import join_strings
from portkit.render.diagnostics import DROPPED_FIELD, RENAMED
from portkit.render.output import SupportLevel
from portkit.verify import probes
from portkit.verify.case_run import CaseRun, describe_result, format_observation
from portkit.verify.cases import Case, split_command
from portkit.verify.drivers.claude import list_hook_outputs
from portkit.verify.installation import Installation
from portkit.verify.results import Check, Comparison, Status, shorten_text

# Digits and slashes mark times, ids and paths, which differ between two runs.
_STABLE_PHRASE = re.compile(r"(?<!\S)[^\W\d_]+(?: [^\W\d_]+){2,11}(?![\w/-])")
# The fields that can change a scripted session. Dropping any other, such as `color`, explains no difference.
_BEHAVIOR_FIELDS = ("hooks", "skills", "context", "agent", "maxTurns", "isolation", "disallowed-tools", "initialPrompt")
# The events whose hooks can affect an observation. Any hook can affect the others.
_EVENTS = frozendict(
    {
        "prompt": ("UserPromptSubmit", "UserPromptExpansion"),
        "agent": ("PreToolUse", "SubagentStart"),
        "action": ("PreToolUse", "PermissionRequest"),
        "control action": ("PreToolUse", "PermissionRequest"),
        "continuations": ("Stop", "SubagentStop"),
        "sent-back": ("Stop", "SubagentStop"),
    }
)


def create_default_case(location: Location) -> Case:
    """Return the case for a plugin that has none."""
    *preceding, action = probes.CONTROL_SHELL, probes.CONTROL_WRITE
    return Case("a session with a command and a write", location, action=action, preceding_actions=tuple(preceding))


def compare_runs(case: Case, reference: CaseRun, run: CaseRun, installation: Installation) -> Check:
    expected, actual = dict(reference.observations), dict(run.observations)
    for phrase in _extract_context_phrases(reference):
        key = f"context `{shorten_text(phrase, 60)}`"
        expected[key], actual[key] = True, run.has_sent_text(phrase)
    differences = [key for key in expected if expected[key] != actual.get(key)]
    losses = _list_related_losses(case, differences, installation)
    comparison = Comparison(expected, actual, differences, losses)
    if not differences:
        return Check("case", case.name, Status.PASSED, "same as in Claude Code", case.location, comparison)
    detail = "; ".join(
        f"{key} is {format_observation(actual.get(key))}, in Claude Code {format_observation(expected[key])}"
        for key in differences
    )
    if losses:
        return Check("case", case.name, Status.LIMITED, f"{detail}; reported: {losses[0]}", case.location, comparison)
    return Check("case", case.name, Status.FAILED, detail + describe_result(run), case.location, comparison)


def _extract_context_phrases(reference: CaseRun) -> list[str]:
    """Return the first and the last phrase of each text that a hook gave to the model. The last detects truncation."""
    phrases: list[str] = []
    for output in list_hook_outputs(reference.session.process.stdout):
        with suppress(ValueError, RecursionError):
            output = join_strings(json.loads(output))
        candidates = _STABLE_PHRASE.findall(output)
        for ordered in (candidates, reversed(candidates)):
            phrases += islice((each for each in ordered if reference.has_sent_text(each)), 1)
    return list(dict.fromkeys(phrases))


def _list_related_losses(case: Case, differences: list[str], installation: Installation) -> list[str]:
    """Return the build's findings on the invoked components, and on the hooks that can cause one of `differences`."""
    if not differences:
        return []
    command = split_command(case.command)[0]
    invoked = {(kind, name) for kind in (Kind.COMMAND, Kind.SKILL) for name in (command, case.skill)}
    invoked.add((Kind.AGENT, case.agent))
    hooks = {
        (hook.kind, hook.name)
        for hook in installation.plugin.hooks
        if any(hook.event in _EVENTS.get(key, [hook.event]) for key in differences)
    }
    support_levels = installation.output.fates
    lossy_hooks = {key for key in hooks if support_levels.get(key) in (SupportLevel.WEAKENED, SupportLevel.DROPPED)}
    return list(
        dict.fromkeys(
            finding.message
            for finding in installation.findings
            if finding.rule is not RENAMED
            and (finding.kind, finding.name) in (invoked if finding.rule is DROPPED_FIELD else invoked | lossy_hooks)
            and (finding.rule is not DROPPED_FIELD or finding.field in _BEHAVIOR_FIELDS)
        )
    )
