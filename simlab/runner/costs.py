"""What a batch of cells costs, scaled up from small timed runs. These keep to a budget of time."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numba.core.event import install_timer

from simlab.errors import Caution
from simlab.evaluation.evaluate import evaluate
from simlab.evaluation.pools import LocalPool
from simlab.evaluation.precision import error_over_target
from simlab.evaluation.scheduler import FIRST_CHECK, RunContext
from simlab.numerics.arrays import Floats, Integers, floats
from simlab.results.roles import Fields
from simlab.results.schemas import Columns
from simlab.runner.run import run_experiment
from simlab.runner.solver import Solver
from simlab.spec.cells import CellBatch
from simlab.spec.experiment import Experiment

TRIED_CELLS, TIMED_CELLS, PRECISION_CELLS = 1024, 3, 8  # at most
GROWTH = 4  # from one small run to the next, in cells or replicates
SHARE_OF_RUN = 0.04  # a small run may exceed the budget, if it takes no more than this share of the whole
PILOT_SECONDS = 0.005  # of drawing, in each small run
MIN_PILOT, MAX_PILOT = 100, 100_000  # replicates
SEARCH_PILOT = 1000  # replicates
MIN_KEPT_PILOT = 10_000  # fewer rows are lost in the noise, unless they are slow to draw
FEWEST_REPLICATES = 2  # one for each truth
MAX_ERROR_RATIO = 1e20  # its square must be finite
STORED_SHARE = 0.3  # the size of a table's rows on disk, over that in memory

Value = TypeVar("Value")


class Cost(NamedTuple):
    """What some cells add to a run, and what it would hold if one of them were its only cell."""

    seconds: float
    bytes: float
    least_bytes: float  # of a folder with no rows
    boundaries: pa.Table | None  # None if they wait for a search on draws


class SmallRun(NamedTuple):
    seconds: float
    bytes: float  # on disk
    row_bytes: float  # roughly the part of those that is not a file's frame
    boundaries: pa.Table


@dataclass(frozen=True)
class _Sparing:
    """A `Solver` whose trials and solved cells, though read anew from their settings, have few replicates."""

    solver: Solver
    replicates: int

    def fields(self, experiment: Experiment) -> Fields:
        return self.solver.fields(experiment)

    def plain_runs(self, cells: CellBatch) -> int:
        return self.solver.plain_runs(cells)

    def solve(self, cells: CellBatch, context: RunContext) -> tuple[CellBatch, Columns, list[Caution]]:
        cells = _with_few_replicates(cells, self.replicates)
        if self.plain_runs(cells) > 1:
            cells = replace(cells, settings=cells.settings.with_value("replicates", replicates_of(cells)))
        solved, columns, cautions = self.solver.solve(cells, context)
        return _with_few_replicates(solved, self.replicates), columns, cautions


@dataclass(frozen=True)
class Pilot:
    """Tries parts of an experiment, in about `budget` seconds for each batch or a small share of its run."""

    experiment: Experiment
    solver: Solver | None
    cores: int
    budget: float

    def cost(self, cells: CellBatch) -> Cost:
        """The cost of the first cell, of each further cell, of kept rows and of draws."""
        runs = self.solver.plain_runs(cells) if self.solver else 1
        first, solving = self._solved(_spread(cells, 1), on_draws=runs > 1)
        drawn = first if cells.goal else cells  # the cost of a replicate may depend on the solution
        pace = self._seconds_per_replicate(drawn)
        affordable = PILOT_SECONDS / pace.mean()
        pilot = int(np.clip(affordable, MIN_PILOT, MAX_PILOT))
        few = int(np.clip(affordable / min(len(cells), TRIED_CELLS), FEWEST_REPLICATES, MAX_PILOT))

        one = self._small_run(first, few)
        if one.seconds < self.budget / 2:  # a first run also imports modules
            one = self._small_run(first, few)
        if runs > 1:  # a search on draws takes the cells one by one
            seconds, size = self._all_cells(replace(cells, goal=None), few, one)
            seconds += solving * len(cells)
        else:
            seconds, size = self._all_cells(cells, few, one._replace(seconds=one.seconds + solving))

        tried = int(np.clip(self.budget / one.seconds, 1, PRECISION_CELLS))
        drawing = np.maximum(_likely_replicates(drawn, pilot, tried) - few, 0) * pace
        if drawn.design.counts_intervals:  # cells with one stream share their draws
            drawing = drawing[np.unique(drawn.streams(), return_index=True)[1]]
        keeping, kept_size = self._kept_rows(drawn, pilot, one)
        stands_for = len(cells) / len(drawn)
        return Cost(
            seconds + stands_for * (keeping + drawing.sum() * runs / self.cores),
            size + stands_for * kept_size,
            least_bytes=one.bytes - one.row_bytes,
            boundaries=one.boundaries if runs == 1 else None,
        )

    def _solved(self, cell: CellBatch, on_draws: bool) -> tuple[CellBatch, float]:
        """A cell at its solution, and the seconds of finding that with few draws.

        If the draws run out of time, the cell stands in for its solution.
        """
        solver = self.solver
        if not solver or not cell.goal:
            return cell, 0.0
        unsolved = replace(cell, goal=None)
        if on_draws:
            _pace(unsolved)  # loads the kernels before the clock starts
        deadline = time.perf_counter() + self.budget

        def keep_time(_: float) -> None:
            if time.perf_counter() > deadline:
                raise TimeoutError

        context = RunContext(LocalPool(1), advance=keep_time)
        try:
            found, seconds = _timed(lambda: _Sparing(solver, SEARCH_PILOT).solve(cell, context)[0])
        except TimeoutError:
            return unsolved, self.budget
        own = cell.design
        design = found.design.replace(replicates=own.replicates, keep=own.keep, precision=own.precision)
        return replace(found, design=design), seconds

    def _all_cells(self, cells: CellBatch, replicates: int, one: SmallRun) -> Floats:
        """The seconds and the bytes of all the cells, with few replicates.

        Cells share much of their work, so ever more are tried together, while that is affordable.
        """
        first = floats([one.seconds, one.row_bytes])
        further, count, last = first, 1, one
        while count < min(len(cells), TRIED_CELLS):
            allowed = max(self.budget / 2, SHARE_OF_RUN * further[0] * len(cells))
            affordable = int(count * allowed / last.seconds)
            wanted = min(count * GROWTH**2, affordable, len(cells), TRIED_CELLS)
            if wanted < min(2 * count, len(cells)):
                break
            some = _spread(cells, wanted)
            count, last = wanted, self._small_run(some, replicates)
            further = np.maximum([last.seconds - one.seconds, last.bytes - one.bytes], 0) / (len(some) - 1)
        return floats(first + further * (len(cells) - 1))

    def _kept_rows(self, cells: CellBatch, pilot: int, one: SmallRun) -> Floats:
        """The seconds and the bytes of the rows that the cells keep."""
        rows = np.broadcast_to(cells.design.keep, len(cells))
        if not rows.any():
            return np.zeros(2)
        kept = int(min(max(pilot, min(GROWTH**2 * pilot, MIN_KEPT_PILOT)), rows.max()))
        cell = cells.take([int(rows.argmax())])
        with_rows = self._small_run(cell, kept, keep=kept)
        if with_rows.seconds < self.budget:
            with_rows = self._small_run(cell, kept, keep=kept)
        added = np.maximum([with_rows.seconds - one.seconds, with_rows.bytes - one.bytes], 0)
        return floats(added * rows.sum() / kept)

    def _small_run(self, cells: CellBatch, replicates: int, keep: int = 0) -> SmallRun:
        """A real run of these cells alone, with at most so many replicates of each."""
        small = replace(self.experiment, batches=[_with_few_replicates(cells, replicates, keep)])
        solver = _Sparing(self.solver, replicates) if self.solver and cells.goal else None
        with tempfile.TemporaryDirectory() as folder:
            results, seconds = _timed(lambda: run_experiment(small, Path(folder), jobs=1, solver=solver))
            size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
            in_memory = sum(results.arrow(name).nbytes for name in ("summary", "verdicts", "pvalues"))
            return SmallRun(seconds, size, STORED_SHARE * in_memory, results.arrow("boundaries"))

    def _seconds_per_replicate(self, cells: CellBatch) -> Floats:
        """Each cell's nominal cost, corrected by timing the draws of a few cells."""
        nominal: Floats = np.broadcast_to(cells.design.nanoseconds(), len(cells))
        if not np.any(cells.design.replicates):
            return nominal * 1e-9
        ratios = []
        deadline = time.perf_counter() + self.budget / 4
        for index in np.unique(pick(draw_cost(cells), TIMED_CELLS)):
            ratios.append(_pace(cells.take([index])) / nominal[index])
            if time.perf_counter() > deadline:
                break
        return nominal * float(np.mean(ratios))


def _with_few_replicates(cells: CellBatch, replicates: int, keep: int = 0) -> CellBatch:
    """The cells as if there were no others, with at most so many replicates of each."""
    most = np.minimum(cells.design.replicates, replicates)
    design = cells.design.replace(replicates=most, keep=keep, precision=None)
    return replace(cells, design=design, settings=replace(cells.settings, rows=np.arange(len(cells))))


def _timed(work: Callable[[], Value]) -> tuple[Value, float]:
    """What `work` returns, and its seconds without those of loading or compiling kernels."""
    loading: list[float] = []
    started = time.perf_counter()
    with install_timer("numba:compiler_lock", loading.append):
        value = work()
    return value, max(time.perf_counter() - started - sum(loading), 1e-9)


def _pace(cell: CellBatch) -> float:
    """The seconds for a replicate of one cell, once it is set up."""
    counter = evaluate(cell, replicates=0, streams=cell.streams()).plan.counter(np.arange(1))
    count, seconds = GROWTH, 0.0
    while seconds < PILOT_SECONDS and count < GROWTH * np.max(cell.design.replicates):
        count *= GROWTH
        counter.count(0, count)  # this compiles, and finds any cut points that are found on demand
        started = time.perf_counter()
        counter.count(0, count)
        seconds = time.perf_counter() - started
    return max(seconds, 1e-9) / count


def _likely_replicates(cells: CellBatch, pilot: int, tried: int) -> Floats:
    """Each cell's replicates. With `precision`, as many as `tried` cells' exact values or pilots suggest."""
    if not cells.design.precision or not np.any(cells.design.replicates):
        return replicates_of(cells)
    some = _spread(cells, tried)
    found = evaluate(some, RunContext(LocalPool(1)), replicates=pilot)
    sample, drawn = found.sample, float(pilot)
    if some.design.counts_intervals and found.exact:  # a pilot may see none of a rare event
        drawn = float(replicates_of(some).max())
        sample = replace(found.exact, tallies=found.exact.tallies * drawn / 2)  # half for each truth
    needed = drawn * np.minimum(error_over_target(some.design, sample), MAX_ERROR_RATIO) ** 2
    doublings = np.ceil(np.log2(np.maximum(needed / FIRST_CHECK, 1)))
    reached = np.minimum(FIRST_CHECK * 2**doublings, replicates_of(some))
    return floats(np.minimum(replicates_of(cells), reached.mean()))


def replicates_of(cells: CellBatch) -> Floats:
    """Each cell's replicates; with `precision`, at most."""
    return np.broadcast_to(cells.design.replicates, len(cells))


def draw_cost(cells: CellBatch) -> Floats:
    """The nominal nanoseconds of each cell's draws."""
    return replicates_of(cells) * cells.design.nanoseconds()


def pick(weights: Floats, count: int) -> Integers:
    """A systematic sample of places, each as likely as its weight. A heavy one may repeat."""
    totals = np.cumsum(weights)
    middles: Floats = (np.arange(count) + 0.5) / count * totals[-1]
    return np.searchsorted(totals, middles)


def _spread(cells: CellBatch, count: int) -> CellBatch:
    """At most so many of the cells, evenly spread."""
    return cells.take(np.unique(pick(np.ones(len(cells)), count)))
