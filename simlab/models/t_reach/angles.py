"""The mean of f((r + lean sin a) / cos a) over a random angle a.

The angle's density is proportional to cos(a)^p sin(a)^q. Integrals run over s = tan(a / 2), in which the
sine and the cosine are rational, so that the angles that lead to a panel's ends solve a quadratic.
"""

import math
from typing import NamedTuple

import numpy as np

from simlab.models.t_reach.panels import (
    CENTRE,
    CONSTANT,
    HIGH,
    LOW,
    NODES,
    ORDER,
    RADIUS,
    WEIGHTS,
)
from simlab.numerics.arrays import Floats, Integers
from simlab.sampling.elementary import exp, log1p, multiply_add
from simlab.sampling.jit import inline, kernel

SPAN = 6.7  # the angle is within SPAN / sqrt(p + q) of its mode, but for a chance of 2e-11
WIDEST = math.pi / 2 - 1e-12  # at a right angle the argument of f is infinite
NEAREST_POLE = math.tan(WIDEST / 2)
POLE_RATIO = 6.0  # the most by which the distance to a pole may fall within one Gauss rule
LEAST_CHANGE = -1 + 1e-15  # keeps the logarithm of a vanishing sine or cosine finite
LOG_NO_DENSITY = -600.0


class Angle(NamedTuple):
    """A random angle's law, and how it acts. `low`, `mode` and `high` are values of s."""

    lean: float
    cosine_power: float
    sine_power: float
    low: float
    mode: float
    high: float


def angle_law(lean: float, cosine_power: float, sine_power: float) -> Angle:
    """The law with these powers. With no `lean` the angle's sign has no effect, and it is taken positive."""
    mode = math.atan2(math.sqrt(sine_power), math.sqrt(cosine_power))
    span = SPAN / math.sqrt(max(cosine_power + sine_power, 1))
    low, high = max(mode - span, -WIDEST if lean else 0.0), min(mode + span, WIDEST)
    return Angle(lean, cosine_power, sine_power, math.tan(low / 2), math.tan(mode / 2), math.tan(high / 2))


@inline
def polynomial(table: Floats, panel: int, r: float) -> float:
    """A panel's value at r, which rounding may have put just outside it."""
    place = min(max((r - table[panel, CENTRE]) * (1 / table[panel, RADIUS]), -1.0), 1.0)
    value = 0.0
    for power in range(ORDER - 1, -1, -1):
        value = multiply_add(value, place, table[panel, CONSTANT + power])
    return value


@kernel
def multiply_by_polynomials(table: Floats, panels: Integers, points: Floats, heights: Floats) -> None:
    """Multiply each heights[i, node] by the value of panel `panels[i]` at points[i, node]."""
    for i in range(panels.size):
        panel = panels[i]
        for j in range(points.shape[1]):
            heights[i, j] *= polynomial(table, panel, points[i, j])


@inline
def argument(r: float, lean: float, s: float) -> float:
    """(r + lean sin a) / cos a."""
    return (r * (1 + s * s) + 2 * lean * s) / ((1 - s) * (1 + s))


@inline
def _solution(r: float, lean: float, wanted: float, is_rising: bool) -> float:
    """The s at which `argument` has the wanted value, on its rising or its falling branch."""
    root = lean + math.sqrt(max(lean * lean + (wanted - r) * (wanted + r), 0.0))
    if root == 0:
        return 0.0
    return (wanted - r) / root if is_rising else -root / (wanted + r)


@inline
def density(angle: Angle, s: float) -> float:
    """The density of s, but for a constant. It is taken relative to the mode, as the powers may be 1e9."""
    mode, inverse = angle.mode, 1 / (1 + s * s)
    shift = (s - mode) * inverse
    cosine_change = shift * (s + mode) * (-2 / (1 - mode * mode))
    log_density = angle.cosine_power * log1p(max(cosine_change, LEAST_CHANGE))
    if angle.sine_power > 0:
        sine_change = shift * (1 - s * mode) * (1 / mode)
        log_density += angle.sine_power * log1p(max(sine_change, LEAST_CHANGE))
    return exp(max(log_density, LOG_NO_DENSITY)) * inverse


@inline
def _turn(r: float, angle: Angle) -> float:
    """The s at which the argument turns, kept within the angle's range; its lower end if there is none."""
    lean = angle.lean
    if not abs(r) > lean > 0:
        return angle.low
    turn = -lean / (r + math.copysign(math.sqrt((r - lean) * (r + lean)), r))
    return min(max(turn, angle.low), angle.high)


@inline
def _add_piece(
    table: Floats, panel: int, angle: Angle, r: float, first: float, last: float, sums: Floats
) -> None:
    """Add the terms of Gauss's rule between two values of s of one sign, which lead to one panel.

    The argument has poles at s = -1 and 1, so a piece that comes close to one is cut geometrically.
    """
    sign = math.copysign(1.0, first + last)
    inner, outer = min(sign * first, sign * last), min(max(sign * first, sign * last), NEAREST_POLE)
    while inner < outer:
        end = min(outer, 1 - (1 - inner) / POLE_RATIO) if math.isfinite(table[panel, RADIUS]) else outer
        middle, radius = sign * (inner + end) / 2, (end - inner) / 2
        for j in range(ORDER):
            s = middle + radius * NODES[j]
            value = polynomial(table, panel, argument(r, angle.lean, s))
            sums[j] += value * density(angle, s) * (radius * WEIGHTS[j])
        inner = end


@kernel
def fill_integrals(table: Floats, angle: Angle, points: Floats, out: Floats) -> None:
    """At each point r, integrate f(argument) times `density` over s, for the function f in `table`.

    The range of s is cut at the mode, where the argument turns, and where it passes from panel to panel.
    Each piece then has a smooth integrand.
    """
    sums, lean = np.empty(ORDER), angle.lean  # a sum for each node, so that their loop is vectorised
    for i in range(points.size):
        r = points[i]
        turn = _turn(r, angle)
        ends = (angle.low, min(turn, angle.mode), max(turn, angle.mode), angle.high)
        sums.fill(0.0)
        for branch in range(len(ends) - 1):
            start, stop = ends[branch], ends[branch + 1]
            if start >= stop:
                continue
            least, most = argument(r, lean, start), argument(r, lean, stop)
            is_rising = least <= most
            if not is_rising:
                start, stop, least, most = stop, start, most, least
            for panel in range(table.shape[0]):
                low, high = table[panel, LOW], table[panel, HIGH]
                if high > least and low <= most:
                    first = start if low <= least else _solution(r, lean, low, is_rising)
                    last = stop if high > most else _solution(r, lean, high, is_rising)
                    _add_piece(table, panel, angle, r, first, last, sums)
        out[i] = sums.sum()
