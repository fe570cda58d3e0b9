"""The A/B test. x holds the successes of the control (first) and the treated (second) group.

theta is the log of the second rate over the first.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Beta, Point
from simlab.distributions.noise import Noise
from simlab.distributions.reading import SHAPE, read_distribution
from simlab.models.base import Model, Observation, running_totals
from simlab.models.binomial import PROPORTION, read_successes
from simlab.models.z import ZTest
from simlab.numerics.batch import Index, Real, fill_gaps, pick
from simlab.sampling.formulas import pooled_score
from simlab.settings import Settings

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

# Successes and failures that each group needs for the normal approximation; docs/methods.md has its error.
LEAST_EVENTS = 30
USE_BETA = "the normal approximation would mislead; use more data, or `prior: {family: beta}`, which is exact"


@dataclass(frozen=True, kw_only=True)
class LogRatio(Distribution):
    """The log of the ratio of two independent beta rates, second over first."""

    first: Beta
    second: Beta
    family = "beta"

    def describe(self) -> str:
        side = ", the second above" if self.low == 0 else ", the second below" if self.high == 0 else ""
        return f"the log ratio of two independent {self.first.describe()} rates{side}"

    def log_whole_mass(self, low: Real, high: Real) -> Real:
        if np.all(low == -np.inf) and np.all(high == np.inf):
            return 0.0
        quick = self._integrate(low, high, lambda second, *ends: np.log(second.mass_by_tails(*ends)[0]))
        return fill_gaps(
            np.where((quick < -500) & (high > low), np.nan, quick),  # the tails have underflowed
            lambda i, _: self.take(i)._integrate(pick(low, i), pick(high, i), Beta.log_whole_mass),
        )

    def _integrate(self, low: Real, high: Real, log_mass: Callable[[Beta, Real, Real], Real]) -> Real:
        ratios = np.exp(low), np.exp(high)

        def log_inside(i: Index, rate: Real) -> Real:
            ends = (np.maximum(rate, 1e-300) * pick(ratio, i) for ratio in ratios)
            return log_mass(self.second.take(i), *ends)

        marks = [np.nan_to_num(mark / ratio) for mark in self.second.landmarks() for ratio in ratios]
        return self.first.log_expectation(log_inside, marks)


@dataclass(frozen=True, kw_only=True)
class TwoProportions(Model):
    n2: Real
    baseline: Real = np.nan  # the control rate of the simulated world
    drawn_rates: Beta | None = None  # in place of the baseline, when the world follows a beta prior
    approximate: bool = field(default=True, compare=False)

    name = "two-proportions"
    theta_name = "the log ratio of the rates"
    keys = ("n2", "baseline")
    one_dimensional = False
    state_rows = 5
    nanoseconds = 20.0

    @classmethod
    def read(cls, settings: Settings) -> Self:
        n = cls.read_n(settings)
        exact = settings.says("prior.family", "beta")
        model = cls(n=n, n2=cls.read_n(settings, "n2", n), approximate=not exact)
        if settings.has("effect") or settings.has("baseline"):
            why = "give the control rate, such as 0.03"
            model = model.replace(baseline=settings.number("baseline", PROPORTION, why=why))
        if exact and settings.says("effect", "prior"):
            model = model.replace(drawn_rates=model._read_rates(settings))
        return model

    def _read_rates(self, settings: Settings) -> Beta:
        settings.choice("prior.family", ("beta",))
        return Beta(a=settings.number("prior.a", SHAPE, 1.0), b=settings.number("prior.b", SHAPE, 1.0))

    def read_prior(self, settings: Settings) -> Distribution:
        if self.approximate:
            return read_distribution(settings, "prior", self.prior_defaults())
        rates = self._read_rates(settings)
        return LogRatio(first=rates, second=rates)

    def observe(self, settings: Settings, prefix: str, alternative: str) -> Observation:
        counts = []
        for key, n in ((prefix + "successes", self.n), (prefix + "successes2", self.n2)):
            counts.append(read_successes(settings, key, n))
            enough = np.minimum(counts[-1], n - counts[-1]) >= LEAST_EVENTS * self.approximate
            settings.require(
                enough, key, f"with under {LEAST_EVENTS} successes or failures in a group, {USE_BETA}"
            )
        return Observation(
            "successes", np.array(np.broadcast_arrays(*counts, np.zeros(settings.size))[:2]), lambda x: x
        )

    def check_world(self, settings: Settings, first_look: Real) -> None:
        if self.drawn_rates and settings.has("null_effect"):
            settings.fail(
                "null_effect", "`null_effect` does not combine with `effect: prior` under a beta prior"
            )
        events = np.minimum(*self.at(first_look).sizes) * np.minimum(self.baseline, 1 - self.baseline)
        settings.require(
            events >= LEAST_EVENTS * self.approximate * (1 - 1e-9),
            "n",
            lambda at: (
                f"a group expects {at(events):.3g} events at its first look; under {LEAST_EVENTS}, {USE_BETA}"
            ),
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

    def orderly_scores(self, log_odds: Real) -> tuple[Real, Real]:
        """The scores between which the evidence rises steadily on each side of its minimum.

        The normal approximation stops doing so as a group runs out of events.
        """
        rarer = 1 / (1 + np.exp(np.abs(log_odds)))
        unit = np.sqrt(rarer * (1 - rarer) * self.n * self.n2 / (self.n + self.n2))
        if self.approximate:
            room = 0.5 * rarer * np.minimum(self.n, self.n2) / unit
            return -room, room
        rate = 1 / (1 + np.exp(-log_odds))
        down, up = (
            np.minimum((1 - rate) * self.n, rate * self.n2),
            np.minimum(rate * self.n, (1 - rate) * self.n2),
        )
        return -down / unit, up / unit

    def reduce(self, x: Real) -> tuple[Model, Real]:
        """The estimate taken as normal (Katz et al. 1978); an empty or full group moves by half a count."""
        first, second = np.clip(x[0], 0.5, self.n - 0.5), np.clip(x[1], 0.5, self.n2 - 0.5)
        first, second = 1 / first, 1 / second
        error = np.sqrt(first + second - (1 / self.n + 1 / self.n2))
        return ZTest(n=1.0, sigma=error), np.log(first / second * (self.n / self.n2)) / error

    def estimate(self, x: Real) -> Real:
        model, z = self.reduce(x)
        return model.estimate(z)

    def standard_error(self, x: Real) -> Real:
        model, z = self.reduce(x)
        return model.standard_error(z)

    def log_marginal(self, x: Real, prior: Distribution, low: Real = -np.inf, high: Real = np.inf) -> Real:
        """With beta rates, H0 gives both groups one rate from that beta (Gunel and Dickey 1974)."""
        if not isinstance(prior, LogRatio):
            model, z = self.reduce(x)
            return model.log_marginal(z, prior, low, high)
        rates = prior.first
        first, second, common = (
            Beta(a=rates.a + successes, b=rates.b + (n - successes))
            for successes, n in ((x[0], self.n), (x[1], self.n2), (x[0] + x[1], self.n + self.n2))
        )
        # Each marginal likelihood is likelihood x prior / posterior at any rate; the likelihoods cancel.
        rate = common.centre
        log_bf = (
            rates.log_density(rate)
            + common.log_density(rate)
            - first.log_density(rate)
            - second.log_density(rate)
        )
        limits = np.maximum(low, prior.low), np.minimum(high, prior.high)
        return log_bf + LogRatio(first=first, second=second).log_whole_mass(*limits) - prior.log_kept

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
