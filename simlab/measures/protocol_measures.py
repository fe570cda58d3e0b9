"""The measures that a protocol brings with it."""

import numpy as np

from simlab.measures.base import Measure, RateMeasure, Studies, StudyRate
from simlab.measures.estimator import Rate, Sums, bounded_mean_error
from simlab.measures.tallies import ONLY_H0, TRUTHS, Sample
from simlab.measures.verdict_rates import ALL, H0, REJECTS, VerdictRate
from simlab.numerics.arrays import Floats, Mask, floats


class MeanSize(Measure):
    """The mean n at which studies stop, under one truth."""

    requires = "`looks`"
    schools = frozenset()
    is_rate = False

    def __init__(self, truth: int) -> None:
        self.truth = truth
        self.name = f"mean_n_{TRUTHS[truth].lower()}"
        self.label = self.meaning = f"mean n at the stop, under {TRUTHS[truth]}"
        self.own_stratum: Floats = np.eye(2)[truth]

    def weights(self, sample: Sample) -> Floats | None:
        return None if sample.weights is None else self.own_stratum

    def sums(self, sample: Sample) -> Sums:
        return _size_sums(sample, sample.stops * self.own_stratum[:, None])

    def standard_error(self, sample: Sample) -> Floats:
        return bounded_mean_error(sample.stops[:, self.truth], sample.look_sizes)

    def event_counts(self, sample: Sample) -> Floats:
        return sample.studies * self.own_stratum


class OverallMeanSize(Measure):
    """The mean n at which studies stop, whatever their truth."""

    name = "mean_n"
    label = meaning = "mean n at the stop"
    requires = "`looks` and `decision`"
    schools = frozenset()
    is_rate = False

    def sums(self, sample: Sample) -> Sums:
        return _size_sums(sample, sample.stops)

    def standard_error(self, sample: Sample) -> Floats:
        if sample.weights is None:
            return bounded_mean_error(sample.stops.sum(axis=1), sample.look_sizes)
        errors = np.array([size.standard_error(sample) for size in MEAN_SIZES]).T
        return floats(np.linalg.norm(sample.weights * errors, axis=1))

    def event_counts(self, sample: Sample) -> Floats:
        return sample.studies


def _size_sums(sample: Sample, stops: Floats) -> Sums:
    """The sums for the mean size of the studies in `stops` [cell, truth, look]."""
    studies, sizes, squares = (
        (stops * sample.look_sizes[:, None] ** power).sum(axis=2) for power in range(3)
    )
    return Sums(n=sample.drawn, y=sizes, d=studies, yy=squares, yd=sizes, dd=studies)


class FamilywiseError(StudyRate):
    name = "familywise_error"
    label = "P(any true null is rejected)"
    meaning = "any true null is rejected. The other measures, and their truth, are of the reported study"
    requires = "`best_of`"
    needs_theta = False
    sets_precision = True

    def event(self, studies: Studies) -> Mask:
        return studies.any_null_rejected


class SampledPosterior(RateMeasure):
    """Rejection sampling: among the draws that match the data, the share drawn under H0."""

    name = "sampled_posterior_null"
    label = "P(H0 | data), by sampling"
    meaning = "the share of nulls in the window"
    requires = "`observed`"
    schools = frozenset()
    accumulators = ("in_window",)
    sets_precision = True

    def rate(self, sample: Sample) -> Rate:
        kept = sample.total(*self.accumulators)
        return Rate(kept * ONLY_H0, kept, sample.drawn, can_hit=ONLY_H0, can_miss=~ONLY_H0)

    def pessimistic_error(self, sample: Sample) -> Floats:
        """There is no estimate until a draw falls in the window."""
        return np.where(np.isnan(self.estimate(sample)), np.inf, super().pessimistic_error(sample))


MEAN_SIZES = (MeanSize(0), MeanSize(1))
MEAN_SIZE = OverallMeanSize()
SAMPLED_POSTERIOR = SampledPosterior()
FAMILYWISE_ERROR = FamilywiseError()
# The best of one study is that study, so this follows from its verdict and has an exact value.
FAMILYWISE_ERROR_OF_ONE = VerdictRate(
    FAMILYWISE_ERROR.name, FAMILYWISE_ERROR.label, event=H0 & REJECTS, given=ALL
)
