"""The half of a model that makes data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.numerics.arrays import Floats, Integers, Mask

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

THETA = 0  # the first row of every state

StopRule = Callable[[int, Floats], Mask]


class Draws(NamedTuple):
    """The statistic of each replicate, and its true theta if that was drawn."""

    x: Floats
    theta: Floats | None


class Exits(NamedTuple):
    """The row of a block of looks at which each study stops; the number of rows if it goes on.

    x[row, replicate] may have just one row, with the statistic at the stop, or else at the last look.
    """

    rows: Integers
    x: Floats


class Followed(NamedTuple):
    """The true theta of each replicate, the look at which it ended, and its statistic there."""

    theta: Floats
    look: Integers
    x: Floats


class Generator(ABC):
    """Draws the statistic x of one cell, one column for each replicate of a stream.

    Attributes
    ----------
    statistic_rows
        How many numbers x is. With one, x has no axis for them.
    state_rows
        How many numbers a running study carries from look to look. The first is `THETA`.
    nanoseconds
        Roughly what a replicate costs. It sizes the blocks of work, and changes no result.
    max_looks
        More are refused.
    runs_python
        Whether drawing calls a user's functions, whose cost is unknown.
    can_fail
        Whether a replicate may give no result. Its x is then NaN.
    draws_whole_studies
        Whether a study with looks is drawn whole and then judged in parts, by `follow`, and not by `advance`.
    draws_as_assumed
        Whether x has the law that the test assumes. If not, there are no exact values.
    """

    statistic_rows: ClassVar[int] = 1
    state_rows: ClassVar[int] = 1
    nanoseconds: ClassVar[float] = 1.5
    max_looks: ClassVar[int] = 100_000
    runs_python: ClassVar[bool] = False
    can_fail: ClassVar[bool] = False
    draws_whole_studies: ClassVar[bool] = False
    draws_as_assumed: ClassVar[bool] = True

    @property
    def needs_processes(self) -> bool:
        """Whether drawing holds Python's lock, so that threads would gain nothing."""
        return self.runs_python

    @abstractmethod
    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        """Studies of the full size. Their theta may be left out unless `with_theta`.

        Parameters
        ----------
        stream
            The random numbers of some replicates.
        theta
            The distribution of the true theta.
        noise
            How the errors depart from independent normal ones, or None.
        with_theta
            Whether each replicate's theta is wanted.
        """

    def drawn_as_normal(self, theta: Distribution) -> tuple[float, float] | None:
        """The mean and sd, if without noise `draw` takes x from one call of `stream.normal`; else None.

        Such an x is counted as it is drawn, and never stored.

        Parameters
        ----------
        theta
            The distribution of the true theta.
        """
        return None

    def start(self, stream: Stream, theta: Distribution, noise: Noise | None) -> Floats:
        """The state [row, replicate] of studies with no data yet.

        Parameters
        ----------
        stream
            The random numbers of some replicates.
        theta
            The distribution of the true theta.
        noise
            How the errors depart from independent normal ones, or None.
        """
        state = np.zeros((self.state_rows, stream.size))
        state[THETA] = theta.draw(stream)
        return state

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        """x[look, replicate] after `steps[group, look]` more observations. It updates the state in place.

        The model's `n` then holds the total at each of those looks. `Capability.LOOKS` requires this.

        Parameters
        ----------
        stream
            The random numbers of some replicates.
        state
            [row, replicate], from `start`.
        steps
            [group, look]: the observations added before each look.
        noise
            How the errors depart from independent normal ones, or None.
        """
        raise NotImplementedError

    def finds_exits(self, noise: Noise | None) -> bool:
        """Whether `advance_to_exits` can stand in for `advance`. It is only a matter of speed.

        Parameters
        ----------
        noise
            How the errors depart from independent normal ones, or None.
        """
        return False

    def advance_to_exits(self, stream: Stream, state: Floats, steps: Floats, bounds: Floats) -> Exits:
        """The same draws as `advance` without noise, with x kept only where each study stops.

        Parameters
        ----------
        stream, state, steps
            As in `advance`.
        bounds
            [look, cut]: the stopping rule's cut points. A study goes on while they leave it undecided.
        """
        raise NotImplementedError

    def follow(self, stream: Stream, theta: Distribution, sizes: Sequence[int], stops: StopRule) -> Followed:
        """Studies of the full size, each judged on its first observations until it stops or fails.

        Parameters
        ----------
        stream
            The random numbers of some replicates.
        theta
            The distribution of the true theta.
        sizes
            The size at each look.
        stops
            From an interim look and the x there of studies that have not failed, which of them stop.
        """
        raise NotImplementedError

    @property
    def batch_length(self) -> int:
        """How many neighbouring replicates are always drawn together."""
        return 1

    def failed(self, x: Floats) -> Mask | None:
        """Which replicates gave no result; None for a model that cannot fail."""
        return np.isnan(np.atleast_2d(x)[0]) if self.can_fail else None


def running_totals(increments: Floats, total: Floats) -> Floats:
    """Turn rows of increments into totals, in place.

    Parameters
    ----------
    increments
        [look, replicate].
    total
        Each replicate's total so far, such as a row of the state. It is updated.
    """
    previous = total
    for row in increments:
        row += previous
        previous = row
    total[:] = previous
    return increments
