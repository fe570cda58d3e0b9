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
from simlab.numerics.batch import Real
from simlab.numerics.roots import Axis

SPACING, NODES = 0.02, 2500  # in the pooled log odds, from -25 to 25
NEIGHBOURS = np.arange(-2, 3)  # solved together, since a call costs more than a node
GUARD = 1e-3  # for a cut point that turns between two nodes
_solving = threading.Lock()  # the threads of a run share a screen


class Screen:
    def __init__(self, analyst: Analyst, model: TwoProportions, school: School, looks: int) -> None:
        self.analyst, self.model, self.school = analyst, model, school
        self.slot = np.zeros(looks * NODES, np.int32)  # 0 until solved
        # For each gap between nodes: the least and the most of each cut, and the orderly scores.
        self.bounds = np.zeros((10, 1))

    def verdicts(self, look: Real, x: Real, score: Real) -> Real:
        position = self.model.take(look).log_odds(x) * (1 / SPACING) + NODES // 2
        gap = np.clip(position, 2, NODES - 4).astype(np.intp) + look * NODES
        slots = self.slot[gap]
        if not slots.all():
            with _solving:
                self._solve(np.unique(np.unique(gap[slots == 0])[:, None] + NEIGHBOURS))
            slots = self.slot[gap]
        bounds = self.bounds.take(slots, axis=1)
        doubtful = (score <= bounds[8]) | (score >= bounds[9]) | ~np.isfinite(position)
        for least, most in zip(bounds[:4], bounds[4:8], strict=True):
            doubtful |= (score >= least) & (score <= most)
        result = classify(score, bounds[:4].T)
        if doubtful.any():
            cases = np.array([np.broadcast_to(look, score.shape)[doubtful], *x[:, doubtful]])
            cases, places = np.unique(cases, axis=1, return_inverse=True)
            analyst = self.analyst.take(cases[0].astype(np.intp))
            result[doubtful] = verdicts(analyst, getattr(analyst, self.school), cases[1:])[places]
        return result

    def _solve(self, gaps: Real) -> None:
        gaps = gaps[self.slot[gaps] == 0]
        if not gaps.size:
            return
        nodes = np.union1d(gaps, gaps + 1)
        look, log_odds = nodes // NODES, (nodes % NODES - NODES // 2) * SPACING
        model = self.model.take(look)
        low, high = model.orderly_scores(log_odds)
        cuts = rule_cuts(
            self.analyst.take(look), self.school, nodes.size, Axis(0.0, 1.0, low, high, 0.0),
            lambda i, score: model.take(i).from_score(score, log_odds[i]),
        ).T  # fmt: skip
        left = np.searchsorted(nodes, gaps)
        least, most = (
            np.minimum(cuts[:, left], cuts[:, left + 1]),
            np.maximum(cuts[:, left], cuts[:, left + 1]),
        )
        ends = np.maximum(low[left], low[left + 1]), np.minimum(high[left], high[left + 1])
        first_slot = self.bounds.shape[1]
        self.bounds = np.concatenate([self.bounds, [*(least - GUARD), *(most + GUARD), *ends]], axis=1)
        self.slot[gaps] = first_slot + np.arange(gaps.size)
