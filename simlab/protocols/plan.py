"""A batch of cells made ready to run: its cut points, its exact values, and what counts its draws."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from simlab.decisions.partition import Partition, partition
from simlab.measures import tallies as column
from simlab.measures.definitions import Sample
from simlab.numerics.batch import Index, Real, pick, quietly
from simlab.numerics.roots import cut_points, excess_over
from simlab.protocols.design import Design
from simlab.protocols.intervals import exact_tallies

if TYPE_CHECKING:
    from simlab.protocols.general import Cell

# With more looks than these, p-values cost less than the edges of their bins at every look.
MOST_BINNED_LOOKS, MOST_BINNED_LOOKS_FOR_COUNTS = 4096, 64


class Counter(Protocol):
    def count(self, start: int, stop: int) -> Real:
        """The tallies [cell, truth, column] of the replicates from `start` up to `stop`."""


class Plan:
    """Rows run over the looks of the first cell, then those of the second, and so on."""

    def __init__(self, design: Design, streams: list[bytes], with_bins: bool = True) -> None:
        self.design, self.streams, self.with_bins = design, streams, with_bins
        self.size = len(streams)
        self.looks = np.broadcast_to(design.look_counts(), self.size)
        self.first_rows = np.r_[0, np.cumsum(self.looks)]
        self.width = column.STOPS + (3 * int(self.looks.max()) if design.world.looks else 0)
        self.analyst = design.analyst
        self.owners = np.repeat(np.arange(self.size), self.looks)
        if design.world.looks:
            look = np.arange(self.owners.size) - self.first_rows[self.owners]
            self.analyst = design.world.looks.take(self.owners).analyst_at(
                look, design.analyst.take(self.owners)
            )
        self._cells: dict[int, Cell] = {}

    @cached_property
    @quietly
    def cuts(self) -> Partition:
        if self.design.observed:
            return Partition(None, None, None)
        most = MOST_BINNED_LOOKS_FOR_COUNTS if self.analyst.model.step else MOST_BINNED_LOOKS
        with_bins = self.with_bins and self.looks.max() <= most
        return partition(self.analyst, self.owners.size, with_bins)

    @cached_property
    @quietly
    def _conflict_cuts(self) -> Real:
        model = self.analyst.model
        if "prior_conflict_rate" not in self.design.optional_measures or not model.one_dimensional:
            return None
        level = -np.log(pick(self.design.analyst.alpha, self.owners) / 2)

        def excess(i: Index, x: Real, upward: bool) -> Real:
            part = self.analyst.take(i)
            tail = part.model.tails(x if upward else x + model.step, part.prior)[upward]
            return excess_over(-np.log(tail), pick(level, i))

        low = cut_points(lambda i, x: excess(i, x, False), "falling", model.axis, self.owners.size)[0]
        high = cut_points(lambda i, x: excess(i, x, True), "rising", model.axis, self.owners.size)[1]
        return np.stack([low, high], axis=1)

    def sample(self, tallies: Real) -> Sample:
        design, sizes = self.design, None
        if design.world.looks:
            looks = np.arange(self.looks.max())[:, None] + np.zeros(self.size, int)
            sizes = design.world.looks.size_at(looks, design.world.model.n).T
        return Sample(tallies, design.weights(self.size), design.error_cost, sizes)

    @quietly
    def exact(self) -> Sample | None:
        return self.sample(exact_tallies(self.design, self.cuts, self.size)) if self.design.is_plain else None

    # The samplers are imported late, so that exact values never wait for Numba.

    def counter(self, cells: Index) -> Counter:
        if self.design.is_fast:
            from simlab.protocols.fixed import FixedCounter

            return FixedCounter(
                self.design.take(cells), self.cuts.rows(cells), [self.streams[i] for i in cells]
            )
        from simlab.protocols.general import GeneralCounter

        return GeneralCounter([self.cell(i) for i in cells], self.width)

    def cell(self, index: int) -> Cell:
        from simlab.decisions.judge import Judge
        from simlab.protocols.general import Cell
        from simlab.protocols.study import Study

        if index not in self._cells:
            rows, design = slice(*self.first_rows[index : index + 2]), self.design.take(index)
            analyst = self.analyst.take(rows) if design.world.looks else design.analyst
            judge = Judge(analyst, self.cuts.rows(rows), int(self.looks[index]))
            conflict = None if self._conflict_cuts is None else self._conflict_cuts[rows]
            study = Study(design.world, judge, self.streams[index], "replication_rate" in design.measures)
            self._cells = {index: Cell(design, study, conflict, self.with_bins)}
        return self._cells[index]
