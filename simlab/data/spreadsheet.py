"""CSV files as spreadsheets save them: any separator or decimal mark, titles, blank rows."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from simlab.errors import InputError, suggestion
from simlab.numerics.arrays import Floats, floats

MAX_BYTES, MAX_COLUMNS = 500_000_000, 1000
MISSING_OR_NAME = ("", "none")  # missing values that could also head a column
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "\N{EN DASH}", "\N{EM DASH}", "?")
TRUTH_WORDS = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}
SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
CURRENCY = f"[{SPACES}]?[$€£¥][{SPACES}]?"
LOOKS_NUMERIC = (
    "[-+\N{MINUS SIGN}]?" + rf"(?:{CURRENCY})?[.,]?[0-9][0-9.,'{SPACES}]*(?:e[-+]?[0-9]+)?(?:%|{CURRENCY})?"
)
DATE, YEAR = r"\d{1,2}\.\d{1,2}\.\d{2,4}", r"(?:19|20)\d\d"
TOTALS = r"(?:grand |sub)?(?:totals?|sum|mean|average|median|sd|stdev)\b[^a-z]*"


def as_cell(name: str) -> str:
    """A typed name as the cells hold it."""
    return normalize("NFC", name).strip().lower()


@dataclass
class Sheet:
    path: Path
    cells: pd.DataFrame  # lower-case text, indexed by line number
    separator: str
    decimal: str | None
    notes: list[str]

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, name: str) -> str:
        """A column by its header, or by its number from 1."""
        if (key := as_cell(name)) in self.names:
            return key
        if key.isdecimal() and 1 <= int(key) <= len(self.names):
            return self.names[int(key) - 1]
        raise InputError(f"{self.path}: there is no column {name!r}: {suggestion(key, self.names)}")

    def is_numeric(self, name: str) -> bool:
        given = self.cells[name][~self.cells[name].isin(MISSING)].head(1000)
        return bool(given.replace(TRUTH_WORDS).str.fullmatch(LOOKS_NUMERIC).mean() >= 0.5)

    def numbers(self, name: str) -> Floats:
        """The column as floats, with NaN where a value is missing."""
        column = self.cells[name]
        given = column[~column.isin(MISSING)].replace(TRUTH_WORDS).str.replace("\N{MINUS SIGN}", "-")
        given = given.str.replace(CURRENCY, "", regex=True)
        decimal = self.decimal or self._decimal_mark(name, given)
        point, grouping = re.escape(decimal), f"[{',' if decimal == '.' else '.'}'{SPACES}]"
        whole = rf"(?:[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+|\d+)"
        number = rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e(?:-\d+|\+?0*\d\d?))?[{SPACES}]?%?"
        self._require(given.str.fullmatch(number), name, "is not a number: correct it, or empty the cell")
        percent = given.str.endswith("%")
        self._require(
            percent == percent.any(), name, "has no % sign, as others in its column do: write them alike"
        )
        plain = given.str.replace(f"{grouping}|%", "", regex=True).str.replace(",", ".")
        values = plain.astype(float) / np.where(percent, 100, 1)
        if np.count_nonzero(above := values.to_numpy()[:-1]) >= 3 and np.isclose(
            above.sum(), values.iloc[-1], rtol=1e-9, atol=0
        ):
            advice = "is the sum of those above it: remove the row or, if it is an observation, move it up"
            self._require(pd.Series(False, values.index[-1:]), name, advice)
        return floats(values.reindex(column.index))

    def _decimal_mark(self, name: str, given: pd.Series) -> str:
        marked = given[given.str.contains("[.,]")]
        unclear = marked.str.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
        if not unclear.all():
            clear = marked[~unclear].iloc[0]
            last = re.findall("[.,]", clear)[-1]
            return str(last if clear.count(last) == 1 else ".,".replace(last, ""))
        usual = "," if self.separator == ";" else "."
        advice = "could have a decimal mark or a thousands mark: say which is the decimal with --decimal"
        self._require(marked.str.contains(usual, regex=False), name, advice)
        return usual

    def _require(self, holds: pd.Series, name: str, problem: str) -> None:
        if not holds.all():
            line = holds.index[~holds][0]
            raise InputError(f"{self.path}:{line}: {self.cells[name][line]!r} in column `{name}` {problem}")


def _is_data(cell: str) -> bool:
    """y and n are left out, as they are headers too."""
    is_number = re.fullmatch(LOOKS_NUMERIC, cell) and not re.fullmatch(DATE, cell)
    return (
        bool(is_number)
        or (cell in TRUTH_WORDS and len(cell) > 1)
        or (cell in MISSING and cell not in MISSING_OR_NAME)
    )


def _first_data_row(rows: list[list[str]]) -> int | None:
    found = [i for i, row in enumerate(rows) if any(map(_is_data, row))]
    found = found or [i for i, row in enumerate(rows) if {"y", "n"} & set(row)]
    years = [all(re.fullmatch(YEAR, cell) for cell in rows[i]) for i in found]
    return found[1] if len(found) > 2 and years[0] and not any(years[1:]) else next(iter(found), None)


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    rows = csv.reader((line[:100_000] for line in lines), delimiter=separator, skipinitialspace=True)
    return [[cell.strip().lower() for cell in row] for row in rows]


def _separator(path: Path, lines: list[str], columns_wanted: int) -> str:
    body = [line for line in lines if line.strip() and not line.startswith("#")]
    for separator in "\t;|":
        if sum(len(row) > 1 for row in _rows(body, separator)) > len(body) / 2:
            return separator
    first = next((i for i, line in enumerate(body) if _is_data(line.strip().lower())), None)
    one_number = all(
        re.fullmatch(r"[-+\N{MINUS SIGN}]?[\d.]+(,\d+)?(e[-+]?\d+)?|[^,]*", line.strip().lower())
        for line in body[first:]
    )
    if (
        columns_wanted > 1
        or first is None
        or not one_number
        or not any("," in line for line in body[first:] if '"' not in line)
    ):
        return ","
    if first == 0:
        raise InputError(
            f"{path}: {body[0].strip()!r} could be one number with a decimal comma, or two columns: add a "
            "header line"
        )
    return "," if "," in body[first - 1] and '"' not in body[first - 1] else ";"


def _header(path: Path, rows: list[list[str]], above: list[int], columns: int) -> int | None:
    """Which of the rows above the first number names the columns. Those above it are titles."""
    if columns > 1:
        named = [i for i in above if not any(re.fullmatch(DATE, cell) for cell in rows[i])]
        full = (i for i in named if sum(map(bool, rows[i])) + (not rows[i][0]) >= columns)
        return next(full, next((i for i in above if sum(map(bool, rows[i])) > 1), None))
    if len(above) > 1 and above[-2] == above[-1] - 1:
        upper, lower = ("".join(rows[i]) for i in above[-2:])
        if len(upper.split()) < 3 or re.search(r"\d", lower):
            raise InputError(
                f"{path}:{above[-1] + 1}: {lower!r} is not a number: correct it, or if it is the header, "
                "put a blank line between it and the title"
            )
    return above[-1] if above else None


def read_sheet(path: Path, columns_wanted: int, decimal: str | None = None) -> Sheet:
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path}: the file is past the limit of {MAX_BYTES // 10**6} MB: give summaries in its place"
            )
        text = normalize("NFC", path.read_text(encoding="utf-8-sig", errors="backslashreplace"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if "\0" in text:
        raise InputError(f"{path}: this is UTF-16 or a workbook, not UTF-8 text: save it as CSV UTF-8")
    lines = text.split("\n", 200)[:200]
    separator = _separator(path, lines, columns_wanted)
    rows = [
        []
        if line.startswith(("#", "sep=")) and not line.lower().startswith("#n/a")
        else _rows([line], separator)[0]
        for line in lines
    ]
    first = _first_data_row(rows)
    if first is None:
        raise InputError(
            f"{path}: there are no numbers in its first 200 lines; columns are split at , ; | or a tab"
        )

    width = max(len(row) for row in rows[first:])
    if width > MAX_COLUMNS:
        raise InputError(f"{path}: there are over {MAX_COLUMNS} columns: put one observation in each row")
    above = [i for i in range(first) if any(rows[i])]
    header = _header(path, rows, above, max(sum(map(bool, row)) for row in rows[first:]))
    names = rows[header] if header is not None else []
    start, width = first if header is None else header + 1, max(width, len(names))
    notes = [f"Skipped line {i + 1} as a title." for i in above if header is None or i < header]
    notes += ["There is no header line."] if header is None else []
    cells = _read_cells(path, text.split("\n", start)[-1], start, separator, width)

    blank = (cells == "").all(axis=1)
    if inner := int(blank.loc[: blank.index[~blank].max()].sum()):
        notes.append(f"Skipped {inner:,} blank {'row' if inner == 1 else 'rows'}.")
    cells = cells[~blank].loc[:, [(cells[i] != "").any() for i in range(width)]]
    for place in cells.columns:
        if names and place >= len(names):
            line = cells.index[cells[place] != ""][0]
            raise InputError(
                f"{path}:{line}: there are more values than headers; a decimal comma needs quotes or ; "
                "between columns"
            )
    totals = cells[cells.columns[0]].str.fullmatch(TOTALS)
    if totals.any():
        raise InputError(
            f"{path}:{cells.index[totals][0]}: this row is a total or a summary, not an observation: remove "
            "it"
        )
    cells.columns = [
        names[i] if names and names[i] and names.count(names[i]) == 1 else f"column {i + 1}"
        for i in cells.columns
    ]
    if names and not names[0] and len(cells.columns) > columns_wanted and cells.columns[0] == "column 1":
        cells = cells.rename(columns={"column 1": "index"})  # as pandas and R write row names
    return Sheet(path, cells, separator, decimal, notes)


def _read_cells(path: Path, body: str, skipped: int, separator: str, width: int) -> pd.DataFrame:
    try:
        cells = pd.read_csv(
            io.StringIO(body), sep=separator, header=None, names=range(width), dtype=str,
            na_filter=False, skip_blank_lines=False, skipinitialspace=True, low_memory=False,
        )  # fmt: skip
    except pd.errors.ParserError as error:
        line = re.search(r"(?:line|row) (\d+)", str(error))
        where = f"{path}:{int(line[1]) + skipped}" if line else path
        raise InputError(
            f"{where}: a row has more values than the others, or a quote is not closed"
        ) from None
    cells.index += skipped + 1
    return cells.fillna("").apply(lambda column: column.str.strip().str.lower())
