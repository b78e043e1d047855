"""Expands `*.md.j2` components and `.j2` scaffold files in jinja2's sandbox."""

import posixpath
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Sized
from copy import deepcopy
from functools import cached_property, partial, wraps
from itertools import zip_longest
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined, TemplateNotFound, TemplateSyntaxError, UndefinedError
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from portkit.adapters import load_adapter
from portkit.content import File
from portkit.findings import DiagnosticRule, FatalError, Finding, Location, Severity, find_closest_match
from portkit.model.wording import FALLBACK_DEFINITIONS, RENAMED_TOOLS
from portkit.read import limits
from portkit.read.directory import MAX_TEXT_BYTES, SourceDirectory, decode_source_text
from portkit.resources import list_target_names

TEMPLATE = DiagnosticRule(
    "template",
    Severity.ERROR,
    "A template failed. It can use `target`, `plugin`, the plugin's variables, `config_directory`, `tool(NAME)`, "
    "`has_tool(NAME)` and `component(ID)`, and include the "
    "plugin's files by their path from its root. It cannot access Python's internals or other files, and its CPU time "
    "and memory are limited.",
)


type TemplateRequest = tuple[str, str | None]
"""A path and a target. With None, as for a scaffold file, the names that depend on a target are undefined."""


class _Sandbox(SandboxedEnvironment):
    """Rejects a huge result before it is computed, since only Linux refuses the allocation itself."""

    intercepted_binops = frozenset(["*", "**"])

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if _estimate_size(operator, left, right) > MAX_TEXT_BYTES:
            raise OverflowError(f"the result of `{operator}` is too large")
        return super().call_binop(context, operator, left, right)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return _limit_width(super().call)(context, function, *args, **kwargs)

    def unsafe_undefined(self, obj: Any, attribute: str) -> Any:
        raise SecurityError(f"`{attribute}` is outside the sandbox")


def _estimate_size(operator: str, left: Any, right: Any) -> int:
    match left, right:
        case int(), int() if operator == "**":
            return int(left.bit_length() * right)
        case (Sized() as items, int() as count) | (int() as count, Sized() as items):
            return len(items) * count
    return 0


def _limit_width(function: Callable[..., Any]) -> Callable[..., Any]:
    """An integer argument of a method or a filter may be a width to pad to."""

    @wraps(function)
    def call_function(*args: Any, **kwargs: Any) -> Any:
        if any(isinstance(value, int) and value > MAX_TEXT_BYTES for value in (*args, *kwargs.values())):
            raise OverflowError(f"an integer argument is larger than {MAX_TEXT_BYTES}")
        return function(*args, **kwargs)

    return call_function


class TemplateExpander:
    def __init__(
        self,
        directory: SourceDirectory,
        files: Mapping[str, File],
        manifest: Mapping[str, Any],
        variables: Mapping[str, Any],
        component_ids: Collection[str] = (),
    ) -> None:
        self._component_ids = component_ids
        self._directory = directory
        self._files = files
        self._context = {**variables, "variables": dict(variables), "plugin": manifest}

    @cached_property
    def _sandbox(self) -> _Sandbox:
        """Created in the process that renders, since it is not picklable."""
        sandbox = _Sandbox(
            loader=FunctionLoader(self._load_template),
            undefined=StrictUndefined,
            keep_trailing_newline=True,
            trim_blocks=True,
            lstrip_blocks=True,
            optimized=False,
        )
        for name in ("center", "indent", "batch", "slice"):
            sandbox.filters[name] = _limit_width(sandbox.filters[name])
        del sandbox.globals["lipsum"], sandbox.filters["random"]  # Output must be deterministic.
        return sandbox

    def expand_templates(self, requests: Sequence[TemplateRequest]) -> dict[str, dict[str | None, str]]:
        """Return the text by path and target. A template that fails is reported once, and has no entry."""
        results = limits.run_isolated(partial(self._generate_results, requests))
        if len(results) < len(requests):
            results.append(self._create_finding(requests[len(results)][0], TimeoutError()))
        self._directory.report.extend(result for result in results if isinstance(result, Finding))
        expansions: dict[str, dict[str | None, str]] = {}
        failed_paths = set()
        for (path, target), result in zip_longest(requests, results):
            if isinstance(result, str):
                expansions.setdefault(path, {})[target] = result
            else:
                failed_paths.add(path)
        return {path: texts for path, texts in expansions.items() if path not in failed_paths}

    def _generate_results(
        self, requests: Sequence[TemplateRequest], limiter: limits.Limiter
    ) -> Iterator[str | Finding]:
        failures: dict[str, Finding] = {}
        for path, target in requests:
            try:
                result = failures.get(path) or self._render_template(path, target, limiter)
            except FatalError as error:
                result = failures[path] = error.finding
            except Exception as error:  # A template is a program, so any exception can be its author's mistake.
                result = failures[path] = self._create_finding(path, error)
            yield result

    def _render_template(self, path: str, target: str | None, limiter: limits.Limiter) -> str:
        context = deepcopy(self._context)
        if target:
            context = {
                "config_directory": load_adapter(target).project_directory,
                "has_tool": lambda name: _find_tool_name(target, name) is not None,
                "component": partial(self._format_component_token, target),
                **context,  # A variable that has one of the names above keeps its meaning.
                "target": target,
                "tool": lambda name: _find_tool_name(target, name) or name,
            }
        with limiter():  # Compiling evaluates constant expressions, so it is limited too.
            text = self._sandbox.get_template(path).render(context)
        if len(text.encode()) > MAX_TEXT_BYTES:
            raise OverflowError(f"its result is larger than {MAX_TEXT_BYTES >> 20} MiB")
        return text

    def _format_component_token(self, target: str, component_id: str) -> str:
        """The name depends on the install method too, so rendering replaces this token."""
        if component_id not in self._component_ids:
            raise _create_name_error("agent, skill or command", component_id, self._component_ids)
        return f"__component:{target}:{component_id}:__"

    def _load_template(self, path: str) -> tuple[str, str, Callable[[], bool]] | None:
        if (file := self._files.get(posixpath.normpath(path))) is None:
            return None
        display_path = self._directory.get_display_path(path)
        return decode_source_text(file.data, display_path), display_path, lambda: True

    def _create_finding(self, path: str, error: Exception) -> Finding:
        location = Location(self._directory.get_display_path(path))
        for frame, line in traceback.walk_tb(error.__traceback__):
            if "__jinja_exception__" in frame.f_globals:
                location = Location(frame.f_code.co_filename, line)
        cause, hint = str(error) or type(error).__name__, "see `portkit explain template`"
        match error:
            case TemplateNotFound():
                cause, hint = f"the plugin has no file `{error.name}`", "give its path from the plugin's root"
            case TemplateSyntaxError():
                cause, hint = str(error.message), "put literal `{{` and `{%` between `{% raw %}` and `{% endraw %}`"
            case UndefinedError():
                hint = "declare it, with a default, under `variables` in plugin.yaml"
            case TimeoutError():
                cause = f"it exceeded {limits.MAX_CPU_SECONDS:g} seconds of CPU time"
            case MemoryError():
                cause = f"it exceeded {limits.MAX_MEMORY_BYTES >> 20} MiB of memory"
        return Finding(TEMPLATE, location, f"the template failed: {cause}", hint)


def _find_tool_name(target: str, name: str) -> str | None:
    """Return the target's name for the Claude Code tool `name`, or None if the target has no such tool."""
    tool, adapter = RENAMED_TOOLS.get(name, name), load_adapter(target)
    if native_name := adapter.get_native_name(tool):
        return native_name
    known_tools = {
        *FALLBACK_DEFINITIONS,
        *(each for other in list_target_names() for each in load_adapter(other).tools),
    }
    if tool not in known_tools:
        raise _create_name_error("tool", name, known_tools)
    return tool if target == "claude" and tool in FALLBACK_DEFINITIONS else None


def _create_name_error(noun: str, name: str, known_names: Collection[str]) -> ValueError:
    closest = find_closest_match(name, known_names)
    return ValueError(f"no {noun} is named `{name}`" + (f"; did you mean `{closest}`?" if closest else ""))
