"""The rows that a user's arrays make, and the way back from them to the arrays' shape."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simlab.errors import Caution, InputError
from simlab.keys.settings import Settings, Value
from simlab.numerics.arrays import Integers

MAX_ROWS_NAMED = 5


class Rows(NamedTuple):
    """The shape that the inputs broadcast to, and the flat positions of the rows with no missing value."""

    shape: tuple[int, ...]
    complete: Integers

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def name(self, position: int) -> str:
        """A row, by its index in the user's arrays."""
        return f"row {self._index(position)}"

    def listed(self, positions: Integers) -> str:
        """The indices of the first few of some rows, and how many more there are."""
        named = ", ".join(map(self._index, positions[:MAX_ROWS_NAMED]))
        more = positions.size - MAX_ROWS_NAMED
        return f"{named} and {more:,} more" if more > 0 else named

    def _index(self, position: int) -> str:
        index = [int(i) for i in np.unravel_index(position, self.shape)]
        return str(index[0] if len(index) == 1 else tuple(index))

    def shaped(self, values: ArrayLike) -> Any:
        """The complete rows' numbers or words in the shape of the inputs: a plain value, if that is ()."""
        array = spread(values, self.complete, self.size).reshape(self.shape)
        return array if self.shape else array.item()


def spread(values: ArrayLike, places: Integers, size: int) -> NDArray[Any]:
    """Values at their places among `size`; elsewhere NaN for numbers, and None for words."""
    given = np.broadcast_to(values, places.size)
    if places.size == size:
        return given.copy()
    everywhere = np.full(size, np.nan) if given.dtype.kind == "f" else np.full(size, None)
    everywhere[places] = given
    return everywhere


def as_rows(values: Mapping[str, Value]) -> tuple[Settings, Rows, list[Caution]]:
    """Arrays broadcast into rows. Those with a missing value are set aside, with a caution."""
    try:
        shape = np.broadcast_shapes(*(np.shape(value) for value in values.values()))
    except ValueError:
        raise InputError("the arrays have shapes that do not broadcast together") from None
    size = math.prod(shape)
    columns = dict(values)
    first_missing: dict[str, int] = {}  # by key
    is_missing = np.zeros(size, bool)
    for key, value in values.items():
        if isinstance(value, np.ndarray):
            column = value.item() if value.size == 1 else np.broadcast_to(value, shape).ravel()
            columns[key] = column
            if np.any(is_nan := np.isnan(column)):
                is_missing |= is_nan
                first_missing[key] = int(np.argmax(is_nan))
    if is_missing.all():  # nothing would be left, so the NaN stays for its key to refuse
        is_missing[:] = False
    rows = Rows(shape, np.flatnonzero(~is_missing))
    cautions = []
    if is_missing.any():
        key = min(first_missing, key=first_missing.__getitem__)
        text = f"Rows with a missing value have no results: {rows.listed(np.flatnonzero(is_missing))}."
        cautions.append(Caution(text, key, first_missing[key]))
    settings = Settings(columns, size=size, rows=np.arange(size), row_name=rows.name)
    return settings.take(rows.complete), rows, cautions
