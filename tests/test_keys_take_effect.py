"""Every key that is accepted has its effect; any other is refused."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab
from simlab.spec.catalogue import FILE_KEYS, catalogue
from simlab.spec.cells import CellBatch
from tests.support import assert_near, cell, run

MODELS = {
    "z": ({"effect": 0.2}, {"mean": 0.2}),
    "t": ({"effect": 0.2}, {"statistic": 2}),
    "two-sample-t": ({"effect": 0.3}, {"mean": 0.3, "mean2": 0, "sd": 1, "sd2": 1}),
    "correlation": ({"effect": 0.2}, {"r": 0.2}),
    "binomial": ({"effect": 0.1}, {"successes": 120}),
    "poisson": ({"effect": 0.2, "theta0": 1, "prior": {"family": "gamma", "a": 4, "b": 4}}, {"count": 230}),
    "two-proportions": (
        {"effect": 0.2, "baseline": 0.45, "prior": {"family": "normal", "scale": 0.2}},
        {"successes": 90, "successes2": 110},
    ),
    "regression": ({"effect": 0.2, "tested": 3}, {"r_squared": 0.04}),
    "anova": ({"effect": 0.12, "groups": 3}, {"statistic": 3.7}),
    "chi-square": ({"effect": 0.2, "df": 2}, {"statistic": 9.5}),
}
UNSIGNED = ("regression", "anova", "chi-square")
RULES = {
    "p": {},
    "overlap": {"frequentist": "overlap", "margin": 0.05},
    "tost": {"frequentist": "tost", "margin": 0.12},
    "bayes-factor": {"bayesian": "bayes-factor"},
    "interval": {"bayesian": "interval", "margin": 0.1},
    "rope": {"bayesian": "rope", "margin": 0.12},
    "directional": {"bayesian": "directional", "posterior_threshold": 0.05},
    "none": {"bayesian": "none"},
}
LOOKS = {"looks": {"count": 3}, "stop_on": "frequentist", "stop_when": "reject"}
PROTOCOLS = {
    "fixed": {},
    "looks": LOOKS,
    "bayesian looks": LOOKS | {"stop_on": "bayesian"},
    "best of": {"best_of": 3},
}
CHANGES = {
    "n": 150,
    "n2": 120,
    "ratio": 0.7,
    "sd_ratio": 2,
    "tested": 2,
    "kept": 20,
    "groups": 4,
    "df": 3,
    "lambda": 0.3,
    "effect": 0.15,
    "null_effect": 0.05,
    "sigma": 1.5,
    "theta0": 0.4,
    "baseline": 0.3,
    "test": "normal",
    "noise": {"family": "ar1", "rho": 0.5},
    "looks": {"count": 2},
    "stop_when": "decided",
    "boundary": "obrien-fleming",
    "boundary_shape": 2,
    "futility": {"z": 0},
    "best_of": 2,
    "correction": "bonferroni",
    "validity": 0.3,
    "error_cost": 3,
    "prior": {"family": "normal", "loc": 0.4, "scale": 0.05},
    "assumed_lambda": 0.9,
    "alternative": "greater",
    "alpha": 0.2,
    "margin": 0.03,
    "posterior_threshold": 0.2,
    "bf_threshold": 10,
    "bf01_threshold": 1,
    "window": 3,
    "measures": ["wrong_sign_rate"],
    "replicates": 3000,
    "precision": 0.5,
    "keep": 5,
}
# The rules and protocols above vary the first five; the others have tests of their own.
OTHER_KEYS = {
    "name",
    "model",
    "frequentist",
    "bayesian",
    "stop_on",
    "decision",
    "observed",
    "seed",
    "title",
    "cases",
    "calibrate",
    "risk_threshold",
    "exact",
}


def test_no_key_is_left_out():
    assert {*catalogue().top_level, *FILE_KEYS} == CHANGES.keys() | OTHER_KEYS


def findings(experiment):
    """All that a run finds, without the columns that only repeat what it was told."""
    results = run(experiment)
    summary = results.summary.drop(columns=["cell", "stream", *results.manifest["parameters"]])
    tables = (results.verdicts, results.pvalues, results.stopping, results.draws)
    return [summary, *(table.drop(columns="cell") for table in tables)]


def ignored_keys(experiment, changes):
    before, ignored = findings(experiment), []
    for key, value in changes.items():
        try:
            after = findings(experiment | {key: value})
        except simlab.InputError:
            continue
        if all(map(pd.DataFrame.equals, before, after)):
            ignored.append(key)
    return ignored


@pytest.fixture
def one_stream(monkeypatch):
    """With other draws, even a key that did nothing else would seem to change the result."""
    monkeypatch.setattr(CellBatch, "streams", lambda cells: np.full(len(cells), b"0" * 16))


def test_a_key_that_changes_nothing_is_noticed(one_stream):
    experiment = {"model": "z", "n": 200, "effect": 0.2, "replicates": 5000}
    assert ignored_keys(experiment, {"alpha": 0.05, "sigma": 1, "n": 150}) == ["alpha", "sigma"]


def designs():
    """Every model, rule and protocol. Each rule and model has a turn among the quick tests."""
    for (i, model), (j, rule), (k, protocol) in itertools.product(
        *map(enumerate, (MODELS, RULES, PROTOCOLS))
    ):
        is_quick = j == i % len(RULES) and k == (j + 2) % len(PROTOCOLS)
        # The models without a sign share their code, so they take turns.
        is_left_out = model in UNSIGNED and (rule == "directional" or not (is_quick or (i + j + k) % 3 == 0))
        if (rule, protocol) != ("none", "bayesian looks") and not is_left_out:
            yield pytest.param(model, rule, protocol, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("model", "rule", "protocol"), list(designs()))
def test_each_key_changes_the_result_or_is_refused(one_stream, model, rule, protocol):
    experiment = {"model": model, "n": 200, "replicates": 5000} | MODELS[model][0]
    experiment |= RULES[rule] | PROTOCOLS[protocol]
    if rule == "none":
        experiment.pop("prior", None)
    changes = dict(CHANGES)
    if model == "z":  # it moves the data and the null together, which kept rows show
        del changes["theta0"]
        assert not ignored_keys(experiment | {"keep": 2}, {"theta0": 0.4})
    stopping_rule = experiment.get(experiment.get("stop_on"), "p" if protocol == "looks" else None)
    stop_when = {"stop_when": changes.pop("stop_when")}
    if stopping_rule not in ("p", "directional"):  # they never accept, so to decide is to reject
        assert not ignored_keys(experiment | {"n": 3000}, stop_when)  # large enough to accept early
    assert not ignored_keys(experiment, changes)


@pytest.mark.parametrize("model", MODELS)
def test_each_key_beside_observed_data_changes_the_result_or_is_refused(one_stream, model):
    own, observed = MODELS[model]
    experiment = {"model": model, "n": 200, "observed": observed, "replicates": 5e4}
    experiment |= {key: value for key, value in own.items() if key not in ("effect", "baseline")}
    changes = CHANGES | {"frequentist": "p", "bayesian": "bayes-factor"}
    assert not ignored_keys(experiment, changes)


@pytest.mark.parametrize("model", MODELS)
def test_each_key_of_evidence_changes_the_result_or_is_refused(model):
    own, observed = MODELS[model]
    given = {"n": 200, "margin": 0.1, **observed}
    given |= {key: value for key, value in own.items() if key not in ("effect", "baseline")}

    def results(**changes):
        found = simlab.evidence(model, **(given | changes)).to_dict()
        return repr({name: value for name, value in found.items() if name != "inputs"})

    before = results()
    changes = CHANGES | {"bf_threshold": 1e9, "bf01_threshold": 1, "alpha_sigma": 1, "margin_relative": 0.3}
    accepted = set()
    for key, value in changes.items():
        try:
            assert results(**{key: value}) != before, key
        except simlab.InputError:
            continue
        accepted.add(key)
    assert accepted >= {"n", "lambda", "validity", "bf_threshold", "bf01_threshold", "alpha_sigma"}


Z = {"model": "z", "n": 100, "effect": 0.3, "replicates": 2e5}


@pytest.mark.parametrize(("rule", "tails"), [("overlap", 2), ("tost", 1)])
@pytest.mark.parametrize(
    ("correction", "level"), [("bonferroni", 0.005), ("sidak", 1 - 0.95**0.1)], ids=["bonferroni", "sidak"]
)
def test_a_correction_applies_to_the_margin_rules(rule, tails, correction, level):
    nulls = {"lambda": 1, "frequentist": rule, "margin": 0.001}
    row = cell(Z | nulls, best_of=10, correction=correction)
    each = 2 * stats.norm.sf(stats.norm.isf(level / tails) + 0.01)
    assert_near(row, "familywise_error", 1 - (1 - each) ** 10)


@pytest.mark.parametrize(("rule", "tails"), [("overlap", 2), ("tost", 1)])
def test_validity_applies_to_the_margin_rules(rule, tails):
    row = cell(Z, frequentist=rule, margin=0.05, validity=0.4, replicates=0)
    assert row["type1_error_exact"] == pytest.approx(2 * stats.norm.sf(stats.norm.isf(0.02 / tails) + 0.5))


def test_a_boundary_moves_only_the_rule_that_stops_the_study():
    sequential = Z | {"looks": {"count": 4}, "boundary": "obrien-fleming", "stop_when": "reject"}
    with pytest.raises(simlab.InputError, match="has no level to move"):
        run(sequential, stop_on="bayesian", bayesian="bayes-factor")
    results = run(sequential, stop_on="bayesian", bayesian="rope", margin=0.01, replicates=2e4, keep=2e4)
    real = results.draws[results.draws.truth == "H1"]
    assert results.summary.power[0] == pytest.approx((real.p_value <= 0.05).mean())


def test_the_level_of_a_sequential_test_rises_with_alpha_to_the_end():
    design = Z | {"looks": {"count": 4}, "stop_on": "frequentist", "boundary": "obrien-fleming"}
    levels = run(design, alternative="greater", alpha=[0.9997, 0.9998, 0.999999], replicates=2e3).summary
    assert levels.type1_error_exact.tolist() == pytest.approx(levels.alpha.tolist(), abs=1e-7)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"alpha": 0.001, "alpha_sigma": 1}, "set the same thing"),
        ({"margin": 0.1, "margin_relative": 0.1, "theta0": 1}, "set the same thing"),
        ({"lambda_": 0.2, "assumed_lambda": 0.3}, "set the same thing"),
        ({"prior": {"scale": 1}, "prior_scale": 2}, "given twice"),
        ({"bayesian": "none", "prior_scale": 2}, "never used"),
    ],
)
def test_two_keys_that_overrule_each_other_are_refused(given, message):
    with pytest.raises(simlab.InputError, match=message):
        simlab.evidence("z", n=10, statistic=2, **given)


@pytest.mark.parametrize(
    ("keys", "needs"),
    [
        ({"measures": ["mean_n_h0"]}, "`looks`"),
        ({"measures": ["familywise_error"]}, "`best_of`"),
        ({"measures": ["bayes_false_ship_rate"], "bayesian": "none"}, "a Bayesian rule"),
        ({"keep": 5, "replicates": 0}, "`replicates` above 0"),
        ({"assumed_lambda": 0.2, "bayesian": "bayes-factor"}, "a rule on P"),
    ],
)
def test_what_would_do_nothing_is_refused_with_what_it_needs(keys, needs):
    with pytest.raises(simlab.InputError, match=f"needs {needs}"):
        run(Z | keys)


def test_a_relative_margin_is_a_share_of_the_null_value():
    assert cell(Z, theta0=-4, frequentist="tost", margin={"relative": 0.05}, replicates=0)["margin"] == 0.2


@pytest.mark.parametrize("keys", [{"model": "z", "bayesian": "none"}, {"model": "poisson", "theta0": 1}])
def test_without_a_bayesian_side_its_columns_are_null(keys):
    results = run(keys, n=100, effect=0.3, replicates=1e4, keep=4)
    row = results.summary.iloc[0]
    assert row.bayesian == "none"
    assert row[["bayes_power", "bayes_power_exact", "lindley_rate", "mismatch_rate_mcse"]].isna().all()
    assert_near(row, "power", row.power_exact)
    assert results.verdicts.bayesian.isna().all()
    assert len(results.verdicts) == 6
    assert results.verdicts.probability.sum() == pytest.approx(1)
    assert results.draws[["log_bf10", "posterior_null"]].isna().all(axis=None)
    assert "bayes" not in repr(results)
