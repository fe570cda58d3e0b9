"""Names for cells and streams, made from keys and their values alone.

A key at its default is left out. So neither the grid around a cell, nor the name of a class, nor a new
key with a default moves a name, or the counts that a stream's name seeds.
"""

from collections.abc import Collection
from hashlib import sha256

import numpy as np

from simlab.keys.declaration import Role
from simlab.keys.parameters import Parameters
from simlab.numerics.arrays import Floats, Integers, Mask, Names

STREAM_VERSION = 2  # raise it whenever the same cell and seed would give other counts
DIGEST_BYTES = 8


def digests(parameters: Parameters, roles: Collection[Role], size: int, context: str = "") -> Names:
    """For each cell, 16 hex digits of the SHA-256 of its keys with these roles, but for defaults."""
    words, names, columns, differs = [context], [], [], []
    for name, (_, value, default, role) in sorted(parameters.items()):
        if role not in roles:
            continue
        if not isinstance(value, str | tuple):
            names.append(name)
            columns.append(np.broadcast_to(value, size))
            differs.append(np.broadcast_to(default is None or np.not_equal(value, default), size))
        elif value != default:
            words.append(f"{name}={value!r}")
    numbers: Floats = np.array(columns, "<f8").reshape(len(names), size).T
    is_named: Mask = np.array(differs, bool).reshape(len(names), size).T

    found = np.empty(size, f"S{2 * DIGEST_BYTES}")
    for cells in _alike_rows(is_named):
        own = np.flatnonzero(is_named[cells[0]])
        heading = "|".join([*words, *(names[column] for column in own)])
        found[cells] = _hash_rows(heading, numbers[np.ix_(cells, own)])
    return found


def _alike_rows(table: Mask) -> list[Integers]:
    """The rows' numbers, in one array for each pattern that occurs."""
    varying = table[:, (table != table[0]).any(axis=0)]
    if not varying.size:
        return [np.arange(len(table))]
    pattern = np.unique(np.packbits(varying, axis=1), axis=0, return_inverse=True)[1].ravel()
    return [np.flatnonzero(pattern == number) for number in range(pattern.max() + 1)]


def _hash_rows(heading: str, numbers: Floats) -> Names:
    prefix = sha256(heading.encode(errors="backslashreplace")).digest()
    data, width = numbers.tobytes(), numbers.shape[1] * numbers.itemsize
    rows = (data[row * width : (row + 1) * width] for row in range(len(numbers)))
    found = b"".join(sha256(prefix + row).digest()[:DIGEST_BYTES] for row in rows)
    return np.frombuffer(found.hex().encode(), f"S{2 * DIGEST_BYTES}")
