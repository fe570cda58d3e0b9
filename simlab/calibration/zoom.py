"""Ever finer grids of exact values, for what has no slope to follow: peaks, steps and saw teeth."""

import numpy as np

from simlab.calibration import outcome
from simlab.calibration.probe import Probe
from simlab.calibration.scale import Scale
from simlab.numerics.arrays import Floats, Integers, Real

PEAK_POINTS = 9
# The points in a round, and the rounds. Both narrow a step alike; with looks, each point costs more.
STEP_ZOOM, STEP_ZOOM_WITH_LOOKS = (17, 6), (5, 12)


def climb(
    probe: Probe,
    scale: Scale,
    cells: Integers,
    grid: Floats,
    slack: Floats,
    rounds: int,
    sign: Real = 1,
) -> tuple[Floats, Floats]:
    """Where the slack times `sign` is greatest (the middle, if it is flat there), and how great.

    `grid` and `slack` are [point, cell], with `sign` already applied. A round narrows the grid fourfold.
    """
    columns = np.arange(cells.size)
    for _ in range(rounds):
        first, last = outcome.around_best(slack)
        start = grid[np.maximum(first - 1, 0), columns]
        end = grid[np.minimum(last + 1, len(grid) - 1), columns]
        grid = np.linspace(start, end, PEAK_POINTS)
        slack = sign * probe.read(cells, scale.value(grid)).slack
    first, last = outcome.around_best(slack)
    middle = (first + last) // 2
    middle = np.where(slack[middle, columns] < slack[first, columns], first, middle)  # two peaks may tie
    return grid[middle, columns], slack[middle, columns]


def follow_near_misses(
    probe: Probe, scale: Scale, cells: Integers, grid: Floats, slack: Floats, rounds: int
) -> None:
    """Where the goal may be missed (or met) between two points, move a point to the turn, in place."""
    before, columns = np.nonzero(outcome.near_misses(slack) & (slack >= 0).any(axis=0))
    if not columns.size:
        return
    around = before + np.arange(3)[:, None], columns
    sign = np.where(slack[before + 1, columns] < 0, 1.0, -1.0)
    turn, height = climb(probe, scale, cells[columns], grid[around], sign * slack[around], rounds, sign)
    grid[before + 1, columns] = turn
    slack[before + 1, columns] = sign * height


def narrow_step(
    probe: Probe, scale: Scale, cells: Integers, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """A far narrower bracket of the change that counts, for a measure that does not move one way."""
    columns = np.arange(cells.size)
    points, rounds = STEP_ZOOM_WITH_LOOKS if probe.has_looks else STEP_ZOOM
    at_low, at_high = probe.read(cells, scale.value(np.array([low, high]))).slack >= 0
    for _ in range(rounds):
        grid = np.linspace(low, high, points)
        met = np.vstack([at_low, probe.read(cells, scale.value(grid[1:-1])).slack >= 0, at_high])
        before, _ = outcome.transition(met, probe.is_size)
        low, high = grid[before, columns], grid[before + 1, columns]
        at_low, at_high = met[before, columns], met[before + 1, columns]
    return low, high
