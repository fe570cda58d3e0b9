"""The Dirichlet prior on the shares of a table of counts, and its Bayes factor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from simlab.distributions.base import Distribution
from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.special import LOG_ROOT_TWO_PI, stirling_error

if TYPE_CHECKING:
    from simlab.distributions.reading import Defaults, DistributionKeys
    from simlab.keys.reader import Reader


@dataclass(frozen=True, kw_only=True)
class Dirichlet(Distribution):
    """Under H1 each row has its own shares, drawn from Dirichlet(a, ..., a) (Gunel and Dickey 1974).

    It gives theta no distribution, so it has a Bayes factor and nothing else: no masses, and no draws.
    """

    a: Real = 1.0
    loc: Real = np.nan

    family = "dirichlet"
    has_spread = False
    is_on_theta = False

    @classmethod
    def read(cls, reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Self:
        """Refuse it. A model that has counts in hand makes it for itself."""
        reader.fail(
            keys.family,
            "`dirichlet` is a prior on a table's shares, and not on theta: it works only in `evidence`, with "
            "`counts` or their raw data. It cannot judge a statistic alone, or be simulated: choose another "
            f"`{keys.family.name}`",
        )

    def describe(self) -> str:
        return f"dirichlet(a = {self.a:.6g}) on the shares within each row"

    def log_bf10_of_row(self, counts: Floats, shares: Floats) -> Floats:
        """log BF10 for one row of counts y, which has the shares p under H0.

        With B the multivariate beta function, BF10 = B(y + a) / B(a) / product of p^y.
        """
        return _log_marginal_over_likelihood(counts, floats(self.a), shares)

    def log_bf10_of_table(self, counts: Floats) -> Floats:
        """log BF10 for counts [row, column], with the total of each of the I rows taken as fixed.

        Under H0 all rows have the same shares, drawn from a Dirichlet with the shape I (a - 1) + 1.
        """
        a, sums = floats(self.a), counts.sum(axis=0)
        shares = sums / sums.sum()
        separate = _log_marginal_over_likelihood(counts, a[..., None], shares).sum(axis=-1)
        return floats(separate - _log_marginal_over_likelihood(sums, len(counts) * (a - 1) + 1, shares))


def _log_marginal_over_likelihood(counts: Floats, a: Floats, shares: Floats) -> Floats:
    """log B(y + a) - log B(a) - sum of y log p, along the last axis.

    By Bayes' theorem this is the prior's density at p over the posterior's. The terms of the formula
    itself grow as n log n, and would cancel to a few digits at n = 1e12.
    """
    prior = a[..., None] + np.zeros(shares.size)
    return _log_density(prior, shares) - _log_density(prior + counts, shares)


def _log_density(shapes: Floats, shares: Floats) -> Floats:
    """The log of a Dirichlet density times the product of the shares, in Loader's (2000) form."""
    total = shapes.sum(axis=-1)
    expected = total[..., None] * shares
    excess = shapes - expected
    is_near = np.abs(excess) < expected / 2
    log_ratio = np.where(is_near, np.log1p(np.maximum(excess / expected, -0.5)), np.log(shapes / expected))
    deviance = (shapes * log_ratio - excess).sum(axis=-1)
    return floats(_log_scale(shapes).sum(axis=-1) - _log_scale(total) - deviance)


def _log_scale(shape: Floats) -> Floats:
    """a log a - a - log Gamma(a), which grows only as log a."""
    return floats(np.log(shape) / 2 - LOG_ROOT_TWO_PI - stirling_error(shape))
