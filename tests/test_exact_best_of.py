"""Exact values of the best of several studies: against mpmath, enumeration, and simulation."""

from itertools import product

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import simlab
from tests.support import assert_near, cell, run

SIGN_MEASURES = ["wrong_sign_rate", "false_ship_rate", "missed_win_rate", "bayes_false_ship_rate"]


@pytest.mark.parametrize(("lambda_", "scale"), [(1, 1), (0.999, 1), (0.5, 2e-5)])
def test_the_best_of_a_thousand_z_tests_at_five_sigma(lambda_, scale):
    n, m = 10**9, 1000
    design = {"model": "z", "n": n, "alpha": 2 * stats.norm.sf(5), "prior": {"scale": 1}, "lambda": lambda_}
    effect = {"family": "normal", "scale": scale}
    row = cell(design, best_of=m, effect=effect, bayesian="bayes-factor", bf_threshold=3, replicates=0)
    with mp.workdps(25):
        spread = mp.sqrt(1 + n * mp.mpf(scale) ** 2)

        def within(z):
            return lambda_ * mp.erf(z / mp.sqrt(2)) + (1 - lambda_) * mp.erf(z / spread / mp.sqrt(2))

        def null_wins(low, high):
            pieces = mp.linspace(low, high, 9)
            return mp.quad(lambda z: m * within(z) ** (m - 1) * lambda_ * 2 * mp.npdf(z), pieces)

        def z_at(bf10):
            return mp.sqrt(2 * mp.mpf(1 + n) / n * mp.log(bf10 * mp.sqrt(1 + n)))

        # The Bayesian rejects from 4.79, so the schools disagree just between there and 5.
        assert z_at(mp.mpf(1) / 3) < z_at(3) < 5
        expected = {
            "disagreement_rate": within(5) ** m - within(z_at(3)) ** m,
            "rejection_rate": 1 - within(5) ** m,
            "familywise_error": 1 - (1 - lambda_ * mp.erfc(5 / mp.sqrt(2))) ** m,
            "type1_error": null_wins(5, 11) / (null_wins(1, 5) + null_wins(5, 11)),
            "false_discovery_rate": null_wins(5, 11) / (1 - within(5) ** m),
        }
    for name, value in expected.items():
        assert row[f"{name}_exact"] == pytest.approx(float(value), rel=1e-6), name


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize(("theta0", "n"), [(0.5, 8), (0.5, 9), (0.3, 9), (0.3, 12)])
def test_counts_against_every_triple_of_studies(alternative, theta0, n):
    counts, lambda_, effect = np.arange(n + 1), 0.6, 0.2
    p = np.array([stats.binomtest(k, n, theta0, alternative).pvalue for k in counts]).round(12)
    masses = np.array([lambda_, 1 - lambda_])[:, None] * stats.binom.pmf(
        counts, n, [[theta0], [theta0 + effect]]
    )
    reported = np.zeros_like(masses)
    for studies in product(np.ndindex(masses.shape), repeat=3):
        reported[min(studies, key=lambda study: p[study[1]])] += np.prod([masses[study] for study in studies])
    design = {
        "model": "binomial",
        "n": n,
        "theta0": theta0,
        "effect": effect,
        "lambda": lambda_,
        "best_of": 3,
    }
    for correction, corrected in {"none": p, "bonferroni": 3 * p, "sidak": 1 - (1 - p) ** 3}.items():
        keys = {"alternative": alternative, "correction": correction, "alpha": 0.2, "replicates": 0}
        results = run(design | keys, measures=["wrong_sign_rate"])
        row, rejects = results.summary.iloc[0], corrected <= 0.2
        expected = {
            "type1_error": reported[0, rejects].sum() / reported[0].sum(),
            "power": reported[1, rejects].sum() / reported[1].sum(),
            "familywise_error": 1 - (1 - masses[0, rejects].sum()) ** 3,
            "wrong_sign_rate": reported[1, rejects & (counts < n * theta0)].sum()
            / reported[:, rejects].sum(),
        }
        assert {name: row[f"{name}_exact"] for name in expected} == pytest.approx(
            expected, rel=1e-6, abs=1e-12
        )
        bins = results.pvalues
        for truth, level in product((0, 1), (0.01, 0.13, 0.77)):
            found = bins.probability_exact[(bins.truth == f"H{truth}") & (bins.p_high <= level)].sum()
            assert found == pytest.approx(reported[truth, corrected <= level].sum(), abs=1e-7)


@pytest.mark.parametrize("n", [2000, 300_000])
def test_large_counts_against_a_sum_over_them_all(n):
    counts, m, effect = np.arange(n + 1), 20, 0.5 / np.sqrt(n)
    masses = 0.5 * stats.binom.pmf(counts, n, [[0.3], [0.3 + effect]])
    order = np.argsort(-masses[0], kind="stable")
    each, null = masses.sum(axis=0)[order], masses[0, order]
    reported = masses[:, order] * np.diff(np.cumsum(each) ** m, prepend=0) / np.maximum(each, 1e-300)
    rejects = 2 * np.cumsum(null[::-1])[::-1] <= 0.01
    row = cell(model="binomial", n=n, theta0=0.3, effect=effect, alpha=0.01, best_of=m, replicates=0)
    expected = reported[:, rejects].sum(axis=1) / reported.sum(axis=1)
    np.testing.assert_allclose([row["type1_error_exact"], row["power_exact"]], expected, rtol=1e-5)


def random_design(seed, max_n=1e4):
    """A model with an exact law, a side, a rule and a world."""
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(0.8, np.log10(max_n)))
    model, unit = [
        ({"model": "z", "theta0": 2}, 1),
        ({"model": "t"}, 1),
        ({"model": "two-sample-t"}, 1.4),
        ({"model": "binomial", "theta0": 0.4, "test": ["exact", "normal"][rng.integers(2)]}, 0.1),
        ({"model": "poisson", "theta0": 30, "prior": {"family": "gamma", "a": 10, "scale": 3}}, 3),
        ({"model": "correlation"}, 0.25),
    ][seed % 6]
    error = unit / np.sqrt(n)
    effects = [
        2 * error,
        {"family": "normal", "loc": error, "scale": 1.5 * error},
        {"family": "uniform", "low": -2 * error, "high": 3 * error},
    ]
    rules = [{}, {"bayesian": "bayes-factor"}, {"frequentist": "tost", "margin": error, "alpha": 0.2}]
    return {
        **model,
        **rules[rng.integers(3)],
        "n": n,
        "effect": effects[rng.integers(3)],
        "null_effect": [0, {"family": "uniform", "low": -error / 2, "high": error / 2}][rng.integers(2)],
        "alternative": ["two-sided", "two-sided", "greater", "less"][rng.integers(4)],
        "lambda": rng.uniform(0.1, 0.9),
    }


def assert_simulation_agrees(results):
    row = results.summary.iloc[0]
    for name in [name.removesuffix("_mcse") for name in row.index if name.endswith("_mcse")]:
        if not np.isnan(row[name]):
            assert abs(row[name] - row[f"{name}_exact"]) <= 4.5 * row[f"{name}_mcse"] + 1e-12, name


SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 36))]


@pytest.mark.parametrize("seed", SEEDS)
def test_simulation_agrees(seed):
    selection = {
        "best_of": [2, 3, 12][seed % 5 % 3],
        "correction": ["none", "bonferroni", "sidak"][seed // 6 % 3],
    }
    results = run(random_design(seed) | selection, measures=SIGN_MEASURES, replicates=40_000)
    assert_simulation_agrees(results)
    for table in (results.verdicts, results.pvalues):
        expected = 40_000 * table.probability_exact
        assert expected.sum() == pytest.approx(40_000, rel=1e-6)
        assert (np.abs(table["count"] - expected) <= 5 * np.sqrt(expected) + 3).all()


def test_a_cell_is_the_same_alone_and_in_a_sweep():
    design = {"model": "z", "effect": {"family": "normal", "scale": 0.1}, "best_of": 4, "replicates": 0}
    sweep = run(design, n=list(range(10, 80)), measures=["false_ship_rate"]).summary.set_index("n")
    alone = cell(design, n=77, measures=["false_ship_rate"])
    for name in ("power_exact", "false_ship_rate_exact"):
        assert sweep[name][77] == pytest.approx(alone[name], rel=1e-9)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"looks": {"count": 2}, "stop_on": "frequentist"}, "`best_of` with `looks`"),
        ({"measures": ["mean_gain"]}, "mean_gain"),
    ],
)
def test_what_has_no_exact_value_is_named(keys, words):
    with pytest.raises(simlab.InputError, match=words):
        run({"model": "z", "n": 10, "effect": 0.3, "best_of": 3, "replicates": 0} | keys)


@pytest.mark.parametrize("measure", ["familywise_error", "type1_error"])
def test_calibration_finds_sidaks_level(measure):
    design = {"model": "z", "n": 10, "effect": 0.3, "lambda": 1, "best_of": 20, "replicates": 0}
    summary = simlab.calibrate(design, "alpha", at_most={measure: 0.05}).summary
    assert summary.alpha[0] == pytest.approx(1 - 0.95 ** (1 / 20), rel=1e-6)


def test_many_counts_against_a_sum_over_each():
    n, m = 400, 20
    counts = np.arange(n + 1)
    null, other = (0.5 * stats.binom.pmf(counts, n, theta) for theta in (0.3, 0.32))
    null_wins = np.diff(np.cumsum(null + other) ** m, prepend=0) * null / (null + other + 1e-300)
    rejects = stats.binom.sf(counts - 1, n, 0.3) <= 0.05
    design = {"model": "binomial", "n": n, "theta0": 0.3, "effect": 0.02, "alternative": "greater"}
    row = cell(design, best_of=m, replicates=0)
    assert row["type1_error_exact"] == pytest.approx(null_wins[rejects].sum() / null_wins.sum(), rel=2e-8)


def test_the_best_of_counts_with_looks_rejects_when_any_of_them_does():
    study = {"model": "binomial", "n": 30, "theta0": 0.3, "effect": 0.15, "looks": {"count": 3}}
    study |= {"stop_on": "frequentist", "stop_when": "reject"}
    alone = cell(study, replicates=0)["rejection_rate_exact"]
    assert_near(cell(study, best_of=3, replicates=20_000), "rejection_rate", 1 - (1 - alone) ** 3)
