"""Running statistics of samples that grow from look to look."""

import math

import numpy as np

from simlab.sampling.arrays import Floats, Integers
from simlab.sampling.direct import fill_normal_rows
from simlab.sampling.elementary import multiply_add
from simlab.sampling.jit import inline, kernel

TILE = 512
FIRST_MEAN, SECOND_MEAN, POOLED_SQUARES = range(3)  # the rows of the state of `walk_means`


@kernel
def add_errors(shocks: Floats, rho: float, last: Floats, total: Floats, squares: Floats) -> None:
    """Add rows of AR(1) errors of variance 1, e = rho e' + sqrt(1 - rho^2) shock, to the sums."""
    weight = math.sqrt(1 - rho * rho)
    for start in range(0, last.size, TILE):
        stop = start + TILE
        errors, sums, sums_of_squares = last[start:stop], total[start:stop], squares[start:stop]
        for row in range(shocks.shape[0]):
            new = shocks[row, start:stop]
            for j in range(errors.size):
                error = multiply_add(rho, errors[j], weight * new[j])
                errors[j] = error
                sums[j] += error
                sums_of_squares[j] = multiply_add(error, error, sums_of_squares[j])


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
    drawn = np.empty((steps.size + steps.size % 2, TILE))
    for start in range(0, ids.size, TILE):
        stop = min(start + TILE, ids.size)
        offset = shift[start:stop]
        first, second = state[FIRST_MEAN, start:stop], state[SECOND_MEAN, start:stop]
        square = state[POOLED_SQUARES, start:stop]
        if not z.size:
            fill_normal_rows(key, ids[start:stop], drawn)
        for row in range(rows):
            last = groups - 1  # a single group is read twice, the second time with no weight
            unit, share, weight = _pooling(sizes[0, row], steps[0, row])
            unit2, share2, weight2 = _pooling(sizes[last, row], steps[last, row] * last)
            df = sizes[0, row] - 1 + last * (sizes[last, row] - 1)
            scale = math.sqrt((df if studentised else 1) / (1 / sizes[0, row] + last / sizes[last, row]))
            new = z[0, row, start:stop] if z.size else drawn[row]
            new2 = z[last, row, start:stop] if z.size else drawn[last * rows + row]
            x = out[row, start:stop]
            if within.size:
                own = within[row, start:stop]
                for j in range(x.size):
                    square[j] += own[j]
            for j in range(x.size):
                gap, gap2 = multiply_add(unit, new[j], -first[j]), multiply_add(unit2, new2[j], -second[j])
                mean, mean2 = multiply_add(gap, share, first[j]), multiply_add(gap2, share2, second[j])
                total = multiply_add(gap * weight, gap, multiply_add(gap2 * weight2, gap2, square[j]))
                difference = (offset[j] + mean - mean2) * scale
                first[j], second[j], square[j] = mean, mean2, total
                x[j] = difference / math.sqrt(total) if studentised else difference


@inline
def _pooling(size: float, step: float) -> tuple[float, float, float]:
    """The factor from z to a batch's mean, that mean's share, and its gap's weight in the squares."""
    return 1 / math.sqrt(max(step, 1.0)), step / size, step / size * (size - step)


@kernel
def studentise(z: Floats, half_chi_square: Floats, df: float) -> None:
    """Turn z into z / sqrt(chi-square / df), in place."""
    for j in range(z.size):
        z[j] *= math.sqrt(0.5 * df / half_chi_square[j])
