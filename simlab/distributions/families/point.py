"""The distribution of a theta that is known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from simlab.distributions.base import Distribution, LogFunction
from simlab.numerics.arrays import Flags, Floats, Real, floats

if TYPE_CHECKING:
    from simlab.distributions.reading import Defaults, DistributionKeys
    from simlab.keys.reader import Reader
    from simlab.sampling.stream import Stream


@dataclass(frozen=True, kw_only=True)
class Point(Distribution):
    """All the mass at `loc`."""

    family = "point"
    has_spread = False
    standard_support = (0.0, 0.0)

    @classmethod
    def read(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Self:
        return cls(loc=reader.number(keys.loc))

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
