"""Two proportions with one group's count held as observed: the model of the rejection sampler."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Beta
from simlab.distributions.noise import Noise
from simlab.models.base import Model
from simlab.models.generator import THETA
from simlab.models.two_proportions.ratio_test import MODEL_NAME, THETA_NAME, RatioTest
from simlab.models.two_proportions.table import CONTROL
from simlab.models.two_proportions.tails import ratio_tail
from simlab.numerics.arrays import Floats, Real
from simlab.numerics.roots import Axis
from simlab.parts import Capability

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream


@dataclass(frozen=True, kw_only=True)
class OneCount(Model):
    """x is the count of the group that is not held.

    Under the flat prior on the mean log rate, a group with k successes and f failures has a beta(k, f + 1)
    rate, whatever theta is. The other rate follows from theta, and its count is drawn. A rate above 1 gives
    one success more than there are trials, which matches no data. The control is held, unless it has no
    successes and so no proper beta.
    """

    n2: Real
    held: Real
    holds_control: Real  # 1 or 0

    name = MODEL_NAME
    theta_name = THETA_NAME
    size_name = "the size of the control group"
    capabilities = frozenset({Capability.EXACT_LAW, Capability.PRIOR})
    step = 1.0
    nanoseconds = 30.0

    @classmethod
    def given(cls, model: RatioTest, counts: Floats) -> tuple[Self, Floats]:
        """The model for the observed counts [group, cell], and the x that was observed."""
        holds_control = counts[CONTROL] > 0
        held, x = np.where(holds_control, counts, counts[::-1])
        return cls(
            n=model.n, n2=model.n2, null=model.null, held=held, holds_control=holds_control.astype(float)
        ), x

    @property
    def trials(self) -> Floats:
        """The size of the group that is drawn."""
        return np.asarray(np.where(self.holds_control, self.n2, self.n), float)

    @property
    def _held_rate(self) -> Beta:
        return Beta(a=self.held, b=self.n + self.n2 - self.trials - self.held + 1)

    @property
    def _both(self) -> RatioTest:
        return RatioTest(n=self.n, n2=self.n2, null=self.null)

    def _counts(self, x: Floats) -> Floats:
        """The successes of both groups, the control first."""
        counts = np.array(np.broadcast_arrays(self.held, np.minimum(x, self.trials)))
        return np.where(self.holds_control, counts, counts[::-1])

    @property
    def axis(self) -> Axis:
        return Axis(self.trials / 2, np.sqrt(self.trials), 0.0, self.trials + 1, self.step)

    def estimate(self, x: Floats) -> Floats:
        return self._both.estimate(self._counts(x))

    def standard_error(self, x: Floats) -> Floats:
        return self._both.standard_error(self._counts(x))

    def score(self, x: Floats) -> Floats:
        return self._both.score(self._counts(x))

    def statistic(self, x: Floats) -> Floats:
        return self.score(x)

    def log_marginal(
        self, x: Floats, prior: Distribution, low: Real = -np.inf, high: Real = np.inf
    ) -> Floats:
        return self._both.log_marginal(self._counts(x), prior, low, high)

    def tails(self, x: Floats, theta: Distribution) -> tuple[Floats, Floats]:
        """P(X < x) and P(X >= x) for x[edge, cell]. X >= x if the rate exceeds a beta(x, trials - x + 1)."""
        cells = np.broadcast_to(np.arange(x.shape[-1]), x.shape).ravel()
        counts = x.ravel()
        below, above = np.zeros(x.size), np.ones(x.size)
        for holds_control in (True, False):
            chosen = np.flatnonzero((counts > 0) & (self.take(cells).holds_control == holds_control))
            if chosen.size:
                model, own = self.take(cells[chosen]), theta.take(cells[chosen])
                bound = Beta(a=counts[chosen], b=model.trials - counts[chosen] + 1)
                rates = (model._held_rate, bound) if holds_control else (bound, model._held_rate)
                below[chosen] = ratio_tail(*rates, own, not holds_control)
                above[chosen] = ratio_tail(*rates, own, holds_control)
        return below.reshape(x.shape), above.reshape(x.shape)

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        log_ratio = state[THETA] if self.holds_control else -state[THETA]
        rate = self._held_rate.draw(stream.fork("rate")) * np.exp(log_ratio)
        return np.where(rate > 1, self.trials + 1, stream.binomial(self.trials, np.minimum(rate, 1)))
