"""How long an experiment will take and how much it will write, from small timed runs of its cells."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import joblib
import numpy as np
import pyarrow as pa

from simlab.errors import escaped
from simlab.evaluation.pools import LocalPool
from simlab.formatting import counted
from simlab.numerics.arrays import floats
from simlab.results.boundary_view import boundary_view
from simlab.results.schemas import SCHEMAS, with_plain_words
from simlab.results.text_tables import paragraph, text_table
from simlab.runner.costs import Pilot, draw_cost, pick, replicates_of
from simlab.runner.solver import Solver
from simlab.spec.describe import describe
from simlab.spec.experiment import Experiment

if TYPE_CHECKING:
    import pandas as pd

START_UP_SECONDS = 0.7
BATCH_NANOSECONDS, CELL_NANOSECONDS = 5e6, 1e5  # nominal, beside their draws
TRIED_BATCHES = 6  # at most
BUDGET_SECONDS = 0.5  # for all the small runs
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
    nominal = floats([BATCH_NANOSECONDS + np.sum(CELL_NANOSECONDS + draw_cost(cells)) for cells in batches])
    weights = np.ones(len(batches))
    if len(batches) > TRIED_BATCHES:  # each pick stands for an equal share of the nominal cost
        picks = np.bincount(pick(nominal, TRIED_BATCHES), minlength=len(batches))
        weights = picks / TRIED_BATCHES * nominal.sum() / nominal
    tried = np.flatnonzero(weights)
    pilot = Pilot(experiment, solver, cores, BUDGET_SECONDS / len(tried))
    costs = [pilot.cost(batches[index]) for index in tried]
    least_bytes = max(cost.least_bytes for cost in costs)
    boundaries = costs[0].boundaries
    if boundaries is None or experiment.size > 1:
        boundaries = SCHEMAS["boundaries"].empty_table()
    return Check(
        experiment.title,
        *describe(experiment),
        goal=experiment.goal_in_words,
        cells=experiment.size,
        replicates=int(sum(replicates_of(cells).sum() for cells in batches)),
        seconds=START_UP_SECONDS + float(weights[tried] @ [cost.seconds for cost in costs]),
        bytes=least_bytes + float(weights[tried] @ [cost.bytes for cost in costs]),
        _boundaries=with_plain_words(boundaries),
    )
