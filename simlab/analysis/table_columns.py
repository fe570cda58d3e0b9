"""The results of `evidence` as the columns of a table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from simlab.analysis.quantities import OF_THE_DATA, OF_THE_RULES, Quantities
from simlab.errors import InputError, suggestion
from simlab.numerics.arrays import Floats, Integers
from simlab.verdicts import SCHOOLS

# Numbers with NaN where there is none; or words and flags, with None.
Column: TypeAlias = "Floats | NDArray[np.object_]"

USUAL_RESULTS = ("estimate", "statistic", "p_value", "bf10", "log_bf10", "posterior_null")
WHERE_THEY_APPLY = ("welch_p_value", "student_is_unsound")  # left out if no row has one
VERDICT_COLUMNS = {school: f"{school}_verdict" for school in SCHOOLS}  # a school's own name is a key
EVERY_RESULT = "all"


def wanted_results(results: Sequence[str] | str) -> list[str]:
    """The names that were asked for, spelt as the attributes are."""
    names = [results] if isinstance(results, str) else results
    return [name.strip().lower().replace("-", "_") for name in names]


def check_results(wanted: Sequence[str], of_rules: Iterable[str]) -> None:
    """Refuse a name that is no result. `of_rules` are the further results of the rules in use."""
    known = list(dict.fromkeys([*OF_THE_DATA, *OF_THE_RULES, *of_rules, EVERY_RESULT]))
    for name in wanted:
        if name not in known:
            raise InputError(f"there is no result {name!r}: {suggestion(name, known)}", "results")


def result_columns(found: Quantities, wanted: Sequence[str]) -> dict[str, Column]:
    """The usual results, those that are `wanted`, and the verdicts. An interval takes two columns."""
    available = (*OF_THE_DATA, *OF_THE_RULES, *found.givers)
    further = available if EVERY_RESULT in wanted else [name for name in wanted if name in available]
    values: dict[str, object] = {}
    for name in (*USUAL_RESULTS, *WHERE_THEY_APPLY, *further):
        value = getattr(found, name)
        if isinstance(value, tuple):
            values[f"{name}_low"], values[f"{name}_high"] = value
        elif value is not None:
            values[name] = value
        elif name in USUAL_RESULTS:
            values[name] = np.nan
    values |= {f"further_{name}": value for name, value in found.further_numbers.items()}
    for school, name in VERDICT_COLUMNS.items():
        values[name] = getattr(found, school)
    return {name: as_column(value, found.rows.size) for name, value in values.items()}


def as_column(value: object, size: int) -> Column:
    """One value for all rows, or an array of any shape with one for each."""
    flat = np.broadcast_to(np.ravel(np.asarray(value)), size)
    return flat.astype(float if flat.dtype.kind in "iuf" else object)


def fill(columns: dict[str, Column], size: int, rows: Integers, part: dict[str, Column]) -> None:
    """Put some rows' values in their places. A column that is new starts as `size` missing values."""
    for name, values in part.items():
        if name not in columns:
            columns[name] = np.full(size, np.nan) if values.dtype.kind == "f" else np.full(size, None)
        elif values.dtype != columns[name].dtype:
            columns[name] = columns[name].astype(object)
        columns[name][rows] = values
