"""The backward kernel of the z test."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from simlab.distributions.base import Distribution
from simlab.models.backward import Looks
from simlab.models.backward.curves import Curves
from simlab.models.backward.smooth import SmoothReach
from simlab.numerics.arrays import Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import fill_gaps, pick

if TYPE_CHECKING:
    from simlab.models.z import ZTest

FARTHEST_STEP = 12.0  # in sds; a normal tail beyond it is negligible
AROUND_CUTS = np.array([-3.0, 1.0, 5.0])  # in sds, towards the side on which studies go on
INWARDS = np.array([1, -1, 1, -1])  # at the ends of two intervals
# A log density that changes so little over so many standard errors is changed by under 1e-8 by one error.
FLAT_SPAN, FLAT_CHANGE = 1000.0, 2e-3
LOG_TWO_PI = float(np.log(2 * np.pi))


class NormalReach(SmoothReach):
    """With w the earlier look's share of n, X' given x is normal with mean sqrt(w) x and variance 1 - w."""

    model: ZTest

    def __init__(self, model: ZTest, looks: Looks) -> None:
        super().__init__(model, looks)
        n = np.broadcast_to(model.n, len(looks.going_on))
        before = np.roll(n, 1)  # a first look takes no step, so its entry is not read
        self.shrinkage, self.sd = np.sqrt(before / n), np.sqrt(np.abs(n - before) / n)

    def breaks(self, rows: Integers, earlier: Curves) -> Floats:
        """h is the earlier h, cut to where studies go on, then smoothed and stretched."""
        going_on, sd = self.looks.going_on[rows - 1], self.sd[rows, None]
        lows, highs = going_on[:, :, :1], going_on[:, :, 1:]
        cuts = np.where((lows < highs) & np.isfinite(going_on), going_on, np.nan).reshape(rows.size, -1)
        marks = earlier.landmarks()
        goes_on = ((lows < marks[:, None]) & (marks[:, None] < highs)).any(axis=1)
        marks = np.where(goes_on, marks, np.nan)
        features = np.column_stack([marks, cuts])
        first = np.fmin.reduce(features, axis=1, keepdims=True) - FARTHEST_STEP * sd
        last = np.fmax.reduce(features, axis=1, keepdims=True) + FARTHEST_STEP * sd
        near_cuts = [cuts + distance * INWARDS * sd for distance in AROUND_CUTS]
        return floats(np.column_stack([first, last, marks, *near_cuts]) / self.shrinkage[rows, None])

    def step(self, rows: Integers, earlier: Curves, which: Integers, x: Floats) -> Floats:
        rows, earlier = rows[which], earlier.take(which)
        means, reach = self.shrinkage[rows, None] * x, np.zeros(x.shape)
        for lows, highs in self.looks.going_on[rows - 1].transpose(1, 2, 0):
            if np.any(lows < highs):
                ends = (np.broadcast_to(end[:, None], x.shape) for end in (lows, highs))
                reach += earlier.normal_areas(means, self.sd[rows], *ends)
        return reach

    def log_density(self, rows: Integers, x: Floats, theta: Distribution) -> Floats:
        """The mean over theta of the normal density. Unlike a likelihood ratio, it cancels at no x."""
        model = self.model.take(rows)

        def integrate(cases: Integers, gaps: Mask) -> Floats:
            part, points = model.take(cases), x[gaps]

            def log_normal(i: Integers, at: Floats) -> Floats:
                z = points[i] - (at - pick(part.null, i)) * pick(part.precision, i)
                return -0.5 * (z * z + LOG_TWO_PI)

            return theta.take(cases).log_expectation(log_normal, part.landmarks(points))

        return fill_gaps(_flat_log_density(model, x, theta), integrate)

    def density_breaks(self, rows: Integers, theta: Distribution) -> Floats:
        model = self.model.take(rows)
        marks: list[Real] = [theta.centre, *theta.landmarks()]
        return np.column_stack(
            [(mark - model.null) * model.precision + np.zeros(rows.size) for mark in marks]
        )

    def masses(self, rows: Integers, edges: Floats, wanted: Mask, theta: Distribution) -> Floats:
        """Where x is normal at a fixed size, its density needs no fitting."""
        law = self.model.take(rows).normal_law(theta)
        if law is None:
            return super().masses(rows, edges, wanted, theta)
        mean, sd = (np.broadcast_to(value, rows.size) for value in law)
        cases, places = np.nonzero(wanted)
        masses = np.zeros(wanted.shape)
        masses[cases, places] = self.curves.take(rows[cases]).normal_areas(
            mean[cases, None], sd[cases], edges[cases, places, None], edges[cases, places + 1, None]
        )[:, 0]
        return masses


def _flat_log_density(model: ZTest, x: Floats, theta: Distribution) -> Floats:
    """The log density of x where that of theta is so flat that the error does not change it; else NaN.

    There the likelihood can be too narrow for doubles to integrate over.
    """
    if not theta.has_spread:
        return np.full(x.shape, np.nan)
    below, here, above = (
        theta.log_density(model.estimate(x + shift)) for shift in (-FLAT_SPAN, 0, FLAT_SPAN)
    )
    is_flat = np.maximum(np.abs(below - here), np.abs(above - here)) < FLAT_CHANGE
    return np.where(is_flat, here - np.log(model.precision), np.nan)
