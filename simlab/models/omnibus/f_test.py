"""What the F tests add to the chi-square test: their data may be given as R^2."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simlab.keys.declaration import Domain, Key
from simlab.keys.reader import Reader
from simlab.models.observation import Observation
from simlab.models.omnibus.model import OMNIBUS_P, OMNIBUS_STATISTIC, OmnibusModel
from simlab.numerics.arrays import Floats, Real, floats

R_SQUARED = Key(
    "r_squared",
    Domain(0, 1 - 1e-15, "at least 0 and below 1"),
    help="the partial R^2 (eta^2) of what is tested, not adjusted",
)


@dataclass(frozen=True, kw_only=True)
class FTest(OmnibusModel, abstract=True):
    """An F test in a linear model with normal errors."""

    theta_name = "Cohen's f"
    data_keys: ClassVar[tuple[Key, ...]] = (R_SQUARED, *OmnibusModel.data_keys)

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        key = R_SQUARED.under(parent)
        if not reader.has(key):
            return super().observe(reader, parent, alternative)
        for other in (OMNIBUS_STATISTIC, OMNIBUS_P):
            reader.refuse_both(key, other.under(parent))
        return Observation(key, reader.number(key), self._f_with)

    def _f_with(self, r_squared: Real) -> Floats:
        """F = nu R^2 / (q (1 - R^2)). The end of a window may pass 1, where F is infinite."""
        return floats(self.residual_df / self.tested_df * r_squared / np.maximum(1 - r_squared, 0))
