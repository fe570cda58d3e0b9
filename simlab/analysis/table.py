"""Both schools' judgement of many studies, one in each row."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simlab.analysis import table_wording
from simlab.analysis.table_columns import VERDICT_COLUMNS, Column
from simlab.analysis.table_judging import Outcomes
from simlab.errors import InputError
from simlab.paths import user_path
from simlab.verdicts import VERDICTS

if TYPE_CHECKING:
    from pandas import DataFrame

GIVEN = "_given"  # ends the name of a user's column that is named as a result is


class GivenRows(NamedTuple):
    """The studies as they were given, and where they came from."""

    inputs: Mapping[str, Column]
    notes: Sequence[str]
    columns_used: Mapping[str, str]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    files: Sequence[Path] = ()
    frame: DataFrame | None = None


class EvidenceTable:
    """What `simlab.evidence_table` and `simlab.evidence_grid` return. Print it for an overview.

    Attributes
    ----------
    columns
        By name, an array with a value for each study: the inputs, the results, the verdicts and the
        `status`, which is ``ok`` or the reason why the row has no results.
    columns_used
        The column that gave each key.
    notes
        What was read, and what to know before trusting the numbers.
    size
        The number of rows.
    """

    def __init__(self, given: GivenRows, outcomes: Outcomes) -> None:
        inputs, notes, columns_used, place, files, frame = given
        self.size = outcomes.size
        self.columns_used = dict(columns_used)
        self.notes = list(dict.fromkeys([*notes, *outcomes.cautions]))
        for caution, rows in outcomes.open_choices.items():
            if rows:
                self.notes.append(
                    caution.format(rows=table_wording.first_and_more(place(min(rows)), len(rows)))
                )
        self._place, self._files, self._frame = place, files, frame
        results = outcomes.columns()
        self.columns: dict[str, Column] = {}
        self._input_names: dict[str, str] = {}  # of the columns as they came, and as they are here
        for name, values in inputs.items():
            if name in results and columns_used.get(name) == name and values.dtype == results[name].dtype:
                # A key that is also a result, as `statistic` is, needs only one column.
                results[name] = np.where(outcomes.is_ok, results[name], values)
                continue
            free = name
            while free in results or (free != name and free in inputs):
                free += GIVEN
            if free != name:
                self.notes.append(f"Your column `{name}` is now `{free}`, as a result has its name.")
            self._input_names[name] = free
            self.columns[free] = values
        self.columns |= results

    @property
    def cross_table(self) -> dict[str, dict[str, int]]:
        """How many studies have each frequentist verdict and, within it, each Bayesian verdict."""
        frequentist, bayesian = (
            {verdict: self.columns[name] == verdict for verdict in VERDICTS}
            for name in VERDICT_COLUMNS.values()
        )
        return {
            first: {second: int(np.sum(frequentist[first] & bayesian[second])) for second in VERDICTS}
            for first in VERDICTS
        }

    def to_frame(self) -> DataFrame:
        """The `columns` as a DataFrame. One that was given keeps its index and its columns' types."""
        import pandas as pd

        frame = pd.DataFrame(self.columns)
        if self._frame is not None and len(self._frame) == self.size:
            frame.index = self._frame.index
            for position, label in enumerate(self._frame.columns):
                if str(label) in self._input_names:
                    frame[self._input_names[str(label)]] = self._frame.iloc[:, position].array
        return frame

    def to_dict(self) -> dict[str, object]:
        """Everything, as `--json` prints it: `rows`, `cross_table`, `columns_used` and `notes`."""
        cells = zip(*(column.tolist() for column in self.columns.values()), strict=True)
        return {
            "rows": [dict(zip(self.columns, row, strict=True)) for row in cells],
            "cross_table": self.cross_table,
            "columns_used": self.columns_used,
            "notes": self.notes,
        }

    def save(self, file: str | os.PathLike[str]) -> Path:
        """Write the table, whole or not at all, and return its path.

        Parameters
        ----------
        file
            A .csv or .parquet file. It is replaced if it exists, unless the studies were read from it.
        """
        from simlab.analysis.table_file import write_table  # it imports Arrow

        path = user_path(file)
        if os.path.exists(path) and any(source.exists() and path.samefile(source) for source in self._files):
            raise InputError(f"{path} holds the input, which would be lost: choose another file", "out")
        write_table(self.columns, path)
        return path

    def __repr__(self) -> str:
        return table_wording.as_text(self.columns, self.notes, self.cross_table, self._place)
