"""Two one-sided tests (Schuirmann 1987), with a test for a relevant effect beside them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from simlab.numerics.arrays import Floats, Real
from simlab.parts import Capability
from simlab.rules.base import Condition, Level
from simlab.rules.margins import IntervalAgainstMargin
from simlab.verdicts import VERDICTS


@dataclass(frozen=True, kw_only=True)
class Tost(IntervalAgainstMargin):
    """Accept where the 1 - 2 alpha confidence interval is inside the margin; reject where it is outside."""

    name = "tost"
    school = "frequentist"
    needs = frozenset({Capability.INTERVALS})
    verdicts = VERDICTS
    max_alpha = 0.5  # past it the interval is turned inside out
    wording = (
        "rejects if the 1 - 2 alpha (alpha {alpha}) interval is outside the margin of {margin}, "
        "accepts if it is inside, else is undecided"
    )

    @property
    def tail(self) -> Real:
        return self.analyst.raw_level(self.alpha)

    def log_doubt(self, x: Floats, theta: Real, above: bool) -> Floats:
        return np.log(self.analyst.model.one_sided_p(x, theta, above))

    def rejects(self) -> list[Condition[Self]]:
        return self.outside_margin()

    def accepts(self) -> list[Condition[Self]]:
        return self.inside_margin()

    def level(self) -> Level:
        return Level(self.alpha, 1, is_adjusted=True)

    def p_value(self, x: Floats) -> Floats:
        """The larger p-value of the two one-sided tests against the ends of the margin."""
        test = self.analyst.model.one_sided_p
        return self.analyst.adjusted(
            np.maximum(test(x, self.lower_end, True), test(x, self.upper_end, False))
        )

    def further_results(self) -> dict[str, Callable[[Self, Floats], Floats]]:
        return {"tost_p_value": Tost.p_value}
