"""A chunk of finished studies, as a measure sees them."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from simlab.numerics.arrays import Codes, Floats, Mask, Real
from simlab.numerics.batch import pick
from simlab.protocols.simulator import Outcomes
from simlab.rules.analyst import Analyst
from simlab.rules.classifier import Classifier
from simlab.verdicts import REJECT, School


class JudgedStudies:
    """The `Studies` of `simlab.measures.base`, which says what each property is. None of them has failed."""

    def __init__(self, outcomes: Outcomes, classifier: Classifier, null: Real) -> None:
        self.outcomes, self.classifier, self.null = outcomes, classifier, null
        self.theta, self.look, self.x = outcomes.reported
        self._verdicts: dict[School, Codes] = {}

    @cached_property
    def score(self) -> Floats:
        return self.classifier.score(self.look, self.x)

    def verdicts(self, school: School) -> Codes:
        if school not in self._verdicts:
            self._verdicts[school] = self.classifier.verdicts(school, self.look, self.x, self.score)
        return self._verdicts[school]

    def rejected(self, school: School = "frequentist") -> Mask:
        is_left_out = school == "bayesian" and not self.classifier.schools[school].rule.is_applied
        assert not is_left_out, 'the measure must list "bayesian" in `schools`'
        return np.equal(self.verdicts(school), REJECT)

    def rejected_upward(self, school: School = "frequentist") -> Mask:
        return self.rejected(school) & self.classifier.schools[school].is_upward(
            self.look, self.x, self.score
        )

    @cached_property
    def effect(self) -> Floats:
        assert self.theta is not None
        return self.theta - self.null

    @cached_property
    def estimate(self) -> Floats:
        return self.classifier.analyst.model.take(self.look).checked_estimate(self.x) - self.null

    @property
    def sign(self) -> Floats:
        return (
            np.sign(self.estimate) if self.classifier.analyst.model.has_sides else np.ones(self.x.shape[-1])
        )

    @property
    def n(self) -> Real:
        return pick(self.classifier.analyst.model.n, self.look)

    @cached_property
    def p_value(self) -> Floats:
        return self.classifier.evaluate(Analyst.p_value, self.look, self.x)

    @cached_property
    def log_bf10(self) -> Floats:
        return self.classifier.evaluate(Analyst.log_bf10, self.look, self.x)

    def output(self, name: str) -> Floats:
        return self.classifier.analyst.model.further_output(self.x, name)

    @property
    def any_null_rejected(self) -> Mask:
        assert self.outcomes.any_null_rejected is not None
        return self.outcomes.any_null_rejected

    @cached_property
    def second(self) -> JudgedStudies:
        assert self.outcomes.second, "the measure must set `needs_second_study`"
        second = self.outcomes.second._replace(theta=self.theta)
        return JudgedStudies(self.outcomes._replace(reported=second, second=None), self.classifier, self.null)

    @property
    def in_conflict(self) -> Mask:
        assert self.classifier.conflict, "the measure must set `checks_prior`"
        return np.equal(self.classifier.conflict.verdicts(self.look, self.x, self.score), REJECT)
