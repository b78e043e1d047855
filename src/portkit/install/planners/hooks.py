"""Keeps hooks that the receipt does not list from running twice or losing their scripts."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping

from portkit.findings import DiagnosticRule, Location, Severity
from portkit.install import untracked_hooks
from portkit.install.planners.context import PlanningContext, PluginState, Write
from portkit.install.receipt import Record
from portkit.resources import list_builtin_target_names

ORPHANED_HOOK = DiagnosticRule(
    "stranded-hook",
    Severity.ERROR,
    "A client's config registers a hook that uses the plugin's directory, but that the receipt does not list. The run "
    "would remove scripts that it may need, and a guard without them blocks every call. Nothing was changed.",
)
HOOK_LEFT_ORPHANED = DiagnosticRule(
    "hook-left-stranded",
    Severity.WARNING,
    "With `--force`, scripts are removed although a hook that the receipt does not list may need them. That hook stays "
    "registered, and a guard without its scripts blocks every call.",
)


def plan_untracked_hook_removals(
    context: PlanningContext, plugin: PluginState, record: Record, configs_missing_hooks: Container[str]
) -> list[Write]:
    """Remove the hooks that portkit wrote but the receipt lost, since they would run in addition to their successors.

    If the receipt lists the target and all of its hooks are present, an additional hook is user-defined.
    """
    filesystem, recorded_targets = context.filesystem, plugin.recorded_targets
    new_targets = set(record.owned.targets) - recorded_targets
    hooks = {
        hook: None
        for target in sorted(new_targets | recorded_targets if configs_missing_hooks else new_targets)
        for hook in untracked_hooks.find_target_hooks(filesystem, record, target)
        if hook.is_generated and (target in new_targets or hook.config in configs_missing_hooks)
    }
    hooks_by_path: defaultdict[str, list[untracked_hooks.UntrackedHook]] = defaultdict(list)
    for hook in hooks:
        is_whole_file = plugin.locations.can_own_file(hook.config)
        path = (
            filesystem.locate_file(hook.config, plugin.locations)
            if is_whole_file
            else filesystem.locate_shared_file(hook.config)
        )
        subject = f"a {hook.keys[1]} hook of {plugin.name}" if len(hook.keys) > 2 else f"a hook of {plugin.name}"
        if context.override_problem(path, "differs from the receipt", subject):
            hooks_by_path[path].append(hook)

    writes = []
    for path, removed_hooks in hooks_by_path.items():
        if plugin.locations.can_own_file(removed_hooks[0].config):
            writes.append(Write(plugin.name, path, None))
        else:
            document = filesystem.parse_document(path)
            document.remove_values(hook.keys for hook in removed_hooks)
            writes.append(Write(plugin.name, path, filesystem.encode_text(path, document.text)))
    return writes


def check_orphaned_hooks(context: PlanningContext, records: Mapping[PluginState, Record]) -> None:
    """Report the untracked hooks that may need a file that the run removes. `records` are the states after the run."""
    filesystem = context.filesystem
    removed_filenames: defaultdict[str, set[str]] = defaultdict(set)
    for name in map(filesystem.relative_paths.__getitem__, filesystem.list_removed_paths()):
        if name.startswith(untracked_hooks.PLUGINS_DIRECTORY):
            removed_filenames[name.removeprefix(untracked_hooks.PLUGINS_DIRECTORY).partition("/")[0]].add(
                name.rpartition("/")[2]
            )
    for plugin, record in records.items():
        if filenames := removed_filenames.get(plugin.name):
            _check_plugin_hooks(context, plugin, record, filenames)


def _check_plugin_hooks(
    context: PlanningContext, plugin: PluginState, record: Record, removed_filenames: set[str]
) -> None:
    root, known_targets = context.filesystem.root, {"", *plugin.recorded_targets, *record.owned.targets}
    hooks = dict.fromkeys(untracked_hooks.find_other_hooks(context.filesystem, record), "")
    hooks |= {
        hook: target
        for target in list_builtin_target_names()
        for hook in untracked_hooks.find_target_hooks(context.filesystem, record, target)
    }
    for hook, target in hooks.items():
        # A generated hook of a target that the receipt has lost may need any of the plugin's files.
        is_lost = hook.is_generated and target not in known_targets
        if is_lost or not record.owned.targets or not removed_filenames.isdisjoint(re.findall(r"[\w.@-]+", hook.text)):
            problem = f"has a hook that the receipt does not list, and that may need removed files of {record.name}"
            hint = "remove or change the hook" + ("" if context.force else ", or use --force")
            if is_lost and not context.force:
                hint = f"`{root.format_command('install', target)} --plugin {record.name}` adopts it; or {hint}"
            rule = HOOK_LEFT_ORPHANED if context.force else ORPHANED_HOOK
            context.report.add(rule, Location(root.get_display_path(hook.config)), problem, hint)
