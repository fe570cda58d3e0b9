"""The law of Wald's statistic under H0: q F on q and nu degrees of freedom, or a chi-square if nu is inf."""

import numpy as np
from numpy.polynomial.laguerre import laggauss
from scipy import special

from simlab.numerics.arrays import Flags, Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import fill_gaps, masked
from simlab.numerics.roots import crossing
from simlab.numerics.special import LOG_ROOT_TWO_PI, stirling_error

AS_INFINITE = 1e100  # degrees of freedom with which an F is a chi-square to the last digit
LARGEST_WALD = 1e200  # a quantile past this counts as infinite
FAR_TAIL = 1e-200  # further out, SciPy's tails lose digits before they underflow
QUANTILE_TOLERANCE = 1e-11  # in the log of the tail
_SMALL_COMPLEMENT = 0.01  # only a smaller one is worth `betaincc`, which takes ten times as long
_SMALL_GAP = 1e-3  # relative; under it a deviance is a power series
_DEVIANCE_SERIES = (1 / 30, -1 / 20, 1 / 12, -1 / 6, 1 / 2)
_NODES, _WEIGHTS = laggauss(12)


def deviance(count: Real, mean: Real, gap: Real) -> Floats:
    """count log(count / mean) - gap, where gap = count - mean is known to its last digit (Loader 2000)."""
    share = gap / mean
    series = gap * share * np.polyval(_DEVIANCE_SERIES, share)
    direct = count * np.log1p(np.maximum(share, 2.0**-53 - 1)) - gap
    return np.where(np.abs(share) < _SMALL_GAP, series, direct)


def log_tail_step(wald: Real, half_df: Real, nu: Real) -> Floats:
    """The log of what the upper tail gains when two are added to the 2 `half_df` degrees of freedom.

    That is a negative binomial mass at `half_df` (DLMF 8.17.20), or for a chi-square a Poisson mass.
    Times `half_df`, it is the density of log(wald).
    """
    half_nu = np.minimum(nu, AS_INFINITE) / 2
    total = half_df + half_nu
    explained, unexplained = wald / (wald + 2 * half_nu), 2 * half_nu / (wald + 2 * half_nu)
    gap = unexplained * (half_df - wald / 2)
    exponent = deviance(half_df, total * explained, gap) + deviance(half_nu, total * unexplained, -gap)
    stirling = stirling_error(total) - stirling_error(half_df) - stirling_error(half_nu)
    return floats(stirling - exponent - np.log(half_df * (total / half_nu)) / 2 - LOG_ROOT_TWO_PI)


def plain_tail(wald: Real, q: Real, nu: Real, upper: Flags) -> Floats:
    """The upper tail, or the lower, by SciPy."""
    wald, q, nu, is_upper = np.broadcast_arrays(np.maximum(wald, 0), q, nu, upper)
    tail, is_f = np.empty(wald.shape), np.isfinite(nu)
    tail[is_f] = _f_tail(wald[is_f], q[is_f], nu[is_f], is_upper[is_f])
    for at, of_gamma in ((is_upper & ~is_f, special.gammaincc), (~is_upper & ~is_f, special.gammainc)):
        tail[at] = of_gamma(q[at] / 2, wald[at] / 2)
    return tail


def _f_tail(wald: Floats, q: Floats, nu: Floats, upper: Mask) -> Floats:
    """A tail of the beta law of R^2 or of 1 - R^2, whichever is the smaller, as that one keeps its digits."""
    is_large = wald > nu
    # With two whole shapes SciPy sums powers of 1 - R^2, which are wrong by up to 1e-8 at a large nu.
    half_q, half_nu = q / 2, np.nextafter(nu / 2, np.inf)
    a, b = np.where(is_large, [half_nu, half_q], [half_q, half_nu])
    share = np.minimum(wald, nu) / (wald + nu)
    below, wants_below = special.betainc(a, b, share), upper == is_large
    tail = np.where(wants_below, below, 1 - below)
    at = ~wants_below & (tail < _SMALL_COMPLEMENT)
    tail[at] = special.betaincc(a[at], b[at], share[at])
    return floats(tail)


def log_upper_tail(wald: Real, q: Real, nu: Real) -> Floats:
    """The log of the p-value, also where that underflows."""
    tail = plain_tail(wald, q, nu, upper=True)
    is_far = (tail < FAR_TAIL) & (wald <= LARGEST_WALD)
    return fill_gaps(
        np.where(is_far, np.nan, np.log(tail)),
        lambda _, gaps: _log_far_tail(masked(wald, gaps), masked(q, gaps), masked(nu, gaps)),
    )


def upper_tail(wald: Real, q: Real, nu: Real) -> Floats:
    """The p-value."""
    return floats(np.exp(log_upper_tail(wald, q, nu)))


def _log_far_tail(wald: Floats, q: Floats, nu: Floats) -> Floats:
    """Far out, the density of log(wald) is nearly exponential, so Gauss-Laguerre quadrature is exact."""
    rate = (wald - q) / 2 / (1 + wald / nu)
    nodes = _NODES[:, None]
    logs = log_tail_step(wald * np.exp(nodes / rate), q / 2, nu) + nodes + np.log(_WEIGHTS[:, None])
    return floats(np.logaddexp.reduce(logs, axis=0) + np.log(q / 2 / rate))


def upper_quantile(log_tail: Real, q: Real, nu: Real) -> Floats:
    """The statistic with this log p-value. SciPy's is checked, and where it is off a search replaces it."""
    tail, finite_nu = np.exp(log_tail), np.where(np.isinf(nu), np.nan, nu)
    explained = special.betainccinv(q / 2, finite_nu / 2, np.where(tail < FAR_TAIL, np.nan, tail))
    guess = np.where(np.isinf(nu), special.chdtri(q, tail), nu * explained / (1 - explained))
    is_right = np.abs(log_upper_tail(guess, q, nu) - log_tail) < QUANTILE_TOLERANCE

    def search(_: Integers, gaps: Mask) -> Floats:
        level, own_q, own_nu = (masked(value, gaps) for value in (log_tail, q, nu))

        def excess(i: Integers, log_wald: Floats) -> Floats:
            return floats(level[i] - log_upper_tail(np.exp(log_wald), own_q[i], own_nu[i]))

        start, limit = np.log(own_q - 2 * level), np.log(LARGEST_WALD) - 1
        return floats(np.exp(crossing(excess, start, 0.1, -limit, limit, step=0.0, precision=1e-15)))

    known = np.select([log_tail >= 0, log_tail == -np.inf, is_right], [0.0, np.inf, guess], np.nan)
    return fill_gaps(known, search)
