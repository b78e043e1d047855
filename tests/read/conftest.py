from typing import NamedTuple

import pytest

from portkit.findings import Finding, Report
from portkit.model import Source
from portkit.read import read_source
from support import write_tree


class ReadResult(NamedTuple):
    source: Source
    findings: list[Finding]

    @property
    def plugin(self):
        (plugin,) = self.source.plugins
        return plugin

    @property
    def rules(self):
        return [finding.rule.id for finding in self.findings]

    @property
    def components(self):
        return {f"{each.kind} {each.name}": each for each in self.plugin.all_components}

    parts = components


@pytest.fixture
def root(tmp_path):
    return tmp_path / "sample"


@pytest.fixture
def read_files(root):
    def write_and_read(files, subpath=".", **options):
        report = Report()
        return ReadResult(read_source(write_tree(root, files) / subpath, report, **options), report.findings)

    return write_and_read


@pytest.fixture
def read(read_files):
    return read_files
