"""A batch's tallies as rows of the result tables."""

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from simlab.evaluation.evaluate import Evaluation
from simlab.measures import tallies as column
from simlab.measures.estimator import replicate_weights
from simlab.measures.tallies import TRUTHS, Sample
from simlab.numerics.arrays import Floats, Names
from simlab.numerics.batch import ignore_fp_errors
from simlab.results.manifest import FAILURES
from simlab.results.roles import error_column, exact_column
from simlab.results.schemas import SCHEMAS, WORD, Columns, with_size_type
from simlab.runner.boundaries import boundary_columns
from simlab.spec.cells import CellBatch
from simlab.spec.design import REPLICATES, WANTED_MEASURES
from simlab.verdicts import SCHOOLS, UNDECIDED, VERDICTS

# Each school's verdict, in the nine pairs of verdicts as they are tallied.
FREQUENTIST_OF_PAIR, BAYESIAN_OF_PAIR = np.divmod(np.arange(len(VERDICTS) ** 2), len(VERDICTS))


@ignore_fp_errors
def summary_columns(cells: CellBatch, found: Evaluation) -> Columns:
    """The cells' ids, parameters and measures."""
    design = cells.design
    columns: Columns = {}
    for key, value, _, _ in cells.parameters.values():
        if key is not WANTED_MEASURES:
            if isinstance(value, tuple):
                value = ", ".join(f"{item:.15g}" for item in value)
            columns[key.column] = value
    columns["cell"] = cells.ids
    columns["stream"] = np.array(found.plan.streams)
    columns[REPLICATES.column] = found.drawn
    columns[FAILURES] = found.sample.failures.sum(axis=1)
    for measure in design.measures:
        if found.drawn.any():
            columns[measure.name], columns[error_column(measure.name)] = found.estimate(measure)
        columns[exact_column(measure.name)] = found.exact_value(measure)
    return {**columns, **design.protocol.summary_columns(design.analyst, found.sample)}


def long_tables(cells: CellBatch, found: Evaluation, size_type: pa.DataType) -> dict[str, pa.Table]:
    """The cells' rows of `verdicts`, of `pvalues` and, if they have looks, of `stopping` and `boundaries`."""
    if not cells.design.protocol.reaches_verdicts:
        return {name: SCHEMAS[name].empty_table() for name in ("verdicts", "pvalues")}
    pvalues = _pvalues(cells, found) if found.plan.with_bins else SCHEMAS["pvalues"].empty_table()
    tables = {"verdicts": _verdicts(cells, found), "pvalues": pvalues}
    if cells.design.protocol.stop_on:
        tables["stopping"] = _stopping(cells, found, size_type)
        tables["boundaries"] = _boundaries(cells, found, size_type)
    return tables


def as_table(columns: Columns, schema: pa.Schema, size: int) -> pa.Table:
    """A table of `size` rows. NaN and absent columns become null."""
    arrays = [_as_array(columns.get(field.name), field.type, size) for field in schema]
    return pa.Table.from_arrays(arrays, schema=schema)


def words(codes: ArrayLike, names: ArrayLike) -> pa.Array:
    """A column of text, from each row's place among the names."""
    dictionary = pa.array(names).cast(WORD.value_type)
    return pa.DictionaryArray.from_arrays(np.asarray(codes, np.int32), dictionary, safe=False)


def _as_array(values: ArrayLike | pa.Array | None, data_type: pa.DataType, size: int) -> pa.Array:
    if values is None:
        return pa.nulls(size, data_type)
    if isinstance(values, pa.Array):
        return values
    if isinstance(values, str):
        return pa.repeat(values, size)
    array, missing = np.broadcast_to(values, size), None
    if array.dtype.kind == "f":
        if (is_nan := np.isnan(array)).any():
            array, missing = np.where(is_nan, 0, array), is_nan
        if data_type == pa.int64():
            array = array.astype(np.int64)
    return pa.array(array, mask=missing).cast(data_type)


def _verdicts(cells: CellBatch, found: Evaluation) -> pa.Table:
    strata = len(TRUTHS) * len(cells)
    columns = _masses(cells.ids, found.sample, found.exact, column.VERDICT_PAIRS)
    can_occur = np.ones(strata * len(VERDICTS) ** 2, bool)
    for school, of_pair in zip(SCHOOLS, (FREQUENTIST_OF_PAIR, BAYESIAN_OF_PAIR), strict=True):
        verdicts = np.tile(of_pair, strata)
        if cells.design.rules.of(school).is_applied:
            columns[school] = words(verdicts, VERDICTS)
        else:  # every study was counted as undecided, and that school's column is null
            can_occur &= verdicts == UNDECIDED
    table = as_table(columns, SCHEMAS["verdicts"], can_occur.size)
    return table if can_occur.all() else table.filter(can_occur)


def _pvalues(cells: CellBatch, found: Evaluation) -> pa.Table:
    strata = len(TRUTHS) * len(cells)
    low, high = np.tile(column.P_EDGES[:-1], strata), np.tile(column.P_EDGES[1:], strata)
    columns = _masses(cells.ids, found.sample, found.exact, column.P_BINS)
    return as_table({**columns, "p_low": low, "p_high": high}, SCHEMAS["pvalues"], low.size)


def _stopping(cells: CellBatch, found: Evaluation, size_type: pa.DataType) -> pa.Table:
    sample, looks = found.sample, found.plan.looks
    shape = len(cells), len(TRUTHS), looks.max(), len(VERDICTS)
    cell, _, look, verdict = np.indices(shape).reshape(len(shape), -1)
    columns = _masses(cells.ids, sample, found.exact, sample.layout.stops)
    columns["n"] = sample.look_sizes[cell, look]
    columns["verdict"] = words(verdict, VERDICTS)
    table = as_table(columns, with_size_type("stopping", size_type), cell.size)
    is_own = look < looks[cell]  # the tallies are as wide as the cell with most looks
    return table if is_own.all() else table.filter(is_own)


def _boundaries(cells: CellBatch, found: Evaluation, size_type: pa.DataType) -> pa.Table:
    plan = found.plan
    cell = np.repeat(np.arange(len(cells)), plan.looks)
    look = np.arange(cell.size) - plan.first_rows[cell]
    place: Columns = {"cell": words(cell, cells.ids), "look": look + 1, "n": plan.look_sizes[cell, look]}
    return as_table({**place, **boundary_columns(found)}, with_size_type("boundaries", size_type), cell.size)


def _masses(ids: Names, sample: Sample, exact: Sample | None, outcomes: slice) -> Columns:
    """The count and the probabilities of some outcomes, with a row for each cell, truth and outcome."""
    counts, probability = sample.tallies[..., outcomes], _probabilities(sample, outcomes)
    size, truths, width = counts.shape
    columns: Columns = {
        "cell": words(np.arange(size, dtype=np.int32).repeat(truths * width), ids),
        "truth": words(np.tile(np.arange(truths, dtype=np.int32).repeat(width), size), TRUTHS),
        "count": counts.astype(np.int64).ravel(),
    }
    if exact:
        known = _probabilities(exact, outcomes)
        is_undrawn = ~sample.tallies[..., column.STUDIES].any(axis=1)
        probability[is_undrawn] = known[is_undrawn]
        columns["probability_exact"] = known.ravel()
    columns["probability"] = probability.ravel()
    return columns


@ignore_fp_errors
def _probabilities(sample: Sample, outcomes: slice) -> Floats:
    """Weighted by lambda, and given that the replicate did not fail, so that they sum to 1 over a cell."""
    unit = replicate_weights(sample.drawn, sample.weights)
    failed = sample.tallies[..., column.FAILURES].any(axis=1)
    surviving_share = (unit[failed] * sample.tallies[failed, :, column.STUDIES]).sum(axis=1, keepdims=True)
    unit[failed] /= surviving_share
    return sample.tallies[..., outcomes] * unit[..., None]
