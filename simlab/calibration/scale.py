"""The line along which a key is searched. Its coordinate u rises from lax or small to strict or large."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from simlab.numerics.arrays import Index, Real
from simlab.rules.levels import ALPHA
from simlab.spec.cells import CellBatch
from simlab.spec.goal import Goal
from simlab.spec.trial import valid_cells

MAX_PLUGIN_N = 1e4  # a plugin draws raw data; `between` can go further


@dataclass
class Scale:
    kind: str  # logit, log or asinh
    sign: float  # of u
    negative: bool  # the values are all below 0
    is_whole: bool
    low: Real = None  # the ends of u, for each cell
    high: Real = None

    def unrounded(self, u: Real) -> Real:
        inverse = {"logit": special.expit, "log": np.exp, "asinh": lambda u: 1e-3 * np.sinh(u)}[self.kind]
        return inverse(self.sign * u) * (-1 if self.negative else 1)

    def value(self, u: Real) -> Real:
        return np.round(self.unrounded(u)) if self.is_whole else self.unrounded(u)

    def coordinate(self, value: Real) -> Real:
        value = -value if self.negative else value
        return self.sign * {"logit": special.logit, "log": np.log, "asinh": lambda x: np.arcsinh(1e3 * x)}[
            self.kind
        ](value)

    def stepped(self, cells: Index, u: Real, step: Real) -> Real:
        """u + step, kept inside the cells' range. A whole key moves by at least 1."""
        moved = u + step
        if self.is_whole:
            next_whole = self.coordinate(np.maximum(self.value(u) + np.sign(step), 0))
            moved = np.where(np.abs(next_whole - u) > np.abs(step), next_whole, moved)
        return np.clip(moved, self.low[cells], self.high[cells])

    def rounded(self, u: Real, towards: Real, digits: int) -> Real:
        """The value at u, rounded in the direction of another coordinate."""
        value = self.value(u)
        if self.is_whole:
            return value
        unit = 10 ** (np.floor(np.log10(np.maximum(np.abs(value), 1e-290))) + 1 - digits)
        steps = np.where(self.value(towards) > value, np.ceil(value / unit), np.floor(value / unit))
        return np.array([float(f"{number:.{digits}g}") for number in np.ravel(steps * unit)])


def _default_ends(cells: CellBatch, key: str) -> tuple[Real, Real]:
    domain, model = cells.key(key).domain, cells.design.world.model
    if cells.key(key).kind == "size" or domain.whole:
        least = max(np.ceil(domain.low), 1) if domain.whole else domain.low
        return least, min(domain.high, MAX_PLUGIN_N if model.runs_python else np.inf)
    if key == ALPHA.name and cells.design.rules.frequentist.max_alpha < 1:
        return 1e-15, cells.design.rules.frequentist.max_alpha
    if domain.high <= 1:
        return (1e-15, 0.9999) if domain.low >= 0 else (-0.9999, 0.9999)
    if cells.key(key).kind == "theta":
        error = model.typical_error()
        ends = 1e-4 * error, 1e3 * error * np.sqrt(np.maximum(model.n, 1))
        downward = cells.design.analyst.alternative == "less" and domain.low < 0
        return (-ends[1], -ends[0]) if downward else ends
    return max(domain.low, 1e-6), min(domain.high, 1e12)


def search_scale(cells: CellBatch, goal: Goal) -> Scale:
    key, domain = goal.solve, cells.key(goal.solve).domain
    low, high = goal.between or _default_ends(cells, key)
    is_whole, is_probability = domain.whole, domain.low >= 0 and domain.high <= 1
    if is_whole:
        low, high = np.ceil(low), np.floor(high)
    if is_probability:
        low, high = max(low, 1e-300 if low else 1e-15), min(high, 1 - 1e-9)
    elif domain.low >= 0 and np.all(low <= 0):
        low = 1.0 if is_whole else high * 1e-9
    negative = bool(np.all(high < 0))
    kind = "logit" if is_probability else "log" if negative or np.all(low > 0) else "asinh"
    scale = Scale(kind, -1.0 if cells.key(key).kind == "level" else 1.0, negative, is_whole)
    ends = np.sort([np.broadcast_to(scale.coordinate(end), len(cells)) for end in (low, high)], axis=0)
    inside = np.clip(np.nan_to_num(scale.coordinate(cells.settings.values[key]), nan=-np.inf), *ends)
    scale.low, scale.high = (_last_valid(cells, key, scale, inside, end) for end in ends)
    return scale


def _last_valid(cells: CellBatch, key: str, scale: Scale, valid: Real, end: Real) -> Real:
    """Bisect towards `end` for as long as the cells still pass every check."""
    trial = end
    for _ in range(24):
        passed = valid_cells(cells.settings.with_value(key, scale.value(trial)))
        valid, end = np.where(passed, trial, valid), np.where(passed, end, trial)
        if np.all(valid == end):
            break
        trial = (valid + end) / 2
    return valid
