"""Whole sentences of the findings and of a preregistration, with each number in its place."""

import numpy as np
import pytest
from scipy.stats import norm

import simlab
from simlab.report.preregistration import planned_studies
from simlab.results.findings import _course
from simlab.results.readings import Reading
from tests.test_preregistration import LEVELS, PEEKING, SIZES, rejected_by_each_look
from tests.test_terminal import said

EXACT = {"model": "z", "alternative": "greater", "effect": 0.2, "replicates": 0}
GOAL = {"solve": "n", "at_least": {"power": 0.8}}


def power(n):
    return f"{norm.sf(norm.isf(0.05) - 0.2 * np.sqrt(n)):.4g}"


def test_a_range_runs_from_the_least_to_the_greatest():
    results = simlab.run(EXACT | {"n": [90, 20]}, jobs=1)
    assert f"power ranges from {power(20)} (n = 20) to {power(90)} (n = 90)." in said(results)


@pytest.mark.parametrize("sizes", [[200, 50, 10], [100, 104, 108]], ids=["wide", "narrow"])
def test_a_trend_runs_from_the_start_of_its_axis_to_the_end(sizes):
    results = simlab.run(EXACT | {"n": sizes}, jobs=1)
    assert f"power goes from {power(min(sizes))} to {power(max(sizes))}." in said(results)


def test_the_cells_that_miss_their_goal_are_counted():
    keys = {"effect": [0.01, 0.3, 0.4], "calibrate": GOAL | {"between": [2, 200]}}
    assert said(simlab.run(EXACT | keys, jobs=1)).endswith("meets the goal in 1 of the 3 cells.")


def test_a_goal_keeps_its_direction():
    (study,) = planned_studies(simlab.run(EXACT | {"calibrate": GOAL}, jobs=1))
    assert "to be at least 0.8" in study.paragraph


@pytest.mark.parametrize("effect", [0.2, 0.25])
def test_the_quartiles_of_n(effect):
    (study,) = planned_studies(simlab.run(PEEKING | {"effect": effect, "replicates": 0}, jobs=1))
    stopped = np.r_[rejected_by_each_look(effect)[:-1], 1]
    _, lower, median, upper, _ = SIZES[np.searchsorted(stopped, LEVELS)]
    assert f"H1 the median n at the stop is {median}, with quartiles {lower} and {upper}." in study.paragraph


def test_the_bayesian_rule_is_given_its_own_error_rates():
    keys = {"n": 100, "alternative": "two-sided", "prior": {"family": "normal", "scale": 1}}
    rule = {"bayesian": "bayes-factor", "bf_threshold": 3}
    (study,) = planned_studies(simlab.run(EXACT | keys | rule, jobs=1))

    def beyond(bf10):
        """The chance of a greater BF10 under H0 and H1, as 2 log BF10 = z^2 100 / 101 - log 101."""
        cut, mean = np.sqrt(1.01 * np.log(101 * bf10**2)), np.array([0, 2])
        return norm.sf(cut - mean) + norm.cdf(-cut - mean)

    rejects, accepts = beyond(3), 1 - beyond(1 / 3)
    assert (
        f"The Bayesian rule rejects H0 with probability {rejects[0]:.4g} under H0 (the type I error rate) "
        f"and {rejects[1]:.4g} under H1 (the power). "
        f"It accepts H0 with probability {accepts[0]:.4g} under H0 and {accepts[1]:.4g} under H1."
    ) in study.paragraph


@pytest.mark.parametrize(
    ("cells", "errors", "is_peak"), [(5, 5.5, True), (10_000, 5.5, False), (10_000, 11, True)]
)
def test_the_noise_of_many_cells_is_no_peak(cells, errors, is_peak):
    """The highest of 10,000 estimates of one value is often 5 errors above another of them."""
    found = [Reading(0.5, 0.01)] * cells
    found[2] = Reading(0.5 + 0.01 * errors, 0.01)
    line = list(range(cells))
    assert ("peak" in _course(found, line, dict.fromkeys(line, "there"))) == is_peak
