"""Copy the plugin's support files, and rename those that the client would load or that a generated file replaces."""

from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache, partial

from msgspec import Struct

from portkit.adapters import InstallMethod
from portkit.bridge.globs import GlobList
from portkit.content import File
from portkit.fields import Fields
from portkit.findings import Location
from portkit.formats import emit
from portkit.formats.text import decode_text
from portkit.model import BaseComponent, Component, Kind
from portkit.model.paths import PACKAGE_JSON
from portkit.render.artifacts import Delivered, Dropped, Note, OutputFile, Rendering, Weakened
from portkit.render.context import RenderContext, get_inline_content
from portkit.render.fields import omit_build_only_keys, select_fields
from portkit.render.links import get_skill_directory, rewrite_nested_skill_links, rewrite_parent_links
from portkit.render.node_packages import build_package_json
from portkit.render.output import ContentStore, SupportLevel
from portkit.render.paths import ORIGINAL_SUFFIX, fold_path
from portkit.render.root_files import UNCOPIED_PATHS, check_allow_list, get_footprint
lazy from portkit.render.emulated_files import is_emulated_file

CLAUDE_MANIFEST = ".claude-plugin/plugin.json"
VARIABLES_FILE = "portkit-variables.json"
# A shell guard that git checks out with CRLF exits with 2, which blocks every call.
PRESERVE_LINE_ENDINGS = b"* -text\n"
_UNSUPPORTED_FEATURE_REASONS = {
    "output-styles": "output styles are not loaded",
    ".lsp.json": "language servers are not started",
    "bin": "programs in bin/ are not put on the PATH",
    "settings.json": "a plugin's settings.json is not read",
}


class GeneratedFiles(Struct, frozen=True):
    """What the component renderers produced: output paths after `fold_path`, and the paths of each `MergedPath`."""

    folded_paths: frozenset[str]
    merged_paths: frozenset[str]


def render_support_files(context: RenderContext, generated: GeneratedFiles) -> Rendering:
    footprint, plugin = get_footprint(context), context.plugin
    paths = [path for path in plugin.files if path not in UNCOPIED_PATHS and path not in generated.merged_paths]
    needed_paths = [path for path in paths if path in footprint.paths]
    has_root = footprint.uses_root or plugin.variables or _has_generated_root(context, generated)
    root_files = {
        context.join_root(path): content
        for path, content in (_build_root_files(context, needed_paths) if has_root else {}).items()
        if path != CLAUDE_MANIFEST or fold_path(context.join_root(path)) not in generated.folded_paths
    }
    yield from (OutputFile(path, content) for path, content in root_files.items())
    used_paths = generated.folded_paths.union(map(fold_path, root_files))
    yield from check_allow_list(footprint, plugin)
    for path in paths:
        yield from _report_unsupported_feature(path, context)
    for path in needed_paths:
        yield from _copy_root_file(path, context, used_paths, is_instructions=path in footprint.linked_instructions)
    if context.method.skills and not context.method.loads_plugin_root:
        for skill in context.written_skills.values():
            if skill.name not in context.install_context.placement.support_directories:
                yield from _copy_skill_files(skill, context, used_paths)


def _has_generated_root(context: RenderContext, generated: GeneratedFiles) -> bool:
    """Hooks and servers need the root even if it has none of their files: they find the project by it."""
    prefix = fold_path(context.join_root(""))
    has_commands = bool(context.plugin.hooks or context.plugin.servers)
    return has_commands or any(path.startswith(prefix) for path in generated.folded_paths)


def _build_root_files(context: RenderContext, needed_paths: Iterable[str]) -> dict[str, File | str]:
    plugin = context.plugin
    manifest = {"name": plugin.name} | select_fields(plugin, "version", "description", "author", "userConfig")
    files: dict[str, File | str] = {CLAUDE_MANIFEST: emit.format_json(manifest)}  # scripts read their version from it
    if plugin.variables:
        files[VARIABLES_FILE] = emit.format_json(dict(plugin.variables))
    attributes = get_inline_content(plugin.files.get(".gitattributes", File(b"")))
    attributes = attributes.removesuffix(PRESERVE_LINE_ENDINGS).rstrip()
    files[".gitattributes"] = File((attributes and attributes + b"\n") + PRESERVE_LINE_ENDINGS)
    if context.install_context.install_method is not InstallMethod.BUNDLE and (
        package := build_package_json(plugin, "", needed_paths)
    ):
        files[PACKAGE_JSON] = package
    return files


def _report_unsupported_feature(path: str, context: RenderContext) -> Rendering:
    if (feature := path.partition("/")[0]) in context.method.supported_features:
        return
    if feature in _UNSUPPORTED_FEATURE_REASONS and is_emulated_file(path, context):
        yield Delivered(_create_file_component(path, context), SupportLevel.EMULATED)
    elif feature in _UNSUPPORTED_FEATURE_REASONS:
        yield Dropped(_create_file_component(path, context), _UNSUPPORTED_FEATURE_REASONS[feature])
    elif feature == "workflows" and path.endswith(".js"):
        yield Dropped(_create_file_component(path, context), "workflow scripts are not loaded")
    elif feature == "extensions" and path.endswith("/extension.mjs"):
        yield Dropped(_create_file_component(path, context), "canvas extensions are not loaded")
    elif (
        feature == "policies"
        and path.endswith(".toml")
        and b"[[rule]]" in get_inline_content(context.plugin.files[path])
    ):
        yield Dropped(_create_file_component(path, context), "tool policies are not enforced", is_restriction=True)


def _copy_root_file(
    path: str, context: RenderContext, used_paths: Container[str], *, is_instructions: bool
) -> Rendering:
    method, file = context.method, context.plugin.files[path]
    if method.loads_plugin_root and context.nested_skill_paths and path.startswith("skills/"):
        file = yield from _rewrite_links(file, path, path, context)
    output_path = context.join_root(path)
    if fold_path(output_path) in used_paths or (
        method.loads_plugin_root and context.reserved_path_pattern.fullmatch(path)
    ):
        yield _describe_rename(path, context)
        output_path += ORIGINAL_SUFFIX
    elif is_instructions:
        output_path += ORIGINAL_SUFFIX
    yield OutputFile(output_path, file, Location(f"{context.plugin.root}/{path}"))


def _copy_skill_files(skill: Component, context: RenderContext, used_paths: Container[str]) -> Rendering:
    """A standalone skill needs its files beside it."""
    source_directory, output_directory = f"skills/{skill.name}/", get_skill_directory(skill, context)
    paths = context.skill_files.get(skill.name, ())
    for path in paths:
        output_path = f"{output_directory}/{path.removeprefix(source_directory)}"
        file = yield from _rewrite_links(context.plugin.files[path], path, output_path, context)
        if fold_path(output_path) in used_paths:
            continue
        if context.reserved_path_pattern.fullmatch(path):
            yield _describe_rename(path, context)
            output_path += ORIGINAL_SUFFIX
        yield OutputFile(output_path, file, Location(f"{context.plugin.root}/{path}"))
    if package := build_package_json(context.plugin, source_directory, paths):
        yield OutputFile(f"{output_directory}/{PACKAGE_JSON}", package)


def _rewrite_links(file: File, source_path: str, output_path: str, context: RenderContext) -> Rendering[File]:
    data = get_inline_content(file) if source_path.endswith(".md") else b""
    if b"../" in data or (data and context.nested_skill_paths):
        with suppress(UnicodeDecodeError):
            text = rewrite_nested_skill_links(data.decode(), source_path, context)
            if output_path != source_path:
                text = yield from rewrite_parent_links(text, source_path, output_path.rpartition("/")[0], context)
            return File(text.encode(), file.executable)
    return file


def _create_file_component(path: str, context: RenderContext) -> BaseComponent:
    return BaseComponent(Kind.FILE, path, Fields({}, f"{context.plugin.root}/{path}"))


def _describe_rename(path: str, context: RenderContext) -> Weakened:
    reason = f"copied with the suffix `{ORIGINAL_SUFFIX}`, since that path is reserved in {context.adapter.title}"
    return Weakened(_create_file_component(path, context), reason)


def render_source_copies(
    context: RenderContext, used_paths: Container[str], linked_paths: Container[str], store_content: ContentStore
) -> Rendering:
    """Keep components at their source paths too, for the bodies and scripts that open them there."""
    footprint, serializer = get_footprint(context), _Serializer(store_content)
    for component in context.plugin.components:
        if context.method.loads_plugin_root:
            is_needed = component.path in linked_paths and not context.reserved_path_pattern.fullmatch(component.path)
        else:
            is_referenced = component.path in footprint.paths
            is_needed = is_referenced and "targets" not in component.fields  # the root is shared with the other targets
        if is_needed and fold_path(path := context.join_root(component.path)) not in used_paths:
            yield OutputFile(path, component.get_cached(serializer))


class _Serializer(Struct, frozen=True):
    """Unlike a `partial`, it equals another for the same store, so the targets share its cached result."""

    store_content: ContentStore

    def __call__(self, component: Component) -> File:
        text = emit.format_markdown(omit_build_only_keys(component.fields.data), component.body)
        return self.store_content(text.encode())


def rename_gitignore_files(files: Mapping[str, File], context: RenderContext) -> tuple[dict[str, File], list[Note]]:
    """Rename each `.gitignore` that matches one of the output `files`, which git would then omit from a commit."""
    matchers = {
        path.removesuffix(".gitignore"): _compile_gitignore(get_inline_content(file))
        for path, file in files.items()
        if path == ".gitignore" or path.endswith("/.gitignore")
    }
    renamed = set()
    for path in files if matchers else ():
        end = len(path)
        while end:
            end = path.rfind("/", 0, end - 1) + 1
            if (is_ignored := matchers.get(path[:end])) and is_ignored(path[end:]):
                renamed.add(f"{path[:end]}.gitignore")
    reason = f"copied with the suffix `{ORIGINAL_SUFFIX}`, since git would ignore other files of the plugin"
    notes = [
        Note(_create_file_component(path.removeprefix(context.join_root("")), context), reason)
        for path in sorted(renamed)
    ]
    return {path + ORIGINAL_SUFFIX if path in renamed else path: file for path, file in files.items()}, notes


@lru_cache(maxsize=64)
def _compile_gitignore(content: bytes) -> Callable[[str], bool | None]:
    globs = GlobList(decode_text(content, errors="replace").splitlines())
    return cache(partial(globs.match_path, include_parents=True))
