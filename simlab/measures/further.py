"""The measures that an experiment asks for with `measures`. Each looks at the studies one by one."""

from collections.abc import Sequence

import numpy as np

from simlab.measures.base import Measure, SizeLaw, Studies, StudyRate, as_studies
from simlab.measures.estimator import FEW_EVENTS, Rate, Sums, magnitude_error, sparse_mean_error
from simlab.measures.tallies import Sample
from simlab.numerics.arrays import Floats, Mask
from simlab.parts import Capability
from simlab.verdicts import School


class WrongSignRate(StudyRate):
    """The type S error of Gelman and Carlin (2014)."""

    name = "wrong_sign_rate"
    label = "P(wrong sign | frequentist rejects)"
    meaning = "given a rejection, the estimate and the effect have opposite signs"
    needs = frozenset({Capability.SIDES})
    exact_from = "signs"

    def given(self, studies: Studies) -> Mask:
        return studies.rejected()

    def event(self, studies: Studies) -> Mask:
        return studies.estimate * studies.effect < 0

    def rate(self, sample: Sample) -> Rate:
        """With no effect, no sign is wrong."""
        return super().rate(sample)._replace(can_hit=sample.can_have_effect)


class FalseShipRate(StudyRate):
    """The share of the changes that an A/B test ships which are no better."""

    name = "false_ship_rate"
    label = "P(no gain | frequentist ships)"
    meaning = "given an upward rejection, theta <= theta0"
    needs = frozenset({Capability.SIDES})
    exact_from = "signs"
    school: School = "frequentist"

    def given(self, studies: Studies) -> Mask:
        return studies.rejected_upward(self.school)

    def event(self, studies: Studies) -> Mask:
        return studies.effect <= 0

    def rate(self, sample: Sample) -> Rate:
        """With no effect, no shipping is right."""
        return super().rate(sample)._replace(can_miss=sample.can_have_effect)


class BayesFalseShipRate(FalseShipRate):
    name = "bayes_false_ship_rate"
    label = "P(no gain | Bayesian ships)"
    meaning = "the same, for the Bayesian"
    school = "bayesian"
    schools = frozenset({"bayesian"})


class MissedWinRate(StudyRate):
    """The share of the changes that are better which an A/B test does not ship."""

    name = "missed_win_rate"
    label = "P(frequentist does not ship | a gain)"
    meaning = "given theta > theta0, no upward rejection"
    needs = frozenset({Capability.SIDES})
    exact_from = "signs"
    school: School = "frequentist"

    def given(self, studies: Studies) -> Mask:
        return studies.effect > 0

    def event(self, studies: Studies) -> Mask:
        return ~studies.rejected_upward(self.school)

    def rate(self, sample: Sample) -> Rate:
        """With no effect, there is no win to miss or to ship."""
        return super().rate(sample)._replace(can_hit=sample.can_have_effect, can_miss=sample.can_have_effect)


class BayesMissedWinRate(MissedWinRate):
    name = "bayes_missed_win_rate"
    label = "P(Bayesian does not ship | a gain)"
    meaning = "the same, for the Bayesian"
    school = "bayesian"
    schools = frozenset({"bayesian"})


class MeanGain(Measure):
    """What shipping every upward rejection gains for each study that is run.

    An effect whose upper tail has no variance leaves it with no standard error, and so with no estimate.
    """

    name = "mean_gain"
    label = "mean gain from what the frequentist ships"
    meaning = "the mean over all studies of theta - theta0 where the rejection was upward, and 0 elsewhere"
    needs = frozenset({Capability.SIDES})
    exact_from = "effects"
    school: School = "frequentist"
    is_rate = False
    judges_each_study = True

    def __init__(self) -> None:
        parts = ("shipped", "gain", "squared_gain", "squared_effect")
        self.accumulators = tuple(f"{self.name}.{part}" for part in parts)

    def accumulate(self, studies: Studies) -> Sequence[Floats | Mask]:
        is_shipped = studies.rejected_upward(self.school) & (studies.effect != 0)
        gain = studies.effect * is_shipped
        return is_shipped, gain, gain * gain, studies.effect**2

    def exact_sums(self, law: SizeLaw) -> Sequence[Floats]:
        studies = as_studies(law)
        is_upward = studies.rejected_upward(self.school)
        shipped = law.chance(is_upward & (studies.effect != 0))
        gain = law.mean_effect_size(is_upward, upper=True) - law.mean_effect_size(is_upward, upper=False)
        return shipped, gain, *np.zeros((2, gain.size))

    def sums(self, sample: Sample) -> Sums:
        _, gain, squared_gain, _ = map(sample.total, self.accumulators)
        return Sums(n=sample.drawn, y=gain, d=sample.studies, yy=squared_gain, yd=gain, dd=sample.studies)

    def event_counts(self, sample: Sample) -> Floats:
        return sample.total(self.accumulators[0])

    def possible_strata(self, sample: Sample) -> Mask:
        return sample.can_have_effect

    def standard_error(self, sample: Sample) -> Floats:
        """A gain that was not seen is taken to be as large as those that were, or else as the effects."""
        shipped, _, squared_gain, squared_effect = map(sample.total, self.accumulators)
        among_shipped = squared_gain / np.maximum(shipped, 1)
        among_all = squared_effect / np.maximum(sample.studies, 1)
        mean_square = np.where(shipped < FEW_EVENTS, np.maximum(among_shipped, among_all), among_shipped)
        error = sparse_mean_error(self.sums(sample), mean_square, sample.weights)
        return np.where(sample.gains_have_variance, error, np.nan)


class BayesMeanGain(MeanGain):
    name = "bayes_mean_gain"
    label = "mean gain from what the Bayesian ships"
    meaning = "the same, for the Bayesian"
    school = "bayesian"
    schools = frozenset({"bayesian"})


class Exaggeration(Measure):
    """The type M error of Gelman and Carlin (2014), as a ratio of means."""

    name = "exaggeration"
    label = "mean size of estimate over effect, if rejected"
    meaning = (
        "among rejections of an effect that is not 0, the mean size of the estimate over the mean size "
        "of the effect"
    )
    accumulators = tuple(f"exaggeration.{name}" for name in ("discoveries", "y", "d", "yy", "yd", "dd"))
    exact_from = "estimates"
    is_rate = False
    judges_each_study = True

    def accumulate(self, studies: Studies) -> Sequence[Floats | Mask]:
        is_discovery = studies.rejected() & (studies.effect != 0)
        y, d = np.abs(studies.estimate) * is_discovery, np.abs(studies.effect) * is_discovery
        return is_discovery, y, d, y * y, y * d, d * d

    def exact_sums(self, law: SizeLaw) -> Sequence[Floats]:
        studies = as_studies(law)
        rejected = studies.rejected()
        d = law.mean_effect_size(rejected, upper=True) + law.mean_effect_size(rejected, upper=False)
        discoveries = law.chance(rejected & (studies.effect != 0))
        return discoveries, law.mean_estimate_size(rejected), d, *np.zeros((3, d.size))

    def sums(self, sample: Sample) -> Sums:
        return Sums(sample.drawn, *map(sample.total, self.accumulators[1:]))

    def event_counts(self, sample: Sample) -> Floats:
        return sample.total(self.accumulators[0])

    def possible_strata(self, sample: Sample) -> Mask:
        return sample.can_have_effect

    def standard_error(self, sample: Sample) -> Floats:
        return magnitude_error(
            self.sums(sample), self.event_counts(sample), sample.can_have_effect, sample.weights
        )


class ReplicationRate(StudyRate):
    name = "replication_rate"
    label = "P(a second study agrees | frequentist rejects)"
    meaning = "given a rejection, an identical second study rejects in the same direction"
    exact_from = "effects"
    needs = frozenset({Capability.REPLICATION})
    needs_second_study = True

    def given(self, studies: Studies) -> Mask:
        return studies.rejected()

    def event(self, studies: Studies) -> Mask:
        return studies.second.rejected() & (studies.sign * studies.second.sign > 0)

    def exact_sums(self, law: SizeLaw) -> Sequence[Floats]:
        studies = as_studies(law)
        rejected, estimate = studies.rejected(), studies.estimate
        agreeing = law.chance_twice(rejected & (estimate > 0)) + law.chance_twice(rejected & (estimate < 0))
        return agreeing, law.chance(rejected)


class PriorConflictRate(StudyRate):
    """How often the data are unlike anything that the prior predicts (Cox 2006, 5.14)."""

    name = "prior_conflict_rate"
    label = "P(the data conflict with the prior)"
    meaning = "the prior-data conflict p-value is at most `alpha`"
    exact_from = "signs"
    needs = frozenset({Capability.PREDICTIONS})
    schools = frozenset()
    sets_precision = True
    checks_prior = True

    def event(self, studies: Studies) -> Mask:
        return studies.in_conflict
