"""A batch's tallies as rows of the result tables."""

from typing import Any

import numpy as np
import pyarrow as pa

from simlab.evaluation.evaluate import Evaluation
from simlab.measures import MEASURES
from simlab.measures import tallies as column
from simlab.measures.estimator import replicate_weights
from simlab.measures.tallies import Sample
from simlab.numerics.batch import ignore_fp_errors
from simlab.protocols.rejection import OBSERVED_COLUMNS
from simlab.results.schemas import SCHEMAS, WORD, with_size_type
from simlab.spec.catalogue import catalogue
from simlab.spec.cells import CellBatch
from simlab.spec.design import REPLICATES, WANTED_MEASURES
from simlab.spec.experiment import Experiment
from simlab.verdicts import UNDECIDED, VERDICTS

Columns = dict[str, Any]
WIDENING = (pa.int64(), pa.float64(), pa.string())  # each can hold the values of those before it


def column_name(key: str) -> str:
    return key.replace(".", "_")


def parameter_fields(experiment: Experiment) -> dict[str, pa.DataType]:
    types: dict[str, pa.DataType] = {}
    for batch in experiment.batches:
        for name, (key, value, _, _) in batch.parameters.items():
            kind = (
                pa.string()
                if isinstance(value, str | tuple)
                else pa.int64()
                if key.is_whole
                else pa.float64()
            )
            types[name] = max(kind, types.get(name, kind), key=WIDENING.index)
    ordered = sorted(types, key=lambda name: catalogue().top_level.index(name.partition(".")[0]))
    return {
        column_name(name): types[name]
        for name in ordered
        if name not in (REPLICATES.name, WANTED_MEASURES.name)
    }


def measure_names(experiment: Experiment) -> list[str]:
    present = {measure.name for batch in experiment.batches for measure in batch.design.measures}
    return [name for name in MEASURES if name in present]


def summary_schema(experiment: Experiment, further: dict[str, pa.DataType]) -> pa.Schema:
    designs = [batch.design for batch in experiment.batches]
    fields = {
        "cell": pa.string(),
        "stream": pa.string(),
        **parameter_fields(experiment),
        **further,
        "replicates": pa.int64(),
    }
    if any(design.world.model.can_fail for design in designs):
        fields["failures"] = pa.int64()
    if not all(design.protocol.reaches_verdicts for design in designs):
        fields |= dict.fromkeys(OBSERVED_COLUMNS, pa.float64()) | {"accepted": pa.int64()}
    # Without a Bayesian side, its columns are there, and null.
    present = {
        measure.name for design in designs for measure in (*design.protocol.measures, *design.measures)
    }
    names = [name for name in MEASURES if name in present]
    return pa.schema(fields | {name + end: pa.float64() for name in names for end in ("", "_mcse", "_exact")})


@ignore_fp_errors
def summary_columns(cells: CellBatch, found: Evaluation) -> Columns:
    design = cells.design
    columns: Columns = {
        key.column: ", ".join(f"{item:.15g}" for item in value) if isinstance(value, tuple) else value
        for key, value, _, _ in cells.parameters.values()
        if key is not WANTED_MEASURES
    }
    failures, streams = found.sample.failures.sum(axis=1), np.array(found.plan.streams)
    columns |= {"cell": cells.ids, "stream": streams, "replicates": found.drawn, "failures": failures}
    for measure in design.measures:
        if found.drawn.any():
            columns[measure.name], columns[measure.name + "_mcse"] = found.estimate(measure)
        columns[measure.name + "_exact"] = found.exact_value(measure)
    return columns | design.protocol.summary_columns(design.analyst, found.sample)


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


@ignore_fp_errors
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


def long_tables(cells: CellBatch, found: Evaluation, size_type: pa.DataType) -> dict[str, pa.Table]:
    looks, sample, exact = found.plan.looks, found.sample, found.exact
    if not cells.design.protocol.reaches_verdicts:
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
    if not cells.design.rules.bayesian.is_applied:  # its studies were counted as undecided
        kept = tables["verdicts"].filter(np.tile(np.arange(9) % 3 == UNDECIDED, rows))
        place = kept.schema.get_field_index("bayesian")
        tables["verdicts"] = kept.set_column(place, "bayesian", pa.nulls(len(kept), WORD))
    if cells.design.protocol.stop_on:
        cell, _, look, verdict = np.indices((len(cells), 2, looks.max(), 3)).reshape(4, -1)
        labels = {"n": sample.look_sizes[cell, look], "verdict": words(verdict, VERDICTS)}
        stopping = _long_table(
            with_size_type("stopping", size_type), cells.ids, sample, None, sample.layout.stops, labels
        )
        tables["stopping"] = stopping.filter(look < looks[cell])
    return tables
