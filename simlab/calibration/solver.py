"""From a goal to the threshold or size that meets it, with what it costs."""

import numpy as np
import pyarrow as pa

from simlab.calibration.other_worlds import in_other_worlds, other_world_fields
from simlab.calibration.outcome import Solutions, Status
from simlab.calibration.probe import has_exact_values, with_values
from simlab.calibration.reasons import why_unsolved
from simlab.calibration.scale import search_scale
from simlab.calibration.search import search
from simlab.errors import Caution
from simlab.evaluation.scheduler import RunContext
from simlab.numerics.arrays import Mask
from simlab.numerics.batch import ignore_fp_errors
from simlab.results.roles import Field, Fields, Role, error_column, with_error_field
from simlab.results.schemas import Columns
from simlab.spec.cells import CellBatch
from simlab.spec.design import EFFECT, EFFECT_LIFT
from simlab.spec.experiment import Experiment
from simlab.spec.lifts import lift_column

SIMULATED_SEARCH_RUNS = 4  # such a search, with the run after it, costs about this many plain runs
JOINT_SEARCH_RUNS = 14  # the same for a threshold and a size together
NUDGE = 1e-6  # the relative step of a numerical derivative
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
        for cells in experiment.batches:
            for key in cells.solved_keys:
                if _is_log_of_lift(cells, key) or _is_lift(cells, key):
                    lift = lift_column(cells.key(key))
                    fields |= with_error_field(lift.column, Role("solved", key=lift.name))
        fields |= SEARCH_FIELDS
        for goal in experiment.goals:
            fields |= other_world_fields(goal)
        return fields

    def plain_runs(self, cells: CellBatch) -> int:
        """Roughly how many times the cells' replicates are drawn."""
        if not cells.goal or has_exact_values(cells, cells.goal):
            return 1
        return JOINT_SEARCH_RUNS if cells.goal.threshold else SIMULATED_SEARCH_RUNS

    @ignore_fp_errors
    def solve(self, cells: CellBatch, context: RunContext) -> tuple[CellBatch, Columns, list[Caution]]:
        """The cells at their solutions (or at their best), their `fields`, and why any is unsolved."""
        if not (goal := cells.goal):
            return cells, {}, []
        scale = search_scale(cells, goal)
        found, thresholds = search(cells, goal, scale, context)
        solutions, at_solution = {goal.solve: found}, with_values(cells, goal.solve, found.value)
        if goal.threshold and thresholds:
            solutions[goal.threshold.solve] = thresholds
            at_solution = with_values(at_solution, goal.threshold.solve, thresholds.value)
        in_worlds = in_other_worlds(at_solution, goal, context, found.replicates)
        reached = {name: in_worlds.pop(name) for name in dict.fromkeys(goal.measures)}
        best = reached[goal.measures[0]]
        reasons = why_unsolved(goal, scale, found, best)
        if goal.threshold and thresholds:
            own_scale, own_best = (
                search_scale(at_solution, goal.threshold),
                reached[goal.threshold.measures[0]],
            )
            for cell, reason in enumerate(why_unsolved(goal.threshold, own_scale, thresholds, own_best)):
                if reason and not reasons[cell]:
                    reasons[cell] = f"At {goal.solve} = {found.value[cell]:.6g}: {reason}"

        is_solved = np.all([own.status == Status.SOLVED for own in solutions.values()], axis=0)
        columns: Columns = dict(in_worlds)
        for key, own in solutions.items():
            columns |= _solution_columns(cells, key, own, is_solved)
        columns["calibration_status"] = pa.array(np.where(is_solved, "solved", "unreachable"))
        columns["calibration_note"] = pa.array(reasons, pa.string())
        columns["calibration_best"] = np.where(is_solved, np.nan, best)
        columns["calibration_best_at"] = np.where(is_solved, np.nan, found.value)
        rows = zip(reasons, cells.rows.tolist(), strict=True)
        return at_solution, columns, [Caution(text, goal.solve, row) for text, row in rows if text]


def _solution_columns(cells: CellBatch, key: str, found: Solutions, is_solved: Mask) -> Columns:
    """A solved key's values and their errors; NaN where there is no solution."""
    value = np.where(is_solved, found.value, np.nan)
    error = np.where(is_solved, np.nan_to_num(found.error), np.nan)
    columns: Columns = {_column(key): value, error_column(_column(key)): error}
    if _is_lift(cells, key):
        lift = lift_column(cells.key(key)).column
        theta, nearby = (
            with_values(cells, key, found.value * factor).parameters[key].value for factor in (1, 1 - NUDGE)
        )
        slope = np.abs(np.subtract(theta, nearby) / (NUDGE * found.value))
        columns = {
            _column(key): np.where(is_solved, theta, np.nan),
            error_column(_column(key)): slope * error,
            lift: value,
            error_column(lift): error,
        }
    elif _is_log_of_lift(cells, key):
        columns[EFFECT_LIFT.column] = np.expm1(value)
        columns[error_column(EFFECT_LIFT.column)] = np.exp(value) * error
    return columns


def _column(key: str) -> str:
    return key.replace(".", "_")


def _is_lift(cells: CellBatch, key: str) -> bool:
    """Whether the search is over a lift of resampled values, from which theta follows."""
    return key in cells.settings.percentages


def _is_log_of_lift(cells: CellBatch, key: str) -> bool:
    return key == EFFECT.name and cells.design.world.model.percentages == "lift"


def solver_of(experiment: Experiment) -> Calibration | None:
    """The solver for an experiment's goals; None if it has none."""
    return Calibration() if experiment.goals else None
