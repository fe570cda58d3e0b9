"""Where a measure is least, on fixed draws: zoom on the lowest point, then fit a curve through a grid."""

import numpy as np
from numpy.polynomial import Polynomial

from simlab.calibration import outcome
from simlab.calibration.checks import check_simulated_minimum
from simlab.calibration.outcome import Found, Status
from simlab.calibration.probe import Reading
from simlab.calibration.trials import FIRST_SHARE, Trials
from simlab.numerics.arrays import Real

SCAN, ZOOM, MAX_ZOOM = 11, 5, 21  # points
SHARES = (4 * FIRST_SHARE, 1 / 32, 1 / 32, 1 / 16, 0.4)


def find_minimum(trials: Trials) -> Found:
    grid = trials.grid(trials.low, trials.high, SCAN)
    reading = trials.read(grid, SHARES[0])
    for share in SHARES:
        best = int(outcome.around_best(reading.slack)[0])
        is_close = reading.slack >= reading.slack[best] - 2 * reading.error[best]
        close = np.union1d(np.flatnonzero(is_close), best)
        start, end = max(close[0] - 1, 0), min(close[-1] + 1, grid.size - 1)
        # Beside a long plateau, a few points would step over the valley, so the spacing is halved.
        is_plateau = end - start > ZOOM and share != SHARES[-1]
        points = min(2 * (end - start) + 1, MAX_ZOOM) if is_plateau else ZOOM
        grid = trials.grid(grid[start], grid[end], points)
        reading = trials.read(grid, share)
    first, last = outcome.around_best(reading.slack)
    spacing = np.ptp(grid) / (ZOOM - 1)
    if grid[first] <= trials.low + 1e-9 or grid[last] >= trials.high - 1e-9:
        return check_simulated_minimum(trials, trials.found(grid[first], np.nan, Status.NO_MINIMUM), spacing)
    u, error = grid[(first + last) // 2], spacing
    if grid.size == ZOOM and np.isfinite(reading.slack).all() and not trials.world.model.step:
        u, error = _vertex(grid, reading) or (u, error)
    return check_simulated_minimum(trials, trials.found(u, error, Status.SOLVED), error)


def _vertex(grid: Real, reading: Reading) -> tuple[float, float] | None:
    """The top of a cubic. Its error is the noise of a parabola's top, and how far that lies from this."""
    middle, fine = grid.mean(), np.linspace(grid[0], grid[-1], 2001)
    top = np.argmax(Polynomial.fit(grid, reading.slack, 3, w=1 / reading.error)(fine))
    (bend, slope, _), covariance = np.polyfit(
        grid - middle, reading.slack, 2, w=1 / reading.error, cov="unscaled"
    )
    if bend >= 0 or top in (0, fine.size - 1):
        return None
    noise = min(np.sqrt(covariance[1, 1]) / (-2 * bend), np.ptp(grid) / 4)
    return fine[top], np.hypot(noise, middle - slope / (2 * bend) - fine[top])
