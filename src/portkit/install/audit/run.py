"""Audit a source, or the plugins that are installed. The effects are those that an install asks consent for."""

import os
from collections.abc import Callable, Iterable, Iterator
from copy import replace
from pathlib import Path

from msgspec import Struct

from portkit.adapters import InstallMethod, load_adapter
from portkit.clients import render_plugin
from portkit.content import File
from portkit.filesystem.changes import read_file
from portkit.findings import DiagnosticRule, Finding, Location, Report, Severity
from portkit.install.audit import remote_code
from portkit.install.audit.hidden_text import find_hidden_text
from portkit.install.audit.scanning import LocatedRisk, create_finding, scan_file, scan_plugin
from portkit.install.classification import Classifier, PathClass
from portkit.install.effects import Category, Effect, inspect_entry, inspect_file
from portkit.install.locations import require_inside
from portkit.install.receipt import Record, read_receipt
from portkit.install.root import InstallRoot
from portkit.install.sources import fetch_source, parse_source_spec
from portkit.loading import load_source
from portkit.model import Plugin
from portkit.render.output import Entry, InstallContext
from portkit.resources import list_target_names

NOT_AUDITED = DiagnosticRule(
    "not-audited",
    Severity.NOTE,
    "A marketplace lists a plugin whose files are in another repository. Audit that repository separately.",
)

# A user-scope install carries every kind of component. Nothing is read or written at this root.
_VIRTUAL_ROOT = InstallRoot(InstallMethod.USER, Path("/home"), Path("/home"))


class PluginAudit(Struct, frozen=True):
    """`scope` is empty for a source. `effects` has what the plugin runs, permits or sets, without its guards."""

    name: str
    scope: str
    effects: list[Effect]


class Audit(Struct, frozen=True):
    plugins: list[PluginAudit]
    report: Report


def audit_source(text: str, root: InstallRoot, progress: Callable[[str], object] = lambda _: None) -> Audit:
    """`text` is anything that `--from` accepts. The source's `ignore-rules` do not apply: it is what is judged."""
    if os.path.splitdrive(os.path.realpath(text))[0] != root.directory.drive:  # No relative path leads there.
        root = replace(root, install_method=InstallMethod.USER)
    origin, report = parse_source_spec(text, root), Report()
    with fetch_source(origin, root, progress) as (directory, _):
        source, load_report = load_source(directory)
        findings = [finding for finding in load_report.findings if finding.rule.severity is Severity.ERROR]
        for entry in source.remote:
            findings.append(
                Finding(NOT_AUDITED, entry.get_location("source"), f"{entry['name']} is not in this source")
            )
        findings += (create_finding(*risk, plugin.name) for plugin in source.plugins for risk in scan_plugin(plugin))
        plugins = [PluginAudit(each.name, "", _select_effects(_inspect_plugin(each))) for each in source.plugins]
    # A download's directory no longer exists.
    prefix = text if origin.kind == "folder" else str(origin)
    for finding in findings:
        if location := finding.location:
            path = os.path.join(prefix, os.path.relpath(location.path, directory))
            location = location._replace(path=os.path.normpath(path) if origin.kind == "folder" else path)
        report.extend([replace(finding, location=location)])
    return Audit(plugins, report)


def audit_installed(roots: Iterable[InstallRoot]) -> Audit:
    """Audit the files as they are on the disk, and the config entries that the receipt records."""
    audit = Audit([], Report())
    for root in roots:
        for record in read_receipt(root).plugins.values():
            effects: list[Effect] = []
            for location, risk in _scan_installed(root, record, effects):
                audit.report.extend([create_finding(location, risk, record.name)])
            audit.plugins.append(PluginAudit(record.name, root.install_method, _select_effects(effects)))
    return audit


def _select_effects(effects: Iterable[Effect]) -> list[Effect]:
    listed = (effect for effect in effects if effect.category is not Category.GUARD)
    return list({(effect.category, effect.subject, effect.detail): effect for effect in listed}.values())


def _inspect_plugin(plugin: Plugin) -> Iterator[Effect]:
    for target in _select_targets(plugin):
        context = InstallContext(InstallMethod.USER, "/home", f"/home/{load_adapter(target).config_directory}")
        output, classifier = (
            render_plugin(plugin, target, Report(), context),
            Classifier(target, plugin.name, context, _VIRTUAL_ROOT),
        )
        for path, file in output.files.items():
            name = _VIRTUAL_ROOT.get_relative_path(path)
            yield from inspect_file(name, file, classifier.classify_path(name), classifier)
        for entry in output.entries:
            relative_entry = replace(entry, path=_VIRTUAL_ROOT.get_relative_path(entry.path))
            yield from inspect_entry(relative_entry, output.files, classifier)


def _select_targets(plugin: Plugin) -> Iterator[str]:
    """Claude Code receives all that is portable. Another target counts if the plugin has something only for it."""
    named = {*plugin.fields.get("settings", ()), *(hook.protocol for hook in plugin.hooks)}
    for each in (plugin, *plugin.all_components):
        named.update(each.fields.get("overrides", ()), () if each.has_target("claude") else each.fields["targets"][:1])
    features = {path.partition("/")[0] for path in plugin.files}
    features -= set(load_adapter("claude").install_methods[InstallMethod.USER].supported_features)
    yield "claude"
    for target in list_target_names():
        has_feature = features.intersection(load_adapter(target).install_methods[InstallMethod.USER].supported_features)
        if target != "claude" and (target in named or has_feature):
            yield target


def _scan_installed(root: InstallRoot, record: Record, effects: list[Effect]) -> Iterator[LocatedRisk]:
    """Append the plugin's effects to `effects`."""
    owned = record.owned
    record.get_locations(root).require_allowed(owned.files, owned.shared_files)
    files = {name: file for name in (*owned.files, *owned.blocks) if (file := _read_installed_file(root, name))}
    for name, file in files.items():
        yield from scan_file(root.get_display_path(name), file)
    for target in owned.targets:
        context = InstallContext(
            root.install_method, root.home.as_posix(), root.get_posix_path(record.config_directories.get(target, ""))
        )
        classifier, locations = Classifier(target, record.name, context, root), record.get_locations(root, [target])
        items: list[tuple[str, File | Entry]] = [item for item in files.items() if locations.can_own_file(item[0])]
        items += ((entry.path, entry) for entry in owned.entries if entry.path in locations.paths)
        for name, item in items:
            if isinstance(item, Entry):
                found = inspect_entry(item, {*files, *map(root.get_posix_path, files)}, classifier)
            elif (
                path_class := classifier.classify_path(name)
            ) is PathClass.UNCLASSIFIED and "/.portkit-bridge/" in name:
                continue  # The bridge config of another target.
            else:
                found = inspect_file(name, item, path_class, classifier)
            effects += found
            location = Location(root.get_display_path(name))
            for effect in (effect for effect in found if effect.category is Category.CODE):
                script = f"{effect.detail}\n{effect.launched_command}"
                risks = remote_code.scan_shell_script(script, is_server=effect.subject.startswith("server "))
                yield from ((location, risk) for risk in (*risks, *find_hidden_text(effect.detail, is_document=False)))


def _read_installed_file(root: InstallRoot, name: str) -> File | None:
    """A cloned receipt or symlink must not make the audit quote a file outside the project."""
    require_inside(root, name)
    return read_file(root.get_absolute_path(name))
