"""Counts with their labels, and a table of them as people save it: with row labels, and perhaps totals."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simlab.data.column import Column
from simlab.data.groups import has_word, label_key, quoted
from simlab.data.numerals import FALSE_WORDS, TRUE_WORDS
from simlab.errors import InputError
from simlab.numerics.arrays import Floats

# A name alone leaves nothing out: it backs the arithmetic, or raises a question.
SURELY_TOTAL = re.compile(r"(?:\w+[ _-])?(?:sub)?(?:totals?|sum)\W*")
MAYBE_TOTAL = re.compile(r"|all|overall|n|margins?|gesamt|summe|totale|totaal|column \d+")
TRIAL_WORDS = {"n", "all", "trials", "visitors", "visits", "users", "sessions", "impressions", "sent", "size"}


class LabelledCounts(NamedTuple):
    """Counts [row, column], the label of each row and column, and what the rows and the columns are."""

    counts: Floats
    row_labels: list[str]
    column_labels: list[str]
    rows_are: str
    columns_are: str

    def transposed(self) -> "LabelledCounts":
        return LabelledCounts(
            self.counts.T, self.column_labels, self.row_labels, self.columns_are, self.rows_are
        )

    def without_row(self, row: int) -> "LabelledCounts":
        labels = self.row_labels[:row] + self.row_labels[row + 1 :]
        return self._replace(counts=np.delete(self.counts, row, axis=0), row_labels=labels)


def read_counts(column: Column) -> Floats:
    """A column in which every cell is a whole number, 0 or more."""
    sheet, name = column.sheet, quoted(column.name)
    counts = sheet.numbers(column.name)
    if sheet.unit(column.name) or has_word(column.name.replace("%", " percent "), {"percent", "percentage"}):
        kind = "amounts of money" if sheet.unit(column.name) not in ("", "%") else "percentages"
        raise InputError(
            f"{sheet.origin}: column {name} holds {kind}, and the test needs the counts themselves: "
            "name their columns with --counts",
            "data",
        )
    for is_wrong, problem in (
        (np.isnan(counts), "has no count here: write 0 if there were none"),
        (counts < 0, "has a negative count"),
        (counts % 1 > 0, "has a fraction: the test needs counts, and not shares, percentages or means"),
    ):
        if is_wrong.any():
            raise InputError(f"{sheet.place(int(is_wrong.argmax()))}: column {name} {problem}", "data")
    return counts


def read_count_table(labels: Column | None, columns: Sequence[Column]) -> LabelledCounts:
    """Columns of counts, beside any column that labels the rows."""
    counts = np.column_stack([read_counts(column) for column in columns])
    if labels:
        codes, names = labels.sheet.labels(labels.name)
        row_labels = [names[code] if code >= 0 else "" for code in codes]
    else:
        row_labels = [f"line {line}" for line in columns[0].sheet.lines]
    rows_are = quoted(labels.name) if labels and labels.name != "index" else "the table's rows"
    names = [column.name for column in columns]
    return LabelledCounts(counts, row_labels, names, rows_are, "the table's columns")


def without_totals(table: LabelledCounts, origin: str, is_outright: bool) -> tuple[LabelledCounts, list[str]]:
    """The table less any row and column of totals, and a note on each.

    Parameters
    ----------
    table, origin
        The table, and what messages call it.
    is_outright
        Whether the user has said what the counts are. Then only its name makes a total of a sum.
    """
    notes = []
    has_both_margins = all(_is_sum(side.counts, -1) for side in (table, table.transposed()))
    for kind in ("row", "column"):
        row = _find_total(table, kind, origin, has_both_margins, is_outright)
        if row is not None:
            label = quoted(table.row_labels[row]) if table.row_labels[row] else "with no label"
            notes.append(f"Left out the {kind} {label}, which is the total of the others.")
            table = table.without_row(row)
        table = table.transposed()
    if not is_outright:
        _refuse_trials(table, origin)
        _refuse_trials(table.transposed(), origin)
    return table, notes


def _is_sum(counts: Floats, row: int) -> bool:
    """Whether a row is the sum of two or more others."""
    return len(counts) > 2 and np.array_equal(2 * counts[row], counts.sum(axis=0))


def _find_total(
    table: LabelledCounts, kind: str, origin: str, has_both_margins: bool, is_outright: bool
) -> int | None:
    """The row that is the total of the others. `kind` is what a row is in the user's own table."""
    last = len(table.counts) - 1
    for row, label in enumerate(table.row_labels):
        is_named = SURELY_TOTAL.fullmatch(label_key(label))
        if _is_sum(table.counts, row) and (is_named or MAYBE_TOTAL.fullmatch(label_key(label))):
            return row
        if is_named and last:
            raise InputError(
                f"{origin}: the {kind} {quoted(label)} is named like a total, but the others do not add up "
                "to it: each observation must be counted in just one cell, failures too. If it is a "
                "category, rename it",
                "data",
            )
    if is_outright or not _is_sum(table.counts, last):
        return None
    if has_both_margins:
        return last
    raise InputError(
        f"{origin}: the {kind} {quoted(table.row_labels[last])} is the sum of the others, and could be their "
        "total or a category: name it `Total`, or name the columns of counts with --counts to keep it",
        "data",
    )


def _refuse_trials(table: LabelledCounts, origin: str) -> None:
    """Ask, if one column could count the observations of the others again, as trials do successes."""
    for label, counts in zip(table.column_labels, table.counts.T, strict=True):
        is_largest = np.array_equal(counts, table.counts.max(axis=1))
        if len(table.column_labels) > 1 and is_largest and has_word(label, TRIAL_WORDS):
            raise InputError(
                f"{origin}: {quoted(label)} could be a category, or count all the trials. Each "
                "observation must be in just one cell, so give the failures in place of the trials; if it is "
                "a category, name the columns with --counts",
                "data",
            )


def ask_unless_surely_counts(table: LabelledCounts, origin: str, could_be_measurements: bool) -> None:
    """Ask, if the numbers of a table with no column of totals could be other than counts of categories.

    Parameters
    ----------
    table, origin
        The table, and what messages call it.
    could_be_measurements
        Whether it is laid out as raw data are too: a named column of labels, beside named columns of numbers.
    """
    if _is_yes_and_no(table.column_labels):
        return
    remedy = f"if they are counts of categories, give --counts {shlex.quote(','.join(table.column_labels))}"
    could_rows_be_totals = len(table.row_labels) == 2 and not _is_yes_and_no(table.row_labels)
    for side in (table, table.transposed()) if could_rows_be_totals else (table,):
        for label, counts in zip(side.column_labels, side.counts.T, strict=True):
            if len(side.column_labels) > 1 and np.array_equal(counts, side.counts.max(axis=1)):
                raise InputError(
                    f"{origin}: {quoted(label)} has the largest numbers throughout, so it could be a "
                    "category, or count all the trials, or be a measurement. Each observation must be "
                    f"in just one cell, so give failures in place of trials; {remedy}",
                    "data",
                )
    if could_be_measurements:
        raise InputError(
            f"{origin}: the numbers beside {table.rows_are} could be counts, or measurements, which this "
            f"test cannot take: {remedy}",
            "data",
        )


def _is_yes_and_no(labels: Sequence[str]) -> bool:
    keys = set(map(label_key, labels))
    return len(keys) == 2 and not keys.isdisjoint(TRUE_WORDS) and not keys.isdisjoint(FALSE_WORDS)
