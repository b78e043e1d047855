"""Call the renderers of every component kind, and collect what they yield."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from portkit.findings import Finding
from portkit.model import Activation, BaseComponent, Component, Kind
from portkit.render import agents, commands, manifests, rules, servers, skills, support_files
from portkit.render.artifacts import Dropped, Note, Rendering
from portkit.render.collector import Collector, get_support_feature
from portkit.render.context import RenderContext
from portkit.render.hooks.entries import render_hooks
from portkit.render.output import ContentStore, Output, SupportLevel
from portkit.render.settings import render_config_defaults, render_settings
from portkit.render.skill_forms import record_shared_skill, render_skill_form
lazy from portkit.render.language_servers import render_language_servers
lazy from portkit.render.permissions import render_permissions
lazy from portkit.render.unhooked_tools import disable_unhooked_tools
lazy from portkit.render.user_config import replace_option_references

type ComponentRenderer = Callable[[Component, RenderContext], Rendering]


class Renderers(Struct, frozen=True):
    """The steps that a client's module can replace. Each default is driven by the adapter alone.

    `hooks` receives the rules that a hook must send. `extras` is for output that is of no component kind.
    """

    agent: ComponentRenderer = agents.render_agent
    skill: ComponentRenderer = skills.render_skill
    command: ComponentRenderer = commands.render_command
    rule_file: ComponentRenderer = rules.render_rule_file
    instructions: Callable[[RenderContext], Rendering] = rules.render_instructions
    server: Callable[[BaseComponent, RenderContext], Rendering] = servers.render_server
    hooks: Callable[[RenderContext, Sequence[Component]], Rendering] = render_hooks
    manifest: Callable[[RenderContext], Rendering] = manifests.render_manifest
    extras: Callable[[RenderContext], Rendering] | None = None


def render_output(
    context: RenderContext, renderers: Renderers, store_content: ContentStore
) -> tuple[Output, list[Finding]]:
    collector = Collector(context, store_content)
    output = collector.output
    collector.add_artifacts(_render_components(context, renderers))
    collector.add_artifacts(render_config_defaults(context, {entry.path for entry in output.entries}))
    output.manual_steps = _list_manual_steps(context, output)
    collector.convert_exclusive_entries()

    # Support files come last, because they must not overwrite a generated file.
    output.fates |= dict.fromkeys([(Kind.FILE, path) for path in context.plugin.files], SupportLevel.NATIVE)
    generated = support_files.GeneratedFiles(frozenset(collector.origins), frozenset(collector.merged_paths))
    collector.add_artifacts(support_files.render_support_files(context, generated))
    used_paths, linked_paths = frozenset(collector.origins), frozenset(collector.linked_paths)
    collector.add_artifacts(support_files.render_source_copies(context, used_paths, linked_paths, store_content))
    output.files, notes = support_files.rename_gitignore_files(output.files, context)
    collector.add_artifacts(notes)
    collector.check_directory_conflicts()
    return output, collector.findings


def _render_components(context: RenderContext, renderers: Renderers) -> Rendering:
    delivery = context.delivery
    for components, render_component in (
        (delivery.agents, renderers.agent),
        (delivery.skills, partial(render_skill_form, renderers.skill)),
        (delivery.commands, renderers.command),
        (delivery.rule_files, renderers.rule_file),
    ):
        for component in components:
            yield from render_component(component, context)
    for component in delivery.unsupported:
        yield _describe_unsupported(component, context)
    if context.method.manifest:
        yield from renderers.manifest(context)
    for server in context.plugin.servers:
        if not context.method.servers:
            yield _describe_unsupported(server, context)
        elif dropped := servers.find_unsupported_transport(server, context):
            yield dropped
        elif "userConfig" in context.plugin.fields:
            yield from renderers.server((yield from replace_option_references(server, context)), context)
        else:
            yield from renderers.server(server, context)
    if context.method.language_servers and (
        ".lsp.json" in context.plugin.files or "lspServers" in context.plugin.fields
    ):
        yield from render_language_servers(context)
    if context.adapter.unhooked_tools:
        yield from disable_unhooked_tools(context)
    for rule in (*delivery.concatenated_rules, *delivery.hook_rules):
        yield from rules.record_bare_rule(rule, context)
    for component in delivery.shared:
        yield from _record_shared_component(component, context)
    yield from renderers.instructions(context)
    yield from context.install_context.placement.imports
    yield from renderers.hooks(context, delivery.hook_rules)
    if renderers.extras:
        yield from renderers.extras(context)
    if context.plugin.permissions:
        yield from render_permissions(context)
    yield from render_settings(context)


def _describe_unsupported(component: BaseComponent, context: RenderContext) -> Dropped:
    level, reason = context.adapter.get_support(get_support_feature(component), context.install_context.install_method)
    return Dropped(component, reason if level == SupportLevel.DROPPED else f"the client has no such {component.kind}")


def _record_shared_component(component: Component, context: RenderContext) -> Rendering:
    """Record a component that the client loads from another target's output."""
    is_bare_rule = component.kind is Kind.RULE and component.activation is Activation.ALWAYS
    yield from (rules.record_bare_rule if is_bare_rule else record_shared_skill)(component, context)
    if note := context.get_destination(component).note:
        yield Note(component, note)


def _list_manual_steps(context: RenderContext, output: Output) -> list[str]:
    kinds = {Kind.PLUGIN, *(kind for kind, _ in output.fates)}
    hooks_path = context.method.hooks  # Permission rules and emulated features register hooks too.
    is_module = hooks_path.endswith(".js") and hooks_path in output.files
    if is_module or any(entry.append and entry.path == hooks_path for entry in output.entries):
        kinds.add(Kind.HOOK)
    return list(dict.fromkeys(step for kind, step in context.method.manual_steps.items() if kind in kinds))
