"""Output streams through which no user's text can steer the terminal."""

import sys
from typing import TextIO, cast

from simlab.errors import escaped


class _Escaping:
    """A text stream that spells out control characters, and is otherwise the one that it wraps."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(escaped(text))
        return len(text)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


def escape_output() -> None:
    """Guard standard output and standard error, until something else is put in their place."""
    sys.stdout = cast("TextIO", _Escaping(sys.stdout))
    if sys.stderr is not None:
        sys.stderr = cast("TextIO", _Escaping(sys.stderr))
