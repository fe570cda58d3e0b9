"""From a goal to the threshold or size that meets it, with what it costs."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import special

from simlab.calibration import outcome
from simlab.calibration.exact import find_exact_boundary
from simlab.calibration.exact_minimum import find_exact_minimum
from simlab.calibration.outcome import Status
from simlab.calibration.probe import Probe, has_exact_values
from simlab.calibration.scale import Scale, search_scale
from simlab.calibration.simulated import solve_by_simulation
from simlab.evaluation.scheduler import RunContext
from simlab.numerics.arrays import Real
from simlab.numerics.batch import ignore_fp_errors
from simlab.protocols.design import Design
from simlab.spec.cells import CellBatch
from simlab.spec.experiment import Experiment
from simlab.spec.goal import Goal

Columns = dict[str, Any]
OTHER_ODDS = {"lambda_lower": 0.5, "lambda_higher": 2.0}  # times the odds of H0
OTHER_EFFECTS = {"effect_smaller": 0.5, "effect_larger": 1.5}  # times the effect
OTHER_WORLDS_SHARE = 1 / 8  # of the replicates
MAX_MASS_CUT = 1e-3  # of a scaled effect, where theta cannot be
REASONS = {
    Status.NEVER_MET: (
        "No {key} from {low} to {high} gives {goal}; the best is {measure} = {best}, at {key} = {at}."
    ),
    Status.ALWAYS_MET: (
        "Every {key} from {low} to {high} gives {goal}, so the goal does not fix it; {measure} is {best} "
        "at {key} = {at}."
    ),
    Status.NOT_LASTING: (
        "The goal {goal} is met at some {key}, such as {at} ({measure} = {best}), but does not stay met up "
        "to {high}."
    ),
    Status.NO_MINIMUM: (
        "{measure} has no minimum between {key} = {low} and {high}: it is least, {best}, towards {key} = "
        "{at}."
    ),
    Status.FLAT_MINIMUM: (
        "{measure} has no single minimum: it is flat, at {best}, for {key} from {flat_from} to {flat_to}."
    ),
    Status.NO_CROSSING: (
        "The goal {goal} does not fix {key}: at {key} = {at} the measure jumps or stops being defined, "
        "and it crosses the goal nowhere else."
    ),
    Status.LEVELS_OFF: (
        "The goal {goal} does not fix {key}: near {key} = {at} the measure has levelled off at the goal, "
        "and differs from it by no more than rounding. Move the goal a little."
    ),
    Status.TOO_NOISY: (
        "The draws cannot tell whether any {key} gives {goal}: {measure} is about {best} at {key} = {at}. "
        "Raise `replicates`."
    ),
}


def plain_runs(cells: CellBatch, goal: Goal | None) -> int:
    """Roughly how many times the cells' replicates are drawn."""
    return 4 if goal and not has_exact_values(cells, goal) else 1


def _solves_a_lift(cells: CellBatch, goal: Goal) -> bool:
    return goal.solve == "effect" and cells.design.world.model.percentages == "lift"


def calibrated_fields(experiment: Experiment) -> dict[str, pa.DataType]:
    if not (goal := experiment.goal):
        return {}
    others = [
        f"{name}_if_{world}{end}"
        for name in goal.measures
        for world in (*OTHER_ODDS, *OTHER_EFFECTS)
        for end in ("", "_mcse")
    ]
    numbers = dict.fromkeys(["calibration_best", "calibration_best_at", *others], pa.float64())
    lifts = ["effect_lift", "effect_lift_mcse"]
    has_lift = any(_solves_a_lift(group, goal) for group in experiment.batches)
    return {
        goal.solve.replace(".", "_") + "_mcse": pa.float64(),
        **dict.fromkeys(lifts if has_lift else [], pa.float64()),
        "calibration_status": pa.string(),
        "calibration_note": pa.string(),
        **numbers,
    }


@ignore_fp_errors
def solve(cells: CellBatch, goal: Goal, context: RunContext) -> tuple[CellBatch, Columns]:
    """The cells at their solutions (or at their best), and the columns that describe the search."""
    probe, scale, everyone = Probe(cells, goal, context), search_scale(cells, goal), np.arange(len(cells))
    if not probe.is_exact:
        found = solve_by_simulation(probe, scale)
    else:
        found = (find_exact_minimum if goal.minimize else find_exact_boundary)(probe, scale)
    if probe.is_size and scale.is_whole:
        # The least size that the model allows is a solution, not the end of a search.
        least = max(np.ceil(cells.key(goal.solve).domain.low), 1)
        found.status[(found.status == Status.ALWAYS_MET) & (found.value == least)] = Status.SOLVED
    solved, at_solution = found.status == Status.SOLVED, probe.cells_at(everyone, found.value)
    others, best = _other_worlds(probe, at_solution, found.replicates)
    name = goal.solve.replace(".", "_")
    value = np.where(solved, found.value, np.nan)
    error = np.where(solved, np.nan_to_num(found.error), np.nan)
    if _solves_a_lift(cells, goal):
        others |= {"effect_lift": np.expm1(value), "effect_lift_mcse": np.exp(value) * error}
    return at_solution, others | {
        name: value,
        name + "_mcse": error,
        "calibration_status": pa.array(np.where(solved, "solved", "unreachable")),
        "calibration_note": pa.array(
            [_reason(goal, scale, found, best, cell) for cell in range(len(cells))], pa.string()
        ),
        "calibration_best": np.where(solved, np.nan, best),
        "calibration_best_at": np.where(solved, np.nan, found.value),
    }


def _reason(goal: Goal, scale: Scale, found: outcome.Solutions, best: Real, cell: int) -> str | None:
    if found.status[cell] == Status.SOLVED:
        return None
    low, high = sorted(scale.value(end[cell]) for end in (scale.low, scale.high))
    numbers = {"low": low, "high": high, "best": best[cell], "at": found.value[cell]}
    numbers |= {"flat_from": found.flat_from[cell], "flat_to": found.flat_to[cell]}
    texts = {name: "undefined" if np.isnan(number) else f"{number:.4g}" for name, number in numbers.items()}
    return REASONS[found.status[cell]].format(key=goal.solve, goal=goal, measure=goal.measures[0], **texts)


def _other_worlds(probe: Probe, cells: CellBatch, full: Real) -> tuple[Columns, Real]:
    """The goal's measures in other worlds, with the analyst unchanged; and its first in this one."""
    design, everyone = cells.design, np.arange(len(cells))
    replicates = np.maximum(full * OTHER_WORLDS_SHARE, np.minimum(full, 2000))

    def sample(name: str, changed: Design) -> Any:
        return probe.sample(cells, everyone, replicates, name, changed)

    assumed, samples = sample("search", design), {}
    for name, factor in OTHER_ODDS.items():
        lambda_ = special.expit(special.logit(design.lambda_) + np.log(factor))
        if design.protocol.studies > 1:
            samples[name] = sample(name, design.with_lambda(lambda_))
        else:
            samples[name] = replace(assumed, weights=design.replace(lambda_=lambda_).weights(len(cells)))
    exists = {}
    for name, factor in OTHER_EFFECTS.items():
        if scaled := _with_effect_times(design, factor):
            changed, exists[name] = scaled
            samples[name] = sample(name, changed)
    columns = {}
    for measure, (name, other) in product(probe.goal.measures, samples.items()):
        value = np.where(exists.get(name, True), probe.measure(measure).estimate(other), np.nan)
        columns[f"{measure}_if_{name}"] = value
        error = 0.0 if probe.is_exact else probe.measure(measure).standard_error(other)
        columns[f"{measure}_if_{name}_mcse"] = np.where(np.isnan(value), np.nan, error)
    return columns, probe.measure(probe.goal.measures[0]).estimate(assumed)


def _with_effect_times(design: Design, factor: float) -> tuple[Design, Real] | None:
    """The design with its effect scaled, and for each cell whether theta can go that far.

    None if the effect has no scale.
    """
    theta, model = design.world.effect, design.world.model
    if not theta.can_be_rescaled:
        return None
    moved = {end: model.null + factor * (getattr(theta, end) - model.null) for end in ("loc", "low", "high")}
    theta = theta.replace(scale=theta.scale * factor, **moved)
    cut = theta.truncate(*model.support)
    if not theta.has_spread:
        cut = theta.replace(loc=np.clip(theta.loc, *model.support))
        exists = np.isclose(cut.loc, theta.loc, rtol=1e-12, atol=0)
    elif np.any(cut.log_kept < -30):
        return None
    else:
        exists = cut.log_kept - theta.log_kept > np.log1p(-MAX_MASS_CUT)
    return design.replace(world=design.world.replace(effect=cut)), exists


class Calibration:
    """The `Solver` of an experiment that has a goal."""

    def __init__(self, experiment: Experiment, goal: Goal) -> None:
        self.experiment, self.goal = experiment, goal

    def fields(self) -> dict[str, pa.DataType]:
        return calibrated_fields(self.experiment)

    def solve(self, cells: CellBatch, context: RunContext) -> tuple[CellBatch, Columns]:
        return solve(cells, self.goal, context)

    def plain_runs(self, cells: CellBatch) -> int:
        return plain_runs(cells, self.goal)


def solver_of(experiment: Experiment) -> Calibration | None:
    return Calibration(experiment, experiment.goal) if experiment.goal else None
