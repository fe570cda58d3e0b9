"""The frequentist's numbers in `evidence`: estimates, intervals and p-values."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from simlab.analysis.quantity import Interval, LazyQuantities, quantity
from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.batch import ignore_fp_errors
from simlab.parts import Capability


class FrequentistQuantities(LazyQuantities):
    """The numbers that need no prior."""

    @quantity
    def estimate(self) -> Real | None:
        """The estimate of theta."""
        return self.analyst.model.estimate(self._x)

    @quantity
    def interval(self) -> Interval | None:
        """The two-sided 1 - alpha confidence interval of theta, by inverting the one-sided tests."""
        model = self.analyst.model
        return (
            model.interval(self._x, self.judgement.interval_alpha)
            if model.can(Capability.INTERVALS)
            else None
        )

    @quantity
    def difference(self) -> Real | None:
        """Where theta is standardised: the mean, or the difference of the means, in the data's units."""
        units = self.judgement.observation.data_units
        return units.difference if units else None

    @quantity
    def difference_interval(self) -> Interval | None:
        """The two-sided 1 - alpha confidence interval of `difference`."""
        if not (units := self.judgement.observation.data_units):
            return None
        half_width = units.half_width(self.judgement.interval_alpha)
        return units.difference - half_width, units.difference + half_width

    @quantity
    def control_mean(self) -> Real | None:
        """The mean, or the rate, of the control."""
        arms = self.judgement.observation.arms
        return arms.control if arms else None

    @quantity
    def treated_mean(self) -> Real | None:
        """The mean, or the rate, of the other arm."""
        arms = self.judgement.observation.arms
        return arms.treated if arms else None

    @quantity
    def lift(self) -> Real | None:
        """`treated_mean` / `control_mean` - 1, where the control is clearly above 0."""
        if not (arms := self.judgement.observation.arms):
            return None
        lift = arms.lift(self.analyst.model, self.judgement.interval_alpha)
        return lift if self._applies(lift) else None

    @quantity
    def lift_interval(self) -> Interval | None:
        """The two-sided 1 - alpha confidence interval of `lift`."""
        if not (arms := self.judgement.observation.arms):
            return None
        low, high = arms.lift_interval(self.analyst.model, self._x, self.judgement.interval_alpha)
        return (low, high) if self._applies(low) else None

    @quantity
    def statistic(self) -> Real | None:
        """The test statistic, such as z, t or F; for an exact test, the count."""
        return self.analyst.model.statistic(self._x)

    @quantity
    def tested_df(self) -> Real | None:
        """The degrees of freedom of a chi-square, or the first of an F."""
        degrees = self.analyst.model.reported_degrees()
        return degrees.tested if degrees else None

    @quantity
    def residual_df(self) -> Real | None:
        """The second degrees of freedom of an F."""
        degrees = self.analyst.model.reported_degrees()
        return degrees.residual if degrees else None

    @quantity
    def p_value(self) -> Real | None:
        """The p-value against the sharp null, corrected for `best_of` and divided by `validity`."""
        return self.analyst.p_value(self._x)

    @quantity
    def welch_p_value(self) -> Real | None:
        """For two means with their sds: the p-value of Welch's test, whichever `test` was chosen."""
        compute = self.judgement.observation.further_results.get("welch_p_value")
        return self.analyst.adjusted(floats(compute())) if compute else None

    @cached_property
    @ignore_fp_errors
    def student_is_unsound(self) -> bool | NDArray[np.bool_] | None:
        """For two means with their sds: whether the sizes and sds put Student's test far off its level."""
        compute = self.judgement.observation.further_results.get("student_is_unsound")
        return self.rows.shaped(compute()) if compute else None

    @cached_property
    def _min_bf01(self) -> Floats:
        return floats(np.e * special.entr(np.minimum(self.analyst.raw_p_value(self._x), 1 / np.e)))

    @quantity
    def min_bf01(self) -> Real | None:
        """-e p log p, for p < 1/e (Sellke, Bayarri and Berger 2001).

        It is the least BF01 when p is uniform under H0 and beta(a, 1) under H1. Other priors can go lower.
        """
        return None if self.p_value is None else self._min_bf01
