"""The key that calibration solves for, and a first value of it that lets the cells be checked."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from simlab.errors import InputError, suggestion
from simlab.keys.declaration import Domain, Key
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings
from simlab.measures import FURTHER_MEASURES, find_measure
from simlab.numerics.arrays import Flags, Mask, Real
from simlab.protocols.design import Design
from simlab.protocols.rejection import RejectionSampling
from simlab.spec.catalogue import catalogue
from simlab.spec.cells import CellBatch, why_unused
from simlab.spec.design import EFFECT, NULL_EFFECT, WANTED_MEASURES, choose_model, read_design
from simlab.spec.document import Node
from simlab.spec.goal import Goal
from simlab.spec.lifts import takes_lifts
from simlab.spec.ranges import are_percentages

# Values at which to read the cells first. There are several, as other keys may rule some out.
SIZES_TO_TRY = (1e3, 1e5, 1e7, 1e9, 10.0, 1e11, 1e-3)
VALUES_TO_TRY = (0.01, 3.0, 1e-6, 100.0, -1.0, 0.1, 0.5)


def solvable_keys() -> dict[str, Key]:
    """The numbers that name a cell, but for observed data and those that choose between different code."""
    return {
        key.name: key
        for key, section, _ in catalogue().declarations
        if isinstance(key.domain, Domain)
        and key.solvable
        and key.role != "effort"
        and not key.splits_batches
        and section != "data"
    }


def with_units_of_ends(goal: Goal, block: Node, batches: list[Settings]) -> tuple[Goal, list[Settings]]:
    """The goal and the settings, with percentages in `between` read as those of the solved key would be.

    The ends are turned into theta. But lifts of resampled values stay lifts, and so does the solved key.

    Parameters
    ----------
    goal, block
        The goal, and the `calibrate` block that it was read from.
    batches
        The experiment's settings, whose models say what a percentage means.
    """
    key = solvable_keys().get(goal.solve)
    if goal.between is None or key is None or key.kind != "theta":
        return goal, batches
    assert isinstance(block.value, dict)
    ends = block.value["between"]
    assert isinstance(ends.value, list)
    if not are_percentages(ends.value, "between"):
        return goal, batches
    if any(takes_lifts(Reader(settings)) for settings in batches):
        if key not in (EFFECT, NULL_EFFECT) or not all(takes_lifts(Reader(own)) for own in batches):
            message = "a percentage is a lift only for an effect on resampled values: write plain numbers"
            ends.fail(message, "calibrate.between")
        return goal, [replace(own, percentages=own.percentages | {key.name}) for own in batches]
    readings = set()
    for settings in batches:
        reader = Reader(settings)
        choose_model(reader)
        readings.add(tuple(float(reader.percentage_as_theta(key, end)) for end in goal.between))
    if len(readings) > 1:
        ends.fail(
            "these models read a percentage in different ways: write `between` as plain numbers",
            "calibrate.between",
        )
    low, high = readings.pop()
    return replace(goal, between=(low, high)), batches


def read_trial_cells(settings: Settings, goal: Goal, block: Node) -> CellBatch:
    """The cells at a valid value of the solved key, and with the measures that the goal needs.

    Parameters
    ----------
    settings
        Those of one batch, without the solved key.
    goal, block
        The goal, and the `calibrate` block that errors point to.
    """
    options = solvable_keys()
    for name in goal.keys:
        if name not in options:
            block.fail(f"`solve` cannot be {name!r}: {suggestion(name, options)}", "calibrate.solve")
        if settings.has(name):
            message = (
                f"`{name}` is what `calibrate` solves for: remove it from the file, or write "
                "`calibrate: none` in a case that sets it"
            )
            settings.fail(name, message)
    if settings.has(RejectionSampling.name):
        message = (
            "`calibrate` does not combine with `observed`: "
            "`simlab evidence` gives the values at which a verdict flips"
        )
        block.fail(message, "calibrate")
    origins = {
        WANTED_MEASURES.name: block.origin,
        **settings.origins,
        **dict.fromkeys(goal.keys, block.origin),
    }
    settings = replace(settings, origins=origins, solving=goal.keys)
    if further := [measure for measure in goal.measures if measure in FURTHER_MEASURES]:
        wanted = settings.values.get(WANTED_MEASURES.name, ())
        assert isinstance(wanted, tuple)
        settings = settings.with_value(WANTED_MEASURES.name, tuple(dict.fromkeys((*wanted, *further))))

    candidates = {
        part.solve: _candidates(part, options[part.solve]) for part in (goal, goal.threshold) if part
    }
    cells = CellBatch.read(_at_first_valid(settings, candidates))
    _check_goal(cells, goal, block)
    return replace(cells, goal=goal.spelt({name: _own_name(cells, name, block) for name in goal.measures}))


def _check_goal(cells: CellBatch, goal: Goal, block: Node) -> None:
    """Refuse a goal whose key these cells do not use."""
    for name in goal.keys:
        if name not in cells.parameters or name in cells.ignored:
            reason = why_unused(name, cells.parameters, cells.ignored)
            block.fail(
                f"`{name}` cannot be solved for, because it is never used: {reason}", "calibrate.solve"
            )
    name = goal.solve
    if (
        cells.key(name).is_whole
        and goal.between
        and math.ceil(goal.between[0]) >= math.floor(goal.between[1])
    ):
        block.fail(
            f"`{name}` is solved in whole numbers, and `between` must hold at least two of them",
            "calibrate.between",
        )


def _own_name(cells: CellBatch, name: str, block: Node) -> str:
    """A measure's name as the cells spell it. One that they do not have is refused."""
    measure, wanted = cells.design.measure(name), find_measure(name)
    assert wanted
    if measure is None:
        needed = cells.design.needed_for(wanted)
        block.fail(f"these cells have no measure `{name}`: it needs {needed}", "calibrate")
    return measure.name


def _candidates(goal: Goal, key: Key) -> tuple[float, ...]:
    """The values of the solved key to start from, in order."""
    if not goal.between:
        return SIZES_TO_TRY if key.kind == "size" else VALUES_TO_TRY
    low, high = goal.between
    # Whether the key must be whole is known only once a design has been read.
    return high, math.floor(high), low, math.ceil(low), (low + high) / 2, (low + high) // 2


def _at_first_valid(settings: Settings, candidates: Mapping[str, Sequence[float]]) -> Settings:
    """Each cell at the first combination of the keys' candidates at which it passes every check.

    A design must be read before the key's domain is known, as models declare `n` differently. Each cell
    gets its own value, so that it is searched in the same way in any grid.
    """
    names, trials = list(candidates), list(product(*candidates.values()))
    chosen = np.full(settings.size, -1)
    for number, trial in enumerate(trials):
        chosen[(chosen < 0) & valid_cells(_with_values(settings, names, map(float, trial)))] = number
        if np.all(chosen >= 0):
            return _with_values(settings, names, np.array(trials, float)[chosen].T)
    raise _why_refused(settings.take(np.flatnonzero(chosen < 0)[:1]), names, trials)


def _with_values(settings: Settings, names: Sequence[str], values: Iterable[Real]) -> Settings:
    return replace(settings, values={**settings.values, **dict(zip(names, values, strict=True))})


def _why_refused(cell: Settings, names: Sequence[str], trials: Sequence[Sequence[float]]) -> InputError:
    """The error of a cell that no trial suits. One about a key that the user typed is preferred."""
    errors = []
    for trial in trials:
        try:
            read_design(Reader(_with_values(cell, names, map(float, trial))))
        except InputError as error:
            errors.append(error)
    of_typed_keys = (
        error for error in errors if not any(f"`{name}` must" in error.message for name in names)
    )
    return next(of_typed_keys, errors[0])


def valid_cells(settings: Settings, also: Callable[[Design], Flags] | None = None) -> Mask:
    """Which cells pass every check on their numbers, those that tie one key to another included.

    `also` is a further check, of their design.
    """
    reader = Reader(settings, lenient=True)
    design = read_design(reader)
    assert reader.valid is not None
    return reader.valid & also(design) if also else reader.valid
