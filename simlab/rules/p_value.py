"""The significance test."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simlab.keys.reader import Reader
from simlab.numerics.arrays import Real
from simlab.rules.analyst import Analyst
from simlab.rules.base import Condition, Level, Rule
from simlab.rules.levels import ALPHA_KEYS, read_alpha
from simlab.verdicts import CutPoints


@dataclass(frozen=True, kw_only=True)
class PValue(Rule):
    """Reject where the p-value is at most alpha. A large p-value decides nothing."""

    alpha: Real

    name = "p"
    school = "frequentist"
    keys = ALPHA_KEYS
    wording = "rejects at p <= {alpha}"
    tests_sharp_null = True

    @classmethod
    def read(cls, reader: Reader, analyst: Analyst) -> Self:
        return cls(analyst=analyst, alpha=read_alpha(reader, analyst))

    @classmethod
    def is_shown_unasked(cls, reader: Reader) -> bool:
        return True

    def rejects(self) -> list[Condition[Self]]:
        return [Condition(lambda rule, x: -np.log(rule.analyst.p_value(x)), -np.log(self.alpha), "valley")]

    def level(self) -> Level:
        return Level(self.alpha, self.analyst.tails)

    def score_cuts(self, size: int) -> CutPoints:
        low, high = (np.full(size, cut) for cut in self.analyst.p_cuts(self.alpha))
        never = np.full(size, np.inf)
        return CutPoints(low, high, never, never)
