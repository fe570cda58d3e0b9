"""Running statistics of samples that grow from look to look."""

import math
from typing import NamedTuple

import numpy as np

from simlab.sampling.arrays import Floats, Integers
from simlab.sampling.direct import fill_normal_rows
from simlab.sampling.elementary import interleave, multiply_add
from simlab.sampling.jit import inline, kernel
from simlab.sampling.tally import HIGH, INNER_HIGH, INNER_LOW, LOW

TILE = 512
LINE = 8  # the numbers in a cache line of 64 bytes
FIRST_MEAN, SECOND_MEAN, POOLED_SQUARES = range(3)  # the rows of the state of `walk_means`


class Pooling(NamedTuple):
    """How a group's batch is pooled with those before it."""

    unit: float  # the factor from z to the batch's mean
    share: float  # of that mean in the pooled one
    weight: float  # of its squared gap from the old mean, in the sum of squares


@inline
def _tile_rows(rows: int) -> Floats:
    """Working space [row, replicate] for a tile. Its rows start on cache lines, so no vector spans two."""
    width = TILE + LINE  # rows exactly 4 kB apart would compete for the same places in the cache
    space = np.empty(rows * width + LINE)
    skipped = -(np.int64(space.ctypes.data) // space.itemsize) % LINE
    return space[skipped : skipped + rows * width].reshape(rows, width)


@inline
def _copy(source: Floats, target: Floats, size: int) -> None:
    """Copy the first numbers. Numba's assignment to a slice takes several times as long."""
    for j in range(size):
        target[j] = source[j]


@inline
def _add_rows(
    shocks: Floats, columns: slice, rho: float, last: Floats, total: Floats, squares: Floats
) -> None:
    """`add_errors` for one tile, whose shocks are in these columns."""
    weight = math.sqrt(1 - rho * rho)
    for row in range(shocks.shape[0]):
        new = shocks[row, columns]
        for j in range(new.size):
            error = multiply_add(rho, last[j], weight * new[j])
            last[j] = error
            total[j] += error
            squares[j] = multiply_add(error, error, squares[j])


@kernel
def add_errors(shocks: Floats, rho: float, last: Floats, total: Floats, squares: Floats) -> None:
    """Add rows of AR(1) errors of variance 1, e = rho e' + sqrt(1 - rho^2) shock, to the sums."""
    for start in range(0, last.size, TILE):
        tile = slice(start, start + TILE)
        _add_rows(shocks, tile, rho, last[tile], total[tile], squares[tile])


@kernel
def add_normal_errors(
    key: int, ids: Integers, rows: int, rho: float, last: Floats, total: Floats, squares: Floats
) -> None:
    """`add_errors` for normal shocks, which are drawn a tile at a time, so that they stay in the cache."""
    drawn, sums = _tile_rows(rows + rows % 2), _tile_rows(3)
    own_last, own_total, own_squares = sums[0], sums[1], sums[2]
    for start in range(0, ids.size, TILE):
        size = min(TILE, ids.size - start)
        fill_normal_rows(key, ids[start : start + size], drawn)
        _copy(last[start:], own_last, size)
        _copy(total[start:], own_total, size)
        _copy(squares[start:], own_squares, size)
        _add_rows(drawn[:rows], slice(0, size), rho, own_last, own_total, own_squares)
        _copy(own_last, last[start:], size)
        _copy(own_total, total[start:], size)
        _copy(own_squares, squares[start:], size)


@kernel
def walk_means(
    key: int,
    ids: Integers,
    z: Floats,
    within: Floats,
    sizes: Floats,
    steps: Floats,
    shift: Floats,
    state: Floats,
    studentised: bool,
    out: Floats,
) -> None:
    """Write the z or t statistic at each look, pooling batches as Chan, Golub and LeVeque (1983) do.

    Parameters
    ----------
    key, ids
        The seed and the replicates' numbers, for errors that are drawn here.
    z
        [group, look, replicate]: the mean of each batch of errors, times the root of its size.
        If it is empty the errors are normal, and are drawn here, a tile at a time.
    within
        [look, replicate]: the batches' own sums of squares. It is empty if they are all 0.
    sizes, steps
        [group, look]: the number of errors after each look, and how many of them are new.
    shift
        The true difference of means in each replicate, in sds.
    state
        [row, replicate]: both groups' mean errors and the pooled sum of squares. It is updated.
    studentised
        Whether the statistic is t, and not z.
    out
        [look, replicate]: receives the statistics.
    """
    groups, rows = steps.shape
    last = groups - 1
    drawn, scales = _tile_rows(steps.size + steps.size % 2), _scales(sizes, studentised)
    for start in range(0, ids.size, TILE):
        stop = min(start + TILE, ids.size)
        offset = shift[start:stop]
        first, second = state[FIRST_MEAN, start:stop], state[SECOND_MEAN, start:stop]
        square = state[POOLED_SQUARES, start:stop]
        if not z.size:
            fill_normal_rows(key, ids[start:stop], drawn)
        for row in range(rows):
            pooling, pooling2 = _poolings(sizes, steps, row)
            scale = scales[row]
            new = z[0, row, start:stop] if z.size else drawn[row]
            new2 = z[last, row, start:stop] if z.size else drawn[last * rows + row]
            x = out[row, start:stop]
            if within.size:
                own = within[row, start:stop]
                for j in range(x.size):
                    square[j] += own[j]
            for j in range(x.size):
                mean2, total = _pool(pooling2, new2[j], second[j], square[j], True)
                mean, total = _pool(pooling, new[j], first[j], total, True)
                difference = (offset[j] + mean - mean2) * scale
                first[j], second[j], square[j] = mean, mean2, total
                x[j] = difference / math.sqrt(total) if studentised else difference


@kernel
def walk_to_exits(
    key: int,
    ids: Integers,
    within: Floats,
    sizes: Floats,
    steps: Floats,
    shift: Floats,
    state: Floats,
    studentised: bool,
    bounds: Floats,
    exits: Integers,
    out: Floats,
) -> None:
    """`walk_means` for normal errors and `tally.first_exit` in one pass. A study's state ends at its exit.

    Roots and quotients are slow, so a statistic x is compared with the bounds through x |x|, which
    keeps the order, and is itself worked out only at the end.

    Parameters
    ----------
    key, ids, within, sizes, steps, shift, state, studentised
        As in `walk_means`.
    bounds
        [look, cut], as in `tally.first_exit`.
    exits
        Receives each study's first look that the bounds settle; the number of looks if there is none.
    out
        Receives each study's statistic at that look, or else at the last.
    """
    groups, rows = steps.shape
    drawn, scales = _tile_rows(steps.size + steps.size % 2), _scales(sizes, studentised)
    tile = _tile_rows(5)
    first, second, square, offset, passed = tile[0], tile[1], tile[2], tile[3], tile[4]
    for start in range(0, ids.size, TILE):
        size = min(TILE, ids.size - start)
        fill_normal_rows(key, ids[start : start + size], drawn)
        _copy(state[FIRST_MEAN, start:], first, size)
        _copy(state[SECOND_MEAN, start:], second, size)
        _copy(state[POOLED_SQUARES, start:], square, size)
        _copy(shift[start:], offset, size)
        for j in range(size):
            passed[j] = 0.0  # the looks after which the study went on
        for row in range(rows):
            pooling, pooling2 = _poolings(sizes, steps, row)
            new, new2, scale = drawn[row], drawn[(groups - 1) * rows + row], scales[row]
            low, high = _signed_square(bounds[row, LOW] / scale), _signed_square(bounds[row, HIGH] / scale)
            inner_low = _signed_square(bounds[row, INNER_LOW] / scale)
            inner_high = _signed_square(bounds[row, INNER_HIGH] / scale)
            if within.size:
                own = within[row, start:]
                for j in range(size):
                    square[j] += own[j] * (passed[j] == row)
            for j in range(size):
                looks = passed[j]
                is_running = looks == row
                mean2, total = _pool(pooling2, new2[j], second[j], square[j], is_running)
                mean, total = _pool(pooling, new[j], first[j], total, is_running)
                signed = _signed_square(offset[j] + mean - mean2)
                divisor = total if studentised else 1.0
                inside = (signed >= low * divisor) & (signed < high * divisor)
                settled = (signed >= inner_low * divisor) & (signed < inner_high * divisor)
                first[j], second[j], square[j] = mean, mean2, total
                passed[j] = looks + (1.0 if is_running & inside & (not settled) else 0.0)
                interleave()
        own_exits, x = exits[start:], out[start:]
        for j in range(size):
            own_exits[j] = np.int32(passed[j])
        for j in range(size):
            x[j] = scales[np.uint64(min(own_exits[j], rows - 1))]
        for j in range(size):
            difference = (offset[j] + first[j] - second[j]) * x[j]
            x[j] = difference / math.sqrt(square[j]) if studentised else difference
        _copy(first, state[FIRST_MEAN, start:], size)
        _copy(second, state[SECOND_MEAN, start:], size)
        _copy(square, state[POOLED_SQUARES, start:], size)


@inline
def _signed_square(x: float) -> float:
    return x * abs(x)


@inline
def _scales(sizes: Floats, studentised: bool) -> Floats:
    """At each look, the factor from a difference of means to z, or to t times the root of the squares."""
    last, scales = sizes.shape[0] - 1, np.empty(sizes.shape[1])
    for row in range(scales.size):
        df = sizes[0, row] - 1 + last * (sizes[last, row] - 1)
        scales[row] = math.sqrt((df if studentised else 1) / (1 / sizes[0, row] + last / sizes[last, row]))
    return scales


@inline
def _poolings(sizes: Floats, steps: Floats, row: int) -> tuple[Pooling, Pooling]:
    """Both groups' poolings at a look. A single group is read twice, the second time with no weight."""
    last = sizes.shape[0] - 1
    return _pooling(sizes[0, row], steps[0, row]), _pooling(sizes[last, row], steps[last, row] * last)


@inline
def _pooling(size: float, step: float) -> Pooling:
    return Pooling(1 / math.sqrt(max(step, 1.0)), step / size, step / size * (size - step))


@inline
def _pool(pooling: Pooling, z: float, mean: float, squares: float, grows: bool) -> tuple[float, float]:
    """A group's mean and the sum of squares after a batch; the same as before unless the study `grows`."""
    gap = multiply_add(pooling.unit, z, -mean)
    gap = gap if grows else 0.0
    return multiply_add(gap, pooling.share, mean), multiply_add(gap * pooling.weight, gap, squares)


@kernel
def studentise(z: Floats, half_chi_square: Floats, df: float) -> None:
    """Turn z into z / sqrt(chi-square / df), in place."""
    for j in range(z.size):
        z[j] *= math.sqrt(0.5 * df / half_chi_square[j])
