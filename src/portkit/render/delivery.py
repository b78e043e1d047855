"""Decide in which form each component reaches the client, which may be as a component of another kind."""

from collections.abc import Mapping

from msgspec import Struct

from portkit.adapters import Adapter, Destination, Form, InstallPaths
from portkit.model import Activation, Component, Kind, Plugin
from portkit.render.names import create_slug, truncate_name
from portkit.render.output import Placement

_MAX_SKILL_NAME_LENGTH = 64


class Delivery(Struct, frozen=True):
    """A plugin's components by their form in the client. `skills` and `commands` include those converted to one.

    `shared` are those that the client loads from another target's output. `destinations` is by kind and source name.
    """

    agents: list[Component]
    skills: list[Component]
    commands: list[Component]
    rule_files: list[Component]
    concatenated_rules: list[Component]
    hook_rules: list[Component]
    shared: list[Component]
    unsupported: list[Component]
    destinations: Mapping[tuple[Kind, str], Destination]


def plan_delivery(plugin: Plugin, method: InstallPaths, placement: Placement) -> Delivery:
    destinations: dict[tuple[Kind, str], Destination] = {}
    delivery = Delivery([], [], [], [], [], [], [], [], destinations)
    components_by_form = {
        Form.AGENT: delivery.agents,
        Form.SKILL: delivery.skills,
        Form.PORTABLE_SKILL: delivery.skills,
        Form.COMMAND: delivery.commands,
        Form.FILE: delivery.rule_files,
        Form.CONCATENATED: delivery.concatenated_rules,
        Form.IMPORTED: delivery.concatenated_rules,
        Form.HOOK: delivery.hook_rules,
        Form.SHARED: delivery.shared,
    }
    rules = sorted(plugin.get_components(Kind.RULE), key=lambda rule: rule.activation is Activation.PATHS)
    others = (component for kind in (Kind.AGENT, Kind.SKILL, Kind.COMMAND) for component in plugin.get_components(kind))
    for component in (*others, *rules):
        key = component.kind, component.name
        if not (
            destination := placement.destinations.get(key) or get_default_destination(get_feature(component), method)
        ):
            delivery.unsupported.append(component)
            continue
        destinations[key] = destination
        if component.kind not in placement.bundled_kinds:
            components_by_form[destination.form].append(component)
    return delivery


def get_feature(component: Component) -> str:
    """Return the component's key in `alternative_destinations`: a rule's activation, or else its kind."""
    return component.activation if component.kind is Kind.RULE else component.kind


def get_default_destination(feature: str, method: InstallPaths) -> Destination | None:
    """Return the destination of `feature` in an empty project with no other target, or None if the client lacks it."""
    if feature == Kind.COMMAND and method.components[Kind.COMMAND].as_skill:
        feature = Kind.SKILL
    match method.components[Kind.RULE].delivery.get(feature, feature):
        case Form.HOOK:
            return Destination(Form.HOOK)
        case Form.FILE | Form.CONCATENATED as form:
            return Destination(Form(form), method.rules)
        case Form.AGENT if method.agents:
            return Destination(Form.AGENT, method.agents)
        case Form.SKILL if method.skills:
            return Destination(Form.SKILL, method.skills)
        case Form.COMMAND if method.commands:
            return Destination(Form.COMMAND, method.commands)
        case Kind.SERVER if method.servers:
            return Destination(Form.ENTRY, method.servers)
    return None


def is_user_only(component: Component) -> bool:
    """Whether only the user may start the component."""
    if component.kind is Kind.RULE:
        return component.activation is Activation.MANUAL
    return bool(component.fields.data.get("disable-model-invocation"))


def has_scoped_hooks(component: Component, adapter: Adapter) -> bool:
    """Whether the bridge runs hooks from the frontmatter of a skill or command once it has seen that invoked."""
    if not component.fields.data.get("hooks") or component.kind is Kind.RULE:
        return False
    if adapter.hooks and adapter.hooks.skips_typed_skills:
        return False
    return isinstance(component.fields["hooks"], dict) and {"UserPromptSubmit", "PostToolUse"} <= adapter.events.keys()


def assign_skill_copy_names(command_names: Mapping[str, str], used_names: set[str]) -> dict[str, str]:
    """Map each key of `command_names` to a name for that command's skill copy, and add it to `used_names`."""
    copy_names = {}
    for source_name, native_name in command_names.items():
        name = f"{create_slug(native_name)}-{Kind.COMMAND}"
        while truncate_name(name, _MAX_SKILL_NAME_LENGTH) in used_names:
            name += f"-{Kind.COMMAND}"
        copy_names[source_name] = truncate_name(name, _MAX_SKILL_NAME_LENGTH)
        used_names.add(copy_names[source_name])
    return copy_names
