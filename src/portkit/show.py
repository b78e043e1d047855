"""What a target receives of each component, and an estimate of how much of the model's context that takes."""

from collections.abc import Iterator, Mapping
from copy import replace
from typing import NamedTuple

from portkit.adapters import Form, load_adapter
from portkit.clients import render_plugin
from portkit.configure import select_components
from portkit.findings import DiagnosticRule, FatalError, Finding, Report, Severity, find_closest_match
from portkit.model import Activation, BaseComponent, Component, Kind, Plugin, Source
from portkit.render.context import RenderContext, create_context
from portkit.render.delivery import is_user_only
from portkit.render.output import InstallContext, Output, SupportLevel

COMPONENT_NOT_SHOWN = DiagnosticRule(
    "component-not-shown",
    Severity.ERROR,
    "The argument of `portkit show` matches none of the components in the target's bundle, or several. Without an "
    "argument, the command lists their ids.",
)

BYTES_PER_TOKEN = 4
_DOCUMENT_SUFFIXES = (".md", ".mdc", ".toml", ".json", ".yaml")


class ComponentPreview(NamedTuple):
    """`always_tokens` are in every request, and `on_use_tokens` are added when the component is used.

    Both are None for a hook or a server, whose output is known only at run time. `files` has the text of the generated
    files by their path in the bundle, and is empty in a listing.
    """

    plugin: str
    id: str
    support: SupportLevel
    always_tokens: int | None
    on_use_tokens: int | None
    files: Mapping[str, str] = frozendict()
    findings: tuple[Finding, ...] = ()


def list_components(source: Source, target: str) -> list[ComponentPreview]:
    return [
        preview for plugin in _select_plugins(source, target) for _, preview in _describe_components(plugin, target)
    ]


def show_component(source: Source, target: str, reference: str) -> ComponentPreview:
    """`reference` is an id such as `skills/pdf` or a bare name, with or without the prefix `PLUGIN:`."""
    plugin, component = _find_component(_select_plugins(source, target), target, reference)
    preview = next(preview for each, preview in _describe_components(plugin, target) if each is component)
    output = render_plugin(plugin, target, report := Report())
    findings = (each for each in report.findings if (each.kind, each.name) == (component.kind, component.name))
    return preview._replace(files=_select_files(plugin, component, output), findings=tuple(findings))


def _select_plugins(source: Source, target: str) -> list[Plugin]:
    """Return the plugins as a build for `target` has them."""
    plugins = (select_components(plugin).plugin for plugin in source.plugins if plugin.has_target(target))
    return [
        plugin.exclude_components([each for each in plugin.all_components if not each.has_target(target)])
        for plugin in plugins
    ]


def _find_component(plugins: list[Plugin], target: str, reference: str) -> tuple[Plugin, BaseComponent]:
    candidates = {
        f"{plugin.name}:" * (len(plugins) > 1) + component.id: (plugin, component)
        for plugin in plugins
        for component in plugin.all_components
    }
    matches = [
        key
        for key, (plugin, component) in candidates.items()
        if reference.removeprefix(f"{plugin.name}:") in (component.id, component.name)
    ]
    if len(matches) > 1:
        hint = f"write one of {', '.join(f'`{key}`' for key in matches)}"
        raise FatalError(COMPONENT_NOT_SHOWN, None, f"`{reference}` matches {len(matches)} components", hint)
    if not matches:
        closest = find_closest_match(reference, candidates, 0.6)
        hint = f"did you mean `{closest}`?" if closest else "`portkit show` lists them"
        raise FatalError(COMPONENT_NOT_SHOWN, None, f"{target} gets no component `{reference}`", hint)
    return candidates[matches[0]]


def _describe_components(plugin: Plugin, target: str) -> Iterator[tuple[BaseComponent, ComponentPreview]]:
    levels = render_plugin(plugin, target, Report()).fates
    context = create_context(plugin, load_adapter(target), InstallContext())
    for component in plugin.all_components:
        level = levels.get((component.kind, component.name), SupportLevel.DROPPED)
        tokens: tuple[int | None, int | None] = None, None
        if level is SupportLevel.DROPPED:
            tokens = 0, 0
        elif isinstance(component, Component):
            always_text, on_use_text = _split_text(component, context)
            tokens = _estimate_tokens(always_text), _estimate_tokens(on_use_text)
        yield component, ComponentPreview(plugin.name, component.id, level, *tokens)


def _split_text(component: Component, context: RenderContext) -> tuple[str, str]:
    """Return the text that the client always loads, and the text that it loads on use."""
    destination = context.delivery.destinations.get((component.kind, component.name))
    form = destination.form if destination else None
    if component.kind is Kind.RULE and (component.activation is Activation.ALWAYS or form is Form.CONCATENATED):
        return component.body, ""
    description = component.full_description
    if component.kind is not Kind.AGENT:
        description = description[: context.adapter.limits.get("skill_description")]
    return f"{component.name}: {description}" if _is_listed(component, form, context) else "", component.body


def _is_listed(component: Component, form: Form | None, context: RenderContext) -> bool:
    """Whether the client tells the model the component's name and description."""
    if component.kind is Kind.RULE:
        return component.activation is Activation.REQUESTED
    if form is Form.COMMAND:  # Only a client that has `disable-model-invocation` lets the model start a command.
        command_format = context.get_format(Kind.COMMAND)
        is_invocable = command_format.copy_all or "disable-model-invocation" in command_format.copied
        return is_invocable and not component.fields.get("disable-model-invocation")
    return component.kind is Kind.AGENT or not is_user_only(component)


def _estimate_tokens(text: str) -> int:
    return -(-len(text.encode()) // BYTES_PER_TOKEN)


def _select_files(plugin: Plugin, component: BaseComponent, output: Output) -> dict[str, str]:
    """Return the generated documents that differ when `plugin` is rendered without `component`.

    A component with separate files also changes those that mention it, which are then omitted.
    """
    # Its support files stay, so that they do not count as a difference.
    remainder = replace(plugin.exclude_components([component]), files=plugin.files)
    other_files = render_plugin(remainder, output.target, Report()).files
    changed_paths = [
        path
        for path, file in output.files.items()
        if path.endswith(_DOCUMENT_SUFFIXES) and file not in (other_files.get(path), plugin.files.get(path))
    ]
    added_paths = [path for path in changed_paths if path not in other_files]
    paths = added_paths if added_paths and isinstance(component, Component) else changed_paths
    return {path: output.files[path].data.decode(errors="replace") for path in paths}
