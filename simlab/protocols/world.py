"""What makes the data."""

from dataclasses import dataclass

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.models.base import Model
from simlab.numerics.arrays import Flags
from simlab.numerics.batch import Batch
from simlab.parts import Capability


@dataclass(frozen=True, kw_only=True)
class World(Batch):
    """A model at its full size, the true theta under each hypothesis, and the true errors."""

    model: Model
    null: Distribution  # of theta when H0 is true
    effect: Distribution  # of theta when it is false
    noise: Noise | None = None

    def theta(self, truth: int) -> Distribution:
        """The distribution of theta under H0 (0) or H1 (1)."""
        return self.effect if truth else self.null

    @property
    def has_sharp_null(self) -> Flags:
        """Whether theta is exactly the null value under H0."""
        low, high = self.null.support
        return (low == high) & (low == self.model.null)

    @property
    def has_exact_law(self) -> bool:
        """Whether the law of one study's statistic is known: the data are as the model assumes them."""
        return self.model.can(Capability.EXACT_LAW) and self.model.draws_as_assumed and not self.noise

    @property
    def gains_have_variance(self) -> Flags:
        """Whether the upper tail of theta has a variance, under both hypotheses."""
        return np.minimum(self.null.tail_index(upper=True), self.effect.tail_index(upper=True)) > 2
