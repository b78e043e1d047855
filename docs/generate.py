"""Rewrite the generated tables of the docs: `python docs/generate.py`. A test fails while they are out of date."""

import re
import runpy
from itertools import batched
from pathlib import Path

import click

from portkit.__main__ import HELP_COLUMN_COUNT, HELP_PATH
from portkit.adapters import Adapter, Destination, Form, InstallMethod, load_adapter
from portkit.check.registry import list_rules, summarize_rule
from portkit.cli.main import COMMANDS, portkit
from portkit.resources import list_target_names

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ADAPTERS = sorted(map(load_adapter, list_target_names()), key=lambda each: (not each.core, not each.verified_by))
MAX_TARGET_COLUMNS = 6
SUPPORT = runpy.run_path(str(ROOT / "docs/generate_support.py"))
RULE_LABELS = {
    "always": "always-on rules",
    "paths": "path-scoped rules",
    "requested": "on-demand rules",
    "manual": "manual rules",
}
FORM_SUFFIXES = {Form.SHARED: " (another target's copy)", Form.SKILL: " (as skills)", Form.IMPORTED: " (imported)"}


def format_table(heading: list[str], rows: list[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def format_code(text: str) -> str:
    return f"`{text}`" if text else "-"


def format_target(adapter: Adapter) -> str:
    return adapter.name if adapter.verified_by else f"{adapter.name} (unverified)"


def format_support(adapters: list[Adapter]) -> str:
    features = list(ADAPTERS[0].support)
    rows = [[a.name, a.verified_by or "no", *map(a.summarize_support, features)] for a in adapters]
    return format_table(["", "verified", *(f"{feature}s" for feature in features)], rows)


def generate_core_support() -> str:
    headings = {"client": "Also tested in the real client", "schema": "Checked against its schemas", "": "Unverified"}
    items = (
        f"- {heading}: {', '.join(format_code(a.name) for a in ADAPTERS if not a.core and a.verified_by == method)}.\n"
        for method, heading in headings.items()
    )
    table = format_support([a for a in ADAPTERS if a.core])
    return f"{table}\n{''.join(items)}"


def format_features(adapters: list[Adapter]) -> str:
    return format_table(["", *(adapter.name for adapter in adapters), "Test"], SUPPORT["build_rows"](adapters))


def generate_paths() -> str:
    kinds = ("root", "agents", "skills", "commands", "rules", "hooks", "servers")
    rows = [
        [
            f"{format_target(adapter)}, {method}",
            *(format_code(getattr(adapter.install_methods[method], kind)) for kind in kinds),
        ]
        for adapter in ADAPTERS
        for method in (InstallMethod.PROJECT, InstallMethod.USER)
    ]
    return format_table(["", "`{root}`", *kinds[1:]], rows)


def generate_alternatives() -> str:
    rows = []
    for adapter in ADAPTERS:
        for method in (InstallMethod.PROJECT, InstallMethod.USER):
            features = adapter.install_methods[method].alternative_destinations
            for feature, destinations in features.items():
                alternatives = ", ".join(format_destination(destination) for destination in destinations)
                rows.append(
                    [f"{format_target(adapter)}, {method}", RULE_LABELS.get(feature, f"{feature}s"), alternatives]
                )
    return format_table(["", "Components", "Alternatives"], rows)


def format_destination(destination: Destination) -> str:
    if destination.form is Form.HOOK:
        return "a hook"
    return format_code(destination.path) + FORM_SUFFIXES.get(destination.form, "")


def generate_clients() -> str:
    rows = [
        [
            format_code(a.name),
            a.title,
            a.verified_by or "no",
            format_code(a.tested_versions),
            format_code(f"~/{a.config_directory}"),
            format_code(a.config_directory_variable),
            format_code(a.marketplace_path),
        ]
        for a in ADAPTERS
    ]
    return format_table(["Target", "Client", "Verified", "Tested", "`{client}`", "Moved by", "Marketplace file"], rows)


def format_name_mapping(noun: str, mappings: list[dict[str, str]]) -> str:
    """Return one table for each few targets. A target without any such name has no column."""
    columns = {format_target(a): mapping for a, mapping in zip(ADAPTERS, mappings, strict=True) if mapping}
    names = columns.pop("claude")
    return "\n".join(
        format_table(
            [f"Claude Code {noun}", *targets],
            [
                [format_code(name), *(format_code(columns[target].get(name, "")) for target in targets)]
                for name in names
                if any(name in columns[target] for target in targets)
            ],
        )
        for targets in batched(columns, MAX_TARGET_COLUMNS, strict=False)
    )


def generate_tools() -> str:
    return format_name_mapping(
        "tool", [{tool: ", ".join(native_names) for tool, native_names in a.tools.items()} for a in ADAPTERS]
    )


def generate_events() -> str:
    return format_name_mapping("event", [adapter.events for adapter in ADAPTERS])


def generate_rules() -> str:
    return format_table(
        ["Rule", "Severity", "What it means"],
        [[format_code(r.id), r.severity, summarize_rule(r)] for r in list_rules()],
    )


def create_root_context(width: int) -> click.Context:
    return click.Context(portkit, info_name="portkit", terminal_width=width, **portkit.context_settings)


def generate_commands() -> str:
    root_context = create_root_context(110)
    sections = []
    for name in COMMANDS:
        command = portkit.get_command(root_context, name)
        assert command
        sections.append(f"## {name}\n\n```\n{command.get_help(click.Context(command, root_context, name))}\n```\n")
    return "\n".join(sections)


GENERATORS = {
    "core_support": generate_core_support,
    "support": lambda: format_support(ADAPTERS),
    "core_features": lambda: format_features([a for a in ADAPTERS if a.core]),
    "further_features": lambda: format_features([a for a in ADAPTERS if not a.core and a.verified_by == "client"]),
    "paths": generate_paths,
    "alternatives": generate_alternatives,
    "clients": generate_clients,
    "tools": generate_tools,
    "events": generate_events,
    "rules": generate_rules,
    "commands": generate_commands,
}


def regenerate_tables(text: str) -> str:
    block = r"(<!-- generated: (\w+) -->\n).*?(<!-- /generated -->)"
    return re.sub(block, lambda match: match[1] + GENERATORS[match[2]]() + match[3], text, flags=re.DOTALL)


if __name__ == "__main__":
    Path(HELP_PATH).write_text(f"{create_root_context(HELP_COLUMN_COUNT - 2).get_help()}\n", "utf-8")
    for page in PAGES:
        page.write_text(regenerate_tables(page.read_text("utf-8")), "utf-8")
