"""What a component needs, or loses, when it is a skill in a client that has no form of its own for it."""

from collections.abc import Callable
from copy import replace

from portkit.model import Activation, Component, Kind
from portkit.render.artifacts import Delivered, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.delivery import is_user_only
from portkit.render.fields import build_fields

_USER_ONLY_FIELD = "disable-model-invocation"


def render_skill_form(
    render_skill: Callable[[Component, RenderContext], Rendering], component: Component, context: RenderContext
) -> Rendering:
    if component.kind is not Kind.SKILL:
        yield from _check_user_only(component, context)
        if component.kind is Kind.RULE and component.activation is Activation.PATHS:
            component = _add_scope_to_description(component)
    yield from render_skill(component, context)


def record_shared_skill(component: Component, context: RenderContext) -> Rendering:
    """Record a skill that another target writes. This client still ignores the fields that it does not support."""
    yield from build_fields(component, context, context.get_format(Kind.SKILL).fields, {})
    if component.kind is not Kind.SKILL:
        yield from _check_user_only(component, context)
    yield Delivered(component)


def _check_user_only(component: Component, context: RenderContext) -> Rendering:
    skill_format = context.get_format(Kind.SKILL)
    is_enforced = skill_format.user_only or skill_format.copy_all or _USER_ONLY_FIELD in skill_format.copied
    if is_user_only(component) and not is_enforced:
        yield Weakened(component, "the model can start it without the user", _USER_ONLY_FIELD, is_restriction=True)


def _add_scope_to_description(rule: Component) -> Component:
    """The model chooses a skill by its description alone."""
    globs = ", ".join(f"`{glob}`" for glob in rule.fields["paths"])
    description = f"Read before working on files that match {globs}. {rule.description}"
    return replace(rule, fields=rule.fields.merge_data({"description": description.strip()}))
