"""How far the truth may lie from a rate that rests on few events.

The delta method sees only the outcomes that occurred. One unseen rejection in a stratum of weight
0.99999 can outweigh all the rest, so a standard error is also held against these confidence limits.
"""

from typing import NamedTuple

import numpy as np

from simlab.numerics.arrays import Floats

LIMIT_Z = 3.3  # each limit fails with probability 0.0005


class Total(NamedTuple):
    """A sum for each cell, with the distances down and up to its confidence limits."""

    value: Floats
    down: Floats
    up: Floats


def _poisson_limit(count: Floats, z: Floats) -> Floats:
    """The quantile of a gamma of shape `count` at the normal deviate z, by Wilson and Hilferty (1931)."""
    spread = 1 / (3 * np.sqrt(np.maximum(count, 1)))
    root: Floats = np.maximum(1 + spread * (z - spread), 0)
    return count * root * root * root


def weighted_total(counts: Floats, trials: Floats, units: Floats) -> Total:
    """The sum over strata of binomial `counts` [cell, truth] times their `units`.

    The rarer side of each count gets Byar's Poisson limits (Breslow and Day 1987, section 2.2),
    narrowed to the binomial variance. The strata's distances add in squares (Zou and Donner 2008).
    """
    rarer = np.minimum(counts, trials - counts)
    z = LIMIT_Z * np.sqrt(1 - rarer / trials)
    fewer = rarer - _poisson_limit(rarer, -z)
    more = np.minimum(_poisson_limit(rarer + 1, z), trials) - rarer
    is_rarer = rarer == counts
    down = units * np.where(is_rarer, fewer, more)
    up = units * np.where(is_rarer, more, fewer)
    return Total((units * counts).sum(axis=1), _root_sum_of_squares(down), _root_sum_of_squares(up))


def _root_sum_of_squares(distances: Floats) -> Floats:
    squares: Floats = (distances * distances).sum(axis=1)
    return np.sqrt(squares)


def distance_up(part: Total, rest: Total) -> Floats:
    """From the share part / (part + rest) to its upper confidence limit.

    With a and b the two totals, the limit of the odds is the larger root o of
    (o b - a)^2 = up(a)^2 + o^2 down(b)^2 (Donner and Zou 2012). It is infinite if b may be 0.
    """
    a, b = part.value, rest.value
    denominator = np.maximum(b * b - rest.down**2, 0)
    numerator = a * b + np.sqrt((a * rest.down) ** 2 + denominator * part.up**2)
    limit = np.where(denominator > 0, numerator / (numerator + denominator), 1.0)
    return limit - a / (a + b)
