"""How a solution fares if the world is not as assumed, while the analyst keeps to it."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from simlab.calibration.probe import Probe
from simlab.evaluation.scheduler import RunContext
from simlab.measures.tallies import Sample
from simlab.numerics.arrays import Flags, Floats
from simlab.protocols.design import Design
from simlab.results.roles import Fields, Role, error_column, with_error_field
from simlab.spec.cells import CellBatch
from simlab.spec.goal import Goal
from simlab.spec.lifts import reachable_thetas

OTHER_ODDS = {"lambda_lower": 0.5, "lambda_higher": 2.0}  # times the odds of H0
OTHER_EFFECTS = {"effect_smaller": 0.5, "effect_larger": 1.5}  # times the effect
REPLICATES_SHARE, MIN_REPLICATES = 1 / 8, 2000  # a share of the search's, but not too few
MAX_MASS_CUT = 1e-3  # of a scaled effect, where theta cannot be
LOG_NO_MASS_LEFT = -30  # a scaled effect that keeps less than this cannot be drawn


class ScaledWorld(NamedTuple):
    """A design with its effect scaled, and for each cell whether theta can go that far."""

    design: Design
    exists: Flags


def other_world_fields(goal: Goal) -> Fields:
    """A column, with its error, for each of the goal's measures in each other world."""
    fields: Fields = {}
    for measure in goal.measures:
        for world in (*OTHER_ODDS, *OTHER_EFFECTS):
            fields |= with_error_field(_column(measure, world), Role("other_world", of=measure))
    return fields


def in_other_worlds(
    cells: CellBatch, goal: Goal, context: RunContext, searched_with: Floats
) -> dict[str, Floats]:
    """The columns of `other_world_fields`; and under their own names, the measures in the assumed world.

    `cells` are at their solutions, each found with `searched_with` replicates, or none if it is exact.
    """
    columns: dict[str, Floats] = defaultdict(lambda: np.full(len(cells), np.nan))
    for is_exact in (True, False):
        if (index := np.flatnonzero((searched_with == 0) == is_exact)).size:
            probe = Probe(cells.take(index), goal, context, is_exact)
            for name, values in _read_worlds(probe, searched_with[index]).items():
                columns[name][index] = values
    return dict(columns)


def _read_worlds(probe: Probe, searched_with: Floats) -> dict[str, Floats]:
    cells = probe.cells
    design, everyone = cells.design, np.arange(len(cells))
    replicates = np.maximum(searched_with * REPLICATES_SHARE, np.minimum(searched_with, MIN_REPLICATES))

    def sample(purpose: str, changed: Design) -> Sample:
        return probe.sample(cells, everyone, replicates, purpose, changed)

    assumed = sample("search", design)
    columns = {name: probe.measure(name).estimate(assumed) for name in probe.goal.measures}
    for world, factor in OTHER_ODDS.items():
        lambda_ = special.expit(special.logit(design.lambda_) + np.log(factor))
        if design.protocol.studies > 1:  # each study's truth is drawn, so new weights are not enough
            other = sample(world, design.with_lambda(lambda_))
        else:
            other = replace(assumed, weights=design.replace(lambda_=lambda_).weights(len(cells)))
        columns |= _goal_columns(probe, world, other, exists=True)
    for world, factor in OTHER_EFFECTS.items():
        if scaled := _with_effect_times(design, factor):
            columns |= _goal_columns(probe, world, sample(world, scaled.design), scaled.exists)
    return columns


def _column(measure: str, world: str) -> str:
    return f"{measure}_if_{world}"


def _goal_columns(probe: Probe, world: str, sample: Sample, exists: Flags) -> dict[str, Floats]:
    """The goal's measures in one world, with their errors; NaN for the cells that have no such world."""
    columns: dict[str, Floats] = {}
    for name in probe.goal.measures:
        measure = probe.measure(name)
        value = np.where(exists, measure.estimate(sample), np.nan)
        error = 0.0 if probe.is_exact else measure.standard_error(sample)
        columns[_column(name, world)] = value
        columns[error_column(_column(name, world))] = np.where(np.isnan(value), np.nan, error)
    return columns


def _with_effect_times(design: Design, factor: float) -> ScaledWorld | None:
    """Stretch the effect away from theta0. None if it has no scale, or if that leaves it no mass."""
    theta, model = design.world.effect, design.world.model
    if not theta.can_be_rescaled:
        return None
    moved = {end: model.null + factor * (getattr(theta, end) - model.null) for end in ("loc", "low", "high")}
    theta = theta.replace(scale=theta.scale * factor, **moved)
    support = reachable_thetas(design.world)
    cut = theta.truncate(*support)
    exists: Flags
    if not theta.has_spread:
        cut = theta.replace(loc=np.clip(theta.loc, *support))
        exists = np.isclose(cut.loc, theta.loc, rtol=1e-12, atol=0)
    elif np.any(cut.log_kept < LOG_NO_MASS_LEFT):
        return None
    else:
        exists = cut.log_kept - theta.log_kept > np.log1p(-MAX_MASS_CUT)
    return ScaledWorld(design.replace(world=design.world.replace(effect=cut)), exists)
