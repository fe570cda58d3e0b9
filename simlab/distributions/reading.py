"""A distribution from the keys of an experiment."""

from typing import NamedTuple

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Beta, Cauchy, Gamma, Moment, Normal, Point, StudentT, Uniform
from simlab.numerics.batch import Real
from simlab.settings import POSITIVE, REAL, Domain, Settings

FAMILIES = ("normal", "cauchy", "student-t", "moment", "uniform", "beta", "gamma", "point")
PARAMETERS = ("family", "loc", "scale", "df", "low", "high", "a", "b")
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


def read_distribution(settings: Settings, key: str, defaults: Defaults) -> Distribution:
    def number(name: str, domain: Domain, default: Real = None) -> Real:
        return settings.number(f"{key}.{name}", domain, default)

    def limits(low: Real, high: Real) -> tuple[Real, Real]:
        low, high = (
            number(name, REAL, end)
            if settings.has(f"{key}.{name}") or end is None or np.isfinite(end)
            else end
            for name, end in (("low", low), ("high", high))
        )
        settings.require(low < high, f"{key}.low", f"`{key}.low` must be below `{key}.high`")
        return low, high

    if defaults.family is None and not settings.has(f"{key}.family"):
        flags = " (in `simlab evidence`, --prior and --prior-scale or the like)" if key == "prior" else ""
        settings.fail(
            key, f"`{key}` has no default here, and needs a `family`: for instance {defaults.example}{flags}"
        )
    family = settings.choice(f"{key}.family", FAMILIES, defaults.family)
    if family == "point":
        return Point(loc=number("loc", REAL))
    if family in ("uniform", "beta"):
        low, high = limits(*(defaults.span if family == "uniform" else defaults.beta_span))
        if family == "uniform":
            return Uniform(loc=low, scale=high - low)
        return Beta(loc=low, scale=high - low, a=number("a", SHAPE, 1.0), b=number("b", SHAPE, 1.0))
    whole: Distribution
    if family == "gamma":
        by_rate = settings.has(f"{key}.b")
        scale = 1 / number("b", POSITIVE) if by_rate else number("scale", POSITIVE)
        whole = Gamma(a=number("a", SHAPE), scale=scale)
    else:
        place = {"loc": number("loc", REAL, defaults.loc), "scale": number("scale", POSITIVE, defaults.scale)}
        if family == "student-t":
            whole = StudentT(df=number("df", DF), **place)
        else:
            whole = {"normal": Normal, "cauchy": Cauchy, "moment": Moment}[family](**place)
    cut = whole.truncate(*limits(-np.inf, np.inf))
    settings.require(cut.log_kept > -500, key, f"`{key}` has no mass between its `low` and `high`")
    return cut


def fit_to_support(
    settings: Settings,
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
    settings.require(
        outside <= NEGLIGIBLE,
        key,
        lambda at: (
            f"`{key}` pushes {name} past its limits with probability {at(outside):.3g}; {meaning} must stay "
            f"within [{at(low - offset):.6g}, {at(high - offset):.6g}]: {mend}"
        ),
    )
    return theta.truncate(np.where(first < low, low, -np.inf), np.where(last > high, high, np.inf))
