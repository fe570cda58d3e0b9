"""What the rules with a margin of indifference share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from simlab.keys.declaration import POSITIVE, Key
from simlab.keys.reader import Reader
from simlab.models.base import Model
from simlab.numerics.arrays import Floats, Real
from simlab.parts import Capability
from simlab.rules.analyst import Analyst
from simlab.rules.base import Condition, Rule
from simlab.rules.levels import ALPHA_KEYS, read_alpha

MAX_MARGIN_ERRORS = 1e7

MARGIN = Key(
    "margin",
    POSITIVE,
    help="the half-width of no effect, in the units of theta",
    kind="theta",
    hint="give the half-width of no effect, in the units of theta",
)
RELATIVE_MARGIN = Key("margin.relative", POSITIVE, help="the same, as a share of the null value")
MARGIN_KEYS = (MARGIN, RELATIVE_MARGIN)


def _read_margin(reader: Reader, model: Model) -> Real:
    """`margin`, or `margin.relative` times the size of the null value."""
    if not reader.has(RELATIVE_MARGIN):
        return reader.number(MARGIN)
    reader.refuse_both(MARGIN, RELATIVE_MARGIN)
    message = (
        f"`margin.relative` needs a null value of {model.theta_name} other than 0: give `margin` as a number"
    )
    reader.require(model.null != 0, RELATIVE_MARGIN, message)
    margin = reader.number(RELATIVE_MARGIN) * np.abs(model.null)
    reader.show(MARGIN, margin)
    return margin


@dataclass(frozen=True, kw_only=True)
class MarginRule(Rule, abstract=True):
    """A rule that takes theta within `margin` of the null value as no effect."""

    margin: Real

    @classmethod
    def read_margin(cls, reader: Reader, model: Model) -> Real:
        """For a posterior it has a limit: its masses are differences of logs that grow as its square."""
        margin = _read_margin(reader, model)
        if cls.divides_prior and model.can(Capability.EXACT_LAW):
            message = (
                "`margin` is over 1e7 standard errors, where rounding hides the posterior: check its units"
            )
            reader.require(margin <= MAX_MARGIN_ERRORS * model.typical_error(), MARGIN, message)
        return margin

    @classmethod
    def is_shown_unasked(cls, reader: Reader) -> bool:
        return reader.has(MARGIN)

    @property
    def lower_end(self) -> Real:
        return self.analyst.model.null - self.margin

    @property
    def upper_end(self) -> Real:
        return self.analyst.model.null + self.margin


@dataclass(frozen=True, kw_only=True)
class IntervalAgainstMargin(MarginRule, abstract=True):
    """A rule that sets an interval of theta beside the margin.

    A value lies beyond an end of the interval just where its one-sided doubt is at most `tail`.
    """

    alpha: Real

    keys = (*ALPHA_KEYS, *MARGIN_KEYS)

    @classmethod
    def read(cls, reader: Reader, analyst: Analyst) -> Self:
        return cls(
            analyst=analyst, alpha=read_alpha(reader, analyst), margin=cls.read_margin(reader, analyst.model)
        )

    @property
    @abstractmethod
    def tail(self) -> Real:
        """The chance that the interval leaves out at each end."""

    @abstractmethod
    def log_doubt(self, x: Floats, theta: Real, above: bool) -> Floats:
        """The log of the doubt that the truth is above (or below) theta: a p-value, or a posterior mass."""

    def outside_margin(self) -> list[Condition[Self]]:
        """For `rejects`: the interval lies wholly above the margin, or wholly below it."""
        level = -np.log(self.tail)
        return [
            Condition(lambda rule, x: -rule.log_doubt(x, rule.upper_end, above=True), level, "rising"),
            Condition(lambda rule, x: -rule.log_doubt(x, rule.lower_end, above=False), level, "falling"),
        ]

    def inside_margin(self) -> list[Condition[Self]]:
        """For `accepts`: the interval is below the margin's upper end, and above its lower end."""
        level = np.log(self.tail)
        return [
            Condition(lambda rule, x: rule.log_doubt(x, rule.upper_end, above=False), level, "rising"),
            Condition(lambda rule, x: rule.log_doubt(x, rule.lower_end, above=True), level, "falling"),
        ]
