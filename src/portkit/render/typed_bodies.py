"""The steps that the renderers of skills and commands share: the user can type either."""

from copy import replace

from portkit.adapters import ComponentFormat
from portkit.model import Component, Kind
from portkit.render.artifacts import Rendering
from portkit.render.context import RenderContext
from portkit.render.delivery import has_scoped_hooks
from portkit.render.expansions import get_expansion
from portkit.render.prompts import PromptSyntax, takes_arguments, translate_body
lazy from portkit.bridge.invocations import ARGUMENTS_MEANING, format_header
lazy from portkit.render.forks import build_fork_instruction, is_native_fork

_PROMPT_EVENTS = frozenset(["UserPromptSubmit", "UserPromptExpansion"])


def list_translated_fields(component: Component, context: RenderContext) -> list[str]:
    """Return the source fields that take effect although the client has no key for them."""
    fields = ["context", "agent"] if is_forked(component) else []
    return [*fields, "hooks"] if has_scoped_hooks(component, context.adapter) else fields


def is_forked(component: Component) -> bool:
    return component.fields.data.get("context") == "fork" and component.kind is not Kind.RULE


def build_typed_body(component: Component, context: RenderContext, syntax: PromptSyntax) -> Rendering[str]:
    """Translate the body without reporting what the bridge expands, and add the instruction for a fork."""
    if expansion := get_expansion(component, context):
        # Scripts run in order, so the client must not run some of them before the bridge runs the others.
        placeholders = replace(syntax.placeholders, shell="") if expansion.runs_shell else syntax.placeholders
        syntax = replace(
            syntax,
            placeholders=placeholders,
            splits_arguments=expansion.splits_arguments,
            runs_shell=expansion.runs_shell,
        )
    body = yield from translate_body(component, context, syntax)
    if is_forked(component) and not is_native_fork(component, context):
        return (yield from build_fork_instruction(component, context)) + body.lstrip("\n")
    return body


def add_header(body: str, component: Component, context: RenderContext, document_format: ComponentFormat) -> str:
    """Start `body` with the name and the arguments, if the bridge needs them and hooks receive only the body."""
    if document_format.invocation != "header" or component.kind is Kind.RULE:
        return body
    # A client names a typed skill itself. It appends the arguments if the body has no placeholder, and a line that
    # defines `$ARGUMENTS` receives them too.
    is_skill = document_format is context.get_format(Kind.SKILL)
    definition = f"`$ARGUMENTS` stands for {ARGUMENTS_MEANING}"
    if is_skill and (not takes_arguments(component) or "$" not in body or definition in body):
        return body
    events = {hook.event for hook in context.plugin.hooks}
    # If that line is escaped, any hook may miss the arguments, in its transcript.
    has_prompt_hook = events if is_skill and ARGUMENTS_MEANING in body else events & _PROMPT_EVENTS
    if not (has_prompt_hook or has_scoped_hooks(component, context.adapter) or get_expansion(component, context)):
        return body
    name = context.names.effective[component.kind, component.name]
    return format_header(name, context.get_typed_format(component).prompt.arguments) + body.lstrip("\n")
