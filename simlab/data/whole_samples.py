"""Raw data for an analysis that takes every observation: one sample, two groups, or several columns."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.data.groups import CONTROL_WORDS, has_word, label_key, listed, order_groups, quoted
from simlab.data.raw_data import RawData, read_samples, read_samples_as_given, to_its_end
from simlab.data.record import ColumnRead, DataRead
from simlab.data.report import without_summaries
from simlab.data.roles import Roles
from simlab.data.sample import Sample
from simlab.data.shape import DataRequest, DataShape
from simlab.data.summary import describe_sample, record_sample, without_missing
from simlab.data.supplied import Supplied
from simlab.data.table import columns_of, describe_columns, read_table
from simlab.data.values import read_sample
from simlab.errors import InputError
from simlab.formatting import counted


class Wanted(NamedTuple):
    """The arrays that an analysis takes.

    Attributes
    ----------
    names
        What each is called; an empty word if it has no name.
    is_binary
        Whether they all hold true or false.
    are_alike
        Whether they could be groups, as they hold one kind of value.
    could_be_rows
        Whether they could be matched row by row, as they have one length.
    treated
        Of two groups, the place of the one that is not the control, if that is known.
    """

    names: Sequence[str]
    is_binary: bool
    are_alike: bool
    could_be_rows: bool
    treated: int | None


class WholeSamples(NamedTuple):
    """Samples with no missing values, in the analysis's order, and the account of what was read.

    If two samples could as well go the other way round, `order_question` asks for the order.
    """

    samples: list[Sample]
    read: DataRead
    notes: list[str]
    order_question: str


def read_whole_samples(supplied: Supplied, wanted: Wanted) -> WholeSamples:
    """Read a sample for each of the `wanted` arrays from what was `supplied`."""
    count, layout = len(wanted.names), supplied.layout
    if layout.paired and not wanted.could_be_rows:
        raise InputError(f"{supplied.asker} takes groups with sizes of their own: remove --paired", "paired")
    data = _read(supplied, wanted)
    needed = 2 if layout.paired and count == 1 else count
    if len(data.samples) != needed:
        raise InputError(
            f"{supplied.asker} needs {counted(needed, 'sample')}, as its `sample` returns "
            f"{counted(count, 'array')}, and the data hold {len(data.samples)}",
            "data",
        )
    in_rows = _are_in_rows(data, supplied, wanted)
    samples, missing = (
        _without_missing_rows(data.samples) if in_rows else without_missing(data.samples, False)
    )
    for sample in samples:
        if not sample.size:
            raise InputError(f"{quoted(sample.label)} has no usable value", "data")

    records = [record_sample(sample, gaps) for sample, gaps in zip(samples, missing, strict=True)]
    control = samples[0].label if data.has_control and data.is_control_known else None
    notes = [*data.notes, *describe_columns(data.columns), *map(describe_sample, records)]
    if sum(missing):
        notes.append(f"Left out {counted(sum(missing), 'missing value')}{', each with its row' * in_rows}.")
    if control:
        notes.append(f"The control is {quoted(control)}.")
    read = DataRead(data.columns, records, control, layout.paired)
    if count == 1 and layout.paired:
        return WholeSamples([_differences(samples, data)], read, notes, "")
    question = _order_question(data, supplied, wanted)
    if data.has_control and wanted.treated == 0:
        samples.reverse()
    return WholeSamples(samples, read, notes, question)


def _read(supplied: Supplied, wanted: Wanted) -> RawData:
    """The samples as they were given; or, if there is a control, that first."""
    count, layout = len(wanted.names), supplied.layout
    if not any(isinstance(item, str | os.PathLike | pd.DataFrame) for item in supplied.tables):
        return RawData(_from_arrays(supplied, wanted))
    of_groups = {"group", "control", "compare", "id", "success", "trials"}.intersection(layout.given)
    is_one_table = len(supplied.tables) == 1 and len(supplied.sheets) <= 1
    names_columns = len(layout.columns) == count and is_one_table and not of_groups
    if count > 2 or (count == 2 and (names_columns or not wanted.are_alike)):
        return _from_columns(supplied, wanted)
    is_binary = wanted.is_binary or bool(layout.success or layout.trials)
    shape = DataShape(
        samples=1 if count == 1 else 2, takes_differences=True, values="binary" if is_binary else "numbers"
    )
    data = read_samples(supplied, DataRequest(shape, lambda _: {}, supplied.asker, ""))
    by_label = {label_key(sample.label): sample for sample in data.samples}
    names = list(map(label_key, wanted.names))
    if count == 2 and sorted(names) == sorted(by_label) and not (layout.control or layout.compare):
        return RawData([by_label[name] for name in names], data.columns, data.notes)
    if (
        count == 2 and not data.has_control and not (is_one_table and layout.columns)
    ):  # pairs, in no typed order
        order = order_groups([sample.label for sample in data.samples], layout, "")
        data.samples = [data.samples[order.control], data.samples[order.other]]
        data.has_control, data.is_control_known = True, order.is_known
    return data


def _from_arrays(supplied: Supplied, wanted: Wanted) -> list[Sample]:
    """`data` and `data2`; or a list or a dictionary of samples in `data`."""
    first = supplied.tables[0]
    if len(supplied.tables) == 1 and isinstance(first, Mapping):
        if set(map(str, first)) != set(wanted.names):
            advice = f"name them {listed(wanted.names)}" if all(wanted.names) else "give a list in its order"
            raise InputError(f"the keys of `data` are not those that `sample` returns: {advice}", "data")
        named = {str(name): values for name, values in first.items()}
        return read_samples_as_given([named[name] for name in wanted.names], wanted.names, supplied)
    if (
        len(supplied.tables) == 1
        and isinstance(first, list | tuple)
        and first
        and hasattr(first[0], "__len__")
    ):
        return read_samples_as_given(first, [f"data[{place}]" for place in range(len(first))], supplied)
    count = len(wanted.names)
    if len(supplied.tables) == 1 and isinstance(first, np.ndarray) and first.ndim == 2 and count > 1:
        if first.shape.count(count) != 1:
            raise InputError(
                f"`data` has the shape {first.shape}, which does not show {count} samples: "
                "give a list of them",
                "data",
            )
        rows = list(first if len(first) == count else first.T)
        label = "data[{}]" if len(first) == count else "data[:, {}]"
        return read_samples_as_given(rows, [label.format(place) for place in range(count)], supplied)
    return read_samples_as_given(supplied.tables, ("data", "data2"), supplied)


def _from_columns(supplied: Supplied, wanted: Wanted) -> RawData:
    """The columns that were named, in that order; or else those that are named as the arrays are."""
    supplied.accept_only("columns", "paired", "frequency")
    layout, count = supplied.layout, len(wanted.names)
    sheet = read_table(supplied, count)
    has_names = set(map(label_key, wanted.names)) <= set(map(label_key, sheet.names)) and all(wanted.names)
    typed = layout.columns or (wanted.names if has_names else ())
    if len(typed) != count:
        raise InputError(
            f"{sheet.origin}: the columns are {listed(sheet.names)}; {supplied.asker} needs --column "
            f"{count} times, in the order in which its `sample` returns the arrays",
            "columns",
        )
    if sorted(map(label_key, typed)) == sorted(map(label_key, wanted.names)):
        typed = wanted.names
    columns = columns_of(sheet, supplied)
    roles = Roles(
        [columns[sheet.find(name)] for name in typed],
        frequency=columns[sheet.find(layout.frequency)] if layout.frequency else None,
    )
    roles.check_each_has_one()
    sheet = without_summaries(sheet, roles, roles.unused(columns))
    roles = roles.among(columns_of(sheet, supplied))
    samples = [read_sample(column, roles, success=None) for column in roles.values]
    if wanted.are_alike and not layout.paired:
        samples = [to_its_end(sample, column) for sample, column in zip(samples, roles.values, strict=True)]
    role_of = {column.name: role for column, role in roles.assigned()}
    read = [ColumnRead(sheet.origin, name, role_of.get(name)) for name in sheet.names]
    return RawData(samples, read, list(sheet.notes))


def _are_in_rows(data: RawData, supplied: Supplied, wanted: Wanted) -> bool:
    """Whether a missing value takes the rest of its row with it. Where that is open and matters, ask."""
    layout, samples = supplied.layout, data.samples
    has_one_length = len({sample.values.size for sample in samples}) == 1
    if layout.paired or (wanted.could_be_rows and not wanted.are_alike):
        if not has_one_length:
            raise InputError(f"{supplied.asker} needs samples of one length, to match their rows", "data")
        return True
    is_split = any(column.role == "groups" for column in data.columns)
    are_groups = is_split or layout.control or layout.compare or not wanted.could_be_rows
    gaps = [np.isnan(sample.values) for sample in samples]
    if not are_groups and has_one_length and any((gap != gaps[0]).any() for gap in gaps):
        raise InputError(
            f"{listed([sample.label for sample in samples])} have missing values in different rows: give "
            "--paired to leave out those rows whole; for separate groups, name the --control or remove "
            "the gaps",
            "paired",
        )
    return False


def _without_missing_rows(samples: Sequence[Sample]) -> tuple[list[Sample], list[int]]:
    """The rows in which no sample has a gap, and how many values each sample was missing."""
    if len(samples) == 2:
        return without_missing(samples, in_pairs=True)
    _, missing = without_missing(samples, in_pairs=False)
    complete_rows = np.flatnonzero(~np.isnan([sample.values for sample in samples]).any(axis=0))
    return [sample.take(complete_rows) for sample in samples], missing


def _differences(pairs: Sequence[Sample], data: RawData) -> Sample:
    """The first minus the second; or, if there is a control, the other minus that."""
    first, second = pairs[::-1] if data.has_control else pairs
    if not data.is_control_known:
        raise InputError(_which_control(data), "control")
    return Sample(first.values - second.values, first.frequencies, f"{first.label} - {second.label}")


def _which_control(data: RawData) -> str:
    first, second = (quoted(sample.label) for sample in data.samples)
    return f"say with --control which of {first} and {second} is the control"


def _order_question(data: RawData, supplied: Supplied, wanted: Wanted) -> str:
    """What would settle the order of two samples; nothing if it is settled."""
    if len(data.samples) != 2 or not wanted.are_alike:
        return ""
    if wanted.treated is None:
        is_open = (data.has_control and not supplied.layout.compare) or not data.is_control_known
        advice = "give them in the order of `sample`, with --column twice or, for --group, with --compare A,B"
        return advice if is_open else ""
    is_misplaced = not data.has_control and has_word(data.samples[wanted.treated].label, CONTROL_WORDS)
    return _which_control(data) if is_misplaced or not data.is_control_known else ""
