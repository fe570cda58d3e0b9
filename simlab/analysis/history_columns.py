"""Which columns of a table of past experiments hold what: as the user says, or by their usual names."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from simlab.data.sheet import Sheet
from simlab.errors import InputError, suggestion
from simlab.models import MODELS
from simlab.models.base import Model
from simlab.models.past_studies import PastStudies

Columns = dict[str, str]  # the name of a column, by key

# Each pattern is matched with the letters of a name, in lower case.
ESTIMATE = "(estimate|est|effect|effectsize|lift|uplift|loglift|logratio|difference|diff|delta|beta|yi)"
RATIO = "(ratio|rr|or|hr|riskratio|rateratio|oddsratio|hazardratio)"
INTERVAL = f"(ci|conf|confidence|interval|bound|limit|{ESTIMATE}|{RATIO})*"
LEVEL = "(ci|conf|confidence)level|ci|confidence"
USUAL_NAMES = {
    "estimate": ESTIMATE,
    "se": f"{ESTIMATE}?(se|standarderror|stderr|stderror|sei|sem){ESTIMATE}?",
    "variance": f"({ESTIMATE}|sampling)?(variance|var|vi){ESTIMATE}?",
    "low": f"{INTERVAL}(low|lower|lo|lb|ll|lcl|lci){INTERVAL}",
    "high": f"{INTERVAL}(high|upper|hi|ub|ul|ucl|uci){INTERVAL}",
}
ERROR_KEYS = (("se",), ("variance",), ("low", "high"))  # the ways to give an error, the best first
PERCENT_WORDS = {"percent", "pct", "pp"}

# The words in the names of an arm's columns. The first quantity that matches counts: n_events is no size.
QUANTITY_WORDS = {
    "sd": "sd|s|std|stdev|stddev",
    "mean": "mean|m|avg|average",
    "successes": "success(es)?|conv|conversions?|converted|events?|clicks",
    "n": "n|size|total|users|visitors|trials",
}
CONTROL_WORDS = {"control", "ctrl", "ctl", "baseline", "placebo"}
METAFOR_NAMES = {
    "n1i": "n treated",
    "ai": "events treated",
    "m1i": "mean treated",
    "sd1i": "sd treated",
    "n2i": "n control",
    "ci": "events control",
    "m2i": "mean control",
    "sd2i": "sd control",
}


class Summarised(NamedTuple):
    """A model that takes the summaries of past studies."""

    model: type[Model]
    studies: PastStudies


class Choice(NamedTuple):
    """The columns to read."""

    columns: Columns
    summarised: Summarised | None = None  # None for estimates with their errors


def words_of(name: str) -> list[str]:
    """The words and numbers of a name, in lower case: nControl2 has n, control and 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_named(name: str, pattern: str) -> bool:
    letters = "".join(word for word in words_of(name) if word.isalpha() and word not in PERCENT_WORDS)
    return bool(re.fullmatch(pattern, letters))


def says_percent(name: str) -> bool:
    """Whether a name gives its unit, as `lift (%)` does. The % of `95% CI` is no unit."""
    return "%" in re.sub(r"(?<!\d)\d\d?\s*%", "", name) or not PERCENT_WORDS.isdisjoint(words_of(name))


def usual_columns(sheet: Sheet, pattern: str) -> list[str]:
    """The columns of numbers whose names match one of the `USUAL_NAMES`."""
    return [name for name in sheet.names if is_named(name, pattern) and sheet.is_numeric(name)]


def as_options(columns: Mapping[str, str]) -> str:
    """The options that choose these columns, as they are typed in a shell."""
    return " ".join(f"--map {shlex.quote(f'{key}={name}')}" for key, name in columns.items())


def _summarised_models() -> list[Summarised]:
    """For each kind of summaries, the first model that declares it."""
    found: dict[tuple[str, ...], Summarised] = {}
    for model in MODELS.values():
        if model.past_studies:
            found.setdefault(tuple(model.past_studies.keys), Summarised(model, model.past_studies))
    return list(found.values())


def choose_columns(sheet: Sheet, typed: Mapping[str, str]) -> Choice:
    """The columns that were typed, and the others by their names. Estimates come before summaries."""
    models = _summarised_models()
    known = dict.fromkeys([*USUAL_NAMES, *(key for model in models for key in model.studies.keys)])
    for key in typed:
        if key not in known:
            raise InputError(f"`fit` has no key {key!r} to map: {suggestion(str(key), known)}", "map")
    given = {key: sheet.find(str(name)) for key, name in typed.items()}
    error_keys = [keys for keys in ERROR_KEYS if given.keys() <= {"estimate", *keys}]
    models = [model for model in models if given.keys() <= set(model.studies.keys)]
    if not error_keys and not models:
        raise InputError(f"the keys {', '.join(given)} do not go together. {_ways()}", "map")
    choice = _estimates(sheet, given, error_keys) or _summaries(sheet, given, models)
    if choice is None:
        listed = ", ".join(map(repr, sheet.names))
        raise InputError(
            f"{sheet.origin}: the columns that hold values are {listed}, and their names give no full set of "
            f"keys. {_ways()}"
        )
    names = list(choice.columns.values())
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{sheet.origin}: column {name!r} is given for two keys: choose another", "map")
    return choice


def _ways() -> str:
    """What a fit can read."""
    ways = ["estimate, and se (a standard error) or variance (its square)", "estimate, low, high (95% ends)"]
    for _, studies in _summarised_models():
        treated, control = (", ".join(arm.values()) for arm in (studies.treated, studies.control))
        ways.append(f"{control} (the control) and {treated} (the treated arm)")
    return "Give --map KEY=COLUMN for each key of one of these sets:\n  " + "\n  ".join(ways)


def _estimates(sheet: Sheet, given: Columns, error_keys: Sequence[Sequence[str]]) -> Choice | None:
    """The columns of the estimates and of their errors, if there are both."""
    for key, other in (("se", "variance"), ("variance", "se")):
        if key in given and (is_named(given[key], USUAL_NAMES[other]) or _has_word(given[key], other, key)):
            raise InputError(
                f"{sheet.origin}: by its name, column {given[key]!r} is the `{other}` and not the `{key}` "
                f"(a variance is a standard error squared): give {as_options({other: given[key]})} instead, "
                "or rename it"
            )
    for keys in error_keys:
        # A ratio's interval shows its scale; its standard error could be of the ratio or of the log.
        pattern = f"{ESTIMATE}|{RATIO}" if "low" in keys else ESTIMATE
        estimates = [given["estimate"]] if "estimate" in given else usual_columns(sheet, pattern)
        errors = {
            key: [given[key]] if key in given else usual_columns(sheet, USUAL_NAMES[key]) for key in keys
        }
        if not estimates or not all(errors.values()):
            continue
        columns = {"estimate": _only_one(sheet, "estimate", estimates)}
        for key, names in errors.items():
            suitable = [name for name in names if key in given or _may_describe(name, columns["estimate"])]
            if suitable:
                columns[key] = _only_one(sheet, key, suitable)
        if all(key in columns for key in keys):
            return Choice(columns)
    return None


def _only_one(sheet: Sheet, key: str, names: Sequence[str]) -> str:
    """The one column that could hold a key. One that is named as the key wins, and one in percent loses."""
    exact = [name for name in names if name.lower() == key]
    best = exact or [name for name in names if not says_percent(name)] or names
    if len(best) > 1:
        options = " or ".join(as_options({key: name}) for name in names)
        raise InputError(f"{sheet.origin}: several columns could be the `{key}`: give {options}")
    return best[0]


def _may_describe(error_name: str, estimate_name: str) -> bool:
    """Whether an error can be that of an estimate: se_lift is not the error of a difference."""
    subjects = [word for word in words_of(error_name) if re.fullmatch(f"{ESTIMATE}|{RATIO}", word)]
    return all(word in estimate_name.lower() for word in subjects)


def _has_word(name: str, word: str, without: str) -> bool:
    return word in words_of(name) and without not in words_of(name)


def _summaries(sheet: Sheet, given: Columns, models: Sequence[Summarised]) -> Choice | None:
    """The columns of two arms' summaries, if they can be read in just one way."""
    readings = [
        Choice(columns, model)
        for model in models
        for columns in _readings(sheet, given, model.studies)
        if given.items() <= columns.items()
    ]
    if len(readings) > 1:
        options = "".join(f"\n  {_reading_in_words(reading)}" for reading in readings)
        raise InputError(
            f"{sheet.origin}: the names leave open which arms to compare. Give one of these:{options}"
        )
    return readings[0] if readings else None


def _reading_in_words(reading: Choice) -> str:
    assert reading.summarised
    control = ", ".join(reading.columns[key] for key in reading.summarised.studies.control.values())
    return f"if the control is ({control}): {as_options(reading.columns)}"


def _readings(sheet: Sheet, given: Columns, studies: PastStudies) -> Iterator[Columns]:
    """The columns that are given or named as keys; failing that, each pair of arms that the names allow."""
    by_key = {name.strip().lower(): name for name in sheet.names} | given
    if all(key in by_key for key in studies.keys):
        yield {key: by_key[key] for key in studies.keys}
        return
    arms = _arms(sheet.names, list(studies.control))
    controls = [label for label in arms if CONTROL_WORDS.intersection(label)]
    for control in controls or arms:
        for treated in arms:
            if treated != control:
                columns = {key: arms[control][quantity] for quantity, key in studies.control.items()}
                columns |= {key: arms[treated][quantity] for quantity, key in studies.treated.items()}
                yield {key: columns[key] for key in studies.keys}


def _arms(names: Sequence[str], quantities: Sequence[str]) -> dict[tuple[str, ...], Columns]:
    """The arms that have one column for each quantity, by the words that are left in those names."""
    arms: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for name in names:
        words = words_of(METAFOR_NAMES.get(name.lower(), name))
        label = tuple(word for word in words if not re.fullmatch("|".join(QUANTITY_WORDS.values()), word))
        for quantity, pattern in QUANTITY_WORDS.items():
            if any(re.fullmatch(pattern, word) for word in words):
                arms.setdefault(label, {}).setdefault(quantity, []).append(name)
                break
    return {
        label: {quantity: arm[quantity][0] for quantity in quantities}
        for label, arm in arms.items()
        if all(len(arm.get(quantity, ())) == 1 for quantity in quantities)
    }
