"""Select the files of the plugin's root: only those that its components need."""

import operator
from collections.abc import Iterable, Iterator
from copy import replace

from msgspec import Struct, field

from portkit.adapters import InstallMethod, load_adapter
from portkit.findings import DiagnosticRule, Finding, Severity
from portkit.model import Kind, Plugin
from portkit.render.context import RenderContext, select_target_content
lazy from portkit.footprint.closure import Footprint, compute_footprint
lazy from portkit.footprint.index import PluginIndex

UNCOPIED_PATHS = ("verify.yaml", ".gitattributes")

NOT_BUNDLED = DiagnosticRule(
    "not-bundled",
    Severity.NOTE,
    "A bundle has the components, the files that they refer to directly or through other files, the license and the "
    "README. `portkit build --verbose` lists the rest. If one of those is needed at run time, list it under `include` "
    "in plugin.yaml.",
)
UNLISTED_FILE = DiagnosticRule(
    "unlisted-file",
    Severity.WARNING,
    "`files` in plugin.yaml is the complete list of support files to ship, and it omits one that a component or a "
    "script refers to. That reference would not resolve in a bundle or an install.",
)


class _Analysis(Struct):
    """`content` has the objects that the result depends on. `footprints` is by `loads_root`."""

    content: tuple[object, ...]
    index: PluginIndex
    footprints: dict[bool, Footprint] = field(default_factory=dict)


def get_footprint(context: RenderContext) -> Footprint:
    is_bundle = context.install_context.install_method is InstallMethod.BUNDLE
    return _get_footprint(context.plugin, loads_root=context.method.loads_plugin_root, is_bundle=is_bundle)


def list_unbundled_paths(plugin: Plugin, targets: Iterable[str]) -> list[str]:
    """Return the support files that no bundle has. A worker that is forked afterwards inherits the analysis."""
    skill_prefixes = tuple(f"skills/{skill.name}/" for skill in plugin.get_components(Kind.SKILL))
    paths = {path for path in plugin.files if not path.startswith(skill_prefixes)}
    paths -= {*UNCOPIED_PATHS, *(f"{path}.j2" for path in plugin.file_variants)}
    for target in targets if paths else ():
        selected = select_target_content(plugin, target)
        loads_root = load_adapter(target).install_methods[InstallMethod.BUNDLE].loads_plugin_root
        paths -= _get_footprint(selected, loads_root=loads_root, is_bundle=True).paths
    return sorted(paths)


def check_allow_list(footprint: Footprint, plugin: Plugin) -> Iterator[Finding]:
    for path in sorted(footprint.unlisted_paths):
        location, text = plugin.get_location("files"), "a component refers to this file, and `files` omits it"
        yield Finding(UNLISTED_FILE, location, text, "add it to `files`", subject=path)


def _get_footprint(plugin: Plugin, *, loads_root: bool, is_bundle: bool) -> Footprint:
    """Each link in a body asks for this, so the look-up must not depend on the plugin's size."""
    if (key := (id(plugin), loads_root, is_bundle)) not in plugin.cache:
        analysis = _get_analysis(plugin)
        if loads_root not in analysis.footprints:
            analysis.footprints[loads_root] = compute_footprint(analysis.index, loads_root=loads_root)
        footprint = analysis.footprints[loads_root]
        if is_bundle:  # It is not inside a project, so no client takes a file in it for the project's instructions.
            paths = footprint.paths | analysis.index.readme_paths
            footprint = replace(footprint, paths=paths, linked_instructions=frozenset(), uses_root=True)
        plugin.cache[key] = footprint, plugin  # The reference keeps the id from being reused.
    cached_footprint: Footprint = plugin.cache[key][0]
    return cached_footprint


def _get_analysis(plugin: Plugin) -> _Analysis:
    """The targets that have the same content share one analysis."""
    analyses: list[_Analysis] = plugin.cache.setdefault(_Analysis, [])
    content = (plugin.fields, plugin.scaffold, *plugin.all_components, *plugin.files, *plugin.files.values())
    for analysis in analyses:
        if len(analysis.content) == len(content) and all(map(operator.is_, analysis.content, content, strict=True)):
            return analysis
    analyses.append(_Analysis(content, PluginIndex(plugin)))
    return analyses[-1]
