"""The stand-in for a school that takes no part."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simlab.rules.base import Condition, Rule
from simlab.verdicts import CutPoints


@dataclass(frozen=True, kw_only=True)
class NoRule(Rule):
    """It gives no verdict. Its studies are counted as undecided, and its measures are left out."""

    name = "none"
    school = "bayesian"
    verdicts = ()
    wording = "takes no part"

    def rejects(self) -> list[Condition[Self]]:
        return []

    def score_cuts(self, size: int) -> CutPoints:
        never = np.full(size, np.inf)
        return CutPoints(-never, never, never, never)
