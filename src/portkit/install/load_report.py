"""Whether each client will load what is installed, according to its load model and the files on the disk."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from typing import NamedTuple

from portkit.adapters import InstallMethod, load_adapter
from portkit.findings import DiagnosticRule, Finding, Location, Severity
from portkit.formats.frontmatter import split_document
from portkit.install.approvals import APPROVAL_PENDING, predict_recorded_session
from portkit.install.existing_files import list_owned_resources, scan_existing_files
from portkit.install.placement.diagnostics import FOREIGN_COPY
from portkit.install.receipt import Record
from portkit.install.root import InstallRoot
from portkit.load_model.conditions import SESSIONS, describe_status, find_hidden_items, select_variants
from portkit.load_model.declarations import Category
from portkit.load_model.evaluation import predict_items
from portkit.load_model.items import Item, Status

NOT_LOADED = DiagnosticRule(
    "not-loaded",
    Severity.WARNING,
    "A component is installed, but the client will not load it: another file shadows it or has the same name, a "
    "setting disables it, or it is beyond a size limit. The client gives no warning.",
)
SHADOWS_EXISTING = DiagnosticRule(
    "shadows-existing",
    Severity.WARNING,
    "An installed file prevents a client from loading another file, which it would load without the plugin.",
)
DUPLICATE_HOOKS = DiagnosticRule(
    "fires-twice", Severity.WARNING, "One client loads the same plugin's hooks from two locations, so each runs twice."
)
DUPLICATE_COMPONENTS = DiagnosticRule(
    "installed-twice",
    Severity.WARNING,
    "One client loads the same plugin from two locations: the project, the user scope or its own installer. Each "
    "copy takes space in the model's context, and their versions may differ.",
)

_EXCLUDED_BY_FILES = (Status.SHADOWED, Status.AMBIGUOUS, Status.DISABLED, Status.TRUNCATED)


class Installation(NamedTuple):
    root: InstallRoot
    record: Record


class ItemRow(NamedTuple):
    """One item that the client `target` finds. The field names are keys of `doctor --verbose --format json`."""

    target: str
    category: str
    name: str
    path: str
    plugin: str
    status: str
    explanation: str


class LoadReport:
    """`root` is where the clients start: the project, or the home directory if there is none."""

    def __init__(self, root: InstallRoot, installations: Iterable[Installation]) -> None:
        self._root = root
        resources = (resource for installation in installations for resource in list_owned_resources(*installation))
        self._files = scan_existing_files(root).assign_origins(resources)

    def list_rows(self, client: str) -> Iterator[ItemRow]:
        subdirectory_items = predict_recorded_session(self._root, self._files, client, SESSIONS[1].directory)
        paths_loaded_anywhere = {(item.category, item.path) for item in subdirectory_items if item.is_effective}
        for item in predict_recorded_session(self._root, self._files, client):
            is_root_only = item.is_loaded and (item.category, item.path) not in paths_loaded_anywhere
            explanation = describe_status(replace(item, status=Status.NEEDS_ROOT) if is_root_only else item)
            yield ItemRow(client, item.category, item.name, item.path, item.origin.plugin, item.status, explanation)

    def check_installation(self, installation: Installation, other_clients: Iterable[str]) -> Iterator[Finding]:
        """`other_clients` need not be targets of the plugin, and are checked only for files that it shadows."""
        for target in installation.record.targets:
            items = [
                item for item in predict_items(self._files, target) if item.origin.plugin == installation.record.name
            ]
            target_items = _select_target_items(installation, target, items)
            variants = select_variants(target, items)
            yield from self._find_excluded_items(target, [item for item in target_items if item not in variants], items)
            yield from _report_redundant_copies(installation, target, variants, items)
            yield from self._find_pending_approvals(installation, target)
            yield from self._find_other_copies(installation, target, target_items, items)
            yield from self._find_repeated_hooks(target_items)
        yield from self._find_shadowed_files(installation, sorted({*installation.record.targets, *other_clients}))

    def _find_excluded_items(
        self, target: str, target_items: Sequence[Item], items: Sequence[Item]
    ) -> Iterator[Finding]:
        """Nothing is lost if another file of the same plugin loads instead."""
        loaded_paths = {item.path for item in items if item.is_loaded}
        has_loaded_rules = any(item.is_loaded and _get_kind(item) == "rule" for item in items)
        for item in target_items:
            is_replaced = item.cause in loaded_paths or (item.category is Category.INSTRUCTIONS and has_loaded_rules)
            if item.status in _EXCLUDED_BY_FILES and not (item.status is Status.SHADOWED and is_replaced):
                message = f"its {_describe_item(item)} {describe_status(item)}"
                yield Finding(
                    NOT_LOADED, self._get_location(item.path), message, _get_hint(item), target, item.origin.plugin
                )

    def _find_pending_approvals(self, installation: Installation, target: str) -> Iterator[Finding]:
        root, record = installation
        adapter, items = load_adapter(target), predict_recorded_session(self._root, self._files, target)
        kinds_by_status: defaultdict[Status, set[str]] = defaultdict(set)
        for item in _select_target_items(installation, target, items):
            kinds_by_status[item.status].add(_get_kind(item))
        if kinds := kinds_by_status[Status.NEEDS_TRUST]:
            message = f"its {_format_kinds(kinds)} do not load until the project is trusted"
            hint = f"start {adapter.title} in the project's root and trust the directory"
            yield Finding(APPROVAL_PENDING, None, message, hint, target, record.name)
        for kind in sorted(kinds_by_status[Status.NEEDS_APPROVAL]):
            default_hint = f"start {adapter.title} and approve them"
            hint = adapter.install_methods[root.install_method].manual_steps.get(kind, default_hint)
            message = f"its {kind}s do not load until they are approved"
            yield Finding(APPROVAL_PENDING, None, message, hint, target, record.name)

    def _find_other_copies(
        self, installation: Installation, target: str, target_items: Sequence[Item], items: Sequence[Item]
    ) -> Iterator[Finding]:
        """Find the same plugin at user scope, or installed by the client's own installer."""
        root, record = installation
        installed_kinds = {_get_kind(item) for item in target_items if item.is_loaded}
        kinds_by_directory: defaultdict[str, set[str]] = defaultdict(set)
        for item in (item for item in items if item.is_loaded):
            if not self._files.get_origin(item.path, item.selector):
                kinds_by_directory[item.native_plugin] |= {_get_kind(item)} if item.native_plugin else set()
            elif root.install_method is InstallMethod.PROJECT and os.path.isabs(item.path):
                kinds_by_directory[""].add(_get_kind(item))
        for directory, kinds in kinds_by_directory.items():
            if duplicated := kinds & installed_kinds:
                rule = DUPLICATE_HOOKS if "hook" in duplicated else DUPLICATE_COMPONENTS
                source = f"the copy that the client installed in {directory}" if directory else "the user scope"
                message = f"its {_format_kinds(duplicated)} also load from {source}"
                user_hint = f"run `portkit uninstall {target} --plugin {record.name} --scope user`"
                hint = "uninstall one of the two" if directory else user_hint
                yield Finding(rule, None, message, hint, target, record.name)

    def _find_repeated_hooks(self, items: Sequence[Item]) -> Iterator[Finding]:
        """Find hook entries that are in their list twice, as a merge can leave them."""
        counts = Counter(item for item in items if item.category is Category.HOOKS and item.is_loaded)
        for item in (item for item, count in counts.items() if count > 1):
            message = f"is registered twice for {item.name} in {self._get_location(item.path).path}"
            yield Finding(DUPLICATE_HOOKS, None, message, "delete one copy", subject=item.origin.plugin)

    def _find_shadowed_files(self, installation: Installation, clients: Sequence[str]) -> Iterator[Finding]:
        root, record = installation
        without_plugin = self._files.remove_resources(list_owned_resources(root, record))
        for violation in find_hidden_items(without_plugin, self._files, clients):
            if violation.plugin != record.name:
                message = f"{violation.subject} {violation.reason}"
                hint = f"rename one of the two, or run `{root.format_command('update')} --plugin {record.name}`"
                yield Finding(
                    SHADOWS_EXISTING, self._get_location(violation.path), message, hint, violation.client, record.name
                )

    def _get_location(self, path: str) -> Location:
        return Location(self._root.get_display_path(path))


def _report_redundant_copies(
    installation: Installation, target: str, variants: Sequence[Item], items: Sequence[Item]
) -> Iterator[Finding]:
    root, record = installation
    hint = "no action is needed; `portkit doctor --verbose` shows each copy"
    if variants:
        count = len({item.name for item in variants})
        message = f"either of two variants of {count} skills loads, such as {variants[0].path} or {variants[0].cause}"
        yield Finding(FOREIGN_COPY, None, message, hint, target, record.name)
    is_user_scope = root.install_method is InstallMethod.USER
    rules = [
        item
        for item in items
        if item.is_loaded and _get_kind(item) == "rule" and os.path.isabs(item.path) is is_user_scope
    ]
    for rule in (item for item in rules if item.category is Category.RULES):
        body = split_document(rule.value).body.strip()
        for other in rules:
            if body and other.category is Category.INSTRUCTIONS and body in other.value:
                message = f"its rule {rule.name} loads from both {rule.path} and {other.path}"
                yield Finding(FOREIGN_COPY, None, message, hint, target, record.name)


def _select_target_items(installation: Installation, target: str, items: Iterable[Item]) -> list[Item]:
    """Return the `items` that were installed for `target`. It may also find those of the plugin's other targets."""
    root, record = installation
    prefixes = tuple(f"{path}/" for path in record.get_locations(root, [target]).paths)
    owned_paths = {path for resources in record.resources for path in resources.names}
    return [
        item
        for item in items
        if item.origin.plugin == record.name
        and os.path.isabs(item.path) is (root.install_method is InstallMethod.USER)
        and (path := root.get_relative_path(item.path)) in owned_paths
        and f"{path}/".startswith(prefixes)
    ]


def _get_kind(item: Item) -> str:
    return "rule" if item.category is Category.INSTRUCTIONS else item.category.removesuffix("s")


def _format_kinds(kinds: Iterable[str]) -> str:
    return ", ".join(f"{kind}s" for kind in sorted(kinds))


def _describe_item(item: Item) -> str:
    return "rule text" if item.category is Category.INSTRUCTIONS else f"{_get_kind(item)} {item.name}"


def _get_hint(item: Item) -> str:
    match item.status:
        case Status.DISABLED:
            return f"remove `{item.detail}` from {item.cause}"
        case Status.TRUNCATED:
            return "shorten the instruction files"
    return "rename or remove the other definition, or run `portkit update` to select another path"
