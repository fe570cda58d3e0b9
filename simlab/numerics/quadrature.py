"""The one integrator: adaptive Clenshaw-Curtis quadrature of exp(f), for many f at once.

The rule includes its end points, so a peak on the border of two panels is seen by both.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simlab.numerics.arrays import Floats, Integers, Mask, floats
from simlab.numerics.batch import NumericalError

LogIntegrand = Callable[[Integers, Floats], Floats]  # (which integrals, where) -> log f

TOLERANCE = 1e-7  # on the 9-point rule's error; the 17-point result is far closer
CHUNK = 256  # integrals that are refined together
MAX_ROUNDS, MAX_PANELS = 60, 600
MANY_PANELS = 60  # a smooth integrand needs fewer, so from here on rounding noise is looked for
NEGLIGIBLE = 45.0  # in the log of a panel's area
ROUNDING = 1e-14  # the relative error of a few operations on doubles
LOG_ZERO = -1e300  # stands for log 0, and can be subtracted from itself
LOG_UNDERFLOW = -700.0  # exp is slow below this
FLAT = 1e-6  # a height, relative to a panel's peak, that adds nothing to its area

# Where a coarse panel is cut in three: evenly, or close to the end at which all its area lies.
EVENLY, NEAR_LOW, NEAR_HIGH = range(3)
_CUTS = np.array([[0, 1 / 3, 2 / 3, 1], [0, 0.004, 0.06, 1], [0, 0.94, 0.996, 1]]).T


def _rule(intervals: int) -> tuple[Floats, Floats]:
    """Nodes and weights on [0, 1] that integrate the Chebyshev polynomials exactly."""
    degrees = np.arange(intervals + 1)
    angles = np.pi * degrees / intervals
    moments = np.zeros(intervals + 1)
    moments[::2] = 1 / (1 - degrees[::2] ** 2)
    weights = np.linalg.solve(np.cos(np.outer(degrees, angles)), moments)
    return (1 - np.cos(angles)) / 2, floats(weights)


NODES, WEIGHTS = _rule(16)
ERROR_WEIGHTS = WEIGHTS.copy()
ERROR_WEIGHTS[::2] -= _rule(8)[1]


class Spans(NamedTuple):
    """Intervals that are still to be integrated."""

    owner: Integers  # the integral that each belongs to
    low: Floats
    high: Floats


class Panels(NamedTuple):
    """Intervals with their estimates. `area` and `error` are in units of exp(`log_peak`)."""

    owner: Integers
    low: Floats
    high: Floats
    log_peak: Floats
    area: Floats
    error: Floats
    where_to_cut: Integers  # EVENLY, NEAR_LOW or NEAR_HIGH

    def replaced(self, coarse: Mask, finer: "Panels") -> "Panels":
        """These panels without the coarse ones, and with the finer ones."""
        (kept,) = (~coarse).nonzero()
        return Panels._make(np.concatenate([old[kept], new]) for old, new in zip(self, finer, strict=True))

    def split(self, coarse: Mask) -> Spans:
        """Three spans for each coarse panel."""
        cuts = _between(self.low[coarse], self.high[coarse], _CUTS.take(self.where_to_cut[coarse], axis=1))
        return Spans(np.concatenate([self.owner[coarse]] * 3), cuts[:-1].ravel(), cuts[1:].ravel())


def log_integral(log_f: LogIntegrand, breaks: Floats, log_nudged: LogIntegrand | None = None) -> Floats:
    """log of the integral of exp(log_f(i, u)) du between the extremes of `breaks[:, i]`.

    Parameters
    ----------
    log_f
        The log of the integrands, given which integrals are meant and the points.
    breaks
        Points, in any order, between two neighbours of which there is at most one peak, however narrow.
    log_nudged
        `log_f` with its parameter moved to the next double. Their difference is noise that finer
        panels cannot remove, so a panel whose error is no larger counts as converged.

    Raises
    ------
    NumericalError
        If an integral has not converged within MAX_ROUNDS and MAX_PANELS.
    """
    breaks = np.sort(breaks, axis=0)
    starts = range(0, breaks.shape[1], CHUNK)
    return np.concatenate([_refine(log_f, log_nudged, breaks[:, i : i + CHUNK], i) for i in starts])


def _refine(log_f: LogIntegrand, log_nudged: LogIntegrand | None, breaks: Floats, offset: int) -> Floats:
    """The integrals from number `offset` on: split the coarse panels until none is left."""
    size = breaks.shape[1]
    spans = _first_spans(breaks, log_f(offset + np.arange(size), breaks))
    if not spans.owner.size:
        return np.full(size, -np.inf)
    panels = _estimate(log_f, None, spans, offset, np.zeros(size, bool))
    for _ in range(MAX_ROUNDS):
        # Every panel is judged again, because a coarse one may have overstated the total.
        log_totals, coarse = _add_up(panels, size)
        if not coarse.any():
            return log_totals
        panel_counts = np.bincount(panels.owner, minlength=size)
        if panel_counts[panels.owner[coarse]].max() > MAX_PANELS:
            break
        finer = _estimate(log_f, log_nudged, panels.split(coarse), offset, panel_counts > MANY_PANELS)
        panels = panels.replaced(coarse, finer)
    raise NumericalError("an integral did not reach its accuracy")


def _first_spans(breaks: Floats, log_heights: Floats) -> Spans:
    """The spans between sorted breaks that can hold any area.

    The highest break borders the highest peak, so a span with both ends far below it holds nothing.
    """
    widths = np.diff(breaks, axis=0)
    narrowest = np.where(widths > 0, widths, np.inf).min(axis=0)
    floor = log_heights.max(axis=0) + np.log(narrowest) - NEGLIGIBLE
    log_areas = np.maximum(log_heights[:-1], log_heights[1:]) + np.log(widths)
    empty = log_areas < floor - ROUNDING * np.abs(floor)
    owner, place = np.nonzero(((widths > 0) & ~empty).T)
    return Spans(owner, breaks[place, owner], breaks[place + 1, owner])


def _estimate(
    log_f: LogIntegrand, log_nudged: LogIntegrand | None, spans: Spans, offset: int, crowded: Mask
) -> Panels:
    """Apply the rule to each span. In `crowded` integrals, an error that is only noise counts as none."""
    owner, low, high = spans
    width = high - low
    nodes = _between(low, high, NODES[:, None])
    logs = log_f(owner + offset, nodes)
    log_peak = np.maximum(logs.max(axis=0), LOG_ZERO)
    heights = np.exp(np.maximum(logs - log_peak, LOG_UNDERFLOW))
    area = width * np.einsum("k,kp->p", WEIGHTS, heights) * (log_peak > LOG_ZERO)
    error = width * np.abs(np.einsum("k,kp->p", ERROR_WEIGHTS, heights))
    if log_nudged is not None and crowded[owner].any():
        change = np.abs(np.exp(log_nudged(owner + offset, nodes) - log_peak) - heights)
        noise = width * np.einsum("k,kp->p", WEIGHTS, change)
        error[crowded[owner] & (error <= noise)] = 0.0
    return Panels(owner, low, high, log_peak, area, error, _where_to_cut(heights))


def _where_to_cut(heights: Floats) -> Integers:
    """Near an end if only the two nodes there have any height, and otherwise evenly."""
    all_at_low = heights[2:].max(axis=0) < FLAT
    all_at_high = (heights[:-2].max(axis=0) < FLAT) & (heights[-2:].max(axis=0) > 0.5)
    where = np.full(heights.shape[1], EVENLY)
    where[all_at_low] = NEAR_LOW
    where[all_at_high] = NEAR_HIGH
    return where


def _add_up(panels: Panels, size: int) -> tuple[Floats, Mask]:
    """The log of each integral, and which panels have too large an error for it and can be split."""
    owner = panels.owner
    log_top = np.full(size, LOG_ZERO)
    np.maximum.at(log_top, owner, panels.log_peak)
    weight = np.exp(panels.log_peak - log_top[owner])
    total = np.bincount(owner, panels.area * weight, size)
    allowed = (TOLERANCE + ROUNDING * np.abs(log_top)) * total
    divisible = panels.high - panels.low > ROUNDING * np.abs(panels.low)
    coarse = (panels.error * weight > allowed[owner]) & divisible & (panels.area > 0)
    return log_top + np.log(total), coarse


def _between(low: Floats, high: Floats, share: Floats) -> Floats:
    """The point a `share` of the way from `low` to `high`.

    It is exact at both ends, which low + (high - low) share is not when `high` is far the smaller.
    """
    return low * (1 - share) + high * share
