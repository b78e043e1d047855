"""Finds the terms in a prompt that only Claude Code knows, and defines the note that explains them elsewhere."""

import re

from portkit.keywords import KeywordSet

GLOSSARY_HEADING = "Glossary for this client (the text above and its linked files were written for Claude Code):"
# What `component()` returns. With the target in it, the component has a variant for each target.
COMPONENT_TOKEN_PATTERN = r"__component:[\w-]++:(?P<kind>agent|skill|command)s/(?P<name>[^\n]+?):__"
RENAMED_TOOLS = frozendict(Task="Agent", MultiEdit="Edit")

# What to do in a client that has no counterpart, or whose tools are unknown because several clients read the file.
_TASK_LIST = "your task list tool, or else a checklist in your replies"
FALLBACK_DEFINITIONS = frozendict(
    {
        "Bash": "your shell tool",
        "Read": "your tool for reading a file, or else the shell",
        "Write": "your tool for creating a file",
        "Edit": "your tool for editing a file",
        "Grep": "your text search tool, or else `grep` in the shell",
        "Glob": "your file search tool, or else `find` in the shell",
        "Skill": "your tool for loading a skill, or else read the skill's SKILL.md",
        "Agent": "your tool for starting a subagent, or else do that work yourself",
        "NotebookEdit": "edit the notebook's JSON",
        "WebFetch": "your tool for fetching a URL, or else `curl` in the shell",
        "WebSearch": "your web search tool, or else say that you cannot search",
        "AskUserQuestion": "your tool for asking the user, or else ask in your reply and wait for the answer",
        "EnterPlanMode": "your plan mode, or else plan without changing files",
        "ExitPlanMode": "present the plan, and wait for the user's approval",
        **dict.fromkeys(["TodoWrite", "TaskCreate", "TaskUpdate", "TaskList"], _TASK_LIST),
        "TeamCreate": "start each member as a subagent",
        "SendMessage": "your tool for messaging an agent, or else put the message in its task or in your result",
    }
)

# These are English words too, so they count only on a line that mentions a tool.
_AMBIGUOUS_TOOLS = ("Bash", "Read", "Write", "Edit", "Grep", "Glob", "Skill", "Agent", "Task")
_AMBIGUOUS_TOOL_PATTERN = rf"(?:{'|'.join(_AMBIGUOUS_TOOLS)})(?=(`)|\** tool)"
_DISTINCT_TERMS = (
    *(tool for tool in (*FALLBACK_DEFINITIONS, *RENAMED_TOOLS) if tool not in _AMBIGUOUS_TOOLS),
    *("subagent_type", ".claude/", "CLAUDE.md"),
)
_TOOL_MENTION = " tool"
_KEYWORDS = KeywordSet([*_DISTINCT_TERMS, _TOOL_MENTION])


def find_claude_terms(text: str) -> dict[str, int]:
    """Return each tool, parameter and path of Claude Code in `text`, with the offset of its first use."""
    if not (keywords := _KEYWORDS.find_keywords(text)):
        return {}
    offsets = {term: index for term in _DISTINCT_TERMS if term in keywords and (index := _find_term(text, term)) >= 0}
    end = 0
    while _TOOL_MENTION in keywords and (index := text.find(_TOOL_MENTION, end)) >= 0:
        end = text.find("\n", index) + 1 or len(text)
        for match in re.compile(_AMBIGUOUS_TOOL_PATTERN).finditer(text, text.rfind("\n", 0, index) + 1, end):
            previous = text[match.start() - 1 : match.start()]  # A lookbehind would make the search three times slower.
            if previous == "`" if match[1] else not re.match(r"\w", previous):
                offsets.setdefault(match[0], match.start())
    return offsets


def _find_term(text: str, term: str) -> int:
    """Like `text.find(term)`, but skip each occurrence that is part of a longer word."""
    index = text.find(term)
    while index >= 0:
        end = index + len(term)
        if not re.search(r"\w", text[index - 1 : index] + text[end : end + 1] * term[-1].isalnum()):
            break
        index = text.find(term, end)
    return index


def find_prefixed_names(text: str, plugin_name: str) -> dict[str, int]:
    """Return each NAME in `PLUGIN:NAME`, with the offset of the first such reference."""
    if f"{plugin_name}:" not in text:
        return {}
    prefix = re.escape(f"{plugin_name}:")
    matches = re.finditer(rf"{prefix}(?<![\w-]{prefix})([\w:.-]*\w)", text)
    return {match[1]: match.start() for match in reversed(list(matches))}


def format_glossary(definitions: dict[str, str]) -> str:
    lines = "".join(f"- `{term}`: {definition}\n" for term, definition in sorted(definitions.items()))
    return f"\n{GLOSSARY_HEADING}\n{lines}" if lines else ""


def remove_glossary(text: str) -> str:
    """Return the author's text of a generated body."""
    if GLOSSARY_HEADING not in text:
        return text
    return re.sub(rf"\n{re.escape(GLOSSARY_HEADING)}\n(?:- [`\"][^`\"\n]++[`\"]: [^\n]++\n?)++", "", text)
