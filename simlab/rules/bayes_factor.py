"""Thresholds on the Bayes factor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from simlab.keys.declaration import Domain, Key
from simlab.keys.reader import Reader
from simlab.models.test import EVIDENCE_SHAPES
from simlab.numerics.arrays import Floats, Real
from simlab.numerics.roots import Shape
from simlab.parts import Capability
from simlab.rules.analyst import Analyst
from simlab.rules.base import AnyRule, Condition, Rule
from simlab.verdicts import VERDICTS

AT_LEAST_ONE = Domain(1, 1e300, "at least 1 (for BF10 <= 1/3, write `bf01_threshold: 3`)")
BF_THRESHOLD = Key("bf_threshold", AT_LEAST_ONE, 3.0, "reject from this BF10")
BF01_THRESHOLD = Key(
    "bf01_threshold", AT_LEAST_ONE, help="accept from this BF01", default_text="`bf_threshold`"
)


def on_bayes_factor(
    analyst: Analyst, log_bf10: Callable[[AnyRule, Floats], Floats], level: Real
) -> Condition[AnyRule]:
    """A condition on a log Bayes factor, with its shape.

    The likelihoods are totally positive (Karlin 1968), so for any prior BF10 falls and then rises in x.
    It only rises, or only falls, if the prior lies on one side of the null value.
    """
    model, (lowest, highest) = analyst.model, analyst.prior.support
    shape: Shape = "valley"
    if not model.can(Capability.PRIOR):  # the prior is inside the analysis
        shape = EVIDENCE_SHAPES[analyst.alternative]
    elif np.all(lowest >= model.null):
        shape = "rising"
    elif np.all(highest <= model.null):
        shape = "falling"
    is_symmetric = model.is_symmetric and analyst.prior.is_symmetric_about(model.null)
    # Where the null value fits the data best, no prior can bring BF10 above 1.
    return Condition(log_bf10, level, shape, is_symmetric, spares_null=np.greater(level, 0))


@dataclass(frozen=True, kw_only=True)
class BayesFactor(Rule):
    """Reject where BF10 is large, accept where BF01 is, and be undecided in between."""

    bf_threshold: Real
    bf01_threshold: Real

    name = "bayes-factor"
    school = "bayesian"
    keys: ClassVar[tuple[Key, ...]] = (BF_THRESHOLD, BF01_THRESHOLD)
    verdicts = VERDICTS
    wording = "rejects at BF10 >= {bf_threshold}, accepts at BF01 >= {bf01_threshold}, else is undecided"
    tests_sharp_null = True

    @classmethod
    def read(cls, reader: Reader, analyst: Analyst) -> Self:
        for_effect = reader.number(BF_THRESHOLD)
        return cls(
            analyst=analyst, bf_threshold=for_effect, bf01_threshold=reader.number(BF01_THRESHOLD, for_effect)
        )

    @classmethod
    def is_shown_unasked(cls, reader: Reader) -> bool:
        return True

    def log_bf10(self, x: Floats) -> Floats:
        return self.analyst.log_bf10(x)

    def rejects(self) -> list[Condition[Self]]:
        return [on_bayes_factor(self.analyst, type(self).log_bf10, np.log(self.bf_threshold))]

    def accepts(self) -> list[Condition[Self]]:
        return [on_bayes_factor(self.analyst, type(self).log_bf10, -np.log(self.bf01_threshold))]
