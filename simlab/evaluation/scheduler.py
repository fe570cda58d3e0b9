"""Drawing a batch of cells up to their targets, in blocks, saving as it goes."""

from __future__ import annotations

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from simlab.evaluation.plan import Counter, Plan
from simlab.evaluation.pools import Kind, LocalPool, Task
from simlab.evaluation.precision import error_over_target
from simlab.results.work import SavedWork

TASK_NANOSECONDS = 5e7  # short enough for Ctrl-C, long enough to hide the hand-over
CELL_NANOSECONDS, TINY_NANOSECONDS = 5e4, 2e5
PACED_SECONDS = 0.1
SAVE_SECONDS = 2.0
FIRST_CHECK = 4096  # `precision` looks after 1, 2, 4, ... times this many replicates


@dataclass
class RunContext:
    """What every batch of a run shares."""

    pool: LocalPool = field(default_factory=lambda: LocalPool(None))
    work: SavedWork | None = None
    advance: Callable[[float], None] = lambda nanoseconds: None


class BlockScheduler:
    """Each cell's tallies are always those of its first `drawn` replicates."""

    def __init__(self, plan: Plan, context: RunContext, keys: Any = None) -> None:
        self.plan, self.context, self.keys = plan, context, keys
        self.work = None if keys is None else context.work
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

    def is_precise(self) -> Any:
        return error_over_target(self.plan.design, self.plan.sample(self.tallies)) <= 1

    def reach(self, targets: Any) -> None:
        if self.work:
            before = self.drawn.copy()
            self.work.restore(self.keys, targets, self.drawn, self.tallies)
            self.context.advance(float(np.sum((self.drawn - before) * self.cost)))
            self._saved = self.drawn.copy()
        sent: deque[tuple[Any, int]] = deque()
        is_tiny = np.mean((targets - self.drawn) * self.cost) < TINY_NANOSECONDS * (
            1 if self.plan.design.counts_intervals else 4
        )
        kind: Kind = "python" if self.runs_python else "tiny" if is_tiny else "compiled"
        last_save = time.monotonic()
        try:
            with closing(self.context.pool.map(self._tasks(targets, sent), kind)) as results:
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

    def _add(self, cells: Any, stop: int, counted: Any) -> None:
        self.drawn[cells] = -1  # an interruption between the next two lines must not be saved
        self.tallies[cells] += counted
        self.drawn[cells] = stop

    def _save(self, targets: Any) -> None:
        for finished in (True, False) if self.work else ():
            cells = (self.drawn > self._saved) & ((self.drawn == targets) == finished)
            if self.work and cells.any():
                self.work.save(self.keys[cells], self.drawn[cells], self.tallies[cells], finished)
                self._saved[cells] = self.drawn[cells]

    def _tasks(self, targets: Any, sent: deque[tuple[Any, int]]) -> Iterator[Task]:
        starts = self.drawn.copy()
        for cells in self._bundles(starts, targets):
            start, target = int(starts[cells[0]]), int(targets[cells[0]])
            counter = self.plan.counter(cells)
            while start < target:
                block = self._paced_block or self._block(cells[0], target)
                stop = min((start // block + 1) * block, target)
                sent.append((cells, stop))
                yield partial(_timed, counter, start, stop)
                start = stop

    def _block(self, cell: int, target: int) -> int:
        """A short run gets shorter tasks, so that the cores finish together."""
        longest = TASK_NANOSECONDS / self.cost[cell]
        return _power_of_two(
            np.clip(target / 16, longest / 4, longest) if self.plan.design.counts_intervals else longest, 128
        )

    def _bundles(self, starts: Any, targets: Any) -> Iterator[Any]:
        """On the fast path small cells travel together, and cells with one stream always do."""
        todo = np.flatnonzero(starts < targets)
        if not self.plan.design.counts_intervals:
            yield from todo[:, None]
            return
        sharing = defaultdict(list)
        for cell, start, target in zip(
            todo.tolist(), starts[todo].tolist(), targets[todo].tolist(), strict=True
        ):
            sharing[start, target, self.plan.streams[cell]].append(cell)
        bundle: list[int] = []
        load, span = 0.0, None
        for (start, target, _), cells in sorted(sharing.items(), key=lambda item: item[0][:2]):
            own = (target - start) * self.cost[cells[0]] + CELL_NANOSECONDS * len(cells)
            if bundle and (span != (start, target) or load + own > TASK_NANOSECONDS):
                yield np.array(bundle)
                bundle, load = [], 0.0
            bundle += cells
            load, span = load + own, (start, target)
        if bundle:
            yield np.array(bundle)

    def _learn_pace(self, replicates: int, seconds: float) -> None:
        """The cost of a user's code is unknown, so its blocks start small and follow the clock."""
        paced = min(replicates * PACED_SECONDS / seconds, 16 * self._paced_block)
        self._paced_block = _power_of_two(paced, self._min_paced_block)


def _timed(counter: Counter, start: int, stop: int) -> tuple[Any, float]:
    started = time.perf_counter()
    return counter.count(start, stop), time.perf_counter() - started


def _power_of_two(size: float, least: int) -> int:
    return max(least, 1 << max(int(size).bit_length() - 1, 0))
