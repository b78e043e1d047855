"""The desired state of a plugin at an install root: its rendered output for all its targets, merged."""

from collections.abc import Collection, Iterator
from copy import replace
from hashlib import sha256
from typing import Any

from msgspec import Struct, field

from portkit.adapters import InstallMethod
from portkit.content import File
from portkit.findings import DiagnosticRule, FatalError, Finding, Location, Report, Severity
from portkit.formats.edit_document import compute_fingerprint
from portkit.install.entries import Identity, get_identity
from portkit.install.placement.baseline import Baseline
from portkit.install.placement.diagnostics import describe_hidden_items
from portkit.install.placement.names import format_names, select_avoided_names
from portkit.install.placement.planning import find_bundled_targets, find_personal_paths, plan_placement
from portkit.install.programs import list_required_programs
from portkit.install.receipt import OwnedResources, Record, compute_digest, compute_file_digest
from portkit.install.root import InstallRoot
from portkit.load_model.files import get_value
from portkit.model import Kind, Plugin
from portkit.render.diagnostics import LOST_RESTRICTION, OUTPUT_CONFLICT, UNLISTED_TOOL, create_finding
from portkit.render.hooks.config import RUNTIME_DIRECTORY
from portkit.render.output import ContentStore, Entry, InstallContext, Output, SupportLevel

type EntryKey = tuple[str, Identity]

CONFIG_DIRECTORY_CHANGED = DiagnosticRule(
    "client-home",
    Severity.ERROR,
    "A plugin is installed in one config directory of a client, and the environment now names another. The receipt "
    "records one directory for each plugin and client, so continuing would remove the plugin from the first.",
)


class DesiredState(Struct):
    """The state that an operation leaves one plugin in. With no targets, the plugin is uninstalled.

    `record.owned` lists the targets, and the resources that the planner keeps without reading them. `sites` has the
    site that each target was rendered for, and `lost_restrictions` the restrictions that the targets cannot enforce.
    """

    record: Record
    files: dict[str, File] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    blocks: dict[str, str] = field(default_factory=dict)
    scaffold: dict[str, File] = field(default_factory=dict)
    outputs: list[Output] = field(default_factory=list)
    plugin: Plugin | None = None
    sites: dict[str, InstallContext] = field(default_factory=dict)
    lost_restrictions: list[Finding] = field(default_factory=list)


def set_targets(
    record: Record, targets: Collection[str], requested_targets: Collection[str], root: InstallRoot
) -> Record:
    """Return the record of a plugin that is to be rendered for `targets`.

    A target that it already has stays in its recorded config directory. If it is requested, that must be current.
    """
    config_directories = dict(record.config_directories)
    located_targets = {*requested_targets, *(set(targets) - set(record.owned.targets))}
    for target in sorted(located_targets) if root.install_method is InstallMethod.USER else ():
        current = root.get_config_directory(target).as_posix()
        if (
            recorded := root.get_posix_path(config_directories.setdefault(target, root.get_relative_path(current)))
        ) != current:
            message = (
                f"{record.name} is installed for {target} in {recorded}, but its config directory is now {current}"
            )
            hint = f"run `portkit uninstall {target} --scope user` first"
            raise FatalError(CONFIG_DIRECTORY_CHANGED, None, message, hint)
    owned = OwnedResources(sorted(targets))
    return replace(record, config_directories=config_directories, owned=owned, pending=[])


def render_state(
    plugin: Plugin,
    record: Record,
    baseline: Baseline,
    report: Report,
    requested_targets: Collection[str] = (),
    store_content: ContentStore = File,
) -> DesiredState:
    """Render `plugin` for the targets of `record`, so that it coexists with `baseline`. Then add it to `baseline`."""
    root, targets = baseline.root, record.owned.targets
    bundled_targets = sorted(find_bundled_targets(plugin, requested_targets, baseline).intersection(targets))
    record = replace(
        record, bundled_targets=bundled_targets, personal_paths=find_personal_paths(plugin, record, baseline)
    )
    placed, unfiltered = plan_placement(plugin, record, baseline, store_content), Report()
    scaffold = dict(plugin.scaffold) if root.install_method is InstallMethod.PROJECT else {}
    state = DesiredState(record, scaffold=scaffold, plugin=plugin, sites=placed.contexts)
    unfiltered.extend(placed.findings)
    hidden_hooks = ((violation.cause, violation) for violation in baseline.find_hidden_hooks(placed.outputs))
    unfiltered.extend(describe_hidden_items(hidden_hooks, baseline.records.get(record.name), root))
    for output in placed.outputs:
        unfiltered.extend(_remove_unmergeable_restrictions(plugin, output, baseline))
        _merge_output(state, output, root, unfiltered)
    state.entries = _merge_server_entries(state)
    assigned_names = {name for output in placed.outputs for name in output.reserved_names}
    report.extend(unfiltered.findings)
    # The `ignore-rules` of a third party cannot accept a lost restriction for the user.
    is_third_party = record.source.is_third_party(root)
    unfiltered.ignore_filter = None if is_third_party else report.ignore_filter
    consent_rules = (LOST_RESTRICTION, UNLISTED_TOOL) if is_third_party else (LOST_RESTRICTION,)
    state.lost_restrictions = [finding for finding in unfiltered.findings if finding.rule in consent_rules]
    support_levels = [item for output in state.outputs for item in output.fates.items()]
    state.record = replace(
        record,
        version=plugin.version or "",
        digest=hash_plugin(plugin),
        assigned_names=format_names(assigned_names),
        external_names=format_names(select_avoided_names(placed.external_names, assigned_names, plugin.name)),
        alternative_paths=placed.alternative_paths,
        kinds=sorted(
            {kind.value for (kind, _), level in support_levels if level is not SupportLevel.DROPPED} - {Kind.FILE}
        ),
        requires=dict(plugin.fields.get("requires", {})),
        programs=sorted(list_required_programs(plugin)),
        uses_bridge=any(f"/{RUNTIME_DIRECTORY}/" in name for name in state.files),
        lost_restrictions=sorted(set(map(get_restriction_id, state.lost_restrictions))),
        owned=OwnedResources(targets),
    )
    baseline.add_plugin(state.record, placed.outputs)
    return state


def get_entry_key(entry: Entry) -> EntryKey:
    """Return a hashable value that is equal for equal entries."""
    return entry.path, get_identity(entry)


def get_restriction_id(finding: Finding) -> str:
    """Return the receipt's key for a lost restriction. Its first word is the target."""
    return f"{finding.target} {finding.kind} {finding.name} {finding.field}".strip()


def hash_plugin(plugin: Plugin) -> str:
    """Return the digest that shows whether a source still contains the plugin that was installed."""
    fields = [(component.kind, component.name, component.fields.data) for component in (plugin, *plugin.all_components)]
    bodies = [sha256(component.body.encode()).hexdigest() for component in plugin.components]
    matchers = [(hook.event, hook.matcher) for hook in plugin.hooks]
    files = {path: compute_file_digest(file) for path, file in plugin.files.items()}
    permissions = [plugin.permissions.data] if plugin.permissions else []
    parts = [fields, bodies, matchers, files, dict(plugin.variables), *permissions]
    return compute_digest(compute_fingerprint(parts).encode())


def _merge_server_entries(state: DesiredState) -> list[Entry]:
    """Give a server that several targets write to one file the keys of all. Each client ignores the others' keys."""
    merged: dict[tuple[str, tuple[str, ...]], dict[str, Any]] = {}
    for entry in (entry for entry in state.entries if not entry.append and isinstance(entry.value, dict)):
        merged[entry.path, entry.keys] = merged.get((entry.path, entry.keys), {}) | entry.value
    # If two targets disagree on a key, the first keeps its value, and the planner reports the conflict.
    return [
        replace(entry, value=value | entry.value)
        if not entry.append and (value := merged.get((entry.path, entry.keys)))
        else entry
        for entry in state.entries
    ]


def _remove_unmergeable_restrictions(plugin: Plugin, output: Output, baseline: Baseline) -> Iterator[Finding]:
    """Omit each entry that hides a skill if the user's file has a string, which is a shorthand, for its table."""
    for entry in [entry for entry in output.entries if entry.hidden_skill]:
        document = baseline.files.read_document(entry.path)
        tables = (entry.keys[:depth] for depth in range(1, len(entry.keys)))
        if keys := next((keys for keys in tables if isinstance(get_value(document, keys), str)), None):
            output.entries.remove(entry)
            text = f"the model can load it, since `{'.'.join(keys)}` in {entry.path} is a string"
            skill = next(
                each for each in plugin.components if (each.kind, each.name) == (Kind.SKILL, entry.hidden_skill)
            )
            finding = create_finding(LOST_RESTRICTION, skill, text, output.target)
            yield replace(finding, help='write that value as {"*": VALUE}, and install again')


def _merge_output(state: DesiredState, output: Output, root: InstallRoot, report: Report) -> None:
    def report_collision(name: str) -> None:
        message, hint = "another target needs different content in this file", "install them at different scopes"
        report.add(OUTPUT_CONFLICT, Location(root.get_display_path(name)), message, hint, target=output.target)

    state.outputs.append(output)
    for path, file in output.files.items():
        if (first := state.files.setdefault(root.get_relative_path(path), file)) is file or first == file:
            output.files[path] = first  # Keeps one copy in memory.
        else:
            report_collision(root.get_relative_path(path))
    state.entries += (replace(entry, path=root.get_relative_path(entry.path)) for entry in output.entries)
    for path in dict.fromkeys(block.path for block in output.blocks):
        text = "\n".join(block.text for block in output.blocks if block.path == path)
        # Placement gives each rule one writer for a file, so another target's text has other rules.
        if state.blocks.setdefault(root.get_relative_path(path), text) != text:
            state.blocks[root.get_relative_path(path)] += f"\n{text}"
