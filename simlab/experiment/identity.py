"""Names for cells and streams that depend on their own values alone, never on the grid around them."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import numpy as np

STREAM_VERSION = 1  # raise it whenever the same cell and seed would give other counts
ID = "S16"


def digests(parts: Iterable[Any], size: int) -> Any:
    """For each cell, 16 hex digits of the SHA-256 of its words and of its numbers as doubles."""
    words, columns = [], []
    for part in parts:
        if isinstance(part, str | tuple | None):
            words.append(repr(part))
        else:
            rows = np.atleast_2d(np.asarray(part, float))
            words.append(f"<{len(rows)} numbers>")
            columns += list(rows)
    table = np.empty((size, len(columns)), "<f8")
    for place, numbers in enumerate(columns):
        table[:, place] = np.nan_to_num(numbers + 0.0, nan=-1e308, posinf=np.inf, neginf=-np.inf)
    prefix, width, data = sha256("|".join(words).encode()).digest(), table.shape[1] * 8, table.tobytes()
    found = b"".join(sha256(prefix + data[i * width : (i + 1) * width]).digest()[:8] for i in range(size))
    return np.frombuffer(found.hex().encode(), ID)
