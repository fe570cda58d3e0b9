"""An outcome with tested and kept predictors, from the columns of a table."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.data.categories import MAX_LEVELS, read_categories, with_levels
from simlab.data.column import MAX_CODES, Column
from simlab.data.groups import listed, quoted
from simlab.data.least_squares import CodedTerm, Variable, f_statistic
from simlab.data.record import SampleRead, Summary
from simlab.data.report import without_summaries
from simlab.data.roles import Roles
from simlab.data.sample import Sample
from simlab.data.sheet import Labels, Sheet, printable
from simlab.data.summary import ROUNDING, describe_sample, record_sample
from simlab.data.supplied import Supplied
from simlab.data.table import columns_of, read_table, table_summary
from simlab.data.terms import Term, check_terms, describe_averaging, read_names, read_terms, term_name
from simlab.errors import InputError
from simlab.formatting import counted
from simlab.numerics.arrays import Mask


class PartialF(NamedTuple):
    """The F of some coefficients beside others. The intercept is among neither."""

    statistic: float
    n: int
    tested: int
    kept: int


class Cases(NamedTuple):
    """The rows that have every column: of numbers and of categories by name, and how they were read."""

    rows: int
    numbers: dict[str, Sample]
    categories: dict[str, Labels]
    records: list[SampleRead]
    notes: list[str]


def summarise_predictors(supplied: Supplied) -> Summary:
    """Read the columns, leave out the rows with a missing value, and give the keys of `PartialF`."""
    supplied.accept_only("columns", "categorical", "numeric")
    sheet = read_table(supplied)
    tested, kept = (read_terms(sheet, supplied.named_columns.get(key, ()), key) for key in ("tested", "kept"))
    if len(supplied.layout.columns) != 1 or not tested:
        raise InputError(
            f"{sheet.origin}: the columns are {listed(sheet.names)}; {supplied.asker} needs the outcome in "
            "one --column, the predictors to test in --tested, as in a,b, and any others in --kept",
            "data",
        )
    outcome = sheet.find(supplied.layout.columns[0])
    check_terms(outcome, tested, kept)
    names = list(dict.fromkeys(name for term in (*tested, *kept) for name in term))

    columns = columns_of(sheet, supplied)
    roles = Roles([columns[outcome]])
    sheet = without_summaries(sheet, roles, roles.unused(columns))
    columns = columns_of(sheet, supplied)
    categorical = _find_categorical(sheet, [columns[name] for name in names], supplied)
    cases = _complete_cases([columns[name] for name in (outcome, *names)], categorical)
    averaging = describe_averaging(tested, kept, cases.numbers)
    found = _fit(cases, outcome, tested, kept)

    terms = f"Tested: {_describe_terms(tested, found.tested)}. Kept: the intercept"
    terms += f", and {_describe_terms(kept, found.kept)}." if kept else "."
    role_of = {name: "categories" if name in categorical else "numbers" for name in names}
    notes = [*cases.notes, terms, *averaging]
    return table_summary(sheet, {outcome: "outcomes", **role_of}, found._asdict(), notes, cases.records)


def _describe_terms(terms: Sequence[Term], coefficients: int) -> str:
    return f"{listed([term_name(term) for term in terms])} ({counted(coefficients, 'coefficient')})"


def _find_categorical(sheet: Sheet, predictors: Sequence[Column], supplied: Supplied) -> set[str]:
    """The predictors that are categories. Numbers that could be codes are asked about."""
    layout = supplied.layout
    categorical = set(read_names(sheet, layout.categorical, "categorical"))
    numeric = set(read_names(sheet, layout.numeric, "numeric"))
    for option, names in (("categorical", categorical), ("numeric", numeric)):
        if idle := sorted(names - {column.name for column in predictors}):
            raise InputError(
                f"--{option} has {listed(idle)}, which is in neither --tested nor --kept", option
            )
    if both := sorted(categorical & numeric):
        raise InputError(f"both --categorical and --numeric have {listed(both)}: choose one", "numeric")

    declared = _of_categorical_type(supplied.tables[0])
    unsaid = [column for column in predictors if column.name not in categorical | numeric]
    categorical |= {column.name for column in unsaid if column.name in declared or not column.is_numeric}
    if codes := [c.name for c in unsaid if c.name not in categorical and _could_be_codes(c)]:
        raise InputError(
            f"{sheet.origin}: the numbers in {listed(codes)} could be codes of categories, or amounts with "
            "a slope: say which, with --categorical or --numeric and the name of the column",
            "categorical",
        )
    return categorical


def _of_categorical_type(table: object) -> set[str]:
    """The columns that a DataFrame itself calls categorical."""
    if not isinstance(table, pd.DataFrame):
        return set()
    return {printable(str(name)) for name in table.select_dtypes("category").columns}


def _could_be_codes(column: Column) -> bool:
    """Whether it repeats a few values, or is named like ids. Two values give one F in both readings."""
    levels = column.counts.size
    is_repeated = column.has_id_name or (column.repeats_labels and levels <= MAX_CODES)
    return levels > 2 and (is_repeated or column.has_group_header)


def _complete_cases(columns: Sequence[Column], categorical: set[str]) -> Cases:
    """Read each column, and keep the rows in which none is missing."""
    sheet = columns[0].sheet
    labels = {column.name: read_categories(column) for column in columns if column.name in categorical}
    values = {column.name: sheet.numbers(column.name) for column in columns if column.name not in labels}
    gaps = {name: np.isnan(numbers) for name, numbers in values.items()}
    gaps |= {name: its.codes < 0 for name, its in labels.items()}
    missing = {name: int(gap.sum()) for name, gap in gaps.items()}
    is_complete = ~np.any(list(gaps.values()), axis=0)
    rows = int(is_complete.sum())
    where = ", ".join(f"{count:,} in {quoted(name)}" for name, count in missing.items() if count)
    if not rows:
        raise InputError(f"{sheet.origin}: every row has a missing value: {where}", "data")

    numbers = {name: Sample(its[is_complete], None, name, sheet.unit(name)) for name, its in values.items()}
    records = [record_sample(sample, missing[name]) for name, sample in numbers.items()]
    notes = list(map(describe_sample, records))
    categories = {}
    for name, its in labels.items():
        categories[name], note = _levels_in(its, is_complete, name)
        notes.append(note)
    if rows < sheet.size:
        notes.append(f"Left out {counted(sheet.size - rows, 'row')} with a missing value: {where}.")
    return Cases(rows, numbers, categories, records, notes)


def _levels_in(labels: Labels, rows: Mask, name: str) -> tuple[Labels, str]:
    """The levels that occur in some rows, and a sentence about them."""
    codes = labels.codes[rows]
    counts = np.bincount(codes, minlength=len(labels.names))
    occurs = counts > 0
    found = with_levels(Labels(codes, labels.names), occurs)
    note = f"{quoted(name)}: {counted(len(found.names), 'level')}, {listed(found.names)}."
    if lost := [label for label, is_there in zip(labels.names, occurs, strict=True) if not is_there]:
        note += f" No complete row has {listed(lost)}."
    if single := [label for label, count in zip(labels.names, counts, strict=True) if count == 1]:
        note += f" Levels with a single row: {listed(single)}. Check that no name is misspelt."
    return found, note


def _fit(cases: Cases, outcome: str, tested: Sequence[Term], kept: Sequence[Term]) -> PartialF:
    """Check that the terms can be estimated, and test them."""
    tested_df, kept_df = (sum(_df(term, cases.categories) for term in terms) for terms in (tested, kept))
    _check_size(cases, tested_df + kept_df)
    _check_each_varies(cases)
    for term in (*kept, *tested):
        _check_no_empty_cell(term, cases.categories)
    variables = {name: Variable.of_numbers(sample.values) for name, sample in cases.numbers.items()}
    for name, labels in cases.categories.items():
        variables[name] = Variable.of_categories(labels.codes, len(labels.names))

    def coded(term: Term) -> CodedTerm:
        return CodedTerm(term_name(term), [variables[name] for name in term])

    statistic = f_statistic(coded((outcome,)), list(map(coded, tested)), list(map(coded, kept)), cases.rows)
    return PartialF(statistic, cases.rows, tested_df, kept_df)


def _df(term: Term, categories: Mapping[str, Labels]) -> int:
    return math.prod(len(categories[name].names) - 1 for name in term if name in categories)


def _check_size(cases: Cases, coefficients: int) -> None:
    levels = "".join(
        f"; {quoted(name)} has {counted(len(labels.names), 'level')}"
        for name, labels in cases.categories.items()
    )
    if coefficients > MAX_LEVELS:
        raise InputError(
            f"the terms have {coefficients:,} coefficients, past the limit of {MAX_LEVELS:,}{levels}", "data"
        )
    if cases.rows < coefficients + 2:
        raise InputError(
            f"too few rows: an intercept and {counted(coefficients, 'coefficient')} need at least "
            f"{coefficients + 2:,} complete rows, and there are {cases.rows:,}{levels}",
            "data",
        )


def _check_each_varies(cases: Cases) -> None:
    flat = [
        name
        for name, sample in cases.numbers.items()
        if np.ptp(sample.values) <= ROUNDING * np.abs(sample.values).max()
    ]
    flat += [name for name, labels in cases.categories.items() if len(labels.names) < 2]
    if flat:
        raise InputError(
            f"{quoted(flat[0])} is the same in every complete row, and the outcome and each predictor "
            "must vary",
            "data",
        )


def _check_no_empty_cell(term: Term, categories: Mapping[str, Labels]) -> None:
    """An interaction needs a row for each combination of its levels."""
    factors = {name: categories[name] for name in term if name in categories}
    if len(factors) < 2:
        return
    shape = [len(labels.names) for labels in factors.values()]
    cells = np.ravel_multi_index([labels.codes for labels in factors.values()], shape)
    counts = np.bincount(cells, minlength=math.prod(shape))
    if not counts.all():
        empty = np.unravel_index(counts.argmin(), shape)
        cell = " and ".join(
            f"{quoted(labels.names[level])} in {quoted(name)}"
            for (name, labels), level in zip(factors.items(), empty, strict=True)
        )
        raise InputError(
            f"no complete row has {cell}, so the interaction {quoted(term_name(term))} cannot be "
            "estimated: merge or remove a level",
            "data",
        )
