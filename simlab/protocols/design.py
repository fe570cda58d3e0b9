"""Everything that a batch of cells specifies: the world, the analyst and the run."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simlab.decisions.analyst import Analyst
from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.measures.definitions import (
    FAMILYWISE,
    MEAN_N,
    SAMPLED_POSTERIOR,
    VERDICT_MEASURES,
    verdicts_needed,
)
from simlab.models.base import Model
from simlab.numerics.batch import Batch, Real
from simlab.protocols.looks import Looks


@dataclass(frozen=True, kw_only=True)
class World(Batch):
    """What the sampler reads, and so what names a stream."""

    model: Model
    null: Distribution  # of theta when H0 is true
    effect: Distribution  # of theta when it is false
    noise: Noise | None = None
    looks: Looks | None = None
    best_of: int = 1
    drawn_lambda: Real = 0.0  # lambda, if truths are drawn rather than stratified
    seed: Real = 0.0


@dataclass(frozen=True, kw_only=True)
class Observed(Batch):
    x: Real
    p_value: Real
    window: Real  # rising edges [edge, cell]; every second interval is kept


@dataclass(frozen=True, kw_only=True)
class Precision(Batch):
    target: Real
    relative_to: str | None = None


@dataclass(frozen=True, kw_only=True)
class Design(Batch):
    world: World
    analyst: Analyst
    lambda_: Real
    replicates: Real
    keep: Real
    error_cost: Real = 1.0
    observed: Observed | None = None
    precision: Precision | None = None
    optional_measures: tuple[str, ...] = ()
    selects: bool = False  # `best_of` was given, if only as 1

    @property
    def is_plain(self) -> bool:
        """One study of fixed size, as the model assumes it: its exact probabilities are known."""
        world = self.world
        return world.model.one_dimensional and not (world.noise or world.looks or world.best_of > 1)

    @property
    def is_fast(self) -> bool:
        """Counts between cut points give every measure."""
        return self.is_plain and not self.optional_measures

    @property
    def measures(self) -> tuple[str, ...]:
        if self.observed:
            return (SAMPLED_POSTERIOR,)
        sequential, selective = MEAN_N if self.world.looks else (), (FAMILYWISE,) if self.selects else ()
        names = (*VERDICT_MEASURES, *sequential, *selective, *self.optional_measures)
        if self.analyst.bayesian == "none":
            return tuple(name for name in names if "bayesian" not in verdicts_needed(name))
        return names

    def measure_needs(self, name: str) -> str:
        """What these cells lack, in words, for a measure that is not among theirs."""
        if self.observed:
            return "a run without `observed`"
        needs = dict.fromkeys(MEAN_N, "`looks`") | {FAMILYWISE: "`best_of`", SAMPLED_POSTERIOR: "`observed`"}
        return needs.get(name, "a `prior`, and a `bayesian` rule other than `none`")

    def look_counts(self) -> Real:
        return self.world.looks.counts(self.world.model.n) if self.world.looks else 1

    def nanoseconds(self) -> Real:
        """A rough cost of one replicate, which sizes blocks and moves the progress bar."""
        world = self.world
        looks = self.look_counts()
        cost = world.model.nanoseconds * np.minimum(looks, 3 * np.sqrt(looks))  # most studies stop early
        if world.noise:
            cost = cost + (1 if world.noise.family == "ar1" else 3) * sum(world.model.sizes)
        if not self.is_fast:
            cost = (cost + 8) * (world.best_of + ("replication_rate" in self.optional_measures))
        return cost

    def weights(self, size: int) -> Real:
        """[cell, truth], or None if the truths are drawn."""
        lambda_ = np.broadcast_to(self.lambda_, size)
        return None if self.world.best_of > 1 else np.array([lambda_, 1 - lambda_]).T
