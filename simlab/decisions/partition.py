"""Rules as cut points on the statistic, found once for many cells or looks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simlab.decisions.analyst import Analyst
from simlab.decisions.rules import ACCEPT, REJECT, RULES, SCHOOLS, UNDECIDED, Condition, School
from simlab.measures.tallies import P_EDGES
from simlab.models.plugin import PluginModel
from simlab.numerics.batch import Index, Real, pick
from simlab.numerics.roots import Axis, cut_points, excess_over

Lift = Callable[[Index, Real], Real]  # from the axis that is searched to x
LEVELS = P_EDGES[1:-1]
BIN_OF_INTERVAL = np.r_[np.arange(LEVELS.size + 1), np.arange(LEVELS.size)[::-1]].astype(np.int8)


class Partition(NamedTuple):
    """One row for each cell or look. None stands where cut points cannot tell the answer.

    A rule's four columns are: reject below, reject from, accept from, accept below.
    """

    frequentist: Real
    bayesian: Real
    p_bins: Real  # rising edges, whose intervals fall in the bins BIN_OF_INTERVAL

    def rows(self, index: Index) -> "Partition":
        return Partition(*(None if cuts is None else cuts[index] for cuts in self))


def rule_cuts(analyst: Analyst, school: School, size: int, axis: Axis, lift: Lift = lambda _, x: x) -> Real:
    cuts = np.full((size, 4), np.inf)
    if (name := getattr(analyst, school)) == "p":
        cuts[:, 0], cuts[:, 1] = analyst.p_cuts(analyst.alpha)
        return cuts

    def solve(condition: Condition) -> tuple[Real, Real]:
        def excess(i: Index, x: Real) -> Real:
            score = condition.score(analyst.take(i), lift(i, x))
            return excess_over(score, pick(condition.level, i), condition.strict)

        return cut_points(excess, condition.shape, axis, size, symmetric=condition.symmetric)

    for column, conditions in zip((0, 2), RULES[name](analyst), strict=True):
        if conditions is not None:
            cuts[:, column] = -np.inf
            for low, high in map(solve, conditions):
                cuts[:, column] = np.maximum(cuts[:, column], low)
                cuts[:, column + 1] = np.minimum(cuts[:, column + 1], high)
    return cuts


def p_bin_edges(analyst: Analyst, size: int) -> Real:
    low, high = (np.broadcast_to(cut, (LEVELS.size, size)).T for cut in analyst.p_cuts(LEVELS[:, None]))
    # A level that every count meets has its cuts at -inf; this makes its interval empty.
    return np.maximum.accumulate(np.concatenate([low, high[:, ::-1]], axis=1), axis=1)


def partition(analyst: Analyst, size: int, with_bins: bool) -> Partition:
    model = analyst.model
    if isinstance(model, PluginModel):
        return Partition(None, None, None)
    frequentist, bayesian = (
        rule_cuts(analyst, school, size, model.axis)
        if model.one_dimensional or getattr(analyst, school) in ("p", "none")
        else None
        for school in SCHOOLS
    )
    return Partition(frequentist, bayesian, p_bin_edges(analyst, size) if with_bins else None)


def classify(x: Real, cuts: Real) -> Real:
    """The verdict at x; `cuts` has its four values along the last axis."""
    rejected = (x < cuts[..., 0]) | (x >= cuts[..., 1])
    accepted = (x >= cuts[..., 2]) & (x < cuts[..., 3])
    return ~rejected * (np.int8(UNDECIDED) + np.int8(ACCEPT - UNDECIDED) * accepted) + np.int8(REJECT)


def p_bin(p: Real) -> Real:
    """The bin (low, high] of each p-value."""
    return np.searchsorted(excess_over(0.0, -np.log(LEVELS)), np.log(p))
