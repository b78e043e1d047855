"""Parses POSIX shell and bash scripts into simple commands, with source offsets. It runs nothing and never raises.

This module imports no sibling, because the built-in plugin ships an identical copy. Edit
src/portkit/bridge/shell_parser.py and copy it to canonical/scripts/crew/; a test fails if the two differ.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

MAX_NESTING_DEPTH = 48
NESTING_ERROR = f"it is nested too deeply (more than {MAX_NESTING_DEPTH} levels)"

UNQUOTED = "unquoted"
SINGLE_QUOTED = "single-quoted"
DOUBLE_QUOTED = "double-quoted"
ANSI_C_QUOTED = "ansi-c-quoted"
HERE_DOCUMENT = "here-document"
LITERAL_HERE_DOCUMENT = "literal-here-document"
COMMENT = "comment"

_MAX_BACKTRACK_COUNT = 16
_METACHARACTERS = " \t\n;&|()<>"
_REDIRECTION_OPERATORS = ("<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">|", ">&", ">", "&>>", "&>")
_CASE_TERMINATORS = (";;&", ";;", ";&")
_PREFIX_KEYWORDS = ("!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done")
_ANSI_C_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}

# Common syntax is scanned without regular expressions: importing `re` takes longer than all the rest of a hooked call.
_LITERAL_TERMINATORS = _METACHARACTERS + "'\"\\$`=}"
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
_SPECIAL_PARAMETERS = "0123456789@*#?$!-"


class Expansion:
    """A part of a word whose value is known only at run time. `variable` is the variable that it stands for, if any."""

    def __init__(self, source: str, start: int, end: int, variable: str | None, quoting: str) -> None:
        self.source = source
        self.start = start
        self.end = end
        self.variable = variable
        self.quoting = quoting


class Word:
    """`parts` are expansions and literal text after quote removal. `unquoted_text` is the text outside all quotes."""

    def __init__(self) -> None:
        self.parts: list[str | Expansion] = []
        self.unquoted_text = ""
        self.source = ""

    @property
    def text(self) -> str:
        """The word after quote removal, with each expansion as written."""
        return self.expand_parts(lambda expansion: expansion.source)

    @property
    def expansions(self) -> list[Expansion]:
        return [part for part in self.parts if isinstance(part, Expansion)]

    @property
    def has_wildcard(self) -> bool:
        return any(char in self.unquoted_text for char in "*?") or ("[" in self.unquoted_text and "]" in self.text)

    @property
    def has_braces(self) -> bool:
        """Whether bash may apply brace expansion."""
        return "{" in self.unquoted_text and ("," in self.unquoted_text or ".." in self.unquoted_text)

    def expand_parts(self, get_value: Callable[[Expansion], str]) -> str:
        return "".join(part if isinstance(part, str) else get_value(part) for part in self.parts)


class Command:
    """A simple command. It has no `words` if it only assigns, redirects or holds `subshells`, which run before it.

    `redirections` pair an operator, such as `2>`, with its target. `stdin` is a here-document or a here-string, and
    `pipe_source` is the previous command of the pipeline. The header of a `for` loop has only `loop_words`, its list.
    """

    def __init__(self, pipe_source: Command | None = None) -> None:
        self.assignments: list[Word] = []
        self.words: list[Word] = []
        self.redirections: list[tuple[str, Word]] = []
        self.subshells: list[list[Command]] = []
        self.loop_words: list[Word] = []
        self.stdin: Word | None = None
        self.pipe_source = pipe_source

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]


class Script:
    """`commands` are those of the top-level shell, from every branch, loop and function body.

    `syntax` has each of these that occurs: a keyword, `(`, `&` (a background job) and `#` (a comment).
    With an `error`, any command may be missing from the result. With `is_portable` false, the result holds for bash,
    but a POSIX shell may run other commands.
    """

    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.expansions: list[Expansion] = []
        self.syntax: set[str] = set()
        self.quoted_ranges: list[tuple[int, int, str]] = []
        self.error: str | None = None
        self.is_portable = True
        self.backtrack_count = 0

    @property
    def is_certain(self) -> bool:
        return self.is_portable and self.error is None

    def list_commands(self) -> list[Command]:
        """Return every command, including those of subshells and substitutions, in execution order."""
        return list(_walk_commands(self.commands))

    def get_quoting(self, offset: int) -> str:
        """Return the innermost quoting context of the character at `offset`, such as `SINGLE_QUOTED`."""
        enclosing = (quoting for start, end, quoting in self.quoted_ranges if start <= offset < end)
        return next(enclosing, UNQUOTED)  # A range is recorded when it ends, so inner ranges come first.


def parse_script(text: str) -> Script:
    script = Script()
    try:
        _Parser(script, text, range(len(text) + 1), 0).parse_commands(script.commands)
    except RecursionError:
        script.error = NESTING_ERROR
    return script


def _walk_commands(commands: list[Command]) -> Iterator[Command]:
    for command in commands:
        for subshell in command.subshells:
            yield from _walk_commands(subshell)
        yield command


def _is_assignment(source: str) -> bool:
    rest = source.lstrip(_NAME_CHARACTERS)
    if rest == source or source[0].isdigit():
        return False
    return ("]=" in rest or "]+=" in rest) if rest.startswith("[") else rest.startswith(("=", "+="))


class _Parser:
    """`offsets` maps each index of `text` to an offset in the script; they differ in backquotes and here-documents."""

    def __init__(self, script: Script, text: str, offsets: Sequence[int], depth: int) -> None:
        self._script = script
        self._text = text
        self._offsets = offsets
        self._depth = depth
        self._index = 0
        self._pending_documents: list[tuple[Command, Word, bool]] = []
        self._in_substitution = False
        self._may_be_expression = False

    # Commands

    def parse_commands(self, commands: list[Command], terminators: tuple[str, ...] = ()) -> str:
        """Append to `commands` up to one of `terminators`, and return that, or "" at the end of the text."""
        self._change_depth(1)
        command = Command()
        commands.append(command)
        terminator = ""
        while (char := self._skip_blanks()) and not (terminator := self._accept_terminator(terminators)):
            if char == "\n":
                self._parse_newline()
                command = Command(None if command.words or command.subshells else command.pipe_source)
            elif self._parse_redirection(command):
                continue
            elif char in ";&|)":
                operator = self._accept("&&", "||", "|&", char)
                if operator == "&":
                    self._script.syntax.add("&")
                elif operator == ")":
                    self._record_error("`)` closes nothing")
                command = Command(command if operator in ("|", "|&") else None)
            elif char == "(":
                self._parse_parentheses(command)
                command = Command()
            elif (keyword := self._parse_command_word(command, commands)) == "esac" and ";;" in terminators:
                terminator = keyword
                break
            elif keyword:
                command = Command(command.pipe_source)
            else:
                continue
            commands.append(command)
        if not terminator and (terminators or self._pending_documents):
            self._record_error("a subshell, substitution, `case` or here-document is not closed")
        self._change_depth(-1)
        return terminator

    def _accept_terminator(self, terminators: tuple[str, ...]) -> str:
        return self._accept(*terminators) if self._text[self._index] in ";)" else ""

    def _parse_command_word(self, command: Command, commands: list[Command]) -> str:
        """Add the next word to `command`. If it is a keyword, parse what belongs to it instead, and return it."""
        word = self._parse_word(command)
        source = word.source
        if source.isdigit() and source.isascii() and self._peek() in ("<", ">"):
            self._script.is_portable &= len(source) == 1
            self._parse_redirection(command, source)
            return ""
        if not command.words and "=" in source and _is_assignment(source):
            command.assignments.append(word)
            return ""
        # In bash a compound command may follow `time`, `time -p`, `coproc` and `coproc NAME`.
        prefix = [each.source for each in command.words[:3]]
        follows_prefix = prefix in (["time"], ["time", "-p"]) or (prefix[:1] == ["coproc"] and len(prefix) < 3)
        if (prefix and not follows_prefix) or command.assignments or command.redirections:
            source = ""
        if source == "case":
            self._parse_case(command, commands)
        elif source in ("for", "select"):
            self._parse_loop_header(command)
        elif source == "function":
            self._skip_blanks()
            self._parse_word(command)
        elif source not in (*_PREFIX_KEYWORDS, "esac"):
            command.words.append(word)
            return ""
        self._script.syntax.add(source)
        return source

    def _parse_loop_header(self, command: Command) -> None:
        self._skip_blanks()
        self._parse_word(command)
        self._skip_newlines()
        if self._accept_keyword("in"):
            while self._skip_blanks() and (word := self._parse_word(command)).source:
                command.loop_words.append(word)

    def _parse_case(self, command: Command, commands: list[Command]) -> None:
        self._skip_blanks()
        self._parse_word(command)
        self._skip_newlines()
        if not self._accept_keyword("in"):
            self._record_error("`case` has no `in`")
            return
        while self._skip_newlines():
            if self._accept_keyword("esac"):
                return
            self._accept("(")
            while self._skip_blanks() and (self._accept("|") or self._parse_word(command).source):
                pass
            if not self._accept(")"):
                self._record_error("a `case` pattern does not end with `)`")
                return
            if self.parse_commands(commands, _CASE_TERMINATORS) == "esac":
                return
        self._record_error("`case` has no `esac`")

    def _parse_parentheses(self, command: Command) -> None:
        self._script.syntax.add("(")
        self._index += 1
        if self._parse_arithmetic(command):
            self._script.is_portable = False  # A POSIX shell reads `((x))` as two subshells.
            return
        # After a word, bash may read an extended glob or a regular expression. Commands are the cautious reading.
        self._parse_subshell(command, may_be_expression=bool(command.words))

    def _parse_subshell(self, command: Command, *, may_be_expression: bool = False) -> None:
        outer, self._may_be_expression = self._may_be_expression, self._may_be_expression or may_be_expression
        command.subshells.append([])
        self.parse_commands(command.subshells[-1], (")",))
        self._may_be_expression = outer

    # Redirections and here-documents

    def _parse_redirection(self, command: Command, descriptor: str = "") -> bool:
        if self._peek() not in ("<", ">", "&") or self._is_at("<(", ">("):
            return False
        if not (operator := self._accept(*_REDIRECTION_OPERATORS)):
            return False
        self._skip_blanks()
        target = self._parse_word(command)
        command.redirections.append((descriptor + operator, target))
        if not target.source:
            self._record_error(f"`{operator}` has no target")
        elif operator == "<<<":
            command.stdin = target
        elif operator.startswith("<<"):
            self._pending_documents.append((command, target, operator == "<<-"))
            if self._may_be_expression or any(char in each.source for each in target.expansions for char in "({`'"):
                self._record_error("shells differ on where the here-document ends")
        elif operator[0] == "&" and self._skip_blanks() not in "\n;&|)":
            self._script.is_portable = False  # A POSIX shell reads `a &>file b` as `a & >file b`.
        return True

    def _parse_newline(self) -> None:
        self._index += 1
        pending, self._pending_documents = self._pending_documents, []
        for command, delimiter, strips_tabs in pending:
            is_literal = any(char in delimiter.source for char in "'\"\\")
            start = self._index
            end = self._skip_document(delimiter.text, strips_tabs=strips_tabs, joins_lines=not is_literal)
            command.stdin = Word()
            if is_literal:
                command.stdin.parts.append(self._text[start:end])
            else:
                self._create_parser(start, end, "").parse_quoted_text(command, command.stdin, HERE_DOCUMENT)
                # Only bash removes line continuations and leading tabs before it parses the substitutions.
                body = self._text[start:end]
                if ("$(" in body or "`" in body) and "\\\n" in body:
                    self._script.is_portable = False
                if ("$(" in body or "`" in body) and strips_tabs and "<<" in body:
                    self._record_error("shells differ on a here-document inside a `<<-` document")
            self._record_range(start, end, LITERAL_HERE_DOCUMENT if is_literal else HERE_DOCUMENT)

    def _skip_document(self, delimiter: str, *, strips_tabs: bool, joins_lines: bool) -> int:
        """Move past the line with `delimiter`, and return the index at which the document ends."""
        while self._index < len(self._text):
            start = self._index
            source = self._consume_escaped_until("\n") if joins_lines else self._consume_until("\n")
            line = source.replace("\\\n", "")
            line = line.lstrip("\t") if strips_tabs else line
            self._index = min(self._index + 1, len(self._text))
            if line == delimiter:
                self._script.is_portable &= "\n" not in source
                return start
            if self._in_substitution and line.startswith(delimiter) and ")" in line[len(delimiter) :]:
                self._script.is_portable = False  # Only bash ends the document at `EOF)`.
                self._index = start + max(source.find(delimiter), 0) + len(delimiter)
                return start
        self._record_error(f"no line `{delimiter[:40]}` ends the here-document")
        return self._index

    # Words

    def _parse_word(self, command: Command) -> Word:
        word, start, literals = Word(), self._index, []
        while char := self._peek():
            index = self._index
            if char in "<>" and self._accept("<(", ">("):
                self._parse_substitution(command)
                self._add_expansion(word, index, None, UNQUOTED)
            elif char in _METACHARACTERS:
                break
            elif char == "~" and word.parts[-1:] in ([], ["="]) and (prefix := self._consume_tilde_prefix()):
                word.parts.append(Expansion(prefix, self._offsets[index], self._offsets[self._index], "HOME", UNQUOTED))
            elif not self._parse_quotes(command, word) and not self._parse_special(command, word, UNQUOTED):
                literals.append(self._consume_literal())
                word.parts.append(literals[-1])
        word.source = self._text[start : self._index].replace("\\\n", "")
        word.unquoted_text = "".join(literals)
        return word

    def _parse_quotes(self, command: Command, word: Word) -> bool:
        start = self._index
        opening = self._accept("'", '"', "$'", '$"') if self._text[start] in "'\"$" else ""
        content_start = self._index
        if not opening:
            return False
        if opening[0] == "$":
            self._script.is_portable = False  # Older POSIX shells have neither `$'` nor `$"`.
        if opening[-1] == '"':
            quoting = DOUBLE_QUOTED
            word.parts.append("")
            self.parse_quoted_text(command, word, quoting)
        elif opening == "'":
            quoting = SINGLE_QUOTED
            word.parts.append(self._consume_until("'"))
        else:
            quoting = ANSI_C_QUOTED
            self._parse_ansi_c_text(word, start)
        self._record_range(content_start, self._index, quoting)
        if not self._accept(opening[-1]):
            self._record_error(f"the quote {opening} is not closed")
        return True

    def _parse_ansi_c_text(self, word: Word, start: int) -> None:
        import re

        pieces = re.split(r"(?s)\\(.)", self._consume_escaped_until("'"))
        escapes = pieces[1::2]
        if all(escape in _ANSI_C_ESCAPES for escape in escapes):
            pieces[1::2] = [_ANSI_C_ESCAPES[escape] for escape in escapes]
            word.parts.append("".join(pieces))
        else:
            self._add_expansion(word, start, None, ANSI_C_QUOTED)

    def parse_quoted_text(self, command: Command, word: Word, quoting: str) -> None:
        """Parse the inside of double quotes or of a here-document, where only `$`, backquote and backslash count."""
        while (char := self._peek()) and not (char == '"' and quoting == DOUBLE_QUOTED):
            if not self._parse_special(command, word, quoting):
                word.parts.append(self._consume_literal('"\\$`'))

    def _parse_special(self, command: Command, word: Word, quoting: str) -> bool:
        """Parse an escape or an expansion, if one starts here."""
        start, char = self._index, self._text[self._index]
        if char == "\\":
            escaped = self._text[start + 1 : start + 2]
            self._index += 1 + len(escaped)
            is_escape = quoting == UNQUOTED or escaped in ('$`\\"' if quoting == DOUBLE_QUOTED else "$`\\")
            word.parts.append(escaped if is_escape and escaped else char + escaped)
            return True
        if char not in "$`":
            return False
        self._index += 1
        variable = None
        if char == "`":
            self._parse_backquotes(command, quoting)
        elif self._accept("("):
            if not self._parse_arithmetic(command):
                self._parse_substitution(command)
                variable = "PWD" if self._text[start : self._index] == "$(pwd)" else None
        elif self._accept("{"):
            variable = self._parse_parameter(command, quoting)
        elif self._accept("["):
            self._record_error("`$[` is obsolete arithmetic syntax")
        elif not (variable := self._consume_name().replace("\\\n", "")):
            word.parts.append("$")
            return True
        self._add_expansion(word, start, variable, quoting)
        return True

    # Expansions

    def _parse_substitution(self, command: Command) -> None:
        outer = self._pending_documents, self._in_substitution
        self._pending_documents, self._in_substitution = [], True
        start = self._index
        self._parse_subshell(command)
        self._record_range(start, self._index, UNQUOTED)
        if self._pending_documents:
            self._record_error("a here-document starts in a substitution and ends outside it")
        self._pending_documents, self._in_substitution = outer

    def _parse_backquotes(self, command: Command, quoting: str) -> None:
        start = self._index
        source = self._consume_escaped_until("`")
        escapable = '$`\\"' if quoting == DOUBLE_QUOTED else "$`\\"
        self._script.is_portable &= quoting != HERE_DOCUMENT or '\\"' not in source
        command.subshells.append([])
        self._create_parser(start, self._index, escapable).parse_commands(command.subshells[-1])
        self._record_range(start, self._index, UNQUOTED)
        if not self._accept("`"):
            self._record_error("a backquote is not closed")

    def _parse_arithmetic(self, command: Command) -> bool:
        """Parse the rest of `((...))` after its first parenthesis. Backtrack if it is a subshell, as in `((a); b)`."""
        script, start, error = self._script, self._index, self._script.error
        if not self._accept("("):
            return False
        lists: list[list[Any]] = [command.subshells, script.expansions, script.quoted_ranges]
        lengths = [len(each) for each in lists]
        self._change_depth(1)
        operand, open_count = Word(), 0
        while (char := self._peek()) and (char != ")" or open_count):
            if char in "'\"\\":
                script.is_portable = False
            if char == "'":
                self._record_error("shells differ on single quotes inside `((...))`")
            if not self._parse_quotes(command, operand) and not self._parse_special(command, operand, DOUBLE_QUOTED):
                open_count += {"(": 1, ")": -1}.get(self._consume_literal(), 0)
        self._change_depth(-1)
        if self._accept("))"):
            return True
        script.backtrack_count += 1
        if not char or script.backtrack_count > _MAX_BACKTRACK_COUNT:
            self._record_error("`((` is not closed by `))`")
            return True
        for each, length in zip(lists, lengths):
            del each[length:]
        self._index, script.error = start, error
        script.is_portable = False  # A POSIX shell reads `$((` as arithmetic.
        return False

    def _parse_parameter(self, command: Command, quoting: str) -> str | None:
        """Parse the rest of `${...}`. Return the variable's name if the expansion has its value whenever it is set."""
        self._change_depth(1)
        name, operand, start = self._consume_name(), Word(), self._index
        if not name:
            self._record_error("`${` is not followed by a parameter name")
        while (char := self._peek()) and char != "}":
            if (char == "'" and quoting != UNQUOTED) or (char in "<>" and self._is_at("<(", ">(")):
                self._record_error("shells differ on single quotes and process substitution inside `${...}`")
            is_quote = (char == '"' or quoting == UNQUOTED) and self._parse_quotes(command, operand)
            if not is_quote and not self._parse_special(command, operand, quoting):
                self._consume_literal()
        source = self._text[start : self._index]
        if quoting != UNQUOTED and '"' in source and "$\\" in source:
            self._record_error("bash removes a backslash after `$` in nested double quotes")
        operator = source.removeprefix(":")[:1]
        if not self._accept("}"):
            self._record_error("`${` is not closed")
        self._change_depth(-1)
        return name if operator in ("", "-", "?", "=") and not operand.expansions else None

    def _add_expansion(self, word: Word, start: int, variable: str | None, quoting: str) -> None:
        source = self._text[start : self._index]
        expansion = Expansion(source, self._offsets[start], self._offsets[self._index], variable, quoting)
        word.parts.append(expansion)
        self._script.expansions.append(expansion)

    # Scanning

    def _peek(self) -> str:
        """Skip line continuations, and return the next character, or "" at the end of the text."""
        while self._text.startswith("\\\n", self._index):
            self._index += 2
        return self._text[self._index : self._index + 1]

    def _accept(self, *tokens: str) -> str:
        """Consume and return the first of `tokens` that comes next. A line continuation may split a token."""
        first = self._peek()
        start = self._index
        for token in tokens:
            if token[0] == first:
                for char in token:
                    if self._peek() != char:
                        break
                    self._index += 1
                else:
                    return token
                self._index = start
        return ""

    def _is_at(self, *tokens: str) -> bool:
        start = self._index
        token = self._accept(*tokens)
        self._index = start
        return bool(token)

    def _accept_keyword(self, keyword: str) -> bool:
        start = self._index
        if self._accept(keyword) and self._peek() in _METACHARACTERS:
            return True
        self._index = start
        return False

    def _consume_to(self, end: int) -> str:
        start, self._index = self._index, min(end, len(self._text))
        return self._text[start:end]

    def _consume_while(self, characters: str) -> str:
        """Line continuations are consumed too."""
        text, end = self._text, self._index
        while end < len(text) and (text[end] in characters or text.startswith("\\\n", end)):
            end += 2 if text[end] == "\\" else 1
        return self._consume_to(end)

    def _consume_until(self, terminators: str) -> str:
        text, end, length = self._text, self._index, len(self._text)
        while end < length and text[end] not in terminators:
            end += 1
        return self._consume_to(end)

    def _consume_escaped_until(self, terminator: str) -> str:
        """A backslash escapes the next character."""
        text, end, length = self._text, self._index, len(self._text)
        while end < length and text[end] != terminator:
            end += 2 if text[end] == "\\" else 1
        return self._consume_to(end)

    def _consume_literal(self, terminators: str = _LITERAL_TERMINATORS) -> str:
        """Consume at least one character."""
        return self._consume_until(terminators) or self._consume_to(self._index + 1)

    def _consume_name(self) -> str:
        char = self._text[self._index : self._index + 1]
        if char in _SPECIAL_PARAMETERS:
            return self._consume_to(self._index + 1)
        return self._consume_while(_NAME_CHARACTERS) if char in _NAME_CHARACTERS else ""

    def _consume_tilde_prefix(self) -> str:
        text, end = self._text, self._index + 1
        while end < len(text) and (text[end].isalnum() or text[end] in "_.+-"):
            end += 1
        return self._consume_to(end) if text[end : end + 1] in _METACHARACTERS + "/" else ""

    def _skip_blanks(self) -> str:
        """Skip blanks and a comment, and return the next character."""
        self._consume_while(" \t")
        start = self._index
        if self._text.startswith("#", start):
            if self._may_be_expression or self._text[start - 1 : start] in ("(", ")", "|"):
                self._record_error("`#` may start a comment or be part of a pattern")
            self._consume_until("\n")
            self._script.syntax.add("#")
            self._record_range(start, self._index, COMMENT)
        return self._peek()

    def _skip_newlines(self) -> str:
        while (char := self._skip_blanks()) == "\n":
            self._parse_newline()
        return char

    def _create_parser(self, start: int, end: int, escapable: str) -> _Parser:
        """Return a parser for a slice without line continuations, in which each of `escapable` is unescaped."""
        import re

        pieces: list[str] = []
        offsets: list[int] = []
        for match in re.compile(r"(?s)\\.?|[^\\]+").finditer(self._text, start, end):
            piece = match[0]
            if piece != "\\\n":
                pieces.append(piece[1] if piece[0] == "\\" and piece[1:] and piece[1] in escapable else piece)
                offsets += self._offsets[match.start() : match.start() + len(pieces[-1])]
        return _Parser(self._script, "".join(pieces), [*offsets, self._offsets[end]], self._depth)

    def _change_depth(self, step: int) -> None:
        self._depth += step
        if self._depth > MAX_NESTING_DEPTH:
            raise RecursionError

    def _record_range(self, start: int, end: int, quoting: str) -> None:
        self._script.quoted_ranges.append((self._offsets[start], self._offsets[end], quoting))

    def _record_error(self, reason: str) -> None:
        self._script.error = self._script.error or reason
