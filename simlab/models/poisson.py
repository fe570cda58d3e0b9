"""The test of a Poisson rate; x is the count, whose mean is n times theta."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import special

from simlab.data.sample import Sample
from simlab.data.shape import DataShape, Summaries
from simlab.distributions.base import Distribution
from simlab.distributions.families import Gamma
from simlab.distributions.reading import Defaults
from simlab.keys.declaration import MAX_N, POSITIVE, Domain, Key, whole
from simlab.keys.reader import Reader
from simlab.models.counts import MAX_EXACT_SIZE, CountModel
from simlab.models.observation import Observation
from simlab.numerics.arrays import Flags, Floats, Real, floats
from simlab.numerics.roots import Axis

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

MAX_COUNT = 1e15  # counts are held in doubles, which are exact to 9e15
MAX_NULL_COUNT = 1e13  # it leaves room for effects

EXPOSURE = Key(
    "n",
    Domain(1e-10, MAX_N, "an exposure above 0 and at most 1e12"),
    help="the exposure: the count has mean `n` x theta",
    role="world",
    kind="size",
)
NULL_RATE = Key("theta0", POSITIVE, help="the rate under H0", role="world")
COUNT = Key("count", whole(0, MAX_COUNT), help="the Poisson count")


@dataclass(frozen=True, kw_only=True)
class Poisson(CountModel):
    """The exact test of a rate, from the count in an exposure `n`."""

    name = "poisson"
    theta_name = "the rate"
    size_key = EXPOSURE
    size_name = "the exposure"
    keys = (NULL_RATE,)
    data_keys = (COUNT,)
    backward_kernel_limit = f"`n` x `theta0`, the expected count, is at most {MAX_EXACT_SIZE:,}"
    data_shape = DataShape(values="counts")
    percentages = "refused"

    @classmethod
    def read(cls, reader: Reader) -> Self:
        n, null = reader.number(EXPOSURE), reader.number(NULL_RATE)
        reader.require(
            n * null <= MAX_NULL_COUNT, NULL_RATE, "`n` x `theta0`, the expected count, must be at most 1e13"
        )
        return cls(n=n, null=null)

    @classmethod
    def summarise(cls, samples: Sequence[Sample]) -> Summaries:
        """Each count is that of one unit of exposure."""
        (counts,) = samples
        return {EXPOSURE.name: counts.size, COUNT.name: counts.sum()}

    def prior_defaults(self) -> Defaults:
        return Defaults(loc=self.null, example="{family: gamma, a: 2, b: 1}")

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        key = COUNT.under(parent)
        return Observation(key, reader.number(key), lambda x: x)

    @property
    def support(self) -> tuple[Real, Real]:
        return 0.0, np.inf

    @property
    def axis(self) -> Axis:
        mean = self.n * self.null
        return Axis(np.floor(mean), np.sqrt(mean) + 0.1, 0.0, MAX_COUNT, 1.0)

    def standard_error(self, x: Floats) -> Real:
        return np.sqrt(x + 0.5) / self.n

    def confidence(self, x: Floats) -> Distribution:
        return Gamma(a=x, scale=1 / self.n)

    def log_null_mass(self, x: Floats) -> Floats:
        return Gamma(a=x + 1).log_density(self.n * self.null)

    def log_likelihood_ratio(self, x: Floats, theta: Real) -> Floats:
        change = np.maximum(theta, 0) - self.null
        return floats(special.xlog1py(x, change / self.null) - self.n * change)

    def conjugate(self, x: Floats, prior: Distribution) -> tuple[Real, Distribution] | None:
        """BF10 is the prior density at theta0 over the posterior density there (Dickey 1971)."""
        if not isinstance(prior, Gamma):
            return None
        posterior = Gamma(a=prior.a + x, scale=1 / (1 / prior.scale + self.n))
        before, after = (
            gamma.log_density(self.null / gamma.scale) - np.log(gamma.scale) for gamma in (prior, posterior)
        )
        return before - after, posterior

    def has_backward_kernel(self) -> Flags:
        return self.n * self.null <= MAX_EXACT_SIZE

    @staticmethod
    def largest_count(n: Real) -> Real:
        return np.inf

    @staticmethod
    def variance(mean: Real, n: float) -> Real:
        return mean

    @staticmethod
    def mass_ratio(x: Floats, n: float, theta: float) -> Floats:
        return n * theta / x

    def counts(self, stream: Stream, sizes: Real, theta: Floats) -> Floats:
        # A heavy-tailed effect can ask for more than a double counts; every rule rejects by then.
        return stream.poisson(sizes, np.minimum(theta, MAX_COUNT / 2 / np.max(self.n)))
