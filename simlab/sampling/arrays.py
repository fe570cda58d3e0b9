"""The types of the kernels' arrays. This package imports nothing from `simlab.numerics`."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Unsigned = NDArray[np.uint32]  # as indices, these spare Numba its check for negative ones
Numbers = NDArray[np.integer]  # of intervals, rows or codes, in any width
Words = NDArray[np.uint64]
