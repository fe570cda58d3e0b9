"""Verdicts under Welch's test without an integral for each replicate.

At fixed log odds (of the two means' squared errors) a rule is a set of cut points on t. They are found at
the nodes of a grid, for the gaps in which many replicates fall. A replicate that is clear of the
interpolated cuts, by four times the error of interpolating, takes their verdict. The others go on to a
finer grid, and in the end have their evidence worked out.

With a tiny group, the evidence can fall again at a large t, so that no cut points describe the rule.
They are therefore trusted only as far out as direct verdicts, at probes along t, agree with them.
"""

from __future__ import annotations

import threading
from collections import Counter
from typing import NamedTuple

import numpy as np

from simlab.models.test import JudgeDirectly, SearchCuts
from simlab.models.two_sample_t import kernels
from simlab.models.two_sample_t.kernels import COLUMNS, NO_CUTS, PROBED, UNSOLVED
from simlab.models.two_sample_t.summaries import LOG_ODDS, T
from simlab.numerics.arrays import Codes, Floats, Integers, Whole
from simlab.numerics.batch import pick
from simlab.numerics.roots import Axis
from simlab.verdicts import CutPoints

SPACINGS = (2.0**-2, 2.0**-5, 2.0**-8, 2.0**-11)  # of the grids, in the log odds
WORTH_SOLVING = 40  # replicates in a gap; so many cost as much to judge directly as its cuts do to find
STENCIL = np.arange(-1, 3)  # the nodes of a gap, and one more on each side to show how the cuts bend
GAP_NODES = slice(1, 3)  # within the stencil
MIN_ERROR = 1e-5  # on t; it covers the error of the evidence itself
PROBE_STEP = 0.35  # in asinh t
T_AXIS = Axis(0.0, 1.0, -1e7, 1e7, 0.0)
# The verdict for each set of cuts that t has passed: cut k is below t if bit k is set.
ANSWERS = CutPoints(*(0.5 - (np.arange(16) >> k & 1) for k in range(4))).classify(np.zeros(16))
_solving = threading.Lock()  # the threads of a run share a table


class Solved(NamedTuple):
    """Gaps in rising order, each with its row for `kernels.look_up`."""

    gaps: Integers
    rows: Floats


class VerdictTable:
    """One rule's verdicts at every look, by ever finer grids and then directly."""

    def __init__(self, looks: int, search: SearchCuts, judge: JudgeDirectly) -> None:
        self.grids = [Grid(spacing, looks, search, judge) for spacing in SPACINGS]
        self.judge = judge

    def verdicts(self, look: Whole, x: Floats, score: Floats) -> Codes:
        """The verdict of each replicate. The score has no part in it."""
        coarsest, *finer = self.grids
        result = coarsest.verdicts(look, x)
        left = np.flatnonzero(result < 0)
        for grid in finer:
            if (hopeful := left[result[left] != NO_CUTS]).size:
                result[hopeful] = grid.verdicts(pick(look, hopeful), x[:, hopeful])
                left = left[result[left] < 0]
        if left.size:
            result[left] = self.judge(pick(look, left) + np.zeros(left.size, np.intp), x[:, left])
        return result


class Grid:
    """A node, like the gap that follows it, is numbered its place in the grid x `looks` + its look."""

    def __init__(self, spacing: float, looks: int, search: SearchCuts, judge: JudgeDirectly) -> None:
        self.spacing, self.looks, self.search, self.judge = spacing, looks, search, judge
        no_gap = np.iinfo(np.int64).min  # it keeps the search from being empty
        self.solved = Solved(np.array([no_gap]), np.zeros((1, COLUMNS)))
        self._waiting: Counter[int] = Counter()  # the replicates that each gap has had no answer for
        self._node_cuts: dict[int, Floats] = {}
        self._probe_agrees: dict[tuple[int, int], bool] = {}  # by node and probe

    def verdicts(self, look: Whole, x: Floats) -> Codes:
        """The verdicts that this grid is sure of. The others are negative."""
        t, shares = np.ascontiguousarray(x[T]), x[LOG_ODDS] / self.spacing
        places = np.floor(shares)
        shares -= places
        gaps = places.astype(np.int64) * self.looks + look
        result = np.empty(t.size, np.int8)
        kernels.look_up(t, gaps, shares, *self.solved, ANSWERS, result)
        if (unsolved := np.flatnonzero(result == UNSOLVED)).size:
            with _solving:
                has_grown = self._solve_crowded(gaps[unsolved], t[unsolved])
            if has_grown:
                kernels.look_up(t, gaps, shares, *self.solved, ANSWERS, result)
        return result

    def _solve_crowded(self, gaps: Integers, t: Floats) -> bool:
        """Note replicates that had no answer, and solve the gaps that have had enough of them."""
        distinct, counts = np.unique(gaps, return_counts=True)
        self._waiting.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
        crowded = [gap for gap in distinct.tolist() if self._waiting[gap] >= WORTH_SOLVING]
        if not crowded:
            return False
        rows = dict(zip(self.solved.gaps.tolist(), self.solved.rows, strict=True))
        ranges = []
        for gap in crowded:
            del self._waiting[gap]
            probed = rows[gap][PROBED:] if gap in rows else [0.0]
            ranges.append(_probes_around(np.r_[probed, t[gaps == gap]]))
        rows.update(zip(crowded, self._rows(np.array(crowded), ranges), strict=True))
        order = sorted(rows)
        self.solved = Solved(np.array(order), np.array([rows[gap] for gap in order]))  # read without the lock
        return True

    def _rows(self, gaps: Integers, ranges: list[range]) -> Floats:
        """The rows of some gaps, each checked at a range of probes."""
        nodes = gaps[:, None] + STENCIL * self.looks
        cuts = self._cuts_at(nodes)
        # Linear interpolation is off by an eighth of the second difference. A cut that is infinite at
        # every node has no error, and one that is so at only some has no bound.
        is_constant = (cuts == cuts[:, :1]).all(axis=1)
        bends = np.where(is_constant, 0.0, np.abs(np.diff(cuts, 2, axis=1)).max(axis=1))
        errors = np.where(np.isfinite(bends), bends / 2 + MIN_ERROR, np.inf)
        left, right = cuts[:, GAP_NODES].swapaxes(0, 1)
        slopes = np.where(np.isfinite(right - left), right - left, 0.0)
        probed = _probe_t(np.array([[probes[0], probes[-1]] for probes in ranges]))
        return np.hstack([left, slopes, errors, self._trusted(nodes[:, GAP_NODES].tolist(), ranges), probed])

    def _trusted(self, gap_nodes: list[list[int]], ranges: list[range]) -> Floats:
        """For each gap, the range of t around 0 that stops short of any probe at which the cuts are wrong."""
        points = [
            [(node, probe) for node in nodes for probe in probes]
            for nodes, probes in zip(gap_nodes, ranges, strict=True)
        ]
        self._probe({point for own in points for point in own})
        ends = []
        for own, probes in zip(points, ranges, strict=True):
            wrong = [probe for node, probe in own if not self._probe_agrees[node, probe]]
            first = max((probe + 2 for probe in wrong if probe <= 0), default=probes[0])
            last = min((probe - 2 for probe in wrong if probe >= 0), default=probes[-1])
            ends.append([first, last])
        return _probe_t(np.array(ends))

    def _probe(self, points: set[tuple[int, int]]) -> None:
        """Compare the cuts' verdicts with the direct ones, at those points where that is yet to be done."""
        if new := list(points - self._probe_agrees.keys()):
            nodes, probes = np.array(new).T
            t = _probe_t(probes)
            direct = self.judge(nodes % self.looks, np.array([t, self._log_odds(nodes)]))
            by_cuts = CutPoints(*self._cuts_at(nodes).T).classify(t)
            self._probe_agrees.update(zip(new, (direct == by_cuts).tolist(), strict=True))

    def _cuts_at(self, nodes: Integers) -> Floats:
        """The four cuts at each node, along a new last axis."""
        wanted = nodes.ravel().tolist()
        if (new := np.array(sorted(set(wanted) - self._node_cuts.keys()), np.int64)).size:
            log_odds = self._log_odds(new)
            cuts = self.search(new % self.looks, T_AXIS, lambda i, t: np.array([t, log_odds[i]]))
            self._node_cuts.update(zip(new.tolist(), cuts.as_rows(), strict=True))
        return np.reshape([self._node_cuts[node] for node in wanted], (*nodes.shape, -1))

    def _log_odds(self, nodes: Integers) -> Floats:
        return (nodes // self.looks).astype(np.float64) * self.spacing


def _probe_t(probes: Integers) -> Floats:
    return np.sinh(PROBE_STEP * probes.astype(np.float64))


def _probes_around(t: Floats) -> range:
    """The numbers of the probes that enclose some values of t."""
    low, high = np.arcsinh([t.min(), t.max()]) / PROBE_STEP
    return range(int(np.floor(low + 1e-9)), int(np.ceil(high - 1e-9)) + 1)
