"""The law of the most extreme of m statistics that are drawn from a mixture (David and Nagaraja 2003, 2.1).

Outwards from the least extreme x, the axis is cut into shells: the values whose extremeness lies between two
levels, which for a two-sided test is an interval on each side. With G the mixture's mass within a border,
the winner falls in a shell with probability G(outer)^m - G(inner)^m. That is shared between the parts of
the mixture, and between the two sides, in proportion to their masses in the shell.

The shares are exact where a shell holds one count, or counts that tie. Elsewhere their error falls as the
square of its width, so shells are halved until it is small, and what is left is removed by Richardson's
extrapolation. Only the tails of x are needed, and no density.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from simlab.distributions.base import Distribution
from simlab.models.base import Model
from simlab.models.observation import FARTHEST
from simlab.numerics.arrays import Floats, Integers, Mask, Real, floats
from simlab.numerics.batch import NumericalError, no_nan, pick
from simlab.numerics.roots import crossing

TOLERANCE = 1e-6  # on what halving one shell changes, relative to its total; the result is far closer
MAX_DOUBT = 1e3  # in tolerances: the most by which any sharing within one shell could move its total
LOPSIDED = 0.05  # with a smaller share of the mass in one half, halving has not tested the shell
NEGLIGIBLE = 1e-20  # a smaller share of a part's total needs no relative accuracy
UNDERFLOW = 1e-280
LONGEST_STRIDE = 1.5  # outwards, in the arcsinh of x
NARROWEST = 1e-12  # of a shell, relative to its place
MAX_ROUNDS, MAX_SHELLS = 200, 100_000  # the shells are for each cell
CHUNK = 64  # cells that are refined together
SIDES = np.array([[-1.0], [1.0]])  # times x, the position on the lower and the upper side, rising outwards

Score = Callable[[Model, Floats], Floats]


def last_borders(model: Model) -> tuple[float, float]:
    """Those of a continuous x. All that lies beyond belongs to the last shell."""
    return (-FARTHEST, FARTHEST) if model.has_sides else (0.0, FARTHEST**2)


class Component(NamedTuple):
    """One part of a mixture: its weight in each cell, and its distribution of theta."""

    weight: Real
    theta: Distribution


class Borders(NamedTuple):
    """Levels of extremeness. Each array ends in the axes [side, border]."""

    position: Floats  # of the first value beyond the border
    beyond: Floats  # for each part, the mass from there outwards
    rest: Floats  # and its complement


class Shells(NamedTuple):
    """Each array has the shells along its last axis."""

    cell: Integers
    interval: Integers  # [side, shell]: between which of the caller's edges it lies
    inner: Borders
    outer: Borders


class Halved(NamedTuple):
    """Shells with their middles. The last three are [part, side, shell]."""

    shells: Shells
    middle: Borders
    value: Floats
    error: Floats
    doubt: Floats  # a bound on the error, however the mass lies in the shell


Record = TypeVar("Record", bound=tuple[object, ...])


def _take(record: Record, chosen: Integers | Mask) -> Record:
    """Some shells or borders, from one of the records above."""
    fields = [
        _take(own, chosen) if isinstance(own, tuple) else np.asarray(own)[..., chosen] for own in record
    ]
    return type(record)(*fields)


def _join(first: Record, second: Record) -> Record:
    """The shells or borders of two records together."""
    pairs = zip(first, second, strict=True)
    fields = [
        _join(a, b) if isinstance(a, tuple) and isinstance(b, tuple) else np.concatenate([a, b], axis=-1)
        for a, b in pairs
    ]
    return type(first)(*fields)


@dataclass(frozen=True)
class MostExtreme:
    """The winner among `count` independent statistics of a model.

    Attributes
    ----------
    parts
        The mixture, whose weights add up to 1.
    score
        If given, each result is the mean of this function of x over the interval times its probability.
        It must be positive, and monotone between two edges.
    """

    model: Model
    alternative: str
    parts: Sequence[Component]
    count: int
    score: Score | None = None

    def masses(self, edges: Floats, each_relative: bool = True, wanted: Mask | None = None) -> Floats:
        """[part, interval, cell]: the probability that the winner is of each part and in each interval.

        Parameters
        ----------
        edges
            Rising, [edge, cell].
        each_relative
            Whether every interval gets its own relative accuracy, or only their sum.
        wanted
            [interval, cell]: the results that will be read; by default, all.
        """
        wanted = np.ones((len(edges) + 1, edges.shape[1]), bool) if wanted is None else wanted
        chunks = np.split(np.arange(edges.shape[1]), range(CHUNK, edges.shape[1], CHUNK))
        found = [self._refine(cells, edges, each_relative, wanted) for cells in chunks]
        return no_nan(np.maximum(np.concatenate(found, axis=2), 0), "an exact probability")

    def _refine(self, cells: Integers, edges: Floats, each_relative: bool, wanted: Mask) -> Floats:
        """Halve the coarse shells until none is left. All are judged again, as the totals change."""
        shells = self._first_shells(cells, edges[:, cells])
        known = self._halve(_take(shells, np.flatnonzero(wanted[shells.interval, shells.cell].any(axis=0))))
        shape = len(edges) + 1, cells.size
        for _ in range(MAX_ROUNDS):
            places = np.ravel_multi_index((known.shells.interval, known.shells.cell - cells[0]), shape)
            sums = [np.bincount(places.ravel(), part.ravel(), shape[0] * shape[1]) for part in known.value]
            totals = floats(np.reshape(sums, (-1, *shape)))
            least = totals.sum(axis=1, keepdims=True) * (NEGLIGIBLE if each_relative else 1) + UNDERFLOW
            allowed = TOLERANCE * np.maximum(totals, least).reshape(len(totals), -1)[:, places]
            is_coarse = ((known.error > allowed) | (known.doubt > MAX_DOUBT * allowed)).any(axis=(0, 1))
            if not is_coarse.any():
                return totals
            if is_coarse.size > MAX_SHELLS * cells.size:
                break
            coarse, middle = _take(known.shells, is_coarse), _take(known.middle, is_coarse)
            halves = _join(coarse._replace(outer=middle), coarse._replace(inner=middle))
            known = _join(_take(known, ~is_coarse), self._halve(halves))
        raise NumericalError("the law of the most significant study did not reach its accuracy")

    # Where the borders lie

    @cached_property
    def _range(self) -> Floats:
        """[first or end, side, cell]: the positions of each side. A side that is not used is empty."""
        model, step = self.model, self.model.step
        low, high = (model.axis.low, model.axis.high) if step else last_borders(model)
        size = np.zeros(max(model.batch_size(), 1))
        if self.alternative == "two-sided":
            centre = model.axis.centre + size
            following = np.minimum(centre + step, high)
            ties = model.extremeness(following, "two-sided") <= model.extremeness(centre, "two-sided")
            split = np.where(ties, following, centre)  # two counts that tie at the centre go to the two sides
        else:
            split = size + (low if self.alternative == "greater" else high + step)
        return np.array([[step - split, split], [step - low + size, high + step + size]])

    def _range_of(self, cells: Integers) -> Floats:
        return self._range[..., cells if self._range.shape[-1] > 1 else np.zeros_like(cells)]

    def _first_shells(self, cells: Integers, edges: Floats) -> Shells:
        """The shells between the borders that pass through the edges."""
        each = np.repeat(cells, len(edges))
        (first, end), x = self._range_of(each), edges.T.ravel()
        own = np.clip([self.model.step - x, x], first, end)
        is_upper = x >= first[1]
        through = self._level_with(each, own, np.array([~is_upper, is_upper]) & (own < end), first, end)
        first, end = self._range_of(cells)[..., None]
        position = np.sort(np.concatenate([first, through.reshape(2, cells.size, -1), end], axis=2), axis=2)
        is_new = (np.diff(position, axis=2, prepend=-np.inf) > 0).any(axis=0)
        owner = np.nonzero(is_new)[0]
        borders = self._borders(cells[owner], position[:, is_new])

        starts = np.flatnonzero(owner[1:] == owner[:-1])
        inner, outer, owner = _take(borders, starts), _take(borders, starts + 1), owner[starts]
        inside = SIDES * (inner.position if self.model.step else (inner.position + outer.position) / 2)
        return Shells(cells[owner], (edges[:, None, owner] <= inside).sum(axis=0), inner, outer)

    def _level_with(self, cells: Integers, given: Floats, counts: Mask, low: Floats, high: Floats) -> Floats:
        """The positions, from `low` to `high`, of the border through the more extreme of two that count."""
        if self.alternative != "two-sided":
            return given
        if self.model.is_symmetric:
            return floats(np.where(counts.any(axis=0), np.where(counts, given, -np.inf).max(axis=0), high))
        model, step = self.model.take(cells), self.model.step
        on_axis = np.where(counts, SIDES * given, model.axis.centre)
        level = np.where(counts, model.extremeness(on_axis, "two-sided"), -np.inf).max(axis=0)
        side, members = np.nonzero((low < high) & counts.any(axis=0))
        signs, at = SIDES[side, 0], (side, members)

        def excess(i: Integers, position: Floats) -> Floats:
            own = members[i]
            return floats(model.take(own).extremeness(signs[i] * position, "two-sided") - level[own])

        found = high.copy()
        if members.size:
            stride = np.minimum(pick(model.axis.scale, members), (high - low)[at] / 8)
            found[at] = crossing(excess, given[at], stride, low[at], high[at] - step, step)
        return floats(np.clip(found, low, high))

    def _middle(self, shells: Shells) -> Floats:
        """Halfway in the arcsinh of x, which is the plain middle of a narrow shell.

        A wide one is split nearer to H0, so that no tail is sought far beyond all the mass.
        """
        low, high, step = shells.inner.position, shells.outer.position, self.model.step
        axis = self.model.take(shells.cell).axis
        ends = np.arcsinh((np.array([low, high]) - SIDES * axis.centre) / axis.scale)
        nearest = np.clip(0, *ends)
        halfway = np.clip(ends.mean(axis=0), nearest - LONGEST_STRIDE, nearest + LONGEST_STRIDE)
        middle = SIDES * axis.centre + axis.scale * np.sinh(halfway)
        if step:
            middle = np.clip(np.round(middle), low + step, high - step)
        return self._level_with(
            shells.cell, np.clip(middle, low, high - step * (low < high)), low < high, low, high
        )

    # What they hold

    def _borders(self, cells: Integers, position: Floats) -> Borders:
        """Each part's tails at some positions. Nothing lies beyond the end of a side."""
        model = self.model.take(cells)
        x = np.array([self.model.step - position[0], position[1]])
        x = np.where(position >= self._range_of(cells)[1], SIDES * np.inf, x)
        if not self.model.step:
            x = np.where(position <= -FARTHEST, -SIDES * np.inf, x)
        if self.alternative != "two-sided":
            unused = 0 if self.alternative == "greater" else 1
            x[unused] = SIDES[unused] * np.inf
        tails: Floats = np.array([model.tails(x, part.theta.take(cells)) for part in self.parts])
        below, above = tails[:, 0], tails[:, 1]
        return Borders(position, np.where(SIDES < 0, below, above), np.where(SIDES < 0, above, below))

    def _halve(self, shells: Shells) -> Halved:
        """Each shell's value from its two halves, with the errors by which it is judged."""
        cells, inner, outer, step = shells.cell, shells.inner, shells.outer, self.model.step
        middle = self._borders(cells, self._middle(shells))
        weights = np.array([pick(part.weight, cells) + np.zeros(cells.size) for part in self.parts])[:, None]
        log_inner, log_middle, log_outer = (_log_within(border, weights) for border in (inner, middle, outer))
        mass, first, second = (
            weights * _between(*ends) for ends in ((inner, outer), (inner, middle), (middle, outer))
        )
        scores = self._scores(cells, inner, outer)
        whole = self._shared(mass, log_outer) * scores.mean(axis=0)
        halves = self._shared(first, log_middle) * self._scores(cells, inner, middle).mean(axis=0)
        halves += self._shared(second, log_outer) * self._scores(cells, middle, outer).mean(axis=0)

        # The error goes as k^3 - k in a shell of k counts, and as its width cubed if x is continuous.
        width = (outer.position - inner.position).max(axis=0)
        value = halves + (halves - whole) * np.maximum(1 - (2 * step / width) ** 2, 0) / 3

        odds = self.count * np.exp([log_inner, log_outer]) ** (self.count - 1)  # of winning, at the two ends
        doubt = mass * np.abs(odds[1] * scores[1] - odds[0] * scores[0])
        is_lopsided = np.minimum(*(half.sum(axis=(0, 1)) for half in (first, second))) < LOPSIDED * mass.sum(
            axis=(0, 1)
        )
        error = np.where(is_lopsided, doubt, np.abs(halves - whole))
        can_split = _is_wide(inner, middle, step) & _is_wide(middle, outer, step)
        return Halved(shells, middle, np.maximum(value, 0), error * can_split, doubt * can_split)

    def _shared(self, mass: Floats, log_within: Floats) -> Floats:
        """G(outer)^m - G(inner)^m, shared in proportion to the masses [part, side, shell]."""
        total = mass.sum(axis=(0, 1))
        share = np.minimum(total / np.exp(log_within), 1)
        winning = np.exp(self.count * log_within) * -np.expm1(self.count * np.log1p(-share))
        return np.where(total > 0, winning * (mass / total), 0.0)

    def _scores(self, cells: Integers, inner: Borders, outer: Borders) -> Floats:
        """[first or last value, side, shell]: the `score` at the two ends of each shell."""
        if self.score is None:
            return np.ones((2, 1, 1))
        ends = np.array([inner.position, outer.position - self.model.step])
        return np.where(
            inner.position < outer.position, self.score(self.model.take(cells), SIDES * ends), 0.0
        )


def _is_wide(inner: Borders, outer: Borders, step: float) -> Mask:
    """Whether there is a count between two borders, or for a continuous x more than rounding."""
    least = 0.0 if step else NARROWEST * (1 + np.abs(inner.position))
    return np.asarray((outer.position - inner.position > least).any(axis=0))


def _between(inner: Borders, outer: Borders) -> Floats:
    """Each part's mass between two borders, as a difference of whichever tails are the smaller."""
    mass = np.where(inner.beyond <= 0.5, inner.beyond - outer.beyond, outer.rest - inner.rest)
    return floats(np.maximum(mass, 0))


def _log_within(border: Borders, weights: Floats) -> Floats:
    """log G, from the mass beyond the border where that is small, so that a high power keeps its digits."""
    beyond = (weights * border.beyond).sum(axis=(0, 1))
    within = np.maximum(border.rest.min(axis=1) - border.beyond.min(axis=1), 0)
    return floats(np.where(beyond < 0.5, np.log1p(-beyond), np.log((weights[:, 0] * within).sum(axis=0))))
