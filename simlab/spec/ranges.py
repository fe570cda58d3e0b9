"""A range of values: {from, to, step} or {from, to, points, spacing}."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simlab.errors import InputError, suggestion
from simlab.keys.declaration import Choices, Domain, Key
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Floats
from simlab.spec.document import Node

_END = Domain(-1e100, 1e100, "a finite number")
START, STOP = Key("from", _END), Key("to", _END)
STEP = Key("step", Domain(1e-100, 1e100, "a positive number"))
POINTS = Key("points", Domain(2, 1e100, "a whole number, 2 or more", whole=True))
SPACING = Key("spacing", Choices(("linear", "log")), "linear")
RANGE_KEYS = tuple(key.name for key in (START, STOP, STEP, POINTS, SPACING))
DIGITS = 12


@dataclass(frozen=True)
class Range:
    """Both ends are included. `step` is 0 if the range was given by its number of points."""

    start: float
    stop: float
    step: float
    size: int
    is_log: bool

    def values(self) -> Floats:
        """The distinct values, rounded to 12 significant digits."""
        if self.step:
            values = self.start + math.copysign(self.step, self.stop - self.start) * np.arange(self.size)
            values[-1] = self.stop
        else:
            values = (np.geomspace if self.is_log else np.linspace)(self.start, self.stop, self.size)
        if not self.is_log:  # -0.3 + 3 x 0.1 is meant to be 0
            inner = values[1:-1]
            inner[np.abs(inner) < 10.0**-DIGITS * abs(self.stop - self.start)] = 0
        values = np.array([float(f"{value:.{DIGITS}g}") for value in values.tolist()])
        distinct: Floats = values[np.r_[True, np.diff(values) != 0]]
        return distinct


def read_range(node: Node, name: str) -> Range | None:
    """The range that a node gives for a key; None if it is no range."""
    if not isinstance(node.value, dict) or not node.value.keys() & set(RANGE_KEYS):
        return None
    for own, child in node.value.items():
        if own not in RANGE_KEYS:
            child.fail(f"a range has no key {own!r}: {suggestion(own, RANGE_KEYS)}", name)
    try:
        return _read(Reader(node.as_settings()))
    except InputError as error:
        raise InputError(f"in the range of `{name}`, {error.message}", name, origin=error.origin) from None


def _read(reader: Reader) -> Range:
    start, stop = float(reader.number(START)), float(reader.number(STOP))
    is_log = reader.word(SPACING) == "log"
    if reader.has(STEP) == reader.has(POINTS) or (is_log and reader.has(STEP)):
        reader.fail(
            "", "give either `step` or `points`: write {from, to, step} or {from, to, points, spacing}"
        )
    if is_log and min(start, stop) <= 0:
        reader.fail(SPACING, "`spacing: log` needs ends above 0")
    if reader.has(POINTS):
        return Range(start, stop, 0.0, int(reader.number(POINTS)), is_log)
    step = float(reader.number(STEP))
    return Range(start, stop, step, math.ceil(abs(stop - start) / step - 1e-9) + 1, is_log)


def is_in_percent(node: Node, name: str) -> bool:
    """Whether a range is typed in percentages."""
    assert isinstance(node.value, dict)
    return are_percentages(
        [node.value[key.name] for key in (START, STOP, STEP) if key.name in node.value], name
    )


def are_percentages(nodes: Sequence[Node], name: str) -> bool:
    """Whether numbers that go together are percentages. A mix is refused, but 0 is the same either way."""
    if not any(node.is_percentage for node in nodes):
        return False
    for node in nodes:
        if node.value != 0 and not node.is_percentage:
            node.fail(f"the range of `{name}` mixes percentages and plain numbers: write them alike", name)
    return True
