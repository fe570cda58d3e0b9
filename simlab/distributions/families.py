"""The families of priors and effects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution, LogFunction
from simlab.numerics.arrays import Flags, Floats, Mask, Real, floats
from simlab.numerics.batch import masked
from simlab.numerics.special import LOG_ROOT_TWO_PI, stirling_error

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream


@dataclass(frozen=True, kw_only=True)
class Point(Distribution):
    """All the mass at `loc`."""

    family = "point"
    has_spread = False
    standard_support = (0.0, 0.0)

    def describe(self) -> str:
        return f"exactly {self.loc:.6g}"

    def is_symmetric_about(self, theta: Real) -> Flags:
        return np.equal(self.loc, theta)

    def truncate(self, low: Real, high: Real) -> Self:
        return self

    def log_whole_mass(self, low: Real, high: Real) -> Real:
        return np.where((low <= self.loc) & (self.loc <= high), 0.0, -np.inf)

    def log_expectation(
        self, log_f: LogFunction, landmarks: Sequence[Real], low: Real = -np.inf, high: Real = np.inf
    ) -> Floats:
        members = np.arange(np.broadcast(self.loc, *landmarks).size)
        return log_f(members, floats(self.loc)) + self.log_whole_mass(low, high)

    def draw(self, stream: Stream) -> Floats:
        return np.full(stream.size, self.loc)


@dataclass(frozen=True, kw_only=True)
class Normal(Distribution):
    family = "normal"

    def _log_weight(self, u: Floats) -> Floats:
        return -0.5 * u * u - LOG_ROOT_TWO_PI

    def _outer_tail(self, z: Floats, upper: Mask) -> Floats:
        return floats(special.ndtr(-np.abs(z)))

    def _outer_quantile(self, mass: Floats, upper: bool) -> Floats:
        return floats(special.ndtri(mass) * (-1 if upper else 1))

    def _draw(self, stream: Stream) -> Floats:
        return stream.normal()


@dataclass(frozen=True, kw_only=True)
class Moment(Distribution):
    """The normal moment prior, with density z^2 phi(z) (Johnson and Rossell 2010)."""

    family = "moment"

    def _log_weight(self, u: Floats) -> Floats:
        return np.log(u * u) - 0.5 * u * u - LOG_ROOT_TWO_PI

    def _landmarks(self) -> Sequence[Real]:
        return (-10.0, -4.0, -1.4, -0.3, 0.3, 1.4, 4.0, 10.0)  # not 0, where the density would hide a peak

    def _outer_tail(self, z: Floats, upper: Mask) -> Floats:
        return floats(special.gammaincc(1.5, z * z / 2) / 2)

    def _outer_quantile(self, mass: Floats, upper: bool) -> Floats:
        size = np.sqrt(2 * special.gammainccinv(1.5, 2 * np.minimum(mass, 1 - mass)))
        return floats(np.where((mass < 0.5) == upper, size, -size))

    def _draw(self, stream: Stream) -> Floats:
        return floats(np.copysign(np.sqrt(2 * stream.gamma(1.5)[0]), stream.uniform() - 0.5))


@dataclass(frozen=True, kw_only=True)
class StudentT(Distribution):
    df: Real
    family = "student-t"

    def _warp(self, u: Real) -> Real:
        return np.sinh(u)

    def _unwarp(self, z: Real) -> Real:
        return np.arcsinh(z)

    def _log_weight(self, u: Floats) -> Floats:
        square = np.sinh(u) ** 2
        constant = np.log(special.poch(self.df / 2, 0.5) / np.sqrt(np.pi * self.df))
        return floats(constant + 0.5 * np.log1p(square) - (self.df + 1) / 2 * np.log1p(square / self.df))

    def _landmarks(self) -> Sequence[Real]:
        far = 3 + 40 / self.df
        return (-far, -2.0, 0.0, 2.0, far)

    def _outer_tail(self, z: Floats, upper: Mask) -> Floats:
        return floats(special.stdtr(self.df, -np.abs(z)))

    def _outer_quantile(self, mass: Floats, upper: bool) -> Floats:
        return floats(special.stdtrit(self.df, mass) * (-1 if upper else 1))

    def _draw(self, stream: Stream) -> Floats:
        return floats(stream.normal() * np.sqrt(self.df / 2 / stream.gamma(self.df / 2)[0]))

    def _shape_text(self) -> str:
        return f"{super()._shape_text()}, df {self.df:.6g}"


@dataclass(frozen=True, kw_only=True)
class Cauchy(StudentT):
    df: Real = 1.0
    family = "cauchy"

    def _log_weight(self, u: Floats) -> Floats:
        return -np.log(np.pi * np.cosh(u))

    def _outer_tail(self, z: Floats, upper: Mask) -> Floats:
        return np.arctan2(1, np.abs(z)) / np.pi

    def _draw(self, stream: Stream) -> Floats:
        return np.tan(np.pi * (stream.uniform() - 0.5))

    def _shape_text(self) -> str:
        return Distribution._shape_text(self)


@dataclass(frozen=True, kw_only=True)
class Uniform(Distribution):
    """u is measured from the point nearest 0, not from an end, so that a small theta keeps its digits."""

    family = "uniform"
    width_name = "half-width"
    standard_support = (0.0, 1.0)

    def _warp(self, u: Real) -> Real:
        return u + 0.5

    @property
    def _origin(self) -> Real:
        return floats(np.clip(0.0, self.loc, self.loc + self.scale))

    def _to_theta(self, u: Real) -> Real:
        return self._origin + self.scale * u

    def _to_u(self, theta: Real) -> Real:
        first, last = self._landmarks()
        return np.clip((theta - self._origin) / self.scale, first, last)

    def _log_weight(self, u: Floats) -> Floats:
        return np.zeros_like(u)

    def _landmarks(self) -> Sequence[Real]:
        first = (self.loc - self._origin) / self.scale
        return (first, first + 1)

    def _outer_tail(self, z: Floats, upper: Mask) -> Floats:
        return np.minimum(z, 1 - z)

    def _outer_quantile(self, mass: Floats, upper: bool) -> Floats:
        return 1 - mass if upper else mass

    def _draw(self, stream: Stream) -> Floats:
        return stream.uniform()

    def _shape_text(self) -> str:
        return f"{self.loc:.6g} to {self.loc + self.scale:.6g}"


@dataclass(frozen=True, kw_only=True)
class Beta(Distribution):
    """u is logit(z) - log(a / b), which keeps the density's digits when a and b are 1e12."""

    a: Real
    b: Real
    family = "beta"
    width_name = "sd"
    standard_support = (0.0, 1.0)

    def is_symmetric_about(self, theta: Real) -> Flags:
        return super().is_symmetric_about(theta) & (self.a == self.b)

    def _warp(self, u: Real) -> Real:
        return 1 / (1 + self.b / self.a * np.exp(-u))

    def _unwarp(self, z: Real) -> Real:
        return np.log(z * self.b / ((1 - z) * self.a))

    @cached_property
    def _log_peak(self) -> Real:
        a, b = self.a, self.b
        errors = stirling_error(a + b) - stirling_error(a) - stirling_error(b)
        return 0.5 * np.log(a * b / (a + b)) - LOG_ROOT_TWO_PI + errors

    def _log_weight(self, u: Floats) -> Floats:
        least, total = np.minimum(self.a, self.b), self.a + self.b
        u = np.where(self.a <= self.b, u, -u)
        tame = np.minimum(u, 600.0)
        return self._log_peak + least * u - total * (np.log1p(least / total * np.expm1(tame)) + (u - tame))

    def log_density(self, z: Real) -> Floats:
        """The log density of z, which is theta before `loc` and `scale`."""
        return self._log_weight(floats(self._unwarp(z))) - np.log(z * (1 - z))

    def _landmarks(self) -> Sequence[Real]:
        left, right = (
            np.sqrt(1 / s + np.minimum(1 / self.a + 1 / self.b - 1 / s, 1)) for s in (self.a, self.b)
        )
        return (-9 * left - 40 / self.a, -3 * left, 0.0, 3 * right, 9 * right + 40 / self.b)

    def _outer_tail(self, z: Floats, upper: Mask) -> Floats:
        a, b = np.where(upper, self.b, self.a), np.where(upper, self.a, self.b)
        tail = special.betainc(a, b, np.where(upper, 1 - z, z))
        lossy = upper & (z < 1e-3)  # 1 - z drops digits; betaincc keeps them but is slow
        tail[lossy] = special.betaincc(masked(self.a, lossy), masked(self.b, lossy), z[lossy])
        return floats(tail)

    def _outer_quantile(self, mass: Floats, upper: bool) -> Floats:
        if upper:
            return floats(1 - special.betaincinv(self.b, self.a, mass))
        return floats(special.betaincinv(self.a, self.b, mass))

    def _draw(self, stream: Stream) -> Floats:
        if self.a == self.b == 1:
            return stream.uniform()
        first, second = stream.gamma(floats([self.a, self.b]))
        return floats(first / (first + second))

    def _shape_text(self) -> str:
        standard = self.loc == 0 and self.scale == 1
        span = "" if standard else f", from {self.loc:.6g} to {self.loc + self.scale:.6g}"
        return f"{self.a:.6g}, {self.b:.6g}{span}"


@dataclass(frozen=True, kw_only=True)
class Gamma(Distribution):
    """Shape `a`; u is log(z / a)."""

    a: Real
    family = "gamma"
    width_name = "sd"
    standard_support = (0.0, np.inf)
    symmetric_family = False

    def _warp(self, u: Real) -> Real:
        return self.a * np.exp(u)

    def _unwarp(self, z: Real) -> Real:
        return np.log(z / self.a)

    def _log_weight(self, u: Floats) -> Floats:
        peak = 0.5 * np.log(self.a) - LOG_ROOT_TWO_PI - stirling_error(self.a)
        return peak - self.a * (np.expm1(u) - u)

    def log_density(self, z: Real) -> Floats:
        """The log density of z, which is theta before `loc` and `scale`."""
        return self._log_weight(floats(self._unwarp(z))) - np.log(z)

    def _landmarks(self) -> Sequence[Real]:
        sd = 1 / np.sqrt(self.a)
        return (-9 * sd - 40 / self.a, -3 * sd, 0.0, np.log1p(3 * sd), np.log1p(9 * sd + 45 / self.a))

    def _outer_tail(self, z: Floats, upper: Mask) -> Floats:
        tail = np.where(upper, special.gammaincc(self.a, z), special.gammainc(self.a, z))
        # Beyond 4.5 sd below the mean, SciPy 1.17 cuts a series short: 10 times too small at a = 1e10.
        return np.where((self.a > 1e5) & (z < self.a - 4 * np.sqrt(self.a)), np.nan, tail)

    def _outer_quantile(self, mass: Floats, upper: bool) -> Floats:
        if upper:
            return floats(special.gammainccinv(self.a, mass))
        # SciPy's inverse shares that fault. There Wilson and Hilferty's (1931) cube root is nearly normal.
        cube_root = 1 - 1 / (9 * self.a) + special.ndtri(mass) / np.sqrt(9 * self.a)
        is_far = (self.a > 1e6) & (mass < 1e-5)
        return floats(np.where(is_far, self.a * cube_root**3, special.gammaincinv(self.a, mass)))

    def _draw(self, stream: Stream) -> Floats:
        return floats(stream.gamma(self.a)[0])

    def _shape_text(self) -> str:
        start = f", from {self.loc:.6g}" if self.loc else ""
        return f"shape {self.a:.6g}, scale {self.scale:.6g}{start}"
