"""What a plugin's sampler returns: its size, its first observations, and copies of it."""

from __future__ import annotations

import copy
from collections.abc import Mapping

import numpy as np

from simlab.errors import InputError


def count_values(data: object) -> int:
    """About how many numbers the data hold."""
    if isinstance(data, Mapping):
        data = list(data.values())
    if isinstance(data, tuple | list):
        return sum(map(count_values, data))
    size = getattr(data, "size", 1)
    return size if isinstance(size, int) else 1


def check_observations(model: str, data: object, n: int) -> None:
    """Refuse data that cannot be cut short at a look."""
    for part in data if isinstance(data, tuple) else (data,):
        if not isinstance(part, np.ndarray):
            found = f"a value of type {type(part).__name__}"
        elif part.shape[-1:] != (n,):
            found = f"an array of shape {part.shape}"
        else:
            continue
        raise InputError(
            f"model `{model}`: with `looks`, the sampler must return an array, or a tuple of arrays, with "
            f"the n = {n} observations along the last axis; it returned {found}"
        )


def copy_of(data: object, n: int | None) -> object:
    """A copy that an analysis may change: of the first n observations, or with None of everything."""
    if isinstance(data, np.ndarray) and not data.dtype.hasobject:
        return data.copy("K") if n is None else data[..., :n].copy("K")
    if isinstance(data, tuple):
        parts = [copy_of(part, n) for part in data]
        return data._make(parts) if hasattr(data, "_make") else tuple(parts)
    return copy.deepcopy(data if n is None else np.asarray(data)[..., :n])
