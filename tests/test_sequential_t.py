"""Exact values of t tests with looks: against raw data, simlab's own simulation, and a finer grid."""

import numpy as np
import pytest
from scipy import stats

from simlab.distributions.families import Point
from simlab.errors import InputError
from simlab.models.backward import Looks
from simlab.models.t import TTest
from simlab.models.t_reach import step
from tests import naive
from tests.support import assert_counts_fit, assert_matches_exact, cell, run

PEEKING = {"stop_on": "frequentist", "stop_when": "reject"}
BAYES_FACTOR = {"stop_on": "bayesian", "bayesian": "bayes-factor"}


def random_design(seed):
    """Sizes from 2 to 1e9, steps from one observation to a millionfold, and every kind of rule and effect."""
    rng = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    first, count = one_of(2, 2, 3, 5, 10, 30, 200, 10**4, 10**7), one_of(2, 3, 5, 12, 30)
    steps = [one_of(1, 1, 2, 3, first, 3 * first) for _ in range(count - 1)]
    sizes = np.cumsum([first, *one_of(steps, [steps[0]] * (count - 1))]).tolist()
    n = one_of(*[sizes[-1]] * 6, min(sizes[-1] * 10**6, 10**9))
    error = 1 / np.sqrt(sizes[-1])
    groups = one_of({"model": "t"}, {"model": "two-sample-t"}, {"model": "two-sample-t", "ratio": 1.4})
    if first >= 10 and n < 10**9:
        groups = one_of(groups, {"model": "two-sample-t", "ratio": 0.3})
    effect = one_of(
        2 * error,
        -5 * error,
        {"family": "normal", "loc": error, "scale": 2 * error},
        {"family": "cauchy", "scale": 0.5},
        {"family": "uniform", "low": 0, "high": 4 * error},
    )
    side = {"alternative": one_of("two-sided", "two-sided", "greater", "less")}
    are_apart = min(np.diff(sizes)) > n / 1000  # a boundary is not worked out for looks that all but coincide
    boundary = one_of("obrien-fleming", "spending-pocock") if are_apart else "constant"
    rule = one_of(
        {**PEEKING, **side, "alpha": one_of(0.3, 0.05, 0.005, 5.7e-7)},
        {**PEEKING, **side, "boundary": boundary},
        {"stop_on": "frequentist", "alternative": "greater", "futility": {"z": one_of(-0.5, 0.3, 1.2)}},
        {**PEEKING, **side, "frequentist": "always-valid"},
        {**BAYES_FACTOR, **side, "bf_threshold": one_of(2, 3, 10)},
        {**BAYES_FACTOR, **side, "stop_when": one_of("accept", "reject")},
        {"stop_on": "frequentist", "frequentist": "tost", "margin": 3 * error},
    )
    return {**groups, **rule, "n": n, "looks": {"at": sizes[:-1]}, "effect": effect}


def assert_settled(design, monkeypatch):
    """Every study ends somewhere, and a tolerance 1000 times as tight moves nothing."""
    usual = run(design, replicates=0)
    with monkeypatch.context() as patch:
        patch.setattr(step, "TOLERANCE", step.TOLERANCE / 1000)
        fine = run(design, replicates=0)
    for name in ("verdicts", "pvalues", "stopping"):
        chances, fine_chances = (getattr(one, name).probability_exact.to_numpy() for one in (usual, fine))
        assert chances.sum() == pytest.approx(1, abs=2e-6)
        assert chances == pytest.approx(fine_chances, abs=2e-6)
    for name in ("mean_n_h0_exact", "mean_n_h1_exact"):
        assert usual.summary[name].item() == pytest.approx(fine.summary[name].item(), rel=1e-5)


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 50))]
)
def test_random_designs(seed, monkeypatch):
    design = random_design(seed)
    assert_settled(design, monkeypatch)
    results = run(design, replicates=50_000)
    assert_matches_exact(results)
    for _, rows in results.stopping.groupby("truth", observed=True):
        assert_counts_fit(rows["count"], rows.probability_exact / rows.probability_exact.sum())


@pytest.mark.parametrize(
    ("whole_sizes", "looks", "rule"),
    [
        ([6], [2, 3, 4, 5, 6], PEEKING),
        ([30], [3, 5, 6, 17, 30], BAYES_FACTOR),
        ([8, 8], [2, 3, 4, 8], PEEKING),
        ([13, 4], [6, 7, 8, 9, 10, 13], PEEKING),  # the second group grows at only some looks
        ([25, 36], [2, 3, 9, 10, 25], BAYES_FACTOR),
    ],
)
def test_against_raw_data(whole_sizes, looks, rule):
    rng, studies, effect = np.random.default_rng(0), 40_000, 0.6
    samples = [rng.standard_normal((studies, size)) for size in whole_sizes]
    samples[0] += effect
    test = naive.t_test if len(samples) == 1 else naive.two_sample_test

    def stops(p, log_bf):
        return p <= 0.05 if rule is PEEKING else np.abs(log_bf) >= np.log(3)

    p, log_bf, *_, n = naive.until_stop(test, samples, looks, stops)
    model = {"model": "t"} if len(samples) == 1 else {"model": "two-sample-t", "n2": whole_sizes[1]}
    design = {**model, **rule, "bayesian": "bayes-factor", "n": looks[-1], "looks": {"at": looks}}
    found = cell(design, effect=effect, replicates=0)
    seen = {
        "power": p <= 0.05,
        "bayes_power": log_bf >= np.log(3),
        "bayes_accept_h1": log_bf <= -np.log(3),
        "mean_n_h1": n,
    }
    for measure, values in seen.items():
        mean, error = naive.mean_and_error(values)
        assert found[measure + "_exact"] == pytest.approx(mean, abs=4 * error), measure


def test_large_studies_approach_the_z_test():
    design = {**PEEKING, "n": 10**9, "looks": {"count": 10}, "effect": 1e-4, "replicates": 0}
    t, z = (cell(design, model=model, alpha={"sigma": 5}) for model in ("t", "z"))
    for measure in ("type1_error_exact", "power_exact", "mean_n_h1_exact"):
        assert t[measure] == pytest.approx(z[measure], rel=1e-5)


def test_a_look_that_cannot_stop_a_study_changes_nothing():
    design = {"model": "t", "n": 12, "effect": 0.7, "alpha": 0.01, "replicates": 0}
    found = cell(design, looks={"at": [2]}, **BAYES_FACTOR, stop_when="accept", bf_threshold=100)
    critical, law = stats.t.isf(0.005, 11), stats.nct(11, 0.7 * np.sqrt(12))
    assert found["power_exact"] == pytest.approx(law.sf(critical) + law.cdf(-critical), rel=1e-7)


@pytest.mark.parametrize("keys", [{"test": "welch"}, {"sd_ratio": 2}, {"noise": {"family": "lognormal"}}])
def test_no_exact_values_where_t_is_not_sufficient(keys):
    design = {**PEEKING, **keys, "model": "two-sample-t", "n": 30, "looks": {"count": 2}, "effect": 0.5}
    found = cell(design, replicates=1000)
    assert 0 < found["power"] < 1
    assert np.isnan(found.get("power_exact", np.nan))
    with pytest.raises(InputError, match="exact"):
        run(design, replicates=0)


def test_looks_a_few_observations_apart_in_a_large_study(monkeypatch):
    design = {**PEEKING, "model": "two-sample-t", "ratio": 0.3, "n": 10**7 + 4, "effect": 1e-3}
    assert_settled({**design, "looks": {"first": 10**7, "every": 1}}, monkeypatch)


def test_looks_so_early_that_their_level_is_all_but_zero():
    design = {**PEEKING, "model": "t", "n": 10**4, "effect": 0.02, "boundary": "obrien-fleming"}
    found = cell(design, looks={"at": [2, 4, 7, 13]}, replicates=0)
    assert found["type1_error_exact"] == pytest.approx(0.05, rel=1e-6)
    assert found["mean_n_h1_exact"] == pytest.approx(10**4)


@pytest.mark.parametrize("n", [4, 7, 13, 20, 36, 45])
@pytest.mark.parametrize("alpha", [1e-100, 1e-170, 1e-290])
def test_tiny_levels_with_few_observations(n, alpha):
    found = cell(model="t", n=n, effect=1, alpha=alpha, bayesian="none", replicates=0)
    assert found["type1_error_exact"] == pytest.approx(alpha, rel=1e-9, abs=0)


def test_a_symmetric_look_after_a_one_sided_one():
    """No rule has such cuts, so they are given to the model directly."""
    sizes, going_on = np.array([4, 8, 12]), np.array([[-np.inf, 0.5], [-2, 2], [0, 0]])
    looks = Looks(np.array([0, 3]), going_on[:, [0, 1, 1, 1]].reshape(3, 2, 2))
    reach = TTest(n=sizes.astype(float)).reach(looks)
    edges = np.array([[-np.inf, 0, np.inf]])
    (found,) = reach.masses(np.array([2]), edges, np.ones((1, 2), bool), Point(loc=0.0))
    data = np.random.default_rng(0).standard_normal((40_000, 12))
    first, second, last = (stats.ttest_1samp(data[:, :n], 0, axis=1).statistic for n in sizes)
    arrives = (first < 0.5) & (np.abs(second) < 2)
    counts = [(arrives & (last < 0)).sum(), (arrives & (last >= 0)).sum(), (~arrives).sum()]
    assert_counts_fit(counts, [*found, 1 - found.sum()])
