"""The A/B test. x holds the successes of the control (first) and the treated (second) group.

theta is the log of the second rate over the first.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import special

from simlab.data.shape import DataShape, Summaries
from simlab.distributions.base import Distribution
from simlab.distributions.families import Beta, Normal, Point
from simlab.distributions.noise import Noise
from simlab.distributions.reading import PRIOR, read_distribution
from simlab.keys.declaration import Domain, Key
from simlab.keys.reader import Reader
from simlab.models.base import Matching, Model, second_size
from simlab.models.binomial import PROPORTION, SUCCESSES, read_successes
from simlab.models.generator import running_totals
from simlab.models.observation import WINDOW, WINDOW_ERRORS, Observation, rounded_window
from simlab.models.scalar import LANDMARKS
from simlab.models.test import JudgeDirectly, SearchCuts, VerdictLookup
from simlab.models.two_proportions import likelihood, tails
from simlab.models.two_proportions.beta_rates import LogRatio
from simlab.models.two_proportions.table import FARTHEST_RATIO, Floats, Table
from simlab.numerics.arrays import Index, Real, Whole
from simlab.numerics.batch import fill_gaps, pick
from simlab.numerics.quadrature import CHUNK
from simlab.numerics.roots import crossing
from simlab.parts import Capability
from simlab.sampling.formulas import pooled_score

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

SECOND_SIZE = second_size()
BASELINE = Key(
    "baseline",
    PROPORTION,
    help="the control's true rate",
    role="world",
    hint="give the control rate, such as 0.03",
)
SECOND_SUCCESSES = replace(SUCCESSES, name="successes2", help="the successes of the treated group")
RATIO_WINDOW = replace(WINDOW, domain=Domain(0, 1e50, "0 or more"), kind="theta")


@dataclass(frozen=True, kw_only=True)
class TwoProportions(Model):
    n2: Real
    baseline: Real = np.nan  # the control rate of the simulated world
    drawn_rates: Beta | None = None  # in place of the baseline, when the world follows a beta prior
    beta_prior: bool = False  # on each rate, in place of a prior on theta

    name = "two-proportions"
    percentages = "lift"
    theta_name = "the log ratio of the rates"
    theta_order = "second over first"
    keys = (SECOND_SIZE, BASELINE)
    data_keys = (SUCCESSES, SECOND_SUCCESSES)
    data_shape = DataShape(samples=2, has_control=True, values="binary")
    capabilities = frozenset(Capability) - {Capability.EXACT_LAW, Capability.NOISE}
    statistic_rows = 2
    state_rows = 5
    nanoseconds = 20.0
    max_looks = 2_000

    @classmethod
    def read(cls, reader: Reader) -> Self:
        n = reader.number(cls.size_key)
        beta_prior = reader.settings.says(PRIOR.family.name, Beta.family)
        model = cls(n=n, n2=reader.number(SECOND_SIZE, n), beta_prior=beta_prior)
        if beta_prior and reader.settings.says("effect", "prior"):
            if reader.has("null_effect"):
                reader.fail(
                    "null_effect", "`null_effect` does not combine with `effect: prior` under a beta prior"
                )
            reader.show(BASELINE, np.nan)
            reader.ignore(BASELINE, "an `effect` other than `prior`, which draws the control rate too")
            return model.replace(drawn_rates=_read_rates(reader))
        if reader.has("effect") and not reader.has("observed"):
            return model.replace(baseline=reader.number(BASELINE))
        return model

    @classmethod
    def summarise(cls, samples: Sequence[Floats]) -> Summaries:
        control, treated = samples
        return {
            "n": control.size,
            SUCCESSES.name: control.sum(),
            SECOND_SIZE.name: treated.size,
            SECOND_SUCCESSES.name: treated.sum(),
        }

    def can(self, capability: Capability) -> bool:
        """Beta rates are no prior on theta alone, and rates that are drawn cannot be had again from theta."""
        if self.beta_prior and capability in (Capability.PREDICTIONS, Capability.REJECTION_SAMPLING):
            return False
        return super().can(capability) and not (self.drawn_rates and capability is Capability.REPLICATION)

    def in_words(self) -> str:
        if self.drawn_rates:
            return f"{super().in_words()} with both rates drawn from a beta prior"
        return super().in_words() + (" under a beta prior" if self.beta_prior else "")

    def describe_world(self) -> list[str]:
        return ["The control rate is drawn from that prior too."] if self.drawn_rates else []

    def describe_data(self, x: Floats) -> list[tuple[str, str]]:
        control, treated = x.ravel() / np.ravel(self.sizes)
        return [("rates", f"{control:.4g} (control) and {treated:.4g}")]

    def read_prior(self, reader: Reader) -> Distribution:
        if not self.beta_prior:
            return read_distribution(reader, PRIOR, self.prior_defaults())
        rates = _read_rates(reader)
        return LogRatio(first=rates, second=rates)

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        key = SUCCESSES.under(parent)
        counts = (
            read_successes(reader, key, self.n),
            read_successes(reader, SECOND_SUCCESSES.under(parent), self.n2),
        )
        x = np.array([np.broadcast_to(count, reader.settings.size) for count in counts])
        return Observation(key, x, lambda x: x)

    def matching_draws(self, reader: Reader, observation: Observation) -> Matching:
        """One group's count is held. The other's is kept if it moves the log ratio by at most `window`."""
        from simlab.models.two_proportions.one_count import OneCount

        reader.require(
            np.sum(observation.x, axis=0) > 0,
            observation.key,
            "with no successes at all there is no rate to draw from: BF10 is 1, and P(H0) stays as it was",
        )
        reader.add_to_world(observation.key.parent)
        model, x = OneCount.given(self, observation.x)
        window = reader.number(RATIO_WINDOW, rounded_window(WINDOW_ERRORS * model.standard_error(x)))
        factor = np.exp(np.minimum(window, 100))
        return Matching(
            model, x, np.array([np.ceil(x / factor), np.minimum(np.floor(x * factor), model.trials) + 1])
        )

    @property
    def bounded_name(self) -> str:
        return "a rate"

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

    def score_at(self, look: Whole, x: Floats) -> Floats:
        from simlab.sampling import pooled

        score = np.empty(x.shape[1])
        pooled.fill_scores(x[0], x[1], pick(self.n, look), pick(self.n2, look), score)
        return score

    def verdict_table(self, looks: int, search: SearchCuts, judge: JudgeDirectly) -> VerdictLookup:
        from simlab.models.two_proportions.verdict_table import VerdictTable

        return VerdictTable(self, looks, search, judge)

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


def _read_rates(reader: Reader) -> Beta:
    reader.word(PRIOR.family)
    return Beta(a=reader.number(PRIOR.a, 1.0), b=reader.number(PRIOR.b, 1.0))
