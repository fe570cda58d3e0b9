"""Boundaries: the critical z of the stopping rule at each look.

Each is worked out for a z test. Other models take the same nominal p-value at each look.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import scipy  # which loads `scipy.optimize` only when it is used
from scipy import special

from simlab.keys.declaration import Choices, Domain, Key
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Floats, Real, floats
from simlab.numerics.batch import Batch
from simlab.parts import Part, by_name, read_fields
from simlab.protocols import walk
from simlab.rules.base import Rule

BOUND_TOLERANCE = 1e-9
SPENDS_MORE = (
    "Each look has the p-value of a z test's boundary, so with several degrees of freedom the type I error "
    "is somewhat above `alpha`: `calibrate` finds the `alpha` that holds it."
)

RHO = Key(
    "boundary_shape",
    Domain(0.01, 100, "from 0.01 to 100"),
    help="rho: by the share t of the study, t^rho of `alpha` is spent",
    hint="give rho; 1 is much like Pocock's boundary, and 3 like O'Brien and Fleming's",
)
GAMMA = Key(
    "boundary_shape",
    Domain(-40, 40, "from -40 to 40"),
    help="gamma: the lower it is, the later `alpha` is spent",
    hint="give gamma; 1 is much like Pocock's boundary, and -4 like O'Brien and Fleming's",
)


@dataclass(frozen=True, kw_only=True)
class Boundary(Part, Batch, abstract=True):
    """How the rule that stops a study changes from look to look. It knows no rule but by `Rule.level`.

    Attributes
    ----------
    name
        Its word in an experiment.
    moves_level
        Whether `alpha` is the whole study's level, from which it works out each look's.
    spends
        Whether it has a spending function, `log_spent`.
    needs_planned_looks
        Whether a look's bound depends on the later looks, so that they must fall as they were planned.
    """

    name: ClassVar[str]
    moves_level: ClassVar[bool] = True
    spends: ClassVar[bool] = False
    needs_planned_looks: ClassVar[bool] = False
    required_attributes = ("name",)

    @classmethod
    def read(cls, reader: Reader) -> Self:
        """By default each key is read into the field of the same name."""
        return cls(**read_fields(reader, cls.keys))

    @abstractmethod
    def critical_z(self, alpha: float, tails: int, fractions: Floats, is_final: bool = True) -> Floats:
        """The z from which one design rejects, at each look. `Rule.at_critical_z` applies it.

        Parameters
        ----------
        alpha, tails
            The level, and how many tails share it: see `Rule.raw_level`.
        fractions
            The rising shares of the planned information at which the looks fall. They may pass 1.
        is_final
            Whether the study ends at the last of them, which then spends all that is left.
        """

    def log_spent(self, level: float, fractions: Floats) -> Floats:
        """The log of how much of one tail's level is spent by each share of the information."""
        raise NotImplementedError

    def log_due(self, level: float, fractions: Floats) -> Floats:
        """The log of what is spent at each look alone."""
        log_spent = self.log_spent(level, fractions)
        own_share = -np.expm1(log_spent[:-1] - log_spent[1:])
        log_spent[1:] += np.log(np.maximum(own_share, np.finfo(float).eps))  # it may have rounded to 0
        return log_spent


@dataclass(frozen=True, kw_only=True)
class Constant(Boundary):
    """The same rule at every look, with no allowance for the others."""

    name = "constant"
    moves_level = False

    def critical_z(self, alpha: float, tails: int, fractions: Floats, is_final: bool = True) -> Floats:
        return np.full(fractions.size, -special.ndtri(alpha / tails))


@dataclass(frozen=True, kw_only=True)
class FixedShape(Boundary, abstract=True):
    """The critical z is C t^`exponent` at the share t, with C such that the whole study's level is alpha."""

    exponent: ClassVar[float]
    needs_planned_looks = True

    def critical_z(self, alpha: float, tails: int, fractions: Floats, is_final: bool = True) -> Floats:
        shape = (fractions / fractions[-1]) ** self.exponent
        single = -special.ndtri(alpha / tails)
        if fractions.size == 1:
            return floats(single * shape)

        def excess(constant: float) -> float:
            """On the scale of z, where it is close to a straight line."""
            log_chances = walk.log_crossing_chances(fractions, constant * shape, tails)
            log_level = min(np.logaddexp.reduce(log_chances), -1e-16)
            return float(walk.normal_bound(log_level) - single)

        # The last look alone spends alpha at the first of these; Bonferroni's inequality gives the second.
        low, high = single - 0.01, max(-special.ndtri(alpha / tails / fractions.size), 0) + 0.01
        return floats(scipy.optimize.brentq(excess, low, high, xtol=BOUND_TOLERANCE) * shape)


@dataclass(frozen=True, kw_only=True)
class Pocock(FixedShape):
    """The same critical z at every look (Pocock 1977)."""

    name = "pocock"
    exponent = 0.0


@dataclass(frozen=True, kw_only=True)
class OBrienFleming(FixedShape):
    """The critical z is the last look's over sqrt(t) (O'Brien and Fleming 1979)."""

    name = "obrien-fleming"
    exponent = -0.5


@dataclass(frozen=True, kw_only=True)
class Spending(Boundary, abstract=True):
    """Each bound is first crossed with the chance A(t) - A(t of the look before) (Lan and DeMets 1983)."""

    spends = True

    def critical_z(self, alpha: float, tails: int, fractions: Floats, is_final: bool = True) -> Floats:
        """The first look at or past the planned size spends all that is left; no later one can reject."""
        shares = np.minimum(fractions[: np.searchsorted(fractions, 1.0) + 1], 1.0)
        if is_final:
            shares[-1] = 1.0
        bounds = np.full(fractions.size, np.inf)
        log_due = self.log_due(alpha / tails, shares)
        bounds[: shares.size] = walk.spend(fractions[: shares.size], log_due, tails).bounds
        return bounds


@dataclass(frozen=True, kw_only=True)
class SpendingOBrienFleming(Spending):
    """A(t) = 2 Phi(Phi^-1(level / 2) / sqrt(t)) (Lan and DeMets 1983)."""

    name = "spending-obrien-fleming"

    def log_spent(self, level: float, fractions: Floats) -> Floats:
        return floats(np.log(2) + special.log_ndtr(special.ndtri(level / 2) / np.sqrt(fractions)))


@dataclass(frozen=True, kw_only=True)
class SpendingPocock(Spending):
    """A(t) = level log(1 + (e - 1) t) (Lan and DeMets 1983)."""

    name = "spending-pocock"

    def log_spent(self, level: float, fractions: Floats) -> Floats:
        return floats(np.log(level) + np.log(np.log1p((np.e - 1) * fractions)))


@dataclass(frozen=True, kw_only=True)
class SpendingPower(Spending):
    """A(t) = level t^rho (Kim and DeMets 1987)."""

    boundary_shape: Real

    name = "spending-power"
    keys = (RHO,)

    def log_spent(self, level: float, fractions: Floats) -> Floats:
        return floats(np.log(level) + self.boundary_shape * np.log(fractions))


@dataclass(frozen=True, kw_only=True)
class SpendingHwangShihDeCani(Spending):
    """A(t) = level (1 - exp(-gamma t)) / (1 - exp(-gamma)) (Hwang, Shih and DeCani 1990)."""

    boundary_shape: Real

    name = "spending-hwang-shih-decani"
    keys = (GAMMA,)

    def log_spent(self, level: float, fractions: Floats) -> Floats:
        gamma = self.boundary_shape  # exprel(x) = (exp(x) - 1) / x has no gap at gamma = 0
        share = fractions * special.exprel(-gamma * fractions) / special.exprel(-gamma)
        return floats(np.log(level) + np.log(share))

    def log_due(self, level: float, fractions: Floats) -> Floats:
        """A(t + d) - A(t) = exp(-gamma t) A(d), which loses no digits where nearly all is spent."""
        before = np.concatenate(([0.0], fractions[:-1]))
        return self.log_spent(level, fractions - before) - self.boundary_shape * before


BOUNDARIES: dict[str, type[Boundary]] = by_name(
    Constant,
    Pocock,
    OBrienFleming,
    SpendingOBrienFleming,
    SpendingPocock,
    SpendingPower,
    SpendingHwangShihDeCani,
)
BOUNDARY = Key(
    "boundary",
    Choices(BOUNDARIES),
    Constant.name,
    "the level, at each look, of the rule that stops the study; under all but `constant`, `alpha` is the "
    "whole study's",
)


def read_boundary(reader: Reader, stopping_rule: Rule) -> Boundary:
    """The boundary, which is refused if the rule has no level for it to move."""
    boundary = BOUNDARIES[reader.word(BOUNDARY)]
    if boundary.moves_level and stopping_rule.level() is None:
        reader.fail(
            BOUNDARY,
            f"`boundary: {boundary.name}` does not combine with a stop on `{stopping_rule.name}`, which "
            "has no level to move: remove it, or stop on a rule that uses `alpha`",
        )
    return boundary.read(reader)
