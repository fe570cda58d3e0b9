"""The line along which a key is searched. Its coordinate u rises from lax or small to strict or large."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np
from scipy import special

from simlab.keys.declaration import Domain, Key
from simlab.numerics.arrays import Flags, Floats, Integers, Real, Whole, floats
from simlab.protocols.design import Design
from simlab.rules.levels import ALPHA
from simlab.spec.cells import CellBatch
from simlab.spec.goal import Goal
from simlab.spec.trial import valid_cells

Numbers = TypeVar("Numbers", float, Floats)

MAX_PLUGIN_N = 1e4  # a plugin draws raw data; `between` can go further
MAX_EXACT_LOOKS = 2000  # where every trial must be exact; `between` can go further
LEAST_PROBABILITY, LARGEST_FRACTION = 1e-15, 0.9999  # searched unless `between` goes further
PROBABILITY_LIMITS = (1e-300, 1 - 1e-9)  # which not even `between` passes
THETA_ERRORS = (1e-4, 1e3)  # the least, in errors of the study; the largest, in those of one observation
OTHER_ENDS = (1e-6, 1e12)
NEAR_ZERO = 1e-9  # of the upper end: where a range that starts at 0 starts on a log scale
LIMIT_BISECTIONS = 24


class Transform(NamedTuple):
    """A rising map from a key's values onto the whole real line, and its inverse."""

    forward: np.ufunc
    inverse: np.ufunc
    unit: float = 1.0  # in which the values are taken


LOGIT = Transform(special.logit, special.expit)
LOG = Transform(np.log, np.exp)
# For a range that holds 0: linear within about a unit of it, and logarithmic beyond.
ASINH = Transform(np.arcsinh, np.sinh, unit=1e-3)


@dataclass
class Scale:
    """The map between a key's values and the coordinate u, and the range of u in each cell."""

    transform: Transform
    sign: float  # -1 if u rises as the transformed value falls
    is_negative: bool  # the values are all below 0, and their magnitude is transformed
    is_whole: bool
    low: Floats = field(default_factory=lambda: np.empty(0))
    high: Floats = field(default_factory=lambda: np.empty(0))

    def take(self, cells: Integers) -> Self:
        """The scale of some of the cells."""
        return replace(self, low=self.low[cells], high=self.high[cells])

    def unrounded(self, u: Numbers) -> Numbers:
        """The value at u, even where a whole key cannot take it."""
        magnitude: Numbers = self.transform.unit * self.transform.inverse(self.sign * u)
        return -magnitude if self.is_negative else magnitude

    def value(self, u: Numbers) -> Numbers:
        """The key's value at u."""
        value: Numbers = np.rint(self.unrounded(u)) if self.is_whole else self.unrounded(u)
        return value

    def coordinate(self, value: Numbers) -> Numbers:
        """The u of a value."""
        magnitude = -value if self.is_negative else value
        u: Numbers = self.sign * self.transform.forward(magnitude / self.transform.unit)
        return u

    def stepped(self, cells: Whole, u: Real, step: Real) -> Floats:
        """u + step, kept inside the cells' range. A whole key moves by at least 1."""
        moved = floats(u + step)
        if self.is_whole:
            next_whole = self.coordinate(floats(np.maximum(self.value(floats(u)) + np.sign(step), 0)))
            moved = np.where(np.abs(next_whole - u) > np.abs(step), next_whole, moved)
        return floats(np.clip(moved, self.low[cells], self.high[cells]))

    def rounded(self, u: Real, towards: Real, digits: int) -> Floats:
        """The value at u to some significant digits, rounded in the direction of another coordinate."""
        value = floats(self.value(floats(u)))
        if self.is_whole:
            return value
        exponent = np.floor(np.log10(np.maximum(np.abs(value), 1e-290)))
        unit = 10 ** (exponent + 1 - digits)
        rounds_up = self.value(floats(towards)) > value
        units = np.where(rounds_up, np.ceil(value / unit), np.floor(value / unit))
        # Through text, to get the double that is nearest to the decimal.
        return np.array([float(f"{number:.{digits}g}") for number in np.ravel(units * unit)])


def search_scale(cells: CellBatch, goal: Goal) -> Scale:
    """The scale and the range of a search.

    The range is the goal's `between`, or a default for the key's kind, cut to the key's domain. It is cut
    further only where the key is tied to another, as `looks.first` is to `n`.

    Parameters
    ----------
    cells
        The cells, at any valid value of the solved key.
    goal
        What to solve for.
    """
    key = cells.key(goal.solve)
    domain = key.domain
    assert isinstance(domain, Domain)
    low, high = _within(domain, *(goal.between or _default_ends(cells, key, domain)))
    is_negative = bool(np.all(high < 0))
    if _is_probability(domain):
        transform = LOGIT
    elif is_negative or np.all(low > 0):
        transform = LOG
    else:
        transform = ASINH
    scale = Scale(transform, -1.0 if key.kind == "level" else 1.0, is_negative, domain.whole)

    ends = np.sort([np.broadcast_to(scale.coordinate(end), len(cells)) for end in (low, high)], axis=0)
    current = scale.coordinate(floats(cells.settings.values[key.name]))
    valid = np.clip(np.nan_to_num(current, nan=-np.inf), *ends)
    is_affordable = _has_few_exact_looks if key.kind == "size" and not goal.between else None
    scale.low, scale.high = (_last_valid(cells, key, scale, valid, end, is_affordable) for end in ends)
    return scale


def exact_range(cells: CellBatch, goal: Goal, scale: Scale) -> Scale:
    """The part of each cell's range in which its goal's measures have exact values; NaN if there is none.

    It starts from an end of the range, as exact values are lost only with many looks or large counts.
    """
    key, design = cells.key(goal.solve), cells.design
    if not all(design.protocol.gives_exactly(m) for m in design.measures if m.name in goal.measures):
        return replace(scale, low=np.full(len(cells), np.nan), high=np.full(len(cells), np.nan))
    at_low, at_high = (
        valid_cells(cells.settings.with_value(key.name, scale.value(end)), _is_exact)
        for end in (scale.low, scale.high)
    )
    edge = scale.high
    if np.any(at_low != at_high):
        inside, outside = np.where(at_low, [scale.low, scale.high], [scale.high, scale.low])
        edge = _last_valid(cells, key, scale, inside, outside, _is_exact)
    low = np.select([at_low, at_high], [scale.low, edge], np.nan)
    return replace(scale, low=low, high=np.select([at_high, at_low], [scale.high, edge], np.nan))


def _is_exact(design: Design) -> Flags:
    return design.exact_cells


def _has_few_exact_looks(design: Design) -> Flags:
    """False where a size has so many looks that a search for it, on exact values, would take hours."""
    if not design.protocol.looks_grow_with_n:
        return True
    return np.logical_or(design.look_counts() <= MAX_EXACT_LOOKS, np.logical_not(design.exact_cells))


def _is_probability(domain: Domain) -> bool:
    return domain.low >= 0 and domain.high <= 1


def _default_ends(cells: CellBatch, key: Key, domain: Domain) -> tuple[Real, Real]:
    """The least and the largest value that are worth trying, for a goal without `between`."""
    model, max_alpha = cells.design.world.model, cells.design.rules.frequentist.max_alpha
    if key.kind == "size" or domain.whole:
        smallest = max(domain.low, 1) if domain.whole else domain.low
        return smallest, MAX_PLUGIN_N if model.runs_python else domain.high
    if key.name == ALPHA.name and max_alpha < 1:
        return LEAST_PROBABILITY, max_alpha
    if domain.high <= 1:
        return LEAST_PROBABILITY if domain.low >= 0 else -LARGEST_FRACTION, LARGEST_FRACTION
    if key.kind == "theta":
        error = model.typical_error()
        least, largest = THETA_ERRORS[0] * error, THETA_ERRORS[1] * error * np.sqrt(np.maximum(model.n, 1))
        is_downward = cells.design.analyst.alternative == "less" and domain.low < 0
        return (-largest, -least) if is_downward else (least, largest)
    return OTHER_ENDS


def _within(domain: Domain, low: Real, high: Real) -> tuple[Floats, Floats]:
    """The ends of a range, moved to where the key can be and its coordinate is finite."""
    if domain.whole:
        low, high = np.ceil(low), np.floor(high)
    if _is_probability(domain):
        low = np.where(low == 0, LEAST_PROBABILITY, np.maximum(low, PROBABILITY_LIMITS[0]))
        high = np.minimum(high, PROBABILITY_LIMITS[1])
    elif domain.low >= 0 and np.all(low <= 0):
        low = 1.0 if domain.whole else high * NEAR_ZERO
    return floats(np.maximum(low, domain.low)), floats(np.minimum(high, domain.high))


def _last_valid(
    cells: CellBatch,
    key: Key,
    scale: Scale,
    valid: Floats,
    end: Floats,
    also: Callable[[Design], Flags] | None,
) -> Floats:
    """`end` if the cells pass every check there; else the nearest coordinate that does, by bisection.

    A domain cannot state a limit that depends on other keys, such as a prior's mass on the tested side.
    `also` is a further check.
    """
    trial = end
    for _ in range(LIMIT_BISECTIONS):
        passed = valid_cells(cells.settings.with_value(key.name, scale.value(trial)), also)
        valid, end = np.where(passed, trial, valid), np.where(passed, end, trial)
        is_settled = np.abs(scale.value(valid) - scale.value(end)) <= 1 if scale.is_whole else valid == end
        if np.all(is_settled):
            break
        trial = (valid + end) / 2
    return scale.coordinate(scale.value(valid)) if scale.is_whole else valid
