"""What the z and t models share: the mean of one sample, or the difference of two."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise, normal_squares
from simlab.models.generator import THETA, Exits
from simlab.models.scalar import ScalarModel
from simlab.numerics.arrays import Floats, Real
from simlab.parts import Capability

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

# The rows of the state after THETA
SUMMARIES = slice(1, 4)  # the mean error of each of two groups, and their pooled sum of squares
NOISE_MEMORY = slice(4, 7)  # what `Noise` carries from look to look; left out if there is none


@dataclass(frozen=True, kw_only=True)
class MeanModel(ScalarModel, abstract=True):
    """A test of normal means. x is the t statistic if it is `studentised`, and else the z statistic."""

    studentised: ClassVar[bool]
    capabilities = frozenset(Capability)
    is_symmetric = True

    @property
    def error_sd(self) -> Real:
        """The sd of one observation, in the units of theta."""
        return 1.0

    @property
    def precision(self) -> Real:
        """The noncentrality that one unit of theta brings."""
        return 1 / (self.error_sd * np.sqrt(sum(1 / size for size in self.sizes)))

    def estimate(self, x: Floats) -> Floats:
        return self.null + x / self.precision

    def start(self, stream: Stream, theta: Distribution, noise: Noise | None) -> Floats:
        rows = NOISE_MEMORY.stop if noise else SUMMARIES.stop
        state = np.zeros((rows, stream.size))
        state[THETA] = theta.draw(stream)
        if noise:
            noise.start(stream.fork("noise"), state[NOISE_MEMORY])
        return state

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        """Pool each batch's mean and sum of squares with those so far."""
        z: Floats = np.empty((0, 0, 0))  # the batches' standardised means; if empty, the kernel draws them
        if noise:
            z, within = noise.batches(stream, steps, state[NOISE_MEMORY])
        else:
            within = self._normal_squares(stream, steps)
        x = np.empty((steps.shape[1], stream.size))
        stream.walk_means(
            stream.next_seed(),
            stream.ids,
            z,
            within,
            np.array(self.sizes, float).reshape(steps.shape),
            steps,
            self._shift(state),
            state[SUMMARIES],
            self.studentised,
            x,
        )
        return x

    def finds_exits(self, noise: Noise | None) -> bool:
        """It does for normal errors, but not for a user's subclass, which may `advance` in its own way."""
        return self.is_built_in() and not noise

    def advance_to_exits(self, stream: Stream, state: Floats, steps: Floats, bounds: Floats) -> Exits:
        within = self._normal_squares(stream, steps)
        rows, x = np.empty(stream.size, np.intp), np.empty(stream.size)
        stream.walk_to_exits(
            stream.next_seed(),
            stream.ids,
            within,
            np.array(self.sizes, float).reshape(steps.shape),
            steps,
            self._shift(state),
            state[SUMMARIES],
            self.studentised,
            bounds,
            rows,
            x,
        )
        return Exits(rows, x[None])

    def _normal_squares(self, stream: Stream, steps: Floats) -> Floats:
        """The batches' own sums of squares, [look, replicate]; empty if they are all 0 or not needed."""
        return normal_squares(stream, steps) if self.studentised and steps.max() > 1 else np.empty((0, 0))

    def _shift(self, state: Floats) -> Floats:
        """The true difference of means in each replicate, in sds."""
        theta: Floats = state[THETA]
        return theta if self.studentised else (theta - self.null) / self.error_sd
