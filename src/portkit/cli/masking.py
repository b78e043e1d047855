"""Masks secrets in everything that a command prints: findings, diffs, consent listings and usage errors."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from portkit.cache.runs import write_output
lazy from portkit.secrets import mask_secrets


class _MaskingStream:
    """A text stream proxy. Each `write` is masked separately, and `click.echo` writes a whole message at once."""

    def __init__(self, stream: TextIO, *, is_error: bool) -> None:
        if isinstance(stream, io.TextIOWrapper) and codecs.lookup(stream.encoding).name == "ascii":
            stream.reconfigure(encoding="utf-8", errors="replace")  # click would bypass the proxy to do the same.
        self._stream, self._is_error = stream, is_error

    def write(self, text: str) -> int:
        # click calls `write(b"")` to test for a binary stream, and expects the stream's own `TypeError`.
        write_output(mask_secrets(text) if text else text, self._stream, is_error=self._is_error)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        if name == "buffer":  # On a Windows console, click would write to it directly.
            raise AttributeError(name)
        return getattr(self._stream, name)


@contextmanager
def mask_standard_streams() -> Iterator[None]:
    stdout: Any = _MaskingStream(sys.stdout, is_error=False)
    stderr: Any = _MaskingStream(sys.stderr, is_error=True)
    with redirect_stdout(stdout), redirect_stderr(stderr):
        yield
