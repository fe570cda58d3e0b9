"""The joint law of the true theta and of where a study with looks ends, from which further measures follow.

It is the law of `study_law`, with a row for each look of each cell in the place of each cell.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.models.backward import Reach
from simlab.numerics.arrays import Floats, Integers, Mask, floats
from simlab.protocols.effect_integrals import EffectIntegrals, Frame, frame_of
from simlab.protocols.study_law import SIGNS, Intervals, SignLaw, parts_by_sign

CASES_AT_ONCE = 4096


@dataclass(frozen=True)
class Stops:
    """The intervals in which studies end, and their chances under any theta.

    Attributes
    ----------
    going_on
        [row, 2, 2]: as in `Looks`.
    reach, own_rows
        The recursion, and the place in it of each row.
    first_rows
        The first row of each cell, and then the number of rows.
    """

    intervals: Intervals
    going_on: Floats
    reach: Reach
    own_rows: Integers
    first_rows: Integers

    @cached_property
    def cell_of_row(self) -> Integers:
        return np.repeat(np.arange(self.first_rows.size - 1), np.diff(self.first_rows))

    @cached_property
    def ends_study(self) -> Mask:
        """[interval, row]."""
        lower_ends = self.intervals.lower_ends
        ends: Mask = lower_ends < self.intervals.upper_ends
        for low, high in self.going_on.transpose(1, 2, 0):
            ends &= (lower_ends < low) | (lower_ends >= high)
        return ends

    def masses(self, rows: Integers, event: Mask, theta: Distribution) -> Floats:
        """[interval, case]: the chances of ending within an event, at some rows, each with its own theta."""
        edges = np.concatenate([self.intervals.lower_ends, self.intervals.upper_ends[-1:]]).T
        wanted, masses = (event & self.ends_study).T, np.zeros((rows.size, len(self.ends_study)))
        cases = np.flatnonzero(wanted[rows].any(axis=1))
        for start in range(0, cases.size, CASES_AT_ONCE):
            some = cases[start : start + CASES_AT_ONCE]
            own, own_theta = rows[some], theta.take(some)
            found = self.reach.masses(self.own_rows[own], edges[own], wanted[own], own_theta)
            is_known = self.reach.is_known(self.own_rows[own], own_theta)
            masses[some] = np.where(is_known[:, None], np.where(wanted[own], found, 0.0), np.nan)
        return masses.T


@dataclass(frozen=True, kw_only=True)
class StoppingLaw(SignLaw, EffectIntegrals):
    """The `SizeLaw` of `simlab.measures.base`, but for the size of the estimate."""

    stops: Stops

    @classmethod
    def of(cls, stops: Stops, theta: Distribution, null: Floats) -> StoppingLaw:
        """`theta` and `null` have a member for each cell."""
        cells, masses = stops.cell_of_row, np.zeros((SIGNS.size, *stops.ends_study.shape))
        for place, part in parts_by_sign(theta, null).items():
            weight = np.broadcast_to(part.weight, null.size)[cells]
            own = stops.masses(np.arange(cells.size), weight > 0, part.theta.take(cells))
            masses[place] = weight * own
        return cls(intervals=stops.intervals, masses=masses, theta=theta, null=null, stops=stops)

    def chance(self, event: Mask) -> Floats:
        return floats(np.bincount(self.stops.cell_of_row, super().chance(event)))

    def chance_at(self, event: Mask, cells: Integers, theta: Point) -> Floats:
        first_rows = self.stops.first_rows
        looks = np.diff(first_rows)[cells]
        case = np.repeat(np.arange(cells.size), looks)
        rows = first_rows[cells][case] + np.arange(case.size) - (np.cumsum(looks) - looks)[case]
        return floats(np.bincount(case, self.stops.masses(rows, event, theta.take(case)).sum(axis=0)))

    def frame(self, event: Mask) -> Frame:
        """Every edge of every look has a say. The finest steps are those of the last look."""
        starts, edges = self.stops.first_rows[:-1], self.intervals.edges
        by_row = frame_of(self.intervals.model, edges)
        last = by_row.landmarks[:, self.stops.first_rows[1:] - 1]
        low, high = np.minimum.reduceat(by_row.low, starts), np.maximum.reduceat(by_row.high, starts)
        return Frame(np.array([low, high, *np.quantile(last, [0, 0.5, 1], axis=0)]), low, high)

    def reaches_end(self, event: Mask, upper: bool) -> Mask:
        ends = self.intervals.upper_ends if upper else self.intervals.lower_ends
        by_row = (event & self.stops.ends_study & np.isinf(ends)).any(axis=0)
        return np.bincount(self.stops.cell_of_row, by_row) > 0

    def mean_estimate_size(self, event: Mask) -> Floats:
        raise NotImplementedError("no measure that is exact from `estimates` is worked out with looks")
