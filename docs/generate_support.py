"""The tables of support.md: each feature's level in each client, from a build of the samples in support.yaml."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from portkit.adapters import Adapter, InstallMethod, load_adapter
from portkit.clients import render_plugin
from portkit.findings import Report
from portkit.loading import load_source
from portkit.model import Plugin
from portkit.render.diagnostics import DROPPED_FIELD
from portkit.render.output import InstallContext

SPECIFICATION = yaml.safe_load(Path(__file__).with_name("support.yaml").read_text("utf-8"))
FEATURES: dict[str, dict[str, Any]] = SPECIFICATION["features"]
DOCUMENT_PATHS = {"agent": "agents/{}.md", "skill": "skills/{}/SKILL.md", "command": "commands/{}.md"}
SAMPLE_KINDS = (*DOCUMENT_PATHS, "hook", "server")
SAMPLES = {
    feature: (kind, f"sample{index}")
    for index, (feature, row) in enumerate(FEATURES.items())
    for kind in SAMPLE_KINDS
    if kind in row
}


def build_sample_files() -> dict[str, str]:
    files = {"plugin.yaml": "name: samples\n", "skills/preloaded/SKILL.md": "---\ndescription: A sample.\n---\nText.\n"}
    hooks: dict[str, list[Any]] = {}
    servers = {}
    for feature, (kind, name) in SAMPLES.items():
        fields = dict(FEATURES[feature][kind])
        if kind == "server":
            servers[name] = fields
        elif kind == "hook":
            if "type" not in fields:
                fields["command"] = f"{name} {fields.pop('keyword', '')}"
            hooks.setdefault(fields.pop("event"), []).append({"hooks": [fields]})
        else:
            body = fields.pop("body", "Text.")
            header = json.dumps({"description": "A sample.", **fields})
            files[DOCUMENT_PATHS[kind].format(name)] = f"---\n{header}\n---\n{body}\n"
    return files | {"hooks.yaml": json.dumps(hooks), "mcp.yaml": json.dumps(servers)}


@cache
def load_samples() -> Plugin:
    with TemporaryDirectory() as directory:
        for name, text in build_sample_files().items():
            Path(directory, name).parent.mkdir(parents=True, exist_ok=True)
            Path(directory, name).write_text(text, "utf-8")
        return load_source(Path(directory))[0].plugins[0]


def get_component_name(feature: str) -> str:
    """A hook is named after its event and its program, or else its type."""
    kind, name = SAMPLES[feature]
    sample = FEATURES[feature][kind]
    return f"{sample['event']} {sample.get('type', name)}" if kind == "hook" else name


@cache
def compute_levels(target: str) -> dict[str, str]:
    """Return each feature's support level in a project install."""
    report, adapter = Report(), load_adapter(target)
    output = render_plugin(load_samples(), target, report, InstallContext(InstallMethod.PROJECT))
    dropped_fields = {(each.kind, each.name, each.field) for each in report.findings if each.rule is DROPPED_FIELD}

    def get_level(feature: str) -> str:
        if feature not in SAMPLES:
            return adapter.get_support(feature, InstallMethod.PROJECT)[0]
        key, field = (SAMPLES[feature][0], get_component_name(feature)), FEATURES[feature].get("field")
        level = "dropped" if (*key, field) in dropped_fields else str(output.fates.get(key, "dropped"))
        return "emulated" if level == "native" and target != "claude" and FEATURES[feature].get("emulated") else level

    return {feature: get_level(feature) for feature in FEATURES}


def find_test(feature: str, target: str) -> str | None:
    """Return the `module::function` that shows `feature` in the real client, or None if the cell is unverified."""
    row = FEATURES[feature]
    tests = () if target in row.get("untested", ()) else row.get("tests", ())
    return next((test for test in tests if target in SPECIFICATION["clients"][test.partition("::")[0]]), None)


def format_cell(feature: str, target: str) -> str:
    level = compute_levels(target)[feature]
    return "-" if level == "dropped" else level if find_test(feature, target) else f"{level}?"


def build_rows(adapters: list[Adapter]) -> list[list[str]]:
    rows = []
    for feature in FEATURES:
        cells = {adapter.name: format_cell(feature, adapter.name) for adapter in adapters}
        tests = dict.fromkeys(find_test(feature, target) for target, cell in cells.items() if cell != "-")
        links = [
            f"[{function}](../tests/clients/{module}.py)"
            for module, function in (test.split("::") for test in tests if test)
        ]
        rows.append([feature, *cells.values(), ", ".join(links)])
    return rows
