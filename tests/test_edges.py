"""Odd inputs, on which a result or a sentence could look right and be wrong."""

import numpy as np
import pytest
from scipy import stats

import simlab
from simlab import plot
from simlab.formatting import plus_minus


def test_a_larger_effect_that_cannot_be_has_no_value():
    design = {"model": "binomial", "n": 20, "effect": [0.3, 0.4], "replicates": 0}
    table = simlab.calibrate(design, "alpha", at_least={"power": 0.6}, jobs=1).summary
    counts = np.arange(21)
    p_values = np.array([stats.binomtest(count, 20).pvalue for count in counts])
    power = stats.binom.pmf(counts, 20, 0.95)[p_values <= table.alpha[0] * (1 + 1e-9)].sum()
    assert table.power_if_effect_larger[0] == pytest.approx(power)
    assert np.isnan(table.power_if_effect_larger[1])  # a proportion of 1.1
    assert table.power_if_effect_smaller.notna().all()


def test_a_spread_of_effects_that_fills_its_range_cannot_be_larger():
    design = {"model": "correlation", "effect": "prior", "replicates": 0}
    row = simlab.calibrate(design, "n", at_least={"power": 0.6}, jobs=1).summary.iloc[0]
    assert np.isnan(row.power_if_effect_larger)
    assert row.power_if_effect_smaller < 0.5


def test_a_solved_effect_of_two_proportions_is_also_a_lift():
    design = {"model": "two-proportions", "baseline": "3%", "n": 1e4, "replicates": 2e4}
    results = simlab.calibrate(design, "effect", at_least={"power": 0.8}, between=("1%", "50%"), jobs=1)
    row = results.summary.iloc[0]
    assert abs(row.effect_lift - 0.2378) < 4 * row.effect_lift_mcse < 0.01  # by the normal power formula
    assert row.effect_lift == pytest.approx(np.expm1(row.effect))
    assert plus_minus(row.effect_lift, row.effect_lift_mcse) in str(results)


def test_validity_does_not_raise_the_least_bayes_factor():
    found = simlab.evidence("z", n=100, p=0.04, validity=0.5)
    assert found.p_value == pytest.approx(0.08)
    assert found.min_bf01 == pytest.approx(-np.e * 0.04 * np.log(0.04))


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        (
            {"statistic": 2.8, "posterior_threshold": 0.05},
            "not enough at these prior odds and this threshold",
        ),
        ({"statistic": 1.5, "posterior_threshold": 0.9}, "the rule needs no evidence against H0"),
    ],
)
def test_even_prior_odds_are_not_blamed_for_a_verdict(keys, reason):
    assert reason in simlab.evidence("z", n=100, **keys).to_dict()["explanation"]


def test_the_mean_of_a_t_test_is_not_called_its_effect():
    lines = str(simlab.evidence("t", n=27, mean=78.1, sd=7.1, theta0=73)).splitlines()
    assert [line.split()[0] for line in lines if " 78.1 " in line] == ["mean"]


@pytest.mark.parametrize("successes", [0, 20])
def test_a_margin_has_no_level_where_every_outcome_is_the_same(successes):
    found = simlab.evidence("two-proportions", n=20, successes=successes, successes2=successes, margin=0.1)
    assert np.isnan(found.margin_alpha)
    assert "level the margin implies unknown" in " ".join(str(found).split())


def test_a_masked_value_is_missing():
    sample = np.ma.masked_equal([1.2, 0.4, -99, 2.2, 1.7], -99)
    assert simlab.evidence("t", data=sample).p_value == pytest.approx(
        stats.ttest_1samp(sample.compressed(), 0).pvalue
    )
    assert np.isnan(simlab.evidence("t", n=10, statistic=sample).p_value).tolist() == sample.mask.tolist()
    estimates = np.ma.masked_equal([*np.random.default_rng(0).normal(0, 2, 30), -99], -99)
    assert str(simlab.fit(estimates, np.ones(31))) == str(simlab.fit(estimates.filled(np.nan), np.ones(31)))


@pytest.mark.parametrize("draw", [plot.rates, plot.heatmap, plot.who_was_right])
def test_a_bayesian_measure_is_not_drawn_without_a_bayesian(draw):
    results = simlab.run({"model": "z", "n": [10, 100], "effect": 0.3, "bayesian": "none", "replicates": 0})
    with pytest.raises(simlab.InputError, match="needs a Bayesian rule"):
        draw(results)


def test_data_that_say_nothing_do_not_reject():
    prior = {"family": "normal", "scale": 0.5}
    assert (
        simlab.evidence("two-proportions", n=100, successes=0, successes2=0, prior=prior).bayesian == "accept"
    )
    design = {"model": "two-proportions", "n": 100, "baseline": 0.001, "effect": "50%", "prior": prior}
    summary = simlab.run(design | {"replicates": 1e4}, jobs=1).summary
    assert summary.bayes_accept_h0[0] > 0.999**200 - 4 * summary.bayes_accept_h0_mcse[0]  # P(no events)
