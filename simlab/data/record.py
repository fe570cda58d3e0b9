"""The record of what was read from raw data."""

from collections.abc import Mapping
from typing import NamedTuple

from simlab.numerics.arrays import Floats
from simlab.observations import Observations

SummaryKeys = Mapping[str, float | str | Floats]
UNEQUAL_GROUPS = (
    "The groups differ in size, and `n` is their mean. The p-value is exact. The Bayes factor is that of "
    "equal groups with the same F and total; for unequal groups, BayesFactor's and JASP's default differs."
)


class ColumnRead(NamedTuple):
    """A column of a table. Its `role` is a word such as values, groups or frequencies; None if unused."""

    source: str
    name: str
    role: str | None


class SampleRead(NamedTuple):
    """A sample as it was used. `sd` is None for a single value, and `missing` counts those left out."""

    label: str
    n: int
    mean: float
    sd: float | None
    minimum: float
    maximum: float
    unit: str
    missing: int


class DataRead(NamedTuple):
    """What `simlab.evidence` read: the columns, the samples, and the label of any control."""

    columns: list[ColumnRead]
    samples: list[SampleRead]
    control: str | None
    paired: bool

    def to_dict(self) -> dict[str, object]:
        """The same in plain dictionaries and lists."""
        return self._asdict() | {
            "columns": [column._asdict() for column in self.columns],
            "samples": [sample._asdict() for sample in self.samples],
        }


class Summary(NamedTuple):
    """The keys that stand for the data, the record of what was read, and that record in words.

    A model that no keys would do for keeps the `observations` too.
    """

    keys: SummaryKeys
    read: DataRead
    notes: list[str]
    observations: Observations | None = None
