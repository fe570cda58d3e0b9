"""The two arms of an A/B test, and the lift: the treated arm's gain as a share of the control."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simlab.models.test import Test
from simlab.numerics.arrays import Flags, Floats, Real
from simlab.numerics.t_tails import upper_quantile


@dataclass(frozen=True)
class Arms(ABC):
    """The observed mean of each arm. A rate is the mean of successes and failures."""

    control: Real
    treated: Real

    wording: ClassVar[str]  # both means, in the order of the model's groups
    label: ClassVar[str]
    why_no_lift: ClassVar[str]

    @abstractmethod
    def has_lift(self, test: Test, alpha: Real) -> Flags:
        """Where a ratio to the control has a meaning."""

    @abstractmethod
    def lift_interval(self, test: Test, x: Floats, alpha: Real) -> tuple[Floats, Floats]:
        """The two-sided 1 - alpha confidence interval of the lift; NaN where there is none."""

    def lift(self, test: Test, alpha: Real) -> Floats:
        """treated / control - 1; NaN where that has no meaning."""
        return np.where(
            self.has_lift(test, alpha), np.divide(self.treated - self.control, self.control), np.nan
        )


@dataclass(frozen=True)
class TwoRates(Arms):
    """For a test whose theta is the log of the treated rate over the control's."""

    label = "rates"
    wording = "{control} (control) and {treated}"
    why_no_lift = "the control has no successes"

    def has_lift(self, test: Test, alpha: Real) -> Flags:
        return self.control > 0

    def lift_interval(self, test: Test, x: Floats, alpha: Real) -> tuple[Floats, Floats]:
        """The interval of theta, as lifts. With no successes in the control it has no upper end."""
        low, high = test.interval(x, alpha)
        return np.expm1(low), np.expm1(high)


@dataclass(frozen=True)
class TwoMeans(Arms):
    """Independent means, with the standard error of each. The control is the second group."""

    control_error: Real
    treated_error: Real
    df: Real  # of the t test of their difference

    label = "means"
    wording = "{treated} and {control} (control)"
    why_no_lift = "the control's mean is not clearly above 0"

    def _critical_t(self, alpha: Real) -> Floats:
        return upper_quantile(alpha / 2, self.df)

    def has_lift(self, test: Test, alpha: Real) -> Flags:
        """Where the interval of the control's mean is above 0, which is where Fieller's is bounded."""
        return self.control > self._critical_t(alpha) * self.control_error

    def lift_interval(self, test: Test, x: Floats, alpha: Real) -> tuple[Floats, Floats]:
        """Fieller's (1954) interval: the ratios r at which a t test accepts treated - r control = 0.

        With a and b the half-widths of the control's and the treated mean over the control's mean, its
        ends solve (ratio - r)^2 = b^2 + a^2 r^2.
        """
        unit = self._critical_t(alpha) / self.control
        a, b = unit * self.control_error, unit * self.treated_error
        lift = self.lift(test, alpha)
        reach = np.sqrt((a * (1 + lift)) ** 2 + (1 - a * a) * b * b)
        return (lift + a * a - reach) / (1 - a * a), (lift + a * a + reach) / (1 - a * a)
