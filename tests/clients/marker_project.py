"""A project and a home directory with a marker at every path that any adapter declares.

A marker is a unique word. It is in the text or the description of a file, or a hook or a server appends it to a log.
"""

import json
import re
from collections import defaultdict
from itertools import combinations, count
from pathlib import Path

import tomlkit

from clients.sample import SERVER
from portkit.adapters import load_adapter
from portkit.formats import jsonc
from portkit.load_model.declarations import Category, Scope, get_load_model
from portkit.targets import list_core_targets
from support import write_tree

SUBDIRECTORY = "packages/api"
PLUGIN = "native"
MARKER = re.compile(r"MARK\d{4}")
NAMED_CATEGORIES = (Category.SKILLS, Category.COMMANDS, Category.AGENTS, Category.SERVERS)

PLUGIN_MANIFESTS = {
    "claude": ".claude-plugin/plugin.json",
    "codex": ".codex-plugin/plugin.json",
    "copilot": "plugin.json",
    "gemini": "gemini-extension.json",
}


class MarkerProject:
    """`descriptions` maps each marker to its category and its paths."""

    def __init__(self, scratch, client):
        self.scratch, self.client, self.model = scratch, client, get_load_model(client)
        self.log = scratch.root / "markers.log"
        self.marketplace = scratch.root / "marketplace"
        self.descriptions = defaultdict(list)
        self._numbers = count()
        write_tree(scratch.root, {"server.py": SERVER})

    def list_locations(self, category, client=None):
        """Return `(path pattern, table)` for each path of `client`, by default of the client under test."""
        client = client or self.client
        directories = {
            "{home}": self.scratch.home,
            "{config}": self.scratch.home,
            "{client}": self.scratch.home / load_adapter(client).config_directory,
            "{plugin}": self.marketplace / "plugins" / PLUGIN,
        }
        locations = []
        for source in get_load_model(client).sections[category].sources:
            for template in source.paths if client == self.client or source.scope is not Scope.PLUGIN else ():
                template = template.replace("**/SKILL.md", "**/*/SKILL.md")
                placeholder, _, rest = template.partition("/")
                path = (
                    directories[placeholder] / rest if placeholder in directories else self.scratch.project / template
                )
                locations.append((path, source.table))
        return list(dict.fromkeys(locations))

    def add_every_path(self, excluded_names=()):
        """Include the paths of the other core clients, and a copy of each project path in `SUBDIRECTORY`.

        A file with one of the `excluded_names` is created only in `SUBDIRECTORY`.
        """
        for category in Category:
            locations = {
                path: table for name in list_core_targets() for path, table in self.list_locations(category, name)
            }
            for path, table in locations.items():
                if path.name not in excluded_names:
                    self.add_item(category, path, table)
                for name in ("nested", ".hidden") if "**" in path.parts else ():
                    self.add_item(category, Path(str(path).replace("**", name)), table)
                if path.is_relative_to(self.scratch.project):
                    self.add_item(category, self._get_nested_path(path), table)

    def add_duplicates(self):
        """Give each pair of the client's paths an item with the same name, or the same hook command."""
        for category in (*NAMED_CATEGORIES, Category.HOOKS):
            locations = self.list_locations(category)
            nested_pairs = [
                ((path, table), (self._get_nested_path(path), table))
                for path, table in locations
                if path.is_relative_to(self.scratch.project)
            ]
            for pair in (*combinations(locations, 2), *nested_pairs):
                if len({str(path).replace("s/**", "/**") for path, _ in pair}) == 1:
                    continue  # OpenCode reads `agents/` and `agent/` in no fixed order.
                name = f"pair{next(self._numbers)}"
                marker = self.create_marker() if category is Category.HOOKS else None
                for path, table in pair:
                    self.add_item(category, path, table, name, marker)

    def create_marker(self):
        return f"MARK{next(self._numbers):04}"

    def add_item(self, category, pattern, table=(), name=None, marker=None):
        marker = marker or self.create_marker()
        name = name or marker.lower()
        path = Path(str(pattern).replace("/**", "").replace("*", name))
        if not table and path.exists():
            return
        self.descriptions[marker].append(f"{category} {path.relative_to(self.scratch.root)}")
        if category is Category.SERVERS:
            self.merge_config(path, {table[0]: {name: self._build_server(table, marker)}})
        elif table:
            handler = {"type": "command", "command": f"echo {marker} >> '{self.log}'"}
            self.merge_config(path, {table[0]: {"SessionStart": [{"hooks": [handler]}]}})
        else:
            write_tree(path.parent, {path.name: self._build_text(category, path, name, marker)})

    def merge_config(self, path, data):
        text = path.read_text() if path.exists() else ""
        is_toml = path.suffix == ".toml"
        merged = merge_values(tomlkit.parse(text).unwrap() if is_toml else jsonc.parse_object(text, "").data, data)
        write_tree(path.parent, {path.name: tomlkit.dumps(merged) if is_toml else json.dumps(merged)})

    def install_plugin(self):
        """Install the files at the plugin paths with the client's own installer."""
        if self.client not in PLUGIN_MANIFESTS:
            return
        manifest = self.marketplace / "plugins" / PLUGIN / PLUGIN_MANIFESTS[self.client]
        self.merge_config(manifest, {"name": PLUGIN, "version": "1.0.0"})
        listing = {
            "name": PLUGIN,
            "owner": {"name": "Team"},
            "plugins": [{"name": PLUGIN, "source": f"./plugins/{PLUGIN}"}],
        }
        self.merge_config(self.marketplace / ".claude-plugin/marketplace.json", listing)
        self.scratch.add_bundle(self.client, self.marketplace, PLUGIN)

    def _get_nested_path(self, path):
        return self.scratch.project / SUBDIRECTORY / path.relative_to(self.scratch.project)

    def _build_server(self, table, marker):
        arguments = ["-c", f"echo {marker} >> '{self.log}'; exec python3 -S '{self.scratch.root}/server.py'"]
        return (
            {"type": "local", "command": ["sh", *arguments]}
            if table == ("mcp",)
            else {"command": "sh", "args": arguments}
        )

    def _build_text(self, category, path, name, marker):
        if category is Category.HOOKS:
            statement = f"appendFileSync({json.dumps(str(self.log))}, '{marker} ')"
            return f"import {{ appendFileSync }} from 'node:fs'\nexport default async () => ({statement}, {{}})\n"
        if path.suffix == ".toml" and category is Category.AGENTS:
            return tomlkit.dumps({"name": name, "description": marker, "developer_instructions": "Work."})
        if path.suffix == ".toml":
            return tomlkit.dumps({"description": marker, "prompt": "Work."})
        if path.suffix == ".mdc":
            return f"---\ndescription: A rule\nalwaysApply: true\n---\n{marker}\n"
        if category in (Category.INSTRUCTIONS, Category.RULES):
            return f"{marker}\n"
        name_line = "" if category is Category.COMMANDS else f"name: {name}\n"
        return f"---\n{name_line}description: {marker}\n---\n{marker}\n"


def merge_values(existing, added):
    if isinstance(existing, dict):
        return existing | {key: merge_values(existing.get(key), value) for key, value in added.items()}
    return existing + added if isinstance(existing, list) else added
