"""A batch's tallies as rows of the result tables."""

from typing import Any

import numpy as np
import pyarrow as pa

from simlab.decisions.rules import UNDECIDED, VERDICTS
from simlab.experiment import keys
from simlab.experiment.experiment import Cells, Experiment
from simlab.measures import tallies as column
from simlab.measures.definitions import ALL_MEASURES, VERDICT_MEASURES, Sample
from simlab.measures.estimator import replicate_weights
from simlab.models.plugin import PluginModel
from simlab.numerics.batch import quietly
from simlab.results.schemas import SCHEMAS, WORD, with_size_type
from simlab.runner.precision import knowing_the_null

Columns = dict[str, Any]
WIDENING = (pa.int64(), pa.float64(), pa.string())  # each can hold the values of those before it
OBSERVED_COLUMNS = {
    "accepted": pa.int64(),
    "p_value": pa.float64(),
    "log_bf10": pa.float64(),
    "posterior_null": pa.float64(),
}


def column_name(key: str) -> str:
    return key.replace(".", "_")


def parameter_fields(experiment: Experiment) -> dict[str, pa.DataType]:
    types: dict[str, pa.DataType] = {}
    for group in experiment.groups:
        for key, value in group.settings.used.items():
            domain = group.settings.domains.get(key)
            kind = (
                pa.string()
                if isinstance(value, str | tuple)
                else pa.int64()
                if domain and domain.whole
                else pa.float64()
            )
            types[key] = max(kind, types.get(key, kind), key=WIDENING.index)
    rank = {
        key: place
        for place, key in enumerate(
            dict.fromkeys(
                (
                    "model",
                    "n",
                    *keys.MODEL_KEYS,
                    *keys.plugin_keys(),
                    *keys.WORLD[2:],
                    *keys.ANALYST,
                    *keys.RUN,
                )
            )
        )
    }
    ordered = sorted(types, key=lambda key: rank[key.partition(".")[0]])
    return {column_name(key): types[key] for key in ordered if key not in ("replicates", "measures")}


def measure_names(experiment: Experiment) -> list[str]:
    return [
        name for name in ALL_MEASURES if any(name in group.design.measures for group in experiment.groups)
    ]


def summary_schema(experiment: Experiment, further: dict[str, pa.DataType]) -> pa.Schema:
    designs = [group.design for group in experiment.groups]
    fields = {
        "cell": pa.string(),
        "stream": pa.string(),
        **parameter_fields(experiment),
        **further,
        "replicates": pa.int64(),
    }
    if any(isinstance(design.world.model, PluginModel) for design in designs):
        fields["failures"] = pa.int64()
    if any(design.observed for design in designs):
        fields |= OBSERVED_COLUMNS
    present = set(measure_names(experiment))
    if not all(design.observed for design in designs):  # without a Bayesian side, its columns are null
        present |= set(VERDICT_MEASURES)
    names = [name for name in ALL_MEASURES if name in present]
    return pa.schema(fields | {name + end: pa.float64() for name in names for end in ("", "_mcse", "_exact")})


@quietly
def summary_columns(cells: Cells, streams: Any, drawn: Any, sample: Sample, exact: Sample | None) -> Columns:
    design = cells.design
    columns: Columns = {
        column_name(key): ", ".join(f"{item:.15g}" for item in value) if key == "looks.at" else value
        for key, value in cells.settings.used.items()
    }
    failures = sample.tallies[..., column.FAILURES].sum(axis=1)
    columns |= {"cell": cells.ids, "stream": streams, "replicates": drawn, "failures": failures}
    sample = knowing_the_null(design, sample)
    for name in design.measures:
        if drawn.any():
            estimate, error = sample.estimate(name), sample.standard_error(name)
            unknown = np.isnan(estimate) | np.isnan(error)  # neither is reported without the other
            columns[name] = np.where(unknown, np.nan, estimate)
            columns[name + "_mcse"] = np.where(unknown, np.nan, error)
        if exact and name not in design.optional_measures:
            columns[name + "_exact"] = np.minimum(exact.estimate(name), 1)
    if design.observed:
        x = np.broadcast_to(design.observed.x, len(cells))
        log_bf10 = design.analyst.log_bf10(x)
        columns |= {
            "accepted": sample.tallies[..., column.IN_WINDOW].sum(axis=1),
            "p_value": design.observed.p_value,
            "log_bf10": log_bf10,
            "posterior_null": design.analyst.posterior_null(log_bf10),
        }
    return columns


def as_table(columns: Columns, schema: pa.Schema, size: int) -> pa.Table:
    """NaN and absent columns become null."""
    arrays = []
    for field in schema:
        values = columns.get(field.name)
        if values is None:
            arrays.append(pa.nulls(size, field.type))
        elif isinstance(values, pa.Array):
            arrays.append(values)
        elif isinstance(values, str):
            arrays.append(pa.repeat(values, size))
        else:
            values = np.broadcast_to(values, size)
            missing = np.isnan(values) if values.dtype.kind == "f" else np.zeros(1, bool)
            if field.type == pa.int64() and values.dtype.kind == "f":
                values = (np.where(missing, 0, values) if missing.any() else values).astype(np.int64)
            arrays.append(pa.array(values, mask=missing if missing.any() else None).cast(field.type))
    return pa.Table.from_arrays(arrays, schema=schema)


def words(codes: Any, names: Any) -> pa.Array:
    return pa.DictionaryArray.from_arrays(
        np.asarray(codes, np.int32), pa.array(names).cast(WORD.value_type), safe=False
    )


@quietly
def _probabilities(sample: Sample, columns: slice) -> Any:
    """Weighted by lambda, and given that the replicate did not fail, so that they sum to 1 over a cell."""
    unit = replicate_weights(sample.drawn, sample.weights)
    failed = sample.tallies[..., column.FAILURES].any(axis=1)
    surviving_share = (unit[failed] * sample.tallies[failed, :, column.STUDIES]).sum(axis=1, keepdims=True)
    unit[failed] /= surviving_share
    return sample.tallies[..., columns] * unit[..., None]


def _long_table(
    schema: pa.Schema, ids: Any, sample: Sample, exact: Sample | None, place: slice, labels: Columns
) -> pa.Table:
    counts, probability = sample.tallies[..., place], _probabilities(sample, place)
    size, _, width = counts.shape
    columns: Columns = {
        "cell": words(np.arange(size, dtype=np.int32).repeat(2 * width), ids),
        "truth": words(np.tile(np.arange(2, dtype=np.int32).repeat(width), size), column.TRUTHS),
        "count": counts.astype(np.int64).ravel(),
    }
    if exact:
        columns["probability_exact"] = (known := _probabilities(exact, place)).ravel()
        undrawn = ~sample.tallies[..., column.STUDIES].any(axis=1)
        probability[undrawn] = known[undrawn]
    return as_table(columns | {"probability": probability.ravel(), **labels}, schema, counts.size)


def long_tables(
    cells: Cells, looks: Any, sample: Sample, exact: Sample | None, size_type: pa.DataType
) -> dict[str, pa.Table]:
    if cells.design.observed:
        return {name: SCHEMAS[name].empty_table() for name in ("verdicts", "pvalues")}
    rows = 2 * len(cells)
    frequentist, bayesian = (words(np.tile(codes, rows), VERDICTS) for codes in np.divmod(np.arange(9), 3))
    bins = {"p_low": np.tile(column.P_EDGES[:-1], rows), "p_high": np.tile(column.P_EDGES[1:], rows)}
    tables = {
        "verdicts": _long_table(
            SCHEMAS["verdicts"],
            cells.ids,
            sample,
            exact,
            column.VERDICT_PAIRS,
            {"frequentist": frequentist, "bayesian": bayesian},
        ),
        "pvalues": _long_table(SCHEMAS["pvalues"], cells.ids, sample, exact, column.P_BINS, bins),
    }
    if cells.design.analyst.bayesian == "none":  # its studies were counted as undecided
        kept = tables["verdicts"].filter(np.tile(np.arange(9) % 3 == UNDECIDED, rows))
        place = kept.schema.get_field_index("bayesian")
        tables["verdicts"] = kept.set_column(place, "bayesian", pa.nulls(len(kept), WORD))
    if cells.design.world.looks:
        cell, _, look, verdict = np.indices((len(cells), 2, looks.max(), 3)).reshape(4, -1)
        labels = {"n": sample.look_sizes[cell, look], "verdict": words(verdict, VERDICTS)}
        stopping = _long_table(
            with_size_type("stopping", size_type), cells.ids, sample, None, slice(column.STOPS, None), labels
        )
        tables["stopping"] = stopping.filter(look < looks[cell])
    return tables
