"""The likelihood of theta: both binomial likelihoods, integrated over a flat prior on the mean log rate.

At a given theta that prior is flat in the log of the higher rate p. Over v = logit(p), the integrand is
the two likelihoods times 1 - p, as if that group had one more failure. It has a single peak.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from simlab.distributions.base import Distribution
from simlab.models.two_proportions.table import Group, Rate, Table, best_rates
from simlab.numerics.arrays import Floats, Real

# Successes in all, and failures in each group, from which Laplace's method is within 3e-6.
LAPLACE_FROM = 100
# A trapezoid rule in widths of the peak, stretched by a sinh to reach along exponential tails.
_STEPS = np.arange(-18, 19) * 0.5
_OFFSETS, _WEIGHTS = 3.5 * np.sinh(_STEPS / 3.5), 0.5 * np.cosh(_STEPS / 3.5)
WIDEST_PEAK = 1.5

# Under a normal prior: the least count in every cell for a fixed rule over theta, and that rule.
FIXED_RULE_FROM = 10
_LEGENDRE_NODES, _LEGENDRE_WEIGHTS = np.polynomial.legendre.leggauss(36)
PLANNED_FALL, MIN_FALL, MAX_FALL = 28.0, 17.0, 60.0  # of the log integrand, from its top to an end


class Peak:
    """The integrand over v around its mode, at one theta."""

    def __init__(self, table: Table, theta: Floats) -> None:
        higher, self.lower = table.by_rate(theta)
        self.higher = Group(higher.successes, higher.failures + 1)
        self.successes = table.successes + table.successes2
        self.distance = np.abs(theta)
        self.high, self.low = best_rates(self.higher, self.lower, self.distance)
        self.pull = self.low.p * self.high.q / self.low.q  # the slope of -log(low.q) in v

    def log_height(self, common: Rate) -> Floats:
        """Against the height with both groups at a common rate."""
        log_ratio = np.log(self.high.p / common.p)
        higher = _log_binomial_ratio(self.higher, self.high, common, log_ratio)
        return higher + _log_binomial_ratio(self.lower, self.low, common, log_ratio - self.distance)

    def derivatives(self) -> tuple[Floats, Floats, Floats]:
        """The second, third and fourth derivatives of minus the log integrand."""
        (p, q), pull = self.high, self.pull
        rest = p - pull
        spread, rest_spread = p * q, rest * (q + pull)
        # The slope of log(pull), and its next two derivatives.
        growth = q - rest
        growth1 = -spread - rest_spread
        growth2 = spread * (p - q) + rest_spread * (2 * rest - 1)
        own = (self.successes + self.higher.failures) * spread
        other = self.lower.failures * pull
        second = own + other * growth
        third = own * (q - p) + other * (growth * growth + growth1)
        fourth = own * (1 - 6 * spread) + other * (growth * (growth * growth + 3 * growth1) + growth2)
        return second, third, fourth

    def log_area_by_laplace(self) -> Floats:
        """The area over the height, with the second-order term (Tierney and Kadane 1986)."""
        second, third, fourth = self.derivatives()
        correction = (5 / 24 * third * third / second - fourth / 8) / (second * second)
        return 0.5 * np.log(2 * np.pi / second) + correction

    def log_area_by_trapezoids(self) -> Floats:
        """The area over the height, at any counts."""
        width = np.minimum(self.derivatives()[0] ** -0.5, WIDEST_PEAK)
        offsets = np.multiply.outer(_OFFSETS, width)
        up, down = np.expm1(offsets), np.expm1(-offsets)
        rise = self.high.p * up
        logs = self.lower.failures * np.log1p(np.maximum(-self.pull * up / (1 + rise), 1e-16 - 1))
        logs -= self.successes * np.log1p(self.high.q * down)
        logs -= self.higher.failures * np.log1p(rise)
        heights = np.exp(np.maximum(logs, -700.0))  # underflow is slow
        area: Floats = width * np.einsum("k,k...->...", _WEIGHTS, heights)
        return np.log(area)


def _log_binomial_ratio(group: Group, rate: Rate, common: Rate, log_ratio: Floats) -> Floats:
    """A group's log likelihood at a rate, less that at the common one; `log_ratio` is log(rate / common).

    Close to the common rate both terms come from one difference, so that its rounding error cancels
    between them. Otherwise it would be multiplied by counts of 1e12.
    """
    change = np.where(common.p < 0.5, rate.p - common.p, common.q - rate.q)
    log_p = np.where(rate.p > common.p / 2, np.log1p(change / common.p), log_ratio)
    log_q = np.where(rate.q > common.q / 2, np.log1p(-change / common.q), np.log(rate.q / common.q))
    return group.successes * log_p + group.failures * log_q


def log_likelihood_ratio(table: Table, theta: Floats) -> Floats:
    """log L(theta) - log L(0). The table's members run along the last axis of theta.

    With no successes at all the ratio is 1, its limit as the prior on the mean log rate becomes flat.
    """
    size = max(table.batch_size(), np.shape(theta)[-1] if np.ndim(theta) else 1)
    theta = np.clip(theta, -1e250, 1e250) + np.zeros(size)
    successes = np.broadcast_to(table.successes + table.successes2, size)
    many = np.minimum(successes, np.minimum(table.failures, table.failures2)) >= LAPLACE_FROM
    if many.all():
        return _log_ratio(table, theta, Peak.log_area_by_laplace)
    result = np.zeros(theta.shape)
    few = ~many & (successes > 0)
    for chosen, log_area in ((many, Peak.log_area_by_laplace), (few, Peak.log_area_by_trapezoids)):
        if (members := np.flatnonzero(chosen)).size:
            result[..., members] = _log_ratio(table.take(members), theta[..., members], log_area)
    return result


def _log_ratio(table: Table, theta: Floats, log_area: Callable[[Peak], Floats]) -> Floats:
    """`log_likelihood_ratio`, with one way to find a peak's area."""
    peak, null = Peak(table, theta), Peak(table, np.zeros(theta.shape[-1]))
    return peak.log_height(null.high) + (log_area(peak) - log_area(null))


def log_marginal_under_normal(table: Table, prior: Distribution, low: Real, high: Real) -> Floats:
    """The log integral over [low, high] of the likelihood ratio times a normal prior; NaN if in doubt.

    A normal guess at the posterior only places a Gauss-Legendre rule. The integrand is log-concave
    (Prekopa 1973), so if it has fallen far enough at the ends of the rule, nothing lies beyond them.
    """
    variance = 1 / (table.width() ** -2 + prior.scale**-2)
    mean = variance * (table.peak() / table.width() ** 2 + prior.loc / prior.scale**2)
    reach = np.sqrt((np.clip(mean, low, high) - mean) ** 2 + 2 * PLANNED_FALL * variance)
    first, last = np.maximum(mean - reach, low), np.minimum(mean + reach, high)
    half = (last - first) / 2
    theta = first + half * (1 + _LEGENDRE_NODES[:, None])
    logs = log_likelihood_ratio(table, theta) - ((theta - prior.loc) / prior.scale) ** 2 / 2
    top = logs.max(axis=0)
    area = half * np.einsum("k,km->m", _LEGENDRE_WEIGHTS, np.exp(logs - top))

    falls = top - logs[0], top - logs[-1]
    covered = ((first == low) | (falls[0] > MIN_FALL)) & ((last == high) | (falls[1] > MIN_FALL))
    resolved = (np.maximum(*falls) < MAX_FALL) & (half > 1e-9 * np.abs(first))
    log_marginal = top + np.log(area / (prior.scale * np.sqrt(2 * np.pi))) - prior.log_kept
    return np.where(high > low, np.where(covered & resolved, log_marginal, np.nan), -np.inf)
