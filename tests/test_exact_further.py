"""Exact values of the further measures: against integrals and sums written apart, and against simulation."""

import numpy as np
import pytest
from scipy import integrate, stats

from simlab.measures import FURTHER_MEASURES
from tests.support import cell, run
from tests.test_exact_best_of import SEEDS, assert_simulation_agrees, random_design

NAMES = [
    "wrong_sign_rate",
    "false_ship_rate",
    "missed_win_rate",
    "mean_gain",
    "exaggeration",
    "replication_rate",
]
LAMBDA = 0.3


def expected_measures(at_effect, density, breaks):
    """`at_effect` gives the chances of rejecting down and up, and E[|estimate|; a rejection]."""

    def terms(effect):
        down, up, size = at_effect(effect)
        wins = effect > 0
        wrong, shipped_in_vain, missed = down if wins else up, up * (not wins), (1 - up) * wins
        rates = [down + up, up, wins, wrong, shipped_in_vain, missed, down**2 + up**2]
        return np.array([*rates, effect * up, size, abs(effect) * (down + up)]) * density(effect)

    totals = (1 - LAMBDA) * integrate.quad_vec(terms, breaks[0], breaks[-1], points=breaks, epsrel=1e-10)[0]
    rejected, shipped, wins, wrong, in_vain, missed, twice, gain, estimates, effects = totals
    null_down, null_up, _ = at_effect(0.0)
    rejected += LAMBDA * (null_down + null_up)
    return {
        "wrong_sign_rate": wrong / rejected,
        "false_ship_rate": (in_vain + LAMBDA * null_up) / (shipped + LAMBDA * null_up),
        "missed_win_rate": missed / wins,
        "mean_gain": gain,
        "exaggeration": estimates / effects,
        "replication_rate": (twice + LAMBDA * (null_down**2 + null_up**2)) / rejected,
    }


def assert_exact(design, expected):
    row = cell(design | {"lambda": LAMBDA}, measures=NAMES, replicates=0)
    assert {name: row[f"{name}_exact"] for name in NAMES} == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("n", "alpha"), [(40, 0.05), (1e9, 6e-7)])
def test_z(n, alpha):
    cut, error = stats.norm.isf(alpha / 2), n**-0.5

    def at_effect(effect):
        shift = effect / error
        down, up = stats.norm.cdf([-cut - shift, shift - cut])
        return down, up, error * (shift * (up - down) + stats.norm.pdf([cut - shift, cut + shift]).sum())

    near = error * np.array([-15, -5, 0, 5, 15])
    expected = expected_measures(at_effect, stats.norm(0.1, 0.3).pdf, [-4, *near, 4])
    effect = {"family": "normal", "loc": 0.1, "scale": 0.3}
    assert_exact({"model": "z", "n": n, "alpha": alpha, "effect": effect}, expected)


def test_t():
    """Given the sample's sd, the mean is normal."""
    n, cut = 8, stats.t.isf(0.025, 7)
    nodes, weights = np.polynomial.legendre.leggauss(80)
    sd = 2 * (nodes + 1)
    weights = 2 * weights * stats.chi(7, scale=7**-0.5).pdf(sd)

    def at_effect(effect):
        shift, cuts = effect * np.sqrt(n), cut * sd
        down, up = stats.norm.cdf([-cuts - shift, shift - cuts])
        size = shift * (up - down) + stats.norm.pdf([cuts - shift, cuts + shift]).sum(axis=0)
        return weights @ down, weights @ up, weights @ (size / sd) / np.sqrt(n)

    effect = {"family": "uniform", "low": -0.5, "high": 1.5}
    expected = expected_measures(at_effect, lambda _: 0.5, [-0.5, 0, 1.5])
    assert_exact({"model": "t", "n": n, "effect": effect}, expected)


@pytest.mark.parametrize("n", [20, 600])
def test_binomial(n):
    counts = np.arange(n + 1)
    rejects = 2 * stats.binom.cdf(np.minimum(counts, n - counts), n, 0.5) <= 0.05
    down, up = rejects & (counts < n / 2), rejects & (counts > n / 2)

    def at_effect(effect):
        return np.array([down, up, rejects * np.abs(counts / n - 0.5)]) @ stats.binom.pmf(
            counts, n, 0.5 + effect
        )

    expected = expected_measures(at_effect, lambda _: 2.5, [-0.1, 0, 0.3])
    assert_exact(
        {"model": "binomial", "n": n, "effect": {"family": "uniform", "low": -0.1, "high": 0.3}}, expected
    )


def test_heavy_tails_keep_their_mean_and_an_infinite_one_is_null():
    design = {"model": "z", "n": 100, "lambda": 0, "measures": ["mean_gain", "exaggeration"], "replicates": 0}
    effect, cut = stats.t(1.3, scale=0.1), stats.norm.isf(0.025)
    near = integrate.quad(lambda d: d * stats.norm.cdf(10 * d - cut) * effect.pdf(d), -2, 2)[0]
    far = 0.01 * (1.3 + 20**2) / 0.3 * effect.pdf(2)  # the partial mean of Student's t
    row = cell(design, effect={"family": "student-t", "df": 1.3, "scale": 0.1})
    assert row["mean_gain_exact"] == pytest.approx(near + far, rel=1e-6)
    row = cell(design, effect={"family": "cauchy", "scale": 0.1})
    assert np.isnan([row["mean_gain_exact"], row["exaggeration_exact"]]).all()
    assert np.isnan(cell(design, model="t", n=2, effect=1)["exaggeration_exact"])  # t on 1 df has no mean


@pytest.mark.parametrize("seed", SEEDS)
def test_simulation_agrees(seed):
    assert_simulation_agrees(run(random_design(100 + seed), measures=list(FURTHER_MEASURES), replicates=1e5))


def test_a_cell_is_the_same_alone_and_in_a_sweep():
    """The cells differ in the sides on which their effects lie."""
    design = {"model": "z", "n": 50, "measures": NAMES, "replicates": 0}
    lows, columns = [-0.3, 0, 0.1], [f"{name}_exact" for name in NAMES]
    sweep = run(design, effect={"family": "uniform", "low": lows, "high": 0.4}).summary
    for low, found in zip(lows, sweep[columns].to_numpy(), strict=True):
        alone = cell(design, effect={"family": "uniform", "low": low, "high": 0.4})
        np.testing.assert_allclose(found, [alone[name] for name in columns], rtol=1e-7)


def test_two_looks_of_a_z_test():
    """The second look's z is the first one's plus an independent half, over the root of 2."""
    cut, (nodes, weights) = stats.norm.isf(0.025), np.polynomial.legendre.leggauss(60)
    first, weights = cut * nodes, cut * weights

    def at_effect(effect):
        shift = 5 * effect
        going_on = weights * stats.norm.pdf(first - shift)
        down = stats.norm.cdf(-cut - shift) + going_on @ stats.norm.cdf(-cut * 2**0.5 - first - shift)
        up = stats.norm.sf(cut - shift) + going_on @ stats.norm.sf(cut * 2**0.5 - first - shift)
        return down, up, 0

    expected = expected_measures(at_effect, stats.norm(0.1, 0.3).pdf, [-4, 0, 4])
    del expected["exaggeration"]
    design = {"model": "z", "n": 50, "looks": {"count": 2}, "stop_on": "frequentist", "lambda": LAMBDA}
    row = cell(
        design, effect={"family": "normal", "loc": 0.1, "scale": 0.3}, measures=list(expected), replicates=0
    )
    assert {name: row[f"{name}_exact"] for name in expected} == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 17) if seed % 6 < 5)]
)
def test_simulation_agrees_with_looks(seed):
    design = random_design(300 + seed, max_n=1000) | {"looks": {"count": 3}, "stop_on": "frequentist"}
    if design.get("bayesian"):
        design["stop_on"] = "bayesian"
    measures = [name for name in FURTHER_MEASURES if name != "exaggeration"]
    assert_simulation_agrees(run(design, measures=measures, replicates=1e5))


def test_cells_with_looks_each_have_their_own_share_of_gains():
    """Effects this wide are all but always found, so wins are missed only within a few errors of 0."""
    design = {"model": "z", "n": 1e6, "looks": {"count": 2}, "stop_on": "frequentist", "lambda": 0}
    lows = np.array([-3.0, -0.5])
    effect = {"family": "uniform", "low": lows, "high": 1}
    sweep = run(design, effect=effect, measures=["mean_gain", "wrong_sign_rate"], replicates=0).summary
    assert list(sweep.mean_gain_exact) == pytest.approx(0.5 / (1 - lows), rel=1e-4)
    # Near 0 the density is 1 / (1 - low), and only there can the sign be wrong.
    wrong = sweep.wrong_sign_rate_exact * sweep.power_exact * (1 - lows)
    assert wrong[0] == pytest.approx(wrong[1], rel=1e-6)
