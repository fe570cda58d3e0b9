"""Each entry of the manual's table of what combines: a "yes" gives the right numbers, and a "no" is refused.

The samples are large, so that one simulation of a normal estimate serves as the reference for every model.
"""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

import simlab
from simlab.models import MODELS as REGISTRY
from simlab.protocols.decision import COMPARED
from tests import normal_limit
from tests.support import assert_near, cell, errors_allowed, run, table_in_docs

N = 10_000
PRIOR_SCALE = 2.0  # this, and every effect and margin below, is in standard errors
ERRORS = errors_allowed(1000)
REFUSAL = r"does not combine|replicates: 0|margin\.relative"


class Model(NamedTuple):
    keys: dict
    error: float  # the standard error of the estimate at n = N
    observed: dict  # data two standard errors from the null
    prior_scale: float = PRIOR_SCALE
    has_sign: bool = True


RATIO_ERROR = np.sqrt(2 * 0.2 / 0.8 / N)
TWO_RATES = {"model": "two-proportions", "baseline": 0.8}
TWO_COUNTS = {"successes": 7943, "successes2": 8056}
MODELS = {
    "z": Model({"model": "z", "theta0": 5, "sigma": 3}, 3 / np.sqrt(N), {"statistic": 2}),
    "t": Model({"model": "t"}, 1 / np.sqrt(N), {"statistic": 2}),
    "two-sample-t": Model({"model": "two-sample-t"}, np.sqrt(2 / N), {"statistic": 2}),
    "correlation": Model({"model": "correlation"}, 1 / np.sqrt(N), {"r": 0.02}),
    "binomial": Model({"model": "binomial", "theta0": 0.5}, 0.5 / np.sqrt(N), {"successes": 5100}),
    "poisson": Model({"model": "poisson", "theta0": 4}, 2 / np.sqrt(N), {"count": 40_400}),
    "two-proportions": Model(TWO_RATES, RATIO_ERROR, TWO_COUNTS),
    "regression": Model(
        {"model": "regression", "tested": 1, "kept": 3}, 1 / np.sqrt(N), {"statistic": 4}, has_sign=False
    ),
    "anova": Model({"model": "anova", "groups": 2}, 1 / np.sqrt(2 * N), {"statistic": 4}, has_sign=False),
    "chi-square": Model({"model": "chi-square", "df": 1}, 1 / np.sqrt(N), {"statistic": 4}, has_sign=False),
    # The log ratio of two uniform rates has density 1/2 at 0, as has a normal of scale 0.798.
    "with a beta prior": Model(TWO_RATES | {"prior": "beta"}, RATIO_ERROR, TWO_COUNTS, 0.798 / RATIO_ERROR),
    "a plugin": Model({"model": "normal-mean"}, 1 / np.sqrt(N), {"statistic": 2}),
}

WITH_MARGIN = {"effect": 4.0, "margin": 2.2}
FEATURES = {  # a row of the table: the designs that try it
    "exact values": [{"replicates": 0}],
    "overlap`, `tost": [WITH_MARGIN | {"frequentist": rule} for rule in ("overlap", "tost")],
    "interval`, `rope": [
        WITH_MARGIN | {"bayesian": "interval", "effect": 3.0},
        WITH_MARGIN | {"bayesian": "rope"},
    ],
    "directional": [{"bayesian": "directional"}],
    "risk": [{"bayesian": "risk", "alternative": "greater", "risk_threshold": 0.05}],
    "always-valid": [{"frequentist": "always-valid", "effect": 3.0}],
    "a relative `margin": [WITH_MARGIN | {"frequentist": "overlap", "relative": True}],
    "looks": [{"looks_halfway": True}],
    "best_of": [{"best_of": 2}],
    "noise": [{"rho": 0.5, "replicates": 1000}],
    "null_effect": [{"null_effect": -1.0}],
    "prior_conflict_rate": [{"measures": ["prior_conflict_rate"], "effect": 4.0}],
    "replication_rate`, `exaggeration": [{"measures": ["replication_rate", "exaggeration"], "effect": 0.7}],
    "measures of signs": [{"measures": ["wrong_sign_rate", "false_ship_rate"], "effect": 0.7}],
    "observed": [{"observed": True, "replicates": 4e5}],
    "keep": [{"keep": 50}],
    "calibrate": [{"calibrate": {"solve": "alpha", "at_least": {"power": 0.8}}}],
}
ALONE = ("directional", "exact values", "observed", "calibrate", "risk", "always-valid")


@pytest.fixture(scope="module", autouse=True)
def _plugin():
    def generate(rng, theta, n):
        halves = np.zeros(n)  # each half's sum stands for its observations
        halves[0], halves[-1] = rng.normal(theta * n / 2, np.sqrt(n / 2), 2)
        return halves

    def analyse(data, n, alternative):
        assert alternative == "two-sided"
        z = (data[0] + data[-1]) / np.sqrt(n)
        return 2 * normal_limit.ndtr(-abs(z)), z**2 / 2, z / np.sqrt(n)

    simlab.register("normal-mean", generate, analyse, version="1")
    yield
    del REGISTRY["normal-mean"]


def combines(name):
    """For each of FEATURES, what the manual says. A row that it leaves out is all yes."""
    header, _, *body = table_in_docs("keys.md", "What combines with what")
    assert header[1:] == list(MODELS)
    rows = {row[0]: row[header.index(name)] == "yes" for row in body}
    named = {feature: feature.split("`, `") for feature in FEATURES}
    named["measures of signs"] = ["wrong_sign_rate", *COMPARED, *(f"bayes_{name}" for name in COMPARED)]
    assert rows.keys() <= {row for own in named.values() for row in own}
    said = {feature: all(rows.get(row, True) for row in own) for feature, own in named.items()}
    return said | {"a relative `margin": "theta0" in MODELS[name].keys}


def experiment(model, design):
    """The keys of a design, in the model's own units."""
    keys = {"n": N, "replicates": 8000} | model.keys
    if "prior" not in keys and keys["model"] != "normal-mean":
        keys["prior"] = {"family": "normal", "scale": model.prior_scale * model.error}
        keys["prior"] |= {} if model.has_sign else {"low": 0}
    if "observed" in design:
        keys.pop("baseline", None)
        return keys | design | {"observed": model.observed}
    for key, value in ({"effect": 2.0} | design).items():
        if key in ("effect", "null_effect", "margin", "risk_threshold"):
            keys[key] = (value if model.has_sign else abs(value)) * model.error
        elif key == "looks_halfway":
            keys |= {"looks": {"count": 2}, "stop_on": "frequentist", "stop_when": "reject"}
        elif key == "rho":
            keys["noise"] = {"family": "ar1", "rho": value}
        else:
            keys[key] = value
    if keys.pop("relative", False):
        keys["margin"] = {"relative": keys["margin"] / keys.get("theta0", 1)}
    if keys.get("bayesian") == "directional":
        keys["posterior_threshold"] = 0.1
    return keys


def assert_right(model, design):
    keys = experiment(model, design)
    results = run(keys)
    (row,) = results.summary.to_dict("records")
    shared = {key: value for key, value in design.items() if key in normal_limit.Design.__annotations__}
    if "calibrate" in design:
        shared["alpha"] = row["alpha"]
        assert_near(row, "power", 0.8, row["power_mcse"], ERRORS)
    reference = normal_limit.Design(model.prior_scale, has_sign=model.has_sign, **shared)
    if "observed" in design:
        assert row["posterior_null"] == pytest.approx(reference.posterior_null(2), abs=0.005)
        assert_near(row, "sampled_posterior_null", reference.posterior_null(2), errors=ERRORS)
        return

    expected = reference.measures()
    names = ["type1_error", "power", "false_discovery_rate", *design.get("measures", ())]
    names += ["familywise_error"] if "best_of" in design else []
    names += [name for name in ("accept_h0", "bayes_type1_error", "bayes_power") if name in expected]
    for name in names:
        value, error = expected[name]
        if keys["replicates"]:
            assert_near(row, name, value, error, ERRORS)
        else:
            assert row[name + "_exact"] == pytest.approx(value, abs=ERRORS * error), name
    if "keep" in design:
        assert_kept_rows_agree(results.draws, model, design)


def assert_kept_rows_agree(draws, model, design):
    null = model.keys.get("theta0", 0)
    effect = np.where(draws.truth == "H0", design.get("null_effect", 0), design.get("effect", 2))
    z = np.abs(draws.estimate - null) / model.error * np.sqrt(draws.n / N)
    if not model.has_sign:  # an estimate of 0 stands for any z up to 1
        effect = np.abs(effect)
        z = np.where(z > 0, np.hypot(z, 1), np.minimum(stats.norm.isf(draws.p_value / 2), 1))
    assert len(draws) == design["keep"]
    np.testing.assert_allclose((draws.theta - null) / model.error, effect, atol=1e-9)
    np.testing.assert_allclose(stats.norm.isf(draws.p_value / 2), z, rtol=0.07, atol=0.03)


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("name", MODELS)
def test_the_table_of_what_combines(name, feature):
    for design in FEATURES[feature]:
        if combines(name)[feature]:
            assert_right(MODELS[name], design)
        else:
            with pytest.raises(simlab.InputError, match=REFUSAL):
                cell(experiment(MODELS[name], design))


@pytest.mark.parametrize("name", MODELS)
def test_the_rows_combine_with_each_other(name):
    together, measures = {}, []
    for feature, is_allowed in combines(name).items():
        if is_allowed and feature not in ALONE:
            together |= FEATURES[feature][0]
            measures += FEATURES[feature][0].get("measures", [])
    assert_right(MODELS[name], together | {"measures": measures, "effect": 3.0})
