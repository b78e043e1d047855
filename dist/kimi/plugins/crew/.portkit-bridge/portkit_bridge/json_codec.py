"""JSON through the standard library's C accelerator.

The `json` package imports `re`, which would take half of the bridge's time. It is the fallback for any error, so that
messages are the usual ones and a Python without this accelerator still works.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _ScannerOptions:
    """The attributes of a default `json.JSONDecoder`. Its hooks, which vary between Python versions, are all None."""

    strict = True
    parse_int = int
    parse_float = parse_constant = float

    def __getattr__(self, name: str) -> None:
        return None


def parse_json(text: str) -> Any:
    """Raises `ValueError` if `text` is not one JSON value."""
    try:
        from _json import make_scanner

        options: Any = _ScannerOptions()
        value, end = make_scanner(options)(text, 0)
        if not text[end:].strip(" \t\r\n"):
            return value
    except Exception:  # The fallback reports it.
        pass
    import json

    return json.loads(text)


def format_json(value: Any, *, ensure_ascii: bool = True) -> str:
    """Return one line without spaces, as Claude Code writes it: scripts search for text such as `"role":"user"`."""
    try:
        from _json import encode_basestring, encode_basestring_ascii, make_encoder

        encode_string = encode_basestring_ascii if ensure_ascii else encode_basestring
        return "".join(make_encoder(None, _reject_value, encode_string, None, ":", ",", False, False, True)(value, 0))
    except Exception:
        import json

        return json.dumps(value, ensure_ascii=ensure_ascii, separators=(",", ":"))


def _reject_value(value: object) -> None:
    raise TypeError(value)
