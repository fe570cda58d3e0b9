"""How a model declares the raw data that it takes. This imports no file reader, so it is quick to load."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from simlab.data.sample import Sample

Summaries = dict[str, float]  # by the name of a key


class Restated(NamedTuple):
    """Data as the keys of another model, with `model` among them, and sentences that explain this."""

    keys: Mapping[str, float | str]
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class DataShape:
    """The raw data that a model can summarise.

    Parameters
    ----------
    samples
        How many samples: 1 or 2.
    in_pairs
        Whether two samples are matched row by row. Otherwise they are independent groups.
    control_first
        Whether theta is the second group against the first. Otherwise it is the first against the second,
        and a table's control is passed second.
    takes_differences
        Whether the one sample may be given as pairs, whose differences are taken.
    paired_test
        For two groups that may be given as pairs: a function of the pairs, the control first, and of the
        user's keys, which restates them for another model.
    values
        Any ``numbers``; ``counts``; or ``binary``, which is 0 or 1.
    least_size
        The fewest usable values in a sample.
    must_vary
        Which samples need values that differ: ``neither``, at least ``one``, or ``each``.
    """

    samples: Literal[1, 2] = 1
    in_pairs: bool = False
    control_first: bool = False
    takes_differences: bool = False
    paired_test: Callable[[Sequence[Sample], Mapping[str, object]], Restated] | None = None
    values: Literal["numbers", "counts", "binary"] = "numbers"
    least_size: int = 1
    must_vary: Literal["neither", "one", "each"] = "neither"

    @property
    def has_groups(self) -> bool:
        """Whether there are two independent samples."""
        return self.samples == 2 and not self.in_pairs


class DataRequest(NamedTuple):
    """All that the readers of raw data know of a model."""

    shape: DataShape
    summarise: Callable[[Sequence[Sample]], Summaries]  # of samples that have that shape
    asker: str  # the model, in the words of an error message
    pairs_refusal: str  # the error for differences of pairs, if the shape takes none
