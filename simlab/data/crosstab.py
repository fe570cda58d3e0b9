"""Raw data as `counts`: two columns of categories, one against expected weights, or a saved table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd

from simlab.data.column import Column
from simlab.data.count_layout import CountRoles, find_count_roles, is_text
from simlab.data.count_table import (
    SURELY_TOTAL,
    LabelledCounts,
    ask_unless_surely_counts,
    read_count_table,
    read_counts,
    without_totals,
)
from simlab.data.expected_weights import match_weights, read_weights
from simlab.data.grid import skipped
from simlab.data.groups import NO_LABEL, label_key, listed, quoted
from simlab.data.numerals import is_number
from simlab.data.record import Summary
from simlab.data.sheet import Labels, Sheet
from simlab.data.supplied import Supplied
from simlab.data.table import columns_of, read_table, table_summary
from simlab.errors import InputError
from simlab.formatting import counted

MAX_CELLS = 1_000_000
MAX_CATEGORIES_SEEN_ONCE = 0.5  # with more categories for each observation, a column is a measurement


def summarise_counts(supplied: Supplied) -> Summary:
    """The keys `counts` and any `expected`, with an account of what was read."""
    supplied.accept_only("columns", "group", "frequency")
    typed_weights = supplied.named_columns.get("expected", ())
    variables = 1 if typed_weights else 2
    # A category such as `Average` may well equal the mean of those above it, and must not be left out.
    with_totals = supplied._replace(options=supplied.options._replace(keeps_totals=True))
    sheet = _without_grand_total(read_table(_with_row_labels(with_totals), variables))
    columns = columns_of(sheet, supplied)
    typed_weights = _split(typed_weights, sheet)
    of_weights = columns.pop(sheet.find(typed_weights[0])) if len(typed_weights) == 1 else None
    typed_counts = _split(supplied.named_columns.get("counts", ()), sheet)
    names = [sheet.find(typed) for typed in typed_counts]
    if not columns or not set(names) <= columns.keys():
        raise InputError(f"{sheet.origin}: the column of --expected cannot hold the data too", "expected")
    roles = find_count_roles(columns, supplied.layout, [columns[name] for name in names], variables)
    role_of = {column.name: role for column, role in roles.assigned()}

    if roles.counts:
        table = read_count_table(roles.labels, roles.counts)
        is_outright = bool(typed_counts or of_weights) or table.counts.size == len(typed_weights)
        table, notes = without_totals(table, sheet.origin, is_outright)
    else:
        table, notes = _cross_tabulate(roles.categories, roles.frequency)
    if not typed_weights:
        _check_table(table, sheet.origin)
        if roles.counts and not typed_counts and not _is_plainly_a_table(supplied, roles, table):
            has_heading = roles.labels is not None and not _has_no_heading(roles.labels)
            ask_unless_surely_counts(table, sheet.origin, has_heading and not supplied.layout.group)
        keys = {"counts": str(table.counts.tolist())}
        return table_summary(sheet, role_of, keys, [*notes, *_describe_table(table)])

    row = _as_one_row(table, sheet.origin)
    if of_weights:
        role_of[of_weights.name] = "expected weights"
    weights = read_weights(of_weights or typed_weights, roles)
    labels, counts, expected = match_weights(row, weights, roles, sheet.origin)
    cells = [
        f"{label}: {count:,.0f} against {weight:g}"
        for label, count, weight in zip(labels, counts, expected, strict=True)
    ]
    notes.append(f"Each count against its expected weight: {listed(cells)}.")
    return table_summary(sheet, role_of, {"counts": str(counts), "expected": str(expected)}, notes)


def _is_plainly_a_table(supplied: Supplied, roles: CountRoles, table: LabelledCounts) -> bool:
    """Whether it had a column of totals, or is bare numbers, or comes from `pandas.crosstab`."""
    frame = supplied.tables[0]
    return (
        len(table.column_labels) < len(roles.counts)
        or (roles.labels is None and all(map(_has_no_heading, roles.counts)))
        or (isinstance(frame, pd.DataFrame) and frame.columns.name is not None)
    )


def _has_no_heading(column: Column) -> bool:
    return column.name == "index" or column.name.startswith("column ")


def _with_row_labels(supplied: Supplied) -> Supplied:
    """The labels of a DataFrame's rows as a column, where it is a table such as `pandas.crosstab` gives."""
    frame, *others = supplied.tables
    if not isinstance(frame, pd.DataFrame) or frame.index.nlevels > 1 or "index" in frame.columns:
        return supplied
    has_text_index = frame.index.name is None and frame.index.inferred_type == "string"
    if not (has_text_index or frame.columns.name) or frame.select_dtypes("number").shape != frame.shape:
        return supplied
    labelled = frame.set_axis(frame.index.astype(str)).rename(columns=str).reset_index(names="index")
    return supplied._replace(tables=[labelled, *others])


def _without_grand_total(sheet: Sheet) -> Sheet:
    """Leave out a last row such as `Total,,124`, which closes a list of categories."""
    if sheet.size < 3 or len(sheet.names) < 2:
        return sheet
    label, *cells = (str(column[-1].as_py() or "") for column in sheet.columns.values())
    is_list = any(map(is_text, (Column(sheet.head(sheet.size - 1), name, ()) for name in sheet.names[1:])))
    if not (
        is_list and SURELY_TOTAL.fullmatch(label_key(label)) and all(not c or is_number(c) for c in cells)
    ):
        return sheet
    above = sheet.head(sheet.size - 1)
    return replace(above, notes=sheet.notes + skipped([int(sheet.lines[-1])], "a total"))


def _split(typed: Sequence[str], sheet: Sheet) -> list[str]:
    """The items of a list that was typed as one text, such as `A,B` or `[9, 3, 3, 1]`."""
    if len(typed) != 1 or typed[0] in sheet.names:
        return list(typed)
    return [item.strip() for item in typed[0].strip("[] ").split(",")]


def _cross_tabulate(
    categories: Sequence[Column], frequency: Column | None
) -> tuple[LabelledCounts, list[str]]:
    """How often each category, or each pair of them, occurs; and a note on the rows that lack one."""
    sheet = categories[0].sheet
    labels = [_read_categories(column, frequency is not None) for column in categories]
    shape = [len(names) for _, names in labels]
    if not 0 < np.prod(shape, dtype=float) <= MAX_CELLS:
        size = " by ".join(f"{length:,}" for length in shape)
        raise InputError(f"{sheet.origin}: there are {size} categories, which cannot be tested", "data")
    is_complete = np.all([codes >= 0 for codes, _ in labels], axis=0)
    weights = read_counts(frequency) if frequency else np.ones(sheet.size)
    cells = np.ravel_multi_index([codes[is_complete] for codes, _ in labels], shape)
    counts = np.bincount(cells, weights[is_complete], int(np.prod(shape))).reshape(-1, shape[-1])
    notes = []
    if left_out := int(weights[~is_complete].sum()):
        notes.append(f"Left out {counted(left_out, 'observation')} with a missing category.")
    rows_are, columns_are = quoted(categories[0].name), quoted(categories[-1].name)
    row_labels = labels[0].names if len(labels) == 2 else [""]
    table = LabelledCounts(counts.astype(float), row_labels, labels[-1].names, rows_are, columns_are)
    if frequency:
        table, of_totals = without_totals(table, sheet.origin, is_outright=True)
        notes += of_totals
    return table, notes


def _read_categories(column: Column, has_frequencies: bool) -> Labels:
    """A column's labels, of which those such as `NA` are missing values."""
    codes, names = column.labels
    kept = [name for name in names if label_key(name) not in NO_LABEL]
    if len(kept) < 2:  # `-` may stand beside `+`
        return Labels(codes, names)
    if not has_frequencies and len(kept) > max(2, MAX_CATEGORIES_SEEN_ONCE * codes.size):
        raise InputError(
            f"{column.sheet.origin}: column {quoted(column.name)} has {len(kept):,} different values in "
            f"{codes.size:,} rows, too many for categories. If it holds counts, name it with --counts or "
            "--frequency",
            "data",
        )
    _refuse_near_twins(column, kept)
    places = {name: place for place, name in enumerate(kept)}
    return Labels(np.array([*(places.get(name, -1) for name in names), -1])[codes], kept)


def _refuse_near_twins(column: Column, names: Sequence[str]) -> None:
    """Ask, if two categories differ only as `yes` and `yes.` do."""
    seen: dict[str, str] = {}
    for name in names:
        bare = label_key(normalize("NFKC", name)).rstrip(".,; ")
        if seen.setdefault(bare, name) != name:
            raise InputError(
                f"{column.sheet.origin}: in column {quoted(column.name)}, {quoted(seen[bare])} and "
                f"{quoted(name)} could be one category or two: spell them alike, or rename one",
                "data",
            )


def _check_table(table: LabelledCounts, origin: str) -> None:
    for kind, side in (("row", table), ("column", table.transposed())):
        if len(side.row_labels) < 2:
            raise InputError(
                f"{origin}: the counts have just the {kind} {listed(side.row_labels)}, and a table needs two "
                "or more: to set one line of counts against weights, give --expected",
                "data",
            )
        totals = side.counts.sum(axis=1)
        if empty := [label for label, total in zip(side.row_labels, totals, strict=True) if not total]:
            raise InputError(
                f"{origin}: the {kind} {listed(empty)} has no observations: remove it",
                "data",
            )


def _as_one_row(table: LabelledCounts, origin: str) -> LabelledCounts:
    if min(table.counts.shape) > 1:
        raise InputError(
            f"{origin}: --expected is for one line of counts, and this is a table: remove it, or name one "
            "column with --counts",
            "expected",
        )
    return table if len(table.counts) == 1 else table.transposed()


def _describe_table(table: LabelledCounts) -> Iterator[str]:
    for kind, side in (("rows", table), ("columns", table.transposed())):
        variable = f"{side.rows_are}: " if side.rows_are.startswith("`") else ""
        yield f"The {kind} are {variable}{listed(side.row_labels)}."
    if any(np.all(table.counts.sum(axis=axis) == 100) for axis in (0, 1, None)):
        yield "The numbers add up to 100, and are taken as counts. If they are percentages, give the counts."
