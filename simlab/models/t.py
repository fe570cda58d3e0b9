"""Student's t tests; theta is Cohen's d and x is t."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Cauchy, Normal, Point
from simlab.distributions.noise import Noise
from simlab.distributions.reading import Defaults
from simlab.models import student
from simlab.models.base import Observation
from simlab.models.means import MeanModel
from simlab.numerics.batch import Real, masked
from simlab.numerics.special import log_chi_tilt
from simlab.settings import Domain, Settings

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

SD = Domain(1e-50, 1e50, "above 0 (a t test needs data that vary)")


def _read_null_mean(settings: Settings) -> Real:
    """`theta0` is in the data's units, so it bears on means alone: d and t are already measured from it."""
    if not settings.has("mean") and not settings.has("observed.mean"):
        settings.ignored["theta0"] = "an observed `mean`, as d and t are already measured from it"
    return settings.number("theta0", default=0.0)


@dataclass(frozen=True, kw_only=True)
class TTest(student.StudentNull, MeanModel):
    """One sample, or the differences of pairs."""

    null_mean: Real = field(default=0.0, compare=False)

    name = "t"
    theta_name = "Cohen's d"
    keys: ClassVar[tuple[str, ...]] = ("theta0",)
    least_n = 2
    percentages = "refused"
    studentised = True
    nanoseconds = 3.5

    @classmethod
    def read(cls, settings: Settings) -> Self:
        return cls(n=cls.read_n(settings), null_mean=_read_null_mean(settings))

    def prior_defaults(self) -> Defaults:
        return Defaults("cauchy", 0.0, np.sqrt(0.5))

    def data_keys(self) -> str:
        return "`mean` and `sd`"

    def read_spread(self, settings: Settings, prefix: str) -> tuple[Real, Real]:
        """What `mean` is compared with under H0, and the (pooled) sd."""
        return self.null_mean, settings.number(prefix + "sd", SD)

    def observe(self, settings: Settings, prefix: str, alternative: str) -> Observation:
        if not settings.has(prefix + "mean"):
            return super().observe(settings, prefix, alternative)
        mean = settings.number(prefix + "mean")
        reference, sd = self.read_spread(settings, prefix)
        return Observation("mean", mean, lambda mean: (mean - reference) / sd * self.precision)

    @property
    def df(self) -> Real:
        return sum(size - 1 for size in self.sizes)

    def standard_error(self, x: Real) -> Real:
        return np.sqrt(1 + x * x / (2 * self.df)) / self.precision

    def landmarks(self, x: Real) -> Sequence[Real]:
        """With few degrees of freedom and a large t, the likelihood also has a cliff at 0."""
        cliff = (np.where(x * x > self.df, shift, x) / self.precision for shift in (-4, 0, 4))
        return [*super().landmarks(x), *cliff]

    def confidence(self, x: Real) -> Distribution:
        return student.NoncentralityPivot(loc=self.estimate(x), scale=self.standard_error(x), t=x, df=self.df)

    def _known_tail(self, x: Real, theta: Distribution, upper: Real) -> Real:
        if not isinstance(theta, Point | Normal):
            return np.nan
        spread = 1.0 if isinstance(theta, Point) else np.hypot(1, theta.scale * self.precision)
        tail = student.noncentral_tail(x / spread, self.df, theta.loc * self.precision / spread, upper)
        return np.where(theta.is_truncated, np.nan, tail)

    def log_likelihood_ratio(self, x: Real, theta: Real) -> Real:
        """The noncentral t density over the central: exp(-m^2 / 2) E exp(m R t / sqrt(df + t^2)),
        with m the noncentrality and R chi-distributed on df + 1 degrees of freedom."""
        shift, total = theta * self.precision, self.df + x * x
        return log_chi_tilt(shift * (x / np.sqrt(total)), self.df + 1) - shift * shift * (self.df / total / 2)

    def _known_marginal(self, x: Real, prior: Distribution, low: Real, high: Real) -> Real:
        if not isinstance(prior, Cauchy):
            return np.nan
        spread = (prior.scale * self.precision) ** 2
        centred = (prior.loc == 0) & (low == -np.inf) & (high == np.inf)
        centred = np.broadcast_to(centred, np.broadcast(x, spread, centred, [0]).shape)
        known = np.full(centred.shape, np.nan)
        known[centred] = student.log_jzs(*(masked(value, centred) for value in (x, self.df, spread)))
        return known

    def draw(
        self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool
    ) -> tuple[Real, Real]:
        if noise:
            return super().draw(stream, theta, noise, with_theta)
        if isinstance(theta, Point):
            x, drawn = stream.normal(theta.loc * self.precision), theta.draw(stream) if with_theta else None
        else:
            drawn = theta.draw(stream)
            x = stream.normal() + drawn * self.precision
        df = float(self.df)
        stream.studentise(x, stream.gamma(df / 2)[0], df)
        return x, drawn


@dataclass(frozen=True, kw_only=True)
class TwoSampleT(TTest):
    """Equal variances; d is the first group's mean less the second's, over the sd."""

    n2: Real

    name = "two-sample-t"
    keys = ("n2", "theta0")

    @classmethod
    def read(cls, settings: Settings) -> Self:
        n = cls.read_n(settings)
        return cls(n=n, n2=cls.read_n(settings, "n2", n), null_mean=_read_null_mean(settings))

    def data_keys(self) -> str:
        return "`mean`, `sd`, `mean2` and `sd2`"

    def read_spread(self, settings: Settings, prefix: str) -> tuple[Real, Real]:
        either_may_be_flat = Domain(0, 1e50, "0 or more")
        sd, sd2 = (settings.number(prefix + key, either_may_be_flat) for key in ("sd", "sd2"))
        pooled = np.sqrt(((self.n - 1) * sd**2 + (self.n2 - 1) * sd2**2) / self.df)
        settings.require(
            pooled > 0, prefix + "sd", "both groups have no variance; a t test needs data that vary"
        )
        return settings.number(prefix + "mean2") + self.null_mean, pooled

    @property
    def sizes(self) -> Sequence[Real]:
        return [self.n, self.n2]

    def at(self, n: Real) -> Self:
        return self.replace(n=n, n2=np.maximum(np.round(n * self.n2 / self.n), 1))
