"""Tests of several effects at once, whose theta is the size of them all together."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.distributions.reading import Defaults, TestedTerms
from simlab.keys.declaration import Domain, Key
from simlab.keys.reader import Reader
from simlab.models.generator import Draws
from simlab.models.observation import FARTHEST, P_VALUE, STATISTIC, Observation
from simlab.models.omnibus import central, noncentral
from simlab.models.omnibus.drawing import STATE_ROWS, Sampler
from simlab.models.omnibus.mixtures import WaldData
from simlab.models.scalar import ScalarModel
from simlab.models.test import Degrees
from simlab.numerics.arrays import Flags, Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import pick
from simlab.numerics.roots import TIE, Axis, crossing
from simlab.parts import Capability

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

MAX_DF = 1e5  # of what is tested
LARGEST = FARTHEST**2  # of the statistic, as F is the square of t
LARGEST_INTEGRATED = 1e100  # of Wald's statistic; the tail beyond it counts as 0

OMNIBUS_STATISTIC = replace(
    STATISTIC, domain=Domain(0, LARGEST, "a number from 0 to 1e18"), help="F, or chi-square"
)
OMNIBUS_P = replace(P_VALUE, help="the p-value, in place of the statistic")


@dataclass(frozen=True, kw_only=True)
class OmnibusModel(ScalarModel, abstract=True):
    """An F or a chi-square test. theta >= 0 is Cohen's f or w, and x is the statistic as it is reported.

    Wald's statistic, x times `wald_per_unit`, is a noncentral chi-square on q = `tested_df` degrees of
    freedom, over an independent chi-square per degree of freedom on nu = `residual_df`. The noncentrality is
    `rows` theta^2. Effects in every direction raise x, so the p-value is its upper tail; with q = 1 that is
    the two-sided t or z test.
    """

    data_keys: ClassVar[tuple[Key, ...]] = (OMNIBUS_STATISTIC, OMNIBUS_P)
    has_sides = False
    percentages = "refused"
    state_rows = STATE_ROWS
    nanoseconds = 3.5
    capabilities = frozenset(
        {
            Capability.EXACT_LAW,
            Capability.INTERVALS,
            Capability.PRIOR,
            Capability.PREDICTIONS,
            Capability.LOOKS,
            Capability.REJECTION_SAMPLING,
            Capability.REPLICATION,
        }
    )

    @property
    @abstractmethod
    def tested_df(self) -> Real:
        """q, the degrees of freedom of what is tested."""

    @property
    @abstractmethod
    def residual_df(self) -> Real:
        """nu, those of the error; infinite for a chi-square."""

    @property
    def rows(self) -> Real:
        """All the observations together."""
        return self.n

    @property
    def wald_per_unit(self) -> Real:
        """What turns x into Wald's statistic, which tends to a chi-square: q for an F, and else 1."""
        return self.tested_df

    @property
    def support(self) -> tuple[Real, Real]:
        return 0.0, np.inf

    @property
    def axis(self) -> Axis:
        unit = self.wald_per_unit
        return Axis(self.tested_df / unit, np.sqrt(2 * self.tested_df) / unit, 0.0, LARGEST, 0.0)

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        statistic_key, p_key = OMNIBUS_STATISTIC.under(parent), OMNIBUS_P.under(parent)
        if reader.has(p_key) and not reader.has(statistic_key):
            return Observation(p_key, reader.number(p_key), lambda p: self.null_quantile(np.clip(p, 0, 1)))
        hint = "give the data as `statistic`, or `p`"
        return Observation(statistic_key, reader.number(replace(statistic_key, hint=hint)), lambda x: x)

    def reported_degrees(self) -> Degrees:
        """The degrees of freedom are whole, though the mean size of unequal groups is rounded."""
        residual = np.round(self.residual_df)
        return Degrees(self.tested_df, residual if np.all(np.isfinite(residual)) else None)

    # The p-value

    def null_tail(self, x: Real) -> Floats:
        return central.upper_tail(x * self.wald_per_unit, self.tested_df, self.residual_df)

    def null_quantile(self, tail: Real) -> Floats:
        return self._statistic_with(np.log(tail))

    def _statistic_with(self, log_p: Real) -> Floats:
        return central.upper_quantile(log_p, self.tested_df, self.residual_df) / self.wald_per_unit

    def p_value(self, x: Floats, alternative: str) -> Floats:
        return self.null_tail(x)

    def p_cuts(self, level: Real, alternative: str) -> tuple[Floats, Floats]:
        cut = self.null_quantile(np.minimum(level * (1 + TIE), 1))
        return np.full(np.shape(cut), -np.inf), cut

    def z_cuts(self, z: Real, alternative: str) -> tuple[Floats, Floats]:
        """Where the p-value is the two-sided one of z, also where that underflows."""
        cut = self._statistic_with(np.log(2) + special.log_ndtr(-z))
        return np.full(np.shape(cut), -np.inf), cut

    def spends_as_z(self) -> Flags:
        """With more degrees of freedom the looks are less alike, so the same p-values spend more."""
        return np.equal(self.tested_df, 1)

    def extremeness(self, x: Floats, alternative: str) -> Floats:
        return x

    # The estimate and its interval

    def estimate(self, x: Floats) -> Floats:
        """theta^2 is Wald's statistic less q, over the rows, and at least 0.

        Taking off q removes what chance alone explains. For an F this is Cohen's f from the partial omega^2.
        """
        return floats(np.sqrt(np.maximum(x * self.wald_per_unit - self.tested_df, 0) / self.rows))

    def standard_error(self, x: Floats) -> Real:
        """How far the estimate moves if Wald's statistic rises by its sd."""
        wald = np.maximum(x * self.wald_per_unit, self.tested_df)
        excess = wald - self.tested_df
        sd = np.hypot(np.sqrt(2 * (wald + excess)), wald * np.sqrt(2 / self.residual_df))
        return floats(sd / (np.sqrt(excess + sd) + np.sqrt(excess)) / np.sqrt(self.rows))

    def one_sided_p(self, x: Floats, theta: Real, upward: bool) -> Floats:
        """The truth is surely above a negative theta, so a margin has its upper end alone."""
        p = super().one_sided_p(x, np.maximum(theta, 0), upward)
        return np.where(theta < 0, 0.0 if upward else 1.0, p)

    def interval(self, x: Floats, alpha: Real) -> tuple[Floats, Floats]:
        """The two-sided 1 - alpha interval (Steiger 2004). An end that no theta reaches is 0."""
        start, stride, level = np.broadcast_arrays(
            self.estimate(x), self.standard_error(x), np.log(alpha / 2)
        )

        def end(is_lower: bool) -> Floats:
            def excess(i: Integers, theta: Floats) -> Floats:
                above_level = np.log(self.take(i).one_sided_p(pick(x, i), theta, is_lower)) - level[i]
                return floats(above_level if is_lower else -above_level)

            return np.maximum(crossing(excess, start, stride, low=0.0, high=np.inf, step=0.0), 0)

        return end(is_lower=True), end(is_lower=False)

    # Any distribution of theta

    def prior_defaults(self) -> Defaults:
        """Unit information: the g-prior whose g is the number of observations."""
        return Defaults("g", terms=TestedTerms(self.tested_df, self.rows))

    def resize_prior(self, prior: Distribution) -> Distribution:
        return prior.for_rows(self.rows)

    def _wald_data(self, x: Floats) -> WaldData:
        wald = np.atleast_1d(x * self.wald_per_unit)
        return WaldData(wald=wald, q=self.tested_df, df=self.residual_df, rows=self.rows)

    def _known_marginal(self, x: Floats, prior: Distribution, low: Real, high: Real) -> Real:
        return self._wald_data(x).known_marginal(prior, low, high)

    def _known_tail(self, x: Floats, theta: Distribution, upper: Mask) -> Real:
        wald = x * self.wald_per_unit
        if theta.has_spread:
            tail = self._wald_data(x).known_tail(theta, upper)
        else:
            noncentrality = self.rows * theta.loc**2
            tail = noncentral.outer_tail(wald, self.tested_df, self.residual_df, noncentrality, upper)
        return np.where((wald <= 0) | (np.isnan(tail) & (wald > LARGEST_INTEGRATED)), 0.0, tail)

    def _integrated_tail(self, x: Floats, theta: Distribution, upper: Mask) -> Floats:
        """The `confidence` of theta = 0 is the p-value, which its density leaves out."""
        at_null = np.where(upper, self.null_tail(x), 0.0)
        if theta.has_spread:
            return np.minimum(at_null + super()._integrated_tail(x, theta, upper), 1)
        limits = np.where(upper, 0.0, theta.loc), np.where(upper, theta.loc, np.inf)
        log_mass = self.confidence(x).log_expectation(lambda _, at: np.zeros(at.shape), [], *limits)
        return floats(at_null + np.exp(log_mass))

    def log_likelihood_ratio(self, x: Floats, theta: Real) -> Floats:
        wald, noncentrality = x * self.wald_per_unit, self.rows * np.square(theta)
        return noncentral.log_likelihood_ratio(wald, self.tested_df, self.residual_df, noncentrality)

    def confidence(self, x: Floats) -> Distribution:
        error = self.standard_error(x)
        return noncentral.EffectPivot(
            scale=error,
            wald=x * self.wald_per_unit,
            q=self.tested_df,
            nu=self.residual_df,
            unit=self.rows * error**2,
            estimate=self.estimate(x) / error,
        )

    # Drawing

    @property
    def _sampler(self) -> Sampler:
        return Sampler(self.rows, int(self.tested_df), self.residual_df, float(self.wald_per_unit))

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        return self._sampler.draw(stream, theta, with_theta)

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        return self._sampler.advance(stream, state, steps[0] * (self.rows / self.n))
