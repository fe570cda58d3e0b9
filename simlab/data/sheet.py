"""A table of named columns, each of which can be read as numbers or as labels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.data import spreadsheet
from simlab.numerics.arrays import Floats, Integers, Mask


class Labels(NamedTuple):
    """A column as text: row i holds `names[codes[i]]`, or is blank if its code is -1."""

    codes: Integers
    names: list[str]


class Sheet:
    """The columns of a file, with notes on what was left out of it."""

    def __init__(self, text: spreadsheet.Sheet) -> None:
        self._text = text
        self.origin, self.names, self.notes = str(text.path), text.names, text.notes
        self.size = len(text.cells)

    def find(self, typed: str) -> str:
        """A column by its header in any case, or by its number from 1."""
        return self._text.find(typed)

    def is_numeric(self, name: str) -> bool:
        """Whether most values of a column look like numbers."""
        return self._text.is_numeric(name)

    def numbers(self, name: str) -> Floats:
        """A column as floats, with NaN where a value is missing."""
        return self._text.numbers(name)

    def readable_numbers(self, name: str) -> tuple[Floats, Mask]:
        """A column as floats, and which of its cells hold neither a number nor a missing value."""
        cells = self._text.cells[name]
        values = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        return values, np.isnan(values) & ~cells.isin(spreadsheet.MISSING).to_numpy()

    def labels(self, name: str) -> Labels:
        """A column as text, with its labels in the order in which they first appear."""
        cells = self._text.cells[name]
        codes, names = pd.factorize(cells.where(cells != ""))
        return Labels(codes.astype(np.int64), list(names))

    def is_blank(self, name: str) -> Mask:
        """Which cells of a column are empty."""
        return np.asarray(self._text.cells[name] == "", np.bool_)

    def unit(self, name: str) -> str:
        """The sign that a column's numbers carry: %, a currency's, or none."""
        return "%" if self._text.cells[name].str.endswith("%").any() else ""

    def place(self, row: int) -> str:
        """Where a row stands, as `file:line`."""
        return f"{self.origin}:{self._text.cells.index[row]}"
