"""Everything that each target writes for one small plugin. `pytest --force-regen` rewrites the files; read the diff."""

import json
from pathlib import Path

import pytest

from capabilities import BUNDLE_TARGETS
from portkit import api
from portkit.adapters import InstallMethod
from portkit.build.tree import render_tree
from portkit.clients import render_plugin
from portkit.findings import Report
from portkit.render.output import InstallContext
from portkit.resources import list_target_names
from support import REPOSITORY

GOLDEN = REPOSITORY / "tests/golden"


@pytest.fixture
def golden_source(monkeypatch):
    monkeypatch.chdir(REPOSITORY / "tests/fixtures")
    source, report = api.load("sample-plugin")
    assert not report.failed()
    return source


def format_listing(files, output, report, plugin):
    """The bridge's own source has tests of its own, and a file that is copied unchanged needs only its name."""
    sections = []
    for path, file in sorted(files.items()):
        if ".portkit-bridge/" in path and not path.endswith(".json"):
            continue
        is_unchanged = file in plugin.files.values() or (path.endswith(".md") and ".portkit/plugins/" in path)
        sections.append(f"=== {path}{' (executable)' * file.executable}\n{'' if is_unchanged else file.data.decode()}")
    sections += [
        f"=== {entry.path} {'/'.join(entry.keys)}\n{json.dumps(entry.value)}\n"
        for entry in sorted(output.entries, key=lambda entry: entry.path)
    ]
    sections += [f"=== {block.path} (block)\n{block.text}" for block in output.blocks]
    sections.append(
        "=== fates\n" + "".join(sorted(f"{k} {n}: {f}\n" for (k, n), f in output.fates.items() if k != "file"))
    )
    findings = (
        f"{f.rule.severity} {Path(f.location.path).as_posix()}:{f.location.line} {f.message}\n" for f in report.findings
    )
    sections.append("=== findings\n" + "".join(sorted(findings)))
    sections.append("=== steps\n" + "".join(f"{step}\n" for step in output.manual_steps))
    return "".join(sections)


@pytest.mark.parametrize("target", BUNDLE_TARGETS)
def test_bundle_matches_golden_file(target, golden_source, file_regression):
    report = Report()
    tree, (output,) = render_tree(golden_source, target, report)
    text = format_listing(tree, output, report, golden_source.plugins[0])
    file_regression.check(text, fullpath=GOLDEN / f"{target}-bundle.txt", encoding="utf-8")


@pytest.mark.parametrize("target", list_target_names())
def test_project_matches_golden_file(target, golden_source, file_regression):
    report = Report()
    output = render_plugin(golden_source.plugins[0], target, report, InstallContext(InstallMethod.PROJECT))
    text = format_listing(output.files, output, report, golden_source.plugins[0])
    file_regression.check(text, fullpath=GOLDEN / f"{target}-project.txt", encoding="utf-8")
