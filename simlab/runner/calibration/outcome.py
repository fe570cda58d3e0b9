"""What a search can find, and which change of the goal from unmet to met counts as the solution."""

from dataclasses import dataclass

import numpy as np

from simlab.numerics.batch import Real

SOLVED, NEVER_MET, ALWAYS_MET, NOT_LASTING, NO_MINIMUM, UNSURE = range(6)
SIZES = ("n", "n2")


@dataclass
class Solutions:
    """For each cell. Where it is not SOLVED, `value` is the best that was found."""

    value: Real
    error: Real
    status: Real
    replicates: Real = 0  # on which the search was based


def transition(met: Real, key: str) -> tuple[Real, Real]:
    """From met[point, cell]: the point after which the solution lies, and the status.

    A size must keep the goal met from there on. For any other key, the first change counts.
    """
    changes = met[1:] != met[:-1]
    status = np.where(changes.any(axis=0), SOLVED, np.where(met[0], ALWAYS_MET, NEVER_MET))
    if key not in SIZES:
        return changes.argmax(axis=0), status
    return len(changes) - 1 - changes[::-1].argmax(axis=0), np.where(
        (status == SOLVED) & ~met[-1], NOT_LASTING, status
    )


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
