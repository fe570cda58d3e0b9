"""The noncentral F and chi-square, without SciPy's, which lose their digits in far tails.

Each is a mixture: with the Poisson chance of j, whose mean is half the noncentrality, Wald's statistic is
central with q + 2 j degrees of freedom (Johnson, Kotz and Balakrishnan 1995, chapters 29 and 30). The terms
of every sum over j have one peak, whose sd is between sqrt(j / 2) and sqrt(j). So every h-th term, times h,
gives the sum to 1e-12 while h is under `STRIDE` sqrt(j), and the work does not grow with the noncentrality.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from simlab.distributions.base import Distribution
from simlab.models.omnibus.central import AS_INFINITE, FAR_TAIL, deviance, log_tail_step, plain_tail
from simlab.numerics.arrays import Floats, Mask, Real, floats
from simlab.numerics.special import LOG_ROOT_TWO_PI, stirling_error

STRIDE = 0.55
TERMS, TERMS_BELOW_PEAK = 48, 20
WHOLE_UP_TO = 1e6  # a higher peak is so far from j = 0 that j need not be whole
SERIES_LENGTHS = ((2.0, 28), (12.0, 54), (60.0, 140), (250.0, 400))  # up to each peak, the terms that count
MAX_SCIPY_DF = 4e5  # with more, SciPy cuts the series of its incomplete gamma function short
MAX_NONCENTRALITY = 1e200
LOG_UNDERFLOW = -780.0
CHUNK = 512  # sums at a time, whose terms then stay in the cache
LANDMARKS = (-13.0, -6.5, -3.0, 0.0, 3.0, 6.5, 13.0)  # in standard errors


class Terms(NamedTuple):
    """Some values of j, [term, sum], and the log of the Poisson chance that each stands for."""

    j: Floats
    log_weight: Floats


class Mixture(NamedTuple):
    """Some sums over j. Each field is a flat array, or all can be broadcast to one shape."""

    wald: Floats
    q: Floats
    nu: Floats
    mean: Floats  # of j

    @classmethod
    def of(cls, wald: Real, q: Real, nu: Real, noncentrality: Real) -> Mixture:
        mean = np.minimum(noncentrality, MAX_NONCENTRALITY) / 2
        return cls._make(np.broadcast_arrays(*map(floats, (np.atleast_1d(wald), q, nu, mean))))

    def fill(self, values: Floats, chosen: Mask, compute: Callable[[Mixture], Floats]) -> None:
        """Work out the values of the chosen sums, in place."""
        if chosen.any():
            own = np.array([field[chosen] for field in self])
            starts = range(0, own.shape[1], CHUNK)
            values[chosen] = np.concatenate([compute(Mixture(*own[:, i : i + CHUNK])) for i in starts])

    @property
    def finite_nu(self) -> Floats:
        return np.minimum(self.nu, AS_INFINITE)

    @property
    def explained(self) -> Floats:
        """The partial R^2."""
        return self.wald / (self.wald + self.finite_nu)

    @property
    def peak(self) -> Floats:
        """The j at which the density's terms stop rising: j (q / 2 + j) = mean R^2 ((q + nu) / 2 + j)."""
        tilted = self.mean * self.explained
        slope, root = tilted - self.q / 2, np.sqrt(tilted) * np.sqrt(2 * (self.q + self.finite_nu))
        total = np.abs(slope) + np.hypot(slope, root)
        return floats(np.where(slope > 0, total, root * (root / total)) / 2)

    def terms(self) -> Terms:
        """Evenly spaced terms around the peak."""
        peak, places = self.peak, np.arange(TERMS)[:, None]
        step, is_whole = np.maximum(np.floor(STRIDE * np.sqrt(peak)), 1), peak < WHOLE_UP_TO
        first = np.maximum(np.floor(peak / step) - TERMS_BELOW_PEAK, 0)
        offsets = (places - TERMS_BELOW_PEAK) * step
        j = np.where(is_whole, (first + places) * step, peak + offsets)
        # The peak's distance from the mean follows from its equation, and a difference would round it away.
        unexplained, half_df = self.finite_nu / (self.wald + self.finite_nu), self.q / 2 + peak
        peak_gap = self.mean * unexplained * (self.wald / 2 / half_df - 1)
        gap = np.where(is_whole, j - self.mean, peak_gap + offsets)
        log_poisson = -deviance(j, self.mean, gap) - stirling_error(j) - np.log(j) / 2 - LOG_ROOT_TWO_PI
        return Terms(j, np.where(j > 0, log_poisson, -self.mean) + np.log(step))


def _log_series(sums: Mixture, shift: int, length: int) -> Floats:
    """log exp(-mean) 1F1((q + nu) / 2; q / 2 + shift; mean R^2), term by term."""
    j = np.arange(length, dtype=float)[:, None]
    ratios = ((sums.q + sums.finite_nu) / 2 + j) * (sums.mean * sums.explained)
    ratios /= (sums.q / 2 + shift + j) * (j + 1)
    return floats(np.log1p(np.cumprod(ratios, axis=0).sum(axis=0)) - sums.mean)


def _log_mean_step(sums: Mixture, shift: int) -> Floats:
    """The same times the `log_tail_step` of q, from terms around the peak."""
    j, log_weight = sums.terms()
    half_df = sums.q / 2 + j
    logs = log_weight + log_tail_step(sums.wald, half_df, sums.nu)
    top = logs.max(axis=0)
    heights = np.exp(logs - top) * (half_df / (sums.q / 2)) ** (1 - shift)
    return floats(np.where(top > -np.inf, top + np.log(heights.sum(axis=0)), top))


def _log_kummer(sums: Mixture, shift: int, times_step: bool) -> Floats:
    """`_log_series` or `_log_mean_step` at any peak, each by the quicker of the two."""
    peak, logs = sums.peak, np.full(sums.wald.shape, np.nan)
    lowest = -1.0
    for highest, length in SERIES_LENGTHS:
        sums.fill(logs, (lowest < peak) & (peak <= highest), partial(_log_series, shift=shift, length=length))
        lowest = highest
    is_high = peak > lowest
    sums.fill(logs, is_high, partial(_log_mean_step, shift=shift))
    at = ~is_high if times_step else is_high
    if at.any():
        logs[at] += (1 if times_step else -1) * log_tail_step(sums.wald[at], sums.q[at] / 2, sums.nu[at])
    return logs


def log_likelihood_ratio(wald: Real, q: Real, nu: Real, noncentrality: Real) -> Floats:
    """The log of the noncentral density over the central."""
    return _log_kummer(Mixture.of(wald, q, nu, noncentrality), shift=0, times_step=False)


def outer_tail(wald: Real, q: Real, nu: Real, noncentrality: Real, upper: Mask) -> Floats:
    """The tail on the side away from the centre, `upper` or not; NaN asks for an integral."""
    sums = Mixture.of(wald, q, nu, noncentrality)
    upper, tail = np.broadcast_to(upper, sums.wald.shape), np.full(sums.wald.shape, np.nan)
    is_central = sums.mean == 0
    tail[is_central] = plain_tail(
        sums.wald[is_central], sums.q[is_central], sums.nu[is_central], upper[is_central]
    )
    is_summed = ~is_central & (sums.q + 2 * sums.peak < MAX_SCIPY_DF)
    for side in (True, False):
        sums.fill(tail, is_summed & (upper == side), partial(_summed_tail, upper=side))
    sums.fill(tail, ~(tail >= FAR_TAIL), _zero_if_underflowing)
    return tail


def _summed_tail(sums: Mixture, upper: bool) -> Floats:
    j, log_weight = sums.terms()
    return floats((np.exp(log_weight) * plain_tail(sums.wald, sums.q + 2 * j, sums.nu, upper)).sum(axis=0))


def _zero_if_underflowing(sums: Mixture) -> Floats:
    """An outer tail is at most a few times the density of log(wald)."""
    log_density = _log_kummer(sums, shift=0, times_step=True) + np.log(sums.q / 2)
    return np.where(log_density < LOG_UNDERFLOW, 0.0, np.nan)


@dataclass(frozen=True, kw_only=True)
class EffectPivot(Distribution):
    """The density over theta > 0 with which P(X >= x) rises from the p-value to 1. Its mass is 1 - p.

    The tail's derivative in the noncentrality is half the Poisson mean of the steps from j to j + 1.

    Attributes
    ----------
    unit
        The noncentrality at theta = `scale`.
    estimate
        In units of `scale`, which is about its standard error.
    """

    wald: Real
    q: Real
    nu: Real
    unit: Real
    estimate: Real
    standard_support = (0.0, np.inf)

    def _log_weight(self, u: Floats) -> Floats:
        sums = Mixture.of(self.wald, self.q, self.nu, self.unit * u * u)
        return floats(_log_kummer(sums, shift=1, times_step=True) + np.log(self.unit * u))

    def _landmarks(self) -> Sequence[Real]:
        return [0.0, *(np.maximum(self.estimate + errors, 0) for errors in LANDMARKS)]
