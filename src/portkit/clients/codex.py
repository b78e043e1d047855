"""Codex has a policy file for skills that only the user starts, and expands no variables in a server's settings."""

import re
from typing import Any

from portkit.formats import emit
from portkit.model import BaseComponent, Component, Kind
from portkit.model.paths import SKILL_POLICY
from portkit.model.server_options import OPTIONS
from portkit.model.values import omit_keys
from portkit.render import manifests, rules, servers, skills
from portkit.render.artifacts import Dropped, MergedPath, OutputFile, Rendering, Weakened
from portkit.render.context import RenderContext
from portkit.render.delivery import is_user_only
from portkit.render.fields import select_fields
from portkit.render.links import get_skill_directory
from portkit.render.pipeline import Renderers
from portkit.render.server_options import build_options
from portkit.render.servers import VARIABLE_REFERENCE

_USER_ONLY_POLICY = "policy:\n  allow_implicit_invocation: false\n"


def _render_manifest(context: RenderContext) -> Rendering:
    version = context.plugin.version
    return manifests.render_manifest(context, {"version": version and re.sub(r"[^A-Za-z0-9.+_-]", "-", version)})


def _render_skill(skill: Component, context: RenderContext) -> Rendering:
    """Codex ignores `disable-model-invocation`, and reads the skill's policy file instead."""
    yield from skills.render_skill(skill, context)
    if not is_user_only(skill):
        return
    source_path, output_path = (
        f"skills/{skill.name}/{SKILL_POLICY}",
        f"{get_skill_directory(skill, context)}/{SKILL_POLICY}",
    )
    settings = context.plugin.parsed_files.get(source_path) if skill.kind is Kind.SKILL else None
    if settings is None:
        yield OutputFile(output_path, _USER_ONLY_POLICY, skill.get_location())
        return
    policy = settings["policy"] if isinstance(settings.get("policy"), dict) else {}
    if policy.get("allow_implicit_invocation") is False:
        return  # the author's file is copied with the skill's other files
    text = emit.format_yaml({**settings, "policy": policy | {"allow_implicit_invocation": False}})
    yield OutputFile(output_path, text, skill.get_location())
    if output_path == context.join_root(source_path):
        yield MergedPath(source_path)


def _render_instructions_copy(context: RenderContext) -> Rendering:
    """Codex does not load a plugin's AGENTS.md. This copy of the rules is for users to paste into a project's."""
    if context.method.loads_plugin_root and context.delivery.hook_rules:
        text = yield from rules.concatenate_rules(context.delivery.hook_rules, context, "")
        yield OutputFile(context.method.rules, text)


def _render_server(server: BaseComponent, context: RenderContext) -> Rendering:
    if server.fields["type"] == "stdio":
        settings = yield from _build_local_settings(server, context)
    elif any(reference["default"] is None for reference in VARIABLE_REFERENCE.finditer(server.fields["url"])):
        yield Dropped(server, "its URL contains a variable, which Codex cannot expand", "url")
        return
    else:
        settings = yield from _build_remote_settings(server)
    options = yield from _build_options(server, context)
    yield from servers.render_entry(server, context, settings | options)


def _build_options(server: BaseComponent, context: RenderContext) -> Rendering[dict[str, Any]]:
    options = select_fields(server, *OPTIONS)
    if VARIABLE_REFERENCE.search(str(options.get("oauth"))):
        yield Weakened(server, "its `oauth` contains a variable, which Codex cannot expand, and is omitted", "oauth")
        del options["oauth"]
    if helper := options.pop("headersHelper", ""):
        if context.get_format(Kind.SERVER).starts_in_plugin_root and "CLAUDE_PLUGIN_ROOT" in helper:
            yield Weakened(server, "its `headersHelper` cannot find the plugin's directory, and is omitted")
        else:
            options["headersHelper"] = servers.expand_directory_variables(helper, context)
    return (yield from build_options(server, context, options))


def _build_local_settings(server: BaseComponent, context: RenderContext) -> Rendering[dict[str, Any]]:
    """Codex forwards environment variables by name, and a launcher expands the references."""
    source_settings = yield from servers.omit_unusable_cwd(server, context, servers.get_launch_settings(server, "cwd"))
    forwarded_names: dict[str, None] = {}

    def forward_variable(reference: re.Match[str]) -> str:
        forwarded_names[reference["name"]] = None
        return reference[0]

    settings = yield from servers.replace_references(server, context, source_settings, forward_variable)
    environment = settings.pop("env", {})
    forwarded = (name for name in forwarded_names if environment.get(name) == f"${{{name}}}")
    if environment := omit_keys(environment, *forwarded):
        settings["env"] = environment
    settings = yield from servers.wrap_in_launcher(
        server, settings, context, lambda word: bool(VARIABLE_REFERENCE.search(word))
    )
    uses_root = servers.PLUGIN_ROOT_VARIABLE in str(source_settings)
    if context.get_format(Kind.SERVER).starts_in_plugin_root and (uses_root or "cwd" in settings):
        settings.setdefault("cwd", ".")  # Codex resolves it against the plugin's root.
        yield servers.describe_working_directory(server)
    return settings | ({"env_vars": list(forwarded_names)} if forwarded_names else {})


def _build_remote_settings(server: BaseComponent) -> Rendering[dict[str, Any]]:
    url = server.fields["url"]
    if VARIABLE_REFERENCE.search(url):
        yield Weakened(server, "the variables in its URL always have their defaults", "url")
    if server.fields["type"] == "sse":
        yield Weakened(server, "it is reached by streamable HTTP, not by SSE", "type")
    settings: dict[str, Any] = {"url": VARIABLE_REFERENCE.sub(r"\g<default>", url)}
    for header, value in server.fields.get("headers", {}).items():
        is_bearer = header.lower() == "authorization" and value.startswith("Bearer ")
        reference = VARIABLE_REFERENCE.fullmatch(value.removeprefix("Bearer ") if is_bearer else value)
        if reference and reference["default"]:
            yield Weakened(server, "the default of a variable in a header is not used", "headers")
        if reference and is_bearer:
            settings["bearer_token_env_var"] = reference["name"]
        elif reference:
            settings.setdefault("env_http_headers", {})[header] = reference["name"]
        elif VARIABLE_REFERENCE.search(value):
            yield Weakened(server, f"the header {header} mixes text and a variable, and is not sent", "headers")
        else:
            settings.setdefault("http_headers", {})[header] = value
    return settings


RENDERERS = Renderers(
    skill=_render_skill,
    server=_render_server,
    manifest=_render_manifest,
    extras=_render_instructions_copy,
)
