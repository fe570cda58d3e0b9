"""A key is declared once. Its checks, errors, option, documentation and part in a cell's id follow."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, Self

LARGEST = 1e50
MAX_N = 1e12

Role = Literal["world", "analyst", "effort"]
Kind = Literal["size", "level", "theta", "other"]


@dataclass(frozen=True)
class Domain:
    """The numbers that a key may take.

    Parameters
    ----------
    low, high
        The ends, both included.
    text
        The same in words, to follow "must be".
    whole
        Whether only whole numbers are allowed. The values of a range are then rounded.
    """

    low: float
    high: float
    text: str
    whole: bool = False


@dataclass(frozen=True, eq=False)  # its options may be a registry, which grows
class Choices:
    """The words that a key may take.

    Parameters
    ----------
    options
        The words, in lower case. None allows any text, which is then kept as it was typed.
    """

    options: Collection[str] | None


@dataclass(frozen=True, eq=False)
class NumberArray(Choices):
    """A row or a table of numbers that is one value, and so is not swept. `Reader.array` reads it."""

    options: None = None


@dataclass(frozen=True)
class PlainList:
    """A list that is one value, and so is not swept."""


def whole(low: float, high: float) -> Domain:
    """The whole numbers from `low` to `high`."""
    return Domain(low, high, f"a whole number from {low:g} to {high:g}".replace("e+", "e"), True)


REAL = Domain(-LARGEST, LARGEST, "a finite number")
POSITIVE = Domain(1 / LARGEST, LARGEST, "a positive number")
PROBABILITY = Domain(0, 1, "a probability from 0 to 1")
FRACTION = Domain(1e-300, 1 - 1e-15, "between 0 and 1, ends excluded")
CORRELATION = Domain(-1 + 1e-15, 1 - 1e-15, "between -1 and 1, ends excluded")


@dataclass(frozen=True)
class Key:
    """One key of an experiment.

    Parameters
    ----------
    name
        As it is typed. A nested key has a dot, as in ``prior.scale``.
    domain
        The values that it may take.
    default
        Its value when it is left out. None makes it required, unless the reading code works one out.
    help
        What it means, for the reference and for ``--help``.
    role
        A ``world`` key changes the data that are drawn, so it names the stream and the cell. An
        ``analyst`` key changes how they are judged, and names the cell. An ``effort`` key names neither.
        By default a model's keys are the world's, and all others are the analyst's.
    kind
        A ``size`` counts observations. A ``level`` is stricter as it falls. A ``theta`` is in the
        units of theta. This decides what a percentage means, and how calibration searches.
    default_text
        For the reference, a default that depends on other keys.
    hint
        What to give, for the error when it is missing.
    splits_batches
        Whether its values choose between different code, as words do.
    solvable
        Whether `calibrate` may solve for it, if it is a number that names the cell.
    simulation_only
        Whether it only describes simulated studies, so that `evidence` does not offer it.
    out_of
        For a count in the data: the key of the trials among which it is counted.
    in_data_units
        Whether it summarises data in their own units, as a mean does.
    """

    name: str
    domain: Domain | Choices | PlainList
    default: float | str | None = None
    help: str = ""
    _: KW_ONLY
    role: Role | None = None
    kind: Kind = "other"
    default_text: str = ""
    hint: str = ""
    splits_batches: bool = False
    solvable: bool = True
    simulation_only: bool = False
    out_of: str = ""
    in_data_units: bool = False

    @property
    def parent(self) -> str:
        """The top-level key that this one is, or is nested in."""
        return self.name.partition(".")[0]

    @property
    def column(self) -> str:
        """Its name in tables, and as a keyword in Python."""
        return self.name.replace(".", "_")

    @property
    def is_whole(self) -> bool:
        return isinstance(self.domain, Domain) and self.domain.whole

    @property
    def is_array(self) -> bool:
        """Whether a list is its one value, and not a value for each of many studies."""
        return isinstance(self.domain, NumberArray)

    def under(self, parent: str) -> Self:
        """The same key nested in another. An empty parent leaves it at the top."""
        return replace(self, name=f"{parent}.{self.name}") if parent else self
