"""The region of practical equivalence (Kruschke 2018), with an equal-tailed interval."""

from dataclasses import dataclass
from typing import Self

from simlab.numerics.arrays import Floats, Real
from simlab.parts import Capability
from simlab.rules.base import Condition, Level
from simlab.rules.margins import IntervalAgainstMargin
from simlab.verdicts import VERDICTS


@dataclass(frozen=True, kw_only=True)
class Rope(IntervalAgainstMargin):
    """Set the 1 - alpha credible interval, under the prior of H1 alone, beside the margin."""

    name = "rope"
    school = "bayesian"
    needs = frozenset({Capability.PRIOR})
    verdicts = VERDICTS
    divides_prior = True
    wording = (
        "rejects if the 1 - alpha credible (alpha {alpha}) interval is outside the margin of {margin}, "
        "accepts if it is inside, else is undecided"
    )

    @property
    def tail(self) -> Real:
        return self.alpha / 2

    def log_doubt(self, x: Floats, theta: Real, above: bool) -> Floats:
        return self.analyst.log_posterior_tail(x, theta, below=above, prior=self.analyst.prior)

    def rejects(self) -> list[Condition[Self]]:
        return self.outside_margin()

    def accepts(self) -> list[Condition[Self]]:
        return self.inside_margin()

    def level(self) -> Level:
        return Level(self.alpha, 2)
