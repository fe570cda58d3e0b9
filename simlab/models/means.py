"""What the z and t models share: the mean of one sample, or the difference of two."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise, normal_squares
from simlab.models.scalar import ScalarModel
from simlab.numerics.arrays import Real
from simlab.parts import Capability

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

SUMMARIES, NOISE_MEMORY = slice(1, 4), slice(4, 7)  # rows of the state


@dataclass(frozen=True, kw_only=True)
class MeanModel(ScalarModel, abstract=True):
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

    def estimate(self, x: Real) -> Real:
        return self.null + x / self.precision

    def start(self, stream: Stream, theta: Distribution, noise: Noise | None) -> Real:
        state = np.zeros((NOISE_MEMORY.stop if noise else NOISE_MEMORY.start, stream.size))
        state[0] = theta.draw(stream)
        if noise:
            noise.start(stream.fork("noise"), state[NOISE_MEMORY])
        return state

    def advance(self, stream: Stream, state: Real, steps: Real, noise: Noise | None) -> Real:
        z, within = np.empty((0, 0, 0)), np.empty((0, 0))
        if noise:
            z, within = noise.batches(stream, steps, state[NOISE_MEMORY])
        elif self.studentised and np.any(steps > 1):
            within = normal_squares(stream, steps)
        x, sizes = np.empty((steps.shape[1], stream.size)), np.array(self.sizes, float).reshape(steps.shape)
        shift = state[0] if self.studentised else (state[0] - self.null) / self.error_sd
        stream.walk_means(
            stream.next_seed(),
            stream.ids,
            z,
            within,
            sizes,
            steps,
            shift,
            state[SUMMARIES],
            self.studentised,
            x,
        )
        return x
