"""Collect the source text that a hook runs, which is searched for features that a client lacks."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache

from portkit.model import Hook
from portkit.render.context import RenderContext, get_inline_content

_COMMAND_PATH_PATTERN = r"""CLAUDE_PLUGIN_ROOT(?::?[-?=][^}]*)?\}*["']?/(?:\./)?([^\s"';|&)]+)"""
# Each alternative starts with a literal character, which lets the engine skip ahead to it.
_IMPORT_LINE_PATTERN = (
    rb"""\n[ \t]*+(?:import|from|source|\.)[ \t].*|require\(["'].*|import\(["'].*|from ["'].*"""
    rb"|/[\w-]++\.(?:sh|bash|py)\b"  # A script that it starts by its path.
)

_LOCAL_KEYWORDS = ("transcript_path",)  # A server cannot be assumed to read the user's files.
_EXTERNAL_CODE = r"\b(?:npx|bunx|uvx|pipx|pnpm|yarn)\s|\w\.(?:[cm]?[jt]s|py|sh|bash|rb)\b"
# Separate patterns, each with a literal prefix, are several times faster than one alternation.
_DYNAMIC_DISPATCH_PATTERNS = (
    *("child_process", "importlib", "runpy"),
    *(r"""import\((?<!\wimport\()[^"']""", r"exec (?<!\wexec ).*\$", r"-m\s(?<=\s-m\s)", r"cd (?<!\wcd ).*PLUGIN_ROOT"),
)
_NON_HOOK_DIRECTORIES = frozenset(["test", "tests", "__tests__", "docs"])
_NON_HOOK_SUFFIXES = (".md", ".txt", ".json", ".yaml", ".yml")


def select_hooks_by_keyword(hooks: Iterable[Hook], keyword: str, context: RenderContext) -> list[Hook]:
    """Return the hooks whose code contains `keyword`, or may contain it because it cannot be determined."""
    index = context.get_file_index(_ScriptIndex)

    def may_use_keyword(hook: Hook) -> bool:
        if (handler_type := hook.fields.get("type", "command")) != "command":
            return handler_type == "http" and keyword not in _LOCAL_KEYWORDS
        return index.may_use_keyword(_join_command(hook), keyword)

    return list(filter(may_use_keyword, hooks))


def has_source_keyword(hook: Hook, keyword: str, context: RenderContext) -> bool:
    """Search the matcher, the command, the plugin's files that the command names, and the scripts that those import."""
    return any(_contains_keyword(content, keyword) for content in _list_sources(hook, context))


def has_source_pattern(hook: Hook, pattern: str, context: RenderContext) -> bool:
    """Like `has_source_keyword`, for a regular expression."""
    return any(_contains_pattern(content, pattern) for content in _list_sources(hook, context))


def _list_sources(hook: Hook, context: RenderContext) -> list[bytes]:
    return [hook.matcher.encode(), *context.get_file_index(_ScriptIndex).list_code(_join_command(hook))]


def _join_command(hook: Hook) -> str:
    return " ".join([hook.fields.get("command", ""), *hook.fields.get("args", ())])


class _ScriptIndex:
    """Most hooks of a plugin import the same scripts, and each target asks about the same keywords."""

    def __init__(self, context: RenderContext) -> None:
        self._files, self._scripts_by_stem = context.plugin.files, context.scripts_by_stem
        self.list_code = cache(self._list_code)
        self.may_use_keyword = cache(self._may_use_keyword)
        self._list_imports = cache(lambda path: list(self._find_imported_paths(path)))
        self._is_in_any_script = cache(lambda keyword: any(keyword.encode() in each for each in self._all_code))

    @cached_property
    def _all_code(self) -> list[bytes]:
        return [get_inline_content(file) for path, file in self._files.items() if _is_code_path(path)]

    def _list_code(self, command: str) -> list[bytes]:
        """Return `command`, followed by the content of each script that it runs."""
        pending = [path for path in re.findall(_COMMAND_PATH_PATTERN, command) if path in self._files]
        contents: dict[str, bytes] = {}
        while pending:
            if (path := pending.pop()) not in contents:
                contents[path] = get_inline_content(self._files[path])
                pending += self._list_imports(path)
        return [command.encode(), *contents.values()]

    def _may_use_keyword(self, command: str, keyword: str) -> bool:
        if "CLAUDE_PLUGIN_ROOT" not in command and re.search(_EXTERNAL_CODE, command):
            return True
        contents = self.list_code(command)
        if any(_contains_keyword(content, keyword) for content in contents):
            return True
        has_computed_path = len(contents) == 1 and "CLAUDE_PLUGIN_ROOT" in command
        return self._is_in_any_script(keyword) and (has_computed_path or any(map(_has_dynamic_dispatch, contents)))

    def _find_imported_paths(self, path: str) -> Iterator[str]:
        """Of several scripts with one stem, select those beside `path` or in a directory that the import names."""
        for line in re.findall(_IMPORT_LINE_PATTERN, b"\n" + get_inline_content(self._files[path])):
            words = set(re.findall(r"[\w-]+", line.decode(errors="replace")))
            for stem in words & self._scripts_by_stem.keys():
                candidates = self._scripts_by_stem[stem]
                for candidate in candidates:
                    directory = posixpath.dirname(candidate)
                    if (
                        len(candidates) == 1
                        or directory == posixpath.dirname(path)
                        or posixpath.basename(directory) in words
                    ):
                        yield candidate


def _is_code_path(path: str) -> bool:
    return not path.endswith(_NON_HOOK_SUFFIXES) and _NON_HOOK_DIRECTORIES.isdisjoint(path.split("/")[:-1])


@lru_cache(maxsize=4096)
def _contains_keyword(content: bytes, keyword: str) -> bool:
    return keyword.encode() in content


@lru_cache(maxsize=4096)
def _contains_pattern(content: bytes, pattern: str) -> bool:
    return re.search(pattern.encode(), content) is not None


def _has_dynamic_dispatch(content: bytes) -> bool:
    return any(_contains_pattern(content, pattern) for pattern in _DYNAMIC_DISPATCH_PATTERNS)
