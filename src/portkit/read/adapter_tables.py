"""Stores the tables that are derived from all adapters, so that a run loads only the adapters that it uses."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path

from portkit import resources
from portkit.cache import store


def load_adapter_table[Row](derive: Callable[[], list[Row]]) -> list[Row]:
    """Return `derive()`, which must be plain data, and depend only on the adapters and on its own module."""
    directories = map(resources.find_adapter_directory, resources.list_builtin_target_names())
    key = (
        derive.__name__,
        _hash_file(Path(derive.__code__.co_filename)),
        [_hash_file(directory / "adapter.yaml") for directory in directories],
        {target: adapter.digest for target, adapter in resources.PROJECT_ADAPTERS.items()},
    )
    if not isinstance(table := store.load_value(key), list):
        store.store_value(key, table := derive())
    return table


@cache
def _hash_file(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
