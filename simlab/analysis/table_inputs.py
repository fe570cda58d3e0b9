"""`simlab.evidence_table` and `simlab.evidence_grid`: many studies in, an `EvidenceTable` out."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.analysis import table_reading
from simlab.analysis.inputs import evidence, split_column_keys
from simlab.analysis.keywords import SAMPLING_KEYS, evidence_keys, is_array_key, read_keywords, typed_values
from simlab.analysis.running import ALWAYS_VALID_P, judge_looks
from simlab.analysis.running_plan import refuse_plan, refuse_scheduled_futility, split_plan
from simlab.analysis.running_table import RunningStudy
from simlab.analysis.table import EvidenceTable, GivenRows
from simlab.analysis.table_columns import Column, as_column, check_results, fill, wanted_results
from simlab.analysis.table_judging import Outcomes
from simlab.data.options import FileOptions
from simlab.distributions.reading import PRIOR
from simlab.errors import InputError
from simlab.formatting import counted
from simlab.keys.settings import Settings
from simlab.paths import user_path
from simlab.spec.design import MODEL
from simlab.spec.document import Node, parse, read_document
from simlab.spec.grid import combinations
from simlab.spec.ranges import RANGE_KEYS

if TYPE_CHECKING:
    from pandas import DataFrame

    from simlab.data.sheet import Sheet


def evidence_table(
    table: str | os.PathLike[str] | DataFrame,
    model: str | None = None,
    *,
    map: Mapping[str, str] | None = None,
    carry: Sequence[str] | str = (),
    results: Sequence[str] | str = (),
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    missing: Sequence[str] | str = (),
    decimal: str | None = None,
    **given: float | str | Mapping[str, float | str] | None,
) -> EvidenceTable:
    """Judge a table that has a study in each row. A bad row gets its reason, and the others go on.

    Parameters
    ----------
    table
        A file or a DataFrame, with columns named as the keys of `simlab.evidence`. A row leaves blank
        the keys that its model lacks. Other columns are carried through.
    model
        The model of all rows, if there is no column `model`.
    map
        The column of each key that has another name, as in ``{"n": "visitors"}``.
    carry
        Columns to leave unused, although they are named as keys, or nearly so.
    results
        Further attributes of `simlab.Evidence` to give columns, such as ``interval``; or ``all``.
    sheet, header, encoding, missing, decimal
        How to read the file, as in `simlab.evidence`.
    **given
        Keys that have one value in all rows. With `planned_n`, the rows are the cumulative looks of one
        study, which stops as `boundary`, `futility`, `stop_on` and `stop_when` say.

    Returns
    -------
    EvidenceTable
        With `planned_n` it is a `simlab.RunningStudy`, which also says whether to stop.
    """
    from simlab.data.reading import read_sheet  # it imports pandas

    shared, of_plan = split_plan(_shared_settings(model, given))
    source = user_path(table) if isinstance(table, str | os.PathLike) else table
    studies = read_sheet(source, FileOptions(sheet, header, encoding, _as_list(missing), decimal), 2)
    names = table_reading.choose_columns(studies, map or {}, _as_list(carry), shared.values)
    if MODEL.name not in (*names, *shared.values):
        raise InputError("name the model of all rows, or give the table a column `model`", MODEL.name)
    if not names or not studies.size:
        raise InputError(
            f"{studies.origin} has no studies: it needs rows, under columns that are named as keys such as "
            f"`n`, or with --map KEY=COLUMN. Its columns are {_listed(studies.names)}"
        )
    columns = {key: table_reading.read_column(studies, name, key) for key, name in names.items()}

    wanted = wanted_results(results)
    outcomes = Outcomes(studies.size, [*wanted, ALWAYS_VALID_P] if of_plan else wanted, names)
    _refuse_bad_cells(studies, names, columns, outcomes)
    unused = [name for name in studies.names if name not in names.values()]
    course = None
    if of_plan:
        carried = [studies.find(name) for name in _as_list(carry)]
        table_reading.refuse_columns_of_plan([name for name in unused if name not in carried])
        course = judge_looks(columns, shared, of_plan, outcomes, studies.place)
        check_results(outcomes.wanted, outcomes.results_of_rules)
    else:
        advice = (
            f". {_columns_read(names, unused)} --map KEY=COLUMN uses a column, and --carry COLUMN does not"
        )
        _judge(table_reading.batches(columns, shared, studies.size), outcomes, studies.place(0), advice)

    # A column that would lose something as numbers stays as it was typed.
    numbers = {
        names[key]: column.values
        for key, column in columns.items()
        if column.values.dtype.kind == "f" and not column.unreadable.any() and not studies.unit(names[key])
    }
    inputs = {
        name: numbers[name] if name in numbers else table_reading.as_typed(studies, name)
        for name in studies.names
    }
    notes = [*studies.notes, _columns_read(names, unused), *_notes_on_cells(names, columns, outcomes)]
    is_file = isinstance(source, os.PathLike)
    rows = GivenRows(
        inputs,
        notes,
        columns_used=names,
        place=studies.place,
        files=[source] if is_file else [],
        frame=None if is_file else source,
    )
    return RunningStudy(rows, outcomes, course, wanted) if course else EvidenceTable(rows, outcomes)


def _as_list(names: Sequence[str] | str) -> list[str]:
    return [names] if isinstance(names, str | int | float) else list(names)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _shared_settings(model: str | None, given: Mapping[str, object]) -> Settings:
    """The keys that have one value in all rows."""
    values, percentages = read_keywords(model or "", given)
    if model is None:
        del values[MODEL.name]
    _refuse_sampling(values)
    refuse_scheduled_futility(values)
    for name, value in values.items():
        if not is_array_key(name) and (np.ndim(value) or _is_list_or_range(value)):
            raise InputError(f"with a table, `{name}` takes one value: for several, give it a column", name)
    single = {
        name: value.item() if isinstance(value, np.ndarray) else value for name, value in values.items()
    }
    return Settings(single, percentages=percentages)


def _refuse_sampling(names: Collection[str]) -> None:
    for key in SAMPLING_KEYS:
        if key.name in names:
            raise InputError(f"`{key.name}` is for sampling the posterior of one study: remove it", key.name)


def _refuse_bad_cells(
    sheet: Sheet, names: Mapping[str, str], columns: Mapping[str, table_reading.KeyColumn], outcomes: Outcomes
) -> None:
    mixed = np.flatnonzero(table_reading.has_mixed_units(columns, sheet.size))
    outcomes.refuse(mixed, "only some of the means and sds are percentages: write them alike")
    for key, column in columns.items():
        if (rows := np.flatnonzero(column.unreadable)).size:
            reasons = table_reading.why_unreadable(sheet, names[key], key, rows)
            outcomes.refuse(rows, reasons.__getitem__)


def _judge(batches: Iterable[Settings], outcomes: Outcomes, first_place: str, advice: str = "") -> None:
    """Judge every batch. If no row can be judged, the fault is the whole table's, and is an error."""
    for batch in batches:
        outcomes.judge(batch)
    if not outcomes.is_ok.any():
        reason = f"{outcomes.status[0]}. No row can be judged{advice}"
        raise InputError(reason, row=0, origin=first_place)
    check_results(outcomes.wanted, outcomes.results_of_rules)


def _columns_read(names: Mapping[str, str], unused: Sequence[str]) -> str:
    used = [f"`{name}`" if name == key else f"`{name}` as {key}" for key, name in names.items()]
    return f"Columns used: {', '.join(used)}. Not used: {_listed(unused) or 'none'}."


def _notes_on_cells(
    names: Mapping[str, str], columns: Mapping[str, table_reading.KeyColumn], outcomes: Outcomes
) -> list[str]:
    notes = [
        f"No column gives `{key}`, so it takes its default: {default}."
        for key, default in outcomes.sizes_assumed.items()
    ]
    if percentages := [names[key] for key, column in columns.items() if column.is_percentage]:
        notes.append(f"Read as percentages: {_listed(percentages)}.")
    if blank := [f"`{key}` in {counted(rows, 'row')}" for key, rows in outcomes.defaults_taken.items()]:
        notes.append(f"Blank cells took their defaults: {', '.join(blank)}.")
    return notes


# Lists and ranges


def evidence_grid(
    model: str,
    *,
    raw_data: Mapping[str, Any] | None = None,
    results: Sequence[str] | str = (),
    **given: object,
) -> EvidenceTable:
    """Judge every combination of some lists and ranges. The first changes slowest.

    Parameters
    ----------
    model
        The test, as in `simlab.evidence`.
    raw_data
        In place of summaries: the keywords of `simlab.evidence` that give raw data, such as `data`.
    results
        Further attributes of `simlab.Evidence` to give columns, such as ``interval``; or ``all``.
    **given
        The keys of `simlab.evidence`. Each may be a list, a range such as
        ``{"from": 10, "to": 50, "step": 10}``, or either as the text of an experiment file.
    """
    if raw_data:
        of_columns, given = split_column_keys(model, given)
        raw_data = {**raw_data, **of_columns}
    nodes = {name: value if is_array_key(name) else _as_node(value) for name, value in given.items()}
    keywords = dict(typed_values(nodes, evidence_keys()))
    if PRIOR.parent in keywords and PRIOR.family.name in keywords:
        raise InputError(f"`{PRIOR.family.name}` is given twice: keep one", PRIOR.family.name)
    keywords = {
        PRIOR.family.name if name == PRIOR.parent else name: value for name, value in keywords.items()
    }
    swept = {name: value for name, value in keywords.items() if isinstance(value, Node)}
    single: dict[str, Any] = {name: value for name, value in keywords.items() if name not in swept}
    _refuse_sampling(keywords)
    refuse_plan(keywords)
    grid = combinations(swept)
    notes = []
    if raw_data or not swept:  # one study, which is read and checked as it would be alone
        firsts: dict[str, Any] = {name: _first_value(node) for name, node in swept.items()}
        study = evidence(model, **(raw_data or {}), **single, **firsts)
        shared, notes = study.judgement.settings, study.notes
    else:
        shared = _shared_settings(model, single)

    outcomes = Outcomes(grid.size, wanted_results(results))
    percentages = shared.percentages.difference(swept)
    batches = [
        replace(
            batch,
            values={**shared.values, **batch.values},
            percentages=percentages | batch.percentages,
            observations=shared.observations,
        )
        for batch in grid.batches
    ]
    _judge(batches, outcomes, "")
    inputs: dict[str, Column] = {}
    for batch in batches:
        assert batch.rows is not None
        shown = {name: _as_typed(batch, name) for name in swept or batch.values}
        fill(inputs, grid.size, batch.rows, shown)
    for name, used in outcomes.rounded.items():
        inputs[name][outcomes.is_ok] = used[outcomes.is_ok]
    sources = [(raw_data or {}).get(name) for name in ("data", "data2")]
    rows = GivenRows(
        {name.replace(".", "_"): column for name, column in inputs.items()},
        notes,
        columns_used={name: name.replace(".", "_") for name in inputs},
        files=[user_path(source) for source in sources if isinstance(source, str | os.PathLike)],
    )
    return EvidenceTable(rows, outcomes)


def _as_typed(batch: Settings, name: str) -> Column:
    """A key's values. A percentage keeps its sign, since it may be a lift and not hundredths."""
    values = as_column(batch.values[name], batch.size)
    if name in batch.percentages:
        return np.array([f"{100 * share:.12g}%" for share in values], object)
    return values


def _is_list_or_range(value: object) -> bool:
    if isinstance(value, str):
        return value.lstrip().startswith(("[", "{"))
    if isinstance(value, Mapping):
        return not value.keys().isdisjoint(RANGE_KEYS)
    return isinstance(value, Sequence) or bool(np.ndim(np.asarray(value)))


def _as_node(value: object) -> object:
    """A list or a range as the tree that an experiment file would give. Any other value stays as it is."""
    if not _is_list_or_range(value):
        return {name: _as_node(item) for name, item in value.items()} if isinstance(value, Mapping) else value
    if isinstance(value, str):
        return parse(value, value, numbered=False)
    entries = read_document({"values": value}).value
    assert isinstance(entries, dict)
    return entries["values"]


def _first_value(node: Node) -> object:
    """The first value of a list, or the start of a range."""
    if isinstance(node.value, list):
        return _first_value(node.value[0])
    return _first_value(node.value["from"]) if isinstance(node.value, dict) else node.plain(as_typed=True)
