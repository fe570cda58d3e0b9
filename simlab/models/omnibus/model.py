"""Tests of several effects at once, whose theta is the size of them all together."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.distributions.reading import Defaults, TestedTerms
from simlab.models.generator import Draws
from simlab.models.omnibus.drawing import STATE_ROWS, Sampler
from simlab.models.omnibus.mixtures import WaldData
from simlab.models.scalar import ScalarModel
from simlab.numerics.arrays import Floats, Mask, Real, floats
from simlab.numerics.roots import TIE, Axis
from simlab.parts import Capability

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

MAX_DF = 1e5  # of what is tested


@dataclass(frozen=True, kw_only=True)
class OmnibusModel(ScalarModel, abstract=True):
    """An F or a chi-square test. theta >= 0 is Cohen's f or w, and x is the statistic as it is reported.

    With q = `tested_df` and nu = `residual_df`, x is `wald_per_unit`^-1 times a noncentral chi-square on q
    degrees of freedom, over an independent chi-square per degree of freedom on nu. The noncentrality is
    `rows` theta^2.
    """

    percentages = "refused"
    state_rows = STATE_ROWS
    nanoseconds = 4.5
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
        return Axis(self.tested_df / unit, np.sqrt(2 * self.tested_df) / unit, 0.0, 1e18, 0.0)

    def null_tail(self, x: Real) -> Floats:
        wald, q, nu = x * self.wald_per_unit, self.tested_df, self.residual_df
        return floats(np.where(np.isinf(nu), special.chdtrc(q, wald), special.fdtrc(q, nu, wald / q)))

    def null_quantile(self, tail: Real) -> Floats:
        q, nu = self.tested_df, self.residual_df
        share = special.betainccinv(q / 2, nu / 2, tail)
        wald = np.where(np.isinf(nu), special.chdtri(q, tail), nu * share / (1 - share))
        return floats(wald / self.wald_per_unit)

    def p_value(self, x: Floats, alternative: str) -> Floats:
        return self.null_tail(x)

    def p_cuts(self, level: Real, alternative: str) -> tuple[Floats, Floats]:
        cut = self.null_quantile(np.minimum(level * (1 + TIE), 1))
        return np.full(np.shape(cut), -np.inf), cut

    def estimate(self, x: Floats) -> Floats:
        return floats(np.sqrt(np.maximum(x * self.wald_per_unit - self.tested_df, 0) / self.rows))

    def standard_error(self, x: Floats) -> Real:
        return np.sqrt((1 + x * self.wald_per_unit / (2 * self.residual_df)) / self.rows)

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
        return self._wald_data(x).known_tail(theta, upper)

    def log_likelihood_ratio(self, x: Floats, theta: Real) -> Floats:
        wald, q, nu = x * self.wald_per_unit, self.tested_df, self.residual_df
        half = self.rows * theta**2 / 2
        of_f = special.hyp1f1((q + nu) / 2, q / 2, half * wald / (wald + nu))
        return floats(np.log(np.where(np.isinf(nu), special.hyp0f1(q / 2, half * wald / 2), of_f)) - half)

    def confidence(self, x: Floats) -> Distribution:
        raise NotImplementedError

    @property
    def _sampler(self) -> Sampler:
        return Sampler(self.rows, int(self.tested_df), self.residual_df, float(self.wald_per_unit))

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        return self._sampler.draw(stream, theta, with_theta)

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        return self._sampler.advance(stream, state, steps[0] * (self.rows / self.n))
