"""The F test of some predictors in a linear regression; theta is Cohen's f and x is F."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

from simlab.data.record import Summary
from simlab.data.supplied import Supplied
from simlab.distributions.reading import Defaults, TestedTerms
from simlab.keys.declaration import MAX_N, Key, whole
from simlab.keys.reader import Reader
from simlab.models.base import sample_size
from simlab.models.omnibus.f_test import FTest
from simlab.models.omnibus.model import MAX_DF
from simlab.models.omnibus.published import REGRESSION_F
from simlab.numerics.arrays import Real

TESTED = Key(
    "tested",
    whole(1, MAX_DF),
    help="how many predictors are tested; with raw data, their columns",
    role="world",
    solvable=False,
)
KEPT = Key(
    "kept",
    whole(0, MAX_N),
    0.0,
    "how many other predictors are in both models, besides the intercept; with raw data, their columns",
    role="world",
    solvable=False,
)


@dataclass(frozen=True, kw_only=True)
class Regression(FTest):
    """Fixed predictors and an intercept. `n` counts the rows."""

    tested: Real
    kept: Real

    name = "regression"
    size_key = sample_size(3)
    published = REGRESSION_F
    keys = (TESTED, KEPT)
    column_keys = (TESTED.name, KEPT.name)

    @classmethod
    def read(cls, reader: Reader) -> Self:
        model = cls(n=reader.number(cls.size_key), tested=reader.number(TESTED), kept=reader.number(KEPT))
        reader.require(
            model.n >= model.least_size,
            cls.size_key,
            lambda at: (
                f"`n` must be at least `tested` + `kept` + 2 = {at(model.least_size):.0f}, "
                "so that a degree of freedom is left for the error"
            ),
        )
        return model

    @property
    def least_size(self) -> Real:
        return self.tested + self.kept + 2

    @property
    def least_exact_step(self) -> Real:
        """A row for each coefficient: fewer cannot keep X'X proportional to n."""
        return self.tested + self.kept + 1

    def prior_defaults(self) -> Defaults:
        """BayesFactor's "medium" scale for continuous predictors (Rouder and Morey 2012)."""
        return Defaults("jzs", terms=TestedTerms(self.tested_df, self.rows, jzs_scale=2**0.5 / 4))

    @property
    def tested_df(self) -> Real:
        return self.tested

    @property
    def residual_df(self) -> Real:
        return self.n - 1 - self.kept - self.tested

    @classmethod
    def read_data(cls, supplied: Supplied) -> Summary:
        from simlab.data.predictors import summarise_predictors  # it imports pandas

        return summarise_predictors(supplied)
