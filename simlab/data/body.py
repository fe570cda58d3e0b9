"""The rows below a header that are not observations: blank rows, comments, footers and totals."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simlab.data.grid import TOP_ROWS, Grid, Row, skipped
from simlab.data.header import DATE, MIN_TITLE_WORDS, is_comment
from simlab.data.numerals import MISSING, NEARLY_A_NUMBER, as_mask, is_number, may_hold, read_numbers
from simlab.data.sheet import quoted
from simlab.numerics.arrays import Floats, Mask

MAX_FOOTER_ROWS = 8
MAX_SUBTOTALS = 1000
MIN_ABOVE = 3  # of fewer values, too many numbers are the sum or the mean
SURE_DIGITS = 4  # a sum or a mean that matches to so many digits is no accident
# A label alone never makes a summary of a row, but for a last one named as a total: it backs the arithmetic.
TOTAL = re.compile(r"(?i)(?:grand |sub-?)?totals?\W*")
SUMMARY = re.compile(
    r"(?i)\b(?:(?:sub)?totals?|sum|mean|average|avg|median|sd|stdev|std|sem|variance|min|max|count)\b"
)


def observations(
    grid: Grid, header: list[str], decimal: str | None, separator: str, keeps_totals: bool = False
) -> tuple[Grid, list[str]]:
    """The rows that are observations, and notes on the others.

    Parameters
    ----------
    grid
        The rows below the header.
    header
        Its cells, if there is one.
    decimal, separator
        The user's decimal mark and the file's separator, for reading the numbers.
    keeps_totals
        Whether to keep the rows that sum up others, for a caller that looks for them itself.
    """
    if not grid.columns:
        return grid, []
    blank = np.ones(len(grid.lines), np.bool_)
    for column in grid.columns:
        if blank.any():
            blank &= as_mask(pc.equal(column, ""))
    comments, repeats = _comments(grid), _repeats(grid, header)
    notes = skipped(_lines(grid, comments), "a comment") + skipped(_lines(grid, repeats), "the header again")
    if inner := int(blank[: len(blank) - int(blank[::-1].argmin())].sum()):
        notes.append(f"Skipped {inner:,} blank {'row' if inner == 1 else 'rows'}.")
    grid = grid.without(blank | comments | repeats)
    if len(grid.lines) < 2:
        return grid, notes

    size = _size_without_footnotes(grid)
    notes += skipped([int(line) for line in grid.lines[size:]], "text below the table")
    grid = grid.first(size)
    if keeps_totals:
        return grid, notes
    summaries = Summaries(grid, decimal, separator)
    unwanted = summaries.subtotals()
    unwanted[summaries.first_of_footer(unwanted) :] = True
    notes += skipped(_lines(grid, unwanted), "a total or a summary of other rows, not an observation")
    return grid.without(unwanted), notes + summaries.doubts


def _lines(grid: Grid, chosen: Mask) -> list[int]:
    return [int(grid.lines[row]) for row in np.flatnonzero(chosen)]


def _comments(grid: Grid) -> Mask:
    """Rows that start with #, unless it is part of their labels, as in the orders #1001 and #1002."""
    first = grid.columns[0]
    if not may_hold(first, b"#`"):
        return np.zeros(len(first), np.bool_)
    marked = as_mask(pc.or_(pc.starts_with(first, "#"), pc.starts_with(first, "```"))).copy()
    marked[marked] = [is_comment(cell) for cell in first.filter(pa.array(marked)).to_pylist()]
    if len(grid.columns) == 1:
        return marked
    is_full = as_mask(pc.and_not(pc.not_equal(grid.columns[1], ""), pc.starts_with(first, "# ")))
    hashed = first.filter(pa.array(marked & is_full))[:TOP_ROWS].to_pylist()
    others = first.filter(pa.array(~marked & is_full))[:TOP_ROWS].to_pylist()
    are_struck_out = any(map(is_number, others)) or {cell[1:] for cell in hashed} & set(others)
    is_usual = (marked & is_full).sum() >= (~marked & is_full).sum() or len(set(hashed)) < len(hashed)
    return marked & ~is_full if is_usual and not are_struck_out else marked


def _repeats(grid: Grid, header: list[str]) -> Mask:
    """Rows that repeat the header, as where files were joined."""
    same = np.full(len(grid.lines), any(name and not is_number(name) for name in header))
    for column, name in zip(grid.columns, header, strict=False):
        if same.any():
            same &= as_mask(pc.equal(column, name))
    return same


def _size_without_footnotes(grid: Grid) -> int:
    """The number of rows above any last lines of text, such as a source."""
    size, top = len(grid.lines), grid.rows(0, TOP_ROWS)
    if not any(is_number(cell) for row in top for cell in row.cells):
        return size
    is_wide = top[0].filled > 1
    while size > 2:
        before, row = grid.rows(size - 2, size)
        text = row.cells[0]
        is_lone_text = row.filled == 1 and text.lower() not in MISSING and not is_number(text)
        if not is_lone_text or any(other.cells[0] == text for other in top if other.line < row.line):
            break
        is_set_apart = row.line - before.line > top[1].line - top[0].line
        is_prose = len(text.split()) >= MIN_TITLE_WORDS or (text.startswith("(") and text.endswith("rows)"))
        is_beside_nothing = is_wide and not is_number(top[0].cells[0])
        if not (is_prose or is_beside_nothing or (is_set_apart and not NEARLY_A_NUMBER.search(text))):
            break
        size -= 1
    return size


class Summaries:
    """Finds the rows that sum up others: their numbers do, and their labels are unlike those above."""

    def __init__(self, grid: Grid, decimal: str | None, separator: str) -> None:
        self.grid, self.size = grid, len(grid.lines)
        self.top = grid.rows(0, TOP_ROWS)
        self.values = cache(lambda place: read_numbers(grid.columns[place], decimal, separator, ()).values)
        self.doubts: list[str] = []

    def subtotals(self) -> Mask:
        """Rows anywhere that are named as totals, and are the sum of the run above or of all the others."""
        found = np.zeros(self.size, np.bool_)
        if not any("total" in row.cells[0].lower() for row in self.top):
            return found
        named = np.flatnonzero(as_mask(pc.match_substring(self.grid.columns[0], "total", ignore_case=True)))
        start = 0
        for place in map(int, named[:MAX_SUBTOTALS]):
            row = self.grid.rows(place, place + 1)[0]
            for column in _numeric_places(row):
                values = self.values(column)
                for terms in (values[start:place], np.delete(values, named)):
                    is_sum = np.isclose(np.nansum(terms), values[place], rtol=1e-9, atol=0)
                    found[place] |= is_sum and np.count_nonzero(terms) > 1
            start = place + 1
        return found if found[named[:-1]].all() else np.zeros(self.size, np.bool_)

    def first_of_footer(self, subtotals: Mask) -> int:
        """The first of the last rows that each sum up the table; the table's size if none does."""
        for start in range(max(self.size - MAX_FOOTER_ROWS, 2), self.size):
            footer = self.grid.rows(start, self.size)
            if all(self._is_summary(row, start, place, subtotals) for place, row in enumerate(footer, start)):
                return start
            if self._is_block_of_statistics(footer, start, subtotals):
                return start
        return self.size

    def _is_block_of_statistics(self, footer: list[Row], start: int, subtotals: Mask) -> bool:
        """Whether the last rows all have labels of another kind, and one of them surely sums up the table.

        The others may then be any statistic, such as a quartile or a p-value.
        """
        if start < MIN_ABOVE or not all(self._has_odd_label(row, start) for row in footer):
            return False
        for place, row in enumerate(footer, start):
            cells = {column: row.cells[column] for column in _numeric_places(row) if column}
            digits = sum(len(re.sub(r"\D", "", cell).strip("0")) for cell in cells.values())
            is_sure = SUMMARY.search(row.cells[0]) or (place == start and digits >= SURE_DIGITS)
            matches = (
                self._match(cell, column, start, place, subtotals, is_marked=True)
                for column, cell in cells.items()
            )
            if cells and is_sure and all(matches):
                return True
        return False

    def _has_odd_label(self, row: Row, start: int) -> bool:
        """Whether a row's first cell names a statistic, or breaks the pattern of those above."""
        label, above = row.cells[0], self.top[:start]
        if not label:
            return self._is_unlike(row, above, [])
        if not (self._is_new(label, 0) or label.endswith("%")):
            return False
        patterns = {_pattern(other.cells[0]) for other in above}
        is_odd = 2 * len(patterns) <= len(above) and _pattern(label) not in patterns
        return is_odd or bool(SUMMARY.search(label))

    def _is_summary(self, row: Row, start: int, place: int, subtotals: Mask) -> bool:
        above = self.top[:start]
        labels = [cell for column, cell in enumerate(row.cells) if cell and self._is_new(cell, column)]
        is_named = any(map(SUMMARY.search, labels))
        is_unlike = self._is_unlike(row, above, labels) or self._is_set_apart(start)
        if any(map(TOTAL.fullmatch, labels)):
            return True
        is_marked = is_named or (is_unlike and start >= MIN_ABOVE)
        columns = _numeric_places(row)
        if not columns or not (is_marked or self._is_worth_adding_up(row, start, columns)):
            return False
        matches = (
            self._match(row.cells[column], column, start, place, subtotals, is_marked) for column in columns
        )
        if is_marked:
            found = list(matches)
            # An observation is often near the mean in one column, and seldom the sum.
            adds_up = any(found) if is_named else "sum" in found or all(found)
            if is_named and is_unlike and not adds_up:
                self._doubt(row, "is named like a summary, but does not match")
            return adds_up
        kinds = set(matches)
        if len(kinds) > 1 or not (kind := kinds.pop()):
            return False
        digits = max(len(re.sub(r"\D", "", row.cells[column]).strip("0")) for column in columns)
        has_own_label = bool(labels) or all(not cell or is_number(cell) for cell in row.cells)
        if digits >= SURE_DIGITS and start >= MIN_ABOVE and has_own_label and (kind == "sum" or labels):
            return True
        if kind == "sum" or labels:
            self._doubt(row, f"is the {kind} of")
        return False

    def _doubt(self, row: Row, relation: str) -> None:
        note = (
            f"Line {row.line}, {quoted(', '.join(row.cells))}, {relation} the rows above it. It is counted "
            "as an observation: if it is none, remove it."
        )
        if note not in self.doubts:
            self.doubts.append(note)

    def _is_new(self, cell: str, column: int) -> bool:
        """Whether a cell is text that stands nowhere else in its column."""
        if is_number(cell) or DATE.fullmatch(cell) or cell.lower() in MISSING:
            return False
        if sum(row.cells[column] == cell for row in self.top) > 1:
            return False
        return bool(pc.sum(pc.equal(self.grid.columns[column], cell)).as_py() == 1)

    def _is_unlike(self, row: Row, above: list[Row], labels: list[str]) -> bool:
        """Whether a row lacks the label that all others have, or has text below numbers, dates or groups."""
        for column, cell in enumerate(row.cells):
            cells = [other.cells[column] for other in above]
            counts_rows = cells == [str(number) for number in range(1, len(cells) + 1)]
            if not cell and column == 0 and all(cells) and (counts_rows or not any(map(is_number, cells))):
                return True
            are_values = all(is_number(other) or DATE.fullmatch(other) for other in cells)
            are_groups = all(cells) and 2 * len(set(cells)) <= len(cells)
            if cell in labels and column == 0 and not re.search(r"\d", cell) and (are_values or are_groups):
                return True
        return False

    def _is_set_apart(self, start: int) -> bool:
        """Whether the table's only gap is just above a row."""
        lines = self.grid.lines
        return bool(lines[start] > lines[start - 1] + 1 and lines[start - 1] - lines[0] == start - 1)

    def _is_worth_adding_up(self, row: Row, start: int, columns: list[int]) -> bool:
        """Whether an unmarked row is the last, and in a long table has more digits than the top rows."""
        if start < self.size - 1 or start * len(columns) < MIN_ABOVE:
            return False
        return self.size <= TOP_ROWS or all(
            len(row.cells[column]) > max(len(other.cells[column]) for other in self.top) for column in columns
        )

    def _match(self, cell: str, column: int, start: int, place: int, subtotals: Mask, is_marked: bool) -> str:
        """The statistic of the values above that a cell shows, to its last decimal; "" if none."""
        values = self.values(column)
        terms = values[:start][~subtotals[:start] & ~np.isnan(values[:start])]
        if np.count_nonzero(terms) < 2 or (np.ptp(terms) == 0 and terms[0] == values[place]):
            return ""
        is_named = any(map(SUMMARY.search, self.grid.rows(place, place + 1)[0].cells))
        decimals = len(fraction[1]) if (fraction := re.search(r"[.,](\d+)\D*$", cell)) else 0
        rounding = 0.5 * 10.0**-decimals / (100 if "%" in cell else 1) if decimals or is_named else 0.0
        for kind, statistic in _statistics(terms, is_named):
            if np.isclose(
                statistic, values[place], rtol=1e-9, atol=rounding if is_marked else rounding / 100
            ):
                return kind
        return ""


def _pattern(label: str) -> str:
    """A label without its numbers: S1 and S12 have one pattern."""
    return re.sub(r"-?\d[\d.,]*", "0", label)


def _numeric_places(row: Row) -> list[int]:
    return [place for place, cell in enumerate(row.cells) if is_number(cell)]


def _statistics(values: Floats, is_named: bool) -> Iterator[tuple[str, float]]:
    """What a footer may show. An observation often equals the later ones, so they need a label."""
    yield "sum", float(values.sum())
    yield "mean", float(values.mean())
    if is_named:
        yield "sd", float(values.std(ddof=1))
        yield "median", float(np.median(values))
        yield "least", float(values.min())
        yield "greatest", float(values.max())
        yield "count", len(values)
