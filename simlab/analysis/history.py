"""Past experiments as estimates with standard errors, from a table in any of the forms that `fit` takes."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simlab.analysis import history_columns, interval_ends
from simlab.analysis.history_columns import Columns, Summarised, as_options
from simlab.data.sheet import Sheet
from simlab.errors import InputError
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings
from simlab.numerics.arrays import Floats, Integers, floats

MIN_EXPERIMENTS, MAX_EXPERIMENTS = 10, 2_000_000
MAX_Z = 1e6
PERCENT, PLAIN = UNITS = ("percent", "plain")  # each may end a key, as in `se_percent`
SIZE_KEYS = ("n", "n2")  # they have no unit
MAX_MISMATCH = 0.1  # between a standard error and the root of its variance, as a share


class History(NamedTuple):
    """Past experiments, what was read, and what to know about it."""

    estimates: Floats
    errors: Floats
    data_read: list[str]
    notes: list[str]
    is_rough: bool = False  # most are too small for a normal curve to stand for their likelihood


class CompleteRows(NamedTuple):
    """The experiments with no missing value."""

    values: dict[str, Floats]  # by key
    rows: Integers  # among all the experiments
    origin_of: Callable[[int], str]  # of a row among them all
    notes: list[str]

    def place(self, index: int) -> str:
        return self.origin_of(int(self.rows[index]))

    def error(self, index: int, message: str) -> InputError:
        return InputError(message, row=int(self.rows[index]), origin=self.place(index))


def from_sequences(estimates: ArrayLike, errors: ArrayLike | None) -> History:
    """The experiments of two sequences of one length."""
    try:
        both = floats(np.ma.array([estimates, errors], float).filled(np.nan)).reshape(2, -1)
    except (TypeError, ValueError):
        raise InputError(
            "give a file or a DataFrame, or estimates and standard errors as two sequences of one length"
        ) from None
    complete = _complete_rows({"estimate": both[0], "se": both[1]}, lambda row: f"experiment {row}")
    history = _from_estimates(complete, {})
    return history._replace(notes=complete.notes)


def from_sheet(sheet: Sheet, typed: Mapping[str, str]) -> History:
    """The experiments of a table.

    Parameters
    ----------
    sheet
        One experiment in each row.
    typed
        The columns that the user named, by key. A key may end in one of the `UNITS`.
    """
    named, units = _split_units(typed)
    columns, summarised = history_columns.choose_columns(sheet, named)
    if "se" in columns and "se" not in named:
        columns = _intervals_of_ratios(sheet, columns) or columns
    data_read = ["Read " + ", ".join(f"{key} from {name!r}" for key, name in columns.items()) + "."]
    if "se" in columns and "se" not in named:
        _check_against_variances(sheet, columns["se"])
    values, in_percent = _numbers(sheet, columns, units)
    if in_percent:
        data_read.append(f"In percent, and so divided by 100: {', '.join(map(repr, in_percent))}.")
    complete = _complete_rows(values, sheet.place)
    if summarised:
        history = _from_summaries(complete, summarised)
    else:
        history = _from_estimates(complete, columns, _level_in_column(sheet))
    return history._replace(
        data_read=data_read + history.data_read, notes=[*sheet.notes, *complete.notes, *history.notes]
    )


def _split_units(typed: Mapping[str, str]) -> tuple[Columns, dict[str, str]]:
    """The column of each key, and the unit of each key that states one."""
    named: Columns = {}
    units: dict[str, str] = {}
    for typed_key, column in typed.items():
        key, _, unit = str(typed_key).rpartition("_")
        if unit in UNITS and key not in SIZE_KEYS:
            units[key] = unit
        else:
            key = typed_key
        # `--se X --map se_percent=X` says one thing twice, which is harmless.
        if named.setdefault(key, column) != column:
            raise InputError(f"the column of `{key}` is given twice: keep one", key)
    return named, units


def _intervals_of_ratios(sheet: Sheet, columns: Columns) -> Columns | None:
    """The estimates with their intervals, if those show them to be ratios. An se may then be the log's."""
    low, high = (
        history_columns.usual_columns(sheet, history_columns.USUAL_NAMES[key]) for key in ("low", "high")
    )
    if len(low) != 1 or len(high) != 1:
        return None
    found = {"estimate": columns["estimate"], "low": low[0], "high": high[0]}
    values = np.array([sheet.readable_numbers(name)[0] for name in found.values()])
    ends = interval_ends.Ends(*values[:, ~np.isnan(values).any(axis=0)])
    return found if interval_ends.are_of_ratios(ends) else None


def _level_in_column(sheet: Sheet) -> float | None:
    """The intervals' level in percent, if a column such as `conf.level` has the same in every row."""
    for name in history_columns.usual_columns(sheet, history_columns.LEVEL):
        values = sheet.readable_numbers(name)[0]
        levels = np.unique(values[~np.isnan(values)])
        if levels.size == 1:
            level = float(levels[0] * 100 if levels[0] < 1 else levels[0])
            if 50 <= level < 100:
                return level
    return None


def _check_against_variances(sheet: Sheet, error_column: str) -> None:
    """Where a table has both, they must say the same."""
    for name in history_columns.usual_columns(sheet, history_columns.USUAL_NAMES["variance"]):
        mismatch = np.abs(np.sqrt(sheet.readable_numbers(name)[0]) / sheet.numbers(error_column) - 1)
        mismatch = mismatch[np.isfinite(mismatch)]
        if mismatch.size and np.median(mismatch) > MAX_MISMATCH:
            raise InputError(
                f"{sheet.origin}: column {name!r} is not the square of {error_column!r}: choose with "
                f"{as_options({'se': error_column})} or {as_options({'variance': name})}"
            )


def _numbers(
    sheet: Sheet, columns: Columns, stated: Mapping[str, str]
) -> tuple[dict[str, Floats], list[str]]:
    """Each key's values as plain numbers; and the columns that were in percent."""
    in_percent = _keys_in_percent(sheet, columns, stated)
    values = {}
    for key, name in columns.items():
        values[key] = sheet.numbers(name)
        has_signs = sheet.unit(name) == "%"  # the sheet has divided these
        if has_signs and (key == "variance" or stated.get(key) == PLAIN):
            raise InputError(
                f"{sheet.origin}: `{key}` needs plain numbers here: remove the % signs in {name!r}"
            )
        if key in in_percent and not has_signs:
            values[key] = values[key] / (100**2 if key == "variance" else 100)
    return values, [columns[key] for key in in_percent]


def _keys_in_percent(sheet: Sheet, columns: Columns, stated: Mapping[str, str]) -> list[str]:
    """If any column is in percent, the unit of each other must be known."""
    measured = {key: name for key, name in columns.items() if key not in SIZE_KEYS}
    units = {
        key: PERCENT
        for key, name in measured.items()
        if sheet.unit(name) == "%" or history_columns.says_percent(name)
    } | dict(stated)
    in_percent = [key for key in measured if units.get(key) == PERCENT]
    unknown = [key for key in measured if key not in units]
    if in_percent and unknown:
        as_percent, as_plain = (
            as_options({f"{key}_{unit}": columns[key] for key in unknown}) for unit in UNITS
        )
        raise InputError(
            f"{sheet.origin}: column {columns[in_percent[0]]!r} is in percent, and {columns[unknown[0]]!r} "
            f"has no % sign. Add one of these:\n  if it is worked out in percent (1.5 for 1.5%): {as_percent}"
            f"\n  if in plain numbers (0.015 for 1.5%): {as_plain}"
        )
    return in_percent


def _complete_rows(values: Mapping[str, Floats], origin_of: Callable[[int], str]) -> CompleteRows:
    is_missing = np.any(np.isnan(list(values.values())), axis=0)
    rows = np.flatnonzero(~is_missing)
    _require_enough(rows.size)
    notes = [f"Experiments left out for a missing value: {is_missing.sum():,}."] if is_missing.any() else []
    return CompleteRows({key: column[rows] for key, column in values.items()}, rows, origin_of, notes)


def _require_enough(count: int) -> None:
    if not MIN_EXPERIMENTS <= count <= MAX_EXPERIMENTS:
        raise InputError(f"a fit takes {MIN_EXPERIMENTS} to {MAX_EXPERIMENTS:,} experiments, not {count:,}")


def _from_estimates(complete: CompleteRows, columns: Columns, level: float | None = None) -> History:
    """From estimates with standard errors, variances or intervals, whose `level` in percent may be known."""
    values, data_read = complete.values, []
    estimates = values["estimate"]
    if "se" in values:
        errors = values["se"]
    elif "variance" in values:
        errors = np.sqrt(values["variance"])
        data_read.append("The standard errors are the roots of the variances.")
    else:
        ends = interval_ends.Ends(estimates, values["low"], values["high"])
        level = level or interval_ends.stated_level(columns["low"], columns["high"])
        is_ratio = history_columns.is_named(columns["estimate"], history_columns.RATIO)
        scale = interval_ends.symmetric_scale(ends, is_ratio, complete.place)
        scaled = scale.of(ends)
        estimates, errors = scaled.estimates, scaled.errors(level)
        data_read.append(f"low and high are taken as the ends of {level:g}% intervals. {scale.in_words}")
    is_usable = (errors > 0) & np.isfinite(errors) & (np.abs(estimates / errors) <= MAX_Z)
    if not is_usable.all():
        spread = "a variance" if "variance" in values else "a standard error"
        message = f"{spread} must be positive, and an estimate within 1e6 standard errors of 0"
        raise complete.error(int(np.argmin(is_usable)), message)
    return History(estimates, errors, data_read, [])


def _from_summaries(complete: CompleteRows, summarised: Summarised) -> History:
    """From the summaries of two arms, which the model checks as it does those of any study."""
    model, studies = summarised
    rows = complete.rows
    reader = Reader(Settings(complete.values, size=rows.size, rows=rows, row_name=complete.origin_of))
    model.read(reader).observe(reader, "", "two-sided")
    control, treated = (
        {quantity: complete.values[key] for quantity, key in arm.items()}
        for arm in (studies.control, studies.treated)
    )
    found = studies.estimate(control, treated)
    is_informative = np.isfinite(found.errors)
    is_too_far = np.abs(found.estimates / found.errors) > MAX_Z
    if is_too_far.any():
        raise complete.error(int(np.argmax(is_too_far)), "the arms are over 1e6 standard errors apart")
    _require_enough(int(is_informative.sum()))

    notes = []
    if empty := np.count_nonzero(~is_informative):
        notes.append(
            f"Experiments left out, as they have no successes and so say nothing of theta: {empty:,}."
        )
    if rough := np.count_nonzero(found.is_rough & is_informative):
        notes.append(f"Experiments with {studies.rough}, whose likelihood is only roughly normal: {rough:,}.")
    data_read = [
        f"The control is {', '.join(studies.control.values())}. "
        f"theta is {studies.theta}, as in `model: {model.name}`."
    ]
    is_rough = bool(rough > is_informative.sum() / 2)
    return History(found.estimates[is_informative], found.errors[is_informative], data_read, notes, is_rough)
