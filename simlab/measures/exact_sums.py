"""Sums of real numbers that do not depend on the order in which they are added.

The blocks of a user's code follow the clock, so plain sums would differ in their last bits from run to run.
Each number is split into whole digits at fixed places, and whole numbers add up exactly
(Demmel and Nguyen 2013), here for up to 2^29 studies of one truth.
"""

import numpy as np

from simlab.numerics.arrays import Floats

DIGIT_BITS = 24


def places(bits: int) -> Floats:
    """The falling values of the places that hold sizes from 2^-bits up to 2^bits."""
    return np.ldexp(1.0, np.arange(bits - DIGIT_BITS, -bits - 1, -DIGIT_BITS))


def digits(values: Floats, units: Floats) -> list[Floats]:
    """For each place in `units`, each value's digit there, with the value's sign."""
    found, zeros = [], np.zeros(values.size)
    largest = np.abs(values).max()
    for unit in units.tolist():
        if largest < unit:
            found.append(zeros)
            continue
        found.append(np.trunc(values / unit))
        values = values - found[-1] * unit
        largest = np.abs(values).max()
    return found
