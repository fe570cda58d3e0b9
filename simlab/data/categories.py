"""A column as categories: the groups of an ANOVA, or a categorical predictor."""

from unicodedata import normalize

import numpy as np

from simlab.data.column import Column
from simlab.data.groups import label_key, listed, quoted, real_labels
from simlab.data.sheet import Labels
from simlab.errors import InputError
from simlab.numerics.arrays import Mask

MAX_LEVELS = 1000


def read_categories(column: Column) -> Labels:
    """A column's levels. A label such as `NA` counts as missing, which the sheet's notes then say."""
    origin, name = column.sheet.origin, quoted(column.name)
    if column.top_counts.size > MAX_LEVELS or len(column.labels.names) > MAX_LEVELS:
        raise InputError(
            f"{origin}: column {name} has more than {MAX_LEVELS:,} different values, too many for "
            "categories: it may hold ids or measurements",
            "data",
        )
    labels = column.labels
    real = set(real_labels(labels.names))
    if absent := [label for label in labels.names if label not in real]:
        column.sheet.notes.append(f"In {name}, {listed(absent)} is taken as missing, and not as a category.")
    labels = with_levels(labels, np.array([label in real for label in labels.names], np.bool_))
    _check_one_spelling(column, labels)
    return labels


def with_levels(labels: Labels, is_kept: Mask) -> Labels:
    """Some of the levels, numbered anew. The rows of the others become blank."""
    renumber = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1).astype(labels.codes.dtype)
    names = [name for name, kept in zip(labels.names, is_kept, strict=True) if kept]
    return Labels(renumber[labels.codes], names)


def _check_one_spelling(column: Column, labels: Labels) -> None:
    """1.1 and 1.10 could be one dose, or two codes; and so with a word and the same before a full stop."""
    numbers = np.full(len(labels.names) + 1, np.nan)  # the last is that of the blank rows
    if column.is_numeric:
        numbers[labels.codes] = column.sheet.readable_numbers(column.name)[0]
    spellings: dict[float | str, str] = {}
    for number, label in zip(numbers[:-1].tolist(), labels.names, strict=True):
        value = normalize("NFKC", label_key(label)).rstrip(".,;") if np.isnan(number) else number
        if spellings.setdefault(value, label) != label:
            raise InputError(
                f"{column.sheet.origin}: in column {quoted(column.name)}, {quoted(spellings[value])} and "
                f"{quoted(label)} could be one category or two: write them alike, or rename one",
                "data",
            )
