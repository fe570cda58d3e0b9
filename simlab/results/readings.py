"""The value that a reader is shown for a column of the summary: simulated, exact, or a bound."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from statistics import NormalDist
from typing import NamedTuple

import pyarrow as pa

from simlab.formatting import plain, plus_minus
from simlab.results.manifest import Manifest

FEW_EVENTS = 20  # a value with a relative error above 1 / sqrt(20) rests, in effect, on fewer
BOUND_ERRORS = 4  # the truth lies within so many standard errors, even of a rate with no events
BOUND_DIGITS = 2
CLEAR_ERRORS = 3  # a difference of more standard errors is taken as real
NEARLY_ONE = 0.9999
STATUS, UNREACHABLE = "calibration_status", "unreachable"
SHIP_MEASURES = ("false_ship_rate", "missed_win_rate", "mean_gain")  # each has a `bayes_` twin
OBSERVED_RATES = ("p_value", "posterior_null")
TOO_FEW = "too few"


class Reading(NamedTuple):
    """One value of one cell. An error of 0 means exact, and None means unknown."""

    value: float | None
    error: float | None = 0.0
    is_rate: bool = False

    @property
    def is_thin(self) -> bool:
        """Whether it is simulated, and rests on few events, or on few exceptions to a rate near 1."""
        if self.value is None or not self.error:
            return False
        size = min(self.value, 1 - self.value) if self.is_rate else abs(self.value)
        return size < math.sqrt(FEW_EVENTS) * self.error

    @property
    def is_bound(self) -> bool:
        """Whether it is written as a bound."""
        return self.is_rate and self.is_thin

    def __str__(self) -> str:
        if self.value is None:
            return plain(None)
        if self.is_bound and self.error:
            return _bound(self.value, self.error)
        if self.is_rate and self.error == 0 and NEARLY_ONE < self.value < 1:
            return f">{NEARLY_ONE}"
        return plus_minus(self.value, self.error)


def _bound(rate: float, error: float) -> str:
    """A bound on the side away from the nearer of 0 and 1, rounded outwards."""
    reach = min(rate, 1 - rate) + BOUND_ERRORS * error
    rounded = Context(BOUND_DIGITS, ROUND_CEILING).create_decimal(repr(reach))
    if rounded >= 1:
        return TOO_FEW
    if rate <= 0.5:
        return f"<{float(rounded):g}"
    return f">{Context(12, ROUND_FLOOR).subtract(Decimal(1), rounded).normalize()}"


def solution_text(solution: Reading) -> str:
    """A value that was solved for. An exact one has more digits than a measure, as it will be typed again."""
    return str(solution) if solution.error else plain(solution.value)


def readings(manifest: Manifest, summary: pa.Table, name: str, prefer_exact: bool = False) -> list[Reading]:
    """A column of numbers. A simulated value that is missing or thin gives way to the exact one."""
    role = manifest.roles[name]
    is_rate = manifest.roles[role.of or name].is_rate or name in OBSERVED_RATES
    error_name, exact_name = manifest.companion("error", name), manifest.companion("exact", name)
    values = summary[name].to_pylist()
    errors = summary[error_name].to_pylist() if error_name else [0.0] * len(values)
    if role.role == "solved":  # a cell that was given the value has no error
        errors = [error or 0.0 for error in errors]
    exact_values = summary[exact_name].to_pylist() if exact_name else [None] * len(values)
    found = []
    for value, error, exact, is_moot in zip(values, errors, exact_values, moot(summary, name), strict=True):
        simulated = Reading(value, error, is_rate)
        if is_moot:
            found.append(Reading(None))
        elif exact is not None and (prefer_exact or value is None or simulated.is_thin):
            found.append(Reading(exact, 0.0, is_rate))
        else:
            found.append(simulated)
    return found


def column(summary: pa.Table, name: str) -> list[float | str | None]:
    """A column's values; all None if the summary lacks it."""
    return list(summary[name].to_pylist()) if name in summary.column_names else [None] * summary.num_rows


def moot(summary: pa.Table, measure: str) -> list[bool]:
    """For each cell, whether the measure says nothing: a test for a decrease never ships."""
    if measure.removeprefix("bayes_") not in SHIP_MEASURES:
        return [False] * summary.num_rows
    return [alternative == "less" for alternative in column(summary, "alternative")]


def unsolved(summary: pa.Table) -> list[bool]:
    """For each cell, whether it has a goal that could not be met."""
    return [status == UNREACHABLE for status in column(summary, STATUS)]


def differ(one: Reading, other: Reading, least: float, among: int = 1) -> bool:
    """Whether two values are further apart than `least`, and than their errors explain.

    A pair that was picked as the widest `among` several must clear more errors (Bonferroni's rule).
    """
    if one.value is None or other.value is None:
        return False
    errors = -NormalDist().inv_cdf(NormalDist().cdf(-CLEAR_ERRORS) / among)
    noise = errors * math.hypot(one.error or 0, other.error or 0)
    return abs(one.value - other.value) > max(noise, least)
