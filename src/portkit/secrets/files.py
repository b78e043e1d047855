"""Identifies the files that exist to store credentials, which are excluded from a plugin."""

import re
from collections.abc import Iterator

from portkit.content import File
from portkit.secrets.heuristics import is_secret_value
from portkit.secrets.scan import Secret, scan_chunks

_CREDENTIAL_FILE_NAME = re.compile(
    r"\.env(?!\.example$).*|id_(?:rsa|dsa|ecdsa|ed25519)|.*\.(?:p12|pfx|jks|ppk)|\.netrc|\.pypirc|\.git-credentials"
    r"|\.kube|\.dev\.vars|\.[a-z]+_history|.*\.tfstate(?:\.backup)?"
    r"|\.aws|\.ssh|\.gnupg|\.pgpass|settings\.local\.json|\.credentials\.json|claude\.local\.md|\..*\.sw[op]"
    r"|\.?(?:settings|mcp|mcp_config|hooks|opencode|config)(?:\.local)?\.(?:jsonc?|toml|ya?ml)"
    r"(?:~|\.(?:bak|backup|old|orig|save).*)",
    re.DOTALL | re.IGNORECASE,
)
_ASSIGNMENT_FILE_SUFFIXES = (".npmrc", ".env", ".tfvars", "credentials")
_ASSIGNMENT = r"""(?<![\w-])([\w-]++) *+= *+["']?([^\s"']++)"""
_DOCUMENT_SUFFIXES = (".md", ".j2")
_TEST_PATH = r"(?:^|/)(?:tests?|__tests__|specs?|fixtures?|testdata|test_[^/]*+)(?:/|$)|[._](?:test|spec)\."


def is_credential_file_name(name: str) -> bool:
    """Return whether a file or directory with the base name `name` is excluded whatever it contains."""
    return bool(_CREDENTIAL_FILE_NAME.fullmatch(name))


def is_credential_file(path: str, file: File) -> bool:
    """Return whether the file at the plugin-relative POSIX `path` is excluded because of its content.

    That applies to a key file, a file of assignments or a test fixture that contains a secret. A plugin works without
    them, whereas a secret in any other file is an error. Except in a test fixture, only the first chunk is read.
    """
    if path.endswith(_ASSIGNMENT_FILE_SUFFIXES):
        data = next(file.read_chunks(), b"")
        assignments = re.findall(_ASSIGNMENT, data.replace(b"\0", b"").decode(errors="replace"))
        return _is_key_file(data) or any(is_secret_value(name, value) for name, value in assignments)
    if _is_test_fixture(path):
        return file.get_cached(_contains_secret)
    return not path.endswith(_DOCUMENT_SUFFIXES) and _is_key_file(next(file.read_chunks(), b""))


def scan_file(file: File) -> Iterator[tuple[Secret, int, int]]:
    """Yield each secret in `file` with its line and column. Content without one, the usual case, is scanned once."""
    if file.get_cached(_contains_secret):
        yield from scan_chunks(file.read_chunks())


def _contains_secret(file: File) -> bool:
    return any(scan_chunks(file.read_chunks()))


def _is_test_fixture(path: str) -> bool:
    # A component may be named `test`, and is never excluded.
    is_component = path.startswith(("agents/", "commands/", "rules/")) or path.endswith(("SKILL.md", ".j2"))
    may_match = not is_component and ("test" in path or "spec" in path or "fixture" in path)
    return may_match and bool(re.search(_TEST_PATH, re.sub(r"^skills/[^/]+/", "", path)))


def _is_key_file(data: bytes) -> bool:
    data = data.replace(b"\0", b"")
    if b"PRIVATE KEY" not in data or data.startswith(b"#!"):
        return False
    return bool(re.search(rb'(?m)(?:^[\x80-\xff]{0,3}|"private_key": ?")-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY', data))
