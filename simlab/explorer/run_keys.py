"""The keys that vary in a run, and which of them a reader moves to reach each cell."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.formatting import number
from simlab.report.style import is_wide
from simlab.report.sweep import Sweep
from simlab.results.comparison import NAME

NOT_SET, REPEAT = "not set", "case number"


class Coded(NamedTuple):
    """A column as its different values, and which of them each cell has."""

    name: str
    texts: list[str]
    numbers: list[float | None] | None  # None for a column of words
    is_wide: bool  # whether its axis is logarithmic
    unset: int | None  # the code of the cells that have no value
    codes: list[int]


def coded(name: str, column: pd.Series) -> Coded:
    """Numbers are in rising order, and words in that of the experiment. Cells with no value come first."""
    is_numeric = pd.api.types.is_any_real_numeric_dtype(column)
    codes, uniques = pd.factorize(column, sort=is_numeric)
    values = uniques.tolist()
    texts = list(map(number if is_numeric else str, values))
    if len(set(texts)) < len(texts):  # they differ only in later digits
        texts = list(map(repr, values))
    has_log_axis = is_numeric and is_wide(values)
    numbers = [value if np.isfinite(value) else None for value in values] if is_numeric else None
    if codes.min() >= 0:
        return Coded(name, texts, numbers, has_log_axis, None, codes.tolist())
    return Coded(name, [NOT_SET, *texts], numbers and [None, *numbers], has_log_axis, 0, (codes + 1).tolist())


def varying_keys(sweep: Sweep) -> tuple[list[Coded], list[Coded]]:
    """The keys that get a control, which together tell all cells apart; and those that follow from them.

    A case's name leads, and other words come before numbers, so that a case is chosen before its sizes.
    """
    names = dict.fromkeys([NAME, *sweep.dimensions] if NAME in sweep.table else sweep.dimensions)
    keys = [coded(name, _given_values(sweep, name)) for name in names]
    keys.sort(key=lambda key: key.numbers is not None)
    controls: list[Coded] = []
    following: list[Coded] = []
    groups = np.zeros(len(sweep.table), np.int64)  # of the cells that the controls so far cannot tell apart
    for key in keys:
        finer, _ = pd.factorize(groups * len(key.texts) + np.array(key.codes))
        (controls if finer.max() > groups.max() else following).append(key)
        groups = finer
    repeats = pd.Series(groups).groupby(groups).cumcount()
    if repeats.any():  # cases that differ only in what the summary does not hold, such as their goals
        controls.insert(0, coded(REPEAT, (repeats + 1).astype(str)))
    return controls, following


def _given_values(sweep: Sweep, name: str) -> pd.Series:
    """A key's column without the values that were solved for, which are results."""
    column, error = sweep.table[name], sweep.manifest.companion("error", name)
    if error is None or not pd.api.types.is_numeric_dtype(column):
        return column
    return column.where(sweep.table[error].isna())
