"""What a run found, in a few plain sentences. Every view of the results leads with them."""

import math

import pyarrow as pa

from simlab.formatting import number, with_commas
from simlab.results.comparison import comparison_manifest, comparison_readings, is_comparison
from simlab.results.headlines import asked_measures, leading_measures
from simlab.results.manifest import Manifest
from simlab.results.readings import TOO_FEW, Reading, differ, readings, solution_text, unsolved
from simlab.results.slices import Columns, Value, given_values, settings_in_words, slice_of

__all__ = ["asked_measures", "findings"]

MAX_MEASURES = 4
MIN_TURN = 0.05  # of the range: a smaller peak or dip is not worth words
MAX_FLAT_SPREAD = 0.2  # of the value; a wider line is not called flat, however noisy
NO_TREND = ("seed", "replicates")
UNSOLVED = "Nothing was found that meets the goal"
MAX_KEYS = 3  # a cell with more is named by those that tell it from the others
WORDS = {
    "type1_error": "the type I error rate",
    "power": "the power",
    "false_discovery_rate": "the share of rejections that are false",
    "bayes_type1_error": "the Bayesian's type I error rate",
    "bayes_power": "the Bayesian's power",
    "bayes_false_discovery_rate": "the share of the Bayesian's rejections that are false",
    "lindley_rate": "the share of studies where the frequentist rejects H0 and the Bayesian accepts it",
    "disagreement_rate": "the share of studies where the two schools disagree",
    "mismatch_rate": "the share of studies where only one school rejects",
    "false_ship_rate": "the share of shipped changes with no gain",
    "bayes_false_ship_rate": "the share of the Bayesian's shipped changes with no gain",
    "exaggeration": "the factor by which significant estimates exaggerate the effect",
    "replication_rate": "the share of significant results that replicate",
    "wrong_sign_rate": "the share of significant results with the wrong sign",
    "mean_n": "the mean n at the stop",
    "mean_n_h0": "the mean n at the stop under H0",
    "mean_n_h1": "the mean n at the stop under H1",
    "p_value": "the p-value",
    "posterior_null": "P(H0 | data)",
    "sampled_posterior_null": "the share of true nulls among studies that match the data",
}
COMPARED = ("type1_error", "power", "false_ship_rate", "mean_n")

Measured = dict[str, list[Reading]]  # by what each is called in a sentence


def findings(manifest: Manifest, summary: pa.Table) -> list[str]:
    """The sentences that say what was found, as plain text. Their numbers are those of the tables."""
    places = given_values(manifest, summary)
    is_unsolved = unsolved(summary)
    rows = [row for row in range(summary.num_rows) if not is_unsolved[row]]
    if not rows:
        return [UNSOLVED + ("." if summary.num_rows == 1 else " in any cell.")]
    measured = _measured(manifest, summary, rows)
    if not measured:
        sentences = ["No measure has a value."]
    elif summary.num_rows == 1:
        sentences = _of_one_cell(manifest, summary, measured)
    elif is_comparison(manifest):
        labels = comparison_manifest(manifest, summary).swept
        sentences = _ranges(measured, {name: summary[name].to_pylist() for name in labels}, rows)
    else:
        sentences = _trends(manifest, summary, measured, places, set(rows)) or _ranges(measured, places, rows)
    if count := sum(is_unsolved):
        sentences.append(f"{UNSOLVED} in {count:,} of the {summary.num_rows:,} cells.")
    return sentences


def _measured(manifest: Manifest, summary: pa.Table, rows: list[int]) -> Measured:
    """The few columns to speak of, of those that have a value in these rows."""
    measured: Measured = {}
    if is_comparison(manifest):
        compared = comparison_readings(manifest, summary)
        names = WORDS if manifest.stopping_schools else WORDS | {"mean_n": "the sample size"}
        measured = {names[name]: compared[name] for name in COMPARED}
    else:
        if summary.num_rows > 1:
            for name in manifest.solved_columns():
                measured[f"the {name} that meets the goal"] = _solutions(manifest, summary, name)
        for name in leading_measures(manifest):
            measured[WORDS.get(name, manifest.label(name))] = readings(manifest, summary, name)
    known = [words for words, found in measured.items() if any(_is_known(found[row]) for row in rows)]
    return {words: measured[words] for words in known[:MAX_MEASURES]}


def _solutions(manifest: Manifest, summary: pa.Table, name: str) -> list[Reading]:
    """A solved column, without the cells that were given its value."""
    errors = summary[manifest.companion("error", name) or name].to_pylist()
    pairs = zip(readings(manifest, summary, name), errors, strict=True)
    return [Reading(None) if error is None else reading for reading, error in pairs]


def _is_known(reading: Reading) -> bool:
    return reading.value is not None and not (reading.is_bound and str(reading) == TOO_FEW)


def _in_words(reading: Reading) -> str:
    return with_commas(str(reading)).replace("<", "under ").replace(">", "over ")


def _shared_bound(found: list[Reading], rows: list[int]) -> str | None:
    """If these rows are all bounds on one side, the loosest in words. Such bounds show no trend."""
    for side, loosest in (("<", max), (">", min)):
        if all(str(found[row]).startswith(side) for row in rows):
            return _in_words(found[loosest(rows, key=lambda row: float(str(found[row])[1:]))])
    return None


def _sentence(text: str) -> str:
    """With a capital, unless it starts with the name of a column."""
    return (text[0].upper() + text[1:] if text.startswith("the ") else text) + "."


def _of_one_cell(manifest: Manifest, summary: pa.Table, measured: Measured) -> list[str]:
    sentences = [_sentence(f"{words} is {_in_words(found[0])}") for words, found in measured.items()]
    solved = [
        f"{name} = {with_commas(solution_text(readings(manifest, summary, name)[0]))}"
        for name in manifest.columns_with("solved")
    ]
    return [f"The goal is met at {' and '.join(solved)}.", *sentences] if solved else sentences


def _ranges(measured: Measured, places: Columns, rows: list[int]) -> list[str]:
    """For each measure its least and greatest value, and where they are."""

    def at(found: list[Reading], row: int) -> str:
        place = settings_in_words(_place(places, row))
        return _in_words(found[row]) + (f" ({place.removeprefix('name = ')})" if place else "")

    sentences = []
    for words, found in measured.items():
        known = [row for row in rows if _is_known(found[row])]
        low, high = _extremes(found, known)
        bound = _shared_bound(found, known)
        shared = bound or _in_words(found[low])
        if not bound and str(found[low]) != str(found[high]):
            sentences.append(_sentence(f"{words} ranges from {at(found, low)} to {at(found, high)}"))
        elif len(known) == len(found):
            sentences.append(_sentence(f"{words} is {shared} throughout"))
        elif len(known) > 1:
            sentences.append(_sentence(f"{words} is {shared} in {len(known):,} of the {len(found):,} cells"))
        else:
            sentences.append(_sentence(f"{words} is {at(found, low)}"))
    return sentences


def _place(places: Columns, row: int) -> dict[str, Value]:
    """The settings that name a cell."""
    settings = {name: values[row] for name, values in places.items() if values[row] is not None}
    if len(settings) <= MAX_KEYS:
        return settings
    telling = {}
    alike = list(range(len(next(iter(places.values())))))
    for name, value in settings.items():
        still_alike = [other for other in alike if places[name][other] == value]
        if len(still_alike) < len(alike):
            telling[name], alike = value, still_alike
    return telling


def _extremes(found: list[Reading], rows: list[int]) -> tuple[int, int]:
    """The rows of the least and of the greatest value."""
    values = {row: found[row].value or 0.0 for row in rows}
    return min(values, key=values.__getitem__), max(values, key=values.__getitem__)


def _trends(
    manifest: Manifest, summary: pa.Table, measured: Measured, places: Columns, solved: set[int]
) -> list[str]:
    """How the measures move along the line of the slice in which the first moves most; nothing if no line."""
    axis, series, _, _ = slice_of(manifest, summary)
    if axis is None or axis in NO_TREND:
        return []
    first = next(iter(measured.values()))
    along = {row: value for row, value in enumerate(places[axis]) if isinstance(value, int | float)}
    lines = [
        sorted((row for row in line if row in solved and row in along), key=along.__getitem__)
        for line in series
    ]
    if 2 * sum(len(line) for line in lines if len(line) > 2) <= sum(map(len, series)):
        return []  # most cells are separate cases, and lie on no line
    lines = [
        line for line in lines if len(line) > 2 and _is_known(first[line[0]]) and _is_known(first[line[-1]])
    ]
    if not lines:
        return []
    line = max(lines, key=lambda line: _spread(first, line))
    if not _spread(first, line) and _spread(first, [row for line in series for row in line if row in solved]):
        return []  # a flat line would hide that other cells differ
    labels = {row: f"{axis} = {number(along[row])}" for row in line}
    courses = [
        f"{words} {_course(found, line, labels)}"
        for words, found in measured.items()
        if _is_known(found[line[0]]) and _is_known(found[line[-1]])
    ]
    others = settings_in_words({name: values[line[0]] for name, values in places.items() if name != axis})
    opening = f"As {axis} goes from {number(along[line[0]])} to {number(along[line[-1]])}"
    if others:
        opening += f" (at {others})"
    return [
        f"{opening}, {courses[0]}.",
        *(f"Meanwhile {course}." for course in courses[1:2]),
        *map(_sentence, courses[2:]),
    ]


def _spread(found: list[Reading], rows: list[int]) -> float:
    low, high = _extremes(found, [row for row in rows if _is_known(found[row])])
    return (found[high].value or 0.0) - (found[low].value or 0.0)


def _course(found: list[Reading], line: list[int], labels: dict[int, str]) -> str:
    """From where to where a measure goes, with any peak or dip between that is clearly more than noise."""
    known = [row for row in line if _is_known(found[row])]
    start, end = found[line[0]], found[line[-1]]
    if bound := _shared_bound(found, known):
        return f"stays {bound}"
    if all(str(found[row]) == str(start) for row in known):
        return f"stays at {_in_words(start)}"
    low, high = _extremes(found, known)
    spread = _spread(found, line)
    is_narrow = spread < MAX_FLAT_SPREAD * abs(start.value or 0)
    moves = differ(found[low], found[high], 0, among=math.comb(len(known), 2))
    if is_narrow and not moves and not any(found[row].is_bound for row in known):
        return f"stays near {_in_words(start)}"
    turns = [
        f"a {turn} of {_in_words(found[row])} at {labels[row]}"
        for turn, row in zip(("low", "peak"), (low, high), strict=True)
        if all(differ(found[row], other, MIN_TURN * spread, among=len(known)) for other in (start, end))
    ]
    course = f"goes from {_in_words(start)} to {_in_words(end)}"
    return f"{course}, with {' and '.join(turns)}" if turns else course
