"""Pearson's chi-square test, in large samples; theta is Cohen's w and x is the statistic."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simlab.keys.declaration import Key, whole
from simlab.models.omnibus.model import MAX_DF, OmnibusModel
from simlab.models.omnibus.published import PEARSON
from simlab.numerics.arrays import Real

DF = Key(
    "df",
    whole(1, MAX_DF),
    help="the degrees of freedom: for a table, (rows - 1) x (columns - 1)",
    role="world",
    solvable=False,
)


@dataclass(frozen=True, kw_only=True)
class ChiSquare(OmnibusModel):
    """A table, or one row, of `n` counts in all."""

    df: Real

    name = "chi-square"
    theta_name = "Cohen's w"
    published = PEARSON
    keys = (DF,)

    def describe_world(self) -> list[str]:
        return ["Its power and error rates are the large-sample ones: the statistic is drawn, and no table."]

    @property
    def tested_df(self) -> Real:
        return self.df

    @property
    def residual_df(self) -> Real:
        return np.inf

    @property
    def wald_per_unit(self) -> Real:
        return 1.0
