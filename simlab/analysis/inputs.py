"""`simlab.evidence`: keywords, arrays or raw data, checked and made into `Evidence`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from simlab.analysis.evidence import Evidence
from simlab.analysis.judgement import Judgement
from simlab.analysis.keywords import SAMPLING_KEYS, data_names, read_keywords
from simlab.analysis.published import published_keys
from simlab.analysis.rows import as_rows
from simlab.analysis.running_plan import refuse_plan
from simlab.analysis.sampled_posterior import sample_posterior
from simlab.data.layout import Layout
from simlab.data.options import FileOptions
from simlab.data.record import Summary
from simlab.data.supplied import Supplied
from simlab.errors import Caution, InputError
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings
from simlab.models.base import Model
from simlab.models.observation import FARTHEST, STATISTIC
from simlab.spec.design import MODEL, REPLICATES, choose_model

if TYPE_CHECKING:
    from pandas import DataFrame


def _text(label: object) -> str | None:
    """A column's name or a label, which in a DataFrame may be a number."""
    return None if label is None else str(label)


def _texts(labels: object) -> list[str]:
    """None, one or several of them. A mapping gives each as `label=value`."""
    if isinstance(labels, Mapping):
        return [f"{label}={value}" for label, value in labels.items()]
    if isinstance(labels, Iterable) and not isinstance(labels, str):
        return [str(label) for label in labels]
    return [] if labels is None else [str(labels)]


def split_column_keys(model: str, given: Mapping[str, object]) -> tuple[dict[str, object], dict[str, object]]:
    """Of the keywords beside raw data: those by which the model names columns, and the others."""
    names = _model_class(model).column_keys
    of_columns = {name: value for name, value in given.items() if name in names}
    return of_columns, {name: value for name, value in given.items() if name not in names}


def _model_class(model: str) -> type[Model]:
    return choose_model(Reader(Settings({MODEL.name: str(model)})))


def _summarise_data(model: str, supplied: Supplied) -> Summary:
    """Raw data as the keys of a model, or of the one that it restates them for."""
    of_summaries = {*data_names(), *(key.name for key in published_keys())} - _model_key_names(model)
    _refuse_summaries(supplied.keys.keys() & {"n", "n2", *of_summaries})
    summary = _model_class(model).read_data(supplied)
    _refuse_summaries(supplied.keys.keys() & summary.keys.keys() & _model_key_names(model))
    statistic = summary.keys.get(STATISTIC.name)
    if isinstance(statistic, float) and abs(statistic) > FARTHEST:
        raise InputError(
            f"the data fit all but perfectly: the test statistic is {statistic:.3g}, past the limit of 1e9",
            "data",
        )
    return summary


def _model_key_names(model: str) -> set[str]:
    return {key.name for key in _model_class(model).keys}


def _refuse_summaries(names: Iterable[str]) -> None:
    for name in sorted(names):
        raise InputError(f"`{name}` comes from the data: give summaries or `data`, not both", name)


def evidence(
    model: str,
    *,
    data: str | os.PathLike[str] | DataFrame | ArrayLike | None = None,
    data2: str | os.PathLike[str] | DataFrame | ArrayLike | None = None,
    columns: Sequence[str] | str = (),
    group: str | None = None,
    control: str | None = None,
    compare: Sequence[str] | str = (),
    id: str | None = None,
    success: str | None = None,
    trials: str | None = None,
    frequency: str | None = None,
    paired: bool = False,
    categorical: Sequence[str] | str = (),
    numeric: Sequence[str] | str = (),
    sheet: Sequence[str] | str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    missing: Sequence[str] | str = (),
    decimal: str | None = None,
    **given: ArrayLike | Mapping[str, ArrayLike] | None,
) -> Evidence:
    """Judge data by both schools.

    Parameters
    ----------
    model
        The test, such as ``t`` or ``two-proportions``, or a model that you have registered.
    data
        A file, a DataFrame or a sample, in place of summaries. Many groups may be a list of samples.
        A plugin's `analyse` gets them in the form that its `sample` returns.
    data2
        The second group's file, DataFrame or sample, where `data` is the first.
    columns
        The columns of the file to use.
    group
        The column that names the groups.
    control
        The control group. theta is the other group against it.
    compare
        Two of several groups, the control first: ``["a", "b"]`` or ``"a,b"``.
    id
        With `paired` and `group`: the column that says whose each row is.
    success
        Which of two words counts as a success.
    trials
        The column of trials, where rows are totals. `columns` then names the successes.
    frequency
        The column that says how many observations each row stands for.
    paired
        Whether the two samples are pairs. Their differences are tested; or for 0/1 outcomes, by McNemar's
        exact test, the pairs that disagree.
    categorical, numeric
        Of a regression's predictors that are numbers: those that are codes of categories, and those that
        are amounts. With `data`, its keys `tested` and `kept` name columns too: ``["a", "a:b"]``.
    sheet
        The sheet of a workbook; or two, if each group has its own.
    header
        The line that names the columns; 0 if there is none.
    encoding
        The file's text encoding, if it is ambiguous.
    missing
        Further codes for a missing value, such as ``"-99"``.
    decimal
        The file's decimal mark, if it is ambiguous.
    **given
        The keys that `simlab.evidence_keys` lists: those of the model, the summaries of the data, and
        those of the analyst and the rules. Write `lambda` as ``lambda_``, and a nested key as
        ``prior_scale=1`` or ``prior={"scale": 1}``. Numbers may be arrays, which are broadcast.
        `replicates` adds the rejection-sampling estimate of the posterior.

    Returns
    -------
    Evidence
        The p-value, the Bayes factor, the verdicts and more.
    """
    of_columns, others = ({}, given) if data is None else split_column_keys(model, given)
    values, percentages = read_keywords(model, others)
    refuse_plan(values)
    notes: list[str] = []
    options = {key.name: values.pop(key.name) for key in SAMPLING_KEYS if key.name in values}
    layout = Layout(
        columns=_texts(columns),
        group=_text(group),
        control=_text(control),
        compare=compare.split(",") if isinstance(compare, str) else _texts(compare),
        id=_text(id),
        success=_text(success),
        trials=_text(trials),
        frequency=_text(frequency),
        paired=paired,
        categorical=_texts(categorical),
        numeric=_texts(numeric),
    )
    file_options = FileOptions(header=header, encoding=encoding, missing=_texts(missing), decimal=decimal)
    data_read = observations = None
    if data is not None:
        tables = [data] if data2 is None else [data, data2]
        named = {name: _texts(value) for name, value in of_columns.items()}
        supplied = Supplied(tables, _texts(sheet), file_options, layout, named, values, f"model `{model}`")
        keys, data_read, notes, observations = _summarise_data(model, supplied)
        values |= keys
    elif layout.given or _texts(sheet) or file_options != FileOptions(missing=[]) or data2 is not None:
        raise InputError("columns, groups, pairs and sheets describe `data`, which is missing", "data")
    if options and REPLICATES.name not in options:
        unused = next(iter(options))
        raise InputError(f"`{unused}` is never used: it needs `replicates`", unused)

    settings, rows, of_missing_values = as_rows(values)
    judgement = Judgement.read(replace(settings, percentages=percentages, observations=observations))
    cautions = [*(Caution(note, "data") for note in notes), *of_missing_values, *judgement.cautions(rows)]
    sampled = sample_posterior(judgement, not rows.shape, options) if options else None
    return Evidence(judgement, rows, cautions, sampled, data_read)
