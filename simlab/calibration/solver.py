"""From a goal to the threshold or size that meets it, with what it costs."""

import numpy as np
import pyarrow as pa

from simlab.calibration.exact import find_exact_boundary
from simlab.calibration.exact_minimum import find_exact_minimum
from simlab.calibration.other_worlds import in_other_worlds, other_world_fields
from simlab.calibration.outcome import Solutions, Status
from simlab.calibration.probe import Probe, has_exact_values
from simlab.calibration.reasons import why_unsolved
from simlab.calibration.scale import Scale, search_scale
from simlab.calibration.simulated import solve_by_simulation
from simlab.errors import Caution
from simlab.evaluation.scheduler import RunContext
from simlab.keys.declaration import Domain
from simlab.numerics.batch import ignore_fp_errors
from simlab.results.roles import Field, Fields, Role, error_column, with_error_field
from simlab.results.schemas import Columns
from simlab.spec.cells import CellBatch
from simlab.spec.design import EFFECT, EFFECT_LIFT
from simlab.spec.experiment import Experiment

SIMULATED_SEARCH_RUNS = 4  # such a search, with the run after it, costs about this many plain runs
SEARCH_FIELDS = {
    "calibration_status": Field(pa.string(), Role("search")),
    "calibration_note": Field(pa.string(), Role("search")),
    "calibration_best": Field(pa.float64(), Role("search")),
    "calibration_best_at": Field(pa.float64(), Role("search")),
}


class Calibration:
    """The `Solver` of an experiment in which some cells have a goal."""

    def fields(self, experiment: Experiment) -> Fields:
        """The columns that it adds to the summary."""
        fields: Fields = {}
        for column in map(_column, experiment.solved_keys):
            fields[error_column(column)] = Field(pa.float64(), Role("error", of=column))
        if any(map(_solves_a_lift, experiment.batches)):
            fields |= with_error_field(EFFECT_LIFT.column, Role("solved", key=EFFECT_LIFT.name))
        fields |= SEARCH_FIELDS
        for goal in experiment.goals:
            fields |= other_world_fields(goal)
        return fields

    def plain_runs(self, cells: CellBatch) -> int:
        """Roughly how many times the cells' replicates are drawn."""
        return SIMULATED_SEARCH_RUNS if cells.goal and not has_exact_values(cells, cells.goal) else 1

    @ignore_fp_errors
    def solve(self, cells: CellBatch, context: RunContext) -> tuple[CellBatch, Columns, list[Caution]]:
        """The cells at their solutions (or at their best), their `fields`, and why any is unsolved."""
        if not (goal := cells.goal):
            return cells, {}, []
        probe, scale = Probe(cells, goal, context), search_scale(cells, goal)
        found = self._search(probe, scale)
        at_solution = probe.cells_at(np.arange(len(cells)), found.value)
        columns, best = in_other_worlds(probe, at_solution, found.replicates)
        reasons = why_unsolved(goal, scale, found, best)

        is_solved = found.status == Status.SOLVED
        value = np.where(is_solved, found.value, np.nan)
        error = np.where(is_solved, np.nan_to_num(found.error), np.nan)
        columns[_column(goal.solve)], columns[error_column(_column(goal.solve))] = value, error
        if _solves_a_lift(cells):  # theta is the log of the ratio
            columns[EFFECT_LIFT.column] = np.expm1(value)
            columns[error_column(EFFECT_LIFT.column)] = np.exp(value) * error
        columns["calibration_status"] = pa.array(np.where(is_solved, "solved", "unreachable"))
        columns["calibration_note"] = pa.array(reasons, pa.string())
        columns["calibration_best"] = np.where(is_solved, np.nan, best)
        columns["calibration_best_at"] = np.where(is_solved, np.nan, found.value)
        rows = zip(reasons, cells.rows.tolist(), strict=True)
        return at_solution, columns, [Caution(text, goal.solve, row) for text, row in rows if text]

    def _search(self, probe: Probe, scale: Scale) -> Solutions:
        """Search on exact values where there are any, and otherwise on draws."""
        if not probe.is_exact:
            found = solve_by_simulation(probe, scale)
        elif probe.goal.minimize:
            found = find_exact_minimum(probe, scale)
        else:
            found = find_exact_boundary(probe, scale)
        if probe.is_size and scale.is_whole:
            # The least size that the model allows is a solution, not the end of a search.
            domain = probe.cells.key(probe.goal.solve).domain
            assert isinstance(domain, Domain)
            is_least = found.value == max(np.ceil(domain.low), 1)
            found.status[(found.status == Status.ALWAYS_MET) & is_least] = Status.SOLVED
        return found


def _column(key: str) -> str:
    return key.replace(".", "_")


def _solves_a_lift(cells: CellBatch) -> bool:
    return EFFECT.name in cells.solved_keys and cells.design.world.model.percentages == "lift"


def solver_of(experiment: Experiment) -> Calibration | None:
    """The solver for an experiment's goals; None if it has none."""
    return Calibration() if experiment.goals else None
