"""The one integrator: adaptive Clenshaw-Curtis quadrature of exp(f), for many f at once.

The rule includes its end points, so a peak on the border of two panels is seen by both.
"""

from collections.abc import Callable

import numpy as np

from simlab.numerics.batch import Index, Real

TOLERANCE = 1e-7  # on the 9-point rule's error; the 17-point result is far closer
CHUNK = 256
MOST_ROUNDS, MOST_PANELS = 60, 600
PIECES = 3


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


def log_integral(log_f: Callable[[Index, Real], Real], breaks: Real) -> Real:
    """log of the integral of exp(log_f(i, u)) du between the extremes of `breaks[:, i]`.

    Between two neighbouring breaks the integrand may have one peak, however narrow.
    """
    breaks = np.sort(breaks, axis=0)
    starts = range(0, breaks.shape[1], CHUNK)
    return np.concatenate([_refine(log_f, breaks[:, i : i + CHUNK], i) for i in starts])


def _refine(log_f: Callable[[Index, Real], Real], breaks: Real, offset: int) -> Real:
    size = breaks.shape[1]
    owner, place = np.nonzero(np.diff(breaks, axis=0).T > 0)
    low, high = breaks[place, owner], breaks[place + 1, owner]
    panels = np.empty((6, 0))
    for _ in range(MOST_ROUNDS):
        logs = log_f(owner + offset, low + (high - low) * NODES[:, None])
        peak = np.maximum(logs.max(axis=0), -1e300)
        heights = np.exp(np.maximum(logs - peak, -700.0))  # underflow is slow
        area = (high - low) * np.einsum("k,kp->p", WEIGHTS, heights) * (peak > -1e300)
        error = (high - low) * np.abs(np.einsum("k,kp->p", ERROR_WEIGHTS, heights))
        panels = np.concatenate([panels, [owner, low, high, peak, area, error]], axis=1)

        # Every panel is judged again, because a coarse one may have overstated the total.
        owner, (low, high, peak, area, error) = panels[0].astype(np.intp), panels[1:]
        top = np.full(size, -1e300)
        np.maximum.at(top, owner, peak)
        weight = np.exp(peak - top[owner])
        total = np.bincount(owner, area * weight, size)
        allowed = (TOLERANCE + 1e-14 * np.abs(top)) * total
        allowed[np.bincount(owner, minlength=size) > MOST_PANELS] = np.inf
        coarse = (error * weight > allowed[owner]) & (high - low > 1e-14 * np.abs(low)) & (area > 0)
        if not coarse.any():
            break
        cuts = np.linspace(low[coarse], high[coarse], PIECES + 1)
        owner, low, high = np.tile(owner[coarse], PIECES), cuts[:-1].ravel(), cuts[1:].ravel()
        panels = panels[:, ~coarse]
    return top + np.log(total)
