"""Real data through a plugin's analysis, for `evidence`."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np

from simlab.data.groups import listed, quoted
from simlab.data.record import Summary
from simlab.data.sample import Sample
from simlab.data.supplied import Supplied
from simlab.data.whole_samples import Wanted, read_whole_samples
from simlab.errors import InputError
from simlab.keys.reader import Reader
from simlab.models.base import Model
from simlab.models.observation import Observation
from simlab.models.plugin.calling import analyse_once
from simlab.models.plugin.form import (
    Form,
    failure_in_words,
    learn_form,
    parts_of,
    treated_place,
    trial_draw,
)
from simlab.models.plugin.functions import OUTPUTS, Plugin, Values
from simlab.models.plugin.outputs import as_column
from simlab.numerics.arrays import Floats, floats
from simlab.observations import Observations, Reading

MAX_OBSERVATIONS = 10**8  # a row of totals may stand for more than memory holds
TESTS = ("p_value", "log_bf10")


def read_for_analysis(plugin: Plugin, cell: Values, supplied: Supplied) -> Summary:
    """The data in the form that the sampler returns, their sizes as keys, and an account of both."""
    form = learn_form(plugin, cell)
    _refuse_idle_parameters(plugin, cell, form, supplied)
    samples, read, notes, question = read_whole_samples(supplied, _wanted(plugin, cell, form))
    reading = _reading(plugin, cell, form, samples)
    notes += _account(plugin, form, samples, reading)
    other = None
    if question:
        try:
            other = _reading(plugin, cell, form, samples[::-1])
        except InputError:
            raise InputError(question, "control") from None
        notes.append("Nothing settles their order. Either order gives the same test, but for any sign.")
    keys = {name: float(size) for name, size in reading.sizes.items()}
    return Summary(keys, read, notes, Observations(reading, other, question))


def _account(plugin: Plugin, form: Form, samples: Sequence[Sample], reading: Reading) -> list[str]:
    """Sentences on what the analysis is given."""
    places = zip(samples, form.places, strict=True)
    given = [f"{quoted(sample.label)} as {place}" for sample, place in places]
    taken = plugin.analyse_arguments.names
    given += [f"{name} = {size:,}" for name, size in reading.sizes.items() if name in taken]
    sentences = [f"The analysis gets {', '.join(given)}."]
    if form.has_one_length and len({sample.size for sample in samples}) > 1:
        sentences.append(
            "The samples differ in size, which those that `sample` draws never do: the analysis must take "
            "each size from its own array."
        )
    return sentences


def _refuse_idle_parameters(plugin: Plugin, cell: Values, form: Form, supplied: Supplied) -> None:
    """A parameter of the sampler alone does nothing here, unless the trial needs it or it sets the form."""
    for name, default in plugin.parameters.items():
        if name not in supplied.keys or name in plugin.analyse_arguments.names or default is None:
            continue
        try:
            is_idle = learn_form(plugin, {**cell, name: default}).places == form.places
        except InputError:
            is_idle = False
        if is_idle:
            raise InputError(
                f"`{name}` is never used: only the `sample` of model `{plugin.name}` takes it, and the "
                "data take the place of its draws",
                name,
            )


def _wanted(plugin: Plugin, cell: Values, form: Form) -> Wanted:
    slots, trials = form.slot_of_each, form.samples_of(form.trial)
    are_flags = [bool(np.isin(trial, (0, 1)).all()) for trial in trials]
    kinds = {slot.trial.dtype.kind for slot in slots}
    return Wanted(
        form.names,
        is_binary=kinds == {"b"},
        are_alike=len(kinds) == 1 and len(set(are_flags)) == 1,
        could_be_rows=form.has_one_length,
        treated=treated_place(plugin, cell, form),
    )


def _reading(plugin: Plugin, cell: Values, form: Form, samples: Sequence[Sample]) -> Reading:
    """The samples in this order, as the analysis takes them."""
    sizes = _sizes(plugin, form, samples)
    arrays = [floats(np.asarray(sample)) for sample in samples]
    for sample, slot in zip(samples, form.slot_of_each, strict=True):
        dtype = slot.trial.dtype
        with np.errstate(invalid="ignore"):
            is_changed = sample.values.astype(dtype) != sample.values
        if dtype.kind != "f" and is_changed.any():
            raise InputError(
                f"{quoted(sample.label)} holds {sample.values[is_changed][0]:g}, and the `sample` of model "
                f"`{plugin.name}` returns values of type {dtype} there",
                "data",
            )
    data = form.holding(arrays)
    if not all(slot.size for slot in form.slots):
        _check_implied_sizes(plugin, {**cell, **sizes}, form, samples)
    return Reading(data, sizes)


def _sizes(plugin: Plugin, form: Form, samples: Sequence[Sample]) -> dict[str, int]:
    """`n`, and each parameter that is a sample's size."""
    slots, asker = form.slot_of_each, f"model `{plugin.name}`"
    if sum(sample.size for sample in samples) > MAX_OBSERVATIONS:
        raise InputError(f"{asker} gets every observation, and takes at most {MAX_OBSERVATIONS:,}", "data")
    sizes = {"n": sum(sample.size for sample in samples) if form.splits_n else samples[0].size}
    for sample, slot in reversed(list(zip(samples, slots, strict=True))):  # the first to have a size gives it
        if slot.size:
            sizes[slot.size] = sample.size
    for place, slot in enumerate(slots):
        is_told = bool(slot.size) and slot.size in plugin.analyse_arguments.names
        tied = [
            sample
            for sample, other in zip(samples, slots, strict=True)
            if other is slot or (is_told and other.size == slot.size)
        ]
        if any(sample.size != samples[place].size for sample in tied):
            found = " and ".join(f"{sample.size:,}" for sample in tied)
            reason = f"its analysis takes one `{slot.size}`" if slot.width == 1 else "they share an array"
            raise InputError(
                f"{listed([sample.label for sample in tied])} have {found} values, and {asker} needs as many "
                f"in each, as {reason}. For unequal groups, have `sample` return an array for each, and give "
                "the second a parameter `n2` for its size",
                "data",
            )
    return sizes


def _check_implied_sizes(plugin: Plugin, cell: Values, form: Form, samples: Sequence[Sample]) -> None:
    """Where the sampler works a size out, the analysis may do so too: it must then get the true one."""
    shared = [name for name in plugin.analyse_arguments.names if name in plugin.sample_arguments.names]
    shared = [name for name in shared if name != "alternative"]
    if not shared:
        return
    drawn = zip(form.slots, parts_of(trial_draw(plugin, cell)), strict=True)
    implied = [array.shape[slot.observations] for slot, array in drawn for _ in range(slot.width)]
    if implied != [sample.size for sample in samples]:
        values = " and ".join(f"{name} = {cell[name]}" for name in shared)
        raise InputError(
            f"the analysis of `{plugin.name}` would get {values}, with which `sample` draws {implied} "
            f"values, and the data have {[sample.size for sample in samples]}: give parameters that fit the "
            "data, or have `analyse` take the sizes from `data`",
            "data",
        )


def observe(
    plugin: Plugin, reader: Reader, cells: Sequence[Values], rows: Sequence[str], promised: Sequence[str]
) -> Observation:
    """Analyse the data once for each cell.

    `rows` names the outputs that make up the model's x, and `promised` those that a trial study gave.
    """
    data = reader.settings.observations
    if data is None:
        reader.fail("model", f"model `{plugin.name}` takes no summaries: give raw `data` for its analysis")
    results = [_analyse(plugin, cell, data.reading) for cell in cells]
    for cell, result in zip(cells, results, strict=True):
        if data.other and not _agree(result, _analyse(plugin, cell, data.other)):
            raise InputError(f"the order of the samples changes this analysis: {data.question}", "control")

    def across_cells(name: str) -> Floats:
        return np.array([result.get(name, np.nan) for result in results])

    names = dict.fromkeys(name for result in results for name in result)
    for name in TESTS:
        if name in promised:
            _require_valid(plugin, reader, name, across_cells(name))
    x = np.array([across_cells(name) for name in rows])
    return Observation(
        Model.size_key,
        x,
        lambda value: value,
        further_numbers={name: across_cells(name) for name in names if name not in OUTPUTS},
        left_out=frozenset(OUTPUTS).difference(names),
    )


def _require_valid(plugin: Plugin, reader: Reader, name: str, values: Floats) -> None:
    is_valid = (values >= 0) & (values <= 1) if name == "p_value" else ~np.isnan(values)
    reader.require(
        is_valid,
        "data",
        lambda at: f"for these data the analysis of `{plugin.name}` returns {at(values):g} as `{name}`",
    )


def _analyse(plugin: Plugin, cell: Values, reading: Reading) -> dict[str, float]:
    """What the analysis returns, by name. It gets a copy, as it may change its data."""
    try:
        result = analyse_once(plugin, {**cell, **reading.sizes}, copy.deepcopy(reading.data))
    except Exception as error:
        raise InputError(
            f"for these data the analysis of `{plugin.name}` raised {failure_in_words(error)}", "data"
        ) from error
    column = as_column(plugin.name, result, list(result), 1 if plugin.vectorised else None)
    return dict(zip(result, column[:, 0].tolist(), strict=True))


def _agree(first: dict[str, float], second: dict[str, float]) -> bool:
    """Whether two results have the same p-value and Bayes factor."""
    one, other = ([result.get(name, np.nan) for name in TESTS] for result in (first, second))
    return np.allclose(one, other, rtol=1e-7, atol=0, equal_nan=True)
