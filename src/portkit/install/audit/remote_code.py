"""Commands that run code which is not in the plugin, and which can change after it was reviewed."""

import posixpath
import re
from collections.abc import Iterator
from copy import replace
from itertools import pairwise

from portkit.bridge.scopes import find_program_indexes
from portkit.bridge.shell_parser import Command, parse_script
from portkit.findings import DiagnosticRule, Severity
from portkit.install.audit.risk import Risk
from portkit.keywords import KeywordSet

DOWNLOAD_AND_EXECUTE = DiagnosticRule(
    "download-and-execute",
    Severity.WARNING,
    "A hook, server, inline command or script runs what it downloads. That code is not in the plugin, so neither a "
    "review nor the lock covers it.",
)
DOWNLOAD_IN_PROMPT = DiagnosticRule(
    "download-in-prompt",
    Severity.NOTE,
    "A prompt contains a command that runs a download. It runs only if the model chooses to, subject to the client's "
    "permissions, and is often an installation example.",
)
UNPINNED_PACKAGE = DiagnosticRule(
    "unpinned-package",
    Severity.WARNING,
    "A hook, server, inline command or shell script runs a package or an image without an exact version, so each "
    "start may run a new release. Outside a server, a plain `npx TOOL` is taken to be the project's own dependency.",
)

_MAX_PIPELINE_LENGTH = 16
_DOWNLOADERS = ("curl", "wget")
_INTERPRETER = r"(?:(?:ba|z|da|k)?sh|python[\d.]*|node|perl|ruby|pwsh|source|\.|eval)"
_URL_RUNNERS = ("deno run", "uv run")
_RUNNERS = frozenset(
    ("npx", "bunx", "pnpx", "uvx", "npm exec", "bun x", "pnpm dlx", "yarn dlx", "pipx run", "uv tool run", "docker run")
)
_PACKAGE_OPTIONS = ("--package", "--from", "--spec")
_VALUE_OPTIONS = re.compile(
    r"-[epvwu]|--(python|with|index(-url)?|registry|env(-file)?|volume|mount|name|network|publish|user|workdir"
    r"|entrypoint|platform|pull|add-host|cap-(add|drop)|label|memory|cpus)"
)
_EXACT_VERSION = r".(?:@v?\d+\.\d+\.\d+[\w.+-]*|===?\d[\w.+!-]*|[@#][0-9a-f]{40}|@sha256:\w+|:v?\d+\.\d+[\w.-]*)$"
_PIPED_DOWNLOAD = (
    r"\b(?:curl|wget|irm|iwr)\b(?>[^\n|]{0,200}?https?://)[^\n|]{1,300}+\|\s*(?:sudo (?:-\w+ )?)?(?:(?:ba|z)?sh|iex)\b"
    r"|sh (?:-c \"?\$|<)\((?:curl|wget) [^\n)]{0,200}?https?://[^\n)]{1,300}+"
)
# In other languages, only a call that visibly runs a download: a guard's pattern or a message is not one.
_EVALUATED_DOWNLOAD = (
    rf"\b(?:exec(?:Sync)?|system|popen|Popen|spawn(?:Sync)?|subprocess\.\w+)\([^\n]{{0,80}}?(?:{_PIPED_DOWNLOAD})"
    r"|(?<![.\w])(?:exec|eval|Function)\([^\n]{0,80}?\b(?:urlopen|requests\.get|httpx\.get|fetch)\("
)
_POWERSHELL_DOWNLOAD = (
    r"(?im)^[^#\n]{0,200}?\b(?:(?:irm|iwr|Invoke-(?:WebRequest|RestMethod))\b[^\n|]{1,300}\|\s*(?:iex|Invoke-Expression)"
    r"\b|(?:iex|Invoke-Expression)\b[^\n]{0,80}?\b(?:DownloadString|irm|iwr|Invoke-(?:WebRequest|RestMethod))\b)"
)
# A text is parsed or searched only if it has one of these. Most files have none, and `in` is far cheaper than either.
_SHELL_KEYWORDS = (
    *_DOWNLOADERS,
    *_URL_RUNNERS,
    "npx",
    "bunx",
    "uvx",
    "dlx",
    "npm exec",
    "bun x",
    "pipx",
    "uv tool",
    "docker run",
)
_INLINE_PROGRAM_KEYWORDS = ("pwsh", "powershell", "urlopen", "requests.get", "httpx.get", "fetch(")
_PROMPT_KEYWORDS = KeywordSet([*_DOWNLOADERS, "iex"])
_PROGRAM_KEYWORDS = KeywordSet([*_DOWNLOADERS, "iex", "eval(", "exec(", "Function("])


def scan_shell_script(text: str, *, is_server: bool = False) -> Iterator[Risk]:
    if not any(keyword in text for keyword in (*_SHELL_KEYWORDS, *_INLINE_PROGRAM_KEYWORDS)):
        return
    downloaded_files: set[str] = set()
    for command in parse_script(text).list_commands():
        for argv in _list_wrapped_commands(command):
            source = " ".join(word.source for word in command.words[-len(argv) :])
            offset = max(text.find(source), 0)
            if download := _find_executed_download(command, argv, downloaded_files):
                yield _create_download_risk(DOWNLOAD_AND_EXECUTE, offset, download)
            elif package := _find_unpinned_package(argv, is_server=is_server):
                message = f"`{argv[0]}` runs `{package}` without an exact version"
                yield Risk(UNPINNED_PACKAGE, offset, package, message, "pin it, as in `name@1.2.3`")
            elif argv[0] in _DOWNLOADERS:
                downloaded_files.update(_list_output_files(command))
            else:
                yield from (replace(risk, offset=offset) for risk in _scan_inline_program(argv, is_server=is_server))


def scan_program(text: str, *, is_powershell: bool = False) -> Iterator[Risk]:
    if is_powershell:  # Blanking a block comment keeps the offsets.
        text = re.sub(r"(?ms)^<#.*?(?:#>|\Z)", lambda comment: " " * len(comment[0]), text)
        matches = re.finditer(_POWERSHELL_DOWNLOAD, text)
    else:
        matches = _search_lines(_EVALUATED_DOWNLOAD, text, _PROGRAM_KEYWORDS)
    return (_create_download_risk(DOWNLOAD_AND_EXECUTE, match.start(), match[0].strip()) for match in matches)


def scan_prompt(text: str) -> Iterator[Risk]:
    for match in _search_lines(_PIPED_DOWNLOAD, text, _PROMPT_KEYWORDS):
        yield _create_download_risk(DOWNLOAD_IN_PROMPT, match.start(), match[0])


def _search_lines(pattern: str, text: str, keywords: KeywordSet) -> Iterator[re.Match[str]]:
    """Yield the matches in the lines that contain one of `keywords`."""
    spans = set()
    for keyword in keywords.find_keywords(text):
        end = 0
        while (index := text.find(keyword, end)) >= 0:
            end = text.find("\n", index) % (len(text) + 1)
            spans.add((text.rfind("\n", 0, index) + 1, end))
    return (match for span in sorted(spans) for match in re.compile(pattern).finditer(text, *span))


def _create_download_risk(rule: DiagnosticRule, offset: int, command: str) -> Risk:
    hint = "include the code in the plugin, or name the program under `requires`"
    return Risk(rule, offset, command, f"runs downloaded code: {command[:200]}", hint)


def _list_wrapped_commands(command: Command) -> Iterator[list[str]]:
    argv = command.argv
    for index in find_program_indexes(argv):
        yield [posixpath.basename(argv[index]).removesuffix(".exe").removesuffix(".cmd"), *argv[index + 1 :]]


def _scan_inline_program(argv: list[str], *, is_server: bool) -> Iterator[Risk]:
    if argv[0] in ("pwsh", "powershell"):
        yield from scan_program(" ".join(argv[1:]), is_powershell=True)
    elif argv[0] == "cmd" and len(argv) > 2:
        yield from scan_shell_script(" ".join(argv[2:]), is_server=is_server)
    elif re.fullmatch(_INTERPRETER, argv[0]) and len(argv) > 2 and re.fullmatch(r"-[a-z]*[ce]", argv[1]):
        yield from scan_shell_script(argv[2], is_server=is_server) if argv[0].endswith("sh") else scan_program(argv[2])


def _find_executed_download(command: Command, argv: list[str], downloaded_files: set[str]) -> str | None:
    """Return the download that `argv`, the words of `command` after any wrapper, runs as a program."""
    if " ".join(argv[:2]) in _URL_RUNNERS:
        _, script = _split_at_package(argv[2:], is_npm=False)
        return script if script.startswith(("http://", "https://")) else None
    is_interpreter = re.fullmatch(_INTERPRETER, argv[0])
    operands = [word for word in argv[1:] if not word.startswith("-")]
    if (name := posixpath.basename(operands[0]) if is_interpreter and operands else argv[0]) in downloaded_files:
        return name
    if not is_interpreter:
        return None
    sources = []
    if not operands or argv[1] in ("-", "-s"):  # Otherwise its input is only data.
        source = command.pipe_source
        while source:
            sources.append(source)
            source = source.pipe_source if len(sources) < _MAX_PIPELINE_LENGTH else None
    elif operands[0].startswith(("$(", "<(", "`")):
        sources = [each for subshell in command.subshells for each in subshell]
    downloads = (each for each in sources if any(argv[0] in _DOWNLOADERS for argv in _list_wrapped_commands(each)))
    return next((" ".join(word.source for word in each.words) for each in downloads), None)


def _list_output_files(command: Command) -> Iterator[str]:
    argv = command.argv
    paths = [target.text for operator, target in command.redirections if operator in (">", ">|")]
    paths += (word for option, word in pairwise(argv) if re.fullmatch(r"-\w*[oO]|--output", option))
    if not paths and ("wget" in argv or "--remote-name" in argv):
        paths = [word for word in argv if "://" in word]
    return (posixpath.basename(path) for path in paths if path not in ("-", "/dev/null"))


def _find_unpinned_package(argv: list[str], *, is_server: bool) -> str | None:
    length = next((length for length in (1, 2, 3) if " ".join(argv[:length]) in _RUNNERS), 0)
    if not length:
        return None
    options, package = _split_at_package(argv[length:], is_npm=argv[0] in ("npx", "npm"))
    is_local = not package or package.startswith((".", "/", "~", "file:")) or "$" in package
    if is_local or re.search(_EXACT_VERSION, package) or not {"--no-install", "--no", "--offline"}.isdisjoint(options):
        return None
    prefers_project = argv[0] in ("npx", "npm", "bunx", "bun") and {"-y", "--yes"}.isdisjoint(options)
    return None if prefers_project and not is_server and "@" not in package[1:] else package


def _split_at_package(words: list[str], *, is_npm: bool) -> tuple[list[str], str]:
    """Return the runner's own options, and the package that it runs."""
    remaining, options = iter(words), list[str]()
    for word in remaining:
        name, equals, value = word.partition("=")
        if not word.startswith("-"):
            return options, word
        if name in _PACKAGE_OPTIONS or (is_npm and name == "-p"):
            return [*options, *words], value if equals else next(remaining, "")
        options.append(word)
        if _VALUE_OPTIONS.fullmatch(word):
            next(remaining, None)
    return options, ""
