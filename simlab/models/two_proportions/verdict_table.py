"""Verdicts for two proportions without an integral for each replicate.

At a fixed total of successes a rule is a set of cut points on the score. They are found, as needed, at
the nodes of a grid of pooled rates. A replicate is then judged in the first of three ways that is sure:

1. The cuts at the two nodes around it agree about it. This is one compiled look-up.
2. It is clear of the cuts interpolated between those nodes, by eight times the error of interpolating.
3. Its evidence is worked out, once for each distinct pair of counts.

Where successes or failures are few, and where a group is empty or full, only the third is used.
"""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import special

from simlab.models.test import JudgeDirectly, SearchCuts
from simlab.models.two_proportions.table import Floats
from simlab.numerics.arrays import Real
from simlab.numerics.batch import distinct_columns, pick
from simlab.numerics.roots import Axis
from simlab.sampling import pooled
from simlab.sampling.pooled import EDGES, NODES, SPACING
from simlab.verdicts import CutPoints

if TYPE_CHECKING:
    from simlab.models.two_proportions.model import TwoProportions

Indices = NDArray[np.intp]
Verdicts = NDArray[np.int8]

NEIGHBOURS, LATER_LOOKS = np.arange(-1, 2), np.arange(32)  # solved together, as a call costs more than a node
STENCIL = np.arange(-1, 3)  # the nodes of a gap, and one more on each side to show how the cuts bend
DOUBT, UNSOLVED = -1, -2
GUARD = 1e-3  # on the score, for a cut point that turns between two nodes
MIN_ERROR = 3e-5  # on the score; the evidence steps by up to 3e-6 where its method changes
MIN_TOTAL = 50  # of successes, and of failures; below it there are more nodes than totals
MAX_REMEMBERED = 1 << 20  # verdicts
_solving = threading.Lock()  # the threads of a run share a screen


class VerdictTable:
    """A gap, like a node, is numbered look x NODES + its place in the grid. Gap g follows node g.

    Parameters
    ----------
    model : the model, with one member for each look.
    looks : their number.
    find_cuts : (looks, the axis of the score, the map from the score to counts) -> four cuts for each.
    evaluate : (looks, counts) -> the verdicts, worked out directly.
    """

    def __init__(
        self,
        model: TwoProportions,
        looks: int,
        find_cuts: SearchCuts,
        evaluate: JudgeDirectly,
    ) -> None:
        self.model, self.find_cuts, self.evaluate = model, find_cuts, evaluate
        self.slot = np.zeros(looks * NODES, np.intp)  # each gap's row in the arrays below; 0 until solved
        # Edges on the score, and the verdict (or DOUBT) of each interval.
        self.table = np.zeros((1, EDGES)), np.full((1, EDGES + 1), UNSOLVED, np.int8)
        self.cuts = np.zeros((1, 2, 4))  # at the gap's two nodes
        self.errors = np.zeros((1, 4))  # bounds on the error of interpolating them; inf if there is none
        self.trusted = np.zeros((1, 2))  # the scores between which the cuts may be used
        self._node_cuts: dict[int, Floats] = {}
        self._evaluated: dict[tuple[float, ...], int] = {}

    def verdicts(self, look: Real, x: Floats, score: Floats) -> Verdicts:
        gaps, result = np.empty(score.size, np.uint32), np.empty(score.size, np.int8)
        pooled.fill_gaps(x[0], x[1], pick(self.model.n + self.model.n2, look), look, gaps)
        pooled.look_up(score, gaps, self.slot, *self.table, result)
        if result.min() == UNSOLVED:
            with _solving:
                self._solve(np.unique(gaps[result == UNSOLVED]).astype(np.intp))
            pooled.look_up(score, gaps, self.slot, *self.table, result)
        if (near := np.flatnonzero(result == DOUBT)).size:
            result[near] = self._interpolated(gaps[near].astype(np.intp), x[:, near], score[near])
            if (left := near[result[near] == DOUBT]).size:
                result[left] = self._remembered(gaps[left].astype(np.intp) // NODES, x[:, left])
        return result

    def _interpolated(self, gaps: Indices, x: Floats, score: Floats) -> Verdicts:
        result, rows = np.full(score.size, DOUBT, np.int8), self.slot[gaps]
        usable = np.flatnonzero((score > self.trusted[rows, 0]) & (score < self.trusted[rows, 1]))
        gaps, rows, score, total = gaps[usable], rows[usable], score[usable], x[0, usable] + x[1, usable]
        log_odds = np.log(total / (pick(self.model.n + self.model.n2, gaps // NODES) - total))
        share = (log_odds - _log_odds(gaps))[:, None] / SPACING
        left, right, errors = self.cuts[rows, 0], self.cuts[rows, 1], self.errors[rows]
        cuts = np.where(left == right, left, left + share * (right - left))
        clear = (np.abs(score[:, None] - cuts) > errors).all(axis=1)
        result[usable[clear]] = CutPoints(*cuts.T).classify(score)[clear]
        return result

    def _remembered(self, looks: Indices, x: Floats) -> Verdicts:
        cases, places = distinct_columns(np.array([looks, *x]))
        keys = list(zip(*cases.tolist(), strict=True))
        found = np.array([self._evaluated.get(key, DOUBT) for key in keys], np.int8)
        if (new := np.flatnonzero(found == DOUBT)).size:
            found[new] = self.evaluate(cases[0, new].astype(np.intp), cases[1:, new])
            if len(self._evaluated) < MAX_REMEMBERED:
                self._evaluated.update({keys[i]: int(found[i]) for i in new})
        return found[places]

    def _solve(self, gaps: Indices) -> None:
        """Add the rows of these gaps, and of those that are likely to be wanted next."""
        near = np.clip(gaps[:, None] % NODES + NEIGHBOURS, 0, NODES - 1) + gaps[:, None] // NODES * NODES
        near = near.reshape(-1, 1) + LATER_LOOKS * NODES
        near = near[near < self.slot.size]
        gaps = np.unique(near[self.slot[near] == 0])
        if not gaps.size:
            return
        model, log_odds = self.model.take(gaps // NODES), _log_odds(gaps)
        rarer = (model.n + model.n2) * special.expit(-np.abs(log_odds))
        inner = (gaps % NODES > 0) & (gaps % NODES < NODES - 2)  # the outer gaps hold all rates off the grid
        smooth = inner & (rarer >= MIN_TOTAL)
        cuts = np.zeros((gaps.size, STENCIL.size, 4))
        cuts[smooth] = self._cuts_at(gaps[smooth, None] + STENCIL)

        # Linear interpolation is off by an eighth of the second difference. A cut that is infinite at
        # every node has no error, and one that is so at only some has no bound.
        bends = np.abs(np.diff(cuts, 2, axis=1)).max(axis=1)
        bends[(cuts == cuts[:, :1]).all(axis=1)] = 0
        bounded = np.isfinite(bends)
        errors = np.where(bounded, bends + MIN_ERROR, np.inf)
        lows, highs = model.score_range(log_odds + SPACING * np.arange(2)[:, None])
        trusted = np.c_[np.where(smooth, lows.max(axis=0) + GUARD, np.inf), highs.min(axis=0) - GUARD]
        edges, answers = _intervals(cuts[:, 1:3], GUARD + np.where(bounded, bends, 0), trusted)

        # Other threads read these without the lock, so `slot` changes last.
        first_slot = len(self.cuts)
        self.cuts, self.errors = np.r_[self.cuts, cuts[:, 1:3]], np.r_[self.errors, errors]
        self.trusted = np.r_[self.trusted, trusted]
        self.table = np.r_[self.table[0], edges], np.r_[self.table[1], answers]
        self.slot[gaps] = first_slot + np.arange(gaps.size)

    def _cuts_at(self, nodes: Indices) -> Floats:
        """The four cuts at each node, along a new last axis."""
        wanted = nodes.ravel().tolist()
        if (new := np.array(sorted(set(wanted) - self._node_cuts.keys()), np.intp)).size:
            model, log_odds = self.model.take(new // NODES), _log_odds(new)
            axis = Axis(0.0, 1.0, *model.score_range(log_odds), 0.0)
            cuts = self.find_cuts(
                new // NODES, axis, lambda i, score: model.take(i).from_score(score, log_odds[i])
            )
            self._node_cuts.update(zip(new.tolist(), cuts.as_rows(), strict=True))
        return np.reshape([self._node_cuts[node] for node in wanted], (*nodes.shape, 4))


def _log_odds(nodes: Indices) -> Floats:
    return (nodes % NODES - NODES // 2).astype(np.float64) * SPACING


def _intervals(cuts: Floats, guards: Floats, trusted: Floats) -> tuple[Floats, Verdicts]:
    """The edges and the answers of gaps with these cuts [gap, node, cut] at their two nodes."""
    unbounded = np.full((len(cuts), 1), np.inf)
    doubt_from = np.c_[cuts.min(axis=1) - guards, -unbounded, trusted[:, 1]]
    doubt_to = np.c_[cuts.max(axis=1) + guards, trusted[:, 0], unbounded]
    edges = np.sort(np.c_[doubt_from, doubt_to], axis=1)[:, 1:]
    starts = np.c_[-unbounded, edges]
    doubted = (starts[..., None] >= doubt_from[:, None]) & (starts[..., None] < doubt_to[:, None])
    return edges, np.where(
        doubted.any(axis=2), DOUBT, CutPoints(*cuts[:, 0].T[..., None]).classify(starts)
    ).astype(np.int8)
