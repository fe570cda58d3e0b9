"""Tables that know the types of their cells: workbooks, Parquet files and DataFrames."""

import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from simlab.data.grid import TOP_ROWS, Row
from simlab.data.numerals import TWO_READINGS, is_number
from simlab.data.sheet import printable
from simlab.errors import InputError, suggestion


def open_workbook(path: Path) -> CalamineWorkbook:
    """Open a workbook by its content, whatever its name ends in."""
    try:
        with path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file)
    except CalamineError:
        raise InputError(
            f"{path}: this is an archive, or a workbook that is damaged or has a password: unpack it, or "
            "save it again as xlsx or CSV"
        ) from None


def workbook_rows(path: Path, sheet: str | None, decimal: str | None) -> tuple[str, list[Row]]:
    """The name and the rows of a sheet, which need not be named if no other visible one holds a table."""
    book = open_workbook(path)
    if sheet is None:
        visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
        names = [name for name in visible if _sheet(book, name).start] or book.sheet_names[:1]
        tables = [name for name in names if not _is_prose(_sheet(book, name))] if names[1:] else names
        names = tables or names
        if len(names) > 1:
            raise InputError(f"{path}: the sheets are {printable(', '.join(names))}: choose with --sheet")
    else:
        names = [name for name in book.sheet_names if name.strip().casefold() == sheet.strip().casefold()]
        if not names:
            known = map(printable, book.sheet_names)
            raise InputError(f"{path}: there is no sheet {sheet!r}: {suggestion(sheet, known)}")
    rows = _sheet(book, names[0]).to_python(skip_empty_area=False)
    margin = min(
        (
            next(place for place, cell in enumerate(row) if cell != "")
            for row in rows
            if any(cell != "" for cell in row)
        ),
        default=0,
    )
    texts = ([_as_text(cell, decimal) for cell in row[margin:]] for row in rows)
    return printable(names[0]), [Row(line, cells) for line, cells in enumerate(texts, 1)]


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _is_prose(sheet: CalamineSheet) -> bool:
    """Whether a sheet is a page of remarks: one column of text, in which no line comes twice."""
    rows = sheet.to_python(nrows=TOP_ROWS)
    lines = [cell for row in rows for cell in row if cell != ""]
    is_text = all(isinstance(line, str) and not is_number(line) for line in lines)
    return is_text and len(rows[0]) == 1 and len(set(lines)) == len(lines)


def _as_text(cell: object, decimal: str | None) -> str:
    """A cell as text. A number is written in full, and so that it has one reading."""
    if not isinstance(cell, float):
        return str(cell).strip()
    text = repr(float(cell)).removesuffix(".0")
    return (text + "0" if re.match(TWO_READINGS, text) else text).replace(".", decimal or ".")


def parquet_frame(path: Path) -> pd.DataFrame:
    """A Parquet file's table."""
    try:
        return pd.read_parquet(path)
    except (pa.ArrowException, OSError):
        raise InputError(f"{path}: this Parquet file is damaged or incomplete: write it again") from None


def frame_columns(frame: pd.DataFrame, decimal: str | None) -> tuple[list[str], list[pa.ChunkedArray]]:
    """The headers and the columns of a DataFrame. Its index is a column too, if it has a name."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    return names, [_as_column(column, decimal) for _, column in frame.items()]


def _as_column(column: pd.Series, decimal: str | None) -> pa.ChunkedArray:
    """Numbers and truth values as they are, and anything else as text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if pd.api.types.is_any_real_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
        return pa.chunked_array(pa.table({"values": pa.array(column, from_pandas=True)})[0])
    if column.dtype == object:
        column = column.map(lambda cell: _as_text(cell, decimal), na_action="ignore")
    text = pa.table({"text": pa.array(column.astype("string"))})[0].cast(pa.string())
    return pc.utf8_trim_whitespace(text.fill_null(""))
