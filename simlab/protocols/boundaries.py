"""Boundaries: the level of the stopping rule at each look."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import special

from simlab.keys.declaration import Choices, Key
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Real
from simlab.numerics.batch import Batch
from simlab.parts import Part, by_name, read_fields
from simlab.rules.base import Rule


@dataclass(frozen=True, kw_only=True)
class Boundary(Part, Batch, abstract=True):
    """How the rule that stops a study changes from look to look. It knows no rule but by `Rule.level`.

    Attributes
    ----------
    name
        Its word in an experiment.
    moves_level
        Whether it needs a rule with a level.
    """

    name: ClassVar[str]
    moves_level: ClassVar[bool] = True
    required_attributes = ("name",)

    @classmethod
    def read(cls, reader: Reader) -> Self:
        """By default each key is read into the field of the same name."""
        return cls(**read_fields(reader, cls.keys))

    @abstractmethod
    def rule_at(self, rule: Rule, n: Real, full_n: Real) -> Rule:
        """The rule at looks with `n` of the `full_n` observations."""


@dataclass(frozen=True, kw_only=True)
class Constant(Boundary):
    """The same rule at every look."""

    name = "constant"
    moves_level = False

    def rule_at(self, rule: Rule, n: Real, full_n: Real) -> Rule:
        return rule


@dataclass(frozen=True, kw_only=True)
class OBrienFleming(Boundary):
    """The critical z is the last look's times sqrt(full n / n) (O'Brien and Fleming 1979)."""

    name = "obrien-fleming"

    def rule_at(self, rule: Rule, n: Real, full_n: Real) -> Rule:
        level = rule.level()
        assert level
        z = special.ndtri(level.alpha / level.tails) * np.sqrt(full_n / n)
        return rule.at_level(np.clip(level.tails * special.ndtr(z), 1e-300, 1 - 1e-15))


BOUNDARIES: dict[str, type[Boundary]] = by_name(Constant, OBrienFleming)
BOUNDARY = Key(
    "boundary",
    Choices(BOUNDARIES),
    Constant.name,
    "how the level of the rule that stops the study moves; under `obrien-fleming`, `alpha` is the last "
    "look's",
)


def read_boundary(reader: Reader, stopping_rule: Rule) -> Boundary:
    boundary = BOUNDARIES[reader.word(BOUNDARY)]
    if boundary.moves_level and stopping_rule.level() is None:
        reader.fail(
            BOUNDARY,
            f"`boundary: {boundary.name}` does not combine with a stop on `{stopping_rule.name}`, which "
            "has no "
            "level to move: remove it, or stop on a rule that uses `alpha`",
        )
    return boundary.read(reader)
