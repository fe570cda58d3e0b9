"""Settings away from their defaults, where a slip would not cancel, against values worked by hand."""

import numpy as np
import pytest
from scipy import stats

import simlab
from tests.support import assert_near, cell, run

Z = {"model": "z", "n": 100, "effect": 0.2}
PEEKING = {"stop_on": "frequentist", "replicates": 1e5}


def poisson_bf10(count, exposure, shape, rate):
    """Against a rate of 1. Under a gamma prior, the count is negative binomial."""
    return stats.nbinom.pmf(count, shape, rate / (rate + exposure)) / stats.poisson.pmf(count, exposure)


def poisson_evidence(**keys):
    return simlab.evidence(
        "poisson", n=10, count=19, theta0=1, prior={"family": "gamma", "a": 9, "b": 6}, **keys
    )


def test_a_gamma_prior_on_a_poisson_rate():
    assert poisson_evidence().bf10 == pytest.approx(poisson_bf10(19, 10, 9, 6))


def test_the_width_at_which_a_gamma_prior_flips_the_verdict_is_its_sd():
    mean, sd = 9 / 6, poisson_evidence().prior_scale_flip
    assert poisson_bf10(19, 10, (mean / sd) ** 2, mean / sd**2) == pytest.approx(1, rel=1e-6)


def test_the_two_thresholds_of_a_bayes_factor_are_set_apart():
    row = cell(Z, bayesian="bayes-factor", bf_threshold=10, bf01_threshold=2, replicates=0)

    def z_at(bf10):  # BF10 = exp(z^2 n / (2 (n + 1))) / sqrt(n + 1)
        return np.sqrt(2.02 * np.log(bf10 * np.sqrt(101)))

    assert row["bayes_type1_error_exact"] == pytest.approx(2 * stats.norm.sf(z_at(10)))
    assert row["bayes_accept_h0_exact"] == pytest.approx(1 - 2 * stats.norm.sf(z_at(1 / 2)))


def test_looks_are_at_the_nearest_whole_sizes():
    stopping = run(Z | PEEKING, looks={"count": 3}, replicates=100).stopping
    assert sorted(set(stopping.n)) == [33, 67, 100]


@pytest.mark.parametrize(("alternative", "tails"), [("greater", 1), ("two-sided", 2)])
def test_an_obrien_fleming_boundary_scales_the_critical_z(alternative, tails):
    boundary = {"boundary": "obrien-fleming", "alpha": 0.025 * tails, "alternative": alternative}
    row = cell(Z | PEEKING | boundary, looks={"count": 2})
    stops_early = tails * stats.norm.sf(1.977 * np.sqrt(2))  # O'Brien and Fleming (1979)
    assert_near(row, "mean_n_h0", 100 - 50 * stops_early)


def test_looks_measure_the_mean_from_theta0():
    row = cell(Z | PEEKING, theta0=5, sigma=2, looks={"count": 2})
    assert_near(row, "type1_error", 0.0831)  # two looks at 0.05: Armitage, McPherson and Rowe (1969)


def test_the_posterior_beside_observed_data():
    row = cell(model="z", n=100, observed={"statistic": 3}, replicates=100, assumed_lambda=0.8)
    under_h0, under_h1 = [0.8, 0.2] * stats.norm.pdf(3, scale=[1, np.sqrt(101)])
    assert row["posterior_null"] == pytest.approx(under_h0 / (under_h0 + under_h1))


def test_looks_at_two_small_groups_keep_students_distribution():
    groups = {"model": "two-sample-t", "n": 4, "n2": 4, "effect": 1, "bayesian": "none"}
    stopping = run(groups | PEEKING, looks={"at": [2, 4]}).stopping
    first = stopping.query("truth == 'H0' and n == 2 and verdict == 'reject'")["count"].item()
    assert first / 5e4 == pytest.approx(0.05, abs=4 * np.sqrt(0.05 * 0.95 / 5e4))
