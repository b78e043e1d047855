"""Gives each simple command of a PowerShell script the name and the options of its POSIX counterpart."""

from __future__ import annotations

import re

_PATH_CMDLET = "path"  # It only computes a path, which the translation then echoes.
_CMDLETS = {
    _PATH_CMDLET: "join-path resolve-path rvpa convert-path cvpa",
    "cat": "get-content gc cat type import-csv",
    "cd": "set-location sl cd chdir push-location pushd",
    "cp": "copy-item cpi cp copy xcopy expand-archive compress-archive",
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
    "test": "test-path",
    "touch": "new-item ni",
    ">": "set-content sc out-file clear-content clc export-csv export-clixml",
    ">>": "add-content ac",
}
_PROGRAMS = {name: program for program, names in _CMDLETS.items() for name in names.split()}

# By the start of a method's name: the cmdlet, and the number of arguments that it shares with the method.
FILE_METHODS = {
    "append": ("add-content", 2),
    "copy": ("copy-item", 2),
    "create": ("new-item", 1),
    "delete": ("remove-item", 1),
    "move": ("move-item", 2),
    "read": ("get-content", 1),
    "write": ("set-content", 2),
}
# The methods of a file object or a WebClient. A number is an argument's index, and 0 stands for the object's paths.
OBJECT_METHODS = {
    "appendtext": "add-content 0",
    "copyto": "copy-item 0 1",
    "create": "new-item 0",
    "createtext": "set-content 0",
    "delete": "remove-item 0",
    "downloadfile": "invoke-webrequest 1 -outfile 2",
    "moveto": "move-item 0 1",
    "openwrite": "set-content 0",
    "uploadfile": "invoke-webrequest 1 2 3",
}
_FILTER_CMDLETS = (
    "where-object",
    "where",
    "?",
    "sort-object",
    "sort",
    "select-object",
    "select",
    "foreach-object",
    "%",
)

# A parameter may be abbreviated. The first one that starts with the given name applies.
_SWITCHES = {"recurse": "r", "force": "f", "append": "a", "raw": "", "nonewline": "", "confirm": "", "passthru": ""}
_PARAMETERS_BY_ROLE = {
    "switch": " ".join(_SWITCHES),
    "path": "path literalpath lp pspath filepath filter include uri",
    "pattern": "pattern",
    "last": "destinationpath newname value inputobject",
    "child": "name childpath",
    "output": "outfile",
    "ignored": "erroraction ea encoding itemtype type exclude totalcount tail depth width delimiter context",
}
_PARAMETER_ROLES = {name: role for role, names in _PARAMETERS_BY_ROLE.items() for name in names.split()}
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


class ListItem(Word):
    """A word after a comma, which belongs to the same parameter as the previous word."""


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


def convert_file_method(class_name: str, method: str, arguments: list[Word]) -> list[Word]:
    """Return the cmdlet call that has the effect of a static method of .NET's `File` or `Directory` class."""
    cmdlet, argument_count = next(each for prefix, each in FILE_METHODS.items() if method.lower().startswith(prefix))
    is_recursive = (class_name.lower(), cmdlet) == ("directory", "remove-item") and len(arguments) > 1
    operands = [Word(word.text, word.source) for word in arguments[:argument_count]]  # Each is a separate parameter.
    return [Word(cmdlet), *[Word("-recurse"), Word("-force")] * is_recursive, *operands]


def convert_object_method(method: str, paths: list[Word], arguments: list[Word]) -> list[Word]:
    """Return the cmdlet call that has the effect of one of `OBJECT_METHODS` on an object that stands for `paths`."""
    operands = {"0": paths, **{str(index): [Word(word.text, word.source)] for index, word in enumerate(arguments, 1)}}
    template = OBJECT_METHODS[method.lower()].split()
    if method.lower() == "delete" and arguments:  # Only that of a directory has one: `recursive`.
        template += ["-recurse", "-force"]
    return [word for each in template for word in (operands.get(each, []) if each.isdigit() else [Word(each)])]


def format_command(words: list[Word], piped_words: list[Word]) -> tuple[str, list[Word]]:
    """Return the POSIX command, and the words that it outputs. A cmdlet without a path takes `piped_words`."""
    name = _get_program_name(words[0])
    if name == "robocopy":
        return _format_robocopy(words), []
    if name not in _PROGRAMS or _has_program_suffix(words[0]):
        return _format_words(_normalize_program(words[0]), *words[1:]), piped_words if name in _FILTER_CMDLETS else []
    program = _PROGRAMS[name]
    if program == "echo":
        return _format_words(Word("echo"), *words[1:]), words[1:]
    letters, arguments = _bind_parameters(words[1:])
    if program.startswith(">"):
        return _format_file_write(">>" if "a" in letters else program, arguments), []
    operands = arguments["path"] + arguments["positional"] + arguments["child"]
    if program == _PATH_CMDLET or (program == "touch" and arguments["child"]):
        operands = [Word.join_parts([part for word in operands for part in (Word("/"), word)][1:])]
    if program == _PATH_CMDLET:
        return _format_words(Word("echo"), *operands), operands
    if program == "grep":
        operands = arguments["pattern"] + arguments["positional"] + arguments["path"] + piped_words
        letters += "r" * bool(piped_words)
    elif not operands and program in ("cat", "cp", "mv", "rm"):
        operands = piped_words
    if program in ("cat", "grep"):
        operands = operands + _list_dotfile_globs(operands[program == "grep" :])
    options = "".join(letter for letter in "rfa" if letter in letters).replace("r", "R" if program == "ls" else "r")
    command = _format_words(Word(program), *[Word(f"-{options}")] * bool(options), *operands, *arguments["last"])
    redirections = "".join(f" > {word.source}" for word in arguments["output"])
    return command + redirections, (operands or [Word(".")]) if program == "ls" else []


def _format_words(*words: Word) -> str:
    return " ".join(word.source for word in words)


def _format_robocopy(words: list[Word]) -> str:
    """Its operands are two directories and any file names. The command itself stays, for a rule that names it."""
    command = _format_words(_normalize_program(words[0]), *words[1:])
    options = {index: word.text.lower() for index, word in enumerate(words) if word.text and _is_robocopy_option(word)}
    end = min((index for index, option in options.items() if option in ("/xd", "/xf")), default=len(words))
    operands = [convert_path(words[index]) for index in range(1, end) if index not in options]
    if len(operands) < 2 or "/l" in options.values():  # That option only lists the files.
        return command
    source, destination, *names = operands
    program = Word("cp" if {"/mov", "/move"}.isdisjoint(options.values()) else "mv")
    pairs = [[Word.join_parts([directory, Word("/"), name]) for directory in (source, destination)] for name in names]
    pairs = pairs or [[Word.join_parts([source, Word("/.")]), destination]]
    return "{ " + "; ".join([command, *(_format_words(program, *pair) for pair in pairs)]) + "; }"


def _is_robocopy_option(word: Word) -> bool:
    return bool(re.fullmatch(r"/[\w+-]+(:.*)?", word.text or ""))


def _format_file_write(operator: str, arguments: dict[str, list[Word]]) -> str:
    operands = [word for word in arguments["positional"] if not re.fullmatch(_PARAMETER, word.text or "")]
    paths, values = (arguments["path"], operands) if arguments["path"] else (operands[:1], operands[1:])
    redirections = "".join(f" {operator} {path.source}" for path in paths or [UNKNOWN_WORD])
    return _format_words(Word("echo"), *values, *arguments["last"]) + redirections


def _list_dotfile_globs(paths: list[Word]) -> list[Word]:
    """Unlike that of a POSIX shell, the `*` of PowerShell also matches a leading dot."""
    substitutions = (re.subn(r"(^|/)\*\.?(?=[^/]*\Z)", r"\1.*", path.text or "") for path in paths)
    return [Word(text, is_pattern=True) for text, count in substitutions if count]


def _bind_parameters(words: list[Word]) -> tuple[str, dict[str, list[Word]]]:
    """Return the letters of the POSIX options, and the other arguments by the role of their parameter."""
    letters, role, next_role = "", "positional", "positional"
    arguments: dict[str, list[Word]] = {each: [] for each in ("positional", *_PARAMETERS_BY_ROLE)}
    for word in words:
        role, next_role = role if isinstance(word, ListItem) else next_role, "positional"
        match = re.fullmatch(_PARAMETER, word.text or re.sub(r':"\$.*', ":", word.source))
        if name := match and next((each for each in _PARAMETER_ROLES if each.startswith(match[1].lower())), ""):
            letters, role = letters + _SWITCHES.get(name, ""), _PARAMETER_ROLES[name]
            if word.text and not match[2]:
                next_role = "positional" if role == "switch" else role
                continue
            word = Word(match[2]) if word.text else Word(None, word.source.partition(":")[2])
        if re.fullmatch(r"(?i)(/[a-z])+", word.text or "") and word.source == word.text:
            letters += "".join(_CMD_SWITCHES.get(each, "") for each in re.findall("/.", word.source.lower()))
        else:
            arguments[role] += [word] if role == "pattern" else _split_paths(word)
    return letters, arguments


def _split_paths(word: Word) -> list[Word]:
    """A comma separates paths in an unquoted word."""
    return (
        [convert_path(Word(text)) for text in word.source.split(",")]
        if word.source == word.text
        else [convert_path(word)]
    )


def convert_path(word: Word) -> Word:
    """Use forward slashes. PowerShell expands wildcards even in a quoted path."""
    if word.text is None:
        return Word(None, word.source.replace("'\\''", "\0").replace("\\", "/").replace("\0", "'\\''"))
    return Word(word.text.replace("\\", "/"), is_pattern=True)


def _has_program_suffix(word: Word) -> bool:
    return (word.text or "").lower().endswith((".exe", ".cmd", ".bat", ".com"))


def _normalize_program(word: Word) -> Word:
    """Windows ignores the case of a program's name, and its suffix is optional."""
    if word.text is None:  # Its directory may be a variable.
        pattern = r"(?i)(/[\w-]+)(?:\.(?:exe|cmd|bat|com))?(?='?\Z)"
        return Word(None, re.sub(pattern, lambda match: match[1].lower(), convert_path(word).source))
    directory, slash, name = word.text.replace("\\", "/").rpartition("/")
    name = name[:-4] if _has_program_suffix(word) else name
    return Word(directory + slash + (name if "." in name else name.lower()))


def _get_program_name(word: Word) -> str:
    """A shell may be named by its path, and a cmdlet by its module."""
    name = (_normalize_program(word).text or "").lower()
    return re.sub(r"^microsoft\.powershell\.\w+/|^.*/(?=(cmd|powershell|pwsh)$)", "", name)
