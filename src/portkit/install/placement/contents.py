"""Compare what the targets need from each component, to find those that can use one copy of it."""

from collections.abc import Mapping, Sequence
from copy import replace

from portkit.adapters import Destination, Form, load_adapter
from portkit.clients import load_renderers
from portkit.content import File
from portkit.install.placement.destinations import Content
from portkit.model import BaseComponent, Component, Kind, Plugin
from portkit.render.artifacts import OutputFile
from portkit.render.context import RenderContext, create_context
from portkit.render.output import InstallContext, Output

type Variants = dict[tuple[str, str], dict[str, BaseComponent]]
"""Each component, by its feature and name, and then by target. A template can give each target another variant."""
type Contents = dict[tuple[str, str], dict[str, Content]]
type _Description = tuple[object, object, str]
"""The values that the fields of a `Content` stand for."""


def compute_contents(
    plugin: Plugin,
    variants: Variants,
    skill_destinations: Mapping[str, Sequence[Destination]],
    contexts: Mapping[str, InstallContext],
) -> Contents:
    skill_contexts = {
        target: _create_portable_context(plugin, target, destinations, contexts[target])
        for target, destinations in skill_destinations.items()
        if destinations and len(skill_destinations) > 1
    }

    def describe_component(component: BaseComponent, target: str) -> _Description:
        if not isinstance(component, Component):
            return None, None, ""
        if component.kind is Kind.SKILL and target in skill_contexts:
            return _describe_skill(component, skill_contexts[target])
        return (component.body, target if component.get_overrides(target) else ""), None, ""

    return {
        key: _number_values({target: describe_component(component, target) for target, component in components.items()})
        for key, components in variants.items()
    }


def _number_values(descriptions: Mapping[str, _Description]) -> dict[str, Content]:
    """Replace each value by the index of its first occurrence. That frees the texts, and most components then agree."""
    meanings, texts, _ = zip(*descriptions.values(), strict=True)
    return {
        target: Content(meanings.index(meaning), texts.index(text), name)
        for target, (meaning, text, name) in descriptions.items()
    }


def separate_disputed_skills(
    contents: Contents, outputs: Sequence[Output], contexts: Mapping[str, InstallContext]
) -> bool:
    """Mark in `contents` the portable skills for which `outputs` disagree, and return whether that changed it.

    Skills with equal text can still differ in their links, if those lead to skills that not all targets share.
    """
    files: dict[str, File] = {}
    disputed_names = set()
    for output in outputs:
        names_by_directory = {
            f"{destination.path}/{output.names[kind, name]}/": name
            for (kind, name), destination in contexts[output.target].placement.destinations.items()
            if destination.form is Form.PORTABLE_SKILL
        }
        for path, file in output.files.items() if names_by_directory else ():
            if (first := files.setdefault(path, file)) is not file and first != file:
                disputed_names |= {name for prefix, name in names_by_directory.items() if path.startswith(prefix)}
    separated: Contents = {
        (Kind.SKILL, name): {
            target: replace(each, text=index) for index, (target, each) in enumerate(contents[Kind.SKILL, name].items())
        }
        for name in disputed_names
    }
    has_changed = any(contents[key] != by_target for key, by_target in separated.items())
    contents |= separated
    return has_changed


def _create_portable_context(
    plugin: Plugin, target: str, destinations: Sequence[Destination], context: InstallContext
) -> RenderContext:
    """Return a context in which every skill is portable, if `destinations` has such a destination."""
    destination = next(
        (destination for destination in destinations if destination.form is Form.PORTABLE_SKILL), destinations[0]
    )
    skill_destinations = {(Kind.SKILL, skill.name): destination for skill in plugin.get_components(Kind.SKILL)}
    placement = replace(context.placement, destinations=skill_destinations)
    return create_context(plugin, load_adapter(target), replace(context, placement=placement))


def _describe_skill(skill: Component, context: RenderContext) -> _Description:
    target = context.adapter.name
    if any(path.startswith(f"skills/{skill.name}/") for path in context.plugin.file_variants):
        return target, target, ""  # Its support files differ by target, so it cannot use another's copy.
    artifacts = load_renderers(target).skill(skill, context)
    text = str(next(artifact.content for artifact in artifacts if isinstance(artifact, OutputFile)))
    has_native_frontmatter = "when_to_use" in skill.fields or "overrides" in skill.fields
    body = text.partition("\n---\n")[2]
    name = context.get_name(skill)
    meaning = (name, body, target if has_native_frontmatter else "")
    return meaning, text, name if skill.name in context.skill_files else ""
