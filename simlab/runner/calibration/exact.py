"""Calibration on exact values, for all the cells together."""

import numpy as np

from simlab.numerics.batch import Index, Real
from simlab.numerics.roots import crossing
from simlab.runner.calibration import outcome
from simlab.runner.calibration.outcome import NO_MINIMUM, SIZES, SOLVED, Solutions
from simlab.runner.calibration.probe import Probe
from simlab.runner.calibration.scale import Scale
from simlab.runner.calibration.teeth import past_the_teeth

SCAN, ZOOM = 25, 9
MOST_TEETH = 20_000


def solve_exactly(probe: Probe, scale: Scale) -> Solutions:
    cells, key = np.arange(len(probe.cells)), probe.goal.solve
    is_discrete = bool(probe.cells.design.world.model.step)
    grid = np.linspace(scale.low, scale.high, SCAN * (3 if is_discrete else 1))
    slack = probe.read(cells, scale.value(grid)).slack
    if probe.goal.minimize:
        first, last = outcome.around_best(slack)
        status = np.where((first == 0) | (last == len(grid) - 1), NO_MINIMUM, SOLVED)
        best = _climb(probe, scale, cells, grid, slack, 8)[0]
        return Solutions(scale.rounded(best, grid.mean(axis=0), 6), np.zeros(cells.size), status)

    _follow_near_misses(probe, scale, grid, slack)
    best = grid[outcome.around_best(slack)[0], cells]
    if (hidden := np.flatnonzero(~(slack >= 0).any(axis=0))).size:  # it may be met between two points
        peak, height = _climb(probe, scale, hidden, grid[:, hidden], slack[:, hidden], 5)
        nearest = np.clip(np.abs(grid[:, hidden] - peak).argmin(axis=0), 1, len(grid) - 2)
        best[hidden], inner = peak, (height >= 0)
        grid[nearest[inner], hidden[inner]], slack[nearest[inner], hidden[inner]] = peak[inner], height[inner]
    before, status = outcome.transition(slack >= 0, key)
    values = scale.value(np.where(status == outcome.ALWAYS_MET, grid[0], best))
    if (found := np.flatnonzero(status == SOLVED)).size:
        low, high, rising = (
            grid[before, cells][found],
            grid[before + 1, cells][found],
            (slack[before, cells] < 0)[found],
        )
        narrow = _zoom if is_discrete and not scale.is_whole else _root
        values[found] = narrow(probe, scale, found, low, high, rising)
    if is_discrete and key in SIZES:
        for cell in np.flatnonzero((status == SOLVED) | (status == outcome.ALWAYS_MET)).tolist():
            lasting = _lasting_size(probe, cell, values[cell], scale.value(scale.high[cell]))
            if np.isnan(lasting):
                status[cell] = outcome.NOT_LASTING
            elif lasting > values[cell]:
                status[cell], values[cell] = SOLVED, lasting
    return Solutions(values, np.zeros(cells.size), status)


def _follow_near_misses(probe: Probe, scale: Scale, grid: Real, slack: Real) -> None:
    """Where the goal may be missed (or met) between two points, move a point to the turn."""
    before, cells = np.nonzero(outcome.near_misses(slack) & (slack >= 0).any(axis=0))
    if cells.size:
        around, sign = (before + np.arange(3)[:, None], cells), np.where(slack[before + 1, cells] < 0, 1, -1)
        turn, height = _climb(probe, scale, cells, grid[around], sign * slack[around], 5, sign)
        grid[before + 1, cells], slack[before + 1, cells] = turn, sign * height


def _climb(
    probe: Probe, scale: Scale, cells: Index, grid: Real, slack: Real, rounds: int, sign: Real = 1
) -> tuple[Real, Real]:
    """Where the slack times `sign` is greatest (the middle, if it is flat there), and how great."""
    columns = np.arange(cells.size)
    for _ in range(rounds):
        first, last = outcome.around_best(slack)
        ends = grid[np.maximum(first - 1, 0), columns], grid[np.minimum(last + 1, len(grid) - 1), columns]
        grid = np.linspace(*ends, ZOOM)
        slack = sign * probe.read(cells, scale.value(grid)).slack
    first, last = outcome.around_best(slack)
    middle = (first + last) // 2
    return grid[middle, columns], slack[middle, columns]


def _root(probe: Probe, scale: Scale, cells: Index, low: Real, high: Real, rising: Real) -> Real:
    sign = np.where(rising, 1.0, -1.0)  # so that the goal is met above the root
    unmet, met = np.where(rising, low, high), np.where(rising, high, low)
    if scale.is_whole:
        ends = sign * scale.value(unmet), sign * scale.value(met)
        root = crossing(
            lambda i, n: probe.read(cells[i], sign[i] * n).slack, ends[0], ends[1] - ends[0], *ends, 1.0
        )
        return sign * np.clip(root, *ends)
    ends = sign * unmet, sign * met
    root = crossing(
        lambda i, u: probe.read(cells[i], scale.value(sign[i] * u)).slack,
        ends[0],
        ends[1] - ends[0],
        *ends,
        0.0,
        1e-11,
    )
    return scale.rounded(sign * np.clip(root, *ends), met, 9)


def _zoom(probe: Probe, scale: Scale, cells: Index, low: Real, high: Real, rising: Real) -> Real:
    """A discrete test moves in steps, not always one way, so each bracket is scanned from its lax end."""
    columns, inside = np.arange(cells.size), np.where(rising, high, low)
    for _ in range(6):
        grid = np.linspace(low, high, 2 * ZOOM - 1)
        before = outcome.transition(probe.read(cells, scale.value(grid)).slack >= 0, probe.goal.solve)[0]
        low, high = grid[before, columns], grid[before + 1, columns]
    return scale.rounded(np.where(rising, high, low), inside + np.where(rising, 1e-3, -1e-3), 6)


def _lasting_size(probe: Probe, cell: int, n: float, most: float) -> float:
    model = probe.cells.design.world.model.take(cell)
    return past_the_teeth(model, n, most, lambda sizes: probe.read(cell, sizes).slack < 0, MOST_TEETH)
