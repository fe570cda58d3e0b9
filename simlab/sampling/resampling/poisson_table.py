"""A Poisson distribution, laid out so that 16 random bits nearly always settle a count."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simlab.sampling.arrays import Floats

Shorts = NDArray[np.int16]

CELLS = 2**16
PER_PASS = 12  # edges that are compared in one pass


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
    """The table for a mean from 0.5 to 30,000. Cells are numbered as signed 16-bit integers."""
    counts = np.arange(1, mean + 10 * np.sqrt(mean) + 20)  # larger ones have a chance below 1e-20
    log_masses = np.concatenate([[0.0], np.cumsum(np.log(mean / counts))])
    masses = np.exp(log_masses - log_masses.max())
    shares = CELLS * masses / masses.sum()

    owners = np.flatnonzero(shares >= 1)
    last_cells = np.cumsum(np.floor(shares[owners])) - 1 - CELLS // 2
    padding = np.full(-(owners.size - 1) % PER_PASS, CELLS // 2 - 1)
    edges = np.concatenate([last_cells[:-1], padding]).astype(np.int16)
    remainder = np.cumsum(shares % 1)
    return PoissonTable(int(owners[0]), edges, int(last_cells[-1]), remainder / remainder[-1])
