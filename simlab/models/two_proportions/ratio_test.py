"""Both schools' evidence on the log ratio of two rates, from the successes of each group."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.families import Normal
from simlab.models.scalar import LANDMARKS
from simlab.models.test import Test
from simlab.models.two_proportions import inversion, likelihood, tails
from simlab.models.two_proportions.beta_rates import LogRatio
from simlab.models.two_proportions.formulas import pooled_score
from simlab.models.two_proportions.table import CONTROL, FARTHEST_RATIO, TREATED, Table
from simlab.numerics.arrays import Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import Batch, fill_gaps, pick
from simlab.numerics.quadrature import CHUNK
from simlab.numerics.roots import crossing

MODEL_NAME, THETA_NAME = "two-proportions", "the log ratio of the rates"


@dataclass(frozen=True, kw_only=True)
class RatioTest(Test, Batch):
    """The score test and the Bayes factor of theta = `null`, for `n` control and `n2` treated trials."""

    n: Real
    n2: Real
    null: Real = 0.0

    reports_score = True

    def score(self, x: Floats) -> Floats:
        """Its variance is at the rates that fit best under H0: at a null value of 0, the pooled rate."""
        pooled = pooled_score(x[CONTROL], x[TREATED], self.n, self.n2)
        if not np.any(self.null):
            return pooled
        return np.where(self.null == 0, pooled, self.table(x).score(self.null))

    def statistic(self, x: Floats) -> Floats:
        return self.score(x)

    def from_score(self, score: Real, log_odds: Real) -> Floats:
        """The counts, not always whole, with this pooled score and these pooled log odds of success."""
        rate, size = 1 / (1 + np.exp(-log_odds)), self.n + self.n2
        moved = score * np.sqrt(rate * (1 - rate) * self.n * self.n2 / size)
        return np.array(
            [np.clip(rate * self.n - moved, 0, self.n), np.clip(rate * self.n2 + moved, 0, self.n2)]
        )

    def score_range(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest pooled score at these log odds: there a group is empty or full."""
        rate, rest = special.expit(log_odds), special.expit(-log_odds)
        unit = np.sqrt(rate * rest * self.n * self.n2 / (self.n + self.n2))
        down, up = np.minimum(rest * self.n, rate * self.n2), np.minimum(rate * self.n, rest * self.n2)
        return -down / unit, up / unit

    def null_score(self, log_odds: Floats) -> Floats:
        """The pooled score of counts in the ratio of H0, at these log odds; or the nearest that can be."""
        rate, rest = special.expit(log_odds), special.expit(-log_odds)
        size, ratio = self.n + self.n2, np.exp(self.null)
        difference = rate * size * np.expm1(self.null) / (self.n + ratio * self.n2)
        score = difference / np.sqrt(rate * rest * size / (self.n * self.n2))
        return floats(np.clip(score, *self.score_range(log_odds)))

    def table(self, x: Floats) -> Table:
        """The successes and the failures of both groups."""
        return Table(x[CONTROL], self.n - x[CONTROL], x[TREATED], self.n2 - x[TREATED])

    def estimate(self, x: Floats) -> Floats:
        return self.table(x).estimate()

    def standard_error(self, x: Floats) -> Floats:
        return self.table(x).width()

    def one_sided_p(self, x: Floats, theta: Real, upward: bool) -> Floats:
        """By the score test, which at the null value is the test that gives the p-value."""
        score = self.table(x).score(theta)
        return self.null_tail(score if upward else -score)

    def interval(self, x: Floats, alpha: Real) -> tuple[Floats, Floats]:
        """Koopman's (1984) score interval. A group with no successes leaves it unbounded on one side."""
        table, critical = self.table(x), self.null_quantile(alpha / 2)

        def end(score: Floats) -> Floats:
            def excess(i: Integers, theta: Floats) -> Floats:
                return pick(score, i) - table.take(i).score(theta)

            return crossing(excess, table.peak(), table.width(), -FARTHEST_RATIO, FARTHEST_RATIO, 0.0)

        return end(critical), end(-critical)

    def margin_tails(self, x: Floats, margin: Real) -> tuple[Floats, Floats]:
        """With the groups at the rates that fit the data best under H0."""
        rate, rate2 = self.table(x).rates_at(self.null)
        each = np.vectorize(tails.estimate_tails, otypes=[float, float])
        below, above = each(self.n, self.n2, rate, rate2, self.null, margin)
        return below, above

    def predictive_tail(self, x: Floats, prior: Distribution, upward: bool) -> Floats:
        return tails.predictive_tail(self.table(x), prior, upward)

    def landmarks(self, x: Floats) -> Sequence[Floats]:
        """Values of theta that frame the likelihood."""
        table = self.table(x)
        peak, width = table.peak(), table.width()
        return [peak + errors * width for errors in LANDMARKS]

    def log_marginal(
        self, x: Floats, prior: Distribution, low: Real = -np.inf, high: Real = np.inf
    ) -> Floats:
        """The integral against theta = 0, over the likelihood ratio of the null value against 0."""
        against_zero = self._log_marginal_against_zero(x, prior, low, high)
        if not np.any(self.null):
            return against_zero
        return against_zero - likelihood.log_likelihood_ratio(self.table(x), floats(self.null))

    def quick_log_risk(self, x: Floats, prior: Distribution, loses_below: bool) -> Floats:
        """Beta rates have one, and their null value is 0."""
        if not isinstance(prior, LogRatio):
            return super().quick_log_risk(x, prior, loses_below)
        control, treated = prior.posterior_rates(self.table(x))
        return inversion.log_loss(treated, control) if loses_below else inversion.log_loss(control, treated)

    def _log_marginal_against_zero(self, x: Floats, prior: Distribution, low: Real, high: Real) -> Floats:
        """By beta functions, by a fixed rule where the posterior is near normal, or else by quadrature."""
        table = self.table(x)
        if isinstance(prior, LogRatio):
            return prior.log_marginal(table, low, high)
        low, high = np.maximum(low, prior.low), np.minimum(high, prior.high)
        size = max(np.size(low), np.size(high), table.batch_size(), prior.batch_size())

        def by_fixed_rule(members: Integers) -> Floats:
            ends = pick(low, members), pick(high, members)
            return likelihood.log_marginal_under_normal(table.take(members), prior.take(members), *ends)

        def by_quadrature(members: Integers, _: Mask) -> Floats:
            own = table.take(members)
            return prior.take(members).log_expectation(
                lambda i, theta: likelihood.log_likelihood_ratio(own.take(i), theta),
                [np.broadcast_to(mark, size)[members] for mark in self.landmarks(x)],
                pick(low, members),
                pick(high, members),
            )

        # With no successes the likelihood is flat, and the Bayes factor is 1 to the last digit.
        known = np.full(size, np.nan)
        if (empty := np.flatnonzero(np.broadcast_to(x[CONTROL] + x[TREATED] == 0, size))).size:
            known[empty] = prior.take(empty).log_mass(pick(low, empty), pick(high, empty))
        if isinstance(prior, Normal):
            smooth = np.flatnonzero(np.broadcast_to(table.least_count() >= likelihood.FIXED_RULE_FROM, size))
            for first in range(0, smooth.size, CHUNK):
                members = smooth[first : first + CHUNK]
                known[members] = by_fixed_rule(members)
        return fill_gaps(known, by_quadrature)
