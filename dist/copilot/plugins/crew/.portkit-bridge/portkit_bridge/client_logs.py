"""Reads the end of a client's own session log, for what its hook payloads omit. The cost is independent of its size."""

from __future__ import annotations

import os
import time

from .json_codec import parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import TypeVar

    from .calls import Json

    Value = TypeVar("Value")

_BLOCK_SIZE = 65536
_MAX_LINE_COUNT = 200
_POLL_INTERVAL_SECONDS = 0.005


def read_last_records(path: str | None, keyword: str) -> Iterator[Json]:
    """Yield the JSON objects in the last lines of `path` that contain `keyword`, newest first."""
    for line in _read_last_lines(path):
        if keyword.encode() in line and (record := _parse_record(line)):
            yield record


def read_last_items(path: str) -> Iterator[Json]:
    """Yield the last items of a file with an indented JSON array of flat objects, newest first."""
    item = b""
    for line in _read_last_lines(path):
        item = line + item
        if line.strip() == b"{":
            yield _parse_record(item.rstrip(b",] \r"))
            item = b""


def read_first_record(path: str | None, keyword: str) -> Json:
    """Return the first JSON object in `path` that contains `keyword`, or an empty one."""
    if not path or not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        return next((_parse_record(line) for line in file if keyword.encode() in line), {})


def poll_value(get_value: Callable[[], Value | None], timeout_seconds: float) -> Value | None:
    """A client writes its log asynchronously. Return the first value other than None, or None after the timeout."""
    deadline = time.monotonic() + timeout_seconds
    while (value := get_value()) is None and time.monotonic() < deadline:
        time.sleep(_POLL_INTERVAL_SECONDS)
    return value


def _parse_record(line: bytes) -> Json:
    try:
        record = parse_json(line.decode(errors="replace"))
    except ValueError:  # The client is still writing it.
        return {}
    return record if isinstance(record, dict) else {}


def _read_last_lines(path: str | None) -> Iterator[bytes]:
    if path and os.path.isfile(path):
        yield from (line for _, line in zip(range(_MAX_LINE_COUNT), _read_lines_backward(path)))


def _read_lines_backward(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        end, partial_line = os.fstat(file.fileno()).st_size, b""
        while end:
            start = file.seek(max(0, end - max(_BLOCK_SIZE, len(partial_line))))
            partial_line, *lines = (file.read(end - start) + partial_line).split(b"\n")
            yield from reversed(lines)
            end = start
        yield partial_line
