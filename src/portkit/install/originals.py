"""Detects a project's own source whose originals are still in place, as after `portkit import .`."""

import json
import os
import posixpath
from collections.abc import Collection, Iterator

from portkit import git
from portkit.findings import DiagnosticRule, Location, Report, Severity
from portkit.install.placement.baseline import Baseline
from portkit.load_model.declarations import Category
from portkit.load_model.evaluation import predict_category
from portkit.load_model.files import FileSet
from portkit.load_model.items import Item, Session
from portkit.model import BaseComponent, Hook, Kind, Plugin

ORIGINAL_IN_PLACE = DiagnosticRule(
    "original-in-place",
    Severity.ERROR,
    "The project still has the file that a rule or a hook of its own source was imported from, so the client would "
    "load both. `portkit adopt` backs the originals up, replaces them and syncs. Nothing was changed.",
)


def check_originals(plugin: Plugin, targets: Collection[str], baseline: Baseline, report: Report) -> None:
    for target in targets:
        for path, component in _find_originals(plugin, target, baseline.files):
            if not os.path.lexists(baseline.root.get_absolute_path(path)):
                continue  # A scaffold file that the run creates.
            hint = "run `portkit adopt`"
            if git.run_query("check-ignore", "--", path, cwd=baseline.root.directory):
                hint = "git ignores this file, so `adopt` does not replace it; delete it if another tool generated it"
            message, subject = f"has this {component.kind} too", f"{component.kind} {component.name}"
            report.add(ORIGINAL_IN_PLACE, Location(path), message, hint, subject=subject)


def _find_originals(plugin: Plugin, target: str, files: FileSet) -> Iterator[tuple[str, BaseComponent]]:
    rules = [rule for rule in plugin.get_components(Kind.RULE) if rule.has_target(target) and rule.body.strip()]
    for category in (Category.INSTRUCTIONS, Category.RULES) if rules else ():
        for item in predict_category(files, target, category, Session()):
            if _is_shared_original(item):
                text = "\n" + item.value.replace("\r\n", "\n").strip() + "\n"
                yield from ((item.path, rule) for rule in rules if f"\n{rule.body.strip()}\n" in text)
    hooks = [hook for hook in plugin.hooks if hook.has_target(target) and "command" in hook.fields]
    for item in predict_category(files, target, Category.HOOKS, Session()) if hooks else ():
        if _is_shared_original(item) and ".portkit" not in item.value:
            yield from (
                (item.path, hook) for hook in hooks if item.name == hook.event and _runs_command(item.value, hook)
            )


def _is_shared_original(item: Item) -> bool:
    return item.is_loaded and not (item.origin.plugin or posixpath.isabs(item.path) or ".local." in item.path)


def _runs_command(fingerprint: str, hook: Hook) -> bool:
    """An import changes only the directory of a script, so compare the text after it."""
    command = str(hook.fields["command"]).rpartition("PLUGIN_ROOT}")[2]
    return command.replace('"', "") in str(json.loads(fingerprint)[1]).replace('"', "")
