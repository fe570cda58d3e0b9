"""The significance test."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from simlab.keys.reader import Reader
from simlab.models.test import EVIDENCE_SHAPES
from simlab.numerics.arrays import Codes, Floats, Real
from simlab.rules.analyst import Analyst
from simlab.rules.base import Condition, Level, Rule
from simlab.rules.levels import ALPHA_KEYS, read_alpha
from simlab.verdicts import ACCEPT, REJECT, CutPoints

NEAR_TIE = 1e-10  # on log p: a p-value that is at the futility bound, but for rounding, goes on


@dataclass(frozen=True, kw_only=True)
class PValue(Rule):
    """Reject where the p-value is at most alpha. A large p-value decides nothing, unless it is futile.

    Attributes
    ----------
    critical_z
        Where a boundary has set alpha, the z that it stands for. It holds where alpha underflows.
    futility_z
        The z under which it accepts, counted towards the alternative; -inf at a look with no such bound.
    """

    alpha: Real
    critical_z: Real | None = None
    futility_z: Real | None = None

    name = "p"
    school = "frequentist"
    keys = ALPHA_KEYS
    wording = "rejects at p <= {alpha}"
    tests_sharp_null = True
    takes_futility = True

    @classmethod
    def read(cls, reader: Reader, analyst: Analyst) -> Self:
        return cls(analyst=analyst, alpha=read_alpha(reader, analyst))

    @classmethod
    def is_shown_unasked(cls, reader: Reader) -> bool:
        return True

    def rejects(self) -> list[Condition[Self]]:
        shape = EVIDENCE_SHAPES[self.analyst.model.extreme_side(self.analyst.alternative)]
        return [Condition(lambda rule, x: -np.log(rule.analyst.p_value(x)), -np.log(self.alpha), shape)]

    def level(self) -> Level:
        return Level(self.alpha, self.analyst.tails, is_adjusted=True)

    def at_level(self, alpha: Real) -> Self:
        return self.replace(alpha=alpha, critical_z=None)

    def at_critical_z(self, z: Real) -> Self:
        return super().at_critical_z(z).replace(critical_z=z)

    def with_futility(self, z: Real) -> Self:
        return self.replace(futility_z=z)

    def gives(self, verdict: int) -> bool:
        return self.futility_z is not None if verdict == ACCEPT else super().gives(verdict)

    def judge(self, x: Floats) -> Codes:
        model = self.analyst.model
        if self.critical_z is not None and model.has_score:
            return self.score_cuts(x.shape[-1]).classify(model.score(x))
        verdicts = Rule.judge(self.replace(futility_z=None), x)
        if self.futility_z is None:
            return verdicts
        is_futile = np.log(self.analyst.raw_p_value(x)) > special.log_ndtr(-self.futility_z) + NEAR_TIE
        return np.where(is_futile & (verdicts != REJECT), np.int8(ACCEPT), verdicts)

    def score_cuts(self, size: int) -> CutPoints:
        model, alternative = self.analyst.model, self.analyst.alternative
        if self.critical_z is None:
            reject_below, reject_from = self.analyst.p_cuts(self.alpha)
        else:
            reject_below, reject_from = model.z_cuts(self.critical_z, alternative)
        accept_from: Real = np.inf
        accept_below: Real = np.inf
        if self.futility_z is not None:
            has_bound = self.futility_z > -np.inf
            cuts = model.z_cuts(np.where(has_bound, self.futility_z, 0.0), alternative)
            accept_from, accept_below = (np.where(has_bound, cut, np.inf) for cut in cuts)
        return CutPoints(
            *(np.full(size, cut) for cut in (reject_below, reject_from, accept_from, accept_below))
        )
