"""The one integrator: adaptive Clenshaw-Curtis quadrature of exp(f), for many f at once.

The rule includes its end points, so a peak on the border of two panels is seen by both.
"""

from collections.abc import Callable

import numpy as np

from simlab.numerics.arrays import Index, Real
from simlab.numerics.batch import NumericalError

LogIntegrand = Callable[[Index, Real], Real]  # (which integrals, where) -> log f

TOLERANCE = 1e-7  # on the 9-point rule's error; the 17-point result is far closer
CHUNK = 256
MAX_ROUNDS, MAX_PANELS = 60, 600
MANY_PANELS = 60  # a smooth integrand needs fewer, so from here on rounding noise is looked for
# Where a coarse panel is cut: evenly, or close to the end at which all its area lies.
_CUTS = np.array([[0, 1 / 3, 2 / 3, 1], [0, 0.004, 0.06, 1], [0, 0.94, 0.996, 1]]).T
NEGLIGIBLE = 45.0  # in the log of a panel's area


def _rule(intervals: int) -> tuple[Real, Real]:
    """Nodes and weights on [0, 1] that integrate the Chebyshev polynomials exactly."""
    degrees = np.arange(intervals + 1)
    angles = np.pi * degrees / intervals
    moments = np.zeros(intervals + 1)
    moments[::2] = 1 / (1 - degrees[::2] ** 2)
    return (1 - np.cos(angles)) / 2, np.linalg.solve(np.cos(np.outer(degrees, angles)), moments)


NODES, WEIGHTS = _rule(16)
ERROR_WEIGHTS = WEIGHTS.copy()
ERROR_WEIGHTS[::2] -= _rule(8)[1]


def log_integral(log_f: LogIntegrand, breaks: Real, log_nudged: LogIntegrand | None = None) -> Real:
    """log of the integral of exp(log_f(i, u)) du between the extremes of `breaks[:, i]`.

    Between two neighbouring breaks the integrand may have one peak, however narrow.

    `log_nudged` is `log_f` with its parameter moved to the next double. Their difference is noise
    that finer panels cannot remove, so a panel whose error is no larger counts as converged.

    Raises `NumericalError` if an integral has not converged within MAX_ROUNDS and MAX_PANELS.
    """
    breaks = np.sort(breaks, axis=0)
    starts = range(0, breaks.shape[1], CHUNK)
    return np.concatenate([_refine(log_f, log_nudged, breaks[:, i : i + CHUNK], i) for i in starts])


def _between(low: Real, high: Real, share: Real) -> Real:
    """Exact at both ends, which low + (high - low) share is not when `high` is far the smaller."""
    return low * (1 - share) + high * share


def _refine(log_f: LogIntegrand, log_nudged: LogIntegrand | None, breaks: Real, offset: int) -> Real:
    size = breaks.shape[1]
    widths, at_breaks = np.diff(breaks, axis=0), log_f(offset + np.arange(size), breaks)
    # The highest break borders the highest peak, so a panel with both ends far below it holds nothing.
    floor = at_breaks.max(axis=0) + np.log(np.where(widths > 0, widths, np.inf).min(axis=0)) - NEGLIGIBLE
    empty = np.maximum(at_breaks[:-1], at_breaks[1:]) + np.log(widths) < floor - 1e-14 * np.abs(floor)
    owner, place = np.nonzero(((widths > 0) & ~empty).T)
    if not owner.size:
        return np.full(size, -np.inf)
    low, high = breaks[place, owner], breaks[place + 1, owner]
    panels = np.empty((7, 0))
    panel_counts = np.zeros(size, np.intp)
    for _ in range(MAX_ROUNDS):
        nodes = _between(low, high, NODES[:, None])
        logs = log_f(owner + offset, nodes)
        peak = np.maximum(logs.max(axis=0), -1e300)
        heights = np.exp(np.maximum(logs - peak, -700.0))  # underflow is slow
        area = (high - low) * np.einsum("k,kp->p", WEIGHTS, heights) * (peak > -1e300)
        error = (high - low) * np.abs(np.einsum("k,kp->p", ERROR_WEIGHTS, heights))
        if log_nudged is not None and (crowded := panel_counts[owner] > MANY_PANELS).any():
            change = np.abs(np.exp(log_nudged(owner + offset, nodes) - peak) - heights)
            noise = (high - low) * np.einsum("k,kp->p", WEIGHTS, change)
            error[crowded & (error <= noise)] = 0.0
        lopsided = (heights[2:].max(axis=0) < 1e-6) + 2 * (heights[:-2].max(axis=0) < 1e-6) * (
            heights[-2:].max(axis=0) > 0.5
        )
        panels = np.concatenate([panels, [owner, low, high, peak, area, error, lopsided]], axis=1)

        # Every panel is judged again, because a coarse one may have overstated the total.
        owner, (low, high, peak, area, error, lopsided) = panels[0].astype(np.intp), panels[1:]
        top = np.full(size, -1e300)
        np.maximum.at(top, owner, peak)
        weight = np.exp(peak - top[owner])
        total = np.bincount(owner, area * weight, size)
        allowed = (TOLERANCE + 1e-14 * np.abs(top)) * total
        coarse = (error * weight > allowed[owner]) & (high - low > 1e-14 * np.abs(low)) & (area > 0)
        if not coarse.any():
            return top + np.log(total)
        panel_counts = np.bincount(owner, minlength=size)
        if panel_counts[owner[coarse]].max() > MAX_PANELS:
            break
        cuts = _between(low[coarse], high[coarse], _CUTS[:, lopsided[coarse].astype(np.intp)])
        owner, low, high = np.tile(owner[coarse], 3), cuts[:-1].ravel(), cuts[1:].ravel()
        panels = panels[:, ~coarse]
    raise NumericalError("an integral did not reach its accuracy")
