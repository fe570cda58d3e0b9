"""Lists and ranges to the cross product of cells, held as columns.

Cells that share all their words and differ only in numbers form a batch, which is checked, solved and
counted in one go.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from simlab.distributions.reading import PRIOR
from simlab.errors import suggestion
from simlab.keys.number_array import array_text
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings, Value, normal_word
from simlab.measures import MEASURES
from simlab.numerics.arrays import Integers
from simlab.spec.cases import read_cases, shared_keys
from simlab.spec.catalogue import FILE_KEYS, catalogue
from simlab.spec.design import MODEL
from simlab.spec.document import Node
from simlab.spec.ranges import is_in_percent, read_range

MAX_CELLS, MAX_BATCHES = 1_000_000, 2_000


class Grid(NamedTuple):
    """Each batch's `rows` are its cells' places among the `size` of the grid."""

    batches: list[Settings]
    size: int


class Extent(NamedTuple):
    """How many cells a part of a document gives, and in how many batches at least."""

    cells: int
    batches: int


class GoalGroup(NamedTuple):
    """The batches of the cases that have one `calibrate` block, or that have none."""

    calibrate: Node | None
    batches: list[Settings]


def expand(root: Node) -> list[GoalGroup]:
    """The cells of a document. Their rows go case by case; within a case the first key changes slowest."""
    cases, shared = read_cases(root), shared_keys(root)
    _check_model(shared)
    for name, node in shared.items():
        _check_known(node, "", name)
    cells = 0
    for case in cases:
        assert isinstance(case.keys.value, dict)
        _check_model(case.keys.value)
        cells += _extent(case.keys, "").cells
        _check_limits(case.keys, Extent(cells, 0))

    groups: dict[str, GoalGroup] = {}
    for case, batches in zip(cases, _in_turn([_expand(case.keys, "") for case in cases]), strict=True):
        goal = repr(case.calibrate and case.calibrate.plain(as_typed=True))
        groups.setdefault(goal, GoalGroup(case.calibrate, [])).batches.extend(batches)
    merged = [GoalGroup(block, _merge(batches)) for block, batches in groups.values()]
    assert isinstance(root.value, dict)
    _check_limits(root.value.get("cases", root), Extent(0, sum(len(group.batches) for group in merged)))
    return merged


# Checking, before anything is built


def combinations(nodes: Mapping[str, Node]) -> Grid:
    """Every combination of the lists and ranges of some dotted keys; the first changes slowest."""
    grid = Grid([Settings({}, rows=np.arange(1))], 1)
    for name, node in nodes.items():
        if isinstance(node.value, dict) and not read_range(node, name):
            node.fail("write a range as {from: 10, to: 50, step: 10}, with a space after each colon", name)
        part = _extent(node, name)
        _check_limits(node, Extent(grid.size * part.cells, len(grid.batches) * part.batches))
        grid = _cross(grid, _expand(node, name))
    return grid


def _extent(node: Node, name: str) -> Extent:
    """Check the keys under a node, and count its cells."""
    extent = Extent(1, 1)
    if catalogue().is_plain_list(name) or catalogue().is_array(name):
        return extent
    if name and (sweep := read_range(node, name)):
        extent = Extent(sweep.size, sweep.size if catalogue().splits_batches(name) else 1)
    elif isinstance(node.value, list):
        if not node.value:
            node.fail(f"`{name}` is an empty list: give at least one value", name)
        items = [
            _extent(item, name) if isinstance(item.value, dict | list | None) else extent
            for item in node.value
        ]
        extent = Extent(sum(item.cells for item in items), max(item.batches for item in items))
    elif isinstance(node.value, dict):
        for own, child in node.value.items():
            _check_known(child, name, own)
            part = _extent(child, _nested(name, own))
            extent = Extent(extent.cells * part.cells, extent.batches * part.batches)
            _check_limits(child, extent)
    elif node.value is None:
        node.fail(f"`{name}` has no value: give one, or remove the key", name)
    _check_limits(node, extent)
    return extent


def _check_model(keys: Mapping[str, Node]) -> None:
    """This comes first, as the keys of a model that was not loaded would all seem misspelt."""
    if (node := keys.get(MODEL.name)) and isinstance(node.value, str):
        Reader(Settings({MODEL.name: node.value}, {MODEL.name: node.origin})).word(MODEL)


def _check_known(node: Node, parent: str, name: str) -> None:
    known, whole_name = catalogue().children(parent), _nested(parent, name)
    if name in known:
        return
    if not known:
        node.fail(
            f"`{parent}` takes a value, a list [a, b] or a range {{from, to, step}}, not the key {name!r}",
            parent,
        )
    if not parent and name in FILE_KEYS:
        node.fail(f"`{name}` belongs at the top of the file, not in a case", name)
    if (dotted := catalogue().dotted(name)) != name or "." in name:
        hint = "write it as `{}: {{{}: ...}}`".format(*dotted.split(".", 1))
    elif ":" in name:
        hint = "put a space after the colon"
    elif not parent and name in MEASURES:
        hint = "it is a result, which simlab works out. To aim for a value of it, use `calibrate`"
    elif not parent and name in catalogue().children(PRIOR.parent):
        hint = f"indent it under the key that it belongs to, as in `{PRIOR.parent}: {{{name}: ...}}`"
    else:
        hint = suggestion(name, [*known, *(() if parent else FILE_KEYS)])
    node.fail(f"unknown key {name!r}{f' in `{parent}`' if parent else ''}: {hint}", whole_name)


def _check_limits(node: Node, extent: Extent) -> None:
    if extent.cells > MAX_CELLS:
        node.fail(
            f"the grid has at least {extent.cells:.3g} cells, past the limit of {MAX_CELLS:,}: sweep "
            "fewer values"
        )
    if extent.batches > MAX_BATCHES:
        node.fail(
            f"the grid has over {MAX_BATCHES:,} combinations of words and `best_of`: sweep fewer of them"
        )


def _nested(parent: str, name: str) -> str:
    return f"{parent}.{name}" if parent else name


# Building


def _expand(node: Node, name: str) -> Grid:
    if catalogue().is_plain_list(name):
        return _plain_list(node, name)
    if catalogue().is_array(name):
        return _single(name, array_text(node.plain(as_typed=True)), node.origin)
    if name and (sweep := read_range(node, name)):
        is_theta = any(key.kind == "theta" for key in catalogue().keys_named(name))
        return _single(
            name, sweep.values(), node.origin, is_theta and is_in_percent(node, name), is_range=True
        )
    if isinstance(node.value, list):
        return _chain([_expand(item, name) for item in node.value])
    if isinstance(node.value, dict):
        grid = Grid([Settings({}, {name: node.origin}, rows=np.arange(1))], 1)
        for own, child in node.value.items():
            part = _expand(child, _nested(name, own))
            _check_limits(child, Extent(0, len(grid.batches) * len(part.batches)))
            grid = _cross(grid, part)
        return grid
    value = _scalar(node, name)
    is_word = isinstance(value, str) and "," not in value and normal_word(value) != PRIOR.parent
    if is_word and f"{name}.family" in catalogue().by_name:  # `prior: cauchy` is short for its family
        name = f"{name}.family"
    return _single(name, value, node.origin, node.is_percentage)


def _plain_list(node: Node, name: str) -> Grid:
    if sweep := read_range(node, name):
        _check_limits(node, Extent(sweep.size, 1))
        return _single(name, tuple(sweep.values().tolist()), node.origin, is_range=True)
    items = node.value if isinstance(node.value, list) else [node]
    return _single(name, tuple(_scalar(item, name) for item in items), node.origin)


def _scalar(node: Node, name: str) -> float | str:
    if not isinstance(node.value, float | str):
        node.fail(f"`{name}` takes a plain list of values, such as [a, b]", name)
    return node.value


def _single(
    name: str, value: Value, origin: str, is_percentage: bool = False, is_range: bool = False
) -> Grid:
    """The grid of one key."""
    if isinstance(value, np.ndarray) and catalogue().splits_batches(name):
        return _chain([_single(name, number, origin, is_percentage, is_range) for number in value.tolist()])
    size = value.size if isinstance(value, np.ndarray) else 1
    percentages, ranges = frozenset([name] * is_percentage), frozenset([name] * is_range)
    return Grid(
        [Settings({name: value}, {name: origin}, size, percentages, ranges, rows=np.arange(size))], size
    )


def _rows(batch: Settings) -> Integers:
    assert batch.rows is not None
    return batch.rows


def _cross(slow: Grid, fast: Grid) -> Grid:
    """Every cell of one grid with every cell of another."""
    batches = []
    for first in slow.batches:
        for second in fast.batches:
            of_first, of_second = np.divmod(np.arange(first.size * second.size), second.size)
            left, right = first.take(of_first), second.take(of_second)
            crossed = Settings(
                values={**left.values, **right.values},
                origins={**left.origins, **right.origins},
                size=left.size,
                percentages=left.percentages | right.percentages,
                ranges=left.ranges | right.ranges,
                rows=_rows(left) * fast.size + _rows(right),
            )
            batches.append(crossed)
    return Grid(batches, slow.size * fast.size)


def _chain(grids: Sequence[Grid]) -> Grid:
    """The cells of some grids, one after another."""
    batches = [batch for of_grid in _in_turn(grids) for batch in of_grid]
    return Grid(_merge(batches), sum(grid.size for grid in grids))


def _in_turn(grids: Sequence[Grid]) -> Iterator[list[Settings]]:
    """The batches of each grid, with their rows moved past those of the grids before it."""
    start = 0
    for grid in grids:
        yield [replace(batch, rows=_rows(batch) + start) for batch in grid.batches]
        start += grid.size


def _merge(batches: Sequence[Settings]) -> list[Settings]:
    """The same cells in as few batches as their words allow."""
    alike: dict[Hashable, list[Settings]] = defaultdict(list)
    known = catalogue()
    for batch in batches:
        words = frozenset(
            (name, value if isinstance(value, str | tuple) or known.splits_batches(name) else None)
            for name, value in batch.values.items()
        )
        alike[words, batch.percentages, batch.ranges].append(batch)
    return list(map(_join, alike.values()))


def _join(batches: list[Settings]) -> Settings:
    """Batches with the same keys and words, as one."""
    rows = np.concatenate(list(map(_rows, batches)))

    def joined(parts: list[Any], dtype: type) -> Any:
        if all(not isinstance(part, np.ndarray) and part == parts[0] for part in parts):
            return parts[0]
        if rows.size == len(parts) and not any(map(np.ndim, parts)):  # a long list of single numbers
            return np.array(parts, dtype)
        return np.concatenate(
            [
                np.broadcast_to(np.array(part, dtype), batch.size)
                for batch, part in zip(batches, parts, strict=True)
            ]
        )

    first = batches[0]
    values = {name: joined([batch.values[name] for batch in batches], float) for name in first.values}
    origins = {name: joined([batch.origins[name] for batch in batches], object) for name in first.origins}
    return replace(first, values=values, origins=origins, size=rows.size, rows=rows)
