"""Student's test of two means, and the choice between it and Welch's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simlab.data.sample import Sample
from simlab.data.shape import DataShape, Summaries
from simlab.distributions.base import Distribution
from simlab.distributions.noise import Noise
from simlab.keys.reader import Reader
from simlab.models.arms import TwoMeans
from simlab.models.base import Model, read_second_size
from simlab.models.generator import Draws
from simlab.models.observation import MEAN, Observation, OpenChoice
from simlab.models.past_means import PAST_MEANS
from simlab.models.t import NULL_MEAN, TTest, read_null_mean
from simlab.models.two_sample_t.groups import (
    FIRST_SD,
    MEAN2,
    SD_RATIO,
    SECOND_SD,
    SECOND_SIZE,
    TEST,
    TwoGroups,
)
from simlab.models.two_sample_t.summaries import Spreads
from simlab.models.two_sample_t.welch import Welch
from simlab.numerics.arrays import Floats, Real

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream


@dataclass(frozen=True, kw_only=True)
class TwoSampleT(TwoGroups, TTest):
    """Both schools take the variances to be equal, and x is the pooled t."""

    past_studies = PAST_MEANS
    data_shape = DataShape(samples=2, least_size=2, must_vary="one")

    @classmethod
    def read(cls, reader: Reader) -> Model:
        """The model of the chosen `test`, in a world with the given `sd_ratio`."""
        n = reader.number(cls.size_key)
        if NULL_MEAN.name in reader.settings.percentages:
            reader.fail(
                NULL_MEAN,
                "`theta0` is a difference in the data's units, so a percentage could mean hundredths or a "
                "lift: write the plain number",
            )
        n2, null_mean = read_second_size(reader, SECOND_SIZE, n), read_null_mean(reader)
        test, sd_ratio = reader.word(TEST), _read_sd_ratio(reader)
        student = cls if np.all(sd_ratio == 1) else StudentWithUnequalSds
        chosen: type[TwoGroups] = Welch if test == "welch" else student
        return chosen(n=n, n2=n2, null_mean=null_mean, sd_ratio=sd_ratio)

    @classmethod
    def summarise(cls, samples: Sequence[Sample]) -> Summaries:
        first, second = samples
        return {
            "n": first.size,
            MEAN.name: first.mean(),
            FIRST_SD.name: first.std(ddof=1),
            SECOND_SIZE.name: second.size,
            MEAN2.name: second.mean(),
            SECOND_SD.name: second.std(ddof=1),
        }

    def read_spread(self, reader: Reader, parent: str) -> tuple[Real, Real]:
        pooled = np.sqrt(self.read_spreads(reader, parent).pooled_variance)
        return reader.number(MEAN2.under(parent)), pooled

    def observe(self, reader: Reader, parent: str, alternative: str) -> Observation:
        observation = super().observe(reader, parent, alternative)
        if not (units := observation.data_units):
            return observation
        spreads = self.read_spreads(reader, parent)
        control, errors = (
            reader.number(MEAN2.under(parent)),
            (units.sd / np.sqrt(self.n2), units.sd / np.sqrt(self.n)),
        )
        return observation._replace(
            arms=TwoMeans(control, observation.value, *errors, self.df),
            further_results=self.comparison_of_tests(units, spreads, alternative),
            open_choice=None if reader.has(TEST) else _choice_of_test(spreads),
        )

    def _keeps_groups_apart(self, noise: Noise | None) -> bool:
        """Whether each group's own variance is needed. It is quicker to pool them as they are drawn."""
        return bool(noise and (noise.has_ties or noise.takes_lifts))

    def start(self, stream: Stream, theta: Distribution, noise: Noise | None) -> Floats:
        if self._keeps_groups_apart(noise):
            return self.start_groups(stream, theta, noise)
        return super().start(stream, theta, noise)

    def advance(self, stream: Stream, state: Floats, steps: Floats, noise: Noise | None) -> Floats:
        if not self._keeps_groups_apart(noise):
            return super().advance(stream, state, steps, noise)
        difference, spreads = self.advance_groups(stream, state, steps, noise)
        return difference / spreads.pooled_error

    def finds_exits(self, noise: Noise | None) -> bool:
        return super().finds_exits(noise) and not self._keeps_groups_apart(noise)


@dataclass(frozen=True, kw_only=True)
class StudentWithUnequalSds(TwoSampleT):
    """The same test, in a world that breaks its assumption."""

    draws_as_assumed = False
    nanoseconds = 25.0

    def _keeps_groups_apart(self, noise: Noise | None) -> bool:
        return True

    def draw(self, stream: Stream, theta: Distribution, noise: Noise | None, with_theta: bool) -> Draws:
        """The pooled t is no longer a noncentral t, so there is no shortcut."""
        return Model.draw(self, stream, theta, noise, with_theta)


def _read_sd_ratio(reader: Reader) -> Real:
    """It describes a simulated world, so it has no effect on data in hand."""
    if reader.has("effect") and not reader.has("observed"):
        return reader.number(SD_RATIO)
    reader.ignore(SD_RATIO, "simulated studies with an `effect`; observed data have `sd` and `sd2`")
    return 1.0


def _choice_of_test(spreads: Spreads) -> OpenChoice:
    """Student's test is the default only where it is sound."""

    def question() -> str:
        return (
            "with these sizes and sds, Student's test at 5% would reject a true H0 about "
            f"{100 * spreads.student_level().item():.2g}% of the time. Choose `test`: `--test welch` "
            "lets the variances differ, and `--test student` pools them (in Python, test='welch')"
        )

    caution = (
        "Rows whose sizes and sds make Student's test unsound: {rows} (see `student_is_unsound` and "
        "`welch_p_value`, or give `test` as `welch`)."
    )
    return OpenChoice(TEST, spreads.student_is_unsound, question, caution)
