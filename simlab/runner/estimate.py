"""How long an experiment will take and how much it will write, from small timed runs of its cells."""

import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from simlab.evaluation.plan import Plan
from simlab.evaluation.pools import LocalPool
from simlab.evaluation.precision import error_over_target
from simlab.evaluation.scheduler import FIRST_CHECK, BlockScheduler, RunContext
from simlab.runner.run import run_experiment
from simlab.runner.solver import Solver
from simlab.spec.cells import CellBatch
from simlab.spec.describe import describe
from simlab.spec.experiment import WAVE_CELLS, Experiment

START_UP_SECONDS = 0.7
MAX_GROUPS, MAX_CELLS, MAX_ROWS = 6, 256, 100_000
PILOT_SECONDS = 0.02


@dataclass(frozen=True)
class Check:
    title: str
    world: list[str]
    analyst: list[str]
    goal: str | None
    cells: int
    replicates: int  # in all; with `precision`, at most
    seconds: float
    bytes: float

    def __str__(self) -> str:
        time_units = ((86400, "days"), (3600, "h"), (60, "min"), (1, "s"))
        size_units = ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB"))
        lines = [
            self.title,
            *(f"World: {text}" for text in self.world),
            *(f"Analyst: {text}" for text in self.analyst),
            *([f"Goal: {self.goal}."] if self.goal else []),
            f"{self.cells:,} {'cell' if self.cells == 1 else 'cells'} and {self.replicates:,} replicates: "
            f"about {_in_units(self.seconds, time_units)} and {_in_units(self.bytes, size_units)}.",
        ]
        return "\n".join(filter(None, lines))


def _in_units(value: float, units: tuple[tuple[float, str], ...]) -> str:
    size, name = next((unit for unit in units if value >= 2 * unit[0]), units[-1])
    return f"{float(f'{value / size:.2g}'):g} {name}"


def _spread(size: int, most: int) -> Any:
    return np.unique(((np.arange(most) + 0.5) * size / most).astype(int))


def _pace(group: CellBatch) -> float:
    """Seconds for each nominal nanosecond of the group's sampling."""
    design, streams, paces = group.design, group.streams(), []
    nominal = np.broadcast_to(design.nanoseconds(), len(group))
    shares = np.cumsum(nominal * design.replicates)
    for cell in np.unique(np.searchsorted(shares, (np.arange(3) + 0.5) / 3 * shares[-1])):
        counter, count, seconds = (
            Plan(design.take(np.array([cell])), [streams[cell]]).counter(np.arange(1)),
            1,
            0.0,
        )
        while seconds < PILOT_SECONDS:
            count *= 4
            counter.count(0, count)  # this compiles, and finds any cut points that are found on demand
            started = time.perf_counter()
            counter.count(0, count)
            seconds = time.perf_counter() - started
        paces.append(seconds / count / nominal[cell])
    return float(np.mean(paces))


def _likely_replicates(group: CellBatch, pilot: int) -> Any:
    """With `precision`: from the errors that exact values, or else a pilot run, lead one to expect."""
    caps = np.broadcast_to(group.design.replicates, len(group))
    if not group.design.precision:
        return caps
    some = group.take(_spread(len(group), 8))
    plan = Plan(some.design, some.streams().tolist())
    if (sample := plan.exact()) and some.design.counts_intervals:
        pilot = 10**12
        sample = plan.sample(sample.tallies * pilot / 2)
    else:
        (drawing := BlockScheduler(plan, RunContext(LocalPool(1)))).reach(np.full(len(some), pilot))
        sample = plan.sample(drawing.tallies)
    needed = pilot * np.minimum(error_over_target(some.design, sample), 1e20) ** 2
    reached = FIRST_CHECK * 2 ** np.ceil(np.log2(np.maximum(needed / FIRST_CHECK, 1)))
    return np.minimum(caps, np.minimum(reached, some.design.replicates).mean())


def _trial(
    experiment: Experiment,
    solver: Solver | None,
    group: CellBatch,
    cells: int,
    replicates: float,
    keep: float = 0,
) -> Any:
    """The seconds and the bytes of a run of a few cells."""
    part = group.take(_spread(len(group), cells))
    design = part.design.replace(
        replicates=np.minimum(part.design.replicates, replicates), keep=keep, precision=None
    )
    part = replace(part, design=design, settings=replace(part.settings, rows=np.arange(len(part))))
    solver = solver if solver and solver.plain_runs(group) == 1 else None
    goal = experiment.goal if solver else None
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        run_experiment(replace(experiment, batches=[part], goal=goal), Path(folder), jobs=1, solver=solver)
        seconds = time.perf_counter() - started
        return np.array(
            [seconds, sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())]
        )


def _group_cost(experiment: Experiment, solver: Solver | None, group: CellBatch, jobs: int) -> Any:
    size, design = len(group), group.design
    each_replicate = np.broadcast_to(design.nanoseconds(), size) * (
        _pace(group) if np.any(design.replicates) else 1e-9
    )
    pace = each_replicate.mean()
    few = np.clip(0.03 / min(size, MAX_CELLS) / pace, 2, 1e5) // 1
    remaining = (
        np.maximum(_likely_replicates(group, int(np.clip(0.05 / pace, 100, 1e6))) - few, 0) * each_replicate
    )
    drawn = np.unique(group.streams(), return_index=True)[1] if design.counts_intervals else slice(None)
    sampling = remaining[drawn].sum()
    _trial(experiment, solver, group, 1, few)
    one = _trial(experiment, solver, group, 1, few)
    cells = int(min(size, MAX_CELLS, max(4 / one[0], 2)))
    each = (
        np.maximum(_trial(experiment, solver, group, cells, few) - one, 0) / (cells - 1)
        if cells > 1
        else one * 0
    )
    cost = one + each * (size - 1) + [one[0] * (size // WAVE_CELLS), 0]
    if rows := float(np.sum(np.broadcast_to(design.keep, size))):
        kept = float(np.clip(min(0.05 / pace, MAX_ROWS), 2, np.max(design.keep)) // 1)
        cost += np.maximum(_trial(experiment, solver, group, 1, kept, kept) - one, 0) * rows / kept
    return cost + [sampling * (solver.plain_runs(group) if solver else 1) / jobs, 0]


def check_experiment(experiment: Experiment, jobs: int | None, solver: Solver | None) -> Check:
    groups = experiment.batches
    cores = min(joblib.effective_n_jobs(LocalPool(jobs).jobs), joblib.cpu_count())
    replicates = [float(np.sum(np.broadcast_to(group.design.replicates, len(group)))) for group in groups]
    weights = np.array(
        [
            r * np.mean(g.design.nanoseconds()) + 1e5 * len(g) + 5e6
            for g, r in zip(groups, replicates, strict=True)
        ]
    )
    if len(groups) <= MAX_GROUPS:
        total = sum(_group_cost(experiment, solver, group, cores) for group in groups)
    else:  # groups are tried in proportion to their likely cost
        tried = np.searchsorted(
            np.cumsum(weights), (np.arange(MAX_GROUPS) + 0.5) / MAX_GROUPS * weights.sum()
        )
        costs = {
            index: _group_cost(experiment, solver, groups[index], cores) / weights[index]
            for index in set(tried)
        }
        total = sum(costs[index] for index in tried) * weights.sum() / MAX_GROUPS
    seconds, size = np.ravel(total)
    goal = experiment.goal.in_words if experiment.goal else None
    return Check(
        experiment.title,
        *describe(experiment),
        goal=goal,
        cells=experiment.size,
        replicates=int(sum(replicates)),
        seconds=START_UP_SECONDS + seconds,
        bytes=size,
    )
