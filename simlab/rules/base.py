"""What a rule is: a few conditions on the statistic, which give both its verdicts and its cut points."""

from __future__ import annotations

import inspect
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, Self, TypeVar, get_args

import numpy as np
from scipy import special

from simlab.errors import InputError
from simlab.keys.declaration import FRACTION
from simlab.keys.reader import Reader
from simlab.models.test import AxisToData
from simlab.numerics.arrays import Codes, Flags, Floats, Integers, Mask, Real
from simlab.numerics.batch import Batch, no_nan, pick
from simlab.numerics.roots import Axis, Shape, cut_points, excess_over
from simlab.parts import Part, Show, read_fields
from simlab.rules.analyst import Analyst
from simlab.verdicts import ACCEPT, REJECT, UNDECIDED, VERDICTS, CutPoints, School

AnyRule = TypeVar("AnyRule", bound="Rule")
SHAPES = get_args(Shape)


@dataclass(frozen=True)
class Condition(Generic[AnyRule]):
    """A score of the data, to be compared with a level.

    Parameters
    ----------
    score
        A function of the rule and of x, such as a method taken from the rule's class. It must use the
        rule that it is given, which may be a part of the batch.
    level
        What the score is compared with. Values within 1e-12 of it count as equal.
    shape
        How the score moves as x rises: ``rising``, ``falling``, or ``valley`` (down and then up).
    symmetric
        Whether the score is the same at x and -x, which halves the search for a valley's cut points.
    spares_null
        Whether a valley is known to lie under the level where the estimate equals the null value. The
        sign of the estimate then tells its two sides apart.
    """

    score: Callable[[AnyRule, Floats], Floats]
    level: Real
    shape: Shape
    symmetric: Flags = False
    spares_null: Flags = False

    def __post_init__(self) -> None:
        if not isinstance(self.shape, str) or self.shape not in SHAPES:
            raise InputError(f"a condition's `shape` is one of {', '.join(SHAPES)}, not {self.shape!r}")
        if inspect.ismethod(self.score):
            name = self.score.__qualname__
            raise InputError(f"a condition's score is taken from the class: write `{name}`, without `self`")


class Level(NamedTuple):
    """A rule's alpha, and how many tails it is shared between.

    If `is_adjusted`, the rule corrects its p-values for selection and `validity` before they meet alpha.
    """

    alpha: Real
    tails: int
    is_adjusted: bool = False


@dataclass(frozen=True, kw_only=True)
class Rule(Part, Batch, abstract=True):
    """A way to reach a verdict. Subclass it as a frozen dataclass, with a field for each of its `keys`.

    Each field holds one number, or an array with one for each cell of a batch, so write the methods
    with NumPy. A subclass must define `name`, `school`, `wording` and `rejects`.

    Attributes
    ----------
    name
        Its word in an experiment.
    school
        ``frequentist`` or ``bayesian``: the key that chooses it.
    wording
        What it does, to follow "The Bayesian" or "The frequentist". A key in braces stands for its value.
    verdicts
        The verdicts that it can give. With "accept" it needs `accepts`, unless it is never "undecided".
    uses_lambda
        Whether it reads the analyst's `assumed_lambda`, as `analyst.posterior_null` does.
    uses_prior
        Whether a frequentist rule reads `prior`, which it then has even with `bayesian: none`.
    divides_prior
        Whether it compares regions of the prior, which a point does not have.
    tests_sharp_null
        Whether it asks if theta is exactly the null value.
    takes_futility
        Whether it defines `with_futility`.
    max_alpha
        Calibration searches `alpha` up to this.
    analyst
        The model, the side and the prior that it judges with.
    seeks_acceptance
        If false, "accept" is not told from "undecided", which saves work where nothing asks.
    """

    analyst: Analyst
    seeks_acceptance: bool = True

    name: ClassVar[str]
    school: ClassVar[School]
    wording: ClassVar[str]
    verdicts: ClassVar[tuple[str, ...]] = ("reject", "undecided")
    uses_lambda: ClassVar[bool] = False
    uses_prior: ClassVar[bool] = False
    divides_prior: ClassVar[bool] = False
    tests_sharp_null: ClassVar[bool] = False
    takes_futility: ClassVar[bool] = False
    max_alpha: ClassVar[float] = 1.0
    required_attributes = ("name", "school", "wording")

    @classmethod
    def missing_members(cls) -> list[str]:
        missing = super().missing_members()
        has_conditions = cls.accepts is not Rule.accepts
        if has_conditions and "accept" not in cls.verdicts:
            missing.append('verdicts (with "accept" among them, as it defines accepts)')
        if not has_conditions and set(cls.verdicts) == set(VERDICTS):
            missing.append("accepts")
        return missing

    # What a rule defines

    @classmethod
    def read(cls, reader: Reader, analyst: Analyst) -> Self:
        """The rule for some cells. By default each key is read into the field of the same name."""
        return cls(analyst=analyst, **read_fields(reader, cls.keys))

    @abstractmethod
    def rejects(self) -> Sequence[Condition[Self]]:
        """The rule rejects where the score of any of these is at least its level."""

    def accepts(self) -> Sequence[Condition[Self]]:
        """Unless it rejects, the rule accepts where the score of each of these is at most its level."""
        return []

    def applies(self) -> Flags:
        """The cells in which the rule has a meaning. Elsewhere it is refused with `why_not`."""
        return True

    def suits_prior(self) -> Flags:
        """The cells whose prior is worth trying, when `evidence` looks for a width that flips the verdict."""
        return self.applies()

    def why_not(self) -> tuple[str, str]:
        """The key at fault where the rule does not apply, and the message."""
        return self.school, f"the rule `{self.name}` does not apply here"

    def level(self) -> Level | None:
        """Its alpha, if it has one that a boundary can move."""
        return None

    def at_level(self, alpha: Real) -> Self:
        """The same rule with another alpha."""
        return self.replace(alpha=alpha)

    def with_futility(self, z: Real) -> Self:
        """The same rule, which also accepts where the p-value is larger than that of this z."""
        raise NotImplementedError

    @classmethod
    def is_shown_unasked(cls, reader: Reader) -> bool:
        """Whether `evidence` gives its verdict when another rule was chosen."""
        return False

    def further_results(self) -> Mapping[str, Callable[[Self, Floats], Floats]]:
        """What it adds to `evidence`: by name, functions of the rule and of x."""
        return {}

    # What follows

    @classmethod
    def describe(cls, show: Show) -> str:
        """Its `wording`, with the values of its keys."""
        return cls.wording.format_map({key.column: _Shown(show, key.name) for key in cls.keys})

    def raw_level(self) -> Level:
        """Its level for p-values that are not adjusted, which is what a boundary shares between looks."""
        level = self.level()
        assert level
        return Level(self.analyst.raw_level(level.alpha) if level.is_adjusted else level.alpha, level.tails)

    def at_critical_z(self, z: Real) -> Self:
        """The same rule with the normal tails beyond z as its `raw_level`, but at least 1e-300."""
        level = self.level()
        assert level
        nominal = np.clip(level.tails * special.ndtr(-z), FRACTION.low, FRACTION.high)
        return self.at_level(self.analyst.adjusted(nominal) if level.is_adjusted else nominal)

    @property
    def is_applied(self) -> bool:
        """False for the stand-in of a school that takes no part."""
        return bool(self.verdicts)

    def gives(self, verdict: int) -> bool:
        """Whether the rule can ever give a verdict."""
        return VERDICTS[verdict] in self.verdicts

    def judge(self, x: Floats) -> Codes:
        """The verdict at each x, by working out the evidence there."""
        rejected = self._any_reached(self.rejects(), x, strict=False)
        unless_rejected = np.full(rejected.shape, UNDECIDED, np.int8)
        if self.gives(ACCEPT) and self.seeks_acceptance:
            unless_rejected[~self._any_reached(self.accepts(), x, strict=True)] = ACCEPT
        return np.where(rejected, np.int8(REJECT), unless_rejected)

    def _any_reached(self, conditions: Sequence[Condition[Self]], x: Floats, strict: bool) -> Mask:
        reached = np.zeros(x.shape[-1], bool)
        for condition in conditions:
            excess = excess_over(condition.score(self, x), condition.level, strict)
            reached |= no_nan(excess, "a verdict") >= 0
        return reached

    def score_cuts(self, size: int) -> CutPoints | None:
        """Cut points on the model's score that need no search, and so exist for any model with a score."""
        return None

    def search_cuts(self, size: int, axis: Axis, to_data: AxisToData | None = None) -> CutPoints:
        """The cut points of each of `size` members along an axis, which is x unless `to_data` maps it."""
        reject_below, reject_from = self._unreached_between(self.rejects(), size, axis, to_data, strict=False)
        accept_from = accept_below = np.full(size, np.inf)
        if self.gives(ACCEPT) and self.seeks_acceptance:
            accept_from, accept_below = self._unreached_between(
                self.accepts(), size, axis, to_data, strict=True
            )
        return CutPoints(reject_below, reject_from, accept_from, accept_below)

    def _unreached_between(
        self,
        conditions: Sequence[Condition[Self]],
        size: int,
        axis: Axis,
        to_data: AxisToData | None,
        strict: bool,
    ) -> tuple[Floats, Floats]:
        """The interval of the axis in which no score reaches (or, if `strict`, passes) its level."""

        def own_interval(condition: Condition[Self]) -> tuple[Floats, Floats]:
            def excess(members: Integers, at: Floats) -> Floats:
                score = condition.score(self.take(members), to_data(members, at) if to_data else at)
                return excess_over(score, pick(condition.level, members), strict)

            return cut_points(excess, condition.shape, axis, size, symmetric=condition.symmetric)

        low, high = np.full(size, -np.inf), np.full(size, np.inf)
        for own_low, own_high in map(own_interval, conditions):
            low, high = np.maximum(low, own_low), np.minimum(high, own_high)
        return low, high


class _Shown(NamedTuple):
    """A key's value in words, worked out only if the wording names the key."""

    show: Show
    name: str

    def __format__(self, _: str) -> str:
        return self.show(self.name)
