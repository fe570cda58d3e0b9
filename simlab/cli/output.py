"""Standard output that fails without a traceback."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from simlab.errors import SimlabError

BROKEN_PIPE_STATUS = 141  # what a shell reports for any program whose reader has gone


class _Output(io.TextIOWrapper):
    def write(self, text: str, /) -> int:
        with self._reporting_failure():
            return super().write(text)

    def flush(self) -> None:
        with self._reporting_failure():
            super().flush()

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # What is still buffered must go somewhere, or Python would fail on it again as it exits.
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
            if isinstance(error, BrokenPipeError):
                sys.exit(BROKEN_PIPE_STATUS)
            raise SimlabError(f"cannot write the output ({error.strerror})") from error


@contextmanager
def guarded_output() -> Iterator[None]:
    """Within this, output to a full device raises `SimlabError`, and a broken pipe ends the program."""
    if sys.stdout is None:
        raise SimlabError("cannot write the output (it is closed)")
    sys.stdout = _Output(
        sys.stdout.buffer, sys.stdout.encoding, errors="backslashreplace", line_buffering=True
    )
    try:
        yield
    finally:
        sys.stdout.flush()
