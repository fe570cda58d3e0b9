"""The compiled loops of `curves`: fitting polynomials to logs, and integrating their exponentials."""

import math

import numpy as np
from numpy.polynomial import chebyshev, legendre

from simlab.numerics.arrays import Floats, Integers, Mask
from simlab.sampling.elementary import exp, multiply_add
from simlab.sampling.jit import inline, kernel

# The columns of a panel. Its polynomial is in t = (x - MIDDLE) STRETCH, which runs from -1 to 1, and has
# its coefficients from CONSTANT on. SLOPE is its steepest change for each unit of x.
LOW, HIGH, MIDDLE, STRETCH, SLOPE, CONSTANT = range(6)
TERMS = 16
COLUMNS = CONSTANT + TERMS
LOG_ZERO = -700.0
ROUNDING = 2e-15  # of x, relative to its size

# Chebyshev points on [0, 1]. They include the ends, so a panel sees any feature at which it was broken.
NODES = (1 - np.cos(np.pi * np.arange(TERMS) / (TERMS - 1))) / 2
TO_CHEBYSHEV = np.linalg.inv(chebyshev.chebvander(2 * NODES - 1, TERMS - 1)).T.copy()  # [node, degree]
TO_POWERS = np.array(
    [np.pad(chebyshev.cheb2poly(np.eye(k + 1)[k]), (0, TERMS - 1 - k)) for k in range(TERMS)]
)

POINTS = 32
GAUSS_NODES, GAUSS_WEIGHTS = legendre.leggauss(POINTS)
MAX_CHANGE = 128.0  # of slope times length; Gauss's rule then integrates an exponential to 1e-12
DROP = 30.0  # a normal density is followed until the integrand has fallen by this, in the log


@inline
def _polynomial(panels: Floats, panel: int, t: float) -> float:
    """Horner's rule in t^4, on four cubics that need not wait for each other."""
    square, total = t * t, 0.0
    for group in range(TERMS // 4):
        k = COLUMNS - 4 * (group + 1)
        lower = multiply_add(panels[panel, k + 1], t, panels[panel, k])
        upper = multiply_add(panels[panel, k + 3], t, panels[panel, k + 2])
        total = multiply_add(total, square * square, multiply_add(upper, square, lower))
    return total


@inline
def _find(panels: Floats, start: int, stop: int, x: float) -> int:
    """The panel that holds x, by bisection."""
    last = stop - 1
    while start < last:
        middle = (start + last) // 2
        if x < panels[middle, HIGH]:
            last = middle
        else:
            start = middle + 1
    return start


@inline
def _log_value(panels: Floats, panel: int, x: float) -> float:
    if panels[panel, STRETCH] == 0:
        return float(panels[panel, CONSTANT])
    return _polynomial(panels, panel, (x - panels[panel, MIDDLE]) * panels[panel, STRETCH])


@inline
def _is_zero(panels: Floats, panel: int) -> bool:
    return bool(panels[panel, CONSTANT] <= LOG_ZERO)


@inline
def _gauss_sum(logs: Floats) -> float:
    """Gauss's rule on [-1, 1] for the exponential of the logs at its nodes, which are overwritten."""
    for j in range(POINTS):
        logs[j] = GAUSS_WEIGHTS[j] * exp(max(logs[j], LOG_ZERO))
    total = 0.0
    for j in range(0, POINTS, 4):
        total += (logs[j] + logs[j + 1]) + (logs[j + 2] + logs[j + 3])
    return total


@inline
def _add_polynomial(
    panels: Floats, panel: int, origin: float, centre: float, half: float, logs: Floats
) -> None:
    """Add a panel's polynomial at Gauss's nodes about `origin + centre`."""
    stretch = panels[panel, STRETCH]
    shift, scale = (origin - panels[panel, MIDDLE] + centre) * stretch, half * stretch
    for j in range(POINTS):
        logs[j] += _polynomial(panels, panel, multiply_add(scale, GAUSS_NODES[j], shift))


@kernel
def interpolate(
    lows: Floats,
    highs: Floats,
    logs: Floats,
    tolerances: Floats,
    log_negligible: float,
    panels: Floats,
    fits: Mask,
) -> None:
    """Write the panel through each row of logs[panel, node], and whether it is accurate enough."""
    series = np.empty(TERMS)
    for i in range(lows.size):
        width, top, slope = highs[i] - lows[i], logs[i, 0], 0.0
        for j in range(1, TERMS):
            top = max(top, logs[i, j])
            slope = max(slope, abs(logs[i, j] - logs[i, j - 1]) / (NODES[j] - NODES[j - 1]))
        for k in range(COLUMNS):
            panels[i, k] = 0.0
        panels[i, LOW], panels[i, HIGH] = lows[i], highs[i]
        if top < log_negligible:
            panels[i, CONSTANT], fits[i] = LOG_ZERO, True
            continue
        panels[i, MIDDLE], panels[i, STRETCH] = (lows[i] + highs[i]) / 2, 2 / width
        panels[i, SLOPE] = slope / width
        for k in range(TERMS):
            series[k] = 0.0
        for j in range(TERMS):
            for k in range(TERMS):
                series[k] += logs[i, j] * TO_CHEBYSHEV[j, k]
        for j in range(TERMS):
            for k in range(TERMS):
                panels[i, CONSTANT + k] += series[j] * TO_POWERS[j, k]
        error = abs(series[TERMS - 1]) + abs(series[TERMS - 2])
        noise = ROUNDING * max(abs(lows[i]), abs(highs[i])) * panels[i, SLOPE]
        # Values close to negligible need fewer digits.
        fits[i] = error <= tolerances[i] + noise + 0.1 * math.exp(log_negligible - top)


@kernel
def evaluate(panels: Floats, starts: Integers, stops: Integers, x: Floats, values: Floats) -> None:
    """Write the value of curve i at each x[i, point]."""
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            panel = _find(panels, starts[i], stops[i], x[i, j])
            values[i, j] = 0.0 if _is_zero(panels, panel) else math.exp(_log_value(panels, panel, x[i, j]))


@kernel
def normal_areas(
    panels: Floats,
    starts: Integers,
    stops: Integers,
    means: Floats,
    sds: Floats,
    lows: Floats,
    highs: Floats,
    areas: Floats,
) -> None:
    """Write the integral of curve i times a normal density over each interval [i, j].

    Distances are taken from the mean, so that a narrow density far from 0 keeps its digits.
    """
    logs = np.empty(POINTS)
    for i in range(areas.shape[0]):
        precision = 1 / sds[i]
        for j in range(areas.shape[1]):
            mean, low, high = means[i, j], lows[i, j], highs[i, j]
            areas[i, j] = 0.0
            if not low < high:
                continue
            # The curve is at most 1, so the integrand at the point nearest the mean bounds what matters.
            nearest = min(max(mean, low), high)
            log_height = _log_value(panels, _find(panels, starts[i], stops[i], nearest), nearest)
            depth = ((nearest - mean) * precision) ** 2 / 2 - log_height + DROP
            radius = sds[i] * math.sqrt(2 * min(depth, -LOG_ZERO))
            first, last = max(low - mean, -radius), min(high - mean, radius)
            total = 0.0
            for panel in range(
                max(_find(panels, starts[i], stops[i], mean + first) - 1, starts[i]), stops[i]
            ):
                left, right = max(first, panels[panel, LOW] - mean), min(last, panels[panel, HIGH] - mean)
                if left >= last:
                    break
                if left >= right or _is_zero(panels, panel):
                    continue
                slope = panels[panel, SLOPE] + max(-left, right) * precision**2
                pieces = int(slope * (right - left) / MAX_CHANGE) + 1
                half = (right - left) / (2 * pieces)
                for piece in range(pieces):
                    centre = left + (2 * piece + 1) * half
                    for k in range(POINTS):
                        z = multiply_add(half, GAUSS_NODES[k], centre) * precision
                        logs[k] = -0.5 * z * z
                    _add_polynomial(panels, panel, mean, centre, half, logs)
                    total += half * _gauss_sum(logs)
            areas[i, j] = total * precision / math.sqrt(2 * math.pi)


@kernel
def product_areas(
    panels: Floats,
    starts: Integers,
    stops: Integers,
    other_panels: Floats,
    other_starts: Integers,
    other_stops: Integers,
    edges: Floats,
    wanted: Mask,
    areas: Floats,
) -> None:
    """Add the integral of the product of two curves over each wanted interval between edges[i]."""
    logs = np.empty(POINTS)
    for i in range(areas.shape[0]):
        for j in range(areas.shape[1]):
            left = edges[i, j]
            while wanted[i, j] and left < edges[i, j + 1]:
                panel = _find(panels, starts[i], stops[i], left)
                other = _find(other_panels, other_starts[i], other_stops[i], left)
                right = min(edges[i, j + 1], panels[panel, HIGH], other_panels[other, HIGH])
                if not (_is_zero(panels, panel) or _is_zero(other_panels, other)):
                    slope = panels[panel, SLOPE] + other_panels[other, SLOPE]
                    pieces = int(slope * (right - left) / MAX_CHANGE) + 1
                    half = (right - left) / (2 * pieces)
                    for piece in range(pieces):
                        centre = (2 * piece + 1) * half
                        for k in range(POINTS):
                            logs[k] = 0.0
                        _add_polynomial(panels, panel, left, centre, half, logs)
                        _add_polynomial(other_panels, other, left, centre, half, logs)
                        areas[i, j] += half * _gauss_sum(logs)
                left = right
