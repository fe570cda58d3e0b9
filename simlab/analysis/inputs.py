"""`simlab.evidence`: keywords, arrays or raw data, checked and made into `Evidence`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from simlab.analysis.evidence import Evidence, Rows
from simlab.decisions.analyst import RULE_KEYS
from simlab.errors import InputError, suggestion
from simlab.experiment import keys, units
from simlab.experiment.document import normal_key, normal_word, scalar
from simlab.experiment.experiment import refuse_unused
from simlab.models import BUILT_IN
from simlab.paths import user_path
from simlab.settings import Settings

SAMPLING_KEYS = ("replicates", "window", "seed")
KEYS = ("n", "lambda", *keys.ANALYST, *keys.MODEL_KEYS, *keys.OBSERVED, *SAMPLING_KEYS)


def _sampled(found: Evidence, options: Mapping[str, Any]) -> dict[str, Any]:
    """The same data as an experiment with `observed`."""
    from simlab.experiment.experiment import read_experiment
    from simlab.runner.run import run_experiment

    if found.shape:
        raise InputError("`replicates` takes one set of data; for many, sweep `observed` in an experiment")
    document: dict[str, Any] = dict(options)
    for key, value in found.settings.values.items():
        parent, _, child = (f"observed.{key}" if key in keys.OBSERVED else key).partition(".")
        if parent not in RULE_KEYS:
            document[parent] = document.get(parent, {}) | {child: value} if child else value
    row = run_experiment(read_experiment(document)).arrow("summary").to_pylist()[0]
    return {
        key: row[key]
        for key in row
        if key.startswith("sampled") or key in ("accepted", "window", "replicates")
    }


def _typed_values(given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each dotted key with the value that was given for it."""
    for typed, value in given.items():
        key = keys.dotted(normal_key(typed))
        parent, _, child = key.partition(".")
        if parent not in KEYS or (child and child not in keys.NESTED.get(parent, ())):
            raise InputError(
                f"unknown key {typed!r}: "
                f"{suggestion(child or key, keys.NESTED.get(parent, KEYS) if child else KEYS)}"
            )
        if isinstance(value, Mapping):
            yield from _typed_values({f"{key}.{name}": item for name, item in value.items()})
        elif value is not None:
            is_family = (
                key == "prior" and isinstance(value, str) and not isinstance(scalar(value, "").value, float)
            )
            yield "prior.family" if is_family else key, value


def _read_value(key: str, value: Any) -> Any:
    if isinstance(value, str):
        read = scalar(value, "").value
        return read if isinstance(read, float) or "," in value else normal_word(value)
    array = np.asarray(value)
    if array.dtype.kind not in "iuf" or not array.size:
        mapping = "a mapping such as {'family': 'cauchy', 'scale': 1}" if key == "prior" else ""
        raise InputError(f"`{key}` must be {mapping or 'a number, or an array of numbers that is not empty'}")
    return np.where(np.ma.getmask(value), np.nan, array.astype(float))


def _read_keywords(model: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The values by dotted key, in the units that the model reads."""
    settings, percentages = Settings({"model": normal_word(str(model))}, {}), []
    for key, value in _typed_values(given):
        if key in settings.values:
            raise InputError(f"`{key}` is given twice: keep one")
        settings.values[key] = _read_value(key, value)
        if isinstance(value, str) and scalar(value, "").is_percentage:
            percentages.append(key)
    units.convert_percentages(settings, percentages)
    return settings.values


def _as_rows(values: Mapping[str, Any]) -> tuple[Settings, Rows]:
    """Arrays broadcast into rows, of which those with a missing value are set aside."""
    try:
        shape = np.broadcast_shapes(*(np.shape(value) for value in values.values()))
    except ValueError:
        raise InputError("the arrays have shapes that do not broadcast together") from None
    columns, is_complete = dict(values), np.ones(int(np.prod(shape)), bool)
    for key, value in values.items():
        if isinstance(value, np.ndarray):
            columns[key] = value.item() if value.size == 1 else np.broadcast_to(value, shape).ravel()
            is_complete &= ~np.isnan(columns[key])
    rows = Rows(shape, np.flatnonzero(is_complete) if is_complete.any() else np.arange(is_complete.size))
    settings = Settings(columns, {}, is_complete.size).take(rows.complete)
    settings.row_name = rows.name
    return settings, rows


def evidence(
    model: str,
    *,
    data: Any = None,
    data2: Any = None,
    columns: Sequence[str] | str = (),
    group: str | None = None,
    control: str | None = None,
    paired: bool = False,
    decimal: str | None = None,
    **given: Any,
) -> Evidence:
    """Judge data by both schools.

    The keywords are an experiment's model and analyst keys, `lambda_`, and the keys of `observed`.
    Numbers may be arrays, which are broadcast. `data` is a CSV file or a sample, in place of
    summaries. `replicates` adds the rejection-sampling estimate of the posterior.
    """
    values = _read_keywords(model, given)
    notes: list[str] = []
    if {"bf_threshold", "bf01_threshold"} & values.keys():
        values.setdefault("bayesian", "bayes-factor")  # whoever sets its threshold means that rule
    options = {key: values.pop(key) for key in SAMPLING_KEYS if key in values}
    if data is not None:
        from simlab.analysis import raw_data

        name = Settings(values, {}).choice("model", BUILT_IN)
        for key in values.keys() & {"n", "n2", *keys.OBSERVED}:
            raise InputError(f"`{key}` comes from the data: give summaries or `data`, not both")
        if isinstance(data, str | os.PathLike):
            chosen = [columns] if isinstance(columns, str) else columns
            samples = raw_data.from_file(
                user_path(data), name, raw_data.Layout(chosen, group, control, paired, decimal)
            )
        else:
            samples = raw_data.from_arrays(data, data2)
        summaries, notes = raw_data.summarise(samples, name, paired)
        values |= {key: float(value) for key, value in summaries.items()}
    elif columns or group or control or paired or decimal or data2 is not None:
        raise InputError("columns, groups and pairs describe `data`, which is missing")
    if options and "replicates" not in options:
        raise InputError(f"`{next(iter(options))}` is never used: it needs `replicates`")

    settings, rows = _as_rows(values)
    found = Evidence(settings, rows, notes + rows.notes())
    for key in values:
        if key not in settings.used or key in settings.ignored:
            refuse_unused(settings, key)
    if options and found.analyst.bayesian == "none":
        raise InputError("`replicates` samples the posterior, so it needs a `prior` and a Bayesian rule")
    if options:
        found.sampled = _sampled(
            found,
            {
                key: float(value) if np.ndim(value) == 0 and not isinstance(value, str) else value
                for key, value in options.items()
            },
        )
    return found
