"""Uniform and normal variates. Column j of a result depends on the key and `ids[j]` alone."""

from typing import NamedTuple

import numpy as np

from simlab.sampling.arrays import Floats, Integers, Words
from simlab.sampling.elementary import GOLDEN, U, interleave, log, mix, multiply_add, normal_pair, unit, word
from simlab.sampling.jit import inline, kernel

TILE = 512


class NormalRun(NamedTuple):
    """Normal variates yet to be drawn: one for each of `size` replicates, from number `first` on."""

    key: int
    first: int
    size: int
    loc: float
    scale: float


class NormalSource(NamedTuple):
    """A run, and the working space in which `normal_tile` draws it."""

    run: NormalRun
    logs: Floats
    angles: Words
    out: Floats


@kernel
def fill_uniform(key: int, ids: Integers, out: Floats) -> None:
    """Fill `out[row, replicate]` with uniform numbers strictly between 0 and 1."""
    for row in range(out.shape[0]):
        seed = word(key, row)
        for j in range(ids.size):
            out[row, j] = unit(word(seed, ids[j]))


@inline
def _take_logs(values: Floats) -> None:
    for j in range(values.size):
        values[j] = log(values[j])
        interleave()


@inline
def _prepare_pairs(key: int, row: int, ids: Integers, logs: Floats, angles: Words) -> None:
    """The log of a uniform, and the bits of an angle, for each replicate's pair of normals.

    Short loops overlap better in the processor than one long chain of dependent steps.
    """
    radius_seed, angle_seed = word(key, row), word(key, row + 1)
    for j in range(ids.size):
        logs[j], angles[j] = unit(word(radius_seed, ids[j])), word(angle_seed, ids[j])
    _take_logs(logs[: ids.size])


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
                interleave()


@inline
def _draw_pairs(source: NormalSource, first_pair: int, tile: Floats) -> None:
    """Fill `tile` with the normals of the replicates from number 2 x `first_pair` on.

    Neighbouring replicates share a pair, so the tile has an even length.
    """
    run, logs, angles = source.run, source.logs, source.angles
    pairs = tile.size // 2
    # These are `word` at successive positions, with an addition in place of its multiplication.
    radius_state = word(run.key, 0) + U(first_pair) * GOLDEN
    angle_state = word(run.key, 1) + U(first_pair) * GOLDEN
    for j in range(pairs):
        logs[j], angles[j] = unit(mix(radius_state)), mix(angle_state)
        radius_state += GOLDEN
        angle_state += GOLDEN
    _take_logs(logs[:pairs])
    for j in range(pairs):
        a, b = normal_pair(logs[j], angles[j])
        tile[2 * j] = multiply_add(a, run.scale, run.loc)
        tile[2 * j + 1] = multiply_add(b, run.scale, run.loc)
        interleave()


@kernel
def fill_normal_run(key: int, first_pair: int, loc: float, scale: float, out: Floats) -> None:
    """Fill `out` with one normal for each of a run of replicates, from number 2 x `first_pair` on.

    Neighbouring replicates share a pair, so `out` has an even length.
    """
    source = normal_source(NormalRun(key, 2 * first_pair, out.size, loc, scale))
    for start in range(0, out.size // 2, TILE):
        _draw_pairs(source, first_pair + start, out[2 * start : 2 * (start + TILE)])


@inline
def normal_tile(source: NormalSource, start: int, stop: int) -> Floats:
    """The variates of a run from `start` up to `stop`, at most 2 x TILE. The next call overwrites them."""
    first_pair, skipped = divmod(source.run.first + start, 2)
    end = skipped + stop - start
    _draw_pairs(source, first_pair, source.out[: end + end % 2])
    return source.out[skipped:end]


@inline
def normal_source(run: NormalRun) -> NormalSource:
    """A run with room for a tile, and for one more pair in case the tile starts at an odd replicate."""
    return NormalSource(run, np.empty(TILE + 1), np.empty(TILE + 1, np.uint64), np.empty(2 * TILE + 2))
