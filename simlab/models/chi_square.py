"""Pearson's chi-square test, in large samples; theta is Cohen's w and x is the statistic."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simlab.data.record import Summary
from simlab.data.supplied import Supplied
from simlab.distributions.base import Distribution
from simlab.distributions.families.dirichlet import Dirichlet
from simlab.distributions.reading import PRIOR
from simlab.keys.declaration import Key, whole
from simlab.keys.reader import Reader
from simlab.models.base import Model
from simlab.models.observation import P_VALUE, STATISTIC, Observation
from simlab.models.omnibus.counts import COUNTS, EXPECTED, Counts, read_counts
from simlab.models.omnibus.model import MAX_DF, OmnibusModel
from simlab.models.omnibus.published import PEARSON
from simlab.numerics.arrays import Floats, Real
from simlab.parts import Capability

DF = Key(
    "df",
    whole(1, MAX_DF),
    help="the degrees of freedom: for a table, (rows - 1) x (columns - 1)",
    role="world",
    solvable=False,
)
# A prior on the shares says nothing of the statistic that it would lead to.
NEED_PRIOR_ON_THETA = (Capability.PREDICTIONS, Capability.MARTINGALE, Capability.REJECTION_SAMPLING)


@dataclass(frozen=True, kw_only=True)
class ChiSquare(OmnibusModel):
    """A table, or one row, of `n` counts in all."""

    df: Real
    counts: Counts | None = None  # if they are the observed data
    has_dirichlet_prior: bool = False

    name = "chi-square"
    theta_name = "Cohen's w"
    published = PEARSON
    keys = (DF,)
    data_keys = (*OmnibusModel.data_keys, COUNTS, EXPECTED)
    column_keys = (COUNTS.name, EXPECTED.name)

    def approximations(self) -> list[str]:
        return ["The power and error rates of `chi-square` are the large-sample ones: no table is drawn."]

    @property
    def tested_df(self) -> Real:
        return self.df

    @property
    def residual_df(self) -> Real:
        return np.inf

    @property
    def wald_per_unit(self) -> Real:
        return 1.0

    # Observed counts

    @classmethod
    def read(cls, reader: Reader) -> Model:
        """`n` and `df`, which follow from any counts."""
        in_hand = read_counts(reader, "")
        if not (counts := in_hand or read_counts(reader, "observed")):
            return super().read(reader)
        reader.require(
            counts.df <= MAX_DF, counts.key, f"the counts have over {MAX_DF:,.0f} degrees of freedom"
        )
        return cls(
            n=counts.read_implied(reader, cls.size_key, counts.total),
            df=counts.read_implied(reader, DF, counts.df),
            counts=counts,
            has_dirichlet_prior=bool(in_hand) and reader.settings.says(PRIOR.family.name, Dirichlet.family),
        )

    @classmethod
    def read_data(cls, supplied: Supplied) -> Summary:
        from simlab.data.crosstab import summarise_counts  # it imports pandas

        return summarise_counts(supplied)

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        if not self.counts:
            return super().observe(reader, parent, alternative)
        for key in (STATISTIC, P_VALUE):
            reader.refuse_both(key.under(parent), self.counts.key)
        return Observation(self.counts.key, self.counts.statistic, lambda x: x)

    def read_prior(self, reader: Reader) -> Distribution:
        if self.counts and self.has_dirichlet_prior:
            return self.counts.read_dirichlet(reader)
        return super().read_prior(reader)

    def log_marginal(
        self, x: Floats, prior: Distribution, low: Real = -np.inf, high: Real = np.inf
    ) -> Floats:
        if self.counts and isinstance(prior, Dirichlet):
            return self.counts.log_bf10(prior) + np.zeros(np.shape(x))
        return super().log_marginal(x, prior, low, high)

    def can(self, capability: Capability) -> bool:
        return super().can(capability) and not (
            self.has_dirichlet_prior and capability in NEED_PRIOR_ON_THETA
        )

    def in_words(self) -> str:
        return super().in_words() + (" with a `dirichlet` prior" if self.has_dirichlet_prior else "")

    def cautions(self) -> list[str]:
        of_counts = self.counts.cautions(self.has_dirichlet_prior) if self.counts else []
        return [*of_counts, *super().cautions()]

    def describe_data(self, x: Floats) -> list[tuple[str, str]]:
        of_counts = [("counts", self.counts.describe())] if self.counts else []
        return [*of_counts, *super().describe_data(x)]
