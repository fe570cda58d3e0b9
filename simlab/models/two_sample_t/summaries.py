"""Two groups' means and variances, and what Student's and Welch's tests make of them."""

from typing import NamedTuple

import numpy as np
from scipy import special

from simlab.numerics.arrays import Floats, Mask, Real, floats

# The rows of x under Welch's test: t, and the log of the first mean's squared error over the second's.
T, LOG_ODDS = 0, 1
FLAT_LOG_ODDS = 200.0  # stands for a group with no variance at all

NOMINAL_LEVEL = 0.05
SOUND_LEVELS = (0.025, 0.075)  # Bradley's (1978) liberal criterion
NEAR_EQUAL_SIZES, NEAR_EQUAL_SDS = 1.2, 1.1  # the larger over the smaller


def satterthwaite_df(share: Real, n: Real, n2: Real) -> Floats:
    """The degrees of freedom of a weighted sum of both variances, of which the first makes up `share`."""
    return floats(1 / (share**2 / (n - 1) + (1 - share) ** 2 / (n2 - 1)))


def t_p_value(t: Real, df: Real, alternative: str) -> Floats:
    """The p-value of a statistic that is Student's t under H0."""
    if alternative == "two-sided":
        return floats(2 * special.stdtr(df, -np.abs(t)))
    return floats(special.stdtr(df, -t if alternative == "greater" else t))


class Spreads(NamedTuple):
    """Each group's size and sample variance."""

    n: Real
    n2: Real
    variance: Real
    variance2: Real

    @property
    def pooled_variance(self) -> Real:
        return ((self.n - 1) * self.variance + (self.n2 - 1) * self.variance2) / (self.n + self.n2 - 2)

    @property
    def pooled_error(self) -> Real:
        """Student's standard error of the difference."""
        return np.sqrt(self.pooled_variance * (1 / self.n + 1 / self.n2))

    @property
    def welch_error(self) -> Real:
        """Welch's standard error of the difference."""
        return np.sqrt(self.variance / self.n + self.variance2 / self.n2)

    @property
    def log_odds(self) -> Real:
        """The log of the first mean's squared standard error over the second's."""
        odds = self.variance / self.variance2 * (self.n2 / self.n)
        return np.clip(np.log(odds), -FLAT_LOG_ODDS, FLAT_LOG_ODDS)

    @property
    def welch_df(self) -> Floats:
        return satterthwaite_df(special.expit(self.log_odds), self.n, self.n2)

    def student_level(self) -> Floats:
        """How often Student's two-sided 5% test rejects a true H0, if these are the true variances.

        His statistic is then nearly a multiple of a t, on the pooled variance's degrees of freedom.
        """
        df = self.n + self.n2 - 2
        critical = -special.stdtrit(df, NOMINAL_LEVEL / 2)
        share = (self.n - 1) * self.variance / (df * self.pooled_variance)
        real_df = satterthwaite_df(share, self.n, self.n2)
        return t_p_value(critical * self.pooled_error / self.welch_error, real_df, "two-sided")

    def student_is_unsound(self) -> Mask:
        """Whether both the sizes and the sds differ, and by enough to move that level out of bounds."""
        sizes_differ = _exceeds(self.n, self.n2, NEAR_EQUAL_SIZES)
        sds_differ = _exceeds(self.variance, self.variance2, NEAR_EQUAL_SDS**2)
        if not np.any(both_differ := sizes_differ & sds_differ):
            return both_differ
        level, (lowest, highest) = self.student_level(), SOUND_LEVELS
        return both_differ & ((level < lowest) | (level > highest))


def _exceeds(first: Real, second: Real, factor: float) -> Mask:
    """Whether either number is over `factor` times the other, by more than rounding."""
    return np.asarray(np.maximum(first, second) > factor * (1 + 1e-12) * np.minimum(first, second))
