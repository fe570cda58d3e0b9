"""The mixture sequential probability ratio test (Robbins 1970; Johari, Koomen, Pekelis and Walsh 2022)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from simlab.keys.reader import Reader
from simlab.numerics.arrays import Flags, Floats, Real
from simlab.numerics.batch import no_nan
from simlab.parts import Capability
from simlab.rules.analyst import Analyst
from simlab.rules.base import Condition, Rule
from simlab.rules.bayes_factor import on_bayes_factor
from simlab.rules.levels import ALPHA_KEYS, read_alpha


@dataclass(frozen=True, kw_only=True)
class AlwaysValid(Rule):
    """Reject where BF10 is at least 1 / alpha.

    If BF10 is a martingale under H0, the chance that it ever gets there is at most alpha, however often
    one looks (Ville 1939). So the rule has no `level` for a boundary to move.
    """

    alpha: Real

    name = "always-valid"
    school = "frequentist"
    keys = ALPHA_KEYS
    needs = frozenset({Capability.MARTINGALE})
    wording = "rejects at BF10 >= 1 / {alpha}, a level that holds however often one looks"
    uses_prior = True

    @classmethod
    def read(cls, reader: Reader, analyst: Analyst) -> Self:
        return cls(analyst=analyst, alpha=read_alpha(reader, analyst))

    def applies(self) -> Flags:
        return self.analyst.model.has_martingale_sizes()

    def why_not(self) -> tuple[str, str]:
        model = self.analyst.model
        return self.school, (
            f"under {model.in_words()} the rule `{self.name}` holds its level only if every look has "
            f"{model.martingale_sizes}"
        )

    def log_bf10(self, x: Floats) -> Floats:
        """From the prior itself, as the analyst gives none where the Bayesian takes no part."""
        return no_nan(self.analyst.model.log_marginal(x, self.analyst.prior), "a Bayes factor")

    def p_value(self, x: Floats) -> Floats:
        """min(1, 1 / BF10), corrected for selection and divided by `validity`."""
        return self.analyst.always_valid_p(self.log_bf10(x))

    def rejects(self) -> list[Condition[Self]]:
        level = -np.log(self.analyst.raw_level(self.alpha))
        return [on_bayes_factor(self.analyst, type(self).log_bf10, level)]

    def further_results(self) -> Mapping[str, Callable[[Self, Floats], Floats]]:
        return {"always_valid_p": type(self).p_value}
