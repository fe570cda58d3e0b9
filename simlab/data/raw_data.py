"""Raw observations as samples: from a long or a wide table, a table for each group, or arrays."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.data.column import Column
from simlab.data.columns import RoleFinder
from simlab.data.groups import CONTROL_WORDS, has_word, label_key, listed, order_groups, quoted, real_labels
from simlab.data.layout import Layout
from simlab.data.options import FileOptions
from simlab.data.reading import read_sheet
from simlab.data.record import ColumnRead
from simlab.data.report import with_groups_filled_in, without_summaries
from simlab.data.roles import Roles
from simlab.data.sample import Sample
from simlab.data.shape import DataRequest
from simlab.data.sheet import Sheet
from simlab.data.supplied import Supplied
from simlab.data.values import (
    are_out_of_step,
    check_words,
    could_be_running_totals,
    match_pairs,
    read_sample,
    totals_as_outcomes,
)
from simlab.errors import InputError
from simlab.numerics.arrays import Floats
from simlab.paths import user_path


class Source(NamedTuple):
    """A table to read, and its name if it holds one group."""

    table: Path | pd.DataFrame
    options: FileOptions
    label: str


@dataclass
class RawData:
    """One or two samples, in which NaN is a missing value, and how they were come by.

    Attributes
    ----------
    has_control
        Whether the first sample is the control. If not, they are in the order in which the model takes them.
    is_control_known
        Whether an option or the groups' names say so. If not, it is merely the first.
    """

    samples: list[Sample] = field(default_factory=list)
    columns: list[ColumnRead] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_control: bool = False
    is_control_known: bool = True


def read_samples(supplied: Supplied, request: DataRequest) -> RawData:
    """Read the samples.

    Parameters
    ----------
    supplied
        The data, and what the user said of them. The rest is worked out from the table, or asked for.
    request
        What the model takes.
    """
    given, layout = supplied.tables, supplied.layout
    layout.check(request)
    is_table = [isinstance(item, str | os.PathLike | pd.DataFrame) for item in given]
    if not any(is_table):
        return RawData(read_samples_as_given(given, ("data", "data2"), supplied))
    if not all(is_table):
        raise InputError("`data` and `data2` must both be tables, or both be samples", "data2")
    sources = _sources(given, supplied.sheets, supplied.options)
    reader = TableReader(layout, request)
    return reader.from_one(sources[0]) if len(sources) == 1 else reader.from_two(sources)


def read_samples_as_given(given: Sequence[object], labels: Sequence[str], supplied: Supplied) -> list[Sample]:
    """Samples that were given as sequences. NaN and masked values are missing."""
    for name in {*supplied.layout.given, *(["sheet"] if supplied.sheets else [])} - {"paired"}:
        raise InputError(f"`{name}` describes a file or a DataFrame, and `data` is a sample", name)
    for name in (name for name, value in supplied.options._asdict().items() if value not in (None, [])):
        raise InputError(f"`{name}` describes a file, and `data` is a sample", name)
    try:
        arrays: list[Floats] = [
            np.ma.asarray(np.asanyarray(sample), float).filled(np.nan) for sample in given
        ]
    except (TypeError, ValueError):
        raise InputError("`data` must be the path of a file, a DataFrame, or a sequence of numbers") from None
    if any(array.ndim != 1 or np.isinf(array).any() for array in arrays):
        raise InputError("`data` must be one sample of finite numbers; give a second as `data2`")
    return [Sample(array, label=label) for array, label in zip(arrays, labels, strict=False)]


def _sources(given: Sequence[object], sheets: Sequence[str], options: FileOptions) -> list[Source]:
    """One table, or two: each is named by its file, or by its sheet where the files are the same."""
    if len(sheets) > 2:
        raise InputError("--sheet takes one sheet, or one for each of two groups", "sheet")
    sources = []
    for place in range(max(len(given), len(sheets))):
        item, sheet = given[place % len(given)], sheets[place % len(sheets)] if sheets else None
        table = item if isinstance(item, pd.DataFrame) else user_path(str(item))
        label = table.stem if isinstance(table, Path) else ("data", "data2")[place]
        sources.append(Source(table, options._replace(sheet=sheet), label))
    if len(sources) == 1 or sources[0].label != sources[1].label:
        return sources
    labels = sheets if len(set(sheets)) == 2 else [str(source.table) for source in sources]
    if labels[0] == labels[1]:
        raise InputError(f"{labels[0]} is given for both groups: give two files, or --sheet twice", "data2")
    return [source._replace(label=label) for source, label in zip(sources, labels, strict=True)]


class TableReader:
    """Makes `RawData` of one table or two."""

    def __init__(self, layout: Layout, request: DataRequest) -> None:
        self.layout, self.request = layout, request
        self.wanted = 2 if layout.paired else request.shape.samples
        self.data = RawData()
        self.sheets: list[Sheet] = []
        self.id_columns: list[list[Column]] = []  # for each of two tables of pairs, those named like ids

    def from_one(self, source: Source) -> RawData:
        """A table with a column for each sample, or with one of values and one of groups."""
        roles = self._read(source, self.layout, self.wanted)
        samples = self._whole_columns([(column, roles) for column in roles.values])
        if roles.group:
            return self._finish(self._split(samples[0], roles.group, roles))
        if self.request.shape.has_groups and not self.layout.paired:
            samples = [
                to_its_end(sample, column) for sample, column in zip(samples, roles.values, strict=True)
            ]
        return self._finish([samples[place] for place in self._order(samples, roles.values[0].sheet.origin)])

    def from_two(self, sources: Sequence[Source]) -> RawData:
        """A table for each sample. `columns` names the column of both, or one for each."""
        layout = self.layout
        if self.wanted == 1:
            advice = ", or add --paired" if self.request.shape.takes_differences else ""
            raise InputError(
                f"{self.request.asker} takes one sample: give one file or sheet{advice}", "data2"
            )
        if layout.group:
            raise InputError(
                "each group has its own file or sheet, so there is no --group: remove it", "group"
            )
        columns = [[name] for name in layout.columns] if len(layout.columns) == 2 else [layout.columns] * 2
        roles = [
            self._read(source, layout._replace(columns=names), wanted=1)
            for source, names in zip(sources, columns, strict=True)
        ]
        if layout.paired and not layout.id:
            self._pair_by_shared_ids(roles)
        samples = self._whole_columns([(its.values[0], its) for its in roles])
        samples = [
            replace(sample, label=source.label) for sample, source in zip(samples, sources, strict=True)
        ]
        if ids := [its.id for its in roles if its.id]:
            samples = match_pairs(samples, ids, [np.arange(column.sheet.size) for column in ids])
        return self._finish([samples[place] for place in self._order(samples, "the two tables")])

    def _pair_by_shared_ids(self, roles: Sequence[Roles]) -> None:
        """Match two tables by their ids, where those say that the pairs are not in the same rows."""
        first, second = ({label_key(column.name): column for column in named} for named in self.id_columns)
        shared = [(first[name], second[name]) for name in first if name in second]
        telling = [ids for ids in shared if are_out_of_step(*ids)]
        if len(telling) > 1 or (telling and len(shared) > 1):
            names = listed([ids[0].name for ids in shared])
            raise InputError(f"each of {names} could say which rows are a pair: choose with --id", "id")
        for ids in telling:
            for its, column in zip(roles, ids, strict=True):
                its.id = column
                unused = ColumnRead(column.sheet.origin, column.name, None)
                place = self.data.columns.index(unused)
                self.data.columns[place] = ColumnRead(column.sheet.origin, column.name, "pairs")

    def _read(self, source: Source, layout: Layout, wanted: int) -> Roles:
        """Read a table, give its columns their roles, and record them."""
        named = len(layout.columns) or 1
        named += sum(map(bool, (layout.group, layout.id, layout.trials, layout.frequency)))
        sheet = read_sheet(source.table, source.options, max(wanted, named))
        missing = list(map(str, source.options.missing))
        finder = RoleFinder(sheet, self.request, layout, wanted, missing)
        roles = finder.find()
        for tidy in (with_groups_filled_in, without_summaries):
            if (tidied := tidy(sheet, roles, finder.unused())) is not sheet:
                sheet, finder = tidied, finder.on(tidied)
                roles = finder.roles
        role_of = {column.name: role for column, role in roles.assigned()}
        self.data.columns += [ColumnRead(sheet.origin, name, role_of.get(name)) for name in sheet.names]
        self.sheets.append(sheet)
        if layout.paired and wanted == 1:
            self.id_columns.append([column for column in finder.unused() if column.has_id_name])
        if finder.is_binary and (counts := finder.likely_frequencies()):
            self.data.notes.append(
                f"Each row is taken as one trial. If {quoted(counts.name)} counts trials, give --frequency."
            )
        if self.request.shape.has_groups and not layout.paired and wanted == 2:
            self._note_likely_pairs(list(finder.columns.values()), roles)
        return roles

    def _note_likely_pairs(self, columns: Sequence[Column], roles: Roles) -> None:
        """Say so if the ids suggest that the groups are not independent."""
        for column in columns:
            if column.has_id_name and (not roles.group or np.any(column.top_counts > 1)):
                self.data.notes.append(
                    f"The values are taken as independent, though some share their {quoted(column.name)}. "
                    "If they are pairs, see --paired."
                )
                return

    def _whole_columns(self, columns: Sequence[tuple[Column, Roles]]) -> list[Sample]:
        if self.request.shape.values == "binary" and not self.layout.trials:
            check_words([column for column, _ in columns], self.layout.success)
        if self.layout.success:
            self.data.notes.append(f"A success is {quoted(self.layout.success)}.")
        return [read_sample(column, roles, self.layout.success) for column, roles in columns]

    def _order(self, samples: Sequence[Sample], origin: str) -> Sequence[int]:
        """Of columns or tables. Pairs are the first minus the second, unless a control is named."""
        layout = self.layout
        is_difference = layout.paired and self.request.shape.takes_differences
        if not layout.compares(self.request) or (is_difference and not (layout.control or layout.compare)):
            return range(len(samples))
        order = order_groups([sample.label for sample in samples], layout, origin)
        is_models_own_order = self.request.shape.control_first and not layout.paired
        self.data.has_control, self.data.is_control_known = True, order.is_known or is_models_own_order
        return order.control, order.other

    def _split(self, column: Sample, group: Column, roles: Roles) -> list[Sample]:
        """Two samples from one column of values, and one that names the group of each."""
        codes, names = group.labels
        labels = names if self.layout.compare else real_labels(names)
        if len(labels) != 2 and not self.layout.compare:
            advice = (
                "choose two with --compare A,B, the control first" if labels[2:] else "give another --group"
            )
            raise InputError(
                f"{group.sheet.origin}: column {quoted(group.name)} must name two groups, and names "
                f"{len(labels):,}: {listed(labels)}; {advice}",
                "group",
            )
        order = order_groups(labels, self.layout, group.sheet.origin)
        # In a column such as `is_control`, the control is more likely 1 than 0.
        is_flag = group.is_numeric and has_word(group.name, CONTROL_WORDS)
        is_named = bool(self.layout.control or self.layout.compare)
        self.data.has_control, self.data.is_control_known = True, is_named or (order.is_known and not is_flag)

        chosen = [labels[order.control], labels[order.other]]
        members = [codes == names.index(label) for label in chosen]
        blank = np.count_nonzero(codes < 0)
        others = codes.size - blank - sum(map(np.count_nonzero, members))
        if blank:
            self.data.notes.append(f"Rows left out for a missing group: {blank:,}.")
        if others:
            other_labels = listed([name for name in names if name not in chosen])
            self.data.notes.append(f"Rows left out for having {other_labels} as their group: {others:,}.")
        samples = [replace(column.take(its), label=label) for its, label in zip(members, chosen, strict=True)]
        if roles.id:
            return match_pairs(samples, [roles.id] * 2, [np.flatnonzero(its) for its in members])
        return samples

    def _finish(self, samples: list[Sample]) -> RawData:
        if self.layout.trials:
            if all(map(could_be_running_totals, samples)):
                self.data.notes.append(
                    "The rows were added up. If they are running totals, keep the last alone."
                )
            samples = [totals_as_outcomes(sample) for sample in samples]
        self.data.samples = samples
        self.data.notes[:0] = [note for sheet in self.sheets for note in sheet.notes]
        return self.data


def to_its_end(sample: Sample, column: Column) -> Sample:
    """The shorter of two columns simply ends; nothing is missing there."""
    blank_at_end = int(np.argmin(column.sheet.is_blank(column.name)[::-1]))
    return sample.take(slice(sample.values.size - blank_at_end))
