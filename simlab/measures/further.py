"""The measures that an experiment asks for with `measures`. Each looks at the studies one by one."""

from collections.abc import Sequence

import numpy as np

from simlab.measures.base import Measure, Studies, StudyRate
from simlab.measures.estimator import Rate, Sums, magnitude_error
from simlab.measures.tallies import Sample
from simlab.numerics.arrays import Floats, Mask
from simlab.parts import Capability
from simlab.verdicts import School


class WrongSignRate(StudyRate):
    """The type S error of Gelman and Carlin (2014)."""

    name = "wrong_sign_rate"
    label = "P(wrong sign | frequentist rejects)"
    meaning = "given a rejection, the estimate and the effect have opposite signs"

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
    school: School = "frequentist"

    def given(self, studies: Studies) -> Mask:
        return studies.rejected(self.school) & (studies.estimate > 0)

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


class Exaggeration(Measure):
    """The type M error of Gelman and Carlin (2014), as a ratio of means."""

    name = "exaggeration"
    label = "mean size of estimate over effect, if rejected"
    meaning = (
        "among rejections of an effect that is not 0, the mean size of the estimate over the mean size "
        "of the effect"
    )
    accumulators = tuple(f"exaggeration.{name}" for name in ("discoveries", "y", "d", "yy", "yd", "dd"))
    is_rate = False
    judges_each_study = True

    def accumulate(self, studies: Studies) -> Sequence[Floats | Mask]:
        is_discovery = studies.rejected() & (studies.effect != 0)
        y, d = np.abs(studies.estimate) * is_discovery, np.abs(studies.effect) * is_discovery
        return is_discovery, y, d, y * y, y * d, d * d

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
    needs = frozenset({Capability.REPLICATION})
    needs_second_study = True

    def given(self, studies: Studies) -> Mask:
        return studies.rejected()

    def event(self, studies: Studies) -> Mask:
        return studies.second.rejected() & (studies.estimate * studies.second.estimate > 0)


class PriorConflictRate(StudyRate):
    """How often the data are unlike anything that the prior predicts (Cox 2006, 5.14)."""

    name = "prior_conflict_rate"
    label = "P(the data conflict with the prior)"
    meaning = "the prior-data conflict p-value is at most `alpha`"
    needs = frozenset({Capability.PREDICTIONS})
    schools = frozenset()
    sets_precision = True
    checks_prior = True

    def event(self, studies: Studies) -> Mask:
        return studies.in_conflict
