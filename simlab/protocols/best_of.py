"""Selection: several studies are run, and the most significant is reported."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from simlab import sampling
from simlab.distributions.base import Distribution
from simlab.keys.declaration import Choices, Key, whole
from simlab.keys.reader import Reader
from simlab.measures.base import Measure
from simlab.measures.protocol_measures import FAMILYWISE_ERROR, FAMILYWISE_ERROR_OF_ONE
from simlab.measures.tallies import STUDIES as STUDIES_COLUMN
from simlab.numerics.arrays import Flags, Floats, Integers, Real, Whole, floats
from simlab.parts import Show
from simlab.protocols.base import ExactQuestion, Protocol, interval_masses
from simlab.protocols.order_statistic import Component, MostExtreme
from simlab.protocols.simulator import Endings, Outcomes, Simulator
from simlab.protocols.study_law import SIGNS, Intervals, SignLaw, parts_by_sign
from simlab.protocols.world import World
from simlab.rules.analyst import CORRECTIONS, LAMBDA, Analyst
from simlab.rules.choice import Rules
from simlab.rules.classifier import Classifier
from simlab.verdicts import CutPoints, School

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

STUDIES = Key(
    "best_of",
    whole(1, 1e4),
    1.0,
    "run so many studies, each null with probability `lambda`, and report the most significant",
    role="world",
    splits_batches=True,
)
CORRECTION = Key(
    "correction", Choices(CORRECTIONS), CORRECTIONS[0], "corrects the frequentist's p-values for that"
)


@dataclass(frozen=True, kw_only=True)
class BestOf(Protocol):
    """Each study follows the `inner` protocol, and has its own truth."""

    inner: Protocol
    count: int
    correction: str
    lambda_: Real

    name = STUDIES.name
    keys = (STUDIES, CORRECTION)

    @classmethod
    def read(cls, reader: Reader, inner: Protocol, rules: Rules, lambda_: Real) -> Protocol:
        count, correction = int(reader.number(STUDIES)), reader.word(CORRECTION)
        if not (model := rules.analyst.model).serves("frequentist"):
            reader.ignore(CORRECTION, model.evidence_needed_by("frequentist"))
        if count == 1:
            return inner.replace(measures=(*inner.measures, FAMILYWISE_ERROR_OF_ONE))
        reader.add_to_world(LAMBDA.name)
        measures = (*inner.measures, FAMILYWISE_ERROR)
        return cls(measures=measures, inner=inner, count=count, correction=correction, lambda_=lambda_)

    def describe(self, show: Show) -> list[str]:
        own = (
            f"The most significant of {self.count:,} studies is reported, with correction {self.correction}."
        )
        return [*self.inner.describe(show), own]

    @property
    def stop_on(self) -> School | None:
        return self.inner.stop_on

    def look_counts(self, n: Real) -> Whole:
        return self.inner.look_counts(n)

    def size_at(self, look: Whole, n: Real) -> Real:
        return self.inner.size_at(look, n)

    def stopping_cuts(self, cuts: CutPoints) -> CutPoints:
        return self.inner.stopping_cuts(cuts)

    @property
    def looks_grow_with_n(self) -> bool:
        return self.inner.looks_grow_with_n

    def check_rules(self, reader: Reader, rules: Rules) -> None:
        self.inner.check_rules(reader, self._corrected(rules))

    def rules_at(self, look: Whole, rules: Rules) -> Rules:
        return self.inner.rules_at(look, self._corrected(rules))

    def _corrected(self, rules: Rules) -> Rules:
        return rules.with_analyst(rules.analyst.replace(correction=self.correction, tests=self.count))

    @property
    def studies(self) -> int:
        return self.count

    def with_lambda(self, lambda_: Real) -> Self:
        return self.replace(lambda_=lambda_)

    def simulator(self, world: World, classifier: Classifier, key: bytes) -> Simulator:
        return BestOfSimulator(self.inner.simulator(world, classifier, key), self)

    # Exact values

    def has_exact_values(self, world: World) -> Flags:
        """Only studies of one size are ranked by their statistic alone."""
        return self.inner.counts_intervals and world.has_exact_law

    def why_not_exact(self, world: World) -> str:
        if world.has_exact_law:
            return f"there are none for `{self.name}` with `{self.inner.name}`"
        return super().why_not_exact(world)

    def gives_exactly(self, measure: Measure) -> bool:
        is_own = measure.name == FAMILYWISE_ERROR.name
        return super().gives_exactly(measure) or is_own or measure.exact_from == "signs"

    def exact_tallies(self, question: ExactQuestion) -> Floats:
        """Each truth's tallies add up to the probability that the reported study has that truth."""
        world, cuts, layout = question.world, question.cuts, question.layout
        winner = self._winner(question, self._truths(world))
        for_verdicts, *for_bins = self.inner.edge_sets(cuts, len(question.looks))
        masses = [
            winner.masses(for_verdicts.T),
            *(winner.masses(bins.T, each_relative=False) for bins in for_bins),
        ]
        tallies = self.inner.tallies_from_masses(cuts, [own.transpose(2, 0, 1) for own in masses], layout)

        if any(measure.name == FAMILYWISE_ERROR.name for measure in question.measures):
            # Only the sums over the two truths are read, so the errors are shared in proportion.
            events, given = layout.columns(FAMILYWISE_ERROR.accumulators)
            tallies[..., given] = tallies[..., STUDIES_COLUMN]
            tallies[..., events] = tallies[..., given] * self._familywise_error(question)[:, None]

        if further := [measure for measure in question.measures if measure.exact_from == "signs"]:
            for truth, law in enumerate(self._sign_laws(question, further)):
                for measure in further:
                    tallies[:, truth, layout.columns(measure.accumulators)] = np.transpose(
                        measure.chances(law)
                    )
        return tallies

    def _truths(self, world: World) -> list[Component]:
        return [Component(self.lambda_, world.null), Component(1 - self.lambda_, world.effect)]

    def _winner(self, question: ExactQuestion, parts: list[Component]) -> MostExtreme:
        model = question.world.model
        return MostExtreme(model, model.extreme_side(question.rules.analyst.alternative), parts, self.count)

    def _familywise_error(self, question: ExactQuestion) -> Floats:
        """1 - (1 - lambda P(reject given H0))^m."""
        world, cuts = question.world, question.cuts.frequentist
        assert cuts
        edges = np.transpose([np.minimum(cuts.reject_below, cuts.reject_from), cuts.reject_from])
        below, _, above = interval_masses(world.model, world.null, edges).T
        return floats(-np.expm1(self.count * np.log1p(-self.lambda_ * np.minimum(below + above, 1))))

    def _sign_laws(self, question: ExactQuestion, measures: list[Measure]) -> list[SignLaw]:
        """For each truth, the law of the reported study and of the sign of its effect."""
        model = question.world.model
        intervals = Intervals(model, question.cuts, measures, len(question.looks))
        parts = {
            (truth, sign): Component(whole.weight * part.weight, part.theta)
            for truth, whole in enumerate(self._truths(question.world))
            for sign, part in parts_by_sign(whole.theta, model.null).items()
        }
        masses = np.zeros((2, SIGNS.size, *intervals.lower_ends.shape))
        found = self._winner(question, list(parts.values())).masses(intervals.edges)
        for place, own in zip(parts, found, strict=True):
            masses[place] = own
        return [SignLaw(intervals, own) for own in masses]


class BestOfSimulator(Simulator):
    """Reports the smallest p-value, and the first of equals. One failed study fails the replicate."""

    def __init__(self, inner: Simulator, protocol: BestOf) -> None:
        super().__init__(inner.world, inner.classifier, inner.key)
        self.inner, self.protocol, self.chunk = inner, protocol, inner.chunk
        self.sizes_differ = protocol.stop_on is not None
        self.ranks_by_p = self.sizes_differ and self.world.model.serves("frequentist")

    def run(self, stream: Stream, theta: Distribution, with_theta: bool) -> Endings:
        return self.inner.run(stream, theta, with_theta)

    def numbers(self, outcomes: Outcomes) -> Integers:
        return outcomes.stream.ids

    def outcomes(
        self, start: int, stop: int, with_theta: bool, replaying: bool = False
    ) -> Iterator[Outcomes]:
        for at in range(start, stop, self.chunk):
            replicates = range(at, min(at + self.chunk, stop))
            yield self._best(sampling.stream.Stream(self.key, replicates, replaying), with_theta)

    def _best(self, stream: Stream, with_theta: bool) -> Outcomes:
        size, rows = stream.size, self.world.model.statistic_rows
        truths, thetas, looks = np.zeros(size, np.intp), np.zeros(size), np.zeros(size, np.intp)
        xs = np.empty(size if rows == 1 else (rows, size))
        best_p, best_extremeness = np.full(size, np.inf), np.full(size, -np.inf)
        any_null_rejected = np.zeros(size, bool)
        for truth, places, ended in self._studies(stream, with_theta):
            if truth == 0:
                any_null_rejected[places[self.rejects(ended)]] = True
            extremeness = self._extremeness(ended)
            is_better = extremeness > best_extremeness[places]
            if self.ranks_by_p:  # only p compares studies of different sizes, unless it rounds to a tie
                p = self.classifier.evaluate(Analyst.raw_p_value, ended.look, ended.x)
                is_better = (p < best_p[places]) | ((p == best_p[places]) & is_better)
                best_p[places[is_better]] = p[is_better]
            better = np.flatnonzero(is_better)
            winners, won = places[better], ended.take(better)
            best_extremeness[winners], truths[winners], xs[..., winners] = extremeness[better], truth, won.x
            if self.sizes_differ:
                looks[winners] = won.look
            if with_theta:
                thetas[winners] = won.theta
        return Outcomes(
            stream, truths, Endings(thetas, looks if self.sizes_differ else 0, xs), any_null_rejected
        )

    def _studies(self, stream: Stream, with_theta: bool) -> Iterator[tuple[int, Integers, Endings]]:
        """For each study and each truth: the replicates in which it has that truth, and its endings."""
        for number in range(self.protocol.count):
            is_null = stream.fork(number).uniform() < self.protocol.lambda_
            for truth, places in enumerate((np.flatnonzero(is_null), np.flatnonzero(~is_null))):
                if places.size:
                    own_stream = stream.fork(f"{number}/H{truth}", places)
                    yield truth, places, self.run(own_stream, self.world.theta(truth), with_theta)

    def _extremeness(self, ended: Endings) -> Floats:
        """A study that failed beats every other, so that its replicate fails."""
        analyst = self.classifier.analyst
        model, x = analyst.model.take(ended.look), ended.x
        if model.step and not self.sizes_differ and analyst.alternative == "two-sided" and np.ptp(x) < x.size:
            # There are fewer counts in the range than studies, so each count is worked out once.
            counts = np.arange(x.min(), x.max() + 1)
            extremeness = model.extremeness(counts, analyst.alternative)[(x - counts[0]).astype(np.intp)]
        else:
            extremeness = model.extremeness(x, analyst.alternative)
        failed = analyst.model.failed(ended.x)
        return extremeness if failed is None else np.where(failed, np.inf, extremeness)
