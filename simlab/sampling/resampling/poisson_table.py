"""A Poisson distribution, laid out so that 16 random bits nearly always settle a count."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simlab.sampling.arrays import Floats

Shorts = NDArray[np.int16]

CELLS = 2**16
PER_PASS = 12  # edges that are compared in one pass
MAX_COUNT = 128  # at a mean of 24, a larger count has a chance below 1e-50


class PoissonTable(NamedTuple):
    """Each count owns as many of the 2^16 equal cells as fit in its probability. A few cells are left over.

    Attributes
    ----------
    least, edges
        A cell's count is `least` plus the number of edges that lie below it. They are padded to whole passes.
    last_owned
        The cells above this one are left over.
    remainder
        The cdf of the count in a cell that is left over. It makes up every probability exactly.
    """

    least: int
    edges: Shorts
    last_owned: int
    remainder: Floats


NO_SWEEP = PoissonTable(0, np.empty(0, np.int16), 0, np.empty(0))


def poisson_table(mean: float) -> PoissonTable:
    """The table for a mean of up to 24. Cells are numbered as signed 16-bit integers."""
    ratios = np.concatenate([[1.0], mean / np.arange(1, MAX_COUNT + 1)])
    shares = CELLS * np.exp(-mean) * np.cumprod(ratios)
    owners = np.flatnonzero(shares >= 1)
    owned = np.floor(shares[owners])
    last_cells = np.cumsum(owned) - 1 - CELLS // 2
    edges = np.pad(last_cells[:-1], (0, -(owned.size - 1) % PER_PASS), constant_values=CELLS // 2 - 1)
    remainder = np.cumsum(shares % 1)
    return PoissonTable(int(owners[0]), edges.astype(np.int16), int(last_cells[-1]), remainder / remainder[-1])
