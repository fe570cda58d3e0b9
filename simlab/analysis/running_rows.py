"""Checking that a table's rows are the cumulative looks of one study."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from simlab.analysis.table_reading import BLANK, KeyColumn
from simlab.errors import InputError
from simlab.formatting import number
from simlab.keys.declaration import Domain, Key
from simlab.keys.settings import Settings
from simlab.models.base import Model
from simlab.numerics.arrays import Floats, Mask

Place = Callable[[int], str]  # where a row is in its file

TOO_EARLY = "not a look: there are too few observations for the test"
NOTHING_NEW = "not a look: it repeats the row before"
TOTALS_SO_FAR = "With `planned_n`, each row holds the totals so far of one study"


class Totals(NamedTuple):
    """The columns that change as a study grows, each by its key."""

    sizes: dict[Key, Floats]
    data: dict[Key, Floats]


def read_totals(model: type[Model], columns: Mapping[str, KeyColumn], shared: Settings) -> Totals:
    """The columns of the model's sizes, and of its summaries of data."""

    def numbers(keys: Sequence[Key]) -> dict[Key, Floats]:
        return {key: columns[key.name].values.astype(float) for key in keys if key.name in columns}

    if model.size_key.name not in columns:
        raise InputError(f"{TOTALS_SO_FAR}, so the table needs a column `n`, or --map n=COLUMN", "n")
    sizes = [model.size_key, *(key for key in model.keys if key.kind == "size")]
    data = [*model.data_keys, *(model.published.growing if model.published else ())]
    for key in (*sizes, *data):
        if key.name in shared.values:
            raise InputError(f"{TOTALS_SO_FAR}, so `{key.name}` needs a column: remove the option", key.name)
    return Totals(numbers(sizes), numbers(data))


def require_one_design(columns: Mapping[str, KeyColumn], place: Place) -> None:
    """Refuse a change in any of these columns, which describe the model, the prior or a rule."""
    for key, column in columns.items():
        is_blank = column.kinds == BLANK
        differs = (is_blank != is_blank[0]) | (~is_blank & (column.values != column.values[0]))
        if differs.any():
            row = int(np.argmax(differs))
            message = (
                f"`{key}` is not the same as in the first row. With `planned_n` the rows are one study, "
                "whose model, prior and rules are fixed before it starts: give them one value"
            )
            raise InputError(message, key, row, place(row))


def rows_that_are_no_looks(totals: Totals) -> dict[str, Mask]:
    """By their reason, the rows that test nothing, and so spend no alpha."""
    too_early = np.any([(sizes >= 0) & (sizes < _least(key)) for key, sizes in totals.sizes.items()], axis=0)
    values = np.array([*totals.sizes.values(), *totals.data.values()])
    earlier, later = values[:, :-1], values[:, 1:]
    is_same = (earlier == later) | (np.isnan(earlier) & np.isnan(later))
    return {NOTHING_NEW: np.r_[False, is_same.all(axis=0)], TOO_EARLY: too_early}


def _least(size: Key) -> float:
    assert isinstance(size.domain, Domain)
    return size.domain.low


def require_cumulative(totals: Totals, is_look: Mask, place: Place) -> None:
    """Refuse sizes or counts that fall, and new results from no new observations."""
    sizes = {key.name: values for key, values in totals.sizes.items()}
    for name, values in sizes.items():
        _refuse_fall(f"`{name}`", name, values, place, "sort the rows from the first look to the last")
    has_not_grown = np.all([np.diff(values) == 0 for values in sizes.values()], axis=0)
    for row in (np.flatnonzero(has_not_grown & is_look[1:]) + 1).tolist():
        message = (
            f"the results differ from those of the row before, but `n` is still {number(sizes['n'][row])}. "
            f"{TOTALS_SO_FAR}: add up rows that each hold one period"
        )
        raise InputError(message, "n", row, place(row))

    advice = "add up rows that each hold one period"
    for key, counts in totals.data.items():
        if key.is_whole:
            _refuse_fall(f"`{key.name}`", key.name, counts, place, advice)
        if key.out_of:
            trials = sizes.get(key.out_of, sizes["n"])
            _refuse_fall(f"`{key.out_of}` less `{key.name}`", key.name, trials - counts, place, advice)


def _refuse_fall(what: str, key: str, values: Floats, place: Place, advice: str) -> None:
    for row in (np.flatnonzero(np.diff(values) < 0) + 1).tolist():
        fall = f"{what} falls from {number(values[row - 1])} to {number(values[row])}"
        raise InputError(f"{fall}. {TOTALS_SO_FAR}: {advice}", key, row, place(row))
