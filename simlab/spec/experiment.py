"""An experiment: a document, checked whole and expanded into batches of cells."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from simlab.keys.settings import Value
from simlab.measures import find_measure
from simlab.measures.base import measure_name
from simlab.numerics.arrays import Names
from simlab.protocols.decision import DECISION
from simlab.spec.catalogue import catalogue
from simlab.spec.cells import CellBatch, unused_key_error, unused_keys
from simlab.spec.design import (
    DRAWN_EFFECT,
    EFFECT,
    EFFECT_LIFT,
    KEEP,
    MAX_KEPT,
    NAME,
    WANTED_MEASURES,
)
from simlab.spec.document import Node, Plain, normal_key, override, read_document
from simlab.spec.goal import Goal, read_goal
from simlab.spec.grid import GoalGroup, expand
from simlab.spec.trial import read_trial_cells, with_units_of_ends

Source = str | Path | Mapping[str, object]
WAVE_CELLS, WAVE_LOOKS = 2048, 50_000  # what is held in memory at a time


@dataclass(frozen=True)
class Experiment:
    """`document` is what was typed, with any overrides. Cells hold a trial value of a key to be solved."""

    title: str
    document: dict[str, Plain]
    batches: list[CellBatch]

    @property
    def goals(self) -> list[Goal]:
        """The distinct goals of its cases."""
        return list(dict.fromkeys(batch.goal for batch in self.batches if batch.goal))

    @property
    def solved_keys(self) -> list[str]:
        """The keys that some case solves for."""
        return list(dict.fromkeys(name for goal in self.goals for name in goal.keys))

    @property
    def goal_in_words(self) -> str | None:
        """Its goal. If the cases differ in that, each goal follows the names of the cases that have it."""
        names: dict[Goal | None, dict[str, None]] = {}
        for batch in self.batches:
            names.setdefault(batch.goal, {})[str(batch.settings.values.get(NAME.name))] = None
        if len(names) == 1:
            return self.goals[0].in_words if self.goals else None
        return "; ".join(f"for {', '.join(names[goal])}, {goal.in_words}" for goal in self.goals)

    @property
    def size(self) -> int:
        return sum(map(len, self.batches))

    def waves(self) -> Iterator[list[CellBatch]]:
        """The cells in order, a bounded number at a time."""
        load = np.empty(self.size)
        for batch in self.batches:
            load[batch.rows] = np.maximum(batch.design.look_counts() / WAVE_LOOKS, 1 / WAVE_CELLS)
        wave_of = (np.cumsum(load) - load).astype(int)
        firsts = np.r_[0, np.flatnonzero(np.diff(wave_of)) + 1, self.size]
        for ends in pairwise(firsts):
            parts = [(batch, np.arange(*np.searchsorted(batch.rows, ends))) for batch in self.batches]
            yield [
                batch if index.size == len(batch) else batch.take(index)
                for batch, index in parts
                if index.size
            ]

    def swept(self) -> list[str]:
        """The keys that were given different values, in the order of the file, after any `name`."""
        typed = dict.fromkeys(name for batch in self.batches for name in batch.settings.values)
        varying = [
            name for name in typed if name not in (WANTED_MEASURES.name, NAME.name) and self._varies(name)
        ]
        if NAME.name in typed:
            varying.insert(0, NAME.name)
        family = DRAWN_EFFECT.family.name  # `effect: prior` sets it too
        families = {
            batch.parameters[family].value if family in batch.parameters else None for batch in self.batches
        }
        if len(families) > 1 and family not in varying:
            varying.insert(varying.index(EFFECT.name) + 1 if EFFECT.name in varying else 0, family)
        if all(EFFECT_LIFT.name in batch.parameters for batch in self.batches):  # shown as it was typed
            return [EFFECT_LIFT.name if name == EFFECT.name else name for name in varying]
        return varying

    def _varies(self, name: str) -> bool:
        seen: set[tuple[Value | None, bool]] = set()
        for batch in self.batches:
            if name in batch.solved_keys:
                continue
            value, is_percentage = batch.settings.values.get(name), name in batch.settings.percentages
            ends = (value.min(), value.max()) if isinstance(value, np.ndarray) else (value,)
            seen.update((end, is_percentage and name == EFFECT.name) for end in ends)
        return len(seen) > 1


def read_experiment(source: Source, overrides: Mapping[str, Node] | None = None) -> Experiment:
    """Read and check an experiment, from a file or a mapping, with some of its keys replaced."""
    root = read_document(source)
    for name, value in (overrides or {}).items():
        root = override(root, catalogue().dotted(normal_key(name.strip())), value)
    assert isinstance(root.value, dict)
    title = _read_title(root, source)
    document = {name: node.plain(as_typed=True) for name, node in root.value.items()}
    if "title" in document:
        document["title"] = title

    file = None if isinstance(source, Mapping) else Path(source)
    loaded: dict[Hashable, object] = {}
    batches = []
    for block, grid in expand(root):
        located = [replace(settings, file=file, loaded=loaded) for settings in grid]
        batches += _read_cells(GoalGroup(block, located))
    _refuse_unused_keys(batches)
    _refuse_absent_measures(batches)
    _refuse_cases_without_decision(batches)
    _refuse_too_many_rows(batches)
    return Experiment(title, document, _distinct(batches))


def _read_cells(group: GoalGroup) -> list[CellBatch]:
    block, grid = group
    if block is None:
        return [CellBatch.read(settings) for settings in grid]
    goal, grid = with_units_of_ends(read_goal(block), block, grid)
    return [read_trial_cells(settings, goal, block) for settings in grid]


def _read_title(root: Node, source: Source) -> str:
    assert isinstance(root.value, dict)
    title = root.value.get("title", Node("", "", "" if isinstance(source, Mapping) else Path(source).stem))
    if isinstance(title.value, dict | list):
        title.fail("`title` is one line of text: put it in quotes", "title")
    return title.text.encode(errors="replace").decode()


def _refuse_unused_keys(batches: list[CellBatch]) -> None:
    """A key is fine if it has an effect on any cell."""
    used = {name for batch in batches for name in batch.parameters.keys() - batch.ignored.keys()}
    for batch in batches:
        for name in unused_keys(batch.settings, batch.parameters, batch.ignored):
            if name not in used:
                raise unused_key_error(name, batch.settings, batch.parameters, batch.ignored)


def _refuse_absent_measures(batches: list[CellBatch]) -> None:
    present = {measure_name(measure.name) for batch in batches for measure in batch.design.measures}
    for batch in batches:
        wanted = batch.settings.values.get(WANTED_MEASURES.name, ())
        assert isinstance(wanted, tuple)
        for name in map(measure_name, wanted):
            if name not in present and (measure := find_measure(name)):
                message = f"no cell has the measure `{name}`: it needs {batch.design.needed_for(measure)}"
                batch.settings.fail(WANTED_MEASURES.name, message)


def _refuse_cases_without_decision(batches: list[CellBatch]) -> None:
    lacking = [batch for batch in batches if DECISION.name not in batch.parameters]
    if 0 < len(lacking) < len(batches):
        message = "`decision` is missing from a case of this comparison: give it in each, or above `cases`"
        lacking[0].settings.fail(DECISION.name, message)


def _refuse_too_many_rows(batches: list[CellBatch]) -> None:
    if sum(np.broadcast_to(batch.design.keep, len(batch)).sum() for batch in batches) > MAX_KEPT:
        keeping = next(batch.settings for batch in batches if batch.settings.has(KEEP.name))
        keeping.fail(KEEP.name, f"the cells would keep over {MAX_KEPT:,.0f} rows in all: lower `keep`")


def _ids(cells: CellBatch, with_effort: bool) -> Names:
    return cells.digest(cells.goal.in_words if cells.goal else "", with_effort)


def _distinct(batches: list[CellBatch]) -> list[CellBatch]:
    """Name the cells, drop those that repeat an earlier one, and number the rest as rows of the summary."""
    places = np.concatenate([batch.rows for batch in batches])
    ids = np.concatenate([_ids(batch, with_effort=False) for batch in batches])
    _, alike, repeats = np.unique(ids, return_inverse=True, return_counts=True)
    is_kept = np.ones(places.size, bool)
    if repeats.max() > 1:
        with_effort = np.concatenate([_ids(batch, with_effort=True) for batch in batches])
        in_order = np.argsort(places)
        is_kept[:] = False
        is_kept[in_order[np.unique(with_effort[in_order], return_index=True)[1]]] = True
        ids = np.where(np.bincount(alike, is_kept)[alike] > 1, with_effort, ids)  # by `replicates` or `name`
    rows = np.searchsorted(np.sort(places[is_kept]), places)

    distinct = []
    for batch, (start, stop) in zip(batches, pairwise(np.cumsum([0, *map(len, batches)])), strict=True):
        named = replace(batch, settings=replace(batch.settings, rows=rows[start:stop]), ids=ids[start:stop])
        kept = np.flatnonzero(is_kept[start:stop])
        kept = kept[np.argsort(named.rows[kept])]
        if kept.size:
            distinct.append(named if np.array_equal(kept, np.arange(len(batch))) else named.take(kept))
    return distinct
