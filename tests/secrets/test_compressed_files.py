"""A secret in a compressed support file is reported as one in plain text is."""

import io
import tarfile
import zipfile
from compression import bz2, gzip, lzma
from random import Random

import pytest

from portkit import api
from portkit.secrets.compressed import scan_compressed_file
from secret_samples import generate_secret
from support import write_tree

TOKEN = generate_secret(Random(0), "github")[0].encode()


def create_zip(data):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("logo.png", Random(0).randbytes(100_000))
        archive.writestr(".env", data)
    return stream.getvalue()


def create_tar_gz(data):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo(".env")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def list_rule_ids(directory, data):
    files = {"plugin.yaml": "name: demo", "rules/a.md": "Text.", "assets/backup": data}
    _, report = api.load(write_tree(directory, files))
    return [finding.rule.id for finding in report.findings]


@pytest.mark.parametrize("compress", [create_zip, create_tar_gz, gzip.compress, bz2.compress, lzma.compress])
def test_secret_in_compressed_file_is_error(tmp_path, compress):
    text = b"MODE=production\n" * 20
    assert list_rule_ids(tmp_path, compress(text)) == []
    assert list_rule_ids(tmp_path, compress(text + TOKEN)) == ["exposed-secret"]


@pytest.mark.parametrize("compress", [create_zip, gzip.compress, bz2.compress, lzma.compress])
def test_truncated_compressed_file_is_ordinary_asset(tmp_path, compress):
    assert list_rule_ids(tmp_path, compress(b"text" * 100)[:-12]) == []


def test_decompression_stops_at_expansion_limit():
    stream = io.BytesIO(gzip.compress(TOKEN + b" " * (1 << 24) + TOKEN))
    assert len(list(scan_compressed_file(stream))) == 1
