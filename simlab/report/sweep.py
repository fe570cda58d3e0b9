"""A summary seen as a sweep: its dimensions, and slices of it that are small enough to draw."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.errors import InputError, suggestion
from simlab.formatting import short
from simlab.numerics.arrays import Floats
from simlab.results.reading import Results

Value = float | str | None
Where = Mapping[str, Value | Sequence[float | str]] | None  # for some columns, the values to keep

CASE = "name"  # the column of the cases' names
MAX_LINES = 8
SPACED_LINES = 6  # how many are drawn of one key that has too many values
TYPICAL_POWER = 0.7
EQUALS = "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"
NUMBER_OR_DISTRIBUTION = ("effect", "null_effect")  # keys


class Estimates(NamedTuple):
    """A column's values in some cells. What is not known is NaN."""

    value: Floats
    error: Floats
    exact: Floats

    @property
    def best(self) -> Floats:
        """Exact where that is known, and else simulated."""
        return np.where(np.isnan(self.exact), self.value, self.exact)


class Line(NamedTuple):
    """The cells that differ only along a figure's axes."""

    label: str
    cells: pd.DataFrame


class Sweep:
    """The cells of some results that match `where`.

    Attributes
    ----------
    table
        Their rows of the summary. A key whose family is swept holds its distributions in words.
    dimensions
        The swept columns that take more than one value among them.
    """

    def __init__(self, results: Results, where: Where = None) -> None:
        if not isinstance(results, Results):
            raise InputError("a plot takes what `simlab.run` or `simlab.load` returns")
        self.results = results
        self.manifest, self.table = results.details, results.summary.copy()
        self.dimensions = [name for name in self.manifest.swept if name in self.table]
        for name, value in (where or {}).items():
            column = self.column(name)
            self.table = self.table[column.isna() if value is None else column.isin(np.atleast_1d(value))]
        if self.table.empty:
            raise InputError(f"no cell has {dict(where or {})}")
        for key in NUMBER_OR_DISTRIBUTION:
            self._merge_distribution(key)
        self.dimensions = [name for name in self.dimensions if self.table[name].nunique(dropna=False) > 1]

    def _merge_distribution(self, key: str) -> None:
        """If a key's family is swept, make one dimension of the key and all that is nested in it."""
        if self.manifest.column_of(f"{key}.family") not in self.dimensions:
            return
        parts = [name for name in self.dimensions if self.manifest.roles[name].parent_key == key]
        children = [str(self.key(name)).partition(".")[2] for name in parts]
        values = self.table[parts].astype(object).where(self.table[parts].notna(), None)
        self.table[key] = [_distribution(dict(zip(children, row, strict=True))) for row in values.to_numpy()]
        self.dimensions = list(dict.fromkeys(key if name in parts else name for name in self.dimensions))

    def column(self, name: str) -> pd.Series:
        """A column that a user has named."""
        if not isinstance(name, str) or name not in self.table:
            raise InputError(
                f"the summary has no column {name!r}: {suggestion(str(name), self.table.columns)}"
            )
        return self.table[name]

    def key(self, name: str) -> str | None:
        """The dotted key whose values a column holds."""
        roles = self.manifest.roles
        return roles[name].key if name in roles else name  # a merged dimension is named for its key

    def require_measure(self, name: str) -> None:
        """Refuse a column that is unknown, or that is null because no cell has a Bayesian rule."""
        self.column(name)
        if name in self.manifest.columns_with("estimate") and name not in self.manifest.measures:
            raise InputError(f"no cell has the measure `{name}`: it needs a Bayesian rule; name another")

    def estimates(self, cells: pd.DataFrame, name: str) -> Estimates:
        """A column of some of the cells, with its error and its exact value."""

        def numbers(column: str | None) -> Floats:
            return np.asarray(cells[column], float) if column in cells else np.full(len(cells), np.nan)

        error, exact = self.manifest.companion("error", name), self.manifest.companion("exact", name)
        return Estimates(numbers(name), numbers(error), numbers(exact))

    def is_numeric(self, name: str) -> bool:
        """Whether a column holds a number in every cell."""
        return bool(pd.api.types.is_numeric_dtype(self.table[name]) and self.table[name].notna().all())

    def dimensions_but_seed(self) -> list[str]:
        """The dimensions along which the design changes, and not only its draws."""
        return [name for name in self.dimensions if self.key(name) != "seed"]

    def main_axis(self) -> str | None:
        """n if it is swept; else the dimension with the most values, a numeric one for choice."""
        candidates = self.dimensions_but_seed() or self.dimensions
        if (size := self.manifest.column_of("n")) in candidates:
            return size
        candidates = list(filter(self.is_numeric, candidates)) or candidates
        return max(candidates, key=lambda name: self.table[name].nunique(), default=None)

    def lines(self, axes: list[str], most: int) -> tuple[list[Line], str]:
        """At most `most` labelled slices along `axes`, and in words what was held fixed.

        The last dimensions are held first, and the seed before any.
        """
        seed_last = dict.fromkeys([*self.dimensions_but_seed(), *self.dimensions])
        others = [name for name in seed_last if name not in axes and not self._follows_the_case(name)]
        table = self.table
        held: list[str] = []
        while others and len(table[others].drop_duplicates()) > most:
            if len(others) == 1 and most > 1:
                table, words = _evenly_spaced(table, others[0], min(most, SPACED_LINES))
                held.append(words)
                break
            name = others.pop()
            table = self._most_paradoxical(table, name)
            held.insert(0, label(table.iloc[0], [name]))
        varying = [name for name in others if table[name].nunique(dropna=False) > 1]
        held.append(label(table.iloc[0], [name for name in others if name not in varying]))
        parts = [part for _, part in table.groupby(varying, sort=False, dropna=False)] if varying else [table]
        return [Line(label(part.iloc[0], varying), part) for part in parts], ", ".join(filter(None, held))

    def _follows_the_case(self, name: str) -> bool:
        """Whether a column has one value in each named case, so that the case's name stands for it."""
        if name == CASE or CASE not in self.dimensions or self.table[CASE].isna().any():
            return False
        return bool(self.table.groupby(CASE, observed=True)[name].nunique(dropna=False).max() == 1)

    def _most_paradoxical(self, table: pd.DataFrame, name: str) -> pd.DataFrame:
        """The cells at the value of one column where Lindley's disagreement gets most common."""
        codes, _ = pd.factorize(table[name], use_na_sentinel=False)
        disagreement = pd.Series(self.estimates(table, "lindley_rate").best).fillna(0)
        return table[codes == disagreement.groupby(codes).max().idxmax()]

    def one_cell(self, cell: str | None) -> tuple[pd.Series, str]:
        """The row of the cell with this id, or of one with a typical power; and its place in words."""
        if cell is None:
            power = self.estimates(self.table, "power").best
            distance = np.nan_to_num(np.abs(power - TYPICAL_POWER), nan=1).round(1)
            nearest = np.flatnonzero(distance == distance.min())
            row = self.table.iloc[nearest[nearest.size // 2]]
        elif (self.table.cell == cell).any():
            row = self.table[self.table.cell == cell].iloc[0]
        else:
            raise InputError(f"there is no cell {cell!r}: take an id from the summary's `cell` column")
        return row, label(row, [name for name in self.dimensions if not self._follows_the_case(name)])


def label(row: pd.Series, names: list[str]) -> str:
    """A cell's values of some columns, as in "n = 10, lambda = 0.5". A case's name stands alone."""
    values = {name: short(row[name]) for name in names if pd.notna(row[name])}
    return ", ".join(value if name == CASE else f"{name}{EQUALS}{value}" for name, value in values.items())


def _evenly_spaced(table: pd.DataFrame, name: str, count: int) -> tuple[pd.DataFrame, str]:
    """The cells at `count` of a column's values, and that choice in words."""
    values = table[name].drop_duplicates()
    chosen = values.iloc[np.linspace(0, len(values) - 1, count).round().astype(int)]
    return table[table[name].isin(chosen)], f"{count} of {len(values):,} values of {name}"


def _distribution(values: dict[str, Value]) -> str:
    """A distribution in words, from its nested keys. The empty key is the number given in its place."""
    family, number = values.pop("family"), values.pop("", None)
    if not family:
        return short(number or 0.0)
    shape = ", ".join(f"{name} {short(value)}" for name, value in values.items() if value is not None)
    return f"{family}({shape})" if shape else str(family)
