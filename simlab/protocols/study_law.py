"""The joint law of the true theta and the statistic at a fixed size, from which further measures follow.

The verdicts and the sign of the estimate are constant between a few edges on x. A measure's masks, which in a
simulation have an entry for each study, here have one for each [sign of the effect, interval, cell].
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simlab.distributions.base import LOG_NO_MASS, Distribution
from simlab.distributions.families import Point
from simlab.measures.base import Measure
from simlab.models.base import Model
from simlab.numerics.arrays import Floats, Integers, Mask, Real, floats
from simlab.numerics.roots import crossing
from simlab.protocols.base import interval_masses
from simlab.protocols.effect_integrals import EffectIntegrals, Frame, frame_of
from simlab.protocols.order_statistic import Component, MostExtreme, last_borders
from simlab.rules.partition import Partition
from simlab.verdicts import REJECT, SCHOOLS, CutPoints, School

SIGNS = np.array([-1.0, 0.0, 1.0])  # of theta - theta0
MAX_LEFT_OUT = 1e-7  # the share of the estimate's mean size that may lie beyond the last border


def parts_by_sign(theta: Distribution, null: Real) -> dict[int, Component]:
    """A distribution as a mixture of its parts below, at and above the null value, by their place in SIGNS.

    A part that no cell has is left out.
    """
    if not theta.has_spread:
        parts = [Component(floats(np.sign(theta.loc - null) == sign), theta) for sign in SIGNS]
    else:
        parts = [_part(theta, -np.inf, null), Component(0.0, theta), _part(theta, null, np.inf)]
    return {place: part for place, part in enumerate(parts) if np.any(part.weight)}


def _part(theta: Distribution, low: Real, high: Real) -> Component:
    """The part between two limits. Where it has no mass, the whole stands in for it."""
    log_mass = theta.log_mass(low, high)
    has_mass = log_mass > LOG_NO_MASS
    part = theta.kept_within(np.where(has_mass, low, -np.inf), np.where(has_mass, high, np.inf))
    return Component(np.where(has_mass, np.exp(log_mass), 0.0), part)


@dataclass(frozen=True)
class Intervals:
    """The intervals of x within which nothing changes that some measures read."""

    model: Model
    cuts: Partition
    measures: Sequence[Measure]
    size: int
    further_edges: Sequence[Floats] = ()

    @cached_property
    def null_crossing(self) -> tuple[Floats, Floats]:
        """The least x whose estimate is at least the null value, and the least whose estimate is above it."""
        axis = self.model.axis

        def first(strict: bool) -> Floats:
            def excess(i: Integers, x: Floats) -> Floats:
                model = self.model.take(i)
                return model.estimate(x) - (np.nextafter(model.null, np.inf) if strict else model.null)

            start = axis.centre + np.zeros(self.size)
            return crossing(excess, start, axis.scale, axis.low, axis.high, axis.step)

        reaching = first(strict=False)
        return reaching, first(strict=True) if axis.step else reaching

    @cached_property
    def edges(self) -> Floats:
        """Rising, [edge, cell]."""
        rules = [self.cuts.of(s) for s in SCHOOLS if any(s in measure.schools for measure in self.measures)]
        rejections = [cut for cuts in (*rules, self.cuts.conflict) if cuts for cut in cuts[:2]]
        return np.sort([*rejections, *self.null_crossing, *self.further_edges], axis=0)

    @cached_property
    def lower_ends(self) -> Floats:
        """[interval, cell]."""
        return np.pad(self.edges, ((1, 0), (0, 0)), constant_values=-np.inf)

    @cached_property
    def upper_ends(self) -> Floats:
        """[interval, cell]."""
        return np.pad(self.edges, ((0, 1), (0, 0)), constant_values=np.inf)

    def rejected_by(self, cuts: CutPoints | None) -> Mask:
        assert cuts
        return np.equal(cuts.classify(self.lower_ends), REJECT)


@dataclass(frozen=True)
class SignLaw:
    """The `Law` of `simlab.measures.base`, which says what each member is, under one truth.

    `masses` holds the probabilities [sign of the effect, interval, cell].
    """

    intervals: Intervals
    masses: Floats

    @property
    def effect(self) -> Floats:
        return SIGNS[:, None, None]

    @property
    def estimate(self) -> Floats:
        ends, (reaching, above) = self.intervals.lower_ends, self.intervals.null_crossing
        return floats(ends >= above) - floats(ends < reaching)

    def rejected(self, school: School = "frequentist") -> Mask:
        return self.intervals.rejected_by(self.intervals.cuts.of(school))

    def rejected_upward(self, school: School = "frequentist") -> Mask:
        cuts = self.intervals.cuts.of(school)
        assert cuts
        return self.intervals.lower_ends >= cuts.reject_from

    @property
    def in_conflict(self) -> Mask:
        return self.intervals.rejected_by(self.intervals.cuts.conflict)

    def chance(self, event: Mask) -> Floats:
        return floats((self.masses * event).sum(axis=(0, 1)))


@dataclass(frozen=True, kw_only=True)
class StudyLaw(SignLaw, EffectIntegrals):
    """The `SizeLaw` of `simlab.measures.base`, for one study whose theta has this distribution."""

    @classmethod
    def of(cls, intervals: Intervals, theta: Distribution) -> StudyLaw:
        model, edges = intervals.model, intervals.edges
        masses = np.zeros((SIGNS.size, *intervals.lower_ends.shape))
        parts = parts_by_sign(theta, model.null)
        whole = None if theta.has_spread else interval_masses(model, theta, edges.T)
        for place, part in parts.items():
            own = interval_masses(model, part.theta, edges.T) if whole is None else whole
            masses[place] = part.weight * own.T
        return cls(intervals=intervals, masses=masses, theta=theta, null=model.null)

    def mean_estimate_size(self, event: Mask) -> Floats:
        model, intervals = self.intervals.model, self.intervals
        wanted = event & ((self.masses * (self.effect != 0)).sum(axis=0) > 0)
        if not wanted.any():
            return np.zeros(intervals.size)
        one_study = MostExtreme(model, "greater", [Component(1.0, self.theta)], 1, _estimate_size)
        (by_interval,) = one_study.masses(intervals.edges, each_relative=False, wanted=wanted)
        mean = floats((by_interval * wanted).sum(axis=0))
        if model.step:  # the last count is too near for a tail with no variance
            return np.where(self.theta.tail_index(upper=True) < 2, np.nan, mean)
        last = np.outer(last_borders(model), np.ones(intervals.size))
        beyond = interval_masses(model, self.theta, last.T).T[::2] * _estimate_size(model, last)
        is_reached = np.array([self.reaches_end(wanted, upper) for upper in (False, True)])
        return np.where((beyond * is_reached).sum(axis=0) > MAX_LEFT_OUT * mean, np.nan, mean)

    def reaches_end(self, event: Mask, upper: bool) -> Mask:
        """For each cell, whether an event holds all the way up, or down."""
        low, high = self.intervals.lower_ends, self.intervals.upper_ends
        return np.asarray((event & (low < high) & np.isinf(high if upper else low)).any(axis=0))

    def _stretches(self, event: Mask) -> Floats:
        """[stretch, low or high, cell]: an event's runs of intervals. Those that a cell lacks are empty."""
        low, high = self.intervals.lower_ends, self.intervals.upper_ends
        run = np.cumsum(event & ~np.pad(event[:-1], ((1, 0), (0, 0))), axis=0) * (event & (low < high))
        ends = []
        for number in np.unique(run[run > 0]):
            first = np.where(run == number, low, np.inf).min(axis=0)
            ends.append([first, np.where(run == number, high, first).max(axis=0)])
        return np.reshape(ends, (-1, 2, self.intervals.size))

    def chance_at(self, event: Mask, cells: Integers, theta: Point) -> Floats:
        model, chance = self.intervals.model.take(cells), np.zeros(cells.size)
        for ends in self._stretches(event):
            chance += interval_masses(model, theta, ends[:, cells].T)[:, 1]
        return chance

    def frame(self, event: Mask) -> Frame:
        return frame_of(self.intervals.model, self._stretches(event).reshape(-1, self.intervals.size))


def _estimate_size(model: Model, x: Floats) -> Floats:
    return np.abs(model.estimate(x) - model.null)
