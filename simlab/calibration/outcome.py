"""What a search can find, and which change of the goal from unmet to met counts as the solution."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from simlab.numerics.arrays import Real

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]

SOLVED = 0
NEVER_MET = 1
ALWAYS_MET = 2
NOT_LASTING = 3  # a size meets the goal, and a larger one loses it for good
NO_MINIMUM = 4  # the measure is least at an end of the range
FLAT_MINIMUM = 5
TOO_NOISY = 6  # the draws cannot place the solution
NO_CROSSING = 7  # the measure jumps past the goal, or stops being defined
LEVELS_OFF = 8  # the goal is the measure's limit, which only rounding reaches

SIZES = ("n", "n2")


class Found(NamedTuple):
    """The end of one cell's search. Where it is not SOLVED, `value` is the best that was found."""

    value: float
    error: float  # the standard error of `value`
    status: int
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


def transition(met: Real, key: str) -> tuple[Real, Real]:
    """From met[point, cell]: the point after which the solution lies, and the status.

    A size must keep the goal met from there on. For any other key, the first change counts.
    """
    changes = met[1:] != met[:-1]
    status = np.where(changes.any(axis=0), SOLVED, np.where(met[0], ALWAYS_MET, NEVER_MET))
    if key not in SIZES:
        return changes.argmax(axis=0), status
    last_change = len(changes) - 1 - changes[::-1].argmax(axis=0)
    return last_change, np.where((status == SOLVED) & ~met[-1], NOT_LASTING, status)


def around_best(slack: Real) -> tuple[Real, Real]:
    """The first and the last of the points that tie for the most slack."""
    best = slack.max(axis=0)
    tied = slack >= best - 1e-11 * np.abs(np.nan_to_num(best, neginf=0.0))
    return tied.argmax(axis=0), len(slack) - 1 - tied[::-1].argmax(axis=0)


def near_misses(slack: Real) -> Real:
    """Which inner points turn back so close to 0 that the slack may cross it beside them."""
    side = np.where(slack[1:-1] >= 0, 1, -1)
    before, after = side * (slack[:-2] - slack[1:-1]), side * (slack[2:] - slack[1:-1])
    return (before > 0) & (after >= 0) & (side * slack[1:-1] < np.maximum(before, after))
