"""The backward recursion for a count: h(x), the chance of having reached a look with x events in all.

Given x, the earlier count is hypergeometric for `binomial`, and binomial for `poisson`. At any theta that
law is P(earlier count) P(added count) / P(x), so a step is a ratio of two convolutions. Each block of counts
takes a theta near its own estimate, so that nothing underflows.
"""

from __future__ import annotations

from itertools import pairwise
from math import ceil, floor
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simlab.numerics.arrays import Floats, Real, floats

if TYPE_CHECKING:
    from simlab.models.counts import CountModel

TAIL = 48.0  # minus the log of the mass that is left out of each tail of the earlier count
NEAR_ZERO, NEAR_ONE = 1e-20, 1 - 1e-13  # beyond these h counts as 0, and as 1
BLOCK_SDS, LEAST_BLOCK = 20, 32  # the length of a block: so many sds of the count, and so many counts more


class Steps(NamedTuple):
    """A function of a count, which is `values[i]` from `starts[i]` up to the next start. The first is 0."""

    starts: Floats
    values: Floats

    @classmethod
    def merged(cls, starts: Floats, values: Floats) -> Steps:
        """With each run of zeros, or of ones, as a single step."""
        is_flat = (values == 0) | (values == 1)
        is_new = ~is_flat
        is_new[0] = True
        is_new[1:] |= values[1:] != values[:-1]
        return cls(starts[is_new], values[is_new])

    def at(self, counts: Floats) -> Floats:
        return self.values[np.searchsorted(self.starts, counts, side="right") - 1]

    def split(self, edges: Floats) -> Steps:
        """The same function, with a step starting at each of some rising edges. Some steps may be empty."""
        edges = np.ceil(edges[(edges > 0) & (edges < np.inf)])
        places = np.searchsorted(self.starts, edges, side="right")
        return Steps(np.insert(self.starts, places, edges), np.insert(self.values, places, self.at(edges)))

    def within(self, intervals: Floats) -> Steps:
        """The function inside some rising intervals [low, high), and 0 outside them."""
        starts, values = self.split(intervals.ravel())
        is_inside = np.searchsorted(intervals.ravel(), starts, side="right") % 2 == 1
        return Steps.merged(starts, values * is_inside)


class Recursion(NamedTuple):
    """h at each look of one design.

    Attributes
    ----------
    reach
        h at each look.
    highest_theta
        It is right at all counts that a theta up to this can give; inf if it is right everywhere.
    """

    reach: list[Steps]
    highest_theta: float


def deviation(variance: Real, tail: float, drift: float = 0.0) -> Floats:
    """The distance d from its mean that a count passes with a chance under exp(-tail).

    It is Bernstein's bound, for a variance of at most `variance` + `drift` d. That holds for the
    hypergeometric too, which is a sum of independent trials (Vatutin and Mikhailov 1982).
    """
    linear = tail / 3 + tail * drift
    return floats(linear + np.sqrt(linear**2 + 2 * tail * variance))


def recursion(model: CountModel, sizes: Floats, going_on: Floats, highest_theta: float) -> Recursion:
    """h at each look, for all the counts that can matter.

    Parameters
    ----------
    model
        It gives the law of a count at any size.
    sizes, going_on
        The size of each look, and the intervals [look, 2, 2] in which a study goes on.
    highest_theta
        Counts that no theta up to this can give are left out, as there may be no end to them.
    """
    reach, is_whole = [Steps(np.zeros(1), np.ones(1))], True
    means = sizes * highest_theta
    last_counts = np.floor(means + deviation(means, -np.log(np.finfo(float).tiny)))
    for look, (earlier_n, n) in enumerate(pairwise(sizes.tolist())):
        step = Step(model, earlier_n, n, reach[-1].within(going_on[look]))
        windows = step.windows()
        is_whole &= all(last <= last_counts[look + 1] for _, last in windows)
        reach.append(step.reach([(first, min(last, int(last_counts[look + 1]))) for first, last in windows]))
    return Recursion(reach, np.inf if is_whole else highest_theta)


class Step(NamedTuple):
    """From one look to the next. `gone_on` is the chance of passing the earlier one, given its count."""

    model: CountModel
    earlier_n: float
    n: float
    gone_on: Steps

    @property
    def share(self) -> float:
        """Of a count, the share that is expected to have come by the earlier look."""
        return self.earlier_n / self.n

    def windows(self) -> list[tuple[int, int]]:
        """The first and last of each range of counts from which a change in `gone_on` is within reach."""
        changes = self.gone_on.starts[1:]
        changes = changes[changes <= self.model.largest_count(self.earlier_n)]
        if not changes.size:
            return []
        rest = 1 - self.share
        distance = 1 + deviation(rest * self.model.variance(changes, self.earlier_n), TAIL, drift=rest)
        firsts = np.maximum(np.floor((changes - distance) / self.share), changes - 1)
        firsts = np.minimum.accumulate(firsts[::-1])[::-1]
        lasts = np.minimum(np.ceil((changes + distance) / self.share), self.model.largest_count(self.n))
        lasts = np.maximum.accumulate(lasts)
        gaps = np.flatnonzero(firsts[1:] > lasts[:-1]).tolist()
        return [(int(firsts[before + 1]), int(lasts[end])) for before, end in pairwise([-1, *gaps, -1])]

    def reach(self, windows: list[tuple[int, int]]) -> Steps:
        """h at the later look. Outside the windows it keeps its last value."""
        starts, values = [np.zeros(1)], [self.gone_on.at(np.zeros(1))]
        for first, last in windows:
            while first <= last:
                length = LEAST_BLOCK + BLOCK_SDS * self.model.variance(first, self.n) ** 0.5
                block_last = min(first + int(length), last)
                starts.append(np.arange(first, block_last + 1.0))
                values.append(self._block(first, block_last))
                first = block_last + 1
        h = np.concatenate(values)
        h[h < NEAR_ZERO] = 0
        h[h > NEAR_ONE] = 1
        return Steps.merged(np.concatenate(starts), h)

    def _block(self, first: int, last: int) -> Floats:
        """h at each count from `first` to `last`."""
        middle = min(max((first + last) / 2, 0.5), float(self.model.largest_count(self.n)) - 0.5)
        variance = max(self.model.variance(count, self.n) for count in (first, middle, last))
        distance = float(deviation(self.share * (1 - self.share) * variance, TAIL))

        def part(size: float) -> tuple[Floats, Floats]:
            """The counts that a part of the study can have given, and their masses up to a factor."""
            lowest = max(floor(first * size / self.n - distance), 0)
            highest = min(ceil(last * size / self.n + distance), float(self.model.largest_count(size)))
            counts = np.arange(lowest, highest + 1.0)
            logs = np.zeros(counts.size)
            np.cumsum(np.log(self.model.mass_ratio(counts[1:], size, middle / self.n)), out=logs[1:])
            return counts, np.exp(logs - logs.max())

        earlier, earlier_masses = part(self.earlier_n)
        added, added_masses = part(self.n - self.earlier_n)
        lowest_total = int(earlier[0] + added[0])
        block = slice(first - lowest_total, last + 1 - lowest_total)
        gone_on = np.convolve(earlier_masses * self.gone_on.at(earlier), added_masses)[block]
        return floats(gone_on / np.convolve(earlier_masses, added_masses)[block])
