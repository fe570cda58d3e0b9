"""Where a goal begins to be met, from exact values, for all the cells together.

A scan brackets the changes of the goal. The one that counts is narrowed, and then checked.
"""

from typing import NamedTuple

import numpy as np

from simlab.calibration import outcome
from simlab.calibration.checks import check_exact_boundary
from simlab.calibration.outcome import Solutions, Status
from simlab.calibration.probe import Probe
from simlab.calibration.scale import Scale
from simlab.calibration.teeth import MAX_WINDOWS, Teeth, first_stable_n
from simlab.calibration.zoom import climb, follow_near_misses, narrow_step
from simlab.numerics.arrays import Floats, Index, Integers, Real, floats
from simlab.numerics.roots import crossing

SCAN_POINTS, DISCRETE_SCAN_POINTS = 25, 75
MAX_SIZES, MAX_EXPOSURES = 20_000, 2_000  # tried in one span of teeth
MAX_SIZES_OF_LOOKS = 32  # where the looks alone make teeth, which are shallow
SCAN_BLOCK = 3  # costly sizes that are read together
LASTING_RATIO = 3.0  # a scan of costly sizes ends once the goal stays met while the size grows so much
TURN_ROUNDS, TOOTH_ROUNDS = 5, 8
DIGITS, STEP_DIGITS = 9, 6  # of a solution; and of one at a step of the measure
PAST_ROOT = 1e-6  # in the search's coordinate; the goal is missed that far past a root
ROOT_PRECISION, CLEAR_OF_TIE = 0.01, 3.0  # in units of the allowance for ties
ROUNDING = 2e-12  # of a slack


class Boundary(NamedTuple):
    """Two neighbouring values of the key, for each cell."""

    met: Floats
    unmet: Floats


def scan(probe: Probe, scale: Scale) -> tuple[Floats, Floats]:
    """Coordinates across the whole range, and the slack there; both are [point, cell]."""
    is_dense = probe.is_discrete and (probe.is_size or not probe.has_looks)  # looks blur a threshold's steps
    grid = np.linspace(scale.low, scale.high, DISCRETE_SCAN_POINTS if is_dense else SCAN_POINTS)
    cells = np.arange(len(probe.cells))
    if probe.cost_grows and not probe.goal.minimize:
        return grid, _scan_upwards(probe, scale.value(grid))
    return grid, probe.read(cells, scale.value(grid)).slack


def _scan_upwards(probe: Probe, sizes: Floats) -> Floats:
    """The slack at rising sizes. Once a goal that was missed stays met for a while, it is taken to last."""
    slack = np.empty(sizes.shape)
    cells = np.arange(sizes.shape[1])
    for start in range(0, len(sizes), SCAN_BLOCK):
        stop = start + SCAN_BLOCK
        latest = probe.read(cells, sizes[start:stop, cells]).slack
        slack[start:stop, cells], slack[stop:, cells] = latest, latest[-1]
        seen, is_missed = sizes[:stop, cells], slack[:stop, cells] < 0
        last_miss = np.where(is_missed, seen, 0).max(axis=0)
        met_from = np.where(seen > last_miss, seen, np.inf).min(axis=0)
        cells = cells[~is_missed.any(axis=0) | (seen[-1] < LASTING_RATIO * met_from)]
        if not cells.size:
            break
    return slack


def find_exact_boundary(probe: Probe, scale: Scale) -> Solutions:
    """Solve every cell of a batch for bounds on measures that are known exactly."""
    cells = np.arange(len(probe.cells))
    grid, slack = scan(probe, scale)
    follow_near_misses(probe, scale, cells, grid, slack, TURN_ROUNDS)
    best = _follow_peaks(probe, scale, grid, slack)
    before, status = outcome.transition(slack >= 0, probe.is_size)
    found = Solutions.exact(scale.value(np.where(status == Status.ALWAYS_MET, grid[0], best)), status)
    if probe.is_size:
        _solve_sizes(probe, scale, grid, slack, before, found)
    else:
        _solve_first_crossings(probe, scale, grid, slack, found)
    return found


def _follow_peaks(probe: Probe, scale: Scale, grid: Floats, slack: Floats) -> Floats:
    """Each cell's best coordinate. If the goal is met only between two points, one is moved there."""
    best: Floats = grid[outcome.around_best(slack)[0], np.arange(grid.shape[1])]
    unmet = np.flatnonzero(~(slack >= 0).any(axis=0))
    if unmet.size:
        peak, height = climb(probe, scale, unmet, grid[:, unmet], slack[:, unmet], TURN_ROUNDS)
        best[unmet] = peak
        nearest = np.clip(np.abs(grid[:, unmet] - peak).argmin(axis=0), 1, len(grid) - 2)
        is_met = height >= 0
        moved = nearest[is_met], unmet[is_met]
        grid[moved], slack[moved] = peak[is_met], height[is_met]
    return best


def _solve_first_crossings(probe: Probe, scale: Scale, grid: Floats, slack: Floats, found: Solutions) -> None:
    """Try each cell's changes of the goal in turn, until one passes the checks."""
    untried = np.diff(slack >= 0, axis=0)
    while (cells := np.flatnonzero(untried.any(axis=0))).size:
        before = untried[:, cells].argmax(axis=0)
        boundary = _narrow(probe, scale, cells, grid, slack, before)
        found.value[cells] = boundary.met
        found.status[cells] = check_exact_boundary(probe, scale, cells, *boundary)
        untried[before, cells] = False
        untried[:, found.status == Status.SOLVED] = False


def _solve_sizes(
    probe: Probe, scale: Scale, grid: Floats, slack: Floats, before: Integers, found: Solutions
) -> None:
    """Narrow each cell's last change of the goal, follow it past any teeth, and check it."""
    unmet = np.full(found.value.size, np.nan)
    if (cells := np.flatnonzero(found.status == Status.SOLVED)).size:
        found.value[cells], unmet[cells] = _narrow(probe, scale, cells, grid, slack, before[cells])
    if probe.is_discrete or (probe.has_looks and scale.is_whole):
        follow_teeth = _stable_size if scale.is_whole else _stable_exposure
        for cell in np.flatnonzero(np.isin(found.status, (Status.SOLVED, Status.ALWAYS_MET))).tolist():
            stable, last_miss = follow_teeth(probe, scale, cell, found.value[cell])
            if np.isnan(stable):
                found.status[cell] = Status.NOT_LASTING
            elif stable > found.value[cell]:
                found.status[cell], found.value[cell], unmet[cell] = Status.SOLVED, stable, last_miss
    if (cells := np.flatnonzero(found.status == Status.SOLVED)).size:
        found.status[cells] = check_exact_boundary(probe, scale, cells, found.value[cells], unmet[cells])


def _narrow(
    probe: Probe, scale: Scale, cells: Integers, grid: Floats, slack: Floats, before: Integers
) -> Boundary:
    """The boundary that lies between the points `before` and `before + 1` of the scan."""
    rises = slack[before, cells] < 0
    met_point, unmet_point = (before + rises, cells), (before + ~rises, cells)
    met, unmet = grid[met_point], grid[unmet_point]
    # Every slack includes the allowance for ties. That is given up, so that the goal is truly met,
    # unless another bound of the goal sits in it.
    level = np.where(slack[met_point] > CLEAR_OF_TIE * probe.tie, probe.tie - ROUNDING, 0.0)
    if scale.is_whole:
        return _whole_root(probe, cells, scale.value(met), scale.value(unmet), level)
    if probe.is_discrete:
        return _step(probe, scale, cells, met, unmet)
    return _root(probe, scale, cells, met, unmet, level)


def _root(probe: Probe, scale: Scale, cells: Integers, met: Floats, unmet: Floats, level: Floats) -> Boundary:
    """Where the slack reaches `level`, between two coordinates."""
    sign = np.sign(met - unmet)  # so that the goal is met above the root

    def excess(index: Index, u: Real) -> Floats:
        return probe.read(cells[index], scale.value(floats(sign[index] * u))).slack - floats(level[index])

    low, high = sign * unmet, sign * met
    root = sign * np.clip(
        crossing(excess, low, high - low, low, high, 0.0, ROOT_PRECISION * probe.tie), low, high
    )
    beyond = np.clip(sign * root - PAST_ROOT, low, high) * sign
    return Boundary(_rounded(scale, cells, root, root + sign, DIGITS), scale.value(beyond))


def _whole_root(probe: Probe, cells: Integers, met: Floats, unmet: Floats, level: Floats) -> Boundary:
    """The boundary between two values of a key that takes whole numbers."""
    sign = np.sign(met - unmet)  # so that the goal is met above the root

    def excess(index: Index, value: Real) -> Floats:
        return probe.read(cells[index], sign[index] * value).slack - floats(level[index])

    low, high = sign * unmet, sign * met
    root = sign * np.clip(crossing(excess, low, high - low, low, high, 1.0), low, high)
    return Boundary(root, root - sign)


def _step(probe: Probe, scale: Scale, cells: Integers, met: Floats, unmet: Floats) -> Boundary:
    """The boundary between two coordinates, for a measure that moves in steps."""
    rises = met > unmet
    low, high = narrow_step(probe, scale, cells, np.minimum(met, unmet), np.maximum(met, unmet))
    met, unmet = np.where(rises, high, low), np.where(rises, low, high)
    inwards = met + np.where(rises, 1.0, -1.0)
    rounded = _rounded(scale, cells, met, inwards, STEP_DIGITS)
    is_still_met = probe.read(cells, rounded).slack >= 0  # a tooth may be narrower than the rounding
    return Boundary(np.where(is_still_met, rounded, scale.value(met)), scale.value(unmet))


def _rounded(scale: Scale, cells: Integers, u: Floats, inwards: Floats, digits: int) -> Floats:
    """The value at u, rounded towards the side that meets the goal, unless that leaves the range."""
    rounded = scale.rounded(u, inwards, digits)
    place = scale.coordinate(rounded)
    is_in_range = (place >= scale.low[cells]) & (place <= scale.high[cells])
    return np.where(is_in_range, rounded, scale.value(u))


def _stable_size(probe: Probe, scale: Scale, cell: int, n: float) -> tuple[float, float]:
    """The least whole size from n up from which the goal stays met (or NaN), and the one before it."""
    design, max_n = probe.cells.design.take(cell), scale.value(scale.high[cell])
    points = MAX_SIZES if probe.is_discrete else MAX_SIZES_OF_LOOKS
    n = first_stable_n(design, n, max_n, True, lambda sizes: probe.read(cell, sizes).slack < 0, points)
    return n, n - 1


def _stable_exposure(probe: Probe, scale: Scale, cell: int, n: float) -> tuple[float, float]:
    """The least exposure from n up from which the goal stays met (or NaN), and the miss just before it.

    The goal may be missed on a mere sliver at the tip of a tooth, so each tip near it is followed.
    """
    design, max_n = probe.cells.design.take(cell), scale.value(scale.high[cell])
    cells, last_miss = np.array([cell]), np.nan
    for _ in range(MAX_WINDOWS):
        teeth = Teeth.near(design, n, is_whole=False)
        sizes = np.append(n, teeth.sizes(n, min(n + teeth.span, max_n), MAX_EXPOSURES))[:, None]
        grid, slack = scale.coordinate(sizes), probe.read(cells, sizes).slack
        passed = np.flatnonzero(slack < 0).max(initial=0)  # teeth before a known miss do not matter
        grid, slack = grid[passed:], slack[passed:]
        follow_near_misses(probe, scale, cells, grid, slack, TOOTH_ROUNDS)
        missed = np.flatnonzero(slack < 0)
        if not missed.size:
            return n, last_miss
        if missed[-1] + 1 < len(grid):
            boundary = _step(probe, scale, cells, grid[missed[-1] + 1], grid[missed[-1]])
            n, last_miss = boundary.met.item(), boundary.unmet.item()
        elif (n := sizes[-1].item()) >= max_n:
            break
    return np.nan, np.nan
