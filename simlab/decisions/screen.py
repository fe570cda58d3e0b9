"""Verdicts for two proportions without an integral for each replicate.

At a fixed pooled rate a rule is a set of cut points on the score. They are found on a fine grid
of pooled rates, as needed. A replicate that the two neighbouring sets judge alike gets that
verdict; the few others are evaluated.
"""

import threading

import numpy as np

from simlab.decisions.analyst import Analyst
from simlab.decisions.partition import classify, rule_cuts
from simlab.decisions.rules import School, verdicts
from simlab.models.two_proportions import TwoProportions
from simlab.numerics.batch import Real, pick
from simlab.numerics.roots import Axis
from simlab.sampling import pooled
from simlab.sampling.pooled import EDGES, NODES, SPACING

NEIGHBOURS, LATER_LOOKS = np.arange(-2, 3), np.arange(32)  # solved together, as a call costs more than a node
DOUBT, UNSOLVED = -1, -2
GUARD = 1e-3  # for a cut point that turns between two nodes
_solving = threading.Lock()  # the threads of a run share a screen


class Screen:
    def __init__(self, analyst: Analyst, model: TwoProportions, school: School, looks: int) -> None:
        self.analyst, self.model, self.school = analyst, model, school
        self.slot = np.zeros(looks * NODES, np.intp)  # 0 until solved
        # For each gap between nodes: edges on the score, and the verdict (or DOUBT) of each interval.
        self.table = np.zeros((1, EDGES)), np.full((1, EDGES + 1), UNSOLVED, np.int8)

    def verdicts(self, look: Real, x: Real, score: Real) -> Real:
        gaps, result = np.empty(score.size, np.uint32), np.empty(score.size, np.int8)
        pooled.fill_gaps(x[0], x[1], pick(self.model.n + self.model.n2, look), look, gaps)
        pooled.look_up(score, gaps, self.slot, *self.table, result)
        if result.min() == UNSOLVED:
            with _solving:
                self._solve(np.unique(gaps[result == UNSOLVED]).astype(np.intp))
            pooled.look_up(score, gaps, self.slot, *self.table, result)
        if (doubtful := np.flatnonzero(result == DOUBT)).size:
            cases = np.array([np.broadcast_to(look, score.shape)[doubtful], *x[:, doubtful]])
            cases, places = np.unique(cases, axis=1, return_inverse=True)
            analyst = self.analyst.take(cases[0].astype(np.intp))
            result[doubtful] = verdicts(analyst, getattr(analyst, self.school), cases[1:])[places]
        return result

    def _solve(self, gaps: Real) -> None:
        near = np.clip(gaps[:, None] % NODES + NEIGHBOURS, 0, NODES - 1) + gaps[:, None] // NODES * NODES
        near = near.reshape(-1, 1) + LATER_LOOKS * NODES
        near = near[near < self.slot.size]
        gaps = np.unique(near[self.slot[near] == 0])
        if not gaps.size:
            return
        look, left = np.tile(gaps // NODES, 2), gaps % NODES - NODES // 2
        log_odds, model = np.r_[left, left + 1] * SPACING, self.model.take(look)
        low, high = model.orderly_scores(log_odds)
        cuts = rule_cuts(
            self.analyst.take(look), self.school, look.size, Axis(0.0, 1.0, low, high, 0.0),
            lambda i, score: model.take(i).from_score(score, log_odds[i]),
        ).reshape(2, -1, 4)  # fmt: skip
        unbounded = np.full((gaps.size, 1), np.inf)
        beyond = np.isin(gaps % NODES, (0, NODES - 1))  # these gaps hold every rate outside the grid
        orderly_from = np.where(beyond, np.inf, low.reshape(2, -1).max(axis=0))
        doubt_from = np.c_[cuts.min(axis=0) - GUARD, -unbounded, high.reshape(2, -1).min(axis=0)]
        doubt_to = np.c_[cuts.max(axis=0) + GUARD, orderly_from, unbounded]
        edges = np.sort(np.c_[doubt_from, doubt_to], axis=1)[:, 1:]
        starts = np.c_[-unbounded, edges]
        doubted = ((starts[..., None] >= doubt_from[:, None]) & (starts[..., None] < doubt_to[:, None])).any(
            axis=2
        )
        answers = np.where(doubted, DOUBT, classify(starts, cuts[0][:, None])).astype(np.int8)
        first_slot = len(self.table[0])
        self.table = np.r_[self.table[0], edges], np.r_[self.table[1], answers]
        self.slot[gaps] = first_slot + np.arange(gaps.size)
