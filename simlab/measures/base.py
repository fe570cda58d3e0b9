"""What a measure is: a label, what it adds up over the studies, and how an estimate follows."""

from __future__ import annotations

import unicodedata
from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Literal, Protocol, cast

import numpy as np

from simlab.keys.settings import normal_word
from simlab.measures.estimator import Rate, Sums, delta_error, rate_error, ratio
from simlab.measures.tallies import EITHER_TRUTH, Sample
from simlab.numerics.arrays import Flags, Floats, Mask, Real
from simlab.parts import Part
from simlab.verdicts import School


def measure_name(typed: object) -> str:
    """A measure's name, however it was spelt."""
    return normal_word(unicodedata.normalize("NFKC", str(typed))).replace("-", "_")


class Studies(Protocol):
    """A chunk of finished studies. Each array has one entry for each, and is worked out when first used."""

    @property
    def effect(self) -> Floats:
        """The true theta - theta0."""

    @property
    def estimate(self) -> Floats:
        """The estimate of theta - theta0."""

    @property
    def sign(self) -> Floats:
        """That of `estimate`; 1 where theta has no sign."""

    @property
    def n(self) -> Real:
        """The size at which the study ended."""

    @property
    def p_value(self) -> Floats:
        """The p-value there."""

    @property
    def log_bf10(self) -> Floats:
        """The log Bayes factor there."""

    def output(self, name: str) -> Floats:
        """One of the model's `further_outputs` there."""

    def rejected(self, school: School = "frequentist") -> Mask:
        """Whether a school rejects."""

    def rejected_upward(self, school: School = "frequentist") -> Mask:
        """Whether it rejects by crossing its upper cut, whatever the sign of the estimate."""

    @property
    def any_null_rejected(self) -> Mask:
        """Where the best of several is reported: whether the frequentist rejects any true null among them."""

    @property
    def second(self) -> Studies:
        """An identical second study, for a measure that sets `needs_second_study`."""

    @property
    def in_conflict(self) -> Mask:
        """Whether the conflict p-value is at most alpha, for a measure that sets `checks_prior`."""


class Law(Protocol):
    """The exact law of a cell's studies under one truth, as classes of studies with their probabilities.

    It has the members `rejected`, `rejected_upward`, `in_conflict`, `effect` and `estimate` of `Studies`,
    with an entry for each class. Of the last two it holds only the signs. Each result is for each cell.
    """

    def chance(self, event: Mask) -> Floats:
        """The probability of an event."""


class SizeLaw(Law, Protocol):
    """A law that also knows sizes. Its events must not depend on `effect`. An infinite mean is NaN."""

    def mean_effect_size(self, event: Mask, upper: bool) -> Floats:
        """The mean of |theta - theta0| where the event holds and theta is above theta0 (or below); else 0."""

    def mean_estimate_size(self, event: Mask) -> Floats:
        """The mean of |estimate - theta0| where the event holds and theta is not theta0; else 0."""

    def chance_twice(self, event: Mask) -> Floats:
        """The probability that an event holds in both of two studies with the same theta."""


def as_studies(law: Law) -> Studies:
    """A law's classes of studies, for the members of `Studies` that it has."""
    return cast(Studies, law)


class Measure(Part, abstract=True):
    """A ratio of two sums over a cell's studies, with its standard error.

    Attributes
    ----------
    name
        Its column in the summary.
    label
        A few words for a plot's axis.
    meaning
        A sentence for the reference.
    requires
        In words, what a cell must have for it.
    schools
        Whose verdicts it depends on.
    accumulators
        The names of the sums that it keeps beside the counts of the verdicts.
    is_rate
        Whether it lies between 0 and 1.
    is_signed
        Whether a goal for it may be 0 or less.
    sets_precision
        Whether a plain `precision` draws until its error is small enough.
    judges_each_study
        Whether `accumulate` must see the studies one by one.
    exact_from
        For such a measure, what its exact value follows from. ``signs``: `accumulate` gives masks, and reads
        only what a `Law` has. ``effects``: it defines `exact_sums`. ``estimates``: that also reads
        `mean_estimate_size`. None: it has no exact value.
    tells_acceptance
        Whether it tells "accept" from "undecided".
    needs_theta, needs_second_study, checks_prior
        Whether it reads `Studies.effect`, `Studies.second`, or `Studies.in_conflict`.
    """

    name: str
    label: str
    meaning: str
    requires: str = "a Bayesian rule, and a `prior` for it"
    schools: frozenset[School] = frozenset({"frequentist"})
    accumulators: tuple[str, ...] = ()
    is_rate: bool = True
    is_signed: bool = False
    sets_precision: bool = False
    judges_each_study: bool = False
    exact_from: Literal["signs", "effects", "estimates"] | None = None
    tells_acceptance: bool = False
    needs_theta: bool = True
    needs_second_study: bool = False
    checks_prior: bool = False

    def accumulate(self, studies: Studies) -> Sequence[Floats | Mask]:
        """For each of `accumulators`, what each study adds to it."""
        return []

    def chances(self, law: Law) -> Sequence[Floats]:
        """The mean of what `accumulate` gives, for a measure that is exact from ``signs``."""
        return [law.chance(np.asarray(mask, bool)) for mask in self.accumulate(as_studies(law))]

    def exact_sums(self, law: SizeLaw) -> Sequence[Floats]:
        """The mean of what `accumulate` gives. What only the standard error reads may be left at 0."""
        return self.chances(law)

    @abstractmethod
    def sums(self, sample: Sample) -> Sums:
        """The sums of its numerator and denominator, of their squares and of their product."""

    @abstractmethod
    def standard_error(self, sample: Sample) -> Floats:
        """The Monte Carlo error of `estimate`."""

    @abstractmethod
    def event_counts(self, sample: Sample) -> Floats:
        """[cell, truth]: the replicates on which it rests."""

    def weights(self, sample: Sample) -> Floats | None:
        """The weights of the two truths."""
        return sample.weights

    def possible_strata(self, sample: Sample) -> Mask:
        """The truths under which it can have an event, for all cells or for each."""
        return EITHER_TRUTH

    def can_occur(self, frequentist: Collection[str], bayesian: Collection[str]) -> bool:
        """Whether it can have an event, if each school gives only these verdicts."""
        return True

    def pessimistic_error(self, sample: Sample) -> Floats:
        """An error to stop drawing on. Stopping on the plain one would bias a rare rate low."""
        return self.standard_error(sample)

    def estimate(self, sample: Sample) -> Floats:
        """The measure in each cell; NaN where its condition never occurred."""
        return ratio(self.sums(sample), self.weights(sample))

    def why_unknown(self, sample: Sample) -> tuple[Mask, str]:
        """The cells in which it has no estimate although it has events, and a sentence on why."""
        return np.zeros(len(sample.tallies), bool), ""

    def events(self, sample: Sample) -> Floats:
        """How many replicates it rests on, in each cell."""
        events: Floats = (self.event_counts(sample) * self._has_weight(sample)).sum(axis=1)
        return events

    def can_have_events(self, sample: Sample) -> Flags:
        """False where lambda is 0 or 1, and the only truth that could give an event never holds."""
        possible: Mask = self.possible_strata(sample) & self._has_weight(sample)
        return possible.any(axis=-1)

    def _has_weight(self, sample: Sample) -> Mask:
        weights = self.weights(sample)
        return EITHER_TRUTH if weights is None else weights > 0


class RateMeasure(Measure, abstract=True):
    """The share of some studies in which an event happens."""

    @abstractmethod
    def rate(self, sample: Sample) -> Rate:
        """The counts of the events, and of the studies that meet the condition."""

    def sums(self, sample: Sample) -> Sums:
        return self.rate(sample).sums()

    def standard_error(self, sample: Sample) -> Floats:
        return rate_error(self.rate(sample), self.weights(sample))

    def pessimistic_error(self, sample: Sample) -> Floats:
        """At least the error at the rate's Wilson bound."""
        at_bound = delta_error(self.rate(sample).pessimistic().sums(), self.weights(sample))
        return np.fmax(self.standard_error(sample), at_bound)

    def event_counts(self, sample: Sample) -> Floats:
        return self.rate(sample).events

    def possible_strata(self, sample: Sample) -> Mask:
        return self.rate(sample).can_hit


class StudyRate(RateMeasure, abstract=True):
    """A rate counted study by study. A subclass gives three texts, `event` and perhaps `given`."""

    judges_each_study = True
    required_attributes = ("name", "label", "meaning")

    def __init__(self) -> None:
        self.accumulators = (f"{self.name}.events", f"{self.name}.given")

    @abstractmethod
    def event(self, studies: Studies) -> Mask:
        """The studies in which the event happens."""

    def given(self, studies: Studies) -> Mask:
        """The studies that the rate is a share of; by default, all."""
        return np.ones_like(studies.rejected())

    def accumulate(self, studies: Studies) -> Sequence[Mask]:
        given = self.given(studies)
        return self.event(studies) & given, given

    def rate(self, sample: Sample) -> Rate:
        events, given = map(sample.total, self.accumulators)
        return Rate(events, given, sample.drawn, can_hit=EITHER_TRUTH, can_miss=EITHER_TRUTH)
