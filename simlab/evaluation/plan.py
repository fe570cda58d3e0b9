"""A batch of cells made ready to draw: its rules at every look, their cut points, and its counters."""

from __future__ import annotations

import typing
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from simlab.evaluation.intervals import IntervalCounter
from simlab.evaluation.replicates import ReplicateCounter, ReplicateCounters
from simlab.measures.tallies import Layout, Sample
from simlab.numerics.arrays import Floats, Integers
from simlab.numerics.batch import ignore_fp_errors
from simlab.protocols.base import ExactQuestion
from simlab.protocols.design import Design
from simlab.protocols.simulator import SecondStudySimulator
from simlab.rules.classifier import Classifier
from simlab.rules.partition import Partition, find_partition

# With more looks than these, p-values cost less than the edges of their bins at every look.
MAX_BINNED_LOOKS, MAX_BINNED_LOOKS_FOR_COUNTS = 4096, 64


class Counter(typing.Protocol):
    """What a worker is sent. It holds all that it needs, and no state."""

    def count(self, start: int, stop: int) -> Floats:
        """The tallies [cell, truth, column] of the replicates from `start` up to `stop`."""


class Plan:
    """The members of `rules` and `cuts` run over the looks of each cell in turn."""

    def __init__(self, design: Design, streams: Sequence[bytes], with_bins: bool = True) -> None:
        self.design, self.streams = design, streams
        self.with_bins = with_bins and design.world.model.serves("frequentist")
        self.size = len(streams)
        self.looks: Integers = np.broadcast_to(design.look_counts(), self.size)
        self.first_rows: Integers = np.r_[0, np.cumsum(self.looks)]
        self.has_looks = design.protocol.stop_on is not None
        accumulators = tuple(dict.fromkeys(name for own in design.measures for name in own.accumulators))
        self.layout = Layout(accumulators, int(self.looks.max()) if self.has_looks else 0)
        if self.has_looks:
            cell_of_row, look_of_row = self._cells_and_looks()
            self.rules = design.protocol.take(cell_of_row).rules_at(
                look_of_row, design.rules.take(cell_of_row)
            )
        else:
            self.rules = design.protocol.rules_at(0, design.rules)
        self._last_counter: dict[int, ReplicateCounter] = {}

    def _cells_and_looks(self) -> tuple[Integers, Integers]:
        """The cell of each row, and its look."""
        cell_of_row = np.repeat(np.arange(self.size), self.looks)
        return cell_of_row, np.arange(cell_of_row.size) - self.first_rows[cell_of_row]

    @cached_property
    @ignore_fp_errors
    def spent(self) -> Floats:
        """For each row, the chance under H0 that a z test with the same bounds has rejected so far."""
        cells, looks = self._cells_and_looks()
        spent = self.design.protocol.take(cells).spent_at(looks, self.design.rules.take(cells))
        return np.broadcast_to(spent, cells.size)

    @cached_property
    @ignore_fp_errors
    def cuts(self) -> Partition:
        if not self.design.protocol.reaches_verdicts:
            return Partition(None, None, None, None)
        max_looks = MAX_BINNED_LOOKS_FOR_COUNTS if self.design.world.model.step else MAX_BINNED_LOOKS
        return find_partition(
            self.rules, int(self.first_rows[-1]), self.with_bins and bool(self.looks.max() <= max_looks)
        )

    @cached_property
    def look_sizes(self) -> Floats:
        """[cell, look]; a cell with fewer looks than others repeats its last."""
        looks = np.arange(self.looks.max())[:, None] + np.zeros(self.size, np.int64)
        return np.broadcast_to(self.design.protocol.size_at(looks, self.design.world.model.n), looks.shape).T

    def sample(self, tallies: Floats) -> Sample:
        """Tallies of these cells, with what weighs them."""
        design = self.design
        weights = design.weights(self.size)
        return Sample(
            tallies,
            self.layout,
            weights,
            design.error_cost,
            self.look_sizes,
            design.world.has_sharp_null,
            design.world.gains_have_variance,
        )

    @ignore_fp_errors
    def exact(self) -> Sample | None:
        """The probabilities of the outcomes, laid out as the tallies are.

        They are NaN in a cell that has none, and None if no cell has any.
        """
        cells = np.flatnonzero(np.broadcast_to(self.design.exact_cells, self.size))
        if not cells.size:
            return None
        if cells.size == self.size:
            return self.sample(self.design.protocol.exact_tallies(self._exact_question()))
        design = self.design.take(cells)
        part = Plan(design, [self.streams[cell] for cell in cells.tolist()], self.with_bins)
        known, tallies = design.protocol.exact_tallies(part._exact_question()), self.layout.empty(self.size)
        tallies[cells, :, : known.shape[2]] = known  # these cells may have fewer looks than the others
        tallies[np.setdiff1d(np.arange(self.size), cells)] = np.nan
        return self.sample(tallies)

    def _exact_question(self) -> ExactQuestion:
        world, measures = self.design.world, self.design.measures
        return ExactQuestion(world, self.rules, self.cuts, self.layout, measures, self.looks, self.with_bins)

    def counter(self, cells: Integers) -> Counter:
        """What counts some cells' replicates: between cut points where that is enough, else one by one."""
        if self.design.counts_intervals:
            streams = [self.streams[cell] for cell in cells]
            return IntervalCounter(self.design.take(cells), self.cuts.take(cells), streams, self.layout)
        return ReplicateCounters([self.replicate_counter(int(cell)) for cell in cells], self.layout)

    def replicate_counter(self, cell: int) -> ReplicateCounter:
        """What draws one cell's replicates one by one. The last is kept, as it may have solved a table."""
        if cell not in self._last_counter:
            rows, design = slice(*self.first_rows[cell : cell + 2]), self.design.take(cell)
            rules = self.rules.take(rows if self.has_looks else cell)
            classifier = Classifier(rules, self.cuts.take(rows), int(self.looks[cell]))
            simulator = design.protocol.simulator(design.world, classifier, self.streams[cell])
            if design.needs_second_study:
                simulator = SecondStudySimulator(simulator)
            self._last_counter = {cell: ReplicateCounter(design, simulator, self.layout, self.with_bins)}
        return self._last_counter[cell]
