"""The test of one proportion; x is the number of successes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import special

from simlab.data.sample import Sample
from simlab.data.shape import DataShape, Summaries
from simlab.distributions.base import Distribution
from simlab.distributions.families import Beta, Point
from simlab.distributions.noise import Noise
from simlab.distributions.reading import Defaults
from simlab.keys.declaration import MAX_N, Choices, Domain, Key, whole
from simlab.keys.reader import Reader
from simlab.models.base import Model
from simlab.models.counts import MAX_EXACT_SIZE, CountModel
from simlab.models.generator import Draws
from simlab.models.observation import Observation
from simlab.numerics.arrays import Flags, Floats, Real, floats
from simlab.numerics.roots import Axis

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

PROPORTION = Domain(1e-15, 1 - 1e-15, "between 0 and 1, ends excluded")
NULL_PROPORTION = Key("theta0", PROPORTION, 0.5, "the proportion under H0", role="world")
TEST = Key(
    "test",
    Choices(("exact", "normal")),
    "exact",
    "`exact`, two-sided by minimum likelihood; or `normal`, the score test",
    role="analyst",
)
SUCCESSES = Key(
    "successes", whole(0, MAX_N), help="the successes; of the control, if there are two groups", out_of="n"
)


def read_successes(reader: Reader, key: Key, n: Real) -> Real:
    """Read the successes of a group of `n` trials."""
    successes = reader.number(key)
    reader.require(successes <= n, key, lambda at: f"`{key.name}` cannot be more than the {at(n):.0f} trials")
    return successes


@dataclass(frozen=True, kw_only=True)
class Binomial(CountModel):
    """The exact test, or with `score_test` its normal approximation."""

    score_test: bool = False

    name = "binomial"
    theta_name = "the proportion"
    keys = (NULL_PROPORTION, TEST)
    data_keys = (SUCCESSES,)
    backward_kernel_limit = f"`n` is at most {MAX_EXACT_SIZE:,}"
    data_shape = DataShape(values="binary")

    @classmethod
    def read(cls, reader: Reader) -> Self:
        n, null = reader.number(cls.size_key), reader.number(NULL_PROPORTION)
        return cls(n=n, null=null, score_test=reader.word(TEST) == "normal")

    @classmethod
    def summarise(cls, samples: Sequence[Sample]) -> Summaries:
        (outcomes,) = samples
        return {"n": outcomes.size, SUCCESSES.name: outcomes.sum()}

    def prior_defaults(self) -> Defaults:
        return Defaults("beta", self.null, span=(0.0, 1.0))

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        key = SUCCESSES.under(parent)
        return Observation(key, read_successes(reader, key, self.n), lambda x: x)

    @property
    def support(self) -> tuple[Real, Real]:
        return 0.0, 1.0

    @property
    def axis(self) -> Axis:
        mode = np.minimum(np.floor((self.n + 1) * self.null), self.n)
        centre = np.round(self.n * self.null) if self.score_test else mode
        return Axis(centre, np.sqrt(self.n * self.null * (1 - self.null)) + 0.1, 0.0, self.n, 1.0)

    def standard_error(self, x: Floats) -> Real:
        return np.sqrt((x + 0.5) * (self.n - x + 0.5) / (self.n + 1) ** 3)

    def _z(self, x: Real, theta: Real) -> Floats:
        """The score statistic against theta."""
        return (x - self.n * theta) / np.sqrt(np.maximum(self.n * theta * (1 - theta), 1e-300))

    def statistic(self, x: Floats) -> Floats:
        return self._z(x, self.null) if self.score_test else x

    def p_value(self, x: Floats, alternative: str) -> Floats:
        if self.score_test:
            return Model.p_value(self, self.statistic(x), alternative)
        return super().p_value(x, alternative)

    def extremeness(self, x: Floats, alternative: str) -> Floats:
        if self.score_test:
            return Model.extremeness(self, self.statistic(x), alternative)
        return super().extremeness(x, alternative)

    def one_sided_p(self, x: Floats, theta: Real, upward: bool) -> Floats:
        """Its intervals are Clopper and Pearson's, or Wilson's under the score test."""
        if self.score_test:
            return floats(special.ndtr(self._z(x, theta) * (-1 if upward else 1)))
        return super().one_sided_p(x, theta, upward)

    def margin_tails(self, x: Floats, margin: Real) -> tuple[Floats, Floats]:
        """The score test states its levels by the normal law."""
        if not self.score_test:
            return super().margin_tails(x, margin)
        tail = special.ndtr(-self._z(self.n * (self.null + margin), self.null))
        return tail, tail

    def confidence(self, x: Floats) -> Distribution:
        return Beta(a=x, b=self.n - x + 1)

    def log_null_mass(self, x: Floats) -> Floats:
        return Beta(a=x + 1, b=self.n - x + 1).log_density(self.null) - np.log(self.n + 1)

    def log_likelihood_ratio(self, x: Floats, theta: Real) -> Floats:
        change = np.clip(theta, 0, 1) - self.null
        return floats(
            special.xlog1py(x, change / self.null) + special.xlog1py(self.n - x, -change / (1 - self.null))
        )

    def _known_marginal(self, x: Floats, prior: Distribution, low: Real, high: Real) -> Real:
        """Only a beta prior on (0, 1) is conjugate."""
        standard = (prior.loc == 0) & (prior.scale == 1)
        return np.where(standard, super()._known_marginal(x, prior, low, high), np.nan)

    def conjugate(self, x: Floats, prior: Distribution) -> tuple[Real, Distribution] | None:
        """BF10 is the prior density at theta0 over the posterior density there (Dickey 1971)."""
        if not isinstance(prior, Beta):
            return None
        posterior = Beta(a=prior.a + x, b=prior.b + (self.n - x))
        return prior.log_density(self.null) - posterior.log_density(self.null), posterior

    def has_backward_kernel(self) -> Flags:
        return self.n <= MAX_EXACT_SIZE

    @staticmethod
    def largest_count(n: Real) -> Real:
        return n

    @staticmethod
    def variance(mean: Real, n: float) -> Real:
        return mean * (1 - mean / n)

    @staticmethod
    def mass_ratio(x: Floats, n: float, theta: float) -> Floats:
        return (n + 1 - x) / x * (theta / (1 - theta))

    def counts(self, stream: Stream, sizes: Real, theta: Floats) -> Floats:
        return stream.binomial(sizes, theta)

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        """At one theta, the replicates share a table of the cdf."""
        if not isinstance(theta, Point) or np.ndim(theta.loc):  # a replication has a theta for each replicate
            return super().draw(stream, theta, noise, with_theta)
        x = stream.fork("data").one_binomial(float(self.n), float(theta.loc))
        return Draws(x, theta.draw(stream) if with_theta else None)
