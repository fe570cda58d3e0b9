"""Rules and p-value bins as cut points, found once for many cells or looks."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simlab import sampling
from simlab.measures.tallies import P_EDGES
from simlab.numerics.arrays import Codes, Floats, Index, Integers
from simlab.numerics.roots import excess_over
from simlab.parts import Capability
from simlab.rules.analyst import Analyst
from simlab.rules.base import Rule
from simlab.rules.choice import Rules
from simlab.rules.shape_check import checked_cuts
from simlab.verdicts import CutPoints, School

BIN_LEVELS = P_EDGES[1:-1]
# As the score rises, p rises through the bins and then falls back through them.
BIN_OF_INTERVAL: Codes = np.r_[np.arange(BIN_LEVELS.size + 1), np.arange(BIN_LEVELS.size)[::-1]].astype(
    np.int8
)


class Partition(NamedTuple):
    """One row for each cell or look. None stands where cut points on the score cannot tell the answer."""

    frequentist: CutPoints | None
    bayesian: CutPoints | None
    conflict: CutPoints | None
    p_bins: Floats | None  # [row, edge]: rising edges, whose intervals fall in the bins BIN_OF_INTERVAL

    def of(self, school: School) -> CutPoints | None:
        return self.frequentist if school == "frequentist" else self.bayesian

    def take(self, index: Index) -> Partition:
        """The rows of some cells or looks."""
        frequentist, bayesian, conflict = (None if cuts is None else cuts.take(index) for cuts in self[:3])
        return Partition(frequentist, bayesian, conflict, None if self.p_bins is None else self.p_bins[index])


def find_partition(rules: Rules, size: int, with_bins: bool) -> Partition:
    """The cut points of `size` cells or looks, wherever the model has a score to cut."""
    if not rules.analyst.model.has_score:
        return Partition(None, None, None, None)
    return Partition(
        frequentist=_rule_cuts(rules.frequentist, size),
        bayesian=_rule_cuts(rules.bayesian, size),
        conflict=_rule_cuts(rules.conflict, size) if rules.conflict else None,
        p_bins=p_bin_edges(rules.analyst, size) if with_bins else None,
    )


def _rule_cuts(rule: Rule, size: int) -> CutPoints | None:
    model, cuts = rule.analyst.model, rule.score_cuts(size)
    if cuts is None and model.can(Capability.EXACT_LAW):
        return checked_cuts(rule, size, model.axis)
    return cuts


def p_bin_edges(analyst: Analyst, size: int) -> Floats:
    """[row, edge]: the statistic at the edges of the p-value bins."""
    low, high = (
        np.broadcast_to(cut, (BIN_LEVELS.size, size)).T for cut in analyst.p_cuts(BIN_LEVELS[:, None])
    )
    # A level that every count meets has its cuts at -inf; this makes its interval empty.
    return np.maximum.accumulate(np.concatenate([low, high[:, ::-1]], axis=1), axis=1)


def p_bin(p: Floats) -> Integers:
    """The bin (low, high] of each p-value."""
    tops = excess_over(0.0, -np.log(BIN_LEVELS))
    log_p, bins = np.fmin(np.log(p), np.inf), np.empty(p.size, np.intp)  # NaN goes to the last bin
    sampling.tally.locate(log_p, np.nextafter(tops, np.inf), bins)
    return bins
