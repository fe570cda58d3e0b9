"""The errors of the z and t models, as assumed or as they really are. All have mean 0 and sd 1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from simlab.distributions.metric_file import FILE_KEYS, Metric, read_metric
from simlab.keys.declaration import CORRELATION, PROBABILITY, Choices, Domain, Key
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.batch import Batch

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

MIN_ROWS, MAX_ROWS = 16, 1024  # of errors that are drawn at a time
POOLING_NANOSECONDS = 20  # of a resampled batch with those before it
AFFECTED, LAST_ERRORS = 0, slice(1, None)  # rows of a study's memory; each group has a last error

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


def normal_squares(stream: Stream, steps: Floats) -> Floats:
    """The sums of squares of `steps[group, look]` normal errors about their means, pooled over the groups."""
    squares = stream.gamma(np.maximum(steps - 1, 0).sum(axis=0) / 2)
    squares *= 2
    return squares


@dataclass(frozen=True)
class Noise(Batch):
    """Errors that are not independent and normal. A new family is a subclass and an entry in `FAMILIES`.

    Attributes
    ----------
    share
        The fraction of studies that have such errors. The others have independent normal ones.
    family
        The word for it in `noise.family`.
    keys
        Its own keys, in the order of its own fields.
    nanoseconds
        Roughly what one error costs.
    max_size
        The largest group that it can draw.
    has_ties
        Whether errors can be equal, so that a sample may have no variance.
    takes_lifts
        Whether the errors come from values with a mean of their own, which an effect can multiply.
    """

    share: Real

    family: ClassVar[str]
    keys: ClassVar[tuple[Key, ...]]
    nanoseconds: ClassVar[float] = 3
    max_size: ClassVar[float] = 1e6
    has_ties: ClassVar[bool] = False
    takes_lifts: ClassVar[bool] = False

    @staticmethod
    def read(reader: Reader) -> Noise:
        """The noise that the keys under `noise` describe."""
        return FAMILIES[reader.word(FAMILY)].read_own(reader)

    @classmethod
    def read_own(cls, reader: Reader) -> Self:
        """The same, once the family is known."""
        return cls(reader.number(SHARE), *(reader.number(key) for key in cls.keys))

    def lifted(self) -> Self:
        """The same noise in a world whose effects multiply the values. `takes_lifts` requires this."""
        raise NotImplementedError

    @property
    def lifted_mean(self) -> float | None:
        """The values' mean over their sd, if effects multiply them; None if effects shift them."""
        return None

    def cost(self, size: Real, looks: Real) -> Real:
        """Roughly the nanoseconds that a group of this size takes, drawn in so many steps."""
        return self.nanoseconds * size

    def fingerprint(self) -> str:
        """A name for whatever it has read from outside the experiment."""
        return ""

    def describe(self, in_keys: str) -> list[str]:
        """Sentences on the errors, given its keys and their values as text."""
        return [f"The errors are really {in_keys}."]

    def _shocks(self, stream: Stream, rows: int) -> Floats:
        """Rows of independent variates with mean 0 and sd 1, from which the errors are built."""
        raise NotImplementedError

    def _add_errors(self, stream: Stream, rows: int, last: Floats, total: Floats, squares: Floats) -> None:
        """Draw so many more errors for each study, and update its last error, their total and squares."""
        stream.add_errors(self._shocks(stream, rows), 0.0, last, total, squares)

    def start(self, stream: Stream, memory: Floats) -> None:
        """Fill in `memory[row, study]` for new studies: whether each is affected, and its last errors."""
        memory[AFFECTED] = stream.uniform() < self.share
        memory[LAST_ERRORS] = stream.normals(len(memory[LAST_ERRORS]))

    def batches(self, stream: Stream, steps: Floats, memory: Floats) -> tuple[Floats, Floats]:
        """Draw `steps[group, look]` more errors for each study, and update its `memory`.

        Returns their standardised means, [group, look, study], and their sums of squares about
        those means, pooled over the groups, [look, study].
        """
        z, within = self._own_batches(stream, steps, memory)
        if self.share == 1:
            return z, within
        affected = memory[AFFECTED] > 0
        sound_z = stream.normals(steps.size).reshape(z.shape)
        return np.where(affected, z, sound_z), np.where(affected, within, normal_squares(stream, steps))

    def _own_batches(self, stream: Stream, steps: Floats, memory: Floats) -> tuple[Floats, Floats]:
        """`batches`, if every study is affected."""
        z = np.zeros((*steps.shape, stream.size))
        within = np.zeros(z.shape[1:])
        last_errors = memory[LAST_ERRORS]
        for (group, look), step in np.ndenumerate(steps):
            total = z[group, look]
            rows = int(np.clip(2 * np.ceil(np.sqrt(step)), MIN_ROWS, MAX_ROWS))
            for done in range(0, int(step), rows):
                self._add_errors(stream, min(rows, int(step) - done), last_errors[group], total, within[look])
            total /= np.sqrt(max(float(step), 1))
            within[look] -= total * total
        return z, within


@dataclass(frozen=True)
class Autoregressive(Noise):
    """Normal errors, each correlated by `rho` with the one before."""

    rho: Real

    family = "ar1"
    keys = (RHO,)
    nanoseconds = 1

    def _add_errors(self, stream: Stream, rows: int, last: Floats, total: Floats, squares: Floats) -> None:
        stream.add_normal_errors(stream.next_seed(), stream.ids, rows, float(self.rho), last, total, squares)


@dataclass(frozen=True)
class HeavyTailed(Noise):
    """Student's t with `df` degrees of freedom, over its sd."""

    df: Real

    family = "student-t"
    keys = (DF,)

    def _shocks(self, stream: Stream, rows: int) -> Floats:
        z = stream.normals(rows)
        z *= np.sqrt((self.df / 2 - 1) / stream.gamma(np.full(rows, self.df / 2)))
        return z


@dataclass(frozen=True)
class Lognormal(Noise):
    """exp(`log_sd` z) for normal z, less its mean and over its sd."""

    log_sd: Real

    family = "lognormal"
    keys = (LOG_SD,)

    def _shocks(self, stream: Stream, rows: int) -> Floats:
        variance = self.log_sd**2
        z = stream.normals(rows)
        return floats((np.exp(self.log_sd * z - variance / 2) - 1) / np.sqrt(np.expm1(variance)))


@dataclass(frozen=True)
class Contaminated(Noise):
    """Normal errors, of which a `fraction` are `widening` times as wide as the others."""

    widening: Real
    fraction: Real

    family = "contaminated"
    keys = (WIDENING, FRACTION)

    def _shocks(self, stream: Stream, rows: int) -> Floats:
        narrow_sd = 1 / np.sqrt(1 + self.fraction * (self.widening**2 - 1))
        z = stream.normals(rows)
        is_wide = stream.uniforms(rows) < self.fraction
        z *= is_wide * (narrow_sd * (self.widening - 1)) + narrow_sd
        return z


@dataclass(frozen=True)
class Resampled(Noise):
    """Draws with replacement from a user's own values, less their mean and over their sd."""

    metric: Metric
    is_lifted: bool = False

    family = "resample"
    keys = FILE_KEYS
    max_size = 1e9
    has_ties = True
    takes_lifts = True

    @classmethod
    def read_own(cls, reader: Reader) -> Self:
        return cls(reader.number(SHARE), read_metric(reader))

    def lifted(self) -> Self:
        return self.replace(is_lifted=True)

    @property
    def lifted_mean(self) -> float | None:
        population = self.metric.population
        return population.mean / population.sd if self.is_lifted else None

    def cost(self, size: Real, looks: Real) -> Real:
        """The steps are rounded to powers of 2, so that a large grid has few of them to work out."""
        octaves, places = np.unique(np.round(np.log2(size / looks)), return_inverse=True)
        costs = np.array([self.metric.population.nanoseconds(2.0**octave) for octave in octaves])
        return floats(looks * (POOLING_NANOSECONDS + costs[places].reshape(np.shape(size / looks))))

    def fingerprint(self) -> str:
        return " ".join([self.metric.digest, *self.metric.notes])

    def describe(self, in_keys: str) -> list[str]:
        return [
            *super().describe(in_keys),
            *self.metric.notes,
            f"An effect {'multiplies' if self.is_lifted else 'shifts'} the first group's values.",
            "A t test of data with no variance is judged as t = 0.",
        ]

    def _own_batches(self, stream: Stream, steps: Floats, memory: Floats) -> tuple[Floats, Floats]:
        z, squares = self.metric.population.sums(stream, steps)
        z /= np.sqrt(np.maximum(steps, 1))[..., None]
        squares -= z * z
        return z, squares.sum(axis=0)


FAMILIES: dict[str, type[Noise]] = {
    kind.family: kind for kind in (Autoregressive, HeavyTailed, Lognormal, Contaminated, Resampled)
}
FAMILY = Key(
    "noise.family",
    Choices(tuple(FAMILIES)),
    help="errors that are not independent and normal; all have mean 0 and sd 1",
    role="world",
)
NOISE_KEYS = (FAMILY, SHARE, *(key for kind in FAMILIES.values() for key in kind.keys))
