"""`simlab.evidence`: keywords, arrays or raw data, checked and made into `Evidence`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from simlab.analysis.evidence import Evidence
from simlab.errors import InputError, suggestion
from simlab.experiment import keys
from simlab.experiment.document import normal_key, normal_word, scalar
from simlab.experiment.experiment import refuse_unused
from simlab.models import BUILT_IN
from simlab.settings import Settings

SAMPLING_KEYS = ("replicates", "window", "seed")
KEYS = ("n", "lambda", *keys.ANALYST, *keys.MODEL_KEYS, *keys.OBSERVED, *SAMPLING_KEYS)


def _sampled(found: Evidence, options: Mapping[str, Any]) -> dict[str, Any]:
    """The same data as an experiment with `observed`."""
    from simlab.experiment.experiment import read_experiment
    from simlab.runner.run import run_experiment

    if found.shape:
        raise InputError("`replicates` takes one set of data; for many, sweep `observed` in an experiment")
    rule_keys = (
        "frequentist",
        "bayesian",
        "margin",
        "posterior_threshold",
        "bf_threshold",
        "bf01_threshold",
    )
    document: dict[str, Any] = dict(options)
    for key, value in found.settings.values.items():
        parent, _, child = (f"observed.{key}" if key in keys.OBSERVED else key).partition(".")
        if parent not in rule_keys:
            document[parent] = document.get(parent, {}) | {child: value} if child else value
    row = run_experiment(read_experiment(document)).arrow("summary").to_pylist()[0]
    return {
        key: row[key]
        for key in row
        if key.startswith("sampled") or key in ("accepted", "window", "replicates")
    }


def _flatten(given: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for typed, value in given.items():
        key = keys.dotted(normal_key(typed))
        parent, _, child = key.partition(".")
        if parent not in KEYS or (child and child not in keys.NESTED.get(parent, ())):
            raise InputError(
                f"unknown key {typed!r}: "
                f"{suggestion(child or key, keys.NESTED.get(parent, KEYS) if child else KEYS)}"
            )
        if isinstance(value, Mapping):
            flat |= _flatten({f"{key}.{name}": item for name, item in value.items()})
        elif isinstance(value, str):
            read = scalar(value, "").value
            is_family = key == "prior" and not isinstance(read, float)
            flat["prior.family" if is_family else key] = (
                read if isinstance(read, float) or "," in value else normal_word(value)
            )
        elif value is not None:
            array = np.asarray(value)
            if array.dtype.kind not in "iuf" or not array.size:
                mapping = "a mapping such as {'family': 'cauchy', 'scale': 1}" if key == "prior" else ""
                raise InputError(
                    f"`{key}` must be {mapping or 'a number, or an array of numbers that is not empty'}"
                )
            flat[key] = array.astype(float)
    return flat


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
    values = _flatten(given) | {"model": normal_word(str(model))}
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
                Path(data), name, raw_data.Layout(chosen, group, control, paired, decimal)
            )
        else:
            samples = raw_data.from_arrays(data, data2)
        summaries, notes = raw_data.summarise(samples, name, paired)
        values |= {key: float(value) for key, value in summaries.items()}
    elif columns or group or control or paired or decimal or data2 is not None:
        raise InputError("columns, groups and pairs describe `data`, which is missing")
    if options and "replicates" not in options:
        raise InputError(f"`{next(iter(options))}` is never used: it needs `replicates`")

    try:
        shape = np.broadcast_shapes(*(np.shape(value) for value in values.values()))
    except ValueError:
        raise InputError("the arrays have shapes that do not broadcast together") from None
    for key, value in values.items():
        if isinstance(value, np.ndarray):
            values[key] = value.item() if value.size == 1 else np.broadcast_to(value, shape).ravel()
    found = Evidence(Settings(values, {}, int(np.prod(shape))), shape, notes)
    for key in values.keys() - found.settings.used.keys():
        refuse_unused(found.settings, key)
    if options:
        found.sampled = _sampled(
            found,
            {
                key: float(value) if np.ndim(value) == 0 and not isinstance(value, str) else value
                for key, value in options.items()
            },
        )
    return found
