"""The types of arrays. A batch of cells runs along the last axis unless a comment gives the axes."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.int8]  # verdicts, or the numbers of bins
Names = NDArray[np.bytes_]  # ids of cells or streams

Real = float | Floats  # one number for the whole batch, or one for each member
Whole = int | Integers  # likewise, whole numbers
Flags = bool | np.bool_ | Mask  # likewise, truth values
Index = int | slice | Integers  # some members of a batch


def floats(value: object) -> Floats:
    """A number or an array as an array of doubles. It also gives a type to what SciPy returns."""
    return np.asarray(value, np.float64)
