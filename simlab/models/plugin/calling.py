"""Drawing a plugin's studies once, and putting them through one or several analyses at each look."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simlab.distributions.base import Distribution
from simlab.models.plugin.batches import FEW_TRIALS, studies_at_once, trials
from simlab.models.plugin.functions import OUTPUTS, Plugin, Values
from simlab.models.plugin.generators import starting_states
from simlab.models.plugin.loops import Drawn, Look, Loop, PlainLoop, UnsupportedError, VectorisedLoop
from simlab.models.plugin.outputs import as_column, by_name
from simlab.numerics.arrays import Floats, Integers, Mask

if TYPE_CHECKING:
    from simlab.sampling.stream import Stream

TRIAL_STUDIES = 200  # tried in search of one that does not fail

# From an analysis, a look, the outputs [output, study] there, and those studies' positions in the stream,
# to which of the studies go on to the next look.
Continues = Callable[[int, int, Floats, Integers], Mask]


class Simulated(NamedTuple):
    outputs: Floats  # [analysis, look, output, study]; NaN where a function raised, and after a stop
    thetas: Floats  # [study]


def simulate(
    plugin: Plugin,
    stream: Stream,
    theta: Distribution,
    cells: Sequence[Values],
    names: Sequence[str] = OUTPUTS,
    looks: Sequence[int] | None = None,
    continues: Continues | None = None,
) -> Simulated:
    """Draw a study for each replicate of a stream, and analyse it as each cell asks.

    Parameters
    ----------
    plugin
        The two functions.
    stream
        The replicates. If it is replaying, an exception in the functions is raised.
    theta
        The distribution of the effect.
    cells
        One for each analysis. They agree in all that the sampler names, and in `n`.
    names
        The outputs, in the order of their rows. They include all of `output_names`.
    looks
        The sizes at which to analyse, of which none exceeds `n`. By default the data are analysed once.
    continues
        Asked after each look but the last. By default every study has every look.
    """
    at_once = studies_at_once(plugin, cells[0])
    batch = at_once if plugin.vectorised else 1
    batches, wanted, thetas = _whole_batches(stream, theta, batch)
    states = starting_states(stream.fork("generator"), batches)
    positions = np.full(thetas.size, -1)
    positions[wanted] = np.arange(stream.size)
    schedule, has_looks = _schedule(cells, looks), looks is not None
    every_look = [look for its_looks in schedule for look in its_looks]
    shape = (len(cells), len(schedule[0]), len(names))

    # A vectorised analysis gains nothing from a stop, so its stops are found afterwards, for all at once.
    stops_afterwards = plugin.vectorised and not stream.replaying

    def run(loop: Loop[Drawn]) -> Simulated:
        outputs = np.full((*shape, thetas.size), np.nan)
        for start in range(0, thetas.size, at_once):
            group = slice(start, start + at_once)
            its_states = states[start // batch : group.stop // batch]
            if continues is None or len(schedule[0]) == 1 or stops_afterwards:
                found = loop.sweep(cells[0], its_states, thetas[group], has_looks, every_look)
                outputs[..., group] = found.reshape(*shape, -1)
            else:
                drawn = loop.draw(cells[0], its_states, thetas[group], has_looks)
                _follow(loop, drawn, schedule, continues, positions[group], outputs[..., group])
        if not np.array_equal(positions, np.arange(thetas.size)):
            outputs = outputs.take(wanted, axis=-1)
        if continues and stops_afterwards:
            _erase_after_stops(outputs, continues)
        return Simulated(outputs, thetas[wanted])

    if plugin.vectorised:
        return run(VectorisedLoop(plugin, names, stream.replaying))
    if plugin.is_compiled and not stream.replaying:  # compiled code cannot pass an exception on
        from simlab.models.plugin.compiled import CompiledLoop

        with suppress(UnsupportedError):
            return run(CompiledLoop(plugin, names, replaying=False))
    return run(PlainLoop(plugin, names, stream.replaying))


def _follow(
    loop: Loop[Drawn],
    drawn: Drawn,
    schedule: list[list[Look]],
    continues: Continues,
    positions: Integers,
    outputs: Floats,
) -> None:
    """Fill in a group's outputs up to each study's stop. One at position -1 is not wanted."""
    for analysis, looks in enumerate(schedule):
        studies = np.flatnonzero(positions >= 0)
        for index, look in enumerate(looks):
            found = loop.analyse(drawn, studies, look)
            for row, values in zip(outputs[analysis, index], found, strict=True):
                row[studies] = values
            if index + 1 < len(looks):
                studies = studies[continues(analysis, index, found, positions[studies])]
            if not studies.size:
                break


def _erase_after_stops(outputs: Floats, continues: Continues) -> None:
    """Leave the outputs [analysis, look, output, study] as `_follow` would have."""
    for analysis, its_outputs in enumerate(outputs):
        is_running = np.ones(outputs.shape[-1], bool)
        for look in range(len(its_outputs) - 1):
            if (studies := np.flatnonzero(is_running)).size:
                is_running[studies] = continues(analysis, look, its_outputs[look].take(studies, 1), studies)
            np.copyto(its_outputs[look + 1], np.nan, where=~is_running)


def _schedule(cells: Sequence[Values], looks: Sequence[int] | None) -> list[list[Look]]:
    """Each analysis' looks."""
    n = int(cells[0]["n"])
    sizes = [n] if looks is None else [int(size) for size in looks]
    schedule = [
        [Look({**cell, "n": size}, None if size == n else size, is_last=False) for size in sizes]
        for cell in cells
    ]
    schedule[-1][-1] = schedule[-1][-1]._replace(is_last=True)
    return schedule


class WholeBatches(NamedTuple):
    numbers: Integers
    wanted: Integers  # where the stream's replicates lie among the batches' studies
    thetas: Floats  # of all those studies


def _whole_batches(stream: Stream, theta: Distribution, length: int) -> WholeBatches:
    """Every batch that holds one of a stream's replicates."""
    if length == 1:
        numbers, wanted, everyone = stream.ids, np.arange(stream.size), stream.ids
    else:
        numbers, places = np.unique(stream.ids // length, return_inverse=True)
        wanted = places * length + stream.ids % length
        everyone = (numbers[:, None] * length + np.arange(length)).ravel()
    if not np.ndim(theta.loc):
        return WholeBatches(numbers, wanted, np.asarray(theta.draw(stream.of(everyone)), float))
    thetas = np.zeros(everyone.size)  # a second study repeats the first one's theta
    thetas[wanted] = theta.loc
    return WholeBatches(numbers, wanted, thetas)


def analyse_once(plugin: Plugin, cell: Values, data: object) -> dict[str, ArrayLike]:
    """What the analysis returns for these data, by name."""
    analyse = plugin.analyse_arguments.fix(plugin.code.open().analyse, cell, "data")
    return by_name(plugin.name, analyse(data))


def _trial_results(plugin: Plugin, cell: Values, count: int) -> Iterator[dict[str, ArrayLike]]:
    """The results of some trial studies or batches at the cell's `theta`, or 0. Failures are passed over."""
    analyse = plugin.analyse_arguments.fix(plugin.code.open().analyse, cell, "data")
    studies = studies_at_once(plugin, cell) if plugin.vectorised else 1
    for data, _ in trials(plugin, cell, studies, count):
        try:
            result = analyse(data)
        except Exception:  # the run counts failures
            continue
        yield by_name(plugin.name, result)


def output_names(plugin: Plugin, cell: Values) -> tuple[str, ...] | None:
    """The names that the analysis returns for a trial study; None if every trial fails."""
    results = _trial_results(plugin, cell, FEW_TRIALS if plugin.vectorised else TRIAL_STUDIES)
    return next(map(tuple, results), None)


def is_repeatable(plugin: Plugin, cell: Values) -> bool:
    """Whether the same states of the generator give the same outputs."""

    def outputs() -> list[bytes]:
        studies = studies_at_once(plugin, cell) if plugin.vectorised else None
        results = _trial_results(plugin, cell, 1 if plugin.vectorised else FEW_TRIALS)
        return [as_column(plugin.name, result, tuple(result), studies).tobytes() for result in results]

    return outputs() == outputs()
