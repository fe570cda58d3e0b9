"""What is counted. A batch's tallies are an array [cell, truth, column], and `Layout` names the columns.

They are doubles, which add whole numbers exactly up to 9e15.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from simlab.numerics.arrays import Flags, Floats, Mask, Real
from simlab.verdicts import VERDICTS

P_EDGES: Floats = np.array([0, *(float(f"1e{k}") for k in range(-10, -2)), 0.005, *(np.arange(1, 101) / 100)])
TRUTHS = ("H0", "H1")
ONLY_H0: Mask = np.array([True, False])  # masks over [truth]
EITHER_TRUTH: Mask = np.array([True, True])

# The columns that every design has.
VERDICT_PAIRS = slice(0, len(VERDICTS) ** 2)  # 3 x the frequentist's verdict + the Bayesian's
P_BINS = slice(VERDICT_PAIRS.stop, VERDICT_PAIRS.stop + P_EDGES.size - 1)
STUDIES = P_BINS.stop  # the replicates that gave a result
FAILURES = STUDIES + 1


@dataclass(frozen=True)
class Layout:
    """After the common columns come the measures' accumulators, and then the stops at each look."""

    accumulators: tuple[str, ...] = ()
    looks: int = 0

    def column(self, accumulator: str) -> int:
        return FAILURES + 1 + self.accumulators.index(accumulator)

    def columns(self, accumulators: tuple[str, ...]) -> list[int]:
        return [self.column(name) for name in accumulators]

    @property
    def stops(self) -> slice:
        """3 x the look + the verdict of the rule that stops the study."""
        first = FAILURES + 1 + len(self.accumulators)
        return slice(first, first + len(VERDICTS) * self.looks)

    def empty(self, cells: int) -> Floats:
        """The tallies of no replicates."""
        return np.zeros((cells, len(TRUTHS), self.stops.stop))


@dataclass(frozen=True)
class Sample:
    """A batch's tallies, or the exact probabilities in their place, with what weighs them."""

    tallies: Floats
    layout: Layout
    weights: Floats | None  # [cell, truth]: lambda and 1 - lambda; None if the truths were drawn
    error_cost: Real = 1.0
    look_sizes: Floats = field(default_factory=lambda: np.empty((0, 0)))  # [cell, look]
    sharp_null: Flags = False  # for each cell, whether theta is exactly theta0 under H0
    gains_have_variance: Flags = True  # for each cell, whether the upper tail of theta is light enough

    def total(self, accumulator: str) -> Floats:
        """[cell, truth]: the sum in one accumulator."""
        return self.tallies[..., self.layout.column(accumulator)]

    @cached_property
    def studies(self) -> Floats:
        """[cell, truth]: the replicates that gave a result."""
        return np.asfortranarray(self.tallies[..., STUDIES])

    @property
    def failures(self) -> Floats:
        """[cell, truth]: the replicates that gave none."""
        return self.tallies[..., FAILURES]

    @cached_property
    def drawn(self) -> Floats:
        """[cell, truth]: the replicates, failed ones included."""
        return np.asfortranarray(self.studies + self.failures)

    @cached_property
    def _pairs(self) -> Floats:
        """[truth, pair of verdicts, cell]. With the truths apart in memory, sums over them are quick."""
        return np.ascontiguousarray(self.tallies[..., VERDICT_PAIRS].transpose(1, 2, 0))

    @cached_property
    def _known_counts(self) -> dict[bytes, Floats]:
        return {}

    def count(self, outcomes: Mask) -> Floats:
        """[cell, truth]: the studies in a set of outcomes, which is a mask [truth, pair of verdicts]."""
        name = outcomes.tobytes()
        if name not in self._known_counts:
            self._known_counts[name] = np.einsum("tv,tvc->tc", outcomes.astype(float), self._pairs).T
        return self._known_counts[name]

    @cached_property
    def stops(self) -> Floats:
        """[cell, truth, look]: the studies that ended there."""
        by_verdict = self.tallies[..., self.layout.stops].reshape(
            len(self.tallies), len(TRUTHS), -1, len(VERDICTS)
        )
        stops: Floats = by_verdict.sum(axis=3)
        return stops

    @cached_property
    def can_have_effect(self) -> Mask:
        """[cell, truth]: whether theta can differ from theta0."""
        at_null: Mask = np.reshape(self.sharp_null, (-1, 1)) & ONLY_H0
        return ~at_null
