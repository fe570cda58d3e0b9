"""A slice of a sweep: few enough cells to read, in an order that shows the trend along one key."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from simlab.formatting import number
from simlab.results.manifest import Manifest

MAX_ROWS = 28
MIN_POINTS = 6  # along the axis; other keys are held fixed before it is thinned to fewer

Value = float | str | None
Columns = dict[str, list[Value]]


class Slice(NamedTuple):
    """Some of a summary's rows."""

    axis: str | None  # the column along which the trend runs
    series: list[list[int]]  # the rows of each line along the axis, before any thinning
    rows: list[int]  # those to show, line by line
    held: dict[str, Value]  # the swept columns that were fixed, to leave the other cells out


def slice_of(manifest: Manifest, summary: pa.Table, max_rows: int = MAX_ROWS) -> Slice:
    """Up to `max_rows` cells. The axis is the numeric key with the most values."""
    columns = given_values(manifest, summary)
    axis = _axis(columns)
    rows = list(range(summary.num_rows))
    held: dict[str, Value] = {}
    series = _series(columns, axis, rows)
    while sum(min(len(line), MIN_POINTS) for line in series) > max_rows:
        free = [name for name in columns if name != axis and len(_distinct(columns[name], rows)) > 1]
        if not free or (axis is None and len(free) == 1):
            break
        name = min(free, key=lambda name: _worth_keeping(columns[name], rows))
        values = [value for value in _distinct(columns[name], rows) if value is not None]
        held[name] = values[(len(values) - 1) // 2]
        rows = [row for row in rows if columns[name][row] == held[name]]
        series = _series(columns, axis, rows)
    if summary.num_rows <= max_rows and manifest.column_of("name") in columns:
        return Slice(axis, series, rows, held)  # named cases stay in their author's order
    longest = min(max(map(len, series)), max_rows)
    while longest > 1 and sum(min(len(line), longest) for line in series) > max_rows:
        longest -= 1
    shown = [row for line in series for row in _evenly(line, longest)]
    return Slice(axis, series, _evenly(shown, max_rows), held)


def given_values(manifest: Manifest, summary: pa.Table) -> Columns:
    """The swept columns, with None where a cell solved for the value and was not given it."""
    columns: Columns = {}
    for name in manifest.swept:
        columns[name] = summary[name].to_pylist()
        if error_name := manifest.companion("error", name):
            pairs = zip(columns[name], summary[error_name].to_pylist(), strict=True)
            columns[name] = [value if error is None else None for value, error in pairs]
    return columns


def settings_in_words(settings: dict[str, Value]) -> str:
    """As in "n = 1,000, prior_scale = 10". Keys without a value are left out."""
    return ", ".join(
        f"{name} = {value if isinstance(value, str) else number(value)}"
        for name, value in settings.items()
        if value is not None
    )


def _axis(columns: Columns) -> str | None:
    counts = {
        name: len(set(values) - {None})
        for name, values in columns.items()
        if not any(isinstance(value, str) for value in values)
    }
    varied = [name for name, count in counts.items() if count > 1]
    return max(varied, key=counts.__getitem__, default=None)


def _distinct(values: list[Value], rows: list[int]) -> list[Value]:
    return list(dict.fromkeys(values[row] for row in rows))


def _worth_keeping(values: list[Value], rows: list[int]) -> tuple[bool, int]:
    """Keys that tell kinds of cell apart are fixed last, and those with few values first."""
    distinct = _distinct(values, rows)
    return any(value is None or isinstance(value, str) for value in distinct), len(distinct)


def _series(columns: Columns, axis: str | None, rows: list[int]) -> list[list[int]]:
    """The rows, grouped by every key but the axis."""
    others = [values for name, values in columns.items() if name != axis]
    groups: dict[tuple[Value, ...], list[int]] = {}
    for row in rows:
        groups.setdefault(tuple(values[row] for values in others), []).append(row)
    return list(groups.values())


def _evenly(rows: list[int], count: int) -> list[int]:
    """At most so many rows, from the first to the last."""
    places = np.unique(np.linspace(0, len(rows) - 1, min(count, len(rows))).round().astype(int))
    return [rows[place] for place in places]
