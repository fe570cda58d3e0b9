"""`simlab.evidence`: keywords, arrays or raw data, checked and made into `Evidence`."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from simlab.analysis.evidence import Evidence
from simlab.analysis.judgement import SELECTION_KEYS, Judgement
from simlab.analysis.published import published_keys
from simlab.analysis.quantities import SampledPosterior
from simlab.analysis.rows import as_rows
from simlab.analysis.running_plan import PLAN_KEYS, refuse_plan
from simlab.data.layout import Layout
from simlab.data.options import FileOptions
from simlab.data.record import Summary
from simlab.data.supplied import Supplied
from simlab.distributions.reading import PRIOR
from simlab.errors import Caution, InputError, suggestion
from simlab.keys.declaration import Key
from simlab.keys.number_array import array_text
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings, Value
from simlab.measures.protocol_measures import SAMPLED_POSTERIOR
from simlab.models.base import Model
from simlab.models.observation import FARTHEST, STATISTIC, WINDOW
from simlab.protocols.rejection import RejectionSampling
from simlab.rules.analyst import LAMBDA
from simlab.spec.catalogue import Catalogue, catalogue
from simlab.spec.cells import CellBatch
from simlab.spec.design import MODEL, REPLICATES, SEED, choose_model
from simlab.spec.document import normal_key, scalar

if TYPE_CHECKING:
    from pandas import DataFrame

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
    return {name: list(keys) for name, keys in _keys_for_evidence(catalogue()).items()}


@lru_cache(maxsize=1)
def _keys_for_evidence(known: Catalogue) -> Mapping[str, Sequence[Key]]:
    """Those of the models, of the data, of the analyst, of a running study and of sampling, in that order."""
    of_models, of_data, of_analyst = [], [], []
    for key, section, _ in known.declarations:
        if key.simulation_only:
            continue
        if section == "model":
            of_models.append(key)
        elif section == "data":
            of_data.append(replace(key, name=key.name.removeprefix(RejectionSampling.name + ".")))
        elif section in ("analyst", "rule") or key.parent == PRIOR.parent or key == LAMBDA:
            of_analyst.append(key)
    of_data += published_keys()
    keys: dict[str, list[Key]] = {}
    for key in (*of_models, *of_data, *of_analyst, *SELECTION_KEYS, *PLAN_KEYS, *SAMPLING_KEYS):
        keys.setdefault(key.name, []).append(key)
    return keys


def is_array_key(name: str) -> bool:
    """Whether a summary of data is a row or a table, which is one value and not many studies."""
    return catalogue().is_array(f"{RejectionSampling.name}.{name}")


def _data_names() -> list[str]:
    """The keys that summarise data, in any model."""
    return catalogue().children(RejectionSampling.name)


def _sample_posterior(
    judgement: Judgement, is_one_set: bool, options: Mapping[str, Value]
) -> SampledPosterior:
    """Rejection sampling, on the same data as a cell with `observed`."""
    from simlab.evaluation.evaluate import evaluate  # it imports Numba

    if not is_one_set or any(map(np.ndim, options.values())):
        raise InputError(
            "`replicates` takes one set of data; for many, sweep `observed` in an experiment", REPLICATES.name
        )
    if not judgement.chosen.analyst.has_prior:
        raise InputError(
            "`replicates` samples the posterior, so it needs a `prior` and a Bayesian rule", REPLICATES.name
        )
    values = {
        f"{RejectionSampling.name}.{name}" if name in _data_names() else name: value
        for name, value in judgement.settings.values.items()
        if all(name != key.name for key in SELECTION_KEYS)  # they leave the posterior as it is
    }
    cells = CellBatch.read(replace(judgement.settings, values={**values, **options}))
    evaluation = evaluate(cells)
    (estimate,), (error,) = evaluation.estimate(SAMPLED_POSTERIOR)
    exact = evaluation.exact_value(SAMPLED_POSTERIOR)
    is_known = not np.isnan(estimate)
    return SampledPosterior(
        window=np.ravel(cells.parameters[WINDOW.name].value).item(),
        replicates=evaluation.drawn.item(),
        accepted=int(evaluation.sample.total(*SAMPLED_POSTERIOR.accumulators).sum()),
        estimate=float(estimate) if is_known else None,
        error=float(error) if is_known else None,
        exact=None if exact is None or np.isnan(exact[0]) else float(exact[0]),
    )


def typed_values(given: Mapping[str, object], known: Collection[str]) -> Iterator[tuple[str, object]]:
    """Each dotted key with the value that was given for it."""
    for typed, value in given.items():
        name = catalogue().dotted(normal_key(typed))
        if isinstance(value, Mapping) and not is_array_key(name):
            yield from typed_values({f"{name}.{child}": item for child, item in value.items()}, known)
        elif name not in known and name != PRIOR.parent:
            raise InputError(f"unknown key {typed!r}: {suggestion(name, known)}", name)
        elif value is not None:
            yield PRIOR.family.name if name == PRIOR.parent and isinstance(value, str) else name, value


def _read_value(key: str, value: object) -> Value:
    """A word, a number that was typed as text, or an array of doubles with NaN where it was masked."""
    if is_array_key(key):
        return array_text(value)
    if isinstance(value, str):
        read = scalar(value, "").value
        return read if isinstance(read, float) else value
    array = np.asanyarray(value)
    if array.dtype.kind not in "iuf" or not array.size:
        mapping = "a mapping such as {'family': 'cauchy', 'scale': 1}" if key == "prior" else ""
        raise InputError(
            f"`{key}` must be {mapping or 'a number, or an array of numbers that is not empty'}", key
        )
    return np.where(np.ma.getmask(array), np.nan, np.asarray(array, float))


def read_keywords(model: str, given: Mapping[str, object]) -> tuple[dict[str, Value], frozenset[str]]:
    """The values by dotted key, and the keys that were typed as percentages."""
    values: dict[str, Value] = {MODEL.name: str(model)}
    percentages = set()
    for name, value in typed_values(given, _keys_for_evidence(catalogue())):
        if name in values:
            raise InputError(f"`{name}` is given twice: keep one", name)
        values[name] = _read_value(name, value)
        if isinstance(value, str) and scalar(value, "").is_percentage:
            percentages.add(name)
    return values, frozenset(percentages)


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
    _refuse_summaries(supplied.keys.keys() & {"n", "n2", *_data_names()})
    _refuse_summaries(supplied.keys.keys() & {key.name for key in published_keys()})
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
        The test, such as ``t`` or ``two-proportions``, or a `simlab.Model` that you have registered.
    data
        A file, a DataFrame or a sample, in place of summaries. Many groups may be a list of samples.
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
    data_read = None
    if data is not None:
        tables = [data] if data2 is None else [data, data2]
        named = {name: _texts(value) for name, value in of_columns.items()}
        supplied = Supplied(tables, _texts(sheet), file_options, layout, named, values, f"model `{model}`")
        keys, data_read, notes = _summarise_data(model, supplied)
        values |= keys
    elif layout.given or _texts(sheet) or file_options != FileOptions(missing=[]) or data2 is not None:
        raise InputError("columns, groups, pairs and sheets describe `data`, which is missing", "data")
    if options and REPLICATES.name not in options:
        unused = next(iter(options))
        raise InputError(f"`{unused}` is never used: it needs `replicates`", unused)

    settings, rows, of_missing_values = as_rows(values)
    judgement = Judgement.read(replace(settings, percentages=percentages))
    cautions = [*(Caution(note, "data") for note in notes), *of_missing_values, *judgement.cautions(rows)]
    sampled = _sample_posterior(judgement, not rows.shape, options) if options else None
    return Evidence(judgement, rows, cautions, sampled, data_read)
