"""One cell's studies, replicate by replicate."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simlab import sampling
from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.numerics.arrays import Floats, Integers, Mask, Whole
from simlab.protocols.world import World
from simlab.rules.classifier import Classifier
from simlab.verdicts import REJECT

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

# Long chunks spread Python's cost; with noise, each replicate holds many rows.
CHUNK, CHUNK_WITH_NOISE = 131072, 16384


class Endings(NamedTuple):
    """How one study ended in each replicate. `look` is one number if all have the same."""

    theta: Floats | None  # None if it was not asked for, and did not have to be drawn
    look: Whole
    x: Floats

    def take(self, places: Integers) -> Endings:
        theta = None if self.theta is None else self.theta[places]
        return Endings(theta, _take(self.look, places), self.x[..., places])


class Paths(NamedTuple):
    """Some studies at each of their looks, in the order of the replicates and then of the looks."""

    replicate: Integers
    look: Integers
    x: Floats


class Outcomes(NamedTuple):
    """A chunk of replicates. `truth` is 0 for H0 and 1 for H1, and one number if all have the same."""

    stream: Stream
    truth: Whole
    reported: Endings
    any_null_rejected: Mask | None = None  # among the studies that the reported one was chosen from
    second: Endings | None = None  # an identical second study

    def take(self, places: Integers) -> Outcomes:
        return Outcomes(
            self.stream.of(self.stream.ids[places]),
            _take(self.truth, places),
            self.reported.take(places),
            None if self.any_null_rejected is None else self.any_null_rejected[places],
            None if self.second is None else self.second.take(places),
        )


def _take(values: Whole, places: Integers) -> Whole:
    return values[places] if isinstance(values, np.ndarray) else values


def strata(
    key: bytes, start: int, stop: int, chunk: int, replaying: bool = False
) -> Iterator[tuple[int, Stream]]:
    """The truth and the stream of each chunk. Even replicates are drawn under H0, and odd ones under H1."""
    for truth in (0, 1):
        first, end = (start + 1 - truth) // 2, (stop + 1 - truth) // 2
        for at in range(first, end, chunk):
            replicates = range(at, min(at + chunk, end))
            yield truth, sampling.stream.Stream(key + b"/H%d" % truth, replicates, replaying)


class Simulator(ABC):
    """Draws the replicates of one cell, whose stream is named `key`."""

    def __init__(self, world: World, classifier: Classifier, key: bytes) -> None:
        self.world, self.classifier, self.key = world, classifier, key
        self.chunk = CHUNK_WITH_NOISE if world.noise else CHUNK

    @abstractmethod
    def run(self, stream: Stream, theta: Distribution, with_theta: bool) -> Endings:
        """One study in each replicate of the stream."""

    def outcomes(
        self, start: int, stop: int, with_theta: bool, replaying: bool = False
    ) -> Iterator[Outcomes]:
        """The replicates from `start` up to `stop`, in chunks."""
        for truth, stream in strata(self.key, start, stop, self.chunk, replaying):
            yield Outcomes(stream, truth, self.run(stream, self.world.theta(truth), with_theta))

    def paths(self, count: int) -> Paths | None:
        """The first `count` replicates, look by look until they stop; None if they are not drawn so."""
        return None

    def numbers(self, outcomes: Outcomes) -> Integers:
        """The replicates' numbers within their cell."""
        return 2 * outcomes.stream.ids + outcomes.truth

    def rejects(self, endings: Endings) -> Mask:
        """Whether the frequentist rejects. A study that failed does not."""
        _, look, x = endings
        if (failed := self.world.model.failed(x)) is not None:
            x = np.where(failed, 1.0, x)
        verdicts = self.classifier.verdicts("frequentist", look, x, self.classifier.score(look, x))
        return np.equal(verdicts, REJECT)


class SecondStudySimulator(Simulator):
    """Follows each reported study with an identical one at the same theta. If either fails, both do."""

    def __init__(self, first: Simulator) -> None:
        super().__init__(first.world, first.classifier, first.key)
        self.first = first

    def run(self, stream: Stream, theta: Distribution, with_theta: bool) -> Endings:
        return self.first.run(stream, theta, with_theta)

    def numbers(self, outcomes: Outcomes) -> Integers:
        return self.first.numbers(outcomes)

    def paths(self, count: int) -> Paths | None:
        return self.first.paths(count)

    def outcomes(
        self, start: int, stop: int, with_theta: bool, replaying: bool = False
    ) -> Iterator[Outcomes]:
        model = self.world.model
        # A model that draws whole batches must see all of a batch's thetas, wherever the run was split.
        unit = 2 * model.batch_length if model.batch_length > 1 else 1
        for first in self.first.outcomes(start // unit * unit, -(-stop // unit) * unit, True, replaying):
            assert first.reported.theta is not None
            second = self.run(first.stream.fork("replication"), Point(loc=first.reported.theta), False)
            if (failed := model.failed(second.x)) is not None:
                first.reported.x[..., failed] = np.nan
            both = first._replace(second=second)
            if unit > 1:
                numbers = self.numbers(both)
                both = both.take(np.flatnonzero((numbers >= start) & (numbers < stop)))
            if both.stream.size:
                yield both
