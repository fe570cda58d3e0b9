"""Bayes factors under Zellner's g-prior and the JZS mixture of it, from Wald's statistic.

That is t^2, or q F on q and `df` degrees of freedom, or a chi-square on q with `df` infinite.
"""

import numpy as np

from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.batch import pick
from simlab.numerics.special import LOG_ROOT_TWO_PI

_ENDLESS_DF = 1e150  # stands for infinitely many, which it matches to the last digit

# The trapezoid rule in log g, for one tested coefficient. With q of them the peak is narrower, as that of
# the log of a gamma variate of shape (q + 1) / 2.
_STEP = 0.35
_NARROWING = 0.085  # what each further coefficient adds to (_STEP / the step)^2
_FIRST = -4.2  # the log g below which the prior has no mass to speak of
_PULL = 0.04  # what each further coefficient adds to exp(_FIRST - the first log g)
_SETTLING = 56  # over q + 3: how far in log g the integrand takes to reach its limiting slope
_CHUNK = 512  # statistics at a time
_LOG_NEGLIGIBLE = -600.0  # smaller terms are raised to this, since underflow is slow


def log_g_factor(wald: Real, q: Real, df: Real, g: Real) -> Floats:
    """log BF10 given g (Liang and others 2008, eq. 6; for a chi-square, Johnson 2005).

    With rho = wald / (wald + df), it is (df + q) / 2 log(1 + g rho / (1 + g (1 - rho))) - q / 2 log(1 + g).
    """
    return floats(_log_fit(wald, q, df, g) - q / 2 * np.log1p(g))


def _log_fit(wald: Real, q: Real, df: Real, g: Real) -> Floats:
    """The first term of `log_g_factor`."""
    df = np.minimum(df, _ENDLESS_DF)
    logs = floats(np.log1p(wald / (df + (df + wald) / g)))
    logs *= (df + q) / 2
    return logs


def log_jzs(wald: Floats, q: Real, df: Real, spread: Real) -> Floats:
    """log BF10 when g is `spread` over a chi-square on 1 degree of freedom (Rouder et al. 2009, eq. 1).

    For q = 1 that is a Cauchy prior centred on 0, whose squared scale of noncentrality is `spread`.
    In log g the integrand is analytic, so the trapezoid rule converges geometrically. The nodes that it
    needs grow as the root of q.
    """
    result = np.empty(wald.size)
    for start in range(0, wald.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        result[part] = _log_jzs_on_one_grid(wald[part], *(_shared(pick(v, part)) for v in (q, df, spread)))
    return result


def _shared(values: Real) -> Real:
    """One number if all are equal, so that what depends on them alone is computed once for each node."""
    first = float(np.ravel(values)[0])
    return first if np.all(values == first) else values


def _log_jzs_on_one_grid(wald: Floats, q: Real, df: Real, spread: Real) -> Floats:
    further = np.max(q) - 1
    step = _STEP / np.sqrt(1 + _NARROWING * further)
    # From this log g on the integrand falls as g^(-(q + 1) / 2), so the rest of the sum is geometric.
    settled = np.max(np.log1p((q + wald * (1 + (q - 1) / df)) / spread) + _SETTLING / (q + 3))
    log_v = np.arange(_FIRST - np.log1p(_PULL * further), settled + step, step)[:, None]
    g = np.exp(log_v) * spread
    logs = _log_fit(wald, q, df, g)
    logs -= q / 2 * np.log(1 + g) + (log_v + np.exp(-log_v)) / 2
    peak = logs.max(axis=0)
    logs -= peak
    heights = np.exp(np.maximum(logs, _LOG_NEGLIGIBLE, out=logs), out=logs)
    total = heights.sum(axis=0) + heights[-1] / np.expm1(step * (q + 1) / 2)
    return floats(peak + np.log(total * step) - LOG_ROOT_TWO_PI)
