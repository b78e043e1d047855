"""Find the passages of a skill or command that the bridge expands: those with arguments or inline shell."""

import re
from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any
lazy import textwrap

from msgspec import Struct

from portkit.model import Component, Hook, Kind
from portkit.model.permissions import PermissionRule, ToolPermissions
from portkit.render.artifacts import Delivered, Note, Rendering, Weakened
from portkit.render.body_variables import substitute_option_defaults
from portkit.render.context import RenderContext
from portkit.render.delivery import is_user_only
from portkit.render.hooks.feature import Feature, Subscription
from portkit.render.output import SupportLevel
from portkit.render.prompts import INVOCATION_TOKEN, find_invocation_tokens, substitutes_arguments, takes_arguments
lazy from portkit.bridge import shell_parser
lazy from portkit.bridge.features import expansions as runtime
lazy from portkit.render.forks import is_native_fork

type Segment = str | dict[str, Any]

_MAX_DISPLAYED_SCRIPT_LENGTH = 100
_SHELL_GROUPS = ("inline", "block")
_VARIABLES = ("CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_PROJECT_DIR", "CLAUDE_SKILL_DIR", "CLAUDE_SESSION_ID")
# Syntax that evaluates text as code although it is quoted.
_EVALUATION_PATTERN = r"""(?x)
    \(\( | \[\[ | \$\[ | \]\+?= | ` | \b(?:eval|let)\s | \s(?:-\w*[ce]|--eval)\s+["'$] | (?:printf|test|\[)\s+-v\s
    | (?:\|\s*(?:\S*/)?|<\()(?:(?:ba|da|k|z)?sh|node|perl|python[\d.]*|ruby|xargs)\b(?!\s+(?:-m\s|\S+\.\w+))
    | (?:^|[\s;&|(])(?:source|\.|\w*sh)\s+<\(
"""
# Programs that run a later word, or their input, as code. A name that follows a dot is a file extension.
_EVALUATOR_PATTERN = r"""(?x)(?<![\w.-])(?:
    (?:[gm]?awk|sed|ssh|su|watch|trap|alias|declare|typeset|local|unset|read|env\s+-S)\s
    | (?:(?:ba|da|k|z)?sh|node|perl|python[\d.]*|ruby)\s+(?:-(?!m\s)|<<<)
)"""


class Expansion(Struct, frozen=True):
    """What the bridge does when the user types a component. It is false if the bridge does nothing.

    With `runs_shell` it runs the scripts before `first_skipped_script`, or all of them if that is empty.
    """

    splits_arguments: bool = False
    runs_shell: bool = False
    first_skipped_script: str = ""

    def __bool__(self) -> bool:
        return self.splits_arguments or self.runs_shell


class _Script(Struct, frozen=True):
    """`segments` is None if a value in `source` cannot be quoted."""

    source: str
    has_arguments: bool
    segments: list[Segment] | None


class _Analysis(Struct, frozen=True):
    """`has_all` is for a skill's `$ARGUMENTS`, `has_positions` for `$0`, `has_names` for `$ARGUMENTS[0]` or `$name`."""

    has_all: bool
    has_positions: bool
    has_names: bool
    scripts: list[_Script]
    permitted_scripts: list[_Script]


def get_expansion(component: Component, context: RenderContext) -> Expansion:
    analysis = substitute_option_defaults(component, context).get_cached(_analyze_body)
    if analysis is None or not (typed_format := context.get_typed_format(component)).invocation:
        return Expansion()
    if "context" in component.fields and is_native_fork(component, context):
        return Expansion()  # Its prompt goes to a subagent, for which no prompt hook runs.
    if component.kind is Kind.SKILL and component.fields.get("user-invocable") is False:
        return Expansion()
    splits_arguments = (
        analysis.has_names
        or (analysis.has_positions and not typed_format.prompt.positional_arguments)
        or (analysis.has_all and not substitutes_arguments(component, typed_format.prompt))
    )
    if not analysis.permitted_scripts or _is_shell_native(analysis, component, context) or _has_guard(context):
        return Expansion(splits_arguments)
    skipped_sources = (script.source for script in analysis.scripts[len(analysis.permitted_scripts) :])
    return Expansion(splits_arguments, runs_shell=True, first_skipped_script=next(skipped_sources, ""))


def plan_expansions(context: RenderContext) -> Rendering[Feature | None]:
    entries = {}
    shared_skills = (component for component in context.delivery.shared if component.kind is Kind.SKILL)
    for component in (*context.delivery.skills, *context.delivery.commands, *shared_skills):
        if not (expansion := get_expansion(component, context)):
            continue
        entries[context.names.effective[component.kind, component.name]] = _build_entry(component, expansion, context)
        yield Delivered(component, SupportLevel.EMULATED)
        if expansion.first_skipped_script:
            script = textwrap.shorten(expansion.first_skipped_script, _MAX_DISPLAYED_SCRIPT_LENGTH, placeholder=" ...")
            yield Weakened(component, f"inline shell stops before `{script}`; the model is asked to run the rest")
        if expansion.runs_shell and not is_user_only(component):
            yield Note(
                component, "its inline shell runs when the user types it; a model that loads it is asked to run it"
            )
    if not entries or not (hook_format := context.adapter.hooks):
        return None
    settings = {
        "components": entries,
        "sigil": hook_format.mention_sigil,
        "rule_files": hook_format.shell_rule_files,
        "rule_pattern": hook_format.shell_rule_pattern,
        "config_directory": context.adapter.config_directory,
        "config_variable": context.adapter.config_directory_variable,
        "config_suffix": context.adapter.config_directory_suffix,
    }
    return Feature("expansions", settings, [Subscription("UserPromptSubmit", timeout=runtime.TIMEOUT_SECONDS)])


def _is_shell_native(analysis: _Analysis, component: Component, context: RenderContext) -> bool:
    """A client's own inline shell is never given arguments, and is not used for the command copy of a skill."""
    has_syntax = component.kind is Kind.COMMAND and context.get_typed_format(component).prompt.shell
    return bool(has_syntax) and not any(script.has_arguments for script in analysis.scripts)


def _has_guard(context: RenderContext) -> bool:
    """Whether the plugin restricts shell commands by a rule or a hook that inline shell would bypass."""
    rules = (*context.plugin.permissions.get("deny", ()), *context.plugin.permissions.get("ask", ()))
    has_rule = any(PermissionRule.parse_entry(rule).tool == "Bash" for rule in rules)
    return has_rule or any(_is_dropped_guard(hook) for hook in context.plugin.hooks)


def _is_dropped_guard(hook: Hook) -> bool:
    is_command = hook.fields.get("type", "command") == "command"
    return hook.event == "PreSkillShellCommand" or (hook.event == "UserPromptExpansion" and not is_command)


def _is_argument(segment: Segment) -> bool:
    return isinstance(segment, dict) and "variable" not in segment


def _analyze_body(component: Component) -> _Analysis | None:
    """Return None for a body that needs no expansion in any client."""
    tokens = component.get_cached(find_invocation_tokens) if component.kind is not Kind.RULE else ()
    if not tokens:
        return None
    scripts = [_parse_script(token, component) for token in tokens if token.lastgroup in _SHELL_GROUPS]
    tokens = [*tokens, *(token for script in scripts for token in INVOCATION_TOKEN.finditer(script.source))]
    names = component.fields.get("arguments", ())
    has_all = component.kind is Kind.SKILL and any(token.lastgroup == "all" for token in tokens)
    has_names = any(token.lastgroup == "index" or token["named"] in names for token in tokens)
    has_positions = any(_is_position(token, component) for token in tokens) and takes_arguments(component)
    if not (has_all or has_names or has_positions or scripts):
        return None
    return _Analysis(has_all, has_positions, has_names, scripts, _list_permitted(scripts, component) if scripts else [])


def _is_position(token: re.Match[str], component: Component) -> bool:
    """Most of `$2` to `$9` are prices, and most of those in a code block are a script's own parameters."""
    if token["position"] not in ("0", "1"):
        return False
    return "argument-hint" in component.fields or token.string.count("```", 0, token.start()) % 2 == 0


def _list_scopes(component: Component) -> list[str]:
    """Return the scopes of `Bash(...)` in `allowed-tools`, without quotes. Plain `Bash` has the scope `*`."""
    fields = component.fields
    permissions = ToolPermissions.from_lists(fields.get("allowed-tools", ()), fields.get("disallowed-tools", ()))
    if permissions.grants_tool("Bash"):
        return ["*"]
    return [re.sub("[\"']", "", scope) for scope in permissions.get_scopes("Bash")]


def _list_permitted(scripts: list[_Script], component: Component) -> list[_Script]:
    """Return the scripts before the first that `allowed-tools` does not cover, on which a later one may depend.

    The bridge tests them again with the actual arguments.
    """
    scopes = _list_scopes(component)
    if not scopes or component.fields.get("shell") == "powershell":
        return []
    values = runtime.Values("argument " * 10, {name: f"${{{name}}}" for name in _VARIABLES})

    def is_permitted(script: _Script) -> bool:
        if script.segments is None or "${user_config." in script.source:
            return False
        return runtime.is_script_permitted(values.format_script(script.segments), scopes)

    return list(takewhile(is_permitted, scripts))


def _parse_script(token: re.Match[str], component: Component) -> _Script:
    source = token["inline"] or token["block"]
    parsed = shell_parser.parse_script(source)
    quotes = {shell_parser.UNQUOTED: "", shell_parser.SINGLE_QUOTED: "'", shell_parser.DOUBLE_QUOTED: '"'}
    segments: list[Segment] = []
    source_segments = list(_split_script(source, component))
    has_arguments = any(_is_argument(segment) for _, segment in source_segments)
    for offset, segment in source_segments:
        quoting = parsed.get_quoting(offset)
        if isinstance(segment, str) or quoting == shell_parser.COMMENT:
            segments.append(segment if isinstance(segment, str) else segment["source"])
            continue
        # The rules of quoting differ inside `${...}`.
        is_nested = any(each.start < offset < each.end and each.source[:2] == "${" for each in parsed.expansions)
        is_evaluated = _is_argument(segment) and (
            re.search(_EVALUATION_PATTERN, source) or re.search(_EVALUATOR_PATTERN, source[:offset])
        )
        if quoting not in quotes or is_nested or is_evaluated or parsed.error or source[:offset].endswith(("$", "\\")):
            return _Script(source, has_arguments, None)
        segments.append(segment | {"quote": quotes[quoting]})
    return _Script(source, has_arguments, _merge_texts(segments))


def _split_script(source: str, component: Component) -> Iterator[tuple[int, Segment]]:
    """Yield the segments of `source`, each with its offset."""
    start = 0
    for token in INVOCATION_TOKEN.finditer(source):
        yield from [(start, source[start : token.start()]), (token.start(), _convert_token(token, component))]
        start = token.end()
    yield start, source[start:]


def _convert_token(token: re.Match[str], component: Component) -> Segment:
    source, names = {"source": token[0]}, component.fields.get("arguments", ())
    match token.lastgroup:
        case "variable" if token["variable"] in _VARIABLES:
            return source | {"variable": token["variable"]}
        case "all":
            return source | {"all": True}
        case "index" | "position":
            return source | {"index": int(token[token.lastgroup])}
        case "named" if token["named"] in names:
            return source | {"index": names.index(token["named"]), "default": ""}
        case "escaped":
            return token["escaped"]
    return token[0]


def _build_entry(component: Component, expansion: Expansion, context: RenderContext) -> dict[str, Any]:
    """Return the settings that bridge/features/expansions.py reads. `commands` is for the consent prompt."""
    component = substitute_option_defaults(component, context)
    analysis = component.get_cached(_analyze_body)
    assert analysis
    scripts = analysis.permitted_scripts if expansion.runs_shell else []
    is_shell_native = _is_shell_native(analysis, component, context)
    return {
        "kind": component.kind,
        **({"may_be_unloaded": True} if context.get_typed_format(component).invocation == "requested" else {}),
        "directory": f"skills/{component.name}" if component.kind is Kind.SKILL else "",
        "commands": [script.source for script in scripts],
        "scopes": _list_scopes(component) if scripts else [],
        "scripts": [script.segments for script in scripts],
        "passages": list(_list_passages(component, len(scripts), is_shell_native=is_shell_native)),
    }


def _list_passages(component: Component, script_count: int, *, is_shell_native: bool) -> Iterator[list[Segment]]:
    """Yield each line that has an argument, or one of the first `script_count` scripts, which the bridge runs."""
    body, script_indexes = component.body, count()

    def convert_script(token: re.Match[str], *, starts_line: bool) -> list[Segment]:
        source = token["inline"] or token["block"]
        if (index := next(script_indexes)) < script_count:
            return [f"Output of `{source.strip()}`:\n" * starts_line, {"script": index}]
        if is_shell_native:
            return [f"(the output of `{source}`)"]
        return ["(run `", *(segment for _, segment in _split_script(source, component)), "` for this)"]

    for start, end, tokens in _group_tokens_by_line(component):
        segments: list[Segment] = []
        for token in tokens:
            segments.append(body[start : token.start()])
            if token.lastgroup in _SHELL_GROUPS:
                segments += convert_script(token, starts_line=not any(segments))
            else:
                segments.append(_convert_token(token, component))
            start = token.end()
        if not all(isinstance(segment, str) or "variable" in segment for segment in segments):
            yield _merge_texts([*segments, body[start:end]])


def _merge_texts(segments: list[Segment]) -> list[Segment]:
    merged: list[Segment] = []
    for segment in filter(None, segments):
        if isinstance(segment, str) and merged and isinstance(merged[-1], str):
            merged[-1] += segment
        else:
            merged.append(segment)
    return merged


def _group_tokens_by_line(component: Component) -> list[tuple[int, int, list[re.Match[str]]]]:
    """Return the start, the end and the tokens of each line. A fenced script counts as one line."""
    body, lines = component.body + "\n", list[tuple[int, int, list[re.Match[str]]]]()
    for token in component.get_cached(find_invocation_tokens):
        start, tokens = body.rfind("\n", 0, token.start()) + 1, list[re.Match[str]]()
        if lines and start <= lines[-1][1]:
            start, _, tokens = lines.pop()
        tokens.append(token)
        lines.append((start, body.index("\n", token.end()), tokens))
    return lines
