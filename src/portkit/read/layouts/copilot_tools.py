"""Translates the `tools` of a Copilot agent, which may be aliases in any case, or the names in VS Code."""

from collections.abc import Mapping
from typing import Any

from portkit.read.normalize import normalize_names
from portkit.read.overrides import add_overrides
from portkit.read.translation import Translator

# Copilot CLI grants all the tools of an alias.
_ALIASES: Mapping[str, tuple[str, ...]] = frozendict(
    {
        "read": ("Read",),
        "search": ("Grep", "Glob"),
        **dict.fromkeys(("edit", "write"), ("Edit", "Write")),
        **dict.fromkeys(("execute", "shell"), ("Bash",)),
        **dict.fromkeys(("agent", "custom-agent"), ("Agent",)),
        "web": ("WebFetch", "WebSearch"),
    }
)
# These may have the prefix of their tool set, as in `edit/editFiles`.
_EDITOR_TOOLS: Mapping[str, tuple[str, ...]] = frozendict(
    {
        "readfile": ("Read",),
        "codebase": ("Read", "Grep", "Glob"),
        "textsearch": ("Grep",),
        **dict.fromkeys(("filesearch", "listdirectory"), ("Glob",)),
        "editfiles": ("Edit", "Write"),
        "createfile": ("Write",),
        **dict.fromkeys(("runcommands", "runinterminal"), ("Bash",)),
        "fetch": ("WebFetch",),
        "runsubagent": ("Agent",),
    }
)
_EDITOR_TOOL_SETS = frozenset((*_ALIASES, "vscode", "browser", "runcommands", "runtasks", "runnotebooks"))


def translate_tools(translator: Translator, data: dict[str, Any]) -> dict[str, Any]:
    """Only Copilot keeps a list that has a name from VS Code, or one with no counterpart, as it is written."""
    names = normalize_names(data.get("tools"))
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        return data  # It is absent, or validation reports it.
    tools: list[str] = []
    is_exact = True
    for name in names:
        tool_set, _, tool = name.lower().removesuffix("/*").rpartition("/")
        if not tool_set and tool in _ALIASES:
            tools += _ALIASES[tool]
        elif tool_set in _EDITOR_TOOL_SETS or (not tool_set and tool in _EDITOR_TOOLS):
            tools += _EDITOR_TOOLS.get(tool, ())
            is_exact = False
        else:
            translated = translator.translate_tools({"tools": [name]})["tools"]
            tools += translated
            is_exact &= bool(translated)
    data = data | {"tools": list(dict.fromkeys(tools))}
    return data if is_exact else add_overrides(data, translator.target, {"tools": names})
