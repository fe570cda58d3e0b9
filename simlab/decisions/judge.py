"""One cell's verdicts and p-value bins at any look, by cut points wherever they exist."""

from collections.abc import Callable
from typing import cast

import numpy as np

from simlab.decisions import rules
from simlab.decisions.analyst import Analyst
from simlab.decisions.partition import BIN_OF_INTERVAL, Lift, Partition, classify, p_bin, rule_cuts
from simlab.decisions.rules import REJECT, SCHOOLS, UNDECIDED, School
from simlab.decisions.screen import Screen
from simlab.models.two_proportions import TwoProportions
from simlab.numerics.batch import Real, pick
from simlab.numerics.roots import Axis, cut_points, excess_over
from simlab.sampling import pooled, tally


def _rule_screen(analyst: Analyst, model: TwoProportions, school: School, looks: int) -> Screen:
    return Screen(
        model,
        looks,
        lambda look, axis, lift: rule_cuts(analyst.take(look), school, look.size, axis, lift),
        lambda look, x: rules.verdicts(analyst.take(look), getattr(analyst, school), x),
    )


def _conflict_screen(analyst: Analyst, model: TwoProportions, alpha: float, looks: int) -> Screen:
    """Its verdict is REJECT where the data conflict with the prior, and UNDECIDED elsewhere."""

    def excess(look: Real, x: Real, upward: bool) -> Real:
        tail = model.take(look).predictive_tail(x, analyst.prior, upward)
        return excess_over(-np.log(tail), -np.log(alpha / 2))

    def find_cuts(look: Real, axis: Axis, lift: Lift) -> Real:
        cuts = np.full((look.size, 4), np.inf)
        cuts[:, 0] = cut_points(lambda i, z: excess(look[i], lift(i, z), False), "falling", axis, look.size)[
            0
        ]
        cuts[:, 1] = cut_points(lambda i, z: excess(look[i], lift(i, z), True), "rising", axis, look.size)[1]
        return cuts

    def evaluate(look: Real, x: Real) -> Real:
        return np.where((excess(look, x, False) >= 0) | (excess(look, x, True) >= 0), REJECT, UNDECIDED)

    return Screen(model, looks, find_cuts, evaluate)


class Judge:
    """`analyst` and `cuts` have one member for each look. `look` is one number, or one for each x."""

    def __init__(self, analyst: Analyst, cuts: Partition, looks: int) -> None:
        self.analyst, self.cuts, self.looks = analyst, cuts, looks
        self._conflict_screens: dict[float, Screen] = {}
        self.screens: dict[School, Screen] = {}
        if isinstance(model := analyst.model, TwoProportions):
            uncut = (school for school in SCHOOLS if getattr(cuts, school) is None)
            self.screens = {school: _rule_screen(analyst, model, school, looks) for school in uncut}

    def score(self, look: Real, x: Real) -> Real:
        model = self.analyst.model
        if not isinstance(model, TwoProportions):
            return x if model.one_dimensional else model.take(look).score(x)
        score = np.empty(x.shape[1])
        pooled.fill_scores(x[0], x[1], pick(model.n, look), pick(model.n2, look), score)
        return score

    def verdicts(self, school: School, look: Real, x: Real, score: Real) -> Real:
        if (cuts := getattr(self.cuts, school)) is not None:
            return classify(score, cuts.take(look, axis=0))
        if school in self.screens:
            return self.screens[school].verdicts(look, x, score)
        return rules.verdicts(self.analyst.take(look), getattr(self.analyst, school), x)

    def in_conflict(self, look: Real, x: Real, alpha: float) -> Real:
        """Whether the conflict p-value of two proportions is at most alpha."""
        model = cast(TwoProportions, self.analyst.model)
        if alpha not in self._conflict_screens:
            self._conflict_screens[alpha] = _conflict_screen(self.analyst, model, alpha, self.looks)
        return self._conflict_screens[alpha].verdicts(look, x, self.score(look, x)) == REJECT

    def p_bins(self, look: Real, x: Real, score: Real) -> Real:
        if self.cuts.p_bins is None:
            return p_bin(self.evaluate(Analyst.p_value, look, x))
        intervals, edges = np.empty(score.size, np.intp), self.cuts.p_bins
        if np.ndim(look):
            tally.locate_in_rows(score, look, edges, intervals)
        else:
            tally.locate(score, edges[look], intervals)
        return BIN_OF_INTERVAL.take(intervals)

    def evaluate(self, evidence: Callable[[Analyst, Real], Real], look: Real, x: Real) -> Real:
        """Counts repeat, so their evidence is worked out once for each."""
        if not self.analyst.model.step:
            return evidence(self.analyst.take(look), x)
        cases, places = np.unique(look + 1j * x, return_inverse=True)
        return evidence(self.analyst.take(cases.real.astype(np.intp)), cases.imag)[places]

    def first_stop(self, school: School, on_any_verdict: bool, first_look: int, x: Real) -> Real:
        """The first row of x[row, replicate] at which each study stops; the number of rows if none."""
        rows, size = x.shape[-2:]
        stops = np.empty(size, np.intp)
        if self.analyst.model.one_dimensional:
            bounds = getattr(self.cuts, school)[first_look : first_look + rows].copy()
            bounds[:, 2:] = bounds[:, 2:] if on_any_verdict else np.inf
            tally.first_exit(x, bounds, stops)
            return stops
        stops[:] = rows
        for row in reversed(range(rows)):
            look, seen = first_look + row, x[:, row]
            verdict = self.verdicts(school, look, seen, self.score(look, seen))
            stops += (verdict != UNDECIDED if on_any_verdict else verdict == REJECT) * (row - stops)
        return stops
