"""Where functions cross zero, over the reals or the integers, for many functions at once."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from simlab.numerics.arrays import Index, Real
from simlab.numerics.batch import NumericalError, no_nan

Excess = Callable[[Index, Real], Real]  # (which functions, where) -> their values
Shape = Literal["rising", "falling", "valley"]
TIE = 1e-12
MAX_STEPS = 2200  # halving or doubling crosses the whole range of doubles in fewer


def excess_over(value: Real, level: Real, strict: bool = False) -> Real:
    """At least 0 where value >= level (value > level, if strict), taking near ties as ties.

    Every verdict goes through this, on logs: P(X >= 2) = 0.01 must count as p <= 0.01 although
    it computes as 0.010000000000000002.
    """
    level = np.clip(level, -1e300, 1e300)
    slack = TIE * np.maximum(1, np.abs(level))
    return value - (level + slack if strict else level - slack)


class Axis(NamedTuple):
    """Where a statistic lives. `step` is 1 for counts and 0 for continuous statistics."""

    centre: Real
    scale: Real
    low: Real
    high: Real
    step: float


def crossing(
    excess: Excess, start: Real, stride: Real, low: Real, high: Real, step: float, precision: float = 1e-13
) -> Real:
    """The least x in [low, high] at which a rising function is >= 0.

    It is -inf if that holds at `low` already, and inf if it never does. The root is bracketed
    by growing strides from `start`, then found by Chandrupatla's (1997) method.
    """
    start, stride, low, high = (np.array(a, float) for a in np.broadcast_arrays(start, stride, low, high))
    unit = stride.copy()
    if step:
        start, stride = np.round(start), np.ceil(stride)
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
            stride *= np.floor(growth)
            growth = min(1.5 * growth, 64)
        if not active.size:
            break
    else:
        raise NumericalError("a cut point could not be bracketed")
    active = np.flatnonzero(np.isnan(root))
    bracket = new[active], f_new[active], old[active], f_old[active]
    root[active] = _narrow(excess, active, *bracket, unit[active], step, precision)
    return root


def _narrow(
    excess: Excess,
    index: Index,
    a: Real,
    fa: Real,
    b: Real,
    fb: Real,
    unit: Real,
    step: float,
    precision: float,
) -> Real:
    root, places = np.empty(a.size), np.arange(a.size)
    t = np.clip(np.nan_to_num(fa / (fa - fb), nan=0.5), 0.05, 0.95)
    for _ in range(MAX_STEPS):
        least = step or precision * (np.abs(a) + unit)
        done = np.abs(b - a) <= (step or 2 * least)
        root[places[done]] = np.where(fa >= 0, a, b)[done]
        if done.all():
            return root
        margin = least / np.abs(b - a)
        x = a + np.clip(t, margin, 1 - margin) * (b - a)
        if done.any():
            places, x, a, fa, b, fb, unit = (v[~done] for v in (places, x, a, fa, b, fb, unit))
        x = np.round(x) if step else x
        fx = no_nan(excess(index[places], x), "a cut point")
        same = (fx >= 0) == (fa >= 0)
        c, fc = np.where(same, a, b), np.where(same, fa, fb)
        a, fa, b, fb = x, fx, np.where(same, b, a), np.where(same, fb, fa)
        xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
        t = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
        t = np.where((phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi), t, 0.5)
    raise NumericalError("the search for a cut point did not converge")


def _point_below_zero(excess: Excess, axis: Axis, symmetric: Real) -> Real:
    """A point where a function that falls and then rises is negative; NaN where there is none.

    Each grid frames the least value of the one before. The last has steps of 1e-9 of the distance from
    the centre, so only a dip narrower than that counts as none.
    """
    centre, scale, low, high, step = axis
    found: Real = np.round(centre) if step else centre.copy()
    missed = excess(np.arange(found.size), found) >= 0
    found[missed] = np.nan
    active = np.flatnonzero(missed & ~symmetric)
    left, right = (np.arcsinh((end - centre) / scale)[active] for end in (low, high))
    for points in (41, *[9] * 15):
        if not active.size:
            break
        grid, columns = np.linspace(left, right, points), np.arange(active.size)
        x = centre[active] + scale[active] * np.sinh(grid)
        x = np.clip(np.round(x) if step else x, low[active], high[active])
        values = excess(np.tile(active, points), x.ravel()).reshape(x.shape)
        best = no_nan(values, "a cut point").argmin(axis=0)
        last_best = points - 1 - values[::-1].argmin(axis=0)
        below = values[best, columns] < 0
        found[active[below]] = x[best, columns][below]
        left = grid[np.maximum(best - 1, 0), columns][~below]
        right = grid[np.minimum(last_best + 1, points - 1), columns][~below]
        active = active[~below]
    return found


def cut_points(
    excess: Excess,
    shape: Shape,
    axis: Axis,
    size: int,
    reach: Real = 2.0,
    stride: Real = None,
    symmetric: Real = False,
) -> tuple[Real, Real]:
    """(low, high) such that a function is >= 0 just where x < low or x >= high.

    The search starts `reach` scales from the centre. `symmetric` marks functions that are even.
    """
    stride = axis.scale if stride is None else stride
    centre, scale, least, most, reach, stride, symmetric = (
        np.broadcast_to(value, size) for value in (*axis[:4], reach, stride, symmetric)
    )
    low, high = np.full(size, -np.inf), np.full(size, np.inf)
    rising = falling = np.arange(size)
    rises_from, falls_to = least, most
    if shape == "valley":
        full_axis = Axis(centre, scale, least, most, axis.step)
        rises_from = falls_to = _point_below_zero(excess, full_axis, symmetric)
        high[np.isnan(rises_from)] = -np.inf
        rising = np.flatnonzero(~np.isnan(rises_from))
        falling = rising[~symmetric[rising]]
    if shape != "falling" and rising.size:
        start, ends = (centre + reach * scale)[rising], (rises_from[rising], most[rising])
        high[rising] = crossing(lambda i, x: excess(rising[i], x), start, stride[rising], *ends, axis.step)
    if shape != "rising" and falling.size:
        start, ends = (reach * scale - centre)[falling], (-falls_to[falling], -least[falling])
        low[falling] = axis.step - crossing(
            lambda i, x: excess(falling[i], -x), start, stride[falling], *ends, axis.step
        )
    return (np.where(symmetric, -high, low) if shape == "valley" else low), high
