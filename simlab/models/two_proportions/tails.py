"""Tail probabilities of the two counts, with no normal approximation."""

from __future__ import annotations

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.families import Beta, Point
from simlab.models.scalar import LANDMARKS
from simlab.models.two_proportions.likelihood import log_likelihood_ratio
from simlab.models.two_proportions.table import Table
from simlab.numerics.arrays import Floats, Integers, floats
from simlab.numerics.batch import pick
from simlab.numerics.quadrature import log_integral
from simlab.numerics.roots import TIE

REACH = 40.0  # in standard errors; beyond it a normal tail underflows, and an exponential one is 1e-14
MAX_TERMS = 8000  # in a sum over one group's count
WIDEST_MARGIN = 100  # no estimate is beyond it, and a wider one could overflow


def ratio_tail(first: Beta, second: Beta, theta: Distribution, theta_above: bool) -> Floats:
    """The chance that theta is above (or below) log(second / first), all three being independent.

    Every shape is at least 1, but for the `b` of one rate, which may be 0: that rate is then 1.
    """
    size = max(first.batch_size(), second.batch_size(), theta.batch_size())
    first_is_one, second_is_one = (np.broadcast_to(rate.b < 1, size) for rate in (first, second))
    tail = np.empty(size)
    if (i := np.flatnonzero(~first_is_one & ~second_is_one)).size:
        tail[i] = _tail_of_two(first.take(i), second.take(i), theta.take(i), theta_above, i.size)
    for is_one, other, sign in ((first_is_one, second, 1), (second_is_one, first, -1)):
        if (i := np.flatnonzero(is_one)).size:
            tail[i] = _tail_of_one(other.take(i), sign, theta.take(i), theta_above)
    return np.minimum(tail, 1)


def _log_tail(theta: Distribution, at: Floats, above: bool) -> Floats:
    """The log of the mass of theta above a point, or below it."""
    if isinstance(theta, Point):
        return np.log(theta.loc >= at if above else theta.loc <= at, dtype=float)
    mass_below, mass_above = theta.tails(at)
    return np.log(mass_above if above else mass_below)


def _tail_of_one(rate: Beta, sign: int, theta: Distribution, above: bool) -> Floats:
    """As `ratio_tail`, where the log ratio is sign x log(rate)."""
    if isinstance(theta, Point):
        lower_rates, higher_rates = rate.tails(np.exp(sign * theta.loc))
        return floats(lower_rates if above == (sign > 0) else higher_rates)
    marks = [np.exp(sign * mark) for mark in theta.landmarks()]
    return np.exp(rate.log_expectation(lambda i, p: _log_tail(theta.take(i), sign * np.log(p), above), marks))


def _tail_of_two(first: Beta, second: Beta, theta: Distribution, above: bool, size: int) -> Floats:
    """The density of the log ratio of two betas is proportional to the likelihood of a table."""
    table = Table(floats(first.a), floats(first.b - 1), floats(second.a), floats(second.b - 1))
    peak, width = table.peak() + np.zeros(size), table.width()
    own_marks = [peak + errors * width for errors in (-REACH, *LANDMARKS, REACH)]
    marks = own_marks + [np.where(np.isfinite(mark), mark, peak) for mark in theta.landmarks()]
    ends = (-np.inf, theta.support[1]) if above else (theta.support[0], np.inf)
    # The integral may start far out, where theta's support does.
    marks += [np.clip(peak, *ends) + side * REACH * width for side in (-1, 1)]

    def log_density(i: Integers, ratio: Floats) -> Floats:
        return log_likelihood_ratio(table.take(i), ratio)

    def log_part(i: Integers, ratio: Floats) -> Floats:
        inside = np.clip(ratio, pick(ends[0], i), pick(ends[1], i))
        return log_density(i, inside) + _log_tail(theta.take(i), inside, above)

    part = log_integral(log_part, np.clip(marks, *ends))
    share: Floats = np.exp(part - log_integral(log_density, np.array(own_marks)))
    return share


def predictive_tail(table: Table, prior: Distribution, upward: bool) -> Floats:
    """The chance under a prior on theta of a table as far upward (or downward) as this one.

    Each rate has the beta distribution that gives its Clopper-Pearson bound (Fay, Proschan and Brittain
    2015). At theta = 0 this is Fisher's exact test. For rare events it is, under any prior, the predictive
    tail of the treated count given the total.
    """
    control, treated = table.groups
    ahead, behind = (treated, control) if upward else (control, treated)
    at_least = Beta(a=np.maximum(ahead.successes, 1), b=ahead.failures + 1)
    at_most = Beta(a=behind.successes + 1, b=behind.failures)
    first, second = (at_most, at_least) if upward else (at_least, at_most)
    return np.where(ahead.successes < 1, 1.0, ratio_tail(first, second, prior, upward))


def estimate_tails(
    n: float, n2: float, rate: float, rate2: float, null: float, margin: float
) -> tuple[float, float]:
    """The chances that `Table.estimate` is below null - margin, and above null + margin, at these rates.

    It sums over the count of the smaller group. If that has too many values, it samples the larger group's
    count at even steps, of at most a hundredth of its standard deviation.
    """
    if rate == rate2 and rate in (0, 1):  # such data put the common rate at an end, where no estimate varies
        return np.nan, np.nan
    _, small_step = _likely_counts(*min((n, rate), (n2, rate2)))
    if n <= n2 if small_step == 1 else n >= n2:
        return _tails_over_first(n, n2, rate, rate2, null, margin)
    above, below = _tails_over_first(n2, n, rate2, rate, -null, margin)
    return below, above


def _tails_over_first(
    n: float, n2: float, rate: float, rate2: float, null: float, margin: float
) -> tuple[float, float]:
    """`estimate_tails`, as a sum over the first group's count."""
    counts, step = _likely_counts(n, rate)
    masses = step * np.exp(Beta(a=counts + 1, b=n - counts + 1).log_density(rate)) / (n + 1)
    masses = masses if rate < 1 else floats(counts == n)

    # The second group's counts at which the estimate leaves the margin; an empty group has its own rule.
    reach, shared = min(margin, WIDEST_MARGIN) * (1 + TIE), 1 / (n + n2)
    least_ratio, greatest_ratio = np.exp(null - reach), np.exp(null + reach)
    rates, added = counts / n, (counts == 0) * shared
    first_above = np.maximum(np.floor(n2 * ((rates + added) * greatest_ratio - added)) + 1, 1)
    first_inside = np.maximum(np.ceil(n2 * ((rates + added) * least_ratio - added)), 1)
    empty, ratio_if_empty = np.exp(n2 * np.log1p(-rate2)), shared / (rates + shared)
    below = masses @ (_fewer_than(first_inside, n2, rate2) - empty * (ratio_if_empty >= least_ratio))
    above = masses @ (_at_least(first_above, n2, rate2) + empty * (ratio_if_empty > greatest_ratio))
    return max(float(below), 0.0), float(above)


def _likely_counts(n: float, rate: float) -> tuple[Floats, float]:
    """Evenly spaced counts that cover a binomial distribution, and their step."""
    reach = REACH * (np.sqrt(n * rate * (1 - rate)) + 5)
    first, last = max(np.floor(n * rate - reach), 0), min(np.ceil(n * rate + reach), n)
    step = np.ceil((last - first) / MAX_TERMS)
    return np.arange(first, last + 1, step), step


def _at_least(count: Floats, n: float, rate: float) -> Floats:
    """P(X >= count) for a binomial X."""
    return np.where(count > n, 0.0, special.betainc(count, np.maximum(n - count + 1, 1), rate))


def _fewer_than(count: Floats, n: float, rate: float) -> Floats:
    """P(X < count) for a binomial X."""
    return np.where(count > n, 1.0, special.betaincc(count, np.maximum(n - count + 1, 1), rate))
