"""Build each target's `InstallContext` for one plugin: its destinations, and the names that it must avoid."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import replace
from functools import partial
from itertools import islice
from pathlib import Path

from msgspec import Struct

from portkit.adapters import Destination, Form, InstallMethod, InstallPaths, load_adapter
from portkit.clients import render_plugin
from portkit.findings import Finding, Report
from portkit.install.placement import diagnostics
from portkit.install.placement.baseline import Baseline
from portkit.install.placement.contents import Contents, Variants, compute_contents, separate_disputed_skills
from portkit.install.placement.destinations import SINGLE_WRITER_FORMS, Choice, Content, DestinationSelector
from portkit.install.placement.names import (
    Name,
    NameClassifier,
    UsedNames,
    get_item_names,
    list_rival_items,
    parse_names,
)
from portkit.install.placement.probes import Predictor, Probe, create_hook_probe, create_probe
from portkit.install.receipt import Record
from portkit.load_model.conditions import SESSIONS
from portkit.load_model.declarations import Category, get_load_model
from portkit.load_model.evaluation import list_native_plugins
from portkit.load_model.files import PlannedFile
from portkit.model import Activation, Component, Kind, Plugin
from portkit.model.paths import SKILL_POLICY
from portkit.render.delivery import get_default_destination, get_feature
from portkit.render.names import format_name
from portkit.render.output import ContentStore, InstallContext, Output, Placement
from portkit.render.paths import fold_path, resolve_install_paths
lazy from portkit.install.nested_rules import assign_nested_rule_paths, is_nested_rule

_COMPONENT_KINDS = frozenset([Kind.AGENT, Kind.SKILL, Kind.COMMAND, Kind.RULE, Kind.HOOK, Kind.SERVER])
_DIRECTORY_FORMS = (Form.AGENT, Form.SKILL, Form.PORTABLE_SKILL, Form.COMMAND, Form.FILE)
_MAX_SCANNED_DIRECTORIES = 2000


class PluginPlacement(Struct, frozen=True):
    """A plugin's output for each target, and the contexts that it was rendered with.

    `external_names` and `alternative_paths` are for the receipt.
    """

    contexts: dict[str, InstallContext]
    outputs: list[Output]
    findings: list[Finding]
    external_names: frozenset[Name]
    alternative_paths: dict[str, list[str]]


def find_bundled_targets(plugin: Plugin, requested_targets: Collection[str], baseline: Baseline) -> set[str]:
    """Return the targets that get only what their bundle lacks.

    This machine decides only when a target is requested, and never takes a component from a complete install.
    """
    previous = baseline.records.get(plugin.name)
    bundled = set(previous.bundled_targets if previous else ())
    complete = set(previous.owned.targets if previous else ()) - bundled
    for target in set(requested_targets) - complete:
        adapter = load_adapter(target)
        if adapter.bundle and adapter.bundle.missing_kinds:
            name = format_name(plugin.name, adapter.install_methods[InstallMethod.BUNDLE].components[Kind.PLUGIN].name)
            is_installed = any(native.name == name for native in list_native_plugins(baseline.files, target))
            bundled = bundled | {target} if is_installed else bundled - {target}
    return bundled


def find_personal_paths(plugin: Plugin, record: Record, baseline: Baseline) -> list[str]:
    """Return the uncommitted files that exist here, or did for an earlier install. Only shared rules need them."""
    targets, install_method = record.owned.targets, baseline.root.install_method
    if len(targets) < 2 or not plugin.get_components(Kind.RULE):
        return []
    found = set[str]()
    for target in targets:
        names = _list_overriding_names(target, targets, install_method)
        personal_paths = load_adapter(target).install_methods[install_method].personal_paths
        # If a committed file has the same effect, one person's file must not change the lock.
        if not names or any(baseline.files.has_file(name) for name in names if name not in personal_paths):
            continue
        found.update(path for path in personal_paths if path in record.personal_paths or baseline.files.has_file(path))
        # The model has one subdirectory, so a file in any directory below the root is recorded as a file in that one.
        path = posixpath.join(SESSIONS[-1].directory, names[0])
        if path in record.personal_paths or _has_nested_file(baseline, names):
            found.add(path)
    return sorted(found)


def _list_overriding_names(target: str, targets: Collection[str], install_method: InstallMethod) -> list[str]:
    """Return the names of the files that make `target` ignore the rules that it could share with `targets`."""
    if install_method is not InstallMethod.PROJECT:
        return []
    rule_paths = {load_adapter(each).install_methods[install_method].rules for each in targets}
    destinations = load_adapter(target).install_methods[install_method].alternative_destinations
    shared_paths = rule_paths & {
        each.path for each in destinations.get(Activation.ALWAYS, ()) if each.form is Form.SHARED
    }
    sources = get_load_model(target).sections[Category.INSTRUCTIONS].sources if shared_paths else ()
    return [name for source in sources if shared_paths.intersection(source.paths) for name in source.unless_exists]


def _has_nested_file(baseline: Baseline, names: Collection[str]) -> bool:
    """Whether a subdirectory that is not hidden has a file with one of `names`, which the run does not replace."""
    project = baseline.root.directory
    for directory, subdirectories, files in islice(os.walk(project), _MAX_SCANNED_DIRECTORIES):
        paths = (Path(directory, name).relative_to(project).as_posix() for name in names if name in files)
        if directory != str(project) and any(map(baseline.files.has_file, paths)):
            return True
        subdirectories[:] = sorted(name for name in subdirectories if name[0] != "." and name != "node_modules")
    return False


def _list_contested_destinations(
    destinations: Mapping[str, Sequence[Destination]], methods: Mapping[str, InstallPaths]
) -> dict[str, list[Destination]]:
    """Return further destinations for the case that a target's default path, such as AGENTS.md, is not its alone.

    That target can use the copy of another, unless it is a core target, whose output must not change for it. And a
    target that also reads that directory can write its own skill there or, if unverified, use the one there.
    """
    defaults = {
        target: each[0] for target, each in destinations.items() if each and each[0].form in SINGLE_WRITER_FORMS
    }
    additions: defaultdict[str, list[Destination]] = defaultdict(list)
    for target, default in defaults.items():
        if not load_adapter(target).core:
            additions[target].append(Destination(Form.SHARED, default.path))
        for each in methods[target].alternative_destinations.get(Kind.SKILL, ()):
            native_skill = Destination(Form.SKILL, each.path)
            is_contested = each.form is Form.PORTABLE_SKILL and native_skill in defaults.values()
            if is_contested and default.form is Form.SKILL and each not in destinations[target]:
                is_verified = load_adapter(target).verified_by
                additions[target].append(native_skill if is_verified else Destination(Form.SHARED, each.path))
    return additions


def plan_placement(plugin: Plugin, record: Record, baseline: Baseline, store_content: ContentStore) -> PluginPlacement:
    """Render `plugin` for the targets of `record`, with the destinations and names that coexist with `baseline`."""
    return _Planner(plugin, record, baseline, store_content).plan_placement()


class _Planner:
    def __init__(self, plugin: Plugin, record: Record, baseline: Baseline, store_content: ContentStore) -> None:
        self._plugin, self._record, self._baseline, self._store_content = plugin, record, baseline, store_content
        self._clients = baseline.list_clients(record.owned.targets)
        self._previous = baseline.records.get(plugin.name)
        self._contexts = {target: self._create_context(target) for target in record.owned.targets}
        self._methods = {
            target: resolve_install_paths(load_adapter(target), context, plugin.name)
            for target, context in self._contexts.items()
            if plugin.has_target(target)
        }
        self._variants = self._group_variants()
        rules = (rule for rule in plugin.get_components(Kind.RULE) if rule.activation is Activation.ALWAYS)
        self._rules_size = sum({rule.name: len(rule.body.encode()) for rule in rules}.values())
        self._destinations = {
            feature: self._list_destinations(feature) for feature in {feature for feature, _ in self._variants}
        }
        self._candidates = {
            (target, destination)
            for each in self._destinations.values()
            for target, destinations in each.items()
            for destination in destinations
        }
        directories = (destination.path for _, destination in self._candidates if destination.form in _DIRECTORY_FORMS)
        self._files = baseline.select_config_files(directories).add_resources(
            PlannedFile(path, path) for path in record.personal_paths
        )
        self._readers = {target: dict(self._list_readers(target)) for target in self._contexts}
        # An agent has one destination, and clients load one agent per name.
        self._selectors = {each: self._get_selector(each) for each in self._destinations if each != Kind.AGENT}

    def _get_selector(self, feature: str) -> DestinationSelector:
        """Plugins with the same files and candidates share a selector, and so its choices."""
        destinations, text_size = self._destinations[feature], self._rules_size * (feature == "always")
        candidates = tuple((target, *each) for target, each in destinations.items())
        return self._files.get_cached(
            (DestinationSelector, tuple(self._clients), candidates, text_size),
            lambda: DestinationSelector(self._files, self._clients, destinations, self._methods, text_size),
        )

    def plan_placement(self) -> PluginPlacement:
        """Render once as if no existing item had one of the plugin's names, and again if that proves wrong."""
        placed = self._render_with_names(UsedNames())
        assigned_names = {name for output in placed.outputs for name in output.reserved_names}
        probes = [create_probe(destination, self._methods[target]) for target, destination in self._candidates]
        items = list(list_rival_items(self._plugin.name, self._clients, probes, self._baseline.files, self._files))
        if all(assigned_names.isdisjoint(get_item_names(item)) for item in items):
            return placed
        classifier = NameClassifier(self._plugin, placed.outputs, self._methods.values(), self._baseline)
        return self._render_with_names(classifier.classify_items(items))

    def _render_with_names(self, used_names: UsedNames) -> PluginPlacement:
        # An installed name never changes for one person's files, so that `status` agrees in every clone.
        installed_names = {name for _, name in parse_names(self._record.assigned_names)}
        external_names = parse_names(self._record.external_names).union(
            (kind, name) for kind, name in used_names.external if name not in installed_names
        )
        others = (record for record in self._baseline.records.values() if record.name != self._plugin.name)
        reserved_names = used_names.local.union(external_names, *(parse_names(each.assigned_names) for each in others))
        contexts = {
            target: replace(
                context,
                reserved_names=reserved_names,
                placement=replace(context.placement, readers=self._readers[target]),
            )
            for target, context in self._contexts.items()
        }
        contents = compute_contents(self._plugin, self._variants, self._destinations.get(Kind.SKILL, {}), contexts)
        while True:
            report = Report()
            report.extend(diagnostics.describe_bundled_targets(self._plugin, contexts))
            report.extend(diagnostics.describe_unverified_targets(self._plugin, self._methods))
            contexts = self._assign_destinations(contexts, contents, used_names.pinned, report)
            if any("directory" in component.fields for component in self._plugin.components):
                contexts = assign_nested_rule_paths(self._plugin, contexts, self._files)
            outputs = [
                render_plugin(self._plugin, target, report, context, self._store_content)
                for target, context in contexts.items()
            ]
            if not separate_disputed_skills(contents, outputs, contexts):
                paths = self._list_alternative_paths(contexts)
                return PluginPlacement(contexts, outputs, list(report.findings), external_names, paths)

    def _assign_destinations(
        self, contexts: Mapping[str, InstallContext], contents: Contents, pinned_names: Collection[str], report: Report
    ) -> dict[str, InstallContext]:
        destinations: defaultdict[str, dict[Name, Destination]] = defaultdict(dict)
        support_directories: defaultdict[str, dict[str, str]] = defaultdict(dict)
        servers = {}
        for (feature, name), variants in self._variants.items():
            if selector := self._selectors.get(feature):
                choice = selector.select_destinations(
                    contents[feature, name], is_pinned=fold_path(name) in pinned_names
                )
                report.extend(diagnostics.describe_hidden_items(choice.hidden, self._previous, self._baseline.root))
                report.extend(diagnostics.describe_shortfalls(choice, next(iter(variants.values()))))
                if feature == Kind.SKILL:
                    for target, directory in self._find_support_directories(name, choice, contents[feature, name]):
                        support_directories[target][name] = directory
                for target, destination in choice.destinations.items():
                    if feature == Kind.SERVER:
                        servers[target] = destination.path
                    else:
                        destinations[target][variants[target].kind, name] = destination
        return {
            target: replace(
                context,
                placement=replace(
                    context.placement,
                    destinations=destinations[target],
                    servers=servers.get(target, ""),
                    support_directories=support_directories[target],
                ),
            )
            for target, context in contexts.items()
        }

    def _find_support_directories(
        self, skill_name: str, choice: Choice, contents: Mapping[str, Content]
    ) -> Iterator[tuple[str, str]]:
        """Yield each target that needs its own SKILL.md only, with the directory of the copy that has the other files.

        That copy is the portable one or, if its readers disagree on SKILL.md, the first reader's own.
        """
        readers = {
            target: destination
            for target, destination in choice.destinations.items()
            if contents[target].name
            and any(each.form is Form.PORTABLE_SKILL for each in self._destinations[Kind.SKILL][target])
        }
        writers = [target for target, destination in readers.items() if destination.form is Form.PORTABLE_SKILL]
        variants = sorted(target for target, destination in readers.items() if destination.form is Form.SKILL)
        # A client may not read another's directory outside a project, and finds a policy file only beside SKILL.md.
        has_policy = f"skills/{skill_name}/{SKILL_POLICY}" in self._plugin.files
        if self._baseline.root.install_method is InstallMethod.PROJECT and not has_policy:
            writers += variants
        if not (writers and variants):
            return
        writer, resolve_path = writers[0], self._baseline.resolve_path
        locations = [resolve_path(each.path) for each in choice.destinations.values()]
        for target in variants:
            # A copy that another target uses too, directly or through a symlink, must stay complete.
            is_exclusive = locations.count(resolve_path(readers[target].path)) == 1
            if target != writer and is_exclusive and contents[target].name == contents[writer].name:
                yield target, f"{readers[writer].path}/{contents[writer].name}"

    def _list_alternative_paths(self, contexts: Mapping[str, InstallContext]) -> dict[str, list[str]]:
        """Return the paths that each target writes to or relies on, other than its default ones."""
        alternative_paths = {}
        for target, method in self._methods.items():
            chosen = contexts[target].placement
            used = {chosen.servers, *(destination.path for destination in chosen.destinations.values())}
            paths = used & {
                destination.path
                for destinations in method.alternative_destinations.values()
                for destination in destinations
            }
            if paths := paths - {"", method.skills}:
                alternative_paths[target] = sorted(map(self._baseline.root.get_relative_path, paths))
        return alternative_paths

    def _create_context(self, target: str) -> InstallContext:
        root, record, bundle = self._baseline.root, self._record, load_adapter(target).bundle
        is_bundled = bundle and target in record.bundled_targets
        bundled_kinds = _COMPONENT_KINDS - set(bundle.missing_kinds) if bundle and is_bundled else frozenset()
        return InstallContext(
            root.install_method,
            root.home.as_posix() if root.install_method is InstallMethod.USER else "",
            root.get_posix_path(record.config_directories.get(target, "")),
            tuple(peer for peer in record.owned.targets if peer != target and self._plugin.has_target(peer)),
            placement=Placement(bundled_kinds=bundled_kinds),
        )

    def _group_variants(self) -> Variants:
        """A target's servers share one file, so they count as one component."""
        variants: Variants = {}
        for component in (*self._plugin.components, *self._plugin.servers):
            if "directory" in component.fields and is_nested_rule(component, self._contexts):
                continue
            key = (get_feature(component), component.name) if isinstance(component, Component) else (Kind.SERVER, "")
            for target in filter(component.has_target, self._methods):
                if component.kind not in self._contexts[target].placement.bundled_kinds:
                    variants.setdefault(key, {}).setdefault(target, component)
        return variants

    def _list_destinations(self, feature: str) -> dict[str, list[Destination]]:
        destinations: dict[str, list[Destination]] = {}
        source = self._record.source
        is_project_source = source.kind == "folder" and not source.is_third_party(self._baseline.root)
        for target, method in self._methods.items():
            default, alternatives = (
                get_default_destination(feature, method),
                method.alternative_destinations.get(feature, ()),
            )
            destinations[target] = [default, *alternatives] if default else []
            # The client truncates its instructions at this limit. Another's plugin leaves half for the user's text.
            max_size = load_adapter(target).limits.get("rules_total", 0) // (1 if is_project_source else 2)
            if Destination(Form.HOOK) in alternatives and 0 < max_size < self._rules_size:
                destinations[target] = [Destination(Form.HOOK)]
        for target, additions in _list_contested_destinations(destinations, self._methods).items():
            destinations[target] = list(dict.fromkeys([*destinations[target], *additions]))
        if sum(destination.form is Form.PORTABLE_SKILL for each in destinations.values() for destination in each) == 1:
            return {target: self._remove_unshared_destinations(each) for target, each in destinations.items()}
        return destinations

    def _remove_unshared_destinations(self, destinations: list[Destination]) -> list[Destination]:
        """One target alone keeps its own directory, unless a symlink joins the portable one with another target's."""
        resolve_path = self._baseline.resolve_path
        directories = {resolve_path(method.skills) for method in self._methods.values()}
        return [
            each
            for each in destinations
            if each.form is not Form.PORTABLE_SKILL or resolve_path(each.path) in directories
        ]

    def _list_readers(self, target: str) -> Iterator[tuple[str, tuple[str, ...]]]:
        peers = self._contexts[target].peers
        if not (peers and (method := self._methods.get(target))):
            return
        probes: dict[str, Probe] = {method.skills: create_probe(Destination(Form.SKILL, method.skills), method)}
        if self._plugin.hooks and method.hooks and (hook_format := load_adapter(target).hooks):
            probes[method.hooks] = create_hook_probe(method, hook_format)
        for path, probe in probes.items():
            predictor = self._files.get_cached((Predictor, target, path), partial(Predictor, self._files, [probe]))
            yield path, tuple(filter(predictor.list_readable, peers))
