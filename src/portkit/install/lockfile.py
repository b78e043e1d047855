"""A plugin's lock: what its entry in the manifest resolved to. schemas/receipt.schema.json describes it."""

from collections.abc import Iterable, Mapping, Sequence
from copy import replace
from typing import Any, NamedTuple

from portkit.install.manifest import PluginEntry
from portkit.install.receipt import Record, decode_source, encode_source
from portkit.install.sources import SourceSpec
from portkit.install.state_files import serialize_state


class Lock(NamedTuple):
    """`source` is the manifest's, with its commit. `redirect` is the repository that its marketplace entry points to.

    `digest` is of the fetched files, and empty for a directory, which its author edits. `dependencies` has a range, or
    an empty string, by name. The fields after it are the choices of `Record` that every clone must repeat.
    """

    source: SourceSpec
    version_range: str = ""
    redirect: SourceSpec | None = None
    digest: str = ""
    dependencies: Mapping[str, str] = frozendict()
    assigned_names: Sequence[str] = ()
    external_names: Sequence[str] = ()
    personal_paths: Sequence[str] = ()
    bundled_targets: Sequence[str] = ()

    def is_resolution_of(self, entry: PluginEntry) -> bool:
        requested = self.source._replace(commit="", ref="" if self.version_range else self.source.ref)
        return (requested, self.version_range) == (entry.source.remove_credentials(), entry.version_range)

    def store_choices(self, record: Record) -> Lock:
        return self._replace(**{name: getattr(record, name) for name in _CHOICES})

    def restore_choices(self, record: Record) -> Record:
        choices: dict[str, Any] = {name: list(getattr(self, name)) for name in _CHOICES}
        return replace(record, **choices)


_CHOICES = ("assigned_names", "external_names", "personal_paths", "bundled_targets")


def collect_dependencies(names: Iterable[str], locks: Mapping[str, Lock]) -> list[str]:
    """Return `names`, then all that they depend on."""
    queue = list(names)
    for name in queue:
        queue += (each for each in (locks[name].dependencies if name in locks else ()) if each not in queue)
    return queue


def decode_lock(data: dict[str, Any]) -> Lock:
    return Lock(
        decode_source(data["source"]),
        data.get("range", ""),
        decode_source(data["redirect"]) if "redirect" in data else None,
        data.get("digest", ""),
        data.get("dependencies", {}),
        **{name: data.get(name, []) for name in _CHOICES},
    )


def serialize_lock(lock: Lock) -> bytes:
    data = {
        "source": encode_source(lock.source),
        "range": lock.version_range,
        "redirect": lock.redirect and encode_source(lock.redirect),
        "digest": lock.digest,
        "dependencies": dict(lock.dependencies),
    }
    return serialize_state(data | {name: list(getattr(lock, name)) for name in _CHOICES})
