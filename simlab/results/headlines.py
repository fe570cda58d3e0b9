"""Which columns lead a view of the results.

Every design has the same two dozen standard measures, too many to show, so a few are picked here by name.
Any other measure was asked for or came with a protocol, and is always shown.
"""

from collections.abc import Iterator, Mapping

from simlab.results.manifest import Manifest

HEADLINES = (
    "type1_error",
    "power",
    "false_discovery_rate",
    "bayes_power",
    "lindley_rate",
    "null_given_lindley",
)
MIN_HEADLINES = 4  # the rest give way to the measures that are not standard
MAIN_RATES = (
    "type1_error",
    "power",
    "false_discovery_rate",
    "bayes_type1_error",
    "bayes_power",
    "bayes_false_discovery_rate",
    "lindley_rate",
    "reverse_rate",
    "disagreement_rate",
    "null_given_lindley",
)
ERROR_RATES = {"frequentist": ("type1_error", "power"), "bayesian": ("bayes_type1_error", "bayes_power")}
BAYESIAN_HEADLINES = ("bayes_type1_error", "bayes_power", "bayes_false_discovery_rate")
OBSERVED_HEADLINES = ("p_value", "posterior_null", "accepted")
OBSERVED_FINDINGS = ("posterior_null", "sampled_posterior_null", "p_value")
ASKING_KEYS = ("measures", "precision", "precision.of")


def asked_measures(manifest: Manifest) -> list[str]:
    """The measures that the experiment names: in a goal, in `measures` or in `precision.of`."""
    named = [*goal_measures(manifest), *_asking_words(manifest.experiment, is_asking=False)]
    if "bayesian" in manifest.stopping_schools and not manifest.solved:  # each then brings its twin
        named = [twin for name in named for twin in (f"bayes_{name}", name)]
    by_spelling = {name.lower(): name for name in manifest.measures}
    spellings = (word.strip().lower().replace("-", "_") for word in named)
    return list(dict.fromkeys(by_spelling[word] for word in spellings if word in by_spelling))


def _asking_words(part: object, is_asking: bool) -> Iterator[str]:
    """The words under the `ASKING_KEYS`, anywhere in a part of an experiment."""
    if isinstance(part, Mapping):
        for key, value in part.items():
            yield from _asking_words(value, is_asking or key in ASKING_KEYS)
    elif isinstance(part, list | tuple):
        for value in part:
            yield from _asking_words(value, is_asking)
    elif is_asking and isinstance(part, str):
        yield part


def leading_measures(manifest: Manifest) -> list[str]:
    """The columns that the findings speak of, the most telling first."""
    asked, headlines = asked_measures(manifest), headline_measures(manifest)
    observed = [name for name in OBSERVED_FINDINGS if name in manifest.roles]
    is_plain = not (manifest.solved or manifest.stopping_schools)
    has_paradox = is_plain and "lindley_rate" in headlines and _sets_up_a_bayesian(manifest)
    paradox = ["lindley_rate"] if has_paradox else []
    further = [name for name in headlines if is_plain and not manifest.roles[name].is_standard]
    return list(dict.fromkeys([*asked, *observed, *further, *paradox, *headlines]))


def _sets_up_a_bayesian(manifest: Manifest) -> bool:
    """Whether the experiment speaks of a prior or of the Bayesian's rule, and so is about both schools."""
    typed = str({key: value for key, value in manifest.experiment.items() if key != "title"})
    return any(word in typed for word in ("prior", "bayesian", "_threshold"))


def goal_measures(manifest: Manifest) -> list[str]:
    """The measures that a calibration's goal names."""
    measures = (manifest.roles[name].of for name in manifest.columns_with("other_world"))
    return [name for name in dict.fromkeys(measures) if name]


def headline_measures(manifest: Manifest) -> list[str]:
    """The measures to show first. A calibration shows its goal, and what meeting it costs.

    A rule that stops the study shows its own error rates.
    """
    further = [name for name in manifest.measures if not manifest.roles[name].is_standard]
    stopping = manifest.stopping_schools
    if stopping == ["bayesian"]:
        further.sort(key=lambda name: "frequentist" in manifest.roles[name].schools)
    if manifest.solved:
        goal = goal_measures(manifest)
        is_bayesian = any(manifest.roles[name].schools == ("bayesian",) for name in (manifest.solved, *goal))
        leading = [*goal, *_error_rates([*stopping, "bayesian" if is_bayesian else "frequentist"])]
    elif "bayesian" in stopping or "power" not in manifest.measures:
        leading = list(BAYESIAN_HEADLINES) if len(stopping) <= 1 else _error_rates(stopping)
    else:
        leading = list(HEADLINES[: max(len(HEADLINES) - len(further), MIN_HEADLINES)])
    present = [name for name in leading if name in manifest.measures]
    asked = [name for name in asked_measures(manifest) if manifest.roles[name].is_standard]
    return list(dict.fromkeys([*asked, *present, *further] if present else manifest.measures))


def own_rates(manifest: Manifest) -> list[str]:
    """The measures of a Bayesian rule that stops the study, which go before those of the p-value."""
    if "bayesian" not in manifest.stopping_schools:
        return []
    return [name for name in headline_measures(manifest) if manifest.roles[name].schools == ("bayesian",)]


def _error_rates(schools: list[str]) -> list[str]:
    return [name for school in schools for name in ERROR_RATES[school]]


def main_rates(manifest: Manifest) -> list[str]:
    """The rates to draw side by side for one cell, where there is room for more than the headlines."""
    names = dict.fromkeys([*own_rates(manifest), *MAIN_RATES, *headline_measures(manifest)])
    return [name for name in names if name in manifest.measures and manifest.roles[name].is_rate]


def observed_columns(manifest: Manifest) -> list[str]:
    """What to show of the data in hand, where the cells have any."""
    return [name for name in OBSERVED_HEADLINES if name in manifest.columns_with("observed")]
