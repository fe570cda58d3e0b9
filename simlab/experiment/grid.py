"""Lists and ranges to the cross product of cells, held as columns.

Cells that share all their words and differ only in numbers form a group, which is validated,
solved and counted as one batch.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from simlab.errors import suggestion
from simlab.experiment import keys, units
from simlab.experiment.document import Node, normal_key, normal_word
from simlab.numerics.batch import pick

MOST_CELLS, MOST_GROUPS = 1_000_000, 2_000
RANGE_KEYS = ("from", "to", "step", "points", "spacing")


class Range(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    start: float = Field(alias="from", ge=-1e100, le=1e100)
    to: float = Field(ge=-1e100, le=1e100)
    step: float | None = Field(None, ge=1e-100)
    points: int | None = Field(None, ge=2)
    spacing: Literal["linear", "log"] = "linear"

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        if (self.step is None) == (self.points is None) or (self.step and self.spacing == "log"):
            raise ValueError("write {from, to, step} or {from, to, points, spacing}")
        if self.spacing == "log" and min(self.start, self.to) <= 0:
            raise ValueError("`spacing: log` needs ends above 0")
        return self

    def size(self) -> int:
        return self.points or math.ceil(abs(self.to - self.start) / (self.step or 1) - 1e-9) + 1

    def values(self, whole: bool) -> Any:
        if self.step:
            values = self.start + math.copysign(self.step, self.to - self.start) * np.arange(self.size())
            values[-1] = self.to
        else:
            values = (np.geomspace if self.spacing == "log" else np.linspace)(
                self.start, self.to, self.size()
            )
        if self.spacing == "linear":  # -0.3 + 3 x 0.1 is meant to be 0
            values[1:-1][np.abs(values[1:-1]) < 1e-12 * abs(self.to - self.start)] = 0
        values = np.array([float(f"{value:.12g}") for value in values.tolist()])
        values = units.round_to_whole(values) if whole else values
        return values[np.r_[True, np.diff(values) != 0]]


class Group(NamedTuple):
    values: dict[str, Any]
    origins: dict[str, Any]
    order: Any  # each cell's place in the grid
    percentages: frozenset[str] = frozenset()  # the keys in the units of theta that were typed so
    ranges: frozenset[str] = frozenset()  # the sizes that came from a range, and may need rounding

    @property
    def kind(self) -> tuple[frozenset[Any], ...]:
        """What the cells share. `best_of` chooses the protocol, so it counts as a word."""
        words = frozenset(
            (k, v if isinstance(v, str | tuple) or k == "best_of" else None) for k, v in self.values.items()
        )
        return words, self.percentages, self.ranges


class Grid(NamedTuple):
    groups: list[Group]
    size: int


def _single(key: str, value: Any, origin: str, is_percentage: bool = False, is_range: bool = False) -> Grid:
    size = value.size if isinstance(value, np.ndarray) else 1
    if key == "best_of" and isinstance(value, np.ndarray):
        return _chain([_single(key, number, origin) for number in value.tolist()])
    percentages = frozenset([key] if is_percentage and key in units.THETA_KEYS else [])
    ranges = frozenset([key] if is_range and key in units.SIZE_KEYS else [])
    return Grid([Group({key: value}, {key: origin}, np.arange(size), percentages, ranges)], size)


def _cross(first: Grid, second: Grid) -> Grid:
    groups = []
    for a in first.groups:
        for b in second.groups:
            left, right = np.divmod(np.arange(a.order.size * b.order.size), b.order.size)
            values, origins = (
                {k: pick(v, left) for k, v in own.items()} | {k: pick(v, right) for k, v in other.items()}
                for own, other in ((a.values, b.values), (a.origins, b.origins))
            )
            order = a.order[left] * second.size + b.order[right]
            groups.append(Group(values, origins, order, a.percentages | b.percentages, a.ranges | b.ranges))
    return Grid(groups, first.size * second.size)


def _chain(grids: Sequence[Grid]) -> Grid:
    alike, size = defaultdict(list), 0
    for grid in grids:
        for group in grid.groups:
            alike[group.kind].append(group._replace(order=group.order + size))
        size += grid.size
    return Grid([_join(groups) for groups in alike.values()], size)


def _join(groups: list[Group]) -> Group:
    def joined(parts: list[Any], dtype: type) -> Any:
        if all(not isinstance(part, np.ndarray) and part == parts[0] for part in parts):
            return parts[0]
        if all(
            group.order.size == 1 and not np.ndim(part) for group, part in zip(groups, parts, strict=True)
        ):
            return np.array(parts, dtype)
        return np.concatenate(
            [
                np.broadcast_to(np.array(part, dtype), group.order.size)
                for group, part in zip(groups, parts, strict=True)
            ]
        )

    values = {key: joined([group.values[key] for group in groups], float) for key in groups[0].values}
    origins = {key: joined([group.origins[key] for group in groups], object) for key in groups[0].origins}
    order = np.concatenate([group.order for group in groups])
    return groups[0]._replace(values=values, origins=origins, order=order)


def _range(node: Node, key: str) -> Range | None:
    if not isinstance(node.value, dict) or not node.value.keys() & set(RANGE_KEYS):
        return None
    for name, child in node.value.items():
        if name not in RANGE_KEYS:
            child.fail(f"a range has no key {name!r}: {suggestion(name, RANGE_KEYS)}")
    try:
        return Range.model_validate(
            {k: v.lower() if isinstance(v, str) else v for k, v in node.plain().items()}
        )
    except ValidationError as error:
        first = error.errors()[0]
        place = str(first["loc"][0]) if first["loc"] else ""
        message = first["msg"].removeprefix("Value error, ")
        node.value.get(place, node).fail(
            f"in the range of `{key}`{f', `{place}`' if place else ''}: {message}"
        )


def _check_known(node: Node, parent: str, name: str) -> None:
    known = (
        keys.NESTED.get(parent, ()) if parent else [k for k in keys.top_level_keys() if k not in keys.FILE]
    )
    if name in known:
        return
    if not known:
        node.fail(
            f"`{parent}` takes a value, a list [a, b] or a range {{from, to, step}}, not the key {name!r}"
        )
    if not parent and name in keys.FILE:
        node.fail(f"`{name}` belongs at the top of the file, not in a case")
    mend = (
        "put a space after the colon"
        if ":" in name
        else suggestion(name, [*known, *(() if parent else keys.FILE)])
    )
    if (nested := keys.dotted(name)) != name or "." in name:
        mend = "write it as `{}: {{{}: ...}}`".format(*nested.split(".", 1))
    node.fail(f"unknown key {name!r}{f' in `{parent}`' if parent else ''}: {mend}")


def _measure(node: Node, key: str) -> tuple[int, int]:
    """Check the keys, and count the cells and (at most) the groups without building any."""
    cells = groups = 1
    if key in keys.PLAIN_LISTS:
        return 1, 1
    if key and (sweep := _range(node, key)):
        cells = sweep.size()
        groups = cells if key == "best_of" else 1
    elif isinstance(node.value, list):
        if not node.value:
            node.fail(f"`{key}` is an empty list: give at least one value")
        sizes = [_measure(item, key) for item in node.value]
        cells, groups = sum(size[0] for size in sizes), max(size[1] for size in sizes)
    elif isinstance(node.value, dict):
        for name, child in node.value.items():
            _check_known(child, key, name)
            size = _measure(child, f"{key}.{name}" if key else name)
            cells, groups = cells * size[0], groups * size[1]
            _within_limits(child, cells, groups)
    elif node.value is None:
        node.fail(f"`{key}` has no value: give one, or remove the key")
    _within_limits(node, cells, groups)
    return cells, groups


def _within_limits(node: Node, cells: int, groups: int) -> None:
    if cells > MOST_CELLS:
        node.fail(
            f"the grid has at least {cells:.3g} cells, past the limit of {MOST_CELLS:,}: sweep fewer values"
        )
    if groups > MOST_GROUPS:
        node.fail(
            f"the grid has over {MOST_GROUPS:,} combinations of words and `best_of`: sweep fewer of them"
        )


def _leaf(node: Node, key: str) -> float | str:
    if isinstance(node.value, float):
        return node.value
    if not isinstance(node.value, str):
        node.fail(f"`{key}` takes a plain list of values, such as [a, b]")
    if key in ("measures", "precision.of"):
        return normal_key(normal_word(node.value))
    return node.value if key in keys.plugin_keys() or "," in node.value else normal_word(node.value)


def _expand(node: Node, key: str) -> Grid:
    if key in keys.PLAIN_LISTS:
        if key == "looks.at" and (sweep := _range(node, key)):
            _within_limits(node, sweep.size(), 1)
            return _single(key, tuple(sweep.values(whole=False).tolist()), node.origin, is_range=True)
        items = node.value if isinstance(node.value, list) else [node]
        if key == "looks.at" and not items:
            node.fail("`looks.at` is an empty list: give at least one size")
        return _single(key, tuple(_leaf(item, key) for item in items), node.origin)
    if key and (sweep := _range(node, key)):
        is_whole = key in (*keys.WHOLE, *keys.WHOLE_OBSERVED) and key not in units.SIZE_KEYS
        assert isinstance(node.value, dict)
        ends = [node.value[name] for name in ("from", "to", "step") if name in node.value]
        is_percentage = key in units.THETA_KEYS and are_percentages(ends, key)
        return _single(key, sweep.values(is_whole), node.origin, is_percentage, is_range=True)
    if isinstance(node.value, list):
        return _chain([_expand(item, key) for item in node.value])
    if isinstance(node.value, dict):
        grid = Grid([Group({}, {key: node.origin}, np.arange(1))], 1)
        for name, child in node.value.items():
            part = _expand(child, f"{key}.{name}" if key else name)
            _within_limits(child, 0, len(grid.groups) * len(part.groups))
            grid = _cross(grid, part)
        return grid
    value = _leaf(node, key)
    names_family = isinstance(value, str) and "family" in keys.NESTED.get(key, ()) and value != "prior"
    key = f"{key}.family" if names_family and "," not in str(value) else key
    return _single(key, value, node.origin, node.is_percentage)


def are_percentages(nodes: Sequence[Node], key: str) -> bool:
    """Whether numbers that go together are percentages. A mix is refused, but 0 is the same either way."""
    if not any(node.is_percentage for node in nodes):
        return False
    for node in nodes:
        if node.value != 0 and not node.is_percentage:
            node.fail(f"the range of `{key}` mixes percentages and plain numbers: write them alike")
    return True


def expand(root: Node) -> Grid:
    """The cells of a document, case by case; within a case the first key changes slowest."""
    assert isinstance(root.value, dict)
    shared = {key: node for key, node in root.value.items() if key not in keys.FILE}
    cases = root.value.get("cases", Node([Node({}, root.origin)], root.origin))
    if not isinstance(cases.value, list) or not cases.value:
        cases.fail("`cases` is a list of mappings, such as [{n: 10}, {n: 20, lambda: 0.3}]")
    documents, cells = [], 0
    for name, node in shared.items():
        _check_known(node, "", name)
    for case in cases.value:
        if not isinstance(case.value, dict):
            case.fail("each of `cases` is a mapping, such as {n: 10, lambda: 0.3}")
        documents.append(Node(shared | case.value, case.origin))
        cells += _measure(documents[-1], "")[0]
        _within_limits(case, cells, 0)
    grid = _chain([_expand(document, "") for document in documents])
    _within_limits(cases, 0, len(grid.groups))
    return grid
