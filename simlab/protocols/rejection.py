"""Rejection sampling: draw from the analyst's beliefs, and keep the draws that match the observed data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simlab.keys.reader import Reader
from simlab.measures import tallies as column
from simlab.measures.protocol_measures import SAMPLED_POSTERIOR
from simlab.measures.tallies import Layout, Sample
from simlab.models.observation import WINDOW, Observation
from simlab.numerics.arrays import Floats, Real
from simlab.parts import Capability, Show
from simlab.protocols.base import Protocol
from simlab.protocols.fixed import FixedSizeSimulator
from simlab.protocols.simulator import Simulator
from simlab.protocols.world import World
from simlab.rules.analyst import Analyst
from simlab.rules.classifier import Classifier
from simlab.rules.partition import Partition

OBSERVED_COLUMNS = ("accepted", "p_value", "log_bf10", "posterior_null")


@dataclass(frozen=True, kw_only=True)
class RejectionSampling(Protocol):
    """The share of the kept draws that came from H0 estimates P(H0 given data)."""

    x: Real
    p_value: Floats
    window: Floats  # rising edges [edge, cell]; every second interval is kept

    name = "observed"
    keys = (WINDOW,)
    needs = frozenset({Capability.REJECTION_SAMPLING})
    counts_intervals = True
    reaches_verdicts = False

    @classmethod
    def read(cls, reader: Reader, analyst: Analyst) -> tuple[Analyst, RejectionSampling]:
        """The protocol, and the analyst with the model that is drawn from."""
        observation = read_observation(reader, analyst, cls.name)
        model, x, window = analyst.model.matching_draws(reader, observation)
        p_value = analyst.p_value(np.atleast_1d(observation.x))
        return analyst.replace(model=model), cls(
            measures=(SAMPLED_POSTERIOR,), x=x, p_value=p_value, window=window
        )

    def describe(self, show: Show) -> list[str]:
        return [
            f"Draws follow the analyst's own beliefs, and are kept within {show(WINDOW.name)} of the data "
            f"{show(self.name)}."
        ]

    def simulator(self, world: World, classifier: Classifier, key: bytes) -> Simulator:
        return FixedSizeSimulator(world, classifier, key)

    def edge_sets(self, cuts: Partition, size: int) -> list[Floats]:
        edges = len(self.window)
        return [np.ascontiguousarray(np.broadcast_to(self.window.reshape(edges, -1), (edges, size)).T)]

    def tallies_from_masses(self, cuts: Partition, masses: list[Floats], layout: Layout) -> Floats:
        (by_interval,) = masses
        tallies = layout.empty(len(by_interval))
        tallies[..., layout.column(*SAMPLED_POSTERIOR.accumulators)] = by_interval[..., 1::2].sum(axis=2)
        tallies[..., column.STUDIES] = by_interval.sum(axis=2)
        return tallies

    def summary_columns(self, analyst: Analyst, sample: Sample) -> dict[str, Real]:
        accepted = sample.total(*SAMPLED_POSTERIOR.accumulators).sum(axis=1)
        log_bf10 = analyst.log_bf10(np.broadcast_to(self.x, len(accepted)))
        values = accepted, self.p_value, log_bf10, analyst.posterior_null(log_bf10)
        return dict(zip(OBSERVED_COLUMNS, values, strict=True))


def read_observation(reader: Reader, analyst: Analyst, parent: str) -> Observation:
    """The data, from the keys nested in `parent`, or at the top if it is empty."""
    observation = analyst.model.observe(reader, parent, analyst.alternative)
    if observation.is_unsigned:
        message = (
            "a two-sided `p` does not say which way the data point, and this prior cares: give `statistic`"
        )
        reader.require(analyst.prior.is_symmetric_about(analyst.model.null), observation.key, message)
    return observation
