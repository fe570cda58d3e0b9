"""The goal's measures at trial values of the solved key, exactly or on fixed draws."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from simlab.evaluation.evaluate import evaluate
from simlab.evaluation.scheduler import RunContext
from simlab.measures.base import Measure
from simlab.measures.tallies import Sample
from simlab.numerics.arrays import Index, Real
from simlab.parts import Capability
from simlab.protocols.design import Design
from simlab.spec.cells import CellBatch
from simlab.spec.goal import Bound, Goal
from simlab.verdicts import SCHOOLS

BATCH = 4096
# Exact values this close, relatively, count as equal: a test at level 0.05 meets `type1_error <= 0.05`.
TIE = 1e-9


class Reading(NamedTuple):
    """How well some trial values do. All but `value` are of the bound that is furthest from being met."""

    slack: Real  # >= 0 where the goal is met, as a logit (or log); to minimise, minus the measure
    error: Real  # of the slack
    z_score: Real  # the slack in cautious standard errors
    value: Real  # of the goal's first measure


def has_exact_values(cells: CellBatch, goal: Goal) -> bool:
    return cells.design.has_exact_values and not any(
        cells.design.measure(name).judges_each_study for name in goal.measures
    )


class Probe:
    def __init__(self, cells: CellBatch, goal: Goal, context: RunContext) -> None:
        self.cells, self.goal, self.context = cells, goal, context
        self.is_exact = has_exact_values(cells, goal)
        self.streams: Any = None if self.is_exact else cells.streams()
        self.is_size = cells.key(goal.solve).kind == "size"
        model = cells.design.world.model
        self.is_discrete = bool(model.step)  # its statistic is one count, so its measures move in steps
        self.is_smooth = model.can(Capability.EXACT_LAW) and not model.step  # its measures cannot jump

    def cells_at(self, index: Index, values: Real) -> CellBatch:
        settings = self.cells.settings.take(index).with_value(self.goal.solve, values)
        return replace(CellBatch.read(settings), ids=self.cells.ids[index])

    def measure(self, name: str) -> Measure:
        measure = self.cells.design.measure(name)
        assert measure
        return measure

    def sample(
        self, cells: CellBatch, index: Index, replicates: Real, purpose: str, design: Design | None = None
    ) -> Sample:
        """Every trial of a cell sees the same random numbers. The check and the report have their own."""
        cells = replace(cells, design=self._lean(design or cells.design))
        if self.streams is None:
            exact = evaluate(cells, replicates=0, with_bins=False).exact
            assert exact
            return exact
        streams = np.char.add(b"check/" if purpose == "check" else b"search/", self.streams[index])
        purpose = repr((purpose, str(self.goal), np.unique(streams).tobytes().hex()))
        return evaluate(
            cells, self.context, replicates=replicates, streams=streams, purpose=purpose, with_bins=False
        ).sample

    def _lean(self, design: Design) -> Design:
        """The design without the measures, rules and verdicts that the goal ignores."""
        measures = tuple(map(self.measure, dict.fromkeys(self.goal.measures)))
        stop_on, rules = design.protocol.stop_on, design.rules
        needed = {stop_on, *(school for measure in measures for school in measure.schools)}
        tells_acceptance = bool(stop_on) or any(measure.tells_acceptance for measure in measures)
        for school in SCHOOLS:
            if school not in needed:
                rules = rules.without(school)
            elif not tells_acceptance:
                rules = rules.with_rule(school, rules.of(school).replace(seeks_acceptance=False))
        if not any(measure.checks_prior for measure in measures):
            rules = rules.replace(conflict=None)
        return design.replace(rules=rules, measures=measures)

    def replicates_needed(self, cell: int, value: float) -> float:
        """For the cell's `precision`, at this value of the solved key."""
        cells, streams = (
            self.cells_at(np.array([cell]), np.array([value])),
            np.char.add(b"search/", self.streams[[cell]]),
        )
        return float(
            evaluate(cells, RunContext(self.context.pool), streams=streams, with_bins=False).drawn[0]
        )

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
            measure = self.measure(name)
            value = measure.estimate(sample)
            error = 0 * value if self.is_exact else measure.standard_error(sample)
            if self.goal.minimize:
                readings.append([-value, error, 0 * value, value])
                continue
            link = np.log if not measure.is_rate else special.logit
            inner = np.clip(
                value, error / 2 + 1e-300, np.inf if not measure.is_rate else 1 - error / 2 - 1e-16
            )
            slope = 1 / inner if not measure.is_rate else 1 / (inner * (1 - inner))
            slack = sign * (link(goal) - link(inner)) + TIE
            # Few events understate the error, so it is at least what a rate at the goal would have.
            cautious = error * (
                1 if not measure.is_rate else np.sqrt(np.maximum(goal * (1 - goal) * slope, 1))
            )
            readings.append(
                [slack, error * slope, sign * (goal - value) / np.maximum(cautious, 1e-300), value]
            )
        table = np.array(readings)
        table[:, 0] = np.nan_to_num(table[:, 0], nan=-np.inf, posinf=np.inf, neginf=-np.inf)
        worst = np.take_along_axis(table, table[:, 0].argmin(axis=0)[None, None], axis=0)[0]
        return np.array([worst[0], worst[1], np.nan_to_num(table[:, 2]).min(axis=0), table[0, 3]])
