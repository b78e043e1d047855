"""Keep the relative links in a body pointing at the same file when the body or the file moves."""

import posixpath
import re
from copy import replace
lazy from urllib.parse import quote, unquote

from portkit.model import Component, Kind
from portkit.model.paths import RELATIVE_PATH_PATTERN
from portkit.render.artifacts import LinkedPath, Rendering
from portkit.render.context import RenderContext
from portkit.render.paths import ORIGINAL_SUFFIX
from portkit.render.root_files import get_footprint

_VARIABLE_PATH_PATTERN = r"\$\{CLAUDE_(PLUGIN_ROOT|SKILL_DIR)\}/([\w./@-]*\w)"
_MARKDOWN_LINK_PATTERN = r"\]\((?:\./)?([^\s()#]+)"
# Group 1 has the words up to a closing delimiter, which are either the rest of the path or a command's arguments.
_PARENT_LINK = re.compile(
    r"""\.\./(?<![\w./}>-]\.\./)(?:\.\./)*[\w.@-](?:[\w./@-]|%[\dA-Fa-f]{2})*+(?=( [\w./@ -]{1,255}+)["'`>)]|)"""
)


def get_skill_directory(skill: Component, context: RenderContext) -> str:
    """In a plugin, a skill keeps its directory's name, because scripts may depend on it."""
    keeps_directory = context.method.loads_plugin_root and skill.kind is Kind.SKILL
    return f"{context.get_destination(skill).path}/{skill.name if keeps_directory else context.get_name(skill)}"


def get_support_directory(skill: Component, context: RenderContext) -> str:
    """Return the directory of the skill's support files, which can be that of another target's copy."""
    shared_directory = context.install_context.placement.support_directories.get(skill.name)
    return shared_directory if shared_directory and skill.kind is Kind.SKILL else get_skill_directory(skill, context)


def link_support_directory(body: str, skill: Component, context: RenderContext) -> str:
    """If the support files are not beside SKILL.md, redirect the Markdown links to them and name their directory."""
    skill_directory, support_directory = get_skill_directory(skill, context), get_support_directory(skill, context)
    if support_directory == skill_directory:
        return body
    prefix = posixpath.relpath(f"/{support_directory}", f"/{skill_directory}")

    def rewrite_link(link: re.Match[str]) -> str:
        is_support_file = link[1] != "SKILL.md" and f"skills/{skill.name}/{unquote(link[1])}" in context.source_paths
        return f"]({prefix}/{link[1]}" if is_support_file else link[0]

    notice = (
        f"This skill's other files are in `{prefix}/`, relative to this file. "
        "Use that directory wherever the text below means the skill's own directory."
    )
    return f"{notice}\n\n{re.sub(_MARKDOWN_LINK_PATTERN, rewrite_link, body).lstrip('\n')}"


def rewrite_nested_skill_links(text: str, source_path: str, context: RenderContext) -> str:
    """Append `ORIGINAL_SUFFIX` to each relative link to one of `context.nested_skill_paths`."""
    if not context.nested_skill_paths or "/SKILL.md" not in text:
        return text

    def rewrite_link(link: re.Match[str]) -> str:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(source_path), link[0]))
        return link[0] + ORIGINAL_SUFFIX if path in context.nested_skill_paths else link[0]

    return re.sub(RELATIVE_PATH_PATTERN, rewrite_link, text)


def rewrite_nested_skill_variables(component: Component, context: RenderContext) -> Component:
    """Do the same for paths that start with a variable. In a standalone install, those files keep their names."""
    if not (context.nested_skill_paths and context.method.loads_plugin_root):
        return component

    def rewrite_link(link: re.Match[str]) -> str:
        directory = posixpath.dirname(component.path) if link[1] == "SKILL_DIR" else ""
        is_renamed = posixpath.join(directory, link[2]) in context.nested_skill_paths
        return link[0] + ORIGINAL_SUFFIX if is_renamed else link[0]

    return replace(component, body=re.sub(_VARIABLE_PATH_PATTERN, rewrite_link, component.body))


def rewrite_parent_links(text: str, source_path: str, output_directory: str, context: RenderContext) -> Rendering[str]:
    """Adjust the `../` links of `text`, which moves from `source_path` to `output_directory`. Broken links stay."""
    if "../" not in text:
        return text
    linked_paths = []

    def rewrite_link(link: re.Match[str]) -> str:
        for remainder in dict.fromkeys([link[1] or "", ""]):
            if (rewritten := rewrite_path(link[0] + remainder)) is not None:
                return rewritten.removesuffix(remainder) if rewritten.endswith(remainder) else link[0]
        return link[0]

    def rewrite_path(link: str) -> str | None:
        written_path = link.rstrip("./")
        relative_path = unquote(written_path) if "%" in link else written_path
        path = posixpath.normpath(posixpath.join(posixpath.dirname(source_path), relative_path))
        if path not in context.source_paths and path.removesuffix(ORIGINAL_SUFFIX) not in context.nested_skill_paths:
            return None
        linked_paths.append(LinkedPath(path))
        output_path = _get_output_path(path, context)
        if posixpath.normpath(posixpath.join(output_directory, relative_path)) == output_path:
            return link
        new_path = posixpath.relpath(f"/{output_path}", f"/{output_directory}")
        return (quote(new_path, safe="/@") if "%" in link else new_path) + link[len(written_path) :]

    text = _PARENT_LINK.sub(rewrite_link, text)
    yield from linked_paths
    return text


def _get_output_path(source_path: str, context: RenderContext) -> str:
    directory, name, *rest = *source_path.split("/"), ""
    if directory == "skills" and (Kind.SKILL, name) in context.names.declared:
        get_directory = get_skill_directory if rest[0] == "SKILL.md" else get_support_directory
        return "/".join([get_directory(context.skills[name], context), *rest]).rstrip("/")
    is_renamed = source_path.endswith(".md") and source_path in get_footprint(context).linked_instructions
    return context.join_root(source_path) + (ORIGINAL_SUFFIX if is_renamed else "")
