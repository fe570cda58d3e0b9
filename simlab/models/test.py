"""The half of a model that judges data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from scipy import special

from simlab.distributions.base import Distribution
from simlab.numerics.arrays import Codes, Floats, Integers, Real, Whole, floats
from simlab.numerics.roots import TIE, Axis, Shape
from simlab.verdicts import CutPoints

ALTERNATIVES = ("two-sided", "greater", "less")
FARTHEST_Z = 37.0  # a little further out, the normal tail underflows
# How the evidence against H0 moves as x rises.
EVIDENCE_SHAPES: dict[str, Shape] = {"two-sided": "valley", "greater": "rising", "less": "falling"}
NUDGE = 0.01  # of `nudged_up`, in standard errors

AxisToData = Callable[[Integers, Floats], Floats]  # (which members, a point of the searched axis) -> x
SearchCuts = Callable[[Integers, Axis, AxisToData], CutPoints]  # for some looks, along an axis
JudgeDirectly = Callable[[Integers, Floats], Codes]  # (looks, x) -> verdicts


class Degrees(NamedTuple):
    """The degrees of freedom that are reported with an F or a chi-square."""

    tested: Real
    residual: Real | None  # a chi-square has none


class VerdictLookup(Protocol):
    """A model's own quick way to one rule's verdicts, where x is more than one number."""

    def verdicts(self, look: Whole, x: Floats, score: Floats) -> Codes: ...


class Test(ABC):
    """Both schools' evidence in the statistic x. Every method works on a whole batch of cells at once.

    Attributes
    ----------
    has_score
        Whether the p-value depends on one number, the `score`. Unless `null_tail` and `null_quantile`
        give another law, which must be symmetric about 0, that is standard normal under H0.
    reports_score
        Where x is several numbers, whether the reported `statistic` is the score itself.
    has_sides
        Whether theta has a sign. If not, it is the size of effects in any direction, which all raise x.
        The test then takes no `alternative`, counts as two-sided, and lacks `Capability.SIDES`.
    step
        The distance between neighbouring values of x: 1 for a count, and 0 if it is continuous.
    is_symmetric
        Whether -x has the law of x when theta is mirrored about the null value. That halves some work.
    """

    __test__ = False  # pytest would collect a user's subclass

    has_score: ClassVar[bool] = True
    reports_score: ClassVar[bool] = False
    has_sides: ClassVar[bool] = True
    step: ClassVar[float] = 0.0
    is_symmetric: ClassVar[bool] = False

    @abstractmethod
    def estimate(self, x: Floats) -> Floats:
        """The estimate of theta.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        """

    @abstractmethod
    def log_marginal(
        self, x: Floats, prior: Distribution, low: Real = -np.inf, high: Real = np.inf
    ) -> Floats:
        """The log of the integral of the likelihood ratio times the prior, from `low` to `high`.

        Over the whole line this is log BF10.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        prior
            The distribution of theta under H1.
        low, high
            The range of theta.
        """

    def statistic(self, x: Floats) -> Floats:
        """The test statistic that is reported."""
        return x

    def reported_degrees(self) -> Degrees | None:
        """Those of the `statistic`, if it cannot be read without them."""
        return None

    # The p-value

    def score(self, x: Floats) -> Floats:
        """The one number on which the p-value depends."""
        return x

    def score_at(self, look: Whole, x: Floats) -> Floats:
        """What cut points cut in simulated studies, for a model with a member for each look."""
        return x

    def null_tail(self, x: Real) -> Floats:
        """P(score >= x) under H0."""
        return floats(special.ndtr(-x))

    def null_quantile(self, tail: Real) -> Floats:
        """The inverse of `null_tail`.

        Parameters
        ----------
        tail
            A probability under H0.
        """
        return floats(-special.ndtri(tail))

    def p_value(self, x: Floats, alternative: str) -> Floats:
        """The tail beyond the score under H0; two-sided, twice that beyond its size.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        alternative
            ``two-sided``, ``greater`` or ``less``.
        """
        score = self.score(x)
        if alternative == "two-sided":
            return 2 * self.null_tail(np.abs(score))
        return self.null_tail(score if alternative == "greater" else -score)

    def p_cuts(self, level: Real, alternative: str) -> tuple[Floats, Floats]:
        """(low, high) such that p <= level just where the score is < low or >= high.

        Parameters
        ----------
        level
            The significance level.
        alternative
            ``two-sided``, ``greater`` or ``less``.
        """
        level = np.minimum(level * (1 + TIE), 1)  # a score built from counts can land on a cut
        cut = self.null_quantile(level / 2 if alternative == "two-sided" else level)
        never = np.full(np.shape(cut), np.inf)
        return -(never if alternative == "greater" else cut), never if alternative == "less" else cut

    def z_cuts(self, z: Real, alternative: str) -> tuple[Floats, Floats]:
        """The `p_cuts` at the p-value of a normal z, also where that rounds to 0 or to 1.

        Past `FARTHEST_Z` the cuts of a count stay where they are, and others move by `far_stretch`.

        Parameters
        ----------
        z
            Counted towards the alternative.
        alternative
            ``two-sided``, ``greater`` or ``less``.
        """
        tails = 2 if alternative == "two-sided" else 1
        if self.step:
            return self.p_cuts(tails * special.ndtr(-np.minimum(z, FARTHEST_Z)), alternative)
        low, high = self.p_cuts(tails * special.ndtr(-np.minimum(np.abs(z), FARTHEST_Z)), alternative)
        stretch = np.where(z < 0, -1, 1) * self.far_stretch(np.maximum(np.abs(z), FARTHEST_Z))
        if alternative != "greater":
            low = low * stretch
        if alternative != "less":
            high = high * stretch
        return low, high

    def far_stretch(self, z: Real) -> Real:
        """The score with the null tail of a normal z, over that with the tail of `FARTHEST_Z`.

        Parameters
        ----------
        z
            At least `FARTHEST_Z`.
        """
        return z / FARTHEST_Z

    def extremeness(self, x: Floats, alternative: str) -> Floats:
        """A number that rises as p falls, for studies of one size."""
        score = self.score(x)
        if alternative == "two-sided":
            return np.abs(score)
        return score if alternative == "greater" else -score

    def extreme_side(self, alternative: str) -> str:
        """The `alternative` that says at which ends of x the p-value is small."""
        return alternative if self.has_sides else "greater"

    def nudged_up(self, x: Floats) -> Floats | None:
        """Data that speak for a slightly larger theta, where x is more than one number; None if unknown."""
        return None

    def quick_log_risk(self, x: Floats, prior: Distribution, loses_below: bool) -> Floats:
        """A shortcut to the log of the posterior mean loss on one side of the null value; NaN where none."""
        return np.full(x.shape[-1], np.nan)

    def verdict_table(self, looks: int, search: SearchCuts, judge: JudgeDirectly) -> VerdictLookup | None:
        """A shortcut for a rule with no cut points on the score. Without one, each study is judged alone.

        Parameters
        ----------
        looks
            How many there are.
        search
            Finds the rule's cut points along an axis.
        judge
            Gives the rule's verdicts directly.
        """
        return None

    # Capability.INTERVALS

    def standard_error(self, x: Floats) -> Real:
        """Roughly the sd of the estimate. It sets the scale of searches and integrals, and no result."""
        raise NotImplementedError

    def one_sided_p(self, x: Floats, theta: Real, upward: bool) -> Floats:
        """The p-value of any theta, against a truth above it (`upward`) or below it.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        theta
            A value of the parameter, or one for each member.
        upward
            Whether the upper tail is wanted, or the lower.
        """
        raise NotImplementedError

    def interval(self, x: Floats, alpha: Real) -> tuple[Floats, Floats]:
        """The two-sided 1 - alpha confidence interval of theta, by inverting the one-sided tests.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        alpha
            One less the confidence level.
        """
        raise NotImplementedError

    def margin_tails(self, x: Floats, margin: Real) -> tuple[Floats, Floats]:
        """The chances under H0 that a study of this size has its estimate below, and above, the margin.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        margin
            A distance from the null value, in the units of theta.
        """
        raise NotImplementedError

    # Capability.EXACT_LAW

    @property
    def axis(self) -> Axis:
        """Where x lives."""
        raise NotImplementedError

    def tails(self, x: Floats, theta: Distribution) -> tuple[Floats, Floats]:
        """P(X < x) and P(X >= x) when theta is drawn from a distribution.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        theta
            The distribution of the true theta.
        """
        raise NotImplementedError

    # Capability.PREDICTIONS

    def predictive_tail(self, x: Floats, prior: Distribution, upward: bool) -> Floats:
        """The chance under the prior of data at least as high as x (`upward`), or as low.

        Parameters
        ----------
        x
            The statistic of each member of the batch.
        prior
            The distribution of theta under H1.
        upward
            Whether the upper tail is wanted, or the lower.
        """
        raise NotImplementedError

    def conflict_p_value(self, x: Floats, prior: Distribution) -> Floats:
        """Twice the smaller tail of x under the prior predictive distribution (Cox 2006, 5.14)."""
        down, up = (self.predictive_tail(x, prior, upward) for upward in (False, True))
        return floats(np.minimum(2 * np.minimum(down, up), 1))
