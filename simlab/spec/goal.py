"""The `calibrate` block: which key to solve for, and what it must achieve."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from simlab.errors import suggestion
from simlab.measures import MEASURES, find_measure
from simlab.spec.catalogue import catalogue
from simlab.spec.document import Node, normal_key

GOAL_KEYS = ("solve", "at_most", "at_least", "minimize", "between")
SIGNS = {"at_most": 1.0, "at_least": -1.0}


class Bound(NamedTuple):
    """A value that a measure must not pass."""

    measure: str
    value: float
    sign: float  # 1 for at most, -1 for at least

    def __str__(self) -> str:
        return f"{self.measure} {'<=' if self.sign > 0 else '>='} {self.value:g}"


@dataclass(frozen=True)
class Goal:
    """The key `solve` must meet all the `bounds`, or else make the measure `minimize` least.

    Parameters
    ----------
    solve
        The key's dotted name.
    bounds
        Empty if there is a measure to minimise.
    minimize
        That measure's name, or None.
    between
        The least and the largest value to try; None leaves them to the key's declaration.
    threshold
        Where two keys are solved for, `solve` is a size, and this goal sets the other key at each size.
    """

    solve: str
    bounds: tuple[Bound, ...]
    minimize: str | None
    between: tuple[float, float] | None
    threshold: Goal | None = None

    @property
    def keys(self) -> tuple[str, ...]:
        """All the keys that are solved for."""
        return (self.threshold.solve, self.solve) if self.threshold else (self.solve,)

    @property
    def measures(self) -> list[str]:
        """The names of the measures that the goal is about."""
        own = [self.minimize] if self.minimize else [bound.measure for bound in self.bounds]
        return own + self.threshold.measures if self.threshold else own

    def spelt(self, names: Mapping[str, str]) -> Goal:
        """The same goal, with each of its measures under the name that `names` gives it."""
        return replace(
            self,
            bounds=tuple(bound._replace(measure=names[bound.measure]) for bound in self.bounds),
            minimize=names[self.minimize] if self.minimize else None,
            threshold=self.threshold.spelt(names) if self.threshold else None,
        )

    @property
    def in_words(self) -> str:
        return f"solve for {' and '.join(self.keys)}, to get {self}"

    def __str__(self) -> str:
        if self.minimize:
            return f"the least {self.minimize}"
        bounds = self.threshold.bounds + self.bounds if self.threshold else self.bounds
        return " and ".join(map(str, bounds))


def read_goal(block: Node) -> Goal:
    """The goal that a `calibrate` block gives."""
    if not isinstance(block.value, dict):
        block.fail(
            "`calibrate` is a mapping, such as {solve: alpha, at_most: {false_discovery_rate: 0.05}}",
            "calibrate",
        )
    for name, child in block.value.items():
        if name not in GOAL_KEYS:
            child.fail(
                f"unknown key {name!r} in `calibrate`: {suggestion(name, GOAL_KEYS)}", f"calibrate.{name}"
            )
    given = {name: child for name, child in block.value.items() if child.value is not None}
    keys = _read_keys(given.get("solve", block))
    bounds = [bound for side in SIGNS if side in given for bound in _read_bounds(given[side], side)]
    if ("minimize" in given) == bool(bounds):
        block.fail(
            "`calibrate`: give `at_most: {MEASURE: VALUE}` or `at_least: {...}`, or else `minimize: MEASURE`",
            "calibrate",
        )
    minimize, between = given.get("minimize"), given.get("between")
    goal = Goal(
        solve=keys[0],
        bounds=tuple(bounds),
        minimize=None if minimize is None else _measure_named(minimize, minimize.value, "minimize"),
        between=None if between is None else _read_between(between),
    )
    return goal if len(keys) == 1 else _joint_goal(goal, keys, block)


def _read_keys(node: Node) -> list[str]:
    """The dotted names under `solve`."""
    typed = [item.value for item in node.value] if isinstance(node.value, list) else [node.value]
    keys = [catalogue().dotted(normal_key(name)) for name in typed if isinstance(name, str)]
    if len(keys) != len(typed) or len(keys) not in (1, 2):
        node.fail(
            "`calibrate.solve` is required, and names one key, such as alpha or n; or a threshold and n, "
            "such as [alpha, n]",
            "calibrate.solve",
        )
    return keys


def _joint_goal(goal: Goal, keys: list[str], block: Node) -> Goal:
    """Give the `at_least` bounds to the size among two keys, and the `at_most` bounds to the other."""
    sizes = [name for name in keys if any(key.kind == "size" for key in catalogue().keys_named(name))]
    if len(sizes) != 1:
        block.fail(
            "of two keys in `calibrate.solve`, just one must be a size, as in [alpha, n]", "calibrate.solve"
        )
    (size,), (threshold,) = sizes, set(keys) - set(sizes)
    at_most = tuple(bound for bound in goal.bounds if bound.sign > 0)
    at_least = tuple(bound for bound in goal.bounds if bound.sign < 0)
    if not at_most or not at_least:
        block.fail(
            f"to solve for two keys, give both `at_most`, which sets `{threshold}`, and `at_least`, which "
            f"sets `{size}`",
            "calibrate",
        )
    return replace(goal, solve=size, bounds=at_least, threshold=Goal(threshold, at_most, None, None))


def _measure_named(node: Node, typed: object, place: str) -> str:
    """The measure that was typed at `calibrate.<place>`, in its usual spelling."""
    name = normal_key(typed) if isinstance(typed, str) else ""
    if not find_measure(name):
        node.fail(
            f"`calibrate.{place}`: there is no measure {name or node.plain()!r}: "
            f"{suggestion(name, MEASURES)}",
            f"calibrate.{place}",
        )
    return name


def _read_bounds(node: Node, side: str) -> list[Bound]:
    """The bounds under `at_most` or `at_least`."""
    key = f"calibrate.{side}"
    if not isinstance(node.value, dict):
        node.fail(f"`{key}`: write a measure and its bound, such as {{power: 0.8}}", key)
    bounds = []
    for typed, limit in node.value.items():
        name, value = _measure_named(limit, typed, side), limit.value
        if not isinstance(value, float) or not math.isfinite(value):
            limit.fail(f"`{key}.{name}` must be one finite number", key)
        measure = find_measure(name)
        assert measure
        if measure.is_rate and not 0 < value < 1:
            limit.fail(f"`{name}` is a rate: its goal must be between 0 and 1, such as 0.05 for 5%", key)
        if value <= 0 and not measure.is_signed:
            limit.fail(f"`{name}` is always above 0, so its goal must be too", key)
        bounds.append(Bound(name, value, SIGNS[side]))
    return bounds


def _read_between(node: Node) -> tuple[float, float]:
    """The two ends under `between`."""
    items = node.value if isinstance(node.value, list) else []
    ends = [item.value for item in items if isinstance(item.value, float) and math.isfinite(item.value)]
    if len(items) != 2 or len(ends) != 2 or ends[0] >= ends[1]:
        node.fail("`between` is [low, high]: two finite numbers, with low below high", "calibrate.between")
    return ends[0], ends[1]


def goal_changes(goal: Mapping[str, object]) -> dict[str, object]:
    """The overrides for a goal given as arguments. With `solve`, it replaces the file's goal and its keys."""
    given = {key: value for key, value in goal.items() if value}
    if "solve" in given:
        solve = given["solve"]
        keys = [
            str(key).strip() for key in (solve if isinstance(solve, list | tuple) else str(solve).split(","))
        ]
        return {**dict.fromkeys(keys), "calibrate": given | {"solve": keys if len(keys) > 1 else keys[0]}}
    return {f"calibrate.{key}": value for key, value in given.items()}
