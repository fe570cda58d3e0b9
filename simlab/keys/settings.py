"""The values that a user gave for a batch of cells, before any is checked."""

import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from simlab.errors import InputError
from simlab.numerics.arrays import Floats, Integers, Mask, Real
from simlab.numerics.batch import pick
from simlab.observations import Observations
from simlab.paths import user_path

Items = tuple[float | str, ...]  # a plain list
Value = float | Floats | str | Items
Origin = str | NDArray[np.object_]  # where a value was typed; an array has one for each cell
Reason = Callable[[int], str] | str  # why some cells fail: for each by its position, or for them all


def normal_word(text: str) -> str:
    """A word in lower case, with hyphens for its spaces and underscores."""
    return re.sub(r"[\s_]+", "-", text.strip().lower())


@dataclass(frozen=True)
class Settings:
    """Values by dotted key. Words are common to the batch, and numbers may differ between its cells."""

    values: Mapping[str, Value]
    origins: Mapping[str, Origin] = field(default_factory=dict)  # the key "" is for what is missing
    size: int = 1
    percentages: frozenset[str] = frozenset()  # the keys that were typed as percentages
    ranges: frozenset[str] = frozenset()  # the keys that were typed as ranges
    solving: tuple[str, ...] = ()  # the keys that calibration supplies
    rows: Integers | None = None  # each cell's place in the grid, or in the user's arrays
    row_name: Callable[[int], str] | None = None  # for errors, where there is no line to point to
    on_failure: Callable[[Integers, Reason], None] | None = None  # is told all the `rows` that fail a check
    file: Path | None = None  # that of the experiment
    # What was read from the files that keys name. All the cells and trials of an experiment share it.
    loaded: dict[Hashable, object] = field(default_factory=dict, repr=False, compare=False)
    observations: Observations | None = None  # the same for every cell

    def take(self, index: Integers) -> Self:
        """The settings of some of the cells."""
        return replace(
            self,
            values={name: pick(value, index) for name, value in self.values.items()},
            origins={name: pick(origin, index) for name, origin in self.origins.items()},
            size=len(index),
            rows=None if self.rows is None else self.rows[index],
        )

    def with_value(self, name: str, value: Real | Items) -> Self:
        """The same settings with one value added or replaced."""
        return replace(self, values={**self.values, name: value})

    def has(self, name: str) -> bool:
        """Whether the key, or any key nested in it, is given or is being solved for."""
        prefix = name + "."
        nested = (other.startswith(prefix) for other in (*self.values, *self.solving))
        return name in self.values or name in self.solving or any(nested)

    def says(self, name: str, word: str) -> bool:
        """Whether the key is given as this word."""
        value = self.values.get(name)
        return isinstance(value, str) and normal_word(value) == word

    def path(self, name: str, text: str) -> Path:
        """The file that a key names: beside the experiment's if typed there, else in the working folder."""
        if self.file and self._origin_of(name, 0).startswith(f"{self.file}:"):
            return self.file.parent / user_path(text)
        return user_path(text)

    def error(self, name: str, message: str, cell: int | None = None) -> InputError:
        """An error about a key, in one cell of the batch or in them all."""
        origin = self._origin_of(name, cell or 0)
        row = None if cell is None or self.rows is None else int(self.rows[cell])
        if row is not None and self.row_name:
            origin = self.row_name(row)
        return InputError(message, name, row, origin)

    def fail(self, name: str, message: str, cell: int | None = None) -> NoReturn:
        raise self.error(name, message, cell)

    def fail_where(self, fails: Mask, name: str, reason: Reason) -> NoReturn:
        """Raise an error about the first cell that `fails`, which may be one flag for the whole batch."""
        cells = np.flatnonzero(fails)

        def reason_of(position: int) -> str:
            return reason if isinstance(reason, str) else reason(int(cells[position]))

        if self.on_failure and self.rows is not None and fails.size == self.size:
            self.on_failure(self.rows[cells], reason_of)
        self.fail(name, reason_of(0), int(cells[0]) if fails.size > 1 else None)

    def _origin_of(self, name: str, cell: int) -> str:
        """Where the key was typed; failing that, a key nested in it; failing that, its parent."""
        nested = (other for other in self.origins if other.startswith(name + "."))
        typed = name if name in self.origins else next(nested, None)
        if typed is not None:
            return str(pick(self.origins[typed], cell))
        return self._origin_of(name.rpartition(".")[0], cell) if name else ""
