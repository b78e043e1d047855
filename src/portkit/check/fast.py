"""The checks that every command runs. They inspect only the model."""

from collections.abc import Iterator

from portkit.check import agents, bodies, conditions, handlers, keys, layout, matchers, names, references, tools
from portkit.check.problem import FixableFinding
from portkit.model import Plugin, Source
from portkit.model.schemas import MARKETPLACE
lazy from portkit.check.hook_output import check_hook_output
lazy from portkit.check.permissions import check_permissions
lazy from portkit.check.scripts import check_scripts
lazy from portkit.check.servers import check_servers

_PLUGIN_CHECKS = (
    keys.check_keys,
    names.check_names,
    layout.check_layout,
    conditions.check_conditions,
    agents.check_restrictions,
    tools.check_tool_names,
    references.check_field_references,
    bodies.check_placeholders,
    matchers.check_matchers,
    handlers.check_handlers,
)


def check_marketplace(source: Source) -> Iterator[FixableFinding]:
    yield from keys.check_field_keys(MARKETPLACE, source.name, source.fields)
    yield from names.check_marketplace_name(source)


def check_plugin(plugin: Plugin) -> Iterator[FixableFinding]:
    plugin = handlers.add_frontmatter_hooks(plugin)
    for run_check in _PLUGIN_CHECKS:
        yield from run_check(plugin)
    if plugin.hooks or plugin.servers:
        yield from check_scripts(plugin)
    if plugin.hooks:
        yield from check_hook_output(plugin)
    if plugin.servers:
        yield from check_servers(plugin)
    if plugin.permissions:
        yield from check_permissions(plugin)
