"""Extracts the paths that a script may refer to, including those that it computes from its own location."""

import re
from collections.abc import Iterator

from portkit.footprint.references import (
    HERE,
    MAX_PATH_LENGTH,
    ROOT,
    ROOT_NAME,
    ROOT_VARIABLE,
    Base,
    Reference,
    TextReferences,
    parse_word,
    split_words,
)
from portkit.keywords import KeywordSet

_ROOT_LOOKUP = re.compile(rf"(?:{ROOT_NAME}|PLUGIN_ROOT(?<=[\"'.]PLUGIN_ROOT)\b)(?:[\"'][\])]|%)?")
_SCRIPT_DIRECTORY = re.compile(
    r"""\$\(dirname\ (?:--\ )?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\) | \$\{(?:0|BASH_SOURCE(?:\[0\])?)%/\*\}
    | __(?:dirname|dir__|DIR__) | import\.meta\.dir(?:name)? | \$PSScriptRoot | %~dp0
    | Path\(__file__\)(?:\.resolve\(\))?\.parent\b
    | dirname\((?:__file__|__filename|[\w.]++\((?:__file__|import\.meta\.url)\))\)""",
    re.VERBOSE,
)
_SCRIPT_PATH_KEYWORDS = KeywordSet(
    [
        *("__filename", "import.meta.", "process.argv[1]", "require.main.", "module.filename", "module.path"),
        *("__file__", "__import__", "__path__", "__spec__", "importlib", "runpy", "sys.path", "sys.argv[0]"),
        *("__FILE__", "FindBin", "MyInvocation", "BASH_SOURCE", "${0:", "${0%"),
    ]
)
_SHELL_SCRIPT_PATH = r"(?:dirname|realpath|readlink)\b[^\n]{0,40}?\$\{?0|=\"?\$\{?0"
_PARENT_CALL = re.compile(
    r"\.parents\[(\d)\]|\.parent\b|dirname[( ]|pardir|path\.split\(|Split-Path|%/[\w*.-]++\}|:h\b|from \.\.+ import"
)
_UPWARD_SEARCH = r"""(?x)
    \b(\w++)\ ?=\ ?["$(]*+
    (?: \1\.parent\b | (?:\w++\.)*+ (?:dirname[(\ ]["${]*+\1\b | (?:join|resolve)\(\1,\ ?["']\.\.["']\)) )
    | \.parents\b(?!\[\d\])"""
_PARENT_WORD = r"(?!.*\.\.\.|\*/\.\./\*$)[./*]++"  # The exception is a pattern that rejects a path traversal.
_RELATIVE_MODULE = re.compile(r"""((?:require|import|from)\s?\(?\s?["'`])(?=\.\.?[/"'`])""")
_NAMED_MODULES = re.compile(
    r"""(?:import|from|-m|require(?:_relative)?)[\s(]++["'.]*+(\w[\w.]*+(?:(?: as \w++)?, *+\w[\w.]*+)*+)"""
)
_MODULE_PATHS = ("{}.py", "{}/*.py", "src/{}.py", "src/{}/*.py", "{}.rb", "lib/{}.rb")
_COMMENT = re.compile(r"\n[ \t]*+(?:#|//|/?\*\*?|REM) (?!\))[^\n]*+")
_SHELL_TEST = re.compile(r'-[nz] "\$\{?\w++(?::?-)?\}?"')
_JOIN_CALL = re.compile(r"(?:join|joinpath|resolve|Path)\([^()]*+")
_JOINED_LITERAL = rf"""(["'`{ROOT}{HERE}])\s*+%s\s*+f?["'`]"""
_COMMA, _OPERATOR = re.compile(_JOINED_LITERAL % ","), re.compile(_JOINED_LITERAL % "[/+]")
_APPENDED_LITERAL = re.compile(r"""(?:,(?<=[\w)\]],)|/(?<=[\w)\]] /))\s*+["'](?=\w)""")
_SHELL_VARIABLE = re.compile(
    r"""\n[ \t]*+(?:local\ |readonly\ )?(?P<assigned>\w++)="?(?P<cd>\$\(cd\ (?:--\ )?"?)?
        (?P<base>[\x01\x02]|\$\w++|\$\{\w++\})"?(?P<path>[\w./-]*+)(?(cd)"?\ &&\ pwd(?:\ -P)?\))"?$
    | \$(?:\{(?P<braced>\w++)\}|\{?(?P<plain>\w++))""",
    re.VERBOSE | re.MULTILINE,
)


def scan_script(text: str) -> TextReferences:
    text = _SHELL_TEST.sub("", _COMMENT.sub("", f"\n{text}"))
    text = _ROOT_LOOKUP.sub(ROOT, ROOT_VARIABLE.sub(ROOT, text)) if "ROOT" in text or "Path" in text else text
    text = _SCRIPT_DIRECTORY.sub(HERE, text)
    if _SCRIPT_PATH_KEYWORDS.occurs_in(text) or (
        ("$0" in text or "${0" in text) and re.search(_SHELL_SCRIPT_PATH, text)
    ):
        text += f"\n{HERE}"
    knows_location = HERE in text
    parent_count = sum(int(index or 1) for index in _PARENT_CALL.findall(text)) if knows_location else 0
    if knows_location and _has_upward_search(text):
        text += f"\n{ROOT}"
    text, aliases, free_variables = _expand_aliases(text)
    text = _JOIN_CALL.sub(lambda call: _COMMA.sub(_join_literals, call[0]), _RELATIVE_MODULE.sub(rf"\1{HERE}/", text))
    words = split_words(_APPENDED_LITERAL.sub(" */", _OPERATOR.sub(_join_literals, text)))
    names = frozenset(filter(str.isidentifier, words))
    words -= names
    references = {parse_word(word) for word in words if word.strip("./*")}
    references.update(_list_module_references(text))
    references.update(aliases[name] for name in aliases.keys() & names)  # as in `export NAME`
    if knows_location:
        parent_count += sum(word.count("..") for word in words if ".." in word and re.fullmatch(_PARENT_WORD, word))
    if parent_count:
        # Which path each step applies to is unknown, so assume that all apply to the outermost one.
        parent_count += max((path.count("..") for base, path in references if base is Base.SCRIPT_DIRECTORY), default=0)
        references.add(Reference(Base.SCRIPT_DIRECTORY, "../" * parent_count))
    return TextReferences(references, aliases, free_variables, names)


def _has_upward_search(text: str) -> bool:
    """Whether a loop may ascend any number of levels."""
    lines = (line for line in text.split("\n") if ".parent" in line or "dirname" in line or ".." in line)
    return any(re.search(_UPWARD_SEARCH, line) for line in lines)


def _list_module_references(text: str) -> Iterator[Reference]:
    """A module that is imported by name is a script or a package in some directory above the importing script."""
    for names in set(_NAMED_MODULES.findall(text)):
        for name in re.findall(r"(?:^|, *)(\w+)", names):
            yield from (Reference(Base.UNKNOWN, template.format(name)) for template in _MODULE_PATHS)


def _join_literals(separator: re.Match[str]) -> str:
    return separator[1].strip("\"'`") + "/"


def _expand_aliases(text: str) -> tuple[str, dict[str, Reference], frozenset[str]]:
    """Replace each shell variable that is assigned a known directory by that directory, and remove the assignment."""
    values: dict[str, str] = {}
    free_variables = set()

    def expand_variable(match: re.Match[str]) -> str:
        if name := match["assigned"]:
            base = values.get(match["base"].strip("${}"), match["base"])
            if base[0] == "$" or len(base) > MAX_PATH_LENGTH:
                free_variables.add(base.strip("${}"))
                return match[0]
            if name in values:  # Either assignment may be the one that takes effect.
                return f"\n{values[name]} {base}{match['path']}"
            values[name] = base + match["path"]
            return "\n"
        if (name := match["braced"] or match["plain"]) in values:
            return values[name]
        free_variables.add(name)
        return ROOT if name == "PLUGIN_ROOT" else match[0]

    text = _SHELL_VARIABLE.sub(expand_variable, text) if "$" in text else text
    return text, {name: parse_word(value) for name, value in values.items()}, frozenset(free_variables)
