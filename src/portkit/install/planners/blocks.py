"""Plans the plugins' blocks in one Markdown file."""

import operator
from collections.abc import Sequence

from msgspec import Struct

from portkit.filesystem.planner import Action, Policy, select_action
from portkit.formats.edit_block import BlockDocument, normalize_content
from portkit.install.planners.context import PlanningContext, PluginState
from portkit.install.receipt import compute_digest

BLOCK_POLICY = Policy[str](lambda content: compute_digest(content.encode()), operator.eq)


class BlockChanges(Struct, frozen=True):
    """`text` is the edited file. `digests` has the owned blocks by plugin name, then by relative path."""

    text: str
    changed_plugins: list[str]
    digests: dict[str, dict[str, str]]


def plan_blocks(
    context: PlanningContext, path: str, plugins: Sequence[PluginState], names: Sequence[str]
) -> BlockChanges:
    """`names` are the relative paths that resolve to `path`."""
    document = context.filesystem.read_blocks(path)
    replacements: dict[str, str | None] = {}
    digests = {}
    for plugin in plugins:
        if any(name in plugin.retained.blocks for name in names):
            continue
        recorded = {
            resources.blocks[name] for resources in plugin.recorded for name in names if name in resources.blocks
        }
        contents = {
            name: normalize_content(plugin.desired.blocks[name]) for name in names if name in plugin.desired.blocks
        }
        if len(set(contents.values())) > 1:
            context.report_linked_destination(path, names[-1])
        desired = next(iter(contents.values()), None)
        actual = document.get_block(plugin.name)
        action = select_action(desired, actual, recorded, BLOCK_POLICY)
        if action is Action.CONFLICT and len(recorded) > 1 and _has_only_desired_lines(actual, desired):
            action = Action.WRITE  # The receipt is unmerged, and both sides of the block were combined by hand.
        if action is Action.CONFLICT and not context.override_conflict(path, recorded, f"the block of {plugin.name}"):
            continue
        if action is not Action.KEEP:
            replacements[plugin.name] = desired
        if desired is not None:
            digests[plugin.name] = dict.fromkeys(contents, BLOCK_POLICY.compute_digest(desired))
    text = BlockDocument(document.replace_blocks(replacements), document.path).reorder_blocks(context.plugin_order)
    return BlockChanges(text, list(replacements), digests)


def _has_only_desired_lines(actual: str | None, desired: str | None) -> bool:
    return set((actual or "").splitlines()) <= {"", *(desired or "").splitlines()}
