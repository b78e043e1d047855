"""Decoding of text files."""

from codecs import BOM_UTF8
from typing import Literal


def decode_text(data: bytes, *, errors: Literal["strict", "replace"] = "strict") -> str:
    """Decode UTF-8 and drop the byte order mark that some editors write. Line endings are unchanged."""
    return data.removeprefix(BOM_UTF8).decode(errors=errors)  # The utf-8-sig codec is Python code, and slower.
