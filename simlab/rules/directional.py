"""The posterior probability of the sign of the effect, as in "the chance to beat the control"."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simlab.keys.declaration import FRACTION, Key
from simlab.numerics.arrays import Floats, Real
from simlab.parts import Capability
from simlab.rules.base import Condition, Rule

WRONG_SIDE_THRESHOLD = Key(
    "posterior_threshold",
    FRACTION,
    help="reject at a posterior mass on the wrong side up to this",
    kind="level",
    hint="`directional` needs it, such as 0.05",
)


@dataclass(frozen=True, kw_only=True)
class Directional(Rule):
    """Reject where little posterior mass is on the wrong side of the null value; two-sided, on either side.

    The whole prior is used: cut to one side, it would leave no mass on the wrong one.
    """

    posterior_threshold: Real

    name = "directional"
    school = "bayesian"
    keys = (WRONG_SIDE_THRESHOLD,)
    needs = frozenset({Capability.PRIOR, Capability.SIDES})
    wording = "rejects when the posterior mass on the wrong side is <= {posterior_threshold}"
    divides_prior = True

    def log_mass(self, x: Floats, below: bool) -> Floats:
        """The log of the posterior mass below, or above, the null value."""
        analyst = self.analyst
        return analyst.log_posterior_tail(x, analyst.model.null, below, analyst.whole_prior)

    def rejects(self) -> list[Condition[Self]]:
        level = -np.log(self.posterior_threshold)
        upward: Condition[Self] = Condition(lambda rule, x: -rule.log_mass(x, below=True), level, "rising")
        downward: Condition[Self] = Condition(
            lambda rule, x: -rule.log_mass(x, below=False), level, "falling"
        )
        return {"two-sided": [upward, downward], "greater": [upward], "less": [downward]}[
            self.analyst.alternative
        ]
