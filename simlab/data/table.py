"""One table of raw data, for the models that take many groups, predictors or counts."""

import os
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from simlab.data.column import Column
from simlab.data.groups import listed, quoted
from simlab.data.reading import read_sheet
from simlab.data.record import ColumnRead, DataRead, SampleRead, Summary, SummaryKeys
from simlab.data.sheet import Sheet, printable
from simlab.data.supplied import Supplied
from simlab.errors import InputError
from simlab.paths import user_path


def read_table(supplied: Supplied, columns_wanted: int = 2) -> Sheet:
    """The one file or DataFrame that was supplied."""
    source = supplied.tables[0]
    if len(supplied.tables) > 1 or len(supplied.sheets) > 1:
        raise InputError(f"{supplied.asker} reads one table: give one file and one sheet", "data")
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError(f"for {supplied.asker}, `data` must be the path of a file or a DataFrame", "data")
    options = supplied.options._replace(sheet=supplied.sheets[0] if supplied.sheets else None)
    table = source if isinstance(source, pd.DataFrame) else user_path(str(source))
    return read_sheet(table, options, columns_wanted)


def columns_of(sheet: Sheet, supplied: Supplied) -> dict[str, Column]:
    """Each column by its name. `Sheet.find` gives the name for what a user typed."""
    missing = list(map(str, supplied.options.missing))
    return {name: Column(sheet, name, missing) for name in sheet.names}


def table_summary(
    sheet: Sheet,
    roles: Mapping[str, str],
    keys: SummaryKeys,
    notes: Sequence[str],
    samples: Sequence[SampleRead] = (),
) -> Summary:
    """The summary of a table, whose notes start with how it was read.

    Parameters
    ----------
    sheet
        The table.
    roles
        The role of each column that was used, by its name.
    keys
        The model's keys that stand for the data.
    notes
        Further sentences.
    samples
        The record of any samples.
    """
    columns = [ColumnRead(sheet.origin, name, roles.get(name)) for name in sheet.names]
    read = DataRead(columns, list(samples), control=None, paired=False)
    return Summary(keys, read, [*sheet.notes, *describe_columns(columns), *notes])


def describe_columns(columns: Sequence[ColumnRead]) -> Iterator[str]:
    """A sentence for each table."""
    for source in dict.fromkeys(column.source for column in columns):
        own = list(dict.fromkeys(column for column in columns if column.source == source))
        used = ", ".join(f"{column.role} in {quoted(column.name)}" for column in own if column.role)
        unused = [column.name for column in own if not column.role]
        yield f"Read from {printable(source)}: {used}." + (f" Not used: {listed(unused)}." if unused else "")
