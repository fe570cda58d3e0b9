"""The tables of text that show a summary: which cells, which columns, and how to read them."""

from typing import NamedTuple

import pyarrow as pa

from simlab.formatting import plain
from simlab.results.comparison import (
    DECISION,
    MEASURES,
    comparison_manifest,
    comparison_readings,
    is_comparison,
)
from simlab.results.headlines import asked_measures, headline_measures, leading_measures, observed_columns
from simlab.results.manifest import Manifest
from simlab.results.readings import TOO_FEW, Reading, column, differ, moot, readings, unsolved
from simlab.results.slices import Slice, settings_in_words, slice_of
from simlab.results.text_tables import View

UNSOLVED = "unsolved"
BY_TRUTH = ("mean_n_h0", "mean_n_h1")  # a comparison has their mean
ERRORS = "± is the standard error of a simulated value; values without it are exact."
ALL_EXACT = "These values are exact."
BOUNDS = "< and > mark a bound, given where few events were drawn."
NO_BOUND = f'"{TOO_FEW}": too few events even for a bound.'
UNKNOWN_ERROR = "± ? marks an unknown error."
NO_VALUE = "A measure has a dash where it does not apply, as when its condition never occurs."
OWN_MEASURES = "Each row has the measures of the rule that decides there."
SHIPPING = "To ship is to reject upwards."
NO_SHIPPING = "Under `alternative: less` nothing ships, so there are no measures of shipping."
AT_NEAREST = f"An {UNSOLVED} row has the measures of the value that came nearest to the goal."
ACCEPTED = (
    "`accepted` counts the draws that match the data; where they hold few of either truth, their share of "
    "nulls gives way to the exact one, if it is known."
)
BAYESIAN_STOP = "Where the Bayesian rule stops the study, its own rates are those that start with bayes_."
OTHER_WORLDS = (
    "The goal if the world is not as assumed: with the odds of H0 halved (lambda_lower) or doubled, or the "
    "effect halved or 1.5 times as large. Changes that make no clear difference are left out."
)

Texts = dict[str, list[str]]  # the columns of a view, by their headings
Measured = dict[str, list[Reading]]


class Shown(NamedTuple):
    """The views of a summary, and the measures of which they show a value that rests on few events."""

    views: list[View]
    thin: set[str]


def summary_views(manifest: Manifest, summary: pa.Table, max_rows: int) -> Shown:
    """The main measures of a slice of the cells; and for a calibration, its goal in other worlds."""
    part = slice_of(manifest, summary, max_rows)
    cells = summary.take(part.rows)
    sentences = _how_sliced(part, summary.num_rows)
    if is_comparison(manifest):
        return _comparison_views(manifest, summary, cells, sentences)
    labels = _labels(manifest, cells, [name for name in manifest.swept if name not in part.held])
    if not manifest.swept and not manifest.solved:
        labels = _labels(manifest, cells, [name for name in map(manifest.column_of, ("model", "n")) if name])
    solved = {name: _key_texts(manifest, cells, name) for name in manifest.columns_with("solved")}
    headlines = headline_measures(manifest)
    names = [*observed_columns(manifest), *(name for name in leading_measures(manifest) if name in headlines)]
    measured = {name: readings(manifest, cells, name) for name in names if not all(moot(cells, name))}
    if "bayesian" in manifest.stopping_schools:
        sentences.append(BAYESIAN_STOP)
    if observed_columns(manifest):
        sentences.append(ACCEPTED)
    if any(unsolved(cells)):
        sentences.append(AT_NEAREST)
    if any(any(moot(cells, name)) for name in names):
        sentences.append(NO_SHIPPING)
    sentences += _of_familywise(manifest)
    views = [_view(labels, solved | _texts(measured), [*sentences, *_legend(measured)])]
    if worlds := _other_worlds(manifest, cells):
        views.append(_view(labels, _texts(worlds), [OTHER_WORLDS]))
    return Shown(views, {name for name, found in measured.items() if any(own.is_thin for own in found)})


def _comparison_views(manifest: Manifest, summary: pa.Table, cells: pa.Table, sentences: list[str]) -> Shown:
    """The measures of each cell's deciding rule, any others that were asked for, and what was solved for."""
    labels = _labels(manifest, cells, comparison_manifest(manifest, summary).swept)
    schools, is_unsolved = column(cells, DECISION), unsolved(cells)
    compared = comparison_readings(manifest, cells)
    measured = {name: found for name, found in compared.items() if not all(moot(cells, name))}
    thin = {
        f"bayes_{name}" if school == "bayesian" and f"bayes_{name}" in manifest.measures else name
        for name, found in measured.items()
        for own, school in zip(found, schools, strict=True)
        if own.is_thin
    }
    for name in _further_measures(manifest):
        pairs = zip(readings(manifest, cells, name), is_unsolved, strict=True)
        measured[name] = [Reading(None) if failed else own for own, failed in pairs]
        thin |= {name for own in measured[name] if own.is_thin}
    texts = {
        name: [UNSOLVED if failed else text for text, failed in zip(own, is_unsolved, strict=True)]
        for name, own in _texts(measured).items()
    }
    never_ships = moot(cells, "mean_gain")
    sentences = [
        *sentences,
        OWN_MEASURES,
        *[SHIPPING] * (not all(never_ships)),
        *[NO_SHIPPING] * any(never_ships),
    ]
    views = [_view(labels, texts, [*sentences, *_of_familywise(manifest), *_legend(measured)])]
    solutions: Texts = {}
    for name in manifest.columns_with("solved"):
        readers = manifest.roles[name].schools
        solutions[name] = [
            plain(None) if readers and school not in readers else text
            for text, school in zip(_key_texts(manifest, cells, name), schools, strict=True)
        ]
    if solutions.keys() - labels.keys():
        views.append(_view(labels, solutions, ["The design of each row, as given or as solved for."]))
    return Shown(views, thin)


def _further_measures(manifest: Manifest) -> list[str]:
    """Those that were asked for, or came with a protocol or a plugin, and that a comparison lacks."""
    further = [name for name in manifest.measures if not manifest.roles[name].is_standard]
    further = [name for name in further if name not in BY_TRUTH]
    names = dict.fromkeys([*asked_measures(manifest), *further])
    return [name for name in names if name.removeprefix("bayes_") not in MEASURES]


def _how_sliced(part: Slice, cells: int) -> list[str]:
    """Which cells are shown, and where the rest are; nothing if all are shown."""
    if len(part.rows) == cells:
        return []
    choices = [f"those with {settings_in_words(part.held)}"] if part.held else []
    if len(part.rows) < sum(map(len, part.series)):
        choices.append(f"spread evenly over {f'the values of {part.axis}' if part.axis else 'the sweep'}")
    return [
        f"Shown are {len(part.rows)} of {cells:,} cells: {', '.join(choices)}.",
        "All are in summary.parquet (in Python, results.summary).",
    ]


def _of_familywise(manifest: Manifest) -> list[str]:
    names = [name for name in manifest.measures if manifest.roles[name].is_familywise]
    return [f"All but {', '.join(names)} are of the reported study, given its own truth."] if names else []


def _other_worlds(manifest: Manifest, cells: pa.Table) -> Measured:
    """The other worlds' columns in which some cell clearly differs from the world that was assumed."""
    worlds = {}
    for name in manifest.columns_with("other_world"):
        pairs = zip(readings(manifest, cells, name), unsolved(cells), strict=True)
        found = [Reading(None) if failed else own for own, failed in pairs]
        assumed = readings(manifest, cells, str(manifest.roles[name].of), prefer_exact=True)
        if any(
            differ(own, usual, 0) and str(own) != str(usual)
            for own, usual in zip(found, assumed, strict=True)
        ):
            worlds[name] = found
    return worlds


def _labels(manifest: Manifest, cells: pa.Table, names: list[str]) -> Texts:
    """The columns that tell the rows apart, without those that are empty in these cells."""
    filled = [name for name in names if cells[name].null_count < cells.num_rows]
    return {name: _key_texts(manifest, cells, name) for name in filled}


def _key_texts(manifest: Manifest, cells: pa.Table, name: str) -> list[str]:
    """A key's values. One that was solved for on draws has an error."""
    texts = [plain(value) for value in column(cells, name)]
    if manifest.roles[name].role == "solved":
        for row, (own, failed) in enumerate(
            zip(readings(manifest, cells, name), unsolved(cells), strict=True)
        ):
            if own.value is None and failed:
                texts[row] = UNSOLVED
            elif own.error:
                texts[row] = str(own)
    return texts


def _texts(measured: Measured) -> Texts:
    return {name: list(map(str, found)) for name, found in measured.items()}


def _legend(measured: Measured) -> list[str]:
    """What the marks in a table mean, for those that it has."""
    found = [own for column_ in measured.values() for own in column_ if own.value is not None]
    bounds = {str(own) for own in found if own.is_bound}
    is_needed = {
        ALL_EXACT: bool(found) and all(own.error == 0 for own in found),
        ERRORS: any(own.error != 0 and not own.is_bound for own in found),
        BOUNDS: bool(bounds - {TOO_FEW}),
        NO_BOUND: TOO_FEW in bounds,
        NO_VALUE: len(found) < sum(map(len, measured.values())),
        UNKNOWN_ERROR: any(own.error is None for own in found),
    }
    return [sentence for sentence in is_needed if is_needed[sentence]]


def _view(labels: Texts, values: Texts, sentences: list[str]) -> View:
    columns = labels | values
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return View(list(columns), rows, " ".join(sentences), len(labels))
