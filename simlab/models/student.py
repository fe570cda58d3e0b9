"""The mathematics of Student's t, central and not, without SciPy's `nct`, which can give NaN."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import special

from simlab.distributions.base import Distribution
from simlab.models.scalar import ScalarModel
from simlab.models.test import FARTHEST_Z
from simlab.numerics.arrays import Floats, Mask, Real, floats
from simlab.numerics.special import LOG_ROOT_TWO_PI, log_chi_tilt
from simlab.numerics.t_tails import log_far_quantile, upper_quantile

_NODES, _WEIGHTS = hermegauss(12)
# Where that rule holds: the least df, the steepest integrand, and the z beyond which a tail is 0.
HERMITE_MIN_DF, HERMITE_MAX_SLOPE, UNDERFLOW_Z = 30, 0.4, 40


@dataclass(frozen=True, kw_only=True)
class StudentNull(ScalarModel, abstract=True):
    """A model whose statistic is Student's t under H0."""

    is_symmetric = True

    @property
    @abstractmethod
    def df(self) -> Real:
        """The degrees of freedom."""

    def degrees_of_t(self) -> Real:
        return self.df

    def null_tail(self, x: Real) -> Floats:
        return floats(special.stdtr(self.df, -x))

    def null_quantile(self, tail: Real) -> Floats:
        return upper_quantile(tail, self.df)

    def far_stretch(self, z: Real) -> Real:
        if np.all(z == FARTHEST_Z):
            return 1.0
        return floats(np.exp(log_far_quantile(z, self.df) - log_far_quantile(FARTHEST_Z, self.df)))


@dataclass(frozen=True, kw_only=True)
class NoncentralityPivot(Distribution):
    """W = t S - Z, with df S^2 chi-square: T >= t just when W is below the noncentrality."""

    t: Real
    df: Real

    @property
    def _sd(self) -> Real:
        return np.sqrt(1 + self.t**2 / (2 * self.df))

    def _log_weight(self, u: Real) -> Floats:
        shift, total = self.t + self._sd * u, self.df + self.t**2
        constant = np.log(self._sd) - LOG_ROOT_TWO_PI - self.df / 2 * np.log1p(self.t**2 / self.df)
        tilt = log_chi_tilt(shift * (self.t / np.sqrt(total)), self.df)
        return floats(constant + tilt - shift * shift * (self.df / total / 2))

    def _landmarks(self) -> Sequence[Real]:
        # With few degrees of freedom and a large t, the density has a cliff at W = 0.
        has_cliff = self.t**2 > self.df
        cliff = [np.where(has_cliff, np.clip((shift - self.t) / self._sd, -3, 3), 0.0) for shift in (-6, 6)]
        return (-13.0, -6.5, -3.0, 0.0, *cliff, 3.0, 6.5, 13.0)


def log_central_density(t: Floats, df: Real) -> Floats:
    """The log of (1 + t^2 / df)^(-(df + 1) / 2) / (sqrt(df) B(1 / 2, df / 2))."""
    return floats(-(df + 1) / 2 * np.log1p(t * t / df) - np.log(df) / 2 - special.betaln(0.5, df / 2))


def noncentral_tail(t: Real, df: Real, shift: Real, upper: Mask) -> Real:
    """P(T >= t) = E Phi(shift - t S), or its complement, where that is smooth in S; else NaN.

    The mean is taken by Gauss-Hermite quadrature in the cube root of S^2, which is nearly normal.
    """
    if np.all(shift == 0):
        return floats(special.stdtr(df, np.where(upper, -t, t)))
    slope = np.abs(t) / np.sqrt(2 * df)
    distance = np.minimum(np.abs(t - shift), UNDERFLOW_Z)
    smooth = (df >= HERMITE_MIN_DF) & (slope < HERMITE_MAX_SLOPE) & (slope * distance < 1)
    if not np.any(smooth):
        return np.nan
    d = np.maximum(df, HERMITE_MIN_DF) / 2 - 1 / 3  # df S^2 / 2 = d (1 + y)^3 (Marsaglia and Tsang 2000)
    sign = np.where(upper, 1.0, -1.0)
    t, shift = sign * t, sign * shift
    total: Real = 0.0
    tail: Real = 0.0
    for node, normal_weight in zip(_NODES, _WEIGHTS, strict=True):
        y = node / np.sqrt(9 * d)
        weight = normal_weight * np.exp(3 * d * (np.log1p(y) - y + y * y / 2 - y**3 / 3))
        tail = tail + weight * special.ndtr(shift - t * np.sqrt(2 * d * (1 + y) ** 3 / df))
        total = total + weight
    return np.where(smooth, tail / total, np.nan)
