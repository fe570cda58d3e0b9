"""Any number of independent groups: from a long table, a column for each, or a list of samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn

import numpy as np

from simlab.data.body import SUMMARY
from simlab.data.categories import read_categories
from simlab.data.column import Column
from simlab.data.groups import MAX_LISTED, listed, quoted
from simlab.data.raw_data import read_samples_as_given, to_its_end
from simlab.data.record import UNEQUAL_GROUPS, DataRead, SampleRead, Summary
from simlab.data.report import with_groups_filled_in, without_summaries
from simlab.data.roles import Roles
from simlab.data.sample import Sample
from simlab.data.sheet import Sheet
from simlab.data.summary import ROUNDING, describe_sample, record_sample, without_missing
from simlab.data.supplied import Supplied
from simlab.data.table import columns_of, read_table, table_summary
from simlab.data.values import read_sample
from simlab.errors import InputError
from simlab.formatting import counted

MAX_DESCRIBED = 2 * MAX_LISTED  # groups that get a sentence each


class OneWay(NamedTuple):
    """A one-way analysis of variance: F, how many groups there are, and their mean size."""

    statistic: float
    groups: int
    n: float


def summarise_groups(supplied: Supplied) -> Summary:
    """Read the groups, leave out missing values, and give the keys of `OneWay`."""
    supplied.accept_only("columns", "group", "frequency")
    first = supplied.tables[0]
    if isinstance(first, Mapping | list | tuple):
        analysis, records, notes = _analyse(_listed_samples(first, supplied), supplied.asker)
        return Summary(analysis._asdict(), DataRead([], records, control=None, paired=False), notes)

    sheet = read_table(supplied, max(2, len(supplied.layout.columns)))
    columns = columns_of(sheet, supplied)
    roles = _find_roles(sheet, columns, supplied)
    for tidy in (with_groups_filled_in, without_summaries):
        if (tidied := tidy(sheet, roles, roles.unused(columns))) is not sheet:
            sheet, columns = tidied, columns_of(tidied, supplied)
            roles = roles.among(columns)
    samples = [read_sample(column, roles, success=None) for column in roles.values]
    if roles.group:
        samples = _split(samples[0], roles.group)
    else:
        samples = [to_its_end(sample, column) for sample, column in zip(samples, roles.values, strict=True)]
    analysis, records, notes = _analyse(samples, supplied.asker)
    for column in roles.unused(columns):
        if column.has_id_name and (not roles.group or np.any(column.top_counts > 1)):
            notes.append(
                f"The values are taken as independent, though some share their {quoted(column.name)}. "
                "This is no test of repeated measures."
            )
    role_of = {column.name: role for column, role in roles.assigned()}
    return table_summary(sheet, role_of, analysis._asdict(), notes, records)


def _listed_samples(given: Mapping[object, object] | Sequence[object], supplied: Supplied) -> list[Sample]:
    """A list of samples, or a dictionary of them by name."""
    named = given if isinstance(given, Mapping) else {f"group {i + 1}": item for i, item in enumerate(given)}
    if len(supplied.tables) > 1 or any(np.isscalar(item) for item in named.values()):
        raise InputError(
            f"{supplied.asker} takes all its groups in `data`: a table, or a list of samples", "data"
        )
    labels = list(map(str, named))
    return read_samples_as_given(list(named.values()), labels, supplied)


def _find_roles(sheet: Sheet, columns: Mapping[str, Column], supplied: Supplied) -> Roles:
    """The roles that the options give; and the others, where the table has just one reading."""
    layout = supplied.layout
    roles = Roles(
        values=[columns[sheet.find(typed)] for typed in layout.columns],
        group=columns[sheet.find(layout.group)] if layout.group else None,
        frequency=columns[sheet.find(layout.frequency)] if layout.frequency else None,
    )
    roles.check_each_has_one()

    def ask(doubt: str) -> NoReturn:
        raise InputError(
            f"{sheet.origin}: {doubt}; {supplied.asker} needs the values in one --column and the names of "
            "their groups in --group, or else a --column for each group",
            "data",
        )

    unused = [column for column in roles.unused(columns) if not column.has_id_name]
    if not roles.group and len(roles.values) < 2:
        named = [column for column in unused if column.has_group_name and column.repeats_labels]
        groups = named or [column for column in unused if not column.is_numeric or column.repeats_labels]
        if len(groups) > 1 and len(unused) == 2 and not roles.values:  # the one of numbers holds the values
            groups = [column for column in groups if not column.is_numeric] or groups
        if len(groups) > 1:
            ask(f"each of {listed([column.name for column in groups])} could name the groups")
        if groups and groups[0].is_numeric and not (named or roles.values):
            ask(f"column {quoted(groups[0].name)} repeats its values, and could name groups or be one")
        roles.group = groups[0] if groups else None
    if not roles.values:
        others = [column for column in unused if column is not roles.group]
        numeric = [column for column in others if column.is_numeric]
        if roles.group and len(numeric) > 1:
            numeric = [column for column in numeric if not column.counts_rows]
        for column in numeric:
            if column.counts_rows or column.rises:
                ask(f"column {quoted(column.name)} only goes up, and could number the rows")
        if not roles.group and (doubtful := [c.name for c in roles.unused(columns) if _may_be_no_group(c)]):
            ask(f"{listed(doubtful)} could hold a group or, by its name, something else")
        roles.values = numeric or others  # if they are no numbers, reading them will say why
    if not roles.values or (len(roles.values) == 1) != bool(roles.group):
        ask(f"the columns are {listed(sheet.names)}")
    return roles


def _may_be_no_group(column: Column) -> bool:
    """Whether its numbers could be a group's values, though it is named like ids or like a total."""
    if column.has_id_name:
        return column.is_numeric and not (column.counts_rows or column.rises)
    return bool(SUMMARY.search(column.name))


def _split(column: Sample, group: Column) -> list[Sample]:
    """A sample for each group, from one column of values and one that names the group of each."""
    codes, names = read_categories(group)
    order = np.argsort(codes, kind="stable")
    blank, *members = np.split(order, np.searchsorted(codes[order], np.arange(len(names))))
    if blank.size:
        group.sheet.notes.append(f"Rows left out for a missing group: {blank.size:,}.")
    return [replace(column.take(rows), label=name) for rows, name in zip(members, names, strict=True)]


def _analyse(given: Sequence[Sample], asker: str) -> tuple[OneWay, list[SampleRead], list[str]]:
    """The analysis of the values that are not missing, the record of each group, and that in words."""
    samples, missing = without_missing(given, in_pairs=False)
    _check_sizes(samples, asker)
    sizes = [sample.size for sample in samples]
    analysis = OneWay(_f_statistic(samples, asker), len(sizes), sum(sizes) / len(sizes))
    records = [record_sample(sample, gaps) for sample, gaps in zip(samples, missing, strict=True)]
    notes = [describe_sample(record) for record in records[:MAX_DESCRIBED]]
    if len(records) > MAX_DESCRIBED:
        notes.append(f"And {counted(len(records) - MAX_DESCRIBED, 'more group')}, which `data_read` lists.")
    if sum(missing):
        notes.append(f"Left out {counted(sum(missing), 'missing value')}.")
    if single := [sample.label for sample in samples if sample.size == 1]:
        notes.append(f"Groups with a single value: {listed(single)}. Check that no name is misspelt.")
    if len(set(sizes)) > 1:
        notes.append(UNEQUAL_GROUPS)
    return analysis, records, notes


def _check_sizes(samples: Sequence[Sample], asker: str) -> None:
    if len(samples) < 2:
        found = f"only {quoted(samples[0].label)}" if samples else "none"
        raise InputError(f"{asker} needs two groups or more, and there is {found}", "data")
    if empty := [sample.label for sample in samples if not sample.size]:
        raise InputError(
            f"there is no usable value in {listed(empty)}: fill in each empty group, or remove it", "data"
        )
    if all(sample.size == 1 for sample in samples):
        raise InputError(
            f"each of the {len(samples):,} groups has a single value, and {asker} needs more "
            "to tell how values vary within a group",
            "data",
        )


def _f_statistic(samples: Sequence[Sample], asker: str) -> float:
    """The mean square between the groups over that within them.

    Each group is measured from its own first value, so that a large offset costs no digits.
    """
    if all(np.ptp(sample.values) <= ROUNDING * np.abs(sample.values).max() for sample in samples):
        raise InputError(
            f"within each group all the values are the same, and {asker} needs them to vary", "data"
        )
    unit = max(np.ptp(sample.values) for sample in samples)  # so that no square underflows
    origins = np.array([sample.values[0] for sample in samples])
    shifted = [replace(sample, values=(sample.values - sample.values[0]) / unit) for sample in samples]
    sizes = np.array([sample.size for sample in samples], float)
    means = (origins - origins[0]) / unit + [sample.mean() for sample in shifted]
    between = sizes @ (means - np.average(means, weights=sizes)) ** 2
    within = sizes @ [sample.std() ** 2 for sample in shifted]
    return float(between / (sizes.size - 1) / (within / (sizes.sum() - sizes.size)))
