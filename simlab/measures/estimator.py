"""The one estimator: a ratio of weighted sums over strata, with a delta-method standard error.

With y and d each replicate's numerator and denominator, R = sum_s w_s mean_s(y) / D, where
D = sum_s w_s mean_s(d), and Var R = sum_s w_s^2 Var_s(y - R d) / (n_s D^2) (Cochran 1977, ch. 6).
"""

from typing import Any, NamedTuple

import numpy as np

Array = Any  # [cell, truth]
WILSON_Z = 3.0


class Sums(NamedTuple):
    """Over the replicates of each cell and truth."""

    n: Array
    y: Array
    d: Array
    yy: Array
    yd: Array
    dd: Array


class Rate(NamedTuple):
    """`events` of the `given` replicates, of `n` in all. Each counts `value` times."""

    events: Array
    given: Array
    n: Array
    possible: Array  # [kind, truth]: whether an event, a given non-event and a non-given can occur
    value: Array = 1.0

    def sums(self) -> Sums:
        y, d = self.value * self.events, self.value * self.given
        return Sums(self.n, y, d, self.value * y, self.value * y, self.value * d)

    def smoothed(self) -> "Rate":
        """Half a count more of each possible kind, so that no events never means no error."""
        event, miss, other = self.possible / 2
        return self._replace(
            events=self.events + event, given=self.given + event + miss, n=self.n + event + miss + other
        )

    def pessimistic(self) -> "Rate":
        """Each stratum's rate moved towards 1/2, to its Wilson bound."""
        rarer, z = np.minimum(self.events, self.given - self.events), WILSON_Z
        bound = rarer + z * z / 2 + z * np.sqrt(rarer * (1 - rarer / np.maximum(self.given, 1)) + z * z / 4)
        bound = np.minimum(bound * self.given / (self.given + z * z), self.given / 2)
        moved = np.where(rarer == self.events, bound, self.given - bound)
        return self._replace(events=np.where(self.possible[0] * self.possible[1], moved, self.events))


def _strata(sums: Sums, weights: Array) -> tuple[Sums, Array]:
    """Without weights, the truths were drawn and the replicates form one stratum."""
    if weights is None:
        return Sums(*(part.sum(axis=1, keepdims=True) for part in sums)), 1.0
    return sums, weights


def _weighted_mean(total: Array, n: Array, weights: Array) -> Array:
    return np.where(weights > 0, weights * total / n, 0.0).sum(axis=1)


def ratio(sums: Sums, weights: Array) -> Array:
    """R, or NaN where its condition never occurred."""
    sums, weights = _strata(sums, weights)
    denominator = _weighted_mean(sums.d, sums.n, weights)
    return np.where(denominator > 1e-250, _weighted_mean(sums.y, sums.n, weights) / denominator, np.nan)


def standard_error(sums: Sums, weights: Array) -> Array:
    r = ratio(sums, weights)[:, None]
    sums, weights = _strata(sums, weights)
    squares = sums.yy - 2 * r * sums.yd + r * r * sums.dd - (sums.y - r * sums.d) ** 2 / sums.n
    variance = _weighted_mean(np.maximum(squares, 0), sums.n**2, weights**2)
    return np.sqrt(variance) / _weighted_mean(sums.d, sums.n, weights)
