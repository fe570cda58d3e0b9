"""Text files whose columns are separated by commas, semicolons, bars, tabs or spaces."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from simlab.data.encoding import BLOCK_BYTES, detect_encoding, usual_name
from simlab.data.grid import TOP_ROWS, Grid, Row, grid_of, line_array, stacked
from simlab.data.header import is_comment
from simlab.data.numerals import is_number, may_hold, stored_bytes
from simlab.data.options import FileOptions
from simlab.data.sheet import quoted
from simlab.errors import InputError
from simlab.numerics.arrays import Integers

SEPARATORS = "\t;|, "  # of two that fit equally well, the earlier is taken
NO_SEPARATOR = "\x1f"  # for a file of one column
COMMA_BY_TEXT = re.compile(r"\D,|,\D")
ESCAPED_QUOTE = re.compile(r'\\"[^",;|\t\r\n]')  # a backslash may also end a cell: "C:\data\"


class TextFile:
    """A delimited file: its encoding, its separator and its rows.

    Parameters
    ----------
    path
        The file.
    options
        What the user said of it.
    columns_wanted
        How many columns the caller needs, which tells `1,5` as two values from `1,5` as one.
    """

    def __init__(self, path: Path, options: FileOptions, columns_wanted: int) -> None:
        self.path = path
        self.encoding = usual_name(options.encoding or detect_encoding(path))
        self.notes = []
        if not options.encoding and self.encoding != "utf-8":
            self.notes.append(f"The text is read as {self.encoding}; if names look wrong, give --encoding.")
        self.quotes, self.escape = self._count_quotes()
        top_rows = TOP_ROWS + (options.header or 0)
        lines = list(islice(self._lines(), top_rows))
        declared = re.fullmatch(r'"?sep=(.)"?', lines[0].rstrip("\n")) if lines else None
        considered = lines[max((options.header or 0) - 1, 0) :]
        self.separator = declared[1] if declared else self._separator(considered, options, columns_wanted)
        self.top = list(islice(self._split(self._lines(), self.separator), bool(declared), top_rows))
        self.starts_with_quote = {line for line, text in enumerate(lines, 1) if text.startswith('"')}
        self._pads_quotes = any(f'{self.separator} "' in line for line in lines)

    def body(self, first_line: int) -> Grid:
        """The rows from a line on."""
        widths = Counter(len(row.cells) for row in self.top if row.line >= first_line and row.filled)
        if self.separator == " " or self._pads_quotes or not widths:  # Arrow cannot pass over spaces
            grid = grid_of(
                self._split(islice(self._lines(), first_line - 1, None), self.separator, first_line)
            )
            self._line_breaks(grid)
            return grid
        grid = self._parse_with_arrow(first_line, widths.most_common(1)[0][0])
        breaks = self._line_breaks(grid)
        if breaks is None:
            return grid
        return Grid(grid.columns, line_array(grid.lines) + np.cumsum(breaks) - breaks)

    def _lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig" if self.encoding == "utf-8" else self.encoding) as file:
            yield from file

    def _count_quotes(self) -> tuple[int, str | None]:
        """The number of quotes that open or close a cell, and the character that escapes the others."""
        quotes, escaped, escape = 0, 0, None
        try:
            with self.path.open(encoding=self.encoding, newline="") as file:
                while block := file.read(BLOCK_BYTES):
                    if '"' in block:
                        quotes, escaped = quotes + block.count('"'), escaped + block.count('\\"')
                        escape = "\\" if ESCAPED_QUOTE.search(block) else escape
        except UnicodeError:
            raise InputError(
                f"{self.path}: the text is not all in {self.encoding}: name its encoding with --encoding"
            ) from None
        return quotes - (escaped if escape else 0), escape

    def _split(self, lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Row]:
        if separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, escapechar=self.escape)
        line = first_line
        try:
            for cells in reader:
                yield Row(line, [cell.strip() for cell in cells])
                line = first_line + reader.line_num
        except csv.Error:
            raise InputError(f"{self.path}:{line}: a cell is too long, or a quote is not closed") from None

    def _separator(self, lines: list[str], options: FileOptions, columns_wanted: int) -> str:
        """The separator that splits most lines alike."""
        given = [line for line in lines if line.strip()]
        plain = [line for line in given if not is_comment(line.strip())]
        lines = plain if 2 * len(plain) > len(given) or any(is_number(x.strip()) for x in plain) else given
        fits = {separator: self._fit(lines, separator) for separator in SEPARATORS}
        if any(fits[separator] for separator in "\t;|"):
            fits[" "] = 0
        has_spaced_header = any(" " in line.strip() and not re.search(r"[\d,]", line) for line in lines)
        if fits[" "] >= fits[","] and has_spaced_header and not any(map(COMMA_BY_TEXT.search, lines)):
            fits[","] = 0  # they are all within numbers
        best = max(fits, key=fits.__getitem__)
        if not fits[best]:
            return "," if columns_wanted > 1 else NO_SEPARATOR
        texts = [line.strip() for line in lines]
        numbers = [text for text in texts if is_number(text)]
        if best not in ", " or not any(best in text for text in numbers):
            return best

        # Lines such as `1,5` and `120 115` could each be one number, or two.
        first = texts.index(numbers[0])
        if numbers[0].startswith(best):  # an empty cell, as in the header that pandas gives a series
            return best
        split = [row for row in self._split(texts[first:], best) if len(row.cells) > 1]
        if any(is_number(row.cells[-1]) and not is_number(best.join(row.cells)) for row in split):
            return best
        widths = {len(row.cells) for row in split}
        header = next(self._split(texts[first - 1 : first], best)).cells if first else None
        if header and len(header) == 1:
            return NO_SEPARATOR
        if columns_wanted > 1 or (header and best == "," and options.decimal != ","):
            return best
        if best == "," and options.decimal:
            return NO_SEPARATOR if options.decimal == "," else best
        if best == " " and (
            options.decimal or len(split) < len(numbers) or len(header or split[0].cells) not in widths
        ):
            return NO_SEPARATOR
        if best == " " and options.header is not None:
            return best
        as_one = "--decimal ','" if best == "," else "--decimal"
        as_two = "--decimal '.'" if best == "," else "--header and the header's line (0 for none)"
        example = next(text for text in numbers if best in text)
        raise InputError(
            f"{self.path}: {quoted(example)} could be one number or two columns: for one, give {as_one} or "
            f"add a header of one word; for two, give {as_two}"
        )

    def _fit(self, lines: list[str], separator: str) -> int:
        """How many rows a separator splits alike; 0 if it does not make a table of them."""
        rows = list(self._split(lines, separator))
        split = [row.cells for row in rows if len(row.cells) > 1]
        if not split:
            return 0
        width, alike = Counter(map(len, split)).most_common(1)[0]
        numbered = [cells for cells in split if len(cells) == width and any(map(is_number, cells))]
        if separator == " ":
            is_padding = any(cell[-1:] in ",;|" for cells in numbered for cell in cells if cell)
            is_unit = all(
                re.search(r"[^\d.,\s-]", text) and is_number(text) for text in map(" ".join, numbered)
            )
            return alike if 2 * len(numbered) >= len(rows) - 1 and not is_padding and not is_unit else 0
        is_table = 2 * len(split) > len(rows) or any(is_number(cells[0]) or alike > 1 for cells in numbered)
        return len(split) if is_table else 0

    def _parse_with_arrow(self, first_line: int, width: int) -> Grid:
        """The rows, numbered as if each took one line. Arrow sets aside those of another width."""
        uneven: list[Row] = []

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            uneven.append(Row(row.number, [row.text]))
            return "skip"

        quotes_above = sum(line.count('"') for line in islice(self._lines(), first_line - 1))
        names = [str(place) for place in range(width)]
        reading = pyarrow.csv.ReadOptions(
            column_names=names, skip_rows=first_line - 1, encoding=self.encoding, use_threads=False
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            escape_char=self.escape or False,
            newlines_in_values=self.quotes > quotes_above or bool(self.escape),
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        )
        as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
        try:
            # Not `open_csv`: its thread can let go of `set_aside` while Python exits, and so abort it.
            with pa.OSFile(str(self.path)) as file:
                table = pyarrow.csv.read_csv(file, reading, parsing, as_text, pa.system_memory_pool())
        except pa.ArrowInvalid:
            raise InputError(f"{self.path}: a row is too long, or a quote is not closed") from None
        columns = [pa.chunked_array(map(_trimmed, column.chunks), pa.string()) for column in table.columns]
        lines = range(first_line, first_line + len(columns[0]) + len(uneven))
        if not uneven:
            return Grid(columns, lines)
        others = grid_of(next(self._split(row.cells, self.separator, row.line)) for row in uneven)
        even_lines = np.delete(line_array(lines), line_array(others.lines) - first_line)
        both = stacked([Grid(columns, even_lines), others])
        if uneven[0].line == first_line + len(even_lines):  # they are all at the end
            return Grid(both.columns, lines)
        order = np.argsort(both.lines, kind="stable")
        return Grid([column.take(order) for column in both.columns], lines)

    def _line_breaks(self, grid: Grid) -> Integers | None:
        """The line breaks within each row's cells, if any. A quote left open would swallow rows unseen."""
        if not self.quotes or not any(may_hold(column, b"\n") for column in grid.columns):
            return None
        breaks = np.zeros(len(grid.lines), np.int64)
        for column in grid.columns:
            breaks += pc.count_substring(column, "\n").to_numpy()
        if not breaks.any():
            return None
        line = grid.lines[int(np.flatnonzero(breaks)[0])]
        if self.quotes % 2:
            raise InputError(f"{self.path}:{line}: a quote is not closed: close it, or remove it")
        self.notes.append(f"Text in quotes runs over several lines, first at line {line}.")
        return breaks


def _trimmed(cells: pa.Array) -> pa.Array:
    """Cells without spaces around them. Most files have none, and are spared the copy."""
    text = stored_bytes(cells)
    return (
        cells if text.isascii() and b" " not in text and b"\t" not in text else pc.utf8_trim_whitespace(cells)
    )
