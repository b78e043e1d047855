"""Path globs with the semantics of .gitignore, and brace expansion.

Matching never backtracks past the latest wildcard, so for a given pattern its time is linear in the path's length.
Paths are relative and use `/`; a directory's path ends with `/`.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    SegmentMatcher = Callable[[str], object]

MAX_BRACE_ALTERNATIVES = 1000
MAX_BRACE_PATTERN_LENGTH = 4096

_CHARACTER_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_FILE_EXTENSIONS = """
    astro bash c cc cjs clj cpp cs css csv cts dart erb ex exs go gradle graphql h hpp hs htm html ini ipynb java js
    json jsonc jsx kt kts less lua m md mdc mdx mjs mts php pl prisma proto ps1 py pyi r rb rs rst sass scala scss sh
    sol sql svelte svg swift tex tf toml ts tsx txt vue xml yaml yml zig zsh
"""
_NEVER = "(?!)"
_SEGMENT_TOKEN = r"(?s)\[[!^]?\]?(?:\[:[a-z]{1,6}:\]|\\.|[^\]])*\]?|\\.?|."


class GlobLimitError(ValueError):
    """The braces of a pattern exceed a limit."""


class Glob:
    """One .gitignore pattern, without a leading `!`. Braces are literal; see `expand_braces`."""

    def __init__(self, pattern: str) -> None:
        self._is_directory_only = pattern.endswith("/")
        pattern = pattern.removesuffix("/")
        names = _split_segments(pattern.removeprefix("/")) if "/" in pattern else ["**", pattern]
        if names[-1] == "**":
            names.insert(-1, "*")  # `a/**` matches what is inside `a`, but not `a`.
        self._segments = [None if name == "**" else compile_segment(name) for name in names]

    def matches_path(self, path: str) -> bool:
        """Whether the pattern matches `path` itself."""
        if self._is_directory_only and not path.endswith("/"):
            return False
        return _match_segments(self._segments, path.removesuffix("/").split("/"))

    def covers_path(self, path: str) -> bool:
        """Whether the pattern matches `path` or one of its parent directories."""
        parents = path.removesuffix("/").split("/")[:-1]
        return self.matches_path(path) or _match_segments([*self._segments, None], parents)


class GlobList:
    """The lines of a .gitignore file, with comments and negation."""

    def __init__(self, lines: Iterable[str]) -> None:
        patterns = (_strip_trailing_spaces(line) for line in lines if not line.startswith("#"))
        self._patterns = [(_find_longest_literal(pattern), pattern) for pattern in patterns if pattern][::-1]
        self._globs: dict[str, Glob] = {}

    def match_path(self, path: str, *, include_parents: bool = False) -> bool | None:
        """Return True if the last line that matches `path` selects it, False if it is negated, None without a match.

        Git tests each directory on the way down, and so tests only `path` itself here.
        """
        for literal, pattern in self._patterns:
            if literal in path:  # This rules out most patterns, which are then never compiled.
                glob = self._globs.get(pattern) or self._globs.setdefault(pattern, Glob(pattern.removeprefix("!")))
                if glob.covers_path(path) if include_parents else glob.matches_path(path):
                    return not pattern.startswith("!")
        return None


def expand_braces(pattern: str, max_alternatives: int = MAX_BRACE_ALTERNATIVES) -> list[str]:
    """Expand `{a,b}`, which may nest. Escapes are kept, and an unpaired brace or `{}` is literal."""
    if "{" not in pattern:
        return [pattern]
    if len(pattern) > MAX_BRACE_PATTERN_LENGTH:
        raise GlobLimitError(f"a glob with braces is longer than {MAX_BRACE_PATTERN_LENGTH} characters")
    tokens = re.findall(r"(?s)\{\}|[{},]|(?:\\.?|[^{},\\])+", pattern)
    paired = _find_paired_braces(tokens)
    current = [""]
    groups: list[tuple[list[str], list[str]]] = []  # For each open brace: its prefixes and its finished alternatives.
    for index, token in enumerate(tokens):
        if index in paired and token == "{":
            groups.append((current, []))
            current = [""]
        elif index in paired or (token == "," and groups):
            prefixes, alternatives = groups[-1]
            alternatives += current
            if len(prefixes) * len(alternatives) > max_alternatives:
                raise GlobLimitError(f"the braces in `{pattern[:80]}` expand to more than {max_alternatives} globs")
            current = [""]
            if token == "}":
                groups.pop()
                current = [prefix + alternative for prefix in prefixes for alternative in alternatives]
        else:
            current = [prefix + token for prefix in current]
    return list(dict.fromkeys(current))


def convert_to_plain_globs(pattern: str, *, keep_braces: bool = True) -> list[str]:
    """Return globs that match the same files in a matcher that anchors at the root and ignores parent directories.

    A last segment with a common file extension, such as `*.py`, is taken to name files only. Any other, such as
    `*.xcodeproj`, may name a directory.
    """
    alternatives = expand_braces(pattern)
    if len(alternatives) > 1 and (not keep_braces or "/" in pattern[pattern.find("{") : pattern.rfind("}")]):
        return list(dict.fromkeys(glob for each in alternatives for glob in _anchor_pattern(each, [each])))
    return _anchor_pattern(pattern if len(alternatives) > 1 else alternatives[0], alternatives)


def _anchor_pattern(pattern: str, alternatives: list[str]) -> list[str]:
    glob = pattern.rstrip("/")
    glob = re.sub(r"^\.?/", "", glob) if "/" in glob else f"**/{glob}"
    if pattern.endswith("/"):
        return [f"{glob}/**"]
    names = (alternative.rpartition("/")[2].rpartition(".") for alternative in alternatives)
    has_extension = all("*" in stem and suffix in _FILE_EXTENSIONS.split() for stem, _, suffix in names)
    return [glob] if has_extension or f"/{glob}".endswith(("/**", "/**/*")) else [glob, f"{glob}/**"]


def compile_segment(pattern: str) -> SegmentMatcher:
    """Return a test for one file name. As in git, a pattern with an unclosed `[` or a final `\\` matches nothing."""
    if not any(char in pattern for char in "*?[\\"):
        return pattern.__eq__
    chunks: list[list[str]] = [[]]
    for token in re.findall(_SEGMENT_TOKEN, pattern):
        if token == "*":
            chunks.append([])
        elif token[0] == "[":
            chunks[-1].append(_translate_bracket(token))
        else:
            chunks[-1].append({"?": ".", "\\": _NEVER}.get(token) or re.escape(token[-1]))
    return _compile_wildcards(["".join(chunk) for chunk in chunks]).fullmatch


def _compile_wildcards(chunks: Sequence[str]) -> re.Pattern[str]:
    """Compile fixed-length regular expressions that any text may separate.

    The earliest match of a middle chunk is always the best one. A lookahead and a backreference commit to it, as an
    atomic group would in Python 3.11.
    """
    if len(chunks) == 1:
        return re.compile(chunks[0], re.DOTALL)
    middle = (f"(?=(?P<g{index}>.*?{chunk}))(?P=g{index})" for index, chunk in enumerate(chunks[1:-1]) if chunk)
    return re.compile(f"{chunks[0]}{''.join(middle)}.*{chunks[-1]}", re.DOTALL)


def _split_segments(pattern: str) -> list[str]:
    segments: list[list[str]] = [[]]
    for token in re.findall(_SEGMENT_TOKEN, pattern):
        if token in ("/", "\\/"):
            segments.append([])
        else:
            segments[-1].append(token)
    return ["".join(tokens) for tokens in segments]


def _translate_bracket(token: str) -> str:
    is_negated = token[1:2] in ("!", "^")
    members = re.findall(r"(?s)\[:[a-z]{1,6}:\]|(?:\\.|.)-(?:\\.|[^\]])|\\.|.", token[1 + is_negated :])
    if len(members) < 2 or members.pop() != "]":
        return _NEVER
    ranges = []
    for member in members:
        if member.startswith("[:"):
            if member[2:-2] not in _CHARACTER_CLASSES:
                return _NEVER
            ranges.append(_CHARACTER_CLASSES[member[2:-2]])
        else:
            low, high = member[member[0] == "\\" and len(member) > 1], member[-1]
            ranges.append(f"{re.escape(low)}-{re.escape(high)}" if low < high else re.escape(low))
    return f"[{'^' * is_negated}{''.join(ranges)}]"


def _match_segments(segments: Sequence[SegmentMatcher | None], names: Sequence[str]) -> bool:
    """None stands for `**`. After a mismatch, only the latest `**` takes one more name."""
    segment_index = name_index = 0
    retry: tuple[int, int] | None = None
    while name_index < len(names):
        if segment_index < len(segments):
            segment = segments[segment_index]
            segment_index += 1
            if segment is None:
                retry = segment_index, name_index
                continue
            if segment(names[name_index]):
                name_index += 1
                continue
        if retry is None:
            return False
        segment_index, name_index = retry = retry[0], retry[1] + 1
    return all(segment is None for segment in segments[segment_index:])


def _find_paired_braces(tokens: list[str]) -> set[int]:
    paired: set[int] = set()
    unclosed = []
    for index, token in enumerate(tokens):
        if token == "{":
            unclosed.append(index)
        elif token == "}" and unclosed:
            paired.update((unclosed.pop(), index))
    return paired


def _find_longest_literal(pattern: str) -> str:
    """Return text that occurs in every path that `pattern` matches."""
    text = pattern.removeprefix("!")
    if "[" in text:
        text = text[: text.index("[")] + "*" + text[text.rfind("]") + 1 :]
    return max(re.split(r"(?s)[*?/]|\\.?", text), key=len)


def _strip_trailing_spaces(line: str) -> str:
    stripped = line.rstrip(" ")
    is_escaped = (len(stripped) - len(stripped.rstrip("\\"))) % 2
    return line[: len(stripped) + is_escaped]
