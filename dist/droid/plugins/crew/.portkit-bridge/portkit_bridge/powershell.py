"""Translates a PowerShell or cmd.exe script into POSIX syntax, for guards to read. The result is never run.

It has every command of the script, but not its control flow. Text that is known only at run time becomes an expansion.
"""

from __future__ import annotations

import re

from .powershell_commands import (
    FILE_METHODS,
    OBJECT_METHODS,
    UNKNOWN_WORD,
    ListItem,
    Word,
    convert_file_method,
    convert_object_method,
    convert_path,
    find_inline_script,
    format_command,
)

_SINGLE_QUOTES, _DOUBLE_QUOTES = "'\u2018\u2019\u201a\u201b", '"\u201c\u201d\u201e'
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "0": "", "a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "v": "\v"}

_BLANKS = r"(?s)(?:[^\S\r\n]|`\r?\n|<#.*?#>|#[^\r\n]*|,|--%(?=\s))*"
_SEPARATOR = r"&&|\|\||[;|&=]|[\r\n]+"
_REDIRECTION = r"[\d*]?>>?(?:&\d)?"
# `$name =`, a key of a hash table, or `$name in` of a loop: a pipeline follows each.
_ASSIGNMENT = r"(?i)(?:\[[\w.\[\]]+\]\s*)?(?P<target>\$\{?[\w:]+\}?(?:[.\[][^\s=]*)?|\w+|'[^']*'|\"\w*\")"
_ASSIGNMENT += r"(?:[ \t]*(?P<operator>[-+*/%?]*=)|(?<!['\"])[ \t]+in(?=\s))\s*"
_PIPELINE_KEYWORD = r"(?i)(?:return|throw|exit)(?=[\s(])"
_BLOCK_KEYWORD = r"(?i)(?:if|else|elseif|for|foreach|while|until|do|switch|try|catch|finally|function|param)(?![\w.-])"
_EXPRESSION_START = rf"[$(!{_SINGLE_QUOTES}{_DOUBLE_QUOTES}]|@[('\"]|-|\d+(?![\w.])"
_VARIABLE = r"\$(?:\{([^}]*)\}|((?:\w+:)?\w+|[?$^]))"
_LITERAL = rf"(?:[^\s;|&(){{}}<>,`${_SINGLE_QUOTES}{_DOUBLE_QUOTES}]|,(?=[\w%.]))+|\$"
_STRING = r"""(?:'[^']*'|"[^"$`]*")"""
_STRING_LIST = rf"@?\((?=\s*{_STRING}(?:\s*,\s*{_STRING})*\s*\))"
_FILE_METHOD = rf"(?i)(?:\[\w+\])?\[(?:System\.)?IO\.(File|Directory)\]::((?:{'|'.join(FILE_METHODS)})\w*)\("
_OBJECT_METHOD = rf"(?i)\.({'|'.join(OBJECT_METHODS)})\("
_PATH_PROPERTY = r"(?i)\.(?:Path|ProviderPath|FullName)(?![\w.(\[])"
_SUBEXPRESSION_START = '"$( '

_CMD_TOKEN = r'(?s)"[^"]*"?|\^.|&&|>&|%\w+%|.'
_CMD_PREFIX = r"(?i)(^|[;|&])[\s@]*(?:(?:call|else|do|if\s+(?:/i\s+)?(?:not\s+)?(?:(?:exist|defined|errorlevel)\s+)?"
_CMD_PREFIX += r'(?:"[^"]*"|[^\s"])+)\s+@?)*'


def translate_script(text: str, shell: str = "powershell") -> str:
    """A script that cannot be parsed stays as it is, after a command that may be any command."""
    try:
        return _Parser(_convert_cmd_script(text) if shell == "cmd" else text).parse_statements()
    except (ValueError, RecursionError):
        return f"{UNKNOWN_WORD.source}\n{text}"


def _convert_cmd_script(text: str) -> str:
    """Return the same commands in the syntax of PowerShell, whose aliases include most built-in commands of cmd.exe."""

    def convert_token(match: re.Match[str]) -> str:
        token = match[0]
        if token[0] == "^":
            return token[1:] if token[1:].isalnum() else "`" + token[1:]
        escaped = re.sub(r"[`$]" if token[0] == '"' else r"[`$'#{}]", r"`\g<0>", token)
        replacements = {"&": ";", "(": ";", ")": ";", "\n": ";", ";": " ", "<": " "}
        return replacements.get(token) or re.sub(r"%(\w+)%", r"${env:\1}", escaped)

    script = re.sub(_CMD_PREFIX, r"\1", re.sub(_CMD_TOKEN, convert_token, text))
    return re.sub(r'(^|[;|&])(?=["$])', r"\1 & ", script)  # cmd.exe needs no call operator.


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._offset = 0
        self._output_words: list[Word] = []  # Those of the last statement.
        self._paths: dict[str, list[Word]] = {}  # What each variable or subexpression lists, by its POSIX source.

    def _match(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern).match(self._text, self._offset)

    def _consume(self, pattern: str) -> re.Match[str] | None:
        if match := self._match(pattern):
            self._offset = match.end()
        return match

    def parse_statements(self, terminator: str = r"\Z") -> str:
        script, separator, piped_words, is_piped = "", "", list[Word](), False
        while self._consume(_BLANKS) and not self._consume(terminator):
            start = self._offset
            if self._consume(r"(?:[&.]\s*|@)?\{"):
                assignment = f"_={(*piped_words, UNKNOWN_WORD)[0].source}; " * is_piped  # PowerShell's `$_`
                statement = "{ " + assignment + (self.parse_statements(r"\}") or ":") + "; }"
            else:
                is_piped = separator == " | "
                statement, piped_words = self._parse_statement(piped_words if is_piped else [])
            if statement:
                script, separator = script + separator + statement, "; "
            self._consume(_BLANKS)
            if (match := self._consume(_SEPARATOR)) and script and (statement or match[0] == "|"):
                separator = "; " if match[0] in "&;=" else f" {match[0]} " if match[0].strip() else "\n"
            if self._offset == start:
                raise ValueError(f"unexpected text at offset {start}")
        self._output_words = piped_words
        return script

    def _parse_statement(self, piped_words: list[Word]) -> tuple[str, list[Word]]:
        """Return the statement, and the words that it may send down a pipeline as paths."""
        self._consume(_PIPELINE_KEYWORD)
        self._consume(_BLANKS)
        if self._match(r"(?i)[$\['\"]|\w+[ \t]*=") and (assignment := self._consume(_ASSIGNMENT)):
            statement, values = self._parse_statement([])
            variable = re.match(_VARIABLE, assignment["target"])
            name = _convert_variable(variable) if variable else "_"
            self._paths[f'"${name}"'] = values
            if not assignment["operator"] and _is_echo(statement, values):
                return f"for {name} in {statement.removeprefix('echo ')}; do :; done", []
            is_literal = assignment["operator"] == "=" and len(values) == 1 and _is_echo(statement, values)
            return f"{name}={values[0].source}" if is_literal else f'{name}="$({statement})"', []
        is_call = self._consume(r"&(?!&)|\.(?=[\s'\"$(])")
        is_expression = not is_call and (self._consume(_BLOCK_KEYWORD) or self._match(_EXPRESSION_START))
        is_expression = is_expression or self._match(_FILE_METHOD)
        # In an expression, `=` ends the target of an assignment such as `$first, $rest = git log`.
        has_target = is_expression or (not is_call and self._match(r"\["))
        words, redirections = self._parse_words(_LITERAL.replace("[^", "[^=") if has_target else _LITERAL)
        if not words:
            return redirections.lstrip(), []
        words = [Word("echo"), *words] if is_expression else words
        if inline_script := find_inline_script(words):
            text, shell = inline_script
            command, paths = "{ " + (translate_script(text, shell) or ":") + "; }", list[Word]()
        else:
            command, paths = format_command(words, piped_words)
        return _keep_subexpressions(command, words) + redirections, paths

    def _parse_words(self, literal_pattern: str, *, is_multiline: bool = False) -> tuple[list[Word], str]:
        words, redirections, open_list_count = list[Word](), "", 0
        while blanks := self._consume(_BLANKS):
            if self._consume(_STRING_LIST):  # The strings are arguments, as those of a .NET method are.
                open_list_count += 1
            elif open_list_count and self._consume(r"\s*\)"):
                open_list_count -= 1
            elif (open_list_count or is_multiline) and self._consume(r"\s+"):
                continue
            elif match := self._consume(_REDIRECTION):
                self._consume(_BLANKS)
                target = Word("", "") if "&" in match[0] else convert_path(self._parse_word(_LITERAL) or UNKNOWN_WORD)
                redirections += f" {match[0].replace('*', '&')}{target.source}"
            elif word := self._parse_word(literal_pattern):
                words.append(ListItem(word.text, word.source) if "," in blanks[0] else word)
            else:
                break
        return words, redirections

    def _parse_word(self, literal_pattern: str) -> Word | None:
        if self._consume(r"@\w+"):  # Splatting
            return UNKNOWN_WORD
        if word := self._parse_string():
            return word  # Unlike in a POSIX shell, the next word may follow without a blank.
        parts: list[Word] = []
        while not self._match(r"@\{") and not self._match(_STRING_LIST):
            if self._consume(r"@?\("):
                parts.append(self._parse_subexpression())
            elif method := self._consume(_FILE_METHOD):
                arguments = self._parse_arguments()
                parts.append(_embed_command(convert_file_method(method[1], method[2], arguments), arguments))
            elif parts and (method := self._consume(_OBJECT_METHOD)):
                paths, arguments = self._paths.get(parts[-1].source) or parts[-1:], self._parse_arguments()
                parts = [_embed_command(convert_object_method(method[1], paths, arguments), parts + arguments)]
            elif part := self._parse_string() or self._parse_expansion():
                parts.append(part)
            elif parts and self._consume(_PATH_PROPERTY):
                continue  # It is the same path, as text.
            elif match := self._consume(literal_pattern):
                parts.append(Word(match[0].replace("\\", "/"), is_pattern=True))
            else:
                break
        return Word.join_parts(parts) if parts else None

    def _parse_subexpression(self) -> Word:
        """One that only computes a word, such as `(Join-Path $PWD a)`, becomes that word."""
        script = self.parse_statements(r"\)")
        has_member = self._match(r"\.\w|\[") and not self._match(_PATH_PROPERTY)
        if script == "pwd" and not has_member:
            return Word(None, '"$PWD"')
        if len(self._output_words) == 1 and _is_echo(script, self._output_words) and not has_member:
            return self._output_words[0]
        source = f'{_SUBEXPRESSION_START}{script})"'
        self._paths[source] = self._output_words
        return Word(None, source)

    def _parse_arguments(self) -> list[Word]:
        arguments, _ = self._parse_words(_LITERAL, is_multiline=True)
        if not self._consume(r"\)"):
            raise ValueError("the arguments of a method are not terminated")
        return arguments

    def _parse_expansion(self) -> Word | None:
        if self._consume(r"\$\("):
            return self._parse_subexpression()
        if match := self._consume(_VARIABLE):
            name = _convert_variable(match)
            return Word("/dev/null") if name == "null" else Word(None, f'"${name}"')
        if match := self._consume(r"(?s)`u\{([0-9a-fA-F]{1,5})\}|`(?![\r\n])(.)"):
            return Word(chr(int(match[1], 16)) if match[1] else _ESCAPES.get(match[2], match[2]))
        return None

    def _parse_string(self) -> Word | None:
        if match := self._consume(rf"(?s)@[{_SINGLE_QUOTES}][ \t]*\r?\n(?:(.*?)\r?\n)??[{_SINGLE_QUOTES}]@"):
            return Word(match[1] or "")
        if self._consume(rf"@[{_DOUBLE_QUOTES}][ \t]*(?=\r?\n)"):
            return self._parse_expandable_text(rf"\r?\n[{_DOUBLE_QUOTES}]@", r"(?s)([^`$\r\n]+|.)")
        quote = f"[{_SINGLE_QUOTES}]"
        if match := self._consume(f"'([^{_SINGLE_QUOTES}]*)'(?!{quote})"):
            return Word(match[1], match[0])
        if match := self._consume(f"{quote}([^{_SINGLE_QUOTES}]*(?:{quote}{quote}[^{_SINGLE_QUOTES}]*)*){quote}"):
            return Word(re.sub(f"{quote}({quote})", r"\1", match[1]))
        quote = f"[{_DOUBLE_QUOTES}]"
        if match := self._consume(rf'"([^{_DOUBLE_QUOTES}$`\\]*)"(?!{quote})'):
            return Word(match[1], match[0])
        if self._consume(quote):
            return self._parse_expandable_text(f"{quote}(?!{quote})", rf"(?s){quote}?([^{_DOUBLE_QUOTES}`$]+|.)")
        return None

    def _parse_expandable_text(self, terminator: str, literal_pattern: str) -> Word:
        parts = []
        while not self._consume(terminator):
            if part := self._parse_expansion():
                parts.append(part)
            elif match := self._consume(literal_pattern):
                parts.append(Word(match[1]))
            else:
                raise ValueError("a string is not terminated")
        return Word.join_parts(parts)


def _is_echo(statement: str, words: list[Word]) -> bool:
    return bool(words) and statement == " ".join(["echo", *(word.source for word in words)])


def _embed_command(words: list[Word], evaluated_words: list[Word]) -> Word:
    """Return a word that runs the cmdlet call `words`, in place of a method call that has `evaluated_words`."""
    command, _ = format_command(words, [])
    return Word(None, f'{_SUBEXPRESSION_START}{_keep_subexpressions(command, evaluated_words)})"')


def _keep_subexpressions(command: str, words: list[Word]) -> str:
    """PowerShell also runs the subexpression in an argument that `command` omits."""
    sources = (word for word in words if word.text is None and _SUBEXPRESSION_START in word.source)
    omitted = [
        word.source for word in sources if word.source not in command and convert_path(word).source not in command
    ]
    return f"echo {' '.join(omitted)}; {command}" if omitted else command


def _convert_variable(match: re.Match[str]) -> str:
    """Names are case-insensitive. Those of environment variables become uppercase, and the others lowercase."""
    scope, _, name = (match[1] or match[2] or "_").lower().rpartition(":")
    name = re.sub(r"(?a)\W", "_", name)
    if scope == "env" or name in ("home", "pwd"):
        return {"userprofile": "HOME", "cd": "PWD"}.get(name, name.upper())
    return name
