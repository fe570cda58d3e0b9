"""Looks at studies that are drawn whole, as those of a plugin are."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from simlab.distributions.base import Distribution
from simlab.numerics.arrays import Floats, Mask
from simlab.protocols.simulator import Endings, Simulator
from simlab.protocols.world import World
from simlab.rules.classifier import Classifier
from simlab.verdicts import School

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

MAX_ANALYSES = 2**20  # whose results are held at once


class WholeStudySimulator(Simulator):
    """The model judges ever more of each study's data, and is told after each look which studies stop."""

    def __init__(
        self, world: World, classifier: Classifier, key: bytes, school: School, stops_on: tuple[int, ...]
    ) -> None:
        super().__init__(world, classifier, key)
        self.school, self.stops_on = school, stops_on
        self.sizes = [int(size) for size in np.ravel(classifier.analyst.model.n)]
        batch = world.model.batch_length
        self.chunk = min(self.chunk, max(MAX_ANALYSES // len(self.sizes) // batch, 1) * batch)

    def run(self, stream: Stream, theta: Distribution, with_theta: bool) -> Endings:
        return Endings(*self.world.model.follow(stream, theta, self.sizes, self._stops))

    def _stops(self, look: int, x: Floats) -> Mask:
        verdicts = self.classifier.verdicts(self.school, look, x, self.classifier.score(look, x))
        return np.isin(
            verdicts, self.stops_on, kind="sort"
        )  # a few comparisons, where the default builds a table
