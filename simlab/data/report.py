"""Tables that were laid out for people to read, as plain rows of observations.

These layouts show only once the columns have their roles: a group that is named once for a block of rows,
and rows that sum up each group.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from simlab.data.body import MIN_ABOVE, SUMMARY
from simlab.data.column import TOP_ROWS, Column
from simlab.data.grid import skipped
from simlab.data.groups import has_word, label_key, listed, quoted
from simlab.data.roles import Roles
from simlab.data.sheet import Sheet
from simlab.errors import InputError
from simlab.numerics.arrays import Floats, Mask

EVERYONE_WORDS = {"total", "totals", "subtotal", "sum", "all", "overall", "gesamt", "summe"}
EVERYONE = r"(grand )?total|overall|all( users| visitors)?"
MEAN_WORDS, SD_WORDS = {"mean", "average", "avg"}, {"sd", "std", "stdev"}
RUNNING_WORDS = {"cumulative", "cumulated", "cumul", "cum", "cumsum", "running"}
METRIC_NAME = r"(metric|goal|kpi)([ _]?name)?"
MAX_DECIMALS = 9


def with_groups_filled_in(sheet: Sheet, roles: Roles, unused: Sequence[Column]) -> Sheet:
    """Where a group is named only in the first row of each block, as in merged cells, name it in all."""
    if not roles.group:
        return sheet
    name = roles.group.name
    if sheet.head(2).is_blank(name).tolist() != [False, True]:  # spares a pass over a long table
        return sheet
    is_blank = sheet.is_blank(name)
    if not is_blank[-1] or not np.all(is_blank[1:] | is_blank[:-1]):
        return sheet
    if roles.trials and any(sheet.is_blank(other.name)[~is_blank].all() for other in unused):
        return sheet  # the named rows are the totals, and those below them are segments
    last_named = np.maximum.accumulate(np.where(is_blank, 0, np.arange(sheet.size)))
    note = f"In {quoted(name)}, each name stands for the blank cells below it too."
    columns = sheet.columns | {name: sheet.columns[name].take(last_named)}
    return replace(sheet, columns=columns, notes=[*sheet.notes, note])


def without_summaries(sheet: Sheet, roles: Roles, unused: Sequence[Column]) -> Sheet:
    """Leave out the rows that would count observations twice. The same sheet, if there are none."""
    if sheet.size > TOP_ROWS or not all(column.is_numeric for column in roles.values):
        return sheet
    labelled = [column for column in unused if not column.is_numeric or roles.trials]
    unwanted = np.zeros(sheet.size, np.bool_)
    for column in labelled:
        if roles.trials:
            _check_one_metric(column)
            unwanted |= _totals_of_segments(column, roles, roles.trials)
        else:
            _check_has_observations(column)
            unwanted |= _statistics_of_groups(column, roles)
    reason = "a total or a summary of other rows, not an observation"
    if roles.trials and not unwanted.any() and has_word(roles.trials.name, RUNNING_WORDS):
        unwanted, reason = _earlier_totals(roles, roles.trials), "a running total that a later one includes"
    if not unwanted.any():
        return sheet
    lines = np.asarray(sheet.lines)
    columns = {name: column.filter(pa.array(~unwanted)) for name, column in sheet.columns.items()}
    notes = sheet.notes + skipped(lines[unwanted].tolist(), reason)
    return replace(sheet, columns=columns, lines=lines[~unwanted], notes=notes)


def _groups(roles: Roles) -> list[Mask]:
    """The rows of each group; or all the rows."""
    if not roles.group:
        return [np.ones(roles.values[0].sheet.size, np.bool_)]
    codes, names = roles.group.labels
    return [codes == code for code in range(len(names))]


def _numbers(column: Column) -> Floats:
    return column.sheet.readable_numbers(column.name)[0]


def _check_one_metric(column: Column) -> None:
    """Several metrics are counted on the same trials, so their rows cannot be added up."""
    if re.fullmatch(METRIC_NAME, label_key(column.name)) and len(column.labels.names) > 1:
        raise InputError(
            f"{column.sheet.origin}: column {quoted(column.name)} names {listed(column.labels.names)}, "
            "which cannot be added up: keep the rows of one, or give its totals with --n and --successes",
            "data",
        )


def _check_has_observations(column: Column) -> None:
    """Refuse a table of descriptive statistics."""
    names = [name for name in column.labels.names if SUMMARY.search(name)]
    has_both = all(any(has_word(name, words) for name in names) for words in (MEAN_WORDS, SD_WORDS))
    if has_both and 2 * len(names) >= column.sheet.size:
        raise InputError(
            f"{column.sheet.origin}: the rows {listed(names)} are statistics, and --data takes observations: "
            "give the statistics as options, such as --n, --mean and --sd",
            "data",
        )


def _totals_of_segments(column: Column, roles: Roles, trials: Column) -> Mask:
    """Rows labelled as `All` is, or blank, whose trials and successes are those of their group's others."""
    codes, names = column.labels
    marks = [-1, *(code for code, name in enumerate(names) if has_word(name, EVERYONE_WORDS))]
    counts = np.nan_to_num([_numbers(trials), _numbers(roles.values[0])])
    is_segment = ~np.isin(codes, marks)
    found = np.zeros(codes.size, np.bool_)
    for mark in marks:
        is_marked = codes == mark
        if all(
            np.array_equal(counts[:, rows & is_marked].sum(axis=1), counts[:, rows & is_segment].sum(axis=1))
            and np.sum(rows & is_marked) < np.sum(rows & is_segment)
            for rows in _groups(roles)
        ):
            found |= is_marked
        elif mark >= 0 and re.fullmatch(EVERYONE, label_key(names[mark])) and is_segment.any():
            raise InputError(
                f"{column.sheet.place(int(is_marked.argmax()))}: {quoted(names[mark])} is named like a "
                "total, but the other rows do not add up to it: keep either those rows or the totals",
                "data",
            )
    return found


def _statistics_of_groups(column: Column, roles: Roles) -> Mask:
    """Rows named as statistics, once in each group, if one of them is each group's mean or sum."""
    codes, names = column.labels
    named = [code for code, name in enumerate(names) if SUMMARY.search(name)]
    groups = _groups(roles) if named else []
    named = [code for code in named if all(np.sum(codes[rows] == code) == 1 for rows in groups)]
    is_statistic = np.isin(codes, named)
    for code in named:
        if has_word(names[code], MEAN_WORDS | {"sum", "total"}) and all(
            _sums_up(float(values[rows & (codes == code)][0]), values[rows & ~is_statistic])
            for values in map(_numbers, roles.values)
            for rows in groups
        ):
            return is_statistic
    return np.zeros(codes.size, np.bool_)


def _sums_up(shown: float, values: Floats) -> bool:
    """Whether a number is the mean or the sum of some values, rounded to a decimal or more."""
    values = values[~np.isnan(values)]
    if values.size < MIN_ABOVE or np.ptp(values) == 0:
        return False
    return any(np.isclose(rounded, shown, rtol=1e-9, atol=0) for rounded in _rounded_statistics(values))


def _rounded_statistics(values: Floats) -> Iterator[float]:
    """Their sum and mean to each number of decimals, with a half rounded both ways."""
    for decimals in range(1, MAX_DECIMALS + 1):
        for nudge in (1 - 1e-12, 1 + 1e-12):
            yield round(float(values.sum()) * nudge, decimals)
            yield round(float(values.mean()) * nudge, decimals)


def _earlier_totals(roles: Roles, trials: Column) -> Mask:
    """Of running totals, all the rows of each group but its greatest."""
    counts = _numbers(trials)
    earlier = np.zeros(counts.size, np.bool_)
    for group in _groups(roles):
        rows = np.flatnonzero(group & ~np.isnan(counts))
        steps = np.diff([counts[rows], _numbers(roles.values[0])[rows]])
        if np.any(steps > 0) and np.any(steps < 0):
            raise InputError(
                f"{trials.sheet.origin}: by its name {quoted(trials.name)} holds running totals, but the "
                "rows go up and down: keep each group's last row, or rename the column to add the rows up",
                "data",
            )
        earlier[rows[1:] if np.any(steps < 0) else rows[:-1]] = True
    return earlier
