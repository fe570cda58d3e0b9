"""One cell's verdicts and p-value bins at any look, by cut points wherever they exist."""

import threading
import uuid
from collections.abc import Callable

import numpy as np

from simlab import sampling
from simlab.models.test import AxisToData
from simlab.numerics.arrays import Codes, Floats, Integers, Mask, Whole
from simlab.numerics.batch import distinct_columns
from simlab.numerics.roots import Axis
from simlab.rules.analyst import Analyst
from simlab.rules.base import Rule
from simlab.rules.choice import Rules
from simlab.rules.direction import Direction
from simlab.rules.partition import BIN_OF_INTERVAL, Partition, p_bin
from simlab.rules.shape_check import checked_cuts
from simlab.verdicts import SCHOOLS, UNDECIDED, CutPoints, School

MAX_RECEIVED = 4  # classifiers that a worker keeps; tasks come cell by cell


class RuleClassifier:
    """One rule's verdicts: by its cut points, else by the model's table, else from the evidence itself."""

    def __init__(self, rule: Rule, cuts: CutPoints | None, looks: int) -> None:
        self.rule, self.cuts = rule, cuts
        self.table = None if cuts else rule.analyst.model.verdict_table(looks, self._search_cuts, self._judge)
        self.direction = Direction(rule, looks)

    def _search_cuts(self, looks: Integers, axis: Axis, to_data: AxisToData) -> CutPoints:
        return checked_cuts(self.rule.take(looks), looks.size, axis, to_data)

    def _judge(self, look: Whole, x: Floats) -> Codes:
        return self.rule.take(look).judge(x)

    def verdicts(self, look: Whole, x: Floats, score: Floats) -> Codes:
        if self.cuts:
            return self.cuts.take(look).classify(score)
        return self.table.verdicts(look, x, score) if self.table else self._judge(look, x)

    def is_upward(self, look: Whole, x: Floats, score: Floats) -> Mask:
        """For data that the rule rejects, whether they have crossed its upper cut."""
        if self.cuts:
            return np.greater_equal(score, self.cuts.reject_from[look])
        return self.direction.is_upward(look, x, score)


class Classifier:
    """`rules` and `cuts` have one member for each look. `look` is one number, or one for each x."""

    def __init__(self, rules: Rules, cuts: Partition, looks: int) -> None:
        self.analyst, self.p_bin_edges = rules.analyst, cuts.p_bins
        self.schools = {
            school: RuleClassifier(rules.of(school), cuts.of(school), looks) for school in SCHOOLS
        }
        self.conflict = RuleClassifier(rules.conflict, cuts.conflict, looks) if rules.conflict else None
        self._recipe = uuid.uuid4().bytes, rules, cuts, looks

    def __reduce__(self) -> tuple[Callable[..., "Classifier"], tuple[bytes, Rules, Partition, int]]:
        """The copies sent to one worker become one object, so its tables are not solved for each task."""
        return _receive, self._recipe

    def score(self, look: Whole, x: Floats) -> Floats:
        """The number that the cut points cut."""
        return self.analyst.model.score_at(look, x)

    def verdicts(self, school: School, look: Whole, x: Floats, score: Floats) -> Codes:
        return self.schools[school].verdicts(look, x, score)

    def p_bins(self, look: Whole, x: Floats, score: Floats) -> Codes | Integers:
        """The bin of each p-value."""
        if self.p_bin_edges is None:
            return p_bin(self.evaluate(Analyst.p_value, look, x))
        intervals = np.empty(score.size, np.intp)
        if isinstance(look, np.ndarray) and look.ndim:
            sampling.tally.locate_in_rows(score, look, self.p_bin_edges, intervals)
        else:
            sampling.tally.locate(score, self.p_bin_edges[look], intervals)
        return BIN_OF_INTERVAL.take(intervals)

    def evaluate(self, evidence: Callable[[Analyst, Floats], Floats], look: Whole, x: Floats) -> Floats:
        """Some evidence at each x. The same count comes up often, so it is worked out once for each."""
        if not self.analyst.model.step:
            return evidence(self.analyst.take(look), x)
        (looks, counts), places = distinct_columns(np.array(np.broadcast_arrays(look, x)))
        return evidence(self.analyst.take(looks.astype(np.intp)), counts)[places]

    def first_stop(self, school: School, stops_on: tuple[int, ...], first_look: int, x: Floats) -> Integers:
        """The first row of x[row, replicate] at which each study stops; the number of rows if it goes on."""
        rows, size = x.shape[-2:]
        stops, cuts = np.empty(size, np.intp), self.schools[school].cuts
        if cuts and x.ndim == 2:  # x is its own score
            own = cuts.take(slice(first_look, first_look + rows)).only(stops_on)
            sampling.tally.first_exit(x, own.as_rows(), stops)
            return stops
        stops[:] = rows
        for row in reversed(range(rows)):
            look, seen = first_look + row, x[..., row, :]
            verdict = self.verdicts(school, look, seen, self.score(look, seen))
            has_stopped = verdict == stops_on[0] if len(stops_on) == 1 else verdict != UNDECIDED
            stops += has_stopped * (row - stops)  # several times as fast as assigning through the mask
        return stops


_received: dict[bytes, Classifier] = {}  # the one used last comes last
_receiving = threading.Lock()


def _receive(identity: bytes, rules: Rules, cuts: Partition, looks: int) -> Classifier:
    """This process's copy of a classifier that another has sent."""
    with _receiving:
        classifier = _received.pop(identity, None) or Classifier(rules, cuts, looks)
        _received[identity] = classifier
        if len(_received) > MAX_RECEIVED:
            del _received[next(iter(_received))]
        return classifier
