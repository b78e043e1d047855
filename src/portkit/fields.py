"""JSON data with the source position of each value."""

from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from functools import cached_property
from typing import Any

from portkit.findings import Location

type Keys = tuple[str | int, ...]
type Positions = Mapping[Keys, tuple[int, int]]


class LazyPositions(Mapping[Keys, tuple[int, int]]):
    """Positions that `find_positions` computes on first use. For most files, no finding needs one."""

    def __init__(self, find_positions: Callable[[], Positions]) -> None:
        self._find_positions = find_positions

    @cached_property
    def _positions(self) -> Positions:
        return self._find_positions()

    def __getitem__(self, keys: Keys) -> tuple[int, int]:
        return self._positions[keys]

    def __iter__(self) -> Iterator[Keys]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


class Fields(Mapping[str, Any]):
    """A read-only mapping of JSON data. `positions` has the line and column of each key or list item in the file."""

    __slots__ = ("data", "path", "positions", "prefix")

    def __init__(
        self,
        data: dict[str, Any],
        path: str = "",
        positions: Positions = frozendict(),
        prefix: Keys = (),
    ) -> None:
        self.data = data
        self.path = path
        self.positions = positions
        self.prefix = prefix

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __contains__(self, key: object) -> bool:
        return key in self.data

    def __repr__(self) -> str:
        return f"Fields({self.data!r})"

    def get(self, key: str, default: Any = None) -> Any:
        return self.data.get(key, default)

    # The views that `Mapping` provides would call a Python method for each item.
    def keys(self) -> KeysView[str]:
        return self.data.keys()

    def values(self) -> ValuesView[Any]:
        return self.data.values()

    def items(self) -> ItemsView[str, Any]:
        return self.data.items()

    def get_location(self, *keys: str | int) -> Location:
        """Return the location of the value at `keys`, or else of its nearest ancestor that has one."""
        key_path = self.prefix + keys
        while key_path and key_path not in self.positions:
            key_path = key_path[:-1]
        line, column = self.positions[key_path] if key_path else (1, 1)
        return Location(self.path, line, column)

    def get_child(self, *keys: str | int) -> Fields:
        """Return the mapping at `keys`, with its positions."""
        value: Any = self.data
        for key in keys:
            value = value[key]
        return Fields(value, self.path, self.positions, self.prefix + keys)

    def merge_data(self, data: Mapping[str, Any]) -> Fields:
        """Return a copy with the keys of `data` added or replaced."""
        return self.replace_data({**self.data, **data})

    def replace_data(self, data: dict[str, Any]) -> Fields:
        """Return `data` with these positions, for example a normalized form of the parsed data."""
        return Fields(data, self.path, self.positions, self.prefix)
