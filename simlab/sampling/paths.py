"""Running statistics of samples that grow from look to look."""

import math
from typing import Any

import numpy as np

from simlab.sampling.direct import fill_normal_rows
from simlab.sampling.elementary import multiply_add
from simlab.sampling.jit import kernel

TILE = 512


@kernel
def add_errors(shocks: Any, rho: float, last: Any, total: Any, squares: Any) -> None:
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
    ids: Any,
    z: Any,
    within: Any,
    sizes: Any,
    steps: Any,
    shift: Any,
    state: Any,
    studentised: bool,
    out: Any,
) -> None:
    """The z statistic at each look, or the t statistic if `studentised`.

    Group g gains `steps[g, row]` errors, whose mean is z[g, row] / sqrt(steps), and then has
    `sizes[g, row]`. If `z` is empty the errors are normal, and are drawn here, a tile at a time.
    The batches' own sums of squares are `within`, which has no rows if they are all 0. `state`
    holds both groups' means and the pooled sum of squares (Chan, Golub and LeVeque 1983).
    """
    groups, rows = steps.shape
    drawn = np.empty((steps.size + steps.size % 2, TILE))
    for start in range(0, ids.size, TILE):
        stop = min(start + TILE, ids.size)
        offset, first, second = shift[start:stop], state[0, start:stop], state[1, start:stop]
        square = state[2, start:stop]
        if not z.size:
            fill_normal_rows(key, ids[start:stop], drawn)
        for row in range(rows):
            inverse_size, df = 0.0, 0.0
            for group in range(groups):
                size, step, mean = sizes[group, row], steps[group, row], state[group, start:stop]
                inverse_size, df = inverse_size + 1 / size, df + size - 1
                unit, share, weight = 1 / math.sqrt(max(step, 1.0)), step / size, step / size * (size - step)
                new = z[group, row, start:stop] if z.size else drawn[group * rows + row]
                for j in range(mean.size):
                    gap = multiply_add(unit, new[j], -mean[j])
                    square[j] = multiply_add(gap * weight, gap, square[j])
                    mean[j] = multiply_add(gap, share, mean[j])
            if within.size:
                own = within[row, start:stop]
                for j in range(own.size):
                    square[j] += own[j]
            x, scale = out[row, start:stop], math.sqrt((df if studentised else 1) / inverse_size)
            for j in range(x.size):
                x[j] = (offset[j] + first[j] - second[j]) * scale
                if studentised:
                    x[j] /= math.sqrt(square[j])


@kernel
def studentise(z: Any, half_chi_square: Any, df: float) -> None:
    """Turn z into z / sqrt(chi-square / df), in place."""
    for j in range(z.size):
        z[j] *= math.sqrt(0.5 * df / half_chi_square[j])
