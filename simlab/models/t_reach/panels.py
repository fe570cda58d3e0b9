"""A function on the whole line, as a table with a polynomial for each panel. It is 0 where none lies."""

import numpy as np
from numpy.polynomial import legendre

from simlab.numerics.arrays import Floats

ORDER = 16  # the nodes of a panel, and the terms of its polynomial
NODES, WEIGHTS = legendre.leggauss(ORDER)

# The columns. A panel covers [LOW, HIGH). Its polynomial is in (r - CENTRE) / RADIUS, lowest power first.
# A panel that reaches infinity has an infinite RADIUS, and is a constant.
LOW, HIGH, CENTRE, RADIUS, CONSTANT = range(5)
COLUMNS = CONSTANT + ORDER
MIRROR = np.r_[-1, -1, -1, 1, (-1.0) ** np.arange(ORDER)]  # the sign that each takes when r turns into -r

# These take the values at the nodes to the coefficients of a Legendre series, and that to a power series.
TO_LEGENDRE = np.ascontiguousarray(np.linalg.inv(legendre.legvander(NODES, ORDER - 1)))
TO_POWERS = np.zeros((ORDER, ORDER))
for _degree in range(ORDER):
    TO_POWERS[: _degree + 1, _degree] = legendre.leg2poly(np.eye(ORDER)[_degree])


def constant_panel(low: float, high: float, value: float) -> Floats:
    """A table with one panel, which reaches infinity."""
    table = np.zeros((1, COLUMNS))
    table[0, : CONSTANT + 1] = low, high, 0.0, np.inf, value
    return table


def restricted(table: Floats, intervals: Floats) -> Floats:
    """The same function on some disjoint, rising intervals [interval, end], and 0 elsewhere."""
    low, high = np.maximum(table[:, LOW], intervals[:, :1]), np.minimum(table[:, HIGH], intervals[:, 1:])
    overlaps = low < high  # [interval, panel]
    kept: Floats = table[overlaps.nonzero()[1]]
    kept[:, LOW], kept[:, HIGH] = low[overlaps], high[overlaps]
    return kept
