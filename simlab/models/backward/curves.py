"""Positive functions whose logs are piecewise polynomials, so that small values keep their digits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from simlab.models.backward import kernels
from simlab.models.backward.kernels import COLUMNS, CONSTANT, HIGH, LOG_ZERO, LOW, NODES, SLOPE
from simlab.numerics.arrays import Floats, Integers, Mask
from simlab.numerics.batch import NumericalError, no_nan

LogFunctions = Callable[[Integers, Floats], Floats]  # (the curve of each panel, x[panel, node]) -> log f

MAX_ROUNDS, MAX_PANELS = 100, 2000  # the second for each curve
# A smooth function never has so many unfitted panels at once. What they show is the rounding in its values.
MANY_PANELS, NOISE_ALLOWANCE = 200, 50.0
FLAT = 1e-10  # a panel on which the log changes by less has no feature


class Accuracy(NamedTuple):
    """The relative error that a fit may have, and the value under which a function counts as 0."""

    relative: float
    negligible: float


class Curves(NamedTuple):
    """Functions on the whole line. Each has rising panels, of which the first and last are constant.

    Attributes
    ----------
    panels
        [panel, column], with the columns of `kernels`.
    starts, stops
        The range of panels of each curve.
    """

    panels: Floats
    starts: Integers
    stops: Integers

    @classmethod
    def ones(cls, size: int) -> Curves:
        """Curves that are 1 everywhere."""
        panels = _constant_panels(np.array([-np.inf, 0.0]), np.array([0.0, np.inf]), np.zeros(2))
        return cls(panels, np.full(size, 0), np.full(size, 2))

    @classmethod
    def joined(cls, parts: Sequence[Curves]) -> Curves:
        """The curves of each part in turn."""
        offsets = np.cumsum([0, *(len(part.panels) for part in parts[:-1])])
        return cls(
            np.concatenate([part.panels for part in parts]),
            np.concatenate([part.starts + offset for part, offset in zip(parts, offsets, strict=True)]),
            np.concatenate([part.stops + offset for part, offset in zip(parts, offsets, strict=True)]),
        )

    def take(self, index: Integers) -> Curves:
        return Curves(self.panels, self.starts[index], self.stops[index])

    def span(self) -> tuple[Floats, Floats]:
        """The points below and above which each curve is constant."""
        return self.panels[self.starts, HIGH], self.panels[self.stops - 1, LOW]

    def limits(self) -> tuple[Floats, Floats]:
        """Each curve's value below its span, and above it."""
        logs = self.panels[[self.starts, self.stops - 1], CONSTANT]
        below, above = np.where(logs > LOG_ZERO, np.exp(logs), 0.0)
        return below, above

    def landmarks(self) -> Floats:
        """[curve, landmark]: every second end of the panels on which a curve changes, and the last; or NaN.

        They frame a smoothed copy of the curve, and leave its panels room to widen.
        """
        places = self.starts[:, None] + np.arange((self.stops - self.starts).max())
        places = np.minimum(places, self.stops[:, None] - 1)
        low, high = self.panels[places, LOW], self.panels[places, HIGH]
        changes = self.panels[places, SLOPE] > FLAT / (high - low)
        is_kept = changes & (np.cumsum(changes, axis=1) % 2 == 1)
        last = np.fmax.reduce(np.where(changes, high, np.nan), axis=1)
        return np.column_stack([np.where(is_kept, low, np.nan), last])

    def at(self, which: Integers, x: Floats) -> Floats:
        """The values at x[i, point] of curve `which[i]`."""
        values = np.empty(x.shape)
        kernels.evaluate(*self.take(which), np.ascontiguousarray(x), values)
        return values

    def normal_areas(self, means: Floats, sds: Floats, lows: Floats, highs: Floats) -> Floats:
        """[curve, j]: the integral from `lows` to `highs` of a curve times the density of normal(mean, sd).

        The curves are at most 1. `sds` has one value for each, and the others are [curve, j].
        """
        areas = np.empty(lows.shape)
        means, sds, lows, highs = (np.array(values, float, order="C") for values in (means, sds, lows, highs))
        kernels.normal_areas(*self, means, sds, lows, highs, areas)
        return areas

    def product_areas(self, others: Curves, edges: Floats, wanted: Mask) -> Floats:
        """[curve, interval]: the integral of a curve times the other, between finite edges; 0 if unwanted."""
        areas = np.zeros(wanted.shape)
        kernels.product_areas(
            *self, *others, np.ascontiguousarray(edges), np.ascontiguousarray(wanted), areas
        )
        return areas


def fit_curves(log_f: LogFunctions, breaks: Floats, accuracy: Accuracy) -> Curves:
    """Interpolate log f at Chebyshev points, and halve each panel until its last coefficients are small.

    Parameters
    ----------
    log_f
        The logs of the functions; -inf is allowed.
    breaks
        [curve, break]: where the first panels end, in any order. Those that are not finite are ignored.
        Beyond the outermost, a function counts as constant. One with no two breaks must be constant.
    accuracy
        What the fit must reach.
    """
    owners, lows, highs = _first_panels(breaks)
    fitted_owners, fitted_panels = [], []
    for _ in range(MAX_ROUNDS):
        x = lows[:, None] * (1 - NODES) + highs[:, None] * NODES
        logs = np.maximum(no_nan(log_f(owners, x), "an exact probability"), LOG_ZERO, order="C")
        panels, fits = np.empty((owners.size, COLUMNS)), np.empty(owners.size, bool)
        is_noisy = np.bincount(owners)[owners] > MANY_PANELS
        tolerances = accuracy.relative * np.where(is_noisy, NOISE_ALLOWANCE, 1.0)
        kernels.interpolate(lows, highs, logs, tolerances, np.log(accuracy.negligible), panels, fits)
        fitted_owners.append(owners[fits])
        fitted_panels.append(panels[fits])
        if fits.all():
            return _assembled(np.concatenate(fitted_owners), np.concatenate(fitted_panels), accuracy)
        owners, lows, highs = owners[~fits], lows[~fits], highs[~fits]
        if np.bincount(owners).max() > MAX_PANELS:
            break
        middles = (lows + highs) / 2
        owners = np.concatenate([owners, owners])
        lows, highs = np.concatenate([lows, middles]), np.concatenate([middles, highs])
    raise NumericalError("the recursion over the looks did not reach its accuracy")


def _first_panels(breaks: Floats) -> tuple[Integers, Floats, Floats]:
    """The curve and the two ends of each panel between the breaks. Every curve gets at least one."""
    breaks = np.sort(np.where(np.isfinite(breaks), breaks, np.nan), axis=1)
    is_panel = breaks[:, 1:] > breaks[:, :-1]
    owners, places = np.nonzero(is_panel)
    (constant,) = np.nonzero(~is_panel.any(axis=1))
    return (
        np.concatenate([owners, constant]),
        np.concatenate([breaks[owners, places], np.full(constant.size, -1.0)]),
        np.concatenate([breaks[owners, places + 1], np.full(constant.size, 1.0)]),
    )


def _assembled(owners: Integers, panels: Floats, accuracy: Accuracy) -> Curves:
    """Put the panels in order, between two constant ones that carry each curve's end values outwards."""
    counts = np.bincount(owners)
    stops = np.cumsum(counts + 2)
    starts = stops - counts - 2
    order = np.lexsort((panels[:, LOW], owners))
    whole = np.empty((stops[-1], COLUMNS))
    whole[np.arange(order.size) + 2 * owners[order] + 1] = panels[order]
    first, last, far = whole[starts + 1], whole[stops - 2], np.full(counts.size, np.inf)
    at_minus_one = first[:, CONSTANT::2].sum(axis=1) - first[:, CONSTANT + 1 :: 2].sum(axis=1)
    logs = np.array([at_minus_one, last[:, CONSTANT:].sum(axis=1)])
    below, above = np.where(logs > np.log(accuracy.negligible), logs, LOG_ZERO)
    whole[starts] = _constant_panels(-far, first[:, LOW], below)
    whole[stops - 1] = _constant_panels(last[:, HIGH], far, above)
    return Curves(whole, starts, stops)


def _constant_panels(lows: Floats, highs: Floats, logs: Floats) -> Floats:
    panels = np.zeros((lows.size, COLUMNS))
    panels[:, LOW], panels[:, HIGH], panels[:, CONSTANT] = lows, highs, logs
    return panels
