"""Uniform and normal variates. Column j of a result depends on the key and `ids[j]` alone."""

import numpy as np

from simlab.sampling.arrays import Floats, Integers, Words
from simlab.sampling.elementary import log, multiply_add, normal_pair, unit, word
from simlab.sampling.jit import inline, kernel

TILE = 512


@kernel
def fill_uniform(key: int, ids: Integers, out: Floats) -> None:
    """Fill `out[row, replicate]` with uniform numbers strictly between 0 and 1."""
    for row in range(out.shape[0]):
        seed = word(key, row)
        for j in range(ids.size):
            out[row, j] = unit(word(seed, ids[j]))


@inline
def _prepare_pairs(key: int, row: int, ids: Integers, logs: Floats, angles: Words) -> None:
    """The log of a uniform, and the bits of an angle, for each replicate's pair of normals.

    Short loops overlap better in the processor than one long chain of dependent steps.
    """
    radius_seed, angle_seed = word(key, row), word(key, row + 1)
    for j in range(ids.size):
        logs[j], angles[j] = unit(word(radius_seed, ids[j])), word(angle_seed, ids[j])
    for j in range(ids.size):
        logs[j] = log(logs[j])


@kernel
def fill_normal_rows(key: int, ids: Integers, out: Floats) -> None:
    """Fill `out[row, replicate]` with standard normals.

    Each replicate takes both normals of a pair, so `out` has an even number of rows.
    """
    logs, angles = np.empty(TILE), np.empty(TILE, np.uint64)
    for start in range(0, ids.size, TILE):
        stop = min(start + TILE, ids.size)
        for row in range(0, out.shape[0], 2):
            first, second = out[row, start:stop], out[row + 1, start:stop]
            _prepare_pairs(key, row, ids[start:stop], logs, angles)
            for j in range(first.size):
                first[j], second[j] = normal_pair(logs[j], angles[j])


@kernel
def fill_normal_run(key: int, first_pair: int, loc: float, scale: float, out: Floats) -> None:
    """Fill `out` with one normal for each of a run of replicates, from number 2 x `first_pair` on.

    Neighbouring replicates share a pair, so `out` has an even length.
    """
    logs, angles, ids = np.empty(TILE), np.empty(TILE, np.uint64), np.empty(TILE, np.int64)
    for start in range(0, out.size // 2, TILE):
        tile = out[2 * start : 2 * (start + TILE)]
        for j in range(TILE):
            ids[j] = first_pair + start + j
        _prepare_pairs(key, 0, ids[: tile.size // 2], logs, angles)
        for j in range(tile.size // 2):
            a, b = normal_pair(logs[j], angles[j])
            tile[2 * j] = multiply_add(a, scale, loc)
            tile[2 * j + 1] = multiply_add(b, scale, loc)
