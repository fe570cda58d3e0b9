"""The Bayes factor for two means whose variances may differ.

Both hypotheses have flat priors on the overall mean and on the log of each variance. At a known ratio
of the variances the problem is Student's, so one integral is left: over v, the log of the true ratio
over the observed one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.families import Normal
from simlab.models.t import TTest
from simlab.numerics.arrays import Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import Batch, fill_gaps, pick
from simlab.numerics.quadrature import CHUNK, LOG_ZERO, LogIntegrand, log_integral

# A trapezoid rule in asinh(v / (STRETCH sds)), which reaches 20 sds of v.
STRETCH = 2.2
_ANGLES = np.linspace(-6.4, 6.4, 33)[:, None] / STRETCH
NODES = STRETCH * np.sinh(_ANGLES)
WEIGHTS = STRETCH * np.cosh(_ANGLES) * (_ANGLES[1] - _ANGLES[0])
MAX_HALF_RULE_ERROR = 1e-3  # of the rule with every second node; the whole rule has about its square
MAX_END_SHARE = 1e-6  # of the integral, at the outermost nodes
TAIL_LENGTH = 50.0  # in v; the integrand falls at least as exp(-|v| / 2)


@dataclass(frozen=True, kw_only=True)
class KnownRatio(TTest):
    """Student's problem on n - 1 degrees of freedom, with any noncentrality for a unit of theta."""

    known_precision: Real

    @property
    def precision(self) -> Real:
        return self.known_precision

    def _known_marginal(self, x: Floats, prior: Distribution, low: Real, high: Real) -> Real:
        """Under a whole normal prior, x is a multiple of a noncentral t."""
        if not isinstance(prior, Normal):
            return super()._known_marginal(x, prior, low, high)
        spread = np.hypot(1, prior.scale * self.precision)
        gain = np.log1p(x * x / self.df) - np.log1p((x / spread) ** 2 / self.df)
        centred = (self.df + 1) / 2 * gain - np.log(spread)
        whole = centred + self.log_likelihood_ratio(x / spread, prior.loc / spread)
        return np.where((low == -np.inf) & (high == np.inf), whole, np.nan)


@dataclass(frozen=True, kw_only=True)
class BehrensFisher(Batch):
    """Sets of data as Welch's t and its log odds, with the smaller group first."""

    t: Floats
    log_odds: Floats
    n: Floats
    n2: Floats

    @classmethod
    def of(cls, t: Floats, log_odds: Floats, n: Real, n2: Real, size: int) -> Self:
        """With the smaller group first, the density of v keeps its digits however large the other is."""
        each = np.zeros(size)
        return cls(
            t=t + each,
            log_odds=np.where(n <= n2, log_odds, -log_odds) + each,
            n=np.minimum(n, n2) + each,
            n2=np.maximum(n, n2) + each,
        )

    def log_marginal(self, prior: Distribution, low: Real, high: Real) -> Floats:
        """The log of the marginal likelihood of theta from `low` to `high`, over that of H0."""

        def under_h0(members: Integers, v: Floats) -> Floats:
            return self.take(members)._log_null_density(v)

        def under_h1(members: Integers, v: Floats) -> Floats:
            each = np.broadcast_to(members, v.shape).ravel()
            student, t = self.take(each)._given_ratio(v.ravel())
            log_bf10 = student.log_marginal(t, prior.take(each), pick(low, each), pick(high, each))
            return under_h0(members, v) + log_bf10.reshape(v.shape)

        return self._log_integral(under_h1) - self._log_integral(under_h0)

    @property
    def _df(self) -> Floats:
        return self.n + self.n2 - 2

    def _log_scale(self, v: Floats) -> Floats:
        """The log of the second variance's pooled estimate at v, over its own."""
        return floats(np.log1p((self.n - 1) / self._df * np.expm1(-v)))

    def _log_squared_error(self, v: Floats) -> Floats:
        """The log of the difference's squared standard error at v, over Welch's."""
        share, share2 = special.expit(self.log_odds), special.expit(-self.log_odds)
        near = np.log1p(share * np.expm1(v))  # keeps its digits near 0
        return floats(self._log_scale(v) + np.where(v > -1, near, np.log(share * np.exp(v) + share2)))

    def _given_ratio(self, v: Floats) -> tuple[KnownRatio, Floats]:
        """Student's problem at v, and its t."""
        precision = unit_noncentrality(self.log_odds + v, self.n, self.n2)
        t = self.t * np.exp(-self._log_squared_error(v) / 2)
        return KnownRatio(n=self._df + 1, known_precision=precision), t

    def _log_null_density(self, v: Floats) -> Floats:
        """The log of the joint density of v and the difference under H0, less its value at v = 0."""
        df, log_squared_error = self._df, self._log_squared_error(v)
        of_v = -((self.n - 1) * v + df * self._log_scale(v)) / 2
        misfit = np.log1p(self.t**2 / df * np.exp(-log_squared_error)) - np.log1p(self.t**2 / df)
        return floats(of_v - (log_squared_error + (df + 1) * misfit) / 2)

    def _log_integral(self, log_f: LogIntegrand) -> Floats:
        """Over v: by the trapezoid rule where that shows itself to be accurate, and else adaptively."""
        sd = np.sqrt(2 / (self.n - 1) + 2 / (self.n2 - 1))
        chunks = np.array_split(np.arange(sd.size), max(-(-sd.size // CHUNK), 1))
        known = np.concatenate([_trapezoid(log_f, members, sd[members]) for members in chunks])

        def adaptively(members: Integers, _: Mask) -> Floats:
            return log_integral(lambda i, v: log_f(members[i], v), self._breaks(sd)[:, members])

        return fill_gaps(known, adaptively)

    def _breaks(self, sd: Floats) -> Floats:
        """Around 0, and around the two values of v at which one group's variance explains the difference."""
        first = np.log1p(self.t**2 / (self.n * special.expit(self.log_odds)))
        second = -np.log1p(self.t**2 / (self.n2 * special.expit(-self.log_odds)))
        inner = [-3 * sd, 0 * sd, 3 * sd, first / 2, first, second / 2, second]
        return np.array([second - TAIL_LENGTH, *inner, first + TAIL_LENGTH])


def unit_noncentrality(log_odds: Real, n: Real, n2: Real) -> Floats:
    """The root of the mean variance, over the standard error of the difference."""
    return floats(np.sqrt((n * special.expit(log_odds) + n2 * special.expit(-log_odds)) / 2))


def _trapezoid(log_f: LogIntegrand, members: Integers, sd: Floats) -> Floats:
    """The log of each integral; NaN where the rule is too coarse or too short for it."""
    logs = log_f(members, sd * NODES)
    peak = logs.max(axis=0)
    terms = np.exp(logs - peak) * WEIGHTS
    total = terms.sum(axis=0)
    is_fine = np.abs(2 * terms[::2].sum(axis=0) - total) < MAX_HALF_RULE_ERROR * total
    is_long = terms[0] + terms[-1] < MAX_END_SHARE * total
    found = np.where(is_fine & is_long, peak + np.log(total * sd), np.nan)
    return np.where(peak <= LOG_ZERO, -np.inf, found)
