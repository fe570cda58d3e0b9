"""A table of named columns, each of which can be read as numbers or as labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simlab.data import numerals
from simlab.data.numerals import Numbers, as_mask
from simlab.errors import InputError, suggestion
from simlab.numerics.arrays import Floats, Integers, Mask

CELLS_SAMPLED = 1000  # to tell numbers from text
MAX_TITLES = 10  # rows that may have been mistaken for data, above the true header
MAX_QUOTED = 60  # characters of a cell in a message
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufeff\u200b]+")

Lines = range | Integers  # the line of each row; a range takes no memory


class Labels(NamedTuple):
    """A column as text: row i holds `names[codes[i]]`, or is blank if its code is -1.

    The codes have the narrowest type that holds them, as a long file's cost is mostly in its memory.
    """

    codes: Integers
    names: list[str]


def printable(text: str) -> str:
    """Text on one line, with one form of each accent, and nothing that a terminal would obey."""
    return CONTROL_CHARACTERS.sub(" ", COLOUR_CODE.sub("", normalize("NFC", text))).strip()


def quoted(cell: str) -> str:
    """A cell as a message shows it."""
    return repr(cell if len(cell) <= MAX_QUOTED else cell[:MAX_QUOTED] + "...")


def column_names(header: Sequence[str]) -> list[str]:
    """A different name for each column: its header if that will do, or else its position."""
    typed = [printable(name) for name in header]
    if len(typed) > 1 and not typed[0] and all(typed[1:]) and "index" not in typed:
        typed[0] = "index"  # pandas and R give row names no header
    names = [name if name and typed.count(name) == 1 else "" for name in typed]
    for place in range(len(names)):
        if not names[place]:
            name = f"column {place + 1}"
            names[place] = f"{name} (unnamed)" if name in typed else name
    return names


@dataclass
class Sheet:
    """The columns of a file or a DataFrame.

    Attributes
    ----------
    origin
        What messages call the table.
    columns
        Text with "" in empty cells, or numbers with nulls there.
    lines
        The line on which each row starts.
    notes
        What the user should know of how it was read, such as what was left out.
    decimal, separator, missing
        The user's decimal mark, the file's separator, and the user's codes of missing values in lower case.
    """

    origin: str
    columns: dict[str, pa.ChunkedArray]
    lines: Lines
    notes: list[str] = field(default_factory=list)
    decimal: str | None = None
    separator: str = ""
    missing: Sequence[str] = ()
    _units: dict[str, str] = field(default_factory=dict, init=False)
    _labels: dict[str, Labels] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[str]:
        """The names of the columns, as typed."""
        return list(self.columns)

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.lines)

    def head(self, rows: int) -> "Sheet":
        """The top rows, for a quick look at a long table."""
        columns = {name: column[:rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[:rows])

    def place(self, row: int) -> str:
        """Where a row stands, as `file:line`."""
        return f"{self.origin}:{self.lines[row]}"

    def find(self, typed: str) -> str:
        """A column by its header in any case, or by its number from 1."""
        key = printable(str(typed))
        if key in self.columns:
            return key
        alike = [name for name in self.names if name.casefold() == key.casefold()]
        if len(alike) == 1:
            return alike[0]
        if key.isdecimal() and 1 <= int(key) <= len(self.names):
            return self.names[int(key) - 1]
        raise InputError(f"{self.origin}: there is no column {typed!r}: {suggestion(key, self.names)}")

    def is_numeric(self, name: str) -> bool:
        """Whether at least half of a column's values look like numbers, or like yes and no."""
        if not self._is_text(name):
            return True
        absent = {*numerals.MISSING, *self.missing}
        for start in range(0, self.size, CELLS_SAMPLED):
            cells = [cell.lower() for cell in self.columns[name].slice(start, CELLS_SAMPLED).to_pylist()]
            if given := [cell for cell in cells if cell not in absent]:
                words = numerals.TRUE_WORDS + numerals.FALSE_WORDS
                return 2 * sum(cell in words or numerals.is_number(cell) for cell in given) >= len(given)
        return False

    def numbers(self, name: str) -> Floats:
        """A column as floats, with NaN where a value is missing. Any other text is an error."""
        found = self._read(name)
        remarks = [f"In `{name}`, {remark}." for remark in found.remarks]
        self.notes += [remark for remark in remarks if remark not in self.notes]
        if not found.unreadable.any():
            return found.values
        row = int(found.unreadable.argmax())
        cell, problem = str(self.columns[name][row].as_py()), found.problem
        if ":" not in problem and numerals.is_number(cell):
            problem += " with the column's decimal mark: correct it, or name the mark with --decimal"
        elif ":" not in problem and numerals.NEARLY_A_NUMBER.search(cell):
            problem += ": write it as in -4.5, or name it with --missing to leave it out"
        elif ":" not in problem:
            problem += ": correct it, or name it with --missing to leave it out"
            problem += f". If it is the header, give --header {self.lines[row]}" if row < MAX_TITLES else ""
        raise InputError(f"{self.place(row)}: {quoted(cell)} in column `{name}` {problem}")

    def readable_numbers(self, name: str) -> tuple[Floats, Mask]:
        """A column as floats, and which of its cells hold neither a number nor a missing value."""
        found = self._read(name)
        return found.values, found.unreadable

    def unit(self, name: str) -> str:
        """The sign that a column's numbers carry: % (they are divided by 100), a currency's, or none."""
        return self._units[name] if name in self._units else self._read(name).unit

    def labels(self, name: str) -> Labels:
        """A column as text, with its labels in the order in which they first appear.

        `NA` is a label like any other. Only an empty cell, or one of the user's codes, is blank.
        """
        if name not in self._labels:
            self._labels[name] = self._encode(name)
        return self._labels[name]

    def _encode(self, name: str) -> Labels:
        encoded = self.columns[name].dictionary_encode(null_encoding="encode")
        distinct = encoded.chunks[-1].dictionary  # the chunks share it
        numbered: dict[str, int] = {}
        narrowest = np.min_scalar_type(-len(distinct) - 1)
        code_of_distinct = np.full(len(distinct), -1, narrowest)
        for place, cell in enumerate(distinct.cast(pa.string()).to_pylist()):
            label = printable(cell or "")
            if label and label.lower() not in self.missing:
                code_of_distinct[place] = numbered.setdefault(label, len(numbered))
        codes = np.empty(self.size, narrowest)
        for rows, chunk in numerals.chunks_of(encoded):
            codes[rows] = code_of_distinct.take(chunk.indices.to_numpy())
        return Labels(codes, list(numbered))

    def is_blank(self, name: str) -> Mask:
        """Which cells of a column are empty."""
        column = self.columns[name]
        return as_mask(pc.equal(column, "") if self._is_text(name) else column.is_null())

    def _is_text(self, name: str) -> bool:
        return bool(self.columns[name].type == pa.string())

    def _read(self, name: str) -> Numbers:
        column = self.columns[name]
        if self._is_text(name):
            found = numerals.read_numbers(column, self.decimal, self.separator, self.missing)
        else:
            values = column.cast(pa.float64(), safe=False).to_numpy().copy()
            numerals.blank_out_codes(values, self.missing)
            found = numerals.without_huge(Numbers(values, np.zeros(self.size, np.bool_)))
        self._units[name] = found.unit
        return found
