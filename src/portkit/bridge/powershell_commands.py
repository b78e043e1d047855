"""Gives each simple command of a PowerShell script the name and the options of its POSIX counterpart."""

from __future__ import annotations

import re

_CMDLETS = {
    "cat": "get-content gc cat type",
    "cd": "set-location sl cd chdir push-location pushd",
    "cp": "copy-item cpi cp copy",
    "curl": "invoke-webrequest iwr invoke-restmethod irm",
    "echo": "write-output write-host write echo",
    "grep": "select-string sls",
    "kill": "stop-process spps",
    "ls": "get-childitem gci ls dir get-item gi",
    "mkdir": "md",
    "mv": "move-item mi mv move rename-item rni ren",
    "popd": "pop-location",
    "pwd": "get-location gl",
    "rm": "remove-item ri rm rmdir rd del erase",
    "tee": "tee-object tee",
    "touch": "new-item ni",
    ">": "set-content sc out-file clear-content clc",
    ">>": "add-content ac",
}
_PROGRAMS = {name: program for program, names in _CMDLETS.items() for name in names.split()}

# A parameter may be abbreviated. The first one that starts with the given name applies.
_SWITCHES = {"recurse": "r", "force": "f", "append": "a", "raw": "", "nonewline": "", "confirm": "", "passthru": ""}
_PATH_PARAMETERS = ("path", "literalpath", "lp", "pspath", "filepath", "filter", "include", "uri")
_FIRST_PARAMETERS, _LAST_PARAMETERS = ("pattern",), ("destination", "newname", "value", "inputobject")
_OTHER_PARAMETERS = ("erroraction", "ea", "encoding", "itemtype", "type", "exclude", "totalcount", "tail", "depth")
_PARAMETERS = (*_SWITCHES, *_PATH_PARAMETERS, *_FIRST_PARAMETERS, *_LAST_PARAMETERS, *_OTHER_PARAMETERS)
_CMD_SWITCHES = {"/s": "r", "/f": "f", "/q": "f", "/y": "f"}
_PARAMETER = "(?s)[-\u2013\u2014\u2015]([a-zA-Z]+)(?::(.*))?"


class Word:
    """`text` is the value, or None if that is known only at run time. `source` is the word in POSIX syntax."""

    def __init__(self, text: str | None, source: str | None = None, *, is_pattern: bool = False) -> None:
        self.text = text
        is_plain = re.fullmatch(r"[\w@%+=:,./*?~^-]+" if is_pattern else r"[\w@%+=:,./-]+", text or "")
        quoted = "'" + (text or "").replace("'", "'\\''") + "'"
        self.source = source if source is not None else str(text) if is_plain else quoted

    @staticmethod
    def join_parts(parts: list[Word]) -> Word:
        texts = [part.text for part in parts if part.text is not None]
        if len(parts) == 1 or len(texts) < len(parts):
            return Word(parts[0].text if len(parts) == 1 else None, "".join(part.source for part in parts))
        return Word("".join(texts), is_pattern=True)


UNKNOWN_WORD = Word(None, '"$UNKNOWN"')


def find_inline_script(words: list[Word]) -> tuple[str, str] | None:
    """Return the script that the command passes to a shell, and that shell's name."""
    program, texts = _get_program_name(words[0]), [word.text or "$UNKNOWN" for word in words[1:]]
    if program in ("invoke-expression", "iex"):
        texts = [text for text in texts if not re.fullmatch(_PARAMETER, text)]
        script = " ".join(texts)
        return "& $UNKNOWN" if script in ("", "$UNKNOWN") else script, "powershell"
    if program in ("set-alias", "sal", "new-alias", "nal"):  # Any later name may then stand for any command.
        return "& $UNKNOWN", "powershell"
    if program == "cmd":
        script = re.sub(r"(?i)^(?:/[\w:]+\s*)*?/[ck]\s*", "", " ".join(texts))
        return script.replace("$UNKNOWN", "%UNKNOWN%"), "cmd"
    if program in ("start-process", "saps", "start"):
        return "& " + " ".join(_list_started_words(texts)), "powershell"
    return _find_powershell_script(texts) if program in ("powershell", "pwsh") else None


def _list_started_words(texts: list[str]) -> list[str]:
    """Return the program and the arguments of `Start-Process`."""
    words, parameter = list[str](), ""
    for text in texts:
        if re.fullmatch(r"(?i)-(filepath|file|argumentlist|args|workingdirectory|windowstyle|verb|redirect\w+)", text):
            parameter = text.lower()
        elif not re.fullmatch(r"(?i)-(wait|nonewwindow|nnw|passthru)|/(b|wait|min)|", text):
            if parameter.startswith("-f") or not (words or parameter):
                words.insert(0, "$UNKNOWN" if text == "$UNKNOWN" else "'" + text.replace("'", "''") + "'")
            elif parameter[:2] in ("", "-a"):
                words.append(text.replace(",", " "))
            parameter = parameter if parameter.startswith("-a") else ""
    return words


def _find_powershell_script(texts: list[str]) -> tuple[str, str] | None:
    for index, text in enumerate(texts):
        option = text[1:].lower() if text.startswith(("-", "/")) else ""
        if option and "file".startswith(option):
            return None
        if option and ("encodedcommand".startswith(option) or option == "ec") and texts[index + 1 :]:
            from binascii import a2b_base64

            return a2b_base64(texts[index + 1].replace("$", "\x80")).decode("utf-16-le"), "powershell"
        is_value = index > 0 and re.match(r"(?i)-(ex|ep|w|i|o)", texts[index - 1])
        if "command".startswith(option) and (option or not is_value):
            script = " ".join(texts[index + bool(option) :])
            return "& $UNKNOWN" if script in ("-", "$UNKNOWN") else script, "powershell"
    return None if texts[-1:] and "version".startswith(texts[-1][1:].lower()) else ("& $UNKNOWN", "powershell")


def format_command(words: list[Word], piped_words: list[Word]) -> tuple[str, list[Word]]:
    """Return the POSIX command, and the words that it outputs. A cmdlet without a path takes `piped_words`."""
    name = _get_program_name(words[0])
    if name not in _PROGRAMS or _has_program_suffix(words[0]):
        return " ".join(word.source for word in (_normalize_program(words[0]), *words[1:])), []
    program = _PROGRAMS[name]
    if program == "echo":
        return " ".join(["echo", *(word.source for word in words[1:])]), words[1:]
    letters, operands, last_operands = _bind_parameters(words[1:])
    if program.startswith(">"):
        values = [word.source for word in (*operands[1:], *last_operands)]
        operator = ">>" if "a" in letters else program
        return " ".join(["echo", *values, operator, (*operands, UNKNOWN_WORD)[0].source]), []
    operands = operands or (piped_words if program in ("cat", "cp", "mv", "rm") else [])
    options = "".join(letter for letter in "rfa" if letter in letters).replace("r", "R" if program == "ls" else "r")
    sources = [word.source for word in (*operands, *last_operands)]
    return " ".join([program, *[f"-{options}"] * bool(options), *sources]), operands if program == "ls" else []


def _bind_parameters(words: list[Word]) -> tuple[str, list[Word], list[Word]]:
    """Return the letters of the POSIX options, the operands, and those that go after all others."""
    letters, parameter = "", ""
    first_operands, operands, last_operands = list[Word](), list[Word](), list[Word]()
    for word in words:
        match = re.fullmatch(_PARAMETER, word.text or re.sub(r':"\$.*', ":", word.source))
        if name := match and next((each for each in _PARAMETERS if each.startswith(match[1].lower())), ""):
            letters, parameter = letters + _SWITCHES.get(name, ""), "" if name in _SWITCHES else name
            if name in _SWITCHES or (word.text and not match[2]):
                continue
            word = Word(match[2]) if word.text else Word(None, word.source.partition(":")[2])
        if re.fullmatch(r"(?i)(/[sfqy])+", word.text or ""):
            letters += "".join(map(_CMD_SWITCHES.__getitem__, re.findall("/.", str(word.text).lower())))
        elif parameter in _LAST_PARAMETERS:
            last_operands += _split_paths(word)
        elif parameter in _FIRST_PARAMETERS:
            first_operands.append(word)
        elif parameter not in _OTHER_PARAMETERS:
            operands += _split_paths(word)
        parameter = ""
    return letters, first_operands + operands, last_operands


def _split_paths(word: Word) -> list[Word]:
    """A cmdlet expands wildcards even in a quoted path, and a comma separates paths in an unquoted one."""
    if word.text is None:
        return [Word(None, word.source.replace("'\\''", "\0").replace("\\", "/").replace("\0", "'\\''"))]
    texts = word.text.split(",") if word.source == word.text else [word.text]
    return [Word(text.replace("\\", "/"), is_pattern=True) for text in texts]


def _has_program_suffix(word: Word) -> bool:
    return (word.text or "").lower().endswith((".exe", ".cmd", ".bat", ".com"))


def _normalize_program(word: Word) -> Word:
    """Windows ignores the case of a program's name, and its suffix is optional."""
    if word.text is None:
        return word
    directory, slash, name = word.text.replace("\\", "/").rpartition("/")
    name = name[:-4] if _has_program_suffix(word) else name
    return Word(directory + slash + (name if "." in name else name.lower()))


def _get_program_name(word: Word) -> str:
    """A shell may be named by its path, and a cmdlet by its module."""
    name = (_normalize_program(word).text or "").lower()
    return re.sub(r"^microsoft\.powershell\.\w+/|^.*/(?=(cmd|powershell|pwsh)$)", "", name)
