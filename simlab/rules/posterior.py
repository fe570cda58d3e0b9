"""The posterior probability of a sharp null."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from simlab.keys.declaration import FRACTION, Key
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.roots import TIE
from simlab.rules.base import Condition, Rule
from simlab.rules.bayes_factor import on_bayes_factor

POSTERIOR_THRESHOLD = Key(
    "posterior_threshold", FRACTION, 0.5, "reject at P(H0 given data) up to this", kind="level"
)


@dataclass(frozen=True, kw_only=True)
class Posterior(Rule):
    """Reject where P(H0 given data) is small enough, and accept everywhere else."""

    posterior_threshold: Real

    name = "posterior"
    school = "bayesian"
    keys = (POSTERIOR_THRESHOLD,)
    verdicts = ("reject", "accept")
    wording = "rejects at P(H0 | data) <= {posterior_threshold}, else accepts"
    uses_lambda = True
    tests_sharp_null = True

    @classmethod
    def is_shown_unasked(cls, reader: Reader) -> bool:
        return True

    def rejects(self) -> list[Condition[Self]]:
        """The posterior odds of H0 are its prior odds over BF10."""
        level = special.logit(self.analyst.assumed_lambda) - special.logit(self.posterior_threshold)
        level = np.where(level == 0, 2 * TIE, level)  # data that say nothing must not reject
        return [on_bayes_factor(self.analyst, lambda rule, x: rule.analyst.log_bf10(x), level)]

    def lambda_flip(self, x: Floats) -> Floats:
        """The P(H0) at which the posterior equals the threshold."""
        return floats(special.expit(self.analyst.log_bf10(x) + special.logit(self.posterior_threshold)))

    def further_results(self) -> dict[str, Callable[[Self, Floats], Floats]]:
        return {"lambda_flip": Posterior.lambda_flip}
