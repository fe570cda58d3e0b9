"""The columns of a sheet that have their roles, as samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.data.column import Column
from simlab.data.groups import NO_LABEL, find_label, label_key, listed, quoted
from simlab.data.roles import Roles
from simlab.data.sample import Sample
from simlab.errors import InputError
from simlab.numerics.arrays import Floats, Integers, Mask

MAX_EXACT_WHOLE = 2.0**53


def read_sample(column: Column, roles: Roles, success: str | None) -> Sample:
    """Every row of a column of values. For totals, the successes, with the trials as frequencies."""
    sheet = column.sheet
    values = _outcomes(column, success) if success else sheet.numbers(column.name)
    counter = roles.trials or roles.frequency
    counts = _counts(counter, needed=~np.isnan(values)) if counter else None
    if roles.trials and counts is not None:
        is_wrong = (values < 0) | (values > counts) | (values % 1 > 0)
        _refuse_any(is_wrong, column, "must hold the successes: a whole number, and at most the trials")
    return Sample(values, counts, column.name, "" if success else sheet.unit(column.name))


def _refuse_any(is_wrong: Mask, column: Column, problem: str) -> None:
    if is_wrong.any():
        place = column.sheet.place(int(np.argmax(is_wrong)))
        raise InputError(f"{place}: column {quoted(column.name)} {problem}", "data")


def _counts(column: Column, needed: Mask) -> Floats:
    counts = column.sheet.numbers(column.name)
    is_count = (counts >= 0) & (counts % 1 == 0)
    _refuse_any(~is_count & (needed | ~np.isnan(counts)), column, "must hold a whole number, 0 or more")
    return np.where(is_count, counts, 0)


def _outcomes(column: Column, success: str) -> Floats:
    """1 for the word that is a success, NaN where there is none, and 0 for the other word."""
    codes, words = column.labels
    outcomes = [float(label_key(word) == label_key(success)) if _is_word(word) else np.nan for word in words]
    return np.array([*outcomes, np.nan])[codes]


def _is_word(label: str) -> bool:
    return label_key(label) not in NO_LABEL


def check_words(columns: Sequence[Column], success: str | None) -> None:
    """Outcomes that are not 0 and 1 must be two words, and `success` must be one of them."""
    if not success and all(column.is_numeric for column in columns):
        return
    by_key = {label_key(word): word for column in columns for word in column.labels.names if _is_word(word)}
    words = list(by_key.values())
    origin = columns[0].sheet.origin
    holds = f"{origin}: the outcomes in {listed([column.name for column in columns])} are {listed(words)}"
    if len(words) > 2:
        raise InputError(
            f"{holds}, and there must be two: name any code for no outcome with --missing", "data"
        )
    if not success:
        raise InputError(f"{holds}: say with --success which counts as a success", "success")
    find_label(success, words, "success", origin)


def totals_as_outcomes(totals: Sample) -> Sample:
    """Rows of successes and trials, as the frequencies of 1, of 0 and of missing outcomes."""
    is_missing = np.isnan(totals.values)
    missing, trials = totals.take(is_missing).size, totals.take(~is_missing).size
    successes = np.nansum(totals.values)
    frequencies = np.array([successes, trials - successes, missing], float)
    return replace(totals, values=np.array([1, 0, np.nan]), frequencies=frequencies)


def could_be_running_totals(totals: Sample) -> bool:
    """Whether there are several rows, and neither the successes nor the trials ever fall."""
    if totals.frequencies is None or totals.values.size < 2:
        return False
    return bool(np.all(np.diff(totals.values) >= 0) and np.all(np.diff(totals.frequencies) > 0))


def read_ids(column: Column) -> NDArray[np.float64 | np.object_]:
    """Whose each row is; NaN where that is blank."""
    if column.is_numeric:
        numbers, is_unreadable = column.sheet.readable_numbers(column.name)
        if column.is_whole and not is_unreadable.any() and np.nanmax(np.abs(numbers)) < MAX_EXACT_WHOLE:
            return numbers
    codes, names = column.sheet.labels(column.name)
    return np.array([*names, np.nan], object)[codes]


def are_out_of_step(first: Column, second: Column) -> bool:
    """Whether two columns have ids in common, and are not the same row by row."""
    one, other = (pd.Index(read_ids(column)) for column in (first, second))
    return not one.equals(other) and bool(one.dropna().isin(other).any())


def match_pairs(samples: Sequence[Sample], ids: Sequence[Column], rows: Sequence[Integers]) -> list[Sample]:
    """Two samples with one row for each id, which is NaN in a sample that lacks that id.

    Parameters
    ----------
    samples
        The two halves of the pairs, in any order.
    ids, rows
        For each sample: the column of ids, and which of its rows the sample holds.
    """
    of_column = {column: read_ids(column) for column in set(ids)}
    codes, everyone = pd.factorize(
        np.concatenate([of_column[column][its_rows] for column, its_rows in zip(ids, rows, strict=True)])
    )
    matched = []
    for sample, column, its_rows, places in zip(
        samples, ids, rows, np.split(codes, [rows[0].size]), strict=True
    ):
        is_wrong = np.zeros(column.sheet.size, bool)
        is_wrong[its_rows] = places < 0
        _refuse_any(is_wrong, column, "is blank, so this row has no pair: fill it in, or remove the row")
        is_wrong[its_rows] = np.bincount(places)[places] > 1
        _refuse_any(is_wrong, column, f"has this id more than once in {quoted(sample.label)}: keep one row")
        values = np.full(len(everyone), np.nan)
        values[places] = sample.values
        matched.append(replace(sample, values=values))
    return matched
