"""The settings of a group of cells, read key by key by the code that needs them.

What is read, defaults included, becomes the cells' parameters. What no code reads is an error.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import numpy as np

from simlab.errors import InputError, suggestion
from simlab.numerics.batch import Index, Real, pick

LARGEST = 1e50


class Domain(NamedTuple):
    """The values that a numeric key may take, both ends included."""

    low: float
    high: float
    text: str
    whole: bool = False


REAL = Domain(-LARGEST, LARGEST, "a finite number")
POSITIVE = Domain(1 / LARGEST, LARGEST, "a positive number")
PROBABILITY = Domain(0, 1, "a probability from 0 to 1")
FRACTION = Domain(1e-300, 1 - 1e-15, "between 0 and 1, ends excluded")
CORRELATION = Domain(-1 + 1e-15, 1 - 1e-15, "between -1 and 1, ends excluded")


def whole(low: float, high: float) -> Domain:
    return Domain(low, high, f"a whole number from {low:g} to {high:g}".replace("e+", "e"), True)


@dataclass
class Settings:
    """Values by dotted key: words are common to the cells, and numbers may differ between them."""

    values: dict[str, Any]
    origins: dict[str, Any]  # where each value was typed; the key "" is for what is missing
    size: int = 1
    solving: str | None = None  # a key that calibration supplies
    used: dict[str, Any] = field(default_factory=dict)
    domains: dict[str, Domain] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)  # keys with no effect here, and what each needs
    row_name: Callable[[int], str] | None = None  # for errors, where the values are a user's arrays
    passed: Any = None  # if an array, checks clear the cells that fail them, and do not raise

    def take(self, index: Index) -> Settings:
        values, origins = (
            {key: pick(value, index) for key, value in table.items()} for table in (self.values, self.origins)
        )
        return Settings(values, origins, len(index), self.solving)

    def replace(self, key: str, value: Real) -> Settings:
        return Settings(self.values | {key: value}, self.origins, self.size, self.solving)

    def has(self, key: str) -> bool:
        """Whether the key, or any key nested in it, is given."""
        names = [*self.values, self.solving or ""]
        return key in names or any(name.startswith(key + ".") for name in names)

    def says(self, key: str, word: str) -> bool:
        return isinstance(self.values.get(key), str) and self.values[key] == word

    def number(self, key: str, domain: Domain = REAL, default: Real = None, why: str = "") -> Real:
        self.domains[key] = domain
        value = self.values.get(key, default)
        if value is None:
            self.fail(key, f"`{key}` is missing: {why or 'give ' + domain.text}")
        if isinstance(value, str | tuple):
            self.fail(key, f"`{key}` must be {domain.text}, not {value!r}{_text_mend(str(value))}")
        value = np.add(value, 0.0)  # also turns -0.0 into 0.0, which would hash differently
        if key in self.values:
            fits = (value >= domain.low) & (value <= domain.high)
            self.require(
                fits & (value == np.floor(value)) if domain.whole else fits,
                key,
                lambda at: f"`{key}` must be {domain.text}, not {_with_mend(at(value), domain)}",
            )
        self.used[key] = value
        return value

    def choice(self, key: str, options: Collection[str], default: str | None = None) -> str:
        word = self.values.get(key, default)
        if word is None:
            self.fail(key, f"`{key}` is missing: use one of: {', '.join(options)}")
        if not isinstance(word, str):
            self.fail(key, f"`{key}` must be a word: use one of: {', '.join(options)}")
        if word not in options:
            self.fail(key, f"`{key}` cannot be {word!r}: {suggestion(word, options)}")
        self.used[key] = word
        return word

    def ignore(self, key: str, needs: str) -> None:
        """Record a number that has no effect on these cells: its column is null, and it counts as unused."""
        self.used[key], self.ignored[key] = np.nan, needs

    def refuse_both(self, key: str, other: str) -> None:
        """Refuse two keys that say the same thing, as one would overrule the other."""
        if key in self.values and other in self.values:
            self.fail(key, f"`{key}` and `{other}` set the same thing: give one of them")

    def sequence(self, key: str) -> tuple[Any, ...]:
        """A plain list, which is not swept."""
        self.used[key] = tuple(self.values.get(key, ()))
        return tuple(self.used[key])

    def require(self, holds: Real, key: str, message: str | Callable[[Callable[[Real], Any]], str]) -> None:
        """Fail at the first cell where `holds` is false; a callable message can look at that cell."""
        if self.passed is not None:
            self.passed &= holds
        elif not np.all(holds):
            cell = int(np.argmin(np.ravel(holds)))
            text = message if isinstance(message, str) else message(lambda v: pick(v, cell))
            if self.row_name and np.size(holds) > 1:
                text = f"{self.row_name(cell)}: {text}"
            self.fail(key, text, cell)

    def fail(self, key: str, message: str, cell: int = 0) -> NoReturn:
        nested = next((name for name in self.origins if name.startswith(key + ".")), None)
        parent = key.rpartition(".")[0]
        if key not in self.origins and nested is None and parent:
            self.fail(parent, message, cell)
        origin = pick(self.origins.get(key, self.origins.get(nested or "")), cell)
        raise InputError(f"{origin}: {message}" if origin else message)


def _with_mend(value: float, domain: Domain) -> str:
    is_percentage = domain.high <= 1 < value <= 100
    return f"{value:.12g}" + (f"; for {value:g}%, write {value / 100:g}" if is_percentage else "")


def _text_mend(text: str) -> str:
    if "," in text:
        return "; write 1000 or 1_000 for a thousand, 0.5 for a half, and a list as [1, 2]"
    return ""
