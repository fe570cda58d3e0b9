"""What a model supplies: a sampler of its statistic x, the tails of x, and a likelihood ratio."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Self

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.distributions.noise import Noise
from simlab.distributions.reading import Defaults, fit_to_support, read_distribution
from simlab.numerics.batch import Batch, Index, Real, fill_gaps, masked, pick
from simlab.numerics.roots import TIE, Axis, crossing, excess_over
from simlab.settings import REAL, Domain, Settings, whole

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

MOST_N = 1e12
FARTHEST = 1e9  # the largest statistic at which a cut point is sought
OBSERVED_STATISTIC = Domain(-FARTHEST, FARTHEST, "a number from -1e9 to 1e9")
LANDMARKS = (-12.0, -6.5, -3.0, 0.0, 3.0, 6.5, 12.0)  # in standard errors


class Observation(NamedTuple):
    """Data already seen: the value that was typed, its key, and the map from it to x."""

    key: str
    value: Real
    to_statistic: Callable[[Real], Real]


@dataclass(frozen=True, kw_only=True)
class Model(Batch):
    """A family of tests. x rises with theta, and is standard normal under H0 unless overridden.

    A model that is not `one_dimensional` has several rows in x.
    """

    n: Real
    null: Real = 0.0  # theta under H0

    name: ClassVar[str]
    theta_name: ClassVar[str]
    keys: ClassVar[tuple[str, ...]] = ()  # its own, beyond `n`
    least_n: ClassVar[int] = 1
    whole_sizes: ClassVar[bool] = True  # False where n is a continuous exposure
    percentages: ClassVar[Literal["hundredths", "lift", "refused"]] = "hundredths"  # what 5% of theta is
    one_dimensional: ClassVar[bool] = True
    takes_noise: ClassVar[bool] = False
    step: ClassVar[float] = 0.0  # between neighbouring values of x
    state_rows: ClassVar[int] = 1
    nanoseconds: ClassVar[float] = 1.5  # roughly, for a replicate; it sizes the blocks

    # Reading

    @classmethod
    def read(cls, settings: Settings) -> Self:
        return cls(n=cls.read_n(settings))

    @classmethod
    def read_n(cls, settings: Settings, key: str = "n", default: Real = None) -> Real:
        return settings.number(key, whole(cls.least_n, MOST_N), default, "give the sample size")

    def prior_defaults(self) -> Defaults:
        return Defaults(loc=self.null)

    def read_prior(self, settings: Settings) -> Distribution:
        prior = read_distribution(settings, "prior", self.prior_defaults())
        return fit_to_support(settings, "prior", prior, self.support, self.theta_name)

    def observe(self, settings: Settings, prefix: str, alternative: str) -> Observation:
        """Read the data. Every continuous model takes `statistic` or `p`."""
        if settings.has(prefix + "p") and not settings.has(prefix + "statistic"):
            p = settings.number(prefix + "p", Domain(1e-300, 1, "above 0 and at most 1"))
            if alternative != "two-sided":
                settings.require(p < 1, prefix + "p", "a one-sided `p` must be below 1")
            sides, sign = 2 if alternative == "two-sided" else 1, -1 if alternative == "less" else 1
            return Observation("p", p, lambda p: sign * self.null_quantile(np.clip(p, 0, 1) / sides))
        why = f"give the data as {self.data_keys()}, or `statistic`, or `p`"
        value = settings.number(prefix + "statistic", OBSERVED_STATISTIC, why=why)
        return Observation("statistic", value, lambda x: x)

    def data_keys(self) -> str:
        raise NotImplementedError

    def read_null(self, settings: Settings, domain: Domain = REAL, default: Real = 0.0) -> Self:
        return self.replace(null=settings.number("theta0", domain, default))

    def check_world(self, settings: Settings, first_look: Real) -> None:
        """Refuse a design that this model cannot simulate faithfully."""

    # Geometry

    @property
    def support(self) -> tuple[Real, Real]:
        """Where theta can be."""
        return -np.inf, np.inf

    @property
    def axis(self) -> Axis:
        return Axis(0.0, 1.0, -FARTHEST, FARTHEST, 0.0)

    @property
    def sizes(self) -> Sequence[Real]:
        """The size of each group."""
        return [self.n]

    def at(self, n: Real) -> Self:
        """The same study at an interim look."""
        return self.replace(n=n)

    def estimate(self, x: Real) -> Real:
        raise NotImplementedError

    def standard_error(self, x: Real) -> Real:
        raise NotImplementedError

    def statistic(self, x: Real) -> Real:
        """The test statistic that is reported."""
        return x

    def score(self, x: Real) -> Real:
        """The one number on which the p-value depends."""
        return x

    # The frequentist side

    def null_tail(self, x: Real) -> Real:
        """P(X >= x) under H0."""
        return special.ndtr(-x)

    def null_quantile(self, tail: Real) -> Real:
        return -special.ndtri(tail)

    def p_value(self, x: Real, alternative: str) -> Real:
        score = self.score(x)
        if alternative == "two-sided":
            return 2 * self.null_tail(np.abs(score))
        return self.null_tail(score if alternative == "greater" else -score)

    def p_cuts(self, level: Real, alternative: str) -> tuple[Real, Real]:
        """(low, high) such that p <= level just where the score is < low or >= high."""
        level = np.minimum(level * (1 + TIE), 1)  # a score built from counts can land on a cut
        cut = self.null_quantile(level / 2 if alternative == "two-sided" else level)
        never = np.full(np.shape(cut), np.inf)
        return -(never if alternative == "greater" else cut), never if alternative == "less" else cut

    def extremeness(self, x: Real, alternative: str) -> Real:
        """A number that rises as p falls, for studies of one size."""
        score = self.score(x)
        return (
            np.abs(score) if alternative == "two-sided" else score * (1 if alternative == "greater" else -1)
        )

    def one_sided_p(self, x: Real, theta: Real, upward: bool) -> Real:
        """P(X >= x), or P(X <= x), at any theta. Confidence intervals invert this."""
        return self.tails(x if upward else x + self.step, Point(loc=theta))[upward]

    def interval(self, x: Real, alpha: Real) -> tuple[Real, Real]:
        """The two-sided 1 - alpha confidence interval of theta, by inverting the one-sided tests."""
        estimate, error, level, low, high = np.broadcast_arrays(
            self.estimate(x), self.standard_error(x), np.log(alpha / 2), *self.support
        )

        def end(sign: int) -> Real:
            def excess(i: Real, errors: Real) -> Real:
                theta = estimate[i] + sign * errors * error[i]
                return level[i] - np.log(self.take(i).one_sided_p(x[i], theta, sign < 0))

            room = np.minimum(sign * ((high if sign > 0 else low) - estimate) / error, 1e6)
            found = crossing(excess, np.full(x.size, 2.0), 0.5, -1.0, room, 0.0)
            return np.clip(estimate + sign * np.maximum(found, -1) * error, low, high)

        return end(-1), end(1)

    def margin_tails(self, x: Real, margin: Real) -> tuple[Real, Real]:
        """The chances under H0 that a study of this size has its estimate below, and above, the margin."""
        axis, null = self.axis, Point(loc=self.null)
        start = axis.centre + np.zeros(x.size)

        def first_past(end: Real, strict: bool) -> Real:
            def excess(i: Index, x: Real) -> Real:
                scale = pick(margin, i)  # so that ties are judged against the margin's own size
                return excess_over(self.take(i).estimate(x) / scale, pick(end, i) / scale, strict)

            return crossing(excess, start, axis.scale, axis.low, axis.high, axis.step)

        first_inside, first_above = (
            first_past(self.null - margin, False),
            first_past(self.null + margin, True),
        )
        return self.tails(first_inside, null)[0], self.tails(first_above, null)[1]

    def conflict_p_value(self, x: Real, prior: Distribution) -> Real:
        """Twice the smaller tail of x under the prior predictive distribution (Cox 2006, 5.14)."""
        at_most, at_least = self.tails(x + self.step, prior)[0], self.tails(x, prior)[1]
        return np.minimum(2 * np.minimum(at_most, at_least), 1)

    def confidence(self, x: Real) -> Distribution:
        """The distribution of W for which P(X >= x given theta) = P(W <= theta)."""
        raise NotImplementedError

    def tails(self, x: Real, theta: Distribution) -> tuple[Real, Real]:
        """P(X < x) and P(X >= x) when theta is drawn from a distribution."""
        x = x + np.zeros(max(self.batch_size(), theta.batch_size()))
        upper = self.estimate(x) > theta.centre
        low, high = (self.axis.low, self.axis.high) if self.step else (-np.inf, np.inf)
        ended = (x <= low) | (x > high) | (x == np.inf)
        upper = np.where(ended, x > low, upper)

        def integrate(members: Index, gaps: Real) -> Real:
            """Once for each distinct x; where all is symmetric, once for x and -x."""
            even = pick(not self.step and theta.is_symmetric_about(self.null), members)
            cases, places = np.unique(
                members + 1j * np.where(even, np.abs(x[gaps]), x[gaps]), return_inverse=True
            )
            model, own, at = (
                self.take(cases.real.astype(np.intp)),
                theta.take(cases.real.astype(np.intp)),
                cases.imag,
            )
            return model._integrated_tail(at, own, model.estimate(at) > own.centre)[places]

        tail = fill_gaps(np.where(ended, 0.0, self._known_tail(x, theta, upper)), integrate)
        return np.where(upper, 1 - tail, tail), np.where(upper, tail, 1 - tail)

    def _known_tail(self, x: Real, theta: Distribution, upper: Real) -> Real:
        """One side of `tails` where there is a shortcut, and NaN elsewhere."""
        return np.nan

    def _integrated_tail(self, x: Real, theta: Distribution, upper: Real) -> Real:
        pivot = self.confidence(x)
        if isinstance(theta, Point):
            return np.where(upper, *pivot.tails(theta.loc))

        def log_tail(i: Index, w: Real) -> Real:
            below, above = theta.take(i).tails(w)
            return np.log(np.where(pick(upper, i), above, below))

        return np.minimum(np.exp(pivot.log_expectation(log_tail, theta.landmarks())), 1)

    # The Bayesian side

    def log_likelihood_ratio(self, x: Real, theta: Real) -> Real:
        """log f(x given theta) - log f(x given H0)."""
        raise NotImplementedError

    def landmarks(self, x: Real) -> Sequence[Real]:
        """Values of theta that frame the likelihood."""
        estimate, error = self.estimate(x), self.standard_error(x)
        return [estimate + k * error for k in LANDMARKS]

    def conjugate(self, x: Real, prior: Distribution) -> tuple[Real, Distribution] | None:
        """log BF10 and the posterior, both before truncation, if they have closed forms."""
        return None

    def log_marginal(self, x: Real, prior: Distribution, low: Real = -np.inf, high: Real = np.inf) -> Real:
        """log of the integral of the likelihood ratio times the prior over [low, high].

        Over the whole line this is log BF10.
        """
        low, high = np.maximum(low, prior.low), np.minimum(high, prior.high)
        known = self._known_marginal(x, prior, low, high)
        size = max(np.size(x), np.size(low), np.size(high), self.batch_size(), prior.batch_size())

        def integrate(index: Index, gaps: Real) -> Real:
            model, data = self.take(index), masked(x, gaps)
            return prior.take(index).log_expectation(
                lambda i, theta: model.take(i).log_likelihood_ratio(data[i], theta),
                model.landmarks(data),
                masked(low, gaps),
                masked(high, gaps),
            )

        return fill_gaps(known if np.shape(known) == (size,) else np.full(size, known), integrate)

    def _known_marginal(self, x: Real, prior: Distribution, low: Real, high: Real) -> Real:
        """`log_marginal` where there is a shortcut, and NaN elsewhere."""
        if (closed := self.conjugate(x, prior)) is None:
            return np.nan
        log_bf, posterior = closed
        return log_bf + (posterior.log_whole_mass(low, high) - prior.log_kept)

    # Sampling. These see one cell.

    def start(self, stream: Stream, theta: Distribution, noise: Noise | None) -> Real:
        """The state of studies with no data yet, one column each. Row 0 is theta."""
        state = np.zeros((self.state_rows, stream.size))
        state[0] = theta.draw(stream)
        return state

    def advance(self, stream: Stream, state: Real, steps: Real, noise: Noise | None) -> Real:
        """x[look, replicate] after `steps[group, look]` more observations; `n` holds the totals."""
        raise NotImplementedError

    def draw(
        self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool
    ) -> tuple[Real, Real]:
        """x for studies of fixed size, and their theta if it is wanted."""
        state = self.start(stream, theta, noise)
        steps = np.array(self.sizes, float).reshape(-1, 1)
        return self.advance(stream.fork("data"), state, steps, noise)[..., 0, :], state[0]


def running_totals(increments: Real, total: Real) -> Real:
    """Turn rows of increments into totals, in place, carrying on from `total` and updating it."""
    previous = total
    for row in increments:
        row += previous
        previous = row
    total[:] = previous
    return increments
