"""Verdicts for two proportions without an integral for each replicate.

At a fixed total of successes a rule is a set of cut points on the pooled score, whatever the null value.
They are found, as needed, at the nodes of a grid of pooled rates. A replicate is then judged in the first
of three ways that is sure:

1. The cuts at the two nodes around it agree about it. This is one compiled look-up.
2. It is clear of the cuts interpolated between those nodes, by eight times the error of interpolating.
3. Its evidence is worked out, once for each distinct pair of counts.

Where successes or failures are few, only the third is used. So it is where a group is nearly empty or full,
unless the rule has begun to reject on the way there.
"""

from __future__ import annotations

import threading
from typing import NamedTuple

import numpy as np
from scipy import special

from simlab.models.test import JudgeDirectly, SearchCuts
from simlab.models.two_proportions import pooled
from simlab.models.two_proportions.pooled import EDGES, NODES, SPACING
from simlab.models.two_proportions.ratio_test import RatioTest
from simlab.models.two_proportions.table import CONTROL, TREATED
from simlab.numerics.arrays import Codes, Floats, Integers, Whole
from simlab.numerics.batch import distinct_columns, pick
from simlab.numerics.roots import Axis, Effort
from simlab.verdicts import CutPoints

NEIGHBOURS, LATER_LOOKS = np.arange(-1, 2), np.arange(32)  # solved together, as a call costs more than a node
STENCIL = np.arange(-1, 3)  # the nodes of a gap, and one more on each side to show how the cuts bend
GAP_NODES = slice(1, 3)  # within the stencil
LOW, HIGH = 0, 1  # the two nodes of a gap, or the two ends of a range of scores
CUTS = len(CutPoints._fields)
DOUBT, UNSOLVED = -1, -2
GUARD = 1e-3  # on the score, for a cut point that turns between two nodes
MIN_ERROR = 3e-5  # on the score; the evidence steps by up to 3e-6 where its method changes
SEARCH = Effort(precision=1e-9, grids=8)  # for cuts well within MIN_ERROR
MIN_TOTAL = 50  # of successes, and of failures; below it there are more nodes than totals
MAX_REMEMBERED = 1 << 20  # verdicts
_solving = threading.Lock()  # the threads of a run share a table


class Intervals(NamedTuple):
    """The scores of each gap, split at sorted edges."""

    edges: Floats  # [gap, edge]
    answers: Codes  # [gap, interval]: a verdict, DOUBT or UNSOLVED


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
        model: RatioTest,
        looks: int,
        find_cuts: SearchCuts,
        evaluate: JudgeDirectly,
    ) -> None:
        self.model, self.find_cuts, self.evaluate = model, find_cuts, evaluate
        self.has_other_score = bool(np.any(model.null))  # the test's score is then not the pooled one
        self.slot = np.zeros(looks * NODES, np.intp)  # each gap's row in the arrays below; 0 until solved
        self.table = Intervals(np.zeros((1, EDGES)), np.full((1, EDGES + 1), UNSOLVED, np.int8))
        self.cuts = np.zeros((1, 2, CUTS))  # at the gap's two nodes
        self.errors = np.zeros((1, CUTS))  # bounds on the error of interpolating them; inf if there is none
        self.trusted = np.zeros((1, 2))  # the scores between which the cuts may be used
        self._node_cuts: dict[int, Floats] = {}
        self._evaluated: dict[tuple[float, ...], int] = {}

    def verdicts(self, look: Whole, x: Floats, score: Floats) -> Codes:
        """The verdict of each replicate, from its look, its successes [group, replicate] and its score."""
        if self.has_other_score:
            score = pooled.scores(x, pick(self.model.n, look), pick(self.model.n2, look))
        gaps, result = np.empty(score.size, np.uint32), np.empty(score.size, np.int8)
        pooled.fill_gaps(x[CONTROL], x[TREATED], pick(self.model.n + self.model.n2, look), look, gaps)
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

    def _interpolated(self, gaps: Integers, x: Floats, score: Floats) -> Codes:
        """Verdicts by the cuts interpolated within each gap; DOUBT where a score is too near one."""
        result, rows = np.full(score.size, DOUBT, np.int8), self.slot[gaps]
        usable = np.flatnonzero((score > self.trusted[rows, LOW]) & (score < self.trusted[rows, HIGH]))
        gaps, rows, score = gaps[usable], rows[usable], score[usable]
        total = x[CONTROL, usable] + x[TREATED, usable]
        log_odds = np.log(total / (pick(self.model.n + self.model.n2, gaps // NODES) - total))
        share = (log_odds - _log_odds(gaps))[:, None] / SPACING
        left, right, errors = self.cuts[rows, LOW], self.cuts[rows, HIGH], self.errors[rows]
        cuts = np.where(left == right, left, left + share * (right - left))
        clear = (np.abs(score[:, None] - cuts) > errors).all(axis=1)
        result[usable[clear]] = CutPoints(*cuts.T).classify(score)[clear]
        return result

    def _remembered(self, looks: Integers, x: Floats) -> Codes:
        """Verdicts worked out directly, once for each distinct look and pair of counts."""
        cases, places = distinct_columns(np.array([looks, *x]))
        keys = list(zip(*cases.tolist(), strict=True))
        found = np.array([self._evaluated.get(key, DOUBT) for key in keys], np.int8)
        if (new := np.flatnonzero(found == DOUBT)).size:
            found[new] = self.evaluate(cases[0, new].astype(np.intp), cases[1:, new])
            if len(self._evaluated) < MAX_REMEMBERED:
                self._evaluated.update({keys[i]: int(found[i]) for i in new})
        return found[places]

    def _solve(self, gaps: Integers) -> None:
        """Add the rows of these gaps, and of those that are likely to be wanted next."""
        gaps = self._unsolved_near(gaps)
        if not gaps.size:
            return
        model, log_odds = self.model.take(gaps // NODES), _log_odds(gaps)
        rarer = (model.n + model.n2) * special.expit(-np.abs(log_odds))
        inner = (gaps % NODES > 0) & (gaps % NODES < NODES - 2)  # the outer gaps hold all rates off the grid
        smooth = inner & (rarer >= MIN_TOTAL)
        cuts = np.zeros((gaps.size, STENCIL.size, CUTS))
        cuts[smooth] = self._cuts_at(gaps[smooth, None] + STENCIL)

        # Linear interpolation is off by an eighth of the second difference. A cut that is infinite at
        # every node has no error, and one that is so at only some has no bound.
        bends = np.abs(np.diff(cuts, 2, axis=1)).max(axis=1)
        bends[(cuts == cuts[:, :1]).all(axis=1)] = 0
        bounded = np.isfinite(bends)
        errors = np.where(bounded, bends + MIN_ERROR, np.inf)
        trusted = _trusted_range(model, log_odds, cuts)
        trusted[~smooth, LOW] = np.inf
        edges, answers = _intervals(cuts[:, GAP_NODES], GUARD + np.where(bounded, bends, 0), trusted)

        # Other threads read these without the lock, so `slot` changes last.
        first_slot = len(self.cuts)
        self.cuts = np.concatenate([self.cuts, cuts[:, GAP_NODES]])
        self.errors = np.concatenate([self.errors, errors])
        self.trusted = np.concatenate([self.trusted, trusted])
        self.table = Intervals(
            np.concatenate([self.table.edges, edges]), np.concatenate([self.table.answers, answers])
        )
        self.slot[gaps] = first_slot + np.arange(gaps.size)

    def _unsolved_near(self, gaps: Integers) -> Integers:
        """Those with no row yet among these gaps and their neighbours, at the same look and the next few."""
        looks, places = np.divmod(gaps[:, None], NODES)
        beside = looks * NODES + np.clip(places + NEIGHBOURS, 0, NODES - 1)
        near = beside.reshape(-1, 1) + LATER_LOOKS * NODES
        near = near[near < self.slot.size]
        return np.unique(near[self.slot[near] == 0])

    def _cuts_at(self, nodes: Integers) -> Floats:
        """The four cuts at each node, along a new last axis."""
        wanted = nodes.ravel().tolist()
        if (new := np.array(sorted(set(wanted) - self._node_cuts.keys()), np.intp)).size:
            model, log_odds = self.model.take(new // NODES), _log_odds(new)
            axis = Axis(model.null_score(log_odds), 1.0, *model.score_range(log_odds), 0.0, SEARCH)
            cuts = self.find_cuts(
                new // NODES, axis, lambda i, score: model.take(i).from_score(score, log_odds[i])
            )
            self._node_cuts.update(zip(new.tolist(), cuts.as_rows(), strict=True))
        return np.reshape([self._node_cuts[node] for node in wanted], (*nodes.shape, CUTS))


def _log_odds(nodes: Integers) -> Floats:
    """The pooled log odds of success at each node."""
    return (nodes % NODES - NODES // 2).astype(np.float64) * SPACING


def _trusted_range(model: RatioTest, log_odds: Floats, cuts: Floats) -> Floats:
    """The scores [gap, end] between which the cuts [gap, node, cut] around each gap can be used.

    Past the end of a node's scores there may be a cut that it has not seen. There is none if the rule
    rejects before that end, as it then rejects all that lies further out.
    """
    lows, highs = model.score_range(log_odds + SPACING * np.arange(2)[:, None])
    low, high = lows.max(axis=0) + GUARD, highs.min(axis=0) - GUARD
    below, above, *_ = CutPoints(*cuts.T)
    rejects_low_end = ((low < below) & (below < np.minimum(above, high))).all(axis=0)
    rejects_high_end = ((np.maximum(below, low) < above) & (above < high)).all(axis=0)
    return np.column_stack(
        [np.where(rejects_low_end, -np.inf, low), np.where(rejects_high_end, np.inf, high)]
    )


def _intervals(cuts: Floats, guards: Floats, trusted: Floats) -> Intervals:
    """The intervals of gaps with these cuts [gap, node, cut] at their two nodes.

    A score is in doubt within `guards` of the range of any cut, and outside the `trusted` range.
    """
    unbounded = np.full(len(cuts), np.inf)
    doubt_from = np.column_stack([cuts.min(axis=1) - guards, -unbounded, trusted[:, HIGH]])
    doubt_to = np.column_stack([cuts.max(axis=1) + guards, trusted[:, LOW], unbounded])
    starts = np.sort(np.hstack([doubt_from, doubt_to]), axis=1)  # of the intervals; the first is -inf
    is_within = (starts[..., None] >= doubt_from[:, None]) & (starts[..., None] < doubt_to[:, None])
    verdicts = CutPoints(*cuts[:, LOW].T[..., None]).classify(starts)
    answers = np.where(is_within.any(axis=2), DOUBT, verdicts).astype(np.int8)
    return Intervals(edges=starts[:, 1:], answers=answers)
