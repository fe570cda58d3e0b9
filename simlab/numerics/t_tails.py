"""The tails of the central t distribution, further out than SciPy's reach."""

import numpy as np
from scipy import special

from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.batch import masked
from simlab.numerics.special import hypergeometric

FAR_TAIL = 1e-80  # further out, SciPy's quantile of t can be wrong, even in its sign


def upper_quantile(tail: Real, df: Real) -> Floats:
    """The t for which P(T >= t) is `tail`."""
    quantile = np.where(tail > 0, -special.stdtrit(df, tail), np.inf)
    is_far = np.broadcast_to((tail > 0) & (tail < FAR_TAIL), quantile.shape)
    if is_far.any():
        z = -special.ndtri(masked(tail, is_far))
        quantile[is_far] = np.exp(log_far_quantile(z, masked(df, is_far)))
    return quantile


def log_tail_factor(odds: Floats, df: Real) -> Floats:
    """log P(T >= t) + df / 2 log(1 + odds), where odds = t^2 / df; for far tails (DLMF 8.17.9)."""
    series = hypergeometric(0.5, 1.0, df / 2 + 1, -1 / odds)
    return floats(np.log1p(1 / odds) / 2 + np.log(series / df) - special.betaln(df / 2, 0.5))


def log_far_quantile(z: Real, df: Real) -> Floats:
    """The log of the t with the tail of a large normal z. Each round divides the error by about z^2."""
    z, df = np.broadcast_arrays(np.atleast_1d(z), df)
    log_tail = special.log_ndtr(-z)
    spread = -2 * log_tail / df  # log(1 + t^2 / df)
    for _ in range(5):
        spread = 2 * (log_tail_factor(np.expm1(spread), df) - log_tail) / df
    return floats((np.log(df) + spread + np.log(-np.expm1(-spread))) / 2)
