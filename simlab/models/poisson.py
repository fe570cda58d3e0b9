"""The test of a Poisson rate; x is the count, whose mean is n times theta."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.families import Gamma
from simlab.distributions.reading import Defaults
from simlab.models.base import MOST_N, Observation
from simlab.models.counts import CountModel
from simlab.numerics.batch import Real
from simlab.numerics.roots import Axis
from simlab.settings import POSITIVE, Domain, Settings, whole

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

MOST_COUNT = 1e15  # counts are held in doubles, which are exact to 9e15


@dataclass(frozen=True, kw_only=True)
class Poisson(CountModel):
    name = "poisson"
    theta_name = "the rate"
    keys = ("theta0",)
    whole_sizes = False
    percentages = "refused"

    @classmethod
    def read(cls, settings: Settings) -> Self:
        n = settings.number("n", Domain(1e-10, MOST_N, "an exposure above 0 and at most 1e12"))
        model = cls(n=n).read_null(settings, POSITIVE, None)
        settings.require(
            n * model.null <= 1e13, "theta0", "`n` x `theta0`, the expected count, must be at most 1e13"
        )
        return model

    def prior_defaults(self) -> Defaults:
        return Defaults(loc=self.null, example="{family: gamma, a: 2, b: 1}")

    def observe(self, settings: Settings, prefix: str, alternative: str) -> Observation:
        return Observation("count", settings.number(prefix + "count", whole(0, MOST_COUNT)), lambda x: x)

    @property
    def support(self) -> tuple[Real, Real]:
        return 0.0, np.inf

    @property
    def axis(self) -> Axis:
        mean = self.n * self.null
        return Axis(np.floor(mean), np.sqrt(mean) + 0.1, 0.0, MOST_COUNT, 1.0)

    def standard_error(self, x: Real) -> Real:
        return np.sqrt(x + 0.5) / self.n

    def confidence(self, x: Real) -> Distribution:
        return Gamma(a=x, scale=1 / self.n)

    def log_null_mass(self, x: Real) -> Real:
        return Gamma(a=x + 1).log_density(self.n * self.null)

    def log_likelihood_ratio(self, x: Real, theta: Real) -> Real:
        change = np.maximum(theta, 0) - self.null
        return special.xlog1py(x, change / self.null) - self.n * change

    def conjugate(self, x: Real, prior: Distribution) -> tuple[Real, Distribution] | None:
        """BF10 is the prior density at theta0 over the posterior density there (Dickey 1971)."""
        if not isinstance(prior, Gamma):
            return None
        posterior = Gamma(a=prior.a + x, scale=1 / (1 / prior.scale + self.n))
        before, after = (g.log_density(self.null / g.scale) - np.log(g.scale) for g in (prior, posterior))
        return before - after, posterior

    def counts(self, stream: Stream, sizes: Real, theta: Real) -> Real:
        # A heavy-tailed effect can ask for more than a double counts; every rule rejects by then.
        return stream.poisson(sizes, np.minimum(theta, MOST_COUNT / 2 / np.max(self.n)))
