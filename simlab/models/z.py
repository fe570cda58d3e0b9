"""The z test of a normal mean with known sigma; x is (mean - theta0) sqrt(n) / sigma."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import special

from simlab.data.sample import Sample
from simlab.data.shape import DataShape, Summaries
from simlab.distributions.base import Distribution
from simlab.distributions.families import Normal, Point
from simlab.distributions.noise import Noise
from simlab.distributions.reading import Defaults
from simlab.keys.declaration import POSITIVE, REAL, Key
from simlab.keys.reader import Reader
from simlab.models.backward import Looks, Reach
from simlab.models.generator import THETA, Draws
from simlab.models.means import MeanModel
from simlab.models.observation import MEAN, SD, Observation
from simlab.models.scalar import ScalarModel
from simlab.numerics.arrays import Flags, Floats, Mask, Real, floats
from simlab.numerics.special import bivariate_normal

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

FARTHEST_NULL = 1e12  # in standard errors; doubles there lie 1e-4 of one apart
MIN_JOINT_MASS = 1e-7  # a smaller difference of two bivariate normal masses has too few digits

SIGMA = Key("sigma", POSITIVE, 1.0, "the known sd of one observation", role="world")
NULL_MEAN = Key("theta0", REAL, 0.0, "the mean under H0", role="world")


@dataclass(frozen=True, kw_only=True)
class ZTest(MeanModel):
    """One sample, whose sd `sigma` is known."""

    sigma: Real

    name = "z"
    theta_name = "the mean"
    keys = (SIGMA, NULL_MEAN)
    data_keys = (MEAN, *ScalarModel.data_keys)
    data_shape = DataShape(takes_differences=True)
    studentised = False

    @classmethod
    def read(cls, reader: Reader) -> Self:
        model = cls(n=reader.number(cls.size_key), sigma=reader.number(SIGMA), null=reader.number(NULL_MEAN))
        reader.require(
            np.abs(model.null) * model.precision <= FARTHEST_NULL,
            NULL_MEAN,
            "`theta0` is over 1e12 standard errors from 0, so rounding would hide the effects: "
            "subtract it from the data and the prior, and use `theta0: 0`",
        )
        return model

    @classmethod
    def summarise(cls, samples: Sequence[Sample]) -> Summaries:
        (sample,) = samples
        return {"n": sample.size, MEAN.name: sample.mean()}

    def prior_defaults(self) -> Defaults:
        return Defaults("normal", self.null, self.sigma)

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        mean_key, sample_sd = MEAN.under(parent), SD.under(parent)
        # An sd is easily given for `sigma` by mistake, so its error says what to do.
        reader.require(
            not reader.has(sample_sd),
            sample_sd,
            "the z test takes a known sd as `sigma`; for an sd from the sample, use model `t`",
        )
        if not reader.has(mean_key):
            return super().observe(reader, parent, alternative)
        return Observation(
            mean_key, reader.number(mean_key), lambda mean: (mean - self.null) * self.precision
        )

    @property
    def error_sd(self) -> Real:
        return self.sigma

    @property
    def precision(self) -> Real:
        return self.n**0.5 / self.sigma

    def standard_error(self, x: Floats) -> Real:
        return 1 / self.precision

    def confidence(self, x: Floats) -> Distribution:
        return Normal(loc=self.estimate(x), scale=1 / self.precision)

    def _marginal(self, theta: Distribution) -> tuple[Real, Real]:
        """The mean of x, and the variance that theta adds to it, for a point or a whole normal."""
        added = 0.0 if isinstance(theta, Point) else (theta.scale * self.precision) ** 2
        return (theta.loc - self.null) * self.precision, added

    def normal_law(self, theta: Distribution) -> tuple[Real, Real] | None:
        """The mean and the sd of x, if x is normal when theta has this distribution."""
        if not isinstance(theta, Point | Normal) or np.any(theta.is_truncated):
            return None
        mean, added = self._marginal(theta)
        return mean, np.sqrt(1 + added)

    def has_backward_kernel(self) -> Flags:
        return True

    def reach(self, looks: Looks) -> Reach:
        from simlab.models.z_reach import NormalReach  # it loads Numba

        return NormalReach(self, looks)

    def _known_tail(self, x: Floats, theta: Distribution, upper: Mask) -> Real:
        """Under a point or a normal theta, x is normal; or, if theta is truncated, the pair is."""
        if not isinstance(theta, Point | Normal):
            return np.nan
        mean, added = self._marginal(theta)
        tail = floats(special.ndtr(-np.abs(x - mean) / np.sqrt(1 + added)))
        if not np.any(theta.is_truncated):
            return tail
        # x and theta are jointly normal. The sums lose digits, so a small result is integrated.
        side, spread = np.where(upper, -1.0, 1.0), np.sqrt(1 + added)
        low, high = (
            bivariate_normal(
                side * (x - mean) / spread,
                (end - theta.loc) / theta.scale,
                side * np.sqrt(added) / spread,
                1 / spread,
            )
            for end in (theta.low, theta.high)
        )
        cut = np.where(high - low > MIN_JOINT_MASS, (high - low) / np.exp(theta.log_kept), np.nan)
        return np.where(theta.is_truncated, cut, tail)

    def log_likelihood_ratio(self, x: Floats, theta: Real) -> Floats:
        shift = (theta - self.null) * self.precision
        return shift * (x - shift / 2)

    def conjugate(self, x: Floats, prior: Distribution) -> tuple[Real, Distribution] | None:
        """BF10 = N(x; m, 1 + v) / N(x; 0, 1), with m and v the prior's mean and variance of E x."""
        if not isinstance(prior, Normal):
            return None
        mean, added = self._marginal(prior)
        weight = 1 / (1 + added)
        posterior_mean = (mean + added * x) * weight
        log_bf = 0.5 * (x * posterior_mean + mean * weight * (x - mean) + np.log(weight))
        return log_bf, Normal(loc=self.estimate(posterior_mean), scale=prior.scale * np.sqrt(weight))

    def effect_of_lift(self, lift: Real, mean: float) -> Real:
        """Before the lift, the values are in units in which their sd is `sigma`."""
        return lift * mean * self.sigma

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        """A lift widens the errors too, while the test still takes their sd to be `sigma`."""
        x = super().advance(stream, state, steps, noise)
        if noise and (mean := noise.lifted_mean) is not None:
            d = (state[THETA] - self.null) / self.sigma
            errors = x - d * np.sqrt(np.reshape(self.n, (-1, 1)))
            x += d / mean * errors
        return x

    def drawn_as_normal(self, theta: Distribution) -> tuple[float, float] | None:
        if (law := self.normal_law(theta)) is None:
            return None
        mean, sd = law
        return float(mean), float(sd)

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        if noise:
            return super().draw(stream, theta, noise, with_theta)
        if (law := self.normal_law(theta)) is None:
            drawn = theta.draw(stream)
            return Draws(stream.normal() + (drawn - self.null) * self.precision, drawn)
        # x is drawn from its marginal and theta given x, which saves a variate when theta is not wanted.
        mean, sd = law
        x = stream.normal(mean, float(sd))
        if not with_theta:
            return Draws(x, None)
        closed = self.conjugate(x, theta)
        if closed is None:  # theta is a point
            return Draws(x, theta.draw(stream))
        _, posterior = closed
        return Draws(x, posterior.draw(stream))
