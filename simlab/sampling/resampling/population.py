"""A set of values, and the sums of samples that are drawn from it with replacement.

The values are split into bins, and a sample's size is shared among the bins as a multinomial.
A value that a sample holds many times has a bin to itself, so its count is all that is drawn.
The others lie in bins that fit the processor's first-level cache, and are drawn one by one. If each of
them is expected about once or more, a sweep of Poisson counts makes nearly all of those draws first.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simlab.sampling.arrays import Floats, Integers
from simlab.sampling.resampling.poisson_table import NO_SWEEP, PoissonTable, poisson_table

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

BLOCK = 4096  # values in a bin that fits the cache; a power of 2, and at most 2^16
COUNTED_FROM = 24  # the draws of one value that cost as much as its binomial
BLOCKED_FROM = 32  # the expected draws from a bin that repay its binomial
SWEPT_FROM = 1.0  # the mean count from which a sweep is cheaper than the draws that it makes
SWEPT_FROM_SIZE = 512  # fewer values do not repay setting up a sweep
SWEEP_MARGIN = 2.5  # in sds: how far, at least, a sweep aims below the draws that are wanted
# Rough costs, in nanoseconds. They size the work, and have no effect on results.
BINOMIAL_COST, BLOCK_DRAW_COST, SCATTERED_DRAW_COST = 12.0, 0.25, 2.0
CALL_COST = 5e7  # of one call of the kernel, which Ctrl-C cannot interrupt
MIN_STUDIES = 16  # in one call, to fill the processor's vectors
ROUNDING = 1e-13  # a bound on the relative error of the sums of a sample whose values are all equal


class Bins(NamedTuple):
    """Consecutive parts of a population's table.

    Attributes
    ----------
    edges
        Bin i is ``table[edges[i]:edges[i + 1]]``.
    counted
        How many of the first bins hold one distinct value each.
    blocked
        How many of the next have a size that is a power of 2, up to `BLOCK`. At most one bin follows them.
    poisson
        The counts of a sweep over all that follows the counted bins; it has no edges if there is no sweep.
    nanoseconds
        Roughly what one sample costs.
    """

    edges: Integers
    counted: int
    blocked: int
    poisson: PoissonTable
    nanoseconds: float


def _sweep_cost_in_draws(rate: float) -> float:
    """What a sweep spends on an entry, which grows with the sd of its count. It is 24 at a rate of 8,464."""
    return 1 + math.sqrt(rate) / 4


def _swept_rate(rate: float, entries: int) -> float:
    """The mean count of a sweep over entries that are each expected `rate` times; 0 if it would not pay."""
    if entries < SWEPT_FROM_SIZE or rate < SWEPT_FROM:
        return 0.0
    # The draws that the counted values leave, and the sweep's total, each have a variance up to their mean.
    sd = math.sqrt(2 * rate / entries)
    margin = SWEEP_MARGIN + math.log(rate) / 2  # the larger the rate, the more it costs to drop a sweep
    return rate - margin * sd


class Population:
    """Values to draw from, each with the same chance. Their order does not matter.

    Parameters
    ----------
    values
        Finite numbers, not all equal.

    Attributes
    ----------
    values, counts
        The distinct values, the commonest first, and how often each occurs.
    size
        The number of values, with repeats.
    mean, sd
        Those of one draw, so the variance has the divisor `size`.
    """

    def __init__(self, values: ArrayLike) -> None:
        # Adding 0 turns -0.0 into 0.0, as `unique` would keep whichever came first.
        distinct, counts = np.unique(np.asarray(values, dtype=float) + 0.0, return_counts=True)
        if distinct.size < 2 or not np.isfinite(distinct).all():
            raise ValueError("a population needs finite values that are not all equal")
        order = np.argsort(-counts, kind="stable")
        self.values: Floats = distinct[order]
        self.counts: Integers = counts[order]
        self.size = int(counts.sum())
        unit, centre, deviations = self._deviations()
        self.mean = unit * centre
        self.sd = unit * self._root_mean_square(deviations)

    def __getstate__(self) -> dict[str, object]:
        """What is pickled: all but the table, which is rebuilt where it is needed."""
        return {name: value for name, value in vars(self).items() if name != "_table"}

    def _deviations(self) -> tuple[float, float, Floats]:
        """A power of 2 in which no square overflows; in that unit, the mean and the deviations from it."""
        unit = 2.0 ** (int(np.frexp(np.abs(self.values).max())[1]) - 1)
        scaled = self.values / unit
        centre = float(np.average(scaled, weights=self.counts))
        deviations = scaled - centre
        # The mean's rounding error is a shift, which a sample of 1e9 could detect.
        error = float(np.average(deviations, weights=self.counts))
        return unit, centre + error, deviations - error

    def _root_mean_square(self, deviations: Floats) -> float:
        return float(np.sqrt(np.average(deviations**2, weights=self.counts)))

    @cached_property
    def _table(self) -> Floats:
        """The standardised values, each as often as it occurs."""
        _, _, deviations = self._deviations()
        return np.repeat(deviations / self._root_mean_square(deviations), self.counts)

    def _number_counted(self, draws_per_entry: float) -> int:
        """How many values are cheaper to count, if each entry of the table costs so many draws."""
        return bisect_right(self.counts, -COUNTED_FROM / draws_per_entry, key=lambda count: -count)

    def _bins(self, step: float) -> Bins:
        """The bins that suit a sample of size `step`."""
        rate = step / self.size  # the expected draws of each entry of the table
        counted = self._number_counted(min(rate, _sweep_cost_in_draws(rate)))
        rest = self.size - int(self.counts[:counted].sum())
        swept_rate = _swept_rate(rate, rest)
        poisson, sweep_cost = NO_SWEEP, 0.0
        if swept_rate:
            poisson = poisson_table(swept_rate)
            sweep_cost = rest * _sweep_cost_in_draws(rate) * BLOCK_DRAW_COST
        else:
            counted = self._number_counted(rate)
        counted_edges = np.concatenate([[0], np.cumsum(self.counts[:counted])])
        rest = self.size - int(counted_edges[-1])
        rate -= swept_rate

        sizes: list[int] = []
        scattered, block = rest, BLOCK
        while block * rate >= BLOCKED_FROM and scattered:
            whole, scattered = divmod(scattered, block)
            sizes += [block] * whole
            block //= 2
        blocked = len(sizes)
        if scattered:
            sizes.append(scattered)

        edges = np.concatenate([counted_edges, counted_edges[-1] + np.cumsum(sizes, dtype=np.int64)])
        draws_cost = rate * ((rest - scattered) * BLOCK_DRAW_COST + scattered * SCATTERED_DRAW_COST)
        return Bins(edges, counted, blocked, poisson, edges.size * BINOMIAL_COST + sweep_cost + draws_cost)

    def nanoseconds(self, step: float) -> float:
        """Roughly what it costs to draw `step` values for one study."""
        return self._bins(step).nanoseconds if step else 0.0

    def sums(self, stream: Stream, steps: Floats) -> tuple[Floats, Floats]:
        """Draw `steps[group, look]` values for each study, and standardise them as (x - mean) / sd.

        Returns their sums and their sums of squares, each as an array [group, look, study].
        Where n drawn values are all equal, squares - sum^2 / n is within `ROUNDING` x squares of 0.
        """
        from simlab.sampling.resampling.kernels import add_samples

        sums = np.zeros((*steps.shape, stream.size))
        squares = np.zeros_like(sums)
        for place, step in np.ndenumerate(steps):
            seed = stream.next_seed()
            if not step:
                continue
            bins = self._bins(float(step))
            at_once = max(int(CALL_COST / bins.nanoseconds), MIN_STUDIES)
            for start in range(0, stream.size, at_once):
                part = slice(start, start + at_once)
                add_samples(
                    seed,
                    stream.ids[part],
                    float(step),
                    self._table,
                    bins.edges,
                    bins.counted,
                    bins.blocked,
                    bins.poisson,
                    sums[place][part],
                    squares[place][part],
                )
        return sums, squares
