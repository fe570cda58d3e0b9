"""Student's t test; theta is Cohen's d and x is t."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from simlab.data.sample import Sample
from simlab.data.shape import DataShape, Summaries
from simlab.distributions.base import Distribution
from simlab.distributions.families import Cauchy, Normal, Point
from simlab.distributions.noise import Noise
from simlab.distributions.reading import Defaults
from simlab.keys.declaration import REAL, Key
from simlab.keys.reader import Reader
from simlab.models import student
from simlab.models.backward import Looks, Reach
from simlab.models.base import Model, sample_size
from simlab.models.generator import THETA, Draws
from simlab.models.means import NOISE_MEMORY, SUMMARIES, MeanModel
from simlab.models.observation import MEAN, SD, DataUnits, Observation
from simlab.models.running_mean import grow
from simlab.models.scalar import ScalarModel
from simlab.numerics.arrays import Flags, Floats, Mask, Real, floats
from simlab.numerics.batch import masked
from simlab.numerics.special import log_chi_tilt
from simlab.numerics.zellner import log_jzs

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

NULL_MEAN = Key(
    "theta0",
    REAL,
    0.0,
    "the mean, or the difference, under H0; in the units of an observed `mean`",
    role="analyst",
)
POWER_LAW_FROM = 1e6  # times the largest noncentrality; the law's relative error is then about df^2 / 1e12
LARGEST_SQUARED = 1e150  # a t past this would overflow in an integral, and the tail beyond it counts as 0
DEFAULT_PRIOR = Defaults("cauchy", 0.0, np.sqrt(0.5))


def read_null_mean(reader: Reader) -> Real:
    """Read `theta0`, which has an effect only if the data are given as a `mean`.

    It is in the data's own units, and is subtracted from that mean. Cohen's d and t are already measured
    from it, so with anything else it would change nothing, and is refused.
    """
    has_mean = reader.has(MEAN) or reader.has(MEAN.under("observed"))  # in `evidence`; in an experiment
    if not has_mean:
        reader.ignore(NULL_MEAN, "an observed `mean`, as d and t are already measured from it")
    return reader.number(NULL_MEAN)


@dataclass(frozen=True, kw_only=True)
class TTest(student.StudentNull, MeanModel):
    """One sample, or the differences of pairs."""

    null_mean: Real = 0.0

    name = "t"
    theta_name = "Cohen's d"
    size_key = sample_size(2)
    keys: ClassVar[tuple[Key, ...]] = (NULL_MEAN,)
    data_keys = (MEAN, SD, *ScalarModel.data_keys)
    data_shape = DataShape(takes_differences=True, least_size=2, must_vary="one")
    percentages = "refused"
    studentised = True
    nanoseconds = 3.5

    @classmethod
    def read(cls, reader: Reader) -> Model:
        return cls(n=reader.number(cls.size_key), null_mean=read_null_mean(reader))

    @classmethod
    def summarise(cls, samples: Sequence[Sample]) -> Summaries:
        (sample,) = samples
        return {"n": sample.size, MEAN.name: sample.mean(), SD.name: sample.std(ddof=1)}

    def prior_defaults(self) -> Defaults:
        return DEFAULT_PRIOR

    def read_spread(self, reader: Reader, parent: str) -> tuple[Real, Real]:
        """What `mean` is measured from, apart from the null value; and the (pooled) sd."""
        return 0.0, reader.number(SD.under(parent))

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        mean_key = MEAN.under(parent)
        if not reader.has(mean_key):
            return super().observe(reader, parent, alternative)
        mean = reader.number(mean_key)
        other_mean, sd = self.read_spread(reader, parent)
        reference = other_mean + self.null_mean
        units = DataUnits(difference=mean - other_mean, standard_error=sd / self.precision, sd=sd, df=self.df)
        return Observation(
            mean_key, mean, lambda mean: (mean - reference) / sd * self.precision, data_units=units
        )

    @property
    def df(self) -> Real:
        return sum(size - 1 for size in self.sizes)

    def standard_error(self, x: Floats) -> Real:
        return np.sqrt(1 + x * x / (2 * self.df)) / self.precision

    def landmarks(self, x: Floats) -> Sequence[Real]:
        """With few degrees of freedom and a large t, the likelihood also has a cliff at 0."""
        cliff = (np.where(x * x > self.df, shift, x) / self.precision for shift in (-4, 0, 4))
        return [*super().landmarks(x), *cliff]

    def confidence(self, x: Floats) -> Distribution:
        return student.NoncentralityPivot(loc=self.estimate(x), scale=self.standard_error(x), t=x, df=self.df)

    def _known_tail(self, x: Floats, theta: Distribution, upper: Mask) -> Real:
        """Under a point or a whole normal theta, x is a multiple of a noncentral t."""
        otherwise = np.where(np.abs(x) > LARGEST_SQUARED, 0.0, np.nan)
        if not isinstance(theta, Point | Normal):
            return otherwise
        spread = 1.0 if isinstance(theta, Point) else np.hypot(1, theta.scale * self.precision)
        tail = student.noncentral_tail(x / spread, self.df, theta.loc * self.precision / spread, upper)
        return np.where(theta.is_truncated | np.isnan(tail), otherwise, tail)

    def _integrated_tail(self, x: Floats, theta: Distribution, upper: Mask) -> Floats:
        """Far beyond every noncentrality only a tiny sd gives such a t, so the tail falls as |x|^-df.

        The integral would lose its digits out there, so it is taken where that law begins.
        """
        if not np.any(np.abs(x) > POWER_LAW_FROM):
            return super()._integrated_tail(x, theta, upper)
        bound = np.abs(theta.centre) + student.UNDERFLOW_Z * theta.scale + np.zeros(x.shape)
        is_within = theta.tails(-bound - 1).below + theta.tails(bound + 1).above == 0
        start = np.where(is_within, POWER_LAW_FROM * (1 + bound * self.precision), np.inf)
        shrinking = np.minimum(start / np.abs(x), 1)
        return floats(super()._integrated_tail(x * shrinking, theta, upper) * shrinking**self.df)

    def log_likelihood_ratio(self, x: Floats, theta: Real) -> Floats:
        """The noncentral t density over the central: exp(-m^2 / 2) E exp(m R t / sqrt(df + t^2)),
        with m the noncentrality and R chi-distributed on df + 1 degrees of freedom."""
        shift, total = theta * self.precision, self.df + x * x
        return log_chi_tilt(shift * (x / np.sqrt(total)), self.df + 1) - shift * shift * (self.df / total / 2)

    def log_density(self, x: Floats, theta: Distribution) -> Floats:
        """The log density of t when theta is drawn from a distribution.

        Under a point or a whole normal theta, x is a multiple of a noncentral t.
        """
        if not isinstance(theta, Point | Normal) or np.any(theta.is_truncated):
            return student.log_central_density(x, self.df) + self.log_marginal(x, theta)
        spread = 1.0 if isinstance(theta, Point) else np.hypot(1, theta.scale * self.precision)
        ratio = self.log_likelihood_ratio(x / spread, theta.loc / spread)
        return floats(student.log_central_density(x / spread, self.df) + ratio - np.log(spread))

    def has_backward_kernel(self) -> Flags:
        return self.draws_as_assumed

    def reach(self, looks: Looks) -> Reach:
        from simlab.models.t_reach.reach import StudentReach  # it loads Numba

        return StudentReach(self, looks)

    def _known_marginal(self, x: Floats, prior: Distribution, low: Real, high: Real) -> Real:
        """A whole Cauchy prior centred on 0 has a quicker integral of its own."""
        if not isinstance(prior, Cauchy):
            return np.nan
        spread = (prior.scale * self.precision) ** 2
        is_centred = (prior.loc == 0) & (low == -np.inf) & (high == np.inf)
        centred = np.broadcast_to(is_centred, np.broadcast(np.atleast_1d(x), spread, is_centred).shape)
        known = np.full(centred.shape, np.nan)
        known[centred] = log_jzs(
            masked(x, centred) ** 2, 1.0, masked(self.df, centred), masked(spread, centred)
        )
        return known

    def effect_of_lift(self, lift: Real, mean: float) -> Real:
        """H0 is the mean before the lift, and d is in the sds after it."""
        return lift * mean / (1 + lift)

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        """A sample with no variance has no t, and is given t = 0."""
        if not (noise and noise.has_ties):
            return super().advance(stream, state, steps, noise)
        n = np.reshape(self.n, (-1, 1)).astype(float)
        means, squares = grow(stream, state[SUMMARIES], state[NOISE_MEMORY], n, steps, noise)
        squares[squares == 0] = np.inf
        return floats((state[THETA] + means) * np.sqrt(n * (n - 1) / squares))

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        """A normal about the noncentrality, over the root of an independent chi-square per df."""
        if noise:
            return super().draw(stream, theta, noise, with_theta)
        if isinstance(theta, Point):
            x = stream.normal(theta.loc * self.precision)
            drawn = theta.draw(stream) if with_theta else None
        else:
            drawn = theta.draw(stream)
            x = stream.normal() + drawn * self.precision
        df = float(self.df)
        stream.studentise(x, stream.one_gamma(df / 2), df)
        return Draws(x, drawn)
