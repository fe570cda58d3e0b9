"""Exact values of binomial and Poisson designs with looks, against forward enumeration and simulation."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import special, stats

import simlab

SLOW = pytest.mark.slow


def exact(keys):
    return simlab.run({"stop_on": "frequentist", "replicates": 0} | keys)


def forward(sizes, added_masses, verdicts):
    """[look, reject or accept or undecided]: the chance of stopping so, by carrying every count forwards."""
    running, stops = np.ones(1), []
    for n, added in zip(sizes, np.diff(sizes, prepend=0), strict=True):
        running = np.convolve(running, added_masses(added))
        rejects, accepts = verdicts(np.arange(running.size), n)
        stops.append([running[rejects].sum(), running[accepts].sum(), 0.0])
        running = np.trim_zeros(running * ~(rejects | accepts), "b")
    stops[-1][2] = running.sum()
    return np.array(stops)


def binomial_masses(theta):
    return lambda added: stats.binom.pmf(np.arange(added + 1), added, theta)


def poisson_masses(theta):
    return lambda added: stats.poisson.pmf(np.arange(int(2 * added * theta) + 200), added * theta)


def one_sided(law, alternative, alpha=0.05):
    def verdicts(x, n):
        p = law(n).sf(x - 1) if alternative == "greater" else law(n).cdf(x)
        return p <= alpha, np.zeros(x.size, bool)

    return verdicts


def by_bayes_factor(log_bf10, threshold):
    return lambda x, n: (log_bf10(x, n) >= np.log(threshold), log_bf10(x, n) <= -np.log(threshold))


def uniform_log_bf10(x, n):
    """Against a proportion of 0.3."""
    return special.betaln(x + 1, n - x + 1) - x * np.log(0.3) - (n - x) * np.log(0.7)


def gamma_log_bf10(x, n):
    """gamma(2, 2) against a rate of 1."""
    return stats.nbinom.logpmf(x, 2, 2 / (2 + n)) - stats.poisson.logpmf(x, n)


def assert_matches(results, truth, expected, sizes):
    table = results.stopping[results.stopping.truth == truth]
    found = table.pivot_table("probability_exact", "n", "verdict", observed=True)
    found = found.reindex(index=sizes, columns=["reject", "accept", "undecided"]).fillna(0)
    np.testing.assert_allclose(found, expected / 2, rtol=1e-9, atol=1e-15)  # half the studies have each truth
    mean_n = results.summary[f"mean_n_{truth.lower()}_exact"].item()
    assert mean_n == pytest.approx(expected.sum(axis=1) @ sizes, rel=1e-9)


class Case(NamedTuple):
    keys: dict
    sizes: list
    verdicts: object


BINOMIAL = {"model": "binomial", "theta0": 0.3, "effect": 0.04}
POISSON = {"model": "poisson", "theta0": 1, "effect": 0.2, "prior": {"family": "gamma", "a": 2, "b": 2}}
BAYES = {"bayesian": "bayes-factor", "stop_on": "bayesian", "bf_threshold": 7}
UP, DOWN = {"alternative": "greater"}, {"alternative": "less"}


def binomial_null(n):
    return stats.binom(n, 0.3)


CASES = [
    Case(BINOMIAL | UP, list(range(1, 41)), one_sided(binomial_null, "greater")),
    Case(BINOMIAL | DOWN | {"effect": -0.02}, [7, 900, 901, 3000], one_sided(binomial_null, "less")),
    Case(BINOMIAL | BAYES, [10, 50, 200, 220, 1500], by_bayes_factor(uniform_log_bf10, 7)),
    Case(BINOMIAL | UP | {"alpha": 1e-12}, [300, 600, 900], one_sided(binomial_null, "greater", 1e-12)),
    Case(POISSON | UP, [0.01, 0.5, 4.25, 60, 200], one_sided(stats.poisson, "greater")),
    Case(POISSON | DOWN | {"effect": -0.1}, [3.5, 20, 21, 2000], one_sided(stats.poisson, "less")),
    Case(POISSON | BAYES, [2, 30, 100, 150, 700], by_bayes_factor(gamma_log_bf10, 7)),
    pytest.param(
        Case(
            BINOMIAL | UP | {"effect": 0.003},
            [20, 5000, 50_000, 100_000],
            one_sided(binomial_null, "greater"),
        ),
        marks=SLOW,
    ),
    pytest.param(
        Case(POISSON | DOWN | {"effect": -0.005}, [5, 5000, 100_000], one_sided(stats.poisson, "less")),
        marks=SLOW,
    ),
]


def with_looks(case):
    return case.keys | {"n": case.sizes[-1], "looks": {"at": case.sizes}}


@pytest.mark.parametrize("case", CASES)
def test_a_known_effect_matches_forward_enumeration(case):
    results = exact(with_looks(case))
    masses = binomial_masses if case.keys["model"] == "binomial" else poisson_masses
    for truth, effect in (("H0", 0), ("H1", case.keys["effect"])):
        expected = forward(case.sizes, masses(case.keys["theta0"] + effect), case.verdicts)
        assert_matches(results, truth, expected, case.sizes)


def test_a_uniform_effect_matches_the_mean_of_enumerations():
    """The chance of a path is a polynomial in theta, which Gauss's rule integrates."""
    case = Case(BINOMIAL | BAYES, [10, 50, 300], by_bayes_factor(uniform_log_bf10, 7))
    results = exact(with_looks(case) | {"effect": {"family": "uniform", "low": -0.1, "high": 0.3}})
    nodes, weights = np.polynomial.legendre.leggauss(60)
    each = [forward(case.sizes, binomial_masses(0.4 + 0.2 * node), case.verdicts) for node in nodes]
    assert_matches(results, "H1", np.tensordot(weights / 2, each, 1), case.sizes)


def test_a_heavy_tailed_effect_in_an_unbounded_region():
    """Two looks: given the total, the first count is binomial. A half-Cauchy rate sends most studies on."""
    effect = {"family": "cauchy", "scale": 0.1, "low": 0}
    case = Case(POISSON | DOWN | {"effect": effect}, [100, 200], one_sided(stats.poisson, "less"))
    nodes, weights = np.polynomial.legendre.leggauss(120)
    effects = nodes + 1  # from 0 to 2; beyond, no study rejects
    each = [forward(case.sizes, poisson_masses(1 + effect), case.verdicts) for effect in effects]
    expected = np.tensordot(weights * stats.halfcauchy.pdf(effects, scale=0.1), each, 1)
    expected[-1, 2] += stats.halfcauchy.sf(2, scale=0.1)
    assert_matches(exact(with_looks(case)), "H1", expected, case.sizes)


def random_design(rng):
    n, looks = int(10 ** rng.uniform(1.5, 5)), int(rng.integers(2, 25))
    if rng.random() < 0.5:
        null = float(rng.choice([0.02, 0.5, 0.9]))
        keys, error = {"model": "binomial", "theta0": null}, (null * (1 - null) / n) ** 0.5
        room = min(null, 1 - null)
    else:
        keys, error, room = POISSON | {"theta0": 1}, n**-0.5, 1.0
    spread = {"family": str(rng.choice(["normal", "cauchy"])), "scale": 2 * error, "low": -room, "high": room}
    rule = [
        {},
        UP | {"boundary": "spending-pocock", "futility": {"z": 0}},
        DOWN | {"boundary": "obrien-fleming"},
        {"frequentist": "tost", "margin": min(4 * error, room / 2), "stop_when": "accept"},
        {"frequentist": "always-valid"},
        BAYES,
    ][rng.integers(6)]
    effect = spread if rng.random() < 0.5 else min(2 * error, room / 2)
    return keys | {"n": n, "looks": {"count": looks}, "effect": effect, "stop_on": "frequentist"} | rule


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=SLOW) for seed in range(1, 30))])
def test_simulated_and_exact_values_agree(seed):
    each = 20_000
    results = simlab.run(random_design(np.random.default_rng(seed)) | {"replicates": 2 * each})
    row = results.summary.iloc[0]
    for name in ("type1_error", "power", "accept_h0", "bayes_type1_error", "bayes_power"):
        events, chance = round(row[name] * each), row[f"{name}_exact"]
        assert stats.binomtest(events, each, chance).pvalue > 1e-5, name
    for name in ("mean_n_h0", "mean_n_h1"):
        assert abs(row[name] - row[f"{name}_exact"]) < 4.5 * row[f"{name}_mcse"] + 5 * row.n / each
    totals = results.stopping.groupby("truth", observed=True).probability_exact.sum()
    np.testing.assert_allclose(totals, 0.5, rtol=1e-9)


@pytest.mark.parametrize("keys", [BINOMIAL | {"n": 200_001}, POISSON | {"n": 100_001, "theta0": 2}])
def test_above_the_limit_there_are_no_exact_values(keys):
    keys = keys | {"looks": {"count": 2}, "stop_on": "frequentist"}
    with pytest.raises(simlab.InputError, match="at most 200,000"):
        exact(keys)
    assert simlab.run(keys | {"replicates": 100}).summary.power_exact.isna().all()


def test_a_cell_whose_counts_run_too_far_has_no_exact_values():
    keys = POISSON | UP | {"n": 100, "looks": {"count": 2}, "stop_on": "frequentist", "replicates": 100}
    far_margin = {"frequentist": "overlap", "margin": 1e6, "stop_when": "reject", "effect": [1, 1e6]}
    assert simlab.run(keys | far_margin).summary.power_exact.isna().tolist() == [False, True]
    with pytest.raises(simlab.InputError, match="too large for exact values"):
        simlab.run(keys | far_margin | {"replicates": 0})


def test_an_effect_far_past_the_counts_that_h0_can_reach():
    sizes = [5, 10]
    rule = {"frequentist": "overlap", "margin": 300, "stop_when": "reject", "effect": 310}
    results = exact(POISSON | UP | rule | {"n": 10, "looks": {"at": sizes}})
    cuts = results.boundaries.set_index("n")

    def verdicts(x, n):
        return x >= cuts.reject_from[n], (cuts.accept_from[n] <= x) & (x < cuts.accept_below[n])

    expected = forward(sizes, poisson_masses(311), verdicts)
    assert 0.1 < expected[0, 0] < 0.9
    assert_matches(results, "H1", expected, sizes)


def test_long_runs_of_counts_on_both_sides_of_an_interim_look():
    def verdicts(x, n):
        log_bf10 = uniform_log_bf10(x, n)
        return log_bf10 >= np.log(7), (log_bf10 <= -np.log(7)) & (n == 670)

    case = Case(BINOMIAL | BAYES | {"stop_when": "reject"}, [600, 660, 670], verdicts)
    results = exact(with_looks(case) | {"effect": {"family": "uniform", "low": -0.1, "high": 0.1}})
    nodes, weights = np.polynomial.legendre.leggauss(40)
    each = [forward(case.sizes, binomial_masses(0.3 + 0.1 * node), verdicts) for node in nodes]
    assert_matches(results, "H1", np.tensordot(weights / 2, each, 1), case.sizes)
