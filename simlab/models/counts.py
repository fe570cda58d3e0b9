"""What the binomial and Poisson models share: x is a count, and the test is exact."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.models.generator import Draws, running_totals
from simlab.models.scalar import ScalarModel
from simlab.numerics.arrays import Index, Real
from simlab.numerics.roots import Shape, crossing, cut_points, excess_over

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

SHAPES: dict[str, Shape] = {"two-sided": "valley", "greater": "rising", "less": "falling"}
EQUALLY_LIKELY = 1e-7  # the relative difference that R and SciPy allow


@dataclass(frozen=True, kw_only=True)
class CountModel(ScalarModel, abstract=True):
    step = 1.0
    state_rows = 2
    nanoseconds = 5.0

    def log_null_mass(self, x: Real) -> Real:
        raise NotImplementedError

    def estimate(self, x: Real) -> Real:
        return x / self.n

    def p_value(self, x: Real, alternative: str) -> Real:
        """Two-sided: the chance of all counts that are no more likely than x."""
        if alternative != "two-sided":
            return self.one_sided_p(x, self.null, alternative == "greater")
        x = x + np.zeros(self.batch_size())
        mean, limit = self.n * self.null, self.log_null_mass(x) + EQUALLY_LIKELY
        side = np.where(x < mean, 1.0, -1.0)  # the other tail is searched outwards from the mean
        nearest, farthest = np.ceil(side * mean), np.where(side > 0, self.axis.high, 0.0)
        opposite = side * crossing(
            lambda i, y: limit[i] - self.take(i).log_null_mass(side[i] * y),
            side * (2 * mean - x), 1.0, nearest, farthest, 1.0,
        )  # fmt: skip
        opposite = np.where(opposite == -side * np.inf, side * nearest, opposite)
        lower = self.one_sided_p(np.minimum(x, opposite), self.null, False)
        return np.minimum(lower + self.one_sided_p(np.maximum(x, opposite), self.null, True), 1)

    def p_cuts(self, level: Real, alternative: str) -> tuple[Real, Real]:
        level = level + np.zeros(self.batch_size())
        members = np.broadcast_to(np.arange(level.shape[-1]), level.shape).ravel()
        model, levels = self.take(members), level.ravel()

        def excess(i: Index, x: Real) -> Real:
            return excess_over(-np.log(model.take(i).p_value(x, alternative)), -np.log(levels[i]))

        reach = -special.ndtri(levels / 2 if alternative == "two-sided" else levels)
        low, high = cut_points(excess, SHAPES[alternative], model.axis, levels.size, reach, 1.0)
        return low.reshape(level.shape), high.reshape(level.shape)

    def extremeness(self, x: Real, alternative: str) -> Real:
        if alternative == "two-sided":
            return -np.round(self.log_null_mass(x), 9)  # so that rounding favours neither side
        return super().extremeness(x, alternative)

    def counts(self, stream: Stream, sizes: Real, theta: Real) -> Real:
        """One row for each size."""
        raise NotImplementedError

    def advance(self, stream: Stream, state: Real, steps: Real, noise: Noise | None) -> Real:
        return running_totals(self.counts(stream, steps[0], state[0]), state[1])

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        drawn = theta.draw(stream)
        return Draws(self.counts(stream.fork("data"), self.n, drawn)[0], drawn)
