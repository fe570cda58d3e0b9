"""Sweeps against the literature, and against what theory says of selection and stopping."""

from itertools import groupby

import numpy as np
import pytest
from scipy import stats

import simlab
from tests.support import ROOT, assert_near, cell, published, run, worked

T_MODELS = {"one_sample": "t", "two_sample": "two-sample-t"}


def bayes_factor_design(given):
    return {
        "model": T_MODELS[given["test"]],
        "effect": given["delta"],
        "prior": {"scale": given["r"]},
        "alternative": "greater" if given["sides"] == 1 else "two-sided",
        "bayesian": "bayes-factor",
        "bf_threshold": given.get("bf") or given["bf10_stop"],
    }


def test_fixed_n_design_analysis():
    for row in published("BFDA", table="fixed n"):
        found = cell(bayes_factor_design(row["inputs"]), n=row["inputs"]["n"])
        measure = {"rate_h1": "bayes_power", "rate_h0": "bayes_accept_h1"}[row["quantity"]]
        assert found[measure + "_exact"] == pytest.approx(row["value"], rel=1e-5)
        assert_near(found, measure, row["value"])


SEQUENTIAL = published("Schonbrodt") + published("BFDA", table="sequential")


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(list(rows), marks=[pytest.mark.slow] * (given["n_max"] > 1000))
        for given, rows in groupby(SEQUENTIAL, lambda row: {**row["inputs"], "mcse": 0})
    ],
    ids=lambda rows: "{delta}-{bf10_stop}-{n_max}".format(**rows[0]["inputs"]),
)
def test_sequential_bayes_factors(rows):
    given = rows[0]["inputs"]
    looks = {"first": given["n_min"], "every": given["step"]}
    design = {**bayes_factor_design(given), "n": given["n_max"], "looks": looks, "stop_on": "bayesian"}
    found = cell(design, replicates=4e4)
    for row in rows:
        measure = {"rate_h1": "bayes_power", "rate_h0": "bayes_accept_h1", "asn_per_group": "mean_n_h1"}[
            row["quantity"]
        ]
        assert_near(found, measure, row["value"], row["inputs"]["mcse"])
        if "BFDA" not in row["source"]:  # the others have 50,000 looks, and take half a minute each
            continue
        # A published rate of 0 or 1 has no standard error, but one study is its least count.
        error = max(row["inputs"]["mcse"], 1 / row["inputs"]["reps"])
        assert found[measure + "_exact"] == pytest.approx(row["value"], abs=4 * error)


def repeated_z(looks, **keys):
    return cell(
        model="z",
        n=looks * 2520,
        effect=0,
        looks={"count": looks},
        stop_on="frequentist",
        replicates=4e5,
        **keys,
    )


def test_armitage():
    for row in published("Armitage"):
        assert_near(repeated_z(**row["inputs"]), "type1_error", row["value"])


def test_pococks_constants_hold_their_level():
    for row in published("Pocock", "z_every_look"):
        found = repeated_z(row["inputs"]["looks"], alpha={"sigma": row["value"]})
        assert_near(found, "type1_error", 0.05)


def test_the_share_of_true_nulls_in_a_window_of_p():
    for row in published("Sellke, Bayarri", "fraction_null") + published("Colquhoun 2014", "fraction_null"):
        given = row["inputs"]
        if "test" in given:
            world = {
                "model": "two-sample-t",
                "n": given["n"],
                "effect": given["d"],
                "lambda": 1 - given["prior_h1"],
            }
        else:
            width = given.get("z_mean_halfwidth", 1)
            effects = {
                "normal": {"family": "normal", "scale": given.get("z_mean_sd")},
                "uniform": {"family": "uniform", "low": -width, "high": width},
                "point": given.get("z_mean"),
            }
            world = {"model": "z", "n": 1, "effect": effects[given["alt"]]}
        summary = run(world, alpha=[given["p_lo"], given["p_hi"]], replicates=0).summary
        nulls, everything = (
            (summary["lambda"] * summary.type1_error_exact).diff()[1],
            summary.rejection_rate_exact.diff()[1],
        )
        assert nulls / everything == pytest.approx(row["value"], rel=1e-6)


def test_colquhouns_power():
    (row,) = published("Colquhoun 2014", "power")
    found = cell(model="two-sample-t", n=16, effect=1)
    assert found["power_exact"] == pytest.approx(row["value"], rel=1e-8)
    assert_near(found, "power", row["value"])


def test_rolkes_p_value_distributions():
    summary = simlab.run(ROOT / "experiments/pvalues.yaml").summary.set_index("effect")
    for row in worked("Rolke", "p_value_cdf"):
        assert summary.power_exact[row["inputs"]["mu"]] == pytest.approx(row["value"], rel=1e-9)
        assert_near(summary.loc[row["inputs"]["mu"]], "power", row["value"])


@pytest.mark.parametrize("studies", [1, 2, 20])
def test_the_best_of_several_null_studies(studies):
    design = {"model": "t", "n": 20, "effect": 1, "lambda": 1, "best_of": studies, "replicates": 3e5}
    plain, sidak, bonferroni = run(design, correction=["none", "sidak", "bonferroni"]).summary.to_dict(
        "records"
    )
    for row, level in (
        (plain, 1 - 0.95**studies),
        (sidak, 0.05),
        (bonferroni, 1 - (1 - 0.05 / studies) ** studies),
    ):
        assert_near(row, "rejection_rate", level)
        assert_near(row, "familywise_error", level)
    assert plain["bayes_rejection_rate"] == sidak["bayes_rejection_rate"]


def assert_calibrated(draws):
    """Among studies with about the same posterior, that share are null."""
    for _, alike in draws.groupby((draws.posterior_null * 10).astype(int)):
        gap = alike.weight * ((alike.truth == "H0") - alike.posterior_null)
        assert abs(gap.sum()) <= 4 * np.sqrt((gap**2).sum() + alike.weight.max() ** 2)


PROTOCOLS = {
    "fixed": {},
    "selected": {"best_of": 5},
    "stopped": {"looks": {"count": 6}, "stop_on": "frequentist"},
    "one-sided": {"alternative": "less", "looks": {"count": 3}, "stop_on": "bayesian", "stop_when": "reject"},
}
BELIEFS = [
    {"model": "z", "n": 60, "prior": {"family": "student-t", "df": 3, "loc": 0.1, "scale": 0.3}},
    {"model": "binomial", "n": 60, "theta0": 0.4, "prior": {"a": 3, "b": 2}},
    {"model": "t", "n": 18},
    {"model": "two-sample-t", "n": 30, "prior": {"family": "moment", "scale": 0.4}},
    {"model": "correlation", "n": 60},
    {"model": "poisson", "n": 12, "theta0": 2, "prior": {"family": "gamma", "a": 4, "b": 2}},
    {"model": "two-proportions", "n": 60000, "baseline": 0.1, "prior": {"family": "normal", "scale": 0.04}},
    {"model": "two-proportions", "n": 12, "prior": "beta"},
]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("beliefs", BELIEFS, ids=lambda beliefs: beliefs["model"])
def test_the_posterior_is_calibrated_under_the_analysts_own_prior(beliefs, protocol):
    assert_calibrated(
        run(beliefs | PROTOCOLS[protocol] | {"lambda": 0.7}, effect="prior", replicates=1e4, keep=1e4).draws
    )


def test_the_calibration_check_catches_a_wrong_lambda():
    with pytest.raises(AssertionError):
        assert_calibrated(
            run(
                BELIEFS[2] | {"lambda": 0.7}, assumed_lambda=0.6, effect="prior", replicates=1e4, keep=1e4
            ).draws
        )


@pytest.mark.parametrize(("rule", "alpha"), [("tost", 0.025), ("overlap", 0.05)])
@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_obrien_fleming_scales_the_z_of_a_margin_rules_own_interval(rule, alpha, alternative):
    design = {"model": "z", "n": 400, "effect": 0.4, "margin": 0.1, "looks": {"count": 2}}
    design |= {"alpha": alpha, "frequentist": rule, "alternative": alternative, "stop_on": "frequentist"}
    row = cell(design, boundary="obrien-fleming", stop_when="reject")
    assert_near(row, "mean_n_h1", 400 - 200 * stats.norm.sf(1.977431 * 2**0.5 - 0.3 * 200**0.5))


def test_the_best_of_sequential_studies_is_chosen_even_where_p_underflows():
    design = {"model": "z", "n": 1e4, "effect": 1, "lambda": 0, "best_of": 2, "keep": 4000}
    draws = run(design, looks={"count": 1}, stop_on="frequentist", replicates=4000).draws
    assert draws.statistic.mean() == pytest.approx(100 + np.pi**-0.5, abs=4 * draws.statistic.sem())


def test_validity_divides_p():
    row = cell(model="z", n=10, effect=0.5, validity=0.4, replicates=0)
    assert row["type1_error_exact"] == pytest.approx(0.02)


def test_stopping_table_accounts_for_every_study():
    results = run(model="z", n=25, effect=0.5, looks={"first": 10, "every": 10}, stop_on="frequentist")
    stopping, row = results.stopping, results.summary.iloc[0]
    assert stopping.n.unique().tolist() == [10, 20, 25]
    assert stopping["count"].sum() == 1e6
    assert stopping.probability.sum() == pytest.approx(1)
    assert stopping.query("verdict != 'reject' and n < 25")["count"].sum() == 0
    under_h1 = stopping.query("truth == 'H1'")
    assert np.average(under_h1.n, weights=under_h1["count"]) == pytest.approx(row.mean_n_h1)
    first = stopping.query("truth == 'H0' and n == 10")["count"].sum()
    assert stats.binomtest(first, 500_000, 0.05).pvalue > 1e-4
