"""How long an experiment will take and how much it will write, from small timed runs of its cells."""

from __future__ import annotations

import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import joblib
import numpy as np
import pyarrow as pa

from simlab.errors import escaped
from simlab.evaluation.evaluate import evaluate
from simlab.evaluation.pools import LocalPool
from simlab.evaluation.precision import error_over_target
from simlab.evaluation.scheduler import FIRST_CHECK, RunContext
from simlab.formatting import counted
from simlab.numerics.arrays import Floats, Integers, floats
from simlab.results.boundary_view import boundary_view
from simlab.results.schemas import SCHEMAS, with_plain_words
from simlab.results.text_tables import paragraph, text_table
from simlab.runner.run import run_experiment
from simlab.runner.solver import Solver
from simlab.spec.cells import CellBatch
from simlab.spec.describe import describe
from simlab.spec.experiment import Experiment

if TYPE_CHECKING:
    import pandas as pd

START_UP_SECONDS = 0.7
BATCH_NANOSECONDS, CELL_NANOSECONDS = 5e6, 1e5  # nominal, beside their draws
TRIED_BATCHES, TRIED_CELLS, TIMED_CELLS, PRECISION_CELLS = 6, 256, 3, 8  # at most
PILOT_SECONDS = 0.02  # of drawing, in each small run
SLOW_CELLS_SECONDS = 4.0  # fewer cells are tried if they would take longer
MIN_PILOT, MAX_PILOT = 100, 100_000  # replicates
FEWEST_REPLICATES = 2  # one for each truth
MAX_ERROR_RATIO = 1e20  # its square must be finite
TIME_UNITS = {"days": 86400.0, "h": 3600.0, "min": 60.0, "s": 1.0}
SIZE_UNITS = {"TB": 1e12, "GB": 1e9, "MB": 1e6, "kB": 1e3}


@dataclass(frozen=True)
class Check:
    """What an experiment says in words, and roughly what a run of it takes."""

    title: str
    world: list[str]
    analyst: list[str]
    goal: str | None
    cells: int
    replicates: int  # in all; with `precision`, at most
    seconds: float
    bytes: float
    _boundaries: pa.Table = field(repr=False, compare=False)

    @property
    def boundaries(self) -> pd.DataFrame:
        """Those of a single design with looks, as in `Results.boundaries`; otherwise no rows."""
        return self._boundaries.to_pandas()

    def to_dict(self) -> dict[str, object]:
        """Everything, as `--json` prints it."""
        fields = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return fields | {"boundaries": self._boundaries.to_pylist()}

    def __str__(self) -> str:
        lines = [
            self.title,
            *(f"World: {text}" for text in self.world),
            *(f"Analyst: {text}" for text in self.analyst),
            *([f"Goal: {self.goal}."] if self.goal else []),
            f"{counted(self.cells, 'cell')} and {self.replicates:,} replicates: "
            f"about {_in_units(self.seconds, TIME_UNITS)} and {_in_units(self.bytes, SIZE_UNITS)}.",
        ]
        lines = [paragraph(line, "  ") for line in lines]
        if view := boundary_view(self._boundaries):
            lines.append(f"\n{text_table(view)}")
        return escaped("\n".join(filter(None, lines)))


def _in_units(value: float, units: dict[str, float]) -> str:
    """To two digits, in the largest unit of which there are at least two."""
    name = next((name for name, size in units.items() if value >= 2 * size), list(units)[-1])
    return f"{float(f'{value / units[name]:.2g}'):g} {name}"


def check_experiment(experiment: Experiment, jobs: int | None, solver: Solver | None) -> Check:
    """Describe an experiment, and scale up the cost of small runs of some of its batches.

    Parameters
    ----------
    experiment
        What would be run.
    jobs, solver
        As for `run_experiment`.
    """
    batches = experiment.batches
    cores = min(joblib.effective_n_jobs(LocalPool(jobs).jobs), joblib.cpu_count())
    nominal = floats([BATCH_NANOSECONDS + np.sum(CELL_NANOSECONDS + _draw_cost(cells)) for cells in batches])
    weights = np.ones(len(batches))
    if len(batches) > TRIED_BATCHES:  # each pick stands for an equal share of the nominal cost
        picks = np.bincount(_pick(nominal, TRIED_BATCHES), minlength=len(batches))
        weights = picks / TRIED_BATCHES * nominal.sum() / nominal
    tried = np.flatnonzero(weights)
    seconds, size = weights[tried] @ [_cost(experiment, batches[index], solver, cores) for index in tried]
    return Check(
        experiment.title,
        *describe(experiment),
        goal=experiment.goal_in_words,
        cells=experiment.size,
        replicates=int(sum(_replicates(cells).sum() for cells in batches)),
        seconds=START_UP_SECONDS + seconds,
        bytes=size,
        _boundaries=with_plain_words(_single_design_boundaries(experiment, solver)),
    )


def _single_design_boundaries(experiment: Experiment, solver: Solver | None) -> pa.Table:
    """The boundaries of the only cell, unless they wait for a search on draws."""
    cells = experiment.batches[0]
    is_known = solver is None or solver.plain_runs(cells) <= 1
    if experiment.size > 1 or not cells.design.protocol.stop_on or not is_known:
        return SCHEMAS["boundaries"].empty_table()
    small = _with_few_replicates(experiment, cells, FEWEST_REPLICATES)
    return run_experiment(small, jobs=1, solver=solver).arrow("boundaries")


def _cost(experiment: Experiment, cells: CellBatch, solver: Solver | None, cores: int) -> Floats:
    """The seconds and the bytes of a batch: those of one cell, of each further cell, of draws and of rows."""
    runs = solver.plain_runs(cells) if solver else 1
    if runs > 1:  # a search on draws is too long to try
        cells, solver = replace(cells, goal=None), None
    pace = _seconds_per_replicate(cells)
    affordable = PILOT_SECONDS / pace.mean()
    pilot = int(np.clip(affordable, MIN_PILOT, MAX_PILOT))
    few = int(np.clip(affordable / min(len(cells), TRIED_CELLS), FEWEST_REPLICATES, MAX_PILOT))

    _small_run(experiment, solver, _spread(cells, 1), few)  # loads what only a first run loads
    one = _small_run(experiment, solver, _spread(cells, 1), few)
    cost = one.copy()
    if len(cells) > 1:
        some = _spread(cells, int(np.clip(SLOW_CELLS_SECONDS / one[0], 2, TRIED_CELLS)))
        further = np.maximum(_small_run(experiment, solver, some, few) - one, 0)
        cost += further * (len(cells) - 1) / (len(some) - 1)
    if rows := np.broadcast_to(cells.design.keep, len(cells)).sum():
        kept = min(pilot, int(np.max(cells.design.keep)))
        with_rows = _small_run(experiment, solver, _spread(cells, 1), kept, keep=kept)
        cost += np.maximum(with_rows - one, 0) * rows / kept

    drawing = np.maximum(_likely_replicates(cells, pilot) - few, 0) * pace
    if cells.design.counts_intervals:  # cells with one stream share their draws
        drawing = drawing[np.unique(cells.streams(), return_index=True)[1]]
    return cost + floats([drawing.sum() * runs / cores, 0])


def _with_few_replicates(
    experiment: Experiment, cells: CellBatch, replicates: int, keep: int = 0
) -> Experiment:
    """The experiment with these cells alone, and with at most so many replicates of each."""
    design = cells.design.replace(
        replicates=np.minimum(cells.design.replicates, replicates), keep=keep, precision=None
    )
    cells = replace(cells, design=design, settings=replace(cells.settings, rows=np.arange(len(cells))))
    return replace(experiment, batches=[cells])


def _small_run(
    experiment: Experiment, solver: Solver | None, cells: CellBatch, replicates: int, keep: int = 0
) -> Floats:
    """The seconds and the bytes of a real run of some cells, with few replicates."""
    small = _with_few_replicates(experiment, cells, replicates, keep)
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        run_experiment(small, Path(folder), jobs=1, solver=solver)
        seconds = time.perf_counter() - started
        files = filter(Path.is_file, Path(folder).rglob("*"))
        return floats([seconds, sum(path.stat().st_size for path in files)])


def _seconds_per_replicate(cells: CellBatch) -> Floats:
    """Each cell's nominal cost, corrected by timing the draws of a few cells."""
    nominal: Floats = np.broadcast_to(cells.design.nanoseconds(), len(cells))
    if not np.any(cells.design.replicates):
        return nominal * 1e-9
    ratios = []
    for index in np.unique(_pick(_draw_cost(cells), TIMED_CELLS)):
        cell = cells.take([index])
        counter = evaluate(cell, replicates=0, streams=cell.streams()).plan.counter(np.arange(1))
        count, seconds = 1, 0.0
        while seconds < PILOT_SECONDS:
            count *= 4
            counter.count(0, count)  # this compiles, and finds any cut points that are found on demand
            started = time.perf_counter()
            counter.count(0, count)
            seconds = time.perf_counter() - started
        ratios.append(seconds / count / nominal[index])
    return nominal * float(np.mean(ratios))


def _likely_replicates(cells: CellBatch, pilot: int) -> Floats:
    """Each cell's replicates. With `precision`, as many as exact values or a pilot lead one to expect."""
    if not cells.design.precision or not np.any(cells.design.replicates):
        return _replicates(cells)
    some = _spread(cells, PRECISION_CELLS)
    found = evaluate(some, RunContext(LocalPool(1)), replicates=pilot)
    sample, drawn = found.sample, float(pilot)
    if some.design.counts_intervals and found.exact:  # a pilot may see none of a rare event
        drawn = float(_replicates(some).max())
        sample = replace(found.exact, tallies=found.exact.tallies * drawn / 2)  # half for each truth
    needed = drawn * np.minimum(error_over_target(some.design, sample), MAX_ERROR_RATIO) ** 2
    doublings = np.ceil(np.log2(np.maximum(needed / FIRST_CHECK, 1)))
    reached = np.minimum(FIRST_CHECK * 2**doublings, _replicates(some))
    return floats(np.minimum(_replicates(cells), reached.mean()))


def _replicates(cells: CellBatch) -> Floats:
    return np.broadcast_to(cells.design.replicates, len(cells))


def _draw_cost(cells: CellBatch) -> Floats:
    """The nominal nanoseconds of each cell's draws."""
    return _replicates(cells) * cells.design.nanoseconds()


def _pick(weights: Floats, count: int) -> Integers:
    """A systematic sample of places, each as likely as its weight. A heavy one may repeat."""
    totals = np.cumsum(weights)
    middles: Floats = (np.arange(count) + 0.5) / count * totals[-1]
    return np.searchsorted(totals, middles)


def _spread(cells: CellBatch, count: int) -> CellBatch:
    """At most so many of the cells, evenly spread."""
    return cells.take(np.unique(_pick(np.ones(len(cells)), count)))
