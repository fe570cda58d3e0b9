"""The A/B readout of `evidence`, and its allowance for many tests."""

import json

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import simlab
from tests.in_process import status

MEANS = {"n": 40, "mean": 12.0, "sd": 3.2, "n2": 35, "mean2": 10.0, "sd2": 2.8}
RATES = {"n": 1000, "successes": 100, "n2": 1200, "successes2": 150}


def p_of_ratio(ratio):
    """Student's test that the first mean is `ratio` times the second."""
    pooled = np.sqrt((39 * 3.2**2 + 34 * 2.8**2) / 73)
    return 2 * stats.t.sf(abs(12 - ratio * 10) / (pooled * np.sqrt(1 / 40 + ratio**2 / 35)), 73)


def test_the_lift_of_two_means_has_fiellers_interval():
    found = simlab.evidence("two-sample-t", **MEANS, alpha=0.1)
    assert (found.control_mean, found.treated_mean, found.lift) == pytest.approx((10, 12, 0.2))
    ends = [optimize.brentq(lambda ratio: p_of_ratio(ratio) - 0.1, 1.2, far) - 1 for far in (0, 5)]
    assert found.lift_interval == pytest.approx(ends)
    assert "12 and 10 (control)" in str(found)
    assert "+20%" in found._repr_html_()


def test_the_interval_of_a_lift_covers_it_even_where_the_control_is_noisy():
    rng, size = np.random.default_rng(0), 20_000
    treated, control = rng.normal(3, 1, (5, size)), rng.normal(2, 1, (12, size))
    first = {"n": 5, "mean": treated.mean(axis=0), "sd": treated.std(axis=0, ddof=1)}
    second = {"n2": 12, "mean2": control.mean(axis=0), "sd2": control.std(axis=0, ddof=1)}
    low, high = simlab.evidence("two-sample-t", **first, **second).lift_interval
    assert np.mean((low < 0.5) & (high > 0.5)) == pytest.approx(0.95, abs=4 * np.sqrt(0.95 * 0.05 / size))


def test_there_is_no_lift_over_a_control_that_may_be_zero():
    controls = np.array([10, 0.5, 0, -10])
    many = simlab.evidence("two-sample-t", **MEANS | {"mean2": controls})
    for values in (many.lift, *many.lift_interval):
        assert np.isnan(values).tolist() == [False, True, True, True]
    one = simlab.evidence("two-sample-t", **MEANS | {"mean2": 0.5})
    assert (one.lift, one.lift_interval) == (None, None)
    assert "not clearly above 0" in str(one)
    assert simlab.evidence("two-sample-t", n=10, statistic=2).lift is None


def test_the_lift_of_two_rates_ends_where_the_test_starts_to_reject():
    found = simlab.evidence("two-proportions", **RATES)
    assert (found.control_mean, found.treated_mean, found.lift) == pytest.approx((0.1, 0.125, 0.25))
    at_ends = simlab.evidence("two-proportions", **RATES, theta0=np.log1p(found.lift_interval))
    assert at_ends.p_value == pytest.approx(0.05)
    empty = simlab.evidence("two-proportions", **RATES | {"successes": 0})
    assert empty.lift is None
    assert 0 < empty.lift_interval[0] < empty.lift_interval[1] == np.inf
    assert "the control has no successes" in str(empty)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_the_chance_to_beat_the_control_ignores_the_side(alternative):
    control, treated = stats.beta(101, 901), stats.beta(151, 1051)
    expected, _ = integrate.quad(lambda rate: control.pdf(rate) * treated.sf(rate), 0.03, 0.2)
    found = simlab.evidence("two-proportions", **RATES, prior="beta", alternative=alternative, lambda_=0.9)
    assert found.probability_greater == pytest.approx(expected)


def test_the_chance_to_beat_the_control_is_measured_from_theta0():
    found = simlab.evidence("two-sample-t", **MEANS, theta0=1)
    d = np.linspace(-2, 2.5, 901)
    posterior = stats.nct.pdf(found.statistic, 73, d * np.sqrt(40 * 35 / 75)) * stats.cauchy.pdf(
        d, 0, 0.5**0.5
    )
    expected = integrate.simpson(posterior[400:], x=d[400:]) / integrate.simpson(posterior, x=d)
    assert found.probability_greater == pytest.approx(expected)
    assert "first minus second is above 1," in str(found)
    rates = simlab.evidence("two-proportions", **RATES, theta0="-5%", prior={"family": "normal", "scale": 1})
    assert "the lift is above -5%," in str(rates)


@pytest.mark.parametrize(
    "keys",
    [{"p": 0.03}, {"statistic": 2, "bayesian": "none"}, {"statistic": 2, "prior": "point", "prior_loc": 1}],
)
def test_there_is_no_such_chance_without_a_direction_or_a_spread_prior(keys):
    assert simlab.evidence("two-sample-t", n=20, **keys).probability_greater is None


@pytest.mark.parametrize("correction", [None, "sidak"])
def test_many_tests_move_the_frequentists_numbers_alone(correction):
    tests = np.array([1, 5, 40])
    found = simlab.evidence("two-sample-t", **MEANS, best_of=tests, correction=correction, margin=0.2)
    p = p_of_ratio(1)
    assert found.p_value == pytest.approx(1 - (1 - p) ** tests if correction else tests * p)
    level = 1 - 0.95 ** (1 / tests) if correction else 0.05 / tests
    alone = simlab.evidence("two-sample-t", **MEANS, alpha=level, margin=0.2)
    for name in ("interval", "difference_interval", "lift_interval", "log_bf10", "probability_greater"):
        assert np.array(getattr(found, name)) == pytest.approx(np.array(getattr(alone, name))), name
    assert found.frequentist.tolist() == ["reject", "reject", "undecided"]
    for rule in ("p", "tost", "overlap", "posterior"):
        assert np.array_equal(found.verdicts[rule], alone.verdicts[rule]), rule


def test_the_command_says_what_allows_for_many_tests(capsys):
    line = "evidence two-proportions --n 1000 --successes 100 --successes2 130 --best-of 4"
    status(line)
    text = capsys.readouterr().out
    assert "bonferroni correction" in text
    assert "95% simultaneous interval" in text
    status(line + " --json")
    found = json.loads(capsys.readouterr().out)
    alone = stats.chi2_contingency([[100, 900], [130, 870]], correction=False).pvalue
    assert (found["p_value"], found["lift"]) == pytest.approx((4 * alone, 0.3))
    assert found["inputs"]["correction"] == "bonferroni"


def test_many_tests_leave_the_sampled_posterior_as_it_is():
    keys = {"n": 10, "statistic": 2, "replicates": 1e4}
    many, one = simlab.evidence("z", **keys, best_of=3), simlab.evidence("z", **keys)
    assert many.sampled_posterior_null == one.sampled_posterior_null


@pytest.mark.parametrize("keys", [{"correction": "sidak"}, {"correction": "none", "best_of": 3}])
def test_a_correction_without_effect_is_refused(keys):
    with pytest.raises(simlab.InputError, match="`correction`"):
        simlab.evidence("two-proportions", **RATES, **keys)


def test_keys_of_simulated_studies_are_not_offered():
    assert "baseline" not in simlab.evidence_keys()
