"""What a search can find, and which change of the goal from unmet to met counts as the solution."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from simlab.numerics.arrays import Floats, Integers, Mask

BEST_TIE = 1e-11  # slacks this close, relatively, are equally good


class Status(IntEnum):
    """How a search ended. An array holds these as integers."""

    SOLVED = 0
    NEVER_MET = 1
    ALWAYS_MET = 2
    NOT_LASTING = 3  # a size meets the goal, and a larger one loses it for good
    NO_MINIMUM = 4  # the measure is least at an end of the range
    FLAT_MINIMUM = 5
    TOO_NOISY = 6  # the draws cannot place the solution
    NO_CROSSING = 7  # the measure jumps past the goal, or stops being defined
    LEVELS_OFF = 8  # the goal is the measure's limit, which only rounding reaches
    UNSETTLED = 9  # a threshold and a size, solved in turn on draws, keep moving each other


class Found(NamedTuple):
    """The end of one cell's search. Where it is not SOLVED, `value` is the best that was found."""

    value: float
    error: float  # the standard error of `value`
    status: Status
    flat_from: float = np.nan  # the ends of a FLAT_MINIMUM
    flat_to: float = np.nan


@dataclass
class Solutions:
    """The fields of `Found`, with one element for each cell."""

    value: Floats
    error: Floats
    status: Integers
    flat_from: Floats
    flat_to: Floats
    replicates: Floats  # on which the search was based

    @classmethod
    def exact(cls, value: Floats, status: Integers) -> Self:
        """Solutions that rest on no draws, and so have no error."""
        size = value.size
        return cls(
            value, np.zeros(size), status, np.full(size, np.nan), np.full(size, np.nan), np.zeros(size)
        )

    @classmethod
    def unsearched(cls, size: int) -> Self:
        """Room for the solutions of so many cells."""
        return cls.exact(np.full(size, np.nan), np.full(size, Status.NEVER_MET))

    def put(self, cells: Integers, found: Self) -> None:
        """Take the solutions of some of the cells from a search of those alone."""
        for name, values in vars(self).items():
            values[cells] = getattr(found, name)


def transition(met: Mask, is_size: bool) -> tuple[Integers, Integers]:
    """For each cell, the point of a grid after which the solution lies, and the status.

    Parameters
    ----------
    met
        [point, cell]: whether the goal is met.
    is_size
        A size must keep the goal met from there on. For any other key, the first change counts.
    """
    changes = met[1:] != met[:-1]
    without_change = np.where(met[0], Status.ALWAYS_MET, Status.NEVER_MET)
    status = np.where(changes.any(axis=0), Status.SOLVED, without_change)
    if not is_size:
        return changes.argmax(axis=0), status
    last_change = len(changes) - 1 - changes[::-1].argmax(axis=0)
    return last_change, np.where((status == Status.SOLVED) & ~met[-1], Status.NOT_LASTING, status)


def around_best(slack: Floats) -> tuple[Integers, Integers]:
    """The first and the last of the points (the first axis) that tie for the most slack."""
    best = slack.max(axis=0)
    tied = slack >= best - BEST_TIE * np.abs(np.nan_to_num(best, neginf=0.0))
    return tied.argmax(axis=0), len(slack) - 1 - tied[::-1].argmax(axis=0)


def near_misses(slack: Floats) -> Mask:
    """Which inner points turn back so close to 0 that the slack may cross it beside them."""
    side = np.where(slack[1:-1] >= 0, 1, -1)
    before, after = side * (slack[:-2] - slack[1:-1]), side * (slack[2:] - slack[1:-1])
    is_turn: Mask = (before > 0) & (after >= 0)
    is_near: Mask = side * slack[1:-1] < np.maximum(before, after)
    return is_turn & is_near
