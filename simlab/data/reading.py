"""A file or a DataFrame as a `Sheet`."""

from pathlib import Path

import pandas as pd
import pyarrow.compute as pc

from simlab.data import stored
from simlab.data.body import observations
from simlab.data.delimited import TextFile
from simlab.data.grid import TOP_ROWS, Grid, grid_of
from simlab.data.header import Heading, find_heading
from simlab.data.options import FileOptions
from simlab.data.sheet import Sheet, column_names
from simlab.errors import InputError

MAX_BYTES, MAX_COLUMNS = 4_000_000_000, 16_384  # a workbook holds no more columns
TEXT, WORKBOOK, PARQUET, FRAME = "a text file", "a workbook", "a Parquet file", "a DataFrame"
FIRST_BYTES = {b"PK\x03\x04": WORKBOOK, b"\xd0\xcf\x11\xe0": WORKBOOK, b"PAR1\x15": PARQUET}
OTHER_FORMATS = {
    b"\x1f\x8b": "a compressed file",
    b"%PDF": "a PDF file",
    b"$FL2": "an SPSS file",
    b"<stata_dta>": "a Stata file",
}
APPLIES_TO = {"sheet": (WORKBOOK,), "encoding": (TEXT,), "header": (TEXT, WORKBOOK)}


def read_sheet(source: Path | pd.DataFrame, options: FileOptions, columns_wanted: int = 1) -> Sheet:
    """Read a table, less its titles, comments and totals, which its notes list.

    Parameters
    ----------
    source
        A text file, a workbook, a Parquet file or a DataFrame.
    options
        What the user said of it. An option that can have no effect on it is refused.
    columns_wanted
        How many columns the caller needs, which tells `1,5` as two values from `1,5` as one.
    """
    if isinstance(source, pd.DataFrame):
        _check(options, FRAME, "the DataFrame")
        return _from_frame("the DataFrame", source, options)
    kind = _kind(source)
    _check(options, kind, str(source))
    if kind == PARQUET:
        return _from_frame(str(source), stored.parquet_frame(source), options)
    if kind == WORKBOOK:
        return _from_workbook(source, options)
    return _from_text(source, options, columns_wanted)


def sheet_names(path: Path) -> list[str]:
    """The names of a workbook's sheets; none for any other file."""
    return stored.open_workbook(path).sheet_names if _kind(path) == WORKBOOK else []


def _kind(path: Path) -> str:
    """A file's format, by its first bytes."""
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            raise InputError(f"{path}: this is a pipe or a device: save the data in a file")
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: the file is past the limit of {MAX_BYTES // 10**9} GB: give summaries")
    for first, kind in OTHER_FORMATS.items():
        if start.startswith(first):
            raise InputError(f"{path}: this is {kind}: give the table as CSV, xlsx or Parquet")
    return next((kind for first, kind in FIRST_BYTES.items() if start.startswith(first)), TEXT)


def _check(options: FileOptions, kind: str, origin: str) -> None:
    if options.decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {options.decimal!r}")
    if options.header is not None and (type(options.header) is not int or options.header < 0):
        raise InputError(f"--header is the number of a line, or 0 for none, not {options.header!r}")
    for option, kinds in APPLIES_TO.items():
        if getattr(options, option) is not None and kind not in kinds:
            raise InputError(f"{origin}: --{option} has no effect on {kind}: remove it")


def _codes(options: FileOptions) -> list[str]:
    """The user's codes of missing values, as text in lower case."""
    given = [options.missing] if isinstance(options.missing, str | int | float) else options.missing
    return [str(code).strip().lower() for code in given]


def _from_frame(origin: str, frame: pd.DataFrame, options: FileOptions) -> Sheet:
    if frame.empty:
        raise InputError(f"{origin}: there are no rows of data")
    header, columns = stored.frame_columns(frame, options.decimal)
    if options.decimal and not any(column.type == "string" for column in columns):
        raise InputError(f"{origin}: --decimal has no effect, as no column holds text: remove it")
    named = dict(zip(column_names(header), columns, strict=True))
    return Sheet(origin, named, range(1, len(frame) + 1), decimal=options.decimal, missing=_codes(options))


def _from_workbook(path: Path, options: FileOptions) -> Sheet:
    name, rows = stored.workbook_rows(path, options.sheet, options.decimal)
    origin = f"{path}[{name}]"
    heading = find_heading(origin, rows[: TOP_ROWS + (options.header or 0)], options.header, _codes(options))
    grid, notes = observations(
        grid_of(rows[heading.first_line - 1 :]),
        heading.names,
        options.decimal,
        "",
        bool(options.keeps_totals),
    )
    return _named(origin, grid, heading.names, heading.notes + notes, options, "")


def _from_text(path: Path, options: FileOptions, columns_wanted: int) -> Sheet:
    file = TextFile(path, options, columns_wanted)
    if any(len(row.cells) > MAX_COLUMNS for row in file.top):
        raise InputError(f"{path}: there are over {MAX_COLUMNS:,} columns: put one observation in each row")
    heading = find_heading(str(path), file.top, options.header, _codes(options))
    grid, notes = observations(
        file.body(heading.first_line),
        heading.names,
        options.decimal,
        file.separator,
        bool(options.keeps_totals),
    )
    header = heading.names
    if _has_row_names(file, heading, grid, options.decimal):
        header = ["", *header]
        notes.append("The header is one name short, so the first column is read as the names of the rows.")
    for column in grid.columns[len(header) :] if header else []:
        if (row := pc.index(pc.not_equal(column, ""), True).as_py()) >= 0 and not _has_room(file, heading):
            raise InputError(
                f"{path}:{grid.lines[row]}: there are more values than headers; a decimal comma needs quotes "
                "or ; between columns. If the first column names the rows, give --decimal '.'"
                if file.separator == ","
                else f"{path}:{grid.lines[row]}: there are more values than headers; text that holds the "
                "separator needs quotes. If the header is on another line, give --header"
            )
    return _named(str(path), grid, header, file.notes + heading.notes + notes, options, file.separator)


def _has_room(file: TextFile, heading: Heading) -> bool:
    """Whether the header has a cell, if only an empty one, above every value."""
    above = [len(row.cells) for row in file.top if row.line < heading.first_line and row.filled]
    below = {len(row.cells) for row in file.top if row.line >= heading.first_line and row.filled}
    return below == {above[-1]} and above[-1] > len(heading.names)


def _has_row_names(file: TextFile, heading: Heading, grid: Grid, decimal: str | None) -> bool:
    """Whether each row starts with a name of its own that has no header, as R's write.table has it."""
    top = grid.rows(0, TOP_ROWS)
    width = len(heading.names) + 1
    if width == 1 or not top or max(row.width for row in top) != width or _has_room(file, heading):
        return False
    lines = {row.line for row in top}
    if any(len(row.cells) != width for row in file.top if row.line in lines):
        return False
    if len({row.cells[0] for row in top}) < len(top):
        return False
    could_be_decimals = any(
        all(row.cells[place - 1].lstrip("-").isdecimal() and row.cells[place].isdecimal() for row in top)
        for place in range(1, width)
    )
    is_sure = file.separator != "," or decimal == "." or top[0].line in file.starts_with_quote
    return is_sure or not could_be_decimals


def _named(
    origin: str, grid: Grid, header: list[str], notes: list[str], options: FileOptions, separator: str
) -> Sheet:
    """The columns that hold anything, under their names."""
    if len(grid.lines) == 0:
        raise InputError(f"{origin}: there are no rows of data, so no numbers, below the header")
    used = [place for place, column in enumerate(grid.columns) if pc.any(pc.not_equal(column, "")).as_py()]
    names = column_names(header + [""] * (used[-1] + 1 - len(header)))
    if empty := [names[place] for place, name in enumerate(header) if name and place not in used]:
        notes = [*notes, f"Columns left out as empty: {', '.join(f'`{name}`' for name in empty)}."]
    columns = {names[place]: grid.columns[place] for place in used}
    return Sheet(origin, columns, grid.lines, notes, options.decimal, separator, _codes(options))
