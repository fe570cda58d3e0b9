"""Manifests of format 1, brought up to date as they are read.

Format 1 did not record the roles of the columns, so here alone they are inferred from the names. The lists
below are those of that format, and never grow.
"""

from collections.abc import Mapping
from dataclasses import replace

from simlab.results.roles import Role, RoleName

_FIXED_COLUMNS: dict[str, RoleName] = {
    "cell": "id",
    "stream": "id",
    "replicates": "effort",
    "failures": "failures",
    "accepted": "observed",
    "p_value": "observed",
    "log_bf10": "observed",
    "posterior_null": "observed",
    "calibration_status": "search",
    "calibration_note": "search",
    "calibration_best": "search",
    "calibration_best_at": "search",
}
_NESTING_KEYS = ("effect", "null_effect", "noise", "looks", "prior", "observed", "precision")
_EFFORT_KEYS = ("keep", "precision")
_BAYESIAN_KEYS = ("posterior_threshold", "bf_threshold", "bf01_threshold")
_OF_NO_SCHOOL = ("mean_n_h0", "mean_n_h1", "sampled_posterior_null", "prior_conflict_rate")
_OF_BOTH_SCHOOLS = (
    "lindley_rate",
    "reverse_rate",
    "disagreement_rate",
    "lindley_given_rejection",
    "unsupported_given_rejection",
    "null_given_lindley",
)
_NOT_RATES = ("mean_n_h0", "mean_n_h1", "exaggeration")
_NOT_STANDARD = (
    *_OF_NO_SCHOOL,
    "familywise_error",
    "wrong_sign_rate",
    "false_ship_rate",
    "bayes_false_ship_rate",
    "exaggeration",
    "replication_rate",
)
_LABELS = {
    "type1_error": "P(frequentist rejects | H0)",
    "power": "P(frequentist rejects | H1)",
    "false_discovery_rate": "P(H0 | frequentist rejects)",
    "bayes_type1_error": "P(Bayesian rejects | H0)",
    "bayes_power": "P(Bayesian rejects | H1)",
    "bayes_false_discovery_rate": "P(H0 | Bayesian rejects)",
    "lindley_rate": "P(frequentist rejects, Bayesian accepts)",
    "reverse_rate": "P(only the Bayesian rejects)",
    "disagreement_rate": "P(the schools disagree)",
    "null_given_lindley": "P(H0 | Lindley disagreement)",
    "mean_n_h0": "mean n at the stop, under H0",
    "mean_n_h1": "mean n at the stop, under H1",
    "familywise_error": "P(any true null is rejected)",
    "sampled_posterior_null": "P(H0 | data), by sampling",
}


def infer_roles(
    columns: list[str], parameters: list[str], swept: list[str], solved: str | None
) -> dict[str, Role]:
    """The role of each column of a format 1 summary, from the manifest's fields of these names."""
    roles = {name: _parameter_role(name) if name in parameters else _other_role(name) for name in columns}
    for name in roles.keys() & swept:
        roles[name] = replace(_parameter_role(name), role="swept")
    also_solved = "effect_lift" if "effect_lift_mcse" in columns else None
    for name in columns:
        if name in (solved, also_solved):
            roles[name] = replace(_parameter_role(name), role="solved")
    return roles


def infer_stopping_schools(experiment: Mapping[str, object]) -> list[str]:
    """The values of `stop_on` in an experiment and its cases."""
    cases = experiment.get("cases")
    parts = [experiment, *(cases if isinstance(cases, list) else [])]
    typed = " ".join(str(part.get("stop_on")) for part in parts if isinstance(part, Mapping)).lower()
    return [school for school in ("bayesian", "frequentist") if school in typed]


def infer_caution_key(note: str) -> str | None:
    """The key that a note of format 1 concerns, where its words tell."""
    if "replicates failed" in note:
        return "failures"
    return "precision" if "before their `precision`" in note else None


def _parameter_role(name: str) -> Role:
    key = name
    for parent in _NESTING_KEYS:
        if name.startswith(f"{parent}_"):
            key = f"{parent}.{name.removeprefix(f'{parent}_')}"
    is_effort = key.partition(".")[0] in _EFFORT_KEYS
    schools = ("bayesian",) if name in _BAYESIAN_KEYS else ()
    return Role("effort" if is_effort else "parameter", key=key, schools=schools)


def _other_role(name: str) -> Role:
    if name in _FIXED_COLUMNS:
        return Role(_FIXED_COLUMNS[name], key=name if name == "replicates" else None)
    if name.endswith("_mcse"):
        return Role("error", of=name.removesuffix("_mcse"))
    if name.endswith("_exact"):
        return Role("exact", of=name.removesuffix("_exact"))
    if "_if_" in name:
        return Role("other_world", of=name.partition("_if_")[0])
    return Role(
        "estimate",
        label=_LABELS.get(name, name),
        schools=_schools(name),
        is_rate=name not in _NOT_RATES,
        is_standard=name not in _NOT_STANDARD,
        is_familywise=name == "familywise_error",
    )


def _schools(measure: str) -> tuple[str, ...]:
    if measure in _OF_NO_SCHOOL:
        return ()
    if measure in _OF_BOTH_SCHOOLS:
        return ("bayesian", "frequentist")
    return ("bayesian",) if measure.startswith("bayes_") else ("frequentist",)
