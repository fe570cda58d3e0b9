"""Exact values with looks: against references, integrals, raw data and simulation."""

import json

import numpy as np
import pytest
from scipy import integrate, special, stats

from simlab.models import z_reach
from simlab.models.backward import smooth
from simlab.models.backward.curves import Accuracy
from tests.support import DATA, assert_counts_fit, assert_matches_exact, cell, run

REFERENCES = [json.loads(line) for line in (DATA / "sequential.jsonl").read_text().splitlines()]
PEEKING = {"model": "z", "stop_on": "frequentist", "replicates": 0}
BAYESIAN = {"model": "z", "stop_on": "bayesian", "bayesian": "bayes-factor", "replicates": 0}


def given_truth(table):
    """[truth, outcome], from the table of one cell in which lambda is a half."""
    return 2 * table.probability_exact.to_numpy().reshape(2, -1)


@pytest.mark.parametrize("reference", REFERENCES)
def test_reference_values(reference):
    row = cell(reference["experiment"], replicates=0)
    for measure, value in reference["exact"].items():
        assert row[f"{measure}_exact"] == pytest.approx(value, rel=1e-6, abs=0), measure


def second_look(first, n, cut, mean, sd, rejects):
    """P(z < cut at the first look, and z on one side of it at the second), for a normal effect."""
    spread, last_spread = np.sqrt(1 + first * sd**2), np.sqrt(1 + n * sd**2)
    correlation = np.sqrt(first / n) * last_spread / spread
    residual = np.sqrt((n - first) / n) / spread
    top, last_cut = (cut - mean * first**0.5) / spread, (cut - mean * n**0.5) / last_spread
    side = 1 if rejects else -1

    def integrand(u):
        return np.exp(-u * u / 2) * special.ndtr(side * (correlation * u - last_cut) / residual)

    points = top - np.geomspace(residual / 10, 59, 40)
    area, _ = integrate.quad(integrand, top - 60, top, points=points, epsabs=0, epsrel=1e-9, limit=200)
    return area / np.sqrt(2 * np.pi)


@pytest.mark.parametrize(
    ("first", "n", "sigmas", "mean", "sd"),
    [
        (99, 100, 5, 1.2, 0),
        (50, 100, 12, 0.3, 0.1),
        (1, 10**12, 5, 1.4e-5, 0),
        (10**12 - 1, 10**12, 2, 3e-6, 1e-6),
        (10, 1000, 2, 3, 0.1),
    ],
)
def test_small_chances_keep_their_digits(first, n, sigmas, mean, sd):
    effect = {"family": "normal", "loc": mean, "scale": sd} if sd else mean
    design = {"n": n, "looks": {"at": [first]}, "alpha": special.ndtr(-sigmas), "alternative": "greater"}
    at_last_look = given_truth(run(PEEKING | design, effect=effect).stopping)[:, 3:]
    for (rejected, _, undecided), theta in zip(at_last_look, [(0, 0), (mean, sd)], strict=True):
        expected = [second_look(first, n, sigmas, *theta, rejects) for rejects in (True, False)]
        assert [rejected, undecided] == pytest.approx(expected, rel=1e-6, abs=1e-30)


def test_a_cauchy_effect_is_the_mean_of_point_effects():
    design = PEEKING | {"n": 100, "looks": {"at": [1, 50, 51]}, "alternative": "greater", "bayesian": "none"}
    nodes, weights = np.polynomial.legendre.leggauss(200)
    points = run(design, effect=(0.3 * np.tan(nodes * np.pi / 2)).tolist()).summary
    row = cell(design, effect={"family": "cauchy", "scale": 0.3})
    for measure in ("power_exact", "mean_n_h1_exact"):
        assert row[measure] == pytest.approx(weights @ points[measure] / 2, rel=1e-6)


@pytest.mark.parametrize("alternative", ["two-sided", "less"])
@pytest.mark.parametrize(
    "effect",
    [
        1.0,
        {"family": "cauchy", "scale": 1e-12},
        {"family": "cauchy", "scale": 1.0, "low": -3e-6},
        {"family": "normal", "loc": 4e-5, "scale": 1e-6, "low": 4e-5},
    ],
    ids=str,
)
def test_every_study_ends_once_however_uneven_the_looks(effect, alternative):
    design = {"n": 10**12, "looks": {"at": [1, 2, 5 * 10**11, 5 * 10**11 + 1]}, "alternative": alternative}
    results = run(BAYESIAN | design, effect=effect, prior={"family": "normal", "scale": 1e-6})
    assert given_truth(results.stopping).sum(axis=1) == pytest.approx(1, abs=1e-8)


def test_a_rule_that_stops_nothing_leaves_a_fixed_size():
    design = {"model": "z", "n": 40, "effect": 0.4, "replicates": 0, "bayesian": "bayes-factor"}
    design |= {"prior": {"family": "normal", "scale": 0.1}, "bf01_threshold": 100}
    looking, fixed = run(design, looks={"count": 4}, stop_on="bayesian", stop_when="accept"), run(design)
    assert looking.summary.mean_n_h1_exact[0] == pytest.approx(40)
    for table in ("verdicts", "pvalues"):
        expected = given_truth(getattr(fixed, table))
        assert given_truth(getattr(looking, table)) == pytest.approx(expected, rel=1e-8, abs=0)


def test_a_rule_that_stops_everything_ends_at_the_first_look():
    row = cell(
        BAYESIAN, n=40, effect=0.4, looks={"count": 4}, bf_threshold=1 + 1e-12, bf01_threshold=1 + 1e-12
    )
    assert [row["mean_n_h0_exact"], row["mean_n_h1_exact"]] == pytest.approx([10, 10])


def test_the_tables_match_raw_data():
    """A stop on BF10 outside (1/3, 5), with the p-value read where the study stops."""
    rng, studies, sizes = np.random.default_rng(1), 100_000, np.array([4, 12, 13, 30])
    design = {"n": 30, "looks": {"at": [4, 12, 13]}, "bf_threshold": 5, "bf01_threshold": 3}
    results = run(BAYESIAN | design, effect={"family": "cauchy", "scale": 0.4, "low": -0.1})
    effects = 0.4 * rng.standard_cauchy(2 * studies)
    for truth, theta in enumerate([np.zeros(studies), effects[effects > -0.1][:studies]]):
        z = (theta[:, None] + rng.normal(size=(studies, 30))).cumsum(axis=1)[:, sizes - 1] / sizes**0.5
        bf = stats.norm.pdf(z, scale=(1 + sizes) ** 0.5) / stats.norm.pdf(np.clip(z, -30, 30))
        verdicts = np.select([(bf >= 5) | (np.abs(z) > 30), bf <= 1 / 3], [0, 1], 2)
        look = ((verdicts < 2) | (sizes == 30)).argmax(axis=1)
        verdict, p = (
            verdicts[np.arange(studies), look],
            2 * stats.norm.sf(np.abs(z[np.arange(studies), look])),
        )
        outcomes = {
            "stopping": 3 * look + verdict,
            "verdicts": 3 * np.where(p <= 0.05, 0, 2) + verdict,
            "pvalues": np.searchsorted(np.unique(results.pvalues.p_high), p),
        }
        for table, codes in outcomes.items():
            expected = given_truth(getattr(results, table))[truth]
            assert_counts_fit(np.bincount(codes, minlength=expected.size), expected)


def random_design(seed):
    """A z design with random looks, effects, sides and rules."""
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(1.5, 9))
    error = n**-0.5

    def spread(width):
        return {
            "family": str(rng.choice(["normal", "cauchy"])),
            "loc": rng.normal(0, width),
            "scale": width * 10 ** rng.uniform(-1, 0.5),
            **({"low": -3 * width} if rng.random() < 0.3 else {}),
        }

    rules = [
        {"stop_on": "frequentist", "boundary": "spending-pocock"},
        {"stop_on": "frequentist", "alternative": "greater", "futility": {"z": -0.5}},
        {"stop_on": "frequentist", "frequentist": "tost", "margin": 4 * error},
        {"stop_on": "bayesian", "bf01_threshold": 2},
        {"stop_on": "bayesian", "bf01_threshold": 3, "alternative": "less", "stop_when": "accept"},
        {"stop_on": "bayesian", "bayesian": "posterior", "stop_when": "reject"},
    ]
    return {
        "model": "z",
        "n": n,
        "looks": {"at": np.unique(np.ceil(rng.random(rng.integers(1, 12)) ** 2 * (n - 1))).tolist()},
        "effect": spread(3 * error) if rng.random() < 0.7 else 3 * error,
        **({"null_effect": spread(error / 2)} if rng.random() < 0.3 else {}),
        "prior": {"family": "normal", "scale": 8 * error},
        "bayesian": "bayes-factor",
        "alpha": float(rng.choice([0.05, 0.002])),
        **rules[seed % len(rules)],
    }


SEEDS = [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 36))]


@pytest.mark.parametrize("seed", SEEDS)
def test_simulation_agrees_on_random_designs(seed):
    results = run(random_design(seed), replicates=200_000)
    assert_matches_exact(results)
    assert_counts_fit(results.stopping["count"].to_numpy().reshape(2, -1), given_truth(results.stopping))


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_a_finer_grid_changes_nothing(seed, monkeypatch):
    usual = run(random_design(seed), replicates=0)
    monkeypatch.setattr(smooth.SmoothReach, "accuracy", Accuracy(relative=1e-10, negligible=1e-45))
    monkeypatch.setattr(smooth, "DENSITY_ACCURACY", Accuracy(relative=1e-9, negligible=1e-280))
    monkeypatch.setattr(z_reach, "FARTHEST_STEP", 15.0)
    monkeypatch.setattr(z_reach, "AROUND_CUTS", np.arange(-8.0, 9))
    finer = run(random_design(seed), replicates=0)
    for table in ("stopping", "verdicts", "pvalues"):
        expected = getattr(finer, table).probability_exact.to_numpy()
        assert getattr(usual, table).probability_exact.to_numpy() == pytest.approx(
            expected, rel=1e-7, abs=1e-28
        )


def test_cells_give_the_same_values_together_and_alone():
    """Some share a recursion, and they have different numbers of looks."""
    design = PEEKING | {"looks": {"first": 10, "every": 10}}
    together = run(design, n=[10, 30, 50], alpha=[0.05, 0.01], effect=[0.2, 0.5]).summary
    for row in together.itertuples():
        alone = cell(design, n=row.n, alpha=row.alpha, effect=row.effect)
        assert row.power_exact == pytest.approx(alone["power_exact"], rel=1e-12)
        assert row.mean_n_h0_exact == pytest.approx(alone["mean_n_h0_exact"], rel=1e-12)


@pytest.mark.parametrize("sweep", [{"sigma": [1, 2]}, {"theta0": [0, 0.5]}, {"n": [60, 100]}], ids=str)
def test_cells_with_the_same_cuts_keep_their_own_scale(sweep):
    design = PEEKING | {"n": 100, "looks": {"count": 2}, "effect": 0.3, "alternative": "greater"}
    cut = stats.norm.isf(0.05)
    for row in run(design | sweep).summary.itertuples():
        for effect, found in ((0, row.type1_error_exact), (0.3 / row.sigma, row.power_exact)):
            missed = second_look(row.n / 2, row.n, cut, effect, 0, rejects=False)
            assert found == pytest.approx(1 - missed, rel=1e-6)


def test_a_sweep_in_which_only_some_cells_have_exact_values():
    """By default, a cell with over 200 looks is only simulated."""
    design = PEEKING | {"looks": {"every": 10}, "effect": 0.3, "alternative": "greater", "bayesian": "none"}
    results = run(design, n=[10, 2010, 20], replicates=100)
    summary, cut = results.summary.set_index("n"), stats.norm.isf(0.05)
    assert summary.power_exact[10] == pytest.approx(stats.norm.sf(cut - 0.3 * 10**0.5))
    assert summary.power_exact[20] == pytest.approx(1 - second_look(10, 20, cut, 0.3, 0, rejects=False))
    assert summary.filter(like="_exact").loc[2010].isna().all()
    for table in (results.verdicts, results.pvalues, results.stopping):
        assert table.probability_exact.isna().equals(table.cell == summary.cell[2010])
