"""Futility: the z under which a study is given up at an interim look, with the verdict "accept".

It never binds: the boundary is worked out without it, so the level holds if a study goes on regardless.
Here z counts towards the alternative, which mirrors the bounds for `less`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import scipy  # which loads `scipy.optimize` only when it is used
from scipy import special

from simlab.keys.declaration import FRACTION, Domain, Key, PlainList
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Floats, Real, Whole, floats
from simlab.numerics.batch import Batch
from simlab.parts import Capability
from simlab.protocols import walk
from simlab.protocols.boundaries import BOUND_TOLERANCE, Boundary
from simlab.rules.base import Rule

FUTILITY = "futility"
FORMS = "{z: 0}, {bounds: [0, 0.5]}, {conditional_power: 0.1} or {beta: 0.1}"
Z_RANGE = Domain(-37, 37, "a z from -37 to 37")

Z = Key("futility.z", Z_RANGE, help="stop and accept under this z, at every interim look")
BOUNDS = Key("futility.bounds", PlainList(), help="or under these, one for each interim look")
CONDITIONAL_POWER = Key(
    "futility.conditional_power",
    FRACTION,
    help="or when the chance of rejecting at the last look, if the trend so far goes on, is under this",
)
BETA = Key(
    "futility.beta",
    Domain(1e-12, 0.5, "from 1e-12 to 0.5"),
    help="or by bounds that spend this type II error, with the boundary's own spending function",
)


@dataclass(frozen=True, kw_only=True)
class Futility(Batch, ABC):
    """One way to set the futility bounds. It is chosen by its `key`.

    If it `spends`, it uses the boundary's spending function.
    """

    key: ClassVar[Key]
    spends: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def read(cls, reader: Reader, rule: Rule, boundary: Boundary, looks: Whole) -> Self:
        """Its value, for studies with this stopping rule and boundary, and so many looks."""

    @abstractmethod
    def bounds(self, boundary: Boundary, fractions: Floats, critical_z: Floats) -> Floats:
        """The bound at each interim look of one design. The arrays include the last look."""


@dataclass(frozen=True, kw_only=True)
class SameBound(Futility):
    """One z for every interim look."""

    z: Real

    key = Z

    @classmethod
    def read(cls, reader: Reader, rule: Rule, boundary: Boundary, looks: Whole) -> Self:
        return cls(z=reader.number(Z))

    def bounds(self, boundary: Boundary, fractions: Floats, critical_z: Floats) -> Floats:
        return np.full(fractions.size - 1, self.z)


@dataclass(frozen=True, kw_only=True)
class ListedBounds(Futility):
    """A z for each interim look."""

    listed: tuple[float, ...]

    key = BOUNDS

    @classmethod
    def read(cls, reader: Reader, rule: Rule, boundary: Boundary, looks: Whole) -> Self:
        given = reader.items(BOUNDS)
        listed = tuple(z for z in given if isinstance(z, float) and Z_RANGE.low <= z <= Z_RANGE.high)
        if len(listed) < len(given):
            reader.fail(BOUNDS, f"each of `{BOUNDS.name}` must be {Z_RANGE.text}")
        reader.require(
            looks - 1 == len(listed),
            BOUNDS,
            lambda at: (
                f"`{BOUNDS.name}` needs one z for each look but the last: give {at(floats(looks)) - 1:.0f}, "
                f"not {len(listed)}"
            ),
        )
        return cls(listed=listed)

    def bounds(self, boundary: Boundary, fractions: Floats, critical_z: Floats) -> Floats:
        return np.array(self.listed)


@dataclass(frozen=True, kw_only=True)
class ConditionalPower(Futility):
    """f = sqrt(t) (c + Phi^-1(power) sqrt(1 - t)), where c is the last critical z (Lan and Wittes 1988)."""

    power: Real

    key = CONDITIONAL_POWER

    @classmethod
    def read(cls, reader: Reader, rule: Rule, boundary: Boundary, looks: Whole) -> Self:
        return cls(power=reader.number(CONDITIONAL_POWER))

    def bounds(self, boundary: Boundary, fractions: Floats, critical_z: Floats) -> Floats:
        t = fractions[:-1]
        return floats(np.sqrt(t) * (critical_z[-1] + special.ndtri(self.power) * np.sqrt(1 - t)))


@dataclass(frozen=True, kw_only=True)
class BetaSpending(Futility):
    """Bounds that spend beta, under the drift that gives the design a power of 1 - beta.

    The drift is the mean of the last z. See Pampallona, Tsiatis and Kim (2001).
    """

    beta: Real

    key = BETA
    spends = True

    @classmethod
    def read(cls, reader: Reader, rule: Rule, boundary: Boundary, looks: Whole) -> Self:
        if not boundary.spends:
            reader.fail(
                BETA,
                f"`{BETA.name}` is spent by the boundary's spending function, and `boundary: "
                f"{boundary.name}` has none: choose a `spending-` boundary, or another form of `futility`",
            )
        beta = reader.number(BETA)
        message = f"`{BETA.name}` must leave a power above `alpha`: lower one of them"
        reader.require(1 - beta > rule.raw_level().alpha, BETA, message)
        return cls(beta=beta)

    def bounds(self, boundary: Boundary, fractions: Floats, critical_z: Floats) -> Floats:
        log_due, root_t = boundary.log_due(float(self.beta), fractions), np.sqrt(fractions)
        z_beta = -special.ndtri(self.beta)

        def shortfalls(drift: float) -> walk.Crossings:
            """The mean of z less z itself is a walk under H0, and futility is its upper bound."""
            rejecting = drift * root_t - critical_z
            return walk.spend(fractions, log_due, tails=1, lower=rejecting, last=rejecting[-1])

        def excess_power(drift: float) -> float:
            log_beta = min(np.logaddexp.reduce(shortfalls(drift).log_chances), -1e-16)
            return float(np.minimum(walk.normal_bound(log_beta), 1e3) - z_beta)

        # The last look has only its own share of beta to lose, so this drift gives too much power.
        high = critical_z[-1] + walk.normal_bound(log_due[-1]) + 0.01
        low = min(critical_z.min(), 0.0) - 1
        drift = scipy.optimize.brentq(excess_power, low, high, xtol=BOUND_TOLERANCE)
        return floats(drift * root_t - shortfalls(drift).bounds)[:-1]


FUTILITY_FORMS: tuple[type[Futility], ...] = (SameBound, ListedBounds, ConditionalPower, BetaSpending)
FUTILITY_KEYS = tuple(form.key for form in FUTILITY_FORMS)


def read_futility(reader: Reader, stopping_rule: Rule, boundary: Boundary, looks: Whole) -> Futility | None:
    """The futility rule, if one is given. It is refused where it cannot apply."""
    if not reader.has(FUTILITY):
        return None
    forms = [form for form in FUTILITY_FORMS if reader.has(form.key)]
    if len(forms) != 1 or FUTILITY in reader.settings.values:
        reader.fail(FUTILITY, f"write `futility` as one of {FORMS}")
    key = forms[0].key
    if not stopping_rule.takes_futility:
        reader.fail(
            key,
            f"`futility` does not combine with a stop on `{stopping_rule.name}`: remove it, or stop on a "
            "one-sided p-value",
        )
    stopping_rule.analyst.model.require(reader, [Capability.SIDES], key.name, "`futility`")
    if stopping_rule.analyst.tails != 1:
        reader.fail(key, "`futility` needs a one-sided test: give `alternative: greater` or `less`")
    reader.require(looks > 1, key, "`futility` acts at interim looks, and this study has only one look")
    return forms[0].read(reader, stopping_rule, boundary, looks)
