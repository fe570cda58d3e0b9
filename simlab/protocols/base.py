"""What a protocol is: how a replicate's data are collected, and which study is reported."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from simlab.distributions.base import Distribution
from simlab.keys.reader import Reader
from simlab.measures.base import Measure
from simlab.measures.tallies import Layout, Sample
from simlab.models.base import Model
from simlab.numerics.arrays import Flags, Floats, Integers, Real, Whole
from simlab.numerics.batch import Batch, no_nan
from simlab.parts import Part, Show
from simlab.protocols.simulator import Simulator
from simlab.protocols.world import World
from simlab.rules.analyst import Analyst
from simlab.rules.choice import Rules
from simlab.rules.classifier import Classifier
from simlab.rules.partition import Partition
from simlab.verdicts import CutPoints, School


class ExactQuestion(NamedTuple):
    """Some cells whose exact values are wanted. `rules` and `cuts` run over the looks of each in turn."""

    world: World
    rules: Rules
    cuts: Partition
    layout: Layout
    measures: tuple[Measure, ...]
    looks: Integers  # how many each cell has
    with_bins: bool


@dataclass(frozen=True, kw_only=True)
class Protocol(Part, Batch, abstract=True):
    """The defaults are those of one study with one look. A protocol may wrap another, and so they compose.

    Attributes
    ----------
    name
        The key that chooses it.
    measures
        Those that its cells always have.
    counts_intervals
        Whether its tallies follow from how many statistics fall between some edges. It then defines
        `edge_sets` and `tallies_from_masses`, and has exact values wherever the model has an exact law.
    reaches_verdicts
        Whether its cells have verdicts and p-value bins.
    """

    measures: tuple[Measure, ...]

    name: ClassVar[str]
    counts_intervals: ClassVar[bool] = False
    reaches_verdicts: ClassVar[bool] = True
    required_attributes = ("name",)

    @classmethod
    def missing_members(cls) -> list[str]:
        promised = ("edge_sets", "tallies_from_masses") if cls.counts_intervals else ()
        return super().missing_members() + [
            name for name in promised if getattr(cls, name) is getattr(Protocol, name)
        ]

    @abstractmethod
    def simulator(self, world: World, classifier: Classifier, key: bytes) -> Simulator:
        """What draws one cell's replicates one by one. The classifier has a member for each look."""

    def describe(self, show: Show) -> list[str]:
        """Sentences on what it adds to one study of a fixed size."""
        return []

    # Looks

    @property
    def stop_on(self) -> School | None:
        """Whose verdict can end a study early."""
        return None

    def look_counts(self, n: Real) -> Whole:
        """How many looks a study of this full size has."""
        return 1

    def size_at(self, look: Whole, n: Real) -> Real:
        """The size at each look, counted from 0."""
        return n

    def check_rules(self, reader: Reader, rules: Rules) -> None:
        """Refuse what conflicts with the rules, once every protocol that changes them has been read."""

    def rules_at(self, look: Whole, rules: Rules) -> Rules:
        """The rules as they are applied at each look."""
        return rules

    def stopping_cuts(self, cuts: CutPoints) -> CutPoints:
        """The stopping rule's cuts, changed so that a study goes on just where they leave it undecided."""
        return cuts

    @property
    def plans_spending(self) -> bool:
        """Whether `alpha` is the whole study's, and is shared out among the looks."""
        return False

    def spent_at(self, look: Whole, rules: Rules) -> Real:
        """The chance under H0 that a z test with these bounds has rejected by each look; NaN if unknown."""
        return np.nan

    @property
    def looks_grow_with_n(self) -> bool:
        """Whether a larger study has more looks, and so costs more to draw."""
        return False

    # Studies

    @property
    def studies(self) -> int:
        """How many studies a replicate runs. With more than one, their truths are drawn, not stratified."""
        return 1

    def with_lambda(self, lambda_: Real) -> Self:
        """The same protocol in a world where H0 is true with another probability."""
        return self

    def summary_columns(self, analyst: Analyst, sample: Sample) -> dict[str, Real]:
        """What it adds to the summary, beside its measures."""
        return {}

    # Exact values

    def has_exact_values(self, world: World) -> Flags:
        """For each cell, whether the probabilities of its outcomes can be worked out."""
        return self.counts_intervals and world.has_exact_law

    def why_not_exact(self, world: World) -> str:
        """A clause on the cells that have no exact values."""
        if world.noise:
            return "there are none with `noise`"
        if not world.has_exact_law:
            return f"this design of `{world.model.name}` has none"
        return f"there are none for `{world.model.name}` with `{self.name}`"

    def gives_exactly(self, measure: Measure) -> bool:
        """Whether `exact_tallies` fills all the columns that a measure reads."""
        return not measure.judges_each_study

    def exact_tallies(self, question: ExactQuestion) -> Floats:
        """The probabilities [cell, truth, column] of the outcomes, laid out as the tallies are."""
        edge_sets = self.edge_sets(question.cuts, len(question.looks))
        masses = self.exact_masses(question.world, question.rules.analyst, edge_sets)
        return self.tallies_from_masses(question.cuts, masses, question.layout)

    # Counting between edges

    def edge_sets(self, cuts: Partition, size: int) -> list[Floats]:
        """Sets of rising edges [cell, edge] on the statistic."""
        raise NotImplementedError

    def tallies_from_masses(self, cuts: Partition, masses: list[Floats], layout: Layout) -> Floats:
        """The tallies, from the counts or probabilities [cell, truth, interval] between each set of edges."""
        raise NotImplementedError

    def exact_masses(self, world: World, analyst: Analyst, edge_sets: list[Floats]) -> list[Floats]:
        """The probabilities [cell, truth, interval] between each set of edges."""
        return [
            np.stack([interval_masses(world.model, world.theta(truth), edges) for truth in (0, 1)], axis=1)
            for edges in edge_sets
        ]


def interval_masses(model: Model, theta: Distribution, edges: Floats) -> Floats:
    """[cell, interval]: P(x in each interval), as a difference of whichever tails are the smaller."""
    below, above = model.tails(edges.T, theta)
    zeros, ones = np.zeros((1, len(edges))), np.ones((1, len(edges)))
    below, above = np.concatenate([zeros, below, ones]), np.concatenate([ones, above, zeros])
    masses = np.where(below[1:] <= 0.5, below[1:] - below[:-1], above[:-1] - above[1:])
    return no_nan(np.maximum(masses, 0).T, "an exact probability")
