"""The counts of two groups, and the rates that fit them best at a given log ratio theta."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.batch import Batch

CONTROL, TREATED = 0, 1  # the rows of x, which holds the successes of each group
FARTHEST_RATIO = 200.0  # in the log; no counts can tell a larger ratio from an infinite one


class Group(NamedTuple):
    """The counts of one group. They need not be whole."""

    successes: Floats
    failures: Floats

    @property
    def size(self) -> Floats:
        return self.successes + self.failures


class Rate(NamedTuple):
    """The chances of success and of failure. Both are kept, as either may be 1e-12."""

    p: Floats
    q: Floats


@dataclass(frozen=True)
class Table(Batch):
    """The control group, and then the treated one."""

    successes: Floats
    failures: Floats
    successes2: Floats
    failures2: Floats

    @property
    def groups(self) -> tuple[Group, Group]:
        return Group(self.successes, self.failures), Group(self.successes2, self.failures2)

    def least_count(self) -> Floats:
        """The smallest of the four counts."""
        return np.minimum(
            np.minimum(self.successes, self.failures), np.minimum(self.successes2, self.failures2)
        )

    def by_rate(self, theta: Real) -> tuple[Group, Group]:
        """The group that theta gives the higher rate, and then the other."""
        rises = theta > 0
        control, treated = self.groups
        higher = Group(*(np.where(rises, b, a) for a, b in zip(control, treated, strict=True)))
        lower = Group(*(np.where(rises, a, b) for a, b in zip(control, treated, strict=True)))
        return higher, lower

    def estimate(self) -> Floats:
        """The log ratio of the observed rates.

        If a group has no successes, one success is shared between the groups in proportion to their
        sizes (Sweeting, Sutton and Lambert 2004). That keeps the estimate finite, and keeps its sign.
        """
        control, treated = self.groups
        added = (np.minimum(self.successes, self.successes2) == 0) / (control.size + treated.size)
        rate, rate2 = (group.successes / group.size + added for group in self.groups)
        log_ratio: Floats = np.log(rate2 / rate)
        return log_ratio

    def peak(self) -> Floats:
        """Where the likelihood of theta is highest; with an empty group, where it levels off."""
        rate, rate2 = (np.maximum(group.successes, 0.5) / group.size for group in self.groups)
        return np.log(rate2 / rate)

    def width(self) -> Floats:
        """The standard error of theta, with half a count added to each cell so that it is never 0 or inf."""
        variance, variance2 = (
            (group.failures + 0.5) / ((group.successes + 0.5) * (group.size + 1)) for group in self.groups
        )
        return np.sqrt(variance + variance2)

    def rates_at(self, theta: Real) -> tuple[Floats, Floats]:
        """The most likely rates of the control and the treated group, given their log ratio."""
        high, low = best_rates(*self.by_rate(theta), np.abs(floats(theta)))
        return np.where(theta > 0, low.p, high.p), np.where(theta > 0, high.p, low.p)

    def score(self, theta: Real) -> Floats:
        """The score statistic against a log ratio theta (Koopman 1984); at 0, the pooled z statistic."""
        distance = np.minimum(np.abs(theta), FARTHEST_RATIO)
        ratio = np.exp(-distance)
        higher, lower = self.by_rate(theta)
        high, low = best_rates(higher, lower, distance)
        difference = ratio * higher.successes / higher.size - lower.successes / lower.size
        variance = ratio**2 * high.p * high.q / higher.size + low.p * low.q / lower.size
        score = difference / np.sqrt(np.maximum(variance, 1e-300))
        signed: Floats = np.where(theta > 0, score, -score)
        return signed


def best_rates(higher: Group, lower: Group, distance: Floats) -> tuple[Rate, Rate]:
    """The most likely rates of two groups, given that the lower is exp(-distance) times the higher.

    The odds of the higher rate solve a odds^2 + b odds = successes. Each sign of b has its own form of
    the root, in which nothing cancels.
    """
    ratio, shortfall = np.exp(-distance), -np.expm1(-distance)
    successes = higher.successes + lower.successes
    a = higher.failures * shortfall
    b = higher.failures + lower.failures * ratio - successes * shortfall
    root = np.sqrt(b * b + 4 * a * successes) + np.abs(b)
    odds_for, odds_against = np.where(b >= 0, 2 * successes, root), np.where(b >= 0, root, 2 * a)
    total = odds_for + odds_against
    high = Rate(odds_for / total, odds_against / total)
    return high, Rate(ratio * high.p, high.q + shortfall * high.p)
