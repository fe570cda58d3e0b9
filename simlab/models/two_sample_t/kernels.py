"""Kernels that judge simulated Welch tests. This imports Numba, so only simulations may import it."""

import math

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from simlab.models.two_sample_t.tails import FITTED_FROM_DF, FITTED_SPREAD, FITTED_TERMS
from simlab.numerics.arrays import Codes, Floats, Integers
from simlab.sampling.elementary import horner, multiply_add
from simlab.sampling.jit import kernel

TILE = 512
DOUBT, UNSOLVED, NO_CUTS = -1, -2, -3  # too near a cut; no row yet; cuts do not describe the rule there
# The columns of a gap's row: three numbers for each of the four cuts, and two ranges of t.
CUT, SLOPE, ERROR, TRUSTED, PROBED, COLUMNS = 0, 4, 8, 12, 14, 16


@kernel
def fill_normal_scores(t: Floats, df: Floats, spread: Floats, coefficients: Floats, out: Floats) -> None:
    """Sum `normal_score_polynomial`, where `spread` is log(1 + t^2 / df). Out of its range, give NaN."""
    a, b = np.empty(TILE), np.empty(TILE)
    for start in range(0, out.size, TILE):
        stop = start + TILE
        own_t, own_df, own_spread, total = t[start:stop], df[start:stop], spread[start:stop], out[start:stop]
        for j in range(total.size):
            a[j] = 2 * (FITTED_FROM_DF - 0.5) / (own_df[j] - 0.5) - 1
            b[j] = own_spread[j] * (2 / FITTED_SPREAD) - 1
            total[j] = 0.0
        for power in range(FITTED_TERMS - 1, -1, -1):
            row = to_fixed_tuple(coefficients[power, ::-1], FITTED_TERMS)  # a tuple stays in registers
            for j in range(total.size):
                total[j] = multiply_add(total[j], a[j], horner(b[j], row))
        for j in range(total.size):
            score = math.copysign(total[j] * math.sqrt((own_df[j] - 0.5) * own_spread[j]), own_t[j])
            total[j] = score if (a[j] <= 1) & (b[j] <= 1) else np.nan


@kernel
def look_up(
    t: Floats, gaps: Integers, shares: Floats, solved: Integers, rows: Floats, answers: Codes, out: Codes
) -> None:
    """Each replicate's verdict by the cuts a share of the way through its gap, or why there is none.

    `solved` holds the gaps that have `rows`, in order. `answers` has the verdict for each set of cuts passed.
    """
    for j in range(out.size):
        place, length = 0, solved.size
        while length > 1:  # a binary search with no branch on the data
            half = length // 2
            place += half * (solved[place + half] <= gaps[j])
            length -= half
        x, share = t[j], shares[j]
        if solved[place] != gaps[j] or x < rows[place, PROBED] or x > rows[place, PROBED + 1]:
            out[j] = UNSOLVED
            continue
        if x < rows[place, TRUSTED] or x > rows[place, TRUSTED + 1]:
            out[j] = NO_CUTS
            continue
        is_clear = True
        passed = 0  # bit k is set if x is past cut k
        for k in range(4):
            distance = x - (rows[place, CUT + k] + share * rows[place, SLOPE + k])
            is_clear &= abs(distance) > rows[place, ERROR + k]
            passed += (distance > 0) << k
        out[j] = answers[passed] if is_clear else DOUBT
