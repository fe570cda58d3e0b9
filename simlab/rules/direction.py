"""Which rejections are upward: those that cross a rule's upper cut, whatever the sign of the estimate."""

from functools import cached_property

import numpy as np

from simlab.models.test import AxisToData, VerdictLookup
from simlab.numerics.arrays import Codes, Floats, Integers, Mask, Whole
from simlab.numerics.roots import Axis, excess_over
from simlab.rules.base import Condition, Rule
from simlab.rules.shape_check import checked_cuts
from simlab.verdicts import REJECT, UNDECIDED, CutPoints


class Direction:
    """Tells the side of a rejection where the rule has no cut points on the score.

    Parameters
    ----------
    rule
        With one member for each look.
    looks
        Their number.
    """

    def __init__(self, rule: Rule, looks: int) -> None:
        self.rule, self.looks = rule, looks

    @cached_property
    def _fixed_side(self) -> bool | None:
        """True if it can only reject upward, False if only downward, and None if it can do both."""
        shapes = {condition.shape for condition in self.rule.rejects()}
        return True if shapes == {"rising"} else False if shapes == {"falling"} else None

    @cached_property
    def _follows_estimate(self) -> bool:
        return all(map(_is_split_at_null, self.rule.rejects()))

    @cached_property
    def _table(self) -> VerdictLookup | None:
        """The model's quick way to the verdicts of the rule's upper half."""
        return self.rule.analyst.model.verdict_table(self.looks, self._upper_cuts, self._judge_upper_half)

    def is_upward(self, look: Whole, x: Floats, score: Floats) -> Mask:
        """For data that the rule rejects, whether it does so upward. For other data it has no meaning."""
        if self._fixed_side is not None:
            return np.full(x.shape[-1], self._fixed_side)
        if self._follows_estimate:
            return _estimate_is_above(self.rule.take(look), x)
        verdicts = self._table.verdicts(look, x, score) if self._table else self._judge_upper_half(look, x)
        return np.equal(verdicts, REJECT)

    def _upper_cuts(self, looks: Integers, axis: Axis, to_data: AxisToData) -> CutPoints:
        cuts = checked_cuts(self.rule.take(looks), looks.size, axis, to_data)
        never = np.full(looks.size, np.inf)
        return CutPoints(-never, cuts.reject_from, never, never)

    def _judge_upper_half(self, look: Whole, x: Floats) -> Codes:
        """REJECT where a condition is reached on its rising side, and UNDECIDED elsewhere."""
        rule, is_upward = self.rule.take(look), np.zeros(x.shape[-1], bool)
        for condition in rule.rejects():
            if condition.shape == "falling":
                continue
            score = condition.score(rule, x)
            is_reached = excess_over(score, condition.level) >= 0
            if condition.shape == "valley":
                nudged = None if _is_split_at_null(condition) else rule.analyst.model.nudged_up(x)
                is_reached &= (
                    _estimate_is_above(rule, x) if nudged is None else condition.score(rule, nudged) >= score
                )
            is_upward |= is_reached
        return np.where(is_upward, np.int8(REJECT), np.int8(UNDECIDED))


def _is_split_at_null(condition: Condition[Rule]) -> bool:
    """Whether it is a valley whose two sides lie on the two sides of the null value."""
    ignores_data = np.isneginf(condition.level)  # it then has no cuts, and nothing else has a side
    is_split = condition.symmetric | condition.spares_null | ignores_data
    return condition.shape == "valley" and bool(np.all(is_split))


def _estimate_is_above(rule: Rule, x: Floats) -> Mask:
    model = rule.analyst.model
    return model.checked_estimate(x) > model.null
