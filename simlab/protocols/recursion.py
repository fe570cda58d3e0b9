"""Exact values of a design with looks: where studies stop, and with which verdicts and p-values.

The model gives the chance of reaching a look with x in an interval (see `models.backward`). Here the cut
points make those intervals, and their chances are added up as a simulation would count its studies.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simlab.measures import tallies as column
from simlab.measures.tallies import TRUTHS, Layout
from simlab.models.backward import Looks, Reach
from simlab.models.base import Model
from simlab.numerics.arrays import Floats, Integers, Mask
from simlab.numerics.batch import NumericalError, no_nan
from simlab.protocols.base import ExactQuestion
from simlab.protocols.stopping_law import StoppingLaw, Stops
from simlab.protocols.study_law import Intervals
from simlab.rules.partition import BIN_OF_INTERVAL, Partition, p_bin_edges
from simlab.verdicts import SCHOOLS, VERDICTS, CutPoints, School

EXACT_WITH_LOOKS = ("signs", "effects")  # see `Measure.exact_from`
ROWS_AT_ONCE = 1024  # each has over 200 intervals
MAX_LOST_MASS = 1e-5


class Endings(NamedTuple):
    """The ways in which a study can end at some looks.

    Attributes
    ----------
    edges
        [row, edge]: rising from -inf to inf. Within an interval, no verdict or bin changes.
    stops
        [row, interval]: where the study stops.
    rows
        The row of each such interval.
    columns
        The columns of the tallies to which each such interval adds: an array for each kind of column.
    """

    edges: Floats
    stops: Mask
    rows: Integers
    columns: list[Integers]


def sequential_tallies(question: ExactQuestion, school: School, stopping_cuts: CutPoints) -> Floats:
    """The probabilities [cell, truth, column] of the outcomes.

    Parameters
    ----------
    question
        The cells.
    school
        Whose rule stops a study.
    stopping_cuts
        For each look of each cell, cut points that are undecided just where the study goes on.
    """
    world, layout, counts = question.world, question.layout, question.looks
    first_rows = np.r_[0, np.cumsum(counts)]
    cell_of_row = np.repeat(np.arange(counts.size), counts)
    look_of_row = np.arange(cell_of_row.size) - first_rows[cell_of_row]
    going_on = _going_on(stopping_cuts)
    going_on[first_rows[1:] - 1] = 0  # every study ends at its last look
    model = world.model.take(cell_of_row).at(question.rules.analyst.model.n)
    reach, own_rows = _shared_reach(model, Looks(first_rows, going_on))
    tallies, is_known = layout.empty(counts.size), np.ones(counts.size, bool)
    for start in range(0, cell_of_row.size, ROWS_AT_ONCE):
        rows = np.arange(start, min(start + ROWS_AT_ONCE, cell_of_row.size))
        cuts, cells = question.cuts.take(rows), cell_of_row[rows]
        if question.with_bins and cuts.p_bins is None:
            cuts = cuts._replace(p_bins=p_bin_edges(question.rules.analyst.take(rows), rows.size))
        endings = _endings(cuts, going_on[rows], look_of_row[rows], school, layout)
        for truth in range(len(TRUTHS)):
            theta = world.theta(truth).take(cells)
            masses = reach.masses(own_rows[rows], endings.edges, endings.stops, theta)[endings.stops]
            is_known[cells[~reach.is_known(own_rows[rows], theta)]] = False
            first_places = (cells[endings.rows] * len(TRUTHS) + truth) * tallies.shape[2]
            for columns in endings.columns:
                np.add.at(tallies.reshape(-1), first_places + columns, masses)
    tallies[..., column.STUDIES] = tallies[..., column.VERDICT_PAIRS].sum(axis=2)
    tallies = np.where(is_known[:, None, None], no_nan(tallies, "an exact probability"), np.nan)
    _require_whole_mass(tallies[..., column.STUDIES])
    if further := [measure for measure in question.measures if measure.exact_from in EXACT_WITH_LOOKS]:
        stopping_edges = list(going_on.reshape(-1, 4).T)
        intervals = Intervals(model, question.cuts, further, cell_of_row.size, stopping_edges)
        stops = Stops(intervals, going_on, reach, own_rows, first_rows)
        for truth in range(len(TRUTHS)):
            law = StoppingLaw.of(stops, world.theta(truth), world.model.null + np.zeros(counts.size))
            for measure in further:
                tallies[:, truth, layout.columns(measure.accumulators)] = np.transpose(
                    measure.exact_sums(law)
                )
    return tallies


def _require_whole_mass(totals: Floats) -> None:
    """Every study ends somewhere. The measures are shares of these totals, which would hide any loss."""
    if np.any(np.abs(totals - 1) > MAX_LOST_MASS):
        raise NumericalError("the chances of stopping do not add up to 1; `exact: false` simulates them")


def _going_on(cuts: CutPoints) -> Floats:
    """[row, 2, 2]: the intervals below and above the acceptances, in which cut points are undecided."""
    low, high = cuts.reject_below, np.maximum(cuts.reject_below, cuts.reject_from)
    accepts = cuts.accept_from < cuts.accept_below
    inner_low, inner_high = (
        np.where(accepts, np.clip(end, low, high), high) for end in (cuts.accept_from, cuts.accept_below)
    )
    return np.stack([low, inner_low, inner_high, high], axis=1).reshape(-1, 2, 2)


def _shared_reach(model: Model, looks: Looks) -> tuple[Reach, Integers]:
    """One recursion for all cells with the same model and cuts, and the place in it of each of their rows.

    Equal sizes are not enough, as a `Reach` also takes the law of x under theta from its model.
    """
    size = len(looks.going_on)
    description = np.column_stack([*model.varying_numbers(), looks.going_on.reshape(size, -1)])
    first_seen: dict[bytes, int] = {}
    shifts = [
        first_seen.setdefault(description[start:stop].tobytes(), start) - start
        for start, stop in pairwise(looks.first_rows.tolist())
    ]
    rows, places = np.unique(np.arange(size) + np.repeat(shifts, looks.counts), return_inverse=True)
    first_rows = np.r_[0, np.cumsum(looks.counts[np.equal(shifts, 0)])]
    return model.take(rows).reach(Looks(first_rows, looks.going_on[rows])), places


def _endings(cuts: Partition, going_on: Floats, looks: Integers, school: School, layout: Layout) -> Endings:
    """Cut the line at both rules' cut points, and at the edges of the p-value bins if there are any."""
    assert cuts.frequentist and cuts.bayesian
    far = np.full(looks.size, np.inf)
    rule_edges = np.column_stack([-far, *cuts.frequentist, *cuts.bayesian, far])
    bin_edges, first_bin_edge = _needed_bin_edges(cuts)
    unsorted = np.column_stack([rule_edges, bin_edges])
    order = np.argsort(unsorted, axis=1, kind="stable")
    edges = np.take_along_axis(unsorted, order, axis=1)
    lows = edges[:, :-1]
    stops = lows < edges[:, 1:]
    for low, high in going_on.transpose(1, 2, 0):
        stops &= (lows < low[:, None]) | (lows >= high[:, None])

    rows, lower_ends = np.nonzero(stops)[0], lows[stops]
    verdicts = {
        name: own.take(rows).classify(lower_ends).astype(np.int64)
        for name, own in zip(SCHOOLS, (cuts.frequentist, cuts.bayesian), strict=True)
    }
    columns = [
        column.VERDICT_PAIRS.start + len(VERDICTS) * verdicts["frequentist"] + verdicts["bayesian"],
        layout.stops.start + len(VERDICTS) * looks[rows] + verdicts[school],
    ]
    if cuts.p_bins is not None:
        bin_edges_passed = first_bin_edge + np.cumsum(order[:, :-1] >= rule_edges.shape[1], axis=1)[stops]
        columns.append(column.P_BINS.start + BIN_OF_INTERVAL[bin_edges_passed].astype(np.int64))
    return Endings(edges, stops, rows, columns)


def _needed_bin_edges(cuts: Partition) -> tuple[Floats, int]:
    """The edges [row, edge] of the bins, and the place of the first. One side has no use for half of them."""
    assert cuts.frequentist
    if cuts.p_bins is None:
        return np.empty((cuts.frequentist.reject_from.size, 0)), 0
    first = int(np.isneginf(cuts.p_bins.max(axis=0)).sum())
    stop = int((cuts.p_bins.min(axis=0) < np.inf).sum())
    return cuts.p_bins[:, first:stop], first
