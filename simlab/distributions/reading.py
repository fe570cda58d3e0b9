"""A distribution from the keys of an experiment."""

from typing import NamedTuple, TypeVar

import numpy as np

from simlab.distributions.base import LOG_NO_MASS, MIN_SHAPE, Distribution
from simlab.distributions.families import FAMILIES
from simlab.keys.declaration import POSITIVE, REAL, Choices, Domain, Key, Role
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Real

SHAPE = Domain(MIN_SHAPE, 1e12, f"a number from {MIN_SHAPE} to 1e12")
DF = Domain(0.5, 1e12, "a number from 0.5 to 1e12")
NEGLIGIBLE = 1e-6  # the mass that may be cut off without asking, where theta cannot go

Family = TypeVar("Family", bound=Distribution)
Span = tuple[float | None, float | None]  # the defaults of `low` and `high`


class TestedTerms(NamedTuple):
    """What the g-priors need to know of an F or chi-square test."""

    df: Real  # how many coefficients are tested
    rows: Real  # the noncentrality is this times theta^2
    jzs_scale: float | None = None  # the default of that family's `scale`
    jzs_unit: Real = 1.0  # the scale of theta when its `scale` is 1


class Defaults(NamedTuple):
    """What a distribution's keys mean when they are left out; None makes a key required."""

    family: str | None = None
    loc: Real = 0.0
    scale: Real | None = None
    span: Span = (None, None)  # of a uniform
    example: str = "{family: normal, scale: 0.1}"  # for the error when `family` is missing
    beta_span: Span = (0.0, 1.0)
    terms: TestedTerms | None = None  # without them the g-priors are refused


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
    g: Key

    @classmethod
    def of(cls, parent: str, role: Role, what: str) -> "DistributionKeys":
        """The keys under `parent`, all with this role. `what` is the help of `family`."""
        keys = (
            Key("family", Choices(tuple(FAMILIES)), help=what, role=role),
            Key("loc", REAL, help="its centre", role=role, kind="theta"),
            Key("scale", POSITIVE, help="its scale; never a variance", role=role, kind="theta"),
            Key("df", DF, help="its degrees of freedom", role=role),
            Key("low", REAL, help="its lower end", role=role, kind="theta"),
            Key("high", REAL, help="its upper end", role=role, kind="theta"),
            Key("a", SHAPE, help="the first shape of a beta; the shape of a gamma or a hyper-g", role=role),
            Key("b", SHAPE, help="the second shape of a beta, or the rate of a gamma", role=role),
            Key(
                "g", POSITIVE, help="the g of family `g`; if left out, the number of observations", role=role
            ),
        )
        return cls(*(key.under(parent) for key in keys))

    @property
    def parent(self) -> str:
        """The key that they are nested in."""
        return self.family.parent

    def read_loc_and_scale(self, reader: Reader, defaults: Defaults) -> tuple[Real, Real]:
        return reader.number(self.loc, defaults.loc), reader.number(self.scale, defaults.scale)

    def read_limits(self, reader: Reader, low: float | None, high: float | None) -> tuple[Real, Real]:
        """`low` and `high`, given their defaults, checked to be in that order."""
        first, last = _read_limit(reader, self.low, low), _read_limit(reader, self.high, high)
        reader.require(first < last, self.low, f"`{self.low.name}` must be below `{self.high.name}`")
        return first, last

    def read_truncation(self, reader: Reader, whole: Family) -> Family:
        """The distribution cut to `low` and `high`, if they are given. Some mass must be left."""
        cut = whole.truncate(*self.read_limits(reader, -np.inf, np.inf))
        message = f"`{self.parent}` has no mass between its `low` and `high`"
        reader.require(cut.log_kept > LOG_NO_MASS, self.parent, message)
        return cut


def _read_limit(reader: Reader, key: Key, default: float | None) -> Real:
    """One end. An infinite one that was left out is not read, so that it gets no column."""
    if default is not None and np.isinf(default) and not reader.has(key):
        return default
    return reader.number(key, default)


PRIOR = DistributionKeys.of("prior", "analyst", "the distribution of theta under H1, as the analyst sees it")


def read_distribution(reader: Reader, keys: DistributionKeys, defaults: Defaults) -> Distribution:
    """The distribution that some nested keys describe.

    Parameters
    ----------
    reader
        Holds the values that were given.
    keys
        Which distribution to read, such as `PRIOR`.
    defaults
        What the keys mean when they are left out.
    """
    key = keys.parent
    if defaults.family is None and not reader.has(keys.family):
        flags = " (in `simlab evidence`, --prior and --prior-scale or the like)" if keys is PRIOR else ""
        reader.fail(
            key, f"`{key}` has no default here, and needs a `family`: for instance {defaults.example}{flags}"
        )
    family = reader.word(keys.family, defaults.family)
    return FAMILIES[family].read(reader, keys, defaults)


def fit_to_support(
    reader: Reader,
    key: str,
    theta: Distribution,
    support: tuple[Real, Real],
    name: str,
    offset: Real = 0.0,
) -> Distribution:
    """The distribution without a negligible mass where theta cannot be. More than that is refused.

    Parameters
    ----------
    reader, key
        For the error: where the distribution was given.
    theta
        The distribution.
    support
        The least and the greatest value that theta can have.
    name
        What has those limits, in words.
    offset
        What the user's distribution was shifted by to give `theta`.
    """
    low, high = support
    first, last = theta.support
    if np.all((first >= low) & (last <= high)):
        return theta
    meaning = "theta - theta0" if np.any(offset) else "it"
    outside = -np.expm1(theta.log_mass(low, high))
    hint = "narrow it, or cut it off with `low` and `high`" if theta.has_spread else "make it smaller"
    if not theta.has_spread and np.all(high == np.inf) and np.all(low == offset):
        hint = "it is a size, and has no sign"
    reader.require(
        outside <= NEGLIGIBLE,
        key,
        lambda at: (
            f"`{key}` pushes {name} past its limits with probability {at(outside):.3g}; {meaning} must stay "
            f"within [{at(low - offset):.6g}, {at(high - offset):.6g}]: {hint}"
        ),
    )
    return theta.kept_within(low, high)
