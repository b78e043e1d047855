"""The canonical layout: Claude Code's, with rules, templates and YAML in place of JSON."""

from portkit.fields import Fields
from portkit.model import Kind, Plugin
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.layouts.claude import add_commands, add_rules


def read_plugin(directory: SourceDirectory, manifest: Fields, entry: Fields | None) -> Plugin:
    builder = PluginBuilder(directory, manifest, entry, is_canonical=True)
    builder.add_markdown(Kind.AGENT, builder.get_search_paths("agents", ["agents"]))
    add_rules(builder)
    add_commands(builder)
    for config in builder.consume_configs("hooks", ["hooks.yaml", "hooks.yml", "hooks/hooks.json"]):
        builder.add_hooks(config)
    for config in builder.consume_configs("mcpServers", ["mcp.yaml", "mcp.yml", ".mcp.json"]):
        builder.add_servers(config)
    builder.add_skills(builder.get_search_paths("skills", ["skills"]))
    return builder.build_plugin()
