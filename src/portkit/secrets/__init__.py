"""The secret detector. Every stage that writes or prints text from a plugin uses it."""

from portkit.secrets.files import is_credential_file, is_credential_file_name, scan_file
from portkit.secrets.heuristics import is_secret_value, may_contain_secret
from portkit.secrets.scan import Secret, find_secrets, find_url_secrets, mask_secrets, scan_chunks

__all__ = [
    "Secret",
    "find_secrets",
    "find_url_secrets",
    "is_credential_file",
    "is_credential_file_name",
    "is_secret_value",
    "mask_secrets",
    "may_contain_secret",
    "scan_chunks",
    "scan_file",
]
