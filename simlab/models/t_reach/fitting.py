"""Lays panels for the mean of a function over a random angle, and fits their polynomials."""

import math

import numpy as np

from simlab.models.t_reach.angles import NEAREST_POLE, Angle, density, fill_integrals, polynomial
from simlab.models.t_reach.panels import (
    CENTRE,
    CONSTANT,
    HIGH,
    LOW,
    NODES,
    ORDER,
    RADIUS,
    TO_LEGENDRE,
    TO_POWERS,
    WEIGHTS,
)
from simlab.numerics.arrays import Floats
from simlab.sampling.jit import inline, kernel

GROWTH = 1.15  # of a panel's width from one step to the next, as the function gets smoother
GRADING = 6.0  # the ratio of the widths of the panels that close in on a fold

NEGLIGIBLE = 1e-3  # of the tolerance: an outer panel that is so near the function's limit is dropped
ROOT_ERROR = 1e-3  # roughly what a panel's polynomial misses of a square root that starts at its end
LEAST_HEIGHT = 1e-200  # below this, digits are not kept
FINEST_SPREAD = 1e-3  # relative to r; far out, h varies on the scale of r itself

# The columns of a feature: a range of r, and the width of panel that it calls for.
START, STOP, WIDTH = range(3)


@inline
def _source(value: float, lean: float, s: float) -> float:
    """The r whose argument at s is this value: value cos a - lean sin a."""
    return (value * (1 - s * s) - 2 * lean * s) / (1 + s * s)


@inline
def _fold(value: float, lean: float) -> tuple[float, float]:
    """The r whose argument just touches this value as it turns, and the s at which it does."""
    r = math.copysign(math.hypot(value, lean), value)
    return r, -lean / (r + value)


@kernel
def _sources(value: float, angle: Angle) -> tuple[float, float]:
    """The range of r from which the argument can reach this value."""
    first, last = _source(value, angle.lean, angle.low), _source(value, angle.lean, angle.high)
    fold, s = _fold(value, angle.lean)
    inner = fold if angle.low < s < angle.high else first
    return min(first, last, inner), max(first, last, inner)


@kernel
def _features(table: Floats, angle: Angle) -> Floats:
    """Where the mean varies, and how fast: each panel of the function, and each jump, moved and blurred."""
    features, count = np.empty((3 * table.shape[0], 3)), 0
    for panel in range(table.shape[0]):
        low, high, blur = table[panel, LOW], table[panel, HIGH], math.inf
        for side in (LOW, HIGH):
            if math.isfinite(table[panel, side]):
                start, stop = _sources(table[panel, side], angle)
                blur = min(blur, (stop - start) / 2)
                features[count, START], features[count, STOP] = start, stop
                features[count, WIDTH] = (stop - start) / 2 if _is_jump(table, panel, side) else math.inf
                count += 1
        if math.isfinite(table[panel, RADIUS]):
            features[count, START], features[count, STOP] = _sources(low, angle)[0], _sources(high, angle)[1]
            features[count, WIDTH] = max(2 * GROWTH * table[panel, RADIUS], blur)
            count += 1
    return features[:count]


@inline
def _is_jump(table: Floats, panel: int, side: int) -> bool:
    """Whether the function drops to 0 at this end of a panel."""
    if side == LOW:
        return panel == 0 or bool(table[panel - 1, HIGH] < table[panel, LOW])
    return panel == table.shape[0] - 1 or bool(table[panel, HIGH] < table[panel + 1, LOW])


@inline
def _weight(width: float, r: float, spread: float) -> float:
    """How much of an error on a panel of this width at r is left, once the next step has smoothed it."""
    return min(width / max(spread, FINEST_SPREAD * abs(r)), 1.0)


@kernel
def _next_fold(table: Floats, angle: Angle, r: float, spread: float, tolerance: float) -> float:
    """The next end of a panel past r that a fold calls for.

    Where the argument turns just at a jump, the mean has a root singularity, on the side that faces 0.
    Panels close in on it geometrically, until what is left of it is below the tolerance.
    """
    nearest = math.inf
    if angle.high == NEAREST_POLE:  # with few df, a turn also comes in from a right angle, at |r| = lean
        for end in (angle.lean, -angle.lean):
            if end > r:
                nearest = end
    for panel in range(table.shape[0]):
        for side in (LOW, HIGH):
            jump = table[panel, side]
            if not (math.isfinite(jump) and _is_jump(table, panel, side)):
                continue
            fold, s = _fold(jump, angle.lean)
            if not (angle.low <= s < angle.high):
                continue
            strength = density(angle, s)
            if strength < tolerance:
                continue
            if fold > r:
                nearest = min(nearest, fold)
            start, stop = _sources(jump, angle)
            gap, error = (stop - start) / 4, ROOT_ERROR * strength / 2
            while angle.sine_power == 0 and error * _weight(gap, fold, spread) > tolerance:
                gap, error = gap / GRADING, error / math.sqrt(GRADING)
                end = fold - math.copysign(gap, fold)
                if end > r:
                    nearest = min(nearest, end)
    return nearest


@inline
def _next_end(features: Floats, r: float, last: float) -> float:
    """The end of the widest panel from r that suits every feature that it meets."""
    width = 0.7 + (2 * r if r > 0 else -0.7 * r)  # far out, the function varies with log r
    for i in range(features.shape[0]):
        if features[i, STOP] > r:
            width = min(width, max(features[i, WIDTH], features[i, START] - r))
    return min(r + width, last)


@kernel
def _fit(values: Floats, series: Floats, row: Floats) -> float:
    """Put in `row` the polynomial through the values at the nodes, and estimate its error."""
    for i in range(ORDER):
        total = 0.0
        for j in range(ORDER):
            total += TO_LEGENDRE[i, j] * values[j]
        series[i] = total
    for i in range(ORDER):
        total = 0.0
        for j in range(ORDER):
            total += TO_POWERS[i, j] * series[j]
        row[CONSTANT + i] = total
    return float(abs(series[ORDER - 1]) + abs(series[ORDER - 2]))


@inline
def _mass(angle: Angle) -> float:
    """The integral of `density`."""
    mass = 0.0
    for end in (angle.low, angle.high):
        radius = (end - angle.mode) / 2
        for j in range(ORDER):
            mass += abs(radius) * WEIGHTS[j] * density(angle, angle.mode + radius * (1 + NODES[j]))
    return mass


@inline
def _height(table: Floats) -> float:
    """Roughly the function's largest value."""
    height = 0.0
    for panel in range(table.shape[0]):
        for side in (LOW, HIGH):
            end = table[panel, side]
            height = max(height, polynomial(table, panel, end if math.isfinite(end) else 0.0))
    return max(height, LEAST_HEIGHT)


@inline
def _distance(values: Floats, level: float) -> float:
    """How far the values stray from a level."""
    distance = 0.0
    for j in range(ORDER):
        distance = max(distance, abs(values[j] - level))
    return distance


@kernel
def fill_mean(table: Floats, angle: Angle, first: float, spread: float, tolerance: float, out: Floats) -> int:
    """Fit the mean of a function over an angle, wherever that mean is not at its limits.

    Parameters
    ----------
    table
        The function.
    angle
        The angle's law.
    first
        No panel starts below this.
    spread
        The width over which the next step will smooth the result.
    tolerance
        A panel is halved until its error is below this, relative to the function's height.
    out
        The table to fill. The number of its panels is returned; it is full only if the fit has failed.
    """
    features, mass, allowed = _features(table, angle), _mass(angle), tolerance * _height(table)
    below = table[0, CONSTANT] if table[0, LOW] == -math.inf else 0.0
    above = table[-1, CONSTANT] if table[-1, HIGH] == math.inf else 0.0
    r, last = math.inf, -math.inf
    for i in range(features.shape[0]):
        r, last = min(r, features[i, START]), max(last, features[i, STOP])
    r, count, needed = max(r, first), 0, 1
    points, values, series = np.empty(ORDER), np.empty(ORDER), np.empty(ORDER)
    while r < last and count < out.shape[0]:
        end = min(_next_end(features, r, last), _next_fold(table, angle, r, spread, tolerance))
        while True:
            centre, radius = (r + end) / 2, (end - r) / 2
            for j in range(ORDER):
                points[j] = centre + radius * NODES[j]
            fill_integrals(table, angle, points, values)
            for j in range(ORDER):
                values[j] /= mass
            error = _fit(values, series, out[count])
            if not error * _weight(radius, centre, spread) > allowed:
                break
            end = centre
        out[count, LOW], out[count, HIGH], out[count, CENTRE], out[count, RADIUS] = r, end, centre, radius
        is_leading = count == 0 and end < last and first == -math.inf
        if not (is_leading and _distance(values, below) < NEGLIGIBLE * allowed):
            count += 1
            if not _distance(values, above) < NEGLIGIBLE * allowed:
                needed = count
        r = end
    return count if r < last else min(needed, count)
