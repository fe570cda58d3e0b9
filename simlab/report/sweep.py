"""A summary seen as a sweep: its dimensions, and slices of it that are small enough to draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from simlab.errors import InputError, suggestion
from simlab.report.style import short
from simlab.results.reading import Results

MAX_LINES = 8
EQUALS = "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"
DISTRIBUTIONS = ("effect", "null_effect")


class Sweep:
    """`table` is the summary; a distribution that is sometimes a number becomes one column of words."""

    def __init__(self, results: Results, where: Mapping[str, Any] | None = None) -> None:
        if not isinstance(results, Results):
            raise InputError("a plot takes what `simlab.run` or `simlab.load` returns")
        self.results, self.table = results, results.summary.copy()
        self.dimensions = [name for name in results.details.swept if name in self.table]
        for key, value in (where or {}).items():
            self.table = self.table[
                self.column(key).isna() if value is None else self.column(key).isin(np.atleast_1d(value))
            ]
        if self.table.empty:
            raise InputError(f"no cell has {dict(where or {})}")
        for key in DISTRIBUTIONS:
            if f"{key}_family" in self.dimensions:
                parts = [name for name in self.dimensions if name == key or name.startswith(key + "_")]
                own = self.table[parts].astype(object).where(self.table[parts].notna(), None)
                self.table[f"{key} "] = [
                    _distribution(key, dict(zip(parts, row, strict=True))) for row in own.to_numpy()
                ]
                self.dimensions = list(
                    dict.fromkeys(f"{key} " if name in parts else name for name in self.dimensions)
                )
        self.dimensions = [name for name in self.dimensions if self.table[name].nunique(dropna=False) > 1]

    def column(self, name: str) -> pd.Series:
        if not isinstance(name, str) or name not in self.table:
            raise InputError(
                f"the summary has no column {name!r}: {suggestion(str(name), self.table.columns)}"
            )
        return self.table[name]

    def require_measure(self, name: str) -> None:
        """Refuse a column that is unknown, or that is null because no cell has a Bayesian rule."""
        self.column(name)
        if f"{name}_exact" in self.table and name not in self.results.details.measures:
            raise InputError(f"no cell has the measure `{name}`: it needs a Bayesian rule; name another")

    def dimension(self, name: str) -> str:
        self.column(name)
        return f"{name} " if f"{name} " in self.dimensions else name

    def is_numeric(self, name: str) -> bool:
        return bool(pd.api.types.is_numeric_dtype(self.table[name]) and self.table[name].notna().all())

    def main_axis(self) -> str | None:
        """n if it is swept; else the dimension with the most values, a numeric one for choice."""
        useful = [name for name in self.dimensions if name != "seed"] or self.dimensions
        return max(
            useful,
            key=lambda name: (name == "n", self.is_numeric(name), self.table[name].nunique()),
            default=None,
        )

    def lines(self, axes: list[str], most: int) -> tuple[list[tuple[str, pd.DataFrame]], str]:
        """At most `most` labelled slices along `axes`, and in words what was held fixed.

        A key is held at the value where the paradox is most common.
        """
        table, held = self.table, []
        others = sorted(
            (name for name in self.dimensions if name not in axes), key=lambda name: name == "seed"
        )
        while others and len(table[others].drop_duplicates()) > most:
            name, values = others[-1], table[others[-1]].drop_duplicates()
            if len(others) == 1 and most > 1:
                table = table[
                    table[name].isin(
                        values.iloc[np.linspace(0, len(values) - 1, min(most, 6)).round().astype(int)]
                    )
                ]
                held.append(f"6 of {len(values):,} values of {name.strip()}")
                break
            codes = pd.factorize(table[name], use_na_sentinel=False)[0]
            disagreement = pd.Series(best_known(table, "lindley_rate")).fillna(0).groupby(codes).max()
            table = table[codes == disagreement.idxmax()]
            held.insert(0, label(table.iloc[0], [others.pop()]))
        varying = [name for name in others if table[name].nunique(dropna=False) > 1]
        held.append(label(table.iloc[0], [name for name in others if name not in varying]))
        groups = (
            [part for _, part in table.groupby(varying, sort=False, dropna=False)] if varying else [table]
        )
        return [(label(part.iloc[0], varying), part) for part in groups], ", ".join(filter(None, held))

    def one_cell(self, cell: str | None) -> tuple[pd.Series, str]:
        """The cell with this id, or the one whose power is nearest 0.7; and its place in words."""
        if cell is None:
            distance = np.nan_to_num(np.abs(best_known(self.table, "power") - 0.7), nan=1).round(1)
            nearest = np.flatnonzero(distance == distance.min())
            row = self.table.iloc[nearest[nearest.size // 2]]
        elif (self.table.cell == cell).any():
            row = self.table[self.table.cell == cell].iloc[0]
        else:
            raise InputError(f"there is no cell {cell!r}: take an id from the summary's `cell` column")
        return row, label(row, self.dimensions)


def numbers(table: pd.DataFrame, name: str) -> Any:
    return table[name].to_numpy(float) if name in table else np.full(len(table), np.nan)


def best_known(table: pd.DataFrame, measure: str) -> Any:
    exact = numbers(table, measure + "_exact")
    return np.where(np.isnan(exact), numbers(table, measure), exact)


def label(row: pd.Series, names: list[str]) -> str:
    return ", ".join(f"{name.strip()}{EQUALS}{short(row[name])}" for name in names if pd.notna(row[name]))


def _distribution(key: str, parts: dict[str, Any]) -> str:
    own = ", ".join(
        f"{name.removeprefix(key + '_')} {short(value)}"
        for name, value in parts.items()
        if value is not None and name not in (key, f"{key}_family")
    )
    family = parts[f"{key}_family"]
    return f"{family}({own})" if family and own else family or short(parts.get(key) or 0.0)
