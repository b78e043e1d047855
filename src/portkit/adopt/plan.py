"""Plans an adoption: what canonical/ gains, and which originals it replaces. Nothing here writes."""

from collections import Counter
from collections.abc import Collection

from msgspec import Struct

from portkit.adopt.components import merge_components
from portkit.adopt.entries import merge_hooks, merge_permissions, merge_servers
from portkit.adopt.instruction_files import adopt_instruction_files
from portkit.adopt.leftovers import report_leftovers
from portkit.adopt.originals import read_originals
from portkit.adopt.project import SOURCE_DIRECTORY, Project
from portkit.adopt.rules import RuleMerger
from portkit.adopt.source import plan_source
from portkit.adopt.takeover import Takeover
from portkit.content import File
from portkit.filesystem.changes import Change
from portkit.model import Kind, Plugin
from portkit.read.hooks import assign_unique_names


class Adoption(Struct, frozen=True):
    """`counts` has the number of new components by kind. `replacements` are as `SyncRequest` takes them."""

    counts: Counter[str]
    source_changes: list[Change]
    replacements: dict[str, File | None]


def plan_adoption(project: Project, base: Plugin, superseded_paths: Collection[str], *, exists: bool) -> Adoption:
    """`base` is the plugin in canonical/, or unless it `exists`, an empty one.

    `superseded_paths` are the copies that another tool installed of a source that the manifest now has.
    """
    takeover = Takeover(project)
    project.skip_paths(superseded_paths)
    for path in superseded_paths:
        takeover.remove_path(path)
    originals = read_originals(project, takeover)
    rule_files = [each for each in originals.components if each.component.kind is Kind.RULE]
    for original in rule_files:
        takeover.remove_original(original)
    instruction_files = adopt_instruction_files(project, takeover)
    rules = RuleMerger(project, base.get_components(Kind.RULE)).merge_rules([*instruction_files, *rule_files])
    others = [each for each in originals.components if each.component.kind is not Kind.RULE]
    merged = merge_components(project, takeover, others, base)
    plugin = Plugin(
        Kind.PLUGIN,
        base.name,
        base.fields,
        base.root,
        components=(*merged.components, *rules),
        hooks=assign_unique_names(merge_hooks(project, takeover, originals.hooks, base)),
        servers=tuple(merge_servers(project, takeover, originals.servers, base)),
        files=merged.files,
        permissions=merge_permissions(project, takeover, originals.permissions, base),
    )
    directory = project.directory.path / SOURCE_DIRECTORY
    changes = plan_source(directory, plugin, merged.templates, project.report, exists=exists)
    kinds = [*(each.kind.value for each in plugin.all_components), *(path.split("s/")[0] for path in merged.templates)]
    kinds += ["permission rule"] * sum(map(len, plugin.permissions.values()))
    replacements = takeover.create_replacements()
    report_leftovers(project, replacements)
    return Adoption(Counter(kinds), changes, replacements)
