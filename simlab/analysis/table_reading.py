"""A sheet with a study in each row, as batches of settings."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simlab.analysis.keywords import SAMPLING_KEYS, evidence_keys
from simlab.analysis.running_plan import PLAN_KEYS
from simlab.analysis.table_columns import Column
from simlab.distributions.reading import PRIOR
from simlab.errors import InputError, suggestion
from simlab.keys.declaration import Choices
from simlab.keys.settings import Settings, Value, normal_word
from simlab.models import MODELS
from simlab.models.base import Model
from simlab.models.observation import STATISTIC
from simlab.numerics.arrays import Floats, Integers, Mask
from simlab.spec.catalogue import catalogue
from simlab.spec.design import MODEL
from simlab.spec.document import normal_key

if TYPE_CHECKING:
    from simlab.data.sheet import Sheet

NEAR_MISS = 0.85  # difflib's ratio: `lamda` is this near to `lambda`, and `country` is not to `count`
BLANK, FILLED = range(2)
NO_WORD = ("na", "n/a", "nan", "null", "-")  # as programs write an empty cell


class KeyColumn(NamedTuple):
    """One key's cells. Rows that share a batch have the same `kinds` in every column."""

    kinds: Integers
    values: Column
    unreadable: Mask
    is_percentage: bool = False

    def take(self, rows: Integers) -> KeyColumn:
        """The cells of some rows."""
        return KeyColumn(self.kinds[rows], self.values[rows], self.unreadable[rows], self.is_percentage)


# Which column holds which key


def _keys_by_spelling() -> dict[str, str]:
    """The keys that a table can hold, by their names with underscores."""
    of_no_row = {key.name for key in (*SAMPLING_KEYS, *PLAN_KEYS)}
    names = [name for name in evidence_keys() if name not in of_no_row]
    return {name.replace(".", "_"): name for name in names} | {PRIOR.parent: PRIOR.family.name}


def _spelling(typed: str) -> str:
    return normal_key(re.sub(r"[\s.]+", "_", typed.strip()))


def choose_columns(
    sheet: Sheet, mapped: Mapping[str, str], carried: Sequence[str], given: Mapping[str, Value]
) -> dict[str, str]:
    """The column of each key: the one that is `mapped` to it, or else the one that is named as it is.

    The `carried` columns hold no key, and the keys that are `given` for all rows have no column.
    """
    keys = _keys_by_spelling()
    columns: dict[str, str] = {}

    def add(key: str, name: str) -> None:
        if key in given:
            raise InputError(
                f"`{key}` is given for all rows, and by the column {name!r}: remove the option, or leave "
                f"the column unused with --carry {name!r}",
                key,
            )
        if key in columns:
            raise InputError(
                f"the columns {columns[key]!r} and {name!r} both give `{key}`: choose with --map", key
            )
        columns[key] = name

    for typed, column in mapped.items():
        if _spelling(typed) not in keys:
            raise InputError(f"--map names no key {typed!r}: {suggestion(_spelling(typed), keys)}", "map")
        add(keys[_spelling(typed)], sheet.find(column))
    set_aside = [sheet.find(name) for name in carried]
    for name in set(set_aside).intersection(columns.values()):
        raise InputError(f"the column {name!r} is named by both --map and --carry: keep one", "carry")
    by_map = dict(columns)
    undecided = [name for name in sheet.names if name not in (*set_aside, *by_map.values())]
    for name in undecided:
        if (key := keys.get(_spelling(name))) and key not in by_map:
            add(key, name)
    models = _models_named(sheet, columns, given)
    forms = [model.published for model in models if model.published]
    headings = {heading: form.statistic.name for form in forms for heading in form.headings}
    for name in undecided:
        if (key := headings.get(name.strip())) and not by_map.keys() & {key, STATISTIC.name}:
            add(key, name)
    not_meant = {*columns, *given} | (_own_keys(MODELS.values()) - _own_keys(models))
    lacking = {spelling: key for spelling, key in keys.items() if key not in not_meant}
    unused = [name for name in undecided if _spelling(name) not in keys and name not in columns.values()]
    _refuse_near_misses(unused, lacking)
    return columns


def _models_named(sheet: Sheet, columns: Mapping[str, str], given: Mapping[str, Value]) -> list[type[Model]]:
    """The models that the rows name; or all there are, if the rows name none."""
    words = sheet.labels(columns[MODEL.name])[1] if MODEL.name in columns else [given.get(MODEL.name)]
    names = {normal_word(str(word)) for word in words}
    return [model for name, model in MODELS.items() if normal_word(name) in names] or list(MODELS.values())


def _own_keys(models: Iterable[type[Model]]) -> set[str]:
    """The names of the keys that some models add."""
    return {
        key.name
        for model in models
        for key in (*model.keys, *model.data_keys, *(model.published.keys if model.published else ()))
    }


def refuse_columns_of_plan(names: Collection[str]) -> None:
    """A running study would pass over a column such as `boundary`, and be judged by another rule."""
    keys = {key.column: key.name for key in PLAN_KEYS}
    for name in names:
        if key := keys.get(_spelling(name)):
            message = f"`{key}` is an option, and no column: give it so, and add --carry {name!r}"
            raise InputError(message, key)


def _refuse_near_misses(names: Sequence[str], lacking: Mapping[str, str]) -> None:
    """A misspelt key would take its default, and give plausible numbers for another question."""
    meant = {name: key for name in names for key in lacking if _is_near(_spelling(name), key)}
    if meant:
        doubts = [
            f"the column {name!r} may mean `{key}`: use it with --map {f'{key}={name}'!r}, or leave it "
            f"unused with --carry {name!r}"
            for name, key in meant.items()
        ]
        raise InputError("; ".join(doubts), "map")


def _is_near(name: str, key: str) -> bool:
    """Whether a name is a key but for its punctuation, a first group's 1, or a slip of the fingers."""
    bare_name, bare_key = (re.sub(r"[\W_]", "", text) for text in (name, key))
    if bare_key in (bare_name, bare_name.removesuffix("1")):
        return True
    if len(bare_key) < 5 or bare_key.removesuffix("2") == bare_name.removesuffix("1"):
        return False
    is_transposed = sorted(bare_name) == sorted(bare_key)
    return is_transposed or difflib.SequenceMatcher(None, bare_name, bare_key).ratio() >= NEAR_MISS


# Their cells


def as_typed(sheet: Sheet, name: str) -> Column:
    """A column as it stands in the file, with None or NaN where it is blank."""
    cells = sheet.columns[name]
    values = cells.to_numpy()
    if values.dtype == object:
        return np.where(sheet.is_blank(name), np.array(None), values)
    is_fractional = cells.slice(0, 0).to_numpy().dtype.kind == "f"
    # NumPy would make doubles of whole numbers that have gaps, and round a long identifier.
    return values.astype(float) if is_fractional else np.array(cells.to_pylist(), object)


def read_column(sheet: Sheet, name: str, key: str) -> KeyColumn:
    """A key's words or numbers."""
    if any(isinstance(declared.domain, Choices) for declared in evidence_keys()[key]):
        codes, labels = sheet.labels(name)
        is_word = np.array([*(label.lower() not in NO_WORD for label in labels), False])
        words = np.array([*labels, None], object)[codes]
        return KeyColumn(
            np.where(is_word[codes], codes.astype(np.int64) + 1, BLANK), words, np.zeros(sheet.size, bool)
        )
    numbers, unreadable = sheet.readable_numbers(name)
    if not unreadable.any():
        numbers = sheet.numbers(name)  # the same, and the sheet notes anything to check
    kinds = np.unique(numbers, return_inverse=True)[1] + 1 if catalogue().splits_batches(key) else FILLED
    return KeyColumn(np.where(np.isnan(numbers), BLANK, kinds), numbers, unreadable, sheet.unit(name) == "%")


def why_unreadable(sheet: Sheet, name: str, key: str, rows: Integers) -> list[str]:
    """What is wrong with some cells of a column of numbers.

    A number with two readings is no fault of its row, but a question about the file, and so an error.
    """
    from simlab.data.numerals import TWO_READINGS, is_number  # it imports Arrow

    reasons, is_percentage = [], sheet.unit(name) == "%"
    for row, cell in zip(rows, map(str, as_typed(sheet, name)[rows]), strict=True):
        if is_percentage and is_number(cell) and "%" not in cell:
            reasons.append(f"`{key}` is {cell!r}, with no % sign as others in its column have")
        elif sheet.decimal is None and is_number(cell) and re.search(TWO_READINGS, cell):
            message = (
                f"{cell!r} in column `{name}` could have a decimal mark or a thousands mark: say which is "
                "the decimal with --decimal"
            )
            raise InputError(message, key, int(row), sheet.place(row))
        elif is_number(cell):
            reasons.append(
                f"`{key}` is {cell!r}, which is too large or has another decimal mark than its column"
            )
        else:
            reasons.append(f"`{key}` must be a number, not {cell!r}")
    return reasons


def has_mixed_units(columns: Mapping[str, KeyColumn], size: int) -> Mask:
    """The rows where only some of the means and sds are percentages, which makes them 100 times apart."""
    has_percentage, has_plain = np.zeros((2, size), bool)
    in_data_units = {name for name, keys in evidence_keys().items() if any(key.in_data_units for key in keys)}
    for key in columns.keys() & in_data_units:
        if columns[key].is_percentage:
            has_percentage |= columns[key].kinds != BLANK
        else:
            has_plain |= columns[key].kinds != BLANK
    mixed: Mask = has_percentage & has_plain
    return mixed


def batches(columns: Mapping[str, KeyColumn], shared: Settings, size: int) -> Iterator[Settings]:
    """The rows that have the same words and the same blank cells, with the `shared` values of all rows."""
    pattern = np.zeros(size, np.int64)
    for column in columns.values():
        if np.ptp(column.kinds):
            pattern = np.unique(pattern * (column.kinds.max() + 1) + column.kinds, return_inverse=True)[1]
    order = np.argsort(pattern, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(pattern[order])) + 1):
        filled = {key: column for key, column in columns.items() if column.kinds[rows[0]] != BLANK}
        values = {key: _value_in(column, rows) for key, column in filled.items()}
        percentages = {key for key, column in filled.items() if column.is_percentage}
        yield Settings(
            {**shared.values, **values},
            size=rows.size,
            percentages=shared.percentages | percentages,
            rows=rows,
        )


def _value_in(column: KeyColumn, rows: Integers) -> Value:
    """A batch's word or numbers. A number that all its rows share is given once, which saves work."""
    if column.values.dtype.kind != "f":
        return str(column.values[rows[0]])
    numbers: Floats = column.values[rows].astype(float)
    return float(numbers[0]) if np.all(numbers == numbers[0]) else numbers
