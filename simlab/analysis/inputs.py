"""`simlab.evidence`: keywords, arrays or raw data, checked and made into `Evidence`."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simlab.analysis.evidence import Evidence, Rows
from simlab.distributions.reading import PRIOR
from simlab.errors import InputError, suggestion
from simlab.keys.declaration import Key
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings, Value
from simlab.measures.protocol_measures import SAMPLED_POSTERIOR
from simlab.models.observation import WINDOW
from simlab.paths import user_path
from simlab.protocols.rejection import RejectionSampling
from simlab.rules.analyst import LAMBDA
from simlab.spec.catalogue import catalogue
from simlab.spec.cells import CellBatch
from simlab.spec.design import MODEL, REPLICATES, SEED, choose_model
from simlab.spec.document import normal_key, scalar

# For data in hand, `replicates` has a meaning of its own, and no default.
POSTERIOR_DRAWS = replace(
    REPLICATES, default=None, help="also estimate the posterior by rejection sampling, from so many draws"
)
SAMPLING_KEYS = (POSTERIOR_DRAWS, WINDOW, SEED)


def evidence_keys() -> dict[str, list[Key]]:
    """The keys that `simlab.evidence` takes, with those of the models and rules that are registered now.

    Returns
    -------
    dict
        Each dotted name with its declarations: several models or rules may declare one name. The
        summaries of data are at the top, and not nested in `observed`.
    """
    of_models, of_data, of_analyst = [], [], []
    for key, section, _ in catalogue().declarations:
        if section == "model":
            of_models.append(key)
        elif section == "data":
            of_data.append(replace(key, name=key.name.removeprefix(RejectionSampling.name + ".")))
        elif section in ("analyst", "rule") or key.parent == PRIOR.parent or key == LAMBDA:
            of_analyst.append(key)
    keys: dict[str, list[Key]] = {}
    for key in (*of_models, *of_data, *of_analyst, *SAMPLING_KEYS):
        keys.setdefault(key.name, []).append(key)
    return keys


def _data_names() -> list[str]:
    return catalogue().children(RejectionSampling.name)


def _sampled(found: Evidence, options: Mapping[str, Value]) -> dict[str, Any]:
    """The same data as a cell with `observed`."""
    from simlab.evaluation.evaluate import evaluate

    if found.shape or any(map(np.ndim, options.values())):
        raise InputError(
            "`replicates` takes one set of data; for many, sweep `observed` in an experiment", REPLICATES.name
        )
    if not found.analyst.has_prior:
        raise InputError(
            "`replicates` samples the posterior, so it needs a `prior` and a Bayesian rule", REPLICATES.name
        )
    values = {
        f"{RejectionSampling.name}.{name}" if name in _data_names() else name: value
        for name, value in found.settings.values.items()
    }
    cells = CellBatch.read(replace(found.settings, values={**values, **options}))
    evaluation = evaluate(cells)
    (estimate,), (error,) = evaluation.estimate(SAMPLED_POSTERIOR)
    (exact,) = evaluation.exact_value(SAMPLED_POSTERIOR)
    name, is_known = SAMPLED_POSTERIOR.name, not np.isnan(estimate)
    return {
        WINDOW.name: np.ravel(cells.parameters[WINDOW.name].value).item(),
        REPLICATES.name: evaluation.drawn.item(),
        "accepted": int(evaluation.sample.total(*SAMPLED_POSTERIOR.accumulators).sum()),
        name: float(estimate) if is_known else None,
        f"{name}_mcse": float(error) if is_known else None,
        f"{name}_exact": None if np.isnan(exact) else float(exact),
    }


def _typed_values(given: Mapping[str, Any], known: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Each dotted key with the value that was given for it."""
    for typed, value in given.items():
        name = catalogue().dotted(normal_key(typed))
        if isinstance(value, Mapping):
            yield from _typed_values({f"{name}.{child}": item for child, item in value.items()}, known)
        elif name not in known and name != PRIOR.parent:
            raise InputError(f"unknown key {typed!r}: {suggestion(name, known)}", name)
        elif value is not None:
            yield PRIOR.family.name if name == PRIOR.parent and isinstance(value, str) else name, value


def _read_value(key: str, value: Any) -> Any:
    if isinstance(value, str):
        read = scalar(value, "").value
        return read if isinstance(read, float) else value
    array = np.asarray(value)
    if array.dtype.kind not in "iuf" or not array.size:
        mapping = "a mapping such as {'family': 'cauchy', 'scale': 1}" if key == "prior" else ""
        raise InputError(f"`{key}` must be {mapping or 'a number, or an array of numbers that is not empty'}")
    return np.where(np.ma.getmask(value), np.nan, array.astype(float))


def _read_keywords(model: str, given: Mapping[str, Any]) -> tuple[dict[str, Any], frozenset[str]]:
    """The values by dotted key, and the keys that were typed as percentages."""
    values, percentages = {MODEL.name: str(model)}, set()
    for name, value in _typed_values(given, evidence_keys()):
        if name in values:
            raise InputError(f"`{name}` is given twice: keep one", name)
        values[name] = _read_value(name, value)
        if isinstance(value, str) and scalar(value, "").is_percentage:
            percentages.add(name)
    return values, frozenset(percentages)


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
    settings = Settings(columns, size=is_complete.size, rows=np.arange(is_complete.size), row_name=rows.name)
    return settings.take(rows.complete), rows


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
    values, percentages = _read_keywords(model, given)
    notes: list[str] = []
    options = {key.name: values.pop(key.name) for key in SAMPLING_KEYS if key.name in values}
    if data is not None:
        from simlab.data import raw_data

        request = choose_model(Reader(Settings(values))).data_request()
        for key in values.keys() & {"n", "n2", *_data_names()}:
            raise InputError(f"`{key}` comes from the data: give summaries or `data`, not both")
        if isinstance(data, str | os.PathLike):
            chosen = [columns] if isinstance(columns, str) else columns
            samples = raw_data.from_file(
                user_path(data), request, raw_data.Layout(chosen, group, control, paired, decimal)
            )
        else:
            samples = raw_data.from_arrays(data, data2)
        summaries, notes = raw_data.summarise(samples, request, paired)
        values |= {key: float(value) for key, value in summaries.items()}
    elif columns or group or control or paired or decimal or data2 is not None:
        raise InputError("columns, groups and pairs describe `data`, which is missing")
    if options and "replicates" not in options:
        raise InputError(f"`{next(iter(options))}` is never used: it needs `replicates`")

    settings, rows = _as_rows(values)
    found = Evidence(replace(settings, percentages=percentages), rows, notes + rows.notes())
    if options:
        found.sampled = _sampled(found, options)
    return found
