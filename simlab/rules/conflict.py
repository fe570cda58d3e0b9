"""Prior-data conflict as a rule, so that it gets cut points as any other does. No school can choose it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simlab.keys.reader import Reader
from simlab.numerics.arrays import Floats, Real
from simlab.rules.analyst import Analyst
from simlab.rules.base import Condition, Rule
from simlab.rules.levels import ALPHA_KEYS, read_alpha


@dataclass(frozen=True, kw_only=True)
class PriorConflict(Rule):
    """Reject the prior where twice the smaller tail of x under its predictions is at most alpha."""

    alpha: Real

    name = "prior-conflict"
    school = "bayesian"
    keys = ALPHA_KEYS
    wording = "rejects the prior at a conflict p-value <= {alpha}"

    @classmethod
    def read(cls, reader: Reader, analyst: Analyst) -> Self:
        return cls(analyst=analyst, alpha=read_alpha(reader, analyst))

    def surprise(self, x: Floats, upward: bool) -> Floats:
        """Minus the log of the chance that the prior gives to data at least this high, or this low."""
        return -np.log(self.analyst.model.predictive_tail(x, self.analyst.prior, upward))

    def rejects(self) -> list[Condition[Self]]:
        level = -np.log(self.alpha / 2)
        return [
            Condition(lambda rule, x: rule.surprise(x, upward=True), level, "rising"),
            Condition(lambda rule, x: rule.surprise(x, upward=False), level, "falling"),
        ]
