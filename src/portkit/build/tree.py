"""Renders the files of `dist/<target>/`: each plugin's bundle, and the marketplace that lists them."""

from copy import replace
from typing import Any

from portkit import configure
from portkit.adapters import Adapter, load_adapter
from portkit.clients import render_plugin
from portkit.content import File
from portkit.findings import DiagnosticRule, Finding, Report, Severity
from portkit.formats import emit
from portkit.model import Kind, Plugin, Source
from portkit.model.values import as_mapping
from portkit.render import readme
from portkit.render.diagnostics import LOSS_RULES
from portkit.render.manifests import render_index
from portkit.render.output import ContentStore, Output, SupportLevel
from portkit.render.support_files import PRESERVE_LINE_ENDINGS
from portkit.targets import list_expected_targets

OPTIONAL_COMPONENT = DiagnosticRule(
    "optional-part",
    Severity.NOTE,
    "A bundle is built with the default of every group and variable, and this component is disabled by default. "
    "`portkit install` takes `--with` and `--set`.",
)


def list_render_errors(source: Source) -> list[Finding]:
    """Return the errors that only rendering finds, such as two names that one client converts to the same path."""
    report = Report()
    for target in sorted({target for plugin in source.plugins for target in list_expected_targets(plugin)}):
        render_tree(source, target, report)
    return [finding for finding in report.findings if finding.rule.severity is Severity.ERROR]


def render_tree(
    source: Source, target: str, report: Report, store_content: ContentStore = File
) -> tuple[dict[str, File], list[Output]]:
    """Return every file of `dist/<target>/` by its path there, and each plugin's output. Reads and writes nothing."""
    adapter = load_adapter(target)
    plugins = [_apply_defaults(plugin, report) for plugin in source.plugins if plugin.has_target(target)]
    if not plugins:
        return {}, []
    tree = {".gitattributes": File(PRESERVE_LINE_ENDINGS)}
    if adapter.marketplace_path:
        index = render_marketplace(source, adapter, ".")
        tree[adapter.marketplace_path] = File(emit.format_json(index).encode())
        source = replace(source, name=str(index["name"]))
    outputs = [render_plugin(plugin, target, report, store_content=store_content) for plugin in plugins]
    tree |= readme.render_marketplace_files(source, plugins, adapter, outputs)
    outputs = [
        replace(output, files=readme.render_bundle_files(source, plugin, adapter, output) | output.files)
        for plugin, output in zip(plugins, outputs, strict=True)
    ]
    for plugin, output in zip(plugins, outputs, strict=True):
        tree |= {f"plugins/{plugin.name}/{path}": file for path, file in output.files.items()}
    if not adapter.namespaced:
        _report_duplicate_agents(plugins, outputs, report)
    if not adapter.lists_remote_plugins:
        for entry in source.remote:
            reason, name = "its files are in another repository; build it from there", str(entry.get("name"))
            subject = f"{Kind.PLUGIN} {name}"
            report.add(
                LOSS_RULES[SupportLevel.DROPPED],
                entry.get_location(),
                reason,
                target=target,
                subject=subject,
                kind=Kind.PLUGIN,
                name=name,
            )
    return tree, outputs


def _report_duplicate_agents(plugins: list[Plugin], outputs: list[Output], report: Report) -> None:
    """The client loads one agent of each name, whichever plugin defines it."""
    owners: dict[str, str] = {}
    for plugin, output in zip(plugins, outputs, strict=True):
        for agent in plugin.get_components(Kind.AGENT):
            target_name = output.names.get((Kind.AGENT, agent.name))
            if target_name and owners.setdefault(target_name, plugin.name) != plugin.name:
                name = f"{plugin.name}:{agent.name}"
                report.add(
                    LOSS_RULES[SupportLevel.WEAKENED],
                    agent.get_location("name"),
                    "another plugin here has an agent of this name, and only `portkit install` lets both load",
                    target=output.target,
                    subject=f"{Kind.AGENT} {name}",
                    kind=Kind.AGENT,
                    name=name,
                )


def _apply_defaults(plugin: Plugin, report: Report) -> Plugin:
    selection = configure.select_components(plugin)
    for decision in selection.decisions:
        if not decision.kept:
            subject = f"{decision.kind} {decision.name}"
            report.add(OPTIONAL_COMPONENT, plugin.get_location("groups"), "excluded by default", subject=subject)
    return selection.plugin


def render_marketplace(source: Source, adapter: Adapter, prefix: str) -> dict[str, Any]:
    selected = replace(source, plugins=tuple(plugin for plugin in source.plugins if plugin.has_target(adapter.name)))
    index = render_index(adapter, selected, lambda plugin: f"{prefix}/plugins/{plugin.name}")
    overrides = dict(source.fields.get("overrides", {}).get(adapter.name, {}))
    if isinstance(entries := overrides.get("plugins"), dict):  # The fields to add to each entry, by its name.
        overrides["plugins"] = [item | as_mapping(entries.get(item["name"])) for item in index["plugins"]]
    return index | overrides
