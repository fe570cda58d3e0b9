"""Where a measure is least, on fixed draws: zoom on the lowest point, then fit a curve through a grid."""

import numpy as np
from numpy.polynomial import Polynomial

from simlab.calibration import outcome
from simlab.calibration.checks import check_simulated_minimum
from simlab.calibration.outcome import Found, Status
from simlab.calibration.probe import Reading
from simlab.calibration.trials import FIRST_SHARE, Trials
from simlab.numerics.arrays import Floats

SCAN_POINTS, ZOOM_POINTS, MAX_ZOOM_POINTS, CURVE_POINTS = 11, 5, 21, 2001
SHARES = (4 * FIRST_SHARE, 1 / 32, 1 / 32, 1 / 16, 0.4)  # of the replicates, in each round
CLOSE_ERRORS = 2.0  # a point this near the best may be the better one
END_TOLERANCE = 1e-9  # in the search's coordinate


def find_minimum(trials: Trials) -> Found:
    """Search one cell for the value at which its measure is least, and check that on new draws."""
    grid, reading = _zoom(trials)
    first, last = outcome.around_best(reading.slack)
    spacing = float(np.ptp(grid)) / (ZOOM_POINTS - 1)
    if grid[first] <= trials.low + END_TOLERANCE or grid[last] >= trials.high - END_TOLERANCE:
        at_end = trials.found(grid[first].item(), np.nan, Status.NO_MINIMUM)
        return check_simulated_minimum(trials, at_end, spacing)
    u, error = grid[(first + last) // 2].item(), spacing
    if grid.size == ZOOM_POINTS and np.isfinite(reading.slack).all() and not trials.probe.is_discrete:
        u, error = _vertex(grid, reading) or (u, error)
    return check_simulated_minimum(trials, trials.found(u, error, Status.SOLVED), error)


def _zoom(trials: Trials) -> tuple[Floats, Reading]:
    """The last of ever finer grids around the points that may be the lowest, and its reading."""
    grid = trials.grid(trials.low, trials.high, SCAN_POINTS)
    reading = trials.read(grid, SHARES[0])
    for share in SHARES:
        best = int(outcome.around_best(reading.slack)[0])
        is_close = reading.slack >= reading.slack[best] - CLOSE_ERRORS * reading.error[best]
        close = np.union1d(np.flatnonzero(is_close), best)
        start, end = max(close[0] - 1, 0), min(close[-1] + 1, grid.size - 1)
        # Beside a long plateau, a few points would step over the valley, so the spacing is halved.
        is_plateau = end - start > ZOOM_POINTS and share != SHARES[-1]
        points = min(2 * (end - start) + 1, MAX_ZOOM_POINTS) if is_plateau else ZOOM_POINTS
        grid = trials.grid(grid[start], grid[end], points)
        reading = trials.read(grid, share)
    return grid, reading


def _vertex(grid: Floats, reading: Reading) -> tuple[float, float] | None:
    """The top of a cubic through the slack, and its error; None if there is no top inside the grid.

    The error joins the noise of a parabola's top and the distance between the two tops.
    """
    middle, fine = grid.mean(), np.linspace(grid[0], grid[-1], CURVE_POINTS)
    weights = 1 / reading.error
    top = np.argmax(Polynomial.fit(grid, reading.slack, 3, w=weights)(fine))
    (bend, slope, _), covariance = np.polyfit(grid - middle, reading.slack, 2, w=weights, cov="unscaled")
    if bend >= 0 or top in (0, fine.size - 1):
        return None
    parabola_top = middle - slope / (2 * bend)
    noise = min(np.sqrt(covariance[1, 1]) / (-2 * bend), np.ptp(grid) / 4)
    return fine[top], np.hypot(noise, parabola_top - fine[top])
