"""Selects the plugins of a run with their dependencies, and applies each one's variable values, groups and `only`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import replace
from typing import Any, NamedTuple

from portkit import configure
from portkit.adapters import InstallMethod
from portkit.cache.tracing import trace_inputs
from portkit.configure import variables
from portkit.configure.names import require_declared
from portkit.findings import DiagnosticRule, FatalError, Location, Report, Severity, find_closest_match
from portkit.install.dependencies import Selection, add_dependencies, list_dependencies
from portkit.install.loader import LoadedPlugin, SourceLoader
from portkit.install.lockfile import Lock
from portkit.install.manifest import PluginEntry
from portkit.install.prompter import Prompter
from portkit.install.receipt import Record
from portkit.install.state import State
from portkit.model import Plugin

UNKNOWN_COMPONENT = DiagnosticRule(
    "only-unknown",
    Severity.ERROR,
    "`only` or `--only` names a component that the plugin does not have. It takes ids such as `skills/pdf`, as "
    "`portkit show` lists them, and kinds such as `skills`.",
)


class InstallOptions(NamedTuple):
    """The arguments of `--set`, `--with`, `--without` and `--only`."""

    assignments: Sequence[str] = ()
    included_groups: Sequence[str] = ()
    excluded_groups: Sequence[str] = ()
    only: Sequence[str] = ()


class ConfiguredPlugin(NamedTuple):
    """A plugin with the options of `entry` applied, a record that stores them, and its source's findings."""

    plugin: Plugin
    record: Record
    report: Report
    entry: PluginEntry
    lock: Lock
    upstream_changes: Sequence[str] = ()


@trace_inputs()
def select_plugins(
    state: State,
    entries: Mapping[str, PluginEntry],
    names: Collection[str],
    options: InstallOptions,
    loader: SourceLoader,
    prompter: Prompter,
) -> list[ConfiguredPlugin]:
    """Return the plugins `names` of `entries`, with `options` merged into their entries, then their dependencies."""
    selected = [entries[name] for name in entries if name in names]
    loaded_plugins = loader.load_plugins(selected)
    plugins = [loaded.plugin for loaded in loaded_plugins]
    values = variables.parse_settings(plugins, options.assignments)
    dependency_names = {each.name for plugin in plugins for each in list_dependencies(plugin)}
    groups = configure.choose_groups(plugins, options.included_groups, options.excluded_groups, dependency_names)
    _require_components(plugins, options.only)
    selection: Selection = {}
    for entry, loaded in zip(selected, loaded_plugins, strict=True):
        entry = _remove_withdrawn_options(entry, loaded.plugin, state)
        if loaded.lock.redirect and (loaded.plugin.name != entry.name or entry.source.is_outside_root(state.root)):
            # Other clones could not find the plugin through this marketplace.
            loaded = replace(loaded, lock=Lock(loaded.lock.redirect, digest=loaded.lock.digest))
            entry = replace(
                entry, name=loaded.plugin.name, source=loaded.lock.source._replace(commit=""), version_range=""
            )
        only = [name for name in options.only if name in _list_selectors(loaded.plugin)]
        entry = replace(
            entry,
            only=tuple(dict.fromkeys([*entry.only, *only])),
            variable_values={
                **entry.variable_values,
                **_select_keys(values, loaded.plugin.fields.get("variables", {})),
            },
            groups={**entry.groups, **_select_keys(groups, _list_optional_names(loaded.plugin))},
        )
        selection[entry.name] = entry, loaded
    pairs = add_dependencies(selection, entries, state, loader).values()
    return [_configure_plugin(*pair, state, loader, prompter, is_alone=len(pairs) == 1) for pair in pairs]


def _remove_withdrawn_options(entry: PluginEntry, plugin: Plugin, state: State) -> PluginEntry:
    """An undeclared variable or group is a typo, unless the installed version declared it."""
    record = state.receipt.plugins.get(entry.name) or Record(entry.name, entry.source)
    for name in entry.variable_values.keys() - record.variable_values.keys():
        require_declared(
            "variable", name, plugin.fields.get("variables", {}), state.manifest.get_location(entry.name, "set", name)
        )
    for name in entry.groups.keys() - record.groups.keys():
        location = state.manifest.get_location(entry.name, "with" if entry.groups[name] else "without")
        require_declared("group", name, _list_optional_names(plugin), location)
    return replace(
        entry,
        variable_values=_select_keys(entry.variable_values, plugin.fields.get("variables", {})),
        groups=_select_keys(entry.groups, _list_optional_names(plugin)),
    )


def _configure_plugin(
    entry: PluginEntry, loaded: LoadedPlugin, state: State, loader: SourceLoader, prompter: Prompter, *, is_alone: bool
) -> ConfiguredPlugin:
    root, previous, source = (
        state.root,
        state.receipt.plugins.get(entry.name),
        loaded.lock.redirect or loaded.lock.source,
    )
    explicit_values = dict(entry.variable_values)
    for variable in variables.list_unset_variables(loaded.plugin, explicit_values):
        is_new = previous is None and entry.name not in state.locks
        if (is_new or variable.default is None) and (value := prompter.ask_variable(variable)) is not None:
            explicit_values[variable.name] = value
    values = _resolve_values(loaded.plugin, explicit_values, entry.name, state)
    # The first read may have reported errors that the values fix, also in another plugin of the same source.
    if explicit_values or (loaded.report.failed() and not is_alone):
        loaded = loader.reload_plugin(loaded, values)
    for index, selector in enumerate(entry.only):
        _require_components([loaded.plugin], [selector], state.manifest.get_location(entry.name, "only", index))
    project = root.directory if root.install_method is InstallMethod.PROJECT else None
    plugin, decisions = configure.select_components(loaded.plugin, project, entry.groups)
    if entry.only:
        excluded = [each for each in plugin.all_components if {f"{each.kind}s", each.id}.isdisjoint(entry.only)]
        plugin = plugin.exclude_components(excluded)
    record = replace(
        previous or Record(entry.name, source),
        source=source,
        variable_values=explicit_values,
        groups=dict(entry.groups),
        only=sorted(entry.only),
        decisions=list(decisions),
    )
    if lock := state.locks.get(entry.name):
        record = lock.restore_choices(record)
    upstream_changes = loader.list_upstream_changes(loaded, previous.source) if previous else []
    return ConfiguredPlugin(
        plugin, record, loaded.report, replace(entry, variable_values=explicit_values), loaded.lock, upstream_changes
    )


def _resolve_values(plugin: Plugin, values: Mapping[str, Any], name: str, state: State) -> dict[str, Any]:
    """An invalid value is reported where the manifest sets it."""
    declarations = variables.parse_declarations(plugin.fields)
    for key, value in values.items():
        variable = declarations[key]
        replace(variable, location=state.manifest.get_location(name, "set", key) or variable.location).validate_value(
            value
        )
    return variables.resolve_values(plugin, values)


def _list_selectors(*plugins: Plugin) -> list[str]:
    components = [component for plugin in plugins for component in plugin.all_components]
    return [*(component.id for component in components), *(f"{component.kind}s" for component in components)]


def _require_components(plugins: Sequence[Plugin], selectors: Sequence[str], location: Location | None = None) -> None:
    for selector in selectors:
        if selector not in (known := _list_selectors(*plugins)):
            closest = find_closest_match(selector, known, 0.5)
            hint = f"did you mean `{closest}`?" if closest else "`portkit show --from SOURCE` lists the components"
            message = f"{', '.join(plugin.name for plugin in plugins)} has no component `{selector}`"
            raise FatalError(UNKNOWN_COMPONENT, location, message, hint)


def _select_keys[T](values: Mapping[str, T], keys: Iterable[str]) -> dict[str, T]:
    return {key: values[key] for key in keys if key in values}


def _list_optional_names(plugin: Plugin) -> list[str]:
    """Return what `with` and `without` can name."""
    return [*plugin.fields.get("groups", {}), *(each.name for each in list_dependencies(plugin))]
