"""The goal's measures at trial values of the solved key, exactly or on fixed draws."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from simlab.decisions.rules import SCHOOLS
from simlab.experiment.experiment import Cells
from simlab.experiment.goal import Bound, Goal
from simlab.measures.definitions import MEANS, Sample, verdicts_needed
from simlab.numerics.batch import Index, Real
from simlab.protocols.design import Design
from simlab.protocols.plan import Plan
from simlab.runner.drawing import Drawing, Workshop

BATCH = 4096
# Exact values this close, relatively, count as equal: a test at level 0.05 meets `type1_error <= 0.05`.
TIE = 1e-9


class Reading(NamedTuple):
    """How well some trial values do. All but `value` are of the bound that is furthest from being met."""

    slack: Real  # >= 0 where the goal is met, as a logit (or log); to minimise, minus the measure
    error: Real  # of the slack
    z_score: Real  # the slack in cautious standard errors
    value: Real  # of the goal's first measure


def has_exact_values(cells: Cells, goal: Goal) -> bool:
    return cells.design.is_plain and not goal.optional_measures


class Probe:
    def __init__(self, cells: Cells, goal: Goal, shop: Workshop) -> None:
        self.cells, self.goal, self.shop = cells, goal, shop
        self.is_exact = has_exact_values(cells, goal)
        self.streams: Any = None if self.is_exact else cells.streams()
        model = cells.design.world.model
        self.is_discrete = bool(model.step)  # its statistic is one count, so its measures move in steps
        self.is_smooth = model.one_dimensional and not model.step  # its measures cannot jump

    def cells_at(self, index: Index, values: Real) -> Cells:
        settings = self.cells.settings.take(index).replace(self.goal.solve, values)
        return Cells.read(settings, self.cells.order[index], self.cells.ids[index])

    def sample(
        self, cells: Cells, index: Index, replicates: Real, purpose: str, design: Design | None = None
    ) -> Sample:
        """Every trial of a cell sees the same random numbers. The check and the report have their own."""
        design = self._lean(design or cells.design)
        if self.streams is None:
            exact = Plan(design, [b""] * len(cells), with_bins=False).exact()
            assert exact
            return exact
        prefix = b"check/" if purpose == "check" else b"search/"
        streams = [prefix + stream for stream in self.streams[index]]
        plan = Plan(design, streams, with_bins=False)
        drawing = Drawing(
            plan,
            self.shop,
            cells.work_keys(purpose, str(self.goal), np.unique(streams).tobytes().hex())
            if self.shop.work
            else None,
        )
        drawing.reach(np.broadcast_to(replicates, len(cells)).astype(np.int64))
        return plan.sample(drawing.tallies)

    def _lean(self, design: Design) -> Design:
        """A school that the goal ignores gets no rule."""
        needed = {school for name in self.goal.measures for school in verdicts_needed(name)}
        if looks := design.world.looks:
            needed |= {looks.stop_on, "acceptance"}
        unneeded: dict[str, Real] = dict.fromkeys(set(SCHOOLS) - needed, "none")
        if "acceptance" not in needed:
            unneeded["bf01_threshold"] = np.inf
        return design.replace(
            analyst=design.analyst.replace(**unneeded), optional_measures=self.goal.optional_measures
        )

    def replicates_needed(self, cell: int, value: float) -> float:
        """For the cell's `precision`, at this value of the solved key."""
        design = self.cells_at(np.array([cell]), np.array([value])).design
        drawing = Drawing(Plan(design, [b"search/" + self.streams[cell]], False), Workshop(self.shop.pool))
        drawing.complete()
        return float(drawing.drawn[0])

    def read(self, index: Index, values: Real, replicates: Real = 0, purpose: str = "search") -> Reading:
        """How well the cells `index` do at these values of the key. The three arrays are broadcast."""
        shape = np.shape(values)
        index, values, replicates = map(np.ravel, np.broadcast_arrays(index, values, replicates))
        parts = []
        for start in range(0, index.size, BATCH):
            part = slice(start, start + BATCH)
            cells = self.cells_at(index[part], values[part])
            parts.append(self._judge(self.sample(cells, index[part], replicates[part], purpose)))
        return Reading(*np.concatenate(parts, axis=1).reshape(4, *shape))

    def _judge(self, sample: Sample) -> Real:
        readings = []
        for name, goal, sign in self.goal.bounds or [Bound(self.goal.measures[0], np.nan, 1.0)]:
            value = sample.estimate(name)
            error = 0 * value if self.is_exact else sample.standard_error(name)
            if self.goal.minimize:
                readings.append([-value, error, 0 * value, value])
                continue
            link = np.log if name in MEANS else special.logit
            inner = np.clip(value, error / 2 + 1e-300, np.inf if name in MEANS else 1 - error / 2 - 1e-16)
            slope = 1 / inner if name in MEANS else 1 / (inner * (1 - inner))
            slack = sign * (link(goal) - link(inner)) + TIE
            # Few events understate the error, so it is at least what a rate at the goal would have.
            cautious = error * (1 if name in MEANS else np.sqrt(np.maximum(goal * (1 - goal) * slope, 1)))
            readings.append(
                [slack, error * slope, sign * (goal - value) / np.maximum(cautious, 1e-300), value]
            )
        table = np.array(readings)
        table[:, 0] = np.nan_to_num(table[:, 0], nan=-np.inf, posinf=np.inf, neginf=-np.inf)
        worst = np.take_along_axis(table, table[:, 0].argmin(axis=0)[None, None], axis=0)[0]
        return np.array([worst[0], worst[1], np.nan_to_num(table[:, 2]).min(axis=0), table[0, 3]])
