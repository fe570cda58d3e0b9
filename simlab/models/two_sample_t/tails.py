"""Tails of Student's t at fractional degrees of freedom."""

from functools import cache

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy import special

from simlab.distributions.families import Gamma
from simlab.models import student
from simlab.numerics.arrays import Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import fill_gaps, masked
from simlab.numerics.t_tails import log_tail_factor

SMALLEST_TAIL = 1e-280
# The polynomial for the normal score holds from these degrees of freedom, up to this log(1 + t^2 / df).
FITTED_FROM_DF, FITTED_SPREAD, FITTED_TERMS = 3.0, 3.0, 12


def normal_score(t: Floats, df: Floats) -> Floats:
    """The standard normal value with the same tail as t. It stays finite where that tail underflows."""
    tail = special.stdtr(df, -np.abs(t))

    def far_out(_: Integers, gaps: Mask) -> Floats:
        odds, own_df = masked(t * t / df, gaps), masked(df, gaps)
        return floats(log_tail_factor(odds, own_df) - own_df / 2 * np.log1p(odds))

    log_tail = fill_gaps(np.where(tail > SMALLEST_TAIL, np.log(tail), np.nan), far_out)
    return floats(np.copysign(special.ndtri_exp(log_tail), t))


@cache
def normal_score_polynomial() -> Floats:
    """Coefficients [i, j] of a^i b^j, whose sum times sqrt((df - 1/2) log(1 + t^2 / df)) is the score.

    That root is the first term of Hill's (1970) expansion. a is 1 / (df - 1/2) and b is the log, each
    mapped from its fitted range to [-1, 1], where the polynomial interpolates at Chebyshev's points.
    """
    points = chebyshev.chebpts1(FITTED_TERMS)
    a, b = np.meshgrid(points, points, indexing="ij")
    df, spread = 0.5 + (FITTED_FROM_DF - 0.5) * 2 / (a + 1), FITTED_SPREAD * (b + 1) / 2
    factors = normal_score(np.sqrt(df * np.expm1(spread)), df) / np.sqrt((df - 0.5) * spread)
    powers = polynomial.polyvander(points, FITTED_TERMS - 1)
    return np.ascontiguousarray(np.linalg.solve(powers, np.linalg.solve(powers, factors).T).T, float)


def noncentral_upper_tail(t: Floats, df: Real, shift: Floats) -> Floats:
    """P(T >= t) = E Phi(shift - t S), for df S^2 chi-square."""
    is_upper = t > shift  # the outer tail is computed, as it may be tiny

    def integrate(_: Integers, gaps: Mask) -> Floats:
        sign, half_df = np.where(is_upper[gaps], 1.0, -1.0), masked(df, gaps) / 2
        own_t, own_shift = sign * t[gaps], sign * shift[gaps]
        steps = [np.clip((own_shift + k) / own_t, 1e-20, 1e3) ** 2 for k in (-6, -1, 1, 6)]
        log_tail = Gamma(a=half_df, scale=1 / half_df).log_expectation(
            lambda i, square: special.log_ndtr(own_shift[i] - own_t[i] * np.sqrt(square)),
            [np.nan_to_num(step, nan=1.0) for step in steps],
        )
        return floats(np.minimum(np.exp(log_tail), 1))

    outer = fill_gaps(student.noncentral_tail(t, df, shift, is_upper) + np.zeros(t.size), integrate)
    return np.where(is_upper, outer, 1 - outer)
