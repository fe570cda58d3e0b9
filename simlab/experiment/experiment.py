"""An experiment: a document, checked whole and expanded into groups of cells."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from simlab.decisions.analyst import RULE_KEYS
from simlab.experiment import keys, units
from simlab.experiment.cells import MOST_KEPT, read_design
from simlab.experiment.document import Node, normal_key, override, read_document
from simlab.experiment.goal import Goal, read_goal
from simlab.experiment.grid import are_percentages, expand
from simlab.experiment.identity import STREAM_VERSION, digests
from simlab.experiment.trial import try_solved_key
from simlab.models.plugin import PluginModel
from simlab.numerics.batch import Index, pick
from simlab.protocols.design import Design
from simlab.settings import Settings
from simlab.source import source_digest

Source = str | Path | Mapping[str, Any]
WAVE_CELLS, WAVE_LOOKS = 2048, 50_000  # what is held in memory at a time


@dataclass
class Cells:
    """Cells that differ only in numbers."""

    settings: Settings
    design: Design
    order: Any  # rising places in the experiment
    ids: Any = None

    @classmethod
    def read(cls, settings: Settings, order: Any, ids: Any = None) -> Cells:
        return cls(settings, read_design(settings), order, ids)

    def __len__(self) -> int:
        return len(self.order)

    def take(self, index: Index) -> Cells:
        part = self.settings.take(index)
        part.used = {key: pick(value, index) for key, value in self.settings.used.items()}
        part.domains = self.settings.domains
        return Cells(
            part, self.design.take(index), self.order[index], None if self.ids is None else self.ids[index]
        )

    def digest(self, *context: Any, with_effort: bool = False) -> Any:
        """Without the effort, this names a cell whatever its number of replicates."""
        used = sorted(
            item for item in self.settings.used.items() if with_effort or item[0] not in keys.EFFORT
        )
        return digests((*context, *(part for item in used for part in item)), len(self))

    def code_version(self) -> str:
        """What else decides the counts: the samplers, the rules and any plugin."""
        model = self.design.world.model
        plugin = model.plugin.fingerprint() if isinstance(model, PluginModel) else ""
        return f"{STREAM_VERSION} {source_digest()} {plugin}"

    def work_keys(self, *purpose: Any) -> Any:
        """The names under which tallies are saved."""
        return self.digest(self.code_version(), self.design.optional_measures, *purpose)

    def streams(self) -> Any:
        return digests(self.design.world.contents(), len(self))


@dataclass
class Experiment:
    title: str
    document: dict[str, Any]
    groups: list[Cells]
    goal: Goal | None

    @property
    def size(self) -> int:
        return sum(map(len, self.groups))

    def waves(self) -> Iterator[list[Cells]]:
        """The cells in order, a bounded number at a time."""
        load = np.empty(self.size)
        for group in self.groups:
            load[group.order] = np.maximum(group.design.look_counts() / WAVE_LOOKS, 1 / WAVE_CELLS)
        wave_of = (np.cumsum(load) - load).astype(int)
        firsts = np.r_[0, np.flatnonzero(np.diff(wave_of)) + 1, self.size]
        for ends in pairwise(firsts):
            parts = [(group, np.arange(*np.searchsorted(group.order, ends))) for group in self.groups]
            yield [
                group if index.size == len(group) else group.take(index)
                for group, index in parts
                if index.size
            ]

    def swept(self) -> list[str]:
        """The keys that were given different values, in the order of the file."""
        varying = []
        for key in dict.fromkeys(key for group in self.groups for key in group.settings.values):
            values = [group.settings.values.get(key) for group in self.groups]
            ends = {
                end for v in values for end in ((v.min(), v.max()) if isinstance(v, np.ndarray) else (v,))
            }
            if len(ends) > 1 and key != (self.goal and self.goal.solve):
                varying.append(key)
        if units.EFFECT_LIFT in varying:  # one dimension, shown as it was typed if every cell has it so
            all_lifts = all(units.EFFECT_LIFT in group.settings.values for group in self.groups)
            varying.remove(units.EFFECT_LIFT)
            varying = [units.EFFECT_LIFT if key == "effect" and all_lifts else key for key in varying]
        drawn = {group.settings.used.get("effect.family") for group in self.groups}
        if len(drawn) > 1 and "effect.family" not in varying:
            varying.insert(varying.index("effect") + 1 if "effect" in varying else 0, "effect.family")
        return varying


def read_experiment(source: Source, overrides: Mapping[str, Node] | None = None) -> Experiment:
    root = read_document(source)
    for key, value in (overrides or {}).items():
        root = override(root, keys.dotted(normal_key(key.strip())), value)
    assert isinstance(root.value, dict)
    title = root.value.get("title", Node("", "", "" if isinstance(source, Mapping) else Path(source).stem))
    if isinstance(title.value, dict | list):
        title.fail("`title` is one line of text: put it in quotes")
    goal = read_goal(root.value["calibrate"]) if "calibrate" in root.value else None

    all_settings, grid = [], expand(root)
    for group in grid.groups:
        settings = Settings(group.values, group.origins, group.order.size)
        units.round_ranges(settings, group.ranges)
        units.convert_percentages(settings, group.percentages)
        all_settings.append(settings)
    if goal:
        block = root.value["calibrate"]
        goal.between = _between_in_theta(goal, block, all_settings)
        all_settings = [try_solved_key(settings, goal, block) for settings in all_settings]
    groups = [
        Cells.read(settings, group.order) for settings, group in zip(all_settings, grid.groups, strict=True)
    ]
    _refuse_unused(groups)
    _refuse_absent_measures(groups)
    if sum(np.broadcast_to(group.design.keep, len(group)).sum() for group in groups) > MOST_KEPT:
        keeping = next(group.settings for group in groups if group.settings.has("keep"))
        keeping.fail("keep", f"the cells would keep over {MOST_KEPT:,.0f} rows in all: lower `keep`")
    text = title.text.encode(errors="replace").decode()
    return Experiment(
        text,
        root.plain(as_typed=True) | ({"title": text} if "title" in root.value else {}),
        _distinct(groups, goal),
        goal,
    )


def _between_in_theta(goal: Goal, block: Node, all_settings: list[Settings]) -> tuple[float, float] | None:
    """The ends of the search, with percentages read as those of the solved key would be."""
    assert isinstance(block.value, dict)
    if goal.between is None or goal.solve not in units.THETA_KEYS:
        return goal.between
    ends = block.value["between"]
    if not isinstance(ends.value, list) or not are_percentages(ends.value, "between"):
        return goal.between
    readings = {
        tuple(units.percentage_as_theta(settings, goal.solve, np.array(goal.between)).tolist())
        for settings in all_settings
    }
    if len(readings) > 1:
        ends.fail("these models read a percentage in different ways: write `between` as plain numbers")
    low, high = readings.pop()
    return low, high


def _refuse_unused(groups: list[Cells]) -> None:
    used = {key for group in groups for key in group.settings.used.keys() - group.settings.ignored.keys()}
    for group in groups:
        for key in group.settings.values:
            if key not in used:
                refuse_unused(group.settings, key)


def _refuse_absent_measures(groups: list[Cells]) -> None:
    present = {name for group in groups for name in group.design.measures}
    for group in groups:
        for name in group.settings.values.get("measures", ()):
            if name not in present:
                needs = group.design.measure_needs(name)
                group.settings.fail("measures", f"no cell has the measure `{name}`: it needs {needs}")


def refuse_unused(settings: Settings, key: str) -> None:
    parent, _, child = key.partition(".")
    reason = f"model `{settings.used['model']}` does not read it beside the other keys"
    if key in settings.ignored:
        reason = f"it needs {settings.ignored[key]}"
    elif settings.has("observed") and parent in RULE_KEYS:
        reason = "with `observed` no rule is applied; `simlab evidence` gives the verdicts"
    elif (
        parent == "prior" and settings.used.get("bayesian") == "none" and "prior.family" not in settings.used
    ):
        reason = "it needs a `bayesian` rule other than `none`"
    elif parent in keys.NEEDS and parent not in settings.used:
        reason = f"it needs {keys.NEEDS[parent]}"
    elif child and (family := settings.used.get(f"{parent}.family")):
        own = [name.partition(".")[2] for name in settings.used if name.startswith(parent + ".")]
        reason = f"the family `{family}` is reading only {', '.join(own)}"
    elif not child and key in keys.NESTED and key not in ("alpha", "margin"):
        reason = f"it takes a mapping of {', '.join(keys.NESTED[key])}"
    settings.fail(key, f"`{key}` is never used: {reason}. Remove it, or change what it depends on")


def _distinct(groups: list[Cells], goal: Goal | None) -> list[Cells]:
    """Name the cells, and drop those that repeat an earlier one because they ignore a swept key."""
    order = np.concatenate([group.order for group in groups])
    context = [goal.in_words] if goal else []
    ids = np.concatenate([group.digest(*context) for group in groups])
    _, alike, repeats = np.unique(ids, return_inverse=True, return_counts=True)
    kept = np.ones(order.size, bool)
    if repeats.max() > 1:
        full = np.concatenate([group.digest(*context, with_effort=True) for group in groups])
        by_order = np.argsort(order)
        kept[:] = False
        kept[by_order[np.unique(full[by_order], return_index=True)[1]]] = True
        ids = np.where(np.bincount(alike, kept)[alike] > 1, full, ids)  # a sweep of `replicates`
    places = np.searchsorted(np.sort(order[kept]), order)
    distinct, start = [], 0
    for group in groups:
        own = slice(start, start + len(group))
        start, group.order, group.ids = own.stop, places[own], ids[own]
        index = np.flatnonzero(kept[own])
        index = index[np.argsort(group.order[index])]
        if index.size:
            distinct.append(group if np.array_equal(index, np.arange(len(group))) else group.take(index))
    return distinct
