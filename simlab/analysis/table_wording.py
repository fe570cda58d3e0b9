"""A table of studies as plain text."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from simlab.analysis.explanation import WEAK_BAYES_FACTOR
from simlab.analysis.table_columns import VERDICT_COLUMNS, Column
from simlab.analysis.table_judging import OK, STATUS
from simlab.analysis.text_layout import (
    TEXT_WIDTH,
    aligned,
    in_blocks,
    paragraphs,
    printable,
    width_of,
    wrapped,
)
from simlab.formatting import counted, from_log, plain, probability
from simlab.verdicts import REJECT, VERDICTS

MAX_ROWS, ROWS_OF_A_LONG_TABLE, MAX_REASONS, MAX_CELL_WIDTH = 200, 10, 10, 24
MAX_HEADER_WIDTH = 60

CrossTable = Mapping[str, Mapping[str, int]]


def as_text(
    columns: Mapping[str, Column], notes: Sequence[str], cross_table: CrossTable, place: Callable[[int], str]
) -> str:
    """What was found, the notes, the rows, the reasons of the bad rows, and the cross-table of verdicts."""
    return paragraphs(
        _finding(columns),
        notes,
        _rows(columns),
        reasons(columns[STATUS], place),
        _verdicts(columns, cross_table),
    )


def _finding(columns: Mapping[str, Column]) -> list[str]:
    """How often the frequentist rejects, and how often the Bayes factor says anything."""
    verdicts, log_bf10 = columns[VERDICT_COLUMNS["frequentist"]], columns["log_bf10"].astype(float)
    clauses = []
    if any(verdicts):
        clauses.append(f"the frequentist rule rejects H0 in {np.sum(verdicts == VERDICTS[REJECT]):,}")
    if not np.isnan(log_bf10).all():
        weak = math.log(WEAK_BAYES_FACTOR)
        clauses.append(
            f"the Bayes factor favours H1 in {np.sum(log_bf10 >= weak):,}, favours H0 in "
            f"{np.sum(log_bf10 <= -weak):,}, and is inconclusive (between 1/{WEAK_BAYES_FACTOR} and "
            f"{WEAK_BAYES_FACTOR}) in {np.sum(np.abs(log_bf10) < weak):,}"
        )
    judged = counted(int(np.sum(columns[STATUS] == OK)), "row")
    return [f"Of {judged} with results, {'; '.join(clauses)}."] if clauses else []


def first_and_more(first: str, count: int) -> str:
    """Some rows, by the place of the first."""
    return f"{first} and {count - 1:,} more" if count > 1 else first


def _rows(columns: Mapping[str, Column]) -> list[str]:
    size = columns[STATUS].size
    shown = size if size <= MAX_ROWS else ROWS_OF_A_LONG_TABLE
    lines = aligned_rows(columns, [name for name in columns if name != "log_bf10"], slice(shown))
    if shown < size:
        lines.append(f"... and {counted(size - shown, 'more row')}; --out FILE writes them all.")
    return lines


def aligned_rows(
    columns: Mapping[str, Column], names: Sequence[str], rows: slice, label: str = ""
) -> list[str]:
    """Some rows of the named columns. If they need several blocks, each has the column `label`, or `row`."""
    cells = {name: [_cell(name, value) for value in columns[name][rows]] for name in names}
    if "bf10" in cells:  # its log gives it past the range of a double too
        cells["bf10"] = ["-" if math.isnan(log) else from_log(log) for log in columns["log_bf10"][rows]]
    if STATUS in cells:
        cells[STATUS] = [OK if status == OK else "see below" for status in columns[STATUS][rows]]
    short_names = {name: school for school, name in VERDICT_COLUMNS.items() if school not in cells}
    shown = {
        name: [_shortened(short_names.get(name, name), MAX_HEADER_WIDTH), *texts]
        for name, texts in cells.items()
    }
    if width_of(list(shown.values())) <= TEXT_WIDTH:
        return aligned(list(shown.values()))
    row_numbers = range(1, columns[STATUS].size + 1)[rows]
    labels = shown.pop(label) if label else ["row", *map(str, row_numbers)]
    return in_blocks(labels, list(shown.values()))


def _cell(name: str, value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return probability(value) if name.endswith(("p_value", "posterior_null")) else plain(value, 4)
    return _shortened(str(value), MAX_CELL_WIDTH)


def _shortened(typed: str, width: int) -> str:
    text = printable(typed)
    return text if len(text) <= width else text[: width - 3] + "..."


def reasons(status: Column, place: Callable[[int], str]) -> list[str]:
    """Each distinct reason, at its first row."""
    bad_rows = np.flatnonzero(status != OK)
    if not bad_rows.size:
        return []
    counts = Counter(status[bad_rows].tolist())
    lines = [f"No results for {bad_rows.size:,} of {counted(status.size, 'row')}:"]
    for reason, count in list(counts.items())[:MAX_REASONS]:
        first = int(bad_rows[np.argmax(status[bad_rows] == reason)])
        lines += wrapped(f"  {first_and_more(place(first), count)}: {reason}", indent=4)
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
    labels, *counts_by_verdict = zip(*rows, strict=True)
    title = f"The verdicts on H0 in {counted(sum(totals.values()), 'row')}:"
    return [title, *in_blocks(labels, counts_by_verdict)]
