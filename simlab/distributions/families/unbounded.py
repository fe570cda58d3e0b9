"""The families on the whole line, each symmetric about `loc`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.numerics.arrays import Floats, Mask, Real, floats
from simlab.numerics.special import LOG_ROOT_TWO_PI
from simlab.numerics.t_tails import upper_quantile

if TYPE_CHECKING:
    from simlab.distributions.reading import Defaults, DistributionKeys
    from simlab.keys.reader import Reader
    from simlab.sampling.stream import Stream


@dataclass(frozen=True, kw_only=True)
class LocationScale(Distribution):
    """A family with no key for its shape."""

    @classmethod
    def read(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Self:
        loc, scale = keys.read_loc_and_scale(reader, defaults)
        return keys.read_truncation(reader, cls(loc=loc, scale=scale))


@dataclass(frozen=True, kw_only=True)
class Normal(LocationScale):
    """The normal distribution, with mean `loc` and sd `scale`."""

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
class Moment(LocationScale):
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
    """Student's t with `df` degrees of freedom; u is arcsinh z, which makes the tails light."""

    df: Real
    family = "student-t"

    @classmethod
    def read(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Self:
        loc, scale = keys.read_loc_and_scale(reader, defaults)
        return keys.read_truncation(reader, cls(loc=loc, scale=scale, df=reader.number(keys.df)))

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
        return upper_quantile(mass, self.df) * (1 if upper else -1)

    def _draw(self, stream: Stream) -> Floats:
        return floats(stream.normal() * np.sqrt(self.df / 2 / stream.gamma(self.df / 2)[0]))

    def _shape_text(self) -> str:
        return f"{super()._shape_text()}, df {self.df:.6g}"

    def tail_index(self, upper: bool) -> Real:
        return np.where(np.isinf(self.high if upper else self.low), self.df, np.inf)


@dataclass(frozen=True, kw_only=True)
class Cauchy(LocationScale, StudentT):
    """Student's t with one degree of freedom."""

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
