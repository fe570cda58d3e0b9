"""h at every look of some t designs, and its integrals against the law of t."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from simlab.distributions.base import Distribution
from simlab.models.backward import Looks, Reach, kernels
from simlab.models.backward.curves import Accuracy, Curves, fit_curves
from simlab.models.backward.smooth import outer_masses
from simlab.models.t_reach import angles
from simlab.models.t_reach.panels import CONSTANT, HIGH, LOW, NODES, WEIGHTS, constant_panel, restricted
from simlab.models.t_reach.step import Step, next_reach
from simlab.numerics.arrays import Floats, Integers, Mask

if TYPE_CHECKING:
    from simlab.models.t import TTest

# The log density is a difference of terms as large as t^2, so at a large t it has few digits to spare.
DENSITY_ACCURACY = Accuracy(relative=1e-6, negligible=1e-280)
MAX_CHANGE = 24.0  # of the log density's slope times the length of a piece that gets one Gauss rule
FARTHEST_CUT = 1e15  # even with one degree of freedom, too few studies pass it to change h
EVEN_CUTS = 1e-10  # cuts that mirror each other to this relative error count as symmetric


class StudentReach(Reach):
    """The recursion for Student's t, of one group or two.

    Parameters
    ----------
    model
        It has a member for each row.
    looks
        Where studies go on.

    Attributes
    ----------
    panels
        The tables of h in t, for each row in turn.
    first_panels
        The first panel of each row, and then the number of panels.
    spans, limits
        [side, row]: the values of t below and above which h is constant, and h there.
    """

    def __init__(self, model: TTest, looks: Looks) -> None:
        self.model = model
        size = len(looks.going_on)
        df, information = (np.full(size, value, float) for value in (model.df, model.precision**2))
        tables: list[Floats] = []
        for start, stop in pairwise(looks.first_rows):
            tables += _recursion(df[start:stop], information[start:stop], looks.going_on[start:stop])
        self.panels = np.concatenate(tables)
        self.first_panels = np.cumsum([0, *map(len, tables)])
        self.panels[:, :CONSTANT] *= np.repeat(np.sqrt(df), np.diff(self.first_panels))[:, None]
        self.spans, self.limits = np.zeros((2, size)), np.zeros((2, size))
        (rows,) = np.nonzero(np.diff(self.first_panels))
        outermost = self.panels[self.first_panels[rows]], self.panels[self.first_panels[rows + 1] - 1]
        for side, (panels, outer, inner) in enumerate(zip(outermost, (LOW, HIGH), (HIGH, LOW), strict=True)):
            is_endless = np.isinf(panels[:, outer])
            end = np.where(is_endless, panels[:, inner], panels[:, outer])
            self.spans[side, rows] = np.where(np.isfinite(end), end, 0.0)
            self.limits[side, rows] = np.where(is_endless, panels[:, CONSTANT], 0.0)

    def masses(self, rows: Integers, edges: Floats, wanted: Mask, theta: Distribution) -> Floats:
        """Where h varies, it is integrated against the density. Beyond, the model's own tails serve."""
        model, (first, last) = self.model.take(rows), self.spans[:, rows]
        density = _fitted_density(model, theta, first, last)
        cases, places = np.nonzero(wanted)
        lows, highs = (np.clip(edges[cases, places + end], first[cases], last[cases]) for end in (0, 1))
        intervals, lows, highs = _smooth_pieces(density, cases, lows, highs)
        own_rows = rows[cases[intervals]]
        pieces, panels, lows, highs = _overlaps(
            self.panels[:, HIGH], self.first_panels[own_rows], self.first_panels[own_rows + 1], lows, highs
        )
        intervals, radii = intervals[pieces], (highs - lows) / 2
        points = (lows + radii)[:, None] + radii[:, None] * NODES
        heights = density.at(cases[intervals], points)
        angles.multiply_by_polynomials(self.panels, panels, points, heights)
        below, above = self.limits[:, rows]
        masses = outer_masses(model, theta, edges, wanted, (first, last), (below, above))
        np.add.at(masses, (cases[intervals], places[intervals]), heights @ WEIGHTS * radii)
        return np.maximum(masses, 0)  # where h is all but 0, its polynomial may dip below


def _recursion(df: Floats, information: Floats, going_on: Floats) -> list[Floats]:
    """The table of h in r = t / sqrt(df) at each look of one design."""
    going_on = np.where(np.abs(going_on) > FARTHEST_CUT, np.copysign(np.inf, going_on), going_on)
    going_on = going_on / np.sqrt(df)[:, None, None]
    stays_even = np.logical_and.accumulate(_is_even(going_on)).tolist()
    steps = np.column_stack([df[:-1], df[1:], information[:-1] / information[1:]]).tolist()
    tables = [constant_panel(-np.inf, np.inf, 1.0)]
    for intervals, step, is_even in zip(going_on, steps, stays_even, strict=False):
        tables.append(next_reach(restricted(tables[-1], intervals), Step(*step), is_even))
    return tables


def _is_even(going_on: Floats) -> Mask:
    """The looks at which studies go on in one interval about 0, or in two that mirror each other."""
    low, inner_low, inner_high, high = going_on.reshape(-1, 4).T
    is_single = inner_high == high
    mirror_low = np.where(is_single, inner_low, high)
    outer_match = np.isclose(-low, mirror_low, rtol=EVEN_CUTS, atol=0)
    inner_match: Mask = is_single | np.isclose(-inner_low, inner_high, rtol=EVEN_CUTS, atol=0)
    return outer_match & inner_match


def _fitted_density(model: TTest, theta: Distribution, first: Floats, last: Floats) -> Curves:
    """The density of t at a fixed size, between two points for each member."""

    def log_density(cases: Integers, t: Floats) -> Floats:
        members = np.repeat(cases, t.shape[1])
        return model.take(members).log_density(t.ravel(), theta.take(members)).reshape(t.shape)

    marks = [mark * model.precision for mark in (theta.centre, *theta.landmarks())]
    breaks = np.column_stack(np.broadcast_arrays(first, last, *marks))
    return fit_curves(log_density, np.clip(breaks, first[:, None], last[:, None]), DENSITY_ACCURACY)


def _smooth_pieces(
    density: Curves, cases: Integers, lows: Floats, highs: Floats
) -> tuple[Integers, Floats, Floats]:
    """Cut intervals into pieces on which the density changes little: each one's interval, and its ends."""
    intervals, panels, lows, highs = _overlaps(
        density.panels[:, kernels.HIGH], density.starts[cases], density.stops[cases], lows, highs
    )
    counts = (density.panels[panels, kernels.SLOPE] * (highs - lows) / MAX_CHANGE).astype(np.int64) + 1
    owners, places = _numbered(counts)
    lengths = ((highs - lows) / counts)[owners]
    starts = lows[owners] + places * lengths
    return intervals[owners], starts, starts + lengths


def _overlaps(
    panel_ends: Floats, starts: Integers, stops: Integers, lows: Floats, highs: Floats
) -> tuple[Integers, Integers, Floats, Floats]:
    """Cut each interval at the upper ends of its own run of panels, which cover it.

    It gives each piece's interval, its panel, and its two ends.
    """
    (intervals,) = np.nonzero(lows < highs)
    starts, stops, lows, highs = starts[intervals], stops[intervals], lows[intervals], highs[intervals]
    firsts = _panels_reaching(panel_ends, starts, stops, np.nextafter(lows, np.inf))
    lasts = _panels_reaching(panel_ends, firsts, stops, highs)
    owners, places = _numbered(lasts - firsts + 1)
    panels = firsts[owners] + places
    lows = np.where(places > 0, panel_ends[panels - 1], lows[owners])
    return intervals[owners], panels, lows, np.minimum(highs[owners], panel_ends[panels])


def _panels_reaching(panel_ends: Floats, starts: Integers, stops: Integers, x: Floats) -> Integers:
    """In each run of panels, the first that ends at its x or later, by bisection."""
    lasts = stops - 1
    while np.any(starts < lasts):
        middles = (starts + lasts) // 2
        reaches = (panel_ends[middles] >= x) | (starts == lasts)
        starts, lasts = np.where(reaches, starts, middles + 1), np.where(reaches, middles, lasts)
    return starts


def _numbered(counts: Integers) -> tuple[Integers, Integers]:
    """For groups with these counts of items: each item's group, and its place in that group."""
    groups = np.repeat(np.arange(counts.size), counts)
    return groups, np.arange(groups.size) - (np.cumsum(counts) - counts)[groups]
