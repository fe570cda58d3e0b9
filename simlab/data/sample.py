"""A sample of observations, in which a value may stand for many."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simlab.numerics.arrays import Floats, Index, Mask


@dataclass(frozen=True)
class Sample:
    """One group's observations. `size`, `sum`, `mean` and `std` are NumPy's, with the frequencies counted.

    ``numpy.asarray(sample)`` gives every observation, each value repeated as often as it occurred.

    Attributes
    ----------
    values
        The values of the rows.
    frequencies
        How many observations each row stands for; None if one each.
    label
        The name of the group, column or file.
    unit
        The sign that the numbers carried, such as %.
    """

    values: Floats
    frequencies: Floats | None = None
    label: str = ""
    unit: str = ""

    @property
    def size(self) -> int:
        """The number of observations."""
        return self.values.size if self.frequencies is None else int(self.frequencies.sum())

    def sum(self) -> float:
        """The sum of the observations."""
        return float(self.values.sum() if self.frequencies is None else self.values @ self.frequencies)

    def mean(self) -> float:
        """Their mean."""
        return self.sum() / self.size

    def std(self, ddof: int = 0) -> float:
        """Their standard deviation.

        Parameters
        ----------
        ddof
            The sum of squares is divided by `size` less this.
        """
        squares = self.values - self.mean()
        squares *= squares
        return float(np.sqrt(replace(self, values=squares).sum() / (self.size - ddof)))

    def take(self, rows: Mask | Index) -> Self:
        """Some of the rows.

        Parameters
        ----------
        rows
            A mask, positions or a slice.
        """
        frequencies = None if self.frequencies is None else self.frequencies[rows]
        return replace(self, values=self.values[rows], frequencies=frequencies)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[np.generic]:
        repeats = 1 if self.frequencies is None else self.frequencies.astype(np.int64)
        return np.asarray(np.repeat(self.values, repeats), dtype)
