"""Shortcuts for the g-priors. Given g, Wald's statistic is 1 + g times what it is under H0."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simlab.distributions.base import SMALLEST_NORMAL, Distribution
from simlab.distributions.families.g_priors import GMixture, Jzs
from simlab.models.omnibus import central
from simlab.numerics.arrays import Flags, Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import Batch, masked, pick
from simlab.numerics.zellner import log_g_factor, log_jzs

LogGivenG = Callable[["WaldData", Floats], Floats]  # (the data, g) -> log f

TRAPEZOID_MAX_DF = 500  # with more tested, the adaptive integrator needs fewer nodes
LARGEST_LOG_G = 600.0  # a larger g would overflow, and no statistic tells it from this one
LANDMARKS = (-8.0, -3.0, 0.0, 3.0, 8.0)  # in standard deviations of log F


@dataclass(frozen=True, kw_only=True)
class WaldData(Batch):
    """Wald's statistic, q F or a chi-square, with the sizes of its study.

    Parameters
    ----------
    wald
        The statistic.
    q, df
        The tested and the residual degrees of freedom; the second are infinite for a chi-square.
    rows
        The noncentrality is this times theta^2.
    """

    wald: Floats
    q: Real
    df: Real
    rows: Real

    def known_marginal(self, prior: Distribution, low: Real, high: Real) -> Real:
        """log BF10 where a g-prior is integrated over all its range, and NaN elsewhere."""
        if not isinstance(prior, GMixture):
            return np.nan
        is_whole = self._for_each((low <= 0) & (high == np.inf), prior)
        known = np.full(is_whole.shape, np.nan)
        if isinstance(prior, Jzs):
            quick = is_whole & (self.q <= TRAPEZOID_MAX_DF)
            spread = self.rows * prior.scale**2
            known[quick] = log_jzs(*(masked(v, quick) for v in (self.wald, self.q, self.df, spread)))
        rest = is_whole & np.isnan(known)
        if rest.any():
            known[rest] = self._log_means_where(rest, prior, WaldData._log_factor)
        return known

    def known_tail(self, theta: Distribution, upper: Mask) -> Real:
        """The chance of a statistic at least this high where `upper`, or else lower, under a whole g-prior.

        It is NaN for other distributions.
        """
        if not isinstance(theta, GMixture):
            return np.nan
        is_whole = (theta.low <= 0) & (theta.high == np.inf)
        is_known = self._for_each(is_whole & (self.wald > 0) & (self.wald < np.inf), theta)
        tail = np.full(is_known.shape, np.nan)
        for side, log_tail in ((upper, WaldData._log_above), (~upper, WaldData._log_below)):
            chosen = is_known & side
            if chosen.any():
                tail[chosen] = np.exp(self._log_means_where(chosen, theta, log_tail))
        return floats(np.minimum(tail, 1))

    def _for_each(self, holds: Flags, prior: Distribution) -> Mask:
        """A mask [..., member] with a place for each statistic."""
        shape = np.broadcast_shapes(np.shape(holds), self.wald.shape, self.batch_size(), prior.batch_size())
        return np.broadcast_to(holds, shape)

    def _log_means_where(self, chosen: Mask, prior: GMixture, log_f: LogGivenG) -> Floats:
        members = np.nonzero(chosen)[-1]
        q, df, rows = (pick(size, members) for size in (self.q, self.df, self.rows))
        data = WaldData(wald=masked(self.wald, chosen), q=q, df=df, rows=rows)
        return data._log_mean_over_g(prior.take(members), log_f)

    def _log_factor(self, g: Floats) -> Floats:
        return log_g_factor(self.wald, self.q, self.df, g)

    def _log_above(self, g: Floats) -> Floats:
        return central.log_upper_tail(self.wald / (1 + g), self.q, self.df)

    def _log_below(self, g: Floats) -> Floats:
        tail = central.plain_tail(self.wald / (1 + g), self.q, self.df, upper=False)
        return floats(np.log(np.where(tail < SMALLEST_NORMAL, 0.0, tail)))

    def _log_mean_over_g(self, prior: GMixture, log_f: LogGivenG) -> Floats:
        """The log of the mean of f(g), which changes where 1 + g is near F."""
        log_spread = np.log(self.rows * prior.scale**2)

        def at_log_v(i: Integers, log_v: Floats) -> Floats:
            return log_f(self.take(i), np.exp(np.minimum(pick(log_spread, i) + log_v, LARGEST_LOG_G)))

        sd = np.sqrt(2 / self.q + 2 / self.df)
        # Where F is below 1, f falls from about this g on.
        least_g = 1 / (self.q + self.wald)
        marks = [np.maximum(self.wald / self.q * np.exp(k * sd) - 1, least_g) for k in LANDMARKS]
        return prior.log_mean_over_v(at_log_v, [np.log(g) - log_spread for g in marks])
