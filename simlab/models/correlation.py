"""The test of Pearson's r in a bivariate normal sample; x is r sqrt((n - 2) / (1 - r^2))."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from simlab.data.sample import Sample
from simlab.data.shape import DataShape, Summaries
from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.distributions.reading import Defaults
from simlab.keys.declaration import CORRELATION, Key
from simlab.keys.reader import Reader
from simlab.models.base import sample_size
from simlab.models.generator import THETA, running_totals
from simlab.models.observation import Observation
from simlab.models.scalar import LANDMARKS, ScalarModel
from simlab.models.student import StudentNull
from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.special import LOG_ROOT_TWO_PI, hypergeometric, log_cosh
from simlab.parts import Capability

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

ALMOST_ONE = 1 - 2.0**-53
# The rows of the state after THETA. With y = slope v + e, they are the scatter of v and e about their means.
SUM_VV, SUM_VE, SUM_EE = 1, 2, 3
PEARSON_R = Key("r", CORRELATION, help="Pearson's r")


@dataclass(frozen=True, kw_only=True)
class CorrelationPivot(Distribution):
    """The confidence density of rho (Taraldsen 2021), in u = atanh(rho) - atanh(r)."""

    fisher_z: Real
    n: Real
    standard_support = (-1.0, 1.0)

    def _warp(self, u: Real) -> Floats:
        return np.tanh(self.fisher_z + u)

    def _unwarp(self, z: Real) -> Floats:
        return np.arctanh(z) - self.fisher_z

    def _log_weight(self, u: Real) -> Floats:
        series = hypergeometric(1.5, -0.5, self.n - 0.5, (1 + self._warp(0.0) * self._warp(u)) / 2)
        skew = 0.5 * (log_cosh(self.fisher_z) - log_cosh(self.fisher_z + u))
        constant = np.log(special.poch(self.n - 0.5, 0.5)) - LOG_ROOT_TWO_PI
        return floats(constant + skew - (self.n - 1.5) * log_cosh(u) + np.log(series))

    def _landmarks(self) -> Sequence[Real]:
        sd = 1 / np.sqrt(self.n - 2)
        far = 9 * sd + 40 * sd * sd
        return (-far, -3 * sd, 0.0, 3 * sd, far)


@dataclass(frozen=True, kw_only=True)
class Correlation(StudentNull):
    """The t test of a zero correlation."""

    name = "correlation"
    theta_name = "the correlation"
    size_key = sample_size(3)
    data_keys = (PEARSON_R, *ScalarModel.data_keys)
    data_shape = DataShape(samples=2, in_pairs=True, least_size=2, must_vary="each")
    # r is sufficient for all that does not depend on the origins and units of the two variables.
    capabilities = StudentNull.capabilities | {Capability.MARTINGALE}
    state_rows = 4
    nanoseconds = 7.0

    @classmethod
    def summarise(cls, samples: Sequence[Sample]) -> Summaries:
        first, second = samples
        products = (first.values - first.mean()) * (second.values - second.mean())
        r = Sample(products, first.frequencies).mean() / (first.std() * second.std())
        return {"n": first.size, PEARSON_R.name: min(max(r, -1.0), 1.0)}

    def prior_defaults(self) -> Defaults:
        # A beta could mean (0, 1) or, stretched, (-1, 1), so its ends must be given.
        return Defaults("uniform", span=(-1.0, 1.0), beta_span=(None, None))

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        key = PEARSON_R.under(parent)
        if not reader.has(key):
            return super().observe(reader, parent, alternative)
        return Observation(
            key, reader.number(key), lambda r: np.sqrt(self.df) * np.sinh(np.arctanh(np.clip(r, -1, 1)))
        )

    @property
    def df(self) -> Real:
        return self.n - 2

    @property
    def support(self) -> tuple[Real, Real]:
        return -1.0, 1.0

    def _fisher_z(self, x: Floats) -> Floats:
        """atanh(r)."""
        return np.arcsinh(x / np.sqrt(self.df))

    def estimate(self, x: Floats) -> Floats:
        return np.tanh(self._fisher_z(x))

    def standard_error(self, x: Floats) -> Real:
        return np.sqrt(self.df) / (self.df + x * x)

    def landmarks(self, x: Floats) -> Sequence[Real]:
        return [np.tanh(self._fisher_z(x) + k / np.sqrt(self.df)) for k in LANDMARKS]

    def confidence(self, x: Floats) -> Distribution:
        return CorrelationPivot(fisher_z=self._fisher_z(x), n=self.n)

    def log_likelihood_ratio(self, x: Floats, theta: Real) -> Floats:
        """Hotelling's (1953) density of r: (1 - rho^2)^((n - 1) / 2) (1 - rho r)^(3/2 - n)
        2F1(1/2, 1/2; n - 1/2; (1 + rho r) / 2), written in atanh(rho) and atanh(r)."""
        seen, rho = self._fisher_z(x), np.clip(theta, -ALMOST_ONE, ALMOST_ONE)
        true, product = np.arctanh(rho), rho * np.tanh(seen)
        at_theta, at_null = (hypergeometric(0.5, 0.5, self.n - 0.5, z) for z in ((1 + product) / 2, 0.5))
        spread = log_cosh(true)  # -log sqrt(1 - rho^2)
        # Two forms of log(sqrt(1 - rho^2) / (1 - rho r)): one keeps its digits near 0, the other near 1.
        closeness = np.where(
            np.abs(rho) < 0.5, -spread - np.log1p(-product), log_cosh(seen) - log_cosh(true - seen)
        )
        return (self.n - 1.5) * closeness - 0.5 * spread + np.log(at_theta / at_null)

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        """With y = slope v + e, the scatter of (v, e) grows by Wishart increments (Bartlett 1933)."""
        (added,) = steps
        is_first = added == self.n
        df = added - is_first  # the first batch spends one on the means
        vv = 2 * stream.gamma(df / 2)
        z = stream.normals(df.size)
        ve, ee = np.sqrt(vv) * z, z * z
        if np.any(df > 1):
            ee += 2 * stream.gamma((df - 1) / 2)
        vv = running_totals(vv, state[SUM_VV])
        ve = running_totals(ve, state[SUM_VE])
        ee = running_totals(ee, state[SUM_EE])
        rho = np.clip(state[THETA], -ALMOST_ONE, ALMOST_ONE)
        slope = rho / np.sqrt(1 - rho * rho)
        residual = np.maximum(vv * ee - ve * ve, 1e-300)
        return floats((slope * vv + ve) * np.sqrt(np.reshape(self.df, (-1, 1)) / residual))
