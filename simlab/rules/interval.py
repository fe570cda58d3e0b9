"""The Bayes factor of an interval null (Morey and Rouder 2011)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from simlab.keys.reader import Reader
from simlab.numerics.arrays import Flags, Floats
from simlab.parts import Capability
from simlab.rules.analyst import Analyst
from simlab.rules.bayes_factor import BayesFactor
from simlab.rules.margins import MARGIN, MARGIN_KEYS, MarginRule


@dataclass(frozen=True, kw_only=True)
class IntervalBayesFactor(MarginRule, BayesFactor):
    """The thresholds of `bayes-factor`, for theta outside the margin against theta inside it."""

    name = "interval"
    keys = (*BayesFactor.keys, *MARGIN_KEYS)
    needs = frozenset({Capability.PRIOR})
    wording = "sets outside against inside the margin of {margin}, and " + BayesFactor.wording
    divides_prior = True
    tests_sharp_null = False

    @classmethod
    def read(cls, reader: Reader, analyst: Analyst) -> Self:
        sharp = BayesFactor.read(reader, analyst)
        return cls(
            analyst=analyst,
            bf_threshold=sharp.bf_threshold,
            bf01_threshold=sharp.bf01_threshold,
            margin=cls.read_margin(reader, analyst.model),
        )

    def applies(self) -> Flags:
        lowest, highest = self.analyst.prior.support
        has_inside = (lowest < self.upper_end) & (highest > self.lower_end)
        return has_inside & ((lowest < self.lower_end) | (highest > self.upper_end))

    def suits_prior(self) -> Flags:
        return self.applies() & (self.analyst.prior.log_mass(self.lower_end, self.upper_end) < -1e-12)

    def why_not(self) -> tuple[str, str]:
        return MARGIN.name, "`interval` needs prior mass both inside and outside the margin"

    def log_bf10(self, x: Floats) -> Floats:
        """The log of the posterior odds of outside against inside, over their prior odds."""
        model, prior = self.analyst.model, self.analyst.prior
        regions = (-np.inf, self.lower_end), (self.lower_end, self.upper_end), (self.upper_end, np.inf)
        below, inside, above = (model.log_marginal(x, prior, *region) for region in regions)
        prior_below, prior_inside, prior_above = (prior.log_mass(*region) for region in regions)
        return np.logaddexp(below, above) - inside - (np.logaddexp(prior_below, prior_above) - prior_inside)

    def further_results(self) -> dict[str, Callable[[Self, Floats], Floats]]:
        return {"log_bf10_interval": IntervalBayesFactor.log_bf10}
