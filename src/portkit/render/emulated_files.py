"""Plan the features that come from support files: a forced output style, bin/, and CLAUDE_ENV_FILE in a hook."""

import re

from portkit.findings import Report
from portkit.formats.text import decode_text
from portkit.model import Hook
from portkit.render.artifacts import Note, Rendering, Weakened
from portkit.render.context import RenderContext, get_inline_content
from portkit.render.hooks.feature import Feature, Subscription
lazy from portkit.bridge.features import shell_environment
lazy from portkit.formats import frontmatter
lazy from portkit.render.hooks.scripts import has_source_keyword, select_hooks_by_keyword

_FORCE_KEY = "force-for-plugin"


def is_emulated_file(path: str, context: RenderContext) -> bool:
    """Whether the bridge gives the support file at `path` the effect that it has in Claude Code."""
    if path.startswith("bin/"):
        return bool(context.adapter.hooks and context.adapter.hooks.shell_environment)
    style = _find_forced_style(context) if path.startswith("output-styles/") else None
    return style is not None and style[0] == path


def plan_output_style(context: RenderContext) -> Rendering[Feature | None]:
    yield from ()
    style = _find_forced_style(context)
    return style and Feature("output_style", style[1], [Subscription("SessionStart")])


def _find_forced_style(context: RenderContext) -> tuple[str, str] | None:
    """Return the path and the body of the first style with `force-for-plugin`, which is the one Claude Code uses."""
    if "SessionStart" not in context.adapter.events or "output-styles" in context.method.supported_features:
        return None
    return context.get_file_index(_parse_forced_style)


def _parse_forced_style(context: RenderContext) -> tuple[str, str] | None:
    for path, file in context.plugin.files.items():
        is_style = path.startswith("output-styles/") and path.endswith(".md")
        if is_style and _FORCE_KEY in (text := decode_text(get_inline_content(file), errors="replace")):
            document = frontmatter.split_document(re.sub(r"\r\n?", "\n", text))
            if frontmatter.parse_header(document, path, Report()).fields.get(_FORCE_KEY) in (True, "true"):
                return path, document.body.strip()
    return None


def plan_shell_environment(context: RenderContext) -> Rendering[Feature | None]:
    plugin, method = context.plugin, context.adapter.hooks and context.adapter.hooks.shell_environment
    hooks = [hook for hook in plugin.hooks if _uses_environment_file(hook, context)]
    for hook in hooks:
        if not method or hook.fields.get("async"):
            yield Weakened(hook, "the variables that it writes to `CLAUDE_ENV_FILE` do not reach the shell")
    programs = sorted(path.removeprefix("bin/") for path in plugin.files if path.rpartition("/")[0] == "bin")
    if not method or not (programs or hooks):
        return None
    subscriptions = [Subscription("SessionStart", timeout=shell_environment.TIMEOUT_SECONDS)]
    if method != "event":
        subscriptions.append(Subscription("PreToolUse", ["Bash"]))
        commands = "every shell command" if hooks else "a shell command that names a program in bin/"
        yield Note(
            plugin, f"{commands} gets a prefix that sets variables, so it may need approval despite an allow rule"
        )
    return Feature("shell_environment", {"method": method, "programs": programs}, subscriptions)


def _uses_environment_file(hook: Hook, context: RenderContext) -> bool:
    is_candidate = hook.event == "SessionStart" and "command" in hook.fields and not hook.protocol
    if is_candidate and "CLAUDE_PLUGIN_ROOT" in hook.fields["command"]:  # Its script's path may be computed.
        return bool(select_hooks_by_keyword([hook], "CLAUDE_ENV_FILE", context))
    return is_candidate and has_source_keyword(hook, "CLAUDE_ENV_FILE", context)
