"""A table of studies as a CSV or Parquet file."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from simlab.analysis.table_columns import Column
from simlab.errors import InputError, SimlabError
from simlab.results.files import atomically
from simlab.results.spreadsheets import without_formulas


def write_table(columns: Mapping[str, Column], path: Path) -> None:
    """Write the format that the file's name asks for, whole or not at all."""
    writers = {".csv": _write_csv, ".parquet": pyarrow.parquet.write_table}
    if path.suffix.lower() not in writers:
        raise InputError(f"{path}: a table's file ends in .csv or .parquet", "out")
    table = pa.table({name: _as_arrow(column) for name, column in columns.items()})
    try:
        with atomically(path, path.parent) as draft, draft.open("wb") as stream:
            writers[path.suffix.lower()](table, stream)
    except OSError as error:
        raise SimlabError(f"{path}: cannot write ({error.strerror or error})") from error


def _as_arrow(column: Column) -> pa.Array:
    """With nulls for missing values. A column that mixes numbers and words, or is empty, is text."""
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.array([None if cell is None else str(cell) for cell in column])
    return array.cast(pa.string()) if pa.types.is_null(array.type) else array


def _write_csv(table: pa.Table, stream: BinaryIO) -> None:
    stream.write(codecs.BOM_UTF8)  # without it, Excel reads another encoding
    pyarrow.csv.write_csv(without_formulas(table), stream)
