"""How many of a plugin's studies to draw at once, as trial draws show."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from simlab.errors import InputError
from simlab.models.plugin.data import count_values
from simlab.models.plugin.functions import BATCH, Plugin, Values
from simlab.models.plugin.generators import Source, starting_states
from simlab.models.plugin.outputs import as_column, by_name
from simlab.numerics.arrays import Floats

VALUES_AT_ONCE = 2**20  # about as many are held in memory, unless one study has more
VALUES_IN_A_BATCH = 2**18  # fewer, so that a vectorised analysis' arrays stay in the processor's cache
STUDIES_AT_ONCE = 8192
TRIAL_BATCH = 3  # studies, in the batch that shows how large they are
FEW_TRIALS = 8
TRIAL_N = 500  # the largest size at which a full batch is tried
MAX_N_OF_FULL_BATCH = 2**14  # its observations then take 128 MB
LEAST_GROWTH = 1.25  # of what is drawn, when a batch doubles


def studies_at_once(plugin: Plugin, cell: Values) -> int:
    """How many studies to hold in memory: a power of 2, which is the length of a vectorised batch.

    A trial from a fixed state shows how many numbers a study draws or returns. That need not be n: a
    sampler may draw a sufficient statistic, or n rows of many columns.
    """
    key = tuple(cell.items())
    if key not in plugin.batch_lengths:
        plugin.batch_lengths[key] = (_vectorised_length if plugin.vectorised else _plain_length)(plugin, cell)
    return plugin.batch_lengths[key]


def _plain_length(plugin: Plugin, cell: Values) -> int:
    size = _values_in_a_study(plugin, cell, 1) or int(cell["n"])
    return min(_fitting(VALUES_AT_ONCE, size), STUDIES_AT_ONCE)


def _vectorised_length(plugin: Plugin, cell: Values) -> int:
    if "theta" not in plugin.sample_arguments.names:
        return BATCH  # it cannot learn the length of a batch
    is_large = int(cell["n"]) > MAX_N_OF_FULL_BATCH
    if is_large and needs_full_batch(plugin, cell):
        if _values_in_a_study(plugin, _reduced(cell), BATCH) < TRIAL_N:
            return BATCH  # it draws summaries, not observations
        raise full_batch_error(plugin, f"which takes too much memory above n = {MAX_N_OF_FULL_BATCH:,}")
    length = _fitting(VALUES_IN_A_BATCH, _values_in_a_study(plugin, cell, TRIAL_BATCH) or 1)
    return BATCH if length >= BATCH or needs_full_batch(plugin, cell) else length


def _fitting(values: int, size: int) -> int:
    """The largest power of 2 of studies of this size that hold no more than so many values; at least 1."""
    return 1 << (max(values // size, 1).bit_length() - 1)


def _values_in_a_study(plugin: Plugin, cell: Values, studies: int) -> int:
    """0 if every trial fails."""
    for data, numbers_drawn in trials(plugin, cell, studies, FEW_TRIALS):
        return max(count_values(data) // studies, numbers_drawn // studies, 1)
    return 0


def trials(plugin: Plugin, cell: Values, studies: int, count: int) -> Iterator[tuple[object, int]]:
    """Data from fixed states, each with how many random words it took. Failures are passed over."""
    from simlab.sampling.stream import Stream

    source, theta = Source(), np.float64(cell.get("theta", 0.0))
    sample = plugin.sample_arguments.fix(plugin.code.open().sample, {**cell, "rng": source.rng}, "theta")
    for state in starting_states(Stream(b"trial", range(count)), np.arange(count)):
        source.state[:] = state
        try:
            data = sample(np.full(studies, theta) if plugin.vectorised else theta)
        except Exception:  # the run counts failures
            continue
        yield data, source.numbers_drawn


def full_batch_error(plugin: Plugin, consequence: str) -> InputError:
    """The refusal of functions for which `needs_full_batch` holds."""
    return InputError(
        f"model `{plugin.name}` works only on a batch of {BATCH} studies, {consequence}: take a batch's "
        "length from `theta.size` in `sample` and from the data in `analyse`, and analyse each study alone"
    )


def needs_full_batch(plugin: Plugin, cell: Values) -> bool:
    """Whether vectorised functions work on a full batch, but fail or mean something else on a shorter one."""
    cell = _reduced(cell)
    if _follows_the_length(plugin, cell):
        return False
    full_batches = trials(plugin, cell, BATCH, FEW_TRIALS)
    return any(_outputs(plugin, cell, data, BATCH) is not None for data, _ in full_batches)


def _reduced(cell: Values) -> Values:
    """The cell at sizes at which a full batch is cheap."""
    sizes = {name: size for name in ("n", "n2") if isinstance(size := cell.get(name), int | float)}
    return {**cell, **{name: min(size, TRIAL_N) for name, size in sizes.items()}}


def _follows_the_length(plugin: Plugin, cell: Values) -> bool:
    """Whether, in some trial, twice the studies draw more, and a study's results are its own."""
    singles = trials(plugin, cell, TRIAL_BATCH, FEW_TRIALS)
    doubles = trials(plugin, cell, 2 * TRIAL_BATCH, FEW_TRIALS)
    for (_, drawn), (data, drawn_for_double) in zip(singles, doubles, strict=False):
        draws_more = drawn < BATCH or drawn_for_double >= LEAST_GROWTH * drawn
        if draws_more and _analyses_each_alone(plugin, cell, data):
            return True
    return False


def _analyses_each_alone(plugin: Plugin, cell: Values, data: object) -> bool:
    """Whether the first half of a double batch gives the same results without the second."""
    half, spare = _first_half(data), _first_half(data)  # copies, as an analysis may change its data
    together = _outputs(plugin, cell, data, 2 * TRIAL_BATCH)
    if together is None:
        return False
    alone = _outputs(plugin, cell, half, TRIAL_BATCH) if half is not None else None
    if alone is None or alone.shape[0] != together.shape[0]:
        return True  # the data cannot be split, so nothing speaks against it
    if np.allclose(alone, together[:, :TRIAL_BATCH], rtol=1e-3, atol=1e-6, equal_nan=True):
        return True
    again = _outputs(plugin, cell, spare, TRIAL_BATCH)
    return again is None or not np.array_equal(alone, again, equal_nan=True)  # the analysis is random


def _first_half(data: object) -> object | None:
    """The first studies of a double batch; None unless each array has just one axis that may hold them."""
    if isinstance(data, np.ndarray):
        if data.shape.count(2 * TRIAL_BATCH) != 1:
            return None
        return data.take(range(TRIAL_BATCH), axis=data.shape.index(2 * TRIAL_BATCH))
    if not isinstance(data, Mapping | tuple | list):
        return None
    parts = [_first_half(part) for part in (data.values() if isinstance(data, Mapping) else data)]
    if any(part is None for part in parts):
        return None
    if isinstance(data, Mapping):
        return dict(zip(data, parts, strict=True))
    return data._make(parts) if hasattr(data, "_make") else tuple(parts)


def _outputs(plugin: Plugin, cell: Values, data: object, studies: int) -> Floats | None:
    """The analysis' results [output, study]; None if it fails, or has too many or too few."""
    analyse = plugin.analyse_arguments.fix(plugin.code.open().analyse, cell, "data")
    try:
        result = by_name(plugin.name, analyse(data))
        return as_column(plugin.name, result, tuple(result), studies)
    except Exception:  # the run reports it
        return None
