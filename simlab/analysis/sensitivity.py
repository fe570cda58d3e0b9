"""How the Bayesian verdict on given data depends on the width of the prior."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from simlab.distributions.base import LOG_NO_MASS, Distribution
from simlab.numerics.arrays import Codes, Floats, Integers, Mask, Real
from simlab.numerics.batch import masked
from simlab.numerics.roots import crossing
from simlab.parts import Capability
from simlab.rules.analyst import Analyst
from simlab.rules.base import Rule

STEPS = np.sinh(np.linspace(0, np.arcsinh(90), 60))  # in the log of the factor: fine near 1, and up to 1e39
NARROWEST = 0.01  # standard errors; a narrower prior cannot be told from H0
CURVE_POINTS = 80
CURVE_START = 0.3  # standard errors

Flips = Callable[[Integers, Floats], Mask]  # (which data sets, log of the factor) -> verdict changes


class BayesFactorCurve(NamedTuple):
    """The Bayes factor of one set of data across widths of the prior."""

    widths: Floats
    log_bf10: Floats
    width_name: str
    own: tuple[float, float]  # the analyst's width, and log BF10 there


def has_width(prior: Distribution) -> bool:
    """Whether the prior can be made wider and narrower."""
    return prior.has_spread and prior.can_be_rescaled


def width(prior: Distribution) -> Real:
    """The prior's width, in the sense of its `width_name`."""
    return prior.stated_width


def widened(analyst: Analyst, factor: Real) -> Analyst:
    """The same analyst with a prior about `factor` times as wide, around the same centre."""
    prior = analyst.whole_prior.widened(factor)
    if analyst.model.can(Capability.EXACT_LAW):
        prior = prior.kept_within(*analyst.model.support)
    return analyst.replace(whole_prior=prior, prior=prior.truncate(analyst.prior.low, analyst.prior.high))


def across_widths(analyst: Analyst, x: Floats) -> tuple[Floats, Floats]:
    """Widths from a small part of a standard error to well past the prior's own, and log BF10 at each.

    Parameters
    ----------
    analyst
        Holds the model and the prior.
    x
        The statistic of one data set.
    """
    least = float(np.min(CURVE_START * analyst.model.standard_error(x) / analyst.whole_prior.width))
    factors = np.geomspace(min(least, 0.1), max(30, 100 * least), CURVE_POINTS)
    has_mass = widened(analyst, factors).prior.log_kept > LOG_NO_MASS
    factors = factors[np.broadcast_to(has_mass, factors.shape)]
    others = widened(analyst, factors)
    widths, distinct = np.unique(width(others.whole_prior), return_index=True)
    return widths, others.log_bf10(x + np.zeros(factors.size))[distinct]


def flipping_width(rule: Rule, x: Floats) -> Floats:
    """The nearest width, as a ratio, at which the Bayesian verdict changes; NaN if there is none.

    Parameters
    ----------
    rule
        A Bayesian rule, with its analyst.
    x
        The statistics of the data sets.
    """
    analyst, size = rule.analyst, x.shape[-1]
    found, nearest = np.full(size, np.nan), np.full(size, np.inf)
    if not has_width(analyst.whole_prior):
        return found
    narrowest = np.log(NARROWEST * analyst.model.standard_error(x) / analyst.whole_prior.width)
    flips = partial(_flips, rule, x, rule.judge(x), np.broadcast_to(np.minimum(narrowest, 0), size))
    for direction in (1, -1):  # wider, then narrower
        members, distance = _first_flips(flips, size, direction)
        if members.size:
            closer = distance < nearest[members]
            widths = width(widened(analyst.take(members), np.exp(direction * distance)).whole_prior)
            nearest[members[closer]] = distance[closer]
            found[members[closer]] = masked(widths, closer)
    return found


def _flips(
    rule: Rule, x: Floats, verdicts: Codes, least_log_factor: Floats, members: Integers, log_factor: Floats
) -> Mask:
    """Whether each member's verdict changes when its prior is widened; false if that prior is unusable."""
    own = rule.take(members)
    factor = np.exp(np.maximum(log_factor, least_log_factor[members]))
    changed = own.replace(analyst=widened(own.analyst, factor))
    is_usable = (changed.analyst.prior.log_kept > LOG_NO_MASS) & changed.suits_prior()
    usable = np.flatnonzero(np.broadcast_to(is_usable, members.shape))
    differs = np.zeros(members.shape, bool)
    if usable.size:
        differs[usable] = changed.take(usable).judge(x[..., members[usable]]) != verdicts[members[usable]]
    return differs


def _first_flips(flips: Flips, size: int, direction: int) -> tuple[Integers, Floats]:
    """The members whose verdict changes in one direction, and the size of the log factor where it first does.

    A scan of STEPS brackets each change, and the root finder then locates it.
    """
    scan = flips(np.tile(np.arange(size), STEPS.size), np.repeat(direction * STEPS, size)).reshape(-1, size)
    members = np.flatnonzero(scan.any(axis=0))
    if not members.size:
        return members, np.empty(0)
    first = scan.argmax(axis=0)[members]
    low, high = STEPS[first - 1], STEPS[first]

    def excess(index: Integers, distance: Floats) -> Floats:
        return np.where(flips(members[index], direction * distance), 0.5, -0.5)

    return members, crossing(excess, high, high - low, low, high, 0.0, precision=1e-10)
