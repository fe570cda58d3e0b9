"""The prior that gives each group its own beta rate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simlab.distributions.base import LOG_NO_MASS, Distribution
from simlab.distributions.families import Beta
from simlab.models.two_proportions import inversion
from simlab.models.two_proportions.table import Table
from simlab.numerics.arrays import Floats, Integers, Real, floats
from simlab.numerics.batch import NumericalError, fill_gaps, pick


@dataclass(frozen=True, kw_only=True)
class LogRatio(Distribution):
    """The log of the ratio of two independent beta rates, second over first."""

    first: Beta
    second: Beta
    family = "beta"
    can_be_rescaled = False

    def describe(self) -> str:
        side = ", the second above" if self.low == 0 else ", the second below" if self.high == 0 else ""
        return f"the log ratio of two independent {self.first.describe()} rates{side}"

    def log_whole_mass(self, low: Real, high: Real) -> Real:
        if np.all(low == -np.inf) and np.all(high == np.inf):
            return 0.0
        return fill_gaps(
            inversion.log_mass(self.first, self.second, low, high),
            lambda i, _: self.take(i)._log_mass_by_quadrature(pick(low, i), pick(high, i)),
        )

    def _log_mass_by_quadrature(self, low: Real, high: Real) -> Floats:
        try:
            quick = self._integrate(low, high, lambda second, *ends: np.log(second.mass_by_tails(*ends)[0]))
        except NumericalError:  # tails that are about to underflow are too rough to integrate
            return self._log_tiny_mass(low, high)
        return fill_gaps(
            np.where((quick < LOG_NO_MASS) & (high > low), np.nan, quick),  # the tails have underflowed
            lambda i, _: self.take(i)._log_tiny_mass(pick(low, i), pick(high, i)),
        )

    def _log_tiny_mass(self, low: Real, high: Real) -> Floats:
        return fill_gaps(
            inversion.log_mass(self.first, self.second, low, high, inversion.TINY_MASS),
            lambda i, _: self.take(i)._integrate(pick(low, i), pick(high, i), Beta.log_whole_mass),
        )

    def _integrate(self, low: Real, high: Real, log_mass: Callable[[Beta, Real, Real], Real]) -> Real:
        """The log of the mean, over the first rate, of the mass of second rates that put theta in range."""
        ratios = np.exp(low), np.exp(high)

        def log_inside(i: Integers, rate: Floats) -> Floats:
            ends = (np.maximum(rate, 1e-300) * pick(ratio, i) for ratio in ratios)
            return floats(log_mass(self.second.take(i), *ends))

        marks = [np.nan_to_num(mark / ratio) for mark in self.second.landmarks() for ratio in ratios]
        return self.first.log_expectation(log_inside, marks)

    def posterior_rates(self, table: Table) -> tuple[Beta, Beta]:
        """The control's rate and the treated one, given the counts and before any truncation."""
        control, treated = table.groups
        return (
            Beta(a=self.first.a + control.successes, b=self.first.b + control.failures),
            Beta(a=self.second.a + treated.successes, b=self.second.b + treated.failures),
        )

    def log_marginal(self, table: Table, low: Real, high: Real) -> Floats:
        """log BF10 for theta in [low, high]. H0 gives both groups one such rate (Gunel and Dickey 1974)."""
        rates, (_, treated) = self.first, table.groups
        first, second = self.posterior_rates(table)
        common = Beta(a=first.a + treated.successes, b=first.b + treated.failures)
        # Each marginal likelihood is likelihood x prior / posterior at any rate; the likelihoods cancel.
        rate = common.centre
        log_bf = (
            rates.log_density(rate)
            + common.log_density(rate)
            - first.log_density(rate)
            - second.log_density(rate)
        )
        limits = np.maximum(low, self.low), np.minimum(high, self.high)
        return log_bf + LogRatio(first=first, second=second).log_whole_mass(*limits) - self.log_kept
