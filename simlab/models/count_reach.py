"""The chances of stopping with a count in each interval: sums of h against the law at a fixed size."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simlab.distributions.base import Distribution
from simlab.models.backward import Looks, Reach
from simlab.models.count_recursion import Recursion, Steps, recursion
from simlab.numerics.arrays import Floats, Integers, Mask, floats

if TYPE_CHECKING:
    from simlab.models.counts import CountModel

FARTHEST_MEAN = 4e6  # the recursion follows a theta as far as this expected count
NO_MASS = 1e-15  # of the distribution of theta
HEADROOM = 1.5  # on theta, so that the recursion for H0 usually serves H1 as well
MAX_KEPT_STEPS = 4_000_000  # in the recursions that are remembered
PIECES_AT_ONCE = 250_000
LEAST_FITTED_RUN = 40  # fewer neighbouring counts cost less to integrate one by one than to interpolate
FIT_ERROR, LEAST_FITTED_MASS = 1e-9, 1e-250


class Pieces(NamedTuple):
    """Ranges [low, high) of counts on which h is constant, each within one interval of one case."""

    cases: Integers
    intervals: Integers
    lows: Floats
    highs: Floats
    h: Floats


class CountReach(Reach):
    """A design's recursion is run when it is first asked for, and only as far as its theta can reach."""

    def __init__(self, model: CountModel, looks: Looks) -> None:
        self.model, self.looks = model, looks
        self.sizes = np.broadcast_to(floats(model.n), len(looks.going_on))
        self.designs = np.repeat(np.arange(looks.counts.size), looks.counts)  # of each row
        self.farthest_theta = FARTHEST_MEAN / self.sizes[looks.first_rows[1:] - 1]  # of each design
        self._recursions: dict[int, Recursion] = {}
        self._kept_steps = 0
        self._is_whole = np.zeros(looks.counts.size, bool)

    def masses(self, rows: Integers, edges: Floats, wanted: Mask, theta: Distribution) -> Floats:
        designs, model = self.designs[rows], self.model.take(rows)
        highest = np.zeros(self.farthest_theta.size)
        np.maximum.at(highest, designs, self._highest_theta(rows, theta))
        masses, waiting, size = np.zeros(wanted.shape), [], 0
        for case, (row, design) in enumerate(zip(rows.tolist(), designs.tolist(), strict=True)):
            h = self._recursion(design, highest[design]).reach[row - self.looks.first_rows[design]]
            waiting.append(_pieces(case, h, edges[case], wanted[case]))
            size += waiting[-1].h.size
            if size > PIECES_AT_ONCE or case == rows.size - 1:
                pieces = Pieces(*map(np.concatenate, zip(*waiting, strict=True)))
                np.add.at(masses, (pieces.cases, pieces.intervals), pieces.h * _chances(model, pieces, theta))
                waiting, size = [], 0
        return masses

    def is_known(self, rows: Integers, theta: Distribution) -> Mask:
        designs = self.designs[rows]
        return self._is_whole[designs] | (self._highest_theta(rows, theta) <= self.farthest_theta[designs])

    def _highest_theta(self, rows: Integers, theta: Distribution) -> Floats:
        """For each case, a value above which theta has no mass; or one past the farthest that is followed."""
        highest = theta.centre + np.zeros(rows.size)
        if not theta.has_spread:
            return floats(highest)
        highest = np.maximum(highest, self.model.take(rows).null)
        farthest = self.farthest_theta[self.designs[rows]]
        while np.any(is_low := (highest <= farthest) & (theta.tails(highest).above > NO_MASS)):
            highest[is_low] *= 2
        return floats(highest)

    def _recursion(self, design: int, highest_theta: float) -> Recursion:
        """The design's recursion, as far as this theta at least."""
        farthest, found = self.farthest_theta[design], self._recursions.get(design)
        if found and found.highest_theta >= min(highest_theta, farthest):
            return found
        if self._kept_steps > MAX_KEPT_STEPS:
            self._recursions, self._kept_steps = {}, 0
        rows = slice(*self.looks.first_rows[design : design + 2])
        found = self._recursions[design] = recursion(
            self.model, self.sizes[rows], self.looks.going_on[rows], min(HEADROOM * highest_theta, farthest)
        )
        self._kept_steps += sum(h.starts.size for h in found.reach)
        self._is_whole[design] = found.highest_theta == np.inf
        return found


def _pieces(case: int, h: Steps, edges: Floats, wanted: Mask) -> Pieces:
    """The steps of h that count: those above 0, cut to the wanted intervals."""
    starts, values = h.split(edges)
    stops = np.append(starts[1:], np.inf)
    intervals = np.searchsorted(edges, starts, side="right") - 1
    kept = np.flatnonzero(wanted[intervals] & (values > 0) & (stops > starts))
    return Pieces(np.full(kept.size, case), intervals[kept], starts[kept], stops[kept], values[kept])


def _chances(model: CountModel, pieces: Pieces, theta: Distribution) -> Floats:
    """The chance of each piece at a fixed size. `model` and `theta` have a member for each case."""
    chances = np.zeros(pieces.h.size)
    is_possible = pieces.lows <= model.largest_count(model.take(pieces.cases).n)
    is_single = pieces.highs - pieces.lows == 1
    if (single := np.flatnonzero(is_possible & is_single)).size:
        chances[single] = _count_masses(model, pieces.cases[single], pieces.lows[single], theta)
    if (ranges := np.flatnonzero(is_possible & ~is_single)).size:
        cases, ends = np.tile(pieces.cases[ranges], 2), np.r_[pieces.lows[ranges], pieces.highs[ranges]]
        below, above = (tail.reshape(2, -1) for tail in model.take(cases).tails(ends, theta.take(cases)))
        smaller_side = np.where(below[0] > 0.5, above[0] - above[1], below[1] - below[0])
        chances[ranges] = np.maximum(smaller_side, 0)
    return chances


def _count_masses(model: CountModel, cases: Integers, counts: Floats, theta: Distribution) -> Floats:
    """P(X = count). Where each is an integral over theta, long runs of counts are interpolated."""

    def log_mass(own: Integers, x: Floats) -> Floats:
        return model.take(own).log_mass(x, theta.take(own))

    is_first = np.r_[True, (np.diff(cases) != 0) | (np.diff(counts) != 1)]
    firsts, runs = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    lengths = np.bincount(runs)
    is_long = (lengths >= LEAST_FITTED_RUN) & theta.has_spread
    masses, is_fitted = np.empty(counts.size), is_long[runs]
    if not is_fitted.all():
        masses[~is_fitted] = np.exp(log_mass(cases[~is_fitted], counts[~is_fitted]))
    if is_fitted.any():
        from simlab.models.backward.curves import Accuracy, fit_curves  # it loads Numba

        run_cases, lows = cases[firsts[is_long]], counts[firsts[is_long]]
        curves = fit_curves(
            lambda run, x: log_mass(np.repeat(run_cases[run], x.shape[1]), x.ravel()).reshape(x.shape),
            np.column_stack([lows, lows + lengths[is_long] - 1]),
            Accuracy(FIT_ERROR, LEAST_FITTED_MASS),
        )
        curve_of_run = np.cumsum(is_long) - 1
        masses[is_fitted] = curves.at(curve_of_run[runs[is_fitted]], counts[is_fitted, None])[:, 0]
    return masses
