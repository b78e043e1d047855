"""Extracts the paths that a document may refer to, without parsing its language.

The text is first rewritten so that every path is one word: an expression for the plugin's root or for the file's own
directory becomes a marker character, any other variable becomes `*`, and joined string literals become one path.
"""

import re
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from portkit.keywords import find_words

PATH_CHARACTERS = r"\w./@+-"

ROOT, HERE = "\x01", "\x02"
MARKER = f"[{ROOT}{HERE}]"
_WORD = re.compile(rf"{MARKER}(?:/[*{PATH_CHARACTERS}]*+)?|[*{PATH_CHARACTERS}]++")
MAX_PATH_LENGTH = 1024

ROOT_NAME = r"(?:(?:CLAUDE|CURSOR|COPILOT|CODEX)_PLUGIN_ROOT|extensionPath)\b"
ROOT_VARIABLE = re.compile(
    rf"\$(?:\{{{ROOT_NAME}(?::?[-?][^{{}}\n]*+)?\}}|(?:env:)?{ROOT_NAME})|\.portkit/plugins/[\w.-]++"
)
_QUOTED_SEPARATOR = re.compile(r"""["']/(?<=[\w*\x01\x02]["']/)""")
_WINDOWS_PATH = re.compile(rf"{MARKER}(?:\\[\w.*-]++)++")
_PLACEHOLDER = re.compile(r"\$\{[\w,.-]*+\}|\{[\w,.-]*+\}|\$\w++|<[\w-]++>|%s|\[[\w-]++\](?=[./])")
_UNKNOWN_BASE = re.compile(r"^(?:[*.]*/)+")
_EXPRESSION_START = re.compile(r"\$[({]|:-")  # The expression may contain paths of its own.
_DIRECTORY_SETTING = r"""(?:[_-]dir|directory|build|context|cwd)"? *+[:=] *+["']?([\w./-]++)["']?(?=[,}]|\r?\n|$)"""


class Base(Enum):
    """The directory that a path is relative to."""

    ROOT = auto()
    SCRIPT_DIRECTORY = auto()
    LINK = auto()  # Starts with `./` or `../`, so it may also be relative to the working directory.
    COMPUTED = auto()  # Follows a variable, which may hold a directory of the plugin.
    UNKNOWN = auto()


UNANCHORED_BASES = (Base.COMPUTED, Base.UNKNOWN)


class Reference(NamedTuple):
    """`path` has a `*` for each computed part."""

    base: Base
    path: str


class TextReferences(Struct, frozen=True):
    """`aliases` are the directories that a shell script assigns to variables, which a script that sources it may use.

    `free_variables` are the variables that it uses without such an assignment. `names` are its identifiers, which are
    too many to resolve one by one, although each may name a file without a suffix.
    """

    references: Iterable[Reference]
    aliases: Mapping[str, Reference] = frozendict()
    free_variables: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()


def scan_document(text: str) -> TextReferences:
    """Only words with a slash, an inner dot or a variable can be paths, which rules out most of a document quickly."""
    words = find_words(text, "/", r"\.\S", r"\$")
    text = ROOT_VARIABLE.sub(ROOT, "\n".join(words)).replace("${CLAUDE_SKILL_DIR}", HERE)
    text = text.replace("${PLUGIN_ROOT}", ROOT).replace("process.env.CLAUDE_PLUGIN_ROOT", ROOT)
    return TextReferences({parse_word(word) for word in split_words(text) if word.strip("./*")})


def list_configured_directories(text: str) -> set[str]:
    """Return the values in a JSON, YAML or TOML `text` that may be directories, although they need have no slash."""
    directories = set(re.findall(_DIRECTORY_SETTING, text))
    base_url = next(iter(re.findall(r'"baseUrl": *+"([^"\n]*+)"', text)), ".")
    for mappings in re.findall(r'"paths": *+\{([^{}]*+)', text):  # TypeScript's import aliases
        directories.update(f"{base_url}/{each}" for each in re.findall(r'[\[,]\s*+"([^"*\n]*+)\*?"(?!:)', mappings))
    # An import from the config's own directory is resolved like any path without a base.
    return directories if base_url in (".", "./") else {*directories, base_url}


def split_words(text: str) -> set[str]:
    text = _EXPRESSION_START.sub("* ", _PLACEHOLDER.sub("*", text.replace("${/}", "/")))
    text = _QUOTED_SEPARATOR.sub("/", text)
    text = _WINDOWS_PATH.sub(lambda path: path[0].replace("\\", "/"), text) if "\\" in text else text
    return {word for word in set(_WORD.findall(text)) if len(word) <= MAX_PATH_LENGTH}


@lru_cache(maxsize=8192)
def parse_word(word: str) -> Reference:
    if word.endswith(("-", "_")):  # a prefix, to which the script appends a name
        word += "*"
    elif not word.endswith("/.."):
        word = word.rstrip(".")
    if word[0] in (ROOT, HERE):
        return Reference(Base.ROOT if word[0] == ROOT else Base.SCRIPT_DIRECTORY, word[1:].lstrip("/"))
    word = word.removeprefix("@").removeprefix("**").removesuffix("**") if word[0] in "@*" else word
    if word.startswith(("./", "../")):
        return Reference(Base.LINK, word)
    if word.startswith(("*/../", "/../")):  # The variable most often holds the script's own directory.
        return Reference(Base.LINK, word.partition("/")[2])
    if word.startswith(("*", "/")):
        return Reference(Base.COMPUTED if word.startswith("*/") else Base.UNKNOWN, _UNKNOWN_BASE.sub("", word))
    return Reference(Base.UNKNOWN, word)
