"""What `--json` prints: one strict JSON value, alone on standard output."""

import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Annotated

from typer import Option

STDOUT, STDERR = 1, 2  # file descriptors

AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]


def json_text(value: object) -> str:
    """The value as JSON, with null for each NaN or infinity, which JSON does not have."""
    return json.dumps(_finite(value), indent=2)


def _finite(item: object) -> object:
    if isinstance(item, dict):
        return {key: _finite(part) for key, part in item.items()}
    if isinstance(item, list | tuple):
        return [_finite(part) for part in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    """Within this, all output goes to standard error: a plugin's too, in this process or in a worker."""
    sys.stdout.flush()
    original = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(original, STDOUT)
        os.close(original)
