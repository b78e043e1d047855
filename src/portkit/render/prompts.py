"""Translate a body for a client. It is never reworded: a closed list of tokens is translated, and the rest escaped."""

import re
from collections.abc import Iterable, Iterator
from copy import replace
from itertools import accumulate, groupby

from msgspec import Struct

from portkit.adapters import PromptFormat
from portkit.keywords import find_offsets
from portkit.model import Component, Kind
from portkit.render.artifacts import Artifact, Delivered, LinkedPath, Note, Rendering, Weakened
from portkit.render.body_variables import resolve_body_variables
from portkit.render.context import RenderContext
from portkit.render.delivery import is_user_only
from portkit.render.glossary import build_glossary
from portkit.render.links import rewrite_nested_skill_variables
from portkit.render.output import SupportLevel
lazy from portkit.bridge.invocations import ARGUMENTS_MEANING

ZERO_WIDTH_SPACE = "\u200b"  # an invisible way to break a client's syntax where it has no escape character
ARGUMENTS_PLACEHOLDER = "<arguments>"
SKILL_DIRECTORY_PLACEHOLDER = "<skill-folder>"
PLUGIN_ROOT_PLACEHOLDER = "<plugin-folder>"

_ARGUMENTS_SUFFIX = " The arguments: $ARGUMENTS"
_PLACEHOLDER_START = r"\$(?=ARGUMENTS|\d)"
_VARIABLE_PATTERN = r"\$\{(?P<variable>CLAUDE_[A-Z_]+|user_config\.\w+)\}"
_VARIABLE = re.compile(_VARIABLE_PATTERN)
INVOCATION_TOKEN = re.compile(
    _VARIABLE_PATTERN
    + r"|\$(?P<all>ARGUMENTS)(?:\[(?P<index>\d{1,3})\])?"
    + r"|\$(?P<position>\d)(?!\w|[.,]\d)"
    + r"|\$(?P<named>[A-Za-z_]\w*)"
    + r"|\\(?P<escaped>\$(?:\d|ARGUMENTS))"
    + r"|!(?<!\S!)`(?P<inline>[^`\n]+)`"
    + r"|```![ \t]*+\n(?P<block>(?:(?!```!)(?s:.)){1,10000}?)\n[ \t]*+```"
    + r"|@(?<!\S@)(?P<file>[\w./-]{1,200}\.(?:md|txt|json|ya?ml|toml|[jt]sx?|py|go|rs))(?![\w(/])"
)
# Every token has one of these characters, at that index.
_TOKEN_MARKERS = (("$", 0), ("$", len("\\")), ("!", 0), ("!", len("```")), ("@", 0))
_PATH = re.compile(r"/([\w./@-]*\w)")


class PromptSyntax(Struct, frozen=True):
    """The replacement of each token in one file: a `PromptFormat`, with the directories resolved.

    `splits_arguments` and `runs_shell` say that the bridge does this for a typed command, so it is not a loss.
    """

    placeholders: PromptFormat
    plugin_root: str
    skill_directory: str = ""
    splits_arguments: bool = False
    runs_shell: bool = False


class _Native(str):
    """Text in the client's own syntax, which must not be escaped."""


def create_syntax(component: Component, context: RenderContext, output_kind: Kind) -> PromptSyntax:
    """Return the syntax for `component`, which is written as a component of `output_kind`."""
    placeholders, method = context.get_format(output_kind).prompt, context.method
    plugin_root = method.prompt_plugin_root
    if placeholders.plugin_root is not None:
        plugin_name = context.names.declared.get((Kind.PLUGIN, context.plugin.name), context.plugin.name)
        installed_root = method.installed_root.replace("{name}", plugin_name) or method.root
        plugin_root = placeholders.plugin_root.replace("{root}", installed_root)
    if output_kind is not Kind.SKILL:
        return PromptSyntax(placeholders, plugin_root or PLUGIN_ROOT_PLACEHOLDER)

    if placeholders.arguments_require_user and component.kind is not Kind.COMMAND and not is_user_only(component):
        is_positional = placeholders.positional_arguments and takes_arguments(component)
        placeholders = replace(placeholders, arguments="", positional_arguments=is_positional)
    skill_directory = f"{plugin_root}/skills/{component.name}" if plugin_root else SKILL_DIRECTORY_PLACEHOLDER
    plugin_root = plugin_root or f"{SKILL_DIRECTORY_PLACEHOLDER}/../.."
    return PromptSyntax(placeholders, plugin_root, skill_directory if component.kind is Kind.SKILL else "")


def translate_body(
    component: Component, context: RenderContext, syntax: PromptSyntax, glossary: str | None = None
) -> Rendering[str]:
    glossary = build_glossary(component, context) if glossary is None else glossary
    component = rewrite_nested_skill_variables(component, context)
    component = yield from resolve_body_variables(component, context)
    is_invoked = component.kind in (Kind.SKILL, Kind.COMMAND)  # Claude Code expands arguments and shell only in these
    if tokens := component.get_cached(find_invocation_tokens if is_invoked else _find_variables):
        translator = _Translator(component, context.plugin.name, syntax)
        body = _join_fragments(list(translator.translate_text(component.body, tokens)), syntax.placeholders)
        notes = _join_fragments(translator.explain_placeholders(), syntax.placeholders)
        yield from translator.artifacts
    else:
        body, notes = escape_text(component.body, syntax.placeholders), ""
    notes += escape_text(glossary, syntax.placeholders)
    # A client for which inline shell is escaped looks for it after it has substituted the arguments.
    if ("$" not in body and "$" not in notes) or escape_text("!`", syntax.placeholders) == "!`":
        return body + notes
    text = _append_notes(body, notes)
    if (separated := _separate_arguments(text)) != text:
        yield Note(component, "a separator beside its arguments keeps a typed `!` from starting inline shell")
    return separated


def _append_notes(body: str, notes: str) -> str:
    """Keep `notes` from closing the inline shell that an argument such as "`save!` fails" opens.

    A backtick would do that, and so would a second copy of the argument.
    """
    definitions, suffix, rest = notes.partition(_ARGUMENTS_SUFFIX)
    suffix = "" if "$ARGUMENTS" in body else suffix
    notes = re.sub(_PLACEHOLDER_START, f"${ZERO_WIDTH_SPACE}", definitions) + suffix + rest
    is_open = suffix or re.search(_PLACEHOLDER_START, body.rpartition("`")[2])
    return body + (notes.replace("`", '"') if is_open else notes)


def _separate_arguments(text: str) -> str:
    """Keep an argument such as `fix it!` from forming inline shell with the text around its placeholder.

    Before a backtick the separator is a tab, which is harmless if the model copies it into a command.
    """
    text = re.sub(f"!(?={_PLACEHOLDER_START})", f"!{ZERO_WIDTH_SPACE}", text)
    return re.sub(r"\$(?:ARGUMENTS|\d+)(?=`[^`$]*+[`$])", "\\g<0>\t", text)


def escape_text(text: str, placeholders: PromptFormat) -> str:
    if not placeholders.escape_after:
        return text
    return re.sub(placeholders.escape_after, lambda match: match[0] + ZERO_WIDTH_SPACE, text)


def takes_arguments(component: Component) -> bool:
    """Whether a `$1` in the body probably means an argument."""
    return component.kind is Kind.COMMAND or "argument-hint" in component.fields or "$ARGUMENTS" in component.body


def substitutes_arguments(component: Component, placeholders: PromptFormat) -> bool:
    """Whether the client itself substitutes `$ARGUMENTS` when the user types `component`."""
    return bool(placeholders.arguments) or (placeholders.arguments_require_user and component.kind is Kind.SKILL)


def _keeps_arguments_token(component: Component) -> bool:
    """A skill's `$ARGUMENTS` stays in every client, so that those which substitute it can share the file."""
    if component.kind is not Kind.SKILL:
        return False
    return any(token.lastgroup == "all" for token in component.get_cached(find_invocation_tokens))


def _join_fragments(fragments: list[str], placeholders: PromptFormat) -> str:
    runs = groupby(fragments, key=lambda fragment: isinstance(fragment, _Native))
    return "".join("".join(run) if is_native else escape_text("".join(run), placeholders) for is_native, run in runs)


def find_invocation_tokens(component: Component) -> list[re.Match[str]]:
    """Equals `INVOCATION_TOKEN.finditer`, which would stop at each backtick."""
    body, tokens = component.body, list[re.Match[str]]()
    starts = (offset - index for marker, index in _TOKEN_MARKERS for offset in find_offsets(body, marker))
    for start in sorted(starts):
        if start >= (tokens[-1].end() if tokens else 0) and (token := INVOCATION_TOKEN.match(body, start)):
            tokens.append(token)
    return tokens


def _find_variables(component: Component) -> list[re.Match[str]]:
    return list(_VARIABLE.finditer(component.body)) if "$" in component.body else []


def _can_embed_command(command: str, placeholders: PromptFormat) -> bool:
    """Whether the client finds the end of `command` in its inline shell syntax, and expands nothing inside it."""
    depths = [0, *accumulate(1 if brace == "{" else -1 for brace in re.findall("[{}]", command))]
    return min(depths) == depths[-1] == 0 and escape_text(command + " ", placeholders) == command + " "


class _Translator:
    """Translates the tokens of one body, and keeps the resulting `artifacts` and the placeholders that it used."""

    def __init__(self, component: Component, plugin_name: str, syntax: PromptSyntax) -> None:
        self.component = component
        self.plugin_name = plugin_name
        self.syntax = syntax
        self.placeholders = syntax.placeholders
        self.artifacts: list[Artifact] = []
        names = component.fields.get("arguments", ()) if component.kind in (Kind.SKILL, Kind.COMMAND) else ()
        self.argument_indexes: dict[str, int] = {name: index for index, name in reversed(list(enumerate(names)))}
        self.meanings: dict[str, str] = {}
        self.positions: set[int] = set()

    def translate_text(self, text: str, tokens: Iterable[re.Match[str]]) -> Iterator[str]:
        end = fence_count = counted_until = 0
        for token in tokens:
            yield text[end : token.start()]
            if token.lastgroup in ("file", "all"):
                fence_count += text.count("```", counted_until, token.start())
                counted_until = token.start()
            yield self._translate_token(token, is_in_code_block=fence_count % 2 == 1)
            end = token.end()
        yield text[end:]

    def explain_placeholders(self) -> list[str]:
        """Return a last line that defines the placeholders left in the text. `portkit import` parses its form."""
        if self.positions and takes_arguments(self.component):
            index = 0 if 0 in self.positions else 1
            while index in self.positions:
                self._define_argument(f"${index}", index)
                self.meanings[f"${index}"] += ", if there is one"
                index += 1
        if not self.meanings:
            return []
        definitions = "; ".join(f"`{name}` stands for {meaning}" for name, meaning in self.meanings.items())
        if self.placeholders.arguments and any(meaning.startswith("argument") for meaning in self.meanings.values()):
            return [f"\n(Above, {definitions}. The arguments: ", _Native(self.placeholders.arguments), ")\n"]
        before, token, after = f"\n(Above, {definitions}.)\n".partition("$ARGUMENTS")
        return [before, _Native(token), after] if token else [before]

    def _translate_token(self, token: re.Match[str], *, is_in_code_block: bool) -> str:
        assert token.lastgroup
        value = token[token.lastgroup]
        match token.lastgroup:
            case "variable":
                return self._translate_variable(value, token)
            case "all" if self.placeholders.arguments:
                return _Native(self.placeholders.arguments)
            case "all":
                line = token.string[token.string.rfind("\n", 0, token.start()) + 1 : token.start()]
                return self._define_all_arguments(is_in_code=is_in_code_block or line.count("`") % 2 == 1)
            case "index":
                return self._define_argument(f"<argument {int(value) + 1}>", int(value))
            case "named" if value in self.argument_indexes:
                return self._define_argument(f"<{value}>", self.argument_indexes[value])
            case "position" if not self.placeholders.positional_arguments:
                self.positions.add(int(value))  # stays unchanged: most are prices or a script's parameters
            case "escaped" if not self.placeholders.positional_arguments:
                is_ambiguous = value == "$ARGUMENTS" and _keeps_arguments_token(self.component)
                return value.replace("$", f"${ZERO_WIDTH_SPACE}") if is_ambiguous else value
            case "inline" | "block":
                return self._translate_shell(value, is_block=token.lastgroup == "block")
            case "file" if not is_in_code_block:
                if self.placeholders.attachment:
                    return _Native(self.placeholders.attachment.replace("{path}", value))
                self._record_loss("a file named with `@` is not attached; the model has to read it")
        return token[0]

    def _translate_variable(self, name: str, token: re.Match[str]) -> str:
        if name == "CLAUDE_PROJECT_DIR":
            return "."
        directories = {"CLAUDE_PLUGIN_ROOT": self.syntax.plugin_root, "CLAUDE_SKILL_DIR": self.syntax.skill_directory}
        if not (value := directories.get(name)):
            self._record_loss(f"`{token[0]}` is not expanded")
            return token[0]
        if name == "CLAUDE_PLUGIN_ROOT" and (path := _PATH.match(token.string, token.end())):
            self.artifacts.append(LinkedPath(path[1]))
        if value.startswith(SKILL_DIRECTORY_PLACEHOLDER):
            self.meanings[SKILL_DIRECTORY_PLACEHOLDER] = "the absolute path of the directory that contains this file"
        elif value.startswith(PLUGIN_ROOT_PLACEHOLDER):
            meaning = f"the directory in which the plugin {self.plugin_name} is installed"
            self.meanings[PLUGIN_ROOT_PLACEHOLDER] = meaning
            self._record_loss("the plugin's directory is not expanded; the model has to find it")
        return _Native(value) if "${" in value else value

    def _translate_shell(self, command: str, *, is_block: bool) -> str:
        fragments = list(self.translate_text(command, INVOCATION_TOKEN.finditer(command)))
        # Arguments are never passed to a client's shell syntax: inside quotes they would run as code.
        has_arguments = re.search(r"\$(ARGUMENTS|\d)", command) or not self.argument_indexes.keys().isdisjoint(
            re.findall(r"\$(\w+)", command)
        )
        translated = "".join(fragments)
        if self.placeholders.shell and not has_arguments and _can_embed_command(translated, self.placeholders):
            return _Native(self.placeholders.shell.replace("{command}", translated))
        if not self.syntax.runs_shell:
            self._record_loss("inline shell is not run beforehand; the model is asked to run it")
        prefix, suffix = ("Run this and use its output:\n```sh\n", "\n```") if is_block else ("(run `", "` for this)")
        return _Native(_join_fragments([prefix, *fragments, suffix], self.placeholders))

    def _define_all_arguments(self, *, is_in_code: bool) -> str:
        placeholder = _Native("$ARGUMENTS") if _keeps_arguments_token(self.component) else ARGUMENTS_PLACEHOLDER
        self.artifacts.append(Delivered(self.component, SupportLevel.EMULATED))
        is_substituted = self.syntax.splits_arguments or substitutes_arguments(self.component, self.placeholders)
        if is_in_code and not is_substituted:
            self.artifacts.append(Note(self.component, "the model itself substitutes `$ARGUMENTS` in its code"))
        # `extract_arguments` expects this definition first.
        self.meanings = {placeholder: ARGUMENTS_MEANING} | self.meanings
        return placeholder

    def _define_argument(self, placeholder: str, index: int) -> str:
        if not self.syntax.splits_arguments:
            self._record_loss("arguments are not split by position; the model does that")
        self.meanings[placeholder] = f"argument {index + 1}"
        return placeholder

    def _record_loss(self, reason: str) -> None:
        self.artifacts.append(Weakened(self.component, reason))
