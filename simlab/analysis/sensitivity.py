"""How the Bayesian verdict on given data depends on the width of the prior."""

import numpy as np

from simlab.distributions.base import LOG_NO_MASS, Distribution
from simlab.distributions.families import Beta, Gamma, Uniform
from simlab.distributions.reading import SHAPE
from simlab.numerics.arrays import Real
from simlab.numerics.batch import masked
from simlab.numerics.roots import crossing
from simlab.parts import Capability
from simlab.rules.analyst import Analyst
from simlab.rules.base import Rule

STEPS = np.sinh(np.linspace(0, np.arcsinh(90), 60))  # in the log of the factor: fine near 1, and up to 1e39
NARROWEST = 0.01  # standard errors; a narrower prior cannot be told from H0


def has_width(prior: Distribution) -> bool:
    return prior.has_spread and prior.can_be_rescaled


def width(prior: Distribution) -> Real:
    """`scale`; for a beta or a gamma its sd, and for a uniform its half-width."""
    if isinstance(prior, Beta):
        total = prior.a + prior.b
        return prior.scale * np.sqrt(prior.a * prior.b / (total + 1)) / total
    if isinstance(prior, Gamma):
        return prior.scale * np.sqrt(prior.a)
    return prior.scale / 2 if isinstance(prior, Uniform) else prior.scale


def widened(analyst: Analyst, factor: Real) -> Analyst:
    """The same analyst with a prior about `factor` times as wide, around the same centre."""
    prior = analyst.whole_prior
    if isinstance(prior, Beta):
        shrink = np.minimum(factor**2, np.minimum(prior.a, prior.b) / SHAPE.low)
        prior = prior.replace(a=prior.a / shrink, b=prior.b / shrink)
    elif isinstance(prior, Gamma):
        shrink = np.minimum(factor**2, prior.a / SHAPE.low)
        prior = prior.replace(a=prior.a / shrink, scale=prior.scale * shrink)
    else:
        start = prior.loc + prior.scale * (1 - factor) / 2 if isinstance(prior, Uniform) else prior.loc
        prior = prior.replace(loc=start, scale=prior.scale * factor)
        if analyst.model.can(Capability.EXACT_LAW):
            prior = prior.truncate(*analyst.model.support)
    return analyst.replace(whole_prior=prior, prior=prior.truncate(analyst.prior.low, analyst.prior.high))


def across_widths(analyst: Analyst, x: Real) -> tuple[Real, Real]:
    """Widths from a small part of a standard error to well past the prior's own, and log BF10 at each."""
    least = np.min(0.3 * analyst.model.standard_error(x) / width(analyst.whole_prior))
    factors = np.geomspace(min(least, 0.1), max(30, 100 * least), 80)
    factors = factors[np.broadcast_to(widened(analyst, factors).prior.log_kept > LOG_NO_MASS, factors.shape)]
    others = widened(analyst, factors)
    widths, distinct = np.unique(width(others.whole_prior), return_index=True)
    return widths, others.log_bf10(x + np.zeros(factors.size))[distinct]


def flipping_width(rule: Rule, x: Real) -> Real:
    """The nearest `width` at which the Bayesian verdict changes; NaN if there is none."""
    analyst, size = rule.analyst, x.shape[-1]
    found, nearest = np.full(size, np.nan), np.full(size, np.inf)
    if not has_width(analyst.whole_prior):
        return found
    now = rule.judge(x)
    least = np.log(NARROWEST * analyst.model.standard_error(x) / width(analyst.whole_prior)) + np.zeros(size)

    def differs(i: Real, log_factor: Real) -> Real:
        own = rule.take(i)
        changed = own.replace(
            analyst=widened(own.analyst, np.exp(np.maximum(log_factor, np.minimum(least[i], 0))))
        )
        usable = np.broadcast_to(
            (changed.analyst.prior.log_kept > LOG_NO_MASS) & changed.suits_prior(), i.shape
        ).copy()
        if (chosen := np.flatnonzero(usable)).size:
            usable[chosen] = changed.take(chosen).judge(x[..., i[chosen]]) != now[i[chosen]]
        return usable

    for sign in (1, -1):
        flips = differs(np.tile(np.arange(size), STEPS.size), np.repeat(sign * STEPS, size)).reshape(-1, size)
        members = np.flatnonzero(flips.any(axis=0))
        if members.size:
            step = flips.argmax(axis=0)[members]
            low, high = STEPS[step - 1], STEPS[step]
            distance = crossing(
                lambda i, d, sign=sign, members=members: differs(members[i], sign * d) - 0.5,  # type: ignore[misc]
                high, high - low, low, high, 0.0, precision=1e-10,
            )  # fmt: skip
            closer = distance < nearest[members]
            widths = width(widened(analyst.take(members), np.exp(sign * distance)).whole_prior)
            nearest[members[closer]], found[members[closer]] = distance[closer], masked(widths, closer)
    return found
