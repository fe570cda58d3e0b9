"""What each column of the summary is. The manifest records it, so that no reader parses a column's name."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import pyarrow as pa

RoleName = Literal[
    "id",  # names the cell, or its stream
    "parameter",  # a key with one value, or whose value follows from other keys
    "swept",  # a key that was given several values
    "solved",  # the key that a calibration solved for, or the same in other units
    "effort",  # how much was drawn or kept
    "failures",  # how many replicates failed
    "observed",  # of the data in hand, where a cell has any
    "search",  # how a calibration's search ended
    "estimate",  # a measure's simulated value
    "error",  # the Monte Carlo standard error of another column
    "exact",  # a measure's exact value
    "other_world",  # a measure of the goal, in a world other than the one assumed
]


@dataclass(frozen=True)
class Role:
    """What one column of the summary is.

    Parameters
    ----------
    role
        The kind of column.
    of
        The column whose error, exact value or value in another world this is.
    key
        The dotted key whose values it holds, if there is one.
    label
        A few words for a plot's axis.
    schools
        For a measure, whose verdicts it depends on. For a key, whose rules read it.
    is_rate
        Whether it is a measure that lies between 0 and 1.
    is_standard
        Whether it is a measure of every design. The others were asked for, or came with a protocol.
    is_familywise
        Whether it is a measure of all the studies that were run, while the rest are of the one reported.
    """

    role: RoleName
    of: str | None = None
    key: str | None = None
    label: str = ""
    schools: tuple[str, ...] = ()
    is_rate: bool = False
    is_standard: bool = False
    is_familywise: bool = False

    @property
    def parent_key(self) -> str | None:
        """The top-level key that its key is, or is nested in."""
        return self.key and self.key.partition(".")[0]


class Field(NamedTuple):
    """A column of the summary, as its writer declares it."""

    type: pa.DataType
    role: Role


Fields = dict[str, Field]  # by name, in the order of the summary


def error_column(name: str) -> str:
    """The name to write a column's standard error under."""
    return f"{name}_mcse"


def exact_column(name: str) -> str:
    """The name to write a measure's exact value under."""
    return f"{name}_exact"


def with_error_field(name: str, role: Role, data_type: pa.DataType | None = None) -> Fields:
    """A column of numbers, followed by that of its standard error."""
    return {
        name: Field(data_type or pa.float64(), role),
        error_column(name): Field(pa.float64(), Role("error", of=name)),
    }
