"""Serialization, in formats that every client's parser reads back unchanged."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from json.encoder import encode_basestring
from typing import Any

lazy import tomlkit

_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9_./-]*+")
_KEYWORDS = frozenset(["true", "false", "null", "yes", "no", "on", "off", "y", "n"])
# YAML forbids these raw or folds them as line breaks. Claude Code ends the frontmatter at `---`, even inside quotes.
_UNSAFE = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|-(?=--)"
_TOML_CONTROL_CHARACTERS = [character for character in map(chr, [*range(32), 127]) if character not in "\t\n"]
_encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def format_yaml_value(value: Any) -> str:
    """Format `value` on one line, as JSON where needed: it is the subset of YAML on which all parsers agree."""
    if isinstance(value, list) and set(map(type, value)) == {str}:  # `_encode_json` takes longer to start.
        encoded = f"[{', '.join(map(encode_basestring, value))}]"
    elif not isinstance(value, str):
        encoded = _encode_json(value)
    elif _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS and "---" not in value:
        return value
    else:
        encoded = encode_basestring(value)
    if encoded.isprintable() and "---" not in encoded:
        return encoded
    return re.sub(_UNSAFE, lambda unsafe: f"\\u{ord(unsafe[0]):04x}", encoded)


_format_yaml_key = lru_cache(maxsize=1024)(format_yaml_value)


def format_yaml(data: Mapping[str, Any]) -> str:
    return "".join([f"{_format_yaml_key(key)}: {format_yaml_value(value)}\n" for key, value in data.items()])


def format_markdown(header: Mapping[str, Any], body: str) -> str:
    if not header and not body.lstrip().startswith("---"):
        return body
    return f"---\n{format_yaml(header)}---\n{body}"


def format_json(data: Any) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def remove_nulls(value: Any) -> Any:
    """Return `value` without None at any depth, since TOML has no null."""
    if isinstance(value, dict):
        return {key: remove_nulls(inner) for key, inner in value.items() if inner is not None}
    return [remove_nulls(item) for item in value if item is not None] if isinstance(value, list) else value


def format_toml(data: Mapping[str, Any]) -> str:
    lines, non_strings = [], {}
    for key, value in data.items():
        if isinstance(value, str):  # Building a tomlkit document takes three times as long.
            lines.append(f"{format_toml_key(key)} = {_format_toml_string(value)}\n")
        else:
            non_strings[key] = remove_nulls(value)
    return "".join(lines) + (tomlkit.dumps(non_strings) if non_strings else "")


def format_toml_key(key: str) -> str:
    is_bare = key.isascii() and key.replace("-", "_").isidentifier()
    return key if is_bare else tomlkit.key(key).as_string()


def _format_toml_string(text: str) -> str:
    """Most prompts have no character that needs tomlkit, whose import takes longer than all of them together."""
    # A multi-line string would lose a carriage return or a leading line break. In TOML 0.5, which one
    # client parses, it cannot end with a quote.
    is_multiline = "\n" in text and "\r" not in text and text[0] != "\n" and text[-1] != '"'
    if any(map(text.__contains__, _TOML_CONTROL_CHARACTERS)):
        return tomlkit.string(text, multiline=is_multiline).as_string()
    if not is_multiline:
        return encode_basestring(text)
    return '"""' + text.replace("\\", "\\\\").replace("\t", "\\t").replace('"""', '""\\"') + '"""'
