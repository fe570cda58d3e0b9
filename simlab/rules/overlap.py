"""The remedy of arXiv:2503.14650 for the Jeffreys-Lindley paradox."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from simlab.numerics.arrays import Floats, Real
from simlab.parts import Capability
from simlab.rules.base import Condition, Level
from simlab.rules.margins import IntervalAgainstMargin


@dataclass(frozen=True, kw_only=True)
class Overlap(IntervalAgainstMargin):
    """Keep H0 wherever the 1 - alpha confidence interval meets the margin."""

    name = "overlap"
    school = "frequentist"
    needs = frozenset({Capability.INTERVALS})
    verdicts = ("reject", "accept")
    wording = "accepts if the 1 - alpha interval (alpha {alpha}) meets the margin of {margin}, else rejects"

    @property
    def tail(self) -> Real:
        return self.analyst.raw_level(self.alpha) / 2

    def log_doubt(self, x: Floats, theta: Real, above: bool) -> Floats:
        return np.log(self.analyst.model.one_sided_p(x, theta, above))

    def rejects(self) -> list[Condition[Self]]:
        return self.outside_margin()

    def level(self) -> Level:
        return Level(self.alpha, 2, is_adjusted=True)

    def margin_alpha(self, x: Floats) -> Floats:
        """The level of the test that rejects when the estimate leaves the margin."""
        below, above = self.analyst.model.margin_tails(x, self.margin)
        return {"two-sided": below + above, "greater": above, "less": below}[self.analyst.alternative]

    def further_results(self) -> dict[str, Callable[[Self, Floats], Floats]]:
        return {"margin_alpha": Overlap.margin_alpha}
