"""What a model supplies so that designs with looks have exact values.

The statistic is sufficient, so given its value x at a look, the earlier path does not depend on theta.
The chance h(x) that a study has reached the look is therefore the same in every world:

    h = 1 at the first look,    h(x) = E[h'(X') 1{X' goes on} given x]

where X' and h' belong to the look before. The chance of arriving in an interval is the integral of h over
it, against the law that x has at a fixed size. A model gives its `Reach` from `Model.reach`; one with a
continuous statistic need only fill in `smooth.SmoothReach`.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from simlab.distributions.base import Distribution
from simlab.numerics.arrays import Floats, Integers, Mask


class Looks(NamedTuple):
    """The looks of some designs. Rows run over the looks of each design in turn.

    Attributes
    ----------
    first_rows
        The first row of each design, and then the number of rows.
    going_on
        [row, 2, 2]: the two intervals [low, high) of x in which a study goes on, the lower one first.
        An end may be infinite. An interval that is not needed is empty: its ends are equal.
    """

    first_rows: Integers
    going_on: Floats

    @property
    def counts(self) -> Integers:
        """How many looks each design has."""
        return np.diff(self.first_rows)


class Reach(ABC):
    """h at every row of some `Looks`. It is worked out once, and serves every distribution of theta."""

    @abstractmethod
    def masses(self, rows: Integers, edges: Floats, wanted: Mask, theta: Distribution) -> Floats:
        """[case, interval]: the chance of reaching a look, and of having x in each interval there.

        Parameters
        ----------
        rows
            The row of each case. Cells that share a design repeat its rows.
        edges
            [case, edge]: rising, from -inf to inf, with repeats. Interval i is [edges[i], edges[i + 1]).
        wanted
            [case, interval]: the intervals in which the study stops. The others' masses are not read.
        theta
            The distribution of the true theta, with a member for each case (or one for all).
        """

    def is_known(self, rows: Integers, theta: Distribution) -> Mask:
        """The cases for which the last call of `masses` was right. Any other's cell gets no exact values."""
        return np.ones(rows.size, bool)
