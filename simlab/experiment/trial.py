"""The key that calibration solves for: where to look, and a first value that lets the cells be checked."""

import math
from collections.abc import Sequence

import numpy as np

from simlab.errors import InputError, suggestion
from simlab.experiment import keys
from simlab.experiment.cells import read_design
from simlab.experiment.document import Node
from simlab.experiment.goal import Goal
from simlab.measures.definitions import FAMILYWISE, MEAN_N, SAMPLED_POSTERIOR
from simlab.numerics.batch import Real
from simlab.settings import Settings

NOT_SOLVED = ("replicates", "keep", "seed", "best_of", "precision", "window", "observed", "model", "measures")
SIZES_TO_TRY = (1e3, 1e5, 1e7, 1e9, 10.0, 1e11, 1e-3)
VALUES_TO_TRY = (0.01, 3.0, 1e-6, 100.0, -1.0, 0.1, 0.5)


def try_solved_key(settings: Settings, goal: Goal, block: Node) -> Settings:
    """The settings with a valid value of the solved key, and with the measures that the goal needs."""
    key, parent = goal.solve, goal.solve.partition(".")[0]
    nested = (f"{p}.{child}" for p, children in keys.NESTED.items() for child in children)
    options = [
        name
        for name in (*keys.top_level_keys(), *nested)
        if name != "looks.at" and name.partition(".")[0] not in (*NOT_SOLVED, *keys.FILE)
    ]
    if key not in options:
        block.fail(f"`solve` cannot be {key!r}: {suggestion(key, options)}")
    if settings.has(key):
        settings.fail(key, f"`{key}` is what `calibrate` solves for: remove it from the file")
    if settings.has("observed"):
        block.fail(
            "`calibrate` does not combine with `observed`: `simlab evidence` gives the values at which a "
            "verdict flips"
        )
    measures = tuple(dict.fromkeys((*settings.values.get("measures", ()), *goal.optional_measures)))
    values = settings.values | ({"measures": measures} if measures else {})
    settings = Settings(
        values, {"measures": block.origin} | settings.origins | {key: block.origin}, settings.size, key
    )

    trial = settings.replace(key, _first_valid(settings, key, _candidates(goal)))
    design = read_design(trial)
    if key not in trial.domains:
        needs = keys.NEEDS.get(parent, "a model, rule or family that reads it")
        block.fail(f"`{key}` cannot be solved for, because it is never used: it needs {needs}")
    if trial.domains[key].whole and goal.between:
        low, high = goal.between
        if math.ceil(low) >= math.floor(high):
            block.fail(f"`{key}` is solved in whole numbers, and `between` must hold at least two of them")
    for name in goal.measures:
        if name not in design.measures:
            block.fail(f"these cells have no measure `{name}`: it needs {_what_it_needs(name)}")
    return settings.replace(key, trial.values[key])


def _what_it_needs(measure: str) -> str:
    """Why a design can lack a measure."""
    if measure in MEAN_N:
        return "`looks`"
    if measure == FAMILYWISE:
        return "`best_of`"
    if measure == SAMPLED_POSTERIOR:
        return "`observed`, which does not combine with `calibrate`"
    return "a Bayesian rule, and `bayesian` is `none`"


def _candidates(goal: Goal) -> tuple[float, ...]:
    if not goal.between:
        return SIZES_TO_TRY if goal.solve in ("n", "n2") else VALUES_TO_TRY
    low, high = goal.between
    # Whether the key must be whole is known only once a design has been read.
    return high, math.floor(high), low, math.ceil(low), (low + high) / 2, (low + high) // 2


def _first_valid(settings: Settings, key: str, candidates: Sequence[float]) -> Real:
    """Each cell's own, so that a cell is searched in the same way in any grid."""
    values = np.full(settings.size, np.nan)
    for value in candidates:
        values[np.isnan(values) & valid_cells(settings.replace(key, float(value)))] = value
        if not np.isnan(values).any():
            return values
    errors, refused = [], settings.take(np.flatnonzero(np.isnan(values))[:1])
    for value in candidates:
        try:
            read_design(refused.replace(key, float(value)))
        except InputError as error:
            errors.append(error)
    raise next((error for error in errors if f"`{key}` must" not in str(error)), errors[0])


def valid_cells(settings: Settings) -> Real:
    """Which cells pass every check on their numbers."""
    settings.passed = np.ones(settings.size, bool)
    read_design(settings)
    return settings.passed
