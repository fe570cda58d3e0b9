"""The A/B test. x holds the successes of the control (first) and the treated (second) group.

theta is the log of the second rate over the first.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.families import Beta, Normal, Point
from simlab.distributions.noise import Noise
from simlab.distributions.reading import SHAPE, read_distribution
from simlab.models.base import LANDMARKS, Model, Observation, running_totals
from simlab.models.binomial import PROPORTION, read_successes
from simlab.models.two_proportions import likelihood, tails
from simlab.models.two_proportions.beta_rates import LogRatio
from simlab.models.two_proportions.table import FARTHEST_RATIO, Floats, Table
from simlab.numerics.batch import Index, Real, fill_gaps, pick
from simlab.numerics.quadrature import CHUNK
from simlab.numerics.roots import crossing
from simlab.sampling.formulas import pooled_score
from simlab.settings import Settings

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream


@dataclass(frozen=True, kw_only=True)
class TwoProportions(Model):
    n2: Real
    baseline: Real = np.nan  # the control rate of the simulated world
    drawn_rates: Beta | None = None  # in place of the baseline, when the world follows a beta prior
    beta_prior: bool = field(default=False, compare=False)  # on each rate, in place of a prior on theta

    name = "two-proportions"
    percentages = "lift"
    theta_name = "the log ratio of the rates"
    keys = ("n2", "baseline")
    one_dimensional = False
    state_rows = 5
    nanoseconds = 20.0

    @classmethod
    def read(cls, settings: Settings) -> Self:
        n = cls.read_n(settings)
        beta_prior = settings.says("prior.family", "beta")
        model = cls(n=n, n2=cls.read_n(settings, "n2", n), beta_prior=beta_prior)
        if beta_prior and settings.says("effect", "prior"):
            settings.ignore("baseline", "an `effect` other than `prior`, which draws the control rate too")
            return model.replace(drawn_rates=model._read_rates(settings))
        if settings.has("effect") and not settings.has("observed"):
            why = "give the control rate, such as 0.03"
            return model.replace(baseline=settings.number("baseline", PROPORTION, why=why))
        return model

    def _read_rates(self, settings: Settings) -> Beta:
        settings.choice("prior.family", ("beta",))
        return Beta(a=settings.number("prior.a", SHAPE, 1.0), b=settings.number("prior.b", SHAPE, 1.0))

    def read_prior(self, settings: Settings) -> Distribution:
        if not self.beta_prior:
            return read_distribution(settings, "prior", self.prior_defaults())
        rates = self._read_rates(settings)
        return LogRatio(first=rates, second=rates)

    def observe(self, settings: Settings, prefix: str, alternative: str) -> Observation:
        counts = (
            read_successes(settings, prefix + "successes", self.n),
            read_successes(settings, prefix + "successes2", self.n2),
        )
        return Observation(
            "successes", np.array(np.broadcast_arrays(*counts, np.zeros(settings.size))[:2]), lambda x: x
        )

    def check_world(self, settings: Settings, first_look: Real) -> None:
        if self.drawn_rates and settings.has("null_effect"):
            settings.fail(
                "null_effect", "`null_effect` does not combine with `effect: prior` under a beta prior"
            )

    @property
    def support(self) -> tuple[Real, Real]:
        return -np.inf, np.inf if self.drawn_rates else -np.log(self.baseline)

    @property
    def sizes(self) -> Sequence[Real]:
        return [self.n, self.n2]

    def at(self, n: Real) -> Self:
        return self.replace(n=n, n2=np.maximum(np.round(n * self.n2 / self.n), 1))

    def score(self, x: Real) -> Real:
        return pooled_score(x[0], x[1], self.n, self.n2)

    statistic = score

    def from_score(self, score: Real, log_odds: Real) -> Real:
        """The counts, not always whole, with this score and these log odds of success in both groups."""
        rate, size = 1 / (1 + np.exp(-log_odds)), self.n + self.n2
        moved = score * np.sqrt(rate * (1 - rate) * self.n * self.n2 / size)
        return np.array(
            [np.clip(rate * self.n - moved, 0, self.n), np.clip(rate * self.n2 + moved, 0, self.n2)]
        )

    def score_range(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest score at these pooled log odds: there a group is empty or full."""
        rate, rest = special.expit(log_odds), special.expit(-log_odds)
        unit = np.sqrt(rate * rest * self.n * self.n2 / (self.n + self.n2))
        down, up = np.minimum(rest * self.n, rate * self.n2), np.minimum(rate * self.n, rest * self.n2)
        return -down / unit, up / unit

    def table(self, x: Floats) -> Table:
        return Table(x[0], self.n - x[0], x[1], self.n2 - x[1])

    def estimate(self, x: Floats) -> Floats:
        return self.table(x).estimate()

    def standard_error(self, x: Floats) -> Floats:
        return self.table(x).width()

    def one_sided_p(self, x: Floats, theta: Real, upward: bool) -> Real:
        """By the score test, which at theta = 0 is the test that gives the p-value."""
        score = self.table(x).score(theta)
        return self.null_tail(score if upward else -score)

    def interval(self, x: Floats, alpha: Real) -> tuple[Floats, Floats]:
        """Koopman's (1984) score interval. A group with no successes leaves it unbounded on one side."""
        table, critical = self.table(x), self.null_quantile(alpha / 2)

        def end(score: Floats) -> Real:
            def excess(i: Index, theta: Floats) -> Real:
                return pick(score, i) - table.take(i).score(theta)

            return crossing(excess, table.peak(), table.width(), -FARTHEST_RATIO, FARTHEST_RATIO, 0.0)

        return end(critical), end(-critical)

    def margin_tails(self, x: Floats, margin: Real) -> tuple[Floats, Floats]:
        """With both groups at the pooled rate of the data."""
        rate = (x[0] + x[1]) / (self.n + self.n2)
        each = np.vectorize(tails.estimate_tails, otypes=[float, float])
        below, above = each(self.n, self.n2, rate, margin)
        return below, above

    def predictive_tail(self, x: Floats, prior: Distribution, upward: bool) -> Floats:
        return tails.predictive_tail(self.table(x), prior, upward)

    def conflict_p_value(self, x: Floats, prior: Distribution) -> Real:
        down, up = (self.predictive_tail(x, prior, upward) for upward in (False, True))
        return np.minimum(2 * np.minimum(down, up), 1)

    def landmarks(self, x: Floats) -> Sequence[Floats]:
        table = self.table(x)
        peak, width = table.peak(), table.width()
        return [peak + errors * width for errors in LANDMARKS]

    def log_marginal(self, x: Floats, prior: Distribution, low: Real = -np.inf, high: Real = np.inf) -> Real:
        table = self.table(x)
        if isinstance(prior, LogRatio):
            return prior.log_marginal(table, low, high)
        low, high = np.maximum(low, prior.low), np.minimum(high, prior.high)
        size = max(np.size(low), np.size(high), table.batch_size(), prior.batch_size())

        def by_fixed_rule(members: Index) -> Floats:
            ends = pick(low, members), pick(high, members)
            return likelihood.log_marginal_under_normal(table.take(members), prior.take(members), *ends)

        def by_quadrature(members: Index, _: Index) -> Real:
            own = table.take(members)
            return prior.take(members).log_expectation(
                lambda i, theta: likelihood.log_likelihood_ratio(own.take(i), theta),
                [np.broadcast_to(mark, size)[members] for mark in self.landmarks(x)],
                pick(low, members),
                pick(high, members),
            )

        # With no successes the likelihood is flat, and the Bayes factor is 1 to the last digit.
        known = np.full(size, np.nan)
        if (empty := np.flatnonzero(np.broadcast_to(x[0] + x[1] == 0, size))).size:
            known[empty] = prior.take(empty).log_mass(pick(low, empty), pick(high, empty))
        if isinstance(prior, Normal):
            smooth = np.flatnonzero(np.broadcast_to(table.least_count() >= likelihood.FIXED_RULE_FROM, size))
            for first in range(0, smooth.size, CHUNK):
                members = smooth[first : first + CHUNK]
                known[members] = by_fixed_rule(members)
        return fill_gaps(known, by_quadrature)

    def start(self, stream: Stream, theta: Distribution, noise: Noise | None) -> Real:
        """The rows are theta, the two rates and the two counts."""
        state = np.zeros((self.state_rows, stream.size))
        state[1] = self.drawn_rates.draw(stream.fork("control")) if self.drawn_rates else self.baseline
        if isinstance(theta, LogRatio):
            state[2] = theta.second.draw(stream)
            if theta.is_truncated:
                state[1:3] = np.sort(state[1:3], axis=0)[:: 1 if theta.low == 0 else -1]
            state[0] = np.log(state[2] / state[1])
        else:
            state[0] = log_ratio = theta.loc if isinstance(theta, Point) else theta.draw(stream)
            state[2] = np.minimum((state[1] if self.drawn_rates else self.baseline) * np.exp(log_ratio), 1)
        return state

    def advance(self, stream: Stream, state: Real, steps: Real, noise: Noise | None) -> Real:
        return np.array(
            [running_totals(stream.binomial(steps[g], state[1 + g]), state[3 + g]) for g in (0, 1)]
        )
