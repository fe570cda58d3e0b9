"""One study of a fixed size."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simlab.distributions.base import Distribution
from simlab.measures import tallies as column
from simlab.measures.base import Measure
from simlab.measures.tallies import Layout
from simlab.measures.verdict_rates import VERDICT_RATES
from simlab.numerics.arrays import Floats
from simlab.protocols.base import ExactQuestion, Protocol, interval_masses
from simlab.protocols.simulator import Endings, Simulator
from simlab.protocols.study_law import Intervals, StudyLaw
from simlab.protocols.world import World
from simlab.rules.analyst import Analyst
from simlab.rules.classifier import Classifier
from simlab.rules.partition import BIN_LEVELS, Partition
from simlab.verdicts import VERDICTS

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream


class FixedSizeSimulator(Simulator):
    def run(self, stream: Stream, theta: Distribution, with_theta: bool) -> Endings:
        x, drawn_theta = self.world.model.checked_draw(stream, theta, self.world.noise, with_theta)
        return Endings(drawn_theta, 0, x)


@dataclass(frozen=True, kw_only=True)
class FixedSize(Protocol):
    """Its edges are both rules' cut points, and then those of the p-value bins if they are wanted."""

    measures: tuple[Measure, ...] = VERDICT_RATES

    name = "n"
    counts_intervals = True

    def simulator(self, world: World, classifier: Classifier, key: bytes) -> Simulator:
        return FixedSizeSimulator(world, classifier, key)

    def gives_exactly(self, measure: Measure) -> bool:
        return super().gives_exactly(measure) or measure.exact_from is not None

    def exact_tallies(self, question: ExactQuestion) -> Floats:
        tallies, world = super().exact_tallies(question), question.world
        if further := [measure for measure in question.measures if measure.exact_from]:
            intervals = Intervals(world.model, question.cuts, further, len(tallies))
            for truth in (0, 1):
                law = StudyLaw.of(intervals, world.theta(truth))
                for measure in further:
                    columns = question.layout.columns(measure.accumulators)
                    tallies[:, truth, columns] = np.transpose(measure.exact_sums(law))
        return tallies

    def edge_sets(self, cuts: Partition, size: int) -> list[Floats]:
        return [_verdict_edges(cuts)] if cuts.p_bins is None else [_verdict_edges(cuts), cuts.p_bins]

    def tallies_from_masses(self, cuts: Partition, masses: list[Floats], layout: Layout) -> Floats:
        assert cuts.frequentist and cuts.bayesian
        by_verdict, *by_bin = masses
        tallies, cells = layout.empty(len(by_verdict)), np.arange(len(by_verdict))
        lower_ends = np.pad(_verdict_edges(cuts), ((0, 0), (1, 0)), constant_values=-np.inf).T
        pairs = len(VERDICTS) * cuts.frequentist.classify(lower_ends) + cuts.bayesian.classify(lower_ends)
        for interval, pair in enumerate(pairs):
            tallies[cells, :, pair] += by_verdict[:, :, interval]
        tallies[..., column.STUDIES] = by_verdict.sum(axis=2)
        if by_bin:  # the intervals run through the bins and back again
            bins = tallies[..., column.P_BINS]
            bins[:] = by_bin[0][..., : BIN_LEVELS.size + 1]
            bins[..., :-1] += by_bin[0][..., : BIN_LEVELS.size : -1]
        return tallies

    def exact_masses(self, world: World, analyst: Analyst, edge_sets: list[Floats]) -> list[Floats]:
        """A continuous p-value is uniform under a sharp null, which saves half the work on the bins."""
        is_uniform = not world.model.step and np.all(world.has_sharp_null) and np.all(analyst.validity == 1)
        if len(edge_sets) == 1 or not is_uniform:
            return super().exact_masses(world, analyst, edge_sets)
        under_effect = interval_masses(world.model, world.effect, edge_sets[1])
        uniform = np.broadcast_to(np.pad(np.diff(column.P_EDGES), (0, BIN_LEVELS.size)), under_effect.shape)
        return [
            *super().exact_masses(world, analyst, edge_sets[:1]),
            np.stack([uniform, under_effect], axis=1),
        ]


def _verdict_edges(cuts: Partition) -> Floats:
    assert cuts.frequentist and cuts.bayesian
    return np.sort(np.stack([*cuts.frequentist, *cuts.bayesian], axis=1), axis=1)
