"""The one estimator: a ratio of weighted sums over strata, and its standard errors.

With y and d each replicate's numerator and denominator, R = sum_s w_s mean_s(y) / D, where
D = sum_s w_s mean_s(d), and Var R = sum_s w_s^2 Var_s(y - R d) / (n_s D^2) (Cochran 1977, ch. 6).
A failed replicate has y = d = 0, which weights each stratum by its surviving share.

That variance is too small where events are few. Each kind of measure widens it in its own way, so that
the truth lies within `COVERING_ERRORS` of the estimate.
"""

from typing import NamedTuple

import numpy as np

from simlab.measures.limits import distance_up, weighted_total
from simlab.numerics.arrays import Floats, Mask, Real

COVERING_ERRORS = 4
FEW_EVENTS = 20
WILSON_Z = 3.0
UNSEEN_EVENTS = 3.0  # 4 sqrt(k + 3) reaches from a Poisson count k to its upper 0.999 limit
MIN_DISCOVERIES = 4  # Student's t has no variance with fewer
SKEW_ALLOWANCE = 8.0  # see `magnitude_error`


class Sums(NamedTuple):
    """[cell, truth]: the replicates, and their sums of y, d, y y, y d and d d."""

    n: Floats
    y: Floats
    d: Floats
    yy: Floats
    yd: Floats
    dd: Floats


class Rate(NamedTuple):
    """`events` of the `given` replicates, of `n` in all. Each counts `value` times."""

    events: Floats
    given: Floats
    n: Floats
    can_hit: Mask  # whether each stratum can hold an event
    can_miss: Mask  # whether it can hold a given replicate that is no event
    value: Real = 1.0

    def sums(self) -> Sums:
        y, d = self.value * self.events, self.value * self.given
        return Sums(self.n, y, d, self.value * y, self.value * y, self.value * d)

    def pessimistic(self) -> "Rate":
        """Each stratum's rate moved towards 1/2, to its Wilson bound."""
        rarer, z = np.minimum(self.events, self.given - self.events), WILSON_Z
        bound = rarer + z * z / 2 + z * np.sqrt(rarer * (1 - rarer / np.maximum(self.given, 1)) + z * z / 4)
        bound = np.minimum(bound * self.given / (self.given + z * z), self.given / 2)
        moved = np.where(rarer == self.events, bound, self.given - bound)
        return self._replace(events=np.where(self.can_hit & self.can_miss, moved, self.events))


def _strata(sums: Sums, weights: Floats | None) -> tuple[Sums, Real]:
    """Without weights, the truths were drawn and the replicates form one stratum."""
    if weights is None:
        return Sums(*(part.sum(axis=1, keepdims=True) for part in sums)), 1.0
    return sums, weights


def _weighted_mean(total: Floats, n: Floats, weights: Real) -> Floats:
    mean: Floats = np.where(weights > 0, weights * total / n, 0.0).sum(axis=1)
    return mean


def replicate_weights(n: Floats, weights: Floats | None) -> Floats:
    """[cell, truth]: the probability that one of a stratum's `n` replicates stands for."""
    if weights is None:
        pooled: Floats = n.sum(axis=1, keepdims=True)
        return np.ones_like(n) / pooled
    return np.where(weights > 0, weights / n, 0.0)


def ratio(sums: Sums, weights: Floats | None) -> Floats:
    """R, or NaN where its condition never occurred."""
    sums, shares = _strata(sums, weights)
    denominator = _weighted_mean(sums.d, sums.n, shares)
    return np.where(denominator > 1e-250, _weighted_mean(sums.y, sums.n, shares) / denominator, np.nan)


def delta_error(sums: Sums, weights: Floats | None, widening: Real = 1.0) -> Floats:
    """The root of Var R, with each stratum's error multiplied by its `widening`."""
    r = ratio(sums, weights)[:, None]
    sums, shares = _strata(sums, weights)
    squares = sums.yy - 2 * r * sums.yd + r * r * sums.dd - (sums.y - r * sums.d) ** 2 / sums.n
    variance = _weighted_mean(np.maximum(squares, 0) * widening**2, sums.n**2, shares**2)
    error: Floats = np.sqrt(variance) / _weighted_mean(sums.d, sums.n, shares)
    return error


def rate_error(rate: Rate, weights: Floats | None) -> Floats:
    """The delta-method error, or a quarter of the way to the further confidence limit if that is more."""
    trials = rate.n.sum(axis=1, keepdims=True) if weights is None else np.maximum(rate.n, 1)
    units = replicate_weights(rate.n, weights) * rate.value
    hits = weighted_total(rate.events, trials, units * rate.can_hit)
    misses = weighted_total(rate.given - rate.events, trials, units * rate.can_miss)
    reach = np.maximum(distance_up(hits, misses), distance_up(misses, hits))
    reach = np.where(np.isnan(reach), 1.0, reach)  # the condition never occurred: the rate may be anything
    return np.fmax(delta_error(rate.sums(), weights), reach / COVERING_ERRORS)


def bounded_mean_error(counts: Floats, values: Floats) -> Floats:
    """The error of a mean of `values` [cell, value], each seen `counts` times.

    The sum of squares allows for a few unseen replicates at the value furthest from the mean.
    """
    n = np.maximum(counts.sum(axis=1), 1)
    mean = (counts * values).sum(axis=1) / n
    squares = (values - mean[:, None]) ** 2
    error: Floats = np.sqrt((counts * squares).sum(axis=1) + UNSEEN_EVENTS * squares.max(axis=1)) / n
    return error


def sparse_mean_error(sums: Sums, mean_square: Floats, weights: Floats | None) -> Floats:
    """The error of a mean of values that are 0 but for an event, which may be rare or nearly certain.

    The variance allows in each stratum for a few unseen replicates, whose values have this `mean_square`.
    """
    units = replicate_weights(sums.n, weights)
    unseen = UNSEEN_EVENTS * (units**2 * mean_square).sum(axis=1) / (units * sums.d).sum(axis=1) ** 2
    error: Floats = np.sqrt(delta_error(sums, weights) ** 2 + unseen)
    return error


def magnitude_error(sums: Sums, events: Floats, can_occur: Mask, weights: Floats | None) -> Floats:
    """The error of a ratio of sizes, summed over `events`; NaN if they are too few to show a spread.

    Sizes beyond a threshold are as skewed as an exponential. With k events, 4 errors widened by
    1 + 8 / (k - 3) then hold the truth in about 99.8% of runs.
    """
    units = replicate_weights(sums.n, weights)
    events = events * (units > 0)
    total = events.sum(axis=1)
    in_strata = total[:, None] if weights is None else events
    error = delta_error(sums, weights, 1 + SKEW_ALLOWANCE / np.maximum(in_strata - 3, 1))

    # Discrete data may have shown one size alone, and then the spread is only rounding.
    estimate = ratio(sums, weights)
    error = np.where(error * np.sqrt(total) < 1e-6 * estimate, estimate / total, error)

    # A stratum with few events may hide more, whose y is like the others' but whose d is near 0.
    mean_y = (sums.y * (units > 0)).sum(axis=1) / total
    hidden_weight = np.max(units * can_occur * (in_strata < FEW_EVENTS), axis=1)
    hidden = np.sqrt(UNSEEN_EVENTS) * hidden_weight * mean_y / (units * sums.d).sum(axis=1)
    return np.where(total >= MIN_DISCOVERIES, np.maximum(error, hidden), np.nan)
