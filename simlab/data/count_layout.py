"""Whether a sheet holds categories to be counted or a table of counts, and in which columns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from simlab.data.column import Column
from simlab.data.groups import label_key, listed, quoted
from simlab.data.layout import Layout
from simlab.data.numerals import FALSE_WORDS, TRUE_WORDS, is_number
from simlab.errors import InputError

LABELS_SAMPLED = 1000


class CountRoles(NamedTuple):
    """Either `categories` with any `frequency`, or columns of `counts` with any `labels` of their rows."""

    categories: Sequence[Column] = ()
    frequency: Column | None = None
    counts: Sequence[Column] = ()
    labels: Column | None = None

    def assigned(self) -> list[tuple[Column, str]]:
        """Each used column with its role."""
        names = ("rows", "columns") if len(self.categories) == 2 else ("categories",)
        roles = [*zip(self.categories, names, strict=False), (self.frequency, "frequencies")]
        roles += [(self.labels, "labels"), *((column, "counts") for column in self.counts)]
        return [(column, role) for column, role in roles if column]


def find_count_roles(
    columns: Mapping[str, Column], layout: Layout, counts: Sequence[Column], variables: int
) -> CountRoles:
    """The roles. Where the sheet has two readings, the error names them and the options that choose.

    Parameters
    ----------
    columns
        Those that can have a role, by name.
    layout, counts
        What the user said of them, and those that were named as holding counts.
    variables
        2 for a table; 1 for categories that are set against expected weights.
    """
    every = list(columns.values())
    sheet = every[0].sheet

    def named(typed: str) -> Column:
        if (name := sheet.find(typed)) not in columns:
            _refuse(every, f"column {quoted(name)} is named twice: give each column one role")
        return columns[name]

    group, frequency = (named(typed) if typed else None for typed in (layout.group, layout.frequency))
    categories = [*([group] if group else []), *map(named, layout.columns)]
    used = [*categories, *counts, *([frequency] if frequency else [])]
    if len(set(used)) < len(used):
        _refuse(every, "a column is named twice: give each column one role")
    others = [column for column in every if column not in used]
    if counts:
        if layout.columns or frequency:
            _refuse(every, "--counts does not combine with --column or --frequency: remove one")
        return CountRoles(counts=counts, labels=group or next(filter(is_text, others), None))
    if layout.columns or frequency:
        if not layout.columns:
            categories += [column for column in others if not column.has_id_name]
        if len(categories) != variables:
            _ask(every, variables)
        if not frequency:
            _check_no_frequencies(categories, others)
        return CountRoles(categories, frequency)
    if group:
        if len(others) == 1 and variables == 2:
            return CountRoles([group, *others])
        if not others or any(map(is_text, others)):
            _ask(every, variables)
        return CountRoles(counts=others, labels=group)
    return _from_shape(every, variables)


def _from_shape(every: list[Column], variables: int) -> CountRoles:
    """The roles where no option names a column."""
    first, size = next(filter(is_text, every), every[0]), every[0].sheet.size
    if variables == len(every) == 1 and _repeats(first):  # it has too many rows for a weight each
        return CountRoles(every)
    has_labels = len(every) > 1 and (is_text(first) or first.name == "index") and _are_distinct([first])
    counts = [column for column in every if column is not first or not has_labels]
    if not any(map(is_text, counts)):
        could_be_codes = size > 2 and all(_repeats(column) for column in counts if not column.is_id)
        has_no_header = all(column.name.startswith("column ") for column in every)
        is_yes_and_no = all(label_key(column.name) in TRUE_WORDS + FALSE_WORDS for column in every)
        is_labelled = has_labels and (first.name == "index" or not first.has_id_name)
        is_one_line = variables == 1 and 1 in (size, len(every))
        if could_be_codes or not (is_labelled or has_no_header or is_yes_and_no or is_one_line):
            _ask(every, variables, "the numbers could be counts, or the codes of categories")
        return CountRoles(counts=counts, labels=first if has_labels else None)

    candidates = [column for column in every if len(every) == 1 or not column.has_id_name]
    text = [column for column in candidates if is_text(column)]
    numbers = [column for column in candidates if column not in text]
    if len(text) == variables and not numbers:
        return CountRoles(text)
    is_list_of_cells = len(text) == variables and _are_distinct(text) and all(map(_repeats, text))
    if len(numbers) != 1 or not is_list_of_cells:
        _ask(every, variables)
    return CountRoles(text, numbers[0])  # as single observations, no cell would count more than 1


def is_text(column: Column) -> bool:
    """Whether it holds words. Yes and no are words here, and not 1 and 0."""
    labels = column.sheet.head(LABELS_SAMPLED).labels(column.name).names
    return not column.is_numeric or not any(map(is_number, labels))


def _repeats(column: Column) -> bool:
    """Whether it has each of its values twice, on average."""
    return 2 * len(column.labels.names) <= column.sheet.size


def _are_distinct(columns: Sequence[Column]) -> bool:
    """Whether no two rows have the same labels in these columns."""
    size = columns[0].sheet.size
    if size > np.prod([len(column.labels.names) + 1.0 for column in columns]):
        return False
    return len(set(zip(*(column.labels.codes.tolist() for column in columns), strict=True))) == size


def _check_no_frequencies(categories: Sequence[Column], others: Sequence[Column]) -> None:
    """Ask, if each cell has just one row, and a column could say how often it occurred."""
    for column in others:
        if column.is_whole and not column.is_id and not is_text(column) and _are_distinct(categories):
            _refuse(
                categories,
                f"no two rows are alike, so each may stand for as many as {quoted(column.name)} says: "
                "give --frequency, or name columns of counts with --counts",
            )


def _ask(every: Sequence[Column], variables: int, doubt: str = "") -> NoReturn:
    categories = (
        "two columns of categories with --column twice (or one, with --expected)"
        if variables == 2
        else "one column of categories with --column, as --expected is given"
    )
    _refuse(
        every,
        f"the columns are {listed(every[0].sheet.names)}{f', and {doubt}' if doubt else ''}. Name "
        f"{categories}, and with --frequency any that says how often each row occurred; or name the "
        "columns of counts, as in --counts A,B",
    )


def _refuse(columns: Sequence[Column], message: str) -> NoReturn:
    raise InputError(f"{columns[0].sheet.origin}: {message}", "data")
