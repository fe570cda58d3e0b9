"""Simulated against exact values, cut points against the general path, and the standard errors."""

import numpy as np
import pytest
from scipy import stats

import simlab
from simlab.measures.tallies import P_EDGES
from tests.support import assert_matches_exact, assert_near, cell, run

SIDES = ["two-sided", "greater", "less"]
SPREADS = [
    {"family": "normal", "loc": 0.3, "scale": 0.4},
    {"family": "cauchy", "scale": 0.5},
    {"family": "moment", "scale": 0.3},
    {"family": "uniform", "low": -0.2, "high": 0.9},
]
GAMMA = {"family": "gamma", "a": 2, "b": 1}
GRIDS = {
    "z": {
        "n": [1, 30, 1e10],
        "sigma": 2,
        "theta0": 0.1,
        "effect": [1e-5, "prior"],
        "prior": SPREADS,
        "alternative": SIDES,
    },
    "binomial": {
        "n": [1, 7, 300, 1e7],
        "theta0": [0.5, 0.03],
        "effect": [0.01, "prior"],
        "test": ["exact", "normal"],
        "alternative": SIDES,
    },
    "t": {"n": [2, 35, 1e10], "effect": [0.3, "prior"], "prior": SPREADS[:2], "alternative": SIDES[:2]},
    "two-sample-t": {
        "n": [2, 400],
        "n2": 13,
        "effect": [-0.3, 4, {"family": "gamma", "a": 2, "scale": 0.2}],
        "null_effect": [0, 0.02],
    },
    "correlation": {"n": [3, 40, 1e9], "effect": [0.2, -0.99, "prior"], "alternative": SIDES[::2]},
    "poisson": {
        "n": [0.5, 20, 1e9],
        "theta0": 2,
        "prior": GAMMA,
        "effect": [-0.3, "prior"],
        "alternative": SIDES,
    },
}


@pytest.mark.parametrize("model", GRIDS)
def test_simulated_and_exact_values_agree(model):
    assert_matches_exact(run(GRIDS[model], model=model, bayesian="bayes-factor", replicates=2e5))


def test_the_agreement_check_catches_a_planted_fault(monkeypatch):
    from simlab.sampling.stream import Stream

    draw = Stream.normal_run
    monkeypatch.setattr(Stream, "normal_run", lambda self, loc, scale: draw(self, loc, scale * 1.01))
    with pytest.raises(AssertionError):
        assert_matches_exact(run(model="z", n=30, effect=0.3))


RULES = [
    {"bayesian": "posterior", "assumed_lambda": 0.3, "validity": 0.8},
    {"bayesian": "bayes-factor", "bf_threshold": 6, "bf01_threshold": 2, "alpha": 0.01},
    {"frequentist": "tost", "bayesian": "rope", "margin": 0.2},
    {"frequentist": "overlap", "bayesian": "interval", "margin": 0.1},
    {"bayesian": "directional", "posterior_threshold": 0.1, "alternative": "less"},
    {"alternative": "greater", "bayesian": "bayes-factor"},
]
WORLDS = {
    "z": {"n": 70, "effect": SPREADS[1], "prior": SPREADS[0]},
    "binomial": {"n": 60, "theta0": 0.3, "effect": "prior", "prior": {"a": 0.5, "b": 2}},
    "t": {"n": 8, "effect": SPREADS[1]},
    "two-sample-t": {"n": 150, "effect": SPREADS[0], "prior": SPREADS[2]},
    "correlation": {"n": 120, "effect": 0.2},
    "poisson": {"n": 200, "theta0": 1.5, "prior": GAMMA, "effect": 0.2},
}
AB = {
    "model": "two-proportions",
    "n": 3000,
    "n2": 1500,
    "baseline": 0.2,
    "effect": {"family": "normal", "scale": 0.3},
}
ANALYSES = [
    *({"model": model, **world} for model, world in WORLDS.items()),
    AB | {"prior": SPREADS[0]},
    AB | {"prior": {"family": "cauchy", "scale": 0.05}},
    AB | {"prior": {"family": "beta", "a": 2, "b": 5}, "n": 60, "n2": 40},
]


@pytest.mark.parametrize("rules", RULES, ids=lambda rules: "-".join(map(str, rules.values())))
@pytest.mark.parametrize("world", ANALYSES, ids=lambda world: world["model"])
def test_cut_points_and_the_general_path_give_the_same_counts(world, rules):
    from simlab.evaluation.plan import Plan
    from simlab.numerics.batch import ignore_fp_errors
    from simlab.spec.experiment import read_experiment
    from simlab.verdicts import SCHOOLS

    experiment = world | rules | {"replicates": 1200}
    results, (cells,) = run(experiment), read_experiment(experiment).batches
    analyst = cells.design.analyst
    for outcomes in (
        Plan(cells.design, cells.streams().tolist()).replicate_counter(0).simulator.outcomes(0, 1200, False)
    ):
        x, repeats = np.unique(outcomes.reported.x, axis=-1, return_counts=True)
        frequentist, bayesian = (
            ignore_fp_errors(cells.design.rules.of(school).judge)(x) for school in SCHOOLS
        )
        bins = np.searchsorted(P_EDGES[1:], ignore_fp_errors(analyst.p_value)(x) * (1 - 1e-12))
        for table, codes in ((results.verdicts, 3 * frequentist + bayesian), (results.pvalues, bins)):
            counts = table[table.truth == f"H{outcomes.truth}"]["count"]
            assert counts.tolist() == np.bincount(codes, repeats, len(counts)).tolist()


@pytest.mark.parametrize("model", WORLDS)
def test_kept_rows_are_the_replicates_that_were_counted(model):
    results = run(WORLDS[model], model=model, replicates=3001, keep=3001, **{"lambda": 0.8})
    draws, row = results.draws, results.summary.iloc[0]
    assert draws.weight.sum() == pytest.approx(1)
    assert draws.weight[(draws.p_value <= 0.05) & (draws.posterior_null > 0.5)].sum() == pytest.approx(
        row.lindley_rate
    )
    assert draws.weight[draws.posterior_null <= 0.5].sum() == pytest.approx(row.bayes_rejection_rate)
    assert run(WORLDS[model], model=model, keep=10, **{"lambda": 0.8}).draws.statistic.equals(
        draws.statistic[:10]
    )


def test_theta_given_the_statistic_has_the_right_joint_law():
    draws = run(model="z", n=4, sigma=2, effect=SPREADS[0], keep=1e5, replicates=1e5).draws.query(
        "truth == 'H1'"
    )
    error = draws.estimate - draws.theta
    assert stats.kstest(draws.theta, stats.norm(0.3, 0.4).cdf).pvalue > 1e-4
    assert stats.kstest(error, stats.norm().cdf).pvalue > 1e-4
    assert stats.pearsonr(error, draws.theta).pvalue > 1e-4


@pytest.mark.parametrize("lambda_", [0.5, 0.99])
@pytest.mark.parametrize(
    "design",
    [
        {"bayesian": "bayes-factor", "bf_threshold": 1.5, "error_cost": 4, "prior": {"scale": 5}},
        {"best_of": 3, "measures": ["exaggeration", "false_ship_rate", "replication_rate"]},
        {"looks": {"count": 4}, "stop_on": "frequentist", "measures": ["exaggeration", "wrong_sign_rate"]},
    ],
    ids=["fixed", "selected", "sequential"],
)
def test_stated_errors_match_the_spread_over_seeds(design, lambda_):
    seeds = 400
    effect = {"family": "normal", "scale": 0.2}
    results = run(
        design | {"lambda": lambda_, "exact": False},
        model="z",
        n=100,
        effect=effect,
        replicates=2e4,
        seed=range(seeds),
    )
    summary, checked = results.summary, 0
    # Where the Bayesian rejects only a few nulls, the errors that rest on them are wider by design.
    few_nulls = summary.bayes_type1_error.mean() * 1e4 < 20
    for name in results.manifest["measures"]:
        values, errors = summary[name], summary[name + "_mcse"]
        if values.notna().all() and (np.minimum(values, abs(1 - values)) > 4 * errors).all():
            tolerance = 4 / np.sqrt(2 * seeds)
            least = 0.5 if few_nulls and name.startswith("bayes") else 1 - tolerance
            assert least < values.std() / np.sqrt((errors**2).mean()) < 1 + tolerance, name
            checked += 1
    assert checked >= 12


@pytest.mark.parametrize(
    ("n", "lambda_", "posterior"), [(10, 0.5, 0.655856), (10, 0.3, 0.449568), (20, 0.5, 0.139358)]
)
def test_the_rejection_sampler_finds_rolkes_posteriors(n, lambda_, posterior):
    row = cell(
        {"lambda": lambda_},
        model="z",
        n=n,
        prior={"scale": 10},
        observed={"mean": 0.75},
        window=0.005,
        replicates=1e8,
    )
    assert_near(row, "sampled_posterior_null", posterior)
    assert row["sampled_posterior_null_exact"] == pytest.approx(posterior, abs=5e-7)
    assert row["sampled_posterior_null_mcse"] < 0.003


@pytest.mark.parametrize(
    ("keys", "observed"),
    [
        ({"model": "z", "n": 50}, {"p": 0.05}),
        ({"model": "t", "n": 12, "theta0": 3}, {"mean": 4, "sd": 2}),
        ({"model": "two-sample-t", "n": 20, "alternative": "less"}, {"statistic": -1.5}),
        ({"model": "correlation", "n": 30}, {"r": 0.3}),
        ({"model": "binomial", "n": 12}, {"successes": 9}),
        ({"model": "poisson", "n": 3, "theta0": 2, "prior": GAMMA}, {"count": 0}),
        ({"model": "two-proportions", "n": 5000, "prior": SPREADS[0]}, {"successes": 200, "successes2": 240}),
    ],
    ids=lambda value: value.get("model", ""),
)
def test_the_rejection_sampler_agrees_with_the_evidence_for_every_model(keys, observed):
    row, found = cell(keys, observed=observed, replicates=4e6), simlab.evidence(**keys, **observed)
    assert_near(row, "sampled_posterior_null", row["sampled_posterior_null_exact"])
    assert row["sampled_posterior_null_exact"] == pytest.approx(
        found.posterior_null, abs=3e-4
    )  # the window has a width
    assert (row["p_value"], row["posterior_null"]) == pytest.approx((found.p_value, found.posterior_null))


def test_exact_values_alone_follow_the_textbook_formulas():
    row = cell(
        {"lambda": 0.9}, model="z", n=25, effect=0.5, alternative="greater", error_cost=3, replicates=0
    )
    power = stats.norm.sf(stats.norm.isf(0.05) - 2.5)
    assert np.isnan(row["power"])
    assert row["power_exact"] == pytest.approx(power)
    assert row["false_discovery_rate_exact"] == pytest.approx(0.045 / (0.045 + 0.1 * power))
    assert row["expected_loss_exact"] == pytest.approx((2.7 * 0.05 + 0.1 * (1 - power)) / 2.8)


@pytest.mark.parametrize("n", [2, 5, 31, 60, 3000])
def test_exact_power_of_the_t_test_follows_scipy(n):
    summary = run(
        model="t", n=n, effect=[0.03, 0.4, -0.1], alternative="greater", alpha=[0.05, 1e-4], replicates=0
    ).summary
    expected = stats.nct.sf(stats.t.isf(summary.alpha, n - 1), n - 1, summary.effect * np.sqrt(n))
    np.testing.assert_allclose(summary.power_exact, expected, rtol=1e-7, atol=1e-15)


def test_a_p_value_that_equals_alpha_rejects():
    row = cell(model="binomial", n=2, theta0=0.1, effect=0.4, alternative="greater", alpha=0.01, replicates=0)
    assert row["type1_error_exact"] == pytest.approx(0.01)


def test_rates_given_a_truth_survive_lambda_0_and_1_and_empty_conditions_are_null():
    summary = run({"lambda": [0, 1]}, model="z", n=3, effect=1, assumed_lambda=0.5, replicates=1e4).summary
    assert summary.type1_error.nunique() == summary.power.nunique() == 1
    assert summary.false_discovery_rate.tolist() == [0, 1]
    assert summary.null_given_lindley.isna().all()
    assert (summary.lindley_rate == 0).all()
    assert (summary.lindley_rate_mcse > 0).all()


def test_means_that_rest_on_few_events_claim_no_precision():
    few = run(model="z", n=1, effect=0.1, measures=["exaggeration"], replicates=100, seed=range(40)).summary
    assert few.exaggeration_mcse.isna().equals((few.power * 50).round() <= 3)
    assert few.exaggeration.isna().equals(few.exaggeration_mcse.isna())
    never = cell(model="z", n=100, effect=0.1, alpha=1e-12, looks={"count": 2}, stop_on="frequentist")
    assert never["mean_n_h0"] == 100
    assert never["mean_n_h0_mcse"] > 0


def test_observed_proportions_keep_their_n():
    observed = {"successes": 300, "successes2": 350}
    design = {"model": "two-proportions", "n": 10_000, "prior": {"family": "normal", "scale": 0.1}}
    assert set(run(design, observed=observed, keep=10, replicates=100).draws.n) == {10_000}


def test_the_run_names_measures_that_rest_on_few_events():
    (note,) = run(model="z", n=100, effect=0.5, alpha={"sigma": 4}, replicates=1e4).notes
    assert "type1_error (6e5)" in note
    assert "power" not in note
