"""Where functions cross zero, over the reals or the integers, for many functions at once."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from simlab.numerics.arrays import Flags, Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import NumericalError, no_nan

Excess = Callable[[Integers, Floats], Floats]  # (which functions, where) -> their values
Shape = Literal["rising", "falling", "valley"]
TIE = 1e-12  # values this close, relatively, count as equal
HUGE = 1e300  # stands for an infinite level, and can be subtracted from one
MAX_STEPS = 2200  # halving or doubling crosses the whole range of doubles in fewer
MAX_GROWTH = 64  # of the stride, from one step of the bracketing to the next
FIRST_GRID, LATER_GRID = 41, 9  # the points in each round of the search for a valley's floor


def excess_over(value: Real, level: Real, strict: bool = False) -> Floats:
    """At least 0 where value >= level (value > level, if strict), taking near ties as ties.

    Every verdict goes through this, on logs: P(X >= 2) = 0.01 must count as p <= 0.01 although
    it computes as 0.010000000000000002.
    """
    level = np.clip(level, -HUGE, HUGE)
    slack = TIE * np.maximum(1, np.abs(level))
    return floats(value - (level + slack if strict else level - slack))


class Effort(NamedTuple):
    """How closely cut points are sought."""

    precision: float = 1e-13  # that of `crossing`
    grids: int = 16  # in the search for a valley's floor; each is 4 times as fine as the last


class Axis(NamedTuple):
    """Where a statistic lives. `step` is 1 for counts and 0 for continuous statistics."""

    centre: Real
    scale: Real
    low: Real
    high: Real
    step: float
    effort: Effort = Effort()


class Bracket(NamedTuple):
    """Two points on either side of each root, with the function's values there."""

    newest: Floats
    f_newest: Floats
    opposite: Floats
    f_opposite: Floats

    def take(self, chosen: Mask) -> "Bracket":
        return Bracket._make(values[chosen] for values in self)

    def upper_end(self) -> Floats:
        """The end at which the function is >= 0."""
        return np.where(self.f_newest >= 0, self.newest, self.opposite)


def crossing(
    excess: Excess, start: Real, stride: Real, low: Real, high: Real, step: float, precision: float = 1e-13
) -> Floats:
    """The least x in [low, high] at which a rising function is >= 0.

    It is -inf if that holds at `low` already, and inf if it never does. The root is bracketed
    by growing strides, then found by Chandrupatla's method.

    Parameters
    ----------
    excess
        The functions' values, given which of them are meant and the points.
    start, stride
        Where each search begins, and the length of its first stride.
    low, high
        The ends of the range. Of these four, at least one has a value for each function.
    step
        1 to search the integers, or 0 for the reals.
    precision
        Over the reals, the error allowed, as a share of the root's size plus the stride.
    """
    start, stride, low, high = (np.array(a, float) for a in np.broadcast_arrays(start, stride, low, high))
    if step:
        bracket, root = _find_bracket(excess, np.round(start), np.ceil(stride), low, high)
    else:
        bracket, root = _find_bracket(excess, start, stride, low, high)
    inside = np.isnan(root)
    members = np.flatnonzero(inside)
    root[inside] = _chandrupatla(excess, members, bracket.take(inside), stride[inside], step, precision)
    return root


def _find_bracket(
    excess: Excess, start: Floats, stride: Floats, low: Floats, high: Floats
) -> tuple[Bracket, Floats]:
    """Stride towards each root until the sign changes.

    Also returns the roots so far: -inf or inf where an end of the range came first, and NaN elsewhere.
    """
    new = np.clip(start, low, high)
    active = np.arange(new.size)
    f_new = no_nan(np.array(excess(active, new), float), "a cut point")
    old, f_old, root = new.copy(), f_new.copy(), np.full(new.size, np.nan)
    growth = 2.0
    for _ in range(MAX_STEPS):
        downward = f_new[active] >= 0
        ended = np.where(downward, new[active] <= low[active], new[active] >= high[active])
        root[active[ended]] = np.where(downward[ended], -np.inf, np.inf)
        active, downward = active[~ended], downward[~ended]
        if active.size:
            old[active], f_old[active] = new[active], f_new[active]
            moved = new[active] + np.where(downward, -stride[active], stride[active])
            new[active] = np.clip(moved, low[active], high[active])
            f_new[active] = no_nan(excess(active, new[active]), "a cut point")
            active = active[(f_new[active] >= 0) == downward]
            stride = stride * np.floor(growth)
            growth = min(1.5 * growth, MAX_GROWTH)
        if not active.size:
            return Bracket(new, f_new, old, f_old), root
    raise NumericalError("a cut point could not be bracketed")


def _chandrupatla(
    excess: Excess, members: Integers, bracket: Bracket, unit: Floats, step: float, precision: float
) -> Floats:
    """Narrow each bracket to its root, by Chandrupatla's method (1997, Adv. Eng. Softw. 28, 145-149).

    Each round stops the brackets that are narrow enough, tries a point a `share` of the way across
    the others, keeps the part that holds the root, and chooses the next share.
    """
    root, active = np.empty(members.size), np.arange(members.size)
    share = _secant_share(bracket)
    for _ in range(MAX_STEPS):
        tolerance = step or precision * (np.abs(bracket.newest) + unit)
        done = np.abs(bracket.opposite - bracket.newest) <= (step or 2 * tolerance)
        root[active[done]] = bracket.upper_end()[done]
        if done.all():
            return root
        x = _trial_point(bracket, share, tolerance)
        if done.any():
            going = ~done
            active, x, unit, bracket = active[going], x[going], unit[going], bracket.take(going)
        if step:
            x = np.round(x)
        f_x = no_nan(excess(members[active], x), "a cut point")
        bracket, dropped, f_dropped = _shrink(bracket, x, f_x)
        share = _next_share(bracket, dropped, f_dropped)
    raise NumericalError("the search for a cut point did not converge")


def _secant_share(bracket: Bracket) -> Floats:
    """How far across the bracket its chord crosses zero, kept clear of the ends."""
    share = bracket.f_newest / (bracket.f_newest - bracket.f_opposite)
    return np.clip(np.nan_to_num(share, nan=0.5), 0.05, 0.95)


def _trial_point(bracket: Bracket, share: Floats, tolerance: Real) -> Floats:
    """The point a `share` of the way from the newest end, but at least `tolerance` from both."""
    span = bracket.opposite - bracket.newest
    margin = tolerance / np.abs(span)
    return floats(bracket.newest + np.clip(share, margin, 1 - margin) * span)


def _shrink(bracket: Bracket, x: Floats, f_x: Floats) -> tuple[Bracket, Floats, Floats]:
    """The bracket with x in place of the end of the same sign; and that end, with its value."""
    newest, f_newest, opposite, f_opposite = bracket
    same = (f_x >= 0) == (f_newest >= 0)
    narrower = Bracket(x, f_x, np.where(same, opposite, newest), np.where(same, f_opposite, f_newest))
    return narrower, np.where(same, newest, opposite), np.where(same, f_newest, f_opposite)


def _next_share(bracket: Bracket, c: Floats, fc: Floats) -> Floats:
    """Inverse quadratic interpolation through the ends and the dropped point c, or else bisection.

    Chandrupatla's test on xi and phi says whether that parabola is monotone across the bracket.
    """
    a, fa, b, fb = bracket
    xi = (a - b) / (c - b)
    phi = (fa - fb) / (fc - fb)
    is_monotone = (phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi)
    share = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
    return np.where(is_monotone, share, 0.5)


def _point_below_zero(excess: Excess, axis: Axis, symmetric: Mask) -> tuple[Floats, Mask]:
    """A point where a function that falls and then rises is negative, or else least; and if it is negative.

    Each grid frames the least value of the one before. The 16th has steps of 1e-9 of the distance from
    the centre, so only a dip narrower than that counts as none.
    """
    centre, scale, low, high = map(floats, (axis.centre, axis.scale, axis.low, axis.high))
    step = axis.step
    found = np.round(centre) if step else centre.copy()
    missed = excess(np.arange(found.size), found) >= 0
    active = np.flatnonzero(missed & ~symmetric)
    left, right = (np.arcsinh((end - centre) / scale)[active] for end in (low, high))
    for points in (FIRST_GRID, *[LATER_GRID] * (axis.effort.grids - 1)):
        if not active.size:
            break
        grid, columns = np.linspace(left, right, points), np.arange(active.size)
        x = centre[active] + scale[active] * np.sinh(grid)
        x = np.clip(np.round(x) if step else x, low[active], high[active])
        values = excess(np.tile(active, points), x.ravel()).reshape(x.shape)
        best = no_nan(values, "a cut point").argmin(axis=0)
        last_best = points - 1 - values[::-1].argmin(axis=0)
        below = values[best, columns] < 0
        has_floor = below | (best > 0) | (last_best < points - 1)  # a flat function keeps the last point
        found[active[has_floor]], missed[active] = x[best, columns][has_floor], ~below
        left = grid[np.maximum(best - 1, 0), columns][~below]
        right = grid[np.minimum(last_best + 1, points - 1), columns][~below]
        active = active[~below]
    return found, ~missed


def cut_points(
    excess: Excess,
    shape: Shape,
    axis: Axis,
    size: int,
    reach: Real = 2.0,
    stride: Real | None = None,
    symmetric: Flags = False,
) -> tuple[Floats, Floats]:
    """(low, high) such that a function is >= 0 just where x < low or x >= high.

    If a valley is never negative, both are at its floor, so that they still tell its two sides apart.

    Parameters
    ----------
    excess
        The functions' values, given which of them are meant and the points.
    shape
        Whether they rise, fall, or fall and then rise.
    axis
        Where x lives.
    size
        The number of functions.
    reach
        How many of the axis's scales from its centre the search starts.
    stride
        The length of its first stride; by default, one scale.
    symmetric
        Which functions are even, so that one search serves both sides.
    """
    stride = axis.scale if stride is None else stride
    centre, scale, least, most, reach, stride = (
        np.broadcast_to(value, size)
        for value in (axis.centre, axis.scale, axis.low, axis.high, reach, stride)
    )
    symmetric = np.broadcast_to(symmetric, size)
    low, high = np.full(size, -np.inf), np.full(size, np.inf)
    resolution = axis.step, axis.effort.precision
    rising = falling = np.arange(size)
    rises_from, falls_to = least, most
    if shape == "valley":
        full_axis = Axis(centre, scale, least, most, axis.step, axis.effort)
        inside, dips = _point_below_zero(excess, full_axis, symmetric)
        rises_from = falls_to = inside
        low[~dips] = high[~dips] = inside[~dips]
        rising = np.flatnonzero(dips)
        falling = rising[~symmetric[rising]]
    if shape != "falling" and rising.size:
        start, ends = (centre + reach * scale)[rising], (rises_from[rising], most[rising])
        high[rising] = crossing(lambda i, x: excess(rising[i], x), start, stride[rising], *ends, *resolution)
    if shape != "rising" and falling.size:  # a falling function of x is a rising one of -x
        start, ends = (reach * scale - centre)[falling], (-falls_to[falling], -least[falling])
        low[falling] = axis.step - crossing(
            lambda i, x: excess(falling[i], -x), start, stride[falling], *ends, *resolution
        )
    return (np.where(symmetric, -high, low) if shape == "valley" else low), high
