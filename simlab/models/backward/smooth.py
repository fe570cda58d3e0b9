"""The backward recursion for a continuous statistic: log h is held as a piecewise polynomial."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from simlab.distributions.base import Distribution
from simlab.models.backward import Looks, Reach
from simlab.models.backward.curves import Accuracy, Curves, fit_curves
from simlab.models.base import Model
from simlab.numerics.arrays import Floats, Integers, Mask

DENSITY_ACCURACY = Accuracy(relative=1e-8, negligible=1e-280)


class SmoothReach(Reach):
    """A model defines one step of the recursion, the density of x, and where each of them changes.

    The designs take their steps together, so `rows` holds the same look of several designs.

    Parameters
    ----------
    model
        It has a member for each row.
    looks
        Where studies go on.

    Attributes
    ----------
    accuracy
        To which h is fitted. `step` must be smooth to a little better than this.
    """

    accuracy: ClassVar[Accuracy] = Accuracy(relative=1e-8, negligible=1e-30)

    def __init__(self, model: Model, looks: Looks) -> None:
        self.model, self.looks = model, looks

    @abstractmethod
    def breaks(self, rows: Integers, earlier: Curves) -> Floats:
        """[row, break]: values of x that frame h, in any order; those that are not finite are ignored.

        Panels between them are halved until they fit. Beyond the outermost two, h counts as constant.
        `earlier` has a curve for each row: h at the look before, whose row is one less.
        """

    @abstractmethod
    def step(self, rows: Integers, earlier: Curves, which: Integers, x: Floats) -> Floats:
        """h at x[panel, node]. Panel i is of `rows[which[i]]`, and of curve `which[i]` of `earlier`."""

    @abstractmethod
    def log_density(self, rows: Integers, x: Floats, theta: Distribution) -> Floats:
        """The log density of x[node, case] at a fixed size. `theta` has a member for each case."""

    @abstractmethod
    def density_breaks(self, rows: Integers, theta: Distribution) -> Floats:
        """[case, break]: values of x that frame that density; one must lie near its peak."""

    @cached_property
    def curves(self) -> Curves:
        """h at every row."""
        designs, counts = np.arange(self.looks.counts.size), self.looks.counts
        rows_by_look, curves_by_look = [self.looks.first_rows[:-1]], [Curves.ones(designs.size)]
        for look in range(1, counts.max()):
            (continuing,) = np.nonzero(counts[designs] > look)
            designs, earlier = designs[continuing], curves_by_look[-1].take(continuing)
            rows = self.looks.first_rows[designs] + look
            log_step = partial(self._log_step, rows, earlier)
            rows_by_look.append(rows)
            curves_by_look.append(fit_curves(log_step, self.breaks(rows, earlier), self.accuracy))
        return Curves.joined(curves_by_look).take(np.argsort(np.concatenate(rows_by_look)))

    def _log_step(self, rows: Integers, earlier: Curves, which: Integers, x: Floats) -> Floats:
        return np.log(np.maximum(self.step(rows, earlier, which, x), 0))

    def masses(self, rows: Integers, edges: Floats, wanted: Mask, theta: Distribution) -> Floats:
        """Where h varies, it is integrated against the density. Beyond, the model's own tails serve."""
        reach = self.curves.take(rows)
        first, last = reach.span()

        def log_density(cases: Integers, x: Floats) -> Floats:
            return self.log_density(rows[cases], np.ascontiguousarray(x.T), theta.take(cases)).T

        breaks = np.column_stack([first, last, self.density_breaks(rows, theta)])
        density = fit_curves(log_density, np.clip(breaks, first[:, None], last[:, None]), DENSITY_ACCURACY)
        masses = reach.product_areas(density, np.clip(edges, first[:, None], last[:, None]), wanted)
        model = self.model.take(rows)
        return masses + outer_masses(model, theta, edges, wanted, (first, last), reach.limits())


def outer_masses(
    model: Model,
    theta: Distribution,
    edges: Floats,
    wanted: Mask,
    span: tuple[Floats, Floats],
    limits: tuple[Floats, Floats],
) -> Floats:
    """The part of `Reach.masses` that lies below and above the span of each h, where h is at its limits."""
    (first, last), (below, above) = span, limits
    masses = np.zeros(wanted.shape)
    for level, outer_edges in (
        (below, np.minimum(edges, first[:, None])),
        (above, np.maximum(edges, last[:, None])),
    ):
        cases, places = np.nonzero(wanted & (level[:, None] > 0) & (np.diff(outer_edges) > 0))
        if cases.size:
            ends = np.array([outer_edges[cases, places], outer_edges[cases, places + 1]])
            tails = model.take(cases).tails(ends, theta.take(cases))
            masses[cases, places] += level[cases] * _mass_between(*tails)
    return masses


def _mass_between(below: Floats, above: Floats) -> Floats:
    """The mass between two points, from whichever of their tails [point, case] are the smaller."""
    masses: Floats = np.where(below[1] <= 0.5, below[1] - below[0], above[0] - above[1])
    return np.maximum(masses, 0)
