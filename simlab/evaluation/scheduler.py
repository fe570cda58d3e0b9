"""Drawing a batch of cells up to their targets, in blocks, saving as it goes."""

from __future__ import annotations

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from simlab.evaluation.plan import Counter, Plan
from simlab.evaluation.pools import Kind, LocalPool, Task
from simlab.evaluation.precision import error_over_target
from simlab.numerics.arrays import Floats, Integers, Mask, Names
from simlab.protocols.design import Design
from simlab.results.work import SavedWork

TASK_NANOSECONDS = 5e7  # short enough for Ctrl-C, long enough to hide the hand-over
CELL_NANOSECONDS = 5e4  # what each cell adds to a task, however few its replicates
# Cells that cost less than this are mostly Python's overhead, which threads cannot share.
TINY_NANOSECONDS, TINY_NANOSECONDS_ONE_BY_ONE = 2e5, 8e5
MIN_BLOCK = 128  # replicates
BLOCKS_IN_A_SHORT_RUN, MAX_SHORTENING = 16, 4
PACED_SECONDS, MAX_PACE_GROWTH = 0.1, 16  # for the blocks of a user's code
TAPERED_BLOCKS_LEFT, MAX_TAPER = 3, 8
SAVE_SECONDS = 2.0
FIRST_CHECK = 4096  # `precision` looks after 1, 2, 4, ... times this many replicates


@dataclass
class RunContext:
    """What every batch of a run shares. `advance` is told the nominal cost of each piece of work done."""

    pool: LocalPool = field(default_factory=lambda: LocalPool(None))
    work: SavedWork | None = None
    advance: Callable[[float], None] = lambda nanoseconds: None


class Block(NamedTuple):
    """The replicates of some cells, from where they stand up to `stop`."""

    cells: Integers
    stop: int


class BlockScheduler:
    """Hands a batch's replicates to the pool in blocks, and adds up what comes back.

    Each cell's tallies are always those of its first `drawn` replicates. With `keys`, they are saved under
    those names in the context's work, and restored from it.
    """

    def __init__(self, plan: Plan, context: RunContext, keys: Names | None = None) -> None:
        self.plan, self.context, self.keys = plan, context, keys
        self.tallies = plan.layout.empty(plan.size)
        self.drawn = np.zeros(plan.size, np.int64)
        self.cost = np.broadcast_to(plan.design.nanoseconds(), plan.size)
        model = plan.design.world.model
        self.runs_python = model.runs_python
        self._min_paced_block = 2 * model.batch_length
        self._paced_block = self._min_paced_block if self.runs_python else 0
        self._saved = self.drawn.copy()

    def complete(self) -> None:
        """Draw each cell's replicates, or as few as its `precision` needs."""
        design = self.plan.design
        caps = np.broadcast_to(design.replicates, self.plan.size).astype(np.int64)
        targets = np.minimum(caps, FIRST_CHECK) if design.precision else caps
        self.reach(targets)
        while design.precision and (short := (targets < caps) & ~self.is_precise()).any():
            targets = np.where(short, np.minimum(2 * targets, caps), targets)
            self.reach(targets)
        self.context.advance(float(np.sum((caps - self.drawn) * self.cost)))

    def is_precise(self) -> Mask:
        """Which cells have met their `precision`."""
        return error_over_target(self.plan.design, self.plan.sample(self.tallies)) <= 1

    def reach(self, targets: Integers) -> None:
        """Bring each cell up to its target. What has been counted is saved, however this ends."""
        self._restore(targets)
        sent: deque[Block] = deque()  # the pool returns its results in the order of the tasks
        last_save = time.monotonic()
        try:
            with closing(self.context.pool.map(self._tasks(targets, sent), self._kind(targets))) as results:
                for counted, seconds in results:
                    cells, stop = sent.popleft()
                    if self.runs_python:
                        self._learn_pace(stop - self.drawn[cells[0]], seconds)
                    self.context.advance(float(np.sum((stop - self.drawn[cells]) * self.cost[cells])))
                    self._add(cells, stop, counted)
                    if time.monotonic() > last_save + SAVE_SECONDS:
                        self._save(targets)
                        last_save = time.monotonic()
        finally:
            self._save(targets)

    def _kind(self, targets: Integers) -> Kind:
        """The kind of tasks, by which the pool chooses where to run them."""
        tiny = TINY_NANOSECONDS if self.plan.design.counts_intervals else TINY_NANOSECONDS_ONE_BY_ONE
        return task_kind(self.plan.design, is_tiny=bool(np.mean((targets - self.drawn) * self.cost) < tiny))

    def _add(self, cells: Integers, stop: int, counted: Floats) -> None:
        self.drawn[cells] = -1  # an interruption between the next two lines must not be saved
        self.tallies[cells] += counted
        self.drawn[cells] = stop

    def _restore(self, targets: Integers) -> None:
        """Take what earlier work has saved of these cells."""
        if self.keys is None or self.context.work is None:
            return
        before = self.drawn.copy()
        self.context.work.restore(self.keys, targets, self.drawn, self.tallies)
        self.context.advance(float(np.sum((self.drawn - before) * self.cost)))
        self._saved = self.drawn.copy()

    def _save(self, targets: Integers) -> None:
        """Save the cells that have moved on, those at their targets apart from the rest."""
        if self.keys is None or self.context.work is None:
            return
        has_moved, is_finished = self.drawn > self._saved, self.drawn == targets
        for finished, cells in ((True, has_moved & is_finished), (False, has_moved & ~is_finished)):
            if cells.any():
                self.context.work.save(self.keys[cells], self.drawn[cells], self.tallies[cells], finished)
                self._saved[cells] = self.drawn[cells]

    def _tasks(self, targets: Integers, sent: deque[Block]) -> Iterator[Task[tuple[Floats, float]]]:
        """A task for each block, made when the pool asks for it and recorded in `sent`."""
        starts = self.drawn.copy()
        bundles = list(self._bundles(starts, targets))
        for cells in bundles:
            start, target = int(starts[cells[0]]), int(targets[cells[0]])
            counter = self.plan.counter(cells)
            while start < target:
                size = self._paced_block or self._block_size(cells[0], target)
                if cells is bundles[-1] and target > size and self._may_taper():
                    size = self._tapered(size, target - start)
                stop = min((start // size + 1) * size, target)
                sent.append(Block(cells, stop))
                yield partial(_timed, counter, start, stop)
                start = stop

    def _block_size(self, cell: int, target: int) -> int:
        """The replicates in one task. A short run gets shorter tasks, so that the cores finish together."""
        size = TASK_NANOSECONDS / self.cost[cell]
        if self.plan.design.counts_intervals:
            size = np.clip(target / BLOCKS_IN_A_SHORT_RUN, size / MAX_SHORTENING, size)
        return _power_of_two(size, MIN_BLOCK)

    def _may_taper(self) -> bool:
        """Whether blocks may be cut to suit several cores. That would change how a measure's sums round."""
        has_sums = any(measure.judges_each_study for measure in self.plan.design.measures)
        return self.context.pool.jobs != 1 and (self.runs_python or not has_sums)

    def _tapered(self, size: int, left: int) -> int:
        """The last blocks shrink, so that no core waits long for another."""
        least = max(size // MAX_TAPER, self._min_paced_block if self.runs_python else MIN_BLOCK)
        return min(size, _power_of_two(left / TAPERED_BLOCKS_LEFT, least))

    def _bundles(self, starts: Integers, targets: Integers) -> Iterator[Integers]:
        """The cells that share tasks. Where intervals are counted, small cells travel together."""
        todo = np.flatnonzero(starts < targets)
        if not self.plan.design.counts_intervals:
            yield from todo[:, None]
            return
        # Cells with one stream and one span of replicates see the same draws, so they are never parted.
        spans: dict[tuple[int, int], dict[bytes, list[int]]] = defaultdict(lambda: defaultdict(list))
        for cell, start, target in zip(
            todo.tolist(), starts[todo].tolist(), targets[todo].tolist(), strict=True
        ):
            spans[start, target][self.plan.streams[cell]].append(cell)
        for start, target in sorted(spans):
            yield from self._packed(spans[start, target].values(), target - start)

    def _packed(self, groups: Iterable[list[int]], replicates: int) -> Iterator[Integers]:
        """Join groups of cells, in order, while they fit in one task."""
        bundle: list[int] = []
        load = 0.0
        for cells in groups:
            own_load = replicates * self.cost[cells[0]] + CELL_NANOSECONDS * len(cells)
            if bundle and load + own_load > TASK_NANOSECONDS:
                yield np.array(bundle)
                bundle, load = [], 0.0
            bundle += cells
            load += own_load
        yield np.array(bundle)

    def _learn_pace(self, replicates: int, seconds: float) -> None:
        """The cost of a user's code is unknown, so its blocks start small and follow the clock."""
        paced = min(replicates * PACED_SECONDS / seconds, MAX_PACE_GROWTH * self._paced_block)
        self._paced_block = _power_of_two(paced, self._min_paced_block)


def task_kind(design: Design, is_tiny: bool) -> Kind:
    """The kind of a design's tasks. The cost of a user's code is unknown, so it never counts as tiny."""
    model = design.world.model
    if model.runs_python:
        return "python" if model.needs_processes else "compiled"
    return "tiny" if is_tiny else "compiled"


def _timed(counter: Counter, start: int, stop: int) -> tuple[Floats, float]:
    """The tallies of a block, and the seconds that they took."""
    started = time.perf_counter()
    return counter.count(start, stop), time.perf_counter() - started


def _power_of_two(size: float, least: int) -> int:
    """The greatest power of two up to `size`, or else `least`."""
    return max(least, 1 << max(int(size).bit_length() - 1, 0))
