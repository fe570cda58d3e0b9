"""The errors of the z and t models, as assumed or as they really are. All have mean 0 and sd 1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simlab.keys.declaration import CORRELATION, PROBABILITY, Choices, Domain, Key
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Real
from simlab.numerics.batch import Batch

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

FAMILIES = ("ar1", "student-t", "lognormal", "contaminated")
MAX_OBSERVATIONS = 1e6

FAMILY = Key(
    "noise.family",
    Choices(FAMILIES),
    help="errors that are not independent and normal; all have mean 0 and sd 1",
    role="world",
)
SHARE = Key("noise.share", PROBABILITY, 1.0, "the fraction of studies that have them", role="world")
RHO = Key("noise.rho", CORRELATION, help="for `ar1`: the correlation of neighbours", role="world")
DF = Key(
    "noise.df",
    Domain(2 + 1e-9, 1e12, "above 2, so that the variance is finite"),
    help="for `student-t`: the degrees of freedom",
    role="world",
)
LOG_SD = Key(
    "noise.scale", Domain(1e-3, 3, "from 0.001 to 3"), 1.0, "for `lognormal`: the sd of the log", role="world"
)
WIDENING = Key(
    "noise.scale",
    Domain(1e-3, 1e3, "from 0.001 to 1000"),
    3.0,
    "for `contaminated`: how many times as wide some errors are",
    role="world",
)
FRACTION = Key(
    "noise.fraction",
    PROBABILITY,
    0.1,
    "for `contaminated`: the fraction of errors that are so wide",
    role="world",
)
NOISE_KEYS = (FAMILY, SHARE, RHO, DF, LOG_SD, WIDENING, FRACTION)


def normal_squares(stream: Stream, steps: Real) -> Real:
    """The sums of squares of `steps[group, look]` normal errors about their means, pooled over the groups."""
    squares = stream.gamma(np.maximum(steps - 1, 0).sum(axis=0) / 2)
    squares *= 2
    return squares


@dataclass(frozen=True)
class Noise(Batch):
    family: str
    share: Real
    rho: Real = 0.0
    df: Real = 0.0
    scale: Real = 0.0
    fraction: Real = 0.0

    @classmethod
    def read(cls, reader: Reader) -> Noise:
        family = reader.word(FAMILY)
        noise = cls(family, reader.number(SHARE))
        if family == "ar1":
            return noise.replace(rho=reader.number(RHO))
        if family == "student-t":
            return noise.replace(df=reader.number(DF))
        if family == "lognormal":
            return noise.replace(scale=reader.number(LOG_SD))
        return noise.replace(scale=reader.number(WIDENING), fraction=reader.number(FRACTION))

    @property
    def nanoseconds(self) -> float:
        """Roughly what one error costs."""
        return 1 if self.family == "ar1" else 3

    def _shocks(self, stream: Stream, rows: int) -> Real:
        z = stream.normals(rows)
        if self.family == "student-t":
            z *= np.sqrt((self.df / 2 - 1) / stream.gamma(np.full(rows, self.df / 2)))
        elif self.family == "lognormal":
            z = (np.exp(self.scale * z - self.scale**2 / 2) - 1) / np.sqrt(np.expm1(self.scale**2))
        elif self.family == "contaminated":
            unit = 1 / np.sqrt(1 + self.fraction * (self.scale**2 - 1))
            z *= (stream.uniforms(rows) < self.fraction) * (unit * (self.scale - 1)) + unit
        return z

    def start(self, stream: Stream, memory: Real) -> None:
        """Row 0 says whether the study is affected; the others hold each group's last error."""
        memory[0] = stream.uniform() < self.share
        memory[1:] = stream.normals(len(memory) - 1)

    def batches(self, stream: Stream, steps: Real, memory: Real) -> tuple[Real, Real]:
        """For `steps[group, look]` errors: their standardised means, and their pooled sums of squares."""
        z = np.zeros((*steps.shape, stream.size))
        within = np.zeros(z.shape[1:])
        for (group, look), step in np.ndenumerate(steps):
            total = z[group, look]
            rows = int(np.clip(2 * np.ceil(np.sqrt(step)), 16, 1024))  # drawn at a time
            for done in range(0, int(step), rows):
                shocks = self._shocks(stream, min(rows, int(step) - done))
                stream.add_errors(shocks, float(self.rho), memory[1 + group], total, within[look])
            total /= np.sqrt(max(step, 1))
            within[look] -= total * total
        if self.share == 1:
            return z, within
        affected, sound = memory[0] > 0, stream.normals(steps.size).reshape(z.shape)
        return np.where(affected, z, sound), np.where(affected, within, normal_squares(stream, steps))
