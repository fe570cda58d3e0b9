"""Exact binomial variates at a chance that all replicates share, by inverting a table of the cdf."""

import math

import numpy as np
from numpy.typing import NDArray

from simlab.sampling.arrays import Floats
from simlab.sampling.jit import inline, kernel

MAX_VARIANCE = 2.0**20  # the table then has about 18,500 counts; a larger one would leave the cache
# By Bernstein's inequality, less than 3e-18 lies beyond so many sds and counts on either side of the mean.
# The uniform numbers are 2e-16 apart.
REACH_IN_SDS, REACH_IN_COUNTS = 9, 30
SLOTS_PER_COUNT = 2  # so that few slots of the guide hold more than one step of the cdf


@inline
def _binomial_cdf(n: float, p: float) -> tuple[float, Floats]:
    """The lowest count within reach, and the cdf from there up, which ends in exactly 1.

    Each mass comes from its neighbour's, outwards from the mode, so that none overflows.
    """
    reach = REACH_IN_SDS * math.sqrt(n * p * (1 - p)) + REACH_IN_COUNTS
    lowest, highest = max(np.floor(n * p - reach), 0.0), min(np.ceil(n * p + reach), n)
    mode = int(min(np.floor((n + 1) * p), n) - lowest)
    odds = p / (1 - p)
    table = np.empty(int(highest - lowest) + 1)
    table[mode] = mass = 1.0
    for i in range(mode + 1, table.size):
        count = lowest + i
        mass *= (n - count + 1) * odds / count
        table[i] = mass
    mass = 1.0
    for i in range(mode - 1, -1, -1):
        count = lowest + i
        mass *= (count + 1) / ((n - count) * odds)
        table[i] = mass
    total = 0.0
    for i in range(table.size):
        total += table[i]
        table[i] = total
    for i in range(table.size):
        table[i] /= total
    return lowest, table


@inline
def _guide(cdf: Floats, slots: int) -> NDArray[np.uint16]:
    """For each of the equal slots from 0 to 1, how many values of the cdf lie in the slots below it."""
    guide = np.zeros(slots + 2, np.uint16)
    for i in range(cdf.size):
        guide[np.uint32(cdf[i] * slots) + 1] = i + 1
    below = guide[0]
    for slot in range(guide.size):
        below = max(below, guide[slot])
        guide[slot] = below
    return guide


@kernel
def binomial_from_uniforms(n: float, p: float, u: Floats) -> None:
    """Turn uniform numbers into Binomial(n, p) counts, in place, with a guide table (Chen and Asau 1974).

    The variance must be at most `MAX_VARIANCE`.
    """
    lowest, cdf = _binomial_cdf(n, p)
    slots = SLOTS_PER_COUNT * cdf.size
    guide = _guide(cdf, slots)
    for j in range(u.size):
        place = np.uint64(guide[np.uint32(u[j] * slots)])
        place += np.uint64(u[j] > cdf[place])  # the first step has no branch to mispredict
        while u[j] > cdf[place]:
            place += np.uint64(1)
        u[j] = lowest + np.int32(place)
