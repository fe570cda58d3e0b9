"""Everything that a batch of cells specifies: the world, the rules, the protocol and the effort."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from simlab.measures.base import Measure, measure_name
from simlab.numerics.arrays import Flags, Floats, Real, Whole
from simlab.numerics.batch import Batch
from simlab.protocols.base import Protocol
from simlab.protocols.world import World
from simlab.rules.analyst import Analyst
from simlab.rules.choice import Rules

MAX_DEFAULT_EXACT_LOOKS = 200  # with more, exact values can cost more than the simulation
JUDGING_NANOSECONDS = 8  # for a study that is judged by itself


@dataclass(frozen=True, kw_only=True)
class Precision(Batch):
    """Draw until the standard errors are under `target`; or, of one measure, under that share of it."""

    target: Real
    relative_to: Measure | None = None


@dataclass(frozen=True, kw_only=True)
class Design(Batch):
    """All that `evaluate` needs to know of some cells, but for the names of their streams."""

    world: World
    rules: Rules
    protocol: Protocol
    measures: tuple[Measure, ...]
    lambda_: Real
    replicates: Real
    keep: Real = 0.0
    error_cost: Real = 1.0
    precision: Precision | None = None
    exact: bool | None = None  # whether exact values are wanted; None if that was left open

    @property
    def analyst(self) -> Analyst:
        return self.rules.analyst

    @property
    def exact_cells(self) -> Flags:
        """For each cell, whether exact values are wanted and can be worked out."""
        by_default = (self.look_counts() <= MAX_DEFAULT_EXACT_LOOKS) | (self.replicates == 0)
        is_wanted = by_default if self.exact is None else self.exact
        is_exact: Flags = np.logical_and(is_wanted, self.protocol.has_exact_values(self.world))
        return is_exact

    def is_exact(self, measure: Measure) -> bool:
        """Whether a measure has an exact value in every one of these cells."""
        return bool(np.all(self.exact_cells)) and self.protocol.gives_exactly(measure)

    @property
    def counts_intervals(self) -> bool:
        """Whether counts between cut points give every measure, so that no study is judged by itself."""
        return (
            self.protocol.counts_intervals
            and self.world.has_exact_law
            and not any(measure.judges_each_study for measure in self.measures)
        )

    @property
    def needs_second_study(self) -> bool:
        return any(measure.needs_second_study for measure in self.measures)

    def measure(self, name: str) -> Measure | None:
        """One of its measures, however its name is spelt; None if these cells lack it."""
        name = measure_name(name)
        return next((measure for measure in self.measures if measure_name(measure.name) == name), None)

    def needed_for(self, measure: Measure) -> str:
        """In words, what these cells would need to have a measure."""
        model = self.world.model
        unserved = [school for school in sorted(measure.schools) if not model.serves(school)]
        return model.evidence_needed_by(unserved[0]) if unserved else measure.requires

    def with_lambda(self, lambda_: Real) -> Self:
        """The same analyst, in a world where H0 is true with another probability."""
        return self.replace(lambda_=lambda_, protocol=self.protocol.with_lambda(lambda_))

    def look_counts(self) -> Whole:
        return self.protocol.look_counts(self.world.model.n)

    def nanoseconds(self) -> Real:
        """A rough cost of one replicate, which sizes blocks and moves the progress bar."""
        model, noise, looks = self.world.model, self.world.noise, self.look_counts()
        cost: Real = model.nanoseconds * np.minimum(looks, 3 * np.sqrt(looks))  # most studies stop early
        if noise:
            for size in model.sizes:
                cost = cost + noise.cost(size, np.asarray(looks, float))
        if self.counts_intervals:
            return cost
        return (cost + JUDGING_NANOSECONDS) * (self.protocol.studies + self.needs_second_study)

    def weights(self, size: int) -> Floats | None:
        """[cell, truth]: lambda and 1 - lambda; None if the truths are drawn."""
        lambda_ = np.broadcast_to(self.lambda_, size)
        return None if self.protocol.studies > 1 else np.array([lambda_, 1 - lambda_]).T
