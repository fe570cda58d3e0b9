"""What the binomial and Poisson models share: x is a count, and the test is exact."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.models.backward import Looks, Reach
from simlab.models.count_reach import CountReach
from simlab.models.generator import THETA, Draws, running_totals
from simlab.models.scalar import ScalarModel
from simlab.models.test import EVIDENCE_SHAPES
from simlab.numerics.arrays import Floats, Integers, Real, floats
from simlab.numerics.roots import crossing, cut_points, excess_over
from simlab.parts import Capability

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

EQUALLY_LIKELY = 1e-7  # the relative difference that R and SciPy allow
LOG_MASS_DIGITS = 9  # counts that are equally likely then tie, whatever the rounding
MAX_EXACT_SIZE = 200_000  # with looks: trials, or expected events
TOTAL = 1  # the row of the state that holds the count so far


@dataclass(frozen=True, kw_only=True)
class CountModel(ScalarModel, abstract=True):
    """A test of one count, whose mean is n times theta."""

    capabilities = ScalarModel.capabilities | {Capability.MARTINGALE}
    step = 1.0
    state_rows = 2
    nanoseconds = 5.0

    @abstractmethod
    def log_null_mass(self, x: Floats) -> Floats:
        """log P(X = x) under H0."""

    def estimate(self, x: Floats) -> Floats:
        return x / self.n

    def p_value(self, x: Floats, alternative: str) -> Floats:
        """Two-sided: the chance of all counts that are no more likely than x."""
        if alternative != "two-sided":
            return self.one_sided_p(x, self.null, alternative == "greater")
        x = x + np.zeros(self.batch_size())
        opposite = self._opposite_count(x)
        lower = self.one_sided_p(np.minimum(x, opposite), self.null, upward=False)
        upper = self.one_sided_p(np.maximum(x, opposite), self.null, upward=True)
        return np.minimum(lower + upper, 1)

    def _opposite_count(self, x: Floats) -> Floats:
        """The first count on the other side of the mean that is no more likely than x."""
        mean = self.n * self.null
        limit = self.log_null_mass(x) + EQUALLY_LIKELY
        # The search runs outwards from the mean. Times `side`, the counts rise in that direction.
        side = np.where(x < mean, 1.0, -1.0)
        nearest, farthest = np.ceil(side * mean), np.where(side > 0, self.axis.high, 0.0)

        def excess(i: Integers, signed_count: Floats) -> Floats:
            return limit[i] - self.take(i).log_null_mass(side[i] * signed_count)

        mirrored = side * (2 * mean - x)
        found = crossing(excess, start=mirrored, stride=1.0, low=nearest, high=farthest, step=1.0)
        return side * np.where(found == -np.inf, nearest, found)

    def p_cuts(self, level: Real, alternative: str) -> tuple[Floats, Floats]:
        """The counts at which p reaches the level, sought from the normal approximation."""
        level = level + np.zeros(self.batch_size())
        members = np.broadcast_to(np.arange(level.shape[-1]), level.shape).ravel()
        model, levels = self.take(members), level.ravel()

        def excess(i: Integers, x: Floats) -> Floats:
            return excess_over(-np.log(model.take(i).p_value(x, alternative)), -np.log(levels[i]))

        reach = -special.ndtri(levels / 2 if alternative == "two-sided" else levels)
        low, high = cut_points(excess, EVIDENCE_SHAPES[alternative], model.axis, levels.size, reach, 1.0)
        return low.reshape(level.shape), high.reshape(level.shape)

    def extremeness(self, x: Floats, alternative: str) -> Floats:
        if alternative == "two-sided":
            return -np.round(self.log_null_mass(x), LOG_MASS_DIGITS)
        return super().extremeness(x, alternative)

    # Exact values with looks

    @staticmethod
    @abstractmethod
    def largest_count(n: Real) -> Real:
        """The most that a count can be at a size."""

    @staticmethod
    @abstractmethod
    def variance(mean: Real, n: float) -> Real:
        """The variance of a count with this mean."""

    @staticmethod
    @abstractmethod
    def mass_ratio(x: Floats, n: float, theta: float) -> Floats:
        """P(X = x) / P(X = x - 1)."""

    def log_mass(self, x: Floats, theta: Distribution) -> Floats:
        """log P(X = x) when theta is drawn from a distribution. It is smooth between the counts.

        It is the mass at any null value times the Bayes factor against that; near the estimate, none cancels.
        """
        nearby = self.replace(null=np.clip(x, 0.5, self.largest_count(self.n) - 0.5) / self.n)
        return floats(nearby.log_null_mass(x) + nearby.log_marginal(x, theta))

    def reach(self, looks: Looks) -> Reach:
        return CountReach(self, looks)

    # Draws

    @abstractmethod
    def counts(self, stream: Stream, sizes: Real, theta: Floats) -> Floats:
        """Draw counts [size, replicate], each replicate at its own theta."""

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        (added,) = steps
        return running_totals(self.counts(stream, added, state[THETA]), state[TOTAL])

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        drawn = theta.draw(stream)
        return Draws(self.counts(stream.fork("data"), self.n, drawn)[0], drawn)
