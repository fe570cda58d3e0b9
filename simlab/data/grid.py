"""Cells of text in rows and columns, before any is known to be a header or a value."""

from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from simlab.data.sheet import Lines
from simlab.numerics.arrays import Integers, Mask

ROWS_AT_ONCE = 50_000
TOP_ROWS = 300  # searched for the separator and the header
MAX_NAMED_LINES = 5


class Row(NamedTuple):
    """The cells of a row, without spaces around them, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """The number of cells that hold anything."""
        return sum(map(bool, self.cells))

    @property
    def width(self) -> int:
        """The number of cells up to the last that holds anything."""
        return max((place + 1 for place, cell in enumerate(self.cells) if cell), default=0)

    def cell(self, place: int) -> str:
        """A cell, which is empty past the row's end."""
        return self.cells[place] if place < len(self.cells) else ""


class Grid(NamedTuple):
    """Columns of text, all of one length, and the line of each row."""

    columns: list[pa.ChunkedArray]
    lines: Lines

    def rows(self, start: int, stop: int) -> list[Row]:
        """Some rows, as Python's strings."""
        cells = zip(*(column[start:stop].to_pylist() for column in self.columns), strict=True)
        return [Row(int(line), list(row)) for line, row in zip(self.lines[start:stop], cells, strict=True)]

    def first(self, size: int) -> "Grid":
        """The top rows, without a copy."""
        return Grid([column[:size] for column in self.columns], self.lines[:size])

    def without(self, unwanted: Mask) -> "Grid":
        """The other rows."""
        size = len(unwanted) - int(unwanted.sum())
        if not unwanted[:size].any():
            return self.first(size)
        wanted = pa.array(~unwanted)
        return Grid([column.filter(wanted) for column in self.columns], line_array(self.lines)[~unwanted])


def line_array(lines: Lines) -> Integers:
    """Line numbers as an array."""
    return np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines


def grid_of(rows: Iterable[Row]) -> Grid:
    """Rows as columns. Short rows are filled up with empty cells."""
    grids, remaining = [], iter(rows)
    while batch := list(islice(remaining, ROWS_AT_ONCE)):
        columns = zip_longest(*(row.cells or [""] for row in batch), fillvalue="")
        lines = np.array([row.line for row in batch])
        grids.append(Grid([pa.chunked_array([column], pa.string()) for column in columns], lines))
    return stacked(grids) if grids else Grid([], range(0))


def stacked(grids: Sequence[Grid]) -> Grid:
    """Grids one below another, as wide as the widest."""
    columns = []
    for place in range(max(len(grid.columns) for grid in grids)):
        chunks: list[pa.Array] = []
        for grid in grids:
            is_there = place < len(grid.columns)
            chunks += grid.columns[place].chunks if is_there else [pa.repeat("", len(grid.lines))]
        columns.append(pa.chunked_array(chunks, pa.string()))
    return Grid(columns, np.concatenate([line_array(grid.lines) for grid in grids]))


def skipped(lines: Sequence[int], reason: str) -> list[str]:
    """A note on lines that were left out, if there are any."""
    if not lines:
        return []
    named = ", ".join(map(str, lines[:MAX_NAMED_LINES]))
    if len(lines) > MAX_NAMED_LINES:
        named += f" and {len(lines) - MAX_NAMED_LINES:,} more"
    return [f"Skipped {'line' if len(lines) == 1 else 'lines'} {named} as {reason}."]
