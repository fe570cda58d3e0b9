"""Binomial counts with one chance, and a number of trials for each replicate: the steps of a multinomial."""

from simlab.sampling.arrays import Floats, Integers
from simlab.sampling.elementary import Word, exp, log1p, unit, word
from simlab.sampling.jit import inline
from simlab.sampling.rejection import (
    LEAST_EXPONENT,
    LEAST_MASS,
    SMALL_MEAN,
    Scratch,
    binomial_full,
    binomial_quick,
    settle,
)


@inline
def _quick(seed: Word, i: int, chance: float, trials: float) -> float:
    return binomial_quick(seed, i, trials, chance)


@inline
def _full(seed: Word, i: int, chance: float, trials: float) -> float:
    return binomial_full(seed, i, trials, chance)


@inline
def _invert_small(
    seed: Word, ids: Integers, trials: Floats, chance: float, out: Floats, scratch: Scratch
) -> None:
    """Count up through the cdf, for the replicates whose mean is small."""
    _, _, left, mass = scratch
    odds, log_failure = chance / (1 - chance), log1p(-chance)
    for j in range(out.size):
        mass[j] = exp(max(trials[j] * log_failure, LEAST_EXPONENT))
        left[j] = unit(word(seed, ids[j])) if trials[j] * chance < SMALL_MEAN else 0.0
    k, moving = 0, 1
    while moving:
        factor, moving = odds / (k + 1), 0
        for j in range(out.size):
            left[j] -= mass[j]
            mass[j] *= (trials[j] - k) * factor
            step = (left[j] > 0) & (mass[j] > LEAST_MASS)
            out[j] += step
            moving += step
        k += 1


@inline
def fill_share(
    seed: Word, ids: Integers, trials: Floats, part: int, whole: int, out: Floats, scratch: Scratch
) -> None:
    """Fill `out[j]` with Binomial(trials[j], part / whole). Above a chance of 1/2, the failures are drawn."""
    chance = min(part, whole - part) / whole
    small = 0
    for j in range(out.size):
        small += trials[j] * chance < SMALL_MEAN
        out[j] = 0
    if small < out.size:
        settle(_quick, _full, seed, ids, chance, trials, out, scratch)
    if small and chance > 0:
        _invert_small(word(seed, -1), ids, trials, chance, out, scratch)
    if 2 * part > whole:
        for j in range(out.size):
            out[j] = trials[j] - out[j]
