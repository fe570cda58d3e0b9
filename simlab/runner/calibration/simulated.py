"""Calibration on fixed draws, one cell at a time.

Coarse grids use few replicates; their number grows only when noise, not the grid, limits the
bracket. One long run then corrects the estimate along the slope.
"""

import numpy as np

from simlab.numerics.batch import Real
from simlab.runner.calibration import outcome
from simlab.runner.calibration.outcome import NO_MINIMUM, SIZES, SOLVED, UNSURE, Solutions
from simlab.runner.calibration.probe import Probe, Reading
from simlab.runner.calibration.scale import Scale

SCAN, ZOOM = 11, 5
FIRST_SHARE, LAST_SHARE, FINAL_SHARE = 1 / 256, 1 / 16, 1.5  # of the cell's replicates
MOST_SHARE = 1 / 4  # for a grid that is still in doubt
LEAST_REPLICATES = 400
SURE = 3.0  # standard errors
Found = tuple[float, float, int]  # the value, its standard error and the status


def solve_by_simulation(probe: Probe, scale: Scale) -> Solutions:
    found = []
    for cell, replicates in enumerate(np.broadcast_to(probe.cells.design.replicates, len(probe.cells))):
        search = _Search(probe, scale, cell, replicates)
        found.append(search.minimum() if probe.goal.minimize else search.boundary())
    return Solutions(*map(np.array, zip(*found, strict=True)))


class _Search:
    def __init__(self, probe: Probe, scale: Scale, cell: int, replicates: float) -> None:
        self.probe, self.scale, self.cell, self.replicates = probe, scale, cell, replicates
        self.key, self.low, self.high = probe.goal.solve, scale.low[cell], scale.high[cell]
        self.is_discrete = bool(probe.cells.design.world.model.step)

    def grid(self, low: float, high: float, points: int) -> Real:
        return np.unique(self.scale.coordinate(self.scale.value(np.linspace(low, high, points))))

    def read(self, grid: Real, share: float) -> Reading:
        return self.probe.read(
            self.cell, self.scale.value(grid), int(max(self.replicates * share, LEAST_REPLICATES))
        )

    def found(self, u: float, error: float, status: int, towards: float) -> Found:
        value = self.scale.rounded(u, towards, 6)
        spread = abs(np.diff(self.scale.unrounded(u + np.array([-error, error])))[0]) / 2
        return float(np.ravel(value)[0]), spread, status

    def scan(self, share: float) -> tuple[Real, Reading]:
        """A large size can be costly to simulate, so sizes are tried upwards until two surely do."""
        if self.key not in SIZES or self.probe.goal.minimize:
            grid = self.grid(self.low, self.high, SCAN)
            return grid, self.read(grid, share)
        grid, parts = self.grid(self.low, self.high, max(int(self.high - self.low) + 2, ZOOM)), []
        for start in range(0, grid.size, 2):
            parts.append(self.read(grid[start : start + 2], share))
            reading = Reading(*np.concatenate(parts, axis=1))
            if np.all(parts[-1].sureness > SURE) and np.any(reading.slack < 0):
                break
        return grid[: reading.slack.size], reading

    def bracket(self) -> tuple[Real, Reading, float] | Found:
        """A grid with a change of the goal that is beyond doubt, and the share that it took."""
        share = FIRST_SHARE
        grid, reading = self.scan(share)
        while True:
            status = int(outcome.transition(reading.slack >= 0, self.key)[1])
            if status == SOLVED and reading.sureness.max() > SURE:
                return grid, reading, share
            best = int(outcome.around_best(reading.sureness if status == SOLVED else reading.slack)[0])
            settled = {
                outcome.ALWAYS_MET: reading.sureness.min() > SURE,
                outcome.NOT_LASTING: reading.sureness[-1] < -SURE and reading.sureness.max() > SURE,
            }
            if settled.get(status) or share >= MOST_SHARE:
                at = grid[0 if status == outcome.ALWAYS_MET else best]
                return self.found(
                    at, np.nan, UNSURE if status == SOLVED else status, (self.low + self.high) / 2
                )
            share *= 4
            if status == outcome.NEVER_MET and self.key not in SIZES:  # it may be met between two points
                near = self.grid(grid[max(best - 1, 0)], grid[min(best + 1, grid.size - 1)], ZOOM)
                doubtful = np.flatnonzero(reading.sureness > -SURE)[:2]
                grid = np.unique(np.r_[grid[0], near, grid[doubtful]])
            reading = self.read(grid, share)

    def boundary(self) -> Found:
        start = self.bracket()
        if not isinstance(start[1], Reading):
            return start
        grid, reading, share = start
        while True:
            before = int(outcome.transition(reading.slack >= 0, self.key)[0])
            sure = np.abs(reading.sureness) > SURE
            first = max([0, *np.flatnonzero(sure[: before + 1])])
            last = min([grid.size - 1, *(before + 1 + np.flatnonzero(sure[before + 1 :]))])
            unmet, met = (before, before + 1) if reading.slack[before] < 0 else (before + 1, before)
            finer = self.grid(grid[first], grid[last], ZOOM)
            is_narrowest = finer.size == 2 or grid[last] - grid[first] < 1e-6
            if last - first == 1 and is_narrowest:  # a step, not a slope
                return self.found(grid[met], 0.0, SOLVED, 2 * grid[met] - grid[unmet])
            is_noisy = (
                last - first > 2
                or finer.size < ZOOM
                or np.abs(reading.sureness[[first, last]]).max() < 4 * SURE
            )
            if is_noisy and share >= (LAST_SHARE if last - first < ZOOM - 1 else MOST_SHARE):
                return self.correct(grid, reading, (first, last), (unmet, met))
            again = self.read(finer, share * (4 if is_noisy else 1))
            share *= 4 if is_noisy else 1
            if outcome.transition(again.slack >= 0, self.key)[1] != SOLVED:
                finer, again = grid, self.read(grid, share)
                if outcome.transition(again.slack >= 0, self.key)[1] != SOLVED:
                    return self.found(grid[met], np.nan, UNSURE, grid[unmet])
            grid, reading = finer, again

    def correct(self, grid: Real, reading: Reading, ends: tuple[int, int], pair: tuple[int, int]) -> Found:
        (first, last), (unmet, met), slack = ends, pair, np.clip(reading.slack, -50, 50)
        slope = (slack[last] - slack[first]) / (grid[last] - grid[first])
        safe = grid[last if met > unmet else first]
        guess = grid[unmet] + (grid[met] - grid[unmet]) * slack[unmet] / (slack[unmet] - slack[met])
        if self.is_discrete:  # no slope to trust: step to safety until the goal is met
            for u in np.linspace(guess, safe, 4):
                if (final := self.read(np.array([u]), 1)).slack[0] >= 0:
                    break
            return self.found(u, abs(final.error[0] / slope), SOLVED, 2 * safe - grid[unmet])
        guess = self.scale.coordinate(self.scale.value(guess))
        final = self.read(np.array([guess]), FINAL_SHARE)
        u, error = guess - final.slack[0] / slope, abs(final.error[0] / slope)
        if not self.low < u < self.high:
            return self.found(guess, np.nan, UNSURE, safe)
        value, spread, _ = self.found(u, error, SOLVED, safe)
        whole = (np.ceil if met > unmet else np.floor)(self.scale.unrounded(u))
        return float(whole) if self.scale.is_whole else value, spread, SOLVED

    def minimum(self) -> Found:
        """Zoom on the lowest point, then take the vertex of a parabola through the last grid."""
        grid, reading = self.scan(4 * FIRST_SHARE)
        for share in (4 * FIRST_SHARE, LAST_SHARE / 2, LAST_SHARE / 2, 0.4):
            best = int(outcome.around_best(reading.slack)[0])
            close = np.union1d(
                np.flatnonzero(reading.slack >= reading.slack[best] - 2 * reading.error[best]), best
            )
            grid = self.grid(grid[max(close[0] - 1, 0)], grid[min(close[-1] + 1, grid.size - 1)], ZOOM)
            reading = self.read(grid, share)
        first, last = outcome.around_best(reading.slack)
        middle = (self.low + self.high) / 2
        if grid[first] <= self.low + 1e-9 or grid[last] >= self.high - 1e-9:
            return self.found(grid[first], np.nan, NO_MINIMUM, middle)
        u, error = grid[(first + last) // 2], np.ptp(grid) / 4
        if grid.size == ZOOM and np.isfinite(reading.slack).all() and not self.is_discrete:
            fit, covariance = np.polyfit(grid - u, reading.slack, 2, w=1 / reading.error, cov="unscaled")
            step = -fit[1] / (2 * fit[0])
            if fit[0] < 0 and grid[0] < u + step < grid[-1]:
                u, error = u + step, min(error, np.sqrt(covariance[1, 1]) / (-2 * fit[0]))
        return self.found(u, error, SOLVED, middle)
