"""A distribution from the keys of an experiment."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simlab.distributions.base import LOG_NO_MASS, Distribution
from simlab.distributions.families import Beta, Cauchy, Gamma, Moment, Normal, Point, StudentT, Uniform
from simlab.keys.declaration import POSITIVE, REAL, Choices, Domain, Key, Role
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Real

FAMILIES = ("normal", "cauchy", "student-t", "moment", "uniform", "beta", "gamma", "point")
SHAPE = Domain(0.05, 1e12, "a number from 0.05 to 1e12")
DF = Domain(0.5, 1e12, "a number from 0.5 to 1e12")
NEGLIGIBLE = 1e-6  # the mass that may be cut off without asking, where theta cannot go


class Defaults(NamedTuple):
    """What a distribution's keys mean when they are left out; None makes a key required."""

    family: str | None = None
    loc: Real = 0.0
    scale: Real = None
    span: tuple[Real, Real] = (None, None)  # of a uniform
    example: str = "{family: normal, scale: 0.1}"
    beta_span: tuple[Real, Real] = (0.0, 1.0)


class DistributionKeys(NamedTuple):
    """The keys that are nested in one distribution."""

    family: Key
    loc: Key
    scale: Key
    df: Key
    low: Key
    high: Key
    a: Key
    b: Key

    @classmethod
    def of(cls, parent: str, role: Role, what: str) -> "DistributionKeys":
        keys = (
            Key("family", Choices(FAMILIES), help=what, role=role),
            Key("loc", REAL, help="its centre", role=role, kind="theta"),
            Key("scale", POSITIVE, help="its scale; never a variance", role=role, kind="theta"),
            Key("df", DF, help="its degrees of freedom", role=role),
            Key("low", REAL, help="its lower end", role=role, kind="theta"),
            Key("high", REAL, help="its upper end", role=role, kind="theta"),
            Key("a", SHAPE, help="the first shape of a beta, or the shape of a gamma", role=role),
            Key("b", SHAPE, help="the second shape of a beta, or the rate of a gamma", role=role),
        )
        return cls(*(key.under(parent) for key in keys))

    @property
    def parent(self) -> str:
        return self.family.parent


PRIOR = DistributionKeys.of("prior", "analyst", "the distribution of theta under H1, as the analyst sees it")


def read_distribution(reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Distribution:
    key = keys.parent

    def number(name: str, domain: Domain, default: Real = None) -> Real:
        return reader.number(replace(getattr(keys, name), domain=domain), default)

    def limits(low: Real, high: Real) -> tuple[Real, Real]:
        low, high = (
            number(name, REAL, end) if reader.has(f"{key}.{name}") or end is None or np.isfinite(end) else end
            for name, end in (("low", low), ("high", high))
        )
        reader.require(low < high, keys.low, f"`{key}.low` must be below `{key}.high`")
        return low, high

    if defaults.family is None and not reader.has(keys.family):
        flags = " (in `simlab evidence`, --prior and --prior-scale or the like)" if keys is PRIOR else ""
        reader.fail(
            key, f"`{key}` has no default here, and needs a `family`: for instance {defaults.example}{flags}"
        )
    family = reader.word(keys.family, defaults.family)
    if family == "point":
        return Point(loc=number("loc", REAL))
    if family in ("uniform", "beta"):
        low, high = limits(*(defaults.span if family == "uniform" else defaults.beta_span))
        if family == "uniform":
            return Uniform(loc=low, scale=high - low)
        return Beta(loc=low, scale=high - low, a=number("a", SHAPE, 1.0), b=number("b", SHAPE, 1.0))
    whole: Distribution
    if family == "gamma":
        by_rate = reader.has(f"{key}.b")
        scale = 1 / number("b", POSITIVE) if by_rate else number("scale", POSITIVE)
        whole = Gamma(a=number("a", SHAPE), scale=scale)
    else:
        place = {"loc": number("loc", REAL, defaults.loc), "scale": number("scale", POSITIVE, defaults.scale)}
        if family == "student-t":
            whole = StudentT(df=number("df", DF), **place)
        else:
            whole = {"normal": Normal, "cauchy": Cauchy, "moment": Moment}[family](**place)
    cut = whole.truncate(*limits(-np.inf, np.inf))
    reader.require(cut.log_kept > LOG_NO_MASS, key, f"`{key}` has no mass between its `low` and `high`")
    return cut


def fit_to_support(
    reader: Reader,
    key: str,
    theta: Distribution,
    support: tuple[Real, Real],
    name: str,
    offset: Real = 0.0,
) -> Distribution:
    """Refuse a distribution that puts theta where it cannot be. `offset` is what the user's is shifted by."""
    low, high = support
    first, last = theta.support
    if np.all((first >= low) & (last <= high)):
        return theta
    meaning = "theta - theta0" if np.any(offset) else "it"
    outside = -np.expm1(theta.log_mass(low, high))
    mend = "make it smaller" if isinstance(theta, Point) else "narrow it, or cut it off with `low` and `high`"
    reader.require(
        outside <= NEGLIGIBLE,
        key,
        lambda at: (
            f"`{key}` pushes {name} past its limits with probability {at(outside):.3g}; {meaning} must stay "
            f"within [{at(low - offset):.6g}, {at(high - offset):.6g}]: {mend}"
        ),
    )
    return theta.truncate(np.where(first < low, low, -np.inf), np.where(last > high, high, np.inf))
