"""A ruler project. Each Markdown file is a rule, and a nested `.ruler/` has the rules of its directory."""

import posixpath
from copy import replace

from portkit.model import Kind, Plugin
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory
from portkit.read.instructions import assign_free_name, create_instruction_rule
from portkit.read.nested_files import find_nested_files
from portkit.read.normalize import create_slug
from portkit.read.rivals import common

_CONFIG_PATH = ".ruler/ruler.toml"


def read_project(directory: SourceDirectory) -> Plugin:
    is_nested = directory.find_first_file([_CONFIG_PATH]) and directory.read_config(_CONFIG_PATH).get("nested") is True
    roots = [".ruler", *(find_nested_files(directory, [".ruler"]) if is_nested else ())]
    builder = common.create_builder(directory, *roots)
    common.move_skills(builder, ".ruler/skills")
    builder.add_markdown(Kind.AGENT, [".ruler/agents"])
    used_names: set[str] = set()
    for root in roots:
        _add_rules(builder, root, used_names)
    builder.add_servers(
        builder.consume_settings(_CONFIG_PATH, "mcp_servers", "default_agents", "nested")["mcp_servers"]
    )
    if servers := builder.consume_config(".ruler/mcp.json"):
        builder.add_servers(servers)
    builder.remove_files(*(path for root in roots[1:] for path in builder.list_files(root)))
    return common.build_plugin(builder)


def _add_rules(builder: PluginBuilder, root: str, used_names: set[str]) -> None:
    directory = posixpath.dirname(root)
    for path in (path for path in builder.list_files(root) if path.endswith(".md")):
        with builder.collect_errors():
            if (text := builder.consume_text(path)).strip():
                rule = create_instruction_rule(builder.directory, path, text, directory)
                if (stem := path.removeprefix(f"{root}/").removesuffix(".md")) != "AGENTS":
                    rule = replace(rule, name=create_slug(f"{directory}/{stem}".replace("/", "-")) or rule.name)
                builder.add_component(assign_free_name(rule, used_names))
