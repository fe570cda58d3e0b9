"""Where a measure is least, from exact values, for all the cells together."""

import numpy as np

from simlab.calibration import outcome
from simlab.calibration.checks import check_exact_minimum, flat_range
from simlab.calibration.exact import scan
from simlab.calibration.outcome import Solutions, Status
from simlab.calibration.probe import TIE, Probe
from simlab.calibration.scale import Scale
from simlab.calibration.zoom import climb
from simlab.numerics.arrays import Floats, Integers

ROUNDS = 8
DIGITS = 6
SAW_POINTS = 401
SAW_REACHES = (1.0, 0.1, 0.01)  # in the search's coordinate, on each side


def find_exact_minimum(probe: Probe, scale: Scale) -> Solutions:
    """Solve every cell of a batch for the least value of a measure that is known exactly."""
    cells = np.arange(len(probe.cells))
    u = _lowest_valley(probe, scale, *scan(probe, scale))
    if probe.is_discrete:
        u = _lowest_tooth(probe, scale, cells, u)
    value = scale.value(u)
    if not probe.is_discrete:  # rounding could step off a tooth
        value = scale.rounded(u, (scale.low + scale.high) / 2, DIGITS)
    found = Solutions.exact(value, check_exact_minimum(probe, scale, cells, u))
    if (flat := np.flatnonzero(found.status == Status.FLAT_MINIMUM)).size:
        found.flat_from[flat], found.flat_to[flat] = flat_range(probe, scale, flat, u[flat])
    return found


def _lowest_valley(probe: Probe, scale: Scale, grid: Floats, slack: Floats) -> Floats:
    """The coordinate of the least value. Every dip is followed, as a narrow one may be the deepest."""
    cells = np.arange(grid.shape[1])
    u, height = climb(probe, scale, cells, grid, slack, ROUNDS)
    inner = slack[1:-1]
    is_dip = inner - TIE * np.abs(inner) > np.maximum(slack[:-2], slack[2:])
    before, owners = np.nonzero(is_dip & (inner < slack.max(axis=0)))
    if owners.size:
        around = before + np.arange(3)[:, None], owners
        dips = climb(probe, scale, owners, grid[around], slack[around], ROUNDS)
        for cell, place, its_height in zip(owners, *dips, strict=True):
            if its_height > height[cell]:
                u[cell], height[cell] = place, its_height
    return u


def _lowest_tooth(probe: Probe, scale: Scale, cells: Integers, u: Floats) -> Floats:
    """Look near u for a lower value on dense grids, as a discrete test has a local minimum on every tooth."""
    for reach in SAW_REACHES:
        grid = np.clip(np.linspace(u - reach, u + reach, SAW_POINTS), scale.low, scale.high)
        slack = probe.read(cells, scale.value(grid)).slack
        best, _ = outcome.around_best(slack)
        is_lower = slack[best, cells] > slack[SAW_POINTS // 2]
        u = np.where(is_lower, grid[best, cells], u)
    # From the best point of the finest grid, go on to the tip of its tooth.
    spacing = 2 * SAW_REACHES[-1] / (SAW_POINTS - 1)
    grid = np.clip(u + spacing * np.array([[-1], [0], [1]]), scale.low, scale.high)
    return climb(probe, scale, cells, grid, probe.read(cells, scale.value(grid)).slack, ROUNDS // 2)[0]
