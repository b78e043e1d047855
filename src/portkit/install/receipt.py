"""The receipts: what is installed at a root, and what each plugin owns. schemas/receipt.schema.json describes them."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import Struct, field

from portkit.configure import Decision
from portkit.content import File, read_chunks
from portkit.filesystem.changes import Change, read_file
from portkit.filesystem.planner import Policy
from portkit.findings import FatalError, Location
from portkit.install.locations import Locations, get_state_path
from portkit.install.root import LEGACY_RECEIPT_PATH, RECEIPT_DIRECTORY, InstallRoot
from portkit.install.sources import SourceSpec
from portkit.install.state_files import (
    BAD_RECEIPT,
    get_state_name,
    plan_state_files,
    read_state_files,
    read_versions,
    serialize_state,
)
from portkit.render.output import Entry
from portkit.resources import PROJECT_ADAPTER_DIRECTORY, list_target_names

_DIGEST_LENGTH = 32
_SOURCE_KEYS = ("kind", "location", "ref", "commit", "folder")
_digests_by_sha256: dict[str, str] = {}


def compute_digest(data: bytes) -> str:
    """Return the digest that a receipt stores. It ignores line endings, which git may convert on checkout."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n") if b"\r" in data else data).hexdigest()[:_DIGEST_LENGTH]


def compute_file_digest(file: File) -> str:
    """Return `digest` of the file's content. Content on the disk is streamed, once for all of its copies."""
    if isinstance(reference := file.content, bytes):
        return compute_digest(reference)
    if reference.digest not in _digests_by_sha256:
        checksum, pending = hashlib.sha256(), b""
        for chunk in read_chunks(reference.path):  # `File.read_chunks` would hash it a second time.
            data = pending + chunk
            pending = b"\r" if data.endswith(b"\r") else b""  # The next chunk may start with its LF.
            checksum.update(data.removesuffix(pending).replace(b"\r\n", b"\n"))
        checksum.update(pending)
        _digests_by_sha256[reference.digest] = checksum.hexdigest()[:_DIGEST_LENGTH]
    return _digests_by_sha256[reference.digest]


def has_equal_text(first: File | None, second: File | None) -> bool:
    """Whether both files exist and differ at most in line endings and mode."""
    if first is None or second is None:
        return False
    return first.has_equal_content(second) or compute_file_digest(first) == compute_file_digest(second)


FILE_POLICY = Policy[File](compute_file_digest, has_equal_text)


class OwnedResources(Struct):
    """The resources that a plugin owns. `files`, `blocks` and `scaffold` map relative paths to digests."""

    targets: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    blocks: dict[str, str] = field(default_factory=dict)
    scaffold: dict[str, str] = field(default_factory=dict)
    executables: list[str] = field(default_factory=list)

    @property
    def shared_files(self) -> list[str]:
        return sorted({*self.blocks, *(entry.path for entry in self.entries)})

    @property
    def names(self) -> list[str]:
        return [*self.files, *self.shared_files, *self.scaffold]

    def copy_resources(self) -> OwnedResources:
        return OwnedResources(
            self.targets,
            dict(self.files),
            list(self.entries),
            dict(self.blocks),
            dict(self.scaffold),
            list(self.executables),
        )


class Record(Struct):
    """One plugin. `pending` is what it owned before an unfinished run, and may still be on the disk.

    `external_names`, `personal_paths` and `bundled_targets` record what only the installing machine had, so that every
    clone makes the same choices. `alternative_paths` has the paths that each target uses beyond its default ones.
    """

    name: str
    source: SourceSpec
    version: str = ""
    digest: str = ""
    variable_values: dict[str, Any] = field(default_factory=dict)
    groups: dict[str, bool] = field(default_factory=dict)
    only: list[str] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    assigned_names: list[str] = field(default_factory=list)
    external_names: list[str] = field(default_factory=list)
    personal_paths: list[str] = field(default_factory=list)
    bundled_targets: list[str] = field(default_factory=list)
    alternative_paths: dict[str, list[str]] = field(default_factory=dict)
    kinds: list[str] = field(default_factory=list)
    requires: dict[str, list[str]] = field(default_factory=dict)
    programs: list[str] = field(default_factory=list)
    uses_bridge: bool = False
    config_directories: dict[str, str] = field(default_factory=dict)
    lost_restrictions: list[str] = field(default_factory=list)
    owned: OwnedResources = field(default_factory=OwnedResources)
    pending: list[OwnedResources] = field(default_factory=list)

    @property
    def resources(self) -> list[OwnedResources]:
        return [self.owned, *self.pending]

    @property
    def targets(self) -> list[str]:
        """Every target that may have something on the disk."""
        return sorted({target for resources in self.resources for target in resources.targets})

    def get_locations(self, root: InstallRoot, targets: list[str] | None = None) -> Locations:
        return Locations(root, self.name, self.targets if targets is None else targets, self.config_directories)


class CreatedKey(NamedTuple):
    """A key that portkit added to a config: a container for its entries, or a value that the file needs.

    For such a value, `found` is a digest of the other keys that the file had then.
    """

    path: str
    keys: tuple[str, ...] = ()
    outline: str = ""


class Receipt(Struct):
    """`created` has the outermost directories and the shared files that portkit created.

    `legacy_names` are the plugins that only the single receipt of format 1 lists. The next write migrates them.
    """

    plugins: dict[str, Record] = field(default_factory=dict)
    created: set[str] = field(default_factory=set)
    created_keys: set[CreatedKey] = field(default_factory=set)
    legacy_names: list[str] = field(default_factory=list)


def read_receipt(root: InstallRoot) -> Receipt:
    """Return the union of the plugins' receipts. After a merge, a plugin owns what either side lists."""
    receipt = Receipt()
    documents = read_state_files(root, RECEIPT_DIRECTORY, "receipt")
    for name, versions in documents.items():
        record, *others = (_decode_record(name, data["plugin"]) for data in versions)
        record.pending += (resources for other in others for resources in other.resources)
        receipt.plugins[name] = record
    legacy_documents = read_versions(root, LEGACY_RECEIPT_PATH, "legacy")
    for name, data in (item for document in legacy_documents for item in document["plugins"].items()):
        if name not in receipt.plugins:
            receipt.plugins[name] = _decode_record(name, data)
            receipt.legacy_names.append(name)
    for data in (*legacy_documents, *(data for versions in documents.values() for data in versions)):
        receipt.created.update(data.get("created", ()))
        keys = data.get("supports", ())
        receipt.created_keys.update(
            CreatedKey(key["path"], tuple(key.get("keys", ())), key.get("found", "")) for key in keys
        )
    for record in receipt.plugins.values():
        path = (
            LEGACY_RECEIPT_PATH
            if record.name in receipt.legacy_names
            else get_state_name(RECEIPT_DIRECTORY, record.name)
        )
        location = Location(root.get_display_path(path))
        for target in set(record.targets).difference(list_target_names()):
            message = f"{record.name} is installed for {target}, which this portkit does not know"
            hint = (
                f"restore {PROJECT_ADAPTER_DIRECTORY}/{target}/adapter.yaml if the project had it, or upgrade portkit"
            )
            raise FatalError(BAD_RECEIPT, location, message, hint)
        locations = record.get_locations(root)
        for resources in record.resources:
            locations.require_allowed(resources.files, resources.shared_files, location)
    return receipt


def plan_receipt_files(root: InstallRoot, receipt: Receipt) -> list[Change]:
    """Return the changes that store `receipt`, removals last."""
    changes = plan_state_files(root, RECEIPT_DIRECTORY, serialize_receipt(receipt))
    path = get_state_path(root, LEGACY_RECEIPT_PATH)
    return [*changes, Change(path, file, None)] if (file := read_file(path)) else changes


def serialize_receipt(receipt: Receipt) -> dict[str, bytes]:
    """Return each plugin's file. It lists the created paths and keys that it uses, whichever plugin created them.

    So a file does not depend on the order of installs, and any one plugin can be the last to be uninstalled.
    """
    paths, keys = {}, {}
    for name, record in receipt.plugins.items():
        paths[name] = receipt.created & collect_paths_in_use(record.resources)
        entries = (entry for resources in record.resources for entry in resources.entries)
        parents = {(entry.path, entry.keys[:depth]) for entry in entries for depth in range(len(entry.keys) + 1)}
        keys[name] = {key for key in receipt.created_keys if (key.path, () if key.outline else key.keys) in parents}
    common_paths, common_keys = (
        receipt.created.difference(*paths.values()),
        receipt.created_keys.difference(*keys.values()),
    )
    return {
        name: serialize_state(
            {
                "created": sorted(paths[name] | common_paths),
                "supports": [
                    {"path": key.path} | _omit_empty({"keys": key.keys, "found": key.outline})
                    for key in sorted(keys[name] | common_keys)
                ],
                "plugin": _encode_record(record),
            }
        )
        for name, record in receipt.plugins.items()
    }


def collect_paths_in_use(resources: Iterable[OwnedResources]) -> set[str]:
    """Return the relative paths of the resources and of all their ancestors."""
    names: set[str] = set()
    for name in (name for resources in resources for name in resources.names):
        while name and name not in names:
            names.add(name)
            name = name.rpartition("/")[0]
    return names


def decode_source(data: dict[str, Any]) -> SourceSpec:
    return SourceSpec(*(data.get(key, "") for key in _SOURCE_KEYS))


def encode_source(source: SourceSpec) -> dict[str, Any]:
    return _omit_empty(dict(zip(_SOURCE_KEYS, source, strict=True)))


# The string literals below are the file format. They are independent of the attribute names.


def _decode_record(name: str, data: dict[str, Any]) -> Record:
    return Record(
        name=name,
        source=decode_source(data["source"]),
        version=data.get("version", ""),
        digest=data.get("digest", ""),
        variable_values=data.get("answers", {}),
        groups=data.get("groups", {}),
        only=data.get("only", []),
        decisions=[
            Decision(item["kind"], item["name"], item["kept"], item["reason"]) for item in data.get("decisions", ())
        ],
        assigned_names=data.get("claims", []),
        external_names=data.get("external_names", []),
        personal_paths=data.get("personal_paths", []),
        bundled_targets=data.get("bundled_targets", []),
        alternative_paths=data.get("alternative_paths", {}),
        kinds=data.get("kinds", []),
        requires=data.get("requires", {}),
        programs=data.get("programs", []),
        uses_bridge=data.get("bridged", False),
        config_directories=data.get("homes", {}),
        lost_restrictions=data.get("lost_restrictions", []),
        owned=_decode_resources(data.get("owned", {})),
        pending=[_decode_resources(item) for item in data.get("unsettled", ())],
    )


def _encode_record(record: Record) -> dict[str, Any]:
    data = {
        "source": encode_source(record.source),
        "version": record.version,
        "digest": record.digest,
        "answers": _sort_keys(record.variable_values),
        "groups": _sort_keys(record.groups),
        "only": record.only,
        "decisions": [
            {"kind": item.kind, "name": item.name, "kept": item.kept, "reason": item.reason}
            for item in record.decisions
        ],
        "claims": record.assigned_names,
        "external_names": record.external_names,
        "personal_paths": record.personal_paths,
        "bundled_targets": record.bundled_targets,
        "alternative_paths": _sort_keys(record.alternative_paths),
        "kinds": record.kinds,
        "requires": _sort_keys(record.requires),
        "programs": record.programs,
        "bridged": record.uses_bridge,
        "homes": _sort_keys(record.config_directories),
        "lost_restrictions": record.lost_restrictions,
        "owned": _encode_resources(record.owned),
        "unsettled": [_encode_resources(item) for item in record.pending],
    }
    return _omit_empty(data)


def _decode_resources(data: dict[str, Any]) -> OwnedResources:
    return OwnedResources(
        targets=data.get("targets", []),
        # The schema does not check these values, because there can be thousands.
        files={name: str(value) for name, value in data.get("files", {}).items()},
        entries=[
            Entry(item["path"], tuple(item["keys"]), item["value"], item.get("append", False))
            for item in data.get("entries", ())
        ],
        blocks=data.get("blocks", {}),
        scaffold=data.get("scaffold", {}),
        executables=data.get("executables", []),
    )


def _encode_resources(resources: OwnedResources) -> dict[str, Any]:
    data = {
        "targets": resources.targets,
        "files": _sort_keys(resources.files),
        "entries": [
            {"path": entry.path, "keys": entry.keys, "value": entry.value} | _omit_empty({"append": entry.append})
            for entry in resources.entries
        ],
        "blocks": _sort_keys(resources.blocks),
        "scaffold": _sort_keys(resources.scaffold),
        "executables": resources.executables,
    }
    return _omit_empty(data)


def _omit_empty(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value}


def _sort_keys(data: dict[str, Any]) -> dict[str, Any]:
    return {key: data[key] for key in sorted(data)}
