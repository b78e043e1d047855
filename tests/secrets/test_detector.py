import json
from itertools import batched
from random import Random
from urllib.parse import quote

import pytest

from portkit.content import File
from portkit.secrets import find_secrets, is_credential_file, is_credential_file_name, mask_secrets, scan_chunks
from secret_samples import FORMATS, TOKEN_FORMATS, generate_secret

TOKEN, _ = generate_secret(Random(0), "github")
PRIVATE_KEY, _ = generate_secret(Random(0), "private_key")


def split_chunks(data, size):
    return map(bytes, batched(data, size, strict=False))


@pytest.mark.parametrize("kind", FORMATS)
def test_random_secrets_are_masked(kind):
    random = Random(kind)
    for _ in range(100):
        text, random_portion = generate_secret(random, kind)
        assert random_portion not in mask_secrets(f"before {text} after")


@pytest.mark.parametrize("kind", TOKEN_FORMATS)
@pytest.mark.parametrize("template", ["%s", "`%s`", "a\\n%s", quote("?t=") + "%s", "\x1b[1m%s", "é%s。", "X_%s "])
def test_token_is_found_in_any_context(kind, template):
    text, random_portion = generate_secret(Random(1), kind)
    assert random_portion not in mask_secrets(template.replace("%s", text))


@pytest.mark.parametrize(
    "text",
    [
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "ghp_" + "abcdefghijklmnopqrstuvwxyz0123456789",
        "sk_live_" + "abc123def456ghi789",
        "ghp_" + "a1b2c3d4e5f6g7h8i9j0k1l2m3n4o5p6q7r8",
        "sk-ant-api03-your-api-key-goes-here-2f9a",
        "sk-learn-model-selection-v2",
        "task-9f8e7d6c5b4a3f2e1d0a9f8e",
        "sha256: 9f8e7d6c5b4a3f2e1d0a9f8e7d6c5b4a",
        '"public_key": "q7Zr0a9f8e7d6c5b4a3f2e1d"',
        "token = createSha256Base64UrlToken2x(value)",
        "postgres://user:password@localhost/db",
        "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIEpAIBAAKCAQEA...\n-----END RSA PRIVATE KEY-----",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0." + "q7Zr0a9f8e7d6c5b4a3f2e1d",
    ],
)
def test_example_or_identifier_is_not_secret(text):
    assert find_secrets(text) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("chunk_size", [1, 7, 1 << 20])
def test_scan_chunks_handles_encodings(encoding, newline, chunk_size):
    data = f"{PRIVATE_KEY}\n  {TOKEN}\n".replace("\n", newline).encode(encoding)
    results = list(scan_chunks(split_chunks(data, chunk_size)))
    assert [(secret.fingerprint, line) for secret, line, _ in results] == [
        (find_secrets(PRIVATE_KEY)[0].fingerprint, 1),
        (find_secrets(TOKEN)[0].fingerprint, 6),
    ]


@pytest.mark.parametrize("boundary", [100_000 - (1 << 14), 100_000])
def test_scan_chunks_reports_token_at_boundary_once(boundary):
    for offset in range(boundary - len(TOKEN) - 1, boundary + 2, 3):
        data = b"\n" + b" " * (offset - 1) + TOKEN.encode() + b" " * 120_000
        results = scan_chunks([data[:100_000], data[100_000:]])
        assert [(secret.value, line, column) for secret, line, column in results] == [(TOKEN, 2, offset)]


@pytest.mark.parametrize(
    "unit", ["sk-", "eyJ", "eyJ-", "eyJaaaaaaaa.", "AKIA", "=0a", "key=", "hooks.slack.com/services/", PRIVATE_KEY[:32]]
)
def test_token_is_found_after_repetitive_input(unit):
    """With quadratic matching, this would not terminate in practice."""
    assert find_secrets(f"{unit * 70_000} {TOKEN}")[-1].value == TOKEN


def test_masked_json_stays_valid():
    assert json.loads(mask_secrets(json.dumps([PRIVATE_KEY, TOKEN]))) == ["[redacted]", "[redacted]"]


def test_credential_file_names():
    excluded = [".env", ".ENV.local", "id_rsa", ".aws", "CLAUDE.local.md", ".mcp.yaml.swp", "hooks.yaml~"]
    included = [".env.example", "id_rsa.pub", "environment.md", "hooks.yaml"]
    assert list(filter(is_credential_file_name, excluded + included)) == excluded


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("deploy.pem", "\ufeff" + PRIVATE_KEY, True),
        ("account.json", json.dumps({"private_key": PRIVATE_KEY}), True),
        ("prod.env", "DB_PASSWORD=hunter2!", True),
        ("prod.env", "DB_PASSWORD=${DB_PASSWORD}\nPORT=80", False),
        (".npmrc", "//host/:_authToken=q7Zr0a9f8e7d", True),
        (".npmrc", "//host/:_authToken=${NPM_TOKEN}", False),
        ("tests/fixtures/a.txt", TOKEN, True),
        ("lib/scrub.test.js", TOKEN, True),
        ("tests/a.txt", "ghp_" + "x" * 36, False),
        ("skills/test/run.sh", TOKEN, False),
        ("commands/test/unit.md", TOKEN, False),
        ("README.md", PRIVATE_KEY, False),
    ],
)
def test_credential_file_content(path, text, expected):
    assert is_credential_file(path, File(text.encode())) is expected


def test_token_that_only_ends_in_alternating_sequences_is_found():
    assert find_secrets("ghp_" + "Zq8Lw3Xv9Kp2Rt7Mn4" + "a1b2c3d4e5f6g7h8i9")
