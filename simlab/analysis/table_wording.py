"""A table of studies as plain text."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from simlab.analysis.table_columns import VERDICT_COLUMNS, Column
from simlab.analysis.table_judging import OK, STATUS
from simlab.formatting import counted, from_log, plain, probability
from simlab.verdicts import REJECT, VERDICTS

MAX_ROWS, ROWS_OF_A_LONG_TABLE, MAX_REASONS, MAX_CELL_WIDTH = 200, 10, 10, 24

CrossTable = Mapping[str, Mapping[str, int]]


def as_text(
    columns: Mapping[str, Column], notes: Sequence[str], cross_table: CrossTable, place: Callable[[int], str]
) -> str:
    """The notes, the rows, the reasons of the bad rows, and the two schools' verdicts against each other."""
    return paragraphs(notes, _rows(columns), reasons(columns[STATUS], place), _verdicts(columns, cross_table))


def paragraphs(*parts: Sequence[str]) -> str:
    """The lines of each part that has any, with a blank line between the parts."""
    return "\n\n".join("\n".join(map(_printable, lines)) for lines in parts if lines)


def first_and_more(first: str, count: int) -> str:
    """Some rows, by the place of the first."""
    return f"{first} and {count - 1:,} more" if count > 1 else first


def _printable(text: str) -> str:
    """A user's text cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]


def _rows(columns: Mapping[str, Column]) -> list[str]:
    size = columns[STATUS].size
    shown = size if size <= MAX_ROWS else ROWS_OF_A_LONG_TABLE
    lines = aligned_rows(columns, [name for name in columns if name != "log_bf10"], slice(shown))
    if shown < size:
        lines.append(f"... and {counted(size - shown, 'more row')}; --out FILE writes them all.")
    return lines


def aligned_rows(columns: Mapping[str, Column], names: Sequence[str], rows: slice) -> list[str]:
    """Some rows of the named columns, under a header."""
    cells = {name: [_cell(name, value) for value in columns[name][rows]] for name in names}
    if "bf10" in cells:  # its log gives it past the range of a double too
        cells["bf10"] = ["-" if math.isnan(log) else from_log(log) for log in columns["log_bf10"][rows]]
    if STATUS in cells:
        cells[STATUS] = [OK if status == OK else "see below" for status in columns[STATUS][rows]]
    short_names = {name: school for school, name in VERDICT_COLUMNS.items() if school not in cells}
    header = [_printable(short_names.get(name, name)) for name in cells]
    return _aligned([header, *zip(*cells.values(), strict=True)])


def _cell(name: str, value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return probability(value) if name.endswith(("p_value", "posterior_null")) else plain(value, 4)
    text = _printable(str(value))
    return text if len(text) <= MAX_CELL_WIDTH else text[: MAX_CELL_WIDTH - 3] + "..."


def reasons(status: Column, place: Callable[[int], str]) -> list[str]:
    """Each distinct reason, at its first row."""
    bad_rows = np.flatnonzero(status != OK)
    if not bad_rows.size:
        return []
    counts = Counter(status[bad_rows].tolist())
    lines = [f"No results for {bad_rows.size:,} of {counted(status.size, 'row')}:"]
    for reason, count in list(counts.items())[:MAX_REASONS]:
        first = int(bad_rows[np.argmax(status[bad_rows] == reason)])
        lines.append(f"  {first_and_more(place(first), count)}: {reason}")
    if len(counts) > MAX_REASONS:
        lines.append(f"  ... and {counted(len(counts) - MAX_REASONS, 'other reason')}, in `{STATUS}`.")
    return lines


def _verdicts(columns: Mapping[str, Column], cross_table: CrossTable) -> list[str]:
    """The cross-table. Any verdict but a rejection is left out if no study has it."""
    of_frequentist = columns[VERDICT_COLUMNS["frequentist"]]
    totals = {verdict: int(np.sum(of_frequentist == verdict)) for verdict in VERDICTS}
    if not any(totals.values()):  # a plugin may give no p-value
        return []
    down = [verdict for verdict in VERDICTS if verdict == VERDICTS[REJECT] or totals[verdict]]
    across = {
        verdict: [cross_table[first][verdict] for first in down]
        for verdict in VERDICTS
        if verdict == VERDICTS[REJECT] or any(counts[verdict] for counts in cross_table.values())
    }
    if any(without := [totals[first] - sum(cross_table[first].values()) for first in down]):
        across["no verdict"] = without
    rows = [["", *(f"Bayesian: {verdict}" for verdict in across)]]
    for index, verdict in enumerate(down):
        rows.append([f"frequentist: {verdict}", *(f"{counts[index]:,}" for counts in across.values())])
    return [f"The verdicts on H0 in {counted(sum(totals.values()), 'row')}:", *_aligned(rows)]
