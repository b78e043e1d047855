"""Helpers for the tests of rendering, and for tests that need the bridge without the rest of a plugin."""

import json
from copy import replace
from typing import NamedTuple

import yaml

from portkit.adapters import Adapter, load_adapter
from portkit.findings import Report
from portkit.render.collector import Collector
from portkit.render.context import create_context
from portkit.render.hooks.registration import Registration, render_bridge
from portkit.render.output import InstallContext, Output
from support import REPOSITORY

FIXTURES = REPOSITORY / "tests/fixtures"


class RenderedBridge(NamedTuple):
    adapter: Adapter
    output: Output
    report: Report
    registrations: list[Registration]


def render_bridge_alone(plugin, target, rules, plugin_root):
    """Render only the bridge of a bundle, for `rules` and for the plugin's hooks and agents, with lower-case names."""
    context = create_context(plugin, load_adapter(target), InstallContext())
    names = {(each.kind, each.name): each.name.lower() for each in (*plugin.components, *plugin.servers)}
    table = replace(context.names, declared=names, effective=names, findings=())
    context = replace(context, method=replace(context.method, root="", hook_plugin_root=plugin_root), names=table)
    hooks = () if target == "claude" else plugin.hooks
    collector, report, registrations = Collector(context), Report(), []

    def list_artifacts():
        registrations.extend((yield from render_bridge(context, hooks, rules, context.delivery.agents)))

    collector.add_artifacts(list_artifacts())
    report.extend(collector.findings)
    return RenderedBridge(context.adapter, collector.output, report, registrations)


def make_component(body="Work.\n", **fields):
    return f"---\n{json.dumps({'description': 'Works.'} | fields)}\n---\n{body}"


def read_text(output, suffix):
    """Return the one output file whose path ends with `suffix`, apart from the copies in the plugin's root."""
    (path,) = [path for path in output.files if path.endswith(suffix) and not path.startswith(".portkit/")]
    return output.files[path].data.decode()


def read_frontmatter(output, suffix):
    return yaml.safe_load(read_text(output, suffix).split("---\n")[1])
