"""The families with an end: on an interval, or on the positive half-line."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import special

from simlab.distributions.base import MIN_SHAPE, Distribution
from simlab.keys.declaration import POSITIVE
from simlab.numerics.arrays import Flags, Floats, Mask, Real, floats
from simlab.numerics.batch import masked
from simlab.numerics.special import LOG_ROOT_TWO_PI, stirling_error

if TYPE_CHECKING:
    from simlab.distributions.reading import Defaults, DistributionKeys
    from simlab.keys.reader import Reader
    from simlab.sampling.stream import Stream


MAX_EXPONENT = 600.0  # beyond this exp nears overflow, and log(1 + c exp(u)) is linear in u


@dataclass(frozen=True, kw_only=True)
class Uniform(Distribution):
    """Flat from `loc` to `loc + scale`.

    u is measured from the point nearest 0, not from an end, so that a small theta keeps its digits.
    """

    family = "uniform"
    width_name = "half-width"
    standard_support = (0.0, 1.0)

    @classmethod
    def read(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Self:
        low, high = keys.read_limits(reader, *defaults.span)
        return cls(loc=low, scale=high - low)

    @property
    def width(self) -> Real:
        return self.scale / 2

    def widened(self, factor: Real) -> Self:
        return self.replace(loc=self.loc + self.scale * (1 - factor) / 2, scale=self.scale * factor)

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
    """Beta(a, b), stretched from `loc` to `loc + scale`.

    u is logit(z) - log(a / b), which keeps the density's digits when a and b are 1e12.
    """

    a: Real
    b: Real
    family = "beta"
    width_name = "sd"
    standard_support = (0.0, 1.0)

    @classmethod
    def read(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Self:
        low, high = keys.read_limits(reader, *defaults.beta_span)
        return cls(loc=low, scale=high - low, a=reader.number(keys.a, 1.0), b=reader.number(keys.b, 1.0))

    @property
    def width(self) -> Real:
        total = self.a + self.b
        return self.scale * np.sqrt(self.a * self.b / (total + 1)) / total

    def widened(self, factor: Real) -> Self:
        """Both shapes shrink, as far as MIN_SHAPE, so that the mean and the ends stay."""
        shrink = np.minimum(factor**2, np.minimum(self.a, self.b) / MIN_SHAPE)
        return self.replace(a=self.a / shrink, b=self.b / shrink)

    def is_symmetric_about(self, theta: Real) -> Flags:
        return super().is_symmetric_about(theta) & (self.a == self.b)

    def _warp(self, u: Real) -> Real:
        return 1 / (1 + self.b / self.a * np.exp(-u))

    def _unwarp(self, z: Real) -> Real:
        return np.log(z * self.b / ((1 - z) * self.a))

    @cached_property
    def _log_peak(self) -> Real:
        """The log density of u at 0."""
        a, b = self.a, self.b
        errors = stirling_error(a + b) - stirling_error(a) - stirling_error(b)
        return 0.5 * np.log(a * b / (a + b)) - LOG_ROOT_TWO_PI + errors

    def _log_weight(self, u: Floats) -> Floats:
        least, total = np.minimum(self.a, self.b), self.a + self.b
        u = np.where(self.a <= self.b, u, -u)
        tame = np.minimum(u, MAX_EXPONENT)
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
    """The gamma distribution with shape `a` and rate 1 / `scale`; u is log(z / a)."""

    a: Real
    family = "gamma"
    width_name = "sd"
    standard_support = (0.0, np.inf)
    symmetric_family = False

    @classmethod
    def read(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Self:
        if reader.has(keys.b):
            scale = 1 / reader.number(replace(keys.b, domain=POSITIVE))  # here b is a rate, not a shape
        else:
            scale = reader.number(keys.scale)
        return keys.read_truncation(reader, cls(a=reader.number(keys.a), scale=scale))

    @property
    def width(self) -> Real:
        return self.scale * np.sqrt(self.a)

    def widened(self, factor: Real) -> Self:
        """The shape shrinks, as far as MIN_SHAPE, and the scale grows, so that the mean stays."""
        shrink = np.minimum(factor**2, self.a / MIN_SHAPE)
        return self.replace(a=self.a / shrink, scale=self.scale * shrink)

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
